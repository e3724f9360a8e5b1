"""The incumbent and the items, as read; and this week's items, where a suite changes."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Self

import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    Baseline,
    Comparison,
    Turnover,
    build_baseline,
    compare,
    sharing_inputs,
)
from requal_tui.comparison.advice import advised_baseline
from requal_tui.config import CANDIDATE, INCUMBENT, ITEMS, ROW_ORDER, Settings
from requal_tui.doubts import ask
from requal_tui.frozen import Frozen, replace
from requal_tui.progress import Progress, silent
from requal_tui.requirements import Requirement, load_requirements
from requal_tui.runs import read_items, read_run
from requal_tui.runs.frame import CHECK, Run, spelling
from requal_tui.runs.spellings import suggests_harm


def requirements_of(settings: Settings, *, trust: bool) -> tuple[Requirement, ...]:
    """Return the requirements that the settings declare. Code is loaded only with `trust`."""
    path, axes = settings.requirements.path, settings.by or ()
    tags = [spelling(axis.removesuffix("[]")) for axis in axes if axis.endswith("[]")]
    return load_requirements(
        settings.requirements.tables, folder=path.parent, source=str(path), trust=trust, tags=tags
    )


def load_baseline(settings: Settings, *, trust: bool, needs_scores: bool = True) -> Baseline:
    """Return the incumbent's baseline, or raise its questions. No candidate is opened."""
    declared = requirements_of(settings, trust=trust)

    def load(tried: Settings) -> Baseline:
        baseline = Suite.read(tried, declared, needs_scores=needs_scores).baseline
        ask(baseline.doubts)
        return baseline

    return advised_baseline(settings, load)


def called(name: str) -> str:
    """Return a candidate's name as a sentence gives it."""
    return "the candidate" if name == CANDIDATE else text.one_line(name, 40)


def scored(baseline: Baseline, run: Run, name: str, progress: Progress) -> Comparison:
    """Return a candidate's run, scored and set beside the baseline."""
    run = sharing_inputs(baseline.incumbent.run, run)
    progress(f"Scoring {called(name)}")
    return compare(baseline, run, name)


class Suite(Frozen):
    settings: Settings
    declared: Sequence[Requirement]
    old: Run
    listed: Run | None
    needs_scores: bool
    progress: Progress

    @classmethod
    def read(
        cls,
        settings: Settings,
        declared: Sequence[Requirement],
        progress: Progress = silent,
        old: Run | None = None,
        *,
        needs_scores: bool = True,
    ) -> Self:
        """Read any list of items, and the incumbent unless it is given as `old`."""

        def read(name: str, reader: Callable[..., Run]) -> Run:
            progress(f"Reading the {name}")
            return reader(settings.runs[name], settings.reading, folder=settings.folder)

        old = old or read(INCUMBENT, read_run)
        listed = read(ITEMS, read_items) if ITEMS in settings.runs else None
        return cls(settings, declared, old, listed, needs_scores and not settings.review, progress)

    @cached_property
    def baseline(self) -> Baseline:
        self.progress("Scoring the incumbent")
        return build_baseline(
            self.settings, self.old, self.listed, self.declared, needs_scores=self.needs_scores
        )

    def up_to_date(self, new: Run, name: str) -> Comparison:
        """Return the comparison on the items that are neither new nor retired, with its `turnover`.

        An item is retired once it has left the list and the candidate no longer runs it. One on
        the list that neither run has is a gap.
        """
        old, listed = self.old, self.listed
        added, retired, unrun = _absent(new, old), [], []
        if self.settings.reading.columns.get("id") == ROW_ORDER:
            added = []  # a row that came or went would shift all those after it
        elif self.settings.reading.unpaired or len(added) == new.frame["id"].n_unique():
            added = []  # with no id in common, the comparison says what is wrong
        elif added and (names := _renamed(old, new, new) | _renamed(old, new, listed or new)):
            listed = listed and _with_ids(_without(listed, [*names.values()]), names)
            return replace(self, listed=listed).up_to_date(_with_ids(new, names), name)
        elif listed:
            retired, unrun = _absent(old, listed, new), _absent(listed, old, new)
            blanks = pl.DataFrame({"id": unrun}, {"id": pl.String})
            old = _extended(_without(old, retired), blanks)
        shared, with_new = self, None
        if added or retired or unrun:
            shared = replace(self, old=old, listed=listed and _without(listed, added))
        comparison = scored(shared.baseline, _without(new, added), name, self.progress)
        if added:
            # For the candidate's own scores only: its new items stand in for the incumbent's too.
            old = _extended(old, new.frame.filter(pl.col("id").is_in(added)))
            every = replace(self, settings=comparison.baseline.settings, old=old)
            with_new = compare(every.baseline, new, name)
        return replace(comparison, turnover=Turnover(tuple(added), tuple(retired), with_new))


def _absent(run: Run, *others: Run) -> list[str]:
    """The ids of `run` that none of the others has."""
    ids = run.frame["id"].unique(maintain_order=True)
    known = pl.concat(each.frame["id"] for each in others)
    return ids.filter(~ids.is_in(known.implode())).to_list()


def _renamed(old: Run, new: Run, known: Run) -> dict[str, str]:
    """The incumbent's id for each item that has only a new one: its input and key, as the `known`
    items have them, are the same."""
    keys = [name for name in ("input", "expected") if name in old.frame and name in known.frame]
    if "input" not in keys:
        return {}

    def only_in(run: Run, other: Run) -> pl.DataFrame:
        rows = run.frame.join(other.frame, on="id", how="anti").drop_nulls("input")
        return rows.unique("id").unique(keys, keep="none")

    both = only_in(known, old).join(only_in(old, new), on=keys, nulls_equal=True)
    return dict(both.select("id", "id_right").iter_rows())


def _with_ids(run: Run, names: Mapping[str, str]) -> Run:
    return replace(run, frame=run.frame.with_columns(pl.col("id").replace(names)))


def _without(run: Run, ids: Sequence[str]) -> Run:
    """Without these items, and any check that only they had, unless its direction is in doubt."""
    if not ids:
        return run
    rest = run.frame.filter(~pl.col("id").is_in(ids))
    plain = (CHECK + name for name in run.checks if not suggests_harm(name))
    emptied = (name for name in plain if not rest[name].count())
    return replace(run, frame=rest.drop(name for name in emptied if run.frame[name].count()))


def _extended(run: Run, rows: pl.DataFrame) -> Run:
    if rows.is_empty():
        return run
    frame = pl.concat([run.frame, rows], how="diagonal_relaxed")
    counters = [name for name in ("attempt", "repeat") if name in frame]  # never null in a run
    checks = (name for name in rows.columns if name.startswith(CHECK) and not suggests_harm(name))
    results = [*checks, *{"error"}.intersection(rows.columns)]
    kept = dict.fromkeys([*run.frame.columns, *counters, *results])
    return replace(run, frame=frame.with_columns(pl.col(counters).fill_null(1)).select(*kept))
