"""Driving the user's own command: run."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import requal_tui as api
from requal_tui import text
from requal_tui.cli.options import FOR_LOGS, argument, command, option, show
from requal_tui.config import STUDY_FILE
from requal_tui.errors import BadInputError, Exit

if TYPE_CHECKING:
    from requal_tui.api.running import RunCounts, Show

_OF_ITEMS, _OF_A_STUDY = ("output", "column", "encoding"), ("candidate", "incumbent", "all")


@command(
    "Run your own command on each item, and judge the results.",
    argument("target", "ITEMS|STUDY"),
    argument("function", "-- COMMAND...", nargs=-1),
    option("-o --output", "The .jsonl file for the rows of ITEMS.", "FILE"),
    option("--candidate", "A name in the study's [runs].", "NAME"),
    option("--incumbent", "Run the study's incumbent instead."),
    option("--all", "Run every item, even once the verdict is a FAIL."),
    option("--model", "The name of this run's model.", "NAME"),
    option("--json", "Send each item as JSON, and read a row or a response."),
    option("--jobs", "Calls at a time.  [default: 4]", type=int),
    option("--repeats", "Run each item N times.", "N", type=int),
    option("--timeout", "Seconds for a call.  [default: 300]", type=float),
    option("--retries", "Further attempts. The first is scored.", type=int),
    option("--redo-errors", "Run again the items that never got an answer."),
    option("--max-calls", "Pause after this many calls.", type=int),
    *FOR_LOGS,
)
def run(target: str, trust: bool, **given: Any) -> Exit:
    """Start COMMAND once for each item, with no shell. The input goes to its standard input, and
    what it prints is the output. The same command again runs only what is missing.

    For a study it runs the items that the run lacks, stops early on a FAIL, and exits as `check`
    does. A run that is left unfinished exits 3.

    \b
    Examples:
      requal run items.csv -o old.jsonl --model small-1 -- llm -m small-1
      requal run study --model small-2 -- llm -m small-2
    """
    is_study = Path(target, STUDY_FILE).exists()
    for name in _OF_ITEMS if is_study else _OF_A_STUDY:
        if given.pop(name, None):
            does = "takes that from its requal.toml" if is_study else "is no study"
            raise BadInputError(f"--{name}: {target} {does}")
    if not (is_study or given.get("output")):
        raise BadInputError(f"{target} is no study, so name the file for its rows with -o")
    act = api.Study(target, trust=trust).run if is_study else partial(api.run, target)
    with _progress() as progress, _ended_like_an_interrupt():
        receipt = act(progress=progress, **given)
    return show(receipt)


@contextmanager
def _ended_like_an_interrupt() -> Iterator[None]:
    """Take SIGTERM and SIGHUP as Ctrl-C, so that the calls are ended too. They are in sessions of
    their own, so no signal to requal reaches them by itself."""
    is_main = threading.current_thread() is threading.main_thread()
    endings = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    with ExitStack() as restoring:
        for ending in endings:
            if signal.getsignal(ending) is not signal.SIG_IGN:
                before = signal.signal(ending, signal.default_int_handler)
                restoring.callback(signal.signal, ending, before)
        yield


@contextmanager
def _progress() -> Iterator["Show"]:
    """Yield what updates a progress bar, if there is a terminal. The bar shows no score, which
    would invite stopping on a lucky one."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (
        BarColumn(24),
        MofNCompleteColumn(),
        "{task.description}",
        TimeRemainingColumn(),
        "left",
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)

        def update(tally: "RunCounts") -> None:
            cost = f", cost {text.money(tally.cost)}" if tally.cost else ""
            words = f"done, {text.counted(tally.errors, 'error')}{cost},"
            bar.update(task, total=tally.due, completed=tally.done, description=words)

        yield update
