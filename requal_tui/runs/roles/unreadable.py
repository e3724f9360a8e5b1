"""What becomes of cells and fields that cannot be read, where a run can do without them."""

from collections.abc import Callable, Iterator

import polars as pl

from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.runs.frame import CHECK
from requal_tui.runs.roles.assign import MEASURES
from requal_tui.runs.roles.hints import column, column_option
from requal_tui.runs.spellings import GRADE_ROLES, is_remark, may_hold_roles
from requal_tui.runs.table import Table, filled
from requal_tui.runs.values import cells
from requal_tui.text import one_line

NO_CRITERION = ("timestamp", "repeat")
"""No criterion reads a timestamp, and without `repeat` rows that repeat are refused."""
LONGEST_GRADE = 30


def with_gaps(
    read: Callable[[pl.Series], pl.Series],
    role: str,
    texts: pl.Series,
    error: cells.UnreadableError,
    *,
    is_needed: bool,
) -> pl.Series | None:
    """The column with a null for each bad cell; None if the fault is the whole column's."""
    is_grade = role in GRADE_ROLES or role.startswith(CHECK)
    if not is_grade and (role not in MEASURES or role == "tool_calls"):
        return None  # a null would not be a gap: it would mean no call, or the first attempt
    least = filled(texts).count() * 0.5
    if is_grade and is_needed:
        # More than a few odd words are labels, which need a rule. A failed formula is no label.
        least = max(least, 0.9 * filled(texts).filter(~cells.formula_errors(texts)).count())
    while error.cells is not None:
        texts = cells.either(error.cells, None, texts)
        if filled(texts).count() < least:
            break
        try:
            return read(texts)
        except cells.UnreadableError as another:
            error = another
    return None


def cells_lost(table: Table, name: str, row: int) -> Doubt:
    cause = f'cells of "{one_line(name)}" that cannot be read, such as this one, count as missing'
    return resolved("unreadable", cause, at=table.place(row))


def column_lost(table: Table, role: str, name: str, error: cells.UnreadableError) -> Doubt:
    texts, place = filled(table.columns[name]), table.place(error.row)
    fault, _, advice = str(error).partition("; ")
    cause = f'"{one_line(name)}" {fault}'
    remedy = f"{advice or 'mend it'}, or ignore it with {column_option(role, '')}"
    if role.startswith(CHECK):
        if is_remark(name) or (texts.drop_nulls().str.len_chars() > LONGEST_GRADE).all():
            return resolved("unreadable", f'"{one_line(name)}" is no grade, so it is no check')
        hints = [column(role, "", f"{one_line(name)} is no grade")]
        kind = "scale" if isinstance(error, cells.OutOfScaleError) else "unreadable"
        return asks(kind, cause, remedy, at=place, hints=hints)
    is_count = role == "tool_calls" and texts.str.contains(r"^[0-9]+$").all()
    is_label = role == "cost" and not texts.str.contains(r"\d").any()  # such as low and high
    if role in NO_CRITERION or is_count or (is_label and not cells.formula_errors(texts).any()):
        return resolved("unreadable", f"{cause}, so the field was left out", at=place)
    return blocks("unreadable", f"{cause}, so it was left out", remedy, at=place)


def no_unit(name: str) -> Doubt:
    remedy = (
        f"give it with {column_option('latency_s', name)} or {column_option('latency_ms', name)}, "
        f"or ignore it with {column_option('latency_ms', '')}"
    )
    cause = f'"{one_line(name)}" was left out, as its unit is not known'
    hints = [column(role, name) for role in ("latency_s", "latency_ms")]
    return blocks("latency_unit", cause, remedy, hints=[*hints, column("latency_ms", "")])


def crowded_doubts(table: Table) -> Iterator[Doubt]:
    for path in sorted(table.crowded):
        cause = f'"{one_line(path)}" was left out, as it has too many different keys'
        if may_hold_roles(path):
            yield blocks("crowded", cause, "move any result or measure out of it, or rename it")
        else:
            yield resolved("crowded", cause)
