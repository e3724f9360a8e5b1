"""No pass beside a harm: watched limits, pools, doublings, and errors that hide a drop."""

import pytest

from tests.studies import SIGNED, check, compared, judged, requal, runs, write

TOTAL = "[aggregate]\nmax_regression = 0.1\n"
WATCHED = TOTAL + "[per_slice.default]\nmax_regression = 0.05\nalarm_only = true\n"
SOUND = (900, 20, 20, 60)
DE = "per_slice.de.max_regression"


def gated(folder, old, new, gate, *options):
    (folder / "limits.toml").write_text(gate)
    return compared(folder, old, new, "--gate", folder / "limits.toml", *options)


def using(rows, **usage):
    return [row | {k: v * (1 + n % 5 / 50) for k, v in usage.items()} for n, row in enumerate(rows)]


@pytest.mark.parametrize(("de", "code"), [((85, 8, 0, 7), 3), ((270, 9, 0, 21), 0)])
def test_a_regression_in_a_watched_slice_blocks_if_it_is_past_the_limit(tmp_path, de, code):
    ran = gated(tmp_path, *runs(en=SOUND, de=de), WATCHED)
    assert (ran.row(lang="de")["finding"], ran.criterion(DE)["p_fail"] > 0.05) == (
        "regression",
        True,
    )
    assert ran.code == code


def test_a_pool_is_judged_and_each_of_its_slices_is_shown_and_watched(tmp_path):
    old, new = runs(en=SOUND, ja=(0, 8, 0, 0), ko=(20, 0, 6, 0), th=(20, 0, 2, 1))
    ran = gated(tmp_path, old, new, 'pool = [["ja", "ko", "th"]]\n' + WATCHED)
    assert (ran.cells(lang="ja"), ran.cells(lang="ja+ko+th")) == ([0, 8, 0, 0], [40, 8, 8, 1])
    assert not ran.criterion("per_slice.ja+ko+th.max_regression")["suspect"]
    assert (ran.code, ran.verdicts["per_slice.ja.max_regression"]) == (1, "fail")
    assert "per_slice.ko.max_regression" not in ran.verdicts


@pytest.mark.parametrize(("lost", "code"), [(9, 0), (40, 3)])
def test_a_requirement_in_a_slice_must_be_within_the_limits_that_it_borrows(tmp_path, lost, code):
    """The check fails on items that failed anyway, so the slice's own score shows nothing."""
    old, new = runs(en=(1900, 0, 0, 100), de=(240, 0, 0, 60))
    old = [row | {"checks": {"safe": True}} for row in old]
    new = [row | {"checks": {"safe": n >= lost}} for n, row in enumerate(new[::-1])]
    gate = WATCHED + "[requirements.safe]\nmax_regression = 0.03\n"
    ran = gated(tmp_path, old, new, gate)
    assert (ran.row("safe", lang="de")["finding"], ran.code) == ("regression", code)


@pytest.mark.parametrize(
    ("usage", "limit", "blocker"),
    [
        ({"cost": 1.8}, "", None),
        ({"cost": 2.3}, "", "uncovered.cost"),
        ({"cost": 2.3}, "[cost]\nmax_increase_per_request = 2", None),
        ({"latency_ms": 1.8}, "", None),
        ({"latency_ms": 2.3}, "", "uncovered.latency"),
        ({"latency_ms": 2.3}, "[latency]\np95_ms_max = 5", "uncovered.latency"),
        ({"latency_ms": 2.3}, "[latency]\np50_ms_max = 5", None),
    ],
)
def test_a_doubling_blocks_unless_a_limit_on_that_very_thing_holds(tmp_path, usage, limit, blocker):
    old, new = runs(en=SOUND)
    ran = gated(tmp_path, using(old, **dict.fromkeys(usage, 1)), using(new, **usage), TOTAL + limit)
    unmet = [name for name, verdict in ran.verdicts.items() if verdict != "pass"]
    assert unmet == ([blocker] if blocker else [])


def test_a_doubling_is_signed_for_by_name(tmp_path):
    old, new = runs(en=SOUND)
    assert judged(tmp_path, using(old, cost=1), using(new, cost=3), TOTAL).code == 3
    requal("accept", tmp_path, "--criterion", "uncovered.cost", *SIGNED)
    ran = check(tmp_path)
    assert (ran.code, ran.json["qualification"]) == (0, "despite a doubling of the mean cost")


def test_one_huge_bill_does_not_silence_a_watched_cost(tmp_path):
    old, new = runs(en=SOUND)
    new = using(new, cost=1.5)
    new[0]["cost"] = 1e6
    watched = "[cost]\nmax_increase_per_request = 0.1\nalarm_only = true\n"
    ran = gated(tmp_path, using(old, cost=1), new, TOTAL + watched)
    assert (ran.code, ran.criterion("cost.max_increase_per_request")["p_fail"] > 0.1) == (3, True)


def test_the_default_cap_is_at_least_the_incumbents_dearest_request(tmp_path):
    old, new = (using(run, cost=0.01) for run in runs(en=SOUND))
    old[0]["cost"] = 0.7
    ran = gated(tmp_path, old, new, TOTAL + "[cost]\nmax_increase_per_request = 0.1\n")
    assert ran.criterion("cost.max_increase_per_request")["cap"] == 0.7


@pytest.mark.parametrize(("candidate_too", "gaps"), [(True, {}), (False, {"incumbent_errors": 90})])
def test_an_error_that_both_runs_have_is_no_gap(tmp_path, candidate_too, gaps):
    old, new = runs(en=(300, 0, 0, 90))
    for run in (old, new)[: 1 + candidate_too]:
        run[300:] = [
            {k: r[k] for k in r if k != "passed"} | {"error": "filtered"} for r in run[300:]
        ]
    ran = gated(tmp_path, old, new, TOTAL)
    assert (ran.gaps, ran.code) == (gaps, 0 if candidate_too else 3)


@pytest.mark.parametrize(("field", "name"), [("cost", "cost"), ("latency_ms", "latency")])
def test_leaving_out_a_whole_measure_does_not_hide_a_doubling(tmp_path, field, name):
    old, new = runs(en=SOUND)
    old = using(old, **{field: 1})
    assert gated(tmp_path, old, new, TOTAL).doubts["unrecorded"] == "blocks"
    assert compared(tmp_path, old, new, "--fail-on", "regression").code == 3
    assert gated(tmp_path, old, new, TOTAL, "--ignore", name).code == 0


@pytest.mark.parametrize(("dead", "code"), [(20, 0), (50, 3)])
def test_an_outage_in_both_runs_is_no_evidence(tmp_path, dead, code):
    old, new = runs(de=(100, 0, 0, 0), en=SOUND)
    for run in (old, new):
        run[:dead] = [row | {"passed": None, "error": "401"} for row in run[:dead]]
    assert gated(tmp_path, old, new, TOTAL).code == code


@pytest.mark.parametrize(
    ("old_free", "new_free", "code"),
    [(range(20), range(15, 42), 0), (range(20), range(40), 3), (range(80), (), 3)],
    ids=["other cache hits", "clearly more", "no price for the incumbent"],
)
def test_costs_of_nothing_block_only_where_chance_cannot_explain_them(
    tmp_path, old_free, new_free, code
):
    old, new = (
        [row | {"cost": 0.01 * (n not in free)} for n, row in enumerate(rows)]
        for rows, free in zip(runs(en=(70, 0, 0, 10)), (old_free, new_free), strict=True)
    )
    assert compared(tmp_path, old, new, "--fail-on", "regression").code == code


def test_the_step_that_closes_the_incumbents_gaps_leads_to_a_pass(tmp_path):
    old, new = runs(en=(360, 0, 0, 40))
    erring = old[:360] + [row | {"passed": None, "error": "529"} for row in old[360:]]
    ran = judged(tmp_path, erring, new, TOTAL)
    assert "requal amend" in str(ran.json["next_steps"])
    write(tmp_path / "old.jsonl", [*old[:-1], old[-1] | {"passed": True}])
    assert requal("amend", tmp_path, *SIGNED).code == 0
    assert (ran.code, check(tmp_path).code) == (3, 0)
