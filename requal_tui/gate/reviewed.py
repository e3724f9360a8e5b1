"""Criteria on `overall` that rest on people's labels, and labels that discredit a judge."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from requal_tui import text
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
from requal_tui.gate.kinds.min_items import MinItems
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.review.pairs import Cell
from requal_tui.review.results import Reviewed
from requal_tui.review.review import Review
from requal_tui.review.sample import Sample
from requal_tui.review.store import Label, Mode
from requal_tui.stats.arrays import Floats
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


def study_review(comparison: Comparison, gate: Gate, alpha: float) -> Review:
    """A study's review. Its rounds are planned for the gate's drops, and share `alpha`."""
    baseline = comparison.baseline
    path, rule = baseline.settings.folder / LABELS_FILE, baseline.settings.review
    drops = (c for c in expand(gate, baseline) if isinstance(c, Drop) and rests_on_labels(c))
    limits = {criterion.slice: criterion.limit or 0 for criterion in drops}
    if rule is None:
        return Review(comparison, path, limits=limits, alpha=alpha)
    mode = Mode(rule.mode)
    return Review(comparison, path, mode=mode, seed=rule.seed, limits=limits, alpha=alpha)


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
        scored = self.review.pairs.comparison.baseline.rubric.scores
        found = list(graded)
        for position, criterion in enumerate(criteria):
            if rests_on_labels(criterion):
                found[position] = self._evidence(criterion, sample)
            elif isinstance(criterion, MinItems) and not scored:
                n = self._size(criterion.slice)
                found[position] = Evidence(n, Estimate(n, n, n), float(n < (criterion.limit or 0)))
        return found

    def _size(self, piece: Slice) -> int:
        return int((self._sample.members["group"] == self._groups[piece]).sum())

    def _evidence(self, criterion: Criterion, sample: Sample) -> Evidence:
        """Its p-values allow for the rounds, so they compare with the look's own level."""
        group, n = self._groups[criterion.slice], self._size(criterion.slice)
        if self._obstacle(criterion) or not self._sample.enough[group]:
            return Evidence(n)
        if (reached := self.review.standing(criterion.slice).reached) is None:
            return Evidence(n)
        method, limits = self._test(criterion, sample)
        scale = self.review.alpha / reached.alpha
        p_pass, p_fail = (min(1.0, float(p[group]) * scale) for p in method.tails(limits))
        shown = estimates(method.estimate(), method.interval(reached.alpha))[group]
        return Evidence(n, shown, p_pass, p_fail)

    def _test(self, criterion: Criterion, sample: Sample) -> tuple[Method, Floats]:
        limits = np.full(len(self._groups), criterion.limit or 0.0)
        return (sample.change(), -limits) if criterion.compares else (sample.rate("new"), limits)

    def _obstacle(self, criterion: Criterion) -> str | None:
        """Why no number of labels would settle it."""
        pairs, weights = self.review.pairs, self.weights.values
        if pairs.obstacle:
            return f"labels give no interval, since {pairs.obstacle}"
        if criterion.slice is WHOLE and weights is not None:
            counted = weights.filter(pairs.comparison.baseline.scope).to_numpy()
            if self.weights.problem or not np.allclose(counted, counted[:1], atol=0):
                return "labels give no interval, since the items are weighted"
        if pairs.held_out:
            held_out = text.counted(pairs.held_out, "held-out item")
            return f"{held_out} cannot be labelled before `requal reveal`"
        if not criterion.compares and self.review.mode is Mode.PREFER:
            return 'preferences give no score; a minimum takes mode = "grade" under [review]'
        own = self._sample.answers.filter(pl.col("group") == self._groups[criterion.slice])
        acceptable = own.select((pl.col("old") | pl.col("new")).drop_nulls()).to_series()
        if criterion.compares and acceptable.len() and not acceptable.any():
            return "people found no answer of either model acceptable"
        return None

    def _outweighs_judge(self, piece: Slice) -> bool:
        size = self.review.judged_size(piece)
        return bool(self._sample.enough[self._groups[piece]]) and (
            size >= self.review.standing(piece).planned
        )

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
                method, limits = self._test(criterion, self._shared)
                suspect |= bool(method.tails(limits)[1][group] < level)
        reason = obstacle or self._wanted(criterion)
        return replace(ruling, suspect=suspect, settling=None, reason=reason)

    def _wanted(self, criterion: Criterion) -> str:
        standing, members = self.review.standing(criterion.slice), self._sample.members
        if not self._size(criterion.slice):
            return "the runs have no data for it"
        if coming := standing.coming:
            more = text.counted(coming.size - standing.answered, "more label")
            wanted = f"needs {more} for round {coming.number}"
            if standing.planned > coming.size:
                wanted += f", and probably {standing.planned - standing.answered:,}"
        else:
            wanted = "every pair is labelled, so it takes more items"
        own = members.filter(pl.col("group") == self._groups[criterion.slice])
        if not criterion.compares and (ties := int((own["cell"] == Cell.IDENTICAL.value).sum())):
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
            _, found = findings(change.p_values(), change.estimate(), scored, comparison.alpha)
            for piece, group in self._groups.items():
                if found[group] is Finding.REGRESSION and piece.axis not in comparison.answer_axes:
                    yield piece, OVERALL
