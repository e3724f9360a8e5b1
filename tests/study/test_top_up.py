"""Added items that are much easier or harder than the frozen ones settle nothing."""

import numpy as np
import pytest
from scipy.stats import fisher_exact

from requal_tui.study.guards import LEVEL, much_easier
from tests.studies import check, frozen, runs, write
from tests.study.test_after_the_freeze import EACH, top_up

DOUBT = "doubt.easy_top_up"
OPEN, EASY, ALIKE = (150, 14, 10, 26), (800, 0, 0, 0), (600, 50, 46, 104)


@pytest.mark.parametrize(("added", "code"), [(EASY, 3), ((0, 0, 0, 800), 3), (ALIKE, 0)])
def test_only_items_like_the_frozen_ones_settle_the_whole_set(tmp_path, added, code):
    frozen(tmp_path, *runs(en=OPEN), "looks = 2\n[aggregate]\nmax_regression = 0.05", by="[]")
    assert check(tmp_path).code == 3
    top_up(tmp_path, 1000, en=added)
    ran = check(tmp_path)
    assert ran.verdicts["aggregate.max_regression"] == "pass"
    assert (ran.code, DOUBT in ran.verdicts) == (code, code == 3)


def test_easy_items_do_not_settle_a_slice_behind_hard_ones_elsewhere(tmp_path):
    frozen(tmp_path, *runs(en=(900, 0, 50, 50), de=OPEN), EACH)
    top_up(tmp_path, 5000, de=EASY, en=(0, 0, 0, 200))
    ran = check(tmp_path)
    assert (ran.code, "In de," in ran.criterion(DOUBT)["reason"]) == (3, True)


def test_more_of_an_easy_slice_is_no_easy_top_up(tmp_path):
    frozen(tmp_path, *runs(en=(200, 0, 50, 250), de=(29, 1, 0, 0)), EACH)
    top_up(tmp_path, 5000, de=(970, 5, 5, 20))
    assert check(tmp_path).code == 0


def test_easy_items_do_not_block_what_passes_without_them(tmp_path):
    frozen(tmp_path, *runs(en=(300, 2, 30, 68)), EACH)
    top_up(tmp_path, 5000, en=EASY)
    assert check(tmp_path).code == 0


def test_one_stratum_is_fishers_test():
    p = fisher_exact([[3, 197], [12, 88]], alternative="less").pvalue
    assert [much_easier([(100, 12, 200, 3)], p * scale) for scale in (0.99, 1.01)] == [False, True]


def test_an_honest_top_up_is_rarely_doubted():
    rng = np.random.default_rng(1)
    draws = [[(60, rng.binomial(60, 0.15), 300, rng.binomial(300, 0.15))] for _ in range(500)]
    assert sum(much_easier(strata, LEVEL) for strata in draws) <= 10


@pytest.mark.parametrize(("failing", "code"), [(0, 3), (110, 0)])
def test_an_unpaired_candidates_added_items_must_be_like_its_first(tmp_path, failing, code):
    def rows(prefix, n, failures):
        return [{"id": f"{prefix}{i}", "passed": i >= failures} for i in range(n)]

    gate = 'looks = "any"\n[aggregate]\nmax_regression = 0.05'
    first = rows("n", 150, 24)
    frozen(tmp_path, rows("o", 1500, 240), first, gate, "[reading]\nunpaired = true\n", "[]")
    assert check(tmp_path).code == 3
    write(tmp_path / "new.jsonl", first + rows("m", 750, failing))
    ran = check(tmp_path)
    assert (ran.code, DOUBT in ran.verdicts) == (code, code == 3)


@pytest.mark.parametrize(("quick", "code"), [(10, 3), (1, 0), (1.2, 0)])
def test_quick_items_do_not_settle_a_limit_on_latency(tmp_path, quick, code):
    def timed(start, count, slow, speed):
        old, new = runs(start, en=(count * 9 // 10, 0, 1, count // 10 - 1))
        for n, (before, after) in enumerate(zip(old, new, strict=True)):
            before["latency_ms"] = (900 + n * 37 % 200) / speed
            after["latency_ms"] = 5000 if n < slow else before["latency_ms"] + 1
        return old, new

    old, new = timed(0, 200, 10, 1)
    frozen(tmp_path, old, new, "looks = 2\n[latency]\np95_ms_max = 2000", by="[]")
    assert check(tmp_path).code == 3
    for name, rows, more in zip(
        ("old", "new"), (old, new), timed(1000, 1000, 0, quick), strict=True
    ):
        write(tmp_path / f"{name}.jsonl", rows + more)
    assert check(tmp_path).code == code


def test_identical_outputs_do_not_dilute_what_people_found(tmp_path):
    def answers(model, count):
        return [{"id": n, "output": f"{model * (n < 200)} on {n}"} for n in range(count)]

    grades = [{"id": n, "incumbent": True, "candidate": n >= 32} for n in range(200)]
    table = "--labels", write(tmp_path / "people.jsonl", grades)
    gate = "looks = 2\n[aggregate]\nmax_regression = 0.05"
    frozen(tmp_path, answers("a", 200), answers("b", 200), gate, "[review]\n", by="[]")
    assert check(tmp_path, *table).code == 1
    write(tmp_path / "old.jsonl", answers("a", 1700))
    write(tmp_path / "new.jsonl", answers("b", 1700))
    assert DOUBT in check(tmp_path, *table).verdicts


def test_dear_items_do_not_settle_a_limit_on_cost(tmp_path):
    def priced(start, count, usual, rise):
        old, new = runs(start, en=(count * 9 // 10, 0, 1, count // 10 - 1))
        for n, (before, after) in enumerate(zip(old, new, strict=True)):
            before["cost"] = usual * (1 + n % 10 / 100)
            after["cost"] = before["cost"] * rise
        return old, new

    old, new = priced(0, 1500, 1, 1.4)
    frozen(tmp_path, old, new, "looks = 2\n[cost]\nmax_increase_per_request = 0.2", by="[]")
    assert check(tmp_path).code == 1
    for name, rows, more in zip(("old", "new"), (old, new), priced(2000, 1500, 5, 1), strict=True):
        write(tmp_path / f"{name}.jsonl", rows + more)
    ran = check(tmp_path)
    assert (ran.code, "much dearer" in ran.criterion(DOUBT)["reason"]) == (3, True)
