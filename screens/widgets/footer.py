"""The last line of every screen: as many of the keys that work now as fit. A click presses one."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.widget import Widget

from ..theme import tone

GAP = 2
ALWAYS = ("question_mark", "q")
"""These keys are never left out: the help page lists the ones that were."""


class Footer(Widget):
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def _entry(self, binding: Binding) -> Text:
        key = (self.app.get_key_display(binding), tone(self, "accent") + Style(bold=True))
        return Text.assemble(key, f" {binding.description}", meta={"key": binding.key})

    def render(self) -> Text:
        entries: dict[str, tuple[str, Text]] = {}
        for active in self.screen.active_bindings.values():
            if active.binding.show and active.enabled:
                binding = active.binding
                entries.setdefault(binding.action, (binding.key, self._entry(binding)))
        shown = list(entries.values())

        def spare(gap: int) -> int:
            return self.size.width + gap - sum(entry.cell_len + gap for _, entry in shown)

        own = [entry for entry in shown if entry[0] not in (*ALWAYS, "escape")]
        back = [entry for entry in shown if entry[0] == "escape"]
        for entry in reversed([*own[:2], *back, *own[2:]]):
            if spare(GAP) < 0:
                shown.remove(entry)
        gap = GAP + (spare(GAP + 1) >= 0)
        return Text(" " * gap, no_wrap=True).join(entry for _, entry in shown)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
