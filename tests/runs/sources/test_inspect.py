import json
import warnings

import pytest

from requal_tui.errors import BadInputError
from requal_tui.runs.containers.archives import ZipFile
from requal_tui.runs.containers.source import Source
from requal_tui.runs.sources import read_source
from tests.runs.sources.fixtures import MODEL
from tests.runs.sources.fixtures import inspect_header as header
from tests.runs.sources.fixtures import inspect_sample as sample
from tests.runs.sources.saving import calls, column, fates, noted, read, save_document

ZSTD = 93


@pytest.fixture
def archive(tmp_path):
    def save(samples, head=None, name="header.json"):
        path = tmp_path / "2027-01-01T00-00_sums_x7.eval"
        with ZipFile(path, "w", ZSTD) as file, warnings.catch_warnings(action="ignore"):
            for entry in samples:
                member = f"samples/{entry['id']}_epoch_{entry['epoch']}.json"
                file.writestr(member, json.dumps(entry))
            file.writestr(name, json.dumps(head or header()))
        return path

    return save


def test_both_kinds_of_log_give_one_frame(archive, tmp_path):
    samples = [sample("a"), sample("a", "I", epoch=2)]
    run = read(archive(samples))
    twin = read(save_document(tmp_path / "log.json", header() | {"samples": samples}))
    assert run.frame.equals(twin.frame)
    assert run.frame.select("id", "repeat", "score", "output", "expected", "latency_ms").rows() == [
        ("a", 1, 1.0, "4", "4", 250.0),
        ("a", 2, 0.0, "4", "4", 250.0),
    ]
    assert (run.model, run.doubts) == (MODEL, ())
    assert read_source(Source(archive(samples)), None).task == "sums"


def test_every_spelling_of_a_grade(archive):
    values = ["C", "P", "I", "N", "Yes", "false", "0.25", True, 0.75, float("nan")]
    run = read(archive([sample(f"s{n}", value) for n, value in enumerate(values)]))
    assert column(run, "checks.match") == [1, 0.5, 0, 0, 1, 0, 0.25, 1, 0.75, None]


def test_a_value_that_is_no_grade_is_not_a_pass_or_a_gap(archive):
    run = read(archive([sample("a", "C"), sample("b", "B")]))
    assert column(run, "score") == [1, 0]
    assert fates(run) == {"labels": "blocks"}


def test_several_scorers_give_checks_and_no_overall(archive):
    scores = {"f": {"value": {"a": "C", "b": 0}}, "l": {"value": [1, 0]}, "tone": {"value": "warm"}}
    run = read(archive([sample(scores=scores | {"words": {"value": 12}})]))
    assert run.checks == ("f.a", "f.b", "l.1", "l.2")
    assert "score" not in run.frame.columns
    assert {"fields.scores.tone", "fields.scores.words"} <= run.result_fields
    assert fates(run) == {"scale": "blocks", "labels": "blocks"}
    assert noted(run, "words has values outside 0 to 1") and noted(run, "tone gives labels")


def test_a_lone_scorer_on_another_scale_is_no_result(archive):
    run = read(archive([sample(value=7)]))
    assert ("score" in run.frame.columns, run.checks) == (False, ())
    assert noted(run, "--score-range")


def test_a_failed_grader_or_an_invalidated_sample_is_unscored(archive):
    failed = {"match": {"value": "I", "reason": "grader_failed"}}
    run = read(archive([sample(), sample("b", scores=failed), sample("c", invalidation={"a": 1})]))
    assert column(run, "score") == [1, None, None]


def test_an_earlier_failed_try_is_the_first_attempt(archive):
    run = read(archive([sample(error_retries=[{"message": "Timeout()"}])]))
    rows = run.frame.select("attempt", "error", "score", "fields.metadata.topic").rows()
    assert rows == [(1, "Timeout()", None, "adding"), (2, None, 1, "adding")]


def test_an_error_keeps_its_cause_even_when_scored(archive):
    message = repr(
        type("ModelGenerateError", (Exception,), {})("\nRequest:\n{\"a\"}\n\nBad('400')")
    )
    run = read(archive([sample(error={"message": message})]))
    assert column(run, "error") == ["Bad('400')"]


def test_a_sample_written_twice_is_read_once_and_last(archive):
    assert column(read(archive([sample(value="C"), sample(value="I")])), "score") == [0]


def test_an_unfinished_log_says_how_much_it_has(archive):
    start = header(dataset={"sample_ids": ["a", "b"]}, config={"epochs": 2})
    del start["status"]
    run = read(archive([sample()], start, "_journal/start.json"))
    assert noted(run, "1 of 4 planned") and fates(run) == {"partial": "blocks"}


def test_a_log_with_no_samples_is_bad_input(archive):
    with pytest.raises(BadInputError, match=r"header\.json: the log has no samples.*cancelled"):
        read(archive([], header("cancelled")))


def test_attachments_parts_refusals_and_tool_calls(archive):
    content = [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": "attachment://h"}]
    call = {"function": "add", "arguments": {"x": "attachment://h"}}
    entry = sample(
        input=[{"id": "random", "role": "user", "content": "attachment://h"}],
        output={"choices": [{"message": {"content": content}, "stop_reason": "content_filter"}]},
        messages=[{"source": "input", "tool_calls": [call]}, {"tool_calls": [call]}],
        attachments={"h": "long"},
    )
    run = read(archive([entry]))
    assert run.frame.select("output", "refused").row(0) == ("long", True)
    assert "long" in column(run, "input")[0] and "random" not in column(run, "input")[0]
    assert calls(run) == [[{"name": "add", "arguments": {"x": "long"}}]]


@pytest.mark.parametrize(
    ("read_in", "written", "total"), [(40, 30, 130), (100, 30, 130), (40, 10, 130)]
)
def test_tokens_are_counted_once_however_the_provider_split_them(archive, read_in, written, total):
    usage = {"input_tokens": read_in, "output_tokens": written, "total_tokens": total}
    usage |= {"input_tokens_cache_read": 50, "input_tokens_cache_write": 10, "reasoning_tokens": 20}
    run = read(archive([sample(model_usage={MODEL: usage, "judge": {"input_tokens": 999}})]))
    assert run.frame.select("input_tokens", "cached_tokens", "output_tokens").row(0) == (
        100,
        50,
        30,
    )


def test_grading_by_the_same_model_is_not_its_time_or_tokens(archive):
    output = {"time": 1.0, "usage": {"input_tokens": 2, "total_tokens": 2}}
    call = {"event": "model", "model": MODEL, "output": output}
    events = [call, call, {"event": "span_begin", "type": "scorers"}, call]
    run = read(archive([sample(events=events)], header(scorers=[{"name": "model_graded_qa"}])))
    assert run.frame.select("latency_ms", "input_tokens").row(0) == (2000, 3)
    assert fates(run) == {"self_graded": "blocks"}


def test_a_cache_hit_has_no_latency(archive):
    hit = sample("b", events=[{"event": "model", "model": MODEL, "cache": "read"}], model_usage={})
    run = read(archive([sample(), hit]))
    assert run.frame.select("latency_ms", "input_tokens").rows() == [(250, 5), (None, None)]
    assert noted(run, "(1 row): latency, tokens and cost are unknown")


def test_the_validator_version_follows_the_scorers_and_not_their_spelling(archive):
    def version(head):
        return read(archive([sample()], head)).frame.get_column(
            "validator_version", default=[None]
        )[0]

    options = {"numeric": True, "location": "end"}
    plain = version(header(task_version=1, scorers=[{"name": "match", "options": options}]))
    respelled = {"name": "inspect_ai/match", "options": {"location": "end", "x": None} | options}
    older = header(task_version=1, scorers=None) | {
        "results": {"scores": [{"name": "match", "scorer": "match", "params": options}]}
    }
    assert plain == version(header(task_version=1, scorers=[respelled])) == version(older)
    assert plain != version(header(task_version=2, scorers=[respelled]))
    assert plain != version(header(task_version=1))
    assert version(older | {"eval": header(scorers=None)["eval"]}) is None


def test_a_damaged_member_is_named(archive):
    path = archive([])
    with ZipFile(path, "a") as file:
        file.writestr("samples/a_epoch_1.json", '{"id": ')
    with pytest.raises(BadInputError, match=r"\.eval: samples/a_epoch_1\.json:1: .*stops short"):
        read(path)


def test_chunked_samples_are_refused_and_not_skipped(archive):
    path = archive([sample()])
    with ZipFile(path, "a") as file:
        file.writestr("samples/b_epoch_1/sample.json", "{}")
    with pytest.raises(BadInputError, match="stored in chunks"):
        read(path)


def test_a_scorer_that_graded_nothing_stays_a_check(archive):
    scores = {"match": {"value": "C"}, "judge": {"value": float("nan")}}
    run = read(archive([sample(scores=scores)]))
    assert "score" not in run.frame.columns
    assert column(run, "checks.judge") == [None]
