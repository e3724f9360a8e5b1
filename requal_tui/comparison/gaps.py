"""Missing evidence, and the runs as they would be if it all went against the candidate."""

from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.outcomes import Outcomes, positions
from requal_tui.comparison.results import (
    COST,
    LATENCY,
    OVERALL_RESULT,
    RATES,
    REFUSALS,
    RESULT,
    TIMEOUTS,
    WHOLE,
    Gap,
)
from requal_tui.comparison.scoring import Rubric
from requal_tui.frozen import Frozen, replace
from requal_tui.stats.ratio import DEFAULT_CAP_IN_MEANS

UNANSWERED = ("missing", "no_first_attempt", "unscored", "missing_repeats")
"""The kinds in which the candidate left a result out."""
_DESCRIPTIONS = {
    "missing": "not in the candidate's run",
    "different_item": "with another input, answer key or assertion for the candidate",
    "no_first_attempt": "with no first attempt by the candidate",
    "unscored": "left unscored for the candidate",
    "missing_repeats": "with fewer repeats by the candidate",
    "missing_refusals": "with no word on whether the candidate refused",
    "incumbent_errors": "where the incumbent ended in an error",
    "incumbent_unscored": "left unscored for the incumbent",
}


def described(kind: str) -> str:
    """Return what the items with this kind of gap lack.

    >>> described("incumbent_missing_output_tokens")
    'with no output tokens for the incumbent'
    """
    side, _, amount = kind.partition("missing_")
    blank = f"with no {amount.replace('_', ' ')} for the {'incumbent' if side else 'candidate'}"
    return _DESCRIPTIONS.get(kind, blank)


class ScoredRuns(Frozen):
    """A candidate's outcomes beside the incumbent's, and the results that either lacks."""

    baseline: Baseline
    """With the candidate's items after the incumbent's, where the runs are unpaired."""
    name: str
    """The candidate's name in the study."""
    old: Outcomes
    new: Outcomes
    applies: pl.DataFrame
    """Per item, a Boolean column for each requirement."""
    in_old: pl.Series
    in_new: pl.Series
    candidate_only: int
    different: pl.Series
    """The items that are another item in the candidate's run, whose results are not used."""
    amounts: tuple[str, ...] = (COST,)
    """The amounts per request in which a blank is a gap."""

    @property
    def sides(self) -> tuple[Outcomes, Outcomes]:
        return self.old, self.new

    def values(self, column: str) -> tuple[pl.Series, pl.Series]:
        """Return each run's value of a result or measure, by item."""
        return self.old.values(column), self.new.values(column)

    @property
    def paired(self) -> bool:
        return not self.baseline.settings.reading.unpaired

    @property
    def rubric(self) -> Rubric:
        return self.baseline.rubric

    @property
    def excess_errors(self) -> pl.Series:
        """For each item, the incumbent's share of errors less the candidate's.

        Where both ended in an error, as under one content filter, the error is the item's own.
        """
        old, new = self.values("errored")
        return old.fill_null(0) - new.fill_null(0)

    @cached_property
    def gap_items(self) -> dict[str, pl.Series]:
        """Each kind of gap that there is, as a mask over the items.

        A blank is a gap in latency, in refusals, and in each of the `amounts`, such as the cost.
        """
        old, new = self.sides
        old_count, new_count = old.per_item["requests"], new.per_item["requests"]
        masks = {}
        if self.paired:
            masks["missing"] = ~self.in_new
            masks["missing_repeats"] = (new_count > 0) & (new_count < _repeats_due(old, new))
        masks["no_first_attempt"] = self.in_new & (new_count == 0) & ~self.different
        masks["unscored"] = _unscored(new, self.applies)
        names = {LATENCY: "latency", TIMEOUTS: "latency"}
        for column in filter(new.records, (LATENCY, REFUSALS, *self.amounts)):
            kind = f"missing_{names.get(column, column)}"
            masks[kind] = _items_with(new, pl.col(column).is_null())
        for column in filter(new.records, (TIMEOUTS, *self.amounts)):
            # A pair that lacks one side is left out, and takes the candidate's side with it.
            if self.paired and old.records(column):
                kind = f"incumbent_missing_{names.get(column, column)}"
                masks[kind] = _items_with(old, pl.col(column).is_null() & ~pl.col("errored"))
        masks["incumbent_errors"] = self.excess_errors > 0
        masks["incumbent_unscored"] = _unscored(old, self.applies) | (self.in_old & old_count.eq(0))
        masks["different_item"] = self.different
        scoped = ((kind, mask & self.baseline.scope) for kind, mask in masks.items())
        return {kind: mask for kind, mask in scoped if mask.any()}

    @cached_property
    def gaps(self) -> tuple[Gap, ...]:
        """For each kind: the whole set's, then each slice's."""
        slicing, gaps = self.baseline.slicing, []
        for kind, mask in self.gap_items.items():
            ids = tuple(self.baseline.ids.filter(mask & ~self.baseline.hidden))
            gaps += [
                Gap(kind, described(kind), piece, int(n), ids if piece is WHOLE else ())
                for piece, n in zip(slicing.slices, slicing.sums(mask), strict=True)
                if n
            ]
        return tuple(gaps)

    def items_with(self, gap: Gap) -> pl.Series:
        """Return the positions of a gap's items, held-out ones included."""
        inside = self.baseline.slicing.items_in(gap.slice)
        return inside.filter(self.gap_items[gap.kind].gather(inside))

    @cached_property
    def at_worst(self) -> Self:
        """Both runs with every gap filled in against the candidate.

        The incumbent passes where it alone errored or is unscored; the candidate's blanks all fail.
        The candidate's missing latency is endless. Its missing amount is the largest of either run,
        and for an answer at least the default cap, since the dear ones may be those left out. The
        incumbent's are in time, and the smallest.
        """
        if not self.gap_items:
            return self
        old, new = self.sides
        old_wanted = old.per_item["requests"].clip(1) * self.in_old
        new_wanted = _repeats_due(old, new) * self.in_old if self.paired else self.in_new.cast(int)
        olds, news = _padded(old, old_wanted), _padded(new, new_wanted)

        def filled(requests: pl.DataFrame, blank: pl.Expr, value: float) -> list[pl.Expr]:
            return [
                pl.when(c & (blank | pl.col(c.name).is_null()))
                .then(value)
                .otherwise(c.name)
                .alias(c.name)
                for c in self.applies[requests["item"]]
            ]

        worst: dict[str, float | pl.Expr] = {**dict.fromkeys(RATES, 1.0), LATENCY: np.inf}
        best = {TIMEOUTS: 0.0}
        for amount in filter(new.records, self.amounts):
            seen = np.concatenate([side.column(amount)["value"] for side in self.sides])
            largest, best[amount] = seen.max(), seen.min()
            usual = old.values(amount).to_frame().mean().item() or 0
            cap = max(largest, DEFAULT_CAP_IN_MEANS * usual)
            worst[amount] = pl.when("errored").then(largest).otherwise(cap)
        errored_alone = (self.excess_errors > 0).gather(olds["item"])
        olds = olds.with_columns(
            *filled(olds, pl.col("errored") & errored_alone, 1.0),
            *(
                pl.col(column).fill_null(pl.when(errored=False).then(value))
                for column, value in best.items()
                if self.paired and column in olds
            ),
        )
        news = news.with_columns(
            *filled(news, pl.lit(False), 0.0),
            *(pl.col(column).fill_null(value) for column, value in worst.items() if column in news),
            pl.col("errored").fill_null(True),
        )
        return replace(self, old=replace(old, requests=olds), new=replace(new, requests=news))

    @property
    def at_best(self) -> Self:
        """As it would be if the candidate met each requirement that it was left unscored on.

        Such an item has an overall result only if it failed another, which makes that look worse.
        """
        rubric, requests = self.rubric, self.new.requests
        if rubric.recorded_overall or not rubric.parts[1:]:
            return self
        scored = pl.min_horizontal(RESULT + name for name in rubric.parts)
        filled = requests.with_columns(pl.coalesce(OVERALL_RESULT, scored))
        if filled.equals(requests):
            return self
        return replace(self, new=replace(self.new, requests=filled))


def _repeats_due(old: Outcomes, new: Outcomes) -> pl.Series:
    """Return how many requests the candidate owes on each item: the incumbent's count or, if the
    candidate was repeated more, its own highest.

    Else leaving out the repeats that failed, or repeating only failures, would raise its score.
    """
    olds, most = old.per_item["requests"], new.per_item["requests"].to_numpy().max()
    return olds.clip(most if (olds < most).all() else 1)


def _items_with(side: Outcomes, condition: pl.Expr) -> pl.Series:
    """Return a mask of the items that have a request which meets the condition."""
    return positions(side.items).is_in(side.requests.filter(condition)["item"].implode())


def _unscored(side: Outcomes, applies: pl.DataFrame) -> pl.Series:
    """Return a mask of the items with no result for a requirement that applies to them."""
    requests = side.requests
    blanks = (
        requests[wanted.name].is_null() & wanted[requests["item"]]
        for wanted in applies
        if requests[wanted.name].has_nulls()
    )
    return _items_with(side, pl.any_horizontal(False, *blanks))


def _padded(side: Outcomes, wanted: pl.Series) -> pl.DataFrame:
    """Return the requests, and a blank one for each that an item lacks."""
    lacking = (wanted - side.per_item["requests"]).clip(0)
    blanks = positions(side.items).repeat_by(lacking).explode(empty_as_null=False)
    return pl.concat([side.requests, blanks.to_frame()], how="diagonal")
