"""People's blind labels on a sample of the pairs."""

from pathlib import Path
from typing import Any

import click

import requal_tui as api
from requal_tui.cli import options
from requal_tui.cli.app import has_terminal, start
from requal_tui.cli.printing import show
from requal_tui.config.reviewing import ReviewOptions
from requal_tui.errors import Exit

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command(
    cls=options.ReadingCommand,
    short_help="Label a blind sample of the pairs, to check or replace a judge.",
)
@click.argument("paths", nargs=-1, metavar="[STUDY | OLD NEW]")
@click.option("--labels", type=_FILE, help="Where labels are kept.  [default: requal.labels]")
@click.option(
    "--prefer/--grade", default=None, help="Ask which is better, or whether each is acceptable."
)
@click.option("--slice", "piece", metavar="NAME", help="Draw the pairs from this slice only.")
@click.option("--reviewer", metavar="NAME", help="Who labels.  [default: your login]")
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="For the pairs' order.")
@click.option("--export", "out", type=_FILE, metavar="SHEET.csv", help="Write the next batch.")
@click.option("-n", "count", type=click.IntRange(min=1), metavar="N", help="The pairs to export.")
@click.option("--import", "back", type=_FILE, metavar="SHEET", help="Take a sheet's answers.")
@options.candidate
@options.reading
@options.output_format()
def review(
    paths: tuple[str, ...],
    *,
    labels: Path | None,
    prefer: bool | None,
    piece: str | None,
    reviewer: str | None,
    seed: int | None,
    out: Path | None,
    count: int | None,
    back: Path | None,
    candidate: str | None,
    trust: bool,
    output_format: str,
    **reading: Any,
) -> int:
    """Show pairs of outputs as A and B, in random order, and say when you have labelled enough.
    Without a terminal, print how far the review has come.

    \b
    Examples:
      requal review old.jsonl new.jsonl --labels team.labels
      requal review study --export batch.csv -n 50
      requal review study --import batch.xlsx
    """
    target = options.study_or_runs(paths, candidate, reading)
    if target is None:
        raise click.UsageError("there is no study here; name one, or two runs.")
    if out and back:
        raise click.UsageError("give --export or --import, not both.")
    if count and not out:
        raise click.UsageError("-n is the size of the sheet that --export writes.")
    if labels and isinstance(target, Path):
        raise click.UsageError("a study keeps its labels in its own requal.labels.")
    asked = ReviewOptions(labels, prefer, seed, piece, reviewer)
    if not (out or back) and output_format == "table" and has_terminal():
        return start(target, trust=trust, candidate=candidate, review=asked)
    opened = api.Review.of(target, asked, candidate, trust=trust)
    if out:
        show(opened.export_sheet(out, count), output_format)
    else:
        show(opened.import_sheet(back) if back else opened.status(), output_format)
    return Exit.PASS


COMMANDS = [review]
