import json

import pytest
from scipy import stats

from requal_tui.config.reading import Reading
from requal_tui.runs.load import read_run
from tests.agents.episodes import FIND, PAY, RENAMED, anthropic, gemini, openai, rows
from tests.studies import compared, write


def run_of(tmp_path, records, **options):
    return read_run(str(write(tmp_path / "run.jsonl", records)), Reading(**options))


def test_the_answer_and_every_call_come_from_the_transcript(tmp_path):
    last_only = {"tool_calls": [{"name": "pay", "arguments": PAY[1]}]}
    records = [row | last_only for row in rows(([FIND, PAY], True), ([PAY], True))]
    records[1]["output"] = "As recorded."
    run = run_of(tmp_path, records)
    assert run.frame["output"].to_list() == ["Done.", "As recorded."]
    assert [call["name"] for call in json.loads(run.frame["tool_calls"][0])] == ["find", "pay"]
    assert [doubt.kind for doubt in run.doubts] == ["transcript", "steps"]


def test_a_transcript_under_the_name_of_an_output_gives_its_last_message(tmp_path):
    records = [{"id": n, "passed": True, "output": openai([FIND])} for n in "ab"]
    assert run_of(tmp_path, records).frame["output"].to_list() == ["Done."] * 2


def test_calls_in_the_prompt_are_not_the_models(tmp_path):
    history = [*openai([FIND]), {"role": "user", "content": "Now pay."}]
    whole = [*history, *openai([PAY])[1:]]
    records = [{"id": "a", "input": history, "output": "Done.", "passed": True, "trace": whole}]
    frame = run_of(tmp_path, records).frame
    assert [call["name"] for call in json.loads(frame["tool_calls"][0])] == ["pay"]


def test_counts_are_means_per_item_with_intervals(tmp_path):
    old = rows(*[([FIND] * n, True) for n in (1, 2, 3, 6)], shape=anthropic)
    new = rows(*[([RENAMED] * n, True) for n in (2, 2, 4, 8)], shape=gemini)
    found = {row["metric"]: row for row in compared(tmp_path, old, new).json["operational"]}
    means = {
        m: [row[side]["value"] for side in ("incumbent", "candidate")] for m, row in found.items()
    }
    assert means == {"tool_calls": [3, 4], "tool_errors": [0, 4], "turns": [4, 5]}
    calls = found["tool_calls"]["incumbent"]
    interval = stats.ttest_1samp([2, 3, 4, 7], 0).confidence_interval()
    assert found["turns"]["incumbent"]["high"] == pytest.approx(interval.high)
    assert calls["high"] == pytest.approx(interval.high - 1)
    change, paired = found["tool_calls"]["delta"], stats.ttest_rel([2, 2, 4, 8], [1, 2, 3, 6])
    assert [change["low"], change["high"]] == pytest.approx(paired.confidence_interval())
    assert found["tool_errors"]["incumbent"]["high"] is None


def simulated(run, trials):
    return [
        {
            "id": n,
            "trial": trial,
            "passed": True,
            "input": said,
            "chat": openai([FIND], opening=said),
        }
        for n in range(4)
        for trial in range(trials)
        for said in [f"Task {n}, as worded in trial {trial} of {run}"]
    ]


def test_a_simulated_users_opening_is_no_other_input(tmp_path):
    ran = compared(tmp_path, simulated("old", 2), simulated("new", 2))
    assert ran.json["pairing"]["paired"] == 4
    assert not ran.json["gaps"]


def test_inputs_that_only_differ_between_the_runs_still_ask(tmp_path):
    assert "--prompts-differ" in compared(tmp_path, simulated("old", 1), simulated("new", 1)).err
