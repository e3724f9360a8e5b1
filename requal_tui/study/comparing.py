"""Compares runs with no study, and so with no gate and no ledger."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from requal_tui import text
from requal_tui.candidates.naming import with_each_model, with_models_of
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.building import compare
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.items.pairing import sharing_inputs
from requal_tui.config.settings import CANDIDATE, INCUMBENT, Settings
from requal_tui.doubts import ask
from requal_tui.errors import BadInputError
from requal_tui.progress import Progress, silent
from requal_tui.result import Result
from requal_tui.runs.ahead import ReadAhead
from requal_tui.runs.files.locations import split_location
from requal_tui.runs.frame import Run
from requal_tui.runs.rows.models import SeveralModelsError
from requal_tui.study.folder import load_baseline

FIRST_MODEL = "The file's first model is taken as the incumbent; FILE::MODEL picks each side."


def compare_all(
    settings: Settings,
    *,
    trust: bool = False,
    progress: Progress = silent,
    started: ReadAhead | None = None,
    needs_scores: bool = False,
) -> tuple[Result, ...]:
    """A result for each candidate. The incumbent is read and scored once.

    `started` is the reading of these runs, if the caller has begun it; the caller has then
    applied `with_each_model`.
    """
    notes = () if settings.candidates else (FIRST_MODEL,)
    if started is None:
        progress("Finding the models")
        settings = with_each_model(settings)
    results = []
    with closing(started or ReadAhead(settings)) as ahead:
        baseline = load_baseline(
            settings, trust=trust, progress=progress, ahead=ahead, needs_scores=needs_scores
        )
        for name in settings.candidates:
            try:
                comparison = open_candidate(baseline, name, partial(ahead.take, name), progress)
            except SeveralModelsError as error:
                if split_location(settings.runs[name])[1]:  # one sheet of a workbook
                    raise
                # Looking for them beforehand would slow every other comparison.
                ahead.close()
                each = with_models_of(settings, name, error.models, baseline.incumbent.run.model)
                return compare_all(each, trust=trust, progress=progress, needs_scores=needs_scores)
            ask(comparison.doubts)
            told = (*notes, *comparison.notes)
            results.append(Result(comparison, weighted=comparison.mix_rows, notes=told))
    return tuple(results)


def compare_runs(settings: Settings, *, trust: bool = False, progress: Progress = silent) -> Result:
    """As `compare_all`, where only one candidate will do, and it must be scored."""
    result, *others = compare_all(settings, trust=trust, progress=progress, needs_scores=True)
    if others:
        names = text.listed(result.settings.candidates, 20)
        raise BadInputError(
            f"{settings.runs[INCUMBENT]} has {len(others) + 1} candidates: {names}\n"
            "Name two runs, each as FILE or FILE::MODEL."
        )
    return result


def open_candidate(
    baseline: Baseline, name: str, read: Callable[[], Run], progress: Progress
) -> Comparison:
    called = "the candidate" if name == CANDIDATE else text.one_line(name, 40)
    progress(f"Reading {called}")
    run = sharing_inputs(baseline.incumbent.run, read())
    progress(f"Scoring {called}")
    return compare(baseline, run, name)
