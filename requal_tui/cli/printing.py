"""Results on standard output."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

from requal_tui.errors import Exit
from requal_tui.text import inert

if TYPE_CHECKING:
    from requal_tui.api import Receipt
    from requal_tui.candidates.lineup import Lineup
    from requal_tui.report.document import Document
    from requal_tui.report.json import Json
    from requal_tui.report.render.terminal import Page
    from requal_tui.result import Result

T = TypeVar("T")


def say(*lines: str) -> None:
    for line in lines:
        print(inert(line))


def draw(lines_of: Callable[[T, "Page"], Iterable[str]], subject: T) -> None:
    """Print something at the width of standard output, and in colour if that takes any."""
    from requal_tui.report.render.terminal import Page

    for line in lines_of(subject, Page.of_stdout()):
        print(line)


def print_json(document: "Json") -> None:
    from requal_tui.report.json import dumps

    print(dumps(document))


def print_receipt(receipt: "Receipt", output_format: str) -> None:
    if output_format == "json":
        print_json(receipt.to_dict())
    else:
        say(*receipt.lines)


def print_document(document: "Document", output_format: str) -> None:
    if output_format == "markdown":
        from requal_tui.report.render.markdown import as_markdown

        print(as_markdown(document))
    else:
        from requal_tui.report.render.terminal import document_lines

        draw(document_lines, document)


def print_result(
    result: "Result | Lineup", output_format: str, *, full: bool, folder: str | None = None
) -> Exit:
    """Print it, and give the exit code that its verdict calls for."""
    from requal_tui.candidates.lineup import Lineup

    if not isinstance(result, Lineup):
        _work_out(result)
    if output_format == "json":
        from requal_tui.report.json.lineup import lineup_json
        from requal_tui.report.json.result import result_json

        print_json(lineup_json(result) if isinstance(result, Lineup) else result_json(result))
    else:
        from requal_tui.report.documents.printed import printed

        full |= output_format == "markdown"
        print_document(printed(result, full=full, folder=folder), output_format)
    return result.exit_code


def _work_out(result: "Result") -> None:
    """Behaviour is mostly polars' work, so it runs beside the rest of what is printed."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        behaviour = pool.submit(lambda: result.behaviour)
        from requal_tui.report.outline.entries import entries_of

        entries_of(result)
        behaviour.result()
