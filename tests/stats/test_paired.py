import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, special, stats

from requal_tui.stats.arrays import z_tails
from requal_tui.stats.paired import tango, tango_spread
from tests.stats.samples import flat, mcnemar_p, tango_z


def every_table(n):
    regressed, unchanged_or_regressed = np.triu_indices(n + 1)
    return {"regressed": regressed, "fixed": n - unchanged_or_regressed, "n": n}


@given(st.integers(1, 1000), st.floats(0, 1))
def test_mcnemar_is_scipys_test_of_a_fair_coin(changed, share):
    worse = round(changed * share)
    found = mcnemar_p(regressed=worse, fixed=changed - worse)
    assert found / stats.binomtest(worse, changed).pvalue == approx(1, abs=1e-9)


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 300), st.floats(-0.6, 0.6))
def test_tango_z_uses_the_variance_of_the_likeliest_fit(regressed, fixed, same, delta):
    def misfit(q):
        chances = np.maximum(0, [q, q + delta, 1 - 2 * q - delta])
        return -special.xlogy([regressed, fixed, same], chances).sum()

    n, delta = regressed + fixed + same, round(delta, 2) + 0.005
    bounds = (max(0, -delta), (1 - delta) / 2)
    q = optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-11}).x
    expected = (fixed - regressed - n * delta) / np.sqrt(n * (2 * q + delta - delta**2))
    assert tango_z(regressed=regressed, fixed=fixed, n=n, delta=delta) == approx(
        [expected], rel=1e-4
    )


def test_tango_gives_the_interval_published_for_the_airway_study():
    # Fagerland, Lydersen and Laake (2014), Statistics in Medicine 33(16), 2850-2875.
    assert flat(tango(regressed=7, fixed=1, n=21, alpha=0.05)) == approx([-0.517, -0.026], abs=5e-4)


@pytest.mark.parametrize("n", [1, 2, 25])
def test_swapping_the_models_mirrors_the_statistic(n):
    table = every_table(n)
    swapped = {"regressed": table["fixed"], "fixed": table["regressed"], "n": n}
    assert tango_z(**table, delta=0.07) == approx(-tango_z(**swapped, delta=-0.07))


@pytest.mark.parametrize("delta", [-1.5, -0.3, -0.02, 0, 0.1, 1.5])
@pytest.mark.parametrize("alpha", [0.05, 0.01])
def test_tails_agree_with_the_interval(delta, alpha):
    table = every_table(40)
    low, high = tango(**table, alpha=alpha)
    p_pass, p_fail = z_tails(tango_z(**table, delta=delta))
    assert ((p_pass <= alpha / 2) == (low >= delta)).all()
    assert ((p_fail < alpha / 2) == (high < delta)).all()


@pytest.mark.parametrize("n", [1, 3, 40])
def test_the_bounded_method_solves_tangos_own_equation(n):
    table = every_table(n)
    change = table["fixed"] - table["regressed"]
    for end, z in zip(tango(**table, alpha=0.05), stats.norm.isf([0.025, 0.975]), strict=True):
        assert change - n * end == approx(z * tango_spread(**table, delta=end), abs=1e-10)
    for delta in (-0.31, -0.02, 0.5):
        spread = tango_spread(**table, delta=delta)
        assert tango_z(**table, delta=delta) == approx((change - n * delta) / spread, abs=1e-9)
    for bound in (-1, 1):
        expected = np.where(change == n * bound, 0, -bound * np.inf)
        assert (tango_z(**table, delta=bound) == expected).all()


def test_no_pairs_give_no_interval_and_decide_nothing():
    nothing = {"regressed": 0, "fixed": 0, "n": 0}
    assert np.isnan(tango(**nothing, alpha=0.05)).all()
    assert flat(z_tails(tango_z(**nothing, delta=[-1, -0.02, 0]))) == [1] * 6
    assert mcnemar_p(regressed=0, fixed=0) == 1


def test_more_changes_than_pairs_are_refused():
    with pytest.raises(ValueError, match="count must be"):
        tango(regressed=6, fixed=5, n=10, alpha=0.05)
