"""Which sign explains most of a drop in score, from a sample of both runs' failed requests."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import nlargest
from itertools import chain, compress

import polars as pl

from requal_tui.agents.causes import GIVING_UP, Misstep, MisstepKind
from requal_tui.behaviour.traits import TRAITS
from requal_tui.comparison import OVERALL, RESULT, TIE, Comparison, Outcomes
from requal_tui.frozen import replace
from requal_tui.requirements.failure import NO_LAYOUT
from requal_tui.triage.failures.reasons import agent_causes, behind, declared_as, gist, reasons
from requal_tui.triage.failures.signs import (
    ERROR_KINDS,
    EXACT,
    FEWEST_ALIKE,
    KIND,
    MOST_LOOKED_AT,
    PLAIN,
    RENAME,
    ROOT,
    VAGUE,
    Sign,
    in_calls,
    in_output,
    labels_among,
)
from requal_tui.triage.requests import (
    Reply,
    Where,
    fails,
    listable,
    lost_with,
    one_each,
    other_than,
    remember,
    remember_each,
    replies,
    reply_rows,
    requests_for,
    requests_in,
    scores_of,
    with_texts,
)

MOST_ITEMS = 500
"""Of the items that either run fails. Beyond that, a seeded sample is read."""
_OF_TRANSCRIPTS = 0.4
"""An agent's samples are this much the size, since each of its requests is far more to read."""
LEVEL = 0.05
LEAST_SHARE = 0.3
"""Of the drop, for a sign to be its cause."""
_MOST_REQUESTS = 3_000
_MOST_SIGNS = 300
"""One that quotes must be among so many of the commonest. Prose has one for nearly every word."""
_FEWEST_OTHERS, _MOST_OTHERS = 20, 150
_LOWEST_BAR = 2.5
"""In standard errors. The normal curve is too generous to a handful of items."""
_SOME_SIGN = 1.96
_TELLS_WHY = ("output", "tool_calls", "transcript", "error", "refused", "reason")
"""A run with none of these columns has bare results, which show no cause."""


class SignTally:
    """One sign among the failed requests that were read."""

    def __init__(self) -> None:
        # The items that each run fails with it, and the score that it lost on each.
        self.old: dict[int, float] = {}
        self.new: dict[int, float] = {}

    @cached_property
    def worse(self) -> set[int]:
        return {item for item, loss in self.new.items() if loss}

    @property
    def losses(self) -> dict[int, float]:
        """By item, what the candidate lost with it, less what the incumbent lost with it."""
        return self.new | {item: self.new.get(item, 0) - loss for item, loss in self.old.items()}

    @property
    def growth(self) -> float:
        return sum(self.new.values()) - sum(self.old.values())

    @cached_property
    def z(self) -> float:
        return self.growth / max(math.hypot(*self.losses.values()), TIE)


class Drop:
    """The failures among some items. It is false if none of them got worse.

    The work is done in steps, so that the answers that did well are read only if they must be.
    """

    def __init__(self, comparison: Comparison, where: Where, requirement: str) -> None:
        shown = listable(comparison, where)
        self.comparison, self.asked = comparison, requirement
        self.requirement = _fell_most(comparison, shown, requirement)
        self.has_outputs = any(c.startswith(_TELLS_WHY) for c in comparison.new.run.frame.columns)
        old, new = _losses(comparison, shown, self.requirement)
        self._requests, failed = new, [old.filter("failed"), new.filter("failed")]
        self._scale = _OF_TRANSCRIPTS if comparison.of_agents else 1
        # By item read, how many it stands for.
        self.weights = _sample(failed, int(self._scale * MOST_ITEMS)) if new["loss"].sum() else {}
        self.is_sampled = any(weight > 1 for weight in self.weights.values())
        self.whole, self.tallies = SignTally(), defaultdict[Sign, SignTally](SignTally)
        self._add([side.filter(pl.col("item").is_in([*self.weights])) for side in failed])

    def __bool__(self) -> bool:
        return bool(self.weights)

    def estimate(self, items: Iterable[int]) -> int:
        """Return how many items these stand for; from a sample, to two figures."""
        total = sum(self.weights[item] for item in items)
        return round(float(f"{total:.2g}") if self.is_sampled else total)

    @cached_property
    def fallen(self) -> set[int]:
        """Those of `whole.worse` whose score fell. With repeats, others had only a bad one."""
        worse = [*self.whole.worse]
        old, new = (values[worse] for values in self.comparison.values(RESULT + self.requirement))
        return {*compress(worse, old - new > TIE)} or self.whole.worse

    def _signs(self, side: Outcomes, requests: pl.DataFrame) -> list[set[Sign]]:
        if self.has_outputs:
            return remember_each(self.comparison, _evidence, side, self.requirement, requests)
        return [set()] * requests.height

    def _add(self, failed: list[pl.DataFrame]) -> None:
        """Tally each run's failures."""
        found = [*map(self._signs, self.comparison.sides, failed)]
        uses = Counter(chain(*chain(*found)))  # of both runs, so that it favours neither
        least = min(nlargest(_MOST_SIGNS, uses.values()), default=0)
        rare = {sign for sign, count in uses.items() if count < least and sign.quote}
        for is_new, rows in enumerate(failed):
            for item, loss, own in zip(*rows["item", "loss"], found[is_new], strict=True):
                for tally in (self.whole, *map(self.tallies.__getitem__, own - rare)):
                    losses = tally.new if is_new else tally.old
                    losses[item] = losses.get(item, 0) + loss

    @cached_property
    def _renamed(self) -> list[Sign]:
        """The signs of an argument with a new name, which only the candidate shows.

        They need no test. An agent's scores are noisy, but its runs never vary in such names.
        """
        return sorted(
            sign
            for sign, tally in self.tallies.items()
            if sign.weight == RENAME and len(tally.new) >= FEWEST_ALIKE and not tally.old
        )

    @cached_property
    def clear(self) -> list[SignTally]:
        """The tallies that grew by more than chance would give among so many signs."""
        tried = [tally for tally in self.tallies.values() if len(tally.new) >= FEWEST_ALIKE]
        grown = (tally for tally in (self.whole, *tried) if tally.z > _LOWEST_BAR)
        clear = [tally for tally in grown if math.erfc(tally.z / math.sqrt(2)) * len(tried) < LEVEL]
        return clear + [self.tallies[sign] for sign in self._renamed]

    @cached_property
    def others(self) -> pl.DataFrame:
        """Some of the candidate's requests that did well: from all items, if these have too few."""
        requests = self._requests
        if requests["fine"].sum() < _FEWEST_OTHERS:
            requests = _losses(self.comparison, listable(self.comparison), self.requirement)[1]
        fine = requests["fine"].arg_true()
        return requests[fine.sample(min(int(self._scale * _MOST_OTHERS), fine.len()), seed=0)]

    @cached_property
    def answers(self) -> pl.DataFrame:
        """Both runs' rows for the items read, with any calls and expected answer in `output`."""
        comparison, items = self.comparison, pl.Series([*self.others["item"], *self.whole.new])
        rows = pl.concat(
            reply_rows(comparison, side, OVERALL, requests_for(side, items))
            for side in comparison.sides
        )
        return rows.with_columns(
            pl.concat_str("output", "tool_calls", "expected", separator=" ", ignore_nulls=True)
        )

    def _has_grown(self, sign: Sign) -> bool:
        """Whether enough of the losses have it, and the candidate has it clearly more often."""
        tally = self.tallies[sign]
        # A sign with a row's own text is shared or nothing; any other may be on all of one or two.
        fewest = (
            FEWEST_ALIKE if sign.quote or sign.labels else min(FEWEST_ALIKE, len(self.whole.worse))
        )
        if len(tally.worse) < fewest or tally.growth <= TIE:
            return False
        return 3 * len(tally.old) <= len(tally.new) or tally.z > _SOME_SIGN

    @cached_property
    def explained(self) -> dict[Sign, float]:
        """The score lost to each sign that grew, and is commoner in the losses than in `others`.

        The most telling is first. A fault that is new tells more than one that both runs have.
        """
        worse, others = len(self.whole.worse), self.others.height
        grown = {sign: tally for sign, tally in self.tallies.items() if self._has_grown(sign)}
        read = self._signs(self.comparison.new, self.others) if grown else []
        harmless, ranked = Counter(chain(*read)), []
        for sign, tally in grown.items():
            bar = LEVEL / 5 / len(grown)
            having, usual = len(tally.worse), max(harmless[each] for each in (sign, *sign.part))
            is_fault = usual < FEWEST_ALIKE and (sign.weight >= PLAIN or not sign.words)
            is_commoner = is_fault or _by_chance(having, worse, usual, others) < bar
            # One or two answers are no rule, hence the two more.
            lost = tally.growth * (1 - usual / (others + 2) * worse / having)
            # A root's symptoms would otherwise outrank it.
            familiar = min(len(tally.old) / len(tally.new), 1) if sign.weight < ROOT else 0
            if is_commoner and lost > 0:
                ranked.append((round(lost * sign.weight * (1 - familiar / 2), 12), sign, lost))
        return {sign: lost for _, sign, lost in sorted(ranked, reverse=True)}

    @cached_property
    def best(self) -> Sign | None:
        """The first sign that explains enough. A weak one must do so of all that got worse."""
        if self._renamed and self.whole.z < _SOME_SIGN:
            return max(self._renamed, key=lambda sign: len(self.tallies[sign].new))
        gross = sum(loss for loss in self.whole.losses.values() if loss > 0)
        for sign, lost in self.explained.items():
            is_strong = self.tallies[sign].z > _SOME_SIGN
            if lost >= LEAST_SHARE * (self.whole.growth if is_strong else gross):
                return sign
        return None


def _fell_most(comparison: Comparison, shown: pl.Series, requirement: str) -> str:
    """Return the requirement behind this one that lost most.

    A part of the overall score is preferred to the whole, if it lost half as much as that did.
    """

    def fall(name: str) -> float:
        """Return its loss in items, so that one on a few of them does not outrank one on all."""
        old, new = scores_of(comparison, shown, name)
        lost = float(old.sum()) / max(old.count(), 1) * new.count() - float(new.sum())
        lost = min(lost, lost_with(comparison, shown, name, requirement))
        return round(lost / 2 if name == OVERALL else lost, 9)

    return max(behind(comparison, requirement), key=fall, default=OVERALL)


def _losses(comparison: Comparison, shown: pl.Series, requirement: str) -> list[pl.DataFrame]:
    """Return each run's requests, with `loss`: their part in how far it lies below the other run.

    Unpaired, both are held to the incumbent's mean. A request `failed` if it has a loss or no
    marks at all, and is `fine` if it has neither and what it is held to has some marks.
    """
    old, new = scores_of(comparison, shown, requirement)
    frames = []
    for side, own, other in ((comparison.old, old, new), (comparison.new, new, old)):
        requests = requests_in(side, own.is_not_null())
        item, score = requests["item"], pl.col(RESULT + requirement)
        par = pl.lit(other[item] if comparison.paired else old.mean()).cast(float)
        share = side.per_item["requests"][item] * own.count()
        is_below = par - score > TIE
        failed = is_below | (score < TIE)
        loss = pl.when(is_below).then((par - score) / share).otherwise(0.0)
        frames.append(requests.with_columns(loss=loss, failed=failed, fine=~failed & (par > TIE)))
    return frames


def _sample(failed: list[pl.DataFrame], most: int) -> dict[int, float]:
    """Return the items to read, each with how many it stands for.

    Items that both runs fail alike explain nothing, so they get only a small part of a sample.
    """
    both = pl.concat(side["item", "loss"] for side in failed)
    items = both.group_by("item").agg(changed=pl.sum("loss") > 0).sort("item")
    most = min(most, max(_MOST_REQUESTS * items.height // both.height, _FEWEST_OTHERS))
    changed, alike = (items.filter(changed=each)["item"] for each in (True, False))
    size = min(changed.len(), most - min(alike.len(), most // 5))
    return {
        item: among.len() / taken
        for among, taken in ((changed, size), (alike, min(most - size, alike.len())))
        for item in among.sample(taken, seed=0)
    }


def _by_chance(having: int, worse: int, usual: int, others: int) -> float:
    """Return Fisher's one-sided p that `having` of `worse` is more than `usual` of `others`."""
    marked = having + usual
    tail = range(having, min(worse, marked) + 1)
    ways = sum(math.comb(worse, k) * math.comb(others, marked - k) for k in tail)
    return ways / math.comb(worse + others, marked)


# The signs of each request, beside the other run's answer to the same item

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


def _evidence(
    comparison: Comparison, side: Outcomes, requirement: str, requests: pl.DataFrame
) -> Iterator[tuple[int, set[Sign]]]:
    """Yield the row and the signs of each of `requests`, which are rows of `side.requests`."""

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
    for at, own in enumerate(read[: requests.height]):
        model = models.get(own.item, read[-1])  # unpaired, there is only that one
        is_right = comparison.paired and (model.score or 0) > TIE
        seen = {*in_output(own, model, is_right, labels)}
        if causes:
            seen = {replace(sign, weight=_LAST_WORDS * sign.weight) for sign in seen}
            seen.update(_of_agent(causes[at]))
        if own.tool_calls or model.tool_calls:
            seen.update(in_calls(own, model, is_right))
        if own.row in graded:
            seen.add(graded[own.row])
        elif said := own.graded and gist(own.graded):
            seen.add(Sign("got the same reason from the grader", VAGUE, quote=said))
        yield own.row, _ending(own) or seen


def _ending(reply: Reply) -> set[Sign]:
    """Return the signs of a request that gave no answer, and none for any other.

    They stand alone, since nothing is to be learned from what is left of such a request.
    """
    if reply.error is not None:
        words = next(
            words for words, pattern in ERROR_KINDS.items() if re.search(pattern, reply.error)
        )
        any_error = Sign("ended in an error", EXACT, kind="error")
        return {Sign(words, ROOT, kind="error"), any_error}
    if reply.refused:
        return {Sign("refused", ROOT, kind="refusal")}
    return {Sign("came back empty", ROOT, kind="empty output")} if reply.empty else set()


def _of_agent(causes: list[Misstep]) -> Iterator[Sign]:
    for cause in causes:
        weight = _OF_AGENTS.get(cause.kind)
        if cause.renames:
            weight = RENAME if cause.kind is MisstepKind.BAD_ARGUMENT else ROOT
            yield Sign(f"called a tool with {cause.renames}", 0.95)  # tools may share a fault
        if weight:
            yield Sign(cause.deed, weight, kind=cause.name)


def _labels(comparison: Comparison, requirement: str) -> dict[str, str]:
    """Return the expected answers, or else the incumbent's right ones, if they are like labels."""
    items, shown = comparison.baseline.items, listable(comparison)
    if "expected" in items and (labels := labels_among(items["expected"].filter(shown))):
        return labels
    right = requests_in(comparison.old, shown).filter(~fails(requirement))[:MOST_LOOKED_AT]
    return labels_among(with_texts(comparison.old, right)["output"])


def _from_requirement(
    comparison: Comparison, side: Outcomes, requirement: str, requests: pl.DataFrame
) -> dict[int, Sign]:
    """Return, by row, the kind of failure that a declared requirement finds."""
    declared, found = declared_as(comparison, requirement), {}
    # A function's reasons would cost another run of the user's code, and are private.
    if declared and declared.kind != "python":
        for why in reasons(comparison, side, [requirement], requests):
            says_little = why.public in (*_SAYS_LITTLE, *NO_LAYOUT) or declared.kind == "not_regex"
            is_vague = says_little or why.signature != why.public
            found[why.row] = Sign("", VAGUE - 0.01 if is_vague else KIND, kind=why.public)
    return found
