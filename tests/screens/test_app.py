import asyncio
import threading

from requal_tui.config.settings import Settings
from requal_tui.screens.app import RequalApp
from requal_tui.screens.shell.loading import Request
from requal_tui.study import suite
from requal_tui.study.scaffold import create_study
from requal_tui.study.study import Study
from tests.screens.driving import User, judged, opened
from tests.screens.runs import two_runs, write_run
from tests.studies import draft as write_study
from tests.studies import runs, write


async def test_a_frozen_study_says_what_keeps_it_from_a_verdict_until_it_is_mended(tmp_path):
    study = create_study(tmp_path, two_runs(tmp_path, by=()))
    study.freeze("release-owner")
    (tmp_path / "new.jsonl").rename(tmp_path / "away.jsonl")
    gate = (tmp_path / "gate.toml").read_text()

    async with opened(tmp_path, size=(120, 30)) as user:
        assert user.app.view == "gate" and "NOT JUDGED" in user.lines[0]
        assert "no such file" in user.prose

        (tmp_path / "away.jsonl").rename(tmp_path / "new.jsonl")
        await user.press("ctrl+r", "2")
        assert "✗ FAIL" in user.lines[0] and "no such file" not in user.prose

        (tmp_path / "gate.toml").write_text(gate.replace("= 0.02", "= 0.5"))
        await user.press("ctrl+r")
        assert "changed since the freeze" in user.prose and "FAIL" not in user.text

        study.amend("release-owner", "a looser limit")
        await user.press("ctrl+r")
        assert "✓ PASS: at most 50 points worse (as amended; originally FAIL)" in user.text

        (tmp_path / "old.jsonl").write_text("")
        await user.press("ctrl+r")
        assert "old.jsonl" in user.prose and user.line("▌  Try again") and "PASS" not in user.text


async def test_a_load_shows_its_step_and_can_be_cancelled(tmp_path, monkeypatch):
    reading, released, compared = threading.Event(), threading.Event(), []
    once_read, compare = suite.sharing_inputs, suite.compare

    def held(*runs):
        reading.set()
        released.wait(60)
        return once_read(*runs)

    monkeypatch.setattr(suite, "sharing_inputs", held)
    monkeypatch.setattr(suite, "compare", lambda *given: compared.append(1) or compare(*given))
    app = RequalApp(Request(two_runs(tmp_path)))
    async with app.run_test() as pilot:
        user = User(app, pilot)
        assert await asyncio.to_thread(reading.wait, 60)
        await pilot.pause()
        await pilot.pause()
        assert "Reading the candidate…" in user.text
        await user.press("escape")
        assert "Loading was cancelled." in user.text
        released.set()
        await user.press("enter")
        assert user.line("▼ law score")
    assert len(compared) == 1


async def test_a_further_look_is_spent_only_when_it_is_agreed_to(tmp_path):
    old, new = runs(de=(83, 5, 5, 7))
    gate = "looks = 3\n[aggregate]\nmax_regression = 0.02\n"
    study = Study(write_study(tmp_path, old, new, gate))
    study.freeze("release-owner")

    def looks():
        return [entry.look for entry in study.history().judged]

    async with opened(tmp_path, view="gate") as user:
        write(tmp_path / "new.jsonl", runs(de=(58, 30, 5, 7))[1])
        await user.press("s", "o", "k", "enter")
        assert "has not been judged" in user.prose and looks() == [1]

        await user.press("escape", "ctrl+r")
        assert "spends look 2 of 3" in user.prose
        await user.press("enter", "2")
        assert "NOT JUDGED" in user.lines[0] and "88.0" in user.text and "63.0" not in user.text
        assert looks() == [1]

        await user.press("ctrl+r", "y")
        assert "−25.0" in user.line("✗ all") and looks() == [1, 2]
        await user.press("ctrl+r")
        assert "Spend a look" not in user.text and looks() == [1, 2]


async def test_a_file_of_three_models_asks_for_the_incumbent_and_quitting_asks_about_notes(
    tmp_path,
):
    rows = [
        {"id": f"q{i}", "model": model, "passed": i < good}
        for model, good in (("a", 10), ("b", 6), ("c", 3))
        for i in range(10)
    ]
    file = write_run(tmp_path / "all.jsonl", rows)
    async with opened(Settings({"incumbent": file}, tmp_path), size=(40, 12)) as user:
        await user.press("down", "enter")
        assert "b → 2 candidates" in user.text
        await user.press("down", "enter")
        assert "b → c" in user.text and "−30.0" in user.line(" all ")
        assert user.lines[1].split()[:6] == ["1", "2", "Slices", "3", "4", "5"]
        assert user.lines[-1].split()[-4:] == ["?", "Help", "q", "Quit"]

        await user.press("3", "x")
        await user.click("q Quit")
        assert "1 note" in user.text
        await user.press("enter")
        assert user.app.return_code is None and "⚑" in user.text
        await user.pilot.press("q", "y")
        assert user.app.return_code == 0


async def test_the_palette_reaches_slices_themes_and_the_actions_of_other_screens():
    async with opened(judged(), view="gate") as user:
        await user.command("slices: copy")
        assert user.app.clipboard.startswith("de_invoices: 70.8%")
        await user.command("slice handwritten")
        assert user.line("▌· handwritten")
        await user.command("light")
        assert not user.app.current_theme.dark
        await user.press("question_mark")
        assert "^r Reload" in user.text and "^s" not in user.text and "Next cand" not in user.text
        await user.press("pagedown")
        assert "detectable drop, before the freeze" in user.prose


async def test_a_long_verdict_has_a_line_of_its_own_and_a_review_hides_it():
    async with opened(judged("lenient"), view="pairs") as user:
        title = user.app.session.settings.name
        assert user.lines[0].startswith(f" {title} · ") and user.lines[0].endswith("INCONCLUSIVE")
        assert user.lines[2] == " ? INCONCLUSIVE, on people's labels"
        await user.resize(140, 40)
        assert user.text.count("INCONCLUSIVE") == 1 and "on people's labels" in user.lines[0]
        await user.resize(80, 24)
        await user.press("v")
        assert "INCONCLUSIVE" not in user.text
