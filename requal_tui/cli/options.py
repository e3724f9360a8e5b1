"""How a command is declared and prints, and the options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import requal_tui as api
from requal_tui.config import FOR_TWO_RUNS, OPTIONS, flag
from requal_tui.errors import BadInputError, Exit, ReadingError
from requal_tui.text import inert

IN_A_STUDY = (
    "A study reads all files one way, so write this one like its other runs. An option that this "
    "command lacks goes in requal.toml, under [reading] or [columns]; once the study is frozen, "
    "run `requal amend`."
)


def option(
    flags: str, meaning: str, metavar: str | None = None, multiple: bool = False, **more: Any
) -> click.Option:
    """Return an option that takes a value or, with no `metavar` or type, a switch."""
    if metavar or more:
        # click would silently keep the last of two values, so every value is collected.
        more |= {"metavar": metavar, "multiple": True, "callback": None if multiple else _only}
    return click.Option(flags.split(), help=meaning, **more or {"is_flag": True})


def _only(_: click.Context, parameter: click.Parameter, values: tuple[object, ...]) -> object:
    """Return the one value of an option. Raise UsageError if it was given two."""
    if len(set(values)) > 1:
        several = ", or each rule as --check NAME=RULE" if parameter.name == "pass_when" else ""
        raise click.UsageError(f"{parameter.opts[-1]} is given twice; give it once{several}.")
    return values[0] if values else None


def argument(name: str, metavar: str | None = None, **more: Any) -> click.Argument:
    """Return a positional argument."""
    return click.Argument([name], metavar=metavar, **more)


def choice(*words: str) -> "click.Choice[str]":
    """Return the type of an option that takes one of these words, in any case."""
    return click.Choice(words, case_sensitive=False)


FILE = click.Path(path_type=Path, dir_okay=False)
STUDY = argument("study", "[STUDY]", default=".")
"""The command is given it opened, as an `api.Study`, in place of this and `TRUST`."""
TRUST = option("--trust", "Run the Python code that requirements name.")
CANDIDATE = option("--candidate", "A name in [runs], or a file.  [default: candidate]", "NAME|FILE")
FULL = option("--full", "Print every table, not only the first screen.")
FORMAT = option("--format", "How to print.", type=choice("table", "json"))
FORMAT_OR_MARKDOWN = option("--format", "How to print.", type=choice("table", "json", "markdown"))
LABELS = (
    option(
        "--labels",
        "People's labels: from `requal review`, or a table of id, incumbent and candidate.",
        type=FILE,
    ),
    option("--random-labels", "That table's items were drawn at random."),
)
BY_NAME = {name: option(flag(name), *described) for name, described in OPTIONS.items()}
"""The options on reading runs, which are also the API's keywords."""
READING = (*BY_NAME.values(), TRUST)
ONE_RUN = [each for name, each in BY_NAME.items() if name not in FOR_TWO_RUNS]
FOR_LOGS = (BY_NAME["column"], BY_NAME["encoding"], TRUST, FORMAT)


class Command(click.Command):
    """A command whose function gets only the options that were given, so that the defaults are the
    API's.

    The function does not get `--format` and `--full`, which `show` reads.
    """

    def invoke(self, ctx: click.Context) -> Any:
        """Call the function. In a study, an error of reading says where the options go."""
        given = {
            name: value
            for name, value in ctx.params.items()
            if value is not None and name not in ("format", "full")
        }
        if STUDY in self.params:
            given["study"] = api.Study(given["study"], trust=given.pop("trust", False))
        try:
            return self.callback and ctx.invoke(self.callback, **given)
        except ReadingError as error:
            if STUDY not in self.params:
                raise
            raise BadInputError(f"{error}\n{IN_A_STUDY}") from None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List its own options and then, if it takes them all, those on reading."""
        reading = [each for each in self.params if each in BY_NAME.values()]
        if not set(ONE_RUN) <= set(reading):
            return super().format_options(ctx, formatter)
        own = [p for p in self.get_params(ctx) if isinstance(p, click.Option) and p not in reading]
        for title, group in (("Options", own), ("Reading the runs", reading)):
            with formatter.section(title):
                formatter.write_dl([*filter(None, (each.get_help_record(ctx) for each in group))])
        return None


def command(summary: str, *params: click.Parameter) -> Callable[[Callable[..., Any]], Command]:
    """Return a decorator that makes a function the command of its name."""
    return click.command(cls=Command, short_help=summary, params=[*params])


def output_format() -> str:
    """Return the `--format` of the command that is running."""
    return click.get_current_context().params.get("format") or "table"


def say(*lines: str) -> None:
    """Print lines that may hold text from files."""
    for line in lines:
        print(inert(line))


def show(found: "api.Result | api.Lineup | api.Receipt") -> Exit:
    """Print it as `--format` and `--full` ask, and return the exit code of its verdict."""
    full = click.get_current_context().params.get("full", False)
    print(found._for_stdout(output_format(), full=full))
    return found.verdict.exit_code if found.verdict else Exit.PASS
