"""Options under which two runs can be compared, each of which has been tried on them.

This module is the front. It imports the `search` only when the runs need a hint.
"""

from collections.abc import Callable

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.config import Settings
from requal_tui.doubts import unresolved
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace


def advised(
    settings: Settings, load: Callable[[Settings], tuple[Comparison, ...]]
) -> tuple[Comparison, ...]:
    """Return what `load` does, with ids or variants settled if the runs leave no choice.

    `load` raises BadInputError where it cannot go on. That is raised again with the hints under
    which it can.
    """
    outcome: tuple[Comparison, ...] | BadInputError
    try:
        outcome = load(settings)
        if all(each.rubric.scores and not unresolved(each.doubts) for each in outcome):
            return outcome
    except BadInputError as error:
        outcome = error
    from requal_tui.comparison.advice.search import Adviser

    return Adviser(load, sealed=False).compared(settings, outcome)


def advised_baseline(settings: Settings, load: Callable[[Settings], Baseline]) -> Baseline:
    """Return what `load` does, as `advised` would. No candidate is opened."""
    try:
        return load(settings)
    except BadInputError as error:
        from requal_tui.comparison.advice.search import Adviser

        _, found, notes = Adviser(load, sealed=True).settled(settings, error)
    assert isinstance(found, Baseline)
    return replace(found, doubts=(*found.doubts, *notes))
