"""A batch of live requests, scored and sliced as a study's items are.

Live rows may lack what the study's items have. What they lack is never read as a pass.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum
from functools import reduce
from operator import or_

import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    NO_VALUE,
    OVERALL,
    RESULT,
    SIDE,
    Comparison,
    axis_cells,
    grade,
    positions,
    says_who_graded,
    settle,
    unjudged_result,
)
from requal_tui.doubts import Doubt, blocks
from requal_tui.frozen import replace
from requal_tui.requirements.requirement import column_for
from requal_tui.runs.frame import CHECK, FIELD, Run, find_column
from requal_tui.runs.roles.hints import column_hint

SCORE_DIGITS = 4
MOST_NAMES = 100
"""Of unknown slices, and of notes."""


class State(IntEnum):
    GRADED = 0
    UNANSWERED = 1
    """It ended in an error or an empty output, so it fails with no need of a grade."""
    UNSCORED = 2
    """Its value is the best that it could have been."""


class LiveScorer:
    """Its methods take a batch, or the `items` that `items_of` gives for one, row for row."""

    def __init__(self, qualified: Comparison) -> None:
        self._baseline = baseline = qualified.baseline
        self._qualified = qualified.new.run.frame
        self._known = baseline.items.drop(SIDE, strict=False).unique("id", keep="last")
        self._groups = {
            (piece.axis, *(text.fold(value) for _, value in piece.parts)): group
            for piece, group in baseline.slicing.groups.items()
        }

    def items_of(self, run: Run) -> tuple[pl.DataFrame, pl.Series]:
        """Return the rows' labels under the study's names, and the item that each one replays.

        A replay takes from the study only the labels that the qualified run took from it too.
        """
        frame, known, labels = run.frame, self._known, []
        for column in known:
            found = _column_for(column.name, frame)
            labels.append(frame[found].alias(column.name) if found else column.clear(frame.height))
        items = pl.DataFrame(labels)
        matches = self._matches(items)
        if matches.count():
            taken = (column for column in known if not _column_for(column.name, self._qualified))
            items = items.with_columns(_filled(items[c.name], c.gather(matches)) for c in taken)
        return items, matches

    def _matches(self, items: pl.DataFrame) -> pl.Series:
        """Return the item that each row replays: it has the same id, and no label that differs.

        An id that is a bare number also needs the same input.
        """
        known = self._known
        ids = known.select("id").with_row_index("match")
        matches = items.select("id").join(ids, on="id", how="left", maintain_order="left")["match"]
        same = items["id"].str.contains(r"\D")
        sliced = (facet.column for axis in self._baseline.slicing.axes for facet in axis.facets)
        for name in ("input", "expected", *sliced):
            if name in items and items[name].dtype == known[name].dtype == pl.String:
                agrees = items[name] == known[name].gather(matches)
                same = agrees.fill_null(same) if name == "input" else same & agrees.fill_null(True)
        return pl.select(pl.when(same).then(matches)).to_series()

    def units(self, run: Run, items: pl.DataFrame, matches: pl.Series) -> pl.Series:
        """Return what rows that are not independent have in common; null for those that are."""
        cluster = items.get_column("cluster", default=run.column("cluster"))
        is_repeated = "repeat" in run.frame or self._baseline.settings.reading.repeats
        is_same = matches.is_not_null() | is_repeated | items["id"].is_duplicated()
        replay = pl.when(is_same).then("i" + items["id"])
        key = pl.coalesce("c" + cluster, replay)
        return pl.select(pl.when(key.is_not_null()).then(key.hash())).to_series()

    def results(self, run: Run, items: pl.DataFrame) -> tuple[dict[str, pl.DataFrame], list[Doubt]]:
        """Return each requirement's `state` and `value`, which is null where it does not apply,
        and any doubts about them."""
        rubric, rows = self._baseline.rubric, positions(items.height)
        requests = pl.DataFrame({"item": rows, "row": rows, "errored": run.frame["errored"]})
        applies, gradable = {}, {}
        for each in rubric.declared:
            decidable = self._has(items, (column_for(name, items.columns) for name in each.only))
            # A requirement that may apply is taken to.
            applies[RESULT + each.name] = each.applies(items, strict=False) | ~decidable
            has_calls = "tool_calls" in run.frame and "output" not in each.needs
            keys = {"expected"}.intersection(items.columns, each.item_columns(items.columns))
            gradable[each] = (
                decidable & self._has(items, keys) & ("output" in run.frame or has_calls)
            )
        runnable = tuple(each for each, mask in gradable.items() if mask.any())
        graded, doubts = grade(run, requests, items, replace(rubric, declared=runnable))
        for each, mask in gradable.items():
            given = pl.when(mask).then(RESULT + each.name if mask.any() else None)
            graded = graded.with_columns(given.cast(pl.Float64).alias(RESULT + each.name))
        usual = self._baseline.applies
        for column in (RESULT + name for name in rubric.checks):
            applies[column] = graded[column].is_not_null() | usual[column].all()
        everywhere = pl.repeat(usual[RESULT + OVERALL].all(), items.height, eager=True)
        applies[RESULT + OVERALL] = reduce(or_, applies.values(), everywhere)
        settled, results = settle(graded, pl.DataFrame(applies), rubric), {}
        for name in rubric.names:
            # A row that lacks a result is left out even if it failed on another part, since
            # counting only such rows' failures would drag the rate down.
            parts = rubric.parts if name == OVERALL and not rubric.recorded_overall else (name,)
            lacks = (graded[RESULT + part].is_null() & applies[RESULT + part] for part in parts)
            value = settled[RESULT + name]
            state = (
                pl.when(graded["errored"] | graded["empty"], value == 0)
                .then(State.UNANSWERED.value)
                .when(pl.any_horizontal(*lacks, value.is_null()))
                .then(State.UNSCORED.value)
                .otherwise(State.GRADED.value)
            )
            value = value.fill_null(1.0).round(SCORE_DIGITS)
            results[name] = pl.select(
                state=state, value=pl.when(applies[RESULT + name]).then(value)
            )
        others = (name for name in run.checks if name not in rubric.names)
        for name in (name for name in others if (run.frame[CHECK + name] < 1).any()):
            cause = f"live rows fail {name}, which the study does not judge"
            remedy = f"if that does not matter, pass {column_hint(CHECK + name, '')}"
            doubts.append(blocks("ungraded_check", cause, remedy))
        return results, [*doubts, *unjudged_result(rubric, run, settled), *self._graders(run)]

    def _graders(self, run: Run) -> Iterator[Doubt]:
        """Yield a doubt for each field that names another grader here than in the qualified run."""
        ignores = self._baseline.settings.reading.ignores
        for column in self._qualified.select(pl.col(pl.String)):
            name, own = column.name.removeprefix(FIELD), _column_for(column.name, run.frame)
            if own and name != column.name and says_who_graded(name) and not ignores(name):
                known, live = column.drop_nulls().unique(), run.frame[own]
                if len(known) == 1 and (live.dtype != known.dtype or (live != known[0]).any()):
                    cause = f"the live rows have another {name} than the qualified run"
                    remedy = "grade them alike or, if that cannot matter, ignore it in requal.toml"
                    yield blocks("grader", cause, remedy)

    def _has(self, items: pl.DataFrame, columns: Iterable[str]) -> pl.Series:
        """Whether each row has them. A blank is a lack only where no item of the study has one."""
        has = pl.repeat(True, items.height, eager=True)
        for column in columns:
            has &= items[column].is_not_null() | self._known[column].has_nulls()
        return has

    def members(self, items: pl.DataFrame, strangers: Counter[str]) -> pl.DataFrame:
        """Return `group` and `item`, and count the rows of slices that the study does not have.

        After the slices, each axis has a group of the rows that have no value on it. Then comes a
        group of all the `strangers`, and one for each of them.
        """
        slicing = self._baseline.slicing
        pool = len(slicing.slices) + len(slicing.axes)
        members = [pl.select(group=pl.lit(0, pl.UInt32), item=positions(items.height))]
        for lacking, axis in enumerate(slicing.axes, len(slicing.slices)):
            cells = axis_cells(items, axis, [])
            for values, rows in cells.group_by(cells.columns[1:], maintain_order=True):
                unknown = lacking if NO_VALUE in values else None
                groups = [self._groups.get((axis.name, *map(text.fold, values)), unknown)]
                if groups == [None]:
                    name = bounded(f"{axis.name}={'/'.join(values)}", strangers)
                    strangers[name] += rows.height
                    groups = [pool, pool + 1 + [*strangers].index(name)]
                members += (rows.select(group=pl.lit(g, pl.UInt32), item="item") for g in groups)
        return slicing.with_pools(pl.concat(members).unique())


def _column_for(name: str, frame: pl.DataFrame) -> str | None:
    if name in frame or not name.startswith(FIELD):
        return name if name in frame else None
    return find_column(name.removeprefix(FIELD), [c for c in frame.columns if c.startswith(FIELD)])


def _filled(own: pl.Series, known: pl.Series) -> pl.Series:
    if own.dtype != known.dtype:  # tags on one side, a single value on the other
        tags = (pl.when(each.is_not_null()).then(pl.concat_list(each)) for each in (own, known))
        return pl.select(pl.coalesce(tags)).to_series()
    return own.fill_null(known)


def bounded(name: str, seen: Collection[str]) -> str:
    """Return the name, or "others" once too many have been seen."""
    return name if name in seen or len(seen) < MOST_NAMES else "others"
