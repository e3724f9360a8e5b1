"""The ways on from an inconclusive result, as blocks of a document."""

from requal_tui.report.document import Command, Paragraph
from requal_tui.report.wording import ways
from requal_tui.report.wording.evidence import is_inconclusive, weakest_slice_sentence
from requal_tui.result import Result

Step = Paragraph | Command


def ways_on(result: Result, place: ways.Place | None = None) -> list[Step]:
    """Nothing for a result that is settled."""
    if not is_inconclusive(result):
        return []
    weakest = weakest_slice_sentence(result)
    steps: list[Step] = [Paragraph(weakest)] if weakest else []
    for way in ways.ways_on(result, place):
        steps += [Paragraph(way.sentence), *([Command(way.command)] if way.command else [])]
    return steps
