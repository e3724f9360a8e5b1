"""Whatever a reader leaves out is resolved, asks, or blocks a pass."""

import pytest

from requal_tui.doubts import unresolved
from tests.runs.conftest import fates, rows


@pytest.mark.parametrize("role", ["latency_ms", "cost", "output_tokens"])
def test_an_unreadable_cell_is_a_gap_and_an_unreadable_column_blocks(files, role):
    run = files.run(f"id,{role}\na,30\nb,oops\nc,1e99\nd,40\n")
    assert run.frame[role].to_list() == [30, None, None, 40]
    assert [(d.fate, d.places) for d in run.doubts] == [("resolved", ("run.csv:3",))]
    lost = f"id,{role}\na,3 or so\nb,about 4\n"
    assert fates(files.run(lost)) == {"unreadable": "blocks"}
    assert files.run(lost, columns={role: ""}).doubts == ()


def test_a_cost_with_no_amount_in_it_is_a_label(files):
    assert fates(files.run("id,cost\na,high\nb,low\n")) == {"unreadable": "resolved"}


def test_a_rare_unreadable_result_is_a_gap_and_many_are_labels(files):
    run = files.run(rows(score=["#DIV/0!", *[0.5] * 11]))
    assert run.frame["score"].to_list() == [None, *[0.5] * 11]
    assert fates(run) == {"unreadable": "resolved"}
    assert "--pass-when" in files.refusal(rows(passed=["partly"] * 3 + [True] * 9))


@pytest.mark.parametrize("field", ["latency", "metrics.duration"])
def test_a_latency_with_no_unit_blocks_until_it_has_one_and_is_said_once(files, field):
    for name in "abc":
        files.write(f"run/{name}.csv", f"id,passed,{field}\n{name},1,2.5\n")
    assert [(d.fate, len(d.places)) for d in files.read("run").doubts] == [("blocks", 3)]
    run = files.read("run", columns={"latency_s": field})
    assert (run.frame["latency_ms"][0], run.doubts) == (2500, ())
    assert files.read("run", columns={"latency_ms": ""}).doubts == ()


def test_rival_measures_and_a_crowded_wrapper_block(files):
    assert fates(files.run("id,duration_ms,elapsed_ms\na,1,2\n")) == {"ambiguous": "blocks"}
    crowded = rows(metrics=[{"latency_ms": 5, f"k{n}": 1} for n in range(300)])
    assert fates(files.run(crowded)) == {"crowded": "blocks"}


def test_harmless_extra_fields_raise_no_question(files):
    extras = {"duration": ["long"], "tool_calls": [3], "trial": ["first"], "score": [87]}
    run = files.run(rows(passed=[True], scores=[{"reason": "fine"}], **extras))
    assert set(fates(run).values()) == {"resolved"}


def test_a_grade_on_another_scale_asks_and_each_answer_settles_it(files):
    records = rows(passed=[True, True], scores=[{"quality": 5}, {"quality": 2}])
    assert fates(files.run(records)) == {"scale": "asks"}
    assert files.columns(records, score_range=(1, 5))["checks.quality"] == [1, 0.25]
    assert files.run(records, columns={"checks.quality": ""}).doubts == ()
    assert files.run(records, pass_when="scores.quality >= 4").doubts == ()
    assert fates(files.run(rows(passed=[1], scores=[{"tone": "good"}]))) == {"unreadable": "asks"}


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ({"pass_when": "mark = Z"}, {"rule": "asks"}),
        ({"pass_when": "mark ~ ^Z"}, {"rule": "asks"}),
        ({"pass_when": "mark != Z"}, {"rule": "blocks"}),
        ({"pass_when": "mark = C"}, {}),
        ({"refused_when": "mark = Z"}, {"refusals": "blocks"}),
        ({"refused_when": "mark = C"}, {}),
    ],
)
def test_a_rule_must_tell_some_row_of_either_run_from_the_rest(files, options, found):
    assert fates(files.candidate(rows(mark=[*"AB"]), rows(mark=[*"AC"]), **options)) == found


def test_a_rule_that_names_a_second_field_asks(files):
    (doubt,) = files.run("id,pred,answer\na,A,A\n", pass_when="pred = answer").doubts
    assert (doubt.fate, "not with another field" in doubt.cause) == ("asks", True)


def test_a_rule_matches_an_accent_however_it_is_encoded(files):
    run = files.run("id,mark\na,re\u0301ussi\nb,non\n", pass_when="mark = r\xe9ussi")
    assert run.frame["score"].to_list() == [1, 0]


def test_refusals_are_found_in_one_way(files):
    ruled, recorded = "id,output\na,I cannot\n", "id,output,refused\na,I cannot,no\n"
    rule = {"refused_when": "output ~ cannot"}
    assert files.candidate(ruled, recorded, **rule).frame["refused"].to_list() == [True]
    assert fates(files.candidate(recorded, ruled, **rule)) == {"refusals": "blocks"}


def test_a_file_of_failures_alone_is_no_yardstick(files):
    failures = rows(passed=[False, False])
    assert fates(files.run(failures)) == {"no_passes": "blocks"}
    assert fates(files.candidate(failures, failures[1:])) == {"no_passes": "asks"}
    assert files.candidate(rows(passed=[True, False]), failures).doubts == ()


def test_words_for_no_error_are_none_and_unknown_words_on_most_rows_ask(files):
    said = ["No errors", "no error found.", "200 OK", "No response", "no error code given"]
    assert files.columns(rows(error=said))["error"] == [None, None, None, *said[3:]]
    assert fates(files.run(rows(output=[*"abc"], error=["alles gut"] * 3))) == {"errors": "asks"}
    assert files.run(rows(output=[*"abc"], error=["timeout"] * 3)).doubts == ()


def test_a_success_that_is_never_false_asks(files):
    assert fates(files.run("id,success\na,true\nb,true\n")) == {"success": "asks"}
    assert files.run("id,success\na,true\nb,false\n").doubts == ()


@pytest.mark.parametrize("line", [{"prompt": "Add."}, {"model": "m", "temperature": 0}])
def test_a_line_of_settings_may_have_a_roles_name(files, line):
    items = [{"question": f"{n}+1", "model": "m", "passed": n > 0} for n in range(3)]
    run = files.run([line, *items])
    assert (run.frame["score"].to_list(), fates(run)) == ([0, 1, 1], {"stray_line": "resolved"})


@pytest.mark.parametrize(
    "content", [{"passed": False, "tests": [1]}, {f"q{n}": n > 2 for n in range(6)}]
)
def test_results_in_a_file_that_is_left_out_block(files, content):
    files.write("run/a.csv", "id,passed\na,1\n")
    files.write("run/b.json", content)
    assert fates(files.read("run")) == {"skipped_results": "blocks"}


ITEMS = "id,lang,score\na,en,1\nb,de,0\nc,en,1\nd,de,1\n"


@pytest.mark.parametrize(
    "totals",
    ["Overall,en,0.75", "AVG,,75%", "Total,,3\nmean (all),,0.8", ",Total,3", "Grand total:,,3"],
)
def test_totals_that_the_items_add_up_to_are_left_out(files, totals):
    run = files.run(f"{ITEMS}{totals}\n")
    assert (run.frame["id"].to_list(), fates(run)) == ([*"abcd"], {"totals": "resolved"})


def test_totals_are_found_in_json_and_beside_several_models(files):
    records = [*rows(score=[1, 0]), {"id": "average", "score": 0.5}]
    assert files.columns(records)["id"] == files.columns(records, "r.json")["id"] == ["0", "1"]
    name = files.write("all.csv", "id,model,score\na,x,1\na,y,0\nTotal,,1\n")
    assert files.read(f"{name}::x").frame["id"].to_list() == ["a"]


@pytest.mark.parametrize(
    "table",
    [
        ITEMS + "Mean,en,0\n",
        ITEMS.replace("b,", "sum,"),
        "id,passed\na,true\nb,false\nTotal,true\n",
        "id,output,score\na,x,1\nb,y,0\nMean,z,0.5\n",
        "id,score\nMax,1\nMin,1\nMode,1\nMean,1\n",
    ],
)
def test_an_item_with_the_name_of_a_total_is_an_item(files, table):
    run = files.run(table)
    assert run.frame.height == table.count("\n") - 1
    assert "asks" not in fates(run).values()


def test_a_doubtful_row_asks_and_takes_either_answer(files):
    table = ITEMS + "Average,en,0.4\n"
    assert fates(files.run(table)) == {"totals": "asks"}
    for said, count in (("id", 4), ("", 5)):
        run = files.run(table, columns={"totals": said})
        assert (run.frame.height, unresolved(run.doubts)) == (count, ())
