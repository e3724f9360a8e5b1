"""Failures grouped by their signature."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress

import numpy as np
import polars as pl

from requal_tui.comparison import OVERALL, WHOLE, Comparison
from requal_tui.frozen import Frozen
from requal_tui.progress import Progress, silent
from requal_tui.result import Result
from requal_tui.stats.arrays import Ints
from requal_tui.triage.failures.reasons import Reason, behind, reasons
from requal_tui.triage.failures.signs import FEWEST_ALIKE
from requal_tui.triage.notes import OnGroup
from requal_tui.triage.requests import (
    Where,
    listable,
    mask_of,
    requests_for,
    requests_in,
    scores_of,
)

MOST_KINDS = 40
"""Per requirement. The smaller groups are pooled."""
_MAIN_SLICES = 3
LONGEST_QUOTE = 300


class FailureGroup(Frozen, eq=False):
    """The items that fail one requirement in one way. An item's repeats count once."""

    requirement: str
    signature: str
    """Quotes an input or output only if the groups were asked to."""
    public_signature: str
    old: pl.Series
    new: pl.Series
    """The items that each run fails in this way."""
    rise: float
    """In the share of the items looked at. For an agent, which fails in many ways by chance, it is
    set against its own noise."""
    where: str
    """The slices with most of the candidate's failures; the incumbent's, if it has none."""

    @property
    def subject(self) -> OnGroup:
        return OnGroup.of(self.requirement, *self.names)

    @property
    def names(self) -> tuple[str, str]:
        return self.signature, self.public_signature

    @property
    def counts(self) -> tuple[int, int]:
        return self.old.len(), self.new.len()


class FailureKind(Frozen):
    """A group of failures, with only what a report may quote."""

    requirement: str
    signature: str
    old: int
    new: int
    where: str
    example: Mapping[str, str]
    """Empty unless text was asked for."""


def failure_groups(
    comparison: Comparison,
    where: Where = WHOLE,
    requirement: str = OVERALL,
    *,
    quote: bool = False,
    progress: Progress = silent,
) -> list[FailureGroup]:
    """Return the groups behind `requirement` among some items.

    The biggest rise is first. Held-out items are left out, and so are those that one of two
    paired runs has no result for. With `quote`, groups are finer and may quote the outputs.
    """
    shown, names = listable(comparison, where), behind(comparison, requirement)
    found = {name: (list[Reason](), list[Reason]()) for name in names}
    for at, side in enumerate(comparison.sides):
        for why in reasons(comparison, side, names, requests_in(side, shown), progress):
            found[why.requirement][at].append(why)
    groups = [group for n in names for group in _groups(comparison, shown, n, found[n], quote)]
    return sorted(groups, key=lambda group: (-round(group.rise, 12), -group.new.len()))


def failure_kinds(result: Result) -> list[FailureKind]:
    """Return the groups of failures, the biggest rise first."""
    return [
        FailureKind(
            group.requirement,
            group.signature,
            *group.counts,
            group.where,
            _example(result.comparison, group) if result.quotes and group.new.len() else {},
        )
        for group in failure_groups(result.comparison, quote=result.quotes)
    ]


def _example(comparison: Comparison, group: FailureGroup) -> dict[str, str]:
    """Return the id, reason, input and output of the candidate's first such failure."""
    side = comparison.new
    found = reasons(comparison, side, [group.requirement], requests_for(side, group.new[:1]))
    why = min(found, key=lambda why: why.public != group.public_signature)
    labels = comparison.baseline.items.row(why.item, named=True)
    answer = side.run.frame.row(why.row, named=True)
    quotes = {
        "id": labels["id"],
        "reason": why.words,
        "input": labels.get("input"),
        "output": answer.get("output") or answer.get("tool_calls"),
    }
    return {
        role: quote if len(quote) <= LONGEST_QUOTE else quote[:LONGEST_QUOTE] + "…"
        for role, quote in quotes.items()
        if quote
    }


def _groups(
    comparison: Comparison,
    shown: pl.Series,
    requirement: str,
    found: Iterable[list[Reason]],
    quote: bool,
) -> Iterator[FailureGroup]:
    """Yield one requirement's groups.

    `found` has each run's reasons, even for the items that the other run did not score.
    """
    masks = [scores.is_not_null() for scores in scores_of(comparison, shown, requirement)]
    # By signature and public signature, the items that each run fails.
    members = defaultdict[tuple[str, str], list[set[int]]](lambda: [set(), set()])
    usual = _by_slice(comparison, masks[0] | masks[1])
    for at, own in enumerate(found):
        for why in compress(own, masks[at].gather([why.item for why in own])):
            members[why.signature if quote else why.public, why.public][at].add(why.item)

    for names, pool in _pools({names: len(old | new) for names, (old, new) in members.items()}):
        for at, items in enumerate(members.pop(names)):
            members[pool, pool][at] |= items
    ran = comparison.in_old, comparison.in_old if comparison.paired else comparison.in_new
    before, after = (max(int((shown & mask).sum()), 1) for mask in ran)
    for (signature, public), sides in sorted(members.items()):
        old, new = (pl.Series("item", sorted(items), pl.UInt32) for items in sides)
        rise = new.len() / after - old.len() / before
        if comparison.of_agents:
            rise /= math.sqrt(old.len() + new.len())
        where = _where(comparison, new if new.len() else old, usual)
        yield FailureGroup(requirement, signature, public, old, new, rise, where)


def _pools(sizes: dict[tuple[str, str], int]) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each group that is too small to stand alone, and its pool: mostly its public kind."""
    kinds, rare = Counter[str](), Counter[str]()
    for (_, kind), size in sorted(sizes.items()):
        kinds[kind] += size
        rare[kind] += size < FEWEST_ALIKE
    common = dict(kinds.most_common(MOST_KINDS))
    for rank, names in enumerate(sorted(sizes, key=lambda names: (-sizes[names], names))):
        kind = names[1]
        if rank >= MOST_KINDS or (sizes[names] < FEWEST_ALIKE and rare[kind] > 1):
            yield names, kind if kind in common else "other kinds"


def _by_slice(comparison: Comparison, mask: pl.Series) -> Ints:
    """Return how many items of the mask each slice has."""
    members = comparison.baseline.slicing.members
    return np.bincount(members["group"].filter(mask[members["item"]]))


def _where(comparison: Comparison, items: pl.Series, usual: Ints) -> str:
    """Name the items' largest slices, on the axis where they differ most from `usual` counts."""
    slices = comparison.baseline.slicing.slices
    counts = _by_slice(comparison, mask_of(comparison, items))
    held = sorted(np.flatnonzero(counts)[1:], key=lambda group: -counts[group])
    if not held:
        return ""
    best = max(
        held, key=lambda g: (counts[g] == counts[0], counts[g] / counts[0] - usual[g] / usual[0])
    )
    if counts[best] == counts[0]:
        return f"all {slices[best].name}"
    largest = [group for group in held if slices[group].axis == slices[best].axis][:_MAIN_SLICES]
    return ", ".join(f"{counts[group]:,} {slices[group].name}" for group in largest)
