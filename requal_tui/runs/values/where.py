"""--where: which rows belong to the run, in a file that mixes kinds of row."""

from dataclasses import replace

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.spellings import bare, looks_like_result, roles_named
from requal_tui.runs.table import Table, blanks, filled
from requal_tui.runs.values import cells as values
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
            holds = rule.holds(
                values.either(keep, texts, blanks(len(table))), comma_is_decimal=None
            )
        except values.UnreadableError as error:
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
    return table.filter(meeting(table, replace(reading, where=own))[0]) if own else table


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
            raise BadInputError(f'{run.source}: no field is called "{field}", which --where names')
        roles = roles_named(rule.field.removeprefix(FIELD)) - OF_THE_REQUEST
        if roles or looks_like_result(rule.field) or bare(rule.field) in answers:
            cause = f'--where chooses rows by "{field}", which describes the answer'
            doubts.append(blocks("where", cause, "choose them by a field of the item"))
    return doubts
