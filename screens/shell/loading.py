"""From what was asked for to a `Session`. This runs in a job, and imports the engine there."""

from __future__ import annotations

import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING

from requal_tui.config import INCUMBENT, read_settings
from requal_tui.doubts import QuestionError
from requal_tui.errors import EncodingError, RequalError
from requal_tui.frozen import replace

from ..jobs import progress
from ..session import Question, Request, Selection, Session

if TYPE_CHECKING:
    from requal_tui.candidates.lineup import Lineup
    from requal_tui.result import Result
    from requal_tui.study.study import FurtherLook, Study


def load(
    request: Request, study: Study | None = None, agreed: FurtherLook | None = None
) -> Session:
    """Open the target. Passing its `study` from an earlier load saves scoring it again."""
    from requal_tui.candidates.lineup import outcome_of
    from requal_tui.review.labels import LabelsFile
    from requal_tui.study.comparing import compare_all
    from requal_tui.study.study import LookWithheldError, Study

    if not isinstance(request.target, Path):
        path = request.review.labels if request.review else None
        labels = LabelsFile.given(request.labels, random=request.random_labels)
        if path and path.exists():
            labels = LabelsFile(path)
        results = compare_all(request.target, labels=labels, trust=request.trust, progress=progress)
        return _with_results(Session(results[0].comparison.baseline), outcome_of(results), request)
    if study is None or study.folder != request.target:
        study = Study(request.target, trust=request.trust, progress=progress)
    baseline = study.baseline()
    draft = Session(baseline, study, study.history(), request.candidate, request.demo)
    if draft.frozen:
        try:
            found = study.check(request.candidate, may_spend=lambda look: look == agreed)
            return _with_results(replace(draft, history=study.history()), found, request)
        except LookWithheldError as error:
            problem = (
                "The candidate has new results. They stay sealed until you agree to spend "
                f"{error.look} on them."
            )
            draft = replace(draft, problem=problem, further_look=error.look)
        except RequalError as error:
            question = _question(error, request)
            problem = f"{error}\nPress ! to answer." if question else str(error)
            draft = replace(draft, problem=problem, question=question)
    _ = baseline.rows
    return draft


def load_or_ask(
    request: Request, study: Study | None, agreed: FurtherLook | None
) -> Session | Question:
    """As `load`; but an error that another setting may mend is returned as a question."""
    from requal_tui.runs import SeveralModelsError, models_in
    from requal_tui.study.scaffold import create_study

    gc.collect()  # the runs of an earlier load may be held only by cycles
    try:
        if request.creates:
            folder = Path(os.path.expanduser(request.folder))  # noqa: PTH111 - it never raises
            progress("Drafting limits from the incumbent")
            study = create_study(
                folder,
                request.settings,
                trust=request.trust,
                results_seen=request.results_seen,
                suggest=request.suggest,
                holdout=request.holdout,
                strict=request.strict,
                progress=progress,
            )
            from ..start.questions import output_question

            draft = load(Request(folder, request.trust), study)
            return replace(draft, question=output_question(draft.baseline, study.settings()))
        if not isinstance(runs := request.target, Path) and not runs.candidates:
            file = runs.runs[INCUMBENT]
            models = models_in(file, runs.reading, folder=runs.folder)
            if models[2:] and "::" not in file:  # of two, the first is taken
                raise SeveralModelsError(file, models)
        return load(request, study, agreed)
    except RequalError as error:
        if question := _question(error, request):
            return question
        raise


def _question(error: RequalError, request: Request) -> Question | None:
    from requal_tui.requirements import UntrustedError
    from requal_tui.runs import MappingError

    from ..start.questions import question_of

    if not isinstance(request.target, Path):
        return question_of(error, request.target)
    if (
        isinstance(error, QuestionError | MappingError | EncodingError | UntrustedError)
        or error.hints
    ):
        return question_of(error, read_settings(request.target))
    return None


def _with_results(session: Session, found: Result | Lineup, request: Request) -> Session:
    from requal_tui.candidates.lineup import Lineup
    from requal_tui.report.outline import outline
    from requal_tui.rollout.stages import axes_to_stage

    results = found.results if isinstance(found, Lineup) else (found,)
    progress("Counting the slices")
    for result in results:  # here, so that no key waits for them
        each = result.comparison
        _ = each.rows, each.operational, each.gaps, each.weighted, result.behaviour
    session = replace(
        session,
        baseline=results[0].comparison.baseline,
        result=results[0],
        review=request.review,
        whole_outline=outline(found),
        axes_to_stage=[*axes_to_stage(results[0].comparison)],
    )
    return session.opening(found, request.opened) if isinstance(found, Lineup) else session


def starting_selection(session: Session, earlier: Selection | None = None) -> Selection:
    """Return what was chosen before a reload, if it is still there; else the worst slice."""
    from requal_tui.comparison import WHOLE, Row

    if not session.is_scored:
        return Selection(WHOLE, "")
    if earlier and earlier.slice in session.slices and earlier.requirement in session.requirements:
        piece = session.slices[session.slices.index(earlier.slice)]
        return Selection(piece, earlier.requirement)
    name, outline = session.requirements[0], session.outline
    rows = (entry.row for entry in (*outline.blockers, *outline.allowed)) if outline else ()
    slices = (row.slice for row in rows if isinstance(row, Row) and row.requirement == name)
    return Selection(next(slices, WHOLE), name)
