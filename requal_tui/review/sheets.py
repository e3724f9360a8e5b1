"""A batch of blind pairs as a CSV file, and the answers that come back in it or in any table."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from requal_tui import text
from requal_tui.comparison import WHOLE, Comparison, Slice
from requal_tui.config import Reading
from requal_tui.errors import BadInputError
from requal_tui.files import read_text, write_text
from requal_tui.review.pairs import Pair
from requal_tui.review.results import Imported, Mode
from requal_tui.review.review import Opinion, Review
from requal_tui.review.store import Label, LabelAct
from requal_tui.runs import Table, concat, filled, guard_runs, sources_of, tables
from requal_tui.runs.frame import CHECK
from requal_tui.runs.rows.exported import as_cell
from requal_tui.runs.values.cells import as_numbers, identifiers, words

ANSWER_COLUMNS = {Mode.GRADE: ("a_ok", "b_ok"), Mode.PREFER: ("better",)}
SHOWN_COLUMNS = ("input", "expected", "a", "b")
LONGEST_CELL = 30_000
"""In UTF-16 units, with room to spare: Excel holds 32,767."""
_MORE_WORDS = {"acceptable": 1.0, "unacceptable": 0.0}
_SKIPS = ("skip", "skipped")
_PREFERENCES: dict[str, Opinion] = {
    "a": (True, False),
    "b": (False, True),
    **dict.fromkeys(("same", "tie", "equal", "=", "both", "neither"), (False, False)),
    **dict.fromkeys(_SKIPS),
}
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# What a spreadsheet would turn into a number, a date or a truth value, and save in another form.
_REWRITTEN = rf"(?i)^\s*(true|false|([\d\s.,:/%$€£()e+-]|[ap]m|({_MONTHS})[a-z]*)+)\s*$"
_KEPT = r"^(0|[1-9]\d{0,10}|\s*|[[:alpha:]]{1,3})$"


def export_sheet(
    review: Review, path: Path, count: int | None, by: str, piece: Slice = WHOLE
) -> int:
    """Write the next pairs, by default up to the coming round, and return how many.

    Pairs that are out in another person's sheet come last.
    """
    _guard(review, path)
    standing, positions = review.standing(piece), review.pairs.positions
    taken = {positions[s.item] for s in review.lines if s.act is LabelAct.SENT and s.by != by}
    queue = review.queue(piece)
    if standing.coming is None:
        raise BadInputError("every pair has a label, so there is nothing to export")
    if count is None:
        count = sum(item not in review.labels for item in queue[: standing.coming.size])
    waiting = sorted((item for item in queue if item not in review.labels), key=taken.__contains__)
    pairs = [review.show(item) for item in waiting[:count]]
    names = ("id", *SHOWN_COLUMNS)
    texts = {name: [_shown(getattr(pair, name) or "") for pair in pairs] for name in names}
    if not any(texts["expected"]):
        del texts["expected"]
    blanks = dict.fromkeys(ANSWER_COLUMNS[review.mode])
    sheet = pl.DataFrame(texts).select(_guarded(pl.all()).name.keep(), **blanks)
    review.record([review.line(LabelAct.SENT, pair.id, by) for pair in pairs])
    write_text(path, sheet.write_csv(include_bom=True, line_terminator="\r\n"))
    return len(pairs)


def _guard(review: Review, path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise BadInputError(f"{path}: end the name in .csv")
    settings = review.pairs.baseline.settings
    guard_runs(path, settings.runs.values(), [review.path], folder=settings.folder)
    if path.exists() and path.stat().st_size:
        try:
            unsaved = _unsaved(review, path)
        except (BadInputError, csv.Error):
            raise BadInputError(f"{path} is already there; write to another file") from None
        if unsaved:
            raise BadInputError(f"{path} has {unsaved}; write to another file")


def _unsaved(review: Review, path: Path) -> str | None:
    """Name what a person typed into the sheet that the labels lack; None if there is nothing."""
    sheet = read_sheet(review, path)
    labels, _, outdated = _labels_in(review, sheet, "")
    known = set(map(_content, review.given))
    if outdated or any(_content(label) not in known for label in labels):
        return "answers that were not imported"
    typed = (*ANSWER_COLUMNS[review.mode], "remark")
    found = {name: sheet.find(name) for name in ("id", *SHOWN_COLUMNS, *typed)}
    cells = pl.DataFrame({name: filled(sheet[at]) for name, at in found.items() if at})
    imported = {label.item for label in labels}
    for row in cells.filter(pl.any_horizontal(pl.all().is_not_null())).iter_rows(named=True):
        pair = _pair_named(review, row["id"] or "", sheet.name)
        if pair.id not in imported and any(row.get(name) for name in typed):
            return "remarks or half-filled rows, which are not imported"
        shown = (name for name in SHOWN_COLUMNS if name in row and pair.id not in review.stale)
        if not all(_reads_as(row[name], getattr(pair, name) or "") for name in shown):
            return "inputs or outputs that were edited"
    # Counted in the file itself, since reading it as a table passes over titles and stray cells.
    encoding = review.pairs.baseline.settings.reading.encoding
    saved = path.read_text(encoding, "replace") if encoding else read_text(path)
    rows = csv.reader(io.StringIO(saved), delimiter=sheet.separator or ",")
    in_file = sum(bool(cell.strip()) for row in rows for cell in row)
    if in_file > cells.width + sum(cells.count().row(0)):
        return "text outside the sheet's columns, which is not imported"
    return None


def _shown(raw: str) -> str:
    shown = text.inert(raw.replace("\r\n", "\n"))
    kept = shown.encode("utf-16-le")[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore")
    return shown if kept == shown else f"{kept}\n(the rest does not fit in a cell)"


def _guarded(texts: pl.Expr) -> pl.Expr:
    """Return cells with an apostrophe before what a spreadsheet would rewrite; null if empty."""
    cell = as_cell(texts)
    fragile = cell.str.contains(_REWRITTEN) & ~cell.str.contains(_KEPT)
    return pl.when(fragile).then("'" + cell).when(cell != "").then(cell)


def read_sheet(review: Review, path: Path) -> Table:
    """Return a sheet that came back, in any container that a run may have."""
    names = ("id", "a", "b", "a_ok", "b_ok", "better")
    return read_table(review.pairs.comparison, path, names)


def mode_of(sheet: Table) -> Mode:
    """Return what the sheet asks, going by its columns."""
    return Mode.PREFER if sheet.find("better") and not sheet.find("a_ok") else Mode.GRADE


def import_sheet(review: Review, sheet: Table, by: str) -> Imported:
    """Store all of its answers, and return the counts. If one cannot be read, store none and
    raise BadInputError."""
    labels, blank, outdated = _labels_in(review, sheet, by)
    if outdated and not labels:
        raise BadInputError(
            f"{sheet.name}: its outputs are not those of these runs, so its answers are void; "
            "export a new sheet"
        )
    known = {_content(label) for label in review.given if label.by == by}
    fresh = [label for label in labels if _content(label) not in known]
    if fresh:
        review.record(fresh)
    return Imported(len(fresh), len(labels) - len(fresh), blank, outdated)


def _content(label: Label) -> tuple[object, ...]:
    return label.item, label.incumbent, label.candidate, label.better, label.remark


def _labels_in(review: Review, sheet: Table, by: str) -> tuple[list[Label], int, int]:
    """Return a sheet's labels, and how many of its rows are blank and how many outdated."""
    texts = {side: sheet[found] for side in "ab" if (found := sheet.find(side))}
    sent = {line.item for line in review.lines if line.act is LabelAct.SENT}
    ids, *cells = needed_columns(sheet, ("id", *ANSWER_COLUMNS[review.mode]))
    answers = _grades(sheet, cells) if review.mode is Mode.GRADE else _preferences(sheet, cells[0])
    remarks = filled(sheet[sheet.find("remark") or ""]).fill_null("")
    names = identifiers(ids).fill_null("")
    labels, outdated = dict[str, Label](), 0
    for row, answer in answers.items():
        pair = _pair_named(review, names[row], sheet.place(row))
        alike = [_reads_as(column[row], getattr(pair, side)) for side, column in texts.items()]
        if pair.id in review.stale or not all(alike) or (len(alike) < 2 and pair.id not in sent):
            outdated += 1
            continue
        label = review.label(pair.id, answer, by, remarks[row])
        if _content(labels.setdefault(pair.id, label)) != _content(label):
            cause = "an earlier row answers this pair differently; keep one"
            raise BadInputError(f"{sheet.place(row)}: {cause}")
    return list(labels.values()), int((names != "").sum()) - len(answers), outdated


def _pair_named(review: Review, cell: str, place: str) -> Pair:
    hidden = review.pairs.baseline.hidden
    for name in (cell.removeprefix("'"), cell):
        if (item := review.pairs.positions.get(name)) is not None and not hidden[item]:
            return review.show(item)
    raise BadInputError(f'{place}: no pair has the id "{text.one_line(cell, 40)}"; restore it')


def _reads_as(cell: str | None, output: str) -> bool:
    """Whether a saved cell still holds this output.

    Saving may change spaces, quotes and line ends, and put ? for what its encoding lacks.
    """
    saved, shown = cell or "", _shown(output)
    ignored = r"[^0-9A-Za-z]" if saved.count("?") > shown.count("?") else r"[\W_]"
    return re.sub(ignored, "", saved).casefold() == re.sub(ignored, "", shown).casefold()


def _grades(sheet: Table, cells: list[pl.Series]) -> dict[int, Opinion]:
    """Return the answers by row, for the rows that are skipped or have both grades."""
    skips = [words(column).is_in(_SKIPS).fill_null(False) for column in cells]
    grades = (yes_or_no(sheet, c.set(skip, None)) for c, skip in zip(cells, skips, strict=True))
    answers: dict[int, Opinion] = {}
    for row, both in enumerate(zip(*grades, strict=True)):
        if any(skip[row] for skip in skips):
            answers[row] = None
        elif None not in both:
            answers[row] = both
    return answers


def _preferences(sheet: Table, cells: pl.Series) -> dict[int, Opinion]:
    answers = {}
    for row, word in enumerate(words(cells)):
        if word in _PREFERENCES:
            answers[row] = _PREFERENCES[word]
        elif word:
            cause = f'better is "{text.one_line(word, 30)}"; write a, b, same or skip'
            raise BadInputError(f"{sheet.place(row)}: {cause}")
    return answers


def read_table(comparison: Comparison, path: Path, names: Sequence[str]) -> Table:
    """Return a table from any container that a run may have. `names` help to find its header."""
    reading = Reading(columns={CHECK + name: name for name in names})
    sources = sources_of(str(path), Path(), comparison.baseline.settings.reading)
    return concat(piece for source in sources for piece in tables(source, reading, items=True))


def needed_columns(table: Table, names: Sequence[str]) -> Iterator[pl.Series]:
    """Yield these columns. Raise BadInputError, naming them all, if one is absent."""
    for name in names:
        if (found := table.find(name)) is None:
            raise BadInputError(f'{table.name}: no column "{name}"; it needs {text.listed(names)}')
        yield table[found].alias(name)


def yes_or_no(table: Table, cells: pl.Series) -> pl.Series:
    """Return Booleans, and null for blanks. Raise BadInputError for any other cell."""
    more = words(cells).replace_strict(_MORE_WORDS, default=None)
    values = as_numbers(cells).fill_null(more)
    unread = filled(cells).is_not_null() & ~values.is_in([0.0, 1.0]).fill_null(False)
    if unread.any():
        row = unread.arg_true()[0]
        shown = f'"{text.one_line(cells[row], 30)}"'
        problem = f"{table.place(row)}: {cells.name} is {shown}; write yes or no"
        raise BadInputError(problem, values=[shown])
    return values == 1
