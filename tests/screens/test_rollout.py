import json
import threading
from datetime import date

import pytest

from requal_tui.report.wording import record
from requal_tui.rollout.plan import Rollout
from requal_tui.sample_runs import copy_sample
from requal_tui.study.study import Study
from tests import studies
from tests.rollout.test_rollout import COLLAPSED, EQUAL, FEW, WATCHED, one_collapsed, rollout
from tests.screens.driving import draft, judged, opened
from tests.studies import frozen, runs, write


async def test_the_sample_says_what_moves_what_it_saves_and_what_to_mend(monkeypatch):
    monkeypatch.setattr(record, "today", lambda: date(2027, 1, 1))
    async with opened(judged("staged")) as user:
        await user.click("what can move")
        user.sees("rollout_plan")
        # The sample's mix has 18% of billing, and the candidate's prices are a third.
        assert "✓ 82% of the traffic can move" in user.text and "falls by 54.6%" in user.text
        await user.press("y")
        moved = dict.fromkeys(("orders", "shipping", "returns"), "clerk-2")
        assert json.loads(user.app.clipboard) == moved | {
            "billing": "clerk-1",
            "default": "clerk-1",
        }
        await user.resize(140, 40)
        assert user.line("latency p95").startswith(" ✓ latency p95 at most 2 s")
        await user.press("down", "down", "enter")
        assert (user.app.view, user.app.selection.slice.name) == ("pairs", "billing")


async def test_with_nothing_to_move_the_work_list_comes_first():
    async with opened(judged("invoices"), view="rollout") as user:
        assert "Nothing can move yet" in user.text and "67% can move" in user.prose
        assert user.line("✗ latency p99 at most 5 s") and user.line("✗ cost rises at most 10%")


async def test_a_set_that_fails_says_on_what_and_has_no_move_route_or_signature(tmp_path):
    async with opened(one_collapsed(tmp_path), view="rollout") as user:
        await user.press("space")
        assert "a FAIL on de" in user.prose and "→" not in "".join(user.lines[1:])
        await user.press("y", "s")
        assert not user.app.clipboard and "cannot be signed" in user.toasts[-1]
        await user.press("u")
        assert "✓ 75% of the traffic can move" in user.text


async def test_keys_wait_until_a_set_is_judged(tmp_path, monkeypatch):
    choosing, may_judge = Rollout.choosing, threading.Event()
    monkeypatch.setattr(Rollout, "choosing", lambda *given: may_judge.wait(30) and choosing(*given))
    may_judge.set()
    async with opened(one_collapsed(tmp_path), view="rollout") as user:
        may_judge.clear()
        await user.pilot.press("down", "space", "down", "space", "y")
        assert "Judging…" in user.text and not user.app.clipboard
        may_judge.set()
        await user.settle()
        assert "fr (25%)" in user.prose and "hold 75%" in user.text
        assert not user.app.clipboard and "no routes" in user.toasts[-1]  # fr alone is not proved


async def test_the_stage_that_is_shown_is_the_one_signed_and_reported(tmp_path):
    async with opened(one_collapsed(tmp_path, rest=FEW), view="rollout") as user:
        await user.press("down", "space", "r")
        user.app.screen.query_one("Input").value = str(tmp_path / "plan.json")
        await user.press("enter")
        user.app.clear_notifications()
        await user.settle()
        assert "not proved 22%" in user.text  # 100 of 450 items
        await user.press("s", "enter")
        assert "needs a reason" in user.text
        await user.type("agreed")
        user.app.screen.query_one("#signer").value = "release-owner"
        await user.press("enter")
        assert "signed 22%" in user.text
    assert json.loads((tmp_path / "plan.json").read_text())["stages"][0]["share"] == 100 / 450
    routes = rollout(tmp_path).json["routes"]
    assert {name for name, model in routes.items() if model == "new-2"} == {"es", "fr"}


async def test_a_plan_that_changed_behind_the_screen_is_not_signed(tmp_path):
    async with opened(one_collapsed(tmp_path), view="rollout") as user:
        assert rollout(tmp_path, "--move", "en", "--move", "es", "--signer", "other").code == 0
        ledger = (tmp_path / "requal.ledger").read_bytes()
        await user.press("s")
        user.app.screen.query_one("#signer").value = "release-owner"
        await user.press("enter")
        assert "has changed since it was shown" in user.prose
    assert (tmp_path / "requal.ledger").read_bytes() == ledger


async def test_the_tab_says_why_it_does_not_apply(tmp_path):
    async with opened(draft()) as user:
        await user.press("5")
        assert "sealed" in user.toasts[-1]
    async with opened(frozen(tmp_path, *runs(de=COLLAPSED), WATCHED)) as user:
        await user.press("5")
        assert "no stages" in user.toasts[-1] and "what can move" not in user.text


async def test_the_retuned_run_is_a_key_away_and_takes_all_the_traffic(tmp_path):
    async with opened(copy_sample("staged", tmp_path), demo=True) as user:
        await user.press("f", "enter")
        await user.click("try retuned")
        assert "the ledger records it" in user.line("judge retuned")
        await user.press("enter")
        assert "Fixed: billing" in user.prose and "returns fell 8.0 points" in user.prose
        await user.press("5")
        assert "✓ 100% of the traffic can move" in user.text


@pytest.mark.parametrize("name", ["candidate", "good"])
async def test_enter_opens_the_candidate_whose_blocker_it_is_and_b_changes_axis(tmp_path, name):
    """With none named "candidate", they are judged together."""
    old, new = runs(**{"[/]de": COLLAPSED}, en=EQUAL, es=EQUAL, fr=EQUAL)
    old, new = ([row | {"tier": "ab"[i % 2]} for i, row in enumerate(run)] for run in (old, new))
    write(tmp_path / "bad.jsonl", [row | {"model": "bad-3", "passed": False} for row in new])
    studies.draft(tmp_path, old, new, WATCHED, 'bad = "bad.jsonl"\n', by='["lang", "tier"]')
    studies.edit(tmp_path / "requal.toml", "candidate =", f"{name} =")
    Study(tmp_path).freeze("release-owner")
    async with opened(tmp_path) as user:
        await user.command("judge bad")
        assert user.app.session.candidate == "bad"
        await user.press("5", "i", "escape")
        assert "→ new-2" in user.line("● en") and "hold" in user.line("○ [/]de")
        await user.press("enter")
        assert user.app.session.candidate == name
        if name == "candidate":  # it is loaded, and opens on its slices
            await user.press("5", "enter")
        assert user.app.view == "pairs"
        assert user.app.selection.slice.name == "[/]de"
        await user.press("5", "b")
        assert "By tier" in user.text and "Nothing can move" in user.text


async def test_a_blocker_that_only_lacks_evidence_opens_the_planner(tmp_path):
    gate = WATCHED.replace("alarm_only = true\n", "")
    frozen(tmp_path, *runs(de=FEW, en=(2400, 15, 15, 30)), gate)
    async with opened(tmp_path, view="rollout") as user:
        await user.press("down", "enter")
        assert user.app.view == "planner" and "de" in user.line("▌")
