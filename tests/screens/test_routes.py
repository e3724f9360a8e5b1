from dataclasses import replace

from requal_tui.screens.routes import ROUTES
from tests.screens.driving import opened
from tests.screens.runs import two_runs


async def test_a_screen_has_its_tab_key_help_and_commands_only_where_it_applies(
    tmp_path, monkeypatch
):
    def few_items(session):
        return session.baseline.items.height < 120

    async def mentions():
        tab = "4 Planner" in user.lines[1]
        await user.press("question_mark", "end")
        in_help = "Go to Planner" in user.text
        await user.press("escape", "ctrl+p")
        commands = [choice.label for choice in user.app.screen.choices]
        await user.press("escape", "4")
        went = user.app.view == "planner"
        await user.press("1")
        in_palette = "Go to Planner" in commands, any(c.startswith("Planner:") for c in commands)
        return {tab, in_help, *in_palette, went}

    monkeypatch.setitem(ROUTES, "planner", replace(ROUTES["planner"], applies=few_items))
    settings, old = two_runs(tmp_path, by=()), tmp_path / "old.jsonl"
    whole = old.read_text()
    old.write_text("".join(whole.splitlines(keepends=True)[:117]))
    async with opened(settings) as user:
        assert await mentions() == {True}
        old.write_text(whole)
        await user.press("4", "ctrl+r")
        assert user.app.view == "slices"
        assert await mentions() == {False}
