"""Scoring outputs against requirements."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

import polars as pl

from requal_tui.requirements.documents.values import CHUNK, parse_chunks
from requal_tui.requirements.kinds.python import PythonFunction
from requal_tui.requirements.requirement import READ, Requirement
from requal_tui.requirements.selection import select
from requal_tui.runs.matching.unicode_form import composed_all
from requal_tui.runs.steps import STEPS, TURNS

_TEXT_ROLES = ("output", "expected", "tool_calls")
_BATCH = 8 * CHUNK
"""Outputs judged at a time, so that the fields read from them are never all in memory."""


def score(requirements: Sequence[Requirement], outputs: pl.DataFrame) -> pl.DataFrame:
    """A Boolean column for each requirement, in the order of `outputs`.

    It is null where the requirement does not apply or the row cannot be graded.
    """
    return score_prepared(requirements, prepared(requirements, outputs))[0]


def score_prepared(
    requirements: Sequence[Requirement], outputs: pl.DataFrame
) -> tuple[pl.DataFrame, dict[Requirement, pl.Series]]:
    """The results, and for each Python check what it raised on each row."""
    scopes = {}
    for requirement in requirements:
        with requirement.blame("only"):
            scopes[requirement] = select(requirement.only, outputs, strict=False)
    with collector_paused():
        parsed = _judge_parsed(scopes, outputs)
    columns = []
    raised: dict[Requirement, pl.Series] = {}
    for requirement, scope in scopes.items():
        if (column := parsed.get(requirement)) is None:
            rows = outputs.filter(scope) if requirement.only else outputs
            with requirement.blame():
                if isinstance(requirement, PythonFunction):
                    column, named = requirement.outcomes(rows)
                    raised[requirement] = _spread(named, scope)
                else:
                    column = requirement.holds(rows)
        column = _spread(column, scope)
        if (excused := requirement.excused(outputs)) is not None:
            column |= excused & scope
        columns.append(column.alias(requirement.name))
    return pl.DataFrame(columns), raised


def _spread(column: pl.Series, scope: pl.Series) -> pl.Series:
    """The values of the rows in scope, with null for the others."""
    if len(column) == len(scope):
        return column
    return column.clear(len(scope)).scatter(scope.arg_true(), column)


def is_blank(outputs: pl.DataFrame, requirement: Requirement) -> pl.Series:
    """Whether each prepared row holds nothing for the requirement to look at."""
    blank = outputs["output"].str.strip_chars().fill_null("") == ""
    if "tool_calls" in outputs and requirement.sees_calls:
        blank &= outputs["tool_calls"].is_null()
    return blank


def text_columns(requirements: Sequence[Requirement], outputs: pl.DataFrame) -> list[str]:
    """The columns whose text these requirements match. An id is a key, and stays as it is."""
    roles = {"output", *(role for requirement in requirements for role in requirement.needs)}
    if any(requirement.sees_calls for requirement in requirements):
        roles.add("tool_calls")
    if any(requirement.reads_item for requirement in requirements):
        roles = set(outputs.columns) - {"id"}
    return [name for name, dtype in outputs.schema.items() if name in roles and dtype == pl.String]


def prepared(requirements: Sequence[Requirement], outputs: pl.DataFrame) -> pl.DataFrame:
    """The rows as requirements read them: with an `output` column, and with text in NFC."""
    for requirement in requirements:
        with requirement.blame():
            requirement.check_columns(outputs.columns)
    if "output" not in outputs:
        outputs = outputs.with_columns(output=None)
    outputs = outputs.cast({role: pl.String for role in _TEXT_ROLES if role in outputs})
    return outputs.with_columns(
        composed_all(outputs[c]) for c in text_columns(requirements, outputs)
    )


@contextmanager
def collector_paused() -> Iterator[None]:
    """Parsed JSON has no cycles, yet making it sets off the cycle collector again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _judge_parsed(
    scopes: dict[Requirement, pl.Series], outputs: pl.DataFrame
) -> dict[Requirement, pl.Series]:
    """The results, for the rows in scope, of each requirement that needs the outputs parsed."""
    in_scope = {_scope_column(requirement): scope for requirement, scope in scopes.items()}
    given = (column for column in (*_TEXT_ROLES, STEPS + TURNS) if column in outputs)
    texts = outputs.select(*given, **in_scope)
    types = {r: dtype for r in scopes if (dtype := r.read_type(_in_scope(r, texts)))}
    if not types:
        return {}
    needed = pl.any_horizontal(map(_scope_column, types))
    parts = {requirement: [pl.Series(dtype=pl.Boolean)] for requirement in types}
    for batch in texts.filter(needed).iter_slices(_BATCH):
        for requirement, values in _read_json(types, batch).items():
            read = pl.Series(READ, values, types[requirement])
            with requirement.blame():
                held = requirement.holds(_in_scope(requirement, batch).with_columns(read))
            parts[requirement].append(held.alias(""))
    return {requirement: pl.concat(series, rechunk=True) for requirement, series in parts.items()}


def _read_json(
    requirements: Iterable[Requirement], batch: pl.DataFrame
) -> dict[Requirement, list[Any]]:
    """What each requirement reads from the rows in its scope, each output being parsed once."""
    found: dict[Requirement, list[Any]] = {requirement: [] for requirement in requirements}
    for rows, parsed in zip(batch.iter_slices(CHUNK), parse_chunks(batch["output"]), strict=True):
        for requirement, values in found.items():
            documents = parsed
            if requirement.only:
                documents = list(compress(parsed, rows[_scope_column(requirement)].to_list()))
            with requirement.blame():
                values += requirement.read(documents, _in_scope(requirement, rows))
    return found


def _scope_column(requirement: Requirement) -> str:
    return f"in the scope of {requirement.name}"


def _in_scope(requirement: Requirement, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(rows[_scope_column(requirement)]) if requirement.only else rows
