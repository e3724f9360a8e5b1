"""From a location to the records of one model in each of its files."""

import re
from collections.abc import Iterator
from pathlib import Path

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, resolved
from requal_tui.errors import BadInputError, option_name
from requal_tui.frozen import replace
from requal_tui.runs import limits
from requal_tui.runs.containers.formats import Bundle, EmptyFileError, tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.locations import check_sheet, locate, split_location, stamps
from requal_tui.runs.frame import CHECK
from requal_tui.runs.rows.models import (
    choose,
    names_in,
    one_row_per_item,
    one_side,
    only_models,
    rows_of,
    sides_of,
)
from requal_tui.runs.rows.totals import (
    is_about_no_item,
    is_summary,
    stated_in,
    summary_doubt,
    without_settings_lines,
    without_totals,
)
from requal_tui.runs.sources import read_source
from requal_tui.runs.spellings import GRADE_ROLES, roles_named
from requal_tui.runs.steps import with_api_fields
from requal_tui.runs.table import Column, Records, Table, column_of, concat
from requal_tui.runs.values.conditions import meeting
from requal_tui.text import one_line

ADDED_ROLES = ("id", "passed", "model", "error", "cluster", "latency_ms", "latency_s", "cost")
"""What people add to a tool's export in a column of their own."""
NAMES_NO_MODEL = r"(?i)(sheet|tabelle|feuil|hoja|data|results?|runs?|evals?)[ _]?\d*"
Files = dict[Source, Records]
_scanned: dict[str, Table] = {}


class RunFiles:
    """The files that a location names, and the models that their rows name.

    Raises EmptyFileError if none has records, and BadInputError for one that cannot be read.
    """

    def __init__(
        self, location: str, reading: Reading, folder: Path, *, scan: bool = False
    ) -> None:
        """With `scan` or `::MODEL`, a home-made file's table has only each row's model so far."""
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
                table = one_row_per_item(table, reading)
                files[source] = Records(replace(table, header={**header, **table.header}))
        return files

    def _rows_of(self, wanted: str) -> Iterator[tuple[Source, Records]]:
        """A home-made file is read again for those rows alone, so that no other adds a field."""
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
        """Where no row names a model, the columns may."""
        held = {s: _whole_table(s, self.reading) for s, file in self.files.items() if not file.tool}
        sides = {s: sides_of(table, self.reading) for s, table in held.items()}
        self.models = list({name: None for side in sides.values() for name in side})
        if not self.models:
            check_sheet(self.sources[0], wanted)
        self.model = model = choose(wanted, self.models, self.path) or wanted
        for source, table in held.items():
            if model in sides[source]:
                yield source, Records(one_side(table, sides[source], model))
            elif not is_summary(table, self.reading):
                raise BadInputError(f'{table.name}: has no columns for "{one_line(model)}"')


def _whole_table(source: Source, reading: Reading, only: set[int] | None = None) -> Table:
    return without_totals(concat(tables(source, reading, only)), reading)


def _model_fields(source: Source, reading: Reading) -> Table:
    """Return each row's model. A large file is scanned once for all of its models."""
    written = stamps(str(source.path.absolute())) if type(source) is Source else []
    key = repr((written, source.name, source.sheet, reading))
    if (table := _scanned.get(key)) is None:
        table = concat(only_models(each, reading) for each in tables(source, reading))
        # A small file could be rewritten within one tick of the file system's clock.
        if written and written[0][-1] > limits.MIB:
            _scanned.clear()
            _scanned[key] = table
    return table


def _began(file: Records) -> str:
    return str(file.table["timestamp"].min()) if file.is_export else ""


def _together(sources: list[Source], reading: Reading, model: str | None) -> Iterator[Source]:
    """A bundle's files have the same keys, so the first shows whether a tool wrote them."""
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
