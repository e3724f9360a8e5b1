"""A run in the making, which converts the column of each role."""

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.errors import typed
from requal_tui.runs.frame import CHECK, REASON, ROLES, blanks, is_result
from requal_tui.runs.roles.assign import CHECK_VALUES, MEASURES, reach
from requal_tui.runs.roles.hints import ROUNDING, MappingError, column_hint, off_scale, only_labels
from requal_tui.runs.roles.plausibility import is_named
from requal_tui.runs.roles.settle import Precedent
from requal_tui.runs.spellings import (
    ACCOUNTS,
    GRADE_ROLES,
    LAST_INPUTS,
    SCORE_GROUPS,
    SPELLINGS,
    bare,
    is_remark,
    rank,
)
from requal_tui.runs.steps import tool_calls, transcripts
from requal_tui.runs.table import Layout, Records, column_of, filled
from requal_tui.runs.values import cells
from requal_tui.runs.values.conditions import conditions_of
from requal_tui.text import counted, one_line

KEPT_WHEN_BLANK = ("id", "output", "error", "tool_calls")
NO_CRITERION = ("timestamp", "repeat")
"""No criterion reads a timestamp, and without `repeat` rows that repeat are refused."""
COUNT = r"^[0-9]+(\.0)?$"


class RunDraft:
    """Converts fields to a run's columns, and gathers their origins and doubts."""

    def __init__(self, records: Records, layout: Layout, reading: Reading, like: Precedent) -> None:
        self.records, self.layout, self.reading, self.like = records, layout, reading, like
        self.paths = {role: place.path for role, place in layout.items() if place.path}
        self.mapped = {role for role, place in layout.items() if place.by == "option"}
        self.table = records.table
        for path in self.paths.values():
            self.table = reach(self.table, path)[0]
        self.rules = conditions_of(reading)
        self.columns: dict[str, pl.Series] = {}
        self.origins: dict[str, str] = {}
        self.doubts = [*self.table.doubts]
        self.declared_lower: dict[str, bool] = {}
        self.rescaled = set[str]()
        self.used = {place.path for place in records.declared.values()} - records.results
        """The columns that do not become fields."""
        self.no_axes = set(records.results)
        self.comma_is_decimal = {";": True, ",": False}.get(self.table.separator or "")

    def __getitem__(self, column: str) -> pl.Series:
        """Return a column of the run, which is all null if it has not been put."""
        return self.columns.get(column, blanks(len(self.table)))

    def put(self, column: str, values: pl.Series, origin: str) -> None:
        """Set a column of the run, and what it was taken from."""
        self.columns[column], self.origins[column] = values, origin

    def note(self, kind: str, cause: str, at: str = "") -> None:
        """Add a doubt that is resolved."""
        self.doubts.append(resolved(kind, cause, at=at))

    def note_rows(self, kind: str, cause: str, rows: pl.Series) -> None:
        """Add a note if it concerns any row."""
        if rows.any():
            self.note(kind, cause, f"{self.table.name} ({counted(int(rows.sum()), 'row')})")

    def note_gaps(self, name: str, row: int) -> None:
        """Note that some cells of a field, the first in `row`, were blanked."""
        cause = "that cannot be read, such as this one, count as missing"
        self.note("unreadable", f'cells of "{one_line(name)}" {cause}', self.table.place(row))

    def read_roles(self) -> None:
        """Convert each role's field. Raises MappingError at a needed value that is unreadable."""
        for role, name in self.paths.items():
            column, place = column_of(role), self.layout[role]
            if role == "score" and "passed" in self.paths:
                continue
            is_tools_grade = place.by == "tool" and is_result(role)
            read = self._tools_grades(role, name) if is_tools_grade else self._read(role, name)
            if read is None:
                continue
            self._account_for(role, name)
            if read.count() or column in KEPT_WHEN_BLANK or is_result(column):
                self.put(column, read, place.origin or name)
            if place.lower_is_better is not None:
                self.declared_lower[column] = place.lower_is_better
        for role in list(self.columns):  # the reasons for a tool's check go with it
            if self.records.tool and role.replace(REASON, CHECK, 1) not in self.columns:
                del self.columns[role], self.origins[role]
        lacking = [self[column].is_null() for column in self.columns if column.startswith(CHECK)]
        if self.records.is_export and lacking:
            rows = pl.select(pl.any_horizontal(lacking)).to_series() & self["error"].is_null()
            self.note_rows("unscored", "a check with no grade is left unscored", rows)

    def _account_for(self, role: str, name: str) -> None:
        """Decide whether a role's column is a field as well, and then whether it may be an axis."""
        is_mapped = role in self.mapped
        if self.records.tool:  # which has said so itself, but for a result that the user chose
            if is_mapped and role in GRADE_ROLES:
                self.no_axes.add(name)
        elif not is_mapped and (role in ACCOUNTS or role.startswith(REASON)):
            self.no_axes.add(name)
        elif role == "input" and bare(name) in LAST_INPUTS:
            self.no_axes.add(name)
            if not is_mapped:
                self.note("input", f'"{one_line(name)}" is read as the input')
        elif role != "cluster" and (role, bare(name)) != ("expected", "label"):
            self.used.add(name)

    def _tools_grades(self, role: str, name: str) -> pl.Series | None:
        """Return a tool's grades, or None if they are labels or off the scale, and stay a field."""
        texts = self.table[name]
        grades = cells.grades(texts, comma_is_decimal=bool(self.comma_is_decimal))
        if grades is None:
            self.doubts.append(only_labels(name))
        elif (outside := ~grades.is_between(-ROUNDING, 1 + ROUNDING)).any():
            ids = self.table[self.paths.get("id", "")]
            self.doubts.append(off_scale(name, ids.filter(outside)))
        else:
            if cells.are_verdicts(texts):
                self.declared_lower[role] = False
            return grades.clip(0, 1)
        self.used.discard(name)
        self.no_axes.add(name)
        return None

    def _read(self, role: str, name: str) -> pl.Series | None:
        """Return a role's column, or None if its field is unreadable and can be left out."""
        texts = self._texts_of(role, name)
        try:
            return self._convert(role, texts)
        except cells.UnreadableError as error:
            is_unused = self._is_unused(role, name)
            is_needed = role in self.mapped or not (is_unused or self._is_optional(role, name))
            read = self._with_gaps(role, texts, error, is_needed=is_needed)
            if read is not None:
                self.note_gaps(name, error.row)
            elif is_needed:
                raise self.refusal(role, name, error) from None
            elif not is_unused:
                self.doubts.append(_loss(role, name, texts, error).at(self.table.place(error.row)))
            return read

    def _with_gaps(
        self, role: str, texts: pl.Series, error: cells.UnreadableError, *, is_needed: bool
    ) -> pl.Series | None:
        """Return the column with a null for each bad cell; None if the fault is the column's."""
        is_grade, said = is_result(column_of(role)), filled(texts)
        if not is_grade and role not in MEASURES:
            return None  # a null would not be a gap: it would mean the first attempt, for one
        least = said.count() / 2
        if is_grade and is_needed:
            # More than a few odd words are labels, which need a rule. A failed formula is no label.
            least = max(least, 0.9 * said.filter(~cells.formula_errors(said)).count())
        while not isinstance(error, cells.ColumnError):
            said = cells.either(error.faulty, None, said)
            if said.count() < least:
                break
            try:
                return self._convert(role, said)
            except cells.UnreadableError as another:
                error = another
        return None

    def refusal(self, role: str, name: str, error: cells.UnreadableError) -> MappingError:
        """Return the error for an unreadable value. `role` is "" if no other field can mend it."""
        cause = str(error)
        is_scale_new = self.like.incumbent and not self.reading.score_range
        if cells.formula_errors(self.table[name])[error.row]:
            cause, role = "is a formula's error; mend the formula, and save the file again", ""
        elif isinstance(error, cells.OutOfScaleError) and is_scale_new:
            role = ""
            cause = (
                "is outside 0 to 1, unlike the incumbent's results; write both runs on one "
                f"scale, and give that {typed('with --score-range LOW,HIGH', 'as “score range”')}"
            )
        ways = [column_hint(role, "", "it does not number the repeats")] if role == "repeat" else []
        start = f"{self.table.place(error.row)}: {one_line(name)}"
        return MappingError(f"{start} {cause}", role=role, hints=ways)

    def _texts_of(self, role: str, name: str) -> pl.Series:
        """Return a field's text, with what other fields say in its place."""
        texts = self.table[name]
        if self.layout[role].by != "name" or role == "input":
            return texts
        if role.startswith(CHECK):  # it may be `true` in one row and an object in the next
            for key in CHECK_VALUES:
                texts = texts.fill_null(self.table[f"{name}.{key}"])
        elif role in SPELLINGS:
            for other, column in self.table.columns.items():
                order = rank(role, other)
                if order and role == "error" and order[1] < 2:  # it failed if any says so
                    texts = cells.errors(texts).fill_null(column)
                elif order and name.startswith(f"{other}."):  # text, or an envelope
                    is_object = column.str.contains(r"^\[?\{")
                    texts = texts.fill_null(cells.either(is_object, None, column))
        return texts

    def _is_optional(self, role: str, name: str) -> bool:
        if role.startswith(CHECK):
            has_overall = bool(GRADE_ROLES & {*self.paths, *self.rules})
            return has_overall and bare(name.partition(".")[0]) in SCORE_GROUPS
        return role in MEASURES or (role in ("repeat", "refused") and bare(name) != role)

    def _is_unused(self, role: str, name: str) -> bool:
        """Return whether it is a result that the incumbent lacks, or labels that a rule reads."""
        column = column_of(role)
        rule = self.rules.get("passed" if role.startswith(CHECK) else role)
        is_new = self.like.incumbent and is_result(column) and column not in self.like.columns
        return bool(is_new or (rule and self.table.find(rule.field) == name))

    def _convert(self, role: str, texts: pl.Series) -> pl.Series:
        if is_result(column_of(role)):
            return self._results(role, texts)
        is_tools = self.layout[role].by == "tool"
        is_text = ROLES.get(column_of(role), pl.String) == pl.String
        is_clean = is_text and is_tools and not self.records.is_export
        match role:
            case "tool_calls":
                return tool_calls(texts)
            case _ if is_clean or role == "output":
                return texts
            case "input" | "expected" if not is_tools:
                return texts.replace("", None)
            case "id" | "cluster" | "validator_version":
                return cells.identifiers(texts)
            case "transcript":
                return transcripts(texts)
            case "error":
                return cells.errors(texts)
            case "refused":
                return cells.flags(texts, text_is_true=bare(self.paths[role]).endswith("refusal"))
            case "repeat" if role in self.mapped and not filled(texts).str.contains(COUNT).all():
                return filled(texts).rank("dense").cast(pl.Int64)
            case "attempt" | "repeat":
                return cells.counters(texts)
            case "timestamp":
                return cells.timestamps(texts)
        if is_text:
            return filled(texts)
        amounts = cells.amounts(texts, role.rpartition("_")[2], self.comma_is_decimal)
        return amounts * 1000 if role == "latency_s" else amounts

    def _results(self, role: str, texts: pl.Series) -> pl.Series:
        column, incumbent, scale = column_of(role), self.like.incumbent, self.reading.score_range
        is_lower = is_named(column, self.paths[role], self.reading.lower_is_better)
        is_lower |= incumbent is not None and column in incumbent.lower_is_better
        is_scaled = role == "score"
        if scale and not is_scaled and column in self.like.rescaled:
            # Values that are all within 0 to 1 may be on no other scale. Whole ones are taken to
            # be, where that can only count against the run.
            would_gain = is_lower and scale[0] < 1
            is_scaled = not would_gain and not (cells.plain_numbers(texts) % 1 > 0).any()
        scores, rescaled = cells.results(
            texts,
            None if self.layout[role].by == "tool" else scale,
            always_scale=is_scaled,
            comma_is_decimal=self.comma_is_decimal is not False,
            worst=float(is_lower),
        )
        if rescaled:
            self.rescaled.add(column)
        if cells.are_verdicts(texts):
            self.declared_lower[column] = False
        return scores


def _loss(role: str, name: str, texts: pl.Series, error: cells.UnreadableError) -> Doubt:
    """Return the doubt for a field that is left out, as it cannot be read."""
    texts, shown = filled(texts), one_line(name)
    fault, _, advice = str(error).partition("; ")
    cause = f'"{shown}" {fault}'
    remedy = f"{advice or 'mend it'}, or ignore it with {column_hint(role, '')}"
    if role.startswith(CHECK):
        if is_remark(name) or (texts.str.len_chars() > cells.LONGEST_LABEL).all():
            return resolved("unreadable", f'"{shown}" is no grade, so it is no check')
        kind = "scale" if isinstance(error, cells.OutOfScaleError) else "unreadable"
        return asks(kind, cause, remedy, hints=[column_hint(role, "", f"{shown} is no grade")])
    is_count = role == "tool_calls" and texts.str.contains(r"^[0-9]+$").all()
    is_label = role == "cost" and not texts.str.contains(rf"\d|{cells.FORMULA_ERROR}").any()
    if role in NO_CRITERION or is_count or is_label:
        return resolved("unreadable", f"{cause}, so the field was left out")
    return blocks("unreadable", f"{cause}, so it was left out", remedy)
