"""The search for regressions that the declared slices hide."""

from pathlib import Path
from typing import Any

import click

from requal_tui.cli import options
from requal_tui.cli.printing import print_document, print_json


@click.command(short_help="Search the items' fields for regressions that the slices hide.")
@click.argument("paths", nargs=-1, metavar="[STUDY | OLD NEW]")
@options.requirement
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="For the test's draws."
)
@options.candidate
@options.reading
@options.output_format("markdown")
def find(
    paths: tuple[str, ...],
    requirement: str,
    seed: int,
    candidate: str | None,
    trust: bool,
    output_format: str,
    **reading: Any,
) -> None:
    """Search two runs, or a study's judged results, for slices that fell by more than luck
    explains: each value of the items' fields, pairs of them, and bands of input length.

    What it finds are leads. They never change a verdict, and the exit code is 0 either way.

    \b
    Examples:
      requal find old.jsonl new.jsonl
      requal find old.csv new.csv --items items.csv --format json
      requal find study --requirement date_format
    """
    target = options.study_or_runs(paths, candidate, reading)
    if target is None:
        raise click.UsageError("there is no study here; name one, or two runs.")
    from requal_tui.report.documents.leads import leads_document, leads_notes
    from requal_tui.report.json.leads import leads_json
    from requal_tui.study.comparing import compare_runs
    from requal_tui.study.study import Study
    from requal_tui.triage.finder.search import search

    if isinstance(target, Path):
        # Judged results only: a search must neither spend a look nor be a way round one.
        study = Study(target, trust=trust)
        result = (None if candidate else study.last_judged()) or study.qualified(candidate)
    else:
        result = compare_runs(target, trust=trust)
    found = search(result.comparison, requirement, seed=seed)
    if output_format == "json":
        print_json(leads_json(found, leads_notes(result, found)))
    else:
        print_document(leads_document(result, found), output_format)


COMMANDS = [find]
