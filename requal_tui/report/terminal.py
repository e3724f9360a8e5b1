"""Documents on standard output."""

from collections.abc import Iterator, Sequence

from requal_tui import text
from requal_tui.gate.result import Result
from requal_tui.report.document import Block, Bullets, Command, Document, Paragraph
from requal_tui.report.summary import summary_document
from requal_tui.report.tables import Page, Table, Tone, table_lines


def print_terminal(result: Result) -> None:
    print_document(summary_document(result))


def print_document(document: Document) -> None:
    print("\n".join(document_lines(document, Page.of_stdout())))


def document_lines(document: Document, page: Page) -> Iterator[str]:
    yield from page.prose(document.title, Tone.STRONG)
    verdict = [document.verdict] if document.verdict else []
    yield from _blocks([*verdict, *document.summary], page)
    for section in document.sections:
        if section.blocks:
            yield ""
            yield from page.prose(section.title, Tone.STRONG)
            yield from _blocks(section.blocks, page)


def _blocks(blocks: Sequence[Block], page: Page) -> Iterator[str]:
    for position, block in enumerate(blocks):
        if position and isinstance(blocks[position - 1], Table):
            yield ""
        match block:
            case Paragraph():
                yield from page.prose(block.text, block.tone)
            case Bullets():
                yield from (line for item in block.items for line in page.prose(item, lead="- "))
            case Command():
                yield f"  {text.one_line(block.line)}"
            case Table():
                yield from table_lines(block, page)
