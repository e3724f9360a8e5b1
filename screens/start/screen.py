"""The first screen: choosing the incumbent and the candidates, or the progress of a load."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.reactive import var
from textual.screen import Screen
from textual.widgets import Static

from requal_tui.config import INCUMBENT, Reading, Settings
from requal_tui.config.listing import Openable, listing
from requal_tui.errors import RequalError
from requal_tui.frozen import Frozen, replace
from requal_tui.text import one_line

from ..dialogs import Choice, Picker, Prompt
from ..jobs import cancel_job, in_thread, job
from ..theme import cell, plain
from ..widgets.frame import Footer, Words
from ..widgets.lists import VirtualList

if TYPE_CHECKING:
    from sample_runs import SAMPLES as SAMPLES  # the folder's name; mypy knows no other
else:
    from requal_tui.sample_runs import SAMPLES


class StartRow(Frozen):
    """A line of the menu. One with no `take` is a heading."""

    name: str
    take: Callable[[], object] | None = None
    about: str = ""
    run: str = ""


class Choosing(Frozen):
    folder: Path = Path()
    file: str = ""
    """The incumbent's file. It alone is opened, and only for the names of its `models`."""
    models: tuple[str, ...] = ()
    reading: Reading = Reading()
    incumbent: str = ""
    marked: tuple[str, ...] = ()


class StartScreen(Screen[None]):
    HELP = """\
requal compares **runs**: files of results that models gave on the same items. The **incumbent** is
the model in use, and a **candidate** would replace it.

A **study** is a folder with limits that are frozen before the candidate's results are opened, and
then give a verdict. A sample opens as a scratch copy, which is thrown away when you quit.
"""
    BINDINGS: ClassVar = [
        ("enter", "take", "Choose"),
        ("space", "mark", "Mark several"),
        ("slash", "type", "Type a path"),
        ("escape", "step_back", "Back"),
        ("escape", "cancel", "Cancel"),
    ]

    choosing = var(Choosing(), init=False, always_update=True)

    class Ready(Message):
        """Tells the app that this screen is mounted, which happens after the app itself is."""

    @dataclass
    class Chosen(Message):
        target: Path | Settings

    def compose(self) -> ComposeResult:
        self._list = VirtualList[StartRow](self._line, lambda offer: offer.take)
        self._failure, self._question = Words(id="problem"), Words(id="question")
        name = Static("[b $primary]requal[/]  Can a new model replace the old?", id="name")
        yield Vertical(name, self._failure, self._question, self._list, id="welcome")
        yield Footer()

    def on_mount(self) -> None:
        self.watch(self.app, "activity", self._show_step)
        self.post_message(self.Ready())

    def _show_step(self, step: str) -> None:
        if step and self.has_class("-loading"):
            self._question.text = plain(step)

    def show_loading(self) -> None:
        self.add_class("-loading").refresh_bindings()
        self._show_step("Loading…")

    def show_menu(self, problem: str = "") -> None:
        self.choosing = Choosing(self.choosing.folder)
        self._failure.text = plain(problem)

    def _change(self, **changes: object) -> None:
        self.choosing = replace(self.choosing, **changes)

    def watch_choosing(self, before: Choosing, now: Choosing) -> None:
        self._failure.text = Text()
        self._question.text = Text("Which results are from the model in use?")
        if now.incumbent:
            in_use = plain(now.incumbent.rpartition("::")[2], "accent")
            self._question.text = Text.assemble("Which would replace ", in_use, "?")
        cursor = self._list.cursor if now.marked != before.marked else 0
        self._list.show_rows([*self._offers(now)], cursor)
        self._list.focus()
        self.remove_class("-loading").refresh_bindings()

    def _offers(self, now: Choosing) -> Iterator[StartRow]:
        if not now.file and self.app.check_action("resume", ()):
            yield StartRow("Back to what is open", self._app_action("resume"))
        elif not now.file and self.app.check_action("reload", ()):
            yield StartRow("Try again", self._app_action("reload"))
        if now.models:
            yield StartRow(f"Models in {now.file}")
            for model in now.models:
                if (run := f"{now.file}::{model}") != now.incumbent:
                    yield StartRow(model, partial(self._choose, run), "", run)
            if not now.incumbent:
                ask = partial(
                    self._name_field, "passed", "Which field says whether an answer passed?"
                )
                yield StartRow("These are no models: the file is one run…", ask)
                return
        yield StartRow(os.path.abspath(now.folder))  # noqa: PTH100 - it never raises
        for entry in listing(now.folder):
            run = str(entry.path) if entry.kind == "run" else ""
            if not now.file or (entry.kind != "study" and run != now.file):
                yield StartRow(entry.name, partial(self._enter, entry), entry.about, run)
        if now.incumbent:
            yield StartRow("Or")
            if not now.models:
                ask = partial(self._name_field, "model", "Which field tells the models apart?")
                yield StartRow("Other rows of the same file…", ask)
            yield StartRow("A model that has not been run yet", self._finish)
            return
        yield StartRow("Samples")
        for name, about in SAMPLES.items():
            yield StartRow(name, self._app_action(f"open_sample({name!r})"), about)

    def _line(self, offer: StartRow, width: int) -> Text:
        if not offer.take:
            return plain(f"─ {one_line(offer.name)[4 - width :]} ".ljust(width, "─"), "muted")
        mark = plain("✓ " if offer.run in self.choosing.marked else "  ", "good")
        about = "" if self.has_class("-narrow") else offer.about
        room = width - len(about) - 3 if offer.run or not about else max(12, len(offer.name) + 2)
        return mark + cell(offer.name, room) + cell(about, width - room - 2, "muted")

    def _app_action(self, action: str) -> Callable[[], object]:
        return partial(self.app.call_later, self.app.run_action, action)

    def _enter(self, entry: Openable) -> None:
        if entry.kind == "study":
            self.post_message(self.Chosen(entry.path))
        elif entry.kind == "folder":
            self._change(folder=entry.path)
        else:
            self._choose(str(entry.path))

    def _choose(self, run: str) -> None:
        if self.choosing.incumbent:
            self._finish(*self.choosing.marked or [run])
        elif "::" in run:
            self._change(file=run.partition("::")[0], incumbent=run)
        else:
            self._find_models(run, Reading())

    @job
    async def _find_models(self, file: str, reading: Reading) -> None:
        def read() -> tuple[str, ...]:
            from requal_tui.runs import models_in

            try:
                return models_in(file, reading)
            except (RequalError, OSError):  # whatever is wrong with the file is asked about later
                return ()

        self.show_loading()
        if (models := await in_thread(read))[1:]:
            self._change(file=file, models=models, reading=reading, incumbent="")
        else:
            kept = Reading() if "model" in reading.columns else reading
            self._change(file=file, models=(), reading=kept, incumbent=file)

    @job
    async def _name_field(self, role: str, question: str) -> None:
        from requal_tui.runs import table_and_roles

        file = self.choosing.file
        table, *_ = await in_thread(table_and_roles, file, Reading(), Path())
        picker = Picker(question, (Choice(name, name) for name in table.columns))
        picker.ask(lambda name: self._find_models(file, Reading({role: name})))

    def _finish(self, *candidates: str) -> None:
        from requal_tui.candidates.naming import named

        runs = {INCUMBENT: self.choosing.incumbent, **named(candidates)}
        self.post_message(self.Chosen(Settings(runs, reading=self.choosing.reading)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self.has_class("-loading"):
            return action == "cancel"
        needs = {"cancel": False, "step_back": self.choosing.file, "mark": self.choosing.incumbent}
        return bool(needs.get(action, True))

    def action_take(self) -> None:
        if (offer := self._list.current) and offer.take:
            offer.take()

    def action_mark(self) -> None:
        if (offer := self._list.current) and offer.run:
            self._change(marked=tuple(sorted({*self.choosing.marked} ^ {offer.run})))

    def action_type(self) -> None:
        def typed(answer: str) -> None:
            self._enter(Openable.at(self.choosing.folder / os.path.expanduser(answer)))  # noqa: PTH111

        Prompt("Type a path", "A file, a folder, a glob or FILE::MODEL.").ask(typed)

    def action_cancel(self) -> None:
        cancel_job(self._find_models)
        self.app.simulate_key("ctrl+x")
        self.show_menu()

    def action_step_back(self) -> None:
        now = self.choosing
        if now.models and now.incumbent:
            self._change(incumbent="", marked=())
        else:
            self.show_menu()
