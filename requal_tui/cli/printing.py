"""Results on standard output."""

from typing import TYPE_CHECKING

from requal_tui.errors import Exit
from requal_tui.text import inert

if TYPE_CHECKING:
    from requal_tui import Lineup, Receipt, Result


def say(*lines: str) -> None:
    for line in lines:
        print(inert(line))


def show(
    found: "Result | Lineup | Receipt",
    output_format: str = "table",
    *,
    full: bool = False,
    folder: str | None = None,
) -> Exit:
    """Print it, and return the exit code that its verdict calls for."""
    from requal_tui.api.printing import for_stdout

    print(for_stdout(found, output_format, full=full, folder=folder))
    return found.verdict.exit_code if found.verdict else Exit.PASS
