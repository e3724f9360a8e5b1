"""Giving a table's fields their roles, by the user's options and by their names."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from difflib import get_close_matches
from itertools import permutations

import polars as pl

from requal_tui.config import ROW_ORDER, Reading
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.errors import BadInputError, Hint, option_name, suggest, typed
from requal_tui.runs.frame import CHECK, is_result
from requal_tui.runs.roles.hints import MappingError, column_hint
from requal_tui.runs.spellings import (
    ACCOUNTS,
    CHECK_GROUPS,
    GRADE_ROLES,
    ITEM_ROLES,
    LAST_IDS,
    LAST_INPUTS,
    NAMING_IDS,
    OF_ROWS,
    RESULT_ROLES,
    SCORE_GROUPS,
    SOLVED,
    SPELLINGS,
    SUCCESSES,
    VERDICTS,
    bare,
    rank,
)
from requal_tui.runs.table import Table, column_of, filled
from requal_tui.runs.values import cells
from requal_tui.runs.values.conditions import spoken_of, tested_fields
from requal_tui.text import listed, one_line

MEASURES = (
    "latency_ms",
    "latency_s",
    "cost",
    "timestamp",
    "tool_calls",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "reasoning_tokens",
)
"""Roles that no score depends on: a run can be read without them."""
EXAMPLE_ROWS = 2000
CHECK_VALUES = ("passed", "pass", "success", "ok", "value", "score", "result")


def check_keys(reading: Reading) -> None:
    """Raise BadInputError for a role, a range or a rule that is wrong whatever the files hold."""
    known = [*SPELLINGS, *ACCOUNTS, *OF_ROWS, "checks.NAME"]
    for role in reading.columns:
        if role not in known and not re.match(r"(checks|reasons)\..", role):
            cause = f'there is no role "{one_line(role)}"; {suggest(role, known)}'
            raise BadInputError(typed("--column: ") + cause)
    low, high = reading.score_range or (0, 1)
    if not -1e300 < low < high < 1e300:
        raise BadInputError(f"{option_name('--score-range')}: LOW must be less than HIGH")
    spoken_of(reading)  # which parses every rule


class Roles:
    """A table, and the roles that have been given to its fields so far."""

    def __init__(self, table: Table, reading: Reading, wanted: Iterable[str]) -> None:
        """Start with those of the `wanted` roles that the options name.

        Raises MappingError if the field named for a result is not there.
        """
        self.table, self.reading = table, reading
        self.fields: dict[str, str] = {}
        """By role, or by `checks.NAME`."""
        self.mapped: set[str] = set()
        self.ruled: set[str | None] = set()
        """The fields that --check reads, which are no results by their names."""
        self.doubts: list[Doubt] = []
        for role, path in reading.columns.items():
            if role not in wanted:
                continue
            is_needed = role in RESULT_ROLES or role.startswith(CHECK)
            if not path or role in OF_ROWS or self.name(role, path, is_needed=is_needed):
                self.mapped.add(role)
        self.settled = set(self.mapped)
        """The roles that are mapped, or that another file has settled."""

    def name(self, role: str, path: str, *, is_needed: bool) -> bool:
        """Give the role the field at a path, and return whether there is one."""
        self.table, name = reach(self.table, path)
        if name is not None:
            self.fields[role] = name
        elif is_needed:
            cause = f'no field is called "{one_line(path)}", which {column_hint(role, path)} names'
            nearest = get_close_matches(path, self.table.columns, n=1)
            raise self.question(role, cause, *(column_hint(role, name) for name in nearest))
        return name is not None

    def __getitem__(self, name: str) -> pl.Series:
        """Return a field's texts."""
        return self.table[name]

    def free(self, role: str = "") -> list[str]:
        """Return the fields that may still take the role."""
        taken = {*self.fields.values(), *(self.ruled if role in GRADE_ROLES else ())}
        return [name for name in self.table if name not in taken]

    def called(self, words: Collection[str], role: str = "") -> list[str]:
        """Return the free fields whose names are among the words."""
        return [name for name in self.free(role) if bare(name) in words]

    def said(self, role: str, rows: int | None = None) -> pl.Series:
        """Return a role's values, in lower case."""
        return cells.words(self[self.fields[role]][:rows])

    def has_answers(self, role: str) -> bool:
        """Return whether most outputs are among the values of a role's field."""
        outputs, values = self.said("output", EXAMPLE_ROWS), self.said(role, EXAMPLE_ROWS)
        return 2 * outputs.is_in(values.implode()).sum() > outputs.count()

    def ambiguous(self, role: str, *names: str) -> MappingError:
        """Return the error for two fields that could each have a role."""
        cause = f'"{one_line(names[0])}" and "{one_line(names[1])}" could each be the {role} field'
        hints = (column_hint(role, name, f"that is the {role} field") for name in names[:2])
        return self.question(role, cause, *hints)

    def question(self, role: str, cause: str, *hints: Hint) -> MappingError:
        """Return an error that lists the fields."""
        table = self.table
        return MappingError(f"{table.name}: {cause}", role=role, fields=table.columns, hints=hints)

    def take(self, role: str, among: Iterable[str] = ()) -> None:
        """Give the role the free field with its best name. Raises MappingError if two tie."""
        ranks = {name: order for name in among or self.free(role) if (order := rank(role, name))}
        if role != "input":  # which stays whole, since all of it makes the item
            self._open_envelopes(ranks)
        names = sorted(ranks, key=ranks.__getitem__)
        if names[1:] and role == "passed":  # `correct` may hold the correct answer
            names = [name for name in names if _has_results(self[name])] or names
        elif names[1:] and role not in ("score", "output"):  # these count even if blank
            names = [name for name in names if filled(self[name]).count()] or names
        if not names:
            return
        first, *others = names
        rivals = [n for n in others if ranks[n] == ranks[first] and not self[n].equals(self[first])]
        if not rivals or role in ("input", "error"):
            self.fields[role] = first
            return
        if role not in MEASURES:
            raise self.ambiguous(role, first, *rivals)
        cause = f"{role} was left out, as it could be {one_line(listed([first, *rivals]))}"
        remedy = f"choose with {column_hint(role, first)}"
        if role == "timestamp":  # which no criterion reads
            self.doubts.append(resolved("ambiguous", f"{cause}; {remedy}"))
        else:
            self.doubts.append(blocks("ambiguous", cause, remedy))

    def _open_envelopes(self, ranks: dict[str, tuple[int, int]]) -> None:
        """Keep in `ranks` only one of an object and a key inside it.

        `response` gives way to `response.text`, unless few responses have that key.
        """
        for outer, inner in permutations(ranks, 2):
            if inner.startswith(f"{outer}.") and outer in ranks and inner in ranks:
                is_rare = 2 * self[inner].count() <= self[outer].str.starts_with("{").sum()
                if is_rare and not re.search("choices|content", inner):  # of an API's response
                    del ranks[inner]
                else:
                    ranks[inner] = min(ranks[inner], ranks.pop(outer))


def reach(table: Table, path: str) -> tuple[Table, str | None]:
    """Return what `Table.reach` does, where a path may also be `a+b` or the rows' order."""
    table, name = table.reach(path)
    if name is not None:
        return table, name
    if path == ROW_ORDER:
        made = pl.int_range(1, len(table) + 1, eager=True).cast(pl.String)
    else:
        parts = [table.reach(part.strip()) for part in path.split("+")]
        found = [cells.identifiers(held[name]) for held, name in parts if name]
        if len(found) < len(parts):
            return table, None
        made = pl.select(pl.concat_str(found, separator="/")).to_series()
    return table.with_columns({path: made}), path


def find_model(table: Table, reading: Reading) -> pl.Series:
    """Return the model that each row names; null where it names none."""
    roles = Roles(table, reading, ["model"])
    if not roles.mapped:
        if "model" in table.aliases:
            return roles[table.aliases["model"]]
        roles.take("model")
    return filled(roles.table[roles.fields.get("model", "")])


def plain_roles(table: Table) -> dict[str, str]:
    """Return the fields whose names alone leave their roles in no doubt, by role."""
    roles = Roles(table, Reading(), ())
    for role in SPELLINGS:
        with suppress(MappingError):
            roles.take(role)
    return roles.fields


def find_roles(roles: Roles, *, items: bool, needs_result: bool) -> None:
    """Give each role that is still open the field that has its name.

    Raises MappingError where two fields could have a role, but for a result that is not needed.
    """
    given, fields = set(roles.settled), roles.fields
    if roles.reading.pass_when is not None:
        given |= GRADE_ROLES
    for role in ITEM_ROLES if items else SPELLINGS:
        if role not in given and column_of(role) not in map(column_of, fields):
            try:
                roles.take(role)
            except MappingError:
                if needs_result or role not in GRADE_ROLES:
                    raise
    if "id" not in given:
        _settle_id(roles)
    if "id" in fields and "input" not in given:
        for name in roles.called(LAST_INPUTS):
            fields.setdefault("input", name)
    _settle_answer(roles, items=items)
    if not items:
        _take_checks(roles)
        if not GRADE_ROLES & given and "passed" not in fields:
            _take_verdict(roles)


def are_row_numbers(ids: pl.Series) -> bool:
    """Return whether they count from 0 or 1, allowing for rows that have since been taken out."""
    are_whole = ids.str.contains(r"^(0|[1-9][0-9]{0,9})$").all()
    return are_whole and (ids.cast(pl.Int64) <= 2 * ids.n_unique()).all()


def _settle_id(roles: Roles) -> None:
    """Take a field such as `name` or `index` if none is the id yet.

    Raise MappingError if `id` only numbers the rows, and another field could be the id.
    """
    name = roles.fields.get("id")
    if name is None:
        has_input = "input" in roles.fields
        found = roles.called(NAMING_IDS if has_input else LAST_IDS)
        found = [name for name in found if not filled(roles[name]).has_nulls()]
        unique = [name for name in found if roles[name].is_unique().all()]
        if unique or (found and not has_input):
            roles.fields["id"] = min(unique or found, key=lambda n: are_row_numbers(roles[n]))
    elif bare(name) == "id":
        # A database's own row numbers would pair the wrong items, and nothing would show it.
        for other in roles.free():
            is_rival = rank("id", other) == (0, 1) and roles[other].is_unique().all()
            if is_rival and are_row_numbers(roles[name]) and not roles[other].equals(roles[name]):
                raise roles.ambiguous("id", other, name)


def _settle_answer(roles: Roles, *, items: bool) -> None:
    """Give `answer`, `label` or `correct` the role of the output or of the expected answer.

    `answer` is the model's, unless another field is. `label` can only be the expected one, and
    `correct` is that where it holds answers and no results.
    """
    fields, free = roles.fields, {bare(name): name for name in roles.free()}
    vacant = {"expected"} if items else {"output", "expected"}
    vacant -= {*fields, *roles.mapped}
    is_correct = "passed" not in roles.settled and bare(fields.get("passed", "")) == "correct"
    may_be_key = is_correct and "output" in fields and "expected" in vacant
    if may_be_key and not _has_results(roles.said("passed")) and roles.has_answers("passed"):
        fields["expected"] = fields.pop("passed")
    elif "answer" in free and vacant:
        fields["output" if "output" in vacant else "expected"] = free["answer"]
    elif "label" in free and vacant == {"expected"}:
        is_tested = "label" in map(bare, tested_fields(roles.reading))
        if items or not (is_tested or _is_verdict(roles[free["label"]])):
            fields["expected"] = free["label"]


def _take_checks(roles: Roles) -> None:
    """Take each `checks.NAME` or `check_NAME`, which may be an object such as {"passed": …}."""
    paths = (name.rpartition(".") for name in roles.table)
    objects = {parent for parent, _, last in paths if bare(last) in CHECK_VALUES}
    found: dict[str, dict[str, str]] = {}
    for name in roles.free("passed"):
        group, _, rest = name.partition(".")
        if flat := re.fullmatch(r"(?i)checks?[ _:]+(\w[^.]*)", name):
            if _has_results(roles[name]):  # and is not check_in, a date
                found.setdefault(flat[1], {})[""] = name
        elif rest and bare(group) in CHECK_GROUPS | SCORE_GROUPS:
            check, _, part = rest.rpartition(".")
            if f"{group}.{check}" not in objects:
                check, part = rest, ""
            earlier = found.setdefault(check.strip(), {}).setdefault(bare(part), name)
            if earlier != name:
                raise roles.ambiguous(CHECK + check, earlier, name)
    for check, parts in found.items():
        best = next(filter(None, map(parts.get, ("", *CHECK_VALUES))), None)
        if best and CHECK + check not in roles.settled:
            roles.fields[CHECK + check] = best


def _has_results(texts: pl.Series) -> bool:
    """Return whether a field is all blank, or has some yes, no or number from 0 to 1."""
    said = cells.words(texts).drop_nulls().unique()
    in_unit = said.str.contains(r"^(1([.,]0+)?|0([.,][0-9]+)?)$")
    return said.is_empty() or (said.is_in(cells.TRUTHS.keys()) | in_unit).any()


def _is_verdict(texts: pl.Series) -> bool:
    """Return whether most of a field's grades are words such as pass and fail."""
    said = cells.words(texts)
    graded = ~said.is_in(cells.ERROR_WORDS + cells.BLANK_WORDS)
    return 2 * said.is_in(cells.PASS_WORDS + cells.FAIL_WORDS).sum() > graded.sum()


def _take_verdict(roles: Roles) -> None:
    """Take for the result a field that says pass and fail, or else `success` or `solved`."""
    fields = roles.fields
    verdicts = [n for n in roles.called(VERDICTS, "passed") if _is_verdict(roles[n])]
    successes = roles.called(SUCCESSES, "passed")
    if verdicts[1:]:
        raise roles.ambiguous("passed", *verdicts)
    if verdicts:
        fields["passed"] = verdicts[0]
        fields.pop("score", None)
    elif successes and "score" not in fields:
        _take_success(roles, successes[0])
    elif "output" not in fields and not any(map(is_result, fields)):
        for name in roles.called(SOLVED, "passed"):
            if _has_results(roles[name]):
                fields.setdefault("passed", name)


def _take_success(roles: Roles, name: str) -> None:
    """Take a field such as `success` for the result, if some answered request is not a success.

    Otherwise it may say only that the request went through, which would pass every answer.
    """
    failed = cells.as_numbers(roles[name]) == 0
    if "output" in roles.fields:
        failed &= roles.said("output").is_not_null()
    if "error" in roles.fields:
        failed &= cells.errors(roles.said("error")).is_null()
    if not failed.any():
        if {"output", "error"} & roles.fields.keys():
            cause = f'"{name}" is false only where there is no answer, so it is not the result'
            note = resolved("success", f"{cause}; take it with {column_hint('passed', name)}")
            roles.doubts.append(note)
            return
        cause = f'"{name}" is never false, so it may only mean that the request went through'
        hints = [
            column_hint("passed", name, "it is the result"),
            column_hint("passed", "", "it is not"),
        ]
        roles.doubts.append(asks("success", cause, hints=hints))
    roles.fields["passed"] = name
