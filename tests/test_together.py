"""Where features meet: transcripts in live logs, several candidates with no scores, and so on."""

import re

import polars as pl
import pytest

from tests.studies import check, compared, judged, requal, runs, write

GATE = "[aggregate]\nmax_regression = 0.1\nrollback_below = 0.8\n"
SAFE = '[requirements.safe]\nkind = "never_calls"\ntool = "drop"\n'


def agent(model, tools):
    """A row for each tool that is called; with None, the transcript was lost."""

    def chat(n, tool):
        call = {"id": "c", "type": "function", "function": {"name": tool, "arguments": "{}"}}
        return [
            {"role": "user", "content": f"task {n}"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "ok"},
            {"role": "assistant", "content": "done"},
        ]

    return [
        {"id": f"t{n}", "model": model, "output": f"{model} did it", "messages": t and chat(n, t)}
        for n, t in enumerate(tools)
    ]


@pytest.fixture(scope="module")
def agents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    old, new = (agent(model, ["look"] * 60) for model in ("old", "new"))
    assert judged(folder, old, new, GATE, SAFE, by="[]").code == 0
    return folder


@pytest.mark.parametrize(("tool", "code"), [("look", 0), ("drop", 1), (None, 3)])
def test_live_calls_are_read_from_transcripts(agents, tmp_path, tool, code):
    live = write(tmp_path / "live.jsonl", agent("new", ["look", tool] * 30))
    assert requal("monitor", agents, "--live", live).code == code


def test_a_lost_transcript_does_not_show_that_a_tool_was_never_called(agents, tmp_path):
    new = write(tmp_path / "new.jsonl", agent("new", ["look", None] * 30))
    (tmp_path / "rules.toml").write_text(SAFE)
    options = "--requirements", tmp_path / "rules.toml", "--gate", agents / "gate.toml"
    ran = requal("compare", agents / "old.jsonl", new, *options, "--format", "json")
    assert (ran.code, ran.gaps) == (3, {"unscored": 30})


def test_live_rows_of_another_kind_are_left_out_as_in_the_study(tmp_path):
    old, new = ([row | {"kind": "task"} for row in rows] for rows in runs(en=(90, 1, 1, 8)))
    files = write(tmp_path / "old.jsonl", old), write(tmp_path / "new.jsonl", new)
    study = tmp_path / "study"
    requal("init", study, "--incumbent", files[0], "--candidate", files[1], "--where", "kind=task")
    (study / "gate.toml").write_text(GATE)
    requal("freeze", study, "--signer", "release-owner")
    assert requal("check", study).code == 0
    live = [{"kind": "task", "passed": n < 25} for n in range(50)]
    live += [{"kind": "ping", "passed": True}] * 500
    assert requal("monitor", study, "--live", write(tmp_path / "live.jsonl", live)).code == 1


def answers(model, opening="", **fields):
    return [
        {"id": f"q{n}", "model": model, "output": f"{opening}answer {n}", "cost": 0.01, **fields}
        for n in range(30)
    ]


def test_candidates_with_nothing_to_score_show_their_behaviour_and_none_is_recommended(tmp_path):
    openings = {"old": "", "same": "", "headed": "# Title\n"}
    files = [write(tmp_path / f"{m}.jsonl", answers(m, opening)) for m, opening in openings.items()]
    ran = requal("compare", *files, "-o", tmp_path / "all.html", "--format", "json")
    assert (ran.code, ran.json["recommended"], ran.json["contenders"]) == (0, None, [])
    assert "quality was not measured" in ran.json["headline"]
    assert [each["identical"] for each in ran.json["candidates"]] == [30, 0]
    assert "30 more answers use Markdown headings" in requal("compare", *files).out


def test_every_other_model_in_a_file_is_a_candidate_unless_any_could_give_a_pass(tmp_path):
    old, a, b = (answers(model, passed=model != "b") for model in ("old", "a", "b"))
    files = write(tmp_path / "old.jsonl", old), write(tmp_path / "many.jsonl", old + a + b)
    found = requal("compare", *files, "--format", "json").json
    assert [each["candidate"] for each in found["candidates"]] == ["a", "b"]
    assert found["recommended"] == "a"
    assert requal("compare", *files, "--fail-on", "regression").code == 2


def test_failures_that_only_look_different_are_no_cause(tmp_path):
    old, new = answers("old", passed=False), answers("new", "```\n", passed=False)
    old[0]["passed"] = new[0]["passed"] = True
    files = write(tmp_path / "old.jsonl", old), write(tmp_path / "new.jsonl", new)
    assert "Why?" not in requal("compare", *files).out
    write(files[0], answers("old", passed=True))
    assert re.search(r"Why\? +29 .*code fence", requal("compare", *files).out)


def test_a_look_that_the_passes_share_is_no_cause(tmp_path):
    old, new = (answers(model, "Thank you for writing in about your ") for model in ("old", "new"))
    old = [row | {"passed": True} for row in old]
    new = [row | {"passed": n < 5} for n, row in enumerate(new)]
    assert compared(tmp_path, old, new).json["main_cause"] is None


def test_a_gate_on_labels_alone_recommends_the_candidate_that_passes(tmp_path):
    for model in ("old", "good", "bad"):
        write(tmp_path / f"{model}.jsonl", answers(model, f"{model} "))
    places = 'incumbent = "old.jsonl"\ncandidate_a = "good.jsonl"\ncandidate_b = "bad.jsonl"'
    (tmp_path / "requal.toml").write_text(f'[runs]\n{places}\n[review]\nmode = "grade"\nseed = 1\n')
    (tmp_path / "gate.toml").write_text("[aggregate]\nmax_regression = 0.4\n")
    assert requal("freeze", tmp_path, "--signer", "release-owner").code == 0
    sheet, review = tmp_path / "sheet.csv", ("review", tmp_path, "--candidate", "candidate_a")
    requal(*review, "--export", sheet, "-n", 30)
    pl.read_csv(sheet).with_columns(a_ok=pl.lit("yes"), b_ok=pl.lit("yes")).write_csv(sheet)
    assert requal(*review, "--import", sheet).code == 0
    ran = check(tmp_path, "--all-candidates")
    assert (ran.code, ran.json["recommended"]) == (0, "candidate_a")
    assert "Recommended: candidate_a" in requal("check", tmp_path, "--all-candidates").out
