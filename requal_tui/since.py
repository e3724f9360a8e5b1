"""One attempt against the one before it. Nothing here bears on a verdict."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum

from requal_tui.comparison import OVERALL, Comparison, Finding, Outcomes, Row, Tally, paired_rows
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import COMPLETENESS, Criterion, Verdict, pooled_alarms, weigh
from requal_tui.gate.judge import Judgement


class Progression(StrEnum):
    """What became of a criterion. Each value is a key of the JSON."""

    FIXED = "fixed"
    STILL_FAILING = "still_failing"
    NEWLY_FAILING = "newly_failing"
    UNPROVED = "unproved"
    """It failed, and is not yet shown to pass."""
    AMENDED = "amended"
    """It failed, and no longer does, but on other terms."""
    REMOVED = "removed"
    """It failed, and is no longer judged."""
    REOPENED = "reopened"
    """It passed, and is inconclusive."""
    SETTLED = "settled"
    """A limit that was inconclusive, and passes."""


class Moved(Frozen):
    """A criterion or, with no gate, a regression."""

    name: str
    words: str
    progression: Progression


class Attempt(Frozen):
    candidate: str
    """Its name in the study, or else its file."""
    model: str | None
    look: int | None = None
    verdict: Verdict | None = None


class Since(Frozen):
    previous: Attempt
    moved: Sequence[Moved]
    rows: tuple[Row, ...]
    """With the previous attempt in the incumbent's place, on the items that both have."""

    def those(self, progression: Progression) -> list[Moved]:
        """Return the criteria that moved in this way."""
        return [each for each in self.moved if each.progression is progression]


def rows_between(on: Comparison, old: Outcomes, new: Outcomes) -> tuple[Row, ...]:
    """Return the rows of any two runs, on the items and slices that count in a comparison."""
    return on.rows_of(replace(on.measured(), old=old, new=new))


def criteria_since(
    judgement: Judgement, before: Mapping[str, str], amended: Collection[str] = ()
) -> list[Moved]:
    """Return the criteria that moved.

    `before` has each one's verdict then, and `amended` those whose terms were eased since.
    """
    verdicts, criteria = judgement.verdicts, [ruling.criterion for ruling in judgement.rulings]
    # A slice in a pool has a ruling of its own only while it bars a pass.
    unruled = [c for c in pooled_alarms(criteria) if c.name in before and c.name not in verdicts]
    proved, moved = _proved(judgement, unruled), []
    for criterion in criteria + unruled:
        name = criterion.name
        then, now = before.get(name), verdicts.get(name)
        is_same_limit = not (criterion.is_built_in or name in amended)
        if now is Verdict.FAIL:
            progression = Progression.STILL_FAILING if then == now else Progression.NEWLY_FAILING
        elif then == Verdict.FAIL and name in amended:
            progression = Progression.AMENDED
        elif then == Verdict.FAIL:
            progression = Progression.FIXED if name in proved else Progression.UNPROVED
        elif then == Verdict.PASS and now is Verdict.INCONCLUSIVE:
            progression = Progression.REOPENED
        elif then == Verdict.INCONCLUSIVE and name in proved and is_same_limit:
            progression = Progression.SETTLED
        else:
            continue
        moved.append(Moved(name, criterion.label, progression))
    judged = {criterion.name for criterion in criteria + unruled}
    gone = (name for name in before if before[name] == Verdict.FAIL and name not in judged)
    return moved + [Moved(name, name, Progression.REMOVED) for name in gone]


def _proved(judgement: Judgement, unruled: list[Criterion]) -> set[str]:
    """Return the names of the criteria that pass with any gaps at their worst, since leaving out
    what failed is no mend.
    """
    passed = [ruling.criterion for ruling in judgement.rulings if ruling.passed]
    if judgement.verdicts[COMPLETENESS] is not Verdict.PASS:
        passed, unruled = [], unruled + [c for c in passed if c.is_test]
    worst, alpha = judgement.comparison.at_worst, 1 - judgement.confidence
    found = weigh(unruled, worst.on_mix, worst.baseline.slicing, alpha)
    passed += (c for c, each in found.items() if each.p_pass <= alpha / 2)
    return {criterion.name for criterion in passed}


def since_run(
    this: Comparison, that: Comparison, now: Judgement | None, before: Judgement | None
) -> Since:
    """Return what changed from `that` run to `this`: on any gate, or else in their regressions.

    Both were compared with one incumbent, and `before` and `now` are any verdicts on them.
    """
    if this.paired:
        rows = rows_between(this, that.candidate_on(this), this.new)
    else:
        rows = _unpaired_rows(this, that)
    run = that.new.run
    previous = Attempt(run.source, run.model, verdict=before.verdict if before else None)
    if before and now and now.gate:
        moved = criteria_since(now, before.verdicts)
    else:
        moved = [*_regressions_since(this, that, rows)]
    # Retiring the items that failed is no mend, so one must then show in the items that are left.
    retired = {each.turnover and each.turnover.retired for each in (this, that)}
    if len(retired) > 1 and not any(row.finding is Finding.IMPROVEMENT for row in rows):
        moved = [
            replace(m, progression=Progression.AMENDED) if m.progression is Progression.FIXED else m
            for m in moved
        ]
    return Since(previous, moved, rows)


def _unpaired_rows(this: Comparison, that: Comparison) -> tuple[Row, ...]:
    """Return the rows of two runs, each on its own items and weights; none if the slices differ."""
    slices, rows = this.baseline.slicing.slices, list[Row]()
    if slices == that.baseline.slicing.slices:
        for name in this.rubric.names:
            before, after = (each.on_mix.scores(name).new for each in (that, this))
            rows += paired_rows(name, Tally(before, after, None), slices, alpha=this.alpha)
    return tuple(rows)


def _regressions_since(
    this: Comparison, that: Comparison, between: Sequence[Row]
) -> Iterator[Moved]:
    """Yield what became of each regression that either run has."""
    names = (OVERALL, *this.rubric.distinct_parts)
    now, before, worst, gains = (
        {(row.slice, row.requirement): row for row in rows if row.requirement in names}
        for rows in (this.like_rows, that.like_rows, this.at_worst.like_rows, between)
    )
    for key, row in (before | now).items():
        did_fall = key in before and before[key].fell
        if key in now and row.fell:
            progression = Progression.STILL_FAILING if did_fall else Progression.NEWLY_FAILING
        elif did_fall:
            is_mended = _is_mended(worst.get(key), gains.get(key))
            progression = Progression.FIXED if is_mended else Progression.UNPROVED
        else:
            continue
        yield Moved(row.words, row.words, progression)


def _is_mended(row: Row | None, gain: Row | None) -> bool:
    """Return whether no drop is left in a row, or it clearly rose and shows no sign of one."""
    if row is None or row.delta is None or row.fell or row.suspect:
        return False
    return row.change >= 0 or bool(gain and gain.delta and (gain.delta.low or 0) > 0)
