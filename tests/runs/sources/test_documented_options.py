"""What docs/reference/sources promises, through the whole of the reading."""

import pytest

from requal_tui.config.reading import Reading
from requal_tui.doubts import unresolved
from requal_tui.errors import BadInputError
from requal_tui.runs.load import models_in, read_run
from tests.runs.sources import fixtures
from tests.runs.sources.saving import column, save_document, save_lines


def test_a_batch_folder_joins_output_and_errors_and_skips_requests(tmp_path):
    request = {"custom_id": "a", "method": "POST", "url": "/v1/responses", "body": {}}
    save_lines(tmp_path / "input.jsonl", [request])
    save_lines(tmp_path / "output.jsonl", [fixtures.openai_line("a")])
    save_lines(tmp_path / "errors.jsonl", [fixtures.openai_line("b", {}, 500)])
    for location in (str(tmp_path), f"{tmp_path}::m1"):
        run = read_run(location, Reading())
        assert sorted(run.frame.select("id", "error").rows()) == [
            ("a", None),
            ("b", "HTTP status 500"),
        ]


def test_a_folder_of_lm_eval_tasks_has_the_task_as_an_axis(tmp_path):
    stamp = "2027-01-02T03-04-05.678"
    summary = {"results": {}, "configs": {}, "versions": {"a": 1, "b": 2}, "model_name": "m1"}
    save_document(tmp_path / f"results_{stamp}.json", summary)
    for task in "ab":
        save_lines(tmp_path / f"samples_{task}_{stamp}.jsonl", [fixtures.lm_line(0, task)])
    assert column(read_run(str(tmp_path), Reading()), "fields.file") == ["a", "b"]


def test_lm_eval_can_pair_by_position_and_judge_one_metric(tmp_path):
    path = save_lines(tmp_path / "s.jsonl", [fixtures.lm_line(7, metrics={"acc": 1, "norm": 0})])
    run = read_run(str(path), Reading(columns={"id": "doc_id", "score": "checks.acc,none"}))
    assert run.frame.select("id", "score").rows() == [("7", 1)]


def test_promptfoos_weighted_score_can_be_the_result(tmp_path):
    path = save_lines(tmp_path / "r.jsonl", [fixtures.promptfoo_row(score=0.75)])
    assert column(read_run(str(path), Reading(columns={"score": "weighted_score"})), "score") == [
        0.75
    ]


def test_a_prompt_of_a_provider_can_be_picked(tmp_path):
    rows = [fixtures.promptfoo_row(), fixtures.promptfoo_row(promptIdx=1, latencyMs=5)]
    path = save_lines(tmp_path / "r.jsonl", rows)
    assert models_in(str(path), Reading()) == ("acme:m1@prompt1", "acme:m1@prompt2")
    assert column(read_run(f"{path}::acme:m1@prompt2", Reading()), "latency_ms") == [5]


def test_a_lone_scorer_on_another_scale_needs_its_range_or_a_condition(tmp_path):
    samples = [fixtures.inspect_sample("a", 4), fixtures.inspect_sample("b", 1)]
    path = str(save_document(tmp_path / "l.json", fixtures.inspect_header() | {"samples": samples}))
    scaled = Reading(columns={"score": "scores.match"}, score_range=(1, 5))
    assert "score" not in read_run(path, Reading()).frame.columns
    assert column(read_run(path, scaled), "score") == [0.75, 0]
    assert unresolved(read_run(path, Reading()).doubts)
    assert not unresolved(read_run(path, scaled).doubts)
    assert column(read_run(path, Reading(pass_when="match >= 4")), "score") == [1, 0]


def test_a_resubmitted_request_is_refused(tmp_path):
    lines = [fixtures.openai_line("a", {}, 500), fixtures.openai_line("a")]
    with pytest.raises(BadInputError, match='"a"'):
        read_run(str(save_lines(tmp_path / "b.jsonl", lines)), Reading())
