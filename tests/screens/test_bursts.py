"""Keys that arrive together act as they would one at a time."""

import threading

from requal_tui.screens.rollout import screen as rollout
from requal_tui.study.study import Study
from tests.screens.driving import judged, opened
from tests.screens.test_gate import study
from tests.screens.test_start import settings_in, write_csv
from tests.studies import runs, write


async def test_marks_on_start_are_not_overtaken_by_enter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("old", "a", "b", "c"):
        write_csv(tmp_path / f"{name}.csv", 30)
    async with opened(None) as user:
        await user.type(["enter", "space", "down", "down", "space", "enter", "enter"])
        assert user.app.view == "gate"
    assert [*settings_in(tmp_path / "study")["runs"]] == ["incumbent", "a", "c"]


async def test_enter_opens_the_row_that_the_arrows_before_it_reach():
    async with opened(judged()) as user:
        await user.type(["down", "down", "enter", "down", "down"])
        assert (user.app.view, user.app.selection.metric) == ("pairs", "latency_p99")
        assert " 3 of " in user.text


async def test_keys_typed_ahead_reach_a_field_a_dialog_and_the_screen_after_signing(tmp_path):
    made = study(tmp_path)
    async with opened(tmp_path, demo=True) as user:
        await user.type(["down", "enter", "7", "enter", "f", "enter", "3", "right"])
        assert user.app.view == "pairs" and "[▲ 4 better]" in user.text
    assert made.history().frozen and made.gate().values["per_slice", "de", "max_regression"] == 0.07


async def test_a_slow_screen_can_be_left_and_then_holds_no_key_back(monkeypatch):
    may_plan, plan = threading.Event(), rollout.rollout_of
    monkeypatch.setattr(rollout, "rollout_of", lambda *given: may_plan.wait(30) and plan(*given))
    async with opened(judged("staged")) as user:
        await user.pilot.press("5", "escape", "1")
        while user.app.typed:
            await user.pilot.pause()
        assert user.app.view == "gate" and any(job.group == "_propose" for job in user.app.workers)
        may_plan.set()
        await user.settle()


async def test_a_key_typed_ahead_neither_spends_a_look_nor_replaces_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study(
        tmp_path, "looks = 3\n[aggregate]\nmax_regression = 0.02\n", frozen=True, de=(83, 5, 5, 7)
    )
    (tmp_path / "report.html").write_text("mine")
    async with opened(tmp_path) as user:
        await user.type(["r", "enter", "enter"])
        assert (tmp_path / "report.html").read_text() == "mine"
        write(tmp_path / "new.jsonl", runs(de=(58, 30, 5, 7))[1])
        await user.type(["escape", "ctrl+r", "y"])
        assert "Spend a look?" in user.text and len(Study(tmp_path).history().judged) == 1
