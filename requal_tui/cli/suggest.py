"""`requal suggest`: requirements learned from the incumbent's outputs."""

import shlex
from typing import Any

import click

from requal_tui.cli import options
from requal_tui.cli.printing import print_receipt, say
from requal_tui.config.options import settings_from
from requal_tui.config.settings import Settings


@click.command(short_help="Write requirements from the incumbent's outputs.")
@click.argument("old", metavar="OLD|STUDY")
@click.option("-o", "--output", metavar="FILE", default="rules.toml", help="[default: rules.toml]")
@click.option("--force", is_flag=True, help="Overwrite that file and its schemas.")
@options.one_run
@options.output_format()
def suggest(old: str, output: str, force: bool, output_format: str, **reading: Any) -> None:
    """Learn what the incumbent nearly always does, and write it as requirements to read and edit.
    They cover form, not correctness.

    \b
    Examples:
      requal suggest old.jsonl -o rules.toml
      requal compare old.jsonl new.jsonl --requirements rules.toml
    """
    from requal_tui.api.suggesting import suggest as write_suggestion
    from requal_tui.report.wording.commands import flags_of

    print_receipt(write_suggestion(old, output, force=force, **reading), output_format)
    if output_format != "json":
        run = old if isinstance(options.study_or_runs((old,), None, reading), Settings) else "OLD"
        given = [run, "NEW", *flags_of(settings_from({}, reading)), "--requirements", output]
        say("", f"Next: read them, then requal compare {shlex.join(given)}")


COMMANDS = [suggest]
