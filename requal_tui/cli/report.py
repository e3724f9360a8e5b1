"""The migration document: report."""

from pathlib import Path
from typing import Any

import click

import requal_tui as api
from requal_tui.cli import options
from requal_tui.cli.printing import show
from requal_tui.errors import Exit


@click.command(short_help="Write the migration document, for the person who signs.")
@options.study
@options.reports(required=True)
@options.candidate
@options.all_candidates
@options.dry_run
@options.include_text
@options.trust
@options.output_format()
def report(folder: Path, trust: bool, output_format: str, **given: Any) -> Exit:
    """Judge the candidate as `check` does, write the document, and exit with the verdict's code.
    It quotes no input or output unless asked to, and never a held-out item.

    \b
    Examples:
      requal report study -o migration.html
      requal report study --dry-run -o comment.md -o junit.xml
      requal report study --candidate retuned --include-text -o review.html
    """
    return show(api.Study(folder, trust=trust).report(**given), output_format)


COMMANDS = [report]
