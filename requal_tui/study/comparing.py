"""Compares runs with no study, and judges them if asked to. No ledger is read or written."""

from typing import TYPE_CHECKING

from requal_tui import text
from requal_tui.candidates.naming import with_each_model, with_models_of
from requal_tui.comparison import Comparison
from requal_tui.comparison.advice import advised
from requal_tui.config import INCUMBENT, Gate, Settings
from requal_tui.doubts import ask
from requal_tui.errors import BadInputError, RefusedError, option_name
from requal_tui.frozen import replace
from requal_tui.progress import Progress, silent
from requal_tui.result import Result
from requal_tui.runs import SeveralModelsError, read_run, split_location
from requal_tui.runs.frame import Run
from requal_tui.study.suite import Suite, called, requirements_of, scored

if TYPE_CHECKING:
    from requal_tui.review.labels import LabelsFile

PREVIOUS = "previous"
FIRST_MODEL = "The file's first model is taken as the incumbent; FILE::MODEL picks each side."


def compare_all(
    settings: Settings,
    *,
    gate: Gate | None = None,
    fail_on_regression: bool = False,
    labels: "LabelsFile | None" = None,
    trust: bool = False,
    progress: Progress = silent,
    needs_scores: bool = False,
    previous: str | None = None,
) -> tuple[Result, ...]:
    """Return a result for each candidate, with a verdict under a `gate` or `fail_on_regression`.

    `previous` is the run of the attempt before these.
    """
    if previous and labels:
        either = f"{option_name('--labels')} or {option_name('--since')}"
        raise BadInputError(f"labels are of one run, so give either {either}")
    judged = bool(gate or fail_on_regression)
    needs_scores |= judged and not labels
    notes = () if settings.candidates else (FIRST_MODEL,)

    def load(tried: Settings) -> tuple[Comparison, ...]:
        """Each candidate's comparison, then that of any previous attempt."""
        progress("Finding the models")
        tried = with_each_model(tried)
        declared = requirements_of(tried, trust=trust)
        suite = Suite.read(tried, declared, progress, needs_scores=needs_scores)
        found = _compared(suite, previous, judged=judged)
        return load(found) if isinstance(found, Settings) else found

    def result_of(comparison: Comparison) -> Result:
        if gate:  # labels must be drawn on its pools
            comparison = replace(comparison, baseline=comparison.baseline.merged(gate.pools))
        given = labels.read(comparison, deciding=True) if labels else []
        if not judged:
            return Result(comparison, labels=given, remarks=notes)
        from requal_tui.gate.judge import Terms, judge

        if not (comparison.baseline.rubric.scores or given[0].decides):
            raise BadInputError("nothing is scored, and the labels are no fair sample of grades")
        found = judge(comparison, Terms(gate, fail_on_regression, labels=given))
        return Result(found.comparison, found, labels=given, remarks=notes)

    comparisons = advised(settings, load)
    if labels:
        labels.require_fit_for(len(comparisons))
    results = tuple(map(result_of, comparisons))
    if previous is None:
        return results
    from requal_tui.since import since_run

    that, before = results[-1].comparison, results[-1].judgement
    return tuple(
        replace(each, since=since_run(each.comparison, that, each.judgement, before))
        for each in results[:-1]
    )


def _compared(
    suite: Suite, previous: str | None, *, judged: bool
) -> tuple[Comparison, ...] | Settings:
    """Return the comparisons or, if a file proves to hold several models, settings that name each.

    For a verdict, items may have come and gone.
    """
    settings, old, progress, found = suite.settings, suite.old, suite.progress, []
    baseline = None if judged else suite.baseline

    def read(location: str) -> Run:
        return read_run(location, settings.reading, folder=settings.folder, like=old)

    def add(run: Run, name: str) -> None:
        found.append(
            scored(baseline, run, name, progress) if baseline else suite.up_to_date(run, name)
        )
        ask(found[-1].doubts)

    for name in settings.candidates:
        progress(f"Reading {called(name)}")
        try:
            run = read(settings.runs[name])
        except SeveralModelsError as error:
            # In CI, a model that nobody named must not give the pass.
            if judged or split_location(settings.runs[name])[1]:  # or it is one sheet
                raise
            # Looking for them beforehand would slow every other comparison.
            models = [model for model in error.models if model != old.model]
            return with_models_of(settings, settings.runs[name], models)
        # Equal results are usual for a small change, so only the very same run is refused.
        if judged and run.source == old.source:
            raise RefusedError(f"the candidate is the incumbent over again: {run.source}")
        add(run, name)
    if previous is not None:
        progress("Reading the previous attempt")
        run = read(previous)
        if any(run.source == each.new.run.source for each in found):
            raise BadInputError(f"{run.source}: given twice; the previous attempt is another run")
        add(run, PREVIOUS)
    return tuple(found)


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
