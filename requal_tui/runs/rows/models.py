"""Tables that hold more than one run's rows: several models', or a row for each metric.

One model's rows are picked, or its columns, such as `small.passed` beside `large.passed`. Other
models' results then affect no role, doubt or error.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import resolved
from requal_tui.errors import BadInputError, typed
from requal_tui.runs import limits
from requal_tui.runs.roles.assign import Roles, find_model, plain_roles
from requal_tui.runs.roles.hints import MappingError
from requal_tui.runs.rows.totals import labelled_rows
from requal_tui.runs.spellings import (
    ITEM_ROLES,
    METRIC,
    METRIC_VALUE,
    SPELLINGS,
    bare,
    looks_like_result,
    rank,
    roles_in,
    roles_named,
)
from requal_tui.runs.table import Table, filled
from requal_tui.runs.values import cells
from requal_tui.runs.values.conditions import tested_fields
from requal_tui.text import fold, listed, one_line

Sides = dict[str, dict[str, str]]
"""By model: what each of its columns is called once the model's name is taken off."""

RESULTS = {"passed", "score", "output"}
OF_THE_ITEM = {*ITEM_ROLES, "repeat", "validator_version"}
SHARED_NAMES = ("answer", "label", "grade", "correct")
MODEL_NAME = (
    r"(?i)(.*/)?(gpt|o\d|claude|opus|sonnet|haiku|gemini|gemma|llama|mi[sx]tral|qwen|deepseek|phi"
    r"|grok)(?![a-z]).*|old|new|incumbent|candidate|baseline|model[ _-]?[a-z\d]"
)
LONGEST_NAME = 200


class SeveralModelsError(BadInputError):
    """A location that holds several `models` and names none."""

    def __init__(self, path: str, models: Sequence[str]) -> None:
        shown = f"{listed(models, 20)}; pick one, as in {path}::{models[0]}"
        super().__init__(f"{path} holds {len(models):,} models: {one_line(shown)}")
        self.models = models


def rows_of(table: Table, reading: Reading, model: str, owners: Sequence[str]) -> Table:
    """Return a model's rows. Raises BadInputError if one that names none may be any `owners`'."""
    models = find_model(table, reading)
    if owners[1:] and model in owners and models.has_nulls():
        raise BadInputError(
            f"{table.place(models.is_null().arg_true()[0])}: this row names no model, and there "
            "are several that it could be from; fill in its model"
        )
    return table.filter(models.fill_null(owners[0]) == model)


def only_models(table: Table, reading: Reading) -> Table:
    """Return the table with just each row's model, less any row of totals that names none."""
    models = find_model(table, reading)
    unowned = [row for row in labelled_rows(table, reading)[1] if models[row] is None]
    return table.having({reading.columns.get("model") or "model": models}).without(unowned)


def names_in(tables: Iterable[Table], reading: Reading) -> list[str]:
    """Return each model that these tables' rows name, once and in order."""
    distinct = (find_model(table, reading).unique(maintain_order=True) for table in tables)
    return list({name: None for names in distinct for name in names if name is not None})


def choose(wanted: str | None, names: Sequence[str], path: str) -> str | None:
    """Return the model that is meant, as the file spells it. Raises BadInputError if unsure."""
    if wanted is None:
        if names[1:]:
            raise SeveralModelsError(path, names)
        return next(iter(names), None)
    alike = [wanted] if wanted in names else [name for name in names if fold(name) == fold(wanted)]
    if len(alike) == 1:
        return alike[0]
    if names:
        cause = f'has no model "{wanted}", only {listed(names, 20)}'
        raise MappingError(f"{path} {one_line(cause)}", role="model")
    advice = typed(
        f"Leave out ::{one_line(wanted)}, or name the field with --column model=FIELD",
        "Choose the field for “model”",
    )
    problem = f"{path}: no field says which model a row is from"
    raise MappingError(problem, role="model", advice=advice)


def offered(table: Table, reading: Reading) -> Sides:
    """Return the models of a table that has no result of its own, and so cannot be one run."""
    named = _named_results(reading)
    for name in table:
        if bare(name) in named or (roles_named(name) & RESULTS and bare(name) not in SHARED_NAMES):
            return {}
    sides = sides_of(table, reading)
    if sum(not looks_like_result(n) or bool(re.fullmatch(MODEL_NAME, n)) for n in sides) < 2:
        return {}  # as in "judge_score" beside "fields_match", or "Seconds to answer"
    roles = [roles_in(own.values()) & RESULTS for own in sides.values()]
    # One that alone has outputs and has no grades, as in "Bot Reply", is what the others grade.
    return {} if [own for own in roles if "output" in own] == [{"output"}] else sides


def sides_of(table: Table, reading: Reading) -> Sides:
    """Return the models that the columns name; none unless at least two have results."""
    named = _named_results(reading)
    free = [
        name
        for name in table
        if len(name) < LONGEST_NAME and not any(rank(role, name) for role in SPELLINGS)
    ]
    sides: Sides = {model: {} for name in free if (model := _model_in(name, named))}
    if len(sides) < 2:
        return _plain_sides(table, free)
    for name in free:
        if splits := {model: rest for model, rest in _splits(name) if model in sides}:
            model = max(splits, key=len)  # gpt-4o-mini's columns start like gpt-4o's
            sides[model][name] = "score" if bare(splits[model]) == "scores" else splits[model]
    return sides


def _named_results(reading: Reading) -> set[str]:
    paths = [path for role, path in reading.columns.items() if role not in OF_THE_ITEM]
    return set(map(bare, paths + tested_fields(reading)))


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """Yield each way to take a name as a model and a field, in either order."""
    for gap in re.finditer(r"[\s._:/(\[-]+", name):
        left, right = name[: gap.start()], name[gap.end() :]
        if left and right:
            yield left, right
            yield right.rstrip(")]") if gap[0][-1] in "([" else right, left


def _model_in(name: str, named: set[str]) -> str:
    """The longest field settles it: `output_tokens_old` is not an output of `tokens_old`."""
    known = [(m, rest) for m, rest in _splits(name) if roles_named(rest) or bare(rest) in named]
    model, rest = max(known, key=lambda split: len(split[1]), default=("", ""))
    is_result = roles_named(rest) & RESULTS or bare(rest) in named
    return model if is_result and not roles_named(model) & OF_THE_ITEM else ""


def _plain_sides(table: Table, free: list[str]) -> Sides:
    """One column for each model, under the model's name alone."""
    keys = [n for n in table if rank("expected", n) or bare(n) in SHARED_NAMES]
    sides = {}
    for name in free:
        said = cells.words(table[name]).drop_nulls()
        distinct = said.unique()
        marks = distinct.filter(~distinct.is_in(cells.BLANK_WORDS + cells.ERROR_WORDS))
        are_marks = len(marks) and cells.as_numbers(marks).fill_null(-1).is_between(0, 1).all()
        is_model = are_marks or (len(said) and re.fullmatch(MODEL_NAME, name))
        if is_model and not roles_named(name):
            # Yes and no may be the answers to the questions.
            hits = (said.is_in(cells.words(table[key]).implode()).sum() for key in keys)
            are_grades = are_marks or not (keys or cells.plain_numbers(said).has_nulls())
            is_score = are_grades and 2 * max(hits, default=0) <= len(said)
            sides[name] = {name: "score" if is_score else "output"}
    return sides if len(sides) > 1 else {}


def one_side(table: Table, sides: Sides, model: str) -> Table:
    """Return one model's columns and the item's. A result or measure that all the models share
    would be the same in both runs, so it is left out."""
    taken, dropped = set[str]().union(*sides.values()), []
    columns = {"model": pl.repeat(model, len(table), eager=True)}
    for name, column in table.columns.items():
        if name in taken:
            continue
        if bare(name) in ("answer", "correct"):
            columns[f"shared {name}" if "expected" in table else "expected"] = column
        elif roles_named(name) - OF_THE_ITEM and bare(name) != "label":
            dropped.append(name)
        else:
            columns[name] = column
    if dropped:
        cause = f"left out, as it is no one model's: {one_line(listed(dropped))}"
        table = table.with_doubts(resolved("shared_fields", cause))
    return table.having(columns | {rest: table[n] for n, rest in sides[model].items()})


def one_row_per_item(table: Table, reading: Reading) -> Table:
    """Return the table with each metric's value as `scores.METRIC`, if --column names the metric.

    Any other field that differs among an item's rows becomes `FIELD.METRIC`.
    """
    if not reading.columns.get(METRIC):
        return table
    paths = {METRIC_VALUE: "value", **plain_roles(table), **reading.columns}
    roles = Roles(table, reading, ())
    for role in (METRIC, METRIC_VALUE, "id" if paths.get("id") else "input"):
        if not paths.get(role):
            raise roles.question("id", "no field is the id")
        roles.name(role, paths[role], is_needed=True)
    metric, value, item = roles.fields.values()
    rows = pl.DataFrame({"item": roles[item], "metric": filled(roles[metric])}).with_row_index(
        "row"
    )
    if rows["metric"].n_unique() > limits.MAX_KEYS:
        raise limits.too_many_checks(table.name)
    # An item that has a metric twice gets two rows, which are then retries, repeats or an error.
    rows = rows.with_columns(again=pl.row_index().over("item", "metric"))
    rows = rows.with_columns(first=pl.first("row").over("item", "again"))
    table = roles.table.filter(rows["row"] == rows["first"])
    firsts = rows["first"].unique(maintain_order=True)
    places = {
        name: firsts.replace_strict(own["first"], own["row"], default=None)
        for (name,), own in rows.drop_nulls("metric").group_by("metric", maintain_order=True)
    }
    columns = {f"scores.{name}": roles[value].gather(place) for name, place in places.items()}
    for field, texts in roles.table.columns.items():
        if field in (metric, value):
            continue
        if texts.equals(texts.gather(rows["first"])):
            columns[field] = table[field]
        else:
            columns |= {f"{field}.{name}": texts.gather(place) for name, place in places.items()}
    return table.having(columns)
