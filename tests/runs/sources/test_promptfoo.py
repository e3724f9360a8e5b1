import json

import pytest

from requal_tui.comparison.item_table import label_fields
from requal_tui.errors import BadInputError
from tests.runs.sources.fixtures import part
from tests.runs.sources.fixtures import promptfoo_row as row
from tests.runs.sources.saving import (
    calls,
    column,
    fates,
    noted,
    read,
    save_document,
    save_lines,
)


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
    assert noted(run, "(1 row): tests where no assertion ran")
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
    assert noted(run, "(1 row): latency, tokens and cost are unknown")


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
    assert column(run, "id") == ["test #4"]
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


def test_providers_are_in_the_configs_order_whoever_answered_first(opened):
    run = opened([row(promptIdx=1, provider={"id": "new"}), row(provider={"id": "old"})])
    assert column(run, "model") == ["old", "new"]
    alike = opened([row(provider={"id": name}) for name in ("old", "new")])
    assert column(alike, "model") == ["old", "new"]


def test_an_assertion_that_cannot_fail_counts_by_its_score(opened):
    def passing(score, reason="Assertion passed", **assertion):
        return part(True, **assertion) | {"score": score, "reason": reason}

    parts = [
        passing(0, weight=0, metric="unweighted"),
        passing(0.25, type="python", metric="number"),
        passing(0.5, type="context-recall"),
        passing(0.25, type="python", threshold=0.2, metric="bounded"),
        passing(0.25, "close enough", type="python", metric="decided"),
    ]
    run = opened([row(parts=parts)])
    checks = {name: column(run, f"checks.{name}")[0] for name in run.checks}
    assert checks == {
        "unweighted": 0,
        "number": 0.25,
        "context-recall": 0.5,
        "bounded": 1,
        "decided": 1,
    }
    assert column(run, "score") == [1] and noted(run, "counts by its score")
    assert not noted(opened([row(parts=[passing(1, type="python")])]), "counts by its score")
    stars = opened([row(parts=[passing(4, type="python")])])
    assert fates(stars)["scale"] == "blocks"
    assert column(stars, "fields.namedScores.python") == ["4"]


def test_an_answer_that_breaks_the_transform_fails_and_is_no_error(opened):
    said = "Error: Transform failed ([inline transform]: JSON.parse(output)): Unexpected token"
    broken = row(failureReason=2, error=said, success=False, gradingResult=None, response=None)
    run = opened([broken, row(1, "u")])
    assert run.frame.select("error", "score", "checks.equals").row(0) == (None, 0, 0)


def test_each_turn_is_an_item_in_its_conversations_cluster(opened):
    def turns(*names):
        rows = [row(n, None, variables={"q": "go on"}) for n in range(len(names))]
        for entry, name in zip(rows, names, strict=True):
            entry["testCase"]["metadata"] = {"conversationId": name}
        return opened(rows)

    run = turns("x", "x", "y")
    assert (run.frame["id"].n_unique(), column(run, "cluster")) == (3, ["x", "x", "y"])
    assert "fields.metadata.conversationId" in run.result_fields
    assert "cluster" not in turns("__scenario_0__", "__scenario_1__").frame.columns


def test_vars_are_the_item_and_assertions_are_what_decides_its_grade(opened):
    def record(*assertions, **more):
        entry = row(**more)
        entry["testCase"]["assert"] = list(assertions)
        return opened([entry]).frame.select("untemplated", "assertions").row(0)

    short, near = {"type": "contains", "value": "4"}, {"type": "similar", "threshold": 0.9}
    usual = record(short, near)
    assert usual == record(near, short, prompt={"raw": "Add 2+2"}, provider={"id": "other"})
    assert usual[0] != record(short, near, variables={"q": "3+3"})[0]
    for weaker in ({"threshold": 0.1}, {"weight": 0}, {"provider": "lenient"}):
        assert usual[1] != record(short, near | weaker)[1]


@pytest.mark.parametrize("questions", [("Why?", "Wieso?"), ("Ann Lee", "Bo Ng")])
def test_a_var_that_is_the_question_is_no_axis(opened, questions):
    variables = [{"q": q, "lang": lang} for q in questions for lang in ("en", "de")] * 3
    run = opened([row(n, f"t{n}", variables=each) for n, each in enumerate(variables)])
    assert label_fields(run.frame, run, None)[0] == ["vars.lang"]


def test_an_old_documents_table_gives_the_providers_order(tmp_path):
    rows = [row(provider={"id": name}, promptIdx=None) for name in ("new", "old")]
    table = {"head": {"prompts": [{"provider": "old"}, {"provider": "new"}]}}
    path = save_document(tmp_path / "r.json", {"version": 2, "results": rows, "table": table})
    assert column(read(path), "model") == ["old", "new"]


@pytest.fixture(params=["lines", "document"])
def saved(request, tmp_path):
    def save(rows):
        lines = request.param == "lines"
        records = rows if lines else [{"results": {"version": 3, "results": rows}}]
        path = tmp_path / ("r.jsonl" if lines else "r.json")
        path.write_text("\n".join(map(json.dumps, records)))
        return path

    return save


def test_nulls_nan_and_half_an_emoji_are_no_damage(saved):
    response = {"output": "cut \ud83d", "tokenUsage": None}
    odd = row(1, "u", response=response, namedScores=None, cost=float("nan"))
    run = read(saved([row(), odd]))
    assert column(run, "output")[1] == "cut \ufffd"
    assert column(run, "score") == [1, 1]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"response": {"tokenUsage": 7}}, "Expected `object`, got `int`.*response.tokenUsage"),
        ({"response": "\ud83d"}, "the file is damaged"),
        ({"failureReason": "2"}, "got `str`.*failureReason"),
        ({"gradingResult": {"componentResults": {}}}, "Expected `array`.*componentResults"),
        ({"success": "yes"}, "Expected `bool.*success"),
    ],
)
def test_damage_is_placed_and_spares_the_other_models(saved, damage, cause):
    path = saved([row(provider={"id": "a"}), row(provider={"id": "b"}) | damage])
    with pytest.raises(BadInputError, match=rf"(jsonl:2: |results\[1\]: ).*{cause}"):
        read(path, "b")
    assert column(read(path, "a"), "score") == [1]


def test_an_assertion_with_no_verdict_leaves_its_test_unscored(opened):
    run = opened([row(), row(1, "u", gradingResult={"componentResults": [{"score": 1}]})])
    assert column(run, "score") == [1, None]


def test_assertions_that_python_holds_equal_have_different_digests(opened):
    tests = [{"description": str(v), "assert": [{"type": "equals", "value": v}]} for v in (1, True)]
    run = opened([row(n) | {"testCase": test} for n, test in enumerate(tests)])
    assert len(set(column(run, "assertions"))) == 2
