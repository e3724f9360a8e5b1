"""The one builder of a run: it converts the columns that a layout names."""

import re

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import blocks
from requal_tui.errors import option_name
from requal_tui.runs.frame import FIELD, MARK, Run, in_order, is_result
from requal_tui.runs.roles.draft import RunDraft
from requal_tui.runs.roles.hints import MappingError, column_hint, unsettled
from requal_tui.runs.roles.settle import Precedent
from requal_tui.runs.spellings import (
    bare,
    is_unitless_latency,
    looks_like_result,
    may_hold_roles,
    roles_named,
)
from requal_tui.runs.steps import opening_of
from requal_tui.runs.table import Layout, Records, column_of, filled, strings
from requal_tui.runs.values import cells
from requal_tui.runs.values.conditions import Condition
from requal_tui.text import fold, one_line

MARKS = r"(?i)^\[(true|false|[, ])*\]$"
"""A list of passes and fails, which is nothing to slice by."""
JUDGES_NAME = (
    r"(meta(data)?|config)?((judge|grader|evaluator|eval|scorer)(model|llm)(name|id)?"
    r"|(llm)?judge|grader)"
)
JUDGES_RESULT = r"judge|llm(grade|score|eval)|modelgraded"


def build(
    records: Records,
    layout: Layout,
    reading: Reading,
    like: Precedent | None = None,
    *,
    items: bool = False,
    need_id: bool = True,
) -> Run:
    """Return the rows as they come: attempts and repeats are not yet numbered from 1, nor unique.

    Raises BadInputError at a value that the run cannot do without and that cannot be read.
    """
    draft = RunDraft(records, layout, reading, like or Precedent())
    draft.read_roles()
    if not items:
        if not records.tool:
            _read_home_made(draft)
        for role, rule in draft.rules.items():
            _apply(draft, role, rule)
    if need_id:
        _identify(draft)
    result_fields = _read_fields(draft, items=items)
    table = draft.table
    # A file that requal only added to has latencies of both sorts.
    timed = table[f"{MARK}.timed"].drop_nulls()
    others = ["other"] if 0 < len(timed) < draft["latency_ms"].count() else []
    return Run(
        in_order(draft.columns),
        table.name,
        records.tool or table.format,
        origins=draft.origins,
        role_fields={} if records.tool else draft.paths,
        doubts=tuple(doubt.at(table.name) for doubt in unsettled(draft.doubts, reading)),
        declared_lower=draft.declared_lower,
        mapped=frozenset(draft.mapped),
        rescaled=frozenset(draft.rescaled),
        result_fields=result_fields,
        header=table.header,
        model_graded=records.model_graded if records.tool else _names_a_judge(draft),
        starts=frozenset(table[f"{MARK}.start"].drop_nulls().unique()),
        timed_by_requal=frozenset([*timed.unique(), *others]),
    )


def _names_a_judge(draft: RunDraft) -> bool:
    """Return whether a field names the judge, or a result's field is named after one."""
    has_judge = any(
        re.fullmatch(JUDGES_NAME, bare(name))
        and not filled(texts).str.contains("(?i)^(human|exact|regex|rule)").all()
        for name, texts in draft.table.columns.items()
    )
    results = (bare(path) for column, path in draft.origins.items() if is_result(column))
    return any(has_judge or re.search(JUDGES_RESULT, path) for path in results)


def _read_home_made(draft: RunDraft) -> None:
    """Read what a home-made file says in no one field of a role."""
    origins, reading = draft.origins, draft.reading
    if "error" not in draft.mapped:
        _read_failed_requests(draft)
    if "input_tokens" not in draft.mapped:
        _add_cache_to_input(draft)
    if {"latency_ms", "latency_s"}.isdisjoint([*origins, *draft.mapped]):
        _read_unitless_latency(draft)
    for path in sorted(draft.table.crowded):
        cause = f'"{one_line(path)}" was left out, as it has too many different keys'
        if may_hold_roles(path):
            remedy = "move any result or measure out of it, or rename it"
            draft.doubts.append(blocks("crowded", cause, remedy))
        else:
            draft.note("crowded", cause)
    name = origins.get("input")
    if name == origins.get("transcript", "") and not (reading.prompts_differ or reading.unpaired):
        # The model's own turns would make each item another one in the other run.
        draft.note("transcript", f'"{one_line(name)}" is the transcript, and not the input')
        if "id" in origins:
            del draft.columns["input"], origins["input"]
        else:
            draft.columns["input"] = strings([*map(opening_of, draft["input"])])


def _read_failed_requests(draft: RunDraft) -> None:
    """Count a row as an error where its status or its result is a word such as "error"."""
    rule = draft.rules.get("passed")
    result = draft.table.find(rule.field) if rule else draft.paths.get("passed")
    is_graded = result != draft.paths.get("output")
    for name, texts in draft.table.columns.items():
        if bare(name) == "status" or (name == result and is_graded):
            failed = cells.words(texts).is_in(cells.ERROR_WORDS)
            if failed.any():
                errors = draft["error"]
                origin = draft.origins["error"] if errors.count() else name
                draft.put("error", cells.either(failed, errors.fill_null(texts), errors), origin)


def _add_cache_to_input(draft: RunDraft) -> None:
    """Add the tokens that were read from the cache or written to it to Anthropic's input_tokens."""
    parent, dot, own = draft.origins.get("input_tokens", "").rpartition(".")
    for part in ("cache_read_input_tokens", "cache_creation_input_tokens"):
        name = parent + dot + part
        if name in draft.table and bare(own) == "inputtokens":
            cached = cells.plain_numbers(draft.table[name])
            draft.columns["input_tokens"] += cached.fill_nan(0).fill_null(0)
            draft.origins["input_tokens"] += f" + {name}"


def _read_unitless_latency(draft: RunDraft) -> None:
    """Read a plain `latency` if each value has its unit, as in 1.02s. Otherwise block a pass."""
    names = [n for n in draft.table if is_unitless_latency(n) and n not in draft.used]
    for name in names:
        texts, shown = draft.table[name], one_line(name)
        if len(names) == 1 and (read := cells.milliseconds(texts)) is not None:
            draft.put("latency_ms", read, name)
            draft.note("latency", f'"{shown}" is the latency, in the units that it gives')
        elif texts.str.contains(r"^\s*[0-9]").any():
            ways = [
                column_hint("latency_s", name, "it is in seconds"),
                column_hint("latency_ms", name, "it is in milliseconds"),
                column_hint("latency_ms", "", "it need not be judged"),
            ]
            cause = f'"{shown}" was left out, as its unit is not known'
            draft.doubts.append(blocks("latency_unit", cause, hints=ways))


def _apply(draft: RunDraft, role: str, rule: Condition) -> None:
    """Apply --pass-when or a --check. --refused-when adds to a tool's flags, and to any in a run
    whose incumbent is read by it."""
    column, incumbent = column_of(role), draft.like.incumbent
    if role != "refused":
        draft.put(column, _graded(draft, role, rule), str(rule))
        draft.rescaled.discard(column)
        draft.declared_lower[column] = rule.lower_is_better
        return
    is_recorded = role in draft.columns and draft.layout[role].by != "tool"
    if is_recorded and not (incumbent and incumbent.origins.get(role) == str(rule)):
        name, option = one_line(draft.origins[role]), option_name(rule.option)
        draft.note("refusals", f'refusals are recorded in "{name}", so {option} was not applied')
    else:
        refused = (_graded(draft, role, rule) == 1) | draft.columns.get(role, False)
        draft.put(role, refused.fill_null(False), str(rule))


def _graded(draft: RunDraft, role: str, rule: Condition) -> pl.Series:
    """Return each row's grade under a rule. Raises MappingError if the rule cannot be applied."""
    draft.table, name = draft.table.reach(rule.field)
    if name is not None:
        texts = draft.table[name]
    elif column_of(rule.field) in draft.columns:
        name, texts = rule.field, draft[column_of(rule.field)].cast(pl.String)
    else:
        cause = f'no field is called "{one_line(rule.field)}", which {rule.option} names'
        raise MappingError(f"{draft.table.name}: {cause}", role="", fields=draft.table.columns)
    draft.no_axes.add(name)
    # A failed formula or grader is no grade: it would pass a rule such as `grade != bad`.
    is_grade = role != "refused" and name not in ("output", draft.paths.get("output"))
    lost = cells.formula_errors(texts) & ("#" not in rule.value)
    if rule.sign == "!=" and fold(rule.value) not in cells.ERROR_WORDS:
        lost |= cells.words(texts).is_in(cells.ERROR_WORDS).fill_null(False)
    if is_grade and lost.any():
        texts = cells.either(lost, None, texts)
        draft.note_gaps(name, lost.arg_true()[0])
    try:
        return rule.grades(texts, draft.comma_is_decimal)
    except cells.UnreadableError as error:
        raise draft.refusal("", name, error) from None


def _identify(draft: RunDraft) -> None:
    """Give each row an id. Without one, a row is known by its input."""
    table, origins, is_export = draft.table, draft.origins, draft.records.is_export
    ids, name = draft["id"], origins.get("id") or origins.get("input")
    if name is None:
        problem = f"{table.name}: no field is the id, and there is no input to pair rows by"
        raise MappingError(problem, role="id", fields=table.columns)
    if "id" not in origins or (is_export and ids.has_nulls() and "id" not in draft.mapped):
        origin = name if ids.count() else cells.DIGEST_OF + origins.get("input", name)
        ids = ids.fill_null(cells.digests(draft["input"]))
        if is_export:
            ids = cells.told_apart(ids, draft["expected"])
        draft.put("id", ids, origin)
    if ids.has_nulls():
        blank = f"{table.place(ids.is_null().arg_true()[0])}: {one_line(name)} is blank"
        raise MappingError(f"{blank}, so the row cannot be paired", role="id")
    if is_export and "repeat" not in draft.layout:
        # An id of the user's choosing may not tell the items apart.
        keys = pl.DataFrame({"id": ids, "input": draft["input"] if "id" in draft.mapped else ids})
        repeats = keys.select(pl.row_index().cast(pl.Int64).over("id", "input") + 1).to_series()
        if (repeats > 1).any():
            draft.put("repeat", repeats, "the order of an item's rows")
            draft.note_rows("repeats", "an item that comes again is read as a repeat", repeats > 1)


def _read_fields(draft: RunDraft, *, items: bool) -> frozenset[str]:
    """Add every other field, and return those that describe the answer."""
    records, results = draft.records, set()
    envelopes = [draft.origins.get(r, "") for r in ("output", "score") if not records.tool]
    for name, texts in draft.table.columns.items():
        is_envelope = any(path.startswith(f"{name}.") for path in envelopes)
        if is_envelope or name in draft.used or name.startswith(f"{MARK}."):
            continue
        column = cells.tags_or_labels(texts, comma_is_decimal=bool(draft.comma_is_decimal))
        if not column.count():
            continue
        if records.tool:
            field = FIELD + name.removeprefix(FIELD)
            is_answers = records.is_export and looks_like_result(name.rpartition(".")[2])
        else:
            field, is_answers = FIELD + name, _describes_answer(name, texts, items=items)
        draft.columns[field] = column
        if is_answers or name in draft.no_axes:
            results.add(field)
    return frozenset(results)


def _describes_answer(name: str, texts: pl.Series, *, items: bool) -> bool:
    """Return whether a home-made file's field is about the answer, and so is no axis."""
    if texts.str.starts_with("[").all() and texts.str.contains(MARKS).all():
        return True
    if bare(name) in ("label", "grade"):  # in an items file: the class, and the school year
        return not items
    roles = roles_named(name) - {"id", "input", "cluster", "split"}
    return bool(roles) or looks_like_result(name)
