"""One review: the next pair, the labels given so far, and what they show."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui import text
from requal_tui.comparison import DEFAULT_ALPHA, WHOLE, Comparison, Positions, Slice
from requal_tui.config import ReviewOptions
from requal_tui.errors import BadInputError, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.review.pairs import FEWEST_LABELS, Pair, Pairs, ordered, planned_size, rounds_of
from requal_tui.review.results import Mode, Overlap, Reviewed, RoundResult, Standing
from requal_tui.review.sample import ANSWERS, Sample
from requal_tui.review.store import (
    BETTER,
    Label,
    LabelAct,
    append_labels,
    in_force,
    is_store,
    read_labels,
)
from requal_tui.stats.arrays import floats

DEFAULT_LIMIT = 0.05
AT_WORK = timedelta(minutes=5)
"""For this long after a label, its author is taken to be labelling still."""

Opinion = tuple[bool, bool] | None
"""For A and B, whether each is acceptable, or is preferred (neither, for the same). None skips."""


class Review:
    """Labels count only as far as they run unbroken from the start of the seeded order, so that
    nobody chooses which pairs count. Where several people labelled a pair, the first counts.

    `limits` are the drops that each slice's rounds are planned to rule out, and `alpha` is the
    two-sided error level that its rounds share. `mode` and `seed` default to the last label's.
    A gate shares the level of a FAIL among its `criteria`, so a loss is settled only at that share.
    """

    def __init__(
        self,
        comparison: Comparison,
        path: Path,
        *,
        mode: Mode | None = None,
        seed: int | None = None,
        limits: Mapping[Slice, float] | None = None,
        alpha: float = DEFAULT_ALPHA,
        criteria: int = 1,
    ) -> None:
        if not is_store(path):
            raise BadInputError(
                f"{path}: not a file of requal's labels; name a new file to review into"
                + typed(", or give a table of labels to `requal compare --labels`")
            )
        self.pairs, self.path, self.alpha = Pairs(comparison), path, alpha
        self._limits, self._criteria = limits or {}, criteria
        self.show = self.pairs.blind
        self._groups = comparison.baseline.slicing.groups
        lines = read_labels(path)
        self.mode = mode or (lines[-1].mode if lines else Mode.GRADE)
        ours = [line for line in lines if line.mode is self.mode]
        last_seed = ours[-1].seed if ours else 0
        self.seed = last_seed if seed is None else seed
        self.draw = self._draw(ours)
        self._order = ordered(self.pairs, self.seed, self.draw)
        self._queues = dict(self._order.group_by("group").agg("item").iter_rows())
        self._plans = cache(self._plan)
        self._take(lines)

    def refresh(self) -> None:
        """Take in what anyone has added to the file."""
        self._take(read_labels(self.path))

    def _is_current(self, label: Label) -> bool:
        item = self.pairs.positions.get(label.item)
        return item is not None and self.pairs.digest(item) == label.shown

    def _has_moved(self, line: Label) -> bool:
        """Whether it answers a pair that has since been run or graded differently."""
        regraded = line.cell not in (None, self.pairs.cells.get(line.item))
        return line.act in (LabelAct.LABEL, LabelAct.SKIP) and (
            regraded or not self._is_current(line)
        )

    def _draw(self, lines: Sequence[Label]) -> int:
        """Return the number of the order to follow. A change to any labelled pair starts a new one.

        Otherwise, mending just the outputs or grades that a review found wrong would leave a sample
        with no faults.
        """
        begun, broken, moved = set[int](), set[int](), 0
        for line in lines:
            # An order also counts the labels of earlier ones, so a change to those breaks it too.
            if self._has_moved(line) or (line.draw not in begun and moved > line.moved):
                broken.add(line.draw)
            begun.add(line.draw)
            moved += self._has_moved(line)
        intact = [line.draw for line in lines if line.draw not in broken]
        return intact[-1] if intact else max(broken, default=-1) + 1

    def _take(self, lines: Iterable[Label]) -> None:
        ours = [line for line in lines if line.mode is self.mode]
        self._moved = sum(map(self._has_moved, ours))
        self.lines = [line for line in ours if self._is_current(line)]
        """Those of this mode that are about these outputs."""
        self.given = in_force(self.lines)
        """Each person's last word on each pair."""
        self.stale = {line.item for line in ours} - {line.item for line in self.lines}
        """The ids that the file knows only with other outputs."""
        self._void = len(in_force(ours)) - len(self.given)
        self.labels: dict[int, Label] = {}
        """By item, the label that counts: the first, and a skip only if there is no other."""
        for label in sorted(self.given, key=lambda label: label.act is LabelAct.SKIP):
            self.labels.setdefault(self.pairs.positions[label.item], label)

    def queue(self, piece: Slice = WHOLE) -> list[int]:
        """Return the slice's differing pairs, in the order in which they are shown."""
        queue: list[int] = self._queues.get(self._groups[piece], [])
        return queue

    def standing(self, piece: Slice = WHOLE) -> Standing:
        """Return how far the slice's review has come, and its rounds."""
        return replace(self._plans(piece), answered=self._answered(piece))

    def _plan(self, piece: Slice) -> Standing:
        group, limit = self._groups[piece], self._limits.get(piece, DEFAULT_LIMIT)
        cells = self._order.filter(group=group)["cell"].to_numpy()
        ties = self.pairs.members.filter(group=group).height - len(cells)
        planned = planned_size(cells, ties, self.mode, limit, self.alpha)
        rounds = rounds_of(planned, len(cells), self.alpha)
        return Standing(piece, self.mode, limit, 0, planned, rounds)

    def _answered(self, piece: Slice) -> int:
        queue = self.queue(piece)
        return next((n for n, item in enumerate(queue) if item not in self.labels), len(queue))

    def next_pair(self, by: str, piece: Slice = WHOLE) -> Pair | None:
        """Return the pair to label, or None once there is none.

        People who are labelling at the same time share out the pairs of the coming round.
        """
        standing, queue = self.standing(piece), self.queue(piece)
        if standing.coming is None:
            return None
        since = (datetime.now(UTC) - AT_WORK).isoformat()
        people = sorted({by, *(label.by for label in self.given if label.time >= since)})
        places = range(people.index(by), standing.coming.size, len(people))
        place = next((p for p in places if queue[p] not in self.labels), standing.answered)
        return self.show(queue[place])

    def answer(self, item_id: str, answer: Opinion, by: str, remark: str = "") -> None:
        """Record an answer. It is on disk when this returns."""
        self.record([self.label(item_id, answer, by, remark)])

    def undo(self, by: str) -> Pair | None:
        """Take back this person's last answer, and return its pair."""
        hidden = self.pairs.baseline.hidden
        for label in reversed(self.given):
            if label.by == by and not hidden[item := self.pairs.positions[label.item]]:
                self.record([self.line(LabelAct.UNDO, label.item, by)])
                return self.show(item)
        return None

    def label(self, item_id: str, answer: Opinion, by: str, remark: str = "") -> Label:
        """Return an answer about A and B, as one about the incumbent and the candidate."""
        if answer is None:
            return self.line(LabelAct.SKIP, item_id, by, remark)
        swapped = self.pairs.candidate_is_a(self.pairs.positions[item_id])
        old, new = map(bool, reversed(answer) if swapped else answer)
        if self.mode is Mode.GRADE:
            return self.line(LabelAct.LABEL, item_id, by, remark, incumbent=old, candidate=new)
        return self.line(LabelAct.LABEL, item_id, by, remark, better=BETTER[new - old + 1])

    def line(self, act: LabelAct, item_id: str, by: str, remark: str = "", **answer: Any) -> Label:
        """Return a line for the file, with all that it must say of the pair and the order."""
        return Label(
            format=1,
            act=act,
            mode=self.mode,
            item=item_id,
            shown=self.pairs.digest(self.pairs.positions[item_id]),
            draw=self.draw,
            seed=self.seed,
            cell=self.pairs.cells.get(item_id),
            moved=self._moved,
            by=by,
            time=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            remark=" ".join(remark.split()),
            **answer,
        )

    def record(self, lines: Sequence[Label]) -> None:
        """Add these lines to the file, and take it in again."""
        append_labels(self.path, lines)
        self.refresh()

    def sample(self, size_of: Callable[[Slice], int]) -> Sample:
        """Return the first pairs of each slice, up to its size, which must not pass `answered`."""
        return self._sample(self._first(size_of))

    def _first(self, size_of: Callable[[Slice], int]) -> pl.DataFrame:
        ends = pl.Series(map(size_of, self._groups))
        return self._order.filter(pl.col("place") < ends.gather(self._order["group"]))

    def _sample(self, drawn: pl.DataFrame) -> Sample:
        answers = drawn.drop("place").join(self._answers(), on="item")
        return Sample(self.pairs, self.mode, self.pairs.members, answers)

    def _answers(self) -> pl.DataFrame:
        rows = [(i, its.change, its.incumbent, its.candidate) for i, its in self.labels.items()]
        return self.pairs.with_errors_failed(pl.DataFrame(rows, ANSWERS, orient="row"))

    def digests(self, items: Iterable[int]) -> set[str]:
        """Return a digest of each of these items' labels, as the ledger pins them.

        A skip has none: it counted at its worst, so it may still be answered.
        """
        given = (label for item in items if (label := self.labels[item]).act is LabelAct.LABEL)
        facts = ([a.item, a.shown, a.incumbent, a.candidate, a.better] for a in given)
        lines = (json.dumps(each, separators=(",", ":")).encode() for each in facts)
        return {sha256(line).hexdigest()[:12] for line in lines}

    def judged_size(self, piece: Slice) -> int:
        """Return the size of the last round that the slice has reached, or 0."""
        if self._answered(piece) < min(FEWEST_LABELS, len(self.queue(piece))):
            return 0  # which spares planning its rounds
        reached = self.standing(piece).reached
        return reached.size if reached else 0

    def last_round(self, piece: Slice = WHOLE) -> RoundResult | None:
        """Return what the slice's last round found, or None before its first."""
        standing, group = self.standing(piece), self._groups[piece]
        if (reached := standing.reached) is None:
            return None
        sample = self._sample(self._order.filter(group=group)[: reached.size])
        p_pass, p_fail = (p[group] for p in sample.change().tails(floats(-standing.limit)))
        within = None
        if p_pass < reached.alpha / 2:
            within = True
        elif p_fail < reached.alpha / 2 / self._criteria:
            within = False
        return RoundResult(reached, sample.rows(reached.alpha)[group], within)

    def counted(self, *, by_rounds: bool = False) -> Sample:
        """Return all the labels that count, or with `by_rounds` those up to each last round."""
        own = self._first(self.judged_size if by_rounds else self._answered)
        # The whole set's sample is a random one of each slice too.
        shared = self._order.join(own.filter(group=0), on="item", how="semi")
        return self._sample(pl.concat([own, shared]).unique())

    def left_over(self) -> Sample:
        """Return every label on outputs that are still the same, once a change starts a new order.

        What was mended is gone from it, so it flatters the candidate, and only its drops count.
        """
        return self._sample(self._order)

    def reviewed(self, *, by_rounds: bool = False) -> Reviewed:
        """Return what the labels show. `by_rounds` stops at each last round, at the whole set's
        level there; otherwise it is one look at all that count, at the comparison's level."""
        sample, alpha = self.counted(by_rounds=by_rounds), self.pairs.comparison.alpha
        lack = f"an interval takes {text.counted(min(FEWEST_LABELS, len(self.queue())), 'label')}"
        if by_rounds:
            standing = self.standing()
            lack = f"the first round takes {text.counted(standing.rounds[0].size, 'label')}"
            alpha = standing.reached.alpha if standing.reached else alpha
        return replace(
            sample.reviewed(alpha, self._answers(), lack),
            waiting=len(self.labels) - sample.answers["item"].n_unique(),
            void=self._void,
            overlap=self._overlap(),
        )

    def _overlap(self) -> Overlap | None:
        opinions = defaultdict(list)
        for label in self.given:
            if label.act is LabelAct.LABEL:
                opinions[label.item].append((label.incumbent, label.candidate, label.better))
        agreed = [len(set(given)) == 1 for given in opinions.values() if len(given) > 1]
        return Overlap(len(agreed), sum(agreed)) if agreed else None


class ReviewStep(Frozen):
    mode: Mode
    pair: Pair | None
    standing: Standing
    last: RoundResult | None
    reviewed: Reviewed | None
    """Only once no pair is left."""


class Stepper:
    """Each move returns the step that follows it."""

    def __init__(self, review: Review, options: ReviewOptions) -> None:
        self.review, self._by = review, options.by
        self._slice = review.pairs.baseline.slicing.find(options.slice) if options.slice else WHOLE
        self._last: RoundResult | None = None

    def current(self, pair: Pair | None = None) -> ReviewStep:
        """Return the step that shows this pair, by default the next."""
        review, standing = self.review, self.review.standing(self._slice)
        pair = pair or review.next_pair(self._by, self._slice)
        if standing.reached != (self._last and self._last.round):
            self._last = review.last_round(self._slice)
        return ReviewStep(
            review.mode, pair, standing, self._last, None if pair else review.reviewed()
        )

    def answer(self, pair: Pair, answer: Opinion, remark: str) -> ReviewStep:
        """Record an answer."""
        self.review.answer(pair.id, answer, self._by, remark)
        return self.current()

    def undo(self) -> ReviewStep | None:
        """Take back the last answer. Return None if there is none."""
        pair, self._last = self.review.undo(self._by), None
        return self.current(pair) if pair else None

    def disputed(self) -> Positions:
        """Return the items on which people and the judge disagree."""
        agreement = self.review.reviewed().agreement
        ids = agreement.disagreements if agreement else ()
        return self.review.pairs.baseline.ids.is_in(ids).arg_true()
