"""`compare` with a gate, `--fail-on` or reports to write. No ledger is read or written."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from requal_tui.candidates.lineup import line_up
from requal_tui.candidates.naming import with_each_model
from requal_tui.ci.regressions import REGRESSION, completeness_ruling, regression_ruling
from requal_tui.ci.suite import Suite, read_suites
from requal_tui.comparison.results import WHOLE
from requal_tui.comparison.rows.measurements import Measurements
from requal_tui.comparison.slices.weights import Weights
from requal_tui.config.documents import read_document
from requal_tui.config.gate_file import Gate, gate_of
from requal_tui.config.settings import Settings
from requal_tui.doubts import ask
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.files import write_text
from requal_tui.gate.judge import COMPLETENESS, doubt_rulings, judge
from requal_tui.gate.kinds.floor import Floor
from requal_tui.gate.verdicts import Judgement, Ruling, Unfrozen, Verdict, rule, weigh
from requal_tui.report.documents.candidates import render_lineup
from requal_tui.report.documents.formats import renderer_for
from requal_tui.report.sections.annex import annex_of
from requal_tui.result import Result
from requal_tui.runs.ahead import ReadAhead
from requal_tui.runs.files.locations import guard_runs
from requal_tui.study.comparing import FIRST_MODEL, compare_all
from requal_tui.study.folder import requirements_of
from requal_tui.study.reviewing import with_labels


def judge_runs(
    settings: Settings,
    *,
    gate: Path | None = None,
    fail_on: str | None = None,
    output: Sequence[Path] = (),
    include_text: bool = False,
    labels: Path | None = None,
    random_labels: bool = False,
    trust: bool = False,
    started: ReadAhead | None = None,
) -> tuple[Result, ...]:
    """As `compare_all`, judged if asked for, and with a report written to each of `output`."""
    if fail_on not in (None, REGRESSION):
        raise BadInputError(f'fail_on takes "{REGRESSION}", not "{fail_on}"')
    renderers = {path: renderer_for(path) for path in output}
    _guard(output, settings, [*filter(None, (gate, labels))], trust=trust)
    if gate or fail_on:
        limits = gate_of(read_document(gate), gate) if gate else None
        notes = () if settings.candidates else (FIRST_MODEL,)
        suites = read_suites(
            settings if started else with_each_model(settings), trust=trust, started=started
        )
        results = tuple(
            _judged(suite, limits, notes, on_regression=bool(fail_on)) for suite in suites
        )
    else:
        results = compare_all(settings, trust=trust, started=started)
    results = tuple(replace(result, quotes=include_text) for result in results)
    results = with_labels(results, labels, random=random_labels)
    if renderers:
        annexes = [annex_of(r, settings.folder, (), None, quote=include_text) for r in results]
        lineup = line_up(results) if results[1:] else None
        for path, render in renderers.items():
            page = (
                render_lineup(path, lineup, annexes) if lineup else render(results[0], annexes[0])
            )
            write_text(path, page + "\n")
    return results


def _guard(outputs: Sequence[Path], settings: Settings, read: list[Path], *, trust: bool) -> None:
    for output in outputs:
        inputs = [settings.requirements.path, *read]
        inputs += [path for r in requirements_of(settings, trust=trust) for path in r.files]
        guard_runs(output, settings.runs.values(), inputs, folder=settings.folder)


def _judged(
    suite: Suite, gate: Gate | None, notes: Sequence[str], *, on_regression: bool
) -> Result:
    # Equal results are usual for a small change, so only the very same run is refused.
    if suite.old.source == suite.new.source:
        raise RefusedError(f"the candidate is the incumbent over again: {suite.new.source}")
    comparison = suite.shared
    ask(comparison.doubts)
    if gate:
        judgement = _on_gate(suite, gate)
    else:
        built_ins = completeness_ruling(comparison), *doubt_rulings(comparison.doubts)
        judgement = Judgement(built_ins, 1 - comparison.alpha)
    judgement = replace(
        judgement,
        rulings=(*([regression_ruling(comparison)] if on_regression else []), *judgement.rulings),
        unfrozen=Unfrozen(gate.source if gate else None, suite.new_ids, suite.retired_ids),
    )
    return Result(comparison, judgement, notes=(*notes, *comparison.notes))


def _on_gate(suite: Suite, gate: Gate) -> Judgement:
    """Minimums are judged on every item, and all else on those that both runs have."""
    judgement = judge(suite.shared, gate, Weights())
    rulings = {ruling.criterion.name: ruling for ruling in judgement.rulings}
    if not (suite.new_ids and any(isinstance(r.criterion, Floor) for r in judgement.rulings)):
        return judgement
    for ruling in judge(suite.with_new, gate, Weights()).rulings:
        name = ruling.criterion.name
        if isinstance(ruling.criterion, Floor) or (name == COMPLETENESS and ruling.holds_open):
            rulings[name] = ruling
    alone = _failed_by_new_items(suite, list(rulings.values()), 1 - judgement.confidence)
    return replace(judgement, rulings=(*rulings.values(), *alone))


def _failed_by_new_items(suite: Suite, rulings: Sequence[Ruling], alpha: float) -> Iterator[Ruling]:
    """A few new items cannot show that a minimum holds, but they can clearly break it."""
    comparison = suite.with_new
    baseline = comparison.baseline
    floors = [
        replace(r.criterion, name=f"new_items.{r.criterion.name}")
        for r in rulings
        if isinstance(r.criterion, Floor) and r.criterion.slice is WHOLE
    ]
    is_new = baseline.items["id"].is_in(suite.new_ids)
    members = baseline.slicing.members
    members = members.filter(is_new.gather(members["item"]), pl.col("group") == 0)
    cut = baseline.cut_of(members, len(baseline.slicing.slices))
    measured = Measurements(cut, comparison.old, comparison.new, paired=True)
    for ruling in rule(floors, weigh(floors, measured, baseline.slicing, alpha), alpha):
        if ruling.verdict is Verdict.FAIL:
            yield replace(ruling, reason="the new items alone break it")
