import csv
import json
from contextlib import nullcontext

import pytest
from rich.cells import cell_len

from requal_tui.comparison.results import WHOLE
from requal_tui.config.reading import Reading
from requal_tui.config.settings import Holdout, Settings
from requal_tui.screens.pairs import screen as item_files
from requal_tui.screens.pairs.item_view import Caption, Layout
from requal_tui.screens.session import Selection
from requal_tui.study.scaffold import create_study
from requal_tui.triage.diff.lines import unified
from requal_tui.triage.items.details import Answer, Detail, Fault, diff
from requal_tui.triage.items.tree import findings_of
from requal_tui.triage.notes import Notebook, OnItem
from tests.screens.driving import judged, opened
from tests.shared_data import SHARED, needs_shared
from tests.studies import write
from tests.triage.runs import code_fences, written


async def test_enter_on_the_german_slice_shows_the_first_output_of_its_cause():
    async with opened(judged()) as user:
        await user.press("enter")
        user.sees("pairs_cause")
        assert user.line("worse]").split()[1:12:3] == ["50", "4", "both", "both"]
        assert "166 both pass   20 both fail" in user.text and "McNemar p = 3.8e-11" in user.text
        assert user.line("  DD.MM.YYYY  ").split()[1] == "0→38"
        year, month, day = user.line('−    "date"').split('"')[3].split("-")
        assert user.line('+✗   "date"').split('"')[3] == f"{day}.{month}.{year}"
        assert f"{day}.{month}.{year}" in user.line("▌")
        pane = user.app.screen.item_view.region
        assert pane.area >= 80 * 24 / 2
        await user.resize(140, 40)
        user.sees("pairs_wide")


async def test_the_cells_and_the_filter_narrow_the_tree():
    async with opened(judged()) as user:
        await user.press("enter", "right")
        assert "[▲ 4 better]" in user.text and "All 4 better" in user.text
        await user.click("166")
        assert "1 of 166" in user.text
        await user.press("left", "left", "slash")
        await user.paste("cel:x")  # typed, "cel" would be a filter of its own on the way
        assert 'did you mean "cell"?' in user.prose
        await user.resize(100, 30)  # what was listed stays, under its own name
        assert "All 50 worse" in user.text and "McNemar" in user.text
        await user.press("escape", "slash")
        await user.type("```")
        await user.press("enter")
        assert "3 of 50 worse" in user.text and "DD.MM.YYYY" not in user.text
        await user.press("escape")
        assert "1 of 38" in user.text


async def test_a_cause_opens_to_all_its_items_and_an_item_to_the_full_screen():
    async with opened(judged()) as user:
        await user.press("enter", "down", "down", "down", "enter")
        assert "4 of 38" in user.text and "35 more" not in user.text
        await user.press("enter", "n")
        assert "5 of 38" in user.text and "▌" not in user.text
        await user.press("escape", "home", "down", "y")
        assert user.app.clipboard.startswith("38 answers wrote dates as DD.MM.YYYY, up from 0")
        await user.press("i")
        assert "The chosen row" in user.text and "all de_invoices." in user.text


async def test_the_same_item_is_shown_again_after_a_reload(tmp_path):
    old, new = [{"output": "yes", "passed": True}], [{"output": "no", "passed": False}]
    async with opened(written(tmp_path, old, new), view="pairs") as user:
        view = user.app.screen.item_view
        before = view.wanted
        await user.press("ctrl+r")
        view.wanted = before  # an answer from before the reload, with no blank between the two
        await user.settle()
        assert user.line("+✗ no")


async def test_a_long_cause_takes_a_second_row_that_the_cursor_skips():
    async with opened(judged("lenient"), view="pairs") as user:
        tree = " ".join(" ".join(line[:29] for line in user.lines).split())
        assert "gave a number 2.25 0→1 times too high ▌ sum-059" in tree
        await user.press("up")
        assert user.line("▌  gave a number")


async def test_a_blocker_on_a_requirement_opens_on_an_output_that_fails_it():
    async with opened(judged()) as user:
        await user.press("down", "enter")
        assert "tool_calls › schema_validity" in user.text
        assert "new fails: schema_validity:" in user.text and "amount" in user.line("│+ ")
        assert "amount: type" not in user.text  # its parts, tool by tool, are not listed again


async def test_a_measure_lists_its_own_items():
    async with opened(
        judged(), view="pairs", selection=Selection(WHOLE, "overall", "timeouts")
    ) as user:
        assert "[▼ 36 worse]" in user.text
        user.app.drill_down("pairs", Selection(WHOLE, "overall", "latency_p99"))
        await user.settle()
        user.sees("pairs_latency")


async def test_the_first_cause_is_the_one_that_the_outline_names():
    async with opened(judged("smollm"), size=(140, 40)) as user:
        await user.press("enter")
        assert 'left out the key "city"' in user.text


@needs_shared
async def test_a_recorded_result_is_traced_to_code_fences():
    path = SHARED / "data/public/llmdrift-code-fences/LEETCODE_EASY_EVAL.csv"
    with path.open(encoding="utf-8", newline="") as file:
        fenced = [
            row["model"]
            for row in csv.DictReader(file)
            if "```" in row["answer"] and float(row["Directly Usable"]) == 0
        ]
    old, new = (fenced.count(f"openaichat/gpt-4-{date}") for date in ("0314", "0613"))
    async with opened(code_fences(), view="pairs") as user:
        assert user.line("  code fence ").split()[2] == f"{old}→{new}"
        assert "✗ ```python" in user.text


async def test_a_tag_goes_on_the_cause_or_on_its_item_and_survives_a_restart(tmp_path):
    old, new = [{"output": "{}"}] * 2, [{"output": "[/] Sure"}, {"output": "{}"}]
    settings = written(tmp_path, old, new, {"parses": {"kind": "json"}})
    study = create_study(tmp_path / "study", settings)
    study.freeze("release-owner")
    async with opened(study.folder, view="pairs") as user:
        await user.press("up", "V", "down", "t")
        await user.type("[b]")
        await user.press("enter")
    async with opened(study.folder, view="pairs") as user:
        assert "⚑ validator bug" in user.text
        assert "i0 ⚑ [b]" in user.line("▌")


async def test_hostile_and_wide_text_stays_text_and_lines_up(tmp_path, monkeypatch):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "[/red]"}]
    old = [{"id": "[b]", "input": chat, "output": "合計は三千円です\nab", "passed": True}]
    new = [{"id": "[b]", "output": "合計は五千円です\na\u200bb\x1b[2J ", "passed": False}]
    paged = []
    monkeypatch.setattr(item_files, "page", paged.append)
    async with opened(written(tmp_path, old, new), view="pairs") as user:
        assert user.line("system").split()[-3:] == ["system", "Be", "brief."]
        assert user.line("user").split()[-2:] == ["user", "[/red]"]
        assert r"a\u200bb\x1b[2J·" in user.text
        assert {cell_len(line.partition("│")[0]) for line in user.lines if "│" in line} == {29}
        await user.press("y")
        assert json.loads(user.app.clipboard)["candidate"]["output"] == new[0]["output"]
        monkeypatch.setattr(user.app, "suspend", nullcontext)
        await user.press("O")
        assert paged == [old[0]["output"]]
        for size in ((40, 12), (140, 40)):
            await user.resize(*size)
            assert "[b]" in user.text


async def test_notes_without_a_study_say_so_and_are_carried_into_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old = [{"passed": True, "split": split} for split in ("dev", "dev", "test")]
    settings = written(tmp_path, old, [{"passed": False}] * 3, holdout=Holdout(split="test"))
    (tmp_path / "all-cases.jsonl").write_text("precious")
    async with opened(settings, view="pairs") as user:
        assert "1 held back" in user.text
        assert "i2" not in user.text
        await user.press("B", "down", "x", "x")
        assert "i0 ⚑ bad label" in user.text
        assert user.text.count("⚑") == 1
        assert "only until you quit" in user.toasts[0]

        await user.press("E", "enter")
        assert "Enter again replaces it" in user.prose
        assert (tmp_path / "all-cases.jsonl").read_text() == "precious"
        await user.press("enter")
        rows = map(json.loads, (tmp_path / "all-cases.jsonl").read_text().splitlines())
        assert [(r["id"], r["triage.tag"]) for r in rows] == [("i0", "bad label"), ("i1", None)]
        await user.press("ctrl+s", "enter")
    notebook = Notebook(tmp_path / "study")
    notebook.read()
    assert notebook.tag_on(OnItem("i0")) == "bad label"


async def test_an_export_never_replaces_the_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = written(tmp_path, [{"passed": True}] * 3, [{"passed": False}] * 3)
    labels, table = tmp_path / "labels.csv", "id,incumbent,candidate\ni0,1,0\n"
    labels.write_text(table)
    async with opened(settings, view="pairs", labels=labels) as user:
        await user.press("E")
        await user.type("labels.csv")
        await user.press("enter", "enter")
        assert "labels.csv" in user.text and "Enter again" not in user.prose
    assert labels.read_text() == table


def test_a_fault_far_down_a_long_answer_is_quoted_beside_its_reason():
    output = "Some reasoning.\n" * 50 + "So: [Yes]"
    new = Answer(0, output, faults=(Fault(("correct",), "wrong"),), span=(805, 808))
    detail = Detail(OnItem("a"), Answer(1, "[No]"), new)
    lines = Layout(detail, Caption(("old", "new")), 79, 15, fold=True, beside=False).lines()
    assert "So: [Yes]" in lines[2].plain


def test_a_long_old_answer_leaves_the_new_one_in_sight():
    detail = Detail(OnItem("a"), Answer(1, "Some reasoning.\n" * 50 + "Yes"), Answer(0, "No"))
    lines = Layout(detail, Caption(("old", "new")), 50, 19, True, False).lines()
    assert [" ".join(line.plain.split()) for line in lines[6:]] == [
        "⋯ 45 more lines (z) ⋯",
        "− Some reasoning.",
        "− Some reasoning.",
        "− Yes",
        "+ No",
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [({"a": 1}, {"a": 1, "b": 2}), ({"a": [1, 2], "b": 2}, {"a": [1]}), ({"a": 1}, {"b": 2})],
)
def test_each_side_of_a_unified_diff_is_its_own_valid_json(old, new):
    detail = Detail(OnItem("a"), Answer(1, json.dumps(old)), Answer(0, json.dumps(new)))
    lines = list(unified(diff(detail, None).rows))
    for other, value in ((1, old), (0, new)):
        assert json.loads("".join(line.text for side, line in lines if side != other)) == value


async def test_items_with_no_id_are_listed_by_their_own_words(tmp_path):
    runs = {}
    for name, passed in (("incumbent", True), ("candidate", False)):
        rows = [{"input": f"{city}?", "passed": passed} for city in ("Oslo", "Lima", "Pune")]
        runs[name] = str(write(tmp_path / f"{name}.jsonl", rows))
    async with opened(Settings(runs), view="pairs") as user:
        assert user.line("▌").split()[1] in ("Oslo?", "Lima?", "Pune?")


async def test_the_causes_are_ready_before_pairs_is_opened(tmp_path):
    old, new = [{"output": "{}"}] * 9, [{"output": "Sure"}] * 9
    async with opened(written(tmp_path, old, new, {"parses": {"kind": "json"}})) as user:
        chosen = user.app.selection
        assert findings_of(user.app.session.result, chosen.slice, chosen.requirement).is_complete


async def test_the_repeats_of_a_flaky_item_can_be_stepped_through(tmp_path):
    old, new = (
        [{"id": "a", "passed": n != lost, "output": f"try {n}"} for n in range(3)]
        for lost in (9, 1)
    )
    async with opened(
        written(tmp_path, old, new, reading=Reading(repeats=True)), view="pairs"
    ) as user:
        assert "0.67 flaky" in user.line("▌")
        assert "[▼ 1 worse]" in user.text
        assert "repeat 2 of 3" in user.text
        assert "of ✓ ✗ ✓" in user.text
        await user.press("full_stop")
        assert "repeat 3 of 3" in user.text
        assert "try 2" in user.text


async def test_a_file_that_would_be_refused_is_not_offered_for_replacing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = written(tmp_path, [{"passed": True}] * 3, [{"passed": False}] * 3)
    (tmp_path / "mine.txt").write_text("precious")
    async with opened(settings, view="pairs") as user:
        await user.press("E")
        await user.type("mine.txt")
        await user.press("enter")
        assert "end the name in" in user.prose and "Enter again" not in user.prose
