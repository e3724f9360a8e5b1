import math
from functools import partial
from itertools import count

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from requal_tui.planning.sampling.logs import axis_coverage
from requal_tui.stats import power
from requal_tui.stats.paired import mcnemar, tango
from requal_tui.stats.power import (
    detectable_drop,
    discordance,
    floor_power,
    margin_power,
    mcnemar_power,
    unpaired_power,
)
from requal_tui.stats.rates import wilson
from requal_tui.stats.sizes import (
    Canary,
    Resolution,
    Size,
    n_floor,
    n_half_width,
    n_margin,
    n_paired,
    n_to_settle,
)


def stable_by_scan(powers, target):
    """`powers[n]` is the power at size n."""
    return next(n for n in count(1) if powers[np.arange(n, 2 * n + 21)].min() >= target)


def floor_powers_by_scipy(sizes, floor, rate):
    return stats.binom.sf(stats.binom.isf(0.025, sizes, floor), sizes, rate)


@pytest.mark.parametrize("n", [1, 9, 60])
@pytest.mark.parametrize(("change", "psi"), [(0.1, 0.2), (0.3, 0.3), (0.4, 1), (0, 0.5), (0, 0)])
def test_paired_powers_sum_the_chances_of_the_tables_that_win(n, change, psi):
    regressed, rest = np.triu_indices(n + 1)
    fixed = n - rest

    def chance(wins, drop):
        share = (psi + drop) / (2 * psi) if psi else 0.5
        changed = regressed + fixed
        return (
            stats.binom.pmf(changed, n, psi) * stats.binom.pmf(regressed, changed, share)
        ) @ wins

    reported = mcnemar(regressed=regressed, fixed=fixed).p_fail < 0.025
    passed = tango(regressed=regressed, fixed=fixed, n=n, alpha=0.05).low >= -change
    assert mcnemar_power(n, change, psi, alpha=0.05) == approx(chance(reported, change), abs=1e-10)
    assert margin_power(n, change, psi, alpha=0.05) == approx(chance(passed, 0), abs=1e-10)


@pytest.mark.parametrize(("psi", "error"), [(0.01, 0.001), (0.3, 0.001), (1, 0.005)])
@pytest.mark.parametrize("method", [mcnemar_power, margin_power])
def test_the_approximation_for_large_samples_is_near_the_sum(monkeypatch, method, psi, error):
    n = round(1.01 * power.EXACT_UP_TO / psi)
    changes = [z * math.sqrt(psi / n) for z in (1, 2, 2.8)]
    approximate = [float(method(n, change, psi, 0.05)) for change in changes]
    monkeypatch.setattr(power, "EXACT_UP_TO", math.inf)
    summed = partial(method, exact_up_to=math.inf) if method is margin_power else method
    exact = [float(summed(n, change, psi, 0.05)) for change in changes]
    assert approximate == approx(exact, abs=error)


def test_floor_power_agrees_with_scipy():
    sizes = np.array([1, 24, 25, 250, 10**6])
    expected = floor_powers_by_scipy(sizes, 0.86, 0.861)
    assert [floor_power(n, 0.86, 0.861, alpha=0.05) for n in sizes] == approx(expected)
    assert (floor_power(9, 0, 0, alpha=0.05), floor_power(10**6, 1, 1, alpha=0.05)) == (1, 0)


def test_no_items_have_no_power():
    for method in (mcnemar_power, margin_power, floor_power, unpaired_power):
        assert method(0, 0.2, 0.5, 0.05) == 0
    assert detectable_drop(0.9, 0, alpha=0.05) is None


def test_discordance_stays_within_what_the_rates_allow():
    assert discordance(0.9, 0.8, phi=0) == approx(0.9 * 0.2 + 0.1 * 0.8)
    assert discordance(0.98, 0.5, phi=1) == approx(0.48)
    assert discordance(0.9, 0.8, phi=-1) == approx(0.3)


@pytest.mark.parametrize(
    ("rate", "n"), [(0.86, 2400), (1, 20), (0.5, 30), (0.3, 24), (0.02, 10**6)]
)
def test_detectable_drop_is_the_first_step_with_enough_power(rate, n):
    def enough(drop):
        return mcnemar_power(n, drop, discordance(rate, rate - drop), alpha=0.05) >= 0.8

    steps = (step / 1000 for step in range(1, round(rate * 1000) + 1))
    assert detectable_drop(rate, n, alpha=0.05) == next(filter(enough, steps), None)


@pytest.mark.parametrize("target", [0.5, 0.8, 0.95])
@pytest.mark.parametrize(("change", "psi"), [(0.04, 0.04), (0.1, 0.3), (0.2, 1), (0.05, 0.01)])
def test_paired_sizes_match_a_full_scan(change, psi, target):
    methods = [(n_margin, margin_power)] + [(n_paired, mcnemar_power)] * (psi >= change)
    for size_for, powers_at in methods:
        size = size_for(change, psi, power=target, alpha=0.05)
        blocks = np.array_split(np.arange(2.0 * size.n + 21), 8)
        powers = np.concatenate([powers_at(block, change, psi, 0.05) for block in blocks])
        assert size == Size(stable_by_scan(powers, target), exact=True)


@pytest.mark.parametrize(
    ("floor", "rate"),
    [(0.86, 0.9), (0.99, 0.998), (0.999, 1), (0.5, 0.52), (0.02, 0.04), (0.1, 0.9)],
)
def test_floor_size_matches_a_full_scan(floor, rate):
    size = n_floor(floor, rate, alpha=0.05)
    powers = floor_powers_by_scipy(np.arange(2 * size.n + 21), floor, rate)
    assert size == Size(stable_by_scan(powers, 0.8), exact=True)


@pytest.mark.parametrize(
    ("size_for", "power_at", "inputs"),
    [
        (n_paired, mcnemar_power, (0.0001, 0.0002)),
        (n_paired, mcnemar_power, (0.0001, 0.3)),
        (n_margin, margin_power, (0.0001, 0.0001)),
        (n_margin, margin_power, (0.01, 0.2)),
        (n_floor, floor_power, (0.99999, 0.999995)),
        (n_floor, floor_power, (0.9, 0.90001)),
        (n_floor, floor_power, (0.0001, 0.0002)),
    ],
)
@pytest.mark.parametrize("target", [0.8, 0.999])
def test_huge_sizes_have_about_the_power_asked_for(size_for, power_at, inputs, target):
    n = size_for(*inputs, alpha=0.05, power=target).n
    assert (
        power_at(round(n * 0.85), *inputs, 0.05)
        < target
        <= power_at(round(n * 1.02), *inputs, 0.05)
    )


def test_approximate_sizes_say_so():
    sizes = [
        n_paired(0.01, 0.3, alpha=0.05),
        n_margin(0.01, 0.3, alpha=0.05),
        n_margin(1e-4, 1e-4, alpha=0.05),
        n_floor(0.9, 0.9001, alpha=0.05),
    ]
    assert not any(size.exact for size in sizes)


def test_sizes_that_no_sample_reaches_are_none():
    sizes = [
        n_paired(0, 0.1, alpha=0.05),
        n_margin(0, 0.1, alpha=0.05),
        n_floor(0.9, 0.9, alpha=0.05),
        n_floor(1, 1, alpha=0.05),
    ]
    assert [*sizes, n_half_width(0, rate=0.5, alpha=0.05)] == [None] * 5


@pytest.mark.parametrize("half", [0.0005, 0.02, 0.3, 0.6, 1])
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_half_width_size_is_the_first_that_is_narrow_enough(half, share):
    intervals = {
        "rate": lambda n: wilson(k=n * share, n=n, alpha=0.05),
        "psi": lambda n: tango(regressed=n * share / 2, fixed=n * share / 2, n=n, alpha=0.05),
    }
    for name, interval in intervals.items():
        n = n_half_width(half, **{name: share}, alpha=0.05).n
        low, high = interval(np.array([n - 1, n]))
        assert ((high - low) / 2 <= half).tolist() == [False, True]


def test_unpaired_size_is_where_the_power_arrives():
    # The example of R's power.prop.test: 76.7.
    assert unpaired_power(76, 0.5, 0.75, 0.05) < 0.9 <= unpaired_power(77, 0.5, 0.75, 0.05)


def test_settling_takes_four_times_the_items_at_half_the_distance():
    assert n_to_settle(variance=0.1, at_limit=0.1, distance=-0.01, alpha=0.05) == approx(
        4 * 1962.2, abs=0.5
    )
    assert n_to_settle(variance=0.1, at_limit=0.1, distance=0, alpha=0.05) == math.inf


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: n_paired(0.1, 0.05, alpha=0.05), "discordance"),
        (lambda: n_paired(0.1, 0.2, power=1, alpha=0.05), "power"),
        (lambda: n_margin(1e-200, 0.1, alpha=0.05), "too small"),
        (lambda: n_half_width(0.02, alpha=0.05), "either"),
        (lambda: n_half_width(0.02, rate=0.9, psi=0.1, alpha=0.05), "either"),
    ],
)
def test_impossible_questions_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_canary_cannot_see_more_than_a_whole_slice_lost():
    seen = Canary(10_000, 0.004, 0.05, None, 0.95, 0.8).resolution
    assert seen(0.01) == Resolution(approx(0.893, abs=5e-4), None)
    assert seen(0.005) == seen(0) == Resolution(None, None)


def test_coverage_flags_values_below_half_their_share_only():
    rows = [("a", 5, 10), ("b", 9, 20), ("c", 0, 30), ("d", 86, 40), ("e", 0, 0)]
    found = axis_coverage("letter", rows, items=100, requests=100)
    standings = {share.name: share.standing for share in found.slices}
    assert [standings[name] for name in "abcd"] == [
        "covered",
        "under-sampled",
        "missing",
        "covered",
    ]
    assert (found.missing_share, found.under_sampled_share) == (0.3, 0.2)
