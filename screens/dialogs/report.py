"""The dialog that writes the report of the results on screen."""

import os
from pathlib import Path

from requal_tui.api.results import guard_inputs, report_paths, write_reports
from requal_tui.candidates.lineup import Lineup
from requal_tui.result import Result
from requal_tui.rollout.plan import Rollout

from ..session import Session
from .dialog import SavingPrompt


def write_report(session: Session, found: Result | Lineup | Rollout, subject: str) -> None:
    """Ask for a file, and write the report there. Nothing is judged again, so no look is spent."""

    def write(path: Path, overwrite: bool) -> bool:
        paths = report_paths(path)
        if session.study:
            session.study.guard_outputs(paths, session.candidate)
        elif session.result:
            labels = [each.file.path for each in session.result.labels if each.file]
            guard_inputs(paths, session.settings, session.baseline.rubric.declared, labels)
        if os.path.lexists(path) and not overwrite:
            return False
        write_reports(found, paths)
        return True

    about = (
        f"The document on {subject}, for whoever signs. Of the outputs, it quotes only keys and "
        "labels that many share. End the name in .html, .md, .json or .xml (JUnit)."
    )
    name = "rollout" if isinstance(found, Rollout) else "report"
    SavingPrompt("Write the report", about, f"{name}.html", write).ask()
