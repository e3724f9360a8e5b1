"""From two runs to a verdict: compare, freeze and check."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from requal_tui.cli import options
from requal_tui.cli.printing import print_receipt, print_result, say
from requal_tui.config.options import settings_from
from requal_tui.errors import BadInputError, Exit

_labels = options.together(
    click.option(
        "--labels",
        type=click.Path(path_type=Path, dir_okay=False),
        help="People's labels: from `requal review`, or a table of id, incumbent and candidate.",
    ),
    click.option("--random-labels", is_flag=True, help="That table's items were drawn at random."),
)


@click.command(short_help="Compare runs with no study; in CI, judge them too.")
@click.argument("old")
@click.argument("new", nargs=-1)
@click.option(
    "--gate",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Judge on this TOML or YAML gate, with no study, and exit as `check` does.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["regression"], case_sensitive=False),
    help="Exit 1 on a regression, and 3 on signs of one, a doubled cost or latency, or gaps.",
)
@click.option(
    "-o",
    "--output",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also write a .md, .html, .json or .xml (JUnit) report; repeatable.",
)
@click.option("--include-text", is_flag=True, help="Quote inputs, outputs and changed phrases.")
@_labels
@options.reading
@options.full
@options.output_format("markdown")
def compare(
    old: str, new: tuple[str, ...], *, trust: bool, full: bool, output_format: str, **reading: Any
) -> Exit:
    """Compare the incumbent's run OLD with each candidate's run NEW.

    Give each run as a file, folder or glob, and add ::MODEL to keep one model's rows.
    A file of several models needs no NEW; FILE::OLD FILE sets OLD against all the others.

    \b
    Examples:
      requal compare old.jsonl new.jsonl --by language
      requal compare old.jsonl small.jsonl large.jsonl
      requal compare runs.csv::model-a runs.csv::model-b --requirements rules.toml
      requal compare old.csv new.csv --pass-when 'grade >= 4' --format json
      requal compare main.jsonl branch.jsonl --fail-on regression -o comment.md
    """
    beyond = ("gate", "fail_on", "output", "include_text", "labels", "random_labels")
    asked = {name: reading.pop(name) for name in beyond}
    settings = settings_from(options.runs_of(old, *new), reading)
    from requal_tui.candidates.naming import with_each_model
    from requal_tui.runs import ReadAhead

    # The files are read while the rest of the engine is imported.
    started = None
    with suppress(BadInputError):  # it is raised again below, with its hints
        started = ReadAhead(settings := with_each_model(settings)) if new else None
    from requal_tui.candidates.lineup import outcome_of
    from requal_tui.study.comparing import compare_all

    if any(asked.values()):
        from requal_tui.api.runs import judge_runs

        found = judge_runs(settings, trust=trust, started=started, **asked)
    else:
        found = outcome_of(compare_all(settings, trust=trust, started=started))
    return print_result(found, output_format, full=full)


@click.command(short_help="Freeze the gate, before the candidate's results are opened.")
@options.study
@options.signer
@options.trust
@options.output_format()
def freeze(folder: Path, signer: str, trust: bool, output_format: str) -> None:
    """Pin the gate, the requirements, the items and the incumbent's results in requal.ledger.

    \b
    Example:
      requal freeze study --signer release-owner
    """
    print_receipt(options.open_study(folder, trust).freeze(signer=signer), output_format)
    if output_format == "table":
        say(f"Commit the study, then run: requal check {shlex.quote(str(folder))}")


@click.command(short_help="Judge the candidate against the frozen gate.")
@options.study
@options.candidate
@options.all_candidates
@options.dry_run
@_labels
@options.trust
@options.full
@options.output_format("markdown")
def check(
    folder: Path,
    *,
    labels: Path | None,
    random_labels: bool,
    candidate: str | None,
    all_candidates: bool,
    dry_run: bool,
    full: bool,
    trust: bool,
    output_format: str,
) -> Exit:
    """Print the verdict. Exits 0 on a pass, 1 on a fail, 3 if inconclusive, and 4 if the gate is
    not frozen or the study has changed since. Of several candidates, the best verdict counts.

    \b
    Examples:
      requal check study
      requal check study --candidate retuned
      requal check study --dry-run --format json
    """
    from requal_tui.runs import IncumbentAhead

    # The incumbent is read while the rest of the engine is imported.
    started = IncumbentAhead.of_study(folder)
    from requal_tui.review.labels import LabelsFile
    from requal_tui.study.study import Study

    given, study = (
        LabelsFile.given(labels, random=random_labels),
        Study(folder, trust=trust, started=started),
    )
    found = study.check(candidate, every=all_candidates, dry_run=dry_run, labels=given)
    return print_result(found, output_format, full=full)


COMMANDS = [compare, freeze, check]
