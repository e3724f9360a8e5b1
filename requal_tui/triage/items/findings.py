"""What is known of some items, found in stages so that the first is quick however many they are."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl

from requal_tui.behaviour.results import Behaviour
from requal_tui.comparison import OVERALL, WHOLE, Slice
from requal_tui.frozen import Frozen, replace
from requal_tui.progress import Progress, silent
from requal_tui.result import Result
from requal_tui.triage.diff.values import changed_fields
from requal_tui.triage.failures.causes import Cause, cause_of_drop, cause_of_rise, is_known
from requal_tui.triage.failures.groups import FailureGroup, failure_groups
from requal_tui.triage.items.filters import Term, filtered
from requal_tui.triage.items.sheet import Sheet, SheetCell, sheet_of
from requal_tui.triage.notes import Notebook
from requal_tui.triage.requests import Where, one_each, requests_for, with_texts

MOST_PAIRS = 20_000
"""Whose fields are compared. Beyond it they are sampled evenly."""
MOST_FIELDS = 12


class Differences(Frozen):
    """What differs between the two runs' answers, whether they pass or fail."""

    least_alike: Sequence[int] = ()
    """The items whose outputs differ; those that share the fewest words come first."""
    fields: Sequence[tuple[str, list[int]]] = ()
    """The JSON fields or tool arguments that differ most often, each with its items."""
    read: int = 0
    differing: int = 0
    """The pairs that may hold JSON; more than `read` where the fields are from a sample."""


class Findings(Frozen, eq=False):
    sheet: Sheet
    items: pl.Series
    """Those of the sheet's that pass the filter, in any cell."""
    first_cell: SheetCell
    """Where the bad news is, unless the filter names a cell."""
    piece: Slice | None
    """The slice, if `items` are all of it."""
    metric: str | None
    behaviour: Behaviour | None
    cause: Cause | None = None
    """For a slice, the one that the outline names."""
    groups: list[FailureGroup] | None = None
    """None until the second stage, which is only for scores."""
    differences: Differences | None = None
    """None until the third."""

    @cached_property
    def trees(self) -> dict[SheetCell, Any]:
        """Those that `tree_of` has made of this stage."""
        return {}

    @property
    def is_complete(self) -> bool:
        return self.differences is not None

    def further(self, progress: Progress = silent) -> "Findings":
        """Return the next stage: the causes, and then what changed."""
        comparison, requirement = self.sheet.comparison, self.sheet.requirement
        if self.metric:
            cause = cause_of_rise(comparison, self.piece, self.metric) if self.piece else None
            found = replace(self, cause=cause, differences=Differences())
        elif self.groups is None and self.sheet.is_scored:
            items = self.items
            groups = failure_groups(comparison, items, requirement, quote=True, progress=progress)
            cause = cause_of_drop(comparison, self.piece or items, requirement, quote=True)
            found = replace(self, cause=cause, groups=groups)
        else:
            found = replace(self, differences=_differences(self, progress))
        if self.piece:
            comparison.remembered[Findings, self.piece, requirement, self.metric] = found
        return found


def findings_of(
    result: Result,
    where: Where = WHOLE,
    requirement: str = OVERALL,
    metric: str | None = None,
    terms: Sequence[Term] = (),
    notebook: Notebook | None = None,
    progress: Progress = silent,
) -> Findings:
    """Return what is already known of a slice, or else its first stage; or that of some items."""
    comparison, requirement = result.comparison, requirement or OVERALL
    piece = where if isinstance(where, Slice) and not terms else None
    known: Findings | None = comparison.remembered.get((Findings, piece, requirement, metric))
    if known:
        return known
    sheet = sheet_of(comparison, where, requirement, metric)
    every = sheet.items_in(SheetCell.ALL)
    items = filtered(sheet, every, terms, notebook or Notebook(), progress=progress)
    names_a_cell = any(str(term.key).lower() in ("cell", "gap") for term in terms)
    cause = None
    if piece and not metric and is_known(comparison, piece, requirement):
        cause = cause_of_drop(comparison, piece, requirement, quote=True)
    first_cell = SheetCell.ALL if names_a_cell else sheet.first_cell
    return Findings(sheet, items, first_cell, piece, metric, result.behaviour, cause)


def first_answers(sheet: Sheet, items: pl.Series) -> pl.DataFrame:
    """Return `item`, then the `output` and `tool_calls` of each run's first repeat."""
    rows = items.to_frame("item")
    for side in sheet.comparison.sides:
        firsts = one_each(requests_for(side, items))["item", "row"]
        texts = with_texts(side, firsts, ("output", "tool_calls")).drop("row")
        rows = rows.join(texts, "item", "left", suffix="_new", maintain_order="left")
    return rows


def _differences(findings: Findings, progress: Progress) -> Differences:
    if not (findings.behaviour and findings.sheet.comparison.paired):
        return Differences()
    rows = first_answers(findings.sheet, findings.items)
    old, new = (
        pl.concat_str(f"output{end}", f"tool_calls{end}", separator="\n", ignore_nulls=True)
        for end in ("", "_new")
    )
    rows = rows.filter(old != new)
    differing = rows.filter(each.str.contains(r'\{\s*"|^\s*\[') for each in (old, new))
    sample = differing.gather_every(1 + differing.height // (MOST_PAIRS + 1))
    found = defaultdict(list)
    for chunk in sample.iter_slices(1_000):
        progress("Comparing the outputs' fields")
        for item, *answers in chunk.rows():
            for path in changed_fields(*answers):
                found[path].append(item)
    fields = sorted(found.items(), key=lambda field: (-len(field[1]), field[0]))[:MOST_FIELDS]
    read = rows.filter(pl.col("item").is_in(findings.behaviour.outputs.old["item"].implode()))
    before, after = (each.str.extract_all(r"\p{Han}|[\w--\p{Han}]+") for each in (old, new))
    shared = (
        before.list.set_intersection(after).list.len() / before.list.set_union(after).list.len()
    )
    least_alike = [*read.sort(shared, "item")["item"]]
    return Differences(least_alike, fields, sample.height, differing.height)
