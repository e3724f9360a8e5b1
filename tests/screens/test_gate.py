from requal_tui.config.settings import Settings
from requal_tui.gate.criteria import expand
from requal_tui.study.scaffold import create_study
from requal_tui.study.study import Study
from tests.screens.driving import draft, judged, opened
from tests.studies import draft as write_study
from tests.studies import edit, read, runs, write

GATE = """\
[aggregate]
max_regression = 0.05  # agreed with support

[per_slice.default]
max_regression = 0.02
"""
HOSTILE = "[/red]\x1b[2J"


def study(folder, gate=GATE, settings="", *, frozen=False, **tables):
    tables = tables or {"de": (166, 50, 4, 20), "en": (850, 10, 90, 50), "fr": (83, 5, 5, 7)}
    made = Study(write_study(folder, *runs(**tables), gate, settings))
    if frozen:
        made.freeze("release-owner")
    return made


async def go_to(user, words):
    await user.press("slash")
    await user.type(words)
    await user.press("enter")


async def test_the_draft_shows_each_limit_with_its_chance_at_every_size():
    async with opened(draft("invoices")) as user:
        user.sees("gate_draft")
        # The sample's incumbent passes 2,058 of 2,400, under the gate's 86%.
        assert "85.8%" in user.line("total score") and "better model" in user.line("total score")
        assert "This gate demands a better model than the one in use, in 2 limits." in user.text
        await user.press("up", "enter")
        assert "▸ Quality (9)" in user.text and "≥ 86%" not in user.text
        await go_to(user, "medical drop")
        assert "▌  medical drop" in user.text
        await user.resize(140, 40)
        user.sees("gate_draft_wide")
        await user.resize(40, 12)
        await user.press("f")
        assert "Signer" in user.text


async def test_a_limit_is_typed_on_its_row_and_saved_with_the_comments(tmp_path):
    made = study(tmp_path)
    async with opened(tmp_path) as user:
        await user.press("down", "enter")
        assert " 15% " in user.line("▌  de")
        await user.type("150")
        await user.press("enter")
        assert "150% is more than 100%" in user.text and " 150 " in user.line("▌  de")
        await user.press("backspace")
        assert "15 points, for this slice only" in user.text and ">99%" in user.line("▌  de")
        await user.press("backspace", "backspace", *"0.0")
        assert "demands a better model" in user.text and " 0.0 " in user.line("▌  de")
        await user.press("escape")
        assert "2 pt" in user.line("▌  de") and (tmp_path / "gate.toml").read_text() == GATE

        await user.press("enter", "7", "enter", "down", "enter", "4", "tab", "enter", "W")
        assert "7 pt" in user.line(" de ") and "4 pt" in user.line(" fr ")
        assert "watched only" in user.line("▌  en")
    assert made.gate().values == {
        ("aggregate", "max_regression"): 0.05,
        ("per_slice", "default", "max_regression"): 0.04,
        ("per_slice", "de", "max_regression"): 0.07,
        ("per_slice", "en", "alarm_only"): True,
    }
    assert "# agreed with support" in (tmp_path / "gate.toml").read_text()


async def test_the_drop_slides_and_takes_only_its_own_limits_along(tmp_path):
    gate = GATE.replace("0.05", "0.02") + "[per_slice.fr]\nmax_regression = 0.02\n"
    made = study(tmp_path, gate)
    async with opened(tmp_path) as user:
        before = user.line("An equal model passes")
        await user.press("right", "right", "right")
        assert "5 points" in user.line("live with") and user.line("An equal model passes") != before
        assert list(made.gate().values.values()) == [0.05, 0.05, 0.02]
        await user.press("u")
        assert (tmp_path / "gate.toml").read_text() == gate


async def test_the_slices_that_are_least_likely_to_pass_are_not_folded_away(tmp_path):
    large = {f"a{n:02}": (360, 0, 0, 40) for n in range(16)}
    study(tmp_path, GATE.replace("0.02", "0.1"), **large, tiny=(18, 0, 0, 2))
    async with opened(tmp_path) as user:
        assert "tiny drop" in user.text and ">99%" in user.line("more slices")


async def test_limits_looks_and_the_mix_can_be_added_removed_and_undone(tmp_path):
    made = study(tmp_path, settings="[mixes.live.lang]\nde = 1\nen = 1\nfr = 1\n")
    async with opened(tmp_path) as user:
        await user.press("plus", "enter")
        await user.type("least")
        await user.press("enter", "8", "0", "enter")
        assert "≥ 80%" in user.line("▌  total score")
        await user.press("minus")
        assert ("aggregate", "min_score") not in made.gate().values
        await user.press("u", "end", "enter", "end", "enter", "down", "enter")
        await user.press("up", "enter", "3", "enter")
        gate = made.gate()
        assert (gate.values["aggregate", "min_score"], gate.mix, gate.looks) == (0.8, "live", 3)
        assert "~" in user.line("total drop")
        await user.press("enter", *"any", "enter")
        assert made.gate().looks == "any"


async def test_the_cost_cap_is_typed_as_an_amount_and_moves_the_forecast(tmp_path):
    old, new = ([row | {"cost": 0.002} for row in rows] for rows in runs(en=(99, 0, 1, 0)))
    made = Study(write_study(tmp_path, old, new, "[cost]\nmax_increase_per_request = 0.1\n"))
    async with opened(tmp_path) as user:
        await go_to(user, "cap")
        assert "default" in user.line("▌  cost") and "the cap is 0.02 (ten times" in user.prose
        assert "<1%" in user.line("cost rise")
        await user.press("enter")
        await user.type("0.005")
        await user.press("enter")
        assert made.gate().cost_cap == 0.005 and ">99%" in user.line("cost rise")
        await user.press("enter", "backspace", "enter")
        assert made.gate().cost_cap is None


async def test_a_fit_is_applied_only_when_it_is_taken(tmp_path):
    made = study(tmp_path)
    async with opened(tmp_path) as user:
        await user.press("F")
        user.sees("gate_fit")
        await user.press("escape")
        assert (tmp_path / "gate.toml").read_text() == GATE
        await user.press("F", "enter")
    assert [c.alarm_only for c in expand(made.gate(), made.baseline()) if c.slice.name == "fr"] == [
        True
    ]
    assert made.gate().values["aggregate", "max_regression"] == 0.05


async def test_a_new_study_opens_on_its_limits_and_a_fit_pools_tiny_slices(tmp_path):
    old, _ = runs(de=(166, 10, 10, 20), fr=(4, 0, 0, 1), it=(5, 0, 0, 1))
    write(tmp_path / "old.jsonl", old)
    made = create_study(tmp_path / "s", Settings({"incumbent": "old.jsonl"}, tmp_path))
    drafted = made.gate().values
    async with opened(made.folder) as user:
        assert "2 points" in user.line("live with") and made.gate().values == drafted
        await user.press(*["right"] * 5, "F", "enter")
        assert "fr+it" in user.text
    # 185 of 217 pass, so Wilson's interval starts at 79.9%; less 7 points, rounded down.
    assert made.gate().values["aggregate", "max_regression"] == 0.07
    assert made.gate().values["aggregate", "rollback_below"] == 0.72


async def test_one_signature_covers_all_that_is_undecided(tmp_path):
    made = study(tmp_path, frozen=True, de=(80, 5, 5, 10), fr=(83, 5, 5, 7))
    async with opened(tmp_path, view="gate") as user:
        await user.press("s")
        assert "de: score" in user.line("▌") and "Sign for which?" in user.text
        await user.press("down", "enter")
        assert "fr: score" in user.text and "de: score" not in user.text
        assert "stays INCONCLUSIVE, with 1 other undecided" in user.text
        await user.press("escape", "s", "down", "down", "enter")
        assert "2 undecided limits" in user.text and "The verdict becomes a PASS" in user.text
        await user.press(*"due", "tab", *"me", "enter", "e", "right", "s")
        assert " me " in user.line("Signer")
    assert made.check().verdict == "pass"


async def test_under_a_fail_what_is_undecided_is_signed_and_the_fail_stays(tmp_path):
    made = study(tmp_path, frozen=True)
    async with opened(tmp_path, view="gate", demo=True) as user:
        await user.press("s")
        user.sees("gate_sign")
        await user.press("o", "k", "enter")
        assert "? signed" in user.line("fr drop")
    assert made.check().verdict == "fail" and made.history().entries[-1].reason == "ok"


async def test_the_candidate_opens_only_after_the_warnings_and_the_freeze(tmp_path):
    made = study(tmp_path, de=(166, 50, 4, 20), **{HOSTILE: (83, 5, 5, 7)})
    hidden = (tmp_path / "new.jsonl").rename(tmp_path / "elsewhere")
    (tmp_path / "new.jsonl").write_text("not a run")
    async with opened(tmp_path, demo=True) as user:
        assert "Press f, then Enter" in user.prose and r"[/red]\x1b[2J" in user.text
        await user.press("f")
        user.sees("gate_freeze")
        edit(tmp_path / "gate.toml", "0.05", "0.5")
        await user.press("enter")
        assert "has changed since" in user.prose and not made.history().frozen
        edit(tmp_path / "gate.toml", "0.5", "0.05")
        hidden.replace(tmp_path / "new.jsonl")
        await user.press("enter")
        assert (user.app.view, made.history().entries[0].signer) == ("slices", "demo")
        assert "FAIL" in user.lines[0]


async def test_a_frozen_gate_shows_verdicts_and_the_ledger_and_drills_down():
    async with opened(judged("invoices"), view="gate") as user:
        user.sees("gate_judged")
        row = user.line("▌  de_invoices")
        assert "fell 19.2" in row and "[−25.0, −13.9]" in row and "✗ broken" in row
        await go_to(user, "medical drop")
        await user.press("enter")
        assert (user.app.view, user.app.selection.slice.name) == ("slices", "medical")
        await user.press("escape")
        assert "? undecided" in user.line("▌  medical")
        await user.press("end")
        assert "release-owner: frozen" in user.text


async def test_an_amendment_is_written_only_when_signed_and_both_verdicts_stay(tmp_path):
    made = study(tmp_path, frozen=True)
    async with opened(tmp_path, view="gate") as user:
        await user.press("e", "enter", "3", "0", "enter")
        assert "30 pt *" in user.line("▌  de") and "Measured" in user.prose
        await user.press("q")
        assert "1 unsigned change to the gate" in user.prose
        await user.press("n", "escape", "y")
        assert "broken" in user.line("▌  de") and (tmp_path / "gate.toml").read_text() == GATE

        await user.press("e", "enter", "3", "0", "enter", "s", "enter")
        assert "de: score drops at most 30 points (was 2 points)" in user.text
        assert "max_regression" not in user.text and "needs a reason" in user.text
        assert (tmp_path / "gate.toml").read_text() == GATE
        await user.press("o", "k", "enter")
        assert "INCONCLUSIVE (as amended; originally FAIL)" in user.prose

        await user.press("s", "o", "k", "enter")
        assert "? signed" in user.line("▌  fr ")
        assert "PASS: at most 5 points worse, without evidence on fr" in user.text
        await user.press("M", "down", "enter", "o", "k", "enter")
        assert "✓ pass" in user.line("fr+en drop")
    acts = [event.kind for event in made.history().entries if event.reason == "ok"]
    assert acts == ["amend", "accept", "merge"]


async def test_changes_in_the_files_are_signed_with_their_flipped_items(tmp_path):
    made = study(tmp_path, settings="[holdout]\nshare = 0.01\nseed = 1\n", frozen=True)
    made.check()
    first, *rest = read(tmp_path / "old.jsonl")
    write(tmp_path / "old.jsonl", [first | {"passed": False}, *rest])
    async with opened(tmp_path) as user:
        assert "press s to sign" in user.prose
        await user.press("s", "o", "k", "enter")
        assert "Items rescored" in user.text and "de-0" in user.text
        await user.press("enter", "R", "o", "k", "enter")
        assert made.history().revealed and "Reveal" not in user.lines[-1]


async def test_two_runs_have_no_gate_and_are_offered_a_study(tmp_path):
    old, new = runs(de=(20, 2, 2, 2))
    files = {
        "incumbent": write(tmp_path / "a.jsonl", old),
        "candidate": write(tmp_path / "b.jsonl", new),
    }
    async with opened(Settings({k: str(v) for k, v in files.items()}), view="gate") as user:
        assert user.app.view == "slices" and user.lines[1].startswith(" 1 Gate  2 Slices")
        assert "^s set limits" in user.prose


async def test_sliding_loosens_no_tighter_limit_and_sliding_back_restores_it(tmp_path):
    made = study(tmp_path)
    async with opened(tmp_path) as user:
        await user.press("right")
        assert list(made.gate().values.values()) == [0.06, 0.02]
        await user.press(*["left"] * 5)
        assert list(made.gate().values.values()) == [0.01, 0.01]
        await user.press(*["right"] * 4)
    assert (tmp_path / "gate.toml").read_text() == GATE


async def test_unsigned_edits_outlive_a_reload_and_are_never_lost_unasked(tmp_path):
    study(tmp_path, frozen=True)
    async with opened(tmp_path, view="gate") as user:
        await user.press("e", "right", "ctrl+r")
        assert "6 pt *" in user.line("total drop")
        edit(tmp_path / "requal.toml", "[runs]", "[runs")
        await user.press("ctrl+r")
        assert "You would lose 1 unsigned change" in user.text
        await user.press("n")
        edit(tmp_path / "requal.toml", "[runs", "[runs]")
        await user.press("ctrl+o")
        user.app.open(user.app.request)
        await user.settle()
        assert "You would lose 1 unsigned change" in user.text
        await user.press("y", "1")
        assert "✓ pass" in user.line("total drop") and "≤ 5 pt" in user.line("total drop")


async def test_unsigned_edits_outlive_a_reload_of_a_broken_gate(tmp_path):
    study(tmp_path, frozen=True)
    async with opened(tmp_path, view="gate") as user:
        await user.press("e", "right")
        edit(tmp_path / "gate.toml", "[aggregate]", "[aggregate")
        await user.press("ctrl+r")
        edit(tmp_path / "gate.toml", "[aggregate", "[aggregate]")
        await user.press("ctrl+r")
        assert "6 pt *" in user.line("total drop")
