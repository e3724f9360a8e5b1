"""`requal suggest`: requirements learned from the incumbent's outputs."""

from typing import Any

import click

import requal_tui as api
from requal_tui.cli import options
from requal_tui.cli.printing import show


@click.command(
    cls=options.ReadingCommand, short_help="Write requirements from the incumbent's outputs."
)
@click.argument("old", metavar="OLD|STUDY")
@click.option("-o", "--output", metavar="FILE", default="rules.toml", help="[default: rules.toml]")
@click.option("--force", is_flag=True, help="Overwrite that file and its schemas.")
@options.one_run
@options.output_format()
def suggest(output_format: str, **given: Any) -> None:
    """Learn what the incumbent nearly always does, and write it as requirements to read and edit.
    They cover form, not correctness.

    \b
    Examples:
      requal suggest old.jsonl -o rules.toml
      requal compare old.jsonl new.jsonl --requirements rules.toml
    """
    show(api.suggest(**given), output_format)


COMMANDS = [suggest]
