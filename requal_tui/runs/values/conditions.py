"""The rules of --where, --pass-when, --check and --refused-when."""

import operator
import re
from collections.abc import Iterable, Sequence

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.errors import BadInputError, option_name
from requal_tui.frozen import Frozen, replace
from requal_tui.runs.frame import CHECK, FIELD, Run, find_column
from requal_tui.runs.matching import Pattern, composed_all
from requal_tui.runs.spellings import OF_THE_REQUEST, bare, looks_like_result, roles_named
from requal_tui.runs.table import Table, filled
from requal_tui.runs.values import cells
from requal_tui.text import fold, one_line
from requal_tui.typed_numbers import read_number

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
SYNTAX = r"(?s)([^=!<>~]+)(==|=~|!=|<=|>=|[=<>~])(.+)"
SCALE = r"([^=!<>~]+) (from) (\S+ to \S+)"
"""A graded check: a field, then its worst and its best value."""


class Condition(Frozen):
    """A rule, such as `grade >= 4` or `stars from 1 to 5`, and the option that gave it."""

    option: str
    field: str
    sign: str
    value: str

    def __str__(self) -> str:
        return f"{self.field} {self.sign} {self.value}"

    @property
    def lower_is_better(self) -> bool:
        """Whether it is a scale that runs downwards."""
        return self.sign == "from" and operator.gt(*_ends(self.value))

    def grades(self, texts: pl.Series, comma_is_decimal: bool | None = None) -> pl.Series:
        """Return 1 where the rule holds and 0 where it does not, or each number's place on the
        scale, from 0 at its lower end. Null where the field is blank, or has no number.

        Raises UnreadableError at a value that the rule cannot be applied to.
        """
        if self.sign == "from":
            low, high = sorted(_ends(self.value))
            found = grades_in(texts)
            cells.refuse(~found.is_between(low - 1e-9, high + 1e-9), f"is not from {self.value}")
            return ((found - low) / (high - low)).clip(0, 1)
        if self.sign == "~":
            holds = cells.either(filled(texts).is_null(), None, Pattern(self.value).matches(texts))
        elif self.sign in ORDERS:
            holds = ORDERS[self.sign](
                cells.numbers(texts, comma_is_decimal), _number(self.value) or 0
            )
        else:
            holds = _equal(texts, fold(self.value)) == (self.sign == "=")
        return holds.cast(pl.Float64)


def _equal(texts: pl.Series, wanted: str) -> pl.Series:
    """Return whether each text is the `wanted` one, ignoring case and spacing. 4 is 4.0."""
    said = cells.words(composed_all(texts)).str.replace_all(r"\s+", " ")
    same = said == wanted
    number = {"true": 1.0, "false": 0.0}.get(wanted, _number(wanted))
    if number is not None:
        ungrouped = cells.either(said.str.contains(cells.COMMA_GROUPED), None, said)
        found = cells.plain_numbers(ungrouped.str.replace(",", "."))
        same |= found.fill_null(cells.truths(said)).eq_missing(number)
    return cells.either(said.is_in(cells.MISSING_WORDS) & ~same, None, same)


def numbers_in(texts: pl.Series) -> pl.Series:
    """Return the grade in each cell, less any words or scale after it; null where there is none.

    >>> numbers_in(pl.Series(["4/5", "3 - fair", "2 stars", "80%", "2026-01-31"])).to_list()
    [4.0, 3.0, 2.0, 0.8, None]
    """
    found = cells.plain_numbers(texts)
    if found.count() < texts.count() and texts.str.contains(r"^[^A-Za-z]{0,3}[0-9]").any():
        after = r"^\s*(-?[0-9][0-9.,]*)(\s*/\s*[0-9]+|[\s:(–-]+\p{L}.*)$"
        found = cells.as_numbers(texts.str.replace(after, "${1}"))
    return cells.either(~found.is_finite(), None, found)


def grades_in(texts: pl.Series) -> pl.Series:
    """Return what `numbers_in` does, also for codes that differ only in their number.

    >>> grades_in(pl.Series(["level_3", "level_1", "n/a"])).to_list()
    [3.0, 1.0, None]
    """
    found = numbers_in(texts)
    if found.count():
        return found
    parts = texts.str.extract_groups(r"^(\D{0,24})([0-9]{1,3}(?:\.[0-9]+)?)(/[0-9]+|\D{0,8})$")
    before, number, after = parts.struct.unnest()
    return number.cast(pl.Float64) if (before + after).drop_nulls().n_unique() == 1 else found


def ruled_columns(reading: Reading, columns: Sequence[str]) -> set[str | None]:
    """Return those of a run's columns that a rule reads."""
    return {find_column(path, columns) for path in tested_fields(reading)}


def conditions_of(reading: Reading) -> dict[str, Condition]:
    """Return each rule by the role that it decides: `passed`, `refused` or `checks.NAME`.

    Raises BadInputError for one that is written wrongly.
    """
    rules = {}
    if reading.pass_when is not None:
        rules["passed"] = _parse("--pass-when", reading.pass_when)
    if reading.refused_when is not None:
        rules["refused"] = _parse("--refused-when", reading.refused_when)
    for check in reading.checks:
        name, _, text = map(str.strip, check.partition("="))
        if not (re.fullmatch("[^!<>~]+", name) and re.fullmatch(f"{SYNTAX}|{SCALE}", text)):
            raise BadInputError(
                f"{option_name('--check')} '{one_line(check)}': write NAME=RULE, as in "
                "'good=grade >= 4' or 'style=stars from 1 to 5'"
            )
        rule = _parse("--check", text)
        if rules.setdefault(CHECK + name, rule) != rule or reading.columns.get(CHECK + name):
            raise BadInputError(
                f"{option_name('--check')}: {one_line(name)} is given twice; give each its own name"
            )
    return rules


def row_rules(reading: Reading) -> list[Condition]:
    """Return the rules of --where. Raises BadInputError for one that is written wrongly."""
    return [_parse("--where", text) for text in reading.where]


def tested_fields(reading: Reading) -> list[str]:
    """Return the paths that --pass-when, --check and --refused-when test."""
    return [rule.field for rule in conditions_of(reading).values()]


def named_fields(reading: Reading) -> list[str]:
    """Return the `tested_fields`, and every path that --column names."""
    return [*reading.columns.values(), *tested_fields(reading)]


def spoken_of(reading: Reading) -> set[str]:
    """Return the bare names of all the fields in the options, which help to tell a header."""
    paths = named_fields(reading) + [rule.field for rule in row_rules(reading)]
    return {bare(part) for path in paths for part in (path, *path.split("+")) if part}


def _parse(option: str, text: str) -> Condition:
    """Return the rule that an option gives. Raises BadInputError if it is written wrongly."""
    is_scale = option == "--check" and re.fullmatch(SCALE, text)
    match = re.fullmatch(SCALE if is_scale else SYNTAX, text.strip())
    try:
        if match is None or (match[3][0] in "=<>" and match[2] != "~"):
            raise BadInputError(
                "write a field, one of = != < <= > >= ~, and a value, as in 'grade >= 4'"
            )
        field, sign, value = map(_unquoted, match.groups())
        sign = {"==": "=", "=~": "~"}.get(sign, sign)
        if is_scale:
            _ends(value)
        elif sign == "~":
            Pattern(value)
        elif _number(value) is None and sign in ORDERS:
            raise BadInputError(f"{sign} needs a number after it")
    except BadInputError as error:
        raise BadInputError(f"{option_name(option)} '{one_line(text)}': {error}") from None
    return Condition(option, field, sign, value)


def _unquoted(text: str) -> str:
    return re.sub(r"""(?s)^(["'])((?:(?!\1).)*)\1$""", r"\2", text.strip())


def _number(text: str) -> float | None:
    """Return None for what is no number. Raise BadInputError for one such as 1,000."""
    match = re.fullmatch(r"\+?(-?)((?:[0-9]+[.,]?|\.[0-9])[0-9]*(?:e-?[0-9]+)?)(%?)", text)
    if match is None:
        return None
    size = read_number(match[2]) / (100 if match[3] else 1)
    return -size if match[1] else size


def _ends(scale: str) -> tuple[float, float]:
    """Return the worst and the best grade of a scale such as "1 to 5", or raise BadInputError."""
    worst, best = map(_number, scale.split(" to "))
    if worst is None or best is None or worst == best:
        raise BadInputError("give the worst grade and then the best, as in 'from 1 to 5'")
    return worst, best


def meeting(table: Table, reading: Reading) -> Table:
    """Return the rows that meet --where, with a note for each rule whose field the table has."""
    for rule in row_rules(reading):  # in turn, as rows of another kind may hold anything
        reached, name = table.reach(rule.field)
        try:
            holds = rule.grades(reached[name or rule.field]) == 1
        except cells.UnreadableError as error:
            place = table.place(error.row)
            raise BadInputError(f"{place}: {one_line(rule.field)} {error}") from None
        table = table.filter(holds.fill_null(rule.sign == "!="))
        if name:
            table = table.with_doubts(_applied(rule))
    return table


def with_own_rules(tables: Iterable[Table], reading: Reading) -> Reading:
    """Return the reading without the rules of --where whose field no table fills."""
    own = []
    for text, rule in zip(reading.where, row_rules(reading), strict=True):
        reached = (table.reach(rule.field) for table in tables)
        if any(name and filled(table[name]).count() for table, name in reached):
            own.append(text)
    return replace(reading, where=tuple(own))


def rule_doubts(run: Run, reading: Reading) -> list[Doubt]:
    """Return a question on each --where that was not applied, which `within_items` may answer,
    and a block on each that chooses rows by how they went, which can hide any failure."""
    answers = [path for role, path in run.origins.items() if role not in OF_THE_REQUEST]
    doubts, option = [], option_name("--where")
    for rule in row_rules(reading):
        name = rule.field.removeprefix(FIELD)
        is_taken = bare(rule.field) in map(bare, answers + tested_fields(reading))
        if not _was_applied(rule, run):
            doubts.append(_no_field(rule))
        elif is_taken or roles_named(name) - OF_THE_REQUEST or looks_like_result(name):
            cause = f'{option} chooses rows by "{one_line(rule.field)}", which describes the answer'
            doubts.append(blocks("where", cause, "choose them by a field of the item"))
    return doubts


def within_items(run: Run, listed: Run | None, reading: Reading) -> Run:
    """Return the rows whose items meet the rules that only the items file has a field for.

    Raises BadInputError if neither has the field, or no row is left.
    """
    for rule in row_rules(reading):
        question = _no_field(rule)
        if question not in run.doubts:
            continue
        if not (listed and _was_applied(rule, listed)):
            raise BadInputError(str(question.at(run.source)))
        frame = run.frame.join(listed.frame, on="id", how="semi", maintain_order="left")
        if frame.is_empty():
            raise BadInputError(
                f"{run.source}: none of its items meets {option_name('--where')} in {listed.source}"
            )
        run = replace(run, frame=frame, doubts=tuple(d for d in run.doubts if d != question))
    return run


def _no_field(rule: Condition) -> Doubt:
    """Return the question about a rule of --where whose field the run lacks."""
    cause = f'no field is called "{one_line(rule.field)}", which {option_name("--where")} names'
    return asks("where", cause)


def _applied(rule: Condition) -> Doubt:
    """Return the note that a rule of --where was applied."""
    return resolved("where", f"only rows where {one_line(str(rule))} are read")


def _was_applied(rule: Condition, run: Run) -> bool:
    return any(doubt.cause == _applied(rule).cause for doubt in run.doubts)
