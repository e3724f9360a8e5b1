"""How much one model's results differ from run to run.

That is a lower bound on how much two models differ, and the only part that repeats average away.
"""

from typing import NamedTuple

import polars as pl

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import Slice
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.scoring import RESULT

FEWEST_TO_MEASURE = 30
"""A slice with fewer pairs says less of the discordance than the assumption does."""


class RunNoise(NamedTuple):
    single: float
    """The share of items on which two single runs of the model disagree."""
    averaged: float
    """What is left of that in the items' means over their repeats."""


def run_noise(baseline: Baseline, run: Outcomes, requirement: str) -> dict[Slice, RunNoise]:
    """For each slice with enough repeated items."""
    column = RESULT + requirement
    if not (run.records(column) and run.repeated):
        return {}
    result, noise = pl.col(column).cast(pl.Float64), pl.col("noise")
    items = run.requests.group_by("item").agg(noise=2 * result.var(), runs=result.count())
    groups = (
        baseline.slicing.members.join(items.filter(pl.col("runs") > 1), on="item")
        .group_by("group")
        .agg(pl.len(), single=noise.mean(), averaged=(noise / pl.col("runs")).mean())
    )
    return {
        baseline.slicing.slices[group]: RunNoise(single, averaged)
        for group, n, single, averaged in groups.iter_rows()
        if n >= FEWEST_TO_MEASURE
    }


def is_rerun(pilot: Comparison) -> bool:
    """Both of its runs name the same model."""
    model = pilot.baseline.incumbent.run.model
    return model is not None and model == pilot.new.run.model
