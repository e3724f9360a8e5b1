"""--where: which rows belong to the run, in a file that mixes kinds of row."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.spellings import bare, looks_like_result, roles_named
from requal_tui.runs.table import Table, blanks, filled
from requal_tui.runs.values import cells
from requal_tui.runs.values.conditions import Condition, conditions_of, row_rules
from requal_tui.text import one_line

OF_THE_REQUEST = {"id", "input", "expected", "cluster", "split", "model", "repeat", "timestamp"}


def meeting(table: Table, reading: Reading) -> tuple[pl.Series, list[Doubt]]:
    """The rows that meet every rule, and a note for each rule whose field the table has."""
    keep, notes = pl.repeat(True, len(table), eager=True), []
    for rule in row_rules(reading):
        reached, name = table.reach(rule.field)
        texts = blanks(len(table)) if name is None else reached.columns[name]
        try:
            # Rows of another kind may have anything in this field.
            holds = rule.holds(cells.either(keep, texts, blanks(len(table))), comma_is_decimal=None)
        except cells.UnreadableError as error:
            raise BadInputError(
                f"{table.place(error.row)}: {one_line(rule.field)} {error}"
            ) from None
        keep &= holds.fill_null(rule.sign == "!=")
        if name is not None:
            notes.append(_note(rule))
    return keep, notes


def rows_where(table: Table, reading: Reading) -> Table:
    """Without the other rows, or the fields that only they have."""
    if not reading.where:
        return table
    keep, notes = meeting(table, reading)
    table = table.filter(keep)
    columns = {name: column for name, column in table.columns.items() if column.count()}
    return replace(table, columns=columns, doubts=(*table.doubts, *notes))


def for_items(table: Table, reading: Reading) -> Table:
    """An items file or a log is held to the rules whose fields it has."""
    rules = zip(reading.where, row_rules(reading), strict=True)
    own = tuple(
        text
        for text, rule in rules
        if (name := table.find(rule.field)) and filled(table.columns[name]).count()
    )
    keep, notes = meeting(table, replace(reading, where=own))
    return table.filter(keep).with_doubts(*notes)


def without_foreign_rules(tables: Sequence[Table], reading: Reading) -> tuple[Reading, list[Doubt]]:
    """Return the reading without the rules whose field no table has, and a question on each."""
    own, questions = [], []
    for text, rule in zip(reading.where, row_rules(reading), strict=True):
        if any(table.reach(rule.field)[1] for table in tables):
            own.append(text)
        else:
            questions.append(_no_field(rule))
    return replace(reading, where=tuple(own)), questions


def within_items(run: Run, listed: Run | None, reading: Reading) -> Run:
    """Return the rows whose items meet the rules that only the items file has a field for."""
    applied = {doubt.cause for doubt in listed.doubts} if listed else set()
    rules = [rule for rule in row_rules(reading) if _no_field(rule) in run.doubts]
    if unknown := [_no_field(rule) for rule in rules if _note(rule).cause not in applied]:
        raise BadInputError(str(unknown[0].at(run.source)), values=())
    if not (rules and listed):
        return run
    frame = run.frame.filter(run.frame["id"].is_in(listed.frame["id"].implode()))
    if frame.is_empty():
        raise BadInputError(f"{run.source}: none of its items meets --where in {listed.source}")
    answered = [*map(_no_field, rules)]
    return replace(run, frame=frame, doubts=tuple(d for d in run.doubts if d not in answered))


def _no_field(rule: Condition) -> Doubt:
    return asks("where", f'no field is called "{one_line(rule.field)}", which --where names')


def _note(rule: Condition) -> Doubt:
    return resolved("where", f"only rows where {one_line(str(rule))} are read")


def rule_doubts(run: Run, reading: Reading) -> list[Doubt]:
    """Rows that are chosen by how they went can hide any failure."""
    answers = {bare(path) for role, path in run.origins.items() if role not in OF_THE_REQUEST}
    answers |= {bare(rule.field) for rule in conditions_of(reading).values()}
    doubts = []
    for rule in row_rules(reading):
        field = one_line(rule.field)
        if all(doubt.cause != _note(rule).cause for doubt in run.doubts):
            raise BadInputError(str(_no_field(rule).at(run.source)), values=())
        roles = roles_named(rule.field.removeprefix(FIELD)) - OF_THE_REQUEST
        if roles or looks_like_result(rule.field) or bare(rule.field) in answers:
            cause = f'--where chooses rows by "{field}", which describes the answer'
            doubts.append(blocks("where", cause, "choose them by a field of the item"))
    return doubts
