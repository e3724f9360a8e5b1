"""Every view gives one number of items to add."""

import pytest

from requal_tui import compare
from requal_tui.planning.sizing.labelling import plan_after
from requal_tui.stats.power import margin_power
from requal_tui.study.study import Study
from tests.screens.driving import opened
from tests.studies import judged, requal, runs, write

LIMIT = "aggregate.max_regression = 0.02\n"
THREE = {"de": (85, 5, 5, 5), "en": (171, 10, 10, 10), "fr": (87, 5, 5, 5)}
Z = 1.96 + 0.8416


def planned(folder):
    return requal("plan", folder, "--format", "json").json["labelling"]


async def test_the_advice_the_criterion_the_command_and_the_planner_agree(tmp_path):
    result = judged(tmp_path, *runs(**THREE), "looks = 1\n" + LIMIT)
    more = result.criterion("aggregate.max_regression")["to_settle"]["more_items"]
    assert margin_power(403 + more, 0.02, 40 / 403, 0.05) == pytest.approx(0.8, abs=0.005)
    assert planned(tmp_path)["items"] == more
    assert f"{more:,} items" in requal("check", tmp_path).out
    assert f"Add {more:,} items" in requal("plan", tmp_path).out
    async with opened(tmp_path, view="planner") as user:
        assert f"About {more:,} more items" in user.prose
        assert f"{more:,} more items" in user.line("To settle")


def test_a_slices_own_need_counts_towards_the_wholes(tmp_path):
    result = judged(tmp_path, *runs(**THREE), LIMIT + "per_slice.de.max_regression = 0.035")
    whole, german = (
        result.criterion(f"{name}.max_regression")["to_settle"]["more_items"]
        for name in ("aggregate", "per_slice.de")
    )
    plan = planned(tmp_path)
    assert whole / 4 < german < whole
    assert (plan["items"], plan["slices"][0]["more"]) == (whole, german)


def test_a_requirement_on_some_items_asks_for_those_items_only(tmp_path):
    old, new = runs(**THREE)
    for rows in (old, new):
        for i, row in enumerate(rows):
            row["checks"] = {"dates": row["passed"] if i % 3 == 0 else None}
    result = judged(tmp_path, old, new, "requirements.dates.max_regression = 0.03")
    more = result.criterion("requirements.dates.max_regression")["to_settle"]["more_items"]
    plan = plan_after(Study(tmp_path).last_judged())
    assert (plan.items, plan.only) == (more, ["dates"])
    assert sum(each.to_draw for each in plan.additions) == pytest.approx(3 * more, rel=0.02)


def test_a_hopeless_limit_hides_none_of_the_items_that_settle_another(tmp_path):
    limits = "aggregate.max_regression = 0.01\nper_slice.de.max_regression = 0.04"
    result = judged(tmp_path, *runs(**THREE), limits)  # the whole set needs about 7,800 of 403
    assert result.criterion("aggregate.max_regression")["to_settle"]["more_items"] is None
    german = result.criterion("per_slice.de.max_regression")["to_settle"]["more_items"]
    plan = planned(tmp_path)
    assert (plan["items"], plan["hopeless"]) == (german, ["aggregate.max_regression"])
    said = " ".join(requal("check", tmp_path).out.split())
    assert f"Add {german:,} items" in said and "not the way" not in said


def test_slices_are_planned_for_from_the_cheapest_while_the_suite_stays_in_reach(tmp_path):
    limits = "per_slice.default.max_regression = 0.02\nper_slice.fr.max_regression = 0.04"
    result = judged(tmp_path, *runs(**THREE), limits)
    de, en, fr = (
        result.criterion(f"per_slice.{name}.max_regression")["to_settle"]["more_items"]
        for name in THREE
    )
    assert fr < en < de and fr + en < 9 * 403 < fr + en + de
    plan = planned(tmp_path)
    assert (plan["items"], plan["hopeless"]) == (fr + en, ["per_slice.de.max_regression"])


def test_a_limit_with_no_data_is_not_called_hopeless_and_hides_no_items(tmp_path):
    old, new = runs(**THREE)
    old = [row | {"latency_ms": 100} for row in old]
    result = judged(tmp_path, old, new, LIMIT + "latency.p50_ms_max = 500")
    more = result.criterion("aggregate.max_regression")["to_settle"]["more_items"]
    plan = planned(tmp_path)
    assert (plan["items"], plan["hopeless"], plan["no_data"]) == (more, [], ["latency.p50_ms_max"])
    assert "The runs have no data for" in requal("plan", tmp_path).out


def test_a_limit_with_no_data_is_not_one_to_loosen(tmp_path):
    gate = tmp_path / "gate.toml"
    gate.write_text("aggregate.max_regression = 0.2\nlatency.p50_ms_max = 500")
    files = [write(tmp_path / f"{n}.jsonl", run) for n, run in enumerate(runs(**THREE))]
    ran = requal("compare", *files, "--gate", gate)
    assert ran.code == 3
    assert "record it" in ran.out
    assert "loosen" not in ran.out


@pytest.mark.parametrize("fail_on", [None, "regression"])
def test_with_no_gate_the_items_tell_the_total_from_noise(fail_on):
    result = compare(*runs(de=(170, 14, 5, 11), en=(195, 0, 0, 5)), fail_on=fail_on)
    variance = 19 / 400 - (9 / 400) ** 2
    more = result.to_dict()["rows"][0]["to_settle"]["more_items"]
    assert more == pytest.approx(Z**2 * variance / (9 / 400) ** 2 - 400, rel=0.01)
    assert plan_after(result._result).items == more


def test_with_no_gate_a_tiny_change_is_hopeless():
    plan = plan_after(compare(*runs(de=(170, 10, 9, 11)))._result)
    assert (plan.items, len(plan.hopeless)) == (0, 1)
    assert plan.sentences == ["No realistic number of items would settle the overall change."]


def test_unpaired_runs_have_the_items_of_one_run_and_not_of_both():
    plan = plan_after(compare(*runs(de=(170, 14, 5, 11)), unpaired=True)._result)
    assert [each.n for each in plan.additions] == [200]
