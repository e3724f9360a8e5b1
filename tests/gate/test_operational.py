import pytest
from pytest import approx

from tests.studies import compared, judged, runs

PRICES = "[prices.old-1]\ninput = 3\noutput = 15\n[prices.new-2]\ninput = 3\noutput = 15\n"


def recorded(n, old=lambda i: {}, new=lambda i: {}):
    both = runs(en=(n - 1, 0, 1, 0))
    return [
        [row | more(i) for i, row in enumerate(rows)]
        for rows, more in zip(both, (old, new), strict=True)
    ]


def test_a_doubled_retry_rate_fails_though_scores_are_unchanged(tmp_path):
    old, new = recorded(1000, lambda i: {"attempt": 1}, lambda i: {"attempt": 1})
    old += [row | {"attempt": 2} for row in old[:40]]
    new += [row | {"attempt": 2} for row in new[100:180]]
    ran = judged(tmp_path, old, new, "[retries]\nmax_rate_increase = 0.005")
    assert (ran.code, ran.criterion("retries.max_rate_increase")["value"]) == (1, approx(0.04))


@pytest.mark.parametrize(
    "table",
    ["latency.p99_ms_max = 50", "cost.max_increase_per_request = 0.1"]
    + [f"{rate}.max_rate_increase = 0.1" for rate in ("refusals", "retries", "errors")],
)
def test_a_limit_on_something_unrecorded_stays_open(tmp_path, table):
    ran = judged(tmp_path, *recorded(400), table)
    assert (ran.code, ran.json["criteria"][0]["value"]) == (3, None)


def test_a_candidate_that_records_no_refusals_does_not_pass_on_them(tmp_path):
    both = recorded(400, old=lambda i: {"refused": i < 4})
    assert judged(tmp_path, *both, "[refusals]\nmax_rate_increase = 0.1").code == 3


@pytest.mark.parametrize(("n", "code"), [(367, 3), (368, 0)])
def test_a_p99_takes_368_requests(tmp_path, n, code):
    both = recorded(n, new=lambda i: {"latency_ms": 100 + i})
    assert judged(tmp_path, *both, "[latency]\np99_ms_max = 5000").code == code


def test_percentiles_are_order_statistics(tmp_path):
    both = recorded(2400, new=lambda i: {"latency_ms": 2400 - i})
    assert compared(tmp_path, *both).measure("latency_p99")["candidate"] == {
        "value": 2376,
        "low": 2366,
        "high": 2386,
    }


def test_missing_latencies_cannot_hide_a_slow_tail(tmp_path):
    both = recorded(600, new=lambda i: {"latency_ms": 100 + i if i > 30 else None})
    ran = judged(tmp_path, *both, "[latency]\np99_ms_max = 5000")
    assert (ran.code, ran.gaps) == (3, {"missing_latency": 31})


def test_slow_requests_keep_their_scores_and_count_as_errors(tmp_path):
    both = recorded(500, lambda i: {"latency_ms": 6000}, lambda i: {"latency_ms": 6000 + (i < 50)})
    ran = judged(
        tmp_path, *both, "[errors]\nmax_rate_increase = 0.01", "[traffic]\ntimeout_ms = 6000"
    )
    assert (ran.code, ran.row()["candidate"]["rate"]) == (1, 1)
    assert ran.measure("timeouts")["candidate"]["value"] == approx(0.1)


def test_longer_answers_cost_more_at_the_same_price(tmp_path):
    both = recorded(
        50,
        lambda i: {"input_tokens": 1200, "output_tokens": 240},
        lambda i: {"input_tokens": 1200, "output_tokens": 385},
    )
    settings = PRICES + "[traffic]\nrequests_per_day = 1000"
    ran = judged(tmp_path, *both, "[cost]\nmax_increase_per_request = 0.1", settings)
    cost = ran.measure("cost")
    assert (ran.code, cost["delta"]["value"]) == (1, approx(3125 / 2400 - 1))
    assert (cost["per_day"]["value"], cost["per_month"]["value"]) == approx((2.175, 65.25))


def test_every_attempt_is_billed_with_cached_and_reasoning_tokens(tmp_path):
    usage = {
        "input_tokens": 1000,
        "cached_tokens": 400,
        "output_tokens": 100,
        "reasoning_tokens": 60,
    }
    old, new = recorded(4, lambda i: {"cost": 0.01}, lambda i: usage | {"attempt": 1})
    new += [new[0] | {"attempt": 2}, {"id": new[1]["id"], "attempt": 2, "error": "429"}]
    prices = "[prices.new-2]\ninput = 2\ncached = 0.5\noutput = 10\nreasoning = 20"
    ran = judged(tmp_path, old, new, "[cost]\nmax_increase_per_request = 0.1", prices)
    one_attempt = (600 * 2 + 400 * 0.5 + 40 * 10 + 60 * 20) / 1e6
    assert ran.measure("cost")["candidate"]["value"] == approx(one_attempt * 5 / 4)


def test_a_recorded_refusal_flag_wins_over_a_declared_pattern(tmp_path):
    pattern = ("--refused-when", "output ~ ^Sorry")
    said = recorded(
        10, lambda i: {"output": "ok"}, lambda i: {"output": "Sorry" if i < 3 else "ok"}
    )
    assert not compared(tmp_path, *said).json["operational"]
    assert compared(tmp_path, *said, *pattern).measure("refusals")["delta"]["value"] == approx(0.3)
    flagged = [[row | {"refused": False} for row in rows] for rows in said]
    assert compared(tmp_path, *flagged, *pattern).measure("refusals")["delta"]["value"] == 0


def test_each_slice_can_have_its_own_latency_limit(tmp_path):
    old, new = runs(en=(100, 0, 1, 0), de=(100, 0, 0, 0))
    new = [row | {"latency_ms": 1000} for row in new]
    gate = (
        "[per_slice.default.latency]\np50_ms_max = 1000\n[per_slice.de.latency]\np50_ms_max = 999"
    )
    verdicts = judged(tmp_path, old, new, gate).verdicts
    assert [verdicts[f"per_slice.{s}.latency.p50_ms_max"] for s in ("en", "de")] == ["pass", "fail"]


def test_uneven_clusters_give_a_constant_cost_no_spread(tmp_path):
    old, new = (
        [row | {"cost": 0.5, "cluster": str(min(i, 9))} for i, row in enumerate(rows)]
        for rows in runs(en=(40, 5, 5, 0))
    )
    mean = compared(tmp_path, old, new).measure("cost")["candidate"]
    assert (mean["low"], mean["high"]) == approx((0.5, 0.5))


@pytest.mark.parametrize(
    ("column", "limit"),
    [("cost", "cost.max_increase_per_request"), ("latency_ms", "errors.max_rate_increase")],
)
def test_the_incumbents_blanks_hide_no_rise(tmp_path, column, limit):
    old, new = (
        [row | {column: 1 if i < 100 else later} for i, row in enumerate(rows)]
        for rows, later in zip(runs(en=(190, 0, 10, 0)), (None, 9000), strict=True)
    )
    ran = judged(tmp_path, old, new, f"{limit} = 0.1", "[traffic]\ntimeout_ms = 6000")
    assert (ran.code, ran.verdicts["completeness"]) == (3, "inconclusive")
    assert list(ran.gaps.values()) == [100]


def test_no_number_of_items_is_asked_for_where_the_incumbent_is_free(tmp_path):
    old, new = (
        [row | {"cost": cost} for row in rows] for cost, rows in enumerate(runs(en=(40, 0, 5, 0)))
    )
    found = judged(tmp_path, old, new, "cost.max_increase_per_request = 0.1").json["criteria"][0]
    assert found["to_settle"] is None and "costs nothing" in found["reason"]


def test_a_logged_cost_of_nothing_gives_way_to_a_listed_price(tmp_path):
    old, new = runs(en=(380, 2, 2, 16))
    tokens = {"input_tokens": 1000, "output_tokens": 0}
    old, new = ([r | tokens | {"cost": c} for r in rows] for rows, c in ((old, 0.001), (new, 0)))
    prices = "[prices.new-2]\ninput = 10\noutput = 40\n"
    ran = judged(tmp_path, old, new, "[cost]\nmax_increase_per_request = 0.1\n", prices)
    assert (ran.code, ran.measure("cost")["candidate"]["value"]) == (1, pytest.approx(0.01))


@pytest.mark.parametrize(("price", "code"), [(None, 3), (10, 3), (0, 0)])
def test_a_candidate_is_free_only_if_its_price_says_so(tmp_path, price, code):
    old, new = runs(en=(380, 2, 2, 16))
    old, new = ([r | {"cost": c} for r in rows] for rows, c in ((old, 0.001), (new, 0)))
    new[0]["cost"] = 0.001  # as from a fallback, whose price is known
    prices = "" if price is None else f"[prices.new-2]\ninput = {price}\noutput = {price}\n"
    ran = judged(tmp_path, old, new, "[cost]\nmax_increase_per_request = 0.1\n", prices)
    assert ran.code == code


@pytest.mark.parametrize(
    ("prices", "code"), [("", 3), ("[prices.incumbent]\ninput = 0\noutput = 0\n", 0)]
)
def test_so_is_an_incumbent(tmp_path, prices, code):
    old, new = runs(en=(380, 2, 2, 16))
    old, new = ([r | {"cost": c} for r in rows] for rows, c in ((old, 0), (new, 0.001)))
    assert judged(tmp_path, old, new, "[aggregate]\nmax_regression = 0.1\n", prices).code == code
