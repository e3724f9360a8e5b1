"""Opening something else from inside the app, and saving two runs as a study."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from textual.app import App

from requal_tui.config.settings import CANDIDATE, INCUMBENT, Settings

from ..dialogs.file_picker import FilePicker, Picked
from ..dialogs.picker import Choice, Picker, SavingPrompt
from ..session import Notebooks
from .loading import ModelsToChoose


def pick_files(app: App[None], done: Callable[[Path | Settings], None]) -> None:
    """Ask for a study's folder, or for two runs."""

    def first(old: Picked | None) -> None:
        if old and old.kind == "study":
            done(old.path)
        elif old:
            title = "The candidate's run (the same file, if it holds both)"
            picker = FilePicker(title, old.path.parent, studies=False)
            app.push_screen(picker, lambda new: second(old.path, new))

    def second(old: Path, new: Picked | None) -> None:
        if new:
            runs = {INCUMBENT: str(old)} | ({} if new.path == old else {CANDIDATE: str(new.path)})
            done(Settings(runs))

    app.push_screen(FilePicker("A study, or the incumbent's run", Path(), studies=True), first)


def choose_models(
    app: App[None], settings: Settings, unchosen: ModelsToChoose, done: Callable[[Settings], None]
) -> None:
    sides = list(unchosen.models)
    # A lone file stands for all of its other models.
    runs = dict(settings.runs) | (
        {} if settings.candidates else {CANDIDATE: settings.runs[INCUMBENT]}
    )
    titles = {
        INCUMBENT: "Which model is the incumbent, the one in use?",
        CANDIDATE: "Which model is the candidate to replace it?",
    }

    def ask() -> None:
        choices = [
            Choice(model, f"{runs[sides[0]]}::{model}") for model in unchosen.models[sides[0]]
        ]
        free = [choice for choice in choices if choice.value not in runs.values()]
        app.push_screen(Picker(titles.get(sides[0], titles[CANDIDATE]), free), chosen)

    def chosen(location: str | None) -> None:
        if location:
            runs[sides.pop(0)] = location
            if sides:
                ask()
            else:
                done(replace(settings, runs=runs))

    ask()


class SavePrompt(SavingPrompt):
    """Dismissed with the folder of the study that it made."""

    def __init__(
        self, settings: Settings, notebooks: Notebooks, *, trust: bool, results_seen: bool
    ) -> None:
        about = "The folder for requal.toml and a draft gate. The runs stay where they are."
        about += " If they have no scores, format rules are learned from the incumbent."
        if results_seen:
            about += ' Results were on screen, so its gate will read "set after results were seen".'
        super().__init__("Save as a study", about, "study")
        self._settings, self._trust, self._seen = settings, trust, results_seen
        self._notebooks = notebooks

    def answered(self, answer: str) -> None:
        if not answer:
            self.complain("Name a folder.")
            return
        folder = os.path.expanduser(answer)  # noqa: PTH111 - it never raises

        def create() -> str:
            from requal_tui.study.scaffold import NothingToScoreError, create_study

            from ..items.files import carry_notes

            start = partial(create_study, Path(folder), self._settings, results_seen=self._seen)
            try:
                start(trust=self._trust)
            except NothingToScoreError:
                start(suggest=True)
            carry_notes(self._notebooks, self._settings, Path(folder))
            return folder

        self.save("Saving…", create, self.dismiss)
