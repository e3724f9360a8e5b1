"""Choosing a run or a study, by browsing or by typing its path."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from textual.app import ComposeResult
from textual.widgets import Static

from requal_tui.config.settings import STUDY_FILE

from ..jobs import run_job
from ..theme import plain
from .picker import Choice, Picker, matching


class Picked(NamedTuple):
    path: Path
    kind: str
    """A "run", a "study", or a "folder" to look inside."""


def listing(folder: Path, *, studies: bool) -> list[Choice[Picked]]:
    """Studies, files and folders by name, then the folder itself and the one above."""
    choices = []
    for path in sorted(folder.iterdir(), key=lambda path: path.name.casefold()):
        if not path.name.startswith("."):
            picked = _picked(path, studies=studies)
            slash = "" if picked.kind == "run" else "/"
            choices.append(Choice(path.name + slash, picked, picked.kind if slash else ""))
    choices.sort(key=lambda choice: ("study", "run", "folder").index(choice.value.kind))
    here = "study" if _picked(folder, studies=studies).kind == "study" else "run"
    return [
        *choices,
        Choice("./", Picked(folder, here), f"this folder, as one {here}"),
        Choice("../", Picked(Path(os.path.normpath(folder / "..")), "folder"), "the folder above"),
    ]


def _picked(path: Path, *, studies: bool) -> Picked:
    # os.path's tests never raise, not even for a folder that may not be read.
    if studies and path.name == STUDY_FILE:
        return Picked(path.parent, "study")
    if studies and os.path.isfile(path / STUDY_FILE):  # noqa: PTH113
        return Picked(path, "study")
    return Picked(path, "folder" if os.path.isdir(path) else "run")  # noqa: PTH112


class FilePicker(Picker[Picked]):
    def __init__(self, title: str, folder: Path, *, studies: bool) -> None:
        super().__init__(title, hint="Type to search, or a path, a glob or FILE::MODEL")
        self._folder, self._studies = folder, studies

    def compose_body(self) -> ComposeResult:
        yield Static(id="folder")
        yield from super().compose_body()

    def on_mount(self) -> None:
        self._browse(self._folder)

    def _browse(self, folder: Path) -> None:
        def show(choices: list[Choice[Picked]]) -> None:
            self._folder, self.choices = folder, choices
            self.query_one("#folder", Static).update(plain(os.path.abspath(folder)))  # noqa: PTH100
            self.complain("")
            self._entry.clear()
            self.narrow()

        studies = self._studies
        run_job(self, "list", lambda: listing(folder, studies=studies), show, failed=self.complain)

    def offered(self, query: str) -> Sequence[Choice[Picked]]:
        found, typed = matching(self.choices, query), query.strip()
        if not typed:
            return found
        path = self._folder / os.path.expanduser(typed)  # noqa: PTH111 - it never raises
        return [*found, Choice(typed, _picked(path, studies=self._studies), "as typed")]

    def choose(self, value: Picked) -> None:
        if value.kind == "folder":
            self._browse(value.path)
        else:
            self.dismiss(value)
