"""The error level reaches every row, and a percentile is the order statistic that it should be."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from requal_tui.comparison.building import compare
from requal_tui.comparison.outcomes import Outcomes, positions
from requal_tui.comparison.results import LATENCY, Finding
from requal_tui.comparison.tally import Cut, Measurements
from requal_tui.frozen import replace
from requal_tui.study.study import Study
from tests.studies import frozen, runs


@pytest.mark.parametrize(
    ("alpha", "finding"), [(0.05, Finding.REGRESSION), (0.01, Finding.INCONCLUSIVE)]
)
def test_rows_follow_the_baselines_level(tmp_path, alpha, finding):
    # Six regressions and no fix have an exact p of 2 / 2**6 = 0.031.
    folder = frozen(tmp_path, *runs(en=(84, 6, 0, 10)), "[aggregate]\nmax_regression = 0.05")
    usual = Study(folder).check().comparison
    row = compare(replace(usual.baseline, alpha=alpha), usual.new.run).rows[0]
    wilson = stats.binomtest(90, 100).proportion_ci(1 - alpha, "wilson")
    assert (row.incumbent.low, row.incumbent.high) == pytest.approx(tuple(wilson))
    assert row.finding is finding


@pytest.mark.parametrize("n", [1, 7, 100, 299, 10_001])
def test_a_percentiles_rank_is_that_of_whole_number_arithmetic(n):
    requests = pl.DataFrame({"item": positions(n), LATENCY: np.arange(n, 0.0, -1)})
    side = Outcomes(None, requests, n)
    measured = Measurements(Cut(requests.select("item", group=0), 2), side, side, paired=True)
    for thousandths in (1, 70, 500, 950, 990, 995, 999, 1000):
        found = measured.percentile(side, thousandths / 1000, 0.05).value
        assert found == pytest.approx([-(-n * thousandths // 1000), np.nan], nan_ok=True)
