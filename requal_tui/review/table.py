"""Labels that already exist, as a table of `id`, `incumbent` and `candidate`."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from requal_tui import text
from requal_tui.comparison import Comparison
from requal_tui.config import CANDIDATE, INCUMBENT, Reading
from requal_tui.errors import BadInputError, typed
from requal_tui.frozen import replace
from requal_tui.review.pairs import FEWEST_LABELS, JudgeCell, Pairs
from requal_tui.review.results import Mode, Reviewed
from requal_tui.review.sample import ANSWERS, Sample
from requal_tui.runs import Table, concat, filled, sources_of, tables
from requal_tui.runs.frame import CHECK
from requal_tui.runs.privacy import some_ids
from requal_tui.runs.values.cells import identifiers, truths, words

COLUMNS = ("id", INCUMBENT, CANDIDATE)

_MORE_WORDS = {"acceptable": 1.0, "unacceptable": 0.0}


def sample_from(
    comparison: Comparison, path: Path, *, random: bool = False
) -> tuple[Reviewed, Sample | None, bool]:
    """Return what a table of labels shows, its sample, and whether that is a fair one.

    In one that was picked by hand, each item with no label is taken to have got better.
    """
    pairs = Pairs(comparison)
    given, unknown = _answers(pairs, path)
    members, tied = pairs.members, pl.col("cell") == JudgeCell.IDENTICAL.value
    if (members.filter(tied).join(given, on="item")["change"] != 0).any():
        # These people told identical outputs apart, so they saw more than the runs record.
        members = members.with_columns(pl.col("cell").clip(upper_bound=JudgeCell.UNGRADED.value))
    answers, unlabelled = (members.join(given, on="item", how=how) for how in ("inner", "anti"))
    if unlabelled.height and not random:
        answers = answers.filter(~tied)  # whichever of the ties have labels were picked by hand
    sample, unlabelled = Sample(pairs, Mode.GRADE, members, answers), unlabelled.filter(~tied)
    is_fair = comparison.paired and (random or unlabelled.is_empty())
    lack = f"an interval takes {FEWEST_LABELS} labels"
    if not comparison.paired:
        lack = "the runs are unpaired"
    elif not is_fair:
        how = typed("; if those were drawn at random, add --random-labels")
        lack = f"the labels cover only some items{how}"
    reviewed = replace(sample.reviewed(comparison.alpha, given, lack, fair=is_fair), void=unknown)
    if not is_fair:
        best = unlabelled.with_columns(change=1, old=False, new=True)
        sample = replace(sample, answers=pl.concat([answers, best], how="vertical_relaxed"))
    return reviewed, sample if comparison.paired else None, is_fair


def _answers(pairs: Pairs, path: Path) -> tuple[pl.DataFrame, int]:
    """The table as `ANSWERS`, and the number of its labels whose item is not in the runs."""
    table = read_table(pairs.comparison, path, COLUMNS)
    ids, *sides = (column_of(table, name, COLUMNS) for name in COLUMNS)
    old, new = (yes_or_no(table, side) for side in sides)
    rows = pl.DataFrame({"id": identifiers(ids), "old": old, "new": new}).with_row_index("row")
    rows = rows.filter(pl.any_horizontal(pl.col("old", "new").is_not_null()))
    faults = {
        "has no id": pl.col("id").is_null(),
        "labels only one model; label both, or neither": (pl.col("old") == pl.col("new")).is_null(),
        "has other labels for this id than an earlier row; keep one": (
            ~pl.col("id").is_first_distinct() & pl.struct("id", "old", "new").is_first_distinct()
        ),
    }
    for cause, faulty in faults.items():
        if (found := rows.filter(faulty)).height:
            raise BadInputError(f"{table.place(found['row'][0])}: the row {cause}")
    rows = rows.unique("id", maintain_order=True)
    items = pairs.baseline.items.select("id").with_row_index("item")
    known = rows.join(items, on="id")
    if known.is_empty():
        found_ids = f" ({some_ids(rows['id'])})" if rows.height else ""
        problem = f"{path}: no row{found_ids} labels an item of the runs"
        raise BadInputError(problem, values=[found_ids.strip()])
    change = pl.col("new").cast(int) - pl.col("old").cast(int)
    answers = pairs.with_errors_failed(known.with_columns(change=change).select(*ANSWERS))
    return answers, rows.height - known.height


def read_table(comparison: Comparison, path: Path, names: Sequence[str]) -> Table:
    """Return a table from any container that a run may have. `names` help to find its header."""
    reading = Reading(columns={CHECK + name: name for name in names})
    sources = sources_of(str(path), Path(), comparison.baseline.settings.reading)
    return concat(piece for source in sources for piece in tables(source, reading, items=True))


def column_of(table: Table, name: str, needed: Sequence[str]) -> pl.Series:
    """Return a column. Raise BadInputError, naming all that are `needed`, if it is absent."""
    if (found := table.find(name)) is None:
        cause = f'no column "{name}"; it needs {text.listed(needed)}'
        raise BadInputError(f"{table.name}: {cause}")
    return table.column(found).alias(name)


def yes_or_no(table: Table, cells: pl.Series) -> pl.Series:
    """Return Booleans, and null for blanks. Raise BadInputError for any other cell."""
    more = words(cells).replace_strict(_MORE_WORDS, default=None, return_dtype=pl.Float64)
    number = filled(cells).str.replace(",", ".").cast(pl.Float64, strict=False)
    values = truths(cells).fill_null(more).fill_null(number)
    unread = filled(cells).is_not_null() & ~values.is_in([0.0, 1.0]).fill_null(False)
    if unread.any():
        row = unread.arg_true()[0]
        shown = f'"{text.one_line(cells[row], 30)}"'
        problem = f"{table.place(row)}: {cells.name} is {shown}; write yes or no"
        raise BadInputError(problem, values=[shown])
    return values == 1
