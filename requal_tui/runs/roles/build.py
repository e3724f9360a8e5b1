"""The one builder of a run: it converts the columns that a layout names."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import resolved
from requal_tui.runs import spellings
from requal_tui.runs.frame import CHECK, FIELD, REASON, ROLES, Run, in_order, is_result
from requal_tui.runs.ids import DIGEST_OF, digests, told_apart
from requal_tui.runs.layout import COLUMN_OF, Layout, Records
from requal_tui.runs.messages import openings, tool_calls, transcripts
from requal_tui.runs.roles import accounts, unreadable
from requal_tui.runs.roles.assign import MEASURES, no_such_field, reach
from requal_tui.runs.roles.direction import is_named
from requal_tui.runs.roles.hints import column as column_hint
from requal_tui.runs.roles.mapping import MappingError
from requal_tui.runs.roles.settle import NO_PRECEDENT, Precedent
from requal_tui.runs.spellings import (
    SPELLINGS,
    bare,
    looks_like_result,
    name_key,
    rank,
    roles_named,
)
from requal_tui.runs.table import blanks, filled
from requal_tui.runs.unscored import ROUNDING, off_scale, only_labels, unsettled
from requal_tui.runs.values import cells
from requal_tui.runs.values.conditions import Condition, conditions_of
from requal_tui.runs.values.times import milliseconds, timestamps
from requal_tui.text import counted, one_line

KEPT_WHEN_BLANK = ("id", "output", "score", "error", "tool_calls")
MARKS = r"(?i)^\[(true|false|[, ])*\]$"
"""A list of passes and fails, which is nothing to slice by."""


def build(
    records: Records,
    layout: Layout,
    reading: Reading,
    like: Precedent = NO_PRECEDENT,
    *,
    items: bool = False,
    need_id: bool = True,
) -> Run:
    """The rows as they come: attempts and repeats are not yet numbered from 1, nor unique.

    Raises `BadInputError` at a value that the run cannot do without and that cannot be read.
    """
    builder = _Builder(records, layout, reading, like)
    builder.read_roles()
    if not items:
        if not records.tool:
            builder.read_home_made()
        builder.apply_conditions()
    if need_id:
        builder.identify()
    result_fields = builder.read_fields(items=items)
    table = builder.table
    is_judged = not records.tool and accounts.is_model_graded(table, builder.origins)
    return Run(
        in_order(builder.columns),
        table.name,
        records.tool or table.format,
        origins=builder.origins,
        role_fields={} if records.tool else builder.paths,
        doubts=tuple(doubt.at(table.name) for doubt in unsettled(builder.doubts, reading)),
        declared_lower=builder.declared_lower,
        mapped=frozenset(builder.mapped),
        rescaled=frozenset(builder.rescaled),
        result_fields=result_fields,
        header=table.header,
        task=records.task,
        model_graded=records.model_graded or is_judged,
    )


class _Builder:
    """Converts fields to a run's columns, and gathers their origins and doubts."""

    def __init__(self, records: Records, layout: Layout, reading: Reading, like: Precedent) -> None:
        self.records, self.layout, self.reading, self.like = records, layout, reading, like
        self.paths = {role: column.path for role, column in layout.items() if column.path}
        self.mapped = {role for role, column in layout.items() if column.by == "option"}
        self.table = records.table
        for path in self.paths.values():
            if path not in self.table.columns:
                self.table = reach(self.table, path)[0]
        self.rules = conditions_of(reading)
        self.columns: dict[str, pl.Series] = {}
        self.origins: dict[str, str] = {}
        self.doubts = [*self.table.doubts]
        self.declared_lower: dict[str, bool] = {}
        self.rescaled: set[str] = set()
        self.used = {column.path for column in records.declared.values()} - records.results
        """The columns that do not become fields."""
        self.no_axes = set(records.results)
        self.comma_is_decimal = {";": True, ",": False}.get(self.table.separator or "")

    def put(self, column: str, values: pl.Series, origin: str) -> None:
        self.columns[column], self.origins[column] = values, origin

    def note(self, kind: str, cause: str, rows: pl.Series) -> None:
        """Add a note if it concerns any row."""
        if count := int(rows.sum()):
            place = f"{self.table.name} ({counted(count, 'row')})"
            self.doubts.append(resolved(kind, cause, at=place))

    def read_roles(self) -> None:
        for role, name in self.paths.items():
            column, place = COLUMN_OF.get(role, role), self.layout[role]
            if role == "score" and "passed" in self.paths:
                continue
            if place.by == "tool" and is_result(role):
                read = self.read_grades(role, name)
            else:
                read = self.read_role(role, name)
            if read is None:
                continue
            self.account_for(role, name)
            if read.count() or column in KEPT_WHEN_BLANK or is_result(column):
                self.put(column, read, place.origin or name)
            if place.lower_is_better is not None:
                self.declared_lower[column] = place.lower_is_better
        for role in [role for role in self.columns if role.startswith(REASON)]:
            if self.records.tool and role.replace(REASON, CHECK, 1) not in self.columns:
                del self.columns[role], self.origins[role]
        if self.records.is_export:
            self.note_ungraded()

    def account_for(self, role: str, name: str) -> None:
        """Decide whether a role's column is a field as well, and then whether it may be an axis."""
        by = self.layout[role].by
        is_account = role in spellings.ACCOUNTS or role.startswith(REASON)
        if by == "option" and self.records.tool:
            if role in ("passed", "score"):
                self.no_axes.add(name)
        elif by == "tool":
            if self.records.is_export and role.startswith(CHECK) and name not in self.used:
                self.no_axes.add(name)
            if name not in self.no_axes:
                self.used.add(name)
        elif is_account and by != "option":
            self.no_axes.add(name)
        elif role == "input" and bare(name) in spellings.LAST_INPUTS:
            self.no_axes.add(name)
            if by != "option":
                self.doubts.append(resolved("input", f'"{one_line(name)}" is read as the input'))
        elif role != "cluster" and (role, bare(name)) != ("expected", "label"):
            self.used.add(name)

    def read_grades(self, role: str, name: str) -> pl.Series | None:
        """A tool's grades. None if they are labels or on another scale, and so stay a field."""
        texts = self.table.column(name)
        grades = cells.grades(texts, comma_is_decimal=bool(self.comma_is_decimal))
        if grades is None or not grades.is_between(-ROUNDING, 1 + ROUNDING).all():
            self.doubts.append(only_labels(name) if grades is None else off_scale(name))
            self.used.discard(name)
            self.no_axes.add(name)
            return None
        if cells.are_verdicts(filled(texts)):
            self.declared_lower[role] = False
        return grades.clip(0, 1)

    def note_ungraded(self) -> None:
        lacking = [grades.is_null() for c, grades in self.columns.items() if c.startswith(CHECK)]
        went_through = self.columns.get("error", blanks(len(self.table))).is_null()
        if lacking:
            rows = pl.select(pl.any_horizontal(lacking) & went_through).to_series()
            self.note("unscored", "a check with no grade is left unscored", rows)

    def read_role(self, role: str, name: str) -> pl.Series | None:
        """None if the field is left out, which a doubt then accounts for."""
        texts, convert = self.texts_of(role, name), partial(self.convert, role)
        with self.reading_field(name, texts, role):
            try:
                return convert(texts)
            except cells.UnreadableError as error:
                is_needed = not self.is_optional(role, name)
                read = unreadable.with_gaps(convert, role, texts, error, is_needed=is_needed)
                if read is not None:
                    self.doubts.append(unreadable.cells_lost(self.table, name, error.row))
                elif is_needed:
                    raise
                elif not self.is_unused(role, name):
                    self.doubts.append(unreadable.column_lost(self.table, role, name, error))
                return read

    def texts_of(self, role: str, name: str) -> pl.Series:
        """A field's text, with what other fields say in its place."""
        texts = self.table.column(name)
        if self.layout[role].by in ("option", "tool") or role == "input" or role not in SPELLINGS:
            return texts
        for other, column in self.table.columns.items():
            if role == "error" and (order := rank(role, other)) and order[1] < 2:
                texts = cells.errors(texts).fill_null(column)  # a request failed if any says so
            elif name.startswith(f"{other}.") and rank(role, other):  # text, or an envelope
                texts = texts.fill_null(cells.either(column.str.contains(r"^\[?\{"), None, column))
        return texts

    @contextmanager
    def reading_field(self, name: str, texts: pl.Series, role: str) -> Iterator[None]:
        """Raise an unreadable value as a `BadInputError` that has its place and a remedy."""
        try:
            yield
        except cells.UnreadableError as error:
            start = f"{self.table.place(error.row)}: {one_line(name)}"
            cause, hints = str(error), []
            is_scale_new = self.like.incumbent and not self.reading.score_range
            if cells.formula_errors(texts)[error.row]:
                cause, role = "is a formula's error; mend the formula, and save the file again", ""
            elif isinstance(error, cells.OutOfScaleError) and is_scale_new:
                cause, role = (
                    (
                        "is outside 0 to 1, unlike the incumbent's results; write both runs on one "
                        "scale, and give that with --score-range LOW,HIGH"
                    ),
                    "",
                )
            elif role == "repeat":
                hints = [column_hint("repeat", "", "it does not number the repeats")]
            raise MappingError(f"{start} {cause}", role=role, hints=hints) from None

    def is_optional(self, role: str, name: str) -> bool:
        if role in self.mapped:
            return False
        if role in MEASURES or self.is_unused(role, name):
            return True
        if role.startswith(CHECK):
            overall = {"passed", "score"} & self.paths.keys() or self.reading.pass_when
            return bool(overall) and bare(name.partition(".")[0]) in spellings.SCORE_GROUPS
        return role == "repeat" and bare(name) != "repeat"

    def is_unused(self, role: str, name: str) -> bool:
        """A result that the incumbent does not have, or a grade that --pass-when reads instead."""
        column, incumbent = COLUMN_OF.get(role, role), self.like.incumbent
        rule = self.rules.get("passed")
        if rule and role.startswith(CHECK) and self.table.find(rule.field) == name:
            return True
        if incumbent is None or not is_result(column):
            return False
        return name_key(column) not in map(name_key, incumbent.results)

    def convert(self, role: str, texts: pl.Series) -> pl.Series:
        if role == "passed" or is_result(role):
            return self.results(role, texts)
        is_tools = self.layout[role].by == "tool"
        if role == "tool_calls":
            return tool_calls(texts)
        is_text = ROLES.get(COLUMN_OF.get(role, role), pl.String) == pl.String
        if is_text and is_tools and not self.records.is_export:
            return texts
        match role:
            case "output":
                return texts
            case "input" | "expected" if not is_tools:
                blank = texts.str.len_bytes() == 0
                return cells.either(blank, None, texts) if blank.any() else texts
            case "id" | "cluster" | "validator_version":
                return cells.identifiers(texts)
            case "transcript":
                return transcripts(texts)
            case "error":
                return cells.errors(texts)
            case "refused":
                return cells.flags(texts, text_is_true=bare(self.paths[role]).endswith("refusal"))
            case "repeat" if role in self.mapped and not _are_counts(texts):
                return filled(texts).rank("dense").cast(pl.Int64)
            case "attempt" | "repeat":
                return cells.counters(texts)
            case "timestamp":
                return timestamps(texts)
        if is_text:
            return filled(texts)
        unit = role.rpartition("_")[2]
        amounts = cells.amounts(texts, unit, comma_is_decimal=self.comma_is_decimal)
        return amounts * 1000 if role == "latency_s" else amounts

    def results(self, role: str, texts: pl.Series) -> pl.Series:
        column, incumbent = COLUMN_OF.get(role, role), self.like.incumbent
        scale = None if self.layout[role].by == "tool" else self.reading.score_range
        is_lower = is_named(column, self.paths[role], self.reading.lower_is_better)
        if incumbent:
            is_lower |= name_key(column) in map(name_key, incumbent.lower_is_better)
        is_scaled = role == "score"
        if scale and not is_scaled and name_key(column) in self.like.rescaled:
            # Values that are all within 0 to 1 may be on no other scale. Whole ones are taken to
            # be, where that can only count against the run.
            numbers = texts.cast(pl.Float64, strict=False)
            would_gain = is_lower and scale[0] < 1
            may_be_unit = would_gain or (numbers % 1 > 0).any()
            is_scaled = not (may_be_unit and numbers.is_between(0, 1).all())
        scores, rescaled = cells.results(
            texts,
            scale,
            always_scale=is_scaled,
            comma_is_decimal=self.comma_is_decimal is not False,
            worst=float(is_lower),
        )
        if rescaled:
            self.rescaled.add(column)
        if cells.are_verdicts(texts):
            self.declared_lower[column] = False
        return scores

    def read_home_made(self) -> None:
        """Read what a home-made file says in no one field of a role."""
        if "error" not in self.mapped:
            self.read_failed_requests()
        if "input_tokens" not in self.mapped:
            self.add_cache_to_input()
        if "latency_ms" not in self.columns and not {"latency_ms", "latency_s"} & self.mapped:
            self.read_unitless_latency()
        self.doubts += unreadable.crowded_doubts(self.table)
        may_differ = self.reading.prompts_differ or self.reading.unpaired
        if self.origins.get("transcript", "") == self.origins.get("input") and not may_differ:
            # The model's own turns would make each item another one in the other run.
            cause = f'"{one_line(self.origins["input"])}" is the transcript, and not the input'
            self.doubts.append(resolved("transcript", cause))
            if "id" in self.columns:
                del self.columns["input"], self.origins["input"]
            else:
                self.columns["input"] = openings(self.columns["input"])

    def read_failed_requests(self) -> None:
        """A status or result of "error" is an error, though no field is called that."""
        for name, texts in self.table.columns.items():
            if bare(name) == "status" or name == self.paths.get("passed"):
                said = texts.drop_nulls().unique()
                failures = said.filter(cells.words(said).is_in(cells.ERROR_WORDS))
                if len(failures):
                    found = cells.either(~texts.is_in(failures.implode()), None, texts)
                    errors = self.columns.get("error", found)
                    origin = (
                        self.origins["error"] if errors is not found and errors.count() else name
                    )
                    self.put("error", errors.fill_null(found), origin)

    def add_cache_to_input(self) -> None:
        """Anthropic's input_tokens leaves out what was read from the cache or written to it."""
        origin = self.origins.get("input_tokens", "")
        for part in ("cache_read_input_tokens", "cache_creation_input_tokens"):
            name = origin[: origin.rfind(".") + 1] + part
            if name in self.table.columns and bare(origin.rpartition(".")[2]) == "inputtokens":
                cached = self.table.columns[name].cast(pl.Float64, strict=False)
                self.columns["input_tokens"] += cached.fill_nan(0).fill_null(0)
                self.origins["input_tokens"] += f" + {name}"

    def read_unitless_latency(self) -> None:
        """A plain `latency` is read if its every value has its unit, as in 1.02s and 850 ms."""
        names = filter(spellings.is_unitless_latency, self.table.columns)
        found = {name: self.table.columns[name] for name in names if name not in self.used}
        for name, texts in found.items():
            if len(found) == 1 and (read := milliseconds(texts)) is not None:
                self.put("latency_ms", read, name)
                cause = f'"{one_line(name)}" is the latency, in the units that it gives'
                self.doubts.append(resolved("latency", cause))
            elif texts.str.contains(r"^\s*[0-9]").any():
                self.doubts.append(unreadable.no_unit(name))

    def apply_conditions(self) -> None:
        """Apply --refused-when, --pass-when and each --check."""
        for role, rule in self.rules.items():
            if role == "refused":
                self.apply_refusals(rule)
                continue
            column = COLUMN_OF.get(role, role)
            self.put(column, self.apply(role, rule), str(rule))
            self.rescaled.discard(column)
            self.declared_lower[column] = rule.lower_is_better

    def apply_refusals(self, rule: Condition) -> None:
        """The rule adds to a tool's flags, and to any in a run whose incumbent is read by it."""
        recorded, incumbent = self.columns.get("refused"), self.like.incumbent
        by_rule = incumbent and incumbent.origins.get("refused") == str(rule)
        if recorded is not None and self.layout["refused"].by != "tool" and not by_rule:
            name = one_line(self.origins["refused"])
            cause = f'refusals are recorded in "{name}", so --refused-when was not applied'
            self.doubts.append(resolved("refusals", cause))
            return
        refused = self.apply("refused", rule).fill_null(0) == 1
        if recorded is not None:
            refused |= recorded.fill_null(False)
        self.put("refused", refused, str(rule))

    def apply(self, role: str, condition: Condition) -> pl.Series:
        self.table, name = self.table.reach(condition.field)
        if name is not None:
            texts = self.table.columns[name]
        elif (column := COLUMN_OF.get(condition.field, condition.field)) in self.columns:
            name, texts = condition.field, self.columns[column].cast(pl.String)
        else:
            raise no_such_field(self.table, role, condition.field, condition.option)
        self.no_axes.add(name)
        # A failed formula is no grade: it would pass a rule such as `grade != bad`.
        is_grade = role != "refused" and name not in ("output", self.paths.get("output"))
        if is_grade and "#" not in condition.value and (lost := cells.formula_errors(texts)).any():
            texts = cells.either(lost, None, texts)
            self.doubts.append(unreadable.cells_lost(self.table, name, lost.arg_true()[0]))
        with self.reading_field(name, texts, ""):
            return condition.grades(texts, comma_is_decimal=self.comma_is_decimal)

    def identify(self) -> None:
        """Give each row an id. Without one, a row is known by its input."""
        none = blanks(len(self.table))
        ids, inputs = (self.columns.get(role, none) for role in ("id", "input"))
        name = self.origins.get("id") or self.origins.get("input")
        if name is None:
            raise MappingError(
                f"{self.table.name}: no field is the id, and there is no input to pair rows by",
                role="id",
                fields=self.table.columns,
            )
        is_export = self.records.is_export
        if ids is none or (is_export and ids.has_nulls() and "id" not in self.mapped):
            origin = name if ids.count() else DIGEST_OF + self.origins.get("input", name)
            ids = ids.fill_null(digests(inputs))
            if is_export:
                ids = told_apart(ids, self.columns.get("expected", none))
            self.put("id", ids, origin)
        if ids.has_nulls():
            place = self.table.place(ids.is_null().arg_true()[0])
            raise MappingError(
                f"{place}: {one_line(name)} is blank, so the row cannot be paired", role="id"
            )
        if is_export and "repeat" not in self.layout:
            # An id of the user's choosing may not tell the items apart.
            keys = pl.DataFrame({"id": ids, "input": inputs if "id" in self.mapped else none})
            repeats = keys.select(pl.int_range(1, pl.len() + 1).over("id", "input")).to_series()
            if (repeats > 1).any():
                self.put("repeat", repeats, "the order of an item's rows")
                self.note("repeats", "an item that comes again is read as a repeat", repeats > 1)

    def read_fields(self, *, items: bool) -> frozenset[str]:
        """Add every other field, and return those that describe the answer."""
        taken = [] if self.records.tool else [self.origins.get(r, "") for r in ("output", "score")]
        results = set()
        for name, texts in self.table.columns.items():
            if name in self.used or any(path.startswith(f"{name}.") for path in taken):
                continue
            column = cells.tags_or_labels(texts, comma_is_decimal=bool(self.comma_is_decimal))
            if not column.count():
                continue
            field = FIELD + (name.removeprefix(FIELD) if self.records.tool else name)
            self.columns[field] = column
            if self.records.tool:
                is_answers = self.records.is_export and looks_like_result(name.rpartition(".")[2])
            else:
                is_answers = _describes_answer(name, texts, items=items)
            if is_answers or name in self.no_axes:
                results.add(field)
        return frozenset(results)


def _describes_answer(name: str, texts: pl.Series, *, items: bool) -> bool:
    if texts.str.starts_with("[").all() and texts.str.contains(MARKS).all():
        return True
    if bare(name) in ("label", "grade"):  # in an items file: the class, and the school year
        return not items
    return looks_like_result(name) or bool(roles_named(name) - {"id", "input", "cluster", "split"})


def _are_counts(texts: pl.Series) -> bool:
    return filled(texts).str.contains(r"^[0-9]+(\.0)?$").all()
