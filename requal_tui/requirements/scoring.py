"""Scoring outputs against requirements, and explaining the failures on demand."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

import polars as pl

from requal_tui.requirements.base import READ, Requirement
from requal_tui.requirements.documents import parse_all
from requal_tui.requirements.failure import Failure
from requal_tui.requirements.kinds.python import PythonFunction
from requal_tui.requirements.kinds.structure import CHUNK
from requal_tui.requirements.selection import select
from requal_tui.requirements.signatures import shape
from requal_tui.runs.matching.unicode_form import composed_all, original_span
from requal_tui.text import one_line

_TEXT_ROLES = ("output", "expected", "tool_calls")
_BATCH = 8 * CHUNK
"""Outputs judged at a time, so that the fields read from them are never all in memory."""
_LONGEST_REASON = 240
_LONGEST_SIGNATURE = 120
_EMPTY = Failure("the output is empty", "empty output")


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
    with _collector_paused():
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
        columns.append(_spread(column, scope).alias(requirement.name))
    return pl.DataFrame(columns), raised


def _spread(column: pl.Series, scope: pl.Series) -> pl.Series:
    """The values of the rows in scope, with null for the others."""
    if len(column) == len(scope):
        return column
    return column.clear(len(scope)).scatter(scope.arg_true(), column)


def explain(requirement: Requirement, outputs: pl.DataFrame) -> pl.DataFrame:
    """Why each of these rows, all of which failed the requirement, did so.

    `reason` is for one output and `signature` groups like failures; `public_signature` quotes no
    input or output. `start` and `end` are the characters of the output at fault, or null.
    """
    ready = prepared([requirement], outputs)
    blanks = is_blank(ready, requirement)
    with requirement.blame(), _collector_paused():
        found = iter(requirement.failures(ready.filter(~blanks)))
        unexplained = Failure(f"does not meet: {requirement.describe()}", "other")
        failures = [_EMPTY if blank else next(found) or unexplained for blank in blanks.to_list()]
        if "output" in outputs:
            written = outputs["output"].cast(pl.String)
            for row in written.ne_missing(ready["output"]).arg_true():
                if span := failures[row].span:
                    failures[row] = failures[row]._replace(span=original_span(written[row], span))
        return _frame(failures)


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
def _collector_paused() -> Iterator[None]:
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
    types = {}
    for requirement, scope in scopes.items():
        if dtype := requirement.read_type(outputs.filter(scope) if requirement.only else outputs):
            types[requirement] = dtype
    if not types:
        return {}
    needed = pl.select(pl.any_horizontal(scopes[requirement] for requirement in types)).to_series()
    texts = outputs.select(role for role in _TEXT_ROLES if role in outputs).filter(needed)
    within = {requirement: scopes[requirement].filter(needed) for requirement in types}
    parts = {requirement: [pl.Series(dtype=pl.Boolean)] for requirement in types}
    for start in range(0, texts.height, _BATCH):
        rows = texts.slice(start, _BATCH)
        masks = {requirement: mask.slice(start, _BATCH) for requirement, mask in within.items()}
        for requirement, read in _read_json(types, masks, rows).items():
            mine = rows.filter(masks[requirement]) if requirement.only else rows
            with requirement.blame():
                parts[requirement].append(requirement.holds(mine.with_columns(read)).alias(""))
    return {requirement: pl.concat(series, rechunk=True) for requirement, series in parts.items()}


def _read_json(
    types: dict[Requirement, type[pl.DataType]],
    scopes: dict[Requirement, pl.Series],
    texts: pl.DataFrame,
) -> dict[Requirement, pl.Series]:
    """What each requirement reads from the rows in its scope, each output being parsed once."""
    found: dict[Requirement, list[Any]] = {requirement: [] for requirement in types}
    for start in range(0, texts.height, CHUNK):
        rows = texts.slice(start, CHUNK)
        documents = parse_all(rows["output"])
        for requirement, values in found.items():
            mine: tuple[list[Any], pl.DataFrame] = documents, rows
            if requirement.only and not (scope := scopes[requirement].slice(start, CHUNK)).all():
                mine = list(compress(documents, scope.to_list())), rows.filter(scope)
            with requirement.blame():
                values += requirement.read(*mine)
    return {r: pl.Series(READ, values, types[r]) for r, values in found.items()}


def _frame(failures: list[Failure]) -> pl.DataFrame:
    def lines(texts: list[str], width: int) -> pl.Series:
        tidy = [t if len(t) <= width and t.isprintable() else one_line(t, width) for t in texts]
        return pl.Series(tidy, dtype=pl.String)

    public = lines([failure.public for failure in failures], _LONGEST_SIGNATURE)
    signature = lines(
        [f.public if f.private is None else f.private for f in failures], _LONGEST_SIGNATURE
    )
    for mask in {failure.mask for failure in failures if failure.mask}:
        samples = pl.Series(
            [f.sample if f.mask is mask else None for f in failures], dtype=pl.String
        )
        distinct = samples.drop_nulls().unique()
        masked = distinct.to_frame("sample").select(mask(pl.col("sample"))).to_series()
        masked = lines(masked.to_list(), _LONGEST_SIGNATURE)
        ending = samples.replace_strict(distinct, masked, default="")
        signature += ending
        if mask is shape:  # the only mask that leaves none of the text
            public += ending
    return pl.DataFrame(
        {
            "reason": lines([failure.reason for failure in failures], _LONGEST_REASON),
            "signature": signature,
            "public_signature": public,
            "start": pl.Series([f.span and f.span[0] for f in failures], dtype=pl.Int64),
            "end": pl.Series([f.span and f.span[1] for f in failures], dtype=pl.Int64),
        }
    )
