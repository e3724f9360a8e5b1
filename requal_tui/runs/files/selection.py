"""From a location to the records of one model in each of its files.

Where a table holds several models, one model's rows are picked, or its columns, such as
`small.passed` beside `large.passed`. Other models' results then affect no role, doubt or error.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, resolved
from requal_tui.errors import BadInputError, option_name, typed
from requal_tui.frozen import replace
from requal_tui.runs import limits
from requal_tui.runs.containers.formats import Bundle, EmptyFileError, tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.locations import check_sheet, locate, split_location, stamps
from requal_tui.runs.frame import CHECK
from requal_tui.runs.roles.assign import Roles, find_model, plain_roles
from requal_tui.runs.roles.hints import MappingError
from requal_tui.runs.rows.totals import (
    is_about_no_item,
    is_summary,
    labelled_rows,
    stated_in,
    summary_doubt,
    without_settings_lines,
    without_totals,
)
from requal_tui.runs.sources import read_source
from requal_tui.runs.spellings import (
    GRADE_ROLES,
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
from requal_tui.runs.steps import with_api_fields
from requal_tui.runs.table import Column, Records, Table, column_of, concat, filled
from requal_tui.runs.values import cells
from requal_tui.runs.values.conditions import meeting, tested_fields
from requal_tui.text import fold, listed, one_line

ADDED_ROLES = ("id", "passed", "model", "error", "cluster", "latency_ms", "latency_s", "cost")
"""What people add to a tool's export in a column of their own."""
NAMES_NO_MODEL = r"(?i)(sheet|tabelle|feuil|hoja|data|results?|runs?|evals?)[ _]?\d*"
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
Files = dict[Source, Records]
_scanned: dict[str, Table] = {}


class RunFiles:
    """The files that a location names, and the models that their rows name.

    Raises EmptyFileError if none has records, and BadInputError for one that cannot be read.
    """

    def __init__(
        self, location: str, reading: Reading, folder: Path, *, scan: bool = False
    ) -> None:
        """Open the files. With `scan` or `::MODEL`, only a home-made file's models are read yet."""
        self.reading, self.path = reading, split_location(location)[0]
        self.sources, self.model = locate(location, folder, reading)
        self._open(None if scan else self.model, models_only=scan or bool(self.model))
        # An export's pages may have been saved newest first.
        ordered = sorted(self.files.values(), key=_began)
        self.models = names_in((file.table for file in ordered), reading)

    def _open(self, model: str | None, *, models_only: bool) -> None:
        self.files: Files = {}
        self.doubts: list[Doubt] = []
        read, empty = _model_fields if models_only else _whole_table, []
        for source in _together(self.sources, self.reading, model):
            try:
                if not isinstance(source, Bundle) and (records := read_source(source, model)):
                    self.files[source] = _of_tool(records, self.reading)
                else:
                    self.files[source] = Records(read(source, self.reading))
            except EmptyFileError as error:
                # Any item that belongs in it shows as one that only the other run has.
                self.doubts.append(
                    resolved("empty_file", "the file has no records", at=source.name)
                )
                empty.append(error)
        if not self.files:
            raise empty[0]

    def records(self, *, any_model: bool = False) -> Files:
        """Return the rows that are one model's items, and set `model` to its name.

        With `any_model`, several models and no `::MODEL` is not an error.
        """
        wanted, reading, sheet = self.model, self.reading, self.sources[0].sheet
        if wanted:
            files = dict(self._rows_of(wanted) if self.models else self._columns_of(wanted))
        else:
            files = self.files
            self.model = None if any_model else choose(None, self.models, self.path)
        if self.model is None and sheet and not re.fullmatch(NAMES_NO_MODEL, sheet):
            self.model = sheet
        summaries = [s for s, f in files.items() if not f.tool and is_summary(f.table, reading)]
        header: dict[str, str] = {}
        if len(summaries) < len(files):
            for source in summaries:
                table = files.pop(source).table
                self.doubts.append(summary_doubt(table))
                header |= stated_in(table)
        if all(is_about_no_item(file.table, reading) for file in files.values()):
            raise EmptyFileError(f"{self.path}: has no records, only totals or settings")
        for source, file in files.items():
            if not file.tool:
                table = without_settings_lines(with_api_fields(file.table))
                table = _one_row_per_item(table, reading)
                files[source] = Records(replace(table, header={**header, **table.header}))
        return files

    def _rows_of(self, wanted: str) -> Iterator[tuple[Source, Records]]:
        """Yield each file's rows of the wanted model.

        A home-made file is read again for those rows alone, so that no other row adds a field.
        """
        self.model = model = choose(wanted, self.models, self.path) or wanted
        if model != wanted:  # a tool's reader must be given the exact name
            self._open(model, models_only=True)
        for source, file in self.files.items():
            owners = names_in([file.table], self.reading) or self.models
            table = rows_of(file.table, self.reading, model, owners)
            if table and not file.tool:
                only = None if table is file.table else set(table.numbers)
                table = _whole_table(source, self.reading, only)
            if table:
                yield source, replace(file, table=table)

    def _columns_of(self, wanted: str) -> Iterator[tuple[Source, Records]]:
        """Yield each file's columns of the wanted model, where no row names a model."""
        held = {s: _whole_table(s, self.reading) for s, file in self.files.items() if not file.tool}
        sides = {s: _sides_of(table, self.reading) for s, table in held.items()}
        self.models = list({name: None for side in sides.values() for name in side})
        if not self.models:
            check_sheet(self.sources[0], wanted)
        self.model = model = choose(wanted, self.models, self.path) or wanted
        for source, table in held.items():
            if model in sides[source]:
                yield source, Records(_one_side(table, sides[source], model))
            elif not is_summary(table, self.reading):
                raise BadInputError(f'{table.name}: has no columns for "{one_line(model)}"')


def _whole_table(source: Source, reading: Reading, only: set[int] | None = None) -> Table:
    """Return a home-made file's rows, or `only` those with these numbers, without totals."""
    return without_totals(concat(tables(source, reading, only)), reading)


def _model_fields(source: Source, reading: Reading) -> Table:
    """Return each row's model. A large file is scanned once for all of its models."""
    written = stamps(str(source.path.absolute())) if type(source) is Source else []
    key = repr((written, source.name, source.sheet, reading))
    if (table := _scanned.get(key)) is None:
        table = concat(_only_models(each, reading) for each in tables(source, reading))
        # A small file could be rewritten within one tick of the file system's clock.
        if written and written[0][-1] > limits.MIB:
            _scanned.clear()
            _scanned[key] = table
    return table


def _began(file: Records) -> str:
    """Return an export's earliest timestamp as text, or "" for any other file."""
    return str(file.table["timestamp"].min()) if file.is_export else ""


def _together(sources: list[Source], reading: Reading, model: str | None) -> Iterator[Source]:
    """Yield the sources, with home-made files of one record each gathered into bundles.

    A bundle's files have the same keys, so the first shows whether a tool wrote them.
    """
    if sources[1:] and not reading.records:
        from requal_tui.runs.containers.bundle import bundled

        sources = bundled(sources, reading)
    for source in sources:
        if isinstance(source, Bundle) and read_source(next(iter(source.records)), model):
            yield from source.records
        else:
            yield source


def _of_tool(records: Records, reading: Reading) -> Records:
    """Return the rows that count. Options may name a declared column by its role or its origin."""
    table, layout, results = records.table, dict(records.declared), set(records.results)
    if not table:
        raise BadInputError(f"{table.name}: a {records.tool} file with no results in it")
    if records.is_export:
        # A column that people added has its name's role, or is a check if the tool has the result.
        taken = results | {column.path for column in layout.values()}
        for name in (name for name in table if "." not in name and name not in taken):
            named, filled = roles_named(name), set(map(column_of, layout))
            if free := [r for r in ADDED_ROLES if r in named and column_of(r) not in filled]:
                layout[free[0]] = Column(name)
            elif named & GRADE_ROLES:
                layout.setdefault(CHECK + name, Column(name))
                results.add(name)
    if sum(role.startswith(CHECK) for role in layout) > limits.MAX_KEYS:
        raise limits.too_many_checks(table.name)
    origins = {c.origin: c.path for c in layout.values() if c.origin not in ("", *table.columns)}
    table = replace(table, aliases=origins | {role: c.path for role, c in layout.items()})
    if records.is_export and table.format != "json":
        table = without_totals(table, reading)
    if not (table := meeting(table, reading)):
        raise EmptyFileError(f"{table.name}: no row meets {option_name('--where')}")
    return replace(records, table=table, declared=layout, results=frozenset(results))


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


def _only_models(table: Table, reading: Reading) -> Table:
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
    sides = _sides_of(table, reading)
    if sum(not looks_like_result(n) or bool(re.fullmatch(MODEL_NAME, n)) for n in sides) < 2:
        return {}  # as in "judge_score" beside "fields_match", or "Seconds to answer"
    roles = [roles_in(own.values()) & RESULTS for own in sides.values()]
    # One that alone has outputs and has no grades, as in "Bot Reply", is what the others grade.
    return {} if [own for own in roles if "output" in own] == [{"output"}] else sides


def _sides_of(table: Table, reading: Reading) -> Sides:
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
    """Return the bare names of the fields that options take for a model's own, not the item's."""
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
    """Return the model whose result a column's name says it is, or "".

    The longest field is taken, so that `output_tokens_old` is not an output of `tokens_old`.
    """
    known = [(m, rest) for m, rest in _splits(name) if roles_named(rest) or bare(rest) in named]
    model, rest = max(known, key=lambda split: len(split[1]), default=("", ""))
    is_result = roles_named(rest) & RESULTS or bare(rest) in named
    return model if is_result and not roles_named(model) & OF_THE_ITEM else ""


def _plain_sides(table: Table, free: list[str]) -> Sides:
    """Return the models of a table that has one column for each, under the model's name alone."""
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


def _one_side(table: Table, sides: Sides, model: str) -> Table:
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


def _one_row_per_item(table: Table, reading: Reading) -> Table:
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
