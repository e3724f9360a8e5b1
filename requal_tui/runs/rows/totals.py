"""Telling a row of totals from an item that has such a name."""

import re

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import asks, resolved
from requal_tui.runs.roles.assign import find_model
from requal_tui.runs.roles.hints import column_option
from requal_tui.runs.spellings import LAST_IDS, TOTALS, bare, rank, roles_named
from requal_tui.runs.table import Table, filled
from requal_tui.runs.values import cells as values

LABEL = (
    r"(?i)^[^a-z0-9]*((grand|sub|overall|macro|micro|weighted)[ _-]?)?"
    r"(totals?|sum|summary|overall|all|aggregate|average|avg|mean|median|std|stdev|min|max|count"
    r"|accuracy|pass[ _]rate|gesamt|summe|mittelwert|durchschnitt|moyenne|promedio)"
    r"([ _](score|accuracy|items|results?|passed|average|avg|mean))?( ?\([^()]*\))?[^a-z0-9]*$"
)
NUMERIC = r"[-+\d\s.,%$€£/]+"
MOST_ROWS = 50
"""With more such names than this, they are what the items are called."""


def _labelled_rows(table: Table, reading: Reading) -> tuple[str, list[int]]:
    """The field that names the rows, and the rows whose names are words such as Total."""
    if not table.columns or len(table) < 2:
        return "", []
    name = _naming_field(table, reading)
    labels = filled(table.columns[name])
    if labels.has_nulls():  # the word may stand in any cell of a row that has no id
        for texts in table.columns.values():
            labels = labels.fill_null(filled(texts))
    rows = labels.str.contains(LABEL).arg_true()
    # A name that many rows share is a category, or an item that was run several times.
    if table.columns[name].gather(rows).drop_nulls().is_duplicated().any():
        rows = rows.filter(labels.gather(rows).is_unique())
    too_many = len(rows) > min(MOST_ROWS, len(table) / 2)
    return name, [] if too_many else rows.to_list()


def _naming_field(table: Table, reading: Reading) -> str:
    for role in (TOTALS, "id"):
        path = reading.columns.get(role, "").partition("+")[0]
        if path and (name := table.find(path)):
            return name
    if "id" in table.aliases:
        return table.aliases["id"]
    ranks = {name: order for name in table.columns if (order := rank("id", name))}
    named = (n for n in table.columns if bare(n) in LAST_IDS or rank("input", n))
    return min(ranks, key=ranks.__getitem__, default=next(named, next(iter(table.columns))))


def without_totals(table: Table, reading: Reading) -> Table:
    """Drop rows of totals. A row that may be one is dropped too, with a doubt that asks."""
    said = reading.columns.get(TOTALS)
    name, rows = ("", []) if said == "" else _labelled_rows(table, reading)
    doubts, dropped = [], []
    unnamed = name and not rows and _ends_in_a_mean(table, name)
    if rows := [len(table) - 1] if unnamed else rows:
        items = table.filter(_all_but(rows, len(table)))
        for row in rows:
            at_edge = row == 0 or len(table) - row <= len(rows)
            is_total = bool(said) or (
                None if unnamed else _is_total(table, row, items, name, at_edge=at_edge)
            )
            place = table.place(row)
            if is_total:
                cause = "left out as totals, which are no item"
                doubts.append(resolved("totals", cause, at=place))
            elif is_total is None:
                remedy = (
                    f"leave such rows out with {column_option(TOTALS, name)}, "
                    f"or keep them with {column_option(TOTALS, '')}"
                )
                cause = "this may be a row of totals or an item"
                doubts.append(asks("totals", cause, remedy, at=place))
            if is_total is not False:
                dropped.append(row)
    return table.with_doubts(*doubts).filter(_all_but(dropped, len(table)))


def _ends_in_a_mean(table: Table, label: str) -> bool:
    """Whether a sheet's last row, whatever its name, has the mean of the passes and fails above."""
    for name, column in table.columns.items() if table.separator and len(table) > 5 else ():
        cell = (column[-1] or "").strip()
        if not roles_named(name) & {"passed", "score"} or not re.fullmatch(NUMERIC, cell):
            continue
        value = _numbers(pl.Series([cell]))[0]
        if value in (None, 0, 1) or _has_answer(table, len(table) - 1, label):
            continue
        above = column.head(-1)
        known = values.truths(above).fill_null(_numbers(above)).drop_nulls()
        if known.is_in([0.0, 1.0]).all() and _is_aggregate(value, cell, known):
            return True
    return False


def without_unowned_totals(table: Table, reading: Reading) -> Table:
    """Drop rows that are named like totals and name no model, in a table that names models."""
    rows = [] if reading.columns.get(TOTALS) == "" else _labelled_rows(table, reading)[1]
    if not rows or not (models := find_model(table, reading)).count():
        return table
    return table.filter(_all_but(rows, len(table)) | models.is_not_null())


def _all_but(rows: list[int], count: int) -> pl.Series:
    return ~pl.int_range(count, eager=True).is_in(rows)


def _is_total(table: Table, row: int, items: Table, label: str, *, at_edge: bool) -> bool | None:
    """Whether a row named like a total is one; None where its cells do not settle it."""
    if not (table.columns[label][row] or "").strip():
        return not _has_answer(table, row, label)
    if _has_answer(table, row, label):
        return False
    fits = proves = is_odd = is_new = False
    for name, column in table.columns.items():
        cell, others = (column[row] or "").strip(), filled(items.columns[name])
        if name == label:
            continue
        if not cell:
            is_odd |= not others.has_nulls()
        elif re.fullmatch(NUMERIC, cell):
            known = values.truths(others).fill_null(_numbers(others)).drop_nulls()
            value = _numbers(pl.Series([cell]))[0]
            is_seen = value is not None and (value in (0, 1) or (known == value).any())
            if roles_named(name) & {"passed", "score"} and not is_seen:
                is_new = True
                is_odd |= known.is_in([0.0, 1.0]).all() or ((known <= 1).all() and (value or 2) > 1)
            if value is not None and _is_aggregate(value, cell, known):
                fits, proves = True, proves or not is_seen
    if (proves and (at_edge or is_odd)) or (fits and is_odd and at_edge):
        return True
    return None if is_odd or proves or (at_edge and (fits or is_new)) else False


def _has_answer(table: Table, row: int, label: str) -> bool:
    """Whether the row has an input, an output, or a true or false, as totals never do."""
    for name, column in table.columns.items():
        cell, roles = (column[row] or "").strip().lower(), roles_named(name)
        if name == label or not cell or re.match(LABEL, cell) or cell in values.BLANK_WORDS:
            continue
        if roles & {"input", "output", "expected"} and not re.fullmatch(NUMERIC, cell):
            return True
        if roles & {"passed", "score"} and cell in values.TRUE_WORDS + values.FALSE_WORDS:
            return True
    return False


def _numbers(texts: pl.Series) -> pl.Series:
    digits = texts.str.replace_all(r"[\s$€£]", "").str.replace(",", ".").str.replace("%$", "e-2")
    return digits.cast(pl.Float64, strict=False).fill_nan(None)


def _is_aggregate(value: float, cell: str, known: pl.Series) -> bool:
    """Whether the cell is a summary of the items' values, to as many places as it shows."""
    if known.is_empty():
        return False
    decimals = re.search(r"[.,](\d+)", cell)
    places = (len(decimals[1]) if decimals else 0) + 2 * ("%" in cell)
    mean = known.sum() / len(known)
    exact = value in (0, 1)  # else any mean would round to one of them
    slack = 1e-9 + (0 if exact else 0.5 * 10.0**-places)
    sums = (known.sum(), mean, 100 * mean, known.median(), known.std(), len(known))
    return any(isinstance(s, int | float) and abs(s - value) <= slack for s in sums)
