"""Why each failed request failed, worked out when it is first asked for and then remembered."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import polars as pl

from requal_tui.agents.causes import Misstep, Usage, causes_in
from requal_tui.behaviour.traits import BY_NAME, FENCE
from requal_tui.comparison import (
    OVERALL,
    REFUSALS,
    RESULT,
    TIE,
    Comparison,
    Outcomes,
    outputs_of,
    own_rows,
)
from requal_tui.progress import Progress, silent
from requal_tui.requirements import Requirement, diagnose
from requal_tui.requirements.failure import (
    REMEMBERED,
    Failure,
    mask_numbers,
    not_json,
    opening_words,
)
from requal_tui.requirements.json_values import ABSENT, parse
from requal_tui.runs.steps import TURNS, is_agents, transcript_at
from requal_tui.triage.failures.signs import GAINED
from requal_tui.triage.requests import (
    Reply,
    fails,
    listable,
    one_each,
    other_than,
    remember,
    remember_each,
    replies,
    reply_rows,
    requests_for,
    requests_in,
)

NO_SIGN, PROSE = "no visible cause", "a failed answer in prose"
MOST_TRANSCRIPTS = 400
"""Of each run, for its use of the tools and for the ranking of causes. None is held out."""
_TELLING = 2.0
"""From this excess on, an agent's cause names a group in place of the grader's reason."""
_LONGEST_REASON, _SHORT = 2_000, 24

_SYMPTOMS = ("cut_off", "decline", "repetition", "other_language", "apology", "question_back")
"""The traits that name a group of recorded failures, the most telling first."""
_TRAITS = [BY_NAME[name] for name in (*_SYMPTOMS, "preamble")]


class Reason(NamedTuple):
    requirement: str
    item: int
    row: int
    words: str
    public: str
    """The kind of failure, in words that quote no input or output."""
    span: tuple[int, int] | None = None
    """The characters of the output at fault."""
    private: str | None = None
    step: int | None = None
    """Where in a transcript."""

    @property
    def signature(self) -> str:
        """The kind of failure, in finer words that may quote."""
        return self.private or self.public


def behind(comparison: Comparison, requirement: str) -> tuple[str, ...]:
    """Return the requirements whose failures may explain this one's, the most specific first."""
    if requirement != OVERALL:
        return (requirement,)
    rubric = comparison.baseline.rubric
    return (*rubric.parts, OVERALL) if rubric.recorded_overall else rubric.parts


def declared_as(comparison: Comparison, name: str) -> Requirement | None:
    """Return the requirement of this name; None for a result that the runs record."""
    return next((each for each in comparison.baseline.rubric.declared if each.name == name), None)


def reasons(
    comparison: Comparison,
    side: Outcomes,
    requirements: Sequence[str],
    requests: pl.DataFrame,
    progress: Progress = silent,
) -> list[Reason]:
    """Return a reason for each requirement that each of `requests` (rows of `side.requests`) fails.

    The requirements take turns on a chunk of rows, so that a broken output is examined only once.
    """
    failed, found = requests.filter(pl.any_horizontal(False, *map(fails, requirements))), []
    for number, chunk in enumerate(failed.iter_slices(REMEMBERED)):
        for name in requirements:
            progress(f"Reading the failures of {name}: {number * REMEMBERED / failed.height:.0%}")
            found += remember_each(comparison, _explain, side, name, chunk.filter(fails(name)))
    return found


def faults(
    comparison: Comparison,
    side: Outcomes,
    requirement: str,
    requests: pl.DataFrame,
    progress: Progress = silent,
) -> list[Reason]:
    """Return the reasons under every requirement behind this one.

    Those that the other run does not fail on that item come first.
    """
    names, other = behind(comparison, requirement), other_than(comparison, side)
    is_shared = {name: other.values(RESULT + name) < 1 - TIE for name in names}

    found = reasons(comparison, side, names, requests, progress)
    return sorted(found, key=lambda why: bool(is_shared[why.requirement][why.item]))


def first_faults(
    comparison: Comparison,
    side: Outcomes,
    requirement: str,
    items: pl.Series,
    progress: Progress = silent,
) -> dict[int, Reason]:
    """Return the first of `faults` for each of `items` on which this run fails `requirement`."""
    requests = requests_for(side, items).filter(fails(requirement))
    found = faults(comparison, side, requirement, requests, progress)
    return {why.item: why for why in reversed(found)}


def gist(reason: str) -> str:
    """Return a grader's first sentence, without the quotations and numbers that differ by item.

    >>> gist("Expected 'Oslo' in line 3. It says Bergen.")
    'Expected … in line #'
    """
    unquoted = re.sub(r"""\B("[^"]*"|'[^']*'|`[^`]*`|“[^”]*”)""", "…", reason[:400])
    return re.sub(r"[.!?](\s.*)?$", "", mask_numbers(unquoted))


def _explain(
    comparison: Comparison, side: Outcomes, requirement: str, failed: pl.DataFrame
) -> Iterator[tuple[int, Reason]]:
    """Yield each request's row with its reason, in no order."""
    is_unanswered = pl.any_horizontal(pl.col(f"^(errored|empty|{REFUSALS})$") > 0)
    declared, baseline = declared_as(comparison, requirement), comparison.baseline
    for (has_no_answer,), rows in failed.group_by(is_unanswered.alias("unanswered")):
        found: Iterable[Any]  # for each row, the fields of a `Reason` from `words` on
        if has_no_answer:
            found = map(_ending, replies(reply_rows(comparison, side, requirement, rows), _TRAITS))
        elif declared:
            outputs = outputs_of(side.run, rows, baseline.items)
            found = diagnose(declared, own_rows(side.run, rows["row"], outputs, baseline.rubric))
        else:
            found = _of_recorded(comparison, side, requirement, rows)
        for item, row, failure in zip(*rows["item", "row"], found, strict=True):
            yield row, Reason(requirement, item, row, *failure)


def _of_recorded(
    comparison: Comparison, side: Outcomes, requirement: str, failed: pl.DataFrame
) -> Iterator[tuple[Any, ...]]:
    """Yield why each request fails a result that the runs record.

    That is an agent's telling cause, with its step; else the grader's reason; else what the output
    looks like.
    """
    is_agent = is_agents(side.run)
    causes = agent_causes(comparison, side, requirement, failed) if is_agent else []
    excess = remember(comparison, _excess_by_cause, requirement) if any(causes) else {}
    found = replies(reply_rows(comparison, side, requirement, failed), _TRAITS)
    for reply, own in zip_longest(found, causes):
        # How an agent words its last message says little of why it failed.
        look = Failure("the transcript shows no cause", NO_SIGN) if is_agent else _look(reply)
        cause = own and max(own, key=lambda cause: (excess[cause.name], -cause.kind))
        if cause and (excess[cause.name] >= _TELLING or not reply.graded):
            yield *Failure(cause.account, cause.name), cause.step
        elif reply.graded:
            signature = f"grader: {gist(reply.graded)}"
            yield look._replace(reason=reply.graded[:_LONGEST_REASON], private=signature)
        else:
            yield look


def _ending(reply: Reply) -> Failure:
    """Return the failure of a request that gave no answer."""
    if reply.error is not None:
        signature = f"error: {mask_numbers(reply.error)}"
        return Failure(f"error: {reply.error[:240]}", "error", private=signature)
    if reply.refused:
        return Failure("the model refused", "refusal")
    return Failure("the output is empty", "empty output")


def _look(reply: Reply) -> Failure:
    """Return what is most telling about a failed output, which may not be why it failed."""
    body, wanted = reply.output.strip(), (reply.expected or "").strip()
    line = re.split("[\r\n]", body[:200])[0]
    start = reply.output.find(body)
    opening, end = (start, start + len(line)), start + len(body)
    if body.startswith(FENCE):
        return Failure("it opens with a code fence", "code fence", opening)
    for name in _SYMPTOMS:
        if name in reply.traits:
            span = (end - 1, end) if name in ("cut_off", "question_back") else opening
            return Failure(f"it {GAINED[name].words}", GAINED[name].kind, span)
    is_short = 0 < len(body) <= _SHORT and line == body
    if is_short and 0 < len(wanted) <= _SHORT and body != wanted:
        mismatch = f"expected {wanted}, got {body}"
        return Failure(mismatch, "wrong short answer", opening, mask_numbers(mismatch))
    opens_as_json = re.match(r'\{|\[\s*[{"]', body)
    if is_short and not opens_as_json:
        signature = f'answers "{mask_numbers(body)}"'
        return Failure(f'it is only "{body}"', "short answer", opening, signature)
    if fence := re.search(FENCE, reply.output):
        return Failure("it has text, then a code fence", "text, then a code fence", fence.span())
    opens_a_sentence = re.match(
        r"(?:[^\W\d_a-z][^\W\dA-Z_]*['’]?\w?[,!:.]?|[#*]+ ?\w\S*) +\w", line
    )
    if opens_a_sentence or "preamble" in reply.traits:
        signature = f"opens with {opening_words(line)}"
        return Failure(f'it opens with "{line[:60]}"', PROSE, private=signature)
    if opens_as_json and parse(body) is ABSENT:
        return not_json(reply.output)
    return Failure("it was graded so, with no reason given", NO_SIGN)


# Agents


def agent_causes(
    comparison: Comparison,
    side: Outcomes,
    requirement: str,
    requests: pl.DataFrame,
    longer: int = 0,
) -> list[list[Misstep]]:
    """Return all that went wrong in each of these requests.

    Each is set beside the other run's pass of that item, or else its own run's on another repeat.
    Reading a pass takes time, so one is used only if it took `longer` times as many turns.
    """
    passes = {}
    for run in (side, other_than(comparison, side)):
        passed = one_each(requests_for(run, requests["item"]).filter(~fails(requirement)))
        for each in passed.iter_rows(named=True):
            passes[each["item"]] = run.run.frame, each["row"], each.get(TURNS)
    usage, found = remember(comparison, _usage, side is comparison.old), []
    for item, row in requests["item", "row"].rows():
        own, passing = transcript_at(side.run.frame, row), None
        frame, at, turns = passes.get(item, (side.run.frame, row, 0))
        if own.steps and turns and turns >= longer * own.turns:
            passing = transcript_at(frame, at)
        found.append(causes_in(own, passing, usage))
    return found


def _excess_by_cause(comparison: Comparison, requirement: str) -> dict[str, float]:
    """Return how many more of the candidate's requests fail with each cause, in standard errors.

    So a cause that is new outranks one that both runs often have, such as its own aftermath.
    An argument's new name is infinite, and a cause that was not met is 0.
    """
    weights, renaming, excess = defaultdict(list), set(), defaultdict[str, float](float)
    for side, sign in ((comparison.old, -1), (comparison.new, 1)):
        listed = requests_in(side, listable(comparison))
        failed = listed.filter(fails(requirement))
        read = agent_causes(comparison, side, requirement, _some(failed))
        for cause in chain(*read):
            weights[cause.name].append(sign * failed.height / len(read) / listed.height)
            if cause.renames:
                renaming.add(cause.name)
    for name, each in weights.items():
        is_new_name = name in renaming and min(each) > 0
        excess[name] = math.inf if is_new_name else round(sum(each) / math.hypot(*each), 9)
    return excess


def _usage(comparison: Comparison, is_new: bool) -> Usage:
    """Return how one run uses its tools, in a sample of its transcripts."""
    side = comparison.sides[is_new]
    rows = _some(requests_in(side, listable(comparison)))["row"]
    return Usage(transcript_at(side.run.frame, row) for row in rows)


def _some(requests: pl.DataFrame) -> pl.DataFrame:
    return requests.sample(min(MOST_TRANSCRIPTS, requests.height), seed=0)
