"""Runs as Python holds them, and the comparison of two."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Unpack

import polars as pl

from requal_tui import result as engine
from requal_tui.api.candidates import Lineup, wrapped, write_reports
from requal_tui.api.results import Result
from requal_tui.candidates import lineup as lineups
from requal_tui.candidates.naming import named
from requal_tui.config.documents import read_document
from requal_tui.config.gate_file import gate_of
from requal_tui.config.options import OPTIONS, FilePath, Options, RunLike, settings_from
from requal_tui.config.settings import CANDIDATE, INCUMBENT, ITEMS, Settings
from requal_tui.errors import BadInputError, suggest
from requal_tui.gate.criterion import REGRESSION
from requal_tui.report.documents.formats import renderer_for
from requal_tui.review.labels import LabelsFile
from requal_tui.runs import InMemory, ReadAhead, guard_runs
from requal_tui.study.comparing import compare_all
from requal_tui.study.suite import requirements_of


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
    output: FilePath | Sequence[FilePath] = (),
    include_text: bool = False,
    labels: FilePath | None = None,
    random_labels: bool = False,
    trust: bool = False,
    **options: Unpack[Keywords],
) -> Result | Lineup:
    """Compare the incumbent's run with each candidate's, as `requal compare` does.

    A run is a path, a polars or pandas frame, or a list of dicts. One that holds two models
    or more needs no `new`. Several candidates give a `Lineup`. There is a verdict only with
    `gate` or `fail_on`. `output` names the reports to write, and `labels` people's labels.
    """
    found = judge_runs(
        settings_of(old, new, options, more),
        gate=None if gate is None else Path(gate),
        fail_on=fail_on,
        output=list(map(Path, [output] if isinstance(output, str | os.PathLike) else output)),
        include_text=include_text,
        labels=labels,
        random_labels=random_labels,
        trust=trust,
    )
    return wrapped(found)


def judge_runs(
    settings: Settings,
    *,
    gate: Path | None,
    fail_on: str | None,
    output: Sequence[Path],
    include_text: bool,
    labels: FilePath | None,
    random_labels: bool,
    trust: bool,
    started: ReadAhead | None = None,
) -> engine.Result | lineups.Lineup:
    """What `compare` does once it has its settings, for the function and the command."""
    if fail_on not in (None, REGRESSION):
        raise BadInputError(f'fail_on takes "{REGRESSION}", not "{fail_on}"')
    given = LabelsFile.given(labels, random=random_labels)
    for path in output:
        renderer_for(path)
        read = [settings.requirements.path, *filter(None, (gate, given.path if given else None))]
        read += [file for each in requirements_of(settings, trust=trust) for file in each.files]
        guard_runs(path, settings.runs.values(), read, folder=settings.folder)
    results = compare_all(
        settings,
        gate=gate_of(read_document(gate), gate) if gate else None,
        fail_on_regression=bool(fail_on),
        labels=given,
        trust=trust,
        started=started,
    )
    found = lineups.outcome_of([replace(result, quotes=include_text) for result in results])
    if output:
        write_reports(found, output, quote=include_text)
    return found


def settings_of(
    old: RunLike, new: RunLike | None, keywords: Keywords, more: Sequence[RunLike] = ()
) -> Settings:
    options: dict[str, Any] = dict(keywords)
    for name, plural in (("column", "columns"), ("check", "checks")):
        if name in options and plural in options:
            raise TypeError(f"give either {name} or {plural}")
        if plural in options:
            options[name] = options.pop(plural)
    for name in options.keys() - OPTIONS.keys():
        raise TypeError(f'unexpected keyword "{name}"; {suggest(name, OPTIONS)}')
    if options.get(ITEMS) is not None:
        options[ITEMS] = _location(ITEMS, options[ITEMS])
    runs = {INCUMBENT: _location(INCUMBENT, old)}
    news = [run for run in (new, *more) if run is not None]
    names = (f"{CANDIDATE}_{n}" if more else CANDIDATE for n in range(1, len(news) + 1))
    return settings_from(runs | named([*map(_location, names, news)]), options)


def _location(name: str, run: Any) -> str:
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
