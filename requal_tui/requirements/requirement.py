"""What every kind of requirement has in common: its table, its files and the items it is for."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import polars as pl

from requal_tui.agents.messages import CALL_MARKUP
from requal_tui.doubts import Doubt
from requal_tui.errors import BadInputError, suggest, typed
from requal_tui.frozen import Frozen
from requal_tui.requirements.failure import Failure
from requal_tui.requirements.json_values import (
    ABSENT,
    UNREADABLE,
    Call,
    parse_all,
    parse_composed,
    read_calls,
)
from requal_tui.runs.frame import FIELD, TAG, blanks, find_column, spelling
from requal_tui.runs.matching import composed
from requal_tui.text import fold

OVERALL = "overall"
KINDS = {
    "json": "subject:Json",
    "schema": "schema:FitsSchema",
    "starts_with": "subject:StartsWith",
    "ends_with": "subject:EndsWith",
    "contains": "subject:Contains",
    "not_contains": "subject:NotContains",
    "regex": "subject:Regex",
    "not_regex": "subject:NotRegex",
    "count": "subject:Count",
    "length": "subject:Length",
    "equals_expected": "expected:EqualsExpected",
    "tool_schema": "schema:ToolSchema",
    "tool_call": "tools:ToolCall",
    "calls": "tools:Calls",
    "never_calls": "tools:NeverCalls",
    "calls_in_order": "tools:CallsInOrder",
    "steps": "tools:Steps",
    "python": "python:PythonFunction",
}
"""Each kind's class in `kinds/`, whose module is imported only when the kind is used."""
ERRORED = "request ended in an error"
"""A Boolean column of the rows. Such a row fails whatever a requirement says."""
_NOT_OF_THE_ITEM = ("output", "tool_calls", "error", "refused", "score", "model")
_MAY_CALL = r'(?i)"(name|tool|function|role|type)|\\u00[4-7]'
"""No call or message is without one of these keys, which escapes might spell."""
_CALLEE = (
    r"""(?:["'](?:name|tool|tool_?[Nn]ame)["']\s*:\s*["']|invoke name=["']|function=|functions\."""
    r"|Action:\s*|_CALLS\]|sep｜>|\b(?=\w+\())(\w+(?:[.-]\w+)*)"
)
"""Finds the tool's name, in each way that models write a call."""
_MOST_SUGGESTED = 5_000


class UntrustedError(BadInputError):
    """A study's code was about to run without --trust."""


class Origin(Frozen):
    """Where requirements were declared, and whether code from there may run."""

    folder: Path
    source: str
    trust: bool
    tags: Collection[str]
    """The spellings of the fields that hold several tags in one cell."""

    def path(self, name: str) -> Path:
        """Return the path of a file that a requirement names."""
        return Path(os.path.normpath(self.folder / name))

    def relative(self, path: Path) -> str:
        """Return a file's name in a form that survives moving the folder."""
        return Path(os.path.relpath(path, self.folder)).as_posix()


class Outputs:
    """Some rows of a run, with text in NFC. Outputs and calls are parsed once, on first use."""

    def __init__(self, rows: pl.DataFrame, doubts: list[Doubt]) -> None:
        self.rows = rows
        self.texts = rows["output"]
        self.doubts = doubts
        """Where a requirement adds what it could not judge."""

    def column(self, role: str) -> pl.Series:
        """Return a column of the rows; all null if the run does not record it."""
        return self.rows.get_column(role, default=blanks(len(self.rows)))

    @property
    def is_silent(self) -> pl.Series:
        """Whether each row has no text."""
        return ~self.texts.str.contains(r"\S").fill_null(False)

    @property
    def has_calls(self) -> pl.Series:
        """Whether each row has recorded tool calls."""
        return self.column("tool_calls").is_not_null()

    @cached_property
    def documents(self) -> list[Any]:
        """Each output's JSON value, or ABSENT."""
        return parse_all(self.texts)

    @cached_property
    def calls(self) -> list[list[Call]]:
        """Each row's recorded calls, or else those that its output is."""
        suspects = self.texts.set(~self.texts.str.contains(_MAY_CALL), None)
        found = map(read_calls, parse_all(self.column("tool_calls").fill_null(suspects)))
        # What was recorded must not pass for "no call".
        return [
            [UNREADABLE] if calls is None and is_recorded else calls or []
            for calls, is_recorded in zip(found, self.has_calls, strict=True)
        ]

    @cached_property
    def with_written_calls(self) -> tuple[pl.Series, "Outputs"]:
        """The positions of the rows that write a call out among words, and those rows as if each
        such call had been made."""
        places = self.texts.str.contains(CALL_MARKUP).arg_true()
        fuller = Outputs(self.rows[places], self.doubts)
        fuller.calls = []
        for place, said in zip(places, fuller.texts, strict=True):
            made = {call.name for call in self.calls[place]}
            fuller.calls.append(
                self.calls[place] + [c for c in _written(said) if c.name not in made]
            )
        return places, fuller


def _written(said: str) -> list[Call]:
    """Return the calls in a text that has their markup. Among words, only names are read."""
    named = (Call(name, ABSENT) for name in re.findall(_CALLEE, said) if name != "print")
    return read_calls(parse_composed(said)) or [*named] or [UNREADABLE]


class Requirement(ABC):
    """One check of an output.

    Each key of its table becomes an attribute, and the class gives the key's default.
    """

    needs: tuple[str, ...] = ("output",)
    """The roles without which it cannot be scored."""
    sees_calls = False
    """Whether it can grade an answer that has tool calls and no text."""
    reads_item = False
    """Whether it reads any of an item's text, and not only the answer and `expected`."""
    only_form = True
    """Whether it cannot tell a right answer from a wrong one of the same form."""
    files: tuple[Path, ...] = ()
    """The files that it reads, which a freeze pins."""
    doubts: tuple[Doubt, ...] = ()
    """The parts of its files that look like checks and check nothing."""

    kind: str
    only: Mapping[str, Any] = {}
    """By field, the values of the items that it is for, folded and in order."""

    def __init__(self, name: str, origin: Origin, table: Mapping[str, Any]) -> None:
        self.name, self.origin = name, origin
        vars(self).update(table)
        self.pinned = {k: v for k, v in table.items() if v != getattr(type(self), k, None)}
        """What a freeze records: the keys that are not at their default.

        `prepare` may respell them, or add digests.
        """
        if self.only:
            self.only = self.pinned["only"] = {
                field: sorted({fold(str(value)) for value in as_list(values)})
                for field, values in sorted(self.only.items())
            }
        with self.blame():
            self.prepare()

    def prepare(self) -> None:  # noqa: B027
        """Compile the keys and read the files that they name, or raise BadInputError."""

    @abstractmethod
    def describe(self) -> str:
        """Return what an output must do, as a short phrase."""

    @abstractmethod
    def holds(self, outputs: Outputs) -> pl.Series:
        """Return whether each row meets it; null where a row cannot be graded."""

    @abstractmethod
    def failures(self, outputs: Outputs) -> Iterable[Failure | None]:
        """Return why each of these rows, which failed it, did so."""

    def check_columns(self, columns: Collection[str]) -> None:
        """Raise BadInputError if a run with these columns cannot be scored."""
        for role in self.needs:
            if role not in columns:
                raise unrecorded(role, f"needs each item's {role}, which the run does not record")

    def item_columns(self, columns: list[str]) -> list[str]:
        """Return those of the items' columns that it reads, apart from `expected`."""
        with self.blame("only"):
            return columns if self.reads_item else [column_for(name, columns) for name in self.only]

    def applies(self, items: pl.DataFrame, *, strict: bool = True) -> pl.Series:
        """Return whether each item has one of the values in every field of its `only`.

        With `strict` they are the whole set, so values that select nothing raise BadInputError.
        """
        chosen = pl.repeat(True, items.height, eager=True)
        with self.blame("only"):
            for name, wanted in self.only.items():
                column = items[column_for(name, items.columns)]
                if spelling(name) in self.origin.tags and column.dtype == pl.String:
                    column = column.str.extract_all(TAG)
                # A plain value is a list of one tag.
                tags = pl.select(pl.concat_list(column).cast(pl.List(pl.String))).to_series()
                values = tags.explode().drop_nulls().unique().sort()
                folded = {value: fold(value) for value in values}
                if strict and (unused := set(wanted).difference(folded.values())):
                    nearest = suggest(min(unused), values[:_MOST_SUGGESTED])
                    raise BadInputError(
                        f'no item has {name} = "{min(unused)}"; {nearest}', values=[nearest]
                    )
                spellings = [value for value in folded if folded[value] in wanted]
                chosen &= tags.list.eval(pl.element().is_in(spellings)).list.any().fill_null(False)
            if strict and self.only and not chosen.any():
                raise BadInputError("no item has all of these values at once; remove one of them")
        return chosen

    @contextmanager
    def blame(self, key: str = "") -> Iterator[None]:
        """Prefix any BadInputError with the file and key where the requirement is declared."""
        try:
            yield
        except BadInputError as error:
            place = f"{self.origin.source}: requirements.{self.name}"
            if str(error).startswith(place):
                raise
            raise type(error)(f"{place}{key and '.'}{key}: {error}") from error


def unrecorded(role: str, cause: str) -> BadInputError:
    """Return the error for a run that lacks a role, with the way to map it."""
    return BadInputError(cause + typed(f"; map it with --column {role}=FIELD or under [columns]"))


def load_requirements(
    tables: Mapping[str, Mapping[str, Any]],
    *,
    folder: Path,
    source: str,
    trust: bool = False,
    tags: Collection[str] = (),
) -> tuple[Requirement, ...]:
    """Return the requirements of tables that fit requirements.schema.json.

    Their files, relative to `folder`, are read here, once, so that what is pinned is what scores.
    """
    origin = Origin(folder.resolve(), source, trust, tags)
    requirements = []
    for name, table in tables.items():
        if fold(name) in (OVERALL, ""):
            raise BadInputError(
                f'{source}: requirements.{name}: the name "{name}" is reserved; choose another'
            )
        kind = resolve_name(f"{__package__}.kinds.{KINDS[table['kind']]}")
        requirements.append(kind(name, origin, table))
    return tuple(requirements)


def as_list(value: Any) -> list[Any]:
    """Return a key's values as a list, where its table may give one or several."""
    return value if isinstance(value, list) else [value]


def column_for(name: str, columns: Iterable[str]) -> str:
    """Return the item's column called `name`, or raise BadInputError.

    Columns of the model's answer do not count.
    """
    known = {composed(column): column for column in columns if column not in _NOT_OF_THE_ITEM}
    if column := find_column(composed(name), known):
        return known[column]
    fields = [column.removeprefix(FIELD) for column in known if column.startswith(FIELD)]
    raise BadInputError(f'the items have no field "{name}"; {suggest(name, fields)}')
