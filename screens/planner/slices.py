"""The planner's table: each slice against the question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.style import Style
from textual.dom import DOMNode

from requal_tui import text
from requal_tui.comparison.results import WHOLE
from requal_tui.planning.sizing import wording
from requal_tui.planning.sizing.canary import Canary
from requal_tui.planning.sizing.labelling import LabellingPlan
from requal_tui.planning.sizing.needs import Start, drop_found, needs_of
from requal_tui.planning.sizing.questions import Ask, Question
from requal_tui.report.documents.plan import need_cells

from ..theme import tone
from ..widgets.columns import Column, Columns

HAS, MORE, TO_ADD, INCUMBENT = "has", "lacks", "to add", "incumbent [95% CI]"


@dataclass(frozen=True, slots=True)
class SliceNeed:
    start: Start
    cells: dict[str, str]
    """By column, the most wanted first: a narrow table leaves out the last."""


def _own(start: Start) -> dict[str, str]:
    return {INCUMBENT: wording.score(start)}


def _has(start: Start) -> dict[str, str]:
    return {HAS: wording.has(start)}


def waiting(starts: Sequence[Start]) -> list[SliceNeed]:
    return [SliceNeed(start, _has(start)) for start in starts]


def against_question(question: Question, starts: Sequence[Start]) -> Iterator[SliceNeed]:
    for need in needs_of(question, starts):
        _, *columns = need_cells(need, finds=question.ask is Ask.REACH).items()
        cells = {
            title: f"{each.text} {each.aside:<8}" if each.aside else each.text
            for title, each in columns
        }
        yield SliceNeed(need.start, cells | ({MORE: "✓"} if need.more == 0 else {}))


def against_plan(plan: LabellingPlan, starts: Sequence[Start]) -> Iterator[SliceNeed]:
    added = {each.slice: (each.more, each.calls) for each in plan.additions}
    added[WHOLE] = plan.items, plan.calls
    for start in starts:
        more, calls = (f"{n:,}" if n else "" for n in added.get(start.row.slice, (0, 0)))
        yield SliceNeed(
            start, {HAS: f"{start.row.n:,}", TO_ADD: more, "calls": calls} | _own(start)
        )


def against_canary(canary: Canary, starts: Sequence[Start]) -> Iterator[SliceNeed]:
    for start in starts:
        seen = canary.resolution(start.likely_share)
        cells = {
            "canary finds": wording.change(seen.at_power if seen else None),
            "set finds": wording.change(drop_found(start.defaults, start)),
            "traffic": ("~" if start.traffic_share is None else "")
            + text.percent(start.likely_share),
        }
        yield SliceNeed(start, cells | _has(start) | _own(start))


def need_columns(node: DOMNode, entries: Sequence[SliceNeed]) -> Columns[SliceNeed]:
    def column(place: int, title: str) -> Column[SliceNeed]:
        def style(entry: SliceNeed) -> Style:
            return tone(node, "good" if entry.cells[title] == "✓" else "open")

        is_advice = title in (MORE, TO_ADD)
        return Column(title, lambda e: e.cells[title], style if is_advice else None, spare=place)

    name = Column[SliceNeed]("slice", lambda entry: entry.start.row.slice.name, right=False)
    titles = entries[0].cells if entries else ()
    return Columns(entries, [name, *(column(*each) for each in enumerate(titles, 1))])
