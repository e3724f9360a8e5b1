from requal_tui.candidates.naming import named
from requal_tui.config.settings import Settings
from tests.candidates.runs import frozen_study, run, saved, usual
from tests.screens.driving import opened


async def test_several_runs_open_on_the_candidates_and_enter_opens_one(tmp_path):
    runs = usual()
    runs["[red]broken"] = runs.pop("broken")
    old, *new = map(str, saved(tmp_path, runs))
    async with opened(Settings({"incumbent": old, **named(new)})) as user:
        assert "Can we switch? Recommended: thrifty, because" in user.prose
        assert "not a pass" in user.prose
        user.sees("candidates_no_gate")
        await user.press("i")
        assert "[red]broken: The score fell 15.0 points" in user.prose
        assert "thrifty: Nothing got clearly worse." in user.prose
        await user.press("escape")
        assert "+5.5" in user.line("▌A thrifty") and "−60%" in user.line("▌A thrifty")
        assert "de ▼−30.0" in user.line("C [red]broken")
        assert "score against cost" in user.text
        await user.press("end", "enter")
        assert user.app.view == "slices" and "90.0 → 60.0%" in user.line("▼ de score")
        await user.press("ctrl+r")
        assert "90.0 → 60.0%" in user.line("▼ de score")
        await user.press("escape")
        assert user.line("▌C [red]broken")


async def test_a_study_shows_each_verdict_and_signs_for_the_one_that_is_open(tmp_path):
    async with opened(frozen_study(tmp_path, usual())) as user:
        assert user.lines[2] == " ✓ PASS: 2 of 3 candidates passed"
        assert user.line("C broken").endswith("✗ FAIL")
        await user.press("end", "enter")
        assert "FAIL" in user.lines[0] and user.app.session.candidate == "broken"
        await user.press("3", "right_square_bracket")
        assert (user.app.view, user.app.session.candidate) == ("pairs", "thrifty")
        await user.press("left_square_bracket", "escape")
        assert (user.app.view, user.app.session.candidate) == ("slices", "broken")
        await user.press("escape")
        assert user.app.view == "candidates"


async def test_a_qualified_pass_is_amber_over_the_table_and_in_its_row(tmp_path):
    runs = usual()
    runs["level"] = run("level", range(2, 42), 0.01)  # level, so a limit of 0 stays open
    gate = "[aggregate]\nmax_regression = 0.04\n"
    gate += "[per_slice.de]\nmax_regression = 0\nalarm_only = true\n"
    async with opened(frozen_study(tmp_path, runs, gate)) as user:
        assert user.lines[2].endswith("PASS: 3 of 4 candidates passed, 1 with a qualification")
        colour = user.app.screen.get_style_at(77, 0).color.get_truecolor().hex
        assert colour == user.app.current_theme.warning
        assert user.line("C level").endswith("✓ PASS, qualified")
        assert user.line("A thrifty").endswith("✓ PASS")
        await user.press("down", "down")
        assert user.prose.count("without evidence on de") == 1


async def test_the_grid_is_headed_by_letters_where_a_name_would_be_cut(tmp_path):
    runs = {f"model-of-2027-{name}": rows for name, rows in usual().items() if name != "old"}
    old, *new = map(str, saved(tmp_path, {"old": usual()["old"], **runs}))
    async with opened(Settings({"incumbent": old, **named(new)})) as user:
        assert user.line("slice ‹1/3›").split("›")[1].split() == ["A", "B", "C"]
        assert user.line("▌A model-of-2027")


async def test_long_names_that_begin_alike_show_what_sets_them_apart(tmp_path):
    runs = usual()
    runs = {"old": runs.pop("old")} | {f"support-tuned-on-tickets-{n}": runs[n] for n in runs}
    old, *new = map(str, saved(tmp_path, runs))
    async with opened(Settings({"incumbent": old, **named(new)})) as user:
        assert "de ▼−30.0" in user.line("C …broken")
