"""How slow work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str], None]
"""Told of each step before it starts. It may raise, to cancel."""


def silent(step: str) -> None:
    """Tell nobody."""
