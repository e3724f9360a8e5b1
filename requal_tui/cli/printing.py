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
    from requal_tui.report.wording.ways import Place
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
    result: "Result | Lineup", output_format: str, *, full: bool, place: "Place | None" = None
) -> Exit:
    """Print it, and give the exit code that its verdict calls for."""
    from requal_tui.candidates.lineup import Lineup

    if not isinstance(result, Lineup):
        _work_out(result)
    from requal_tui.report.documents.brief import printed_document

    full |= output_format == "markdown"
    if isinstance(result, Lineup):
        from requal_tui.report.documents.brief_lineup import printed_lineup
        from requal_tui.report.json.lineup import lineup_json

        if output_format == "json":
            print_json(lineup_json(result))
        else:
            print_document(printed_lineup(result, full=full), output_format)
    elif output_format == "json":
        from requal_tui.report.json.result import result_json

        print_json(result_json(result))
    else:
        print_document(printed_document(result, place, full=full), output_format)
    return result.exit_code


def _work_out(result: "Result") -> None:
    """Behaviour is mostly polars' work, so it runs beside the rest of what is printed."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        behaviour = pool.submit(lambda: result.behaviour)
        from requal_tui.triage.failures.main_cause import main_cause

        _ = result.comparison.rows, main_cause(result.comparison), behaviour.result()
