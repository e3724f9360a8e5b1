"""Gathers what a tool's reader says, of a table's columns or a log's rows, as `Records`."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import Any, SupportsInt

import polars as pl
from msgspec import Struct

from requal_tui.agents.messages import read_messages
from requal_tui.config import Reading
from requal_tui.doubts import Doubt, resolved, unresolved
from requal_tui.frozen import replace
from requal_tui.literals import json_writer, loads
from requal_tui.runs import limits
from requal_tui.runs.containers.formats import tables
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import CHECK, FIELD, REASON, ROLES, blanks
from requal_tui.runs.roles.hints import ROUNDING
from requal_tui.runs.rows.totals import without_totals
from requal_tui.runs.sources.common.objects import (
    conversation,
    each_object,
    joined,
    last_words,
    question,
)
from requal_tui.runs.spellings import rank
from requal_tui.runs.steps import listed_calls
from requal_tui.runs.table import Column, Records, Shape, Table, concat, filled, flatten, texts_of
from requal_tui.runs.values import cells
from requal_tui.text import counted

INDEX = r"column 1|Unnamed: 0(\.\d+)?|index|__index_level_0__|"
"""What pandas' index is called, once saved."""
_SPELLINGS = (str, str.lower, lambda name: name.lower().replace(" ", "_"), str.title)
"""For headings that were retyped in another letter case."""

ID_DIGITS = 16
"""How much of a hash goes into an id."""
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_sorted_json = json_writer(sort_keys=True, ensure_ascii=True)
NamedGrade = tuple[str, Any, Any]
"""One entry in an item's list of grades: its name, its value and the grader's reason."""


class Export:
    """A table's roles, grades and fields. A column that the reader does not take is a field."""

    def __init__(self, table: Table) -> None:
        self.table, self.columns = table, table.columns
        self.roles: dict[str, pl.Series] = {}
        self.declared: dict[str, Column] = {}
        self.fields = dict(table.columns)
        self.results: set[str] = set()
        """The fields that describe the answer, and not the item."""
        self.averaged: set[str] = set()
        """The checks that some item has several grades for."""
        self.doubts = list(table.doubts)
        self.ignore(INDEX)

    def __getitem__(self, name: str) -> pl.Series:
        """Return a column of the table, which is all null if there is no such column."""
        return self.table[name]

    def ignore(self, pattern: str) -> None:
        """Leave out the fields so far that have such a name, and those nested in them."""
        named = rf"(?s)({pattern})(\..*)?"
        self.fields = {name: c for name, c in self.fields.items() if not re.fullmatch(named, name)}

    def put(self, role: str, texts: pl.Series, origin: str, lower: bool | None = None) -> None:
        """Give a role these texts. One that is blank throughout is not recorded by the file."""
        if texts.count() or role in ("id", "error", "score") or role.startswith(CHECK):
            self.roles[role] = texts
            self.declared[role] = Column(role, "tool", lower, origin)

    def take(self, **names: str) -> None:
        """Give each role the column of that name, or the columns nested in it, if there are any."""
        for role, name in names.items():
            texts = self[name]
            if not texts.str.starts_with("{").any() and (parts := self.members(name)):
                texts = texts.fill_null(joined(parts, len(texts)))
            if name in self.columns or texts.count():
                self.put(role, texts, name)
                self.ignore(re.escape(name))

    def take_parts(self, role: str, group: str, parts: Mapping[str, pl.Series]) -> None:
        """Give a role the columns `group.KEY`, or the one whose name says that it is the answer.

        The others stay fields.
        """
        ranks = {key: order for key in parts if (order := rank(role, key) or rank("output", key))}
        # A LangChain message that was taken apart has its words beside its type.
        worded = [key for key in parts if key.replace(".content", ".type") in parts.keys() - {key}]
        best = min(ranks, key=ranks.__getitem__, default=min(worded, default="answer"))
        chosen = {best: parts[best]} if best in parts and role != "input" else parts
        origin = f"{group}.{next(iter(chosen)) if len(chosen) == 1 else '*'}"
        self.put(role, joined(chosen, len(self.table)), origin)
        self.ignore(re.escape(group))
        for key, texts in parts.items():
            name = f"{group}.{key}"
            if role == "output":
                self.find_transcript(texts, name)
            if name != origin:
                self.keep(name, texts, is_result=role != "input")

    def find_transcript(self, texts: pl.Series, origin: str) -> None:
        """Take the conversations among these texts, unless a transcript has been found."""
        if "transcript" not in self.roles:
            self.put("transcript", each_object(texts, conversation), origin)

    def take_conversation(self, texts: pl.Series, origin: str, asked: Callable[[Any], Any]) -> bool:
        """If these texts are conversations, take them for the transcript, input and output."""
        self.find_transcript(texts, origin)
        if (turns := self.roles.get("transcript")) is not None:
            self.put("input", each_object(turns, asked), origin)
            self.put("output", each_object(turns, last_words), origin)
        return turns is not None

    def members(self, group: str) -> dict[str, pl.Series]:
        """Return an object's fields that hold anything, from one column or one a key."""
        texts, columns = self[group], self.columns
        if texts.str.starts_with("{").any():
            found = ({"_": loads(text or "{}")} for text in each_object(texts))
            columns, group = flatten(found, self.table.name), "_"
        return {
            name.removeprefix(f"{group}."): column
            for name, column in columns.items()
            if name.startswith(f"{group}.") and filled(column).count()
        }

    def describe(self, group: str) -> None:
        """Make an object's members fields."""
        self.ignore(re.escape(group))
        self.fields |= {f"{group}.{key}": texts for key, texts in self.members(group).items()}

    def keep(self, name: str, texts: pl.Series, *, is_result: bool = True) -> None:
        """Add a field, which describes the answer unless it is no result."""
        self.fields[name] = texts
        if is_result:
            self.results.add(name)

    def grade(
        self, name: str, field: str, texts: pl.Series, reasons: pl.Series, lower: bool | None = None
    ) -> None:
        """Add the check `name`, whose grades also stay in `field` as the file has them."""
        self.keep(field, texts)
        self.declared[CHECK + name] = Column(field, "tool", lower)
        self.put(REASON + name, filled(reasons), field)

    def score(
        self,
        name: str,
        field: str,
        scores: pl.Series,
        reasons: pl.Series,
        origin: str,
        lower: bool | None,
    ) -> None:
        """Add the check `name` from a log's numbers. Those on another scale stay in `field`."""
        if _is_on_scale(scores):
            self.put(CHECK + name, scores, origin, lower)
            self.put(REASON + name, reasons, "")
        else:  # the builder's doubt names the field that an option can read instead
            self.grade(name, field, scores, reasons)

    def grade_column(
        self, name: str, field: str, reason: str = "", lower: bool | None = None
    ) -> None:
        """Add the check `name` from the column `field`, with the explanations in `reason`."""
        self.fields.pop(reason, None)
        self.grade(name, field, self[field], self[reason], lower)

    def grade_lists(
        self, rows: Iterable[Iterable[NamedGrade]], group: str, lower: Mapping[str, bool] = {}
    ) -> None:
        """Add a check for each name in the rows' lists of grades."""
        for name, (texts, reasons) in self.by_name(rows).items():
            self.grade(name, f"{group}.{name}", texts, reasons, lower.get(name))

    def by_name(
        self, rows: Iterable[Iterable[NamedGrade]]
    ) -> dict[str, tuple[pl.Series, pl.Series]]:
        """Return the values and the reasons of each name. Several in a row count as their mean."""
        found = defaultdict(list)
        for row, grades in enumerate(rows):
            for name, value, reason in grades:
                found[name].append((row, value, reason))
        if len(found) > limits.MAX_KEYS:
            raise limits.too_many_checks(self.table.name)
        names = texts_of([*found])
        return {n: self._columns(n, each) for n, each in zip(names, found.values(), strict=True)}

    def _columns(self, name: str, entries: list[Any]) -> tuple[pl.Series, pl.Series]:
        rows, values, reasons = map(list, zip(*entries, strict=True))
        texts, value = texts_of(values), pl.col("value")
        merged = value.str.join("; ")
        if len(set(rows)) < len(rows) and (numbers := cells.grades(texts)) is not None:
            self.averaged.add(name)
            cause = f"an item has several grades for {name}, and their mean is taken"
            self.doubts.append(resolved("several_grades", cause))
            texts, merged = numbers, pl.when(~value.has_nulls()).then(value.mean()).cast(pl.String)
        frame = pl.DataFrame({"row": rows, "value": texts, "why": texts_of(reasons)})
        by_row = frame.group_by("row").agg(merged, pl.col("why").str.join("\n")).sort("row")
        texts, why = (blanks(len(self.table)).scatter(by_row["row"], c) for c in by_row.drop("row"))
        return texts, why

    def note(self, doubt: Doubt, count: SupportsInt) -> None:
        """Add a doubt, with the number of rows that it is about, if there are any."""
        if count:
            self.doubts.append(doubt.at(f"{self.table.name} ({counted(int(count), 'row')})"))

    def finish(self, *, has_answers: bool = True, **about: Any) -> Records:
        """Return the records of a platform, whose inputs and outputs are in the user's own shapes.

        Without `has_answers`, a row need not have an output, so a blank one is not recorded.
        """
        if has_answers and "output" in self.roles:
            self._settle_output(self.roles["output"])
        if (asked := self.roles.get("input")) is not None:
            self.roles["input"] = each_object(asked, question).fill_null(asked)
        return self.records(is_export=True, **about)

    def _settle_output(self, texts: pl.Series) -> None:
        """Make each output the model's words. A blank is an empty one, but for a failed request."""
        said = each_object(texts, last_words)
        if said.count():
            self.find_transcript(texts, self.declared["output"].origin)
        # Where only some are reprs, the model wrote them, and they must not become valid JSON.
        if filled(texts).str.contains(r"^\[?\{'").all():
            said = said.fill_null(each_object(texts))
        texts = said.fill_null(texts).fill_null("")
        failed = cells.errors(self.roles.get("error", blanks(len(texts)))).is_not_null()
        self.roles["output"] = cells.either(failed & (texts == ""), None, texts)

    def records(self, **about: Any) -> Records:
        """Return the records as they stand. `about` is the rest of the `Records`."""
        paths = {name: FIELD + name if name in self.roles else name for name in self.fields}
        columns = {paths[name]: texts for name, texts in self.fields.items()} | self.roles
        return Records(
            replace(self.table, columns=columns, doubts=tuple(self.doubts)),
            self.declared,
            results=frozenset(paths[name] for name in self.results & paths.keys()),
            **about,
        )


def table_export(source: Source, *patterns: str, **whole: str) -> Export | None:
    """Return the file's table, if for each pattern there is a column whose name starts with it.

    `whole` names, by role, the objects that must not be taken apart into columns.
    """
    table = concat(tables(source, Reading(columns=whole)))
    # The word Total may be in a column that the reader leaves out. Doubtful rows are asked about
    # later, when the options are known.
    items = without_totals(table, Reading())
    if table.format != "json" and not unresolved(items.doubts):
        table = items
    for spell in _SPELLINGS:
        columns = {spell(name): column for name, column in table.columns.items()}
        has_all = all(any(re.match(pattern, name) for name in columns) for pattern in patterns)
        if has_all and len(columns) == len(table.columns):
            return Export(table.having(columns))
    return None


def export_of(records: list[Any], source: Source, **places: str) -> Export:
    """Return a column for each key, with lists and objects as JSON text. `places` gives roles."""
    export = Export(Shape(source.name, set().union(*records)).listed(records))
    export.take(**places)
    return export


def _is_on_scale(scores: pl.Series) -> bool:
    """Return whether every score is from 0 to 1."""
    return scores.cast(pl.Float64).is_between(-ROUNDING, 1 + ROUNDING).all()


class LogRow(Struct, gc=False):
    """The frame's roles, holding the file's own JSON values."""

    id: str
    input: Any = None
    output: Any = None
    expected: Any = None
    score: float | None = None
    error: str | None = None
    refused: bool = False
    tool_calls: str | None = None
    transcript: Any = None
    reason: Any = None
    attempt: int = 1
    repeat: float = 1
    cluster: str | None = None
    latency_ms: float | None = None
    input_tokens: float | None = None
    cached_tokens: float | None = None
    output_tokens: float | None = None
    reasoning_tokens: float | None = None
    cost: float | None = None
    model: str | None = None
    timestamp: Any = None
    untemplated: Any = None
    assertions: str | None = None
    checks: dict[str, float | None] = {}
    reasons: dict[str, Any] = {}
    """The grader's explanation of each check."""
    fields: dict[str, Any] = {}
    """What describes the item."""
    results: dict[str, Any] = {}
    """What describes the answer."""
    doubts: tuple[Doubt, ...] = ()
    """Each is said once for the file, with the number of rows that have it."""

    def read_calls(self, messages: Any) -> None:
        """Set the calls. Messages with a part that is not understood are kept: it may hide one."""
        found = read_messages(messages)
        self.tool_calls = listed_calls(found) or "[]"
        if found.unread:
            self.transcript = self.transcript or messages


def digest(value: Any) -> str:
    """Return a short hash of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(_sorted_json(value).encode()).hexdigest()[:ID_DIGITS]


def grading_digest(*parts: Any) -> str:
    """Return a digest for the role `assertions`, without objects' addresses, which always vary."""
    return digest(_ADDRESS.sub("", _sorted_json(parts)))


def records_of(
    rows: list[LogRow],
    source: Source,
    origins: Mapping[str, str],
    doubts: Iterable[Doubt] = (),
    shared: Mapping[str, Any] = {},
    scores_in: str = "scores",
    lower: Mapping[str, bool] = {},
    **about: Any,
) -> Records:
    """Return the records of these rows.

    `origins` names the roles that the tool can record, and has one entry for all `checks`.
    `shared` has the roles that are the same in every row. `scores_in` is the group of fields that
    hold raw scores. `lower` says, by check, whether lower is better. `about` is the rest of the
    `Records`.
    """
    name = source.name
    export = Export(Table({}, blanks(len(rows)).cast(pl.Int64), name, "json", doubts=tuple(doubts)))
    results = flatten([row.results for row in rows], name)
    export.fields = flatten([row.fields for row in rows], name) | results
    export.results = set(results)
    for role in filter(origins.__contains__, ROLES):
        if role in shared:
            texts = texts_of([shared[role]]).new_from_index(0, len(rows))
        else:
            texts = texts_of([*map(attrgetter(role), rows)])
        is_first = role in ("attempt", "repeat") and (texts == "1").all()
        # A tool that records refusals records errors too, even when it had none.
        is_recorded = texts.count() or (role == "error" and "refused" in origins)
        if is_recorded and not is_first and (role != "score" or _is_on_scale(texts)):
            export.put(role, texts, origins[role])
    for path, scores in flatten([{"checks": row.checks} for row in rows], name).items():
        check = path.removeprefix(CHECK)
        reasons = texts_of([row.reasons.get(check) or None for row in rows])
        field = f"{scores_in}.{check}"
        export.score(check, field, scores, reasons, origins["checks"], lower.get(check))
    for doubt, count in Counter(doubt for row in rows for doubt in row.doubts).items():
        export.note(doubt, count)
    return export.records(**about)
