"""The total under another traffic mix. It explores: no verdict depends on it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    OVERALL,
    RESULT,
    TIE,
    Comparison,
    Cut,
    Estimate,
    Slice,
    Weights,
    estimates,
    tally_both,
    tally_counted,
)
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen
from requal_tui.stats.arrays import Floats, floats
from requal_tui.stats.bounded import bounded, newcombe
from requal_tui.typed_numbers import Sort, read_factor, read_share

Shares = tuple[float, ...]
"""One per slice, in the order of `WhatIf.slices`."""
_WEIGHT = pl.col("weight")


class Part(Frozen):
    slice: Slice
    n: int
    delta: Estimate
    start: float
    share: float
    flips_at: float | None
    """The share at which the total changes sign, the others keeping their proportions."""

    @property
    def contribution(self) -> float:
        return self.share * self.delta.value

    @property
    def sentence(self) -> str:
        name = self.slice.name
        if self.flips_at is None:
            return f"No share of {name} alone changes the total's sign."
        side = "above" if self.delta.value < 0 else "below"
        share = text.percent(self.flips_at)
        return f"The total is a loss when {name} is {side} {share} of traffic."


class Scenario(Frozen):
    delta: Estimate
    n: int
    """Items in the slices that have a share."""
    parts: list[Part]
    alpha: float

    def __str__(self) -> str:
        delta = self.delta
        ends = f"{text.signed_points(delta.low)} to {text.signed_points(delta.high)}"
        level = text.level(1 - self.alpha)
        return f"{text.signed_points(delta.value)} points ({level} CI {ends}, n={self.n})"


def mixable_axes(comparison: Comparison) -> tuple[str, ...]:
    """Return the axes that put each item in exactly one of several slices."""
    slicing = comparison.baseline.slicing
    own = (piece for piece in slicing.slices if not piece.merged)
    return tuple(slicing.partitions(own, comparison.in_old | comparison.in_new))


class WhatIf:
    """One axis's slices, counted once, so that a scenario costs no pass over the items.

    `axis` is one of `mixable_axes`. A named `mix` gives the starting shares, and the items' weights
    within each slice. Raises BadInputError if no slice has both a share and a result.
    """

    def __init__(
        self, comparison: Comparison, axis: str, requirement: str = OVERALL, mix: str | None = None
    ) -> None:
        self.axis, self.requirement, self.mix, self.alpha = axis, requirement, mix, comparison.alpha
        every, cut = comparison.baseline.slicing.slices, _cut(comparison, axis, mix)
        old, new = comparison.values(RESULT + requirement)
        tallied = tally_both(cut, old, new, paired=comparison.paired)
        changes = enumerate(estimates(tallied.delta, tallied.interval(self.alpha)))
        deltas = {group: delta for group, delta in changes if delta}
        groups = sorted(deltas, key=lambda group: (deltas[group].value, every[group].name))
        self.slices = [every[group] for group in groups]
        """Those with a result in both runs, from the largest drop."""
        self._deltas, self._n = [deltas[group] for group in groups], tallied.new.n[groups]
        scored = [cut.values(value=v) for v in ([new - old] if comparison.paired else [old, new])]
        masses = cut.total(scored[-1], pl.sum("given"))[groups]
        if not masses.any():
            raise BadInputError(f"no slice of {axis} has a share and a result for {requirement}")
        self.start = _normalised(masses)
        # Alike items are counted together, and each slice's weights add up to 1.
        self._counts = [
            rows.with_columns(_WEIGHT / _WEIGHT.sum().over("group"))
            .group_by("^(group|value|weight|cluster)$")
            .len("count")
            for rows in scored
        ]
        self._groups = groups

    def at(self, shares: Sequence[float]) -> Scenario:
        """Return the total under these shares or counts."""
        mix, units = _normalised(shares), []
        share = pl.col("group").replace_strict(self._groups, mix, default=0.0)
        for counts in self._counts:
            weighted = counts.with_columns(_WEIGHT * share, group=0)
            units.append(tally_counted(weighted.filter(_WEIGHT > 0), 1).units)
        if len(units) == 2:
            low, high = newcombe(units[0], units[1], self.alpha)
        else:
            low, high = bounded(units[0], low=-1, high=1, alpha=self.alpha)
        changes, parts = floats([delta.value for delta in self._deltas]), []
        total = Estimate(float(changes @ mix), float(low[0]), float(high[0]))
        for at, delta in enumerate(self._deltas):
            if mix[at] < 1 - TIE:
                rest = (total.value - mix[at] * delta.value) / (1 - mix[at])
            else:
                rest = float(self._others(mix, at) @ changes)
            piece = self.slices[at]
            is_opposed = rest * delta.value < 0 and min(abs(rest), abs(delta.value)) > TIE
            flips_at = rest / (rest - delta.value) if is_opposed else None
            parts.append(Part(piece, int(self._n[at]), delta, self.start[at], mix[at], flips_at))
        return Scenario(total, sum(part.n for part in parts if part.share), parts, self.alpha)

    def with_share(self, shares: Shares, index: int, share: float) -> Shares:
        """Return one slice at `share`, cut off at 0 and 1, and the others in their proportions."""
        share = min(1.0, max(0.0, share))
        changed = self._others(shares, index) * (1 - share)
        changed[index] = share
        return _normalised(changed) if changed.any() else shares

    def typed(self, shares: Shares, index: int, written: str) -> Shares:
        """Return the shares with one as a person types it, or raise BadInputError.

        That is `20`, `20%` or `0.2` of all traffic, or `x2` for twice its present traffic.
        """
        factor = read_factor(written)
        if factor is None:
            return self.with_share(shares, index, read_share(written, Sort.SHARE).value)
        own = shares[index] * factor
        return self.with_share(shares, index, own and own / (own + 1 - shares[index]))

    def _others(self, shares: Shares, index: int) -> Floats:
        """Return the other slices' proportions: as now, else as at the start, else by items."""
        for known in (shares, self.start, self._n):
            others = np.array(known)
            others[index] = 0
            if others.any():
                break
        return floats(others / (others.sum() or 1))


def _normalised(amounts: Sequence[float] | Floats) -> Shares:
    return tuple(np.divide(amounts, sum(amounts)).tolist())


def _cut(comparison: Comparison, axis: str, mix: str | None) -> Cut:
    """Return the axis's slices, with the weight that the mix has `given` each item.

    A slice to which it gives nothing is weighted evenly, so that it can be given a share.
    """
    cut, numbered = comparison.baseline.cut(), comparison.baseline.slicing.groups.items()
    groups = [group for piece, group in numbered if piece.axis == axis and not piece.merged]
    members = cut.members.filter(pl.col("group").is_in(groups))
    weights = comparison.mixes[mix] if mix else Weights()
    if weights.problem:
        raise BadInputError(f"mixes.{mix}: {weights.problem}")
    given = 1.0 if weights.values is None else weights.values[members["item"]]
    weight = pl.when(pl.sum("given").over("group") == 0).then(1.0).otherwise("given")
    return Cut(
        members.with_columns(given=given).with_columns(weight=weight).filter(_WEIGHT > 0),
        cut.groups,
    )
