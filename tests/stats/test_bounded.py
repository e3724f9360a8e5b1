import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats

from requal_tui.stats.bounded import Units, bounded, bounded_z, newcombe, newcombe_z
from requal_tui.stats.rates import wilson
from tests.stats.samples import flat, rates, units

Z = stats.norm.isf(0.025)
SCORES = {"low": 0, "high": 1}

entry = st.tuples(
    st.integers(0, 20).map(lambda twentieths: twentieths / 20),
    st.sampled_from([1, 1, 0.01, 0.3, 6, 500]),
    st.sampled_from([1, 1, 2, 30]),
)
entries = st.lists(entry, min_size=1, max_size=12).map(lambda rows: np.array(rows).T)


def upper_end_by_definition(values, weights):
    relative = weights / weights.mean()
    mean = (relative * values).mean()
    residuals, k = relative * (values - mean), Z**2 / len(values)
    t = max(relative.max() * (1 - mean), residuals.max()) + 1e-13

    def excess(t):
        return (t / (t - residuals)).mean() - 1 - k

    if excess(t) > 0:
        t = optimize.brentq(excess, t, t + 1e4, xtol=1e-14)
    return min(1, mean + t * k / (1 + k))


@given(entries)
def test_interval_meets_its_definition_on_the_repeated_entries(entries):
    values, weights = np.repeat(entries[:2], entries[2].astype(int), axis=1)
    ends = [
        1 - upper_end_by_definition(1 - values, weights),
        upper_end_by_definition(values, weights),
    ]
    assert flat(bounded(units(*entries), **SCORES, alpha=0.05)) == approx(ends, abs=1e-9)
    assert flat(bounded(units(values, weights), **SCORES, alpha=0.05)) == approx(ends, abs=1e-9)


@given(entries, st.sampled_from([0.5, 0.05, 1e-6]))
def test_z_at_an_end_of_the_interval_is_the_critical_value(entries, alpha):
    sample = units(*entries)
    for end, sign in zip(bounded(sample, **SCORES, alpha=alpha), (1, -1), strict=True):
        if 0 < end[0] < 1:
            expected = sign * stats.norm.isf(alpha / 2)
            assert bounded_z(sample, **SCORES, limit=end) == approx([expected], rel=1e-6)


@pytest.mark.parametrize("n", [1, 20, 1_000_000])
def test_bounded_is_wilson_on_plain_scores(n):
    k = np.unique(np.clip([0, 1, 2, n // 3, n - 1, n], 0, n))
    assert flat(bounded(rates(k, n), **SCORES, alpha=0.05)) == approx(
        flat(wilson(k=k, n=n, alpha=0.05)), abs=1e-12
    )


def test_groups_are_independent_whatever_the_order_of_entries():
    rng = np.random.default_rng(1)
    group, value, weight = rng.choice([0, 2, 3], 60), rng.random(60), rng.lognormal(size=60)
    together = Units(group, value, weight, np.ones(60), groups=5)
    ends = np.array(bounded(together, **SCORES, alpha=0.05))
    for row in (0, 2, 3):
        alone = units(value[group == row], weight[group == row])
        assert ends[:, row] == approx(flat(bounded(alone, **SCORES, alpha=0.05)))
    assert np.isnan(ends[:, [1, 4]]).all()
    assert np.isnan(bounded_z(together, **SCORES, limit=-1)[[1, 4]]).all()

    only_third = np.array(bounded(together.select(np.arange(5) == 2), **SCORES, alpha=0.05))
    assert only_third[:, 2] == approx(ends[:, 2])
    assert np.isnan(np.delete(only_third, 2, axis=1)).all()


def test_summaries_leave_out_units_of_no_weight():
    sample = units([1, 0, np.nan], weights=[3, 1, 0], counts=[1, 3, 9])
    assert flat([sample.size, sample.mean, sample.effective_size()]) == approx([4, 0.5, 3])
    assert sample.variance() == approx([(1 + 3 / 9) / 4])


@pytest.mark.parametrize("groups", [0, 2])
def test_no_entries_give_empty_groups(groups):
    empty = Units(np.array([], dtype=int), *np.empty((3, 0)), groups=groups)
    assert flat([empty.size, empty.effective_size()]) == [0] * 2 * groups
    results = [
        *bounded(empty, **SCORES, alpha=0.05),
        *newcombe(empty, empty, alpha=0.05),
        newcombe_z(empty, empty, limit=0),
    ]
    assert np.isnan([empty.mean, empty.variance(), *results]).sum() == 7 * groups


def test_a_limit_on_or_past_a_bound_is_ruled_out_unless_the_mean_is_on_it():
    limits = [-0.5, 0, 1, 1.5]
    mixed, perfect = (units([row] * 4, weights=[1, 5]) for row in ([0.2, 0.9], [1, 1]))
    assert flat(bounded_z(mixed, **SCORES, limit=limits)) == [np.inf, np.inf, -np.inf, -np.inf]
    assert flat(bounded_z(perfect, **SCORES, limit=limits)) == [np.inf, np.inf, 0, -np.inf]


@pytest.mark.parametrize(
    "wrong", [{"values": [0, 7]}, {"values": [0, np.nan]}, {"weights": -1}, {"counts": np.nan}]
)
def test_impossible_units_are_refused(wrong):
    with pytest.raises(ValueError, match="must be"):
        bounded(units(**{"values": [0, 1]} | wrong), **SCORES, alpha=0.05)


@given(entries, entries)
def test_newcombe_is_no_narrower_than_the_bounded_intervals_joined_and_mirrors(first, second):
    old, new = units(*first), units(*second)
    low = newcombe(old, new, alpha=0.05).low
    assert newcombe(new, old, alpha=0.05).high == approx(-low, abs=1e-9)
    if not (old.is_plain() | new.is_plain()).any():
        old_high, new_low = (
            bounded(old, **SCORES, alpha=0.05).high,
            bounded(new, **SCORES, alpha=0.05).low,
        )
        reach = np.hypot(new.mean - new_low, old_high - old.mean)
        assert low <= new.mean - old.mean - reach + 1e-9


@pytest.mark.parametrize(("top", "weight"), [(1, 1 + 1e-7), (1 - 1e-7, 1)])
def test_barely_uneven_weights_or_fractional_scores_keep_the_exact_arm(top, weight):
    old, new = units([top, 0], [1, weight], [19, 1]), rates(978, 1000)
    old_high = stats.binomtest(19, 20).proportion_ci().high
    new_low = stats.binomtest(978, 1000).proportion_ci().low
    expected = 0.028 - np.hypot(old_high - 0.95, 0.978 - new_low)
    assert newcombe(old, new, alpha=0.05).low == approx([expected], abs=1e-5)


@pytest.mark.parametrize("limit", [-0.3, -0.02, 0, 0.2])
def test_newcombe_z_is_where_the_interval_touches_the_limit(limit):
    rng = np.random.default_rng(2)
    values = rng.random((2, 300, 12)) ** rng.uniform(0.02, 3, (2, 300, 1))
    weights = rng.lognormal(size=values.shape)
    values[:, :150], weights[:, :100] = values[:, :150].round(), 2
    old, new = units(values[0], weights[0]), units(values[1], weights[1])
    assert old.is_plain().tolist() == [True] * 100 + [False] * 200
    z = newcombe_z(old, new, limit=limit)
    for critical in (0.01, 1, Z, 2.6, 5):
        low, high = newcombe(old, new, 2 * stats.norm.sf(critical))
        assert ((z >= critical) == (low >= limit)).all()
        assert ((z < -critical) == (high < limit)).all()


def test_newcombe_z_is_zero_on_the_limit_and_capped_far_from_it():
    old, new = rates([5, 0, 9], [10, 10**6, 9]), rates([5, 10**6, 0], [10, 10**6, 0])
    assert newcombe_z(old, new, limit=0) == approx([0, 40, np.nan], nan_ok=True)
