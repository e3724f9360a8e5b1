"""Building requirements from a `[requirements]` table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from requal_tui.errors import BadInputError
from requal_tui.requirements.requirement import Origin, Requirement
from requal_tui.text import fold

OVERALL = "overall"


def load_requirements(
    tables: Mapping[str, Mapping[str, Any]], *, folder: Path, source: str, trust: bool = False
) -> tuple[Requirement, ...]:
    """Requirements from tables that fit requirements.schema.json; paths are relative to `folder`.

    Their files are read here, once, so that what is pinned is what scores.
    """
    if not tables:
        return ()
    # Defining the kinds takes time that runs with recorded results need not spend.
    from requal_tui.requirements.kinds.registry import KINDS

    origin = Origin(folder.resolve(), source, trust)
    requirements = []
    for name, table in tables.items():
        if fold(name) in (OVERALL, ""):
            raise BadInputError(
                f'{source}: requirements.{name}: the name "{name}" is reserved; choose another'
            )
        keys = {key: value for key, value in table.items() if key != "kind"}
        requirements.append(KINDS[table["kind"]](name=name, origin=origin, **keys))
    return tuple(requirements)
