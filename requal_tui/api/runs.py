"""Runs as Python holds them, and the comparison of two."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import polars as pl

from requal_tui.api.results import Result
from requal_tui.config.options import OPTIONS, Options, RunLike, settings_from
from requal_tui.config.settings import CANDIDATE, INCUMBENT, ITEMS, Settings
from requal_tui.errors import BadInputError, suggest
from requal_tui.runs.containers.memory import InMemory
from requal_tui.study.comparing import compare_runs


class Keywords(Options, total=False):
    columns: Mapping[str, str]
    """Another spelling of `column`."""


def compare(
    old: RunLike, new: RunLike | None = None, *, trust: bool = False, **options: Unpack[Keywords]
) -> Result:
    """Compare the incumbent's run with the candidate's, as `requal compare` does.

    A run is a path, a polars or pandas frame, or a list of dicts. One that holds exactly two
    models needs no `new`. There is no gate, so the result has no verdict.
    """
    return Result(compare_runs(settings_of(old, new, options), trust=trust))


def settings_of(old: RunLike, new: RunLike | None, keywords: Keywords) -> Settings:
    options: dict[str, Any] = dict(keywords)
    if "columns" in options:
        if "column" in options:
            raise TypeError("give either column or columns")
        options["column"] = options.pop("columns")
    for name in options.keys() - OPTIONS.keys():
        raise TypeError(f'unexpected keyword "{name}"; {suggest(name, OPTIONS)}')
    if options.get(ITEMS) is not None:
        options[ITEMS] = _location(ITEMS, options[ITEMS])
    runs = {INCUMBENT: _location(INCUMBENT, old)}
    if new is not None:
        runs[CANDIDATE] = _location(CANDIDATE, new)
    return settings_from(runs, options)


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
