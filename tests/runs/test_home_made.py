"""Shapes that people's own scripts write. Each has the results of `PASSES`."""

import pytest

from requal_tui.doubts import notes
from requal_tui.runs.containers.source import Source

PASSES = [True, False, True, True, False, True]
SCORES = [1, 0, 1, 1, 0, 1]
ROWS = [{"id": f"q{i}", "correct": passed} for i, passed in enumerate(PASSES)]


@pytest.mark.parametrize(
    ("field", "passing", "failing"), [("error", 0.01, 3.5), ("error", "correct", "made up")]
)
def test_a_distance_or_a_kind_of_mistake_is_not_taken_for_a_failed_request(
    files, field, passing, failing
):
    rows = [row | {field: passing if row["correct"] else failing} for row in ROWS]
    (doubt,) = files.run(rows).doubts
    assert doubt.fate == "asks" and doubt.hints[0].options == (("--column", "error="),)
    assert "error" not in files.columns(rows, columns={"error": ""})
    assert None not in files.columns(rows, columns={"error": field})["error"]


@pytest.mark.parametrize(
    ("field", "yes", "no"), [("correct", "yes", "no"), ("label", "pass", "fail")]
)
def test_the_right_answers_to_a_yes_or_no_task_are_not_taken_for_results(files, field, yes, no):
    table = f"id,prediction,{field}\na,{yes},{yes}\nb,{no},{no}\nc,{yes},{no}\n"
    assert f"--column expected={field}" in files.refusal(table)
    assert "score" not in files.columns(table, columns={"expected": field})
    assert files.columns(table, columns={"passed": field})["score"] == [1, 0, 0]


def test_a_correct_field_that_holds_answers_is_no_result(files):
    read = files.columns("id,predicted,correct\na,A,A\nb,A,B\n")
    assert (read["expected"], "score" in read) == (["A", "B"], False)
    assert files.columns("id,correct,is_correct\na,A,1\nb,B,0\n")["score"] == [1, 0]


def test_lines_of_settings_and_totals_are_left_out_with_a_note(files):
    run = files.run([{"config": {"seed": 1}}, *ROWS, {"accuracy": 66.7}])
    assert run.frame["score"].to_list() == SCORES
    assert [doubt.places for doubt in run.doubts] == [("run.jsonl:1", "run.jsonl:8")]


@pytest.mark.parametrize("row", [{"correct": False}, {"error": "rate limit"}])
def test_a_result_or_an_error_with_no_id_is_never_left_out(files, row):
    assert "run.jsonl:7: id is blank" in files.refusal([*ROWS, row])


def test_a_summary_and_settings_in_the_runs_folder_are_left_out_with_a_note(files):
    files.write("out/results.jsonl", ROWS)
    files.write("out/summary.json", {"accuracy": 66.7, "n": 6})
    files.write("out/config.json", {"seed": 1, "temperature": 0})
    run = files.read("out")
    assert run.frame["score"].to_list() == SCORES
    assert notes(run.doubts) == (
        "out/config.json and out/summary.json: left out, as it is about no item",
    )


@pytest.mark.parametrize("location", ["m1", "m1/m1_*.csv"])
def test_the_runs_name_is_no_part_of_its_tasks_names(files, location):
    for task in ("code", "math"):
        files.write(f"m1/m1_{task}.csv", "id,passed\n1,true\n")
    assert files.read(location).frame["id"].to_list() == ["code/1", "math/1"]


def test_keyed_records_are_preferred_to_their_lists_of_tests(files):
    tests = {"before": {"success": ["a"], "failure": []}, "after": {"success": [], "failure": []}}
    report = {row["id"]: {"resolved": row["correct"], "tests": tests} for row in ROWS}
    assert files.columns(report, "r.json", columns={"passed": "resolved"})["score"] == SCORES


def test_numbered_records_are_found_beside_a_label(files):
    details = {"type": "GEN"} | {str(i): {"correct": p} for i, p in enumerate(PASSES)}
    assert files.columns({"accuracy": 66.7, "details": details}, "r.json")["score"] == SCORES


def test_the_suggested_records_path_takes_every_group(files):
    report = {"eval": {row["id"]: [row] for row in ROWS}}
    assert files.refusal(report, "r.json").endswith("--records 'eval.*'")
    assert files.columns(report, "r.json", records="eval.*")["score"] == SCORES


def test_a_list_of_one_result_is_that_result_and_a_list_of_many_is_no_axis(files):
    run = files.run([{"id": i, "score": [p], "steps": [True, p]} for i, p in enumerate(PASSES)])
    assert run.frame["score"].to_list() == SCORES
    assert [name.endswith("steps") for name in run.result_fields] == [True]


def test_a_row_may_leave_out_its_last_empty_cells(files):
    run = files.run("id,passed,error,remark\na,true\nb,false,timeout\nc,true,,fine\n")
    assert run.frame["error"].to_list() == [None, "timeout", None]
    assert notes(run.doubts)[0].startswith("run.csv:2: short rows")


@pytest.mark.parametrize(
    "table",
    [
        "id,output,passed\na,one\ntwo,true\n",
        "id,passed,output\na,true,one\ntwo\n",
        "id,score,output\na,0.",
    ],
)
def test_a_row_that_is_broken_or_cut_is_refused(files, table):
    assert "the header has 3 cells" in files.refusal(table)


def test_quotes_are_text_in_a_tsv_file_that_quotes_nothing(files):
    outputs = ['"Yes"', '"Hi" he said', 'a 5" disk']
    table = "id\toutput\n" + "".join(f"{i}\t{output}\n" for i, output in enumerate(outputs))
    assert files.columns(table, "r.tsv")["output"] == outputs
    assert files.columns('id\toutput\n1\t"a\n""b"""\n', "r.tsv")["output"] == ['a\n"b"']


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-8-sig"])
def test_blocks_end_where_lines_do_in_any_encoding(files, encoding):
    text = "".join(f"row {i},Ċ上 and so on\n" for i in range(99))  # each has a line feed's byte
    blocks = list(Source(files.folder / files.write("r.csv", text.encode(encoding))).blocks(500))
    assert [line for block in blocks for line in block] == text.splitlines(keepends=True)
    assert len(blocks) > 2


def test_a_line_past_the_limit_is_refused_after_a_sound_one(files, monkeypatch):
    monkeypatch.setattr("requal_tui.runs.limits.MAX_RECORD_BYTES", 1000)
    assert "a record is longer" in files.refusal([ROWS[0], {"id": "b", "output": "a" * 70_000}])


def test_a_classifiers_confidence_is_not_taken_for_its_score(files):
    table = "id,prediction,label,score\na,x,x,0.9\nb,x,y,{0}\nc,y,x,{0}\nd,x,y,{0}\n"
    assert "--column score=  (if" in files.refusal(table.format(0.8))
    assert "score" not in files.columns(table.format(0.8), columns={"score": ""})
    assert files.columns(table.format(0.8), columns={"score": "score"})["score"][1] == 0.8
    assert files.columns(table.format(0.1))["score"] == [0.9, 0.1, 0.1, 0.1]
