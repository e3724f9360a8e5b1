"""What a reader hands over, and which of its columns has which role."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from requal_tui.runs.table import Table


@dataclass(frozen=True, slots=True)
class Column:
    """Where one role is in a table, and how its values are meant."""

    path: str
    by: Literal["option", "incumbent", "tool", "name"]
    """Who settled it. An earlier one outranks a later one."""
    scale: tuple[float, float] | None = None
    lower_is_better: bool | None = None
    """None where nothing says."""


Layout = Mapping[str, Column]
"""By role, `checks.NAME` or `reasons.NAME`."""


@dataclass(frozen=True, slots=True)
class Records:
    """What every container and source returns. The table holds the doubts of reading it."""

    table: Table
    declared: Layout = field(default_factory=dict)
    """What the tool that wrote the file says of its columns. Empty for a home-made file."""
    model_graded: bool = False
    """The tool attributes some of its results to a model."""
