"""`Run`, the frame of standard columns that every file is read into, and its fields by name."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from requal_tui.doubts import Doubt
from requal_tui.frozen import Frozen, replace

CHECK = "checks."
"""Prefix of a recorded check's column: Float64 in [0, 1], null where there is no result."""
REASON = "reasons."
"""Prefix of the grader's explanation of a check: String, null where it gave none."""
FIELD = "fields."
"""Prefix of any other field's column: String, or List(String) for tags; null when blank."""
MARK = "requal_run"
"""The key under which `requal run` keeps its own record in each row. It is no field."""

ROLES = {
    "id": pl.String,  # never null
    "input": pl.String,  # JSON text where the file held chat turns or an object
    "output": pl.String,  # "" is an empty output; null is one that was not recorded
    "expected": pl.String,
    "score": pl.Float64,  # the recorded `passed` or `score`, in [0, 1]
    "error": pl.String,  # null unless the request failed
    "refused": pl.Boolean,
    "tool_calls": pl.String,  # JSON: [{"name": ..., "arguments": ...}]; null for none
    "transcript": pl.String,  # JSON: messages in OpenAI's, Anthropic's or Gemini's shape
    "reason": pl.String,  # the grader's explanation of the overall result
    "attempt": pl.Int64,  # never null; the first attempt is 1
    "repeat": pl.Int64,  # never null
    "cluster": pl.String,
    "latency_ms": pl.Float64,
    "input_tokens": pl.Float64,  # includes cached_tokens
    "cached_tokens": pl.Float64,
    "output_tokens": pl.Float64,  # includes reasoning_tokens
    "reasoning_tokens": pl.Float64,
    "cost": pl.Float64,
    "model": pl.String,
    "timestamp": pl.Datetime("us", "UTC"),
    "validator_version": pl.String,
    "split": pl.String,
    "untemplated": pl.String,  # a harness's record of the item before any prompt template
    "assertions": pl.String,  # what a harness was told to check, or a digest of that
}
TAG = r"""[^,;|\[\]"'\s][^,;|\[\]"']*"""
"""One of several in a cell."""


def is_result(column: str) -> bool:
    """Return whether a column is the overall result or a check."""
    return column == "score" or column.startswith(CHECK)


def blanks(count: int) -> pl.Series:
    """Return a column of so many null texts."""
    return pl.Series([None], dtype=pl.String).new_from_index(0, count)


def in_order(columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Return a frame of the roles, then checks and their reasons, then fields."""
    names = [role for role in ROLES if role in columns]
    for prefix in (CHECK, REASON, FIELD):
        names += [name for name in columns if name.startswith(prefix)]
    return pl.DataFrame({name: columns[name] for name in names})


class Listing(Frozen):
    """What is known of the other items, where a file lists only its passes or its failures."""

    others_pass: bool
    total: int | None = None
    """How many items the file says there were in all."""


class Run(Frozen):
    """One model's results, a row per output, unique on (id, repeat, attempt).

    `frame` has `id`, and a column for each other role that the file records and for no other.
    An items file has the same shape, unique on id.
    """

    frame: pl.DataFrame
    source: str
    """The run as the user named it, for messages."""
    format: str
    model: str | None = None
    origins: Mapping[str, str] = {}
    """Which of the file's fields was taken for each role and check."""
    role_fields: Mapping[str, str] = {}
    """A home-made file's fields by role, which a candidate's reading follows."""
    doubts: tuple[Doubt, ...] = ()
    declared_lower: Mapping[str, bool] = {}
    """By result column, whether lower is better, where the harness itself says."""
    lower_is_better: frozenset[str] = frozenset()
    """The result columns that hold 1 minus the recorded value, so that 1 is always the best."""
    mapped: frozenset[str] = frozenset()
    """The keys of `Reading.columns` whose paths this file has."""
    rescaled: frozenset[str] = frozenset()
    """The columns that --score-range was applied to. It spares a check that is within [0, 1]."""
    result_fields: frozenset[str] = frozenset()
    """`fields.` columns that describe the model's answer, not the item: never picked as axes."""
    listing: Listing | None = None
    header: Mapping[str, str] = {}
    """What the files say outside their records, such as the run's settings, by dotted path."""
    model_graded: bool = False
    """The file attributes some of its results to a model."""
    starts: frozenset[str] = frozenset()
    """The names that a study's ledger gave to the starts of `requal run` that made its rows."""
    timed_by_requal: frozenset[str] = frozenset()
    """What requal timed, where it made the latencies itself: a "command" or a "function"."""

    def with_doubts(self, *doubts: Doubt) -> "Run":
        """Return the run with these doubts as well."""
        return replace(self, doubts=self.doubts + doubts)

    def column(self, name: str) -> pl.Series:
        """Return a column of the frame, or null texts if there is none."""
        return self.frame.get_column(name, default=blanks(len(self.frame)))

    def origin(self, column: str) -> str:
        """Return the field that was taken for a column, or else the column's own name."""
        return self.origins.get(column, column)

    @property
    def results(self) -> tuple[str, ...]:
        """The columns of the overall result and the checks."""
        return tuple(filter(is_result, self.frame.columns))

    @property
    def checks(self) -> tuple[str, ...]:
        """The names of the recorded checks."""
        return tuple(c.removeprefix(CHECK) for c in self.results if c != "score")


def spelling(name: str) -> str:
    """Return a field's name without the case and separators that people vary."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def find_column(name: str, columns: Collection[str]) -> str | None:
    """Return the one field or role called `name`, or whose path ends so; else None."""
    if FIELD + name in columns:
        return FIELD + name
    wanted = spelling(name)
    whole = [c for c in columns if spelling(c.removeprefix(FIELD)) == wanted]
    found = whole or [
        c for c in columns if c.startswith(FIELD) and spelling(c).endswith(f".{wanted}")
    ]
    return found[0] if len(found) == 1 else None
