"""Results on standard output."""

from typing import TYPE_CHECKING

from requal_tui.errors import Exit
from requal_tui.text import inert

if TYPE_CHECKING:
    from requal_tui.gate.result import Result


def say(*lines: str) -> None:
    for line in lines:
        print(inert(line))


def print_result(result: "Result", output_format: str) -> Exit:
    """Print it, and give the exit code that its verdict calls for."""
    if output_format == "json":
        from requal_tui.report.as_json import dumps, result_json

        print(dumps(result_json(result)))
    elif output_format == "markdown":
        from requal_tui.report.markdown import markdown

        print(markdown(result))
    else:
        from requal_tui.report.terminal import print_terminal

        print_terminal(result)
    return result.verdict.exit_code if result.verdict else Exit.PASS
