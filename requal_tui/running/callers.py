"""One call of the user's command or function."""

import asyncio
import inspect
import json
import os
import selectors
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from functools import partial
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Any

from requal_tui.errors import BadInputError
from requal_tui.runs import limits

MOST_OUTPUT = 8 * limits.MIB
"""Even if every byte of it is escaped, its row is then within the limit on a record."""
TOO_LONG = f"more than {limits.size(MOST_OUTPUT)} of output, which is the limit"
ERROR_TAIL = 2000
LOOK_SECONDS = 0.1


class CallError(Exception):
    """A call gave no answer.

    The message goes into the row. What the callee `said` may hold a key, so it is only shown.
    """

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said.strip()[-ERROR_TAIL:]


class CommandCaller:
    """Runs a command in a process group of its own, so that its children can be ended with it."""

    kind = "command"

    def __init__(self, words: Sequence[str]) -> None:
        if not words:
            raise BadInputError("give the command to run after --, as in: -- llm -m MODEL")
        if shutil.which(words[0]) is None:
            raise BadInputError(
                f"{words[0]}: no such program; the command is run with no shell, so give each of "
                "its words apart"
            )
        self.identity = words
        self._running: set[Popen[bytes]] = set()
        self._lock, self._ended = threading.Lock(), False

    def call(self, given: Any, timeout: float) -> str:
        """Return what the command prints for this input. Raises CallError if it fails."""
        text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False) + "\n"
        # From a file, a command that never reads its input cannot block us.
        with tempfile.TemporaryFile() as stdin, self._lock:
            if self._ended:
                raise CallError("interrupted")
            stdin.write(text.encode())
            stdin.seek(0)
            try:
                process = Popen(
                    self.identity, stdin=stdin, stdout=PIPE, stderr=PIPE, start_new_session=True
                )
            except OSError as error:
                raise CallError("could not be started", str(error)) from None
            self._running.add(process)
        with process:
            try:
                return _printed_by(process, timeout)
            except BaseException:
                _kill(process)
                raise
            finally:
                self._running.discard(process)

    def end(self) -> None:
        """Kill the calls that are under way, and start no more."""
        with self._lock:
            self._ended = True
            for process in self._running.copy():
                _kill(process)


def _kill(process: Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _printed_by(process: Popen[bytes], timeout: float) -> str:
    """Return what the process prints. Raises CallError if it fails or passes a limit.

    Reading stops when it exits, since a server that it leaves running may hold its pipes open.
    """
    assert process.stdout and process.stderr
    out, err, deadline = bytearray(), bytearray(), time.monotonic() + timeout
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, out)
        pipes.register(process.stderr, selectors.EVENT_READ, err)
        while pipes.get_map() and time.monotonic() < deadline:
            has_exited = process.poll() is not None
            ready = pipes.select(0 if has_exited else LOOK_SECONDS)
            if has_exited and not ready:
                break
            for key, _ in ready:
                piece = os.read(key.fd, 1 << 16)
                key.data.extend(piece)
                if not piece:
                    pipes.unregister(key.fileobj)
            del err[: -4 * ERROR_TAIL]
            if len(out) > MOST_OUTPUT:
                raise CallError(TOO_LONG)
    said = err.decode(errors="replace")
    try:
        status = process.wait(max(0, deadline - time.monotonic()))
    except TimeoutExpired:
        raise CallError(f"timed out after {timeout:g} s", said) from None
    printed = out.decode(errors="replace")
    if status:
        ending = f"exit status {status}" if status > 0 else f"ended by signal {-status}"
        raise CallError(ending, said or printed)
    return printed.rstrip("\r\n")


def _identity(function: Callable[[Any], Any]) -> list[str]:
    """Return a function's name and the texts bound to it, as a model's name often is."""
    bound: list[object] = []
    while isinstance(function, partial):
        bound += [*function.args, *function.keywords.values()]
        function = function.func
    if inspect.isfunction(function):
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # it has no value yet
                bound.append(cell.cell_contents)
        if function.__name__ == "<lambda>":
            bound += [*function.__code__.co_names, *function.__code__.co_consts]
    named = function if hasattr(function, "__qualname__") else type(function)
    return [named.__qualname__, *(each for each in bound if isinstance(each, str))]


class FunctionCaller:
    """Calls a plain or async function.

    A plain one cannot be ended, so when it times out it is left to finish and its answer dropped.
    """

    kind = "function"

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self.identity = _identity(function)
        self._ended = Future[Any]()
        # One loop for all calls, since an async client belongs to the loop that first used it.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        """Run the loop until `end` is called, and then cancel whatever is left on it."""
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_until_complete(asyncio.wrap_future(self._ended, loop=self._loop))

    def call(self, given: Any, timeout: float) -> Any:
        """Return the function's answer. Raises CallError if it raises or takes too long."""
        answer = Future[Any]()
        threading.Thread(target=self._answer, args=(given, answer), daemon=True).start()
        wait([answer, self._ended], timeout, FIRST_COMPLETED)
        if answer.cancel():  # which fails if the answer is there
            raise CallError(f"timed out after {timeout:g} s")
        try:
            return answer.result()
        except Exception as error:
            raise CallError(f"raised {type(error).__name__}", str(error)) from None

    def _answer(self, given: Any, answer: Future[Any]) -> None:
        """Give `answer` what the function returns or raises, unless it has been cancelled."""
        with suppress(InvalidStateError):
            try:
                found = self._function(given)
                if inspect.iscoroutine(found):
                    task = asyncio.run_coroutine_threadsafe(found, self._loop)
                    answer.add_done_callback(lambda _: task.cancel())
                    found = task.result()
                answer.set_result(found)
            except BaseException as error:  # raised again by the caller's thread
                answer.set_exception(error)

    def end(self) -> None:
        """Give up on the calls that are under way."""
        with suppress(InvalidStateError):  # it has been ended already
            self._ended.set_result(None)


Caller = CommandCaller | FunctionCaller
"""`call` returns the answer to an input's text, or to an item, and raises CallError. `end` ends
every call that is under way, and starts no more. `identity` is what makes it the same caller when a
run is taken up again."""
