"""Help with a file whose fields could not be given their roles."""

from collections.abc import Sequence
from typing import Self

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError, Hint
from requal_tui.runs.containers.side_by_side import sides_of
from requal_tui.runs.frame import CHECK, FIELD, Run
from requal_tui.runs.roles.hints import (
    Columns,
    as_hint,
    column_option,
    hints_for,
    likely_output,
    likely_result,
)
from requal_tui.runs.spellings import bare, looks_like_result
from requal_tui.runs.table import filled
from requal_tui.runs.unscored import why_unscored
from requal_tui.text import one_line

FIELDS_SHOWN = 40
EXAMPLE_ROWS = 2000


class MappingError(BadInputError):
    """`problem` quotes no data. `fields` has an example value by name.

    `field` and `rival` may have the role: each is suggested only if its values fit it. `guess` is
    an option that the caller has already found to fit.
    """

    def __init__(
        self,
        problem: str,
        *,
        role: str,
        columns: Columns,
        field: str | None = None,
        rival: str | None = None,
        guess: str | None = None,
        hints: Sequence[Hint] = (),
    ) -> None:
        self.problem, self.role = problem, role
        offered = [*hints, *([as_hint(guess)] if guess else [])] or [
            hint
            for name in filter(None, (field, rival))
            for hint in hints_for(role, name, as_text(columns[name]))
        ]
        self.fields = {name: next(iter(examples(c, 1)), "") for name, c in columns.items()}
        self.hints = tuple(offered)
        super().__init__(self._message(), values=(), hints=offered)

    @property
    def guess(self) -> str | None:
        """The first hint, unless it depends on something that only the user knows."""
        return str(self.hints[0]) if self.hints and not self.hints[0].when else None

    def without_values(self) -> Self:
        twin = super().without_values()
        twin.fields = dict.fromkeys(self.fields, "")
        twin.hints = tuple(hint for hint in self.hints if "--pass-when" not in str(hint))
        twin.args = (twin._message(),)
        return twin

    def _message(self) -> str:
        shown = [(one_line(name, 40), text) for name, text in self.fields.items()][:FIELDS_SHOWN]
        width = max((len(name) for name, _ in shown), default=0)
        lines = [f"  {name:<{width}}  {one_line(text, 50)}".rstrip() for name, text in shown]
        if len(self.fields) > len(shown):
            lines.append(f"  and {len(self.fields) - len(shown):,} more")
        return "\n".join([f"{self.problem}. Its fields are:", *lines, self.advice])

    @property
    def advice(self) -> str:
        if self.hints:
            return "Try: " + "\n or: ".join(map(str, self.hints))
        if self.role in ("passed", "score"):
            return (
                "Name the result with --column passed=FIELD, --column score=FIELD or "
                "--pass-when RULE, or score the outputs with --requirements FILE"
            )
        return f"Name it with --column {self.role}=FIELD"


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


def nothing_to_score(run: Run, cause: str | None = None) -> BadInputError:
    """The error for a run that gives no result. `cause` is for what the run itself cannot show."""
    if explained := why_unscored(run):
        return explained
    fields = {c.name.removeprefix(FIELD): as_text(c) for c in run.frame if c.name.startswith(FIELD)}
    roles = {run.origins.get(c.name, c.name): c for c in run.frame if not c.name.startswith(FIELD)}
    role, hints = "passed", list[Hint]()
    if found := likely_result(fields):
        hints = found[1]
        role = "score" if str(hints[0]).startswith(("--column score", "--column 'score")) else role
    elif "output" not in run.frame and (name := likely_output(fields)):
        role, hints = "output", [as_hint(column_option("output", name) + " --requirements FILE")]
    cause = cause or _no_result(run)
    if run.model is None and not run.results and (models := [*sides_of(fields, Reading())]):
        cause += (
            f"; if its columns are models', pick one, as in {run.source}::{one_line(models[0])}"
        )
    return MappingError(
        f"{run.source}: nothing to score: {cause}",
        role=role,
        columns=roles | fields,
        hints=hints,
    )


def _no_result(run: Run) -> str:
    frame = run.frame
    if "error" in frame and not frame["error"].has_nulls():
        return "every request failed"
    if "attempt" in frame and not (frame["attempt"] == 1).any():
        return "no item has a first attempt"
    recorded = [name for name in frame.columns if name == "score" or name.startswith(CHECK)]
    if recorded and not any(frame[name].count() for name in recorded):
        return f'"{one_line(run.origins.get(recorded[0], recorded[0]))}" is blank in every row'
    if recorded:
        return "no item that counts has a result"
    if "output" not in frame:
        return "no field is known as a result or as the output"
    if not frame["output"].count():
        return f'"{one_line(run.origins.get("output", "output"))}" is blank in every row'
    if "expected" in frame:
        return "no field is known as a result, and an exact match does not suit these answers"
    return "it has outputs, but no result, and no requirement that scores them"
