"""Running a study's items: on the record, and no further than a FAIL."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import polars as pl

from requal_tui.config import INCUMBENT, ITEMS, Settings
from requal_tui.doubts import QuestionError
from requal_tui.errors import BadInputError, RefusedError, RequalError, suggest
from requal_tui.frozen import Frozen, replace
from requal_tui.ledger.chain import append, retrying
from requal_tui.ledger.entries import Begun, Paused, Started
from requal_tui.ledger.fingerprints import hashes, labels_in
from requal_tui.ledger.looks import Meaning, next_look
from requal_tui.ledger.rounds import allot, running_order, stops_within
from requal_tui.result import Result
from requal_tui.running.callers import Caller
from requal_tui.running.rows import (
    OF_THE_ITEM,
    Item,
    Journal,
    JsonRow,
    items_of,
    opened,
    require_inputs,
)
from requal_tui.running.runner import RunCounts, Runner, RunOptions
from requal_tui.runs import DIGEST_OF, read_items, read_run, run_files, split_location
from requal_tui.runs.frame import Run
from requal_tui.study.candidates import resolve
from requal_tui.study.study import FurtherLook, Study

Show = Callable[[RunCounts], object]
IN_A_FOLDER = "requal-run.jsonl"
SPELLED = (*OF_THE_ITEM, "output", "model", "error", "latency_ms", "latency_s")


class Ran(Frozen):
    path: Path
    tally: RunCounts
    result: Result | None = None
    stopped_early: bool = False
    awaits_incumbent: bool = False
    """The list has items that the incumbent lacks, so judging now would waste a look."""


def run_incumbent(study: Study, caller: Caller, options: RunOptions, show: Show) -> Ran:
    """Run the listed items that the incumbent lacks; after the freeze, only those not pinned."""
    settings = study.settings()
    if ITEMS not in settings.runs:
        raise BadInputError(f"{study.folder}: no items to run; set runs.items in requal.toml")
    items = items_of(read_items(settings.runs[ITEMS], settings.reading, folder=study.folder))
    with _runner(settings, INCUMBENT, None, items, caller, options, show) as (runner, due):
        if (history := study.history()).frozen:  # its results so far are part of the gate
            pinned = set(history.snapshot.keys)
            keys = hashes(pl.Series([item.id for item in due], dtype=pl.String), 8)
            due = [item for item, key in zip(due, keys, strict=True) if key not in pinned]
            ids = {item.id for item in due}
            runner.journal.void = {each for each in runner.journal.void if each[0] in ids}
        runner.tally.due = len(runner.lacking(due))
        runner.run(due)
    return Ran(runner.journal.path, runner.tally)


def run_candidate(
    study: Study,
    name: str | None,
    caller: Caller,
    options: RunOptions,
    show: Show,
    *,
    every: bool = False,
) -> Ran:
    """Run the items that a candidate lacks, and judge it. With `every`, a FAIL does not stop it.

    Raises RefusedError before any call if the gate is not frozen, or allows no further look.
    """
    verified = study.require_unchanged()
    settings = verified.settings
    if name is not None and name not in settings.candidates:
        raise BadInputError(
            f'no candidate "{name}" in [runs]; {suggest(name, settings.candidates)}'
        )
    name, baseline = resolve(settings, verified.history, name)[0], verified.baseline
    old, ids = baseline.incumbent.run, baseline.ids
    known = items_of(Run(labels_in(baseline), old.source, old.format))
    listed = {item.id: item for item in items_of(baseline.listed)} if baseline.listed else {}
    ordered = (known[place] for place in running_order(ids, verified.history))
    items = [replace(each, asked=each.asked | listed.pop(each.id, each).asked) for each in ordered]
    stops = [] if every or listed or settings.reading.unpaired else stops_within(len(items))
    items += listed.values()
    with _runner(settings, name, old, items, caller, options, show) as (runner, due):
        runner.tally.due = len(runner.lacking(due))
        adds_items = bool(runner.lacking(listed.values()))
        if runner.tally.due and not _finishes_a_look(study, name, runner, adds_items=adds_items):
            # The first answer spends the look. A start that got none showed nobody anything.
            model, journal = runner.options.model, runner.journal
            look = next_look(study.history(), name, model).look
            FurtherLook(look, verified.gate.looks).require_allowed(journal.path)
            study.record(Started(name, model))
            runner.before_first_row = partial(_begin, study, name, journal)
        result = None
        try:
            stopped = _stopped_early(study, name, runner, due, stops if due == items else [])
            if not stopped and not runner.tally.halt:
                runner.run(due)
            if not (runner.tally.halt or listed):
                result = study.check(name)
        finally:
            if runner.has_written and result is None:
                study.record(Paused(name, runner.journal.rows))
    assert result is None or isinstance(result, Result)
    return Ran(runner.journal.path, runner.tally, result, stopped, awaits_incumbent=bool(listed))


@contextmanager
def _runner(
    settings: Settings,
    name: str,
    like: Run | None,
    items: Sequence[Item],
    caller: Caller,
    options: RunOptions,
    show: Show,
) -> Iterator[tuple[Runner, list[Item]]]:
    """Give the runner of a run's file, and the items that nothing but requal has run.

    A study's file may have been begun by another harness, so that is added to, in its own spelling.
    """
    location, folder, reading = settings.runs[name], settings.folder, settings.reading
    if split_location(location)[1]:
        raise BadInputError(f"{location}: requal adds only to a file that holds one model")
    path = _shortened(folder / location)
    if path.is_dir():
        path /= IN_A_FOLDER
    if not options.json:
        require_inputs(items, str(folder))
    names = {role: field for role, field in reading.columns.items() if field}
    with opened(path, options.digest_with(caller), names) as journal:
        done = set[str]()
        if journal.has_others or set(map(_shortened, run_files(location, folder=folder))) - {path}:
            run = read_run(location, reading, folder=folder, like=like)
            own = {item for item, _ in (*journal.answered, *journal.failures)}
            done = set(run.frame["id"]) - own
            spelled = {role: run.role_fields.get(role) for role in SPELLED}
            journal.names = {role: field for role, field in spelled.items() if field} | names
            if run.origins.get("id", "").startswith(DIGEST_OF):  # its rows are paired by input
                journal.names |= {"id": ""}
            if options.model and run.model and options.model != run.model:
                raise RefusedError(f"{location}: holds {run.model}, and not {options.model}")
            options = replace(options, model=options.model or run.model)
        yield Runner(caller, journal, options, show), [i for i in items if i.id not in done]


def _finishes_a_look(study: Study, name: str, runner: Runner, *, adds_items: bool) -> bool:
    """Return whether running the rest completes the last look, and so spends no new one.

    If so, the journal is given the name of that look's start, for its rows to bear.
    """
    journal, history = runner.journal, study.history()
    spent = [entry for entry in history.looks_spent if entry.candidate == name]
    if journal.void or not (spent and study.candidate_in_place(name)):
        return False
    journal.start = spent[-1].start if isinstance(spent[-1], Begun) else ""
    # Else the wrong answers could be taken out and asked again until they were right.
    counts = [e.rows for e in history.since(spent[-1]).each(Paused) if e.candidate == name]
    if journal.rows < max([journal.starts.get(journal.start or None, 0), *counts]):
        return False
    if history.awaiting(name) and journal.start in journal.starts:
        return True
    with suppress(RequalError):  # a few rows may not be fit to judge
        found = study.look_at(name)
        sides = found.comparison.sides
        repeats = max(side.per_item["requests"].to_numpy().max() for side in sides)
        adds_evidence = adds_items or runner.options.repeats > repeats
        return found.match.meaning is not Meaning.NEW and not adds_evidence
    return False


@retrying
def _begin(study: Study, name: str, journal: Journal, first: JsonRow) -> None:
    """Spend a look on the run's first answer."""
    history, looks = study.history(), study.gate().looks
    model = str(first["model"]) if first.get("model") else None
    match = next_look(history, name, model)
    FurtherLook(match.look, looks).require_allowed(journal.path)
    (held,) = allot(history, looks, study.baseline().alpha / 2, [match])
    journal.start = secrets.token_hex(8)
    append(study.folder, history.entries, Begun(name, model, match.look, held, journal.start))


def _stopped_early(
    study: Study, name: str, runner: Runner, items: Sequence[Item], stops: Sequence[int]
) -> bool:
    """Run the items up to each stop in turn, and return whether one of those is a FAIL."""
    journal = runner.journal
    begun = {item for item, _ in (*journal.answered, *journal.failures, *journal.void)}
    for stop in (stop for stop in stops if begun <= {item.id for item in items[:stop]}):
        runner.run(items[:stop])
        if runner.tally.halt:
            return False
        # So few results may raise a question, or equal the incumbent's, by chance.
        with suppress(RefusedError, QuestionError):
            if study.look_at(name).stopped:
                return True
    return False


def _shortened(path: Path) -> Path:
    """Return the path without a detour, as in `study/../new.jsonl`, unless a link is in the way."""
    short = Path(os.path.normpath(path))
    return short if short.resolve() == path.resolve() else path
