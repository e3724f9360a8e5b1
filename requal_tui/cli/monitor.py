"""After the cutover: monitor."""

from pathlib import Path

import click

from requal_tui.cli import options
from requal_tui.cli.printing import print_document, print_json
from requal_tui.errors import Exit


@click.command(short_help="Judge live logs on the gate's rollback levels.")
@options.study
@click.option(
    "--live",
    multiple=True,
    required=True,
    metavar="FILE",
    help="Logs: a file, a folder or a quoted glob, with ::MODEL to pick a model; repeatable.",
)
@click.option(
    "--candidate",
    metavar="NAME|FILE",
    help="The qualified run.  [default: the last that passed, else the last judged]",
)
@options.column
@options.encoding
@options.trust
@options.output_format()
def monitor(
    folder: Path,
    live: tuple[str, ...],
    candidate: str | None,
    column: tuple[str, ...],
    encoding: str | None,
    trust: bool,
    output_format: str,
) -> Exit:
    """Compare production with the qualified run, slice by slice, and judge it on rollback_below.
    Exits 0 if it is above every level, 1 to roll back, 3 if inconclusive. It records nothing and
    spends no look.

    \b
    Examples:
      requal monitor study --live today.jsonl
      requal monitor study --live 'logs/2027-05-*.jsonl.gz::new-model' --format json
      requal monitor study --live logs --column output=response.text
    """
    columns = options.columns_from(column)
    from requal_tui.monitoring import rollback as monitoring
    from requal_tui.report.documents.monitoring import live_document, live_notes
    from requal_tui.report.json.live import live_json
    from requal_tui.study.study import Study

    study = Study(folder, trust=trust)
    qualified, gate = study.qualified(candidate), study.gate()
    with study.discreet():
        found = monitoring.monitor(qualified, gate, live, columns, encoding)
    if output_format == "json":
        print_json(live_json(found, live_notes(found)))
    else:
        print_document(live_document(found), output_format)
    return found.judgement.verdict.exit_code


COMMANDS = [monitor]
