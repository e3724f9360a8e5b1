"""What the finder and the app may cut by: facts about an item that no model's answer decides."""

import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    FEW_VALUES,
    INPUT_LENGTH,
    MAX_SLICES,
    Axis,
    Comparison,
    Facet,
    account_for,
    axis_cells,
    slice_items,
)
from requal_tui.errors import typed
from requal_tui.frozen import replace
from requal_tui.runs.frame import FIELD, spelling
from requal_tui.runs.privacy import is_private
from requal_tui.triage.requests import listable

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
    """Items picked by one run's result fall in the other by chance alone: a false lead."""
    baseline = comparison.baseline
    fields = account_for(baseline, comparison.old, comparison.new)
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
        return axis_cells(values.to_frame(), axis, []).rename({"facet0": "value"})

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
