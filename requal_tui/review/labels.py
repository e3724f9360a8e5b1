"""People's labels as evidence for a verdict, from requal's own file or from a table."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from requal_tui.comparison import OVERALL, Comparison, Row, Slice, estimates, findings_among
from requal_tui.config import CANDIDATE, INCUMBENT, FilePath
from requal_tui.errors import BadInputError, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.review.pairs import FEWEST_LABELS, IS_TIED, JudgeCell, Pairs
from requal_tui.review.results import Mode, Reviewed
from requal_tui.review.review import Review
from requal_tui.review.sample import ANSWERS, Sample
from requal_tui.review.sheets import needed_columns, read_table, yes_or_no
from requal_tui.review.store import LabelAct, is_store, read_labels
from requal_tui.runs.privacy import some_ids
from requal_tui.runs.values.cells import identifiers
from requal_tui.stats.paired import mcnemar

TABLE_COLUMNS = ("id", INCUMBENT, CANDIDATE)
TIES_LEVEL = 0.01
"""One-sided, for a drop among identical outputs."""


class Labels(Frozen):
    """One sample of labels: a table, or those of one mode and seed in requal's own file."""

    reviewed: Reviewed
    sample: Sample | None
    """All that count so far. None where the runs are unpaired."""
    decides: bool = False
    """They carry the limits on the overall score, in the judge's place. Others can only block."""
    required: bool = False
    """Under [review]: a limit that they cannot carry stays open."""
    review: Review | None = None
    """Where they carry a limit only round by round."""
    by_rounds: Sample | None = None
    """Then, those up to the last round that each slice has reached."""
    share: float = 1.0
    """Of the verdict's error level, that a table may use."""
    digest: str | None = None
    """Of a table's labels, by which a study pins it."""
    flatters: bool = False
    """It is no fair sample, but errs in the candidate's favour. So only its drops count."""
    file: "LabelsFile | None" = None

    @classmethod
    def under_review(cls, review: Review) -> "Labels":
        """Return a study's labels under [review], which carry its limits round by round."""
        rounds = review.sample(review.judged_size)
        return cls(review.reviewed(by_rounds=True), review.counted(), True, True, review, rounds)

    def used(self) -> tuple[str, ...]:
        """Return a digest of each label in the rounds reached."""
        if not (self.review and self.by_rounds):
            return ()
        return tuple(sorted(self.review.digests(self.by_rounds.answers["item"].unique())))

    def changed(self, change: Callable[[Sample], Sample]) -> "Labels":
        """Return them with this change made to each sample."""
        sample, by_rounds = (each and change(each) for each in (self.sample, self.by_rounds))
        return replace(self, sample=sample, by_rounds=by_rounds)

    def within(self, items: pl.Series) -> "Labels":
        """Return what they show of the items in this mask alone."""
        part, was = self.changed(lambda sample: sample.within(items)), self.reviewed
        if items.all() or not (shown := part.by_rounds or part.sample) or was.uncorrected:
            return part
        whole, *slices = shown.rows(was.whole.alpha)
        by_slice = tuple(row for row in slices if row.labelled)
        lack = None if whole.delta else "too few of these items are labelled"
        return replace(
            part, reviewed=replace(was, whole=whole, by_slice=by_slice, uncorrected=lack)
        )

    @property
    def are_grades(self) -> bool:
        return self.reviewed.mode is Mode.GRADE

    @property
    def discredit_judge(self) -> bool:
        """Whether they show that the judge's mistakes favour the candidate."""
        agreement = self.reviewed.agreement
        return bool(agreement and agreement.favours == CANDIDATE)

    @property
    def miss_a_drop(self) -> bool:
        """Whether the judge finds a drop among the pairs that are taken as ties with no label."""
        if self.sample is None:
            return False
        ties = self.sample.members.filter(IS_TIED, group=0)
        unlabelled = ties.join(self.sample.answers, on="item", how="anti")
        judged = self.sample.pairs.frame.join(unlabelled, on="item", how="semi")
        old, new = judged["judged_old", "judged_new"]
        found = mcnemar(regressed=int((old & ~new).sum()), fixed=int((new & ~old).sum()))
        return bool(found.p_fail < TIES_LEVEL)

    def share_for(self, piece: Slice) -> float:
        """Return the share of the error level that the slice's last round was given."""
        if self.review and (reached := self.review.standing(piece).reached):
            return reached.alpha / self.review.alpha
        return self.share

    def cover(self, piece: Slice) -> bool:
        """Return whether every pair of the slice whose outputs differ has a label."""
        return bool(self.sample and self.sample.complete[self.sample.groups[piece]])

    def outweigh_judge(self, piece: Slice) -> bool:
        """Return whether they are enough to set aside a drop that only the judge finds."""
        review = self.review
        size = review.judged_size(piece) if review else 0
        as_planned = bool(review and size and size >= review.standing(piece).planned)
        return self.decides and (as_planned or self.cover(piece))

    def rows(self) -> list[Row]:
        """Return the change on the whole set and on each slice that has labels enough."""
        if self.sample is None or not self.sample.enough.any():
            return []
        sample, comparison = self.sample, self.sample.pairs.comparison
        change, tails, alpha = sample.change(), sample.against_zero(), comparison.alpha
        deltas = estimates(sample.middle(change), change.interval(alpha))
        adjusted, found = findings_among(tails, sample.enough, list(sample.groups), alpha)
        rows = []
        for piece, group in sample.groups.items():
            if sample.enough[group] and piece.axis not in comparison.answer_axes:
                n = sample.size(piece)
                row = Row(
                    piece,
                    OVERALL,
                    n,
                    n,
                    n,
                    False,
                    None,
                    None,
                    alpha,
                    None,
                    delta=deltas[group],
                    p_drop=float(tails.p_fail[group]),
                    adjusted_p=float(adjusted[group]),
                    finding=found[group],
                )
                rows.append(row)
        return [row for row in rows if row.fell or not self.flatters]


class LabelsFile(Frozen):
    """requal's own file of labels, or a table of `id`, `incumbent` and `candidate`."""

    path: Path
    random: bool = False
    """The table's items were drawn at random."""

    @classmethod
    def given(cls, path: FilePath | None, *, random: bool) -> "LabelsFile | None":
        """Return the file that `--labels` and `--random-labels` describe, if any."""
        if path is None and random:
            raise BadInputError(
                typed(
                    "--random-labels describes a table of labels; give it as --labels",
                    "there is no table of labels",
                )
            )
        return None if path is None else cls(Path(path), random)

    def require_fit_for(self, candidates: int) -> None:
        """Raise BadInputError if it is a table, and there are several candidates."""
        if candidates > 1 and not is_store(self.path):
            cause = "a table of labels is about one candidate; name only that"
            raise BadInputError(f"{self.path}: {cause}")

    def read(
        self, comparison: Comparison, *, deciding: bool = False, besides: Review | None = None
    ) -> list[Labels]:
        """Return every sample in it `besides` a review's, the most telling first.

        With `deciding`, the first decides if it is a fair sample of grades.
        Raise BadInputError for a file that is missing or cannot be read.
        """
        path = self.path
        if not path.exists():
            raise BadInputError(f"{path}: no such file" + typed("; `requal review` makes one"))
        found = self._stored(comparison, besides) if is_store(path) else self._tables(comparison)
        if deciding and found[0].are_grades and found[0].reviewed.whole.delta:
            found[0] = replace(found[0], decides=True)
        return [replace(each, file=self) for each in found]

    def _stored(self, comparison: Comparison, besides: Review | None) -> list[Labels]:
        """Return a sample for each mode and seed, so that beginning another hides nothing."""
        lines = read_labels(self.path)
        begun = {(line.mode, line.seed) for line in lines if line.act is not LabelAct.SENT}
        if besides:
            begun.discard((besides.mode, besides.seed))
        reviews = [Review(comparison, self.path, mode=m, seed=s) for m, s in sorted(begun)]
        if not (reviews or besides):
            reviews = [Review(comparison, self.path)]
        fair = [Labels(review.reviewed(), review.counted()) for review in reviews]
        left_over = [
            Labels(labels.reviewed, review.left_over(), flatters=True)
            for labels, review in zip(fair, reviews, strict=True)
            if review.draw
        ]
        return sorted(fair, key=_how_telling, reverse=True) + left_over

    def _tables(self, comparison: Comparison) -> list[Labels]:
        """Return the samples in a table, whose labels of held-out items count too.

        Where all of them are no fair sample, the others may still be one of the items in view.
        """
        in_view = Pairs(comparison)
        given, unknown = _table_answers(in_view, self.path)
        if not in_view.left_out.gather(given["item"]).any():
            return [self._table(in_view, given, unknown)]
        every = self._table(Pairs(comparison, with_holdout=True), given, unknown)
        return [self._table(in_view, given, unknown), every] if every.flatters else [every]

    def _table(self, pairs: Pairs, given: pl.DataFrame, unknown: int) -> Labels:
        """Return a table's labels of these pairs.

        If it was picked by hand, each item with no label is taken to have got better.
        """
        comparison, members = pairs.comparison, pairs.members
        if (members.filter(IS_TIED).join(given, on="item")["change"] != 0).any():
            # These people told identical outputs apart, so they saw more than the runs record.
            members = members.with_columns(pl.col("cell").clip(upper_bound=JudgeCell.UNGRADED))
        answers, unlabelled = (members.join(given, on="item", how=how) for how in ("inner", "anti"))
        if unlabelled.height and not self.random:
            answers = answers.filter(~IS_TIED)  # the ties that have labels were picked by hand
        sample = Sample(pairs, Mode.GRADE, members, answers)
        unlabelled = unlabelled.filter(~IS_TIED)

        def shown(lack: str, *, fair: bool) -> Reviewed:
            return replace(sample.reviewed(comparison.alpha, given, lack, fair=fair), void=unknown)

        if not comparison.paired:
            return Labels(shown("the runs are unpaired", fair=False), None, flatters=True)
        if self.random or unlabelled.is_empty():
            reviewed = shown(f"an interval takes {FEWEST_LABELS} labels", fair=True)
            return Labels(reviewed, sample, digest=sample.digest())
        how = typed("; if those were drawn at random, add --random-labels")
        reviewed = shown(f"the labels cover only some items{how}", fair=False)
        best = unlabelled.with_columns(change=1, old=False, new=True)
        at_best = replace(sample, answers=pl.concat([answers, best], how="vertical_relaxed"))
        return Labels(reviewed, at_best, digest=sample.digest(), flatters=True)


def _how_telling(labels: Labels) -> tuple[bool, bool, int]:
    whole = labels.reviewed.whole
    return whole.delta is not None, labels.are_grades, whole.labelled


def _table_answers(pairs: Pairs, path: Path) -> tuple[pl.DataFrame, int]:
    """Return the table as `ANSWERS`, and how many of its labels are of no item in the runs."""
    table = read_table(pairs.comparison, path, TABLE_COLUMNS)
    ids, *sides = needed_columns(table, TABLE_COLUMNS)
    old, new = (yes_or_no(table, side) for side in sides)
    rows = pl.DataFrame({"id": identifiers(ids), "old": old, "new": new}).with_row_index("row")
    rows = rows.filter(pl.any_horizontal(pl.col("old", "new").is_not_null()))
    faults = {
        "has no id": pl.col("id").is_null(),
        "labels only one model; label both, or neither": (pl.col("old") == pl.col("new")).is_null(),
        "has other labels for this id than an earlier row; keep one": (
            ~pl.col("id").is_first_distinct() & pl.struct("id", "old", "new").is_first_distinct()
        ),
    }
    for cause, faulty in faults.items():
        if (found := rows.filter(faulty)).height:
            raise BadInputError(f"{table.place(found['row'][0])}: the row {cause}")
    rows = rows.unique("id", maintain_order=True)
    items = pairs.baseline.items.select("id").with_row_index("item")
    known = rows.join(items, on="id")
    if known.is_empty():
        found_ids = f" ({some_ids(rows['id'])})" if rows.height else ""
        problem = f"{path}: no row{found_ids} labels an item of the runs"
        raise BadInputError(problem, values=[found_ids.strip()])
    change = pl.col("new").cast(int) - pl.col("old").cast(int)
    answers = pairs.with_errors_failed(known.with_columns(change=change).select(*ANSWERS))
    return answers, rows.height - known.height
