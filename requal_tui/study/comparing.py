"""Compares two runs with no study, and so with no gate and no ledger."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison, compare
from requal_tui.comparison.items.pairing import sharing_inputs
from requal_tui.config.settings import CANDIDATE, INCUMBENT, Settings
from requal_tui.doubts import ask
from requal_tui.errors import BadInputError
from requal_tui.progress import Progress, silent
from requal_tui.result import Result
from requal_tui.runs.ahead import ReadAhead
from requal_tui.runs.containers.memory import InMemory
from requal_tui.runs.frame import Run
from requal_tui.runs.load import models_in
from requal_tui.study.folder import load_baseline


def compare_runs(
    settings: Settings,
    *,
    trust: bool = False,
    progress: Progress = silent,
    started: ReadAhead | None = None,
) -> Result:
    """One file will do if it holds exactly two models.

    `started` is the reading of these runs, if the caller has begun it.
    """
    notes: tuple[str, ...] = ()
    if CANDIDATE not in settings.runs:
        progress("Finding the models")
        settings = _both_models(settings)
        notes = ("The file's first model is taken as the incumbent; FILE::MODEL picks each side.",)
    with closing(started or ReadAhead(settings)) as ahead:
        baseline = load_baseline(settings, trust=trust, progress=progress, ahead=ahead)
        comparison = open_candidate(baseline, CANDIDATE, partial(ahead.take, CANDIDATE), progress)
    ask(comparison.doubts)
    return Result(comparison, weighted=comparison.mix_rows, notes=(*notes, *comparison.notes))


def _both_models(settings: Settings) -> Settings:
    location = settings.runs[INCUMBENT]
    models = models_in(location, settings.reading, folder=settings.folder)
    if len(models) != 2 or "::" in location:
        found = (
            f"has {len(models)} models: {', '.join(models)}" if len(models) > 2 else "is one run"
        )
        raise BadInputError(f"{location} {found}\nName two runs, each as FILE or FILE::MODEL.")
    old, new = (_one_model(location, model) for model in models)
    return replace(settings, runs={**settings.runs, INCUMBENT: old, CANDIDATE: new})


def _one_model(location: str, model: str) -> str:
    if not isinstance(location, InMemory):
        return f"{location}::{model}"
    picked = InMemory(f"{location}::{model}", [])
    picked.json_lines = location.json_lines
    return picked


def open_candidate(
    baseline: Baseline, name: str, read: Callable[[], Run], progress: Progress
) -> Comparison:
    progress("Reading the candidate")
    run = sharing_inputs(baseline.incumbent.run, read())
    progress("Scoring the candidate")
    return compare(baseline, run, name)
