"""The Candidates screen: every candidate beside the others, and the one to take."""

import re
from os.path import commonprefix

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from requal_tui import text
from requal_tui.candidates.lineup import Candidate, Lineup, slice_grid
from requal_tui.comparison import Row, Slice
from requal_tui.report import candidates as words
from requal_tui.report.candidates import INCUMBENT_MARK, marks, scatter_of, tone_of
from requal_tui.report.outline import SWITCH, WHY
from requal_tui.report.plot import scatter_rows
from requal_tui.report.tables import change_title, finding_tone, rate_cell
from requal_tui.report.wording.sentences import is_qualified_pass

from ..dialogs import Sections
from ..slices.words import answer
from ..theme import NARROW, flat, stacked
from ..view import ListScreen, keys
from ..widgets.frame import NextSteps, Words
from ..widgets.lists import GRID_TITLE, ROOMY_NAME, Cells, grid

WIDE = 110


class CandidatesScreen(ListScreen[Candidate]):
    HELP = """\
Each candidate is compared with the incumbent on the same items. Its letter stands for it in the
plot, and in the grid of the slices that fell most. **Enter** opens a candidate with all its slices,
and **i** has the answers in full. A **qualified** pass is amber, and the line under the table says
how.

**change** is in points. **worst slice** is the largest regression (▼), or else the lowest change;
▲ is an improvement. **cost** is per request, against the incumbent's, and **p95** is the latency
that 19 requests in 20 stay within.

A candidate **could have the top score** unless another beats it item by item, by more than
chance would among so many. That is no pass, and no proof of a tie.

The **recommended** one comes from those that pass the gate or, with no gate, show no regression.
Of those not shown worse than another, it is the cheapest; at about the same cost, the best scorer.
"""
    BINDINGS = keys(
        ("enter", "open", "", "Open the candidate's slices"),
        ("y", "copy", "Copy", "Copy the recommendation"),
        ("i", "about", "Info", "Info: the answers in full, and the chosen row"),
    )

    def compose_body(self) -> ComposeResult:
        self._plot, self._grid, self._steps = Words(id="plot"), Words(id="grid"), NextSteps()
        pictures = Horizontal(self._plot, self._grid, id="pictures")
        return *super().compose_body(), pictures, self._steps

    def session_changed(self) -> None:
        lineup, outline = self.session.lineup, self.session.whole_outline
        assert lineup and outline
        self._lineup, self._outline, self._names = lineup, outline, _lettered(lineup)
        self.draw()
        self.go_to(self.session.candidate)

    def draw(self) -> None:
        lineup, is_wide = self._lineup, self.width >= WIDE
        level = change_title(lineup.nearest.result, "").strip()
        last = "verdict" if lineup.verdict else "finding"

        def cells(each: Candidate) -> Cells:
            judged, worst = each.result.as_judged(each.whole), each.worst_slice
            score, delta = rate_cell(judged.candidate), judged.delta
            slice_words = words.worst_slice_words(each, 24 if is_wide else 12)
            qualified = ", qualified" if is_qualified_pass(each.result) else ""
            return {
                "candidate": self._names[each],
                "n": each.whole.shown_n if is_wide else "",
                "score": f"{score.text} {score.aside}" if is_wide else "",
                "change": words.marked_change(each.whole) if delta else "",
                level: text.interval(delta, text.signed_points),
                "worst slice": _toned(slice_words, worst) if worst else "",
                "cost": words.cost_words(each) if each.cost else "",
                "p95": words.value_words(each.latency) if each.latency and is_wide else "",
                last: flat(words.standing(each) + qualified, tone_of(each)),
            }

        self.summary.text = answer(self.session, self._outline, self.width - 2, self.height // 5)
        self.list.styles.height = len(lineup.ranked)
        spare = "score", "n", "p95", level, "worst slice", "cost"
        self.tabulate(lineup.ranked, cells, lambda c: c.name, left=[last], spare=spare, least=16)

    def describe(self, row: Candidate) -> Text:
        self.call_after_refresh(self._draw_pictures)  # they take the room that is left
        name = self._names[row].partition(" ")[2]
        steps = {"enter": f"open {text.one_line(name, 20)}", "r": "write the report on all"}
        self._steps.steps = steps if self.session.study else steps | {"ctrl+s": "set limits"}
        its = self._outline.candidates[row.name]
        told = [f"{row.name}:"]
        if its.verdict and its.verdict_line != words.standing(row):
            told.append(f"{its.verdict_line}.")
        told += [its.headline, *(s for s in its.answers[SWITCH][1:] if s not in its.headline)]
        if its.said[WHY]:
            told += [WHY, *its.answers[WHY]]
        return flat(" ".join(told))

    def _draw_pictures(self) -> None:
        """Draw score against cost, and as many slices as fit, from the largest regression."""
        scatter, changes = scatter_of(self._lineup), slice_grid(self._lineup)
        width, height = self.query_one("#pictures").size
        self._plot.text = Text()
        if scatter and width >= NARROW and height > 5:
            rows = scatter_rows(scatter, width * 2 // 5 - 2, min(height, 20) - 1)
            title = flat(f"score against cost ({INCUMBENT_MARK} in use)", "muted")
            self._plot.text = stacked(title, *(Text.assemble(*row) for row in rows))
            width -= width * 2 // 5

        def change(piece: Slice, column: int) -> Text:
            row = changes[piece][column]
            return _toned(words.marked_change(row), row)

        shown, names = [*changes][: max(height - 3, 1)], [*self._names.values()]
        if max(map(len, names)) > GRID_TITLE:  # a cut name may lose what sets it apart
            names = [*marks(self._lineup).values()]
        table = grid(shown, lambda piece: piece.name, names, self.list.cursor, change, width - 2)
        lines = [table.heading, *(table.line(piece).draw() for piece in shown)]
        if more := len(changes) - len(shown):
            lines.append(flat(f"and {more:,} more: ⏎ lists them", "muted"))
        self._grid.text = stacked(*lines) if changes else Text()

    def open(self, row: Candidate) -> None:
        self.shell.open_candidate(row.name)

    def in_full(self) -> Sections:
        return {**self._outline.answers, **self._outline.facts}

    def action_copy(self) -> None:
        self.copy(" ".join(self._outline.answers[SWITCH]))


def _lettered(lineup: Lineup) -> dict[Candidate, str]:
    """Return each one's letter and name, less what tells no two apart: a provider's prefix and,
    where names are long, the words that all begin with."""
    short = {c: c.name.rpartition("/")[2] for c in lineup.ranked}
    if len(set(short.values())) < len(short):
        short = {c: c.name for c in lineup.ranked}
    start = commonprefix([name[:-1] for name in short.values()])  # noqa: RUF071 - no paths
    shared = re.match(r".*[-_.]", start)
    if shared and max(map(len, short.values())) > ROOMY_NAME:
        short = {c: "…" + name[shared.end() :] for c, name in short.items()}
    return {c: f"{letter} {short[c]}" for c, letter in marks(lineup).items()}


def _toned(said: str, row: Row | None) -> Text:
    return flat(said, finding_tone(row) if row else "muted")
