"""From what was asked for to a `Session`. It imports the engine: import it in a job."""

import gc
import os
from pathlib import Path

from requal_tui.candidates.lineup import Lineup, outcome_of
from requal_tui.config import INCUMBENT, read_settings
from requal_tui.doubts import QuestionError
from requal_tui.errors import EncodingError, RequalError
from requal_tui.frozen import replace
from requal_tui.report.outline import outline
from requal_tui.requirements import UntrustedError
from requal_tui.result import Result
from requal_tui.review.labels import LabelsFile
from requal_tui.rollout.stages import axes_to_stage
from requal_tui.runs import MappingError, SeveralModelsError, models_in
from requal_tui.study.comparing import compare_all
from requal_tui.study.scaffold import create_study
from requal_tui.study.study import FurtherLook, LookWithheldError, Study

from ..jobs import progress
from ..session import Question, Request, Session
from ..start.questions import output_question, question_of


def load(
    request: Request, study: Study | None = None, agreed: FurtherLook | None = None
) -> Session:
    """Open the target. Passing its `study` from an earlier load saves scoring it again."""
    if not isinstance(request.target, Path):
        path = request.review.labels if request.review else None
        labels = LabelsFile.given(request.labels, random=request.random_labels)
        if path and path.exists():
            labels = LabelsFile(path)
        results = compare_all(request.target, labels=labels, trust=request.trust, progress=progress)
        return _session_of(outcome_of(results), request)
    if study is None or study.folder != request.target:
        study = Study(request.target, trust=request.trust, progress=progress)
    baseline = study.baseline()
    draft = Session(baseline, study, study.history(), request.candidate, request.demo)
    if draft.frozen:
        try:
            found = study.check(request.candidate, may_spend=lambda look: look == agreed)
            return _session_of(found, request, study)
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
    if not isinstance(request.target, Path):
        return question_of(error, request.target)
    asks = isinstance(error, QuestionError | MappingError | EncodingError | UntrustedError)
    if asks or error.hints:
        return question_of(error, read_settings(request.target))
    return None


def _session_of(found: Result | Lineup, request: Request, study: Study | None = None) -> Session:
    results = found.results if isinstance(found, Lineup) else (found,)
    progress("Counting the slices")
    for result in results:  # here, so that no key waits for them
        each = result.comparison
        _ = each.rows, each.operational, each.gaps, each.weighted, result.behaviour
    first = results[0]
    session = Session(
        first.comparison.baseline,
        study,
        study.history() if study else None,
        request.candidate,
        request.demo,
        first,
        lineup=found if isinstance(found, Lineup) else None,
        review=request.review,
        whole_outline=outline(found),
        axes_to_stage=[*axes_to_stage(first.comparison)],
    )
    return session.opening(request.opened)
