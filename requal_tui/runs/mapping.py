"""Help with a file whose fields could not be given their roles."""

import shlex
from collections.abc import Mapping
from typing import Self

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.runs import values
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.spellings import SUCCESSES, bare, looks_like_result
from requal_tui.runs.table import filled
from requal_tui.text import one_line

FIELDS_SHOWN = 40
EXAMPLE_ROWS = 2000
GOOD_LABELS = [
    *values.TRUE_WORDS,
    *("accepted", "accurate", "good", "valid", "match", "solved", "resolved", "approved"),
]

Columns = Mapping[str, pl.Series]


class MappingError(BadInputError):
    """`fields` has an example value by name. `guess` is the option that would probably work, and
    `field` the field that it names."""

    def __init__(
        self,
        problem: str,
        *,
        role: str,
        columns: Columns,
        field: str | None = None,
        guess: str | None = None,
    ) -> None:
        self.problem, self.role, self.field = problem, role, field
        self.guess = guess or (column_option(role, field) if field else None)
        self.fields = {name: next(iter(examples(c, 1)), "") for name, c in columns.items()}
        super().__init__(self._message(), values=())

    def without_values(self) -> Self:
        twin = super().without_values()
        twin.fields = dict.fromkeys(self.fields, "")
        twin.args = (twin._message(),)
        return twin

    def _message(self) -> str:
        shown = [(one_line(name, 40), text) for name, text in self.fields.items()][:FIELDS_SHOWN]
        width = max((len(name) for name, _ in shown), default=0)
        lines = [f"  {name:<{width}}  {one_line(text, 50)}".rstrip() for name, text in shown]
        if len(self.fields) > len(shown):
            lines.append(f"  and {len(self.fields) - len(shown):,} more")
        advice = f"Try: {self.guess}" if self.guess else f"Name it with --column {self.role}=FIELD"
        return "\n".join([f"{self.problem}. Its fields are:", *lines, advice])


def column_option(role: str, path: str) -> str:
    return "--column " + _quoted(f"{role}={path}")


def _quoted(text: str) -> str:
    return shlex.quote(one_line(text))


def examples(column: pl.Series, count: int) -> tuple[str, ...]:
    found = filled(as_text(column.drop_nulls().head(EXAMPLE_ROWS))).drop_nulls()
    return tuple(found.unique(maintain_order=True).head(count))


def as_text(column: pl.Series) -> pl.Series:
    return column.list.join(", ") if column.dtype == pl.List else column.cast(pl.String)


def likely_id(columns: Columns) -> str | None:
    """The shortest field that tells the rows apart and is not a result."""
    lengths = {
        name: (not bare(name).endswith("id"), column.str.len_bytes().sum())
        for name, column in columns.items()
        if not looks_like_result(name) and not column.has_nulls() and column.is_unique().all()
    }
    return min(lengths, key=lengths.__getitem__, default=None)


def nothing_to_score(run: Run) -> MappingError:
    """The error for a run with no recorded result, when there are no requirements either."""
    columns = {
        c.name.removeprefix(FIELD): as_text(c) for c in run.frame if c.name.startswith(FIELD)
    }
    role, field, guess = _likely_result(columns) or _likely_output(columns, run)
    roles = {run.origins.get(c.name, c.name): c for c in run.frame if not c.name.startswith(FIELD)}
    return MappingError(
        f"{run.source}: nothing to score; no field is filled in as passed or score, "
        "and there are no requirements",
        role=role,
        columns=roles | columns,
        field=field,
        guess=guess,
    )


def _likely_result(columns: Columns) -> tuple[str, str, str] | None:
    guesses = []
    for name, column in columns.items():
        said = values.words(column).drop_nulls().unique(maintain_order=True)
        numbers = said.cast(pl.Float64, strict=False)
        named = looks_like_result(name) or bare(name) == "label"
        labels = [*GOOD_LABELS, "a"] if "grade" in bare(name) else GOOD_LABELS
        good = said.filter(said.str.replace(r"^\W+\b", "").is_in(labels))
        # A status that is always good says that the requests went through, not how they did.
        if said.is_empty() or (len(good) == len(said) and bare(name) in {"status", *SUCCESSES}):
            continue
        if (values.truths(said).is_not_null() | numbers.is_in([0.0, 1.0]).fill_null(False)).all():
            if named or len(said) > 1:
                order = 0 if len(said) > 1 else 3
                guesses.append((not named, order, "passed", name, column_option("passed", name)))
        elif len(good) and len(said) <= 12:
            label = column.filter(values.words(column) == good[0])[0]
            rule = f"--pass-when {_quoted(f'{name} = {label}')}"
            guesses.append((not named, 1, "passed", name, rule))
        elif not numbers.has_nulls() and (scale := _scale(name, numbers)) is not None:
            guesses.append((not named, 2, "score", name, column_option("score", name) + scale))
    return min(guesses, key=lambda guess: guess[:2])[2:] if guesses else None


def _scale(name: str, numbers: pl.Series) -> str | None:
    if not any(
        word in bare(name) for word in ("score", "grade", "rating", "f1", "quality", "star")
    ):
        return None
    if numbers.is_between(0, 1).all():
        return ""
    scales = ((1, 5), (0, 5), (0, 10), (0, 100))
    fitting = (f" --score-range {a},{b}" for a, b in scales if numbers.is_between(a, b).all())
    return next(fitting, None)


def _likely_output(columns: Columns, run: Run) -> tuple[str, str | None, str]:
    if "output" in run.frame.columns or not columns:
        return "passed", None, "--requirements FILE"
    name = max(columns, key=lambda n: (looks_like_result(n), columns[n].str.len_bytes().sum()))
    return "output", name, column_option("output", name) + " --requirements FILE"
