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
    under: str | None = None
    """For a screen with no tab: the screen whose tab is marked, and to which Back leads."""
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


def _has_pairs(session: Session) -> bool:
    return session.result is not None and not session.settings.reading.unpaired


ROUTES = {
    route.name: route
    for route in (
        Route("candidates", home=True, applies=lambda s: s.lineup is not None),
        Route("gate", home=True, applies=lambda s: s.study is not None),
        Route("slices", home=True),
        Route("pairs", needs_result=True),
        Route("failures", needs_result=True),
        Route("planner"),
        Route("changes", applies=_has_changes, home=True),
        Route("leads", under="slices", needs_result=True),
        Route("review", under="slices", applies=_has_pairs, needs_result=True),
        Route("what_if", under="slices", needs_result=True),
    )
}

TABS = tuple(name for name, route in ROUTES.items() if not route.under)


def tabs_of(session: Session | None) -> dict[str, Route]:
    """The tabs that apply, by their keys: 1, 2, 3 from the left."""
    shown = (ROUTES[name] for name in TABS if session and ROUTES[name].applies(session))
    return {str(place): route for place, route in enumerate(shown, 1)}
