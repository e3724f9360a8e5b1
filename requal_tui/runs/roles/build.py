"""Builds a run from a table whose fields have been given their roles."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.doubts import resolved
from requal_tui.errors import BadInputError
from requal_tui.runs import spellings
from requal_tui.runs.frame import CHECK, FIELD, REASON, ROLES, Run
from requal_tui.runs.matching.format_1 import released_matching
from requal_tui.runs.matching.unicode_form import touched
from requal_tui.runs.messages import openings, tool_calls, transcripts
from requal_tui.runs.roles import accounts, unreadable
from requal_tui.runs.roles.assign import MEASURES, Roles, no_such_field
from requal_tui.runs.roles.direction import is_named
from requal_tui.runs.roles.hints import column_option, result_hints
from requal_tui.runs.roles.mapping import MappingError, likely_id
from requal_tui.runs.roles.precedent import NO_PRECEDENT, Precedent
from requal_tui.runs.sources.common.ids import DIGEST_OF, digests
from requal_tui.runs.spellings import bare, looks_like_result, roles_named
from requal_tui.runs.table import filled
from requal_tui.runs.values import cells as values
from requal_tui.runs.values.conditions import Condition, conditions_of
from requal_tui.runs.values.times import milliseconds, timestamps
from requal_tui.text import one_line

COLUMN_OF = {"passed": "score", "latency_s": "latency_ms"}
KEPT_WHEN_BLANK = ("id", "output", "score", "error", "tool_calls")
ALSO_FIELDS = ("cluster",)
MARKS = r"(?i)^\[(true|false|[, ])*\]$"
"""A list of passes and fails, which is nothing to slice by."""


class Builder:
    """Converts fields to a run's columns, and gathers their origins and doubts."""

    def __init__(self, roles: Roles, reading: Reading, precedent: Precedent) -> None:
        self.roles, self.reading, self.table = roles, reading, roles.table
        self.precedent = precedent
        self.columns: dict[str, pl.Series] = {}
        self.origins: dict[str, str] = {}
        self.doubts = [*roles.table.doubts, *roles.doubts]
        self.declared_lower: dict[str, bool] = {}
        self.used: set[str] = set()
        self.tested: set[str] = set()
        self.rescaled: set[str] = set()
        separator = roles.table.separator
        self.comma_is_decimal = {";": True, ",": False}.get(separator or "")

    @property
    def is_scale_new(self) -> bool:
        """Whether this is a candidate whose incumbent needed no --score-range."""
        return self.precedent.results is not None and self.reading.score_range is None

    @contextmanager
    def reading_field(self, name: str, texts: pl.Series, *, hints: bool = False) -> Iterator[None]:
        try:
            yield
        except values.UnreadableError as error:
            value = f'"{one_line(texts[error.row] or "", 40)}"'
            tried, cause = result_hints(name, texts) if hints else [], str(error)
            if values.formula_errors(texts)[error.row]:
                tried, cause = [], "is a formula's error; mend the formula, and save the file again"
            elif isinstance(error, values.OutOfScaleError) and self.is_scale_new:
                tried, cause = (
                    [],
                    (
                        "is outside 0 to 1, unlike the incumbent's results; write both runs on one "
                        "scale, and give that with --score-range LOW,HIGH"
                    ),
                )
            elif name == self.roles.fields.get("repeat"):
                cause += f"; if it does not number the repeats, pass {column_option('repeat', '')}"
            lines = [f"{self.table.place(error.row)}: {one_line(name)}: {value} {cause}"]
            lines += [f"Try: {hint}" for hint in tried]
            quoted = [value, *(str(hint) for hint in tried if "--pass-when" in str(hint))]
            raise BadInputError("\n".join(lines), values=quoted) from None

    def read_roles(self) -> None:
        for role, name in self.roles.fields.items():
            if role == "score" and "passed" in self.roles.fields:
                continue
            texts, column = self.table.columns[name], COLUMN_OF.get(role, role)
            with self.reading_field(name, texts, hints=column == "score"):
                read = self.read_role(role, name)
            if read is None:
                continue
            if role == "input" and bare(name) in spellings.LAST_INPUTS:
                self.tested.add(name)  # still a field, but never picked as an axis
                if role not in self.roles.mapped:
                    cause = f'"{one_line(name)}" is read as the input'
                    self.doubts.append(resolved("input", cause, rereads=True))
            elif role not in ALSO_FIELDS and (role, bare(name)) != ("expected", "label"):
                self.used.add(name)
            if read.count() or column in KEPT_WHEN_BLANK or role.startswith(CHECK):
                self.columns[column], self.origins[column] = read, name

    def read_role(self, role: str, name: str) -> pl.Series | None:
        """None if the field is left out, which a doubt then accounts for."""
        texts, convert = self.table.columns[name], partial(self.convert, role)
        try:
            return convert(texts)
        except values.UnreadableError as error:
            is_needed = not self.is_optional(role, name)
            read = unreadable.with_gaps(convert, role, texts, error, is_needed=is_needed)
            if read is not None:
                # Format 1 left out an optional column like this, and refused a needed one.
                lost = unreadable.cells_lost(self.table, name, error.row, rereads=not is_needed)
                self.doubts.append(lost)
            elif is_needed:
                raise
            elif not self.is_unused(role, name):
                self.doubts.append(unreadable.column_lost(self.table, role, name, error))
            return read

    def is_optional(self, role: str, name: str) -> bool:
        if role in self.roles.mapped:
            return False
        if role in MEASURES or self.is_unused(role, name):
            return True
        if role.startswith(CHECK):
            overall = {"passed", "score"} & self.roles.fields.keys() or self.reading.pass_when
            return bool(overall) and bare(name.partition(".")[0]) in spellings.SCORE_GROUPS
        return role == "repeat" and bare(name) != "repeat"

    def is_unused(self, role: str, name: str) -> bool:
        """A result that the incumbent does not have, or a grade that --pass-when reads instead."""
        column, known = COLUMN_OF.get(role, role), self.precedent.results
        if column != "score" and not column.startswith(CHECK):
            return False
        rule = conditions_of(self.reading).get("passed")
        is_grade = bare(name.partition(".")[0]) in spellings.SCORE_GROUPS | spellings.CHECK_GROUPS
        if rule and is_grade and self.table.find(rule.field) == name:
            return True
        return known is not None and bare(column) not in known

    def results(self, role: str, texts: pl.Series) -> pl.Series:
        column, name = COLUMN_OF.get(role, role), self.roles.fields[role]
        is_scaled = bare(column) in self.precedent.rescaled
        is_lower = bare(column) in self.precedent.lower
        is_lower |= is_named(column, name, self.reading.lower_is_better)
        if is_scaled and role != "score":
            # Values that are all within 0 to 1 may be on no other scale. Whole ones are taken to
            # be, where that can only count against the run.
            numbers = texts.cast(pl.Float64, strict=False)
            helps = is_lower and self.reading.score_range and self.reading.score_range[0] < 1
            is_scaled = not (numbers.is_between(0, 1).all() and (helps or (numbers % 1 > 0).any()))
        scores, rescaled = values.results(
            texts,
            self.reading.score_range,
            always_scale=role == "score" or is_scaled,
            comma_is_decimal=self.comma_is_decimal is not False,
            worst=float(is_lower),
        )
        if rescaled:
            self.rescaled.add(column)
        if values.are_verdicts(texts):
            self.declared_lower[column] = False
        return scores

    def errors(self, texts: pl.Series) -> pl.Series:
        errors = values.errors(texts)
        well = values.says_all_is_well(errors)
        if not well.any():
            return errors
        cause = f'"{one_line(self.roles.fields["error"])}" is no error where it says there was none'
        self.doubts.append(resolved("errors", cause, rereads=True))
        return values.either(well, None, errors)

    def convert(self, role: str, texts: pl.Series) -> pl.Series:
        if role in ("passed", "score") or role.startswith(CHECK):
            return self.results(role, texts)
        if role == "reason" or role.startswith(REASON):
            return filled(texts)
        match role:
            case "transcript":
                return transcripts(texts)
            case "output":
                return texts
            case "input" | "expected":
                blank = texts.str.len_bytes() == 0
                return values.either(blank, None, texts) if blank.any() else texts
            case "id" | "cluster" | "validator_version":
                return values.identifiers(texts)
            case "model" | "split":
                return filled(texts)
            case "error":
                return self.errors(texts)
            case "refused":
                return values.flags(
                    texts, text_is_true=bare(self.roles.fields[role]).endswith("refusal")
                )
            case "tool_calls":
                return tool_calls(texts)
            case "attempt":
                return values.counters(texts)
            case "repeat":
                return _repeats(texts, by_name="repeat" in self.roles.mapped)
            case "timestamp":
                return timestamps(texts)
        unit = role.rpartition("_")[2]
        amounts = values.amounts(texts, unit, comma_is_decimal=self.comma_is_decimal)
        return amounts * 1000 if role == "latency_s" else amounts

    def apply(self, role: str, condition: Condition) -> pl.Series:
        self.table, name = self.table.reach(condition.field)
        if name is not None:
            texts = self.table.columns[name]
        elif (column := COLUMN_OF.get(condition.field, condition.field)) in self.columns:
            name, texts = condition.field, self.columns[column].cast(pl.String)
        else:
            raise no_such_field(self.table, role, condition.field, condition.option)
        self.tested.add(name)
        # A failed formula is no grade: it would pass a rule such as `grade != bad`.
        is_grade = role == "passed" and name not in ("output", self.origins.get("output"))
        if is_grade and "#" not in condition.value and (lost := values.formula_errors(texts)).any():
            texts, row = values.either(lost, None, texts), lost.arg_true()[0]
            self.doubts.append(unreadable.cells_lost(self.table, name, row, rereads=True))
        with self.reading_field(name, texts):
            if role.startswith(CHECK):
                return condition.grades(texts, comma_is_decimal=self.comma_is_decimal)
            holds = condition.holds(texts, comma_is_decimal=self.comma_is_decimal)
        if not condition.value.isascii() or touched(texts).any():
            with released_matching():
                before = condition.holds(texts, comma_is_decimal=self.comma_is_decimal)
            if not before.equals(holds):
                cause = f"{condition.option} matches accents however they are encoded"
                self.doubts.append(resolved("unicode_form", cause, rereads=True))
        return holds

    def apply_conditions(self, signal: pl.Series | None = None) -> None:
        """Apply --pass-when and --refused-when. The latter adds to `signal`, a harness's flags."""
        conditions = conditions_of(self.reading)
        rule = conditions.get("refused")
        if rule and "refused" in self.columns and self.precedent.refused_by_rule:
            signal = self.columns.pop("refused")
            cause = "--refused-when adds to the recorded refusals, as the incumbent is read by it"
            self.doubts.append(resolved("refusals", cause, rereads=True))
        if rule and "refused" in self.columns:
            name = one_line(self.origins["refused"])
            cause = f'refusals are recorded in "{name}", so --refused-when was not applied'
            self.doubts.append(resolved("refusals", cause))
        elif rule:
            refused = self.apply("refused", rule).fill_null(False)
            self.columns["refused"] = (
                refused if signal is None else refused | signal.fill_null(False)
            )
            self.origins["refused"] = str(rule)
        if rule := conditions.get("passed"):
            self.columns["score"] = self.apply("passed", rule).cast(pl.Float64)
            self.origins["score"] = str(rule)
            self.rescaled.discard("score")
            self.declared_lower["score"] = False
        for role, rule in conditions.items():
            if role.startswith(CHECK):
                self.columns[role], self.origins[role] = self.apply(role, rule), str(rule)
                self.declared_lower[role] = rule.lower_is_better

    def read_failed_requests(self) -> None:
        """A status or result of "error" is an error, though no field is called that."""
        for name, texts in self.table.columns.items():
            if bare(name) == "status" or name == self.roles.fields.get("passed"):
                said = texts.drop_nulls().unique()
                failed = texts.is_in(
                    said.filter(values.words(said).is_in(values.ERROR_WORDS)).implode()
                )
                if failed.any() and "error" not in self.roles.mapped:
                    found = values.either(failed, texts, texts.clear(len(texts)))
                    self.columns["error"] = self.columns.get("error", found).fill_null(found)
                    self.origins.setdefault("error", name)

    def add_cache_to_input(self) -> None:
        """Anthropic's input_tokens leaves out what was read from the cache or written to it."""
        origin = self.origins.get("input_tokens", "")
        if bare(origin.rpartition(".")[2]) != "inputtokens" or "input_tokens" in self.roles.mapped:
            return
        for part in ("cache_read_input_tokens", "cache_creation_input_tokens"):
            name = origin[: origin.rfind(".") + 1] + part
            if name in self.table.columns:
                cached = self.table.columns[name].cast(pl.Float64, strict=False)
                self.columns["input_tokens"] += cached.fill_nan(0).fill_null(0)
                self.origins["input_tokens"] += f" + {name}"

    def read_latency_with_units(self) -> None:
        """A plain `latency` whose every value has its unit, as in 1.02s and 850 ms."""
        if "latency_ms" in self.columns or {"latency_ms", "latency_s"} & self.roles.mapped:
            return
        names = [*filter(spellings.is_unitless_latency, self.roles.free())]
        if len(names) == 1 and (read := milliseconds(self.table.columns[names[0]])) is not None:
            self.columns["latency_ms"], self.origins["latency_ms"] = read, names[0]
            cause = f'"{one_line(names[0])}" is the latency, in the units that it gives'
            self.doubts.append(resolved("latency", cause, rereads=True))

    def read_accounts(self) -> None:
        """The transcript and the grader's reasons, unless the user has named them."""
        fields, settled = self.roles.fields, self.precedent.transcript
        found = accounts.find_reasons(self.table, fields)
        name = accounts.find_transcript(self.table, fields)
        if settled and settled in self.table.columns:
            name = settled
        is_input = name == fields.get("input")
        if name and not (is_input and (settled == "" or "input" in self.roles.mapped)):
            found["transcript"] = name
        for role, name in found.items():
            if role not in self.roles.mapped:
                read = self.convert(role, self.table.columns[name])
                if read.count():
                    self.columns[role], self.origins[role] = read, name
                    self.tested.add(name)
        may_differ = self.reading.prompts_differ or self.reading.unpaired
        if self.origins.get("transcript", "") == self.origins.get("input") and not may_differ:
            self._part_input_from_transcript()

    def _part_input_from_transcript(self) -> None:
        """The model's own turns would make each item another one in the other run."""
        cause = f'"{one_line(self.origins["input"])}" is the transcript, and not the input'
        self.doubts.append(resolved("transcript", cause, rereads=True))
        if "id" in self.columns:
            del self.columns["input"], self.origins["input"]
        else:
            self.columns["input"] = openings(self.columns["input"])

    def identify(self) -> None:
        if "id" not in self.columns:
            if "input" not in self.columns:
                raise MappingError(
                    f"{self.table.name}: no field is the id, and there is no input to pair rows by",
                    role="id",
                    columns=self.table.columns,
                    field=likely_id(self.table.columns),
                )
            self.columns["id"] = digests(self.columns["input"])
            self.origins["id"] = DIGEST_OF + self.origins["input"]
            name = self.origins["input"]
        else:
            name = self.origins["id"]
        if self.columns["id"].has_nulls():
            place = self.table.place(self.columns["id"].is_null().arg_true()[0])
            raise BadInputError(f"{place}: {one_line(name)} is blank, so the row cannot be paired")

    def read_fields(self, *, items: bool) -> frozenset[str]:
        """Adds every other field, and returns those that describe the answer."""
        taken = [self.origins.get(role, "") for role in ("output", "score")]
        results = set()
        for name, texts in self.table.columns.items():
            if name in self.used or any(path.startswith(f"{name}.") for path in taken):
                continue
            column = values.tags_or_labels(texts, comma_is_decimal=self.table.separator == ";")
            if column.count():
                self.columns[FIELD + name] = column
                marks = texts.str.starts_with("[").all() and texts.str.contains(MARKS).all()
                if marks or name in self.tested or _describes_answer(name, items=items):
                    results.add(FIELD + name)
        return frozenset(results)


def _describes_answer(name: str, *, items: bool) -> bool:
    if bare(name) in ("label", "grade"):  # in an items file: the class, and the school year
        return not items
    return looks_like_result(name) or bool(roles_named(name) - {"id", "input", "cluster", "split"})


def _repeats(texts: pl.Series, *, by_name: bool) -> pl.Series:
    if by_name and not filled(texts).str.contains(r"^[0-9]+(\.0)?$").all():
        return filled(texts).rank("dense").cast(pl.Int64)
    return values.counters(texts)


def in_order(columns: dict[str, pl.Series]) -> pl.DataFrame:
    """Roles, then checks and their reasons, then fields."""
    names = [role for role in ROLES if role in columns]
    names += [
        name for prefix in (CHECK, REASON, FIELD) for name in columns if name.startswith(prefix)
    ]
    return pl.DataFrame([columns[name].alias(name) for name in names])


def build(
    roles: Roles,
    reading: Reading,
    precedent: Precedent = NO_PRECEDENT,
    *,
    items: bool = False,
    need_id: bool = True,
) -> Run:
    """The rows as they come: attempts and repeats are not yet numbered from 1, nor unique."""
    builder = Builder(roles, reading, precedent)
    builder.read_roles()
    if not items:
        builder.read_failed_requests()
        builder.add_cache_to_input()
        builder.apply_conditions()
        builder.read_accounts()
        builder.read_latency_with_units()
        builder.doubts += unreadable.fields_left_out(roles, timed="latency_ms" in builder.columns)
    if need_id:
        builder.identify()
    result_fields = builder.read_fields(items=items)
    return Run(
        in_order(builder.columns),
        roles.table.name,
        roles.table.format,
        origins=builder.origins,
        role_fields=roles.fields,
        doubts=tuple(builder.doubts),
        declared_lower=builder.declared_lower,
        mapped=frozenset(roles.mapped),
        rescaled=frozenset(builder.rescaled),
        result_fields=result_fields,
        model_graded=not items and accounts.is_model_graded(builder.table, builder.origins),
    )
