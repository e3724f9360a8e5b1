"""Making the calls that a run lacks, several at a time."""

import hashlib
import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from enum import StrEnum

from msgspec import Struct, field

from requal_tui import text
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen
from requal_tui.running.callers import LOOK_SECONDS, Caller, CallError
from requal_tui.running.rows import Item, Journal, JsonRow, answer_row, has_latency

FIRST_FAILURES, FAILURES_IN_A_ROW = 8, 20
MOST_JOBS = 256
LONGEST_WAIT = 30


class RunOptions(Frozen):
    jobs: int = 4
    json: bool = False
    model: str | None = None
    repeats: int = 1
    timeout: float = 300
    retries: int = 0
    redo_errors: bool = False
    max_calls: int | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.jobs <= MOST_JOBS:
            raise BadInputError(f"--jobs takes a number from 1 to {MOST_JOBS}")
        if not (self.repeats >= 1 and 0 < self.timeout < threading.TIMEOUT_MAX):
            raise BadInputError("--repeats and --timeout must be more than 0")
        if min(self.retries, self.max_calls or 0) < 0:
            raise BadInputError("--retries and --max-calls cannot be negative")

    def digest_with(self, caller: Caller) -> str:
        """Return a digest of the caller and of the options that shape its answers."""
        shape = json.dumps([caller.kind, *caller.identity, self.json, self.model])
        return hashlib.sha256(shape.encode()).hexdigest()[:16]


class Halt(StrEnum):
    """Why a run was left unfinished."""

    MAX_CALLS = "max_calls"
    FAILURES = "failures"


class RunCounts(Struct):
    """What this invocation has done. It holds no score."""

    due: int = 0
    done: int = 0
    """Of the requests that were due."""
    calls: int = 0
    errors: int = 0
    cost: float | None = None
    timed: bool = False
    """Whether requal timed any call itself."""
    last_error: CallError | None = None
    halt: Halt | None = None


class Runner(Struct):
    """Makes the calls that a journal lacks, and adds a row to it for each."""

    caller: Caller
    journal: Journal
    options: RunOptions
    show: Callable[[RunCounts], object]
    before_first_row: Callable[[JsonRow], object] = lambda _: None
    tally: RunCounts = field(default_factory=RunCounts)
    _lock: threading.Condition = field(default_factory=threading.Condition)
    _interrupted: threading.Event = field(default_factory=threading.Event)
    _held_back: list[tuple[Item, int, JsonRow, str | None]] = []
    """Errors from before the first answer, which may only mean that the key is wrong."""
    _in_a_row: int = 0
    _under_way: int = 0
    _has_answer: bool = False
    has_written: bool = False

    def __post_init__(self) -> None:
        if self.options.redo_errors:
            self.journal.forget_failures()

    def lacking(self, items: Iterable[Item]) -> list[tuple[Item, int]]:
        """Return each item and repeat that has no answer, and has attempts left."""
        return [
            (item, repeat)
            for item in items
            for repeat in range(1, self.options.repeats + 1)
            if (item.id, repeat) not in self.journal.answered
            and self.journal.failures[item.id, repeat] <= self.options.retries
        ]

    def run(self, items: Sequence[Item]) -> None:
        """Make the calls that these items lack, unless the tally's `halt` comes first.

        Raises BadInputError, with nothing recorded, if the first calls all fail.
        """
        self.journal.require_same(items)
        waiting = deque(self.lacking(items))
        with ThreadPoolExecutor(self.options.jobs) as pool:
            try:
                workers = {pool.submit(self._work, waiting) for _ in range(self.options.jobs)}
                while workers:
                    # With polars loaded, Ctrl-C does not end a wait that has no time-out.
                    done, workers = wait(workers, LOOK_SECONDS, FIRST_EXCEPTION)
                    for worker in done:
                        worker.result()
            except BaseException:
                self._interrupted.set()
                self.caller.end()
                raise
        if self.journal.answered and not self._is_failing:
            self._write()  # the last few items of a run may well fail by themselves
        if self._held_back and (error := self.tally.last_error):
            said = f". It said:\n{error.said}" if error.said else ""
            calls = text.counted(self.tally.calls, "call")
            raise BadInputError(f"{calls} gave no answer, so nothing is recorded: {error}{said}")
        if self.tally.halt is None and self.lacking(items):
            self.tally.halt = Halt.FAILURES

    def _work(self, waiting: deque[tuple[Item, int]]) -> None:
        """Take requests from `waiting` and try each, until none is left or calls must stop."""
        while waiting:
            try:
                # The other end tells a bad key from a stretch of items that always fail.
                item, repeat = waiting.pop() if self._held_back else waiting.popleft()
            except IndexError:
                return
            first = self.journal.failures[item.id, repeat] + 1
            for attempt in range(first, self.options.retries + 2):
                if attempt > first:
                    self._interrupted.wait(min(LONGEST_WAIT, 2 ** (attempt - first) / 8))
                if not self._may_call():
                    return
                try:
                    if self._attempt(item, repeat, attempt):
                        break
                finally:
                    with self._lock:
                        self._under_way -= 1
                        self._lock.notify_all()

    @property
    def _is_failing(self) -> bool:
        return self._in_a_row >= (FAILURES_IN_A_ROW if self._has_answer else FIRST_FAILURES)

    def _may_call(self) -> bool:
        """Return whether another call may start, and count it if so."""
        tally, most = self.tally, self.options.max_calls
        with self._lock:
            # Failures come back sooner than answers do.
            self._lock.wait_for(lambda: not (self._is_failing and self._under_way))
            if self._interrupted.is_set() or self._is_failing:
                return False
            if most is not None and tally.calls >= most:
                tally.halt = Halt.MAX_CALLS
                return False
            tally.calls += 1
            self._under_way += 1
        return True

    def _attempt(self, item: Item, repeat: int, attempt: int) -> bool:
        """Make one call and record it. Return whether it was answered."""
        options, tally = self.options, self.tally
        began, error = time.perf_counter(), None
        try:
            answer = self.caller.call(item.given() if options.json else item.text, options.timeout)
            elapsed = time.perf_counter() - began
            said = answer_row(answer, is_json=options.json)
        except CallError as failure:
            error, said, elapsed = failure, {"error": str(failure)}, time.perf_counter() - began
        if error and self._interrupted.is_set():  # it was ended, and did not fail
            return False
        timed = None if has_latency(said) else self.caller.kind
        ours = {
            "id": item.id,
            "expected": item.expected,
            "model": options.model,
            "latency_ms": timed and round(1000 * elapsed, 1),
            "repeat": repeat if options.repeats > 1 else None,
            "attempt": attempt if options.retries else None,
        }
        row: JsonRow = item.asked | said
        row |= {role: value for role, value in ours.items() if value is not None}
        with self._lock:
            is_done = not error or attempt > options.retries
            self._in_a_row = self._in_a_row + is_done if error else 0
            self._held_back.append((item, repeat, row, timed))
            tally.errors += bool(error)
            tally.last_error = error or tally.last_error
            tally.timed |= bool(timed)
            if type(row.get("cost")) in (int, float):
                tally.cost = (tally.cost or 0) + row["cost"]
            self._has_answer |= not error
            if self._has_answer:
                self._write()
            tally.done += is_done
            self.show(tally)
        return error is None

    def _write(self) -> None:
        """Add the rows that were held back to the journal."""
        if self._held_back and not self.has_written:
            self.before_first_row(self._held_back[-1][2])
            self.has_written = True
        while self._held_back:
            self.journal.add(*self._held_back.pop(0))
