"""A study whose incumbent is read while the rest of the engine is imported."""

from pathlib import Path
from typing import TYPE_CHECKING

from requal_tui.runs import IncumbentAhead

if TYPE_CHECKING:
    from requal_tui.api.study import Study


def study_being_read(folder: Path, *, trust: bool) -> "Study":
    started = IncumbentAhead.of_study(folder)
    from requal_tui.api.study import Study
    from requal_tui.study import study as engine

    return Study._of(engine.Study(folder, trust=trust, started=started))
