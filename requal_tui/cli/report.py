"""The migration document: report."""

from pathlib import Path
from typing import Any

import click

from requal_tui.cli import options
from requal_tui.cli.printing import print_receipt
from requal_tui.errors import Exit


@click.command(short_help="Write the migration document, for the person who signs.")
@options.study
@click.option(
    "-o",
    "--output",
    required=True,
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A .md, .html, .json or .xml (JUnit) file; repeatable.",
)
@options.candidate
@options.all_candidates
@options.dry_run
@click.option("--include-text", is_flag=True, help="Quote inputs, outputs and failure reasons.")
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
    receipt = options.open_study(folder, trust).report(**given)
    print_receipt(receipt, output_format)
    return Exit[receipt.to_dict()["verdict"].upper()]


COMMANDS = [report]
