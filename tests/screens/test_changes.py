from requal_tui.config.options import settings_from
from tests.behaviour.test_changes import FENCED, OLD, rows
from tests.screens.driving import judged, opened
from tests.studies import requal, write


async def test_outputs_alone_open_on_changes_and_one_key_writes_the_rule(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usage = {"latency_ms": 800, "cost": 0.003}
    hostile = (output + "[/]\x1b[2J" for output in FENCED)
    write(tmp_path / "old.jsonl", [row | usage for row in rows(OLD)])
    write(tmp_path / "new.jsonl", [row | usage for row in rows(hostile)])
    runs = {"incumbent": "old.jsonl", "candidate": "new.jsonl"}
    async with opened(settings_from(runs, {})) as user:
        assert "Quality was not measured" in user.prose
        user.sees("pairs_no_scores")
        assert "0→75%" in user.line("code fences  ") and "1 of 30" in user.text
        assert r"```[/]\x1b[2J" in user.text
        assert user.line("most changed first").split()[3] == "40"
        await user.press("2", "enter")
        assert "800 ms" in user.text and "3.00" in user.text
        await user.press("3", "plus")
        assert "no_code_fence is in rules.toml" in user.prose
        await user.press("y", "3")
        assert "[▼ 30 worse]" in user.text
    ran = requal("compare", *runs.values(), "--requirements", "rules.toml", "--format", "json")
    assert ran.cells("no_code_fence") == [10, 30, 0, 0]


async def test_a_frozen_study_is_never_edited():
    session = judged("invoices")
    folder = session.study.folder
    before = (folder / "requal.toml").read_bytes()
    async with opened(session, view="pairs", size=(140, 40)) as user:
        await user.click("▾ Changes")
        await user.press("down", "plus")
        assert "The frozen study is unchanged" in user.toasts[-1]
    rules = folder / "rules.toml"
    written = rules.read_text()
    rules.unlink()
    assert '= "de_invoices"' in written
    assert (folder / "requal.toml").read_bytes() == before


async def test_each_move_between_labels_is_listed_with_its_whole_names(tmp_path):
    names = [f"department_{n}" for n in range(8)]
    old = [{"id": f"q{n}", "output": names[n % 8]} for n in range(400)]
    new = [row if n % 5 else row | {"output": names[0]} for n, row in enumerate(old)]
    runs = {
        "incumbent": write(tmp_path / "a.jsonl", old),
        "candidate": write(tmp_path / "b.jsonl", new),
    }
    async with opened(settings_from({k: str(v) for k, v in runs.items()}, {})) as user:
        await user.press("L")
        for name in names[1:]:
            assert f"{name} → department_0: 10 of 50" in user.text
        assert "department_0 →" not in user.text
