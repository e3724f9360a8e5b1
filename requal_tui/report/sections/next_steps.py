"""What to do about a verdict, with the commands."""

import shlex
from collections.abc import Iterator

from requal_tui.gate.verdicts import Verdict
from requal_tui.report.document import Command, Paragraph
from requal_tui.report.sections.annex import Annex
from requal_tui.report.wording.evidence import is_inconclusive
from requal_tui.report.wording.ways import SIGNED, Place, additions, ways_on
from requal_tui.result import Result

Step = Paragraph | Command


def next_steps(result: Result, annex: Annex) -> list[Step]:
    if result.record is None:
        return [*_to_settle(result)]
    study = shlex.quote(annex.study)
    target = f"{study} --candidate {shlex.quote(annex.candidate)}" if annex.candidate else study
    steps: list[Step] = []
    if result.dry_run:
        steps += [
            Paragraph("Record this verdict in the ledger:"),
            Command(f"requal check {target}"),
        ]
    if result.verdict is Verdict.PASS:
        return [*steps, *_after_pass(study, result)]
    if result.verdict is Verdict.FAIL:
        still_open = (
            [Paragraph(f"Some criteria are also inconclusive. {more}")]
            if (more := additions(result))
            else []
        )
        return [*steps, *_after_fail(study), *still_open]
    steps += _to_settle(result, Place(study, target))
    rulings = result.judgement.rulings if result.judgement else ()
    if any(ruling.holds_open and ruling.criterion.slice.parts for ruling in rulings):
        steps.append(Paragraph("A small slice can also be judged together with a neighbour:"))
        steps.append(Command(f"requal merge {study} --slices A,B {SIGNED}"))
    return steps


def _to_settle(result: Result, place: Place | None = None) -> Iterator[Step]:
    for way in ways_on(result, place) if is_inconclusive(result) else ():
        yield Paragraph(way.sentence)
        yield from [Command(way.command)] if way.command else ()


def _after_pass(study: str, result: Result) -> Iterator[Step]:
    yield Paragraph("The candidate may replace the incumbent. Commit the study with its ledger.")
    if not result.can_be_monitored:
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
