"""Criteria on `overall` that rest on people's labels, and labels that discredit a judge."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL, WHOLE, Estimate, Finding, Row, Slice
from requal_tui.comparison.rows.scores import estimates, findings
from requal_tui.comparison.slices.weights import Weights
from requal_tui.config.gate_file import Gate
from requal_tui.config.settings import CANDIDATE, LABELS_FILE
from requal_tui.doubts import Doubt, blocks
from requal_tui.gate.criteria import expand
from requal_tui.gate.criterion import Criterion
from requal_tui.gate.evidence import Evidence
from requal_tui.gate.kinds.drop import Drop
from requal_tui.gate.kinds.floor import Floor
from requal_tui.gate.kinds.min_items import MinItems
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.review.pairs import Cell
from requal_tui.review.results import Reviewed
from requal_tui.review.review import Review
from requal_tui.review.sample import Sample
from requal_tui.review.store import Label, Mode
from requal_tui.stats.arrays import Ints, Tails
from requal_tui.stats.methods import Method

LENIENT_JUDGE = blocks(
    "lenient_judge",
    "people's labels show that the judge favours the candidate, so its grades cannot give a pass",
    "judge on labels, with [review] in a study's requal.toml, or mend the judge",
)


def judge_doubts(reviewed: Reviewed | None) -> list[Doubt]:
    agreement = reviewed.agreement if reviewed else None
    return [LENIENT_JUDGE] if agreement and agreement.favours == CANDIDATE else []


def rests_on_labels(criterion: Criterion) -> bool:
    """Under [review]."""
    return criterion.on_scores and criterion.metric == OVERALL


def beyond_labels(criterion: Criterion, baseline: Baseline, weights: Weights) -> str | None:
    """Why a study's own settings keep any labels from settling a criterion."""
    if criterion.slice is WHOLE and weights.values is not None:
        counted = weights.values.filter(baseline.scope).to_numpy()
        if weights.problem or not np.allclose(counted, counted[:1], atol=0):
            return "labels give no interval, since the items are weighted"
    if held_out := int((baseline.hidden & baseline.scope).sum()):
        return (
            f"{text.counted(held_out, 'held-out item')} cannot be labelled before `requal reveal`"
        )
    rule = baseline.settings.review
    if rule and rule.mode == Mode.PREFER and not criterion.compares:
        return 'preferences give no score; a minimum takes mode = "grade" under [review]'
    return None


def study_review(comparison: Comparison, gate: Gate, alpha: float) -> Review:
    """A study's review. Its rounds are planned for the gate's drops, and share `alpha`."""
    baseline = comparison.baseline
    path, rule = baseline.settings.folder / LABELS_FILE, baseline.settings.review
    criteria = expand(gate, baseline)
    drops = (c for c in criteria if isinstance(c, Drop) and rests_on_labels(c))
    limits = {criterion.slice: criterion.limit or 0 for criterion in drops}
    if rule is None:
        return Review(comparison, path, limits=limits, alpha=alpha)
    mode, count = Mode(rule.mode), len(criteria)
    return Review(
        comparison, path, mode=mode, seed=rule.seed, limits=limits, alpha=alpha, criteria=count
    )


def _method(criterion: Criterion, sample: Sample) -> Method:
    return sample.change() if criterion.compares else sample.rate("new")


def _bound(criterion: Criterion) -> float:
    return (criterion.limit or 0) * (-1 if criterion.compares else 1)


@dataclass(frozen=True)
class Labels:
    """What a review says at the last round that each slice has reached."""

    review: Review
    weights: Weights

    @cached_property
    def _groups(self) -> dict[Slice, int]:
        return self.review.pairs.comparison.baseline.slicing.groups

    @cached_property
    def _sample(self) -> Sample:
        return self.review.sample({piece: self.review.judged_size(piece) for piece in self._groups})

    @cached_property
    def _shared(self) -> Sample:
        """With the whole set's labels in each slice too. It only ever holds a gate open."""
        own = self._sample
        whole = own.answers.filter(pl.col("group") == 0).drop("group", "cell")
        shared = own.members.join(whole, on="item").select(own.answers.columns)
        return replace(own, answers=pl.concat([own.answers, shared]).unique())

    @property
    def used(self) -> list[Label]:
        return [self.review.labels[item] for item in self._sample.answers["item"].unique().sort()]

    def weigh(
        self, criteria: Sequence[Criterion], graded: Sequence[Evidence], *, at_worst: bool
    ) -> list[Evidence]:
        """`graded`, with the labels' evidence in place of the judge's."""
        sample = self._sample.at_worst() if at_worst else self._sample
        found: dict[Criterion, Evidence] = {}
        for kind in (Drop, Floor):
            alike = [c for c in criteria if isinstance(c, kind) and rests_on_labels(c)]
            found |= {c: Evidence(self._size(c.slice)) for c in alike}
            ready = [c for c in alike if self._is_ready(c.slice) and not self._obstacle(c)]
            if ready:
                found |= self._evidence(ready, sample)
        if not self.review.pairs.comparison.baseline.rubric.scores:
            for count in (c for c in criteria if isinstance(c, MinItems)):
                n = self._size(count.slice)
                found[count] = Evidence(n, Estimate(n, n, n), float(n < (count.limit or 0)))
        return [found.get(*each) for each in zip(criteria, graded, strict=True)]

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self._sample.members["group"], minlength=len(self._groups))

    def _size(self, piece: Slice) -> int:
        return int(self._sizes[self._groups[piece]])

    def _is_ready(self, piece: Slice) -> bool:
        return bool(self._sample.enough[self._groups[piece]])

    def _evidence(self, alike: Sequence[Criterion], sample: Sample) -> dict[Criterion, Evidence]:
        """The p-values allow for the rounds, so they compare with the look's own level."""
        method = _method(alike[0], sample)

        @cache
        def tails(limit: float) -> Tails:
            return method.tails(np.full(len(self._groups), limit))

        @cache
        def shown(alpha: float) -> list[Estimate | None]:
            return estimates(method.estimate(), method.interval(alpha))

        found = {}
        for criterion in alike:
            group = self._groups[criterion.slice]
            if reached := self.review.standing(criterion.slice).reached:
                scale = self.review.alpha / reached.alpha
                p_pass, p_fail = (
                    min(1.0, float(p[group]) * scale) for p in tails(_bound(criterion))
                )
                n = self._size(criterion.slice)
                found[criterion] = Evidence(n, shown(reached.alpha)[group], p_pass, p_fail)
        return found

    def _obstacle(self, criterion: Criterion) -> str | None:
        """Why no number of labels would settle it."""
        pairs = self.review.pairs
        if pairs.obstacle:
            return f"labels give no interval, since {pairs.obstacle}"
        if found := beyond_labels(criterion, pairs.comparison.baseline, self.weights):
            return found
        own = self._sample.answers.filter(pl.col("group") == self._groups[criterion.slice])
        acceptable = own.select((pl.col("old") | pl.col("new")).drop_nulls()).to_series()
        if criterion.compares and acceptable.len() and not acceptable.any():
            return "people found no answer of either model acceptable"
        return None

    def _outweighs_judge(self, piece: Slice) -> bool:
        size = self.review.judged_size(piece)
        return self._is_ready(piece) and size >= self.review.standing(piece).planned

    def explained(self, ruling: Ruling, graded: Evidence) -> Ruling:
        """An open ruling, with the labels that it needs. Until it has those planned, a failure
        in the judge's grades or in the whole set's labels keeps an alarm from being waived."""
        criterion = ruling.criterion
        if ruling.verdict is not Verdict.INCONCLUSIVE:
            return ruling
        obstacle, level = self._obstacle(criterion), self.review.alpha / 2
        group, suspect = self._groups[criterion.slice], ruling.suspect
        if criterion.alarm_only and (obstacle or not self._outweighs_judge(criterion.slice)):
            suspect |= graded.p_fail < level
            if not obstacle and self._shared.enough[group]:
                bounds = np.full(len(self._groups), _bound(criterion))
                suspect |= bool(_method(criterion, self._shared).tails(bounds)[1][group] < level)
        reason = obstacle or self._wanted(criterion)
        standing = self.review.standing(criterion.slice)
        more = standing.coming.size - standing.answered if standing.coming and not obstacle else 0
        return replace(ruling, suspect=suspect, settling=None, reason=reason, more_labels=more)

    def _wanted(self, criterion: Criterion) -> str:
        standing, members = self.review.standing(criterion.slice), self._sample.members
        if not self._size(criterion.slice):
            return "the runs have no data for it"
        if coming := standing.coming:
            more = text.counted(coming.size - standing.answered, "more label")
            wanted = f"needs {more} for round {coming.number}"
            if standing.planned > coming.size:
                wanted += f", of about {standing.planned:,} in all"
        else:
            wanted = "every pair is labelled, so it takes more items"
        own = pl.col("group") == self._groups[criterion.slice]
        identical = own & (pl.col("cell") == Cell.IDENTICAL.value)
        if not criterion.compares and (ties := members.filter(identical).height):
            tied = text.counted(ties, "item")
            wanted += f"; {tied} with identical outputs, and so no label, may all be failures"
        return wanted

    def regressions(self, graded: Iterable[Row]) -> Iterator[tuple[Slice, str]]:
        """Where the labels find a regression, or the judge does and they are too few to say."""
        for row in graded:
            if row.requirement != OVERALL or not self._outweighs_judge(row.slice):
                yield row.slice, row.requirement
        sample, comparison = self._shared, self.review.pairs.comparison
        if sample.enough.any():
            change, scored = sample.change(), sample.enough.astype(float)
            _, found = findings(change.against_zero(), scored, list(self._groups), comparison.alpha)
            for piece, group in self._groups.items():
                if found[group] is Finding.REGRESSION and piece.axis not in comparison.answer_axes:
                    yield piece, OVERALL
