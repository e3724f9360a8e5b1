"""The table of screens. The tabs, their keys, Back, the help page and the palette follow from it.

A route named "what_if" is the class `WhatIfScreen` in `what_if/screen.py`. That module is imported
only after a load, so it may import the engine. This one is needed for the first frame, and may not.
"""

from collections.abc import Callable
from dataclasses import dataclass

from .session import Session


@dataclass(frozen=True, slots=True)
class Route:
    name: str
    key: str | None = None
    """Gives the screen a tab, and shows it from anywhere."""
    under: str | None = None
    """For a screen with no key: the screen whose tab is marked, and to which Back leads."""
    applies: Callable[[Session], bool] = lambda session: session.baseline.rubric.scores
    """Where it does not, the screen has no tab, key or command. Runs on the UI thread."""
    needs_result: bool = False
    """While the candidate is sealed, a notice is shown in the screen's place."""
    home: bool = False
    """A screen that a load can open on. It shows the doubts, and Back stops at it."""

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


def _has_changes(session: Session) -> bool:
    result = session.result
    return result is not None and (bool(result.behaviour) or not session.baseline.rubric.scores)


def _has_gate(session: Session) -> bool:
    return session.baseline.rubric.scores or session.settings.review is not None


def _is_paired(session: Session) -> bool:
    return not session.settings.reading.unpaired


ROUTES = {
    route.name: route
    for route in (
        Route("candidates", key="0", home=True, applies=lambda s: s.lineup is not None),
        Route("gate", key="1", home=True, applies=_has_gate),
        Route("slices", key="2", home=True),
        Route("pairs", key="3", needs_result=True),
        Route("failures", key="4", needs_result=True),
        Route("planner", key="5"),
        Route("changes", key="6", applies=_has_changes, home=True),
        Route("leads", under="slices", needs_result=True),
        Route("review", under="slices", applies=_is_paired, needs_result=True),
        Route("what_if", under="slices", needs_result=True),
    )
}
