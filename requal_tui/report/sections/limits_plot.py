"""Which changes a report's first page plots, each with the limit that it was judged against."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE, Estimate, Slice
from requal_tui.gate.kinds import DROP
from requal_tui.gate.verdicts import Ruling, gravity
from requal_tui.report.document import VERDICT_TONES, Block, remark
from requal_tui.report.front import Plot
from requal_tui.report.sections.score_tables import change_cell, finding_tone, is_drop
from requal_tui.report.tables import Cell, Column, Line, number
from requal_tui.report.wording import sentences
from requal_tui.result import Result
from requal_tui.review.store import Mode

Key = tuple[Slice, str]
TOTAL = (WHOLE, OVERALL)
SUSPECT, OPEN, WAIVED, NO_CONCERN = 1, 2, 3, 4
"""As `gravity` ranks rulings."""


@dataclass(frozen=True, slots=True)
class Change:
    name: str
    estimate: Estimate | None
    n: int
    confidence: float
    standing: Cell
    gravity: int = NO_CONCERN
    ruling: Ruling | None = None


def changes_of(result: Result) -> list[Change]:
    """The total, then the gravest. One with a limit has the very interval that was judged."""
    changes = dict(_labelled(result) if _on_labels(result) else _found(result))
    changes |= _ruled(result)
    total = changes.pop(TOTAL, None)
    rest = sorted(
        changes.values(), key=lambda c: (c.gravity, c.estimate.value if c.estimate else 0)
    )
    return [total, *rest] if total else rest


def _on_labels(result: Result) -> bool:
    if result.judgement:
        return result.on_labels
    return bool(result.reviewed and result.reviewed.whole.delta)


def _name(piece: Slice, metric: str) -> str:
    if metric == OVERALL:
        return "all items" if piece is WHOLE else piece.name
    return metric if piece is WHOLE else f"{metric} in {piece.name}"


def _found(result: Result) -> Iterator[tuple[Key, Change]]:
    """Under a gate, a requirement that fell with no limit is among the blockers instead."""
    gated = result.judgement and any(r.criterion.is_test for r in result.judgement.rulings)
    for row in result.comparison.rows:
        if row.requirement == OVERALL or (row.slice is WHOLE and is_drop(row) and not gated):
            key, word = (row.slice, row.requirement), sentences.finding_word(row)
            standing = Cell(word, finding_tone(row))
            rank = NO_CONCERN if not is_drop(row) else OPEN if row.suspect else SUSPECT
            yield key, Change(_name(*key), row.delta, row.n, 1 - row.alpha, standing, rank)


def _labelled(result: Result) -> Iterator[tuple[Key, Change]]:
    for row in (result.reviewed.whole, *result.reviewed.by_slice) if result.reviewed else ():
        if row.delta and row.delta.value is not None:
            key, found = (
                (row.slice, OVERALL),
                Estimate(row.delta.value, row.delta.low, row.delta.high),
            )
            yield key, Change(_name(*key), found, row.n, 1 - row.alpha, Cell(""))


def _ruled(result: Result) -> Iterator[tuple[Key, Change]]:
    if (judgement := result.judgement) is None:
        return
    barred = {r.criterion.slice for r in judgement.rulings if gravity(r) < WAIVED} - {WHOLE}
    for ruling in (r for r in judgement.rulings if r.criterion.kind is DROP):
        if _on_labels(result) and not ruling.criterion.on_overall:
            continue
        key, found = (ruling.criterion.slice, ruling.criterion.metric), ruling.evidence
        weighted = ", weighted" if judgement.weighting and key[0] is WHOLE else ""
        name, standing = _name(*key) + weighted, standing_of(ruling, result)
        level, rank = judgement.confidence, gravity(ruling)
        if rank == NO_CONCERN and key[0] in barred:
            standing = replace(standing, aside="on this limit only")
        yield key, Change(name, found.estimate, found.n, level, standing, rank, ruling)


def standing_of(ruling: Ruling, result: Result) -> Cell:
    tone = VERDICT_TONES[ruling.verdict]
    return Cell(ruling.standing, tone, sentences.ruling_cause(ruling, result))


def plot_blocks(changes: Sequence[Change], result: Result, left_out: int = 0) -> list[Block]:
    """The plot and its key, or nothing where no change was measured."""
    if not any(change.estimate for change in changes):
        return []
    limits = [-c.ruling.criterion.limit if c.ruling else None for c in changes]
    lines = []
    for change, limit in zip(changes, limits, strict=True):
        bound = "none" if limit is None else text.signed_points(limit)
        cells = change.name, change_cell(change.estimate), f"{change.n:,}", bound, change.standing
        lines.append(Line(cells, change=change.estimate, tone=change.standing.tone))
    columns = [Column("score on"), *map(number, ("change", "n", "limit")), Column("result")]
    key = _measure(changes, result)
    if any(limit is not None for limit in limits):
        key += " To pass, the whole interval must be better than the limit."
    if left_out:
        key += f" Left out: {text.counted(left_out, 'row')}, none graver than these."
    return [Plot(columns, lines, limits=limits), remark(key)]


def _measure(changes: Sequence[Change], result: Result) -> str:
    if _on_labels(result) and (reviewed := result.reviewed):
        what = "Net preference" if reviewed.mode is Mode.PREFER else "Change in score"
        labels = text.counted(reviewed.whole.labelled, "label")
        return f"{what} in points, with its interval, from people's labels ({labels} on the total)."
    levels = sorted({text.level(change.confidence) for change in changes if change.estimate})
    return f"Change in score in points, with its {' or '.join(levels)} interval."
