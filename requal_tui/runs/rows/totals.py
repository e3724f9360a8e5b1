"""The rows and files that are about no item: the totals and settings beside the records."""

import re

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.frozen import replace
from requal_tui.runs.frame import Listing
from requal_tui.runs.roles.hints import column_hint
from requal_tui.runs.spellings import (
    FAILING,
    GRADE_ROLES,
    IDENTITY_ROLES,
    PASSING,
    RESULT_ROLES,
    TOTALS,
    bare,
    names_item,
    rank,
    roles_in,
    roles_named,
    stated_total,
)
from requal_tui.runs.table import Table, filled
from requal_tui.runs.values import cells
from requal_tui.runs.values.conditions import named_fields

LABEL = (
    r"(?i)^[^a-z0-9]*((grand|sub|overall|macro|micro|weighted)[ _-]?)?"
    r"(totals?|sum|summary|overall|all|aggregate|average|avg|mean|median|std|stdev|min|max|count"
    r"|accuracy|pass[ _]rate|gesamt|summe|mittelwert|durchschnitt|moyenne|promedio)"
    r"([ _](score|accuracy|items|results?|passed|average|avg|mean))?( ?\([^()]*\))?[^a-z0-9]*$"
)
NUMERIC = r"[-+\d\s.,%$€£/]+"
MOST_ROWS = 50
"""With more such names than this, they are what the items are called."""
MOST_STRAY_LINES = 4


def without_totals(table: Table, reading: Reading) -> Table:
    """Return the table without rows of totals. One that may be such goes too, with a question."""
    label, rows = labelled_rows(table, reading)
    verdicts = {row: _is_total(table, row, rows, label) for row in rows}
    if label and not rows and _ends_in_a_mean(table, label):
        verdicts = {len(table) - 1: None}
    ways = [column_hint(TOTALS, label, "it is totals"), column_hint(TOTALS, "", "it is an item")]
    doubts = {}
    for row, is_total in verdicts.items():
        if is_total or TOTALS in reading.columns:
            doubts[row] = resolved("totals", "left out as totals, which are no item")
        elif is_total is None:
            doubts[row] = asks("totals", "this may be a row of totals or an item", hints=ways)
    placed = (doubt.at(table.place(row)) for row, doubt in doubts.items())
    return table.with_doubts(*placed).without([*doubts])


def labelled_rows(table: Table, reading: Reading) -> tuple[str, list[int]]:
    """Return the field that names the rows, and the rows whose names are words such as Total."""
    if not table.columns or len(table) < 2 or reading.columns.get(TOTALS) == "":
        return "", []
    paths = {**table.aliases, **reading.columns}
    named = (
        table.find(paths[role].partition("+")[0]) for role in (TOTALS, "id") if paths.get(role)
    )
    name = next(filter(None, named), None) or min(
        table, key=lambda n: (not rank("id", n), rank("id", n), not names_item([n]))
    )
    labels = filled(table[name])
    for texts in table.columns.values():  # the word may stand in any cell of a row with no id
        if labels.has_nulls():
            labels = labels.fill_null(filled(texts))
    rows = labels.str.contains(LABEL).arg_true()
    # A name that many rows share is a category, or an item that was run several times.
    if table[name][rows].drop_nulls().is_duplicated().any():
        rows = rows.filter(labels[rows].is_unique())
    return name, [] if len(rows) > min(MOST_ROWS, len(table) / 2) else rows.to_list()


def _cells_of(table: Table, row: int) -> dict[str, str]:
    """Return a row's cells by field, stripped and in lower case."""
    return {name: (column[row] or "").strip().lower() for name, column in table.columns.items()}


def _ends_in_a_mean(table: Table, label: str) -> bool:
    """Return whether a sheet's last row, whatever its name, sums up the passes and fails above."""
    last = _cells_of(table, -1)
    if not table.separator or len(table) <= 5 or _has_answer(last, label):
        return False
    for name, cell in last.items():
        if roles_named(name) & GRADE_ROLES and _number(cell) not in (None, 0, 1):
            above = cells.as_numbers(table[name][:-1]).drop_nulls()
            if cells.is_binary(above) and _is_aggregate(cell, above):
                return True
    return False


def _is_total(table: Table, row: int, labelled: list[int], label: str) -> bool | None:
    """Return whether a row named like a total is one; None where its cells do not settle it."""
    own = _cells_of(table, row)
    if _has_answer(own, label):
        return False
    if not own[label]:
        return True
    adds_up = is_no_coincidence = is_unlike_items = is_new_grade = False
    for name, items in table.without(labelled).columns.items():
        cell = own[name]
        if not cell:
            is_unlike_items |= not filled(items).has_nulls()
        elif name != label and re.fullmatch(NUMERIC, cell):
            known, value = cells.as_numbers(items).drop_nulls(), _number(cell)
            is_new = value not in (0, 1, *known.unique())
            if is_new and roles_named(name) & GRADE_ROLES:
                is_new_grade = True
                is_off_scale = (known <= 1).all() and (value or 2) > 1
                is_unlike_items |= is_off_scale or cells.is_binary(known)
            if _is_aggregate(cell, known):
                adds_up = True
                is_no_coincidence |= is_new
    at_edge = row == 0 or len(table) - row <= len(labelled)
    signs = at_edge + is_unlike_items + is_no_coincidence
    if adds_up and signs >= 2:
        return True
    may_be = is_unlike_items or (adds_up and signs) or (at_edge and is_new_grade)
    return None if may_be else False


def _has_answer(row: dict[str, str], label: str) -> bool:
    """Return whether the row has an input, an output, or a true or false, as totals never do."""
    for name, cell in row.items():
        if name == label or cell in ("", *cells.BLANK_WORDS) or re.match(LABEL, cell):
            continue
        if roles_named(name) & {"input", "output", "expected"} and not re.fullmatch(NUMERIC, cell):
            return True
        if roles_named(name) & GRADE_ROLES and cell in cells.TRUTHS:
            return True
    return False


def _number(cell: str) -> float | None:
    number: float | None = cells.as_numbers(pl.Series([cell]))[0]
    return number


def _is_aggregate(cell: str, known: pl.Series) -> bool:
    """Return whether the cell is a summary of the `known` values, to as many places as it shows."""
    value = _number(cell)
    if value is None or known.is_empty():
        return False
    decimals = re.search(r"[.,](\d+)", cell)
    places = (len(decimals[1]) if decimals else 0) + 2 * ("%" in cell)
    # Any mean would round to 0 or to 1, so those have to be exact.
    slack = 1e-9 + (0 if value in (0, 1) else 0.5 / 10**places)
    sums = [
        known.sum(),
        known.mean(),
        (100 * known).mean(),
        known.median(),
        known.std(),
        len(known),
    ]
    return ((pl.Series(sums) - value).abs() <= slack).any()


def without_settings_lines(table: Table) -> Table:
    """Return the table without JSONL lines of settings: of fields of their own, and no id."""
    columns = table.columns
    # A line of settings may have a `prompt`, where the items have a `question`.
    ids = [
        c for n, c in columns.items() if roles_named(n) & IDENTITY_ROLES and 2 * c.count() >= len(c)
    ]
    if table.format != "jsonl" or not ids:
        return table
    stray = pl.select(pl.all_horizontal(column.is_null() for column in ids)).to_series()
    if not 0 < stray.sum() <= min(MOST_STRAY_LINES, len(table) / 2):
        return table
    theirs = {name for name, column in columns.items() if column.filter(stray).count()}
    shared = {name for name in theirs if columns[name].filter(~stray).count()}
    stated = {name: columns[name].drop_nulls()[0] for name in theirs - shared}
    is_an_item = (shared and not stated) or roles_in(shared) & RESULT_ROLES
    if is_an_item or any(_is_an_outcome(name, columns[name]) for name in stated):
        return table
    cause = "left out, as a line that is no item's"
    doubts = [resolved("stray_line", cause, at=table.place(row)) for row in stray.arg_true()]
    table = table.having({name: columns[name] for name in columns if name not in stated})
    table = table.filter(~stray).with_doubts(*doubts)
    return replace(table, header=stated, listing=_failures_listed(stated, len(table)))


def _failures_listed(stated: dict[str, str], rows: int) -> Listing | None:
    """Return a listing if the totals say that there are just as many failures as there are rows."""
    total = stated_total(stated) or 0
    counts = dict.fromkeys(PASSING, total - rows) | dict.fromkeys(FAILING, rows)
    for name, value in stated.items():
        word = re.sub("^(num|n|total)|count$", "", bare(name))
        if total > rows and word in counts and value == str(counts[word]):
            return Listing(others_pass=True, total=total)
    return None


def _is_an_outcome(name: str, column: pl.Series) -> bool:
    """Return whether a field has an error, a pass or a fail. A number may be only a total."""
    is_error = rank("error", name) and cells.errors(column).count()
    return bool(is_error or (rank("passed", name) and cells.truths(column).count()))


def summary_doubt(table: Table) -> Doubt:
    """Return the doubt for a summary file that is left out of a run with other files."""
    marks = cells.as_numbers(table["value"])
    lists_results = MOST_STRAY_LINES < marks.count() == len(table) and cells.is_binary(marks)
    if lists_results or any(_is_an_outcome(*field) for field in table.columns.items()):
        cause = "left out, as it names no item in a field, but it seems to hold results"
        remedy = "give each result an id, or move the file"
        return blocks("skipped_results", cause, remedy, at=table.name)
    return resolved("summary", "left out, as it is about no item", at=table.name)


def stated_in(summary: Table) -> dict[str, str]:
    """Return a summary's values by name."""
    columns = summary.columns
    if list(columns) == ["id", "value"]:
        return {name: value for name, value in zip(*columns.values(), strict=True) if value}
    return {name: column[0] for name, column in columns.items() if column[0] and len(column) == 1}


def is_summary(table: Table, reading: Reading) -> bool:
    """Return whether a file is a table of metrics, or one JSON object that names no item."""
    if [*map(bare, table.columns)] == ["metric", "value"]:
        return table.find(reading.columns.get("id", "")) is None
    if table.format != "json" or table.files:
        return False
    is_plain = list(table.columns) == ["id", "value"]  # keys and values
    return "value" not in named_fields(reading) if is_plain else is_about_no_item(table, reading)


def is_about_no_item(table: Table, reading: Reading) -> bool:
    """Return whether a table is one JSON object of settings or totals."""
    if table.separator or table.aliases or len(table) != 1:
        return False
    if any(f".{n}".endswith(".results") and c[0] == "[]" for n, c in table.columns.items()):
        return True
    paths = (reading.columns.get(role, "").partition("+")[0] for role in IDENTITY_ROLES)
    is_mapped = any(path and table.reach(path)[1] for path in paths)
    return not (is_mapped or names_item(table.columns))
