"""Runs as Python holds them, and the comparison of two.

The app names its runs here before its first frame, so this module imports little.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

import polars as pl

from requal_tui.candidates.naming import named
from requal_tui.config import (
    CANDIDATE,
    INCUMBENT,
    ITEMS,
    OPTIONS,
    FilePath,
    Options,
    Paths,
    RunLike,
    Settings,
    read_gate_file,
    settings_from,
)
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import replace
from requal_tui.runs import InMemory

if TYPE_CHECKING:
    from requal_tui.api.results import Lineup, Result


class Keywords(Options, total=False):
    columns: Mapping[str, str]
    """Another spelling of `column`."""
    checks: Mapping[str, str] | Sequence[str]
    """Another spelling of `check`."""


def compare(
    old: RunLike,
    new: RunLike | None = None,
    *more: RunLike,
    gate: FilePath | None = None,
    fail_on: Literal["regression"] | None = None,
    since: RunLike | None = None,
    output: Paths = (),
    include_text: bool = False,
    labels: FilePath | None = None,
    random_labels: bool = False,
    trust: bool = False,
    **options: Unpack[Keywords],
) -> "Result | Lineup":
    """Compare the incumbent's run with each candidate's, as `requal compare` does.

    A run is a path, a polars or pandas frame, or a list of dicts. One that holds two models
    or more needs no `new`. Several candidates give a `Lineup`. There is a verdict only with
    `gate` or `fail_on`. `output` names the reports to write, and `labels` people's labels.
    `since` is the previous attempt's run, and the result then opens with what changed.
    """
    settings, given = settings_of(old, new, options, more), None
    previous = None if since is None else location_of("since", since)
    if fail_on not in (None, "regression"):
        raise BadInputError(f'fail_on takes "regression", not "{fail_on}"')
    from requal_tui.api.results import guard_inputs, report_paths, reported
    from requal_tui.candidates.lineup import outcome_of
    from requal_tui.study.comparing import compare_all
    from requal_tui.study.suite import requirements_of

    if labels or random_labels:
        from requal_tui.review.labels import LabelsFile

        given = LabelsFile.given(labels, random=random_labels)
    if paths := report_paths(output):
        runs = {**settings.runs, "--since": previous} if previous else settings.runs
        others = [Path(each) for each in (gate, labels) if each]
        declared = requirements_of(settings, trust=trust)
        guard_inputs(paths, replace(settings, runs=runs), declared, others)
    results = compare_all(
        settings,
        gate=None if gate is None else read_gate_file(Path(gate)),
        fail_on_regression=bool(fail_on),
        labels=given,
        trust=trust,
        previous=previous,
    )
    return reported(outcome_of(results), paths, quote=include_text)


def settings_of(
    old: RunLike, new: RunLike | None, keywords: Mapping[str, Any], more: Sequence[RunLike] = ()
) -> Settings:
    """Return the settings for runs and `Keywords`. Raise TypeError for any other keyword."""
    options = dict(keywords)
    for name, plural in (("column", "columns"), ("check", "checks")):
        if name in options and plural in options:
            raise TypeError(f"give either {name} or {plural}")
        if plural in options:
            options[name] = options.pop(plural)
    for name in options.keys() - OPTIONS.keys():
        raise TypeError(f'unexpected keyword "{name}"; {suggest(name, OPTIONS)}')
    if options.get(ITEMS) is not None:
        options[ITEMS] = location_of(ITEMS, options[ITEMS])
    runs = {INCUMBENT: location_of(INCUMBENT, old)}
    news = [run for run in (new, *more) if run is not None]
    names = (f"{CANDIDATE}_{n}" if news[1:] else CANDIDATE for n in range(1, len(news) + 1))
    return settings_from(runs | named([*map(location_of, names, news)]), options)


def location_of(name: str, run: Any) -> str:
    """Return a path as text, and rows as an `InMemory`. Raise BadInputError for anything else."""
    if isinstance(run, str | os.PathLike):
        return os.fsdecode(run)
    if isinstance(run, pl.LazyFrame):
        run = run.collect()
    elif hasattr(run, "reset_index") and hasattr(run, "columns"):  # pandas, which is optional
        if not run.columns.is_unique:
            raise BadInputError(f"{name}: two columns have the same name")
        levels = [level for level in run.index.names if level and level not in run.columns]
        run = (run.reset_index(levels) if levels else run).to_dict("records")
    if isinstance(run, Mapping) or not isinstance(run, Iterable):
        kind = type(run).__name__
        raise BadInputError(f"{name}: give a path, a data frame or a list of dicts, not {kind}")
    return InMemory(name, run)
