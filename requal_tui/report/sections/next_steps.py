"""What to do about a verdict, with the commands."""

import re
import shlex
from collections.abc import Iterator, Sequence

from requal_tui import text
from requal_tui.comparison.results import WHOLE
from requal_tui.gate.judge import COMPLETENESS, UNCOVERED
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.report.document import Command, Paragraph
from requal_tui.report.sections.annex import Annex
from requal_tui.report.wording.sentences import unsettled
from requal_tui.result import Result

Step = Paragraph | Command
SIGNED = "--signer NAME --reason TEXT"
REMEDIES = {
    COMPLETENESS: "Close the gaps listed in this document: run or grade those items. "
    "That spends no look, if the results already judged stay as they are.",
    UNCOVERED: "Give each regression that has no criterion a limit of its own, and amend.",
}


def next_steps(result: Result, annex: Annex) -> list[Step]:
    study = shlex.quote(annex.study)
    target = f"{study} --candidate {shlex.quote(annex.candidate)}" if annex.candidate else study
    still_open = [ruling for ruling in unsettled(result) if ruling.holds_open]
    steps: list[Step] = []
    if result.dry_run:
        steps += [
            Paragraph("Record this verdict in the ledger:"),
            Command(f"requal check {target}"),
        ]
    if result.verdict is Verdict.PASS:
        return [*steps, *_after_pass(study, annex)]
    if result.verdict is Verdict.FAIL:
        return [*steps, *_after_fail(study), *_additions(annex, "Also still open. ")]
    return [*steps, *_additions(annex), *_ways_out(result, still_open, study, target)]


def _after_pass(study: str, annex: Annex) -> Iterator[Step]:
    yield Paragraph("The candidate may replace the incumbent. Commit the study with its ledger.")
    if not annex.monitored:
        yield Paragraph("The gate has no rollback level. Add rollback_below to it, and sign that:")
        yield Command(f"requal amend {study} {SIGNED}")
    yield Paragraph("After the cutover, hold production to the rollback levels:")
    yield Command(f"requal monitor {study} --live LOGS")


def _after_fail(study: str) -> Iterator[Step]:
    yield Paragraph("Do not switch to this candidate. Read the items behind each failure:")
    yield Command(f"requal {study}")
    yield Paragraph(
        "Then judge another model. A re-tuned prompt goes under runs.retuned, and needs a holdout."
    )
    yield Command(f"requal check {study} --candidate FILE")
    yield Paragraph(
        "If a validator, label or limit was wrong, mend it and sign the change. "
        "This FAIL will stay on record beside the new verdict."
    )
    yield Command(f"requal amend {study} {SIGNED}")


def _additions(annex: Annex, lead: str = "") -> Iterator[Step]:
    if not annex.labelling:
        return
    most = sorted(annex.additions.items(), key=lambda addition: -addition[1])
    parts = [f"{more:,} in {name}" for name, more in most if name != WHOLE.name]
    where = [f"That is {text.listed(parts, 12)}."] if parts else []
    yield Paragraph(lead + " ".join([annex.labelling[0], *where, *annex.labelling[1:]]))


def _ways_out(
    result: Result, still_open: Sequence[Ruling], study: str, target: str
) -> Iterator[Step]:
    names = [ruling.criterion.name for ruling in still_open]
    yield from (Paragraph(REMEDIES[name]) for name in names if name in REMEDIES)
    measured = any(ruling.criterion.limit is not None for ruling in still_open)
    if measured and result.record and result.record.look >= result.record.looks:
        yield Paragraph("New results need another look, and none is left. Raise looks, and sign:")
        yield Command(f"requal amend {study} {SIGNED}")
    yield Paragraph("With the new results in both runs, judge again:")
    yield Command(f"requal check {target}")
    if any(ruling.criterion.slice is not WHOLE for ruling in still_open):
        yield Paragraph("Or judge a small slice together with a neighbour:")
        yield Command(f"requal merge {study} --slices A,B {SIGNED}")
    yield Paragraph("Or sign for each open criterion, and pass without evidence on it:")
    # A name with anything odd in it is safer typed by hand than pasted into a shell.
    plain = dict.fromkeys(n if re.fullmatch(r"\w[\w.+/-]*", n) else "CRITERION" for n in names)
    for name in plain if len(plain) <= 8 else ["CRITERION"]:
        yield Command(f"requal accept {target} --criterion {name} {SIGNED}")
