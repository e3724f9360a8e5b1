"""The dialogs that write a file, such as the report of the results on screen."""

import os
from collections.abc import Callable
from pathlib import Path

from requal_tui.api.results import guard_inputs, renderer_for, write_reports
from requal_tui.candidates.lineup import Lineup
from requal_tui.errors import BadInputError
from requal_tui.result import Result
from requal_tui.rollout.plan import Rollout

from .dialogs import Prompt
from .jobs import toast
from .session import Session


def ask_to_save(
    session: Session,
    title: str,
    about: str,
    name: str,
    check_name: Callable[[Path], object],
    write: Callable[[Path], object],
) -> None:
    """Ask for a path until `write` has written to it, in a thread.

    A file that the session reads is refused. Any other is replaced if it is named twice in a row.
    """
    warned_of = ""

    def save(answer: str) -> Path:
        nonlocal warned_of
        if not answer or "\0" in answer:
            raise BadInputError("Name a file.")
        path = Path(os.path.expanduser(answer))  # noqa: PTH111 - it never raises
        may_replace, warned_of = answer == warned_of, ""
        check_name(path)
        if session.study:
            session.study.guard_outputs([path], session.candidate)
        elif session.result:
            labels = [each.file.path for each in session.result.labels if each.file]
            guard_inputs([path], session.settings, session.baseline.rubric.declared, labels)
        if os.path.lexists(path) and not may_replace:
            warned_of = answer
            raise BadInputError(f"{path} is already there. Enter again replaces it.")
        write(path)
        return path.absolute()

    prompt = Prompt(title, about, name, save, "Writing")
    prompt.ask(lambda path: toast(prompt, f"Wrote {path}"))


def write_report(
    session: Session, found: Result | Lineup | Rollout, subject: str, name: str = "report.html"
) -> None:
    """Ask for a file, and write there the report on a result, a lineup or a rollout.

    Nothing is judged again, so no look is spent.
    """
    about = (
        f"The document on {subject}, for whoever signs. Of the outputs, it quotes only keys and "
        "labels that many share. End the name in .html, .md, .json or .xml (JUnit)."
    )
    ask_to_save(
        session,
        "Write the report",
        about,
        name,
        renderer_for,
        lambda path: write_reports(found, [path]),
    )
