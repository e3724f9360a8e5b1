import pytest

from requal_tui.config.settings import Settings
from requal_tui.frozen import replace
from requal_tui.planning.sizing.labelling import plan_after
from requal_tui.sample_runs import copy_sample
from requal_tui.stats.power import margin_power
from tests import studies
from tests.screens.driving import draft, judged, opened

MEDICAL = "per_slice.medical.max_regression"


def number(user, after):
    return int(user.prose.split(after)[1].split()[0].replace(",", ""))


async def test_it_opens_on_the_gravest_open_limit_with_its_rulings_number():
    session = judged()
    rulings = [ruling for ruling in session.result.unsettled if ruling.settling]
    async with opened(session, view="planner") as user:
        user.sees("planner_open")
        assert f"{plan_after(session.result).items:,} more items" in user.line("To settle")
        for ruling in rulings:
            assert str(ruling.criterion) in user.line("▌")
            assert number(user, "About") == ruling.settling.more
            assert number(user, "That is") == 2 * ruling.settling.more
            assert number(user, "needs") == ruling.evidence.n + ruling.settling.more
            assert "80% chance" in user.line("items to add")
            assert user.app.selection.criterion == ruling.criterion.name
            await user.press("down")


async def test_sliders_move_the_chosen_limits_curve_and_leave_the_gate_alone():
    session = judged()
    before = session.study.gate()
    async with opened(session) as user:
        user.app.drill_down("planner", replace(user.app.selection, criterion=MEDICAL))
        await user.settle()
        at_rest = user.text
        await user.press("tab", "right", "right", "tab", "tab", "right", "right")
        user.sees("planner_moved")
        assert "3 pt the gate stays at 2 pt" in user.prose and "12.0% 10.0% seen" in user.prose
        more = number(user, "As set below, about")
        assert margin_power(100 + more, 0.03, 0.12, 0.05) == pytest.approx(0.8, abs=0.01)
        await user.press("tab", *["left"] * 4)
        chance = margin_power(100 + number(user, "─ +"), 0.03, 0.12, 0.05)
        shown = user.line("items to add").split("% chance")[0].split()[-1]
        assert int(shown) == pytest.approx(100 * chance, abs=2) and chance < 0.7
        await user.press("enter")
        assert user.text == at_rest
    assert session.study.gate() == before


async def test_a_hopeless_limit_says_what_to_do_instead():
    async with opened(judged("formatting"), view="planner") as user:
        user.sees("planner_hopeless")
        assert "No realistic number" in user.text and "Sign for it" in user.text
        assert "leans to a fail" in user.text  # it fell 8 points, against a limit of 5
        await user.press("down", "down", "down")
        assert "needs no signature" in user.text and "Sign" not in user.text
        await user.press("home")
        await user.resize(40, 12)
        assert "No realistic" in user.text and "disagreement" in user.text


async def test_a_limit_that_waits_for_labels_has_no_curve():
    async with opened(judged("lenient"), view="planner") as user:
        await user.press("right", "tab")
        assert "Needs 20 more labels" in user.prose and "Chance" not in user.text


async def test_a_draft_opens_on_its_weakest_limit_with_the_forecasts_number():
    rows = studies.requal("plan", draft().study.folder, "--format", "json").json["forecast"]
    weakest = min(rows["criteria"], key=lambda row: row["chance"])
    async with opened(draft(), view="planner") as user:
        user.sees("planner_draft")
        assert user.app.selection.criterion == weakest["name"]
        assert number(user, "About") == weakest["items_needed"] - weakest["n"]


async def test_a_drafts_edits_show_on_coming_back(tmp_path):
    folder = copy_sample("formatting", tmp_path)
    async with opened(folder, view="planner") as user:
        await user.press("1")
        (folder / "gate.toml").write_text("aggregate.max_regression = 0.033")
        await user.press("4")
        assert "3.3 points" in user.line("▌")


async def test_with_no_gate_it_opens_on_the_overall_change(tmp_path):
    old, new = studies.runs(de=(170, 14, 5, 11), en=(195, 0, 0, 5))
    total = studies.compared(tmp_path, old, new).json["rows"][0]
    runs = {"incumbent": "old.jsonl", "candidate": "new.jsonl"}
    async with opened(Settings(runs, tmp_path), view="planner") as user:
        assert "the overall change" in user.line("▌") and "probably as a drop" in user.prose
        assert number(user, "About") == total["to_settle"]["more_items"]


async def test_with_nothing_undecided_it_offers_the_calculators(tmp_path):
    studies.judged(tmp_path, *studies.runs(de=(85, 5, 5, 5)), "aggregate.max_regression = 0.2")
    async with opened(tmp_path, view="planner") as user:
        assert "No limit is undecided" in user.text
        await user.press("right", "c")
        assert "Find a drop" in user.text
        await user.press("escape")
        assert user.app.view == "planner"
