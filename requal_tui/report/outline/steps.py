"""The answer to "What now?": at most three steps, the cheapest first, each with its command."""

import os
import shlex
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import reduce

from requal_tui import text
from requal_tui.comparison import COULD_SCORE, WHOLE
from requal_tui.config import CANDIDATE, INCUMBENT, as_settings, flags_of, with_hint
from requal_tui.errors import Hint, typed
from requal_tui.files import unused_name
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import COMPLETENESS, HOLDOUT, REGRESSION, UNCOVERED
from requal_tui.grouping import grouped
from requal_tui.report.outline.answers import has_visible_items
from requal_tui.report.wording import sentences
from requal_tui.result import Result
from requal_tui.runs import InMemory

MOST_STEPS = 3
SIGNED = ("--signer", "NAME", "--reason", "TEXT")
_LIMITS = {
    UNCOVERED: "max_regression under [per_slice.NAME] or [requirements.NAME]",
    f"{UNCOVERED}.cost": "max_increase_per_request under [cost]",
    f"{UNCOVERED}.latency": "p50_ms_max under [latency]",
    f"{UNCOVERED}.refusals": "max_rate_increase under [refusals]",
}


class Purpose(Enum):
    """What a step has the user do."""

    READ, PLAN, SIGN, LABEL, ANSWER, SET_LIMITS, RERUN, SWITCH, ROLL_OUT = range(9)


class NextStep(Frozen):
    kind: Purpose
    text: str
    command: str
    """Empty only where the runs are not files."""
    runs_on: bool = False
    """A document puts its text after that of the step before, above both commands."""


def steps_of(result: Result) -> list[NextStep]:
    """Return the steps, with one for each command. With no study, none involves a ledger."""
    if result.passed:
        steps = _after_pass(result)
    elif result.is_unscored:
        steps = _to_score(result)
    elif result.is_inconclusive:
        steps = _to_settle(result)
    else:
        steps = _after_finding(result)
    by_command = grouped(steps, lambda step: step.command or step.text)
    found = [replace(s[0], text=" ".join(each.text for each in s)) for s in by_command.values()]
    del found[MOST_STEPS - 1 : -1]  # the last is the way out that is always open
    return found


def _after_pass(result: Result) -> Iterator[NextStep]:
    """Yield the step after a pass in a study: to record it, or to switch."""
    if result.dry_run:
        record = _on_candidate(result, "check", *result.labels_options)
        yield NextStep(Purpose.RERUN, "Record this verdict.", record)
    elif result.record and result.can_be_monitored:
        watch = "Commit the study, switch, and hold production to the gate's rollback_below."
        yield NextStep(Purpose.SWITCH, watch, _on_candidate(result, "monitor", "--live", "LOGS"))
    elif result.record:
        add = "Commit the study, and switch. To watch production, add a rollback_below and sign it."
        yield NextStep(Purpose.SWITCH, add, on_study(result, "amend", *SIGNED))


def _to_score(result: Result) -> Iterator[NextStep]:
    """Yield the ways to get a score, for runs that have only outputs."""
    for doubt in result.comparison.doubts:
        if doubt.kind == COULD_SCORE:
            yield NextStep(Purpose.ANSWER, f"{doubt}.", _again(result, *doubt.hints[:1]))
    learn = "Learn rules on form from the incumbent, to use as requirements."
    suggest = _on_runs(result, "suggest", "-o", unused_name("rules{}.toml"))
    yield NextStep(Purpose.SET_LIMITS, learn, suggest)
    label = "For quality, have people judge pairs of outputs, blind."
    yield NextStep(Purpose.LABEL, label, _on_runs(result, "review"))


def _after_finding(result: Result) -> Iterator[NextStep]:
    """Yield the steps after a FAIL or, with no gate, after a clear finding."""
    yield from _for_doubts(result)
    if result.failed and _may_stage(result):
        yield NextStep(Purpose.READ, "Read what got worse and mend it.", _browse(result))
        see = "See what can move meanwhile."
        yield NextStep(Purpose.ROLL_OUT, see, on_study(result, "rollout"), runs_on=True)
    elif result.regressions or result.failed:
        what = "what got worse" if result.regressions else "the items behind the failure"
        yield NextStep(
            Purpose.READ, f"Read {what}, then mend the prompt or change model.", _browse(result)
        )
    else:
        yield _set_limits(result)


def _may_stage(result: Result) -> bool:
    """Return whether a rollout is worth a try. Short of a FAIL, it is only where some slices of an
    axis bar a pass and others do not."""
    if not result.on_part or result.dry_run:
        return False
    from requal_tui.rollout.stages import axes_to_stage

    barred = {ruling.criterion.slice for ruling in result.barring}
    return any(
        result.failed or 0 < len(barred.intersection(slices)) < len(slices)
        for slices in axes_to_stage(result.comparison).values()
    )


def _for_doubts(result: Result) -> Iterator[NextStep]:
    """Yield the step that settles the first open doubt, if there is one."""
    doubts = result.comparison.doubts
    tried = [hint for doubt in doubts if doubt.kind == COULD_SCORE for hint in doubt.hints]
    for doubt in result.open_doubts[:1]:
        hints = [*doubt.hints, *tried][:1]
        when = f", if {hints[0].when}" if hints and hints[0].when else ""
        if hints and result.record:
            edit = f"Put this in requal.toml and sign for it{when}: {as_settings(hints[0])}."
            yield NextStep(Purpose.ANSWER, edit, on_study(result, "amend", *SIGNED))
        else:
            yield NextStep(
                Purpose.ANSWER, f"Do as the warning above says{when}.", _again(result, *hints)
            )


def _to_settle(result: Result) -> Iterator[NextStep]:
    """Yield the steps after an inconclusive result. The last is the way out that is always open."""
    barring, again, steps = result.barring, _again(result), []
    criteria = [ruling.criterion for ruling in barring]
    names = {criterion.name for criterion in criteria}
    if wanting := [ruling.criterion.slice for ruling in barring if ruling.evidence.more_labels]:
        where = () if WHOLE in wanting else ("--slice", wanting[0].key)
        label = "Label the pairs that are still needed. That is no new try."
        steps.append(NextStep(Purpose.LABEL, label, _on_candidate(result, "review", *where)))
    if any(each.is_doubt for each in criteria) or not barring:
        steps += _for_doubts(result)
    if COMPLETENESS in names:
        steps.append(_close_gaps(result))
    if problem := result.comparison.weights.problem:
        steps.append(NextStep(Purpose.RERUN, f"Run items of every slice: {problem}.", again))
    keys = text.listed(_LIMITS[name] for name in _LIMITS if name in names)
    if keys and not result.only_searched:
        mend = f"Mend what got worse, or allow it in the gate with {keys}."
        command = on_study(result, "amend", *SIGNED) if result.record else again
        steps.append(NextStep(Purpose.SET_LIMITS, mend, command))
    steps += _more_evidence(result)
    if _may_stage(result):
        see = "See whether some slices can move now."
        steps.append(NextStep(Purpose.ROLL_OUT, see, on_study(result, "rollout")))
    on_scores = any(each.on_scores for each in criteria) or names & {REGRESSION, UNCOVERED}
    # Reading the items would unblind a review.
    would_help = (on_scores or not barring) and not result.settings.review
    if len(steps) < MOST_STEPS - 1 and would_help and _has_items_to_read(result):
        read = "Read the items that got worse: a label or grade may be wrong."
        yield NextStep(Purpose.READ, read, _browse(result))
    yield from steps
    if result.record and names - {HOLDOUT}:
        sign = "To go on without that evidence, sign for all that is undecided."
        yield NextStep(Purpose.SIGN, sign, _on_candidate(result, "accept", "--all-open", *SIGNED))
    elif not result.gate:
        yield _set_limits(result)
    elif not problem and any(
        each.evidence.n and not each.criterion.is_built_in for each in barring
    ):
        yield NextStep(
            Purpose.SET_LIMITS, f"If you can live with more, loosen {result.gate.source}.", again
        )


def _close_gaps(result: Result) -> NextStep:
    how = "One that is gone for good is retired by leaving it out of the items file and the run."
    command = _again(result)
    if result.record:
        how = "That is no new try, if the results already judged stay as they are."
        if any(kind.startswith(INCUMBENT) for kind in result.comparison.gap_items):
            how = "The incumbent's results are frozen, so sign for that change."
            command = on_study(result, "amend", *SIGNED)
    return NextStep(Purpose.RERUN, f"Close the gaps: run or grade those items. {how}", command)


def _has_items_to_read(result: Result) -> bool:
    """Return whether some item got worse, and not all items are held out."""
    regressed = (row.pairs and row.pairs.regressed for row in result.comparison.rows)
    return has_visible_items(result) and any(regressed)


def _more_evidence(result: Result) -> Iterator[NextStep]:
    """Yield the step that adds items, or says that no number of them would help."""
    from requal_tui.planning.sizing.labelling import plan_after

    plan, record = plan_after(result), result.record
    said, command = plan.sentences, on_study(result, "plan") if record else _browse(result)
    if more := {a.slice.name: a.more for a in plan.on_axis() if a.more and a.slice.parts}:
        said.append(f"That is {sentences.in_slices(more, 3)}.")
    if plan.items:
        said.append(typed("`requal run` makes the calls."))
        command = _again(result)
        if record and record.look == record.looks:
            said.append("No look is left, so raise `looks` first.")
            command = f"{on_study(result, 'amend', *SIGNED)} && {command}"
    if _has_items_to_read(result) and not result.comparison.new.repeated:
        said.append("If outputs vary between runs, running each item three times helps.")
    if plan.items or plan.hopeless or plan.no_data:
        yield NextStep(Purpose.PLAN, " ".join(filter(None, said)), command)


def on_study(result: Result, command: str, *options: str) -> str:
    """Return a command on the result's study, ready to be pasted. With none, it opens the app."""
    return shlex.join(["requal", *command.split(), str(result.settings.folder), *options])


def _on_candidate(result: Result, command: str, *options: str) -> str:
    """Return a command on the result's study, with `--candidate` unless it is the usual one."""
    name, source = result.comparison.name, result.comparison.new.run.source
    if result.settings.runs.get(name) != source:
        name = os.path.normpath(result.settings.folder / source)
    if name != CANDIDATE:
        options = "--candidate", name, *options
    return on_study(result, command, *options)


def _on_runs(
    result: Result, *command: str, hints: Sequence[Hint] = (), then: Sequence[str] = ()
) -> str:
    """Return a command that reads the same runs in the same way; empty unless they are files."""
    settings = reduce(with_hint, hints, result.settings)
    if result.comparison.baseline.picked:
        settings = replace(settings, by=None)
    # Left out, the rivals would give their share of the risk to this one.
    names = settings.candidates if "compare" in command else (result.comparison.name,)
    is_alone = "suggest" in command
    files = [settings.runs.get(name) for name in (INCUMBENT, *(() if is_alone else names))]
    in_memory = any(isinstance(run, InMemory) for run in settings.runs.values())
    requirements = settings.requirements
    if None in files or in_memory or (requirements.tables and not requirements.path.is_file()):
        return ""
    if "init" in command:
        files = ["--incumbent", files[0], "--candidate", files[1]]
    flags = flags_of(settings, for_one_run=is_alone)
    return shlex.join(["requal", *command, *map(str, files), *flags, *then])


def _again(result: Result, *hints: Hint) -> str:
    """Return the command that gives this result anew. With no study, it takes any hints too."""
    if result.record:
        return _on_candidate(result, "check")
    return _on_runs(result, "compare", hints=hints, then=result.asked)


def _browse(result: Result) -> str:
    """Return the command that opens this result in the app."""
    if result.record:
        return _on_candidate(result, "")
    return _on_runs(result, then=result.labels_options)


def _set_limits(result: Result) -> NextStep:
    limits = "For a verdict, set the limits that you can live with in a study."
    return NextStep(Purpose.SET_LIMITS, limits, _on_runs(result, "init", unused_name("study{}")))
