import pytest

from requal_tui.gate.criteria import expand
from requal_tui.gate.verdicts import Verdict
from requal_tui.planning.forecast.forecast import Forecaster, forecast
from requal_tui.planning.forecast.proposals import Fitter
from tests.planning.forecast.equal_models import baseline, exact_usage, gate, simulate

SLICES = {"en": (400, 0.9), "de": (200, 0.9), "tiny": (20, 0.8)}
STRICT = """
aggregate = { max_regression = 0.01, min_score = 0.9, min_n = 1000 }
per_slice.default.max_regression = 0.02
latency.p95_ms_max = 2000
cost.max_increase_per_request = 0.01
refusals.max_rate_increase = 0.001
"""


@pytest.mark.slow
def test_taking_a_proposal_lets_an_equal_model_pass_the_real_gate():
    known, limits = baseline(SLICES, exact_usage(620)), gate(STRICT)
    proposal = Fitter(Forecaster(known), limits).proposal("fit")
    taken = limits.edited(proposal.edits)
    assert forecast(known, limits).chance == 0 and 0.8 <= proposal.forecast.chance < 0.93
    assert proposal.forecast.chance == pytest.approx(forecast(known, taken).chance)
    assert simulate(known, taken, SLICES, 600)[1][Verdict.PASS] > 0.77
    assert taken.values["aggregate", "min_n"] == 620
    assert [c.alarm_only for c in expand(taken, known) if c.slice.name == "tiny"] == [True]


def test_nothing_is_changed_in_a_gate_that_is_already_the_answer():
    proposal = Fitter(
        Forecaster(baseline(SLICES)), gate("aggregate.max_regression = 0.05")
    ).proposal(0.05)
    assert (proposal.changes, proposal.edits) == ((), {})


def test_a_limit_on_what_is_not_recorded_is_removed_and_makes_no_alarms():
    limits = gate("aggregate.max_regression = 0.05\nper_slice.default.latency.p50_ms_max = 900")
    proposal = Fitter(Forecaster(baseline(SLICES)), limits).proposal(0.05)
    assert proposal.edits == {("per_slice", "default", "latency", "p50_ms_max"): None}


def test_a_requirement_that_the_incumbent_never_meets_is_not_proposed_away():
    known = baseline(SLICES, {"checks.cites": [0.0] * 620})
    limits = gate("aggregate.max_regression = 0.05\nrequirements.cites.min_score = 0.9")
    proposal = Fitter(Forecaster(known), limits).proposal(0.05)
    assert (proposal.edits, proposal.forecast.chance) == ({}, 0)


def test_a_gate_of_watched_slices_gains_a_limit_that_must_be_shown():
    limits = gate("per_slice.default.max_regression = 0.02")
    proposal = Fitter(Forecaster(baseline({"a": (30, 0.8), "b": (30, 0.8)})), limits).proposal(
        "fit"
    )
    assert proposal.forecast.chance >= 0.8
    assert [row.criterion.name for row in proposal.forecast.rows if row.must_pass] == [
        "aggregate.max_regression"
    ]
    assert "A limit this wide catches only breakage." in proposal.forecast.lets_through
