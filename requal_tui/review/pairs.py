"""The pairs of outputs that people can be shown, each in its cell.

Here too are the order in which they are shown, and the sizes at which their labels are judged.
"""

import json
import math
from enum import IntEnum
from functools import cache, cached_property
from hashlib import blake2b

import numpy as np
import polars as pl

from requal_tui.agents.messages import chat, read_messages
from requal_tui.agents.transcript import as_plain_text
from requal_tui.comparison import OVERALL, RESULT, Comparison, Outcomes, positions
from requal_tui.errors import BadInputError, typed
from requal_tui.frozen import Frozen
from requal_tui.review.results import LabelRound, Mode
from requal_tui.stats.arrays import POWER, Floats, Ints, critical_z, floats, spending
from requal_tui.stats.reviewed import Labelled

PASS_MARK = 0.5
"""A judge's fractional score is read as acceptable from here up."""
NO_ANSWER = "(no answer: the request failed)"
"""An error's own text would name the provider."""
_SHOWN = {"output", "tool_calls", "transcript"}
FEWEST_LABELS = 20
"""Below this the interval is not to be trusted, unless every pair has a label."""
FEWEST_IN_A_CELL = 5
ROUND_SIZES = (0.25, 0.5, 1, 1.5, 2, 3, 4)
"""As multiples of the planned size. A last round has every pair."""
# What a plan expects of each cell, as the shares that are worse, the same and better. A grade
# comes from a judge that is wrong about one answer in twenty.
_EVEN = (0.25, 0.5, 0.25)
_EXPECTED = {
    Mode.GRADE: [
        (0.02, 0.96, 0.02),
        (0.7, 0.29, 0.01),
        (0.01, 0.29, 0.7),
        (0.05, 0.9, 0.05),
        (0.1, 0.8, 0.1),
    ],
    Mode.PREFER: [_EVEN, (0.7, 0.2, 0.1), (0.1, 0.2, 0.7), _EVEN, _EVEN],
}


class JudgeCell(IntEnum):
    BOTH = 0
    REGRESSED = 1
    FIXED = 2
    NEITHER = 3
    UNGRADED = 4
    IDENTICAL = 5
    GAP = 6
    """Only when gaps are taken at their worst."""


IS_TIED = pl.col("cell") == JudgeCell.IDENTICAL
"""The test for identical outputs, on any frame with a `cell`."""


class Pair(Frozen):
    """What a reviewer sees. Nothing here says which model wrote `a`."""

    id: str
    input: str | None
    expected: str | None
    a: str
    b: str


class Pairs:
    """Both runs' answers to each item.

    Held-out items are left out, unless people labelled them elsewhere. None is ever shown.
    """

    def __init__(self, comparison: Comparison, *, with_holdout: bool = False) -> None:
        self.comparison, self.baseline = comparison, comparison.baseline
        self.left_out = self.baseline.hidden & self.baseline.scope & (not with_holdout)
        self.errored = [_errored(side, self.baseline.ids) for side in comparison.sides]
        """For each run, the items that count as having ended in an error."""
        old, new = comparison.values("requests")
        self._answered = (old > 0) & (new > 0) & ~comparison.different
        self.digest = cache(self._digest)

    @cached_property
    def _texts(self) -> pl.DataFrame:
        """A row per item: `input`, `expected`, the outputs `old` and `new` and, if both runs have
        transcripts, `old_steps` and `new_steps`."""
        items, (old, new) = self.baseline.items, self.comparison.sides
        texts = items.select(
            **{name: name if name in items else None for name in ("input", "expected")},
            old=_outputs(old, "output", "tool_calls"),
            new=_outputs(new, "output", "tool_calls"),
        )
        if "transcript" not in old.run.frame or "transcript" not in new.run.frame:
            return texts
        return texts.with_columns(
            old_steps=_outputs(old, "transcript"), new_steps=_outputs(new, "transcript")
        )

    @cached_property
    def frame(self) -> pl.DataFrame:
        """`item`, `id`, `cell` and the judge's `judged_old` and `judged_new`, for each item
        that both models answered and that is not left out."""
        baseline = self.baseline
        old, new = (each >= PASS_MARK for each in self.comparison.values(RESULT + OVERALL))
        is_tied = self._identical() & (self.errored[0] == self.errored[1])
        graded = (3 - 2 * old.cast(int) - new.cast(int)).fill_null(JudgeCell.UNGRADED)
        cell = pl.when(is_tied).then(JudgeCell.IDENTICAL).otherwise(graded)
        every = baseline.items.select("id", judged_old=old, judged_new=new, cell=cell)
        return every.with_row_index("item").filter(self._answered, baseline.scope, ~self.left_out)

    @cached_property
    def members(self) -> pl.DataFrame:
        """`group`, `item` and `cell`, for each group that each of `frame`'s items is in."""
        cells = self.frame.select("item", "cell")
        return self.baseline.slicing.members.join(cells, on="item", maintain_order="left")

    @property
    def ties(self) -> pl.Series:
        """A mask of the items whose outputs are identical."""
        return positions(len(self._answered)).is_in(self.frame.filter(IS_TIED)["item"].implode())

    def with_errors_failed(self, answers: pl.DataFrame) -> pl.DataFrame:
        """Return people's `answers` with every errored side failed: they see only an item's first
        answer, and no label makes up for an error."""
        old, new = (each.gather(answers["item"]) for each in self.errored)
        good = {
            "old": pl.col("old").fill_null(True) & ~old,
            "new": pl.col("new").fill_null(True) & ~new,
        }
        lead = good["new"].cast(int) - good["old"].cast(int)
        return answers.with_columns(
            change=pl.when(pl.col("change").is_not_null(), old | new)
            .then(lead)
            .otherwise("change"),
            **{side: pl.when(pl.col(side).is_not_null()).then(good[side]) for side in good},
        )

    @cached_property
    def gaps(self) -> pl.Series:
        """A mask of the items that lack an answer, or on which the incumbent alone errored."""
        old, new = self.errored
        return (~self._answered | (old & ~new)) & self.baseline.scope

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: item for item, name in enumerate(self.baseline.ids)}

    @cached_property
    def cells(self) -> dict[str, int]:
        return dict(self.frame.select("id", "cell").iter_rows())

    @cached_property
    def copies(self) -> Floats:
        """For each group, how many times its clusters could multiply a variance, and so how many
        items say as much as one. Each cluster's size is weighted by its share of that variance,
        so that one large cluster is not lost among many single items."""
        cut, size = self.baseline.cut(), pl.col("len").cast(float)
        if self.baseline.clusters is None:
            return np.ones(cut.groups)
        sizes = cut.members.group_by("group", "cluster").len()
        return np.maximum(1, cut.total(sizes, (size**3).sum() / (size**2).sum()))

    def _digest(self, item: int) -> str:
        """Return a digest of all that a reviewer is shown of an item."""
        return blake2b(json.dumps(self._texts.row(item)).encode(), digest_size=12).hexdigest()

    def candidate_is_a(self, item: int) -> bool:
        """Return whether the candidate is shown as A, which only the item's texts can change."""
        name = self.baseline.ids[item]
        return blake2b(f"side:{name}:{self.digest(item)}".encode()).digest()[0] % 2 == 1

    def blind(self, item: int) -> Pair:
        """Return the item as a reviewer sees it. Raise BadInputError if no outputs are recorded."""
        if self.baseline.hidden[item]:
            raise ValueError("a held-out item cannot be shown")
        if any(_SHOWN.isdisjoint(side.run.frame.columns) for side in self.comparison.sides):
            raise BadInputError(
                "the runs record no outputs to show"
                + typed("; map them with --column output=", "; press ! to choose their field")
            )
        asked, expected, *_ = self._texts.row(item)
        asked = asked and (as_plain_text(read_messages(chat(asked)).steps) or asked)
        old, new = self._answers(item)
        a, b = (new, old) if self.candidate_is_a(item) else (old, new)
        return Pair(self.baseline.ids[item], asked, expected, a, b)

    def _answers(self, item: int) -> list[str]:
        row = self._texts.row(item, named=True)
        return [_readable(row[side] or "", row.get(f"{side}_steps")) for side in ("old", "new")]

    def _identical(self) -> pl.Series:
        texts = self._texts
        if "old_steps" not in texts:
            return texts["old"] == texts["new"]
        recorded = texts["old"].is_not_null() | texts["old_steps"].is_not_null()
        alike = texts["old"].eq_missing(texts["new"]) & recorded
        # Transcripts that read the same can still differ in the ids of their calls.
        unsure = (alike & texts["old_steps"].ne_missing(texts["new_steps"])).arg_true()
        return alike.scatter([i for i in unsure if len(set(self._answers(i))) > 1], False)


def _errored(side: Outcomes, ids: pl.Series) -> pl.Series:
    """Return a mask of the items whose first answer is an error.

    If later repeats had more than their share of the errors, enough of their items are added to
    make up for that.
    """
    share = side.values("errored").fill_null(0)
    if not side.repeated:
        return share > 0
    first = side.mean_of(side.requests.unique("item", keep="first"), pl.col("errored")).fill_null(0)
    order = ids.arg_sort()
    owed = (share - first)[order].cum_sum().clip(0).cum_max().round()
    return (first > 0).scatter(order.filter(owed > owed.shift(fill_value=0)), True)


def _outputs(side: Outcomes, *roles: str) -> pl.Series:
    """Return these parts of each item's first answer, joined; null where the run records none."""
    first = side.requests.select("item", "row", "errored").unique("item", keep="first")
    parts = [side.run.column(role) for role in roles]
    joined = pl.concat_str(parts, separator="\n", ignore_nulls=True)
    recorded = pl.when(pl.coalesce(parts).is_not_null()).then(joined).gather(first["row"])
    answers = first.select(pl.when("errored").then(pl.lit(NO_ANSWER)).otherwise(recorded))
    return pl.Series(dtype=pl.String).clear(side.items).scatter(first["item"], answers.to_series())


def _readable(output: str, transcript: str | None) -> str:
    """Return the transcript, and then the output unless the transcript has it.

    It starts at the model's first move, since the prompts before that may tell the runs apart. The
    output's last line may list the calls, which the transcript shows already.
    """
    read = read_messages(transcript)
    steps = as_plain_text(step for step in read.steps if step.turn)
    said, _, last_line = output.rpartition("\n")
    if read.calls and last_line.startswith('[{"name"'):
        output = said
    return steps if steps and output.strip() in steps else f"{steps}\n\n{output}".strip("\n")


def ordered(pairs: Pairs, seed: int, draw: int) -> pl.DataFrame:
    """Return `group`, `item`, `cell` and `place`: each group's differing pairs, in the order shown.

    A cell is in the order of a seeded hash of the ids, in every group. The first few of each cell
    lead; after them the pairs that both models pass come at half the rate of the others.
    """
    differing = pairs.frame.filter(~IS_TIED)
    # polars' own hash may change between its versions.
    names = (f"{seed}:{draw}:" + differing["id"]).cast(pl.Binary).to_list()
    digests = b"".join([blake2b(name, digest_size=16).digest() for name in names])
    lots = np.frombuffer(digests, ">u8").reshape(-1, 2) / 2.0**64
    # The jitter keeps a pair's place from telling its cell.
    drawn = differing.select("item", lot=lots[:, 0], jitter=lots[:, 1])
    rank = pl.int_range(pl.len()).over("group", "cell") + pl.col("jitter")
    rate = pl.when(pl.col("cell") == JudgeCell.BOTH).then(1).otherwise(2)
    later = rank / (pl.len().over("group", "cell") * rate)
    turn = pl.when(rank < FEWEST_IN_A_CELL).then(rank - FEWEST_IN_A_CELL).otherwise(later)
    return (
        pairs.members.join(drawn, on="item")
        .sort("lot", "item")
        .with_columns(turn=turn)
        .sort("group", "turn", "item")
        .select("group", "item", "cell", place=pl.int_range(pl.len()).over("group"))
    )


def planned_size(cells: Ints, ties: int, mode: Mode, limit: float, alpha: float) -> int:
    """Return the labels with which an equal model passes four times in five, or all there are.

    `cells` are those of a group's pairs, in order. No label bears on the answer.
    """
    total = len(cells)
    if total <= FEWEST_LABELS:
        return total
    tried = np.unique(np.geomspace(FEWEST_LABELS, total, 60).round().astype(int))
    expected = floats([*_EXPECTED[mode], (0, 1, 0)])
    drawn = floats([np.bincount(cells[:size], minlength=len(expected)) for size in tried])
    drawn[:, JudgeCell.IDENTICAL] = ties
    worse, same, better = (drawn * shares for shares in expected.T)
    sizes = np.broadcast_to(drawn[-1], drawn.shape)
    labels = Labelled(sizes, worse, same, better, np.zeros_like(drawn))
    needed = critical_z(alpha / 2) + critical_z(2 * (1 - POWER))
    enough = tried[labels.z(labels.estimate() - limit) >= needed]
    return int(enough[0]) if len(enough) else total


def rounds_of(planned: int, total: int, alpha: float) -> tuple[LabelRound, ...]:
    """Return the sizes at which labels are judged, each with its share of `alpha`.

    >>> [each.size for each in rounds_of(60, 150, 0.05)]
    [20, 30, 60, 90, 120, 150]
    """
    if not total:
        return (LabelRound(1, 0, alpha / 2),)
    wanted = (max(FEWEST_LABELS, math.ceil(planned * share)) for share in ROUND_SIZES)
    sizes = sorted({total, *(size for size in wanted if size < total)})
    alphas = spending(alpha, sizes, planned)
    return tuple(LabelRound(n, *each) for n, each in enumerate(zip(sizes, alphas, strict=True), 1))
