import pytest

from tests.runs.harness.fixtures import part
from tests.runs.harness.fixtures import promptfoo_row as row
from tests.runs.harness.saving import calls, column, noted, read, save_document, save_lines


@pytest.fixture
def opened(tmp_path):
    return lambda rows, model=None: read(save_lines(tmp_path / "r.jsonl", rows), model)


def test_a_failed_assertion_is_not_an_error(opened):
    broken = row(1, "u", failureReason=2, error="500", gradingResult=None, success=False)
    run = opened([row(parts=[part(False)]), broken])
    assert run.frame.select("error", "score").rows() == [(None, 0), ("500", None)]


def test_an_old_document_tells_errors_by_their_missing_grades(tmp_path):
    rows = [row(parts=[part(False)]), row(1, "u", error="500", gradingResult=None, success=False)]
    for entry in rows:
        del entry["failureReason"], entry["testIdx"], entry["promptIdx"]
    summary = {"version": 2, "timestamp": "2024-05-01T00:00:00.000Z", "results": rows, "table": {}}
    for document in ({"results": summary}, summary):
        run = read(save_document(tmp_path / "r.json", document))
        assert column(run, "error") == [None, "500"]
        assert column(run, "timestamp")[0].year == 2024


def test_a_test_with_no_assertions_is_no_pass(opened):
    bare = row(1, "u", gradingResult={"pass": True, "score": 1, "reason": "No assertions"})
    run = opened([row(), bare])
    assert column(run, "score") == [1, None]
    assert noted(run, "on 1 test: left unscored")
    assert "score" not in opened([bare]).frame.columns


def test_a_failed_grader_is_a_gap_unless_another_assertion_failed(opened):
    lost = part(False, type="llm-rubric") | {"metadata": {"graderError": True}}
    graded = row(2, "v", [part(True, type="llm-rubric")])
    run = opened([row(parts=[lost]), row(1, "u", [lost, part(False)]), graded])
    assert run.frame.select("score", "checks.llm-rubric").rows() == [
        (None, None),
        (0, None),
        (1, 1),
    ]


def test_checks_are_verdicts_named_by_metric_else_type(opened):
    parts = [part(False, metric="near"), part(True, metric="{{q}}"), part(True), part(False)]
    run = opened([row(parts=parts, namedScores={"near": 0.7, "style": 0.5, "words": 40})])
    checks = {name: column(run, f"checks.{name}")[0] for name in run.checks}
    assert checks == {"near": 0, "2+2": 1, "equals": 0, "style": 0.5}


def test_a_set_that_met_its_threshold_passes_though_a_member_failed(opened):
    members = [part(True, metric="any"), part(False, metric="any"), part(False, type="regex")]
    group = {
        "pass": True,
        "componentResults": members,
        "metadata": {"assertionSet": {"metric": "any"}},
    }
    run = opened([row(parts=[group, *members], success=True, failureReason=0)])
    assert run.frame.select("score", "checks.any", "checks.regex").row(0) == (1, 1, 0)


def test_a_cached_response_has_no_latency_tokens_or_cost(opened):
    cached = {"output": "4", "cached": True, "tokenUsage": {"prompt": 0, "cached": 11}}
    run = opened([row(), row(1, "u", response=cached, cost=0)])
    usage = run.frame.select("latency_ms", "input_tokens", "cost").rows()
    assert usage == [(120, 9, 0.01), (None, None, None)]
    assert noted(run, "cache answered 1 test")


def test_ids_do_not_depend_on_position_or_on_run_time_vars(opened):
    def tests(shift):
        return [
            row(shift + n, description, variables={"q": q, "__evalId": shift})
            for n, (description, q) in enumerate(
                [("one", 1), ("list", 2), ("list", 3), (None, "hi")]
            )
        ]

    ids = column(opened(tests(0)), "id")
    assert ids == column(opened(tests(5)[::-1]), "id")[::-1]
    assert len(set(ids)) == 4 and ids[0] == "one" and ids[3].startswith("hi #")


def test_stripped_tests_have_positional_ids_and_no_output(opened):
    run = opened([row(3, None, variables={}, response={"output": "[output stripped]"})])
    assert (column(run, "id"), run.positional_ids) == (["test #4"], True)
    assert "output" not in run.frame.columns


def test_repeats_are_found_with_or_without_their_index(opened):
    assert column(opened([row(1), row(0)]), "repeat") == [2, 1]
    assert column(opened([row(0, repeatIndex=0), row(1, repeatIndex=1)]), "repeat") == [1, 2]


def test_each_provider_and_prompt_is_a_model(opened):
    other = row(promptIdx=2, provider={"id": "acme:m2", "label": "new"})
    run = opened([row(), row(promptIdx=1), other])
    assert column(run, "model") == ["acme:m1@prompt1", "acme:m1@prompt2", "new"]
    assert "repeat" not in run.frame.columns


def test_nothing_is_said_of_a_model_that_was_not_asked_for(opened):
    other = row(promptIdx=1, provider={"id": "m2"}, response={"cached": True}, gradingResult=3)
    run = opened([row(), other], "acme:m1")
    assert (column(run, "model"), run.doubts) == (["acme:m1"], ())


def test_tool_calls_refusals_and_the_expected_answer(opened):
    output = [{"type": "function", "function": {"name": "add", "arguments": '{"x": 2}'}}]
    entry = row(response={"output": output, "isRefusal": True}, variables={"answer": 4})
    entry["testCase"]["assert"][0]["value"] = "{{ answer }}"
    run = opened([entry])
    assert calls(run)[0][0]["name"] == "add"
    assert run.frame.select("refused", "expected").row(0) == (True, "4")


def test_transport_metadata_is_no_axis(opened):
    entry = row(metadata={"http": {"status": 200}, "q": "2+2"})
    entry["testCase"]["metadata"] = {"q": "2+2"}
    run = opened([entry])
    axes = {name for name in run.frame.columns if name.startswith("fields.")} - run.result_fields
    assert axes == {"fields.metadata.q"}
