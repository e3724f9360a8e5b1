"""From what was asked for to a `Session`. This runs in a job, and imports the engine there."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from requal_tui.errors import RequalError

from .jobs import progress
from .session import Selection, Session

if TYPE_CHECKING:
    from requal_tui.config.settings import Settings
    from requal_tui.gate.result import Result
    from requal_tui.runs.mapping import MappingError
    from requal_tui.study import Study


@dataclass(frozen=True, slots=True)
class Request:
    target: Path | Settings
    """A study's folder, or two runs."""
    trust: bool = False
    candidate: str | None = None
    demo: bool = False


def load(request: Request, known: Study | None = None) -> Session:
    """Open the target. A `known` study of the same folder saves scoring its incumbent again."""
    from requal_tui.study import Study, compare_runs

    if not isinstance(request.target, Path):
        result = _tabulated(compare_runs(request.target, trust=request.trust, progress=progress))
        return Session(result.comparison.baseline, result=result)
    if known is None or known.folder != request.target:
        known = Study(request.target, trust=request.trust, progress=progress)
    baseline = known.baseline()
    draft = Session(baseline, known, known.history(), None, None, request.candidate, request.demo)
    if draft.frozen:
        try:
            result = _tabulated(known.check(request.candidate))
        except RequalError as error:
            draft = replace(draft, problem=str(error))
        else:
            baseline = result.comparison.baseline
            return replace(draft, baseline=baseline, history=known.history(), result=result)
    _ = baseline.rows
    return draft


def load_or_unmapped(request: Request, known: Study | None) -> Session | MappingError:
    """As `load`; but two runs whose fields need their roles give the error that says so."""
    from requal_tui.runs.mapping import MappingError

    try:
        return load(request, known)
    except MappingError as error:
        if isinstance(request.target, Path):
            raise
        return error


def _tabulated(result: Result) -> Result:
    progress("Counting the slices")
    comparison = result.comparison
    _ = comparison.rows, comparison.operational, comparison.gaps
    return result


def starting_selection(session: Session, earlier: Selection | None = None) -> Selection:
    """What was chosen before a reload, if it is still there; else the slice that fell most."""
    from requal_tui.report.sentences import worst_first

    baseline = session.baseline
    group = baseline.slicing.groups.get(earlier.slice) if earlier else None
    if earlier and group is not None and earlier.requirement in baseline.rubric.names:
        return Selection(baseline.slicing.slices[group], earlier.requirement)
    whole, *parts = worst_first(session.result.comparison.rows if session.result else baseline.rows)
    fallen = (row for row in parts if row.delta and row.delta.value < 0)
    chosen = next(fallen, whole)
    return Selection(chosen.slice, chosen.requirement)
