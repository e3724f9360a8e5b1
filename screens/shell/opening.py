"""Opening something else from inside the app, and saving two runs as a study."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from requal_tui.config.settings import CANDIDATE, INCUMBENT, Settings

from ..dialogs.file_picker import FilePicker, Picked
from ..dialogs.picker import Choice, Picker, Prompt
from ..jobs import run_job, toast
from .loading import Request, Unchosen

if TYPE_CHECKING:
    from requal_tui.errors import RequalError

    from ..app import RequalApp


def pick_files(app: RequalApp) -> None:
    def first(old: Picked | None) -> None:
        if old and old.kind == "study":
            app.open(Request(old.path, app.trust))
        elif old:
            title = "The candidate's run (the same file, if it holds both)"
            picker = FilePicker(title, old.path.parent, studies=False)
            app.push_screen(picker, lambda new: second(old.path, new))

    def second(old: Path, new: Picked | None) -> None:
        if new:
            runs = {INCUMBENT: str(old)} | ({} if new.path == old else {CANDIDATE: str(new.path)})
            app.open(Request(Settings(runs), app.trust))

    app.push_screen(FilePicker("A study, or the incumbent's run", Path(), studies=True), first)


def choose_models(app: RequalApp, unchosen: Unchosen) -> None:
    request = app.request
    assert request and isinstance(request.target, Settings)
    settings, sides = request.target, list(unchosen.models)
    runs = {CANDIDATE: settings.runs[INCUMBENT], **settings.runs}
    titles = {
        INCUMBENT: "Which model is the incumbent, the one in use?",
        CANDIDATE: "Which model is the candidate to replace it?",
    }

    def ask() -> None:
        choices = [
            Choice(model, f"{runs[sides[0]]}::{model}") for model in unchosen.models[sides[0]]
        ]
        free = [choice for choice in choices if choice.value not in runs.values()]
        app.push_screen(Picker(titles[sides[0]], free), chosen)

    def chosen(location: str | None) -> None:
        if location:
            runs[sides.pop(0)] = location
            if sides:
                ask()
            else:
                app.open(replace(request, target=replace(settings, runs=runs)))

    ask()


def map_fields(app: RequalApp, error: RequalError | None) -> None:
    from ..dialogs.mapping import MappingDialog

    request = app.request
    assert request and isinstance(request.target, Settings)

    def mapped(settings: Settings | None) -> None:
        if settings:
            app.open(Request(settings, request.trust))

    dialog = MappingDialog(request.target, error, lambda settings: save_study(app, settings))
    app.results_seen |= dialog.shows_candidate
    app.push_screen(dialog, mapped)


def save_study(app: RequalApp, settings: Settings) -> None:
    assert app.request
    trust = app.request.trust

    def saved(folder: str | None) -> None:
        if folder:
            toast(app, f"Saved in {folder}. Set the limits, then freeze the gate.")
            app.open(Request(Path(folder), trust))

    app.push_screen(_SavePrompt(settings, trust=trust, results_seen=app.results_seen), saved)


class _SavePrompt(Prompt):
    def __init__(self, settings: Settings, *, trust: bool, results_seen: bool) -> None:
        about = "The folder for requal.toml and a draft gate. The runs stay where they are."
        if results_seen:
            about += ' Results were on screen, so its gate will read "set after results were seen".'
        super().__init__("Save as a study", about, "study")
        self._settings, self._trust, self._seen = settings, trust, results_seen
        self._saving = False

    def answered(self, answer: str) -> None:
        if not answer:
            self.complain("Name a folder.")
            return
        folder = os.path.expanduser(answer)  # noqa: PTH111 - it never raises
        app = cast("RequalApp", self.app)

        def create() -> str:
            from requal_tui.study.scaffold import create_study

            from ..items.files import carry_notes

            create_study(Path(folder), self._settings, trust=self._trust, results_seen=self._seen)
            carry_notes(app, self._settings, Path(folder))
            return folder

        if not self._saving:
            self._saving = True
            self.query_one("#dialog").border_subtitle = "Saving…"
            run_job(self, "save", create, self._saved, failed=self._refused)

    def _saved(self, folder: str) -> None:
        self.dismiss(folder)

    def _refused(self, problem: str) -> None:
        self._saving = False
        self.query_one("#dialog").border_subtitle = self._keys
        self.complain(problem)
