"""Running a command or a function over some items, and what is said of any such run."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from requal_tui import text
from requal_tui.api.runs import location_of
from requal_tui.config import Columns, FilePath, Reading, RunLike, columns_from
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.running.callers import Caller, CommandCaller, FunctionCaller
from requal_tui.running.rows import items_of, opened, require_inputs
from requal_tui.running.runner import Halt, Runner, RunOptions
from requal_tui.running.runner import RunCounts as RunCounts
from requal_tui.runs import guard_runs, read_items

if TYPE_CHECKING:
    from requal_tui.api.results import Receipt

Callee = Callable[[Any], Any] | Sequence[str]
Show = Callable[[RunCounts], object]
WAITS = "It is not judged yet: run the incumbent on the new items too, and then `requal check`."
TIMED = "requal timed the calls itself, so their latency includes any start-up."


class RunKeywords(TypedDict, total=False):
    jobs: int
    json: bool
    model: str | None
    repeats: int
    timeout: float
    retries: int
    redo_errors: bool
    max_calls: int | None


def run(
    items: RunLike,
    function: Callee,
    output: FilePath,
    *,
    column: Columns = (),
    encoding: str | None = None,
    progress: Show = lambda _: None,
    **options: Unpack[RunKeywords],
) -> "Receipt":
    """Call `function` for each item that `output` lacks, as `requal run` does its command.

    It may be plain or async, or be a command's words. It is given the input's text or, with `json`,
    the item as a dict. It returns the output, a row as a dict, or a provider's response.
    """
    how, path, source = RunOptions(**options), Path(output), location_of("items", items)
    guard_runs(path, [source], [])
    listed = items_of(read_items(source, Reading(columns_from(column), encoding=encoding)))
    if not how.json:
        require_inputs(listed, str(source))
    with (
        calling(function) as caller,
        opened(path, how.digest_with(caller), {}) as journal,
        ThreadPoolExecutor(1) as pool,
    ):
        if journal.has_others:
            raise RefusedError(f"{path}: not made by `requal run`; write to a new file")
        runner = Runner(caller, journal, how, progress)
        runner.tally.due = len(runner.lacking(listed))
        # What prints the receipt takes as long to import as many calls do, so it does not wait.
        pool.submit(import_module, "requal_tui.api.results")
        runner.run(listed)
    return receipt_of(path, runner.tally)


@contextmanager
def calling(function: Callee) -> Iterator[Caller]:
    """Yield what makes the calls, and afterwards end any that are still running."""
    if isinstance(function, str):
        raise BadInputError("give a function, or a command as a list of its words")
    caller = FunctionCaller(function) if callable(function) else CommandCaller(list(function))
    try:
        yield caller
    finally:
        caller.end()


def receipt_of(
    path: Path, tally: RunCounts, *, is_a_look: bool = False, waits: bool = False
) -> "Receipt":
    """Return what was done. Its verdict is inconclusive if there is more to do, and else None."""
    from requal_tui.api.results import Receipt
    from requal_tui.gate import Verdict

    left = tally.due - tally.done
    errors = f", with {text.counted(tally.errors, 'error')}" if tally.errors else ""
    cost = f", costing {text.money(tally.cost)}" if tally.cost else ""
    said = [f"Made {text.counted(tally.calls, 'call')}{errors}{cost}. The rows are in {path}."]
    if not (tally.calls or tally.due):
        said = [f"{path} has every item already, so no call was made."]
    if error := tally.last_error:
        told = f": {text.one_line(error.said[-300:])}" if error.said else ""
        price = ", as a new look, if the gate's `looks` leaves one" if is_a_look else ""
        said.append(
            f"The last error was {error}{told}. --redo-errors runs those items again{price}."
        )
    if tally.timed:
        said.append(TIMED)
    if waits:
        said.append(WAITS)
    if tally.halt:
        cause = (
            "a long run of failures" if tally.halt is Halt.FAILURES else "the most calls allowed"
        )
        said.append(
            f"Paused after {cause}, with {text.counted(left, 'request')} left. "
            "The same command goes on from here."
        )
    counts = {
        "output": str(path),
        "calls": tally.calls,
        "errors": tally.errors,
        "cost": tally.cost,
        "left": left,
        "paused": tally.halt,
        "stopped_early": False,
    }
    return Receipt(counts, said, verdict=Verdict.INCONCLUSIVE if tally.halt or waits else None)
