"""Scoring outputs against requirements, and saying why they failed."""

from collections.abc import Sequence
from functools import lru_cache

import polars as pl

from requal_tui.doubts import Doubt, blocks
from requal_tui.errors import typed
from requal_tui.grouping import grouped
from requal_tui.literals import collector_paused
from requal_tui.requirements.failure import REMEMBERED, Failure
from requal_tui.requirements.requirement import ERRORED, Outputs, Requirement
from requal_tui.runs.matching import composed_all, original_span
from requal_tui.runs.steps import UNREAD, unread_cause
from requal_tui.text import one_line

_BATCH_BYTES = 2 << 20
"""How much output is judged at a time, so that its parsed form is never all in memory."""
_LONGEST_REASON = 240
_LONGEST_SIGNATURE = 120
_EMPTY = Failure("the output is empty", "empty output")
_ONLY_CALLS = Failure("it made calls and ended with no text", "no text after its calls")


def assess(
    requirements: Sequence[Requirement],
    rows: pl.DataFrame,
    *,
    errored: pl.Series | None = None,
    items: pl.DataFrame | None = None,
) -> tuple[pl.DataFrame, list[Doubt]]:
    """Return each row's results, and the doubts about them. `errored` rows raise no doubt.

    There is a Boolean column for each requirement: null where it does not apply or cannot tell.
    `only` looks at each row's item in `items`, which by default is the row itself.
    """
    labels = rows if items is None else items
    rows = _prepared(requirements, rows)
    rows = rows.with_columns(pl.lit(False if errored is None else errored).alias(ERRORED))
    doubts = [doubt for each in requirements for doubt in each.doubts]
    # Requirements on the same rows share the parsing of them.
    alike = grouped(requirements, lambda each: (repr(each.only), each.reads_item))
    results, calls_matter = {}, pl.lit(False)
    for group in alike.values():
        scope = group[0].applies(labels, strict=False)
        for each, held in _held(group, rows.filter(scope), doubts).items():
            results[each] = (
                held.clear(len(rows)).scatter(scope.arg_true(), held) if each.only else held
            )
            if each.sees_calls:
                calls_matter |= scope
    if UNREAD in rows and (unread := rows.filter(calls_matter, ~rows[ERRORED])[UNREAD]).count():
        remedy = "save the calls in a field of their own, and " + typed(
            "pass --column tool_calls=FIELD", "choose it for “tool_calls”"
        )
        doubts.append(blocks("unread_calls", unread_cause(unread), remedy))
    ordered = pl.DataFrame({each.name: results[each] for each in requirements})
    return ordered.rechunk(), doubts


def _held(
    alike: list[Requirement], rows: pl.DataFrame, doubts: list[Doubt]
) -> dict[Requirement, pl.Series]:
    """Return each requirement's result on each row.

    The rows are judged in batches, except that a Python check's process takes them all.
    """
    total_bytes = int(rows.select("^(output|tool_calls)$").estimated_size())
    batches = 1 if alike[0].reads_item else 1 + total_bytes // _BATCH_BYTES
    held = {each: pl.Series(dtype=pl.Boolean) for each in alike}
    with collector_paused():
        for batch in rows.iter_slices(1 + len(rows) // batches):
            outputs = Outputs(batch, doubts)
            for each in alike:
                with each.blame():
                    held[each].append(each.holds(outputs))
    return held


def diagnose(requirement: Requirement, rows: pl.DataFrame) -> list[Failure]:
    """Return why each of these rows, all of which failed the requirement, did so.

    Each text is one short line, `private` is never None, and spans are in the output as written.
    """
    every = Outputs(_prepared([requirement], rows), [])
    blanks = every.is_silent & ~(every.has_calls & requirement.sees_calls)
    unexplained = Failure(f"does not meet: {requirement.describe()}", "other")
    with requirement.blame(), collector_paused():
        found = iter(requirement.failures(Outputs(every.rows.filter(~blanks), [])))
        silences = (_ONLY_CALLS if has_calls else _EMPTY for has_calls in every.has_calls)
        failures = [
            _in_lines(silence if blank else next(found) or unexplained)
            for blank, silence in zip(blanks, silences, strict=True)
        ]
    written = rows.get_column("output", default=every.texts)
    for row in (written != every.texts).arg_true():
        if span := failures[row].span:
            failures[row] = failures[row]._replace(span=original_span(written[row], span))
    return failures


_line = lru_cache(one_line)  # most failures say the same as others


@lru_cache(REMEMBERED)
def _in_lines(failure: Failure) -> Failure:
    """Return the failure with each text on one short line, and with a private signature."""
    reason, public, span, private = failure
    return Failure(
        _line(reason, _LONGEST_REASON),
        _line(public, _LONGEST_SIGNATURE),
        span,
        _line(private or public, _LONGEST_SIGNATURE),
    )


def _prepared(requirements: Sequence[Requirement], rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows with an `output`, and with the text that is read in NFC.

    Raise BadInputError if they lack a column that a requirement needs.
    """
    roles = {"output"}
    for requirement in requirements:
        with requirement.blame():
            requirement.check_columns(rows.columns)
        roles.update(requirement.needs)
        if requirement.sees_calls:
            roles.add("tool_calls")
        if requirement.reads_item:
            roles |= set(rows.columns) - {"id"}  # an id is a key, and stays as it is
    if "output" not in rows:
        rows = rows.with_columns(output=pl.lit(None, pl.String))
    return rows.with_columns(
        composed_all(column) for column in rows.select(pl.col(pl.String)) if column.name in roles
    )
