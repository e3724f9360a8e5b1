import json
from datetime import UTC, datetime

import pytest

from requal_tui.config.reading import Reading
from requal_tui.config.settings import Settings
from requal_tui.runs import survey
from requal_tui.runs.load import read_items
from requal_tui.runs.roles.hints import MappingError


@pytest.mark.parametrize(
    ("header", "origins"),
    [
        (
            "query,ref_answer,answer",
            {"input": "query", "expected": "ref_answer", "output": "answer"},
        ),
        ("id,answer,prediction", {"id": "id", "expected": "answer", "output": "prediction"}),
        ("pair_id,Question ID,modelResponse", {"id": "Question ID", "output": "modelResponse"}),
        ("id,judge.model,response.score", {"id": "id"}),
        ("id,Latency (s),latency", {"id": "id", "latency_ms": "Latency (s)"}),
    ],
)
def test_roles_are_found_under_their_usual_names(files, header, origins):
    found = files.run(f"{header}\n7,8,9\n").origins
    assert {role: name for role, name in found.items() if "digest" not in name} == origins


def test_two_equally_good_fields_are_an_error_that_names_both(files):
    table = "id,response,completion\na,x,y\n"
    assert '"response" and "completion" could each be the output' in files.refusal(table)
    assert files.columns(table, columns={"output": "completion"})["output"] == ["y"]


def test_row_numbers_do_not_quietly_outrank_a_real_id(files):
    assert "--column id=question_id" in files.refusal("id,question_id,passed\n1,q9,1\n2,q4,0\n")


def test_ids_are_text_and_numbers_have_one_spelling(files):
    ids = [7, 8.0, "009", 2**70, " x ", "10.0"]
    found = files.columns([{"id": i, "passed": 1} for i in ids])
    assert found["id"] == ["7", "8", "009", str(2**70), "x", "10"]
    assert 'id "7" repeats' in files.refusal([{"id": 7}, {"id": "7"}])
    assert "run.csv:3: id is blank" in files.refusal("id,passed\na,1\n,0\n")


def test_rows_without_ids_pair_by_input(files):
    first = files.columns("prompt,passed\nx,1\ny,0\n")["id"]
    assert files.columns([{"prompt": "y"}, {"prompt": "x"}])["id"] == first[::-1] != first
    assert "run.csv:3: input repeats" in files.refusal("prompt,passed\nx,1\nx,0\n")


def test_an_id_may_be_several_fields(files):
    table = "task,id,passed\na,1,1\nb,1,0\na,2,1\nb,2,1\n"
    assert 'id "1" repeats' in files.refusal(table)
    found = files.columns(table, columns={"id": "task+id"})
    assert (found["id"], found["fields.task"]) == (["a/1", "b/1", "a/2", "b/2"], [*"abab"])


def test_duplicates_are_refused_unless_they_are_repeats(files):
    table = "id,passed\na,1\nb,1\na,0\n"
    assert 'run.csv:4: id "a" repeats (first at run.csv:2)' in files.refusal(table)
    assert files.columns(table, repeats=True)["repeat"] == [1, 1, 2]


@pytest.mark.parametrize(
    ("given", "expected"), [([0, 1, None], [1, 2, 1]), ([1, 2, None], [1, 2, 1]), ([2], [2])]
)
def test_the_first_attempt_is_1_and_a_lone_retry_is_not_it(files, given, expected):
    records = [{"id": n, "attempt": attempt} for n, attempt in enumerate(given)]
    assert files.columns(records)["attempt"] == expected


def test_results_are_read_in_their_usual_spellings(files):
    said = ["TRUE", "yes", " Pass ", 1, "0", "FAIL", False, "50%", "", None, float("nan"), "n/a"]
    found = files.columns([{"id": n, "passed": value} for n, value in enumerate(said)])
    assert found["score"] == [1, 1, 1, 1, 0, 0, 0, 0.5, None, None, None, None]
    assert "run.csv:3: passed is not" in files.refusal("id,passed\na,1\nb,maybe\n")


def test_a_score_on_another_scale_needs_its_range(files):
    table = "id,score,checks.ok,checks.tone\na,5,1,3\nb,1,0,5\n"
    assert "run.csv:2: score is outside 0 to 1" in files.refusal(table)
    assert "outside the --score-range" in files.refusal(table, score_range=(0, 4))
    run = files.run(table, score_range=(1, 5))
    assert run.frame.drop("id").rows() == [(1, 1, 0.5), (0, 0, 1)]
    assert run.rescaled == {"score", "checks.tone"}


def test_passed_is_overall_and_a_score_beside_it_does_not_block(files):
    run = files.run("id,score,passed\na,87,false\n")
    assert (run.frame["score"].to_list(), run.result_fields) == ([0], {"fields.score"})


def test_a_status_of_pass_fail_and_error_is_the_result(files):
    found = files.columns("id,status\na,PASS\nb,FAIL\nc,ERROR\n")
    assert (found["score"], found["error"]) == ([1, 0, 0], [None, None, "ERROR"])


def test_success_is_a_result_only_if_it_says_more_than_that_the_request_worked(files):
    table = "id,output,error,success\na,x,,true\nb,,503,false\n"
    assert "score" not in files.columns(table)
    assert files.columns(table + "c,y,,false\n")["score"] == [1, 0, 0]


def test_only_a_real_error_is_one(files):
    said = ["", False, None, "None", 0, {}, "timeout", {"code": 503}, True]
    found = files.columns([{"id": n, "error": value} for n, value in enumerate(said)])
    assert found["error"] == [None] * 6 + ["timeout", '{"code": 503}', "true"]


@pytest.mark.parametrize(
    "checks",
    [
        {"schema": True, "tone": 0.5},
        {"schema": {"passed": True, "reason": "fine"}, "tone": {"score": 0.5}},
        [{"name": "schema", "passed": True}, {"name": "tone", "score": 0.5}],
    ],
)
def test_recorded_checks_are_found_in_each_shape(files, checks):
    run = files.run([{"id": "a", "checks": checks}])
    assert {c: run.frame[f"checks.{c}"][0] for c in run.checks} == {"schema": 1, "tone": 0.5}


def test_a_check_that_is_an_object_only_where_it_failed_loses_no_row(files):
    old = [{"id": n, "checks": {"tone": True}} for n in range(2)]
    new = [old[0], {"id": 1, "checks": {"tone": {"passed": False, "reason": "rude"}}}]
    assert files.candidate(old, new).frame["checks.tone"].to_list() == [1, 0]


def test_a_refusal_field_of_labels_is_not_a_refusal_on_every_row(files):
    labels = "id,refusal\na,answered\nb,declined\nc,answered\n"
    run = files.run(labels)
    assert "refused" not in run.frame and [d.fate for d in run.doubts] == ["blocks"]
    ruled = files.run(labels, refused_when="refusal = declined")
    assert (ruled.frame["refused"].to_list(), ruled.doubts) == ([False, True, False], ())
    assert files.columns("id,refusal\na,\nb,I cannot\n")["refused"] == [False, True]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Label = correct", [1, 0, None]),
        ("label != 'Partly Correct'", [1, 0, None]),
        ("grade >= 4", [1, 0, None]),
        ("grade=10.0", [1, 0, None]),
        ("grade < 4", [0, 1, None]),
        (r"output ~ (?<=\[)Yes", [1, 0, 0]),
    ],
)
def test_pass_when_turns_a_label_into_a_result(files, rule, expected):
    table = "id,label,grade,reply\na,Correct,10,[Yes]\nb,Partly  correct,3.5,Yes\nc,,,no\n"
    run = files.run(table, pass_when=rule)
    assert run.frame["score"].to_list() == expected
    assert "expected" not in run.frame.columns or "label" not in rule.lower()


def test_pass_when_says_what_is_wrong_with_it(files):
    table = "id,mark\na,4\nb,good\n"
    assert "run.csv:3: mark is not a number" in files.refusal(table, pass_when="mark > 3")
    assert 'no field is called "marc"' in files.refusal(table, pass_when="marc = 4")
    assert "write a field" in files.refusal(table, pass_when="mark => 4")
    run = files.run(table, pass_when="mark != bda")
    assert run.result_fields == {"fields.mark"}


def test_a_recorded_refusal_flag_wins_over_the_pattern(files):
    rule = {"refused_when": "output ~ cannot"}
    assert files.columns("id,output\na,I cannot\nb,\n", **rule)["refused"] == [True, False]
    assert files.columns("id,output,refused\na,I cannot,no\n", **rule)["refused"] == [False]


def test_a_logged_api_response_is_understood(files):
    call = {"type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    choices = [{"message": {"content": "hi", "tool_calls": [call]}}]
    openai = {"id": "x", "choices": choices, "usage": {"prompt_tokens": 30}}
    blocks = [
        {"type": "text", "text": "hi"},
        {"type": "tool_use", "name": "add", "input": {"a": 1}},
    ]
    anthropic = {"content": blocks, "usage": {"input_tokens": 10, "cache_read_input_tokens": 20}}
    for response in (openai, anthropic):
        row = files.run([{"id": "a", "response": response}]).frame.row(0, named=True)
        assert (row["id"], row["output"], row["input_tokens"]) == ("a", "hi", 30)
        assert json.loads(row["tool_calls"]) == [{"name": "add", "arguments": {"a": 1}}]


@pytest.mark.parametrize(
    ("key", "given", "column", "expected"),
    [
        ("response", ["a", {"text": "b"}], "output", ["a", "b"]),
        ("response", [{"text": "b"}, {"n": 1}], "output", ['{"text": "b"}', '{"n": 1}']),
        ("score", [0.5, {"value": 1}], "score", [0.5, 1]),
    ],
)
def test_a_role_that_changes_shape_from_row_to_row_loses_no_row(
    files, key, given, column, expected
):
    assert files.columns([{"id": n, key: v} for n, v in enumerate(given)])[column] == expected


def test_only_a_column_of_results_is_a_check(files):
    assert files.run("id,check_in,check_json\na,2026-01-01,yes\n").checks == ("json",)


def test_a_mapped_path_may_lead_into_lists_and_must_exist(files):
    records = [{"id": "a", "turns": [{"say": "x"}, {"say": "y"}]}]
    run = files.run(records, columns={"output": "turns[-1].say", "expected": "gold"})
    assert (run.frame["output"][0], run.mapped) == ("y", {"output"})
    assert 'no field is called "ok"' in files.refusal(records, columns={"passed": "ok"})
    assert 'did you mean "output"' in files.refusal(records, columns={"outptu": "turns"})


def test_a_path_may_lead_into_an_object_as_a_data_frame_saves_it(files):
    table = """id,marks\na,"{'style': 5, 'ok': True}"\nb,"{""style"": 2}"\nc,{'style': nan}\n"""
    found = files.columns(table, checks=("style=marks.style from 1 to 5",))
    assert found["checks.style"] == [1, 0.25, None]


@pytest.mark.parametrize(
    ("table", "column", "expected"),
    [
        ("id,latency_s\na,1.5\nb,-1\n", "latency_ms", [1500, None]),
        ('id,latency_ms\na,"1,200 ms"\n', "latency_ms", [1200]),
        ("id;latency_ms\na;1.200,5\nb;2.000\n", "latency_ms", [1200.5, 2000]),
        ("id;input_tokens\na;1.500\nb;900\n", "input_tokens", [1500, 900]),
        ("id,cost\na,$0.25\n", "cost", [0.25]),
        ("id,tags\na,\"['x', 'y']\"\nb,z\nc,[]\n", "fields.tags", [["x", "y"], ["z"], None]),
    ],
)
def test_numbers_and_tags_are_read_as_people_write_them(files, table, column, expected):
    assert files.columns(table)[column] == expected


@pytest.mark.parametrize(
    "text", ["2026-11-13T11:00:00+01:00", "2026-11-13 10:00", "1794564000", "13/11/2026 10:00:00"]
)
def test_timestamps_are_read_as_utc(files, text):
    moment = datetime(2026, 11, 13, 10, tzinfo=UTC)
    assert files.columns(f"id,timestamp\na,{text}\n")["timestamp"] == [moment]


@pytest.mark.parametrize(
    ("table", "note", "fate"),
    [
        ("id,latency\na,1.5\n", "its unit is not known", "blocks"),
        ("id,timestamp\na,01/02/2026\n", "the day or the month first", "resolved"),
        ("id;latency_ms\na;1.200\n", "decimals or thousands", "blocks"),
    ],
)
def test_a_doubtful_measure_blocks_a_pass_if_a_criterion_could_use_it(files, table, note, fate):
    run = files.run(table)
    assert not {"latency_ms", "timestamp"} & set(run.frame.columns)
    assert [(note in doubt.cause, doubt.fate) for doubt in run.doubts] == [(True, fate)]


def test_fields_that_describe_the_answer_are_marked(files):
    run = files.run("id,language,finish_reason,judge.grade,answer_type\na,de,stop,B,date\n")
    assert run.result_fields == {"fields.finish_reason", "fields.judge.grade"}


def test_an_items_file_takes_answer_as_expected_and_ignores_result_mappings(files):
    name = files.write("items.json", [{"ref": "a", "question": "2+2", "answer": 4}])
    reading = Reading(columns={"id": "ref", "passed": "ok"}, records="results", pass_when="x = 1")
    items = read_items(name, reading, folder=files.folder)
    assert items.frame.to_dicts() == [{"id": "a", "input": "2+2", "expected": "4"}]
    assert items.mapped == {"id"}


def test_a_missing_id_lists_the_fields_by_name_alone(files):
    with pytest.raises(MappingError) as caught:
        files.run("lang,Ticket No,passed\nde,T-1,1\nde,T-2,0\n")
    error = caught.value
    assert error.role == "id"
    assert "lang, Ticket No and passed" in str(error) and "T-1" not in str(error)
    found = survey(["run.csv"], Settings({}, files.folder))
    assert (found.roles, found.fields["Ticket No"]) == ({"passed": "passed"}, ("T-1", "T-2"))
    assert "no field is the id" in error.problem
