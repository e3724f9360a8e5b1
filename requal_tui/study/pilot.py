"""A pilot: two small runs on which the models' disagreement is measured before a study's own."""

from collections.abc import Sequence
from pathlib import Path

from requal_tui import text
from requal_tui.comparison import Comparison
from requal_tui.config import CANDIDATE, INCUMBENT, ITEMS, Settings
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.frozen import replace
from requal_tui.planning.forecast.basis import FEWEST_TO_MEASURE
from requal_tui.planning.sampling.sampler import ExistingItems
from requal_tui.runs import read_run, relative_location, run_files
from requal_tui.study.comparing import compare_runs
from requal_tui.study.study import Study


def measure_pilot(settings: Settings, runs: Sequence[str], *, trust: bool) -> Comparison:
    """Return the comparison of two runs. Raises BadInputError if they have too few pairs."""
    named = {**settings.runs, INCUMBENT: runs[0], CANDIDATE: runs[1]}
    seen = compare_runs(replace(settings, runs=named), trust=trust).comparison
    if seen.pairing.paired < FEWEST_TO_MEASURE:
        raise BadInputError(
            f"--pilot: {text.counted(seen.pairing.paired, 'pair')} cannot measure the "
            f"disagreement; it takes at least {FEWEST_TO_MEASURE}"
        )
    return seen


def measure_in_study(study: Study, runs: Sequence[str]) -> Comparison:
    """Return a pilot, scored and sliced as the study is.

    Raises RefusedError if either run holds a candidate of the study, which stays sealed.
    """
    baseline, folder = study.baseline(), study.folder
    settings = baseline.settings
    sealed = [
        f for name in settings.candidates for f in run_files(settings.runs[name], folder=folder)
    ]
    old, new = (relative_location(run, Path(), folder) for run in runs)
    incumbent = relative_location(settings.runs[INCUMBENT], folder, folder)
    for run in (run for run in (old, new) if run != incumbent):
        if any(f.samefile(other) for f in run_files(run, folder=folder) for other in sealed):
            raise RefusedError(
                f"--pilot: {run} holds a candidate of this study, which only `requal check` "
                "may show; a pilot is a run of its own"
            )
    with study.discreet():
        first = read_run(old, settings.reading, folder=folder, like=baseline.incumbent.run)
        listed = baseline.listed and ExistingItems([baseline.listed]).holds(first).any()
        items = {ITEMS: settings.runs[ITEMS]} if listed else {}
        return measure_pilot(replace(settings, runs=items), (old, new), trust=study.trust)
