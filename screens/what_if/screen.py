"""The What-if screen: the total under another traffic mix."""

from functools import partial

from rich.text import Text

from requal_tui import text
from requal_tui.report.plot import Scale, interval_plot
from requal_tui.triage.what_if import Part, Scenario, Shares, WhatIf, mixable_axes

from ..dialogs import Prompt
from ..jobs import in_thread, job
from ..theme import flat, stacked
from ..view import ListScreen, Possible, cycled, keys
from ..widgets.lists import Cells

TOTAL_WORDS, NARROWEST_PLOT, WIDEST_PLOT = 56, 11, 41


class WhatIfScreen(ListScreen[Part]):
    HELP = """\
The total is the slices' changes, each weighted by its share of traffic. Your traffic is rarely the
mix of your eval set, so move a **share** and watch the total. The other slices keep their
proportions.

**adds** is a slice's share times its change, in points; the column sums to the total. **flips** is
the share at which the total changes sign. It comes from the estimates alone, so it is no surer
than they are.

The total's interval widens when a few items carry a large share: weighting adds no evidence.

Nothing here is saved or changes a verdict. To gate on a mix, name it before the freeze.
"""
    BINDINGS = keys(
        ("right", "nudge(0.01)", "Share"),
        ("left", "nudge(-0.01)"),
        ("enter", "open", "Type", "Type a share, or a factor"),
        ("b", "axis", "Slice by", "Slice by the next axis"),
        ("m", "mix", "Mix", "Start from the next named mix"),
        ("u", "undo", "Reset", "Go back to the starting shares"),
    )

    _axes: tuple[str, ...] = ()
    _mix: str | None = None
    _now: Scenario | None = None
    """The scenario on screen. With it come its `_shares`, and the `_model` with its `_start`."""

    def session_changed(self) -> None:
        if self._mix not in self.session.settings.mixes:
            self._mix = None
        self._build(self.selection.slice.axis)

    def selection_changed(self) -> None:
        if not self._now or self.selection.requirement != self._model.requirement:
            self.session_changed()

    @job
    async def _build(self, axis: str) -> None:
        comparison, chosen, self._now = self.result.comparison, self.selection, None
        axes = self._axes = await in_thread(mixable_axes, comparison)
        if not axes:
            self.say("A mix needs two or more slices that do not overlap.")
            return
        asked = comparison, axis if axis in axes else axes[0], chosen.requirement, self._mix
        model = await in_thread(WhatIf, *asked, failed=self.say, label="Weighing")
        self._model, self._start = model, model.at(model.start)
        self.action_undo()
        self.go_to(chosen.slice)

    def _weigh(self, shares: Shares) -> None:
        self._shares, self._now = shares, self._model.at(shares)
        self.draw()

    def draw(self) -> None:
        if not (now := self._now):
            return
        model, start = self._model, self._start
        origin = f"the mix {model.mix}" if model.mix else "the set's own shares"
        about = f"The change in {model.requirement}, weighted by {model.axis}, from {origin}."
        room = min(WIDEST_PLOT, self.width - TOTAL_WORDS - 2)
        scale = Scale.of([start.delta, now.delta])

        def total(name: str, scenario: Scenario, style: str) -> Text:
            plot = interval_plot(scenario.delta, scale, room) if room >= NARROWEST_PLOT else ""
            return flat(f"{name:10}{scenario}".ljust(TOTAL_WORDS if plot else 0) + plot, style)

        self.summary.text = stacked(
            flat(about),
            total("at first", start, "muted"),
            total("what if", now, "bad" if now.delta.value < 0 else "accent"),
        )
        spare = "_bar", "n", "change [95% CI]", "was"
        self.tabulate(now.parts, _cells, lambda part: part.slice, spare=spare)

    def describe(self, row: Part) -> Text:
        return stacked(flat(row.sentence), flat("Nothing here changes a verdict.", "muted"))

    def possible(self) -> Possible:
        return {
            **dict.fromkeys(("nudge", "open", "undo"), self._now),
            "mix": self.session.settings.mixes,
            "axis": self._now and self._axes[1:],
        }

    def open(self, row: Part) -> None:
        read = partial(self._model.typed, self._shares, self.list.cursor)
        about = "A share of all traffic, such as 20 or 0.2, or a factor, such as x2."
        Prompt(f"Share of {text.one_line(row.slice.name, 40)}", about, "", read).ask(self._weigh)

    def action_nudge(self, step: float) -> None:
        shares, at = self._shares, self.list.cursor
        self._weigh(self._model.with_share(shares, at, shares[at] + step))

    def action_undo(self) -> None:
        self._weigh(self._model.start)

    def action_mix(self) -> None:
        self._mix = cycled([None, *self.session.settings.mixes], self._mix)
        self._build(self._model.axis if self._now else "")

    def action_axis(self) -> None:
        self._build(cycled(self._axes, self._model.axis))


def _cells(part: Part) -> Cells:
    """Return a row. The titles of the columns that move are padded, to hold the table still."""
    return {
        "slice": part.slice.name,
        "n": f"{part.n:,}",
        "change [95% CI]": text.change(part.delta),
        "was": text.percent(part.start),
        " share": flat(text.percent(part.share), "accent"),
        "_bar": flat(("━" * round(30 * part.share)).ljust(30, "·"), "accent"),
        "  adds": text.signed_points(part.contribution),
        " flips": text.percent(part.flips_at),
    }
