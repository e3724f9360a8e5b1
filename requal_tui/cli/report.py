"""The migration document: report."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from requal_tui.cli import options
from requal_tui.cli.printing import say
from requal_tui.errors import Exit

if TYPE_CHECKING:
    from requal_tui.gate.result import Result
    from requal_tui.report.annex import Annex
    from requal_tui.study import Study


@click.command(short_help="Write the migration document, for the person who signs.")
@options.study
@click.option(
    "-o",
    "--output",
    "outputs",
    required=True,
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A .md, .html, .json or .xml (JUnit) file; repeatable.",
)
@options.candidate
@click.option("--dry-run", is_flag=True, help="Record nothing in the ledger; for CI.")
@click.option("--include-text", is_flag=True, help="Quote inputs, outputs and failure reasons.")
@options.trust
@options.output_format()
def report(
    folder: Path,
    outputs: tuple[Path, ...],
    candidate: str | None,
    dry_run: bool,
    include_text: bool,
    trust: bool,
    output_format: str,
) -> Exit:
    """Judge the candidate as `check` does, write the document, and exit with the verdict's code.
    It quotes no input or output unless asked to, and never a held-out item.

    \b
    Examples:
      requal report study -o migration.html
      requal report study --dry-run -o comment.md -o junit.xml
      requal report study --candidate retuned --include-text -o review.html
    """
    from requal_tui.files import write_text
    from requal_tui.report.as_json import dumps
    from requal_tui.report.formats import renderer_for
    from requal_tui.report.sentences import headline, verdict_line
    from requal_tui.study import Study

    study = Study(folder, trust=trust)
    renderers = {output: renderer_for(output) for output in outputs}
    study.guard_outputs(outputs, candidate)
    result = study.check(candidate, dry_run=dry_run)
    annex = _annex(study, result, candidate, quote=include_text)
    for output, render in renderers.items():
        write_text(output, render(result, annex) + "\n")
    written = list(map(str, renderers))
    if output_format == "json":
        original = result.record and result.record.original_verdict
        document = {"verdict": result.verdict, "original_verdict": original, "dry_run": dry_run}
        print(dumps(document | {"written": written}))
    else:
        say(verdict_line(result), headline(result), *(f"Wrote {name}." for name in written))
        say(*["Dry run: nothing was recorded in the ledger."] * dry_run)
    return result.verdict.exit_code if result.verdict else Exit.PASS


def _annex(study: "Study", result: "Result", candidate: str | None, *, quote: bool) -> "Annex":
    from datetime import UTC, datetime

    from requal_tui.gate.criteria import Kind
    from requal_tui.plan.labelling import plan_after
    from requal_tui.report.annex import Annex, FailureKind, TriageNote
    from requal_tui.triage.examples import example_of
    from requal_tui.triage.groups import failure_groups
    from requal_tui.triage.notes import OnItem, study_notes

    comparison, plan = result.comparison, plan_after(result)
    return Annex(
        study=str(study.folder),
        candidate=candidate,
        today=datetime.now(UTC).date(),
        quote=quote,
        monitored=any(c.kind is Kind.ROLLBACK for c in study.criteria()),
        failures=[
            FailureKind(
                group.requirement,
                group.signature,
                group.old,
                group.new,
                group.where,
                example_of(comparison, group) if quote else {},
            )
            for group in failure_groups(comparison, quote=quote)
        ],
        notes=[
            TriageNote(str(note.subject), isinstance(note.subject, OnItem), note.tag, note.time)
            for note in study_notes(study.folder, comparison)
        ],
        additions={added.slice.name: added.more for added in plan.on_axis() if added.more},
        labelling=plan.sentences if plan.items or plan.hopeless else [],
    )


COMMANDS = [report]
