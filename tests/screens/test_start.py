import re
import tomllib

import pytest

from requal_tui.config.reading import Reading
from requal_tui.config.settings import Settings
from requal_tui.runs import models_in
from requal_tui.runs.containers.source import Source
from requal_tui.study.study import Study
from tests.screens.driving import opened
from tests.screens.runs import HOSTILE, write_run
from tests.studies import edit, judged, requal, runs


@pytest.fixture(autouse=True)
def _in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_csv(path, passes, result="passed", words=(0, 1)):
    rows = (f"q{i},{'de' if i % 2 else 'en'},{words[i < passes]}\n" for i in range(40))
    path.write_text(f"id,language,{result}\n" + "".join(rows))


def settings_in(folder):
    return tomllib.loads((folder / "requal.toml").read_text())


async def test_three_keys_draft_a_gate_and_no_candidate_is_opened(tmp_path, monkeypatch):
    write_csv(tmp_path / "old.csv", 36)
    write_csv(tmp_path / "new.csv", 20)
    sources, make = [], Source.__init__
    monkeypatch.setattr(Source, "__init__", lambda s, *a: sources.append(a[0].name) or make(s, *a))
    async with opened(None) as user:
        assert user.line("▌  old.csv")
        await user.press("enter", "enter")
        user.sees("start_ways")
        await user.press("down", "down", "down")
        assert user.line("en · de")
        await user.press("home", "enter")
        assert user.app.view == "gate" and user.app.session.result is None
    frozen = Study(tmp_path / "study").freeze("owner")
    assert set(sources) == {"old.csv"}
    assert frozen.summary == "frozen with the candidate's file in place"


@pytest.mark.parametrize("way_on", [("ctrl+s",), ("escape", "down", "enter", "enter")])
async def test_limits_after_a_look_are_recorded_as_such(tmp_path, way_on):
    write_csv(tmp_path / "old.csv", 36)
    write_csv(tmp_path / "new.csv", 20)
    async with opened(None) as user:
        await user.press("enter", "enter", "down", "enter")
        assert "−40.0" in user.text
        await user.press(*way_on)
        assert user.line("▌Set limits now")
        await user.press("enter")
    assert Study(tmp_path / "study").freeze("owner").summary == "set after results were seen"


async def test_a_second_grade_can_be_given_a_limit_before_the_freeze(tmp_path):
    for name in ("old", "new"):
        rows = (f"q{i},{int(i < 30)},{int(i > 3)}\n" for i in range(40))
        (tmp_path / f"{name}.csv").write_text("id,correct,tidy\n" + "".join(rows))
    async with opened(None) as user:
        await user.press("enter", "enter", "down", "down", "down", "down", "enter", "enter")
        assert "tidy" in user.line("also judge")
        await user.press("home", "enter")
        assert "90.0%" in user.line("tidy")
    assert "tidy" in tomllib.loads((tmp_path / "study/gate.toml").read_text())["requirements"]


@pytest.mark.parametrize(
    ("keys", "columns"),
    [(["enter"], {"output": "Bot Reply", "passed": "Resolved?"}), (["down", "enter"], None)],
)
async def test_an_unknown_output_is_asked_for_before_the_freeze(tmp_path, keys, columns):
    for name in ("old", "new"):
        rows = (f"q{i},Parcel {i} left the depot today,{'NY'[i < 30]}\n" for i in range(40))
        (tmp_path / f"{name}.csv").write_text("id,Bot Reply,Resolved?\n" + "".join(rows))
    async with opened(None) as user:
        await user.press("enter", "enter", "enter")
        assert "Which field is the model's output?" in user.text and user.line("▌Bot Reply")
        await user.press(*keys)
        assert "75.0%" in user.line("total drop")
    assert settings_in(tmp_path / "study").get("columns") == columns


async def test_several_candidates_axes_and_a_holdout(tmp_path):
    for name in ("old", "a", "b", "c"):
        write_csv(tmp_path / f"{name}.csv", 30)
    async with opened(None) as user:
        await user.press(
            "enter", "space", "down", "down", "space", "enter", "down", "down", "down", "enter"
        )
        await user.type("lang")
        await user.press("enter")
        await user.click("holdout")
        await user.press("enter")
        await user.type("1")
        await user.press("enter")
        assert "write 1% or 100%" in user.text
        await user.press("enter")
        await user.type("25")
        await user.press("enter")
        assert user.line(" passed  ").split()[1:3] == ["passed", "passed"]
        assert "en · de" not in user.text  # they may be a held-out item's
        await user.press("enter")
    saved = settings_in(tmp_path / "study")
    assert saved["runs"] == {"incumbent": "../old.csv", "a": "../a.csv", "c": "../c.csv"}
    assert (saved["slices"], saved["holdout"]) == ({"by": ["language"]}, {"share": 0.25})


async def test_the_models_of_one_file_with_an_answer_to_extract(tmp_path):
    """The incumbent ends on the right word in 30 of 40 answers, and starts on it in none."""
    rows = [
        {"id": i, "model": model, "expected": right, "output": f"{wrong}? {model} says {said}."}
        for model in ("small", "large", HOSTILE)
        for i, (right, wrong) in enumerate([("yes", "No"), ("no", "Yes")] * 20)
        for said in [right if i < 30 else wrong]
    ]
    write_run(tmp_path / "all.jsonl", rows)
    async with opened(None) as user:
        await user.press("enter", "down", "enter", "enter", "enter")
        assert "75%" in user.line("▌The answer is the last yes/no")
        assert "small says" not in user.text
        await user.press("enter")
        assert user.app.session.baseline.rows[0].incumbent.rate == 0.75
    assert settings_in(tmp_path / "study")["runs"]["candidate"] == "../all.jsonl::small"
    assert "in place" in Study(tmp_path / "study").freeze("owner").summary


async def test_outputs_alone_get_learned_rules(tmp_path):
    """A field of two labels could be a grade, but that is only a guess."""
    rows = [
        {"id": i, "output": f'{{"n": {i}}}', "language": ("English", "German")[i % 2]}
        for i in range(60)
    ]
    for name in ("old.jsonl", "new.jsonl"):
        write_run(tmp_path / name, rows)
    async with opened(None) as user:
        await user.press("enter", "enter", "enter")
        assert user.line("▌Learn rules")
        await user.press("enter")
        assert user.app.view == "gate"
    assert settings_in(tmp_path / "study")["requirements"]


async def test_a_question_shows_its_field_from_the_incumbent_alone(tmp_path):
    write_csv(tmp_path / "old.csv", 36, "mark", ("Bad", "Good"))
    write_csv(tmp_path / "new.csv", 20, "mark", ("Awful", "Superb"))
    async with opened(None) as user:
        await user.press("enter", "enter", "enter")
        user.sees("start_question")
        await user.press("enter")
    assert settings_in(tmp_path / "study")["reading"] == {"pass_when": "mark = Good"}


async def test_other_folders_and_a_field_that_tells_the_models_apart(tmp_path):
    (tmp_path / "runs").mkdir()
    rows = [
        {"id": i, "arm": a, "passed": i < n} for a, n in (("x", 9), ("y", 4)) for i in range(10)
    ]
    write_run(tmp_path / "runs/all.jsonl", rows)
    async with opened(None) as user:
        await user.press("enter", "enter", "end", "up", "enter")
        await user.type("arm")
        await user.press("enter", "enter", "enter", "down", "enter")
        assert "x → y" in user.lines[0] and "−50.0" in user.text


async def test_a_sample_is_a_scratch_copy():
    async with opened(None) as user:
        await user.press("end", "enter")
        scratch = user.app.session.study.folder
        assert (scratch / "gate.toml").exists() and user.app.session.demo
    assert not scratch.exists()


async def test_python_requirements_run_only_once_they_are_trusted(tmp_path):
    for name in ("old.jsonl", "new.jsonl"):
        write_run(tmp_path / name, [{"id": i, "output": "x" * i} for i in range(1, 20)])
    code = (
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\ndef fine(output, item):\n    return True\n"
    )
    (tmp_path / "rules.py").write_text(code)
    (tmp_path / "requal.toml").write_text(
        '[runs]\nincumbent = "old.jsonl"\ncandidate = "new.jsonl"\n'
        '[requirements]\nfine = { kind = "python", function = "rules.py:fine" }\n'
    )
    (tmp_path / "gate.toml").write_text("[aggregate]\nmin_score = 0.5\n")
    async with opened(tmp_path) as user:
        await user.press("enter")
        assert user.line("rules.py") and not (tmp_path / "ran").exists()
        await user.press("down", "enter")
        assert user.app.view == "gate" and (tmp_path / "ran").exists()


@pytest.mark.parametrize("size", [(80, 24), (40, 12)])
async def test_hostile_and_unreadable_files_lead_to_a_question_and_back(tmp_path, size):
    (tmp_path / "[red]\x1b[2J.csv").write_bytes(b"\0\xff" * 9)
    write_csv(tmp_path / "new.csv", 20)
    async with opened(None, size=size) as user:
        assert user.line(r"▌  [red]\x1b[2J.csv")
        await user.press("enter", "enter", "enter")
        assert user.line("[red]") and not (tmp_path / "study").exists()
        await user.press("escape")
        assert user.line("▌  Try again")


def a_drop_outside_the_axes():
    """Only sw, one of 46 languages, gets worse: 20 answers lose the word "receipt"."""
    old, new = runs(**{f"l{i}": (18, 0, 1, 1) for i in range(45)}, sw=(0, 20, 0, 0))
    for n, row in enumerate(old + new):
        kept = "receipt" if row["passed"] or row["lang"] != "sw" else "package"
        other = ("package", "parcel", "letter")[n % 3]
        row["output"] = f"Please bring your {kept} and the {other} or package to desk {n % 920}."
    return old, new


@pytest.mark.parametrize(
    ("keys", "entry", "by"),
    [(["enter"], "amend", ["lang"]), (["down", "enter", *"fine"], "accept", [])],
)
async def test_a_drop_outside_the_axes_is_sliced_or_signed_for(tmp_path, keys, entry, by):
    judged(tmp_path, *a_drop_outside_the_axes(), "[aggregate]\nmax_regression = 0.05", by="[]")
    async with opened(tmp_path) as user:
        assert "lang is no axis" in user.prose
        await user.press("!")
        assert user.line("▌Slice by lang too") and user.line("Sign for it")
        await user.press(*keys, "enter")
        assert "Blocks a pass" not in user.text
    assert settings_in(tmp_path)["slices"]["by"] == by
    assert entry in (tmp_path / "requal.ledger").read_text()


async def test_slices_quotes_the_wording_that_a_cause_speaks_of(tmp_path):
    gate = "[aggregate]\nmax_regression = 0.05\n[per_slice.default]\nmax_regression = 0.3"
    ran = judged(tmp_path, *a_drop_outside_the_axes(), gate)
    assert "left out the same wording" in ran.out and "receipt" not in ran.out
    async with opened(tmp_path) as user:
        assert '20 left out the same wording ("receipt")' in user.prose


def write_tickets(folder, *grades):
    """A sheet in a team's own words. The second file fails its last 10 tickets, on every grade."""
    for name, good in (("old", 40), ("new", 30)):
        rows = (
            f"T{i},Where is parcel {i} now?,Parcel {i} left the depot today"
            + f",{'Pass' if 0 < i < good else 'Fail'}" * len(grades)
            for i in range(40)
        )
        head = ",".join(["id", "Customer Question", "Bot Reply", *grades])
        (folder / f"{name}.csv").write_text("\n".join([head, *rows]))


@pytest.mark.parametrize(
    "grades",
    [("Resolved Correctly?", "Tone OK?"), ("fields_match", "judge_score"), ("Seconds to answer",)],
)
def test_an_output_and_its_grades_are_no_models(tmp_path, grades):
    write_tickets(tmp_path, *grades)
    if "fields_match" in grades:
        edit(tmp_path / "old.csv", "Bot Reply", "extracted")
    assert models_in("old.csv", Reading(), folder=tmp_path) == ()


async def test_columns_that_seem_to_be_models_can_be_taken_as_one_run(tmp_path):
    (tmp_path / "a.csv").write_text("id,Facts OK?,Tone OK?\nq1,1,0\nq2,1,1\n")
    (tmp_path / "b.csv").write_text("id,Facts OK?,Tone OK?\nq1,0,0\nq2,1,1\n")
    async with opened(None) as user:
        await user.press("enter")
        assert user.line("Models in a.csv")
        await user.press("end", "enter", "down", "enter", "enter", "down", "enter")
        assert "100.0 → 50.0" in user.line("all")


async def test_a_question_in_a_teams_own_column_is_shown_as_the_input(tmp_path):
    write_tickets(tmp_path, "correct")
    sides = {"incumbent": "old.csv", "candidate": "new.csv"}
    reading = Reading({"output": "Bot Reply"})
    async with opened(Settings(sides, tmp_path, reading=reading), view="pairs") as user:
        assert "Where is parcel 30 now?" in user.line("Customer")


def test_a_slice_that_only_crosses_a_broken_one_says_so(tmp_path):
    old, new = runs(de=(20, 60, 0, 0), en=(300, 0, 0, 0))
    for n, row in (*enumerate(old), *enumerate(new)):
        row |= {"plan": ("free", "pro")[n % 2], "output": "Done." if row["passed"] else ""}
    gate = "[aggregate]\nmax_regression = 0.5\n[per_slice.default]\nmax_regression = 0.05"
    judged(tmp_path, old, new, gate, by='["lang", "plan"]')
    said = requal("check", tmp_path).out
    assert re.search(r"pro: 30 answers .*, all in de", said) and "all in pro" not in said


async def test_the_gate_names_the_grades_and_times_that_nothing_reads(tmp_path):
    rows = (f"q{i},{int(i < 30)},0.{i + 50},{900 + 7 * i},{i}\n" for i in range(40))
    sheet = "id,correct,judge_rating,wall_ms,pages\n" + "".join(rows)
    for name in ("old", "new"):
        (tmp_path / f"{name}.csv").write_text(sheet)
    async with opened(None) as user:
        await user.press("enter", "enter", "enter")
        assert "Not judged: judge_rating and wall_ms." in user.text


async def test_the_gate_takes_the_field_of_a_rule_as_judged(tmp_path):
    rows = (f"q{i},{'PASS' if i < 30 else 'FAIL'},{900 + 7 * i}\n" for i in range(40))
    sheet = "ticket_ref,qa_verdict,wall_ms\n" + "".join(rows)
    for name in ("old", "new"):
        (tmp_path / f"{name}.csv").write_text(sheet)
    async with opened(None) as user:
        await user.press("enter", "enter", "enter")
        assert "pass when: qa_verdict = PASS" in user.text
        await user.press("enter")
        assert "Not judged: wall_ms." in user.text
