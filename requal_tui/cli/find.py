"""The search for regressions that the declared slices hide."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from requal_tui.cli import options
from requal_tui.errors import RefusedError

if TYPE_CHECKING:
    from requal_tui.gate.result import Result


@click.command(short_help="Search the items' fields for regressions that the slices hide.")
@click.argument("paths", nargs=-1, metavar="[STUDY | OLD NEW]")
@click.option("--requirement", default="overall", metavar="NAME", help="[default: overall]")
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
    from requal_tui.report.as_json import dumps
    from requal_tui.report.leads import leads_document, leads_json
    from requal_tui.report.markdown import as_markdown
    from requal_tui.report.terminal import print_document
    from requal_tui.study import compare_runs
    from requal_tui.triage.finder import search

    if isinstance(target, Path):
        result = _judged(target, candidate, trust=trust)
    else:
        result = compare_runs(target, trust=trust)
    found = search(result.comparison, requirement, seed=seed)
    if output_format == "json":
        print(dumps(leads_json(result, found)))
    elif output_format == "markdown":
        print(as_markdown(leads_document(result, found)))
    else:
        print_document(leads_document(result, found))


def _judged(folder: Path, candidate: str | None, *, trust: bool) -> "Result":
    """A search must neither spend a look nor be a way round one."""
    from requal_tui.study import Study

    study = Study(folder, trust=trust)
    result = study.check(candidate, dry_run=True)
    comparison = result.comparison
    entries = study.history().judgements(comparison.name, comparison.new.run.model)
    if not result.record or all(entry["look"] != result.record.look for entry in entries):
        raise RefusedError(
            f"{comparison.new.run.source}: these results have not been judged; "
            f"run `requal check {shlex.quote(str(folder))}` first"
        )
    return result


COMMANDS = [find]
