from itertools import combinations, product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from requal_tui.stats import paired
from requal_tui.stats.paired import FlipTest


def find_leads(change, **rest):
    """Each item is a unit, unless the test gives clusters."""
    return paired.find_leads(change=change, **{"unit": np.arange(len(change)), **rest})


def candidates(attributes):
    """Each value and each pair of values that has 30 items, from an attribute-by-item matrix."""
    values = [[column == value for value in np.unique(column)] for column in attributes]
    singles = [mask for masks in values for mask in masks]
    pairs = [a & b for first, second in combinations(values, 2) for a, b in product(first, second)]
    return [np.flatnonzero(mask) for mask in singles + pairs if mask.sum() >= 30]


def noise(rng, n, psi):
    return rng.choice([-1.0, 0, 1], n, p=[psi / 2, 1 - psi, psi / 2])


def test_p_values_are_near_those_of_every_sign_pattern():
    change = np.array([-1, -2, -0.5, -1, -1, 0, -3, 1, 0.5, -1, -1, 2, -1, 0.5])
    unit = np.array([0, 0, 1, 2, 3, 3, 4, 5, 5, 6, 7, 8, 9, 9])
    members = [np.arange(7), np.arange(1, 14, 2), np.arange(7, 14), np.arange(14)]
    sums = np.array([np.bincount(unit[rows], change[rows], 10) for rows in members]).T
    scores = -np.array(list(product([1, -1], repeat=10))) @ sums / np.linalg.norm(sums, axis=0)
    exact = (scores.max(axis=1)[:, None] >= scores[0] - 1e-9).mean(axis=0)
    searches = [
        find_leads(change=change, members=members, unit=unit, seed=s, alpha=0.05) for s in range(20)
    ]
    assert searches[0].statistics == approx(scores[0])
    assert np.mean([search.p_values for search in searches], axis=0) == approx(exact, abs=0.012)


def test_one_large_plain_candidate_gets_the_sign_test():
    change = np.repeat([-1.0, 1], [1030, 970])
    searches = [
        find_leads(change=change, members=[np.arange(2000)], seed=s, alpha=0.05) for s in range(20)
    ]
    assert searches[0].statistics == approx([60 / np.sqrt(2000)])
    p_value = np.mean([search.p_values for search in searches])
    assert p_value == approx(stats.binom.cdf(970, 2000, 0.5), abs=0.007)


def test_the_seed_alone_decides_the_draws():
    change, members = noise(np.random.default_rng(5), 90, 0.5), np.split(np.arange(90), 3)
    first, again, other = (
        find_leads(change=change, members=members, seed=s, alpha=0.05) for s in (1, 1, 2)
    )
    assert first == again != other

    changed = np.flatnonzero(change)
    among_changed = [np.flatnonzero(np.isin(changed, rows)) for rows in members]
    assert find_leads(change=change[changed], members=among_changed, seed=1, alpha=0.05) == first


def test_one_collapsed_cluster_is_no_lead():
    inputs = {"change": -np.ones(40), "members": [np.arange(40)]}
    assert find_leads(**inputs, alpha=0.05).leads == {0: []}
    assert find_leads(**inputs, unit=np.zeros(40, dtype=int), alpha=0.05).leads == {}


def test_changes_that_cancel_within_clusters_are_no_lead():
    change, unit = np.tile([-0.1, -0.2, 0.3], 40), np.repeat(np.arange(40), 3)
    assert find_leads(
        change=change, members=[np.arange(120)], unit=unit, alpha=0.05
    ).statistics == (0,)


def test_echoes_fold_under_the_lead_that_explains_them_and_ties_keep_their_order():
    change = np.concatenate([-np.ones(70), np.tile([1, -1], 15)])
    members = [np.r_[0, 42:100], np.r_[:40], np.r_[:40], np.r_[40:70], np.r_[70:100]]
    leads = find_leads(change=change, members=members, alpha=0.05).leads
    assert list(leads.items()) == [(1, [2]), (3, [0])]


def test_nothing_to_search_gives_no_leads():
    assert find_leads(change=np.ones(3), members=[], alpha=0.05) == FlipTest((), (), {})
    assert find_leads(change=np.zeros(3), members=[np.arange(3)], alpha=0.05) == FlipTest(
        (0,), (1,), {}
    )


def test_a_missing_change_is_refused():
    with pytest.raises(ValueError, match="finite"):
        find_leads(change=np.array([np.nan]), members=[np.arange(1)], alpha=0.05)


def test_a_planted_slice_is_the_first_lead_in_18_of_20_runs():
    rng = np.random.default_rng(6)
    attributes = np.array([rng.integers(size, size=5000) for size in (4, 5, 6, 7, 8)])
    members = candidates(attributes)
    planted = np.flatnonzero((attributes[0] == 0) & (attributes[1] == 0))
    found = 0
    for seed in range(20):
        change = noise(rng, 5000, 0.1)
        change[planted] = rng.choice([-1, 0, 1], len(planted), p=[0.25, 0.7, 0.05])
        leads = find_leads(change=change, members=members, seed=seed, alpha=0.05).leads
        found += bool(leads) and np.array_equal(members[next(iter(leads))], planted)
    assert found >= 18


@pytest.mark.parametrize("psi", [0.1, 0.3])
def test_null_data_gives_a_lead_one_time_in_twenty_at_most(psi):
    rng, runs = np.random.default_rng(7), 400
    members = candidates(rng.integers(3, size=(2, 600)))
    searches = (
        find_leads(change=noise(rng, 600, psi), members=members, seed=s, alpha=0.05)
        for s in range(runs)
    )
    false_leads = np.mean([bool(search.leads) for search in searches])
    assert false_leads <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / runs)
