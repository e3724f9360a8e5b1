"""A platform's export as a run. A reader says where things are, and the rules are here."""

import re
from collections.abc import Mapping

import polars as pl

from requal_tui.doubts import Doubt, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.frame import CHECK, FIELD, REASON, ROLES, Run
from requal_tui.runs.ids import DIGEST_OF, digests, told_apart
from requal_tui.runs.messages import tool_calls
from requal_tui.runs.sources.common import objects
from requal_tui.runs.sources.common.grades import Graded, as_numbers
from requal_tui.runs.sources.common.rows import prose_fields, read_as, within_unit
from requal_tui.runs.spellings import looks_like_result, roles_named
from requal_tui.runs.table import Table, blanks, filled
from requal_tui.runs.unscored import off_scale, only_labels
from requal_tui.runs.values import cells as values
from requal_tui.text import counted, listed, one_line

INDEX = r"column 1|Unnamed: 0(\.\d+)?|index|__index_level_0__|"
"""What pandas' index is called, once saved."""
TOTAL = r"(?i)^\W*((grand )?totals?|average|avg|mean|sum)\W*$"
COLUMN_OF = {"latency_s": "latency_ms", "passed": "score"}
ADDED_ROLES = ("id", "passed", "model", "error", "cluster", "latency_ms", "latency_s", "cost")
"""What people add to an export in a column of their own."""


class Export:
    """Gathers a table's roles, grades and fields. A column that no reader takes is a field."""

    def __init__(self, table: Table, format_name: str) -> None:
        if not len(table):
            raise BadInputError(f"{table.name}: a {format_name} file with no results in it")
        self.table, self.format = table, format_name
        self.roles: dict[str, pl.Series] = {}
        self.origins: dict[str, str] = {}
        self.grades: dict[str, Graded] = {}
        self.fields: dict[str, pl.Series] = {}
        """What describes the item."""
        self.results: dict[str, pl.Series] = {}
        """What describes the answer."""
        self.doubts: list[Doubt] = list(table.doubts)
        self.model_graded = False
        self._left = dict(table.columns)
        self.ignore(INDEX)

    def ignore(self, pattern: str) -> None:
        """Leave out the columns with such a name, and those nested in them."""
        named = re.compile(rf"({pattern})(\..*)?", re.DOTALL)
        self._left = {name: c for name, c in self._left.items() if not named.fullmatch(name)}

    def take(self, **names: str) -> None:
        """Give each role the column of that name, if there is one."""
        for role, name in names.items():
            texts = self.table.column(name)
            if parts := objects.under(self.table, name):
                texts = texts.fill_null(objects.joined(parts, len(texts)))
            if name in self.table.columns or parts:
                self.put(role, texts, name)
                self.ignore(re.escape(name))

    def put(self, role: str, texts: pl.Series, origin: str) -> None:
        try:
            column = self._convert(role, texts)
        except values.UnreadableError as error:
            value = f'"{one_line(texts[error.row] or "", 40)}"'
            raise BadInputError(
                f"{self.table.place(error.row)}: {one_line(origin)}: {value} {error}",
                values=[value],
            ) from None
        if column.count() or role in ("id", "error", "passed"):
            role = COLUMN_OF.get(role, role)
            self.roles[role], self.origins[role] = column, origin

    def describe(self, group: str, *, without: str = "") -> dict[str, pl.Series]:
        """An object's members become fields, but for those whose key matches `without`."""
        parts = objects.members(self.table, group)
        parts = {k: c for k, c in parts.items() if not (without and re.match(without, k))}
        self.fields |= {f"{group}.{key}": column for key, column in parts.items()}
        self.ignore(re.escape(group))
        return parts

    def take_parts(self, role: str, group: str, parts: Mapping[str, pl.Series]) -> None:
        """Give a role the columns `group.KEY`, which also stay fields."""
        chosen = parts if role == "input" else objects.main_part(parts, role)
        origin = f"{group}.{next(iter(chosen)) if len(chosen) == 1 else '*'}"
        self.put(role, objects.joined(chosen, len(self.table)), origin)
        kept = self.fields if role == "input" and len(parts) > 1 else self.results
        for key, texts in parts.items():
            if role == "output" and "transcript" not in self.roles:
                found = objects.each_object(texts, objects.conversation)
                self.put("transcript", found, f"{group}.{key}")
            if f"{group}.{key}" != origin:
                kept[f"{group}.{key}"] = texts
        self.ignore(re.escape(group))

    def grade(self, name: str, field: str, *, reason: str = "", lower: bool | None = None) -> None:
        """The column `field` holds the check `name`, and `reason` its explanations."""
        reasons = self.table.columns.get(reason) if reason else None
        self.grades[name] = Graded(field, self.table.column(field), reasons, lower)
        self._left = {name: c for name, c in self._left.items() if name not in (field, reason)}

    def note(self, kind: str, cause: str, count: int) -> None:
        if count:
            place = f"{self.table.name} ({counted(count, 'row')})"
            self.doubts.append(resolved(kind, cause, at=place))

    def run(self, *, inputs_in: str | None = None, output_is_optional: bool = False) -> Run:
        """`inputs_in` is the group of fields that are parts of the input."""
        self._take_added_columns()
        if not output_is_optional:
            self._settle_output()
        kept = self._without_total()
        self._identify(kept)
        checks, lower = self._checks(kept)
        fields = {
            FIELD + name: values.tags_or_labels(texts, comma_is_decimal=self._decimal_comma)
            for name, texts in (self._left | self.fields | self.results).items()
            if filled(texts).count()
        }
        results = {FIELD + name for name in self.results} | prose_fields(fields, inputs_in)
        results |= {name for name in fields if looks_like_result(name.rpartition(".")[2])}
        columns = {role: self.roles[role] for role in ROLES if role in self.roles}
        frame = pl.DataFrame([c.alias(n) for n, c in (columns | checks | fields).items()])
        models = self.roles.get("model", blanks(0)).unique()
        return Run(
            frame.filter(kept),
            self.table.name,
            self.format,
            model=models[0] if len(models) == 1 else None,
            origins=self.origins,
            doubts=tuple(
                doubt.at(self.table.name) for doubt in (read_as(self.format), *self.doubts)
            ),
            declared_lower=lower,
            model_graded=self.model_graded,
            result_fields=frozenset(results & fields.keys()),
        )

    @property
    def _decimal_comma(self) -> bool:
        return self.table.separator == ";"

    def _convert(self, role: str, texts: pl.Series) -> pl.Series:
        match role:
            case "id" | "cluster":
                return values.identifiers(texts)
            case "input":
                return filled(objects.each_object(texts, objects.question).fill_null(texts))
            case "output":
                return texts
            case "error":
                return values.errors(texts)
            case "passed":
                return values.results(texts, None, always_scale=False, comma_is_decimal=None)[0]
            case "repeat":
                return values.counters(texts)
            case "tool_calls":
                return tool_calls(texts)
        if ROLES[COLUMN_OF.get(role, role)] == pl.String:
            return filled(texts)
        unit = role.rpartition("_")[2]
        amounts = values.amounts(texts, unit, comma_is_decimal=self._decimal_comma)
        return amounts * 1000 if role == "latency_s" else amounts

    def _take_added_columns(self) -> None:
        for name in [name for name in self._left if "." not in name]:
            named = roles_named(name)
            free = [r for r in ADDED_ROLES if r in named and COLUMN_OF.get(r, r) not in self.roles]
            if free:
                self.take(**{free[0]: name})
            elif named & {"passed", "score"} and name not in self.grades:
                self.grade(name, name)

    def _settle_output(self) -> None:
        """A blank is an empty answer, in any container, unless the request failed."""
        if (texts := self.roles.get("output")) is None:
            return
        said = objects.each_object(texts, objects.last_words)
        if said.count() and "transcript" not in self.roles:
            found = objects.each_object(texts, objects.conversation)
            self.put("transcript", found, self.origins["output"])
        # Where only some are reprs, the model wrote them, and they must not become valid JSON.
        if filled(texts).str.contains(r"^\[?\{'").all():
            said = said.fill_null(objects.each_object(texts, lambda value: value))
        texts = said.fill_null(texts).fill_null("")
        failed = self.roles.get("error", blanks(len(texts))).is_not_null()
        self.roles["output"] = values.either(failed & (texts == ""), None, texts)

    def _without_total(self) -> pl.Series:
        """Which rows are items: all but a last one with no output, under a word such as Total."""
        last = len(self.table) - 1
        kept = pl.repeat(True, last + 1, eager=True)
        cells = pl.Series([column[last] for column in self.table.columns.values()], dtype=pl.String)
        has_answer = any(self.roles[r][last] for r in ("output", "error") if r in self.roles)
        if self.table.format == "json" or has_answer or not cells.str.contains(TOTAL).any():
            return kept
        cause = "a row of totals was left out"
        self.doubts.append(resolved("totals", cause, at=self.table.place(last)))
        return kept.scatter(last, False)

    def _identify(self, kept: pl.Series) -> None:
        """A row with no id is known by its input, and a row that comes again is a repeat."""
        none = blanks(len(self.table))
        ids, inputs = self.roles.get("id", none), self.roles.get("input", none)
        if ids.has_nulls():
            by_input = digests(inputs)
            if not ids.count():
                self.origins["id"] = DIGEST_OF + self.origins.get("input", "the input")
            ids = told_apart(ids.fill_null(by_input), self.roles.get("expected", none))
        if (nameless := ids.is_null() & kept).any():
            place = self.table.place(nameless.arg_true()[0])
            raise BadInputError(f"{place}: the row has no id and no input, so it cannot be paired")
        self.roles["id"] = ids
        if "repeat" not in self.roles:
            keys = pl.DataFrame({"id": ids, "model": self.roles.get("model", none)})
            repeats = keys.select(pl.int_range(1, pl.len() + 1).over("id", "model")).to_series()
            if again := int((repeats > 1).sum()):
                self.roles["repeat"], self.origins["repeat"] = (
                    repeats,
                    "the order of an item's rows",
                )
                self.note("repeats", "an item that comes again is read as a repeat", again)

    def _checks(self, kept: pl.Series) -> tuple[dict[str, pl.Series], dict[str, bool]]:
        """The columns of checks and reasons, and the directions that are known."""
        if len(self.grades) > limits.MAX_KEYS:
            raise limits.too_many_checks(self.table.name)
        checks, reasons, lower = {}, {}, {}
        ungraded = ~kept
        for name, graded in self.grades.items():
            texts = values.either(~kept, None, graded.texts)
            self.results.setdefault(graded.field, texts)
            numbers = as_numbers(texts, comma_is_decimal=self._decimal_comma)
            if numbers is None or not within_unit(numbers):
                self.doubts.append((only_labels if numbers is None else off_scale)(graded.field))
                continue
            checks[CHECK + name], self.origins[CHECK + name] = numbers.clip(0, 1), graded.field
            ungraded |= numbers.is_null()
            if graded.reasons is not None and filled(graded.reasons).count():
                reasons[REASON + name] = filled(graded.reasons)
            if graded.lower is not None or values.are_verdicts(filled(texts)):
                lower[CHECK + name] = bool(graded.lower)
        ungraded &= kept & self.roles.get("error", blanks(len(kept))).is_null()
        self.note("unscored", "a check with no grade is left unscored", int(ungraded.sum()))
        if averaged := [name for name, graded in self.grades.items() if graded.averaged]:
            cause = f"an item has several grades for {listed(averaged)}, and their mean is taken"
            self.doubts.append(resolved("several_grades", cause))
        return checks | reasons, lower
