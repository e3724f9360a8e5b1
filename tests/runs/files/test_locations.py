import gzip
import json

import polars as pl
import pytest

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.runs import models_in, read_run, stream_records
from requal_tui.runs.containers import delimited, formats
from requal_tui.runs.files.locations import run_files
from tests.shared_data import SHARED, needs_shared

OLD = [{"id": "a", "model": "ft:x/old::1", "answer": "y", "passed": True}]
NEW = [{"id": "a", "model": "new", "prediction": "SECRET", "passed": "SECRET", "error": "SECRET"}]


def test_several_models_need_one_to_be_named(files):
    assert "holds 2 models: new and ft:x/old::1" in files.refusal(NEW + OLD)
    assert models_in("run.jsonl", Reading(), folder=files.folder) == ("new", "ft:x/old::1")
    with pytest.raises(BadInputError, match='no model "newer"'):
        files.read("run.jsonl::newer")


@pytest.mark.parametrize("name", ["run.jsonl", "run.json"])
def test_another_models_rows_change_nothing(files, name):
    alone = files.read(files.write(name, OLD) + "::ft:x/old::1")
    beside = files.read(files.write(name, NEW * 2500 + OLD) + "::ft:x/old::1")
    assert beside.frame.equals(alone.frame)
    assert replace(beside, frame=None) == replace(alone, frame=None)
    assert alone.origins["output"] == "answer"


def test_a_row_with_no_model_belongs_to_the_only_one_or_is_refused(files):
    failed = [{"id": "b", "error": "503"}]
    name = files.write("run.jsonl", OLD + failed)
    for location in (name, f"{name}::ft:x/old::1"):
        assert files.read(location).frame["model"].to_list() == ["ft:x/old::1"] * 2
    with pytest.raises(BadInputError, match=r"run\.jsonl:3: this row names no model"):
        files.read(files.write(name, OLD + NEW + failed) + "::new")


def test_an_empty_mapping_says_that_no_field_has_the_role(files):
    found = files.columns("id,model,passed\na,Golf,1\nb,Polo,0\n", columns={"model": ""})
    assert found["fields.model"] == ["Golf", "Polo"]


def test_a_file_per_task_gives_an_axis_and_ids_that_still_pair(files):
    files.write("old/math.csv", "id,passed\n1,1\n")
    files.write("old/code.jsonl.gz", gzip.compress(b'{"id": 1, "passed": false}'))
    files.write("old/README.md", "notes")
    for location in ("old", "old/*.*[vz]"):
        assert files.read(location).frame.to_dict(as_series=False) == {
            "id": ["code/1", "math/1"],
            "score": [0, 1],
            "fields.file": ["code", "math"],
        }
    assert len(run_files("old::x", folder=files.folder)) == 2
    assert run_files("new/*", folder=files.folder) == ()


@pytest.mark.parametrize(
    ("names", "table"),
    [(("run1", "run2"), "id,passed\n1,1\n"), (("monday", "friday"), "id,input,passed\n1,x,1\n")],
)
def test_the_same_items_in_two_files_are_repeats_and_never_more_items(files, names, table):
    for name in names:
        files.write(f"old/{name}.csv", table)
    with pytest.raises(BadInputError, match='id "1" repeats'):
        files.read("old")
    assert files.read("old", repeats=True).frame.select("id", "repeat").rows() == [
        ("1", 1),
        ("1", 2),
    ]


def test_a_data_set_among_the_results_is_refused(files):
    files.write("old/dataset.csv", "id,input\n1,x\n")
    files.write("old/results.csv", "id,passed\n1,1\n")
    with pytest.raises(BadInputError, match=r"dataset\.csv: has no outputs or results"):
        files.read("old")


def test_a_missing_file_is_named(files):
    with pytest.raises(BadInputError, match=r"^gone\.csv: no such file"):
        files.read("gone.csv::m")


def test_options_are_laid_over_a_harness_file(files):
    def line(name, text, stop):
        message = {"model": "m", "content": [{"type": "text", "text": text}], "stop_reason": stop}
        return {"custom_id": name, "result": {"type": "succeeded", "message": message}}

    lines = [
        line("a", "42", "end_turn"),
        line("b", "I cannot", "end_turn"),
        line("c", "x", "refusal"),
    ]
    found = files.columns(lines, pass_when="output = 42", refused_when="output ~ cannot")
    assert (found["score"], found["refused"]) == ([1, 0, 0], [False, True, True])


@pytest.mark.parametrize("name", ["log.jsonl", "log.csv", "log.parquet"])
def test_a_log_streams_without_ids_and_gives_its_rows_back(files, monkeypatch, name):
    monkeypatch.setattr(formats, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(delimited, "BATCH_ROWS", 100)
    monkeypatch.setattr("requal_tui.runs.containers.formats.PARQUET_ROWS", 100)
    records = [{"model": "ab"[n % 2], "n": str(n), "passed": "true"} for n in range(250)]
    frame, path = pl.DataFrame(records), files.folder / name
    writers = {
        ".jsonl": frame.write_ndjson,
        ".csv": frame.write_csv,
        ".parquet": frame.write_parquet,
    }
    writers[path.suffix](path)
    batches = list(stream_records(f"{name}::b", Reading(), folder=files.folder))
    assert len(batches) == 3
    assert sum(batch.frame["score"].sum() for batch in batches) == 125
    rows = [row for batch in batches for row in batch.rows(range(batch.frame.height))]
    assert [json.loads(row) if isinstance(row, str) else row for row in rows] == records[1::2]


@needs_shared
def test_published_results_are_read_as_they_are():
    public = SHARED / "data" / "public"
    usable = read_run(
        "llmdrift-code-fences/LEETCODE_EASY_EVAL.csv::openaichat/gpt-4-0314",
        Reading(columns={"passed": "Directly Usable"}),
        folder=public,
    )
    assert (usable.frame.height, usable.frame["score"].sum()) == (50, 26)
    epoch = read_run("epoch-bench/gpt-4o.json", Reading(), folder=public)
    assert (epoch.model, epoch.frame.height) == ("gpt-4o", 340)
    assert epoch.frame["score"].mean() == pytest.approx(0.794083, abs=1e-6)


def test_a_large_file_of_two_models_is_scanned_again_once_it_has_changed(files):
    def write(models):
        rows = ({"id": n, "model": m, "output": m * 2**19} for n, m in enumerate(models))
        files.write("both.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    write("aab")
    assert files.read("both.jsonl::a").frame["id"].to_list() == ["0", "1"]
    assert files.read("both.jsonl::b").frame["id"].to_list() == ["2"]
    write("bab")
    assert files.read("both.jsonl::b").frame["id"].to_list() == ["0", "2"]
