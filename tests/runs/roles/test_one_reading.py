"""A candidate, and each file of a run, is read as the incumbent is."""

import pytest

from requal_tui.errors import BadInputError
from tests.runs.conftest import fates, rows


def test_a_candidate_keeps_the_incumbents_output_whatever_else_it_has(files):
    new = files.candidate("id,pred,answer\na,B,A\n", "id,Pred,generated_text,answer\na,A,So A,A\n")
    assert new.frame.select("output", "expected").row(0) == ("A", "A")
    assert new.doubts == ()


@pytest.mark.parametrize("extra", ["passed", "status", "final_score", "correct,is_correct"])
def test_an_extra_field_takes_no_result_away(files, extra):
    cells = ",".join(["pass", "fail"][: 1 + extra.count(",")])
    new = files.candidate("id,accuracy\na,0.9\n", f"id,accuracy,{extra}\na,0.2,{cells}\n")
    assert new.frame["score"].to_list() == [0.2]
    assert "asks" not in fates(new).values()


def test_a_check_is_read_from_the_same_part_of_it(files):
    old = [{"id": 1, "checks": {"tone": {"score": 0.9}}}]
    new = files.candidate(old, [{"id": 1, "checks": {"Tone": {"score": 0.2, "passed": True}}}])
    assert new.frame["checks.tone"].to_list() == [0.2]


def test_rows_pair_by_input_if_the_incumbents_do(files):
    old = "prompt,passed\nx,1\n"
    new = files.candidate(old, "id,prompt,passed\nreq-1,x,0\n")
    assert new.frame["id"].to_list() == files.columns(old)["id"]


def test_two_formats_meet_role_by_role_and_ask_nothing(files):
    record = {"item_id": "a", "response": {"text": "y"}, "correct": False, "latency_s": 2}
    new = files.candidate("ID,Response,Passed,latency_ms\na,x,TRUE,900\n", [record | {"note": "z"}])
    assert new.frame.select("id", "output", "score", "latency_ms").row(0) == ("a", "y", 0, 2000)
    assert set(fates(new).values()) == {"resolved"}


def test_a_grade_that_only_the_candidate_has_need_not_be_readable(files):
    new = files.candidate("id,check_json\na,1\n", "id,check_json,score\na,0,87\n")
    assert (new.results, new.doubts) == (("checks.json",), ())


@pytest.mark.parametrize(
    ("old", "new", "option"),
    [
        ("id,response,pred\na,So A,A\n", "id,pred\na,A\n", "--column output=pred"),
        ("id,passed,score\na,1,0.9\n", "id,score\na,1\n", "--column score=score"),
        ("id,answer\na,B\n", "id,prediction,answer\na,B,A\n", "--column output=answer"),
        ("id,output,success\na,x,1\n", "id,output,success\na,x,0\n", "--column passed=success"),
    ],
)
def test_a_field_with_another_role_in_each_run_asks(files, old, new, option):
    (doubt,) = [d for d in files.candidate(old, new).doubts if d.fate == "asks"]
    assert option in str(doubt)


@pytest.mark.parametrize(
    ("old", "new", "asked"),
    [
        (rows(passed=[1, 0] * 6), rows(score=[0.97] * 12), True),
        (rows(passed=[1, 0] * 6), rows(score=[1] * 12), True),
        (rows(score=[1, 0] * 6), rows(score=[0.9, 0.8] * 6), True),
        (rows(reward=[0.3, 0.6]), rows(accuracy=[0.5, 0.7]), True),
        (rows(passed=[1, 0] * 6), rows(score=[0, 1] * 6), False),
        (rows(score=[1, 0] * 6), rows(score=[0.5, 1] * 6), False),
        (rows(score=[0.3, 0.6]), rows(final_score=[0.5, 0.7]), False),
    ],
)
def test_another_kind_of_result_asks(files, old, new, asked):
    assert (fates(files.candidate(old, new)).get("result") == "asks") is asked


def test_a_result_only_where_a_request_failed_is_no_result(files):
    failed = rows(passed=[False, None], error=["timeout", None], check_json=[None, True])
    assert fates(files.candidate(rows(passed=[1, 0]), failed)) == {"result": "asks"}
    assert files.columns(failed)["score"] == [None, None]
    assert not files.candidate(rows(passed=[1, 0]), rows(error=["503", "503"])).doubts


def test_a_scale_is_applied_to_both_runs_or_to_neither(files):
    high, low = (rows(checks=[{"tone": a}, {"tone": b}]) for a, b in ((5, 3), (1, 1)))
    assert files.candidate(high, low, score_range=(1, 5)).frame["checks.tone"].to_list() == [0, 0]
    for old, new in ((low, high), (high, rows(checks=[{"tone": 0.8}]))):
        with pytest.raises(BadInputError, match="on the --score-range scale in only one"):
            files.candidate(old, new, score_range=(0, 5))


def test_the_files_of_one_run_share_their_roles_and_scale(files):
    files.write("run/a.csv", "id,pred,checks.tone\n1,A,5\n2,B,3\n")
    files.write("run/b.csv", "id,pred,response,checks.tone\n3,C,So C,1\n")
    frame = files.read("run", score_range=(1, 5)).frame
    assert frame.select("output", "checks.tone").rows() == [("A", 1), ("B", 0.5), ("C", 0)]


def test_success_is_a_result_in_every_file_or_in_none(files):
    for name, success in (("a", "true"), ("b", "false")):
        files.write(f"run/{name}.csv", f"id,output,success\n{name},x,{success}\n")
    run = files.read("run")
    assert (run.frame["score"].to_list(), fates(run)) == ([1, 0], {})


def test_files_of_one_run_with_two_kinds_of_result_ask(files):
    files.write("run/a.csv", "id,passed\n1,1\n2,0\n")
    files.write("run/b.csv", "id,score\n3,0.97\n")
    assert fates(files.read("run")) == {"result": "asks"}


@pytest.mark.parametrize(("one", "other"), [("c++", "c#"), ("pass@1", "pass^1"), ("A", "A-")])
def test_names_that_differ_in_a_sign_are_two_checks(files, one, other):
    both = rows(checks=[{one: True}, {other: False}])
    found = files.columns(both)
    assert (found[f"checks.{one}"], found[f"checks.{other}"]) == ([1, None], [None, 0])
    only_other = rows(checks=[{other: True}])
    assert files.candidate(rows(checks=[{one: True}]), only_other).checks == (other,)
    assert "no field is called" in files.refusal(only_other, columns={"score": f"checks.{other}+"})


ANSWERS = ["It means so."] * 8


@pytest.mark.parametrize(
    ("records", "asked"),
    [
        (rows(status=["info", "error"] * 4, passed=[True] * 8), True),
        (rows(status=["info", "error"] * 4, output=ANSWERS), True),
        (rows(error=[None, "out of tokens"] * 4, output=ANSWERS, score=[0.5] * 8), True),
        (rows(error=[None, "judge timed out"] * 4, output=ANSWERS, score=[1, None] * 4), True),
        (rows(status=["info", "error"] * 12, passed=[True] * 8 + [True, False] * 8), True),
        (
            rows(
                user_input=[*"abcdefgh"],
                response=ANSWERS,
                context_recall=[0.5] * 8,
                faithfulness=[1, None] * 4,
                error=[None, "faithfulness: TimeoutError"] * 4,
            ),
            True,
        ),
        (rows(status=["ok", "error"] * 4, passed=[True, False] * 4), False),
        (rows(status=["ok", "error"] * 4, output=["Yes", "HTTP 503"] * 4), False),
        (rows(error=[None, "503"] * 4, output=["Yes", ""] * 4, check_no_pii=[True] * 8), False),
    ],
)
def test_an_error_on_rows_that_were_answered_asks(files, records, asked):
    assert (fates(files.run(records)).get("errors") == "asks") is asked
