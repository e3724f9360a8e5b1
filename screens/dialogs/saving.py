"""The dialogs that write a file, such as the report of the results on screen."""

import os
from collections.abc import Callable
from pathlib import Path

from requal_tui.api.results import guard_inputs, report_paths, write_reports
from requal_tui.candidates.lineup import Lineup
from requal_tui.errors import BadInputError
from requal_tui.result import Result
from requal_tui.rollout.plan import Rollout
from requal_tui.triage.items.export import AlreadyThereError

from ..jobs import toast
from ..session import Session
from .dialog import Prompt


def ask_to_save(title: str, about: str, name: str, write: Callable[[Path, bool], object]) -> None:
    """Ask for a path until `write(path, overwrite)` has written to it, in a thread.

    If that raises AlreadyThereError, the same answer again overwrites the file.
    """
    warned_of = ""

    def save(answer: str) -> Path:
        nonlocal warned_of
        if not answer or "\0" in answer:
            raise BadInputError("Name a file.")
        path = Path(os.path.expanduser(answer))  # noqa: PTH111 - it never raises
        overwrite, warned_of = answer == warned_of, ""
        try:
            write(path, overwrite)
        except AlreadyThereError:
            warned_of = answer
            raise BadInputError(f"{path} is already there. Enter again replaces it.") from None
        return path.absolute()

    prompt = Prompt(title, about, name, save, "Writing")
    prompt.ask(lambda path: toast(prompt, f"Wrote {path}"))


def write_report(session: Session, found: Result | Lineup | Rollout, subject: str) -> None:
    """Ask for a file, and write the report there. Nothing is judged again, so no look is spent."""

    def write(path: Path, overwrite: bool) -> None:
        paths = report_paths(path)
        if session.study:
            session.study.guard_outputs(paths, session.candidate)
        elif session.result:
            labels = [each.file.path for each in session.result.labels if each.file]
            guard_inputs(paths, session.settings, session.baseline.rubric.declared, labels)
        if os.path.lexists(path) and not overwrite:
            raise AlreadyThereError(f"{path} is already there")
        write_reports(found, paths)

    about = (
        f"The document on {subject}, for whoever signs. Of the outputs, it quotes only keys and "
        "labels that many share. End the name in .html, .md, .json or .xml (JUnit)."
    )
    name = "rollout" if isinstance(found, Rollout) else "report"
    ask_to_save("Write the report", about, f"{name}.html", write)
