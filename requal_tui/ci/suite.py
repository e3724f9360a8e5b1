"""This week's items: those that both runs share, the new ones and the retired ones."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from requal_tui import text
from requal_tui.comparison.building import build_baseline, compare
from requal_tui.comparison.comparison import Comparison
from requal_tui.config.settings import INCUMBENT, ITEMS, Settings
from requal_tui.doubts import resolved
from requal_tui.requirements import Requirement
from requal_tui.runs.ahead import ReadAhead
from requal_tui.runs.frame import Run
from requal_tui.runs.load import read_items
from requal_tui.study.folder import requirements_of


@dataclass(frozen=True)
class Suite:
    """Both runs without their retired items."""

    settings: Settings
    declared: Sequence[Requirement]
    name: str
    """The candidate's."""
    old: Run
    """With a blank row for each listed item that neither run has, which makes it a gap."""
    new: Run
    listed: Run | None
    new_ids: tuple[str, ...] = ()
    retired_ids: tuple[str, ...] = ()

    @cached_property
    def shared(self) -> Comparison:
        """On the items that are not new. Every change is measured here."""
        new = _without(self.new, self.new_ids)
        listed = self.listed and _without(self.listed, self.new_ids)
        return compare(
            build_baseline(self.settings, self.old, listed, self.declared), new, self.name
        )

    @cached_property
    def with_new(self) -> Comparison:
        """For the candidate's own scores only: its new items stand in for the incumbent's too."""
        added = self.new.frame.filter(pl.col("id").is_in(self.new_ids))
        old = _extended(self.old, added)
        settings = self.shared.baseline.settings  # with the axes that were picked
        baseline = build_baseline(settings, old, self.listed, self.declared)
        return compare(baseline, self.new, self.name)


def read_suites(settings: Settings, *, trust: bool, started: ReadAhead | None) -> Iterator[Suite]:
    """One for each candidate."""
    with closing(started or ReadAhead(settings)) as ahead:
        declared, old = requirements_of(settings, trust=trust), ahead.take(INCUMBENT)
        listed = None
        if ITEMS in settings.runs:
            listed = read_items(settings.runs[ITEMS], settings.reading, folder=settings.folder)
        for name in settings.candidates:
            suite = Suite(settings, declared, name, old, ahead.take(name), listed)
            yield suite if settings.reading.unpaired else _up_to_date(suite)


def _up_to_date(suite: Suite) -> Suite:
    old, new, listed = suite.old, suite.new, suite.listed
    current = (listed or new).frame["id"]
    kept = old.frame["id"].filter(old.frame["id"].is_in(current.implode()))
    if not kept.is_in(new.frame["id"].implode()).any():
        return suite  # the comparison explains that the ids do not match
    retired: tuple[str, ...] = ()
    if listed:
        retired = _absent(old, listed)
        if unlisted := _absent(new, listed):
            cause = f"has {text.counted(len(unlisted), 'item')} not on the list, and not judged"
            doubts = (*new.doubts, resolved("unlisted", cause))
            new = replace(_without(new, unlisted), doubts=doubts)
        old = _without(old, retired)
        ran = pl.concat([old.frame["id"], new.frame["id"]])
        old = _extended(old, listed.frame.select("id").filter(~pl.col("id").is_in(ran.implode())))
    return replace(suite, old=old, new=new, new_ids=_absent(new, old), retired_ids=retired)


def _absent(run: Run, other: Run) -> tuple[str, ...]:
    """The ids of `run` that `other` lacks."""
    ids = run.frame["id"].unique(maintain_order=True)
    return tuple(ids.filter(~ids.is_in(other.frame["id"].implode())))


def _without(run: Run, ids: Sequence[str]) -> Run:
    return replace(run, frame=run.frame.filter(~pl.col("id").is_in(ids))) if ids else run


def _extended(run: Run, rows: pl.DataFrame) -> Run:
    if rows.is_empty():
        return run
    frame = pl.concat([run.frame, rows], how="diagonal_relaxed")
    counters = [name for name in ("attempt", "repeat") if name in frame]  # never null in a run
    kept = dict.fromkeys([*run.frame.columns, *counters])
    return replace(run, frame=frame.with_columns(pl.col(counters).fill_null(1)).select(*kept))
