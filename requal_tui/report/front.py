"""The parts of a report's first page. HTML draws each its own way; elsewhere they are plain."""

from collections.abc import Sequence
from dataclasses import dataclass

from requal_tui.report.document import Section
from requal_tui.report.tables import Table


@dataclass(frozen=True, slots=True)
class Answer(Section):
    """A section of the first page."""


@dataclass(frozen=True, slots=True)
class Chapter(Section):
    """It opens one candidate's part of a report on several."""


@dataclass(frozen=True, slots=True)
class Figures(Table):
    """One line of large figures, each under its column's title and above its aside."""


@dataclass(frozen=True, slots=True)
class Plot(Table):
    """Changes drawn against their limits. Its columns: name, change, n, limit and standing."""

    limits: Sequence[float | None] = ()
    """The lowest change that each line is allowed."""
