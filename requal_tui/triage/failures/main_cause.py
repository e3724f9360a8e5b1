"""The one kind of failure that clearly grew, cheaply enough for the first lines of a result."""

import weakref
from dataclasses import dataclass

import polars as pl
from scipy import special

from requal_tui.agents.causes import RENAMED
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.scoring import RESULT, outputs_of
from requal_tui.requirements.kinds.python import PythonFunction
from requal_tui.triage.failures.groups import FEWEST_ALIKE, listable, scored
from requal_tui.triage.failures.reasons import behind, fails, reasons
from requal_tui.triage.failures.symptoms import NO_SIGN, looks

MOST_ITEMS = 500
"""Of the items that either run fails. Beyond that, a seeded sample is read."""
LEVEL = 0.05
_LOWEST_BAR = 2.5
"""In standard errors. The normal curve is too generous to a handful of items."""
_found: dict[int, "MainCause | None"] = {}
_TELLS_WHY = ("output", "tool_calls", "transcript", "error", "refused", "reason")
"""A run with none of these columns has bare results, which show no cause."""


@dataclass(frozen=True, slots=True)
class MainCause:
    requirement: str
    kind: str
    """It quotes no input, output or value."""
    old: int
    new: int
    """The items that each run fails in this way, among those that were read."""
    sample: int | None
    """How many of the failing items were read, if not all."""

    @property
    def finding(self) -> str:
        where = "" if self.requirement == OVERALL else f"{self.requirement}: "
        among = f" of {self.sample:,} sampled failures" if self.sample else " items"
        return f"{where}{self.kind} ({self.old:,} → {self.new:,}{among})."

    def __str__(self) -> str:
        return f"Main cause: {self.finding}"


def main_cause(comparison: Comparison) -> MainCause | None:
    """None unless a kind grew by more than chance would give among so many kinds, or is
    an agent's renaming of an argument."""
    if id(comparison) not in _found:
        _found[id(comparison)] = _main_cause(comparison)
        weakref.finalize(comparison, _found.pop, id(comparison), None)
    return _found[id(comparison)]


def _main_cause(comparison: Comparison) -> MainCause | None:
    if not any(column.startswith(_TELLS_WHY) for column in comparison.new.run.frame.columns):
        return None
    names, shown = behind(comparison.baseline.rubric, OVERALL), listable(comparison)
    if not names:
        return None
    name = max(names, key=lambda name: round(_rise(comparison, shown, name), 9))
    if any(
        r.name == name and isinstance(r, PythonFunction)
        for r in comparison.baseline.rubric.declared
    ):
        return None  # its reasons would cost another run of the user's code, and are private
    sides, masks = (comparison.old, comparison.new), scored(comparison, shown, name)
    old, new = (_failing(side, name) & mask for side, mask in zip(sides, masks, strict=True))
    items = (old | new).arg_true()
    before, after = (side.values(RESULT + name) for side in sides)
    if not new.any() or (comparison.paired and not (after < before).any()):
        return None  # where no item got worse, the same failures only look different
    read = items.sample(MOST_ITEMS, seed=0) if items.len() > MOST_ITEMS else items
    shares = pl.concat(
        _shares(comparison, side, name, read.filter(mask.gather(read)), int(mask.sum()))
        for side, mask in zip(sides, masks, strict=True)
    )
    kinds = (
        shares.group_by("kind", "item")
        .agg(
            pl.col("share").sum(), old=(pl.col("share") < 0).any(), new=(pl.col("share") > 0).any()
        )
        .group_by("kind")
        .agg(pl.col("old", "new", "share").sum(), spread=(pl.col("share") ** 2).sum().sqrt())
    )
    bar = max(special.ndtri(1 - LEVEL / 2 / max(kinds.height * len(names), 1)), _LOWEST_BAR)
    renamed = pl.col("kind").str.contains(RENAMED, literal=True) & (pl.col("old") == 0)
    renamed &= pl.col("new") >= FEWEST_ALIKE
    clear = kinds.filter(renamed | (pl.col("share") > bar * pl.col("spread")))
    if clear.is_empty():
        return None
    first = clear.sort(~renamed, -pl.col("share").round(12), "kind").row(0, named=True)
    if first["kind"] == NO_SIGN or _is_usual(comparison, name, first["kind"]):
        return None
    sample = read.len() if read.len() < items.len() else None
    return MainCause(name, first["kind"], first["old"], first["new"], sample)


def _is_usual(comparison: Comparison, name: str, kind: str) -> bool:
    """Whether most of the incumbent's passes look like that too, so that it explains nothing."""
    baseline, old = comparison.baseline, comparison.old
    passes = old.requests.filter(~fails(name))
    if passes.is_empty() or any(r.name == name for r in baseline.rubric.declared):
        return False
    outputs = outputs_of(
        old.run, passes.sample(min(MOST_ITEMS, passes.height), seed=0), baseline.items
    )
    lacking = {
        c: pl.lit(None, pl.String) for c in ("output", "input", "expected") if c not in outputs
    }
    alike = looks().struct.field("public_signature") == kind
    return bool(outputs.with_columns(**lacking).select(alike.mean() > 0.5).item())


def _failing(side: Outcomes, name: str) -> pl.Series:
    return side.per_item.select(fails(name).fill_null(False)).to_series()


def _rise(comparison: Comparison, shown: pl.Series, name: str) -> float:
    """In items, so that a requirement on a few of them does not outrank one on all."""
    sides, masks = (comparison.old, comparison.new), scored(comparison, shown, name)
    old, new = (
        int((_failing(side, name) & mask).sum()) / max(int(mask.sum()), 1)
        for side, mask in zip(sides, masks, strict=True)
    )
    return (new - old) * int(masks[1].sum())


def _shares(
    comparison: Comparison, side: Outcomes, name: str, items: pl.Series, size: int
) -> pl.DataFrame:
    """Each failed request's part in its run's rate of failure; negative for the incumbent."""
    requests = side.requests.filter(pl.col("item").is_in(items.implode()))
    found = reasons(comparison, side, name, requests)
    sign = 1 if side is comparison.new else -1
    share = sign / (side.per_item["requests"].gather(found["item"]) * max(size, 1))
    return found.select("item", kind="public_signature", share=share)
