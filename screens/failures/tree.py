"""The rows of the Failures screen: requirements, their kinds of failure, and changed fields."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from rich.style import Style
from rich.text import Text

from requal_tui import text
from requal_tui.triage.failures.changed_fields import ChangedField, ChangedFields
from requal_tui.triage.failures.groups import FailureGroup
from requal_tui.triage.items.overview import RequirementFailures
from requal_tui.triage.notes import Notebook

from ..items.item_view import palette_of
from ..theme import cell
from ..widgets.virtual_list import VirtualList

FIRST_KINDS = 4
_WIDE = 70


@dataclass(frozen=True, slots=True)
class MoreKinds:
    failures: RequirementFailures


Node = RequirementFailures | FailureGroup | MoreKinds | ChangedFields | ChangedField


def nodes_of(
    requirements: Iterable[RequirementFailures], fields: ChangedFields, opened: Collection[str]
) -> Iterator[Node]:
    for failures in requirements:
        yield failures
        if failures.requirement in opened or len(failures.groups) <= FIRST_KINDS + 1:
            yield from failures.groups
        else:
            yield from failures.groups[:FIRST_KINDS]
            yield MoreKinds(failures)
    if fields.fields:
        yield fields
        yield from fields.fields


class FailureTree(VirtualList[Node]):
    def __init__(self) -> None:
        super().__init__(
            self._line, selectable=lambda node: not isinstance(node, ChangedFields), id="tree"
        )
        self.notebook = Notebook()
        self.sliced = False
        self.largest = 0
        """The highest count in any row, which sets the columns' width."""

    def go_to(self, group: FailureGroup) -> None:
        """Move to the row of the same requirement and signature, if there is one."""
        for index in range(self.count):
            if isinstance(row := self.row(index), FailureGroup) and row.subject == group.subject:
                self.move_to(index)

    def heading(self) -> Text:
        """Above the rows, which start after the cursor's column."""
        muted = palette_of(self).muted
        counts = Text("".join(f"{title:>{self._digits}}" for title in ("old", "new", "+/−")))
        line = self._columns(Text("kind of failure"), counts, "where" * self.sliced, self.row_width)
        return Text.assemble(" ", line, style=muted)

    @property
    def _digits(self) -> int:
        return max(len(f"{self.largest:,}") + 2, 5)

    def _columns(self, name: Text, counts: Text, where: str, width: int) -> Text:
        aside = min(width // 3, 30) if width >= _WIDE else 1
        name.truncate(max(width - 3 * self._digits - aside, 4), overflow="ellipsis", pad=True)
        return Text.assemble(
            name, counts, cell(f"  {where}" if aside > 1 else "", aside, palette_of(self).muted)
        )

    def _counts(self, old: int, new: int, rise: float) -> Text:
        palette, digits = palette_of(self), self._digits
        style = palette.bad if rise > 0 else palette.good if rise < 0 else palette.muted
        change = f"{new - old:+,}".replace("-", text.MINUS) if new != old else "0"
        return Text.assemble(f"{old:>{digits},}{new:>{digits},}", (f"{change:>{digits}}", style))

    def _line(self, node: Node, width: int) -> Text:
        palette, bold = palette_of(self), Style(bold=True)
        match node:
            case RequirementFailures():
                name = Text(text.one_line(node.requirement, width), bold)
                counts = self._counts(node.old, node.new, node.increase)
                return self._columns(name, counts, "", width)
            case FailureGroup():
                name = Text("  ")
                if tag := self.notebook.tag_on(node.subject):
                    name.append(f"⚑ {text.one_line(tag, 16)} ", palette.accent)
                name.append(text.one_line(node.signature))
                counts = self._counts(node.old, node.new, node.increase)
                return self._columns(name, counts, node.where, width)
            case MoreKinds():
                more = len(node.failures.groups) - FIRST_KINDS
                return cell(f"  … {more} more kinds", width, palette.muted)
            case ChangedFields():
                sample = f", in {node.read:,} of {node.differing:,}" * (node.read < node.differing)
                return cell(f"fields that changed most often{sample}", width, bold)
        counts = Text(f"{text.counted(node.changed, 'item'):>{3 * self._digits}}")
        name = Text(f"  {text.one_line(node.path, width)}")
        return self._columns(name, counts, f"{node.regressed:,} regressed", width)
