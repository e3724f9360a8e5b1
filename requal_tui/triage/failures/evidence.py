"""The signs of some requests, each beside the other run's answer to the same item."""

import re
from collections.abc import Iterator

import polars as pl

from requal_tui.agents.causes import GIVING_UP, Misstep, MisstepKind
from requal_tui.behaviour.traits import TRAITS
from requal_tui.comparison import RESULT, TIE, Comparison, Outcomes
from requal_tui.frozen import replace
from requal_tui.requirements.failure import NO_LAYOUT
from requal_tui.triage.failures import signs
from requal_tui.triage.failures.reasons import agent_causes, declared_as, gist, reasons
from requal_tui.triage.failures.signs import Sign
from requal_tui.triage.requests import (
    Reply,
    listable,
    one_each,
    other_than,
    remember,
    replies,
    reply_rows,
    requests_for,
    requests_in,
    with_texts,
)

ERROR_KINDS = {
    "timed out": r"(?i)time[d -]*out|deadline",
    "hit a rate limit": r"(?i)rate.?limit|\b429\b|quota",
    "overran the context window": r"(?i)context.{0,12}(length|window)|too (long|many tokens)",
    "met a content filter": r"(?i)content.{0,12}(filter|policy)|safety",
    "met a server error": r"(?i)\b5\d\d\b|overloaded|server error",
    "ended in an error": "",
}
"""What happened to a request, in words that quote nothing: the first that its error matches."""
_OF_AGENTS = {
    MisstepKind.BAD_ARGUMENT: 0.89,
    MisstepKind.TOOL_ERROR: 0.88,
    MisstepKind.GAVE_UP: 0.87,
    MisstepKind.LOOP: 0.87,
}
"""The other kinds show in the calls alone, where `signs.in_calls` finds them."""
_SAYS_LITTLE = ("wrong answer", "wrong number", "the answer differs", "other", "other ending")
"""Kinds that only repeat that the requirement failed."""
_TRAITS = [trait for trait in TRAITS if trait.name not in ("json", "empty", "tool_call")]
_LAST_WORDS = 0.75
"""An agent's last message follows from what it did, so it tells less."""


def evidence(
    comparison: Comparison, side: Outcomes, requirement: str, requests: pl.DataFrame
) -> list[set[Sign]]:
    """Return the signs of each of `requests`, which are rows of `side.requests`."""

    other, best_first = other_than(comparison, side), -pl.col(RESULT + requirement)
    if comparison.paired:
        best = one_each(requests_for(other, requests["item"]), best_first)
    else:  # one of the incumbent's best answers stands for the form of them all
        other = comparison.old
        best = one_each(requests_in(other, listable(comparison)), best_first).head(1)
    # Both sides at once, since each call to find traits has a cost of its own.
    both = [
        reply_rows(comparison, run, requirement, rows)
        for run, rows in ((side, requests), (other, best))
    ]
    read = replies(pl.concat(both), _TRAITS)
    models = {each.item: each for each in read[requests.height :]}
    labels = remember(comparison, _labels, requirement)

    causes = None
    if comparison.of_agents:  # of what a pass shows, only giving up early is not in the calls
        causes = agent_causes(comparison, side, requirement, requests, GIVING_UP)
    graded = _from_requirement(comparison, side, requirement, requests)
    found = []
    for at, own in enumerate(read[: requests.height]):
        model = models[own.item if comparison.paired else min(models)]
        is_right = comparison.paired and (model.score or 0) > TIE
        seen = {*signs.in_output(own, model, is_right, labels)}
        if causes:
            seen = {replace(sign, weight=_LAST_WORDS * sign.weight) for sign in seen}
            seen.update(_of_agent(causes[at]))
        if own.tool_calls or model.tool_calls:
            seen.update(signs.in_calls(own, model, is_right))
        if own.row in graded:
            seen.add(graded[own.row])
        elif said := own.graded and gist(own.graded):
            seen.add(Sign("got the same reason from the grader", signs.VAGUE, quote=said))
        found.append(_ending(own) or seen)
    return found


def _ending(reply: Reply) -> set[Sign]:
    """Where a request gave no answer, nothing else is to be learned from what is left of it."""
    if reply.error is not None:
        words = next(
            words for words, pattern in ERROR_KINDS.items() if re.search(pattern, reply.error)
        )
        any_error = Sign("ended in an error", signs.EXACT, kind="error")
        return {Sign(words, signs.ROOT, kind="error"), any_error}
    if reply.refused:
        return {Sign("refused", signs.ROOT, kind="refusal")}
    return {Sign("came back empty", signs.ROOT, kind="empty output")} if reply.empty else set()


def _of_agent(causes: list[Misstep]) -> Iterator[Sign]:
    for cause in causes:
        weight = _OF_AGENTS.get(cause.kind)
        if cause.renames:
            weight = signs.RENAME if cause.kind is MisstepKind.BAD_ARGUMENT else signs.ROOT
            yield Sign(f"called a tool with {cause.renames}", 0.95)  # tools may share a fault
        if weight:
            yield Sign(cause.deed, weight, kind=cause.name)


def _labels(comparison: Comparison, requirement: str) -> dict[str, str]:
    """The expected answers, or else the incumbent's right ones, if they are a few short ones."""
    items, shown = comparison.baseline.items, listable(comparison)
    if "expected" in items and (labels := signs.labels_among(items["expected"].filter(shown))):
        return labels
    requests = comparison.old.requests
    right = requests["row",].filter(
        shown[requests["item"]], requests[RESULT + requirement] > 1 - TIE
    )
    return signs.labels_among(with_texts(comparison.old, right[: signs.MOST_LOOKED_AT])["output"])


def _from_requirement(
    comparison: Comparison, side: Outcomes, requirement: str, requests: pl.DataFrame
) -> dict[int, Sign]:
    """By row, the kind of failure that a declared requirement finds."""
    declared, found = declared_as(comparison, requirement), {}
    # A function's reasons would cost another run of the user's code, and are private.
    if declared and declared.kind != "python":
        for why in reasons(comparison, side, [requirement], requests):
            says_little = why.public in (*_SAYS_LITTLE, *NO_LAYOUT) or declared.kind == "not_regex"
            is_vague = says_little or why.signature != why.public
            found[why.row] = Sign(
                "", signs.VAGUE - 0.01 if is_vague else signs.KIND, kind=why.public
            )
    return found
