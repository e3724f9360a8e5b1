"""Live traffic as counts, in memory that does not grow with the logs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property

import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    OVERALL,
    Comparison,
    Scores,
    Shift,
    Traffic,
    Weights,
    doubts_of,
    tally_counted,
    validator_versions,
)
from requal_tui.config import Reading
from requal_tui.doubts import Doubt, Fate, ask, merged, unresolved
from requal_tui.errors import BadInputError
from requal_tui.frozen import Frozen, replace
from requal_tui.monitoring.scoring import MOST_NAMES, LiveScorer, State
from requal_tui.runs import kind_doubts, run_files, split_location, stream_records
from requal_tui.runs.frame import Run
from requal_tui.runs.steps import with_steps

MOST_COUNTS = 200_000
"""Rows of counts for one requirement. Past it, clusters are pooled at random into fewer, larger
ones, which are still independent of each other."""
FEWEST_POOLS = 256
FEW_STRAYS = 0.005
"""So small a share of the requests may lack a first attempt or all labels, as any log's do."""
_KEYS = {
    "group": pl.UInt32,
    "state": pl.Int8,
    "value": pl.Float64,
    "cluster": pl.UInt64,
    "stratum": pl.String,
}


class Treatment(Enum):
    """What is made of the rows that could not be scored."""

    SCORED = auto()
    AT_BEST = auto()
    AT_WORST = auto()


class Counts:
    """One requirement's results: the `count` of each `group`, `state`, `value`, `cluster` and,
    in the whole set, `stratum`."""

    def __init__(self, groups: int) -> None:
        self._groups, self._pools = groups, 0
        self.table = pl.Schema(_KEYS | {"count": pl.Int64}).to_frame()

    def add(self, rows: pl.DataFrame) -> None:
        """Count rows that have the table's columns."""
        rows = pl.concat([self.table, rows.drop_nulls("value")], how="diagonal_relaxed")
        if self._pools:
            rows = rows.with_columns(pl.col("cluster") % self._pools)
        self.table = rows.group_by(*_KEYS).agg(pl.sum("count"))
        if not self._pools and self.table["cluster"].count() > MOST_COUNTS:
            self._pools = max(FEWEST_POOLS, MOST_COUNTS // (4 * self._groups))
            self.add(rows.clear())

    def _scored(self, *, are: bool = True) -> pl.DataFrame:
        """Return the counts that `are` scored, or else the others.

        Errors count as failures, unless most answers around them went unscored: the errors of all
        traffic do not belong in the rate of the few rows that were graded.
        """
        graded, unanswered, unscored = (pl.col("state") == state.value for state in State)
        lead = pl.col("count").filter(graded).sum() - pl.col("count").filter(unscored).sum()
        return self.table.filter((graded | (unanswered & (lead.over("group") >= 0))) == are)

    def rows(self, view: Treatment, lacking_group: Sequence[int] = ()) -> pl.DataFrame:
        """Return the counts. At best an unscored row is as good as it could be, and at worst it
        failed. Each slice then also takes the failures of its `lacking_group`: the rows with no
        value on its axis, which may have been its own."""
        if view is not Treatment.AT_WORST:
            return self._scored() if view is Treatment.SCORED else self.table
        value = pl.when(state=State.UNSCORED.value).then(0.0).otherwise("value")
        rows = self.table.with_columns(value=value)
        slices = pl.Series("lacking", lacking_group, pl.UInt32).to_frame().with_row_index("group")
        failures = rows.filter(pl.col("group") >= self._groups, pl.col("value") < 1)
        strays = failures.group_by(lacking="group").agg(pl.sum("count"), value=0.0)
        return pl.concat([rows, strays.join(slices, on="lacking")], how="diagonal")

    def sizes(self, *, unscored: bool = False) -> dict[int, int]:
        """Return the requests by group, those after the slices included."""
        rows = self._scored(are=False) if unscored else self.table
        return dict(rows.group_by("group").agg(pl.sum("count")).iter_rows())


class Live:
    """The counts so far, of traffic that one qualified run stands for."""

    def __init__(self, qualified: Comparison) -> None:
        baseline, weights = qualified.baseline, qualified.weights
        self._slicing, self._qualified = baseline.slicing, qualified.new.run
        self._traffic = Traffic(weights.shares or baseline.shares(None), baseline.items, weights)
        if baseline.only is not None:
            self._traffic = self._traffic.within(baseline.only)
        slices = len(self._slicing.slices)
        self._lacking = {axis.name: group for group, axis in enumerate(self._slicing.axes, slices)}
        self._doubts: dict[object, Doubt] = {}
        self.scorer = LiveScorer(qualified)
        self.counts = {name: Counts(slices) for name in baseline.rubric.names}
        self.tallies = Counter(requests=0, retries=0, errors=0, matched=0)
        """The `matched` rows replay an item of the study."""
        self.only_retried = 0
        """Requests with no first attempt nearby, less the failures elsewhere that may be theirs."""
        self.refused = 0
        self.strangers = Counter[str]()
        """Requests by the name of a slice that the study does not have."""
        self.validator_versions: set[str] = set()
        self.origins: dict[str, str] = {}
        """Which of the logs' fields was taken for each role."""

    def add(self, batch: Run) -> None:
        """Score and count a batch of rows."""
        self.origins |= batch.origins
        self.validator_versions.update(validator_versions(batch))
        frame = batch.frame.filter("first")
        # Plain logs do not repeat the direction that the qualified run's harness declared.
        turned = batch.lower_is_better ^ self._qualified.lower_is_better
        turned = turned.intersection(batch.results, self._qualified.results)
        run = replace(batch, frame=frame.with_columns((1 - pl.col(c)).alias(c) for c in turned))
        items, matches = self.scorer.items_of(run)
        results, doubts = self.scorer.results(run, items)
        doubts += self._other_results(batch)
        if len(self._doubts) < MOST_NAMES:
            self._doubts |= {doubt: doubt for doubt in doubts_of(batch)}
        # However many notes there are, each kind of doubt that bars a pass is kept.
        for doubt in unresolved([*doubts_of(batch), *doubts]):
            self._doubts.setdefault(doubt.kind, doubt)
        members = self.scorer.members(items, self.strangers)
        unanswered = results[OVERALL]["state"] == State.UNANSWERED.value
        strata = self._traffic.stratum_of(items, unanswered)
        rows = members.select(
            "group",
            cluster=self.scorer.units(run, items, matches).gather(members["item"]),
            stratum=pl.when(group=0).then(strata.gather(members["item"])),
            count=1,
        )
        for name, each in results.items():
            self.counts[name].add(rows.hstack(each[members["item"]]))
        self.tallies.update(
            requests=items.height,
            retries=batch.frame.height - items.height,
            errors=int(frame["errored"].sum()),
            matched=matches.count(),
        )
        self.refused += int(run.column("refused").cast(bool).sum())
        self.only_retried += _lone_retries(batch, results[OVERALL]["value"] < 1)

    def _other_results(self, batch: Run) -> list[Doubt]:
        """Return a doubt for each result that the logs record otherwise than the qualified run.

        It can still call for a rollback, unless it may be upside down: that raises a question.
        """
        each = (kind_doubts(c, self._qualified, batch, "the qualified run") for c in batch.results)
        doubts = [doubt.at(batch.source) for found in each for doubt in unresolved(found)]
        ask([doubt for doubt in doubts if doubt.kind == "direction"])
        return [replace(doubt, fate=Fate.BLOCKS) for doubt in doubts]

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        return merged(self._doubts.values())

    @property
    def unplaced(self) -> dict[str, int]:
        """Requests with no value, by axis."""
        sizes = self.counts[OVERALL].sizes()
        return {axis: sizes[group] for axis, group in self._lacking.items() if group in sizes}

    @property
    def shift(self) -> Shift | None:
        return self._traffic.shift(self.counts[OVERALL].table)

    @cached_property
    def weights(self) -> Weights:
        """Those of the qualified run's items, with none in slices that have no live score."""
        return self._traffic.like(self.counts[OVERALL].rows(Treatment.SCORED))

    def scores(self, requirement: str, view: Treatment) -> Scores:
        """Return the scores by slice, and on the whole set under the gate's mix."""
        lacking = [self._lacking.get(piece.axis, 0) for piece in self._slicing.slices]
        rows = self.counts[requirement].rows(view, lacking).filter(pl.col("group") < len(lacking))
        return tally_counted(self._traffic.weighted(rows), len(lacking))

    @property
    def unqualified(self) -> Scores:
        """The overall score of all the `strangers` together, and then of each."""
        own = pl.col("group").cast(pl.Int64) - len(self._slicing.slices) - len(self._lacking)
        rows = self.counts[OVERALL].rows(Treatment.SCORED).filter(own >= 0)
        return tally_counted(rows.with_columns(own), 1 + len(self.strangers))


def _lone_retries(batch: Run, failed: pl.Series) -> int:
    """Count the second attempts that no id links to a first, less the `failed` first attempts that
    have no retry here: those may be theirs, under another id or in another batch."""
    if "attempt" not in batch.frame:
        return 0
    is_linked = pl.col("id").is_not_null() & (pl.col("first").n_unique().over("id") > 1)
    rows = batch.frame.with_columns(id=batch.column("id")).select(
        "first", "attempt", alone=~is_linked
    )
    return len(rows.filter("alone", attempt=2)) - len(rows.filter("first").filter("alone", failed))


class LiveLogs(Frozen):
    locations: Sequence[str]
    columns: Mapping[str, str]
    """The logs' fields by role, over the study's own mapping."""
    encoding: str | None

    def __str__(self) -> str:
        return text.listed(self.locations)

    def batches(self, reading: Reading) -> Iterator[Run]:
        """Yield the rows in batches, each with its `model`, and whether it is a `first` attempt
        and `errored`.

        Raise BadInputError after the last, if none had a mapped field or a first attempt.
        """
        files = Counter(
            (p.resolve(), split_location(at)[1]) for at in self.locations for p in run_files(at)
        )
        for (file, _), times in files.items():
            if times > 1:  # which would narrow every interval
                raise BadInputError(f"{file}: --live names this file twice; name it once")
        mapped = {**reading.columns, **self.columns}
        reading = replace(reading, columns=mapped, encoding=self.encoding or reading.encoding)
        unmapped, has_requests = dict(self.columns), False
        for batch in (batch for at in self.locations for batch in stream_records(at, reading)):
            run = with_steps(batch.run, reading)
            unmapped = {role: path for role, path in unmapped.items() if role not in run.mapped}
            ask(run.doubts)
            frame = run.frame.with_columns(
                model=pl.lit(run.model or run.column("model")),
                first=run.frame.get_column("attempt", default=1) == 1,
                errored=run.column("error").is_not_null(),
            )
            has_requests |= frame["first"].any()
            yield replace(run, frame=frame)
        for role, path in unmapped.items():
            raise BadInputError(f'{self}: no field "{path}" for {role}')
        if not has_requests:
            raise BadInputError(f"{self}: no first attempt, so nothing to score")
