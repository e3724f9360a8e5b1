"""The search for regressions that the declared slices hide. It gives leads, never verdicts.

It cuts by facts about an item that no model's answer decides. The app explores by the same ones.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    FEW_VALUES,
    INPUT_LENGTH,
    MAX_SLICES,
    OVERALL,
    RESULT,
    TIE,
    WHOLE,
    Axis,
    Comparison,
    Facet,
    Row,
    Slice,
    account_for,
    axis_cells,
    paired_rows,
    slice_items,
    tally_both,
    with_fields,
)
from requal_tui.errors import BadInputError, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.progress import Progress, silent
from requal_tui.runs.frame import FIELD, spelling
from requal_tui.runs.privacy import is_private
from requal_tui.stats.arrays import Ints
from requal_tui.stats.paired import FlipTest, find_leads
from requal_tui.triage.requests import listable, scores_of

MIN_UNITS = 30
MAX_CANDIDATES = 10_000
MAX_MEMBERS = 100_000_000
"""Changed items summed over the candidates, which is what a search's time and memory follow."""
CAVEAT = (
    "A lead's change is overstated, because it was picked as the worst of many. "
    "Leads never change a verdict."
)


class Lead(Frozen):
    row: Row
    """It has no finding: the table's labels do not allow for a search."""
    items: pl.Series
    """Positions in the item table."""
    p_value: float
    """The chance that equal models give a slice this bad anywhere in the search."""
    explained_by: Slice | None
    """The declared slice that already shows this drop; None when the table hides it."""
    folded: list[Slice]
    """Slices that stop being leads once this one's items, and worse leads', are set aside."""

    @property
    def standing(self) -> str:
        return f"shown by {self.explained_by.name}" if self.explained_by else "hidden"


class Leads(Frozen):
    requirement: str
    seed: int
    leads: list[Lead]
    """The strongest evidence first."""
    fields: list[str]
    candidates: int
    n: int
    held_back: int
    notes: list[str]

    @property
    def headline(self) -> str:
        if not self.candidates:
            return f"Nothing to search: no field marks out a slice of {MIN_UNITS} or more units."
        searched = f"{text.counted(self.candidates, 'slice')} of {text.counted(self.n, 'item')}"
        if not self.leads:
            return f"No lead among {searched}. A small drop, or a small slice, can still hide."
        hidden = sum(lead.explained_by is None for lead in self.leads)
        found = text.counted(len(self.leads), "lead")
        return f"{found} among {searched}; {hidden or 'none'} hidden from the declared slices."

    @property
    def method(self) -> str:
        fields = text.listed(self.fields, 12) or "no field"
        pairs = ", alone and in pairs," if len(self.fields) > 1 else ""
        return f"Searched {fields}{pairs} for a drop in {self.requirement}."


class _Candidate(Frozen):
    piece: Slice
    size: int
    changed: Ints
    """The `slot` of each of its items that changed."""


def search(
    comparison: Comparison,
    requirement: str = OVERALL,
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> Leads:
    """Return the leads among every value of the items' fields, and every pair of values.

    Equal models give any lead at most one time in twenty. Held-out items take no part.
    Raises BadInputError for an unknown requirement, or unpaired runs.
    """
    baseline = comparison.baseline
    baseline.rubric.require(requirement)
    if not comparison.paired:
        raise BadInputError("these runs are unpaired, and the finder needs the same items in both")
    progress("Reading the items' fields")
    items, notes = _scored(comparison, requirement), []
    held_back = scores_of(comparison, baseline.scope & baseline.hidden, requirement)[0].count()
    if held_back:
        notes.append(f"Not searched: {text.counted(held_back, 'held-out item')}.")
    fields = _fields(comparison, items, notes)
    candidates = _candidates(fields, notes, progress)

    progress(f"Testing {text.counted(len(candidates), 'slice')}")
    found = find_leads(
        change=items["change"].to_numpy(),
        members=[candidate.changed for candidate in candidates],
        unit=items["unit"].to_numpy(),
        seed=seed,
        alpha=comparison.alpha,
    )
    sharpest, members = [*_sharpest(found, candidates, items)], [items]
    pieces = [candidates[index].piece for index, _ in sharpest]
    for piece in pieces:
        inside = items
        for name, value in piece.parts:
            inside = inside.join(fields[name].filter(value=value), "slot", "semi")
        members.append(inside)
    total, *rows = _rows(comparison, requirement, [WHOLE, *pieces], members)
    whole, leads = total.delta, []
    for (index, folded), row, inside in zip(sharpest, rows, members[1:], strict=True):
        shown_by = _explanation(comparison, requirement, items, inside)
        leads.append(Lead(row, inside["item"].sort(), found.p_values[index], shown_by, folded))
    if leads and whole and (whole.high or 0) < 0:
        drop = text.points(-whole.value)
        notes.append(f"The whole set fell {drop} points; weigh each lead against that.")
    used = sorted({name for candidate in candidates for name, _ in candidate.piece.parts})
    return Leads(
        requirement,
        seed,
        leads,
        used,
        len(candidates),
        items.height,
        held_back,
        notes,
    )


def _scored(comparison: Comparison, requirement: str) -> pl.DataFrame:
    """Return `item`, `change`, `unit` and `slot` (the row here) of items scored in both runs.

    They are ordered and numbered by name, so that the order of a file cannot alter the draws.
    """
    old, new = scores_of(comparison, listable(comparison), requirement)
    clusters, change = comparison.baseline.clusters, new - old
    table = comparison.baseline.items.select(
        "id",
        # An item on its own has no cluster, since its number would follow the file's order.
        cluster=None if clusters is None else pl.when(clusters > 0).then(clusters),
        change=change * (change.abs() > TIE),
    )
    table = table.with_row_index("item").drop_nulls("change").sort("cluster", "id")
    unit = pl.coalesce("cluster", -1 - pl.col("item").cast(int)).rle_id()
    return table.with_columns(unit=unit).with_row_index("slot")


def _fields(
    comparison: Comparison, items: pl.DataFrame, notes: list[str]
) -> dict[str, pl.DataFrame]:
    """Return, by field, the items with each `value` that marks out a slice, and its `size`."""
    table, fields, crowded, too_fine = comparison.baseline.items[items["item"]], {}, [], []
    for facet in open_facets(comparison, table, notes):
        cells = cells_of(facet, table)
        if cells is None:
            crowded.append(facet.name)
            continue
        rows = items["slot", "unit", "change"][cells["item"]]
        rows = rows.with_columns(cells["value"].cast(pl.Categorical))
        kept = _slices(rows).filter(pl.col("n") < items.height).select("value", size="n")
        if kept.height:
            fields[facet.name] = rows.join(kept, "value")
        elif cells["value"].n_unique() > 1:
            too_fine.append(facet.name)
    if crowded:
        notes.append(f"Left out for having over {MAX_SLICES:,} values: {text.listed(crowded, 8)}.")
    if too_fine:
        notes.append(f"No value of {text.listed(too_fine, 8)} has {MIN_UNITS} units.")
    return fields


def _slices(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each value, or pair of values, with enough units: its `n` and `changed` slots."""
    changed = pl.col("slot").filter(pl.col("change") != 0)
    groups = rows.group_by("^(value|size).*$").agg(
        changed=changed, n=pl.len(), units=pl.n_unique("unit")
    )
    return groups.filter(pl.col("units") >= MIN_UNITS)


def _candidates(
    fields: dict[str, pl.DataFrame], notes: list[str], progress: Progress
) -> list[_Candidate]:
    """Return the slices to test, the largest first.

    Single fields are taken before pairs, each from the fewest values up, until a limit is reached.
    """
    values = {name: rows["value"].n_unique() for name, rows in fields.items()}
    cuts = [*combinations(fields, 1), *combinations(fields, 2)]
    cuts.sort(key=lambda names: (len(names), math.prod(values[name] for name in names)))
    labels, candidates = [*map(" × ".join, cuts)], list[_Candidate]()
    members = 0
    for done, names in enumerate(cuts):
        progress(f"Slicing by {labels[done]}")
        rows = fields[names[0]]
        if names[1:]:
            crossed = _slices(rows.join(fields[names[1]]["slot", "value", "size"], "slot"))
            # A pair with all the items of one of its values is that value over again.
            slices = crossed.filter(pl.col("n") < pl.min_horizontal("size", "size_right"))
        else:
            slices = _slices(rows)
        members += int(slices["changed"].list.len().sum())
        if len(candidates) + slices.height > MAX_CANDIDATES or members > MAX_MEMBERS:
            notes.append(
                f"A search stops at {MAX_CANDIDATES:,} slices, or {MAX_MEMBERS:,} changed items "
                f"summed over them. Not searched: {text.listed(labels[done:])}."
            )
            break
        for (n, *parts), changed in zip(
            slices.select("n", "^value.*$").rows(), slices["changed"], strict=True
        ):
            piece = Slice("", tuple(zip(names, parts, strict=True)))
            candidates.append(
                _Candidate(replace(piece, key=with_fields(piece)), n, changed.to_numpy())
            )
    return sorted(candidates, key=lambda c: (-c.size, len(c.piece.parts), c.piece.name))


def _sharpest(
    found: FlipTest, candidates: list[_Candidate], items: pl.DataFrame
) -> Iterator[tuple[int, list[Slice]]]:
    """Yield each lead with those folded under it, headed by the one that explains most anew.

    A wide slice can outrank the true one within it by also holding part of an earlier lead.
    """
    unexplained, unit = np.array(items["change"]), items["unit"].to_numpy()

    def evidence(index: int) -> float:
        slots = candidates[index].changed
        sums = np.bincount(unit[slots], unexplained[slots])
        return round(float(-sums.sum() / max(np.linalg.norm(sums), TIE)), 9)

    for lead, folded in found.leads.items():
        family = [lead, *folded]
        head = max(family, key=evidence)
        yield head, [candidates[index].piece for index in family if index != head]
        unexplained[candidates[head].changed] = 0


def _rows(
    comparison: Comparison, requirement: str, pieces: list[Slice], members: list[pl.DataFrame]
) -> list[Row]:
    """Return a row for each piece. The whole set must come first, since shares are of that."""
    groups = pl.concat(inside.select("item", group=n) for n, inside in enumerate(members))
    cut = comparison.baseline.cut_of(groups, len(pieces))
    counted = tally_both(cut, *comparison.values(RESULT + requirement), paired=True)
    return [
        replace(row, finding=None, adjusted_p=None, suspect=False, settling=None)
        for row in paired_rows(requirement, counted, pieces, alpha=comparison.alpha)
    ]


def _explanation(
    comparison: Comparison, requirement: str, items: pl.DataFrame, lead: pl.DataFrame
) -> Slice | None:
    """Return the regressed slice that holds most of the lead's drop, and falls outside it too.

    Where the rest of a slice is sound, it is the lead that explains the slice.
    """
    slicing, drop = comparison.baseline.slicing, float(lead["change"].sum())
    fell = [
        slicing.groups[r.slice] for r in comparison.rows if r.requirement == requirement and r.fell
    ]
    change, inside = pl.col("change"), pl.col("item").is_in(lead["item"].implode())
    held, rest = change.filter(inside).sum().round(9), change.filter(~inside)
    rest_fell = (rest.len() < MIN_UNITS) | (rest.mean() <= 0.5 * drop / lead.height)
    slices = (
        slicing.members.filter(pl.col("group").is_in(fell), pl.col("group") > 0)
        .join(items, "item")
        .group_by("group")
        .agg(held=held, n=rest.len(), explains=(held <= 0.75 * drop) & rest_fell)
        .filter("explains")
        .sort("held", "n", "group")
    )
    return slicing.slices[slices["group"][0]] if slices.height else None


FEW_NUMBERS = 12


def open_facets(comparison: Comparison, table: pl.DataFrame, notes: list[str]) -> list[Facet]:
    """Return the declared axes' own facets, and one for each other field of these items.

    Those that are results or look private are left out, and named in `notes`.
    """
    baseline = comparison.baseline
    declared = [facet for axis in baseline.slicing.axes for facet in axis.facets]
    taken = {facet.column for facet in declared if not facet.pattern}
    for run in filter(None, (comparison.old.run, baseline.listed)):
        taken.add(FIELD + run.origins.get("cluster", ""))
    columns = [column for column in table.columns if column.startswith(FIELD) or column == "split"]
    if "expected" in table and table["expected"].n_unique() <= FEW_VALUES:
        columns.append("expected")
    others = [Facet(column.removeprefix(FIELD), column) for column in columns]
    if "input" in table:
        others.append(Facet(INPUT_LENGTH, "input", length=True))
    elif "input_tokens" in table:
        others.append(Facet("input_tokens", "input_tokens"))
    facets = {
        facet.name: facet
        for facet in (*others, *declared)
        if facet in declared or facet.column not in taken
    }
    of_results, kept, results, private = _results(comparison), [], [], []
    for name, facet in sorted(facets.items()):
        is_undeclared_field = facet not in declared and facet.column in columns
        if facet.column in of_results:
            results.append(name)
        elif is_undeclared_field and is_private(table[facet.column], name):
            private.append(name)
        else:
            kept.append(facet)
    if results:
        notes.append(f"Left out as results, not facts about an item: {text.listed(results, 8)}.")
    if private:
        unless = typed("--by names", "you slice by")
        notes.append("Left out as private, unless " + unless + f" them: {text.listed(private, 8)}.")
    return kept


def _results(comparison: Comparison) -> set[str]:
    """Return the columns that describe a model's answer.

    Items picked by one run's result fall in the other by chance alone, which is a false lead.
    """
    baseline = comparison.baseline
    fields = account_for(comparison)
    results = {FIELD + field.name for field in fields if not field.describes_item}
    named = {*map(spelling, comparison.old.run.result_fields | comparison.new.run.result_fields)}
    if listed := baseline.listed:
        named -= {*map(spelling, listed.frame.columns)}
        named |= {*map(spelling, listed.result_fields)}
    return results | {column for column in baseline.items.columns if spelling(column) in named}


def _amounts_in(values: pl.Series) -> pl.Series | None:
    """Return a facet's values as numbers, if they all are and there are many different ones."""
    if values.dtype != pl.String or values.n_unique() <= FEW_NUMBERS:
        return None
    numbers = values.cast(pl.Float64, strict=False)
    return numbers if numbers.is_finite().sum() == values.count() else None


def cells_of(facet: Facet, table: pl.DataFrame) -> pl.DataFrame | None:
    """Return a row per `item` (in `table`) and `value`; None if there are too many values.

    An amount is cut into quarters, halves and the top tenth, so an item has several.
    """
    values = facet.values(table)
    numbers, cuts = None if facet.edges else _amounts_in(values), []

    def cut(*edges: float) -> pl.DataFrame:
        axis = Axis(facet.name, (Facet(facet.name, facet.name, edges=tuple(sorted({*edges}))),))
        return axis_cells(values.to_frame(facet.name), axis, []).rename({"facet0": "value"})

    # Whole numbers may be codes, such as a tenant's, as well as amounts.
    are_codes = numbers is None or (facet.column.startswith(FIELD) and (numbers % 1 == 0).all())
    if are_codes and values.explode().n_unique() <= MAX_SLICES:
        cuts.append(cut())
    if numbers is not None:
        exact = [numbers.quantile(share, "higher") for share in (0.25, 0.5, 0.75, 0.9)]
        for digits in range(2, 11):  # as round as will keep them apart
            low, middle, high, top = edges = [float(f"{edge:.{digits}g}") for edge in exact]
            if len({*edges}) == len({*exact}):
                break
        highest = cut(top).filter(pl.col("value").str.ends_with("+"))
        cuts += [cut(low, middle, high), cut(middle), highest]
    return pl.concat(cuts).unique() if cuts else None


def other_facets(comparison: Comparison) -> dict[Facet, int]:
    """Return the fields to explore by, each with its number of slices.

    None looks private or describes an answer. Amounts are cut at their quartiles.
    """
    items, found = comparison.baseline.items.filter(listable(comparison)), {}
    declared = [axis.facets for axis in comparison.baseline.slicing.axes]
    for facet in open_facets(comparison, items, []):
        if (facet,) in declared:
            continue
        values = facet.values(items).explode()
        count, numbers = values.n_unique(), _amounts_in(values)
        if numbers is not None:
            edges = sorted({numbers.quantile(share) or 0 for share in (0.25, 0.5, 0.75)})
            found[replace(facet, edges=tuple(edges))] = len(edges) + 1
        elif 1 < count <= min(MAX_SLICES, items.height // 2):
            found[facet] = count
    return found


def sliced_by(comparison: Comparison, facet: Facet) -> Comparison:
    """Return the comparison with this one axis, and without its held-out items."""
    baseline = comparison.baseline
    slicing = slice_items(baseline.items, [Axis(facet.name, (facet,))])
    sliced = replace(comparison, baseline=replace(baseline, slicing=slicing))
    return sliced.within(~baseline.hidden)
