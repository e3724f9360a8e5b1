"""What earns a finding, on graded scores, repeats and clusters."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from requal_tui.comparison.results import ERRORS_OR_TIMEOUTS
from tests.review.reviews import comparison_of
from tests.studies import compared, requal, runs


def graded(scores, **fields):
    return [
        {"id": f"q{i}", "score": score, **{name: of(i) for name, of in fields.items()}}
        for i, score in enumerate(scores)
    ]


def repeated(*repeats):
    """Forty items with these results, the last repeat first in the file."""
    numbered = reversed(list(enumerate(repeats, 1)))
    return [{"id": i, "repeat": n, "passed": bool(of(i))} for n, of in numbered for i in range(40)]


def test_a_small_drop_on_every_item_is_a_regression_with_its_counts(tmp_path):
    old = [0.7 + i / 300 for i in range(60)]
    row = compared(tmp_path, graded(old), graded(score - 0.05 for score in old)).row()
    assert (row["finding"], row["adjusted_p"]) == ("regression", 2 * 2**-60)
    assert row["delta"]["high"] > 0
    ran = requal("compare", tmp_path / "old.jsonl", tmp_path / "new.jsonl", "--fail-on=regression")
    assert (ran.code, "60 items got worse and 0 better" in " ".join(ran.out.split())) == (1, True)


@pytest.mark.parametrize(("drop", "p"), [(0.0009, 1), (0.001, 2 * 2**-30)])
def test_a_change_under_a_thousandth_is_a_tie(tmp_path, drop, p):
    old = [0.5 + i / 100 for i in range(30)]
    row = compared(tmp_path, graded(old), graded(score - drop for score in old)).row()
    assert row["adjusted_p"] == p


def test_a_cluster_is_one_unit_however_small_its_mean_change(tmp_path):
    old = graded([0.9] * 700, cluster=lambda i: f"c{i % 7}")
    new = graded([0.85] * 7 + [0.9] * 693, cluster=lambda i: f"c{i % 7}")
    assert compared(tmp_path, old, new).row()["adjusted_p"] == 2 * 2**-7


def test_only_the_first_repeats_that_both_runs_have_are_tested(tmp_path):
    old = repeated(lambda i: i >= 8)
    new = repeated(lambda i: i >= 16, *[lambda i: True] * 3)
    row = compared(tmp_path, old, new).row()
    assert (row["finding"], row["adjusted_p"]) == ("regression", 2 * 2**-8)
    assert row["delta"]["value"] == approx(0.1)
    ran = requal("compare", tmp_path / "old.jsonl", tmp_path / "new.jsonl")
    assert "The score got worse on the repeats that both runs have" in " ".join(ran.out.split())


def test_a_drop_in_later_repeats_alone_still_shows_as_signs_of_one(tmp_path):
    new = repeated(lambda i: True, *[lambda i: False] * 3)
    row = compared(tmp_path, repeated(lambda i: True), new).row()
    assert (row["finding"], row["suspect"]) == ("inconclusive", True)


def test_a_rate_is_tested_on_the_first_repeats_too(tmp_path):
    old, new = repeated(lambda i: True), repeated(*[lambda i: True] * 3)
    old = [row | {"error": ""} for row in old]
    new = [row | {"error": "down" * (row["id"] < 6 * row["repeat"])} for row in new]
    measured = comparison_of(tmp_path, old, new, by=None, column="error=error").measured()
    assert measured.avoided(ERRORS_OR_TIMEOUTS).against_zero.p_fail[0] == 2**-6


def test_a_gain_elsewhere_does_not_decide_a_slices_drop(tmp_path):
    def adjusted(other):
        both = runs(de=(50, 7, 0, 3), fr=other)
        return compared(tmp_path, *both, "--by", "lang").row(lang="de")["adjusted_p"]

    assert adjusted((30, 0, 20, 10)) == adjusted((30, 0, 0, 30)) == approx(2 * 2 * 2**-7)


@pytest.mark.parametrize(("drop", "least", "most"), [(0, 0, 0.025), (0.05, 0.9, 1)])
def test_error_rate_and_power_with_one_repeat_against_four(tmp_path, drop, least, most):
    """Each of 400 slices is a trial: 30 items, with a rare bad answer as in real graded scores."""
    rng, trials, items = np.random.default_rng(0), 400, 30

    def run(repeats, shift):
        ids = np.repeat(np.arange(trials * items), repeats)
        noise = 0.02 * (1 - rng.exponential(size=len(ids)) ** 2 / 2)
        scores = (0.7 - shift + noise).clip(0, 1)
        numbers = np.tile(np.arange(1, repeats + 1), trials * items)
        columns = {"id": ids, "repeat": numbers, "score": scores, "lang": ids // items}
        return pl.DataFrame(columns).to_dicts()

    rows = comparison_of(tmp_path, run(1, 0), run(4, drop)).rows[1:]
    found = np.mean([row.p_drop < 0.025 for row in rows])
    assert len(rows) == trials
    assert least <= found <= most + 3 * (0.025 / trials) ** 0.5


@pytest.mark.parametrize(("slices", "code"), [(2, 3), (10, 0)])
def test_a_drop_in_later_repeats_allows_for_how_many_slices_there_are(tmp_path, slices, code):
    """One slice loses 0.14 on each of its 40 items, and another gains as much.

    With no spread, z² is about 40 × 0.14, which is a two-sided 2%.
    """
    items = [{"id": i, "topic": f"t{i // 40}"} for i in range(40 * slices)]
    old = [item | {"repeat": 1, "score": 0.5} for item in items]
    scores = {"t0": 0.22, "t1": 0.78}
    later = [item | {"repeat": 2, "score": scores.get(item["topic"], 0.5)} for item in items]
    ran = compared(tmp_path, old, old + later, "--by", "topic", "--fail-on", "regression")
    assert ran.code == code
