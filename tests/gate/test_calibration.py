"""False verdicts of the real criteria, with the truth exactly on the limit.

Each simulated study is one group of a single large comparison. Thresholds allow three
standard errors of the simulation.
"""

import math

import numpy as np
import polars as pl
import pytest

from requal_tui.comparison.findings import findings_among
from requal_tui.comparison.outcomes import Outcomes
from requal_tui.comparison.results import WHOLE, Finding, Slice
from requal_tui.comparison.slicing import Slicing
from requal_tui.comparison.tally import Cut, Measurements
from requal_tui.gate.verdicts import Verdict, gate_verdict, rule, weigh
from requal_tui.stats.arrays import Tails
from tests.gate.kinds import COST, DROP, FLOOR, LATENCY


def at_most(hits, threshold):
    return np.mean(hits) <= threshold + 3 * math.sqrt(threshold * (1 - threshold) / len(hits))


def measure(old, new, column="result.overall", weights=None, paired=True):
    """`old` and `new` have a row of values for each study."""
    studies, n = new.shape
    item = pl.int_range(new.size, dtype=pl.UInt32)
    members = pl.select(group=item // n, item=item)
    if weights is not None:
        members = members.with_columns(weight=np.tile(weights, studies))

    def side(values):
        requests = pl.select(item=item, row=item, errored=False, empty=False)
        return Outcomes(
            None, requests.with_columns(pl.Series(column, values.ravel(), pl.Float64)), new.size
        )

    return Measurements(Cut(members, studies), side(old), side(new), paired)


def weighed(measured, kind, limit, metric="overall", alpha=0.05):
    slices = tuple(Slice(str(group)) for group in range(measured.cut.groups))
    criteria = [
        kind.family("limit", kind, metric, piece, limit, ("per_slice", piece.name, "limit"))
        for piece in slices
    ]
    return weigh(criteria, measured, Slicing((), slices, measured.cut.members), alpha)


def passes(measured, kind, limit, metric="overall", alpha=0.05):
    rulings = rule(weighed(measured, kind, limit, metric, alpha), alpha)
    return np.array([ruling.verdict is Verdict.PASS for ruling in rulings])


def paired(shape, drop, fixed, seed=0):
    draw = np.random.default_rng(seed).random(shape)
    return draw < 1 - fixed, draw >= drop + fixed


@pytest.mark.parametrize(("n", "margin", "fixed"), [(100, 0.05, 0.02), (300, 0.02, 0.05)])
def test_a_drop_on_the_margin_rarely_passes(n, margin, fixed):
    hits = passes(measure(*paired((2000, n), margin, fixed)), DROP, margin)
    assert hits.any()
    assert at_most(hits, 0.035)


def test_a_weighted_drop_on_the_margin_rarely_passes():
    measured = measure(*paired((2000, 200), 0.05, 0.05), weights=np.repeat([4.0, 1.0], [20, 180]))
    assert at_most(passes(measured, DROP, 0.05), 0.03)


def test_a_score_on_the_floor_rarely_passes():
    scores = np.random.default_rng(1).random((2000, 200)) < 0.9
    hits = passes(measure(scores, scores), FLOOR, 0.9)
    assert hits.any()
    assert at_most(hits, 0.025)


def test_a_percentile_on_the_ceiling_rarely_passes():
    latencies = np.random.default_rng(2).exponential(1000, (2000, 200))
    p95 = -1000 * math.log(0.05)
    hits = passes(measure(latencies, latencies, "latency_ms"), LATENCY, p95, "latency_p95")
    assert hits.any()
    assert at_most(hits, 0.025)


@pytest.mark.parametrize("paired", [True, False])
def test_a_lognormal_cost_on_the_limit_rarely_passes(paired):
    random = np.random.default_rng(3)
    old, new = (random.lognormal(-(s**2) / 2, s, (1000, 400)) for s in (0.2, 1))
    hits = passes(measure(old, 1.1 * new, "cost", paired=paired), COST, 0.1, "cost")
    assert at_most(hits, 0.025)


@pytest.mark.parametrize(
    "design", [{}, {"paired": False}, {"weights": np.repeat([3.0, 1.0], [60, 240])}]
)
def test_rare_dear_answers_on_the_limit_rarely_pass(design):
    dear = np.random.default_rng(5).random((1000, 300)) < 0.02
    measured = measure(np.ones(dear.shape), 0.92 + 9 * dear, "cost", **design)
    assert at_most(passes(measured, COST, 0.1, "cost"), 0.025)


def test_a_clear_saving_passes_however_skewed_the_costs():
    random = np.random.default_rng(4)
    old, new = (random.lognormal(-(s**2) / 2, s, (200, 300)) for s in (0.2, 1))
    assert passes(measure(old, 0.6 * new, "cost"), COST, 0.1, "cost").mean() > 0.9


def test_three_looks_pass_a_drop_on_the_margin_no_more_often_than_one():
    old, new = paired((1500, 450), 0.05, 0.04)
    looks = [
        passes(measure(old[:, :n], new[:, :n]), DROP, 0.05, alpha=0.05 / 3) for n in (150, 300, 450)
    ]
    assert at_most(np.any(looks, axis=0), 0.025)


def test_an_equal_model_rarely_fails_a_gate_or_earns_a_label():
    gates, size = 500, 20
    measured = measure(*paired((gates * size, 80), 0, 0.1))
    evidence = [*weighed(measured, DROP, 0.0).items()]
    tally = measured.scores("overall")
    failed, labelled = [], []
    for gate in (slice(start, start + size) for start in range(0, gates * size, size)):
        failed.append(gate_verdict(list(rule(dict(evidence[gate]), 0.05))) is Verdict.FAIL)
        tails = Tails(*(p[gate] for p in tally.against_zero))
        labels = findings_among(tails, tally.new.n[gate], [WHOLE] * size, 0.05)[1][1:]
        labelled.append(set(labels) != {Finding.INCONCLUSIVE})
    assert at_most(failed, 0.03)
    assert at_most(labelled, 0.05)
