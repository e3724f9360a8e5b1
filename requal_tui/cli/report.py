"""The migration document: report."""

from pathlib import Path

import click

from requal_tui.cli import options
from requal_tui.cli.printing import print_json, say
from requal_tui.errors import Exit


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
@options.dry_run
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
    from requal_tui.report.documents.formats import renderer_for
    from requal_tui.report.sections.annex import annex_of
    from requal_tui.report.wording.sentences import DRY_RUN, headline, verdict_line
    from requal_tui.study.study import Study

    study = Study(folder, trust=trust)
    renderers = {output: renderer_for(output) for output in outputs}
    study.guard_outputs(outputs, candidate)
    result = study.check(candidate, dry_run=dry_run)
    annex = annex_of(result, folder, study.criteria(), candidate, quote=include_text)
    for output, render in renderers.items():
        write_text(output, render(result, annex) + "\n")
    written = list(map(str, renderers))
    if output_format == "json":
        verdicts = {"verdict": result.verdict, "original_verdict": result.original_verdict}
        verdicts["recorded_verdict"] = result.recorded_verdict
        print_json({**verdicts, "dry_run": dry_run, "written": written})
    else:
        say(verdict_line(result), headline(result), *(f"Wrote {name}." for name in written))
        if dry_run:
            say(DRY_RUN)
    return result.exit_code


COMMANDS = [report]
