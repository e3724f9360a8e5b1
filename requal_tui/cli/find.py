"""The search for regressions that the declared slices hide."""

from typing import Any

import click

import requal_tui as api
from requal_tui.cli import options
from requal_tui.cli.printing import show


@click.command(
    cls=options.ReadingCommand,
    short_help="Search the items' fields for regressions that the slices hide.",
)
@click.argument("paths", nargs=-1, metavar="[STUDY | OLD NEW]")
@options.requirement
@click.option("--seed", type=int, default=0, metavar="N", help="For the test's draws.")
@options.candidate
@options.reading
@options.output_format("markdown")
def find(paths: tuple[str, ...], output_format: str, **given: Any) -> None:
    """Search two runs, or a study's judged results, for slices that fell by more than luck
    explains: each value of the items' fields, pairs of them, and bands of input length.

    What it finds are leads. They never change a verdict, and the exit code is 0 either way.

    \b
    Examples:
      requal find old.jsonl new.jsonl
      requal find old.csv new.csv --items items.csv --format json
      requal find study --requirement date_format
    """
    show(api.find(*paths, **given), output_format)


COMMANDS = [find]
