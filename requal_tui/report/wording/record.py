"""How the runs were read, and what the ledger has of them, in sentences."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING

from requal_tui import text
from requal_tui.comparison import COULD_SCORE
from requal_tui.config import ANY
from requal_tui.errors import typed
from requal_tui.gate import Ruling
from requal_tui.grouping import grouped
from requal_tui.report.wording.sentences import failed_criteria
from requal_tui.result import Result

if TYPE_CHECKING:
    from requal_tui.ledger.entries import Entry

NOT_OF_RECORD = "so this is no verdict of record."
DRY_RUN = f"Dry run: nothing was recorded in the ledger, {NOT_OF_RECORD}"
NOTES_SHOWN = 30
FLIPS_SHOWN = 20


def pairing_sentences(result: Result) -> list[str]:
    """Return how the items paired, what `overall` means, and any unusual level of intervals."""
    pairing, rubric = result.comparison.pairing, result.rubric
    paired = f"{text.counted(pairing.paired, 'item')} paired"
    if pairing.incumbent_only:
        paired += f", {pairing.incumbent_only:,} only in the incumbent"
    if pairing.candidate_only:
        paired += f", {pairing.candidate_only:,} only in the candidate"
    if not result.comparison.paired:
        paired = (
            f"UNPAIRED: {text.counted(pairing.incumbent_only, 'incumbent item')} against "
            f"{text.counted(pairing.candidate_only, 'other')}, so intervals are wider"
        )
    meaning = f"Overall means: {rubric.overall}." if rubric.scores else "Nothing is scored."
    return [f"{paired}. {meaning}", *level_sentences(result)]


def level_sentences(result: Result) -> Iterator[str]:
    """Yield the level of the limits' intervals, if it is not the usual one."""
    if result.is_stricter:
        level = "wider" if result.on_labels else text.level(1 - result.alpha)
        yield (
            f"Intervals under a limit are {level}, as other tries share the risk; the rest are 95%."
        )


def turnover_sentences(result: Result) -> Iterator[str]:
    """Yield the items that came and went, for a verdict with no study."""
    turnover = result.comparison.turnover
    if turnover is None:
        return
    fate = (
        "with nothing to compare to" if result.only_searched else "held to any minimum or ceiling"
    )
    scoring = f", scoring {turnover.score}" if turnover.score else ""
    for ids, what in ((turnover.new, f"new{scoring}, {fate}"), (turnover.retired, "retired")):
        if ids:
            named = text.listed(result.shown_ids(ids), 10)
            yield f"{text.counted(len(ids), 'item')} {what}{named and ': '}{named}."


def record_sentences(result: Result, *, brief: bool = False) -> list[str]:
    """Return who signed what and when, and how often this candidate has been judged.

    In `brief`, a first look goes unsaid, and so does what the verdict's line has.
    """
    record, gate = result.record, result.gate
    if record is None:
        return [f"{gate.source} was not frozen, {NOT_OF_RECORD}"] if gate and not brief else []
    said = [f"Gate {record.history.freeze}."]
    for entry in record.history.amendments:
        # A merge opens with the name of a slice, which keeps its case.
        sentence = f"{entry if entry.kind == 'merge' else text.capital(str(entry))}."
        if entry.changes:
            sentence += f" Changed: {'; '.join(entry.changes)}."
        if entry.verdict_before:
            sentence += f" The verdict before it: {entry.verdict_before.upper()}."
        said.append(sentence)
    if record.begun:
        said.append(f"requal itself ran the candidate, after the freeze, from {record.begun.when}.")
    for entry in () if result.failed else record.failures:
        failed = text.listed(f"“{each}”" for each in failed_criteria(entry.failed, result))
        said.append(f"On record: {entry.candidate} was a FAIL at look {entry.look}, on {failed}.")
    said += (f"Rescored: {flip}." for flip in record.flips)
    said += (f"Accepted{each.byline}." if brief else f"{each}." for each in record.acceptances)
    tried = text.counted(record.candidates_tried, "candidate")
    place = f", in round {record.round.number}" if record.looks == ANY else f" of {record.looks}"
    seats = len(record.round.shared_by)
    shared = f" (shared by {seats:,} candidates)" if seats > 1 else ""
    if not brief or record.look > 1 or record.candidates_tried > 1 or shared:
        said.append(f"Look {record.look}{place}{shared}; {tried} tried against this gate.")
    if record.dry_run and not brief:
        said.append(DRY_RUN)
    return [*dict.fromkeys(said)]


def entry_lines(entry: "Entry") -> Iterator[str]:
    """Yield an entry of the ledger as `log` prints it."""
    yield f"{entry.when}  {entry.kind:<6}  {entry.summary}"
    details = (
        entry.signer and f"signed by {entry.signer}",
        entry.reason and f"reason: {entry.reason}",
        *entry.changes,
        hasattr(entry, "criterion") and f"criterion: {entry.criterion}",
        entry.verdict_before and f"verdict before: {entry.verdict_before.upper()}",
    )
    yield from (f"    {detail}" for detail in details if detail)


def open_sentences(rulings: Iterable[Ruling]) -> Iterator[str]:
    """Yield what one signature for all that is open would accept."""
    from requal_tui.ledger.entries import manner_of

    yield "One signature accepts all of these, for these results only:"
    for ruling in rulings:
        yield f"  {ruling.criterion}, {manner_of(ruling.criterion.name, suspect=ruling.suspect)}"
        found = f"found {ruling.measured}, n={ruling.evidence.n:,}"
        yield f"    {found if ruling.evidence.estimate else ruling.way_out}"


def notes_of(*results: Result) -> list[str]:
    """Return their notes, each once. With nothing scored, the ways to a score are steps instead."""
    doubts = (doubt for each in results if each.is_unscored for doubt in each.comparison.doubts)
    ways = {str(doubt) for doubt in doubts if doubt.kind == COULD_SCORE}
    mixes = results[0].comparison.mixes.items()
    notes = [f"The mix {mix} is inconclusive: {w.problem}." for mix, w in mixes if w.problem]
    notes += dict.fromkeys(note for each in results for note in each.notes if note not in ways)
    if rest := notes[NOTES_SHOWN:]:
        where = typed("--format json", "The JSON report")
        notes[NOTES_SHOWN:] = [f"{where} lists {len(rest):,} more notes."]
    return notes


def reading_sentences(result: Result) -> list[str]:
    """Return which field of each file was taken for what."""
    runs = filter(None, (*result.runs, result.comparison.baseline.listed))
    alike = grouped(runs, lambda run: f"{run.format}: {roles_phrase(run.origins)}")
    return [
        f"Read {text.listed(run.source for run in own)} as {roles}." for roles, own in alike.items()
    ]


def reading_in_brief(result: Result) -> str:
    """Return the format, and the first few fields whose names do not say their role."""
    runs = result.runs
    formats = text.listed(run.format for run in runs)
    taken = (f"{r} ← {field}" for run in runs for r, field in run.origins.items() if r != field)
    roles = text.listed(taken, 3)
    return f"Read as {formats}{roles and f': {roles}'}."


def roles_phrase(origins: Mapping[str, str]) -> str:
    """Return each role, with the field that it was read from if that has another name."""
    return ", ".join(
        role if role == field else f"{role} ← {field}" for role, field in origins.items()
    )


def today() -> date:
    """Return the date in UTC."""
    return datetime.now(UTC).date()


def days_left(result: Result) -> int | None:
    """Return the days until the study's deadline, negative once it is past; None with none."""
    deadline = result.settings.deadline
    return (deadline - today()).days if deadline else None


def time_left(result: Result) -> str:
    """Return `days_left` in words; empty with no deadline."""
    days = days_left(result)
    if days is None:
        return ""
    return f"{text.counted(abs(days), 'day')} {'left' if days >= 0 else 'overdue'}"
