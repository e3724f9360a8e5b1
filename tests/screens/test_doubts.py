from requal_tui.config.settings import Settings
from requal_tui.study.study import Study
from tests.screens.driving import opened
from tests.screens.runs import write_run
from tests.studies import draft as write_study
from tests.studies import runs


def two(folder, old, new):
    sides = {"incumbent": "old.jsonl", "candidate": "new.jsonl"}
    for name, rows in zip(sides.values(), (old, new), strict=True):
        write_run(folder / name, rows)
    return Settings(sides, folder)


async def test_a_doubt_stands_under_the_verdict(tmp_path):
    folder = write_study(tmp_path, *runs(de=(95, 0, 0, 5)), "[aggregate]\nmax_regression = 0.1\n")
    (folder / "out").mkdir()
    (folder / "new.jsonl").rename(folder / "out/new.jsonl")
    (folder / "out/rest.xlsx").write_bytes(b"PK")
    settings = folder / "requal.toml"
    settings.write_text(settings.read_text().replace("new.jsonl", "out"))
    Study(folder).freeze("release-owner")
    async with opened(folder) as user:
        assert "INCONCLUSIVE" in user.lines[0] and "Blocks a pass: out/rest.xlsx" in user.lines[2]
        await user.press("!")
        assert user.line("save it") and user.line("▌Go on with these settings")
    async with opened(Settings({"incumbent": "old.jsonl", "candidate": "out"}, folder)) as user:
        assert "no gate" in user.lines[0] and "In doubt: out/rest.xlsx" in user.lines[2]


async def test_the_user_chooses_which_outcome_is_good(tmp_path):
    old, new = ([{"id": f"q{i}", "leaked": i < n} for i in range(20)] for n in (2, 12))
    async with opened(two(tmp_path, old, new)) as user:
        assert user.line("▌If leaked is good when false → pass when: leaked = false")
        await user.press("enter")
        assert "−50.0" in user.line("▼ all")


async def test_an_encoding_is_asked_for_in_the_dialog(tmp_path):
    for name in ("old.csv", "new.csv"):
        (tmp_path / name).write_bytes("id,passed,city\na,1,北京\nb,0,上海\n".encode("gbk"))
    sides = {"incumbent": "old.csv", "candidate": "new.csv"}
    async with opened(Settings(sides, tmp_path, by=("city",))) as user:
        assert user.line("old.csv:2: not UTF-8")
        await user.press("enter", "g", "b", "k", "enter", "enter")
        assert "no gate" in user.lines[0] and user.line("北京")


async def test_a_question_is_answered_in_the_dialog_or_in_the_study(tmp_path):
    old, new = (
        [{"id": f"q{i}", "lang": "en", "checks": {"toxicity": level}} for i in range(20)]
        for level in (0.1, 0.4)
    )
    async with opened(two(tmp_path, old, new)) as user:
        assert user.line("▌If a low toxicity is good → lower is better: toxicity")
        await user.press("enter")
        assert "−30.0" in user.line("▼ all")
    async with opened(write_study(tmp_path, old, new, "[aggregate]\nmin_score = 0.5\n")) as user:
        assert "Needs an answer" in user.lines[2]
        await user.press("!", "enter")
        assert "Needs an answer" not in user.text
    assert Study(tmp_path).settings().reading.lower_is_better == ("toxicity",)


async def test_a_frozen_study_is_answered_by_a_signed_amendment(tmp_path):
    old, new = (
        [{"id": i, "lang": "en", "input": f"{word} {i}", "passed": i < good} for i in range(40)]
        for word, good in (("Add", 40), ("Sum", 10))
    )
    study = Study(write_study(tmp_path, old, new, "[aggregate]\nmax_regression = 0.1\n"))
    study.freeze("release-owner")
    before = (tmp_path / "requal.toml").read_bytes()
    async with opened(tmp_path) as user:
        assert user.line("▌If the inputs differ by design → prompts differ")
        assert "Sum 0" not in user.text
        await user.press("enter", "backspace", "enter")
        assert "blank" in user.toasts[0] and (tmp_path / "requal.toml").read_bytes() == before
        await user.press("!", "enter")
        await user.type("owner")
        await user.press("enter")
        assert "FAIL" in user.lines[0]
    amended = study.history().entries[1]
    assert (amended.kind, amended.signer) == ("amend", "owner")


async def test_another_way_to_find_the_answer_takes_the_place_of_an_exact_match(tmp_path):
    rows = [{"id": i, "lang": "en", "output": w, "expected": w} for i, w in enumerate("xy" * 20)]
    folder = write_study(tmp_path, rows, rows, "[aggregate]\nmin_score = 0.5\n")
    with (folder / "requal.toml").open("a") as file:
        file.write('\n[requirements]\ncorrect = { kind = "equals_expected" }\n')
    async with opened(folder) as user:
        await user.press("!", "home", "down", "enter")
        await user.type("ignoring case")
        await user.press("enter", "enter")
    tables = Study(folder).settings().requirements.tables
    assert tables == {"correct": {"kind": "equals_expected", "ignore_case": True}}


async def test_a_switch_and_a_list_are_set_among_the_other_settings(tmp_path):
    rows = [{"id": f"q{i}", "passed": i < 15, "kind": "ab"[i % 2]} for i in range(20)]
    async with opened(two(tmp_path, rows, rows), size=(80, 40)) as user:
        await user.press("!", "pagedown")
        await user.click(" repeats ")
        await user.press("enter", "enter", "pagedown", "pagedown")
        assert "yes" in user.line(" repeats ")
        await user.click(" where ")
        assert user.line("Read only the rows") and user.line("semicolon")
        await user.press("enter")
        await user.type("kind = a; id != q0")
        await user.press("enter", "enter")
        reading = user.app.session.settings.reading
        assert (reading.repeats, reading.where) == (True, ("kind = a", "id != q0"))
