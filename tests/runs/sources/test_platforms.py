"""Each platform's traps, on small files."""

import json

import pandas as pd
import polars as pl
import pytest

from requal_tui.config.reading import Reading
from requal_tui.doubts import Fate
from requal_tui.errors import BadInputError
from requal_tui.runs.load import models_in, read_run
from tests.runs.sources.saving import calls, column, fates, read, save_document, save_lines


def saved(tmp_path, records, kind):
    """The records as a data frame would save them: in CSV, an object is its Python repr."""
    path = tmp_path / f"run.{kind}"
    if kind == "jsonl":
        return save_lines(path, records)
    if kind == "parquet":
        pl.DataFrame(records).write_parquet(path)
    else:
        cells = [{k: None if v is None else str(v) for k, v in r.items()} for r in records]
        pl.DataFrame(cells).write_csv(path)
    return path


def text_file(tmp_path, text, name="run.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def smith(example, **changes):
    row = {"inputs.question": f"{example}?", "outputs.answer": "4", "error": None}
    row |= {"feedback.right": True, "execution_time": 0.5, "example_id": example, "id": "run"}
    return row | changes


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_langsmith_pairs_by_example_and_counts_its_repetitions(tmp_path, kind):
    rows = [smith("a"), smith("a", **{"feedback.right": False})]
    rows += [smith("b", **{"feedback.right": None}), smith("c", error="Timeout")]
    run = read(saved(tmp_path, rows, kind))
    assert run.frame.select("id", "repeat", "checks.right", "error", "latency_ms").rows() == [
        ("a", 1, 1, None, 500),
        ("a", 2, 0, None, 500),
        ("b", 1, None, None, 500),
        ("c", 1, 1, "Timeout", 500),
    ]


@pytest.mark.parametrize(("grade", "kind"), [(4, "scale"), ("so-so", "labels")])
def test_a_grade_that_cannot_be_judged_blocks_until_an_option_reads_it(tmp_path, grade, kind):
    path = saved(tmp_path, [smith("a", **{"feedback.tone": grade})] * 2, "csv")
    assert (read(path).checks, fates(read(path))[kind]) == (("right",), Fate.BLOCKS)
    run = read_run(str(path), Reading(pass_when=f"tone = {grade}"))
    assert column(run, "score") == [1, 1] and kind not in fates(run)


def test_semicolons_an_index_and_a_row_of_totals_change_nothing(tmp_path):
    text = ";user_input;response;faithfulness\n0;a;x;0,5\n1;b;y;1\n;Average;;0,75\n"
    run = read_run(str(text_file(tmp_path, text)), Reading())
    assert (run.checks, column(run, "checks.faithfulness")) == (("faithfulness",), [0.5, 1])


@pytest.mark.parametrize(
    "text",
    [
        "trace_id,request,response,state,ok/value\nt1,a,x,OK,1\nt2,b,y,OK,1\nTotal,,,,2\n",
        "inputs.q,inputs.n,example_id,feedback.ok,execution_time\na,x,1,1,2\nb,y,2,1,2\nSum,,,2,4\n",
    ],
)
def test_totals_are_left_out_wherever_their_label_is(tmp_path, text):
    assert column(read_run(str(text_file(tmp_path, text)), Reading()), "checks.ok") == [1, 1]


def test_ragas_noise_sensitivity_is_better_when_lower(tmp_path):
    text = "user_input,response,exact_match,noise_sensitivity(mode=relevant)\na,x,1,0.25\nb,y,0,\n"
    run = read_run(str(text_file(tmp_path, text)), Reading())
    assert column(run, "checks.noise_sensitivity(mode=relevant)") == [0.75, None]
    assert "score" not in run.frame


@pytest.mark.parametrize(
    "text",
    [
        "id,user_input,response,reference,passed\n1,a,b,c,true\n",
        "user_input,response,reference,score\na,b,c,1\n",
        "user_input,response,reference,exact_match,level\na,b,c,1,3\n",
        "id,input.text,feedback.ok,execution_time\n1,a,1,2\n",
        "trace_id,request,response,passed\n1,a,b,true\n",
        "id,input,passed\n1,root_span_id span_attributes experimentItemId traceId,true\n",
    ],
)
def test_a_home_made_table_is_not_claimed(tmp_path, text):
    assert read(text_file(tmp_path, text)) is None


def trace(question, state="OK"):
    assessments = [
        {"assessment_name": "brief", "feedback": {"value": "no"}, "rationale": "Long."},
        {"assessment_name": "brief", "feedback": {"value": "yes"}, "valid": False},
        {"assessment_name": "is_due", "expectation": {"value": "yes"}},
    ]
    row = {"trace_id": "t", "state": state, "request": {"q": question, "n": 1}, "response": "4"}
    tags = {"desk": "a", "mlflow.user": "u"}
    return row | {"is_due/value": "yes", "tags": tags, "assessments": assessments}


def test_mlflow_tells_expectations_from_scores_in_any_container(tmp_path):
    traces = [trace("x"), trace("y", "ERROR")]
    runs = [read(saved(tmp_path, traces, kind)) for kind in ("csv", "jsonl", "parquet")]
    for run in runs:
        assert (run.checks, column(run, "id")) == (("brief",), column(runs[0], "id"))
        row = run.frame.select("checks.brief", "reasons.brief", "expected", "fields.tags.desk")
        assert row.row(0) == (0, "Long.", "yes", "a")
        assert column(run, "error") == [None, "trace state: ERROR"]
        assert "fields.tags.mlflow.user" not in run.frame


@pytest.mark.parametrize("orient", ["columns", "split", "table", "records"])
def test_a_data_frames_json_is_read_in_each_layout(tmp_path, orient):
    pd.DataFrame([trace("x"), trace("y")]).to_json(tmp_path / "run.json", orient=orient)
    assert column(read(tmp_path / "run.json"), "checks.brief") == [0, 0]


def test_phoenix_reads_a_label_where_there_is_no_score(tmp_path):
    notes = [{"name": "right", "label": "incorrect"}, {"name": "tone", "score": 0, "error": "x"}]
    notes.append({"name": "drift", "score": 0.25, "metadata": {"direction": "minimize"}})
    row = {"example_id": "e", "repetition_number": 1, "input": {"q": "2+2"}, "output": "5"}
    row |= {"reference_output": {"answer": "4"}, "annotations": notes}
    frame = read_run(str(save_document(tmp_path / "r.json", [row])), Reading()).frame
    found = frame.select("input", "expected", "checks.right", "checks.tone", "checks.drift")
    assert found.rows() == [("2+2", "4", 0, None, 0.75)]


def test_azure_goes_by_each_result_and_prefers_a_targets_response(tmp_path):
    row = {"inputs.query": "a", "inputs.response": "old", "outputs.response": "new"}
    row |= {"outputs.s.violence_score": 0, "outputs.s.violence_result": "pass"}
    row |= {"outputs.own.close": 0.5, "outputs.p.copied_label": True}
    path = save_document(tmp_path / "r.json", {"rows": [row], "metrics": {}, "studio_url": None})
    run = read_run(str(path), Reading())
    found = run.frame.select("output", *run.results).row(0, named=True)
    checks = {"checks.violence": 1, "checks.own.close": 0.5, "checks.p.copied_label": 0}
    assert found == {"output": "new"} | checks


def test_deepeval_leaves_a_case_unscored_only_for_its_graders_failure(tmp_path):
    clean = {"name": "Toxicity", "score": 0, "success": True, "threshold": 0.5}
    raised, wrong = {"name": "A", "success": False, "error": "x"}, {"name": "B", "success": False}
    metrics = [[clean, wrong | {"flaky": True}], [clean, raised], [raised, wrong]]
    cases = [
        {"name": f"test_case_{n}", "input": f"q{n}", "success": n == 0, "metricsData": found}
        for n, found in enumerate(metrics)
    ]
    run = read(save_document(tmp_path / "run", {"testRunData": {"testCases": cases}}))
    assert (column(run, "score"), column(run, "checks.Toxicity")) == ([1, None, 0], [1, 1, None])
    assert run.origins["id"] == "a digest of input"


def test_a_deepeval_conversation_is_a_transcript(tmp_path):
    tools = [{"name": "find", "inputParameters": {"n": 1}, "output": "none"}]
    turns = [{"role": "user", "content": "Hi"}]
    turns.append({"role": "assistant", "content": "No", "toolsCalled": tools})
    case = {"name": "c", "success": True, "turns": turns, "metricsData": []}
    run = read(save_document(tmp_path / "run", {"conversationalTestCases": [case]}))
    roles = [message["role"] for message in json.loads(column(run, "transcript")[0])]
    assert (roles, column(run, "output")) == (["user", "assistant", "tool", "assistant"], ["No"])
    assert calls(run) == [[{"name": "find", "arguments": {"n": 1}}]]


def test_langfuse_blocks_on_a_missing_page_and_averages_scores_of_one_name(tmp_path):
    scores = [{"name": "ok", "value": value, "dataType": "BOOLEAN"} for value in (True, False)]
    scores.append({"name": "remark", "value": "fine", "dataType": "TEXT"})
    first = {"id": "1", "experimentItemId": "a", "output": "4", "scores": scores}
    second = {"id": "2", "experiment_item_id": "b", "level": "ERROR", "output": "Error: slow"}
    pages = [{"data": [first], "meta": {"cursor": "c"}}, {"data": [first, second], "meta": {}}]
    run = read(save_lines(tmp_path / "all", pages))
    found = run.frame.select("id", "error", *run.results).rows()
    assert found == [("a", None, 0.5), ("b", "Error: slow", None)]
    assert "partial" not in fates(run)
    assert fates(read(save_lines(tmp_path / "one", pages[:1])))["partial"] is Fate.BLOCKS


def span(name, kind, parent=None, **rest):
    marks = {"id": name, "span_id": name, "root_span_id": "r", "span_attributes": {"type": kind}}
    return marks | {"span_parents": parent and [parent]} | rest


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_braintrust_joins_a_traces_spans_without_its_scorers_tokens(tmp_path, kind):
    asked = [{"role": "user", "content": "2+2"}]
    spans = [
        span("r", "eval", input="2+2", output="4"),
        span("call", "llm", "r", metrics={"prompt_tokens": 5}, input=asked, output="4"),
        span("grade", "score", "r", scores={"right": 1, "skipped": None}),
        span("judge", "llm", "grade", metrics={"prompt_tokens": 90}),
    ]
    run = read(saved(tmp_path, spans, kind))
    assert run.frame.select("input", "input_tokens", *run.results).rows() == [("2+2", 5, 1)]
    assert run.model_graded
    stray = span("x", "score", "gone") | {"root_span_id": "gone"}
    assert fates(read(saved(tmp_path, [*spans, stray], kind)))["partial"] is Fate.BLOCKS


def test_junit_outcomes(tmp_path):
    cases = [
        ("A", "t", ""),
        ("B", "t", '<skipped type="pytest.skip"/>'),
        ("B", "x", '<skipped type="pytest.xfail" message="known"/>'),
        ("B", "twice", '<failure message="wrong"/>'),
        ("B", "twice", '<error message="failed on teardown with x"/>'),
        ("B", "flaky", '<flakyFailure message="once"/>'),
    ]
    body = "".join(f'<testcase classname="{c}" name="{n}">{t}</testcase>' for c, n, t in cases)
    run = read(text_file(tmp_path, f"<testsuite>{body}</testsuite>", "r.xml"))
    assert run.frame.select("id", "score", "reason", "error").rows() == [
        ("A::t", 1, None, None),
        ("B::t", None, None, None),
        ("B::x", 0, "known", None),
        ("B::twice", 0, "wrong", None),
        ("B::flaky", 0, "once", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE t [<!ENTITY a "b">]><testsuite>&a;</testsuite>', "DOCTYPE"),
        ("<testsuite>" * 200, "nested more than 100"),
        ('<testsuite><testcase name="a"/>', "truncated"),
        ("<testsuites/>", "no results"),
    ],
)
def test_unsafe_or_damaged_xml_is_refused(tmp_path, text, cause):
    with pytest.raises(BadInputError, match=cause):
        read_run(str(text_file(tmp_path, text, "r.xml")), Reading())


def test_gemini_skips_thoughts_and_counts_their_tokens(tmp_path):
    parts = [{"text": "Hm", "thought": True}, {"text": "4"}, {"functionCall": {"name": "f"}}]
    usage = {"candidatesTokenCount": 2, "thoughtsTokenCount": 30}
    bodies = [{"candidates": [{"content": {"parts": parts}}], "usageMetadata": usage}]
    bodies += [{"promptFeedback": {"blockReason": "SAFETY"}}, {}]
    lines = [
        {"request": {"contents": [], "labels": {"team": "x", "row": f"r{n}"}}, "response": body}
        | {"status": "" if body else "Bad Request"}
        for n, body in enumerate(bodies)
    ]
    run = read(save_lines(tmp_path / "run", lines))
    assert run.frame.select("id", "output", "refused", "error", "output_tokens").rows() == [
        ("r0", "4", False, None, 32),
        ("r1", "", True, None, None),
        ("r2", None, False, "Bad Request", None),
    ]
    assert calls(run)[0] == [{"name": "f", "arguments": {}}]


def test_bedrock_reads_each_body_and_blocks_on_a_stopped_job(tmp_path):
    bodies = [
        {"output": {"message": {"content": [{"reasoningContent": {}}, {"text": "4"}]}}},
        {"content": [{"type": "text", "text": "4"}]},
        {"results": [{"outputText": "4", "completionReason": "CONTENT_FILTERED"}]},
        {"generation": "4"},
        {"choices": [{"message": {"content": "4"}}]},
    ]
    lines = [{"recordId": n, "modelInput": {}, "modelOutput": b} for n, b in enumerate(bodies)]
    totals = {"totalRecordCount": 9, "processedRecordCount": 5}
    save_document(tmp_path / "manifest.json.out", totals)
    run = read(save_lines(tmp_path / "a.jsonl.out", lines))
    assert (column(run, "output"), sum(column(run, "refused"))) == (["4"] * 5, 1)
    assert fates(run)["partial"] is Fate.BLOCKS


def test_promptfoos_csv_has_a_run_for_each_group_of_columns(tmp_path):
    parts = "Status,Score,Named Scores,Metric: tone,Grader Reason,Comment"
    path = text_file(
        tmp_path,
        f"Description,q,[old] Say {{{{q}}}},{parts},[new] Say {{{{q}}}},{parts}\n"
        'sum,2+2,4,PASS,1.00,,,Fine,,\'=4,FAIL,0.00,"{""tone"":0.5}",0.50,Expected 4,\n'
        "bare,hi,yo,PASS,1.00,,,No assertions,,,ERROR,0.00,,,,\n",
    )
    assert models_in(str(path), Reading()) == ("old", "new")
    assert column(read(path, "old"), "score") == [1, None]
    assert read(path, "new").frame.select(
        "id", "output", "score", "checks.tone", "error"
    ).rows() == [
        ("sum", "=4", 0, 0.5, None),
        ("bare", None, 0, None, "the request failed"),
    ]


@pytest.mark.parametrize("spell", [str.upper, lambda s: s.replace("_", " ").title()])
def test_an_export_with_retyped_headings_is_still_the_tools(tmp_path, spell):
    heading = spell("user_input,response,reference,faithfulness,noise_sensitivity\n")
    run = read(text_file(tmp_path, heading + "2+2?,4,four,1.0,0.25\n"))
    assert (run.format, set(run.checks)) == ("Ragas", {"faithfulness", "noise_sensitivity"})


def test_langfuse_pages_in_a_folder_are_whole_once_the_last_is_there(tmp_path):
    for name, cursor, fate in (("a", "c", Fate.BLOCKS), ("b", "d", Fate.BLOCKS), ("c", None, None)):
        item = {"id": name, "experimentItemId": name, "output": "4"}
        save_document(tmp_path / f"{name}.json", {"data": [item], "meta": {"cursor": cursor}})
        assert fates(read_run(str(tmp_path), Reading())).get("partial") is fate
