import gzip
import io
import json

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from requal_tui.config.reading import Reading
from requal_tui.runs import limits
from requal_tui.runs.containers import formats
from requal_tui.runs.containers.archives import zstd
from requal_tui.runs.containers.source import Source
from requal_tui.runs.table import concat

RECORDS = [
    {"id": "007", "output": 'a "b"\nc', "score": 0.5, "topic": "Café", "level": 1.0, "hard": True},
    {"id": "7", "output": "", "score": 1, "topic": None, "level": 2.5, "hard": False},
]
EXPECTED = {
    "id": ["007", "7"],
    "output": ['a "b"\nc', ""],
    "score": [0.5, 1.0],
    "fields.topic": ["Café", None],
    "fields.level": ["1", "2.5"],
    "fields.hard": ["true", "false"],
}
CSV = 'id,output,score,topic,level,hard\n007,"a ""b""\nc",0.5,Café,1.0,TRUE\n7,,1,,2.5,False\n'
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def parquet(records):
    buffer = io.BytesIO()
    pl.DataFrame(records).write_parquet(buffer)
    return buffer.getvalue()


SAVED = {
    "plain.csv": CSV,
    "plain.tsv": CSV.replace(",", "\t"),
    "excel.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode.txt": CSV.replace(",", "\t").encode("utf-16"),
    "german.csv": "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
    "title.csv": "Results, March\nModel:,x\n,,,,,\n" + CSV + "\n,,,,,\n",
    "header.csv": CSV.replace("id,output,score", " ID ,Output,SCORE"),
    "totals.csv": CSV + "Average,,0.75,,,\n",
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "plain.jsonl": LINES,
    "powershell.jsonl": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "lines.json": LINES.encode("utf-8-sig"),
    "packed.jsonl.zst": zstd.compress(LINES.encode()),
    "jq.jsonl": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "list.json": RECORDS,
    "nested.json": {"score": 0.1, "by": [{"name": "x", "n": 2}], "data": {"rows": RECORDS}},
    "keyed.json": {r["id"]: {k: v for k, v in r.items() if k != "id"} for r in RECORDS},
    "columns.json": {key: {str(n): r[key] for n, r in enumerate(RECORDS)} for key in RECORDS[0]},
    "split.json": {"columns": [*RECORDS[0]], "data": [[*r.values()] for r in RECORDS]},
    "plain.parquet": parquet(RECORDS),
}


@pytest.mark.parametrize("name", SAVED)
def test_the_same_data_gives_the_same_frame_however_it_was_saved(files, name):
    assert files.columns(SAVED[name], name) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("run.csv", f"```csv\n{CSV}```\n", "Markdown fence"),
        ("run.jsonl", f"```json\n{LINES}```\n", "Markdown fence"),
        ("run.jsonl", f"// March\n{LINES}", "no comments"),
        ("run.json", '[\n{"id": "a", "passed": true},\n]', "comma"),
    ],
)
def test_a_common_slip_is_named(files, name, content, remedy):
    assert remedy in files.refusal(content, name)


@pytest.mark.parametrize(
    ("last", "columns", "fate"),
    [("remark", {}, "resolved"), ("output", {}, "blocks"), ("said", {"output": "said"}, "blocks")],
)
def test_a_short_row_blocks_a_pass_if_it_lacks_what_is_scored(files, last, columns, fate):
    run = files.run(f"id,passed,{last}\na,1,x\nb,0\nc,1\n", columns=columns)
    found = [(doubt.fate, doubt.places) for doubt in run.doubts if doubt.kind == "short_rows"]
    assert found == [(fate, ("run.csv:3",))]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", LINES + '{"id": "8", "outp', "a.jsonl:3: the JSON stops short"),
        ("a.jsonl", LINES * 40 + '{"id": 8,,}\n' + LINES, "a.jsonl:81: not valid JSON"),
        ("a.jsonl", LINES + "[1]\n", "a.jsonl:3: each line must be a JSON object"),
        ("a.json", '[\n{"id": 1},\n{"id"', "a.json:3: the JSON stops short"),
        ("a.json", "[1, 2]", "a.json, record 1: each record must be"),
        ("a.csv", CSV + '8,"never closed\nmore', "a.csv:5: a quote opens here"),
        ("a.csv", CSV + "8,cut", "a.csv:5: the header has 6 cells and this row 2"),
        ("a.csv", CSV + "8,a,b,1,x,1,true", "a.csv:5: the header has 6 cells and this row 7"),
        ("a.csv", "id,passed\n", "a.csv: the file has no records"),
        ("a.jsonl", "", "a.jsonl: the file has no records"),
        ("a.parquet", parquet(RECORDS)[:-20], "a.parquet: damaged or truncated Parquet"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-9], "a.csv.gz: the archive is damaged"),
        ("a.jsonl", LINES + '{"a":' * 200 + "1" + "}" * 200, "nested more than 100"),
        ("a.jsonl", LINES + '{"a":' + "[" * 200 + "]" * 200 + "}", "nested more than 100"),
        ("a.json", "[" * 100_000, "nested more than 100"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_with_its_place_and_cause(files, name, content, message):
    assert message in files.refusal(content, name)


def test_input_past_a_limit_is_refused(files, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 5000)
    monkeypatch.setattr(limits, "MAX_FIELDS", 10)
    assert "a record is longer" in files.refusal([{"id": 1}, {"id": 2, "output": "x" * 2000}])
    assert "unpacks to more" in files.refusal(gzip.compress(b"\n" * 9000), "a.jsonl.gz")
    assert "more than 10 different" in files.refusal([{"id": n, f"k{n}": 1} for n in range(20)])


def test_keys_that_first_appear_late_are_kept(files, monkeypatch):
    monkeypatch.setattr(formats, "BLOCK_BYTES", 500_000)
    lines = [f'{{"id": {n}, "passed": true, "meta": {{"a": 1}}}}\n' for n in range(50_000)]
    lines[-1] = '{"id": 49999, "error": "late", "meta": {"b": 2}}\n'
    frame = files.run("".join(lines), "run.jsonl").frame
    assert frame.select("error", "fields.meta.b").drop_nulls().rows() == [("late", "2")]
    assert frame["score"].sum() == 49_999


@pytest.mark.parametrize("copies", [1, 30])
def test_structured_outputs_keep_their_own_keys_and_numbers(files, copies):
    outputs = [{"b": 1.0, 'q"': [2**70]}, {"a": None}, {f"k{n}": n for n in range(40)}, [], ["\\é"]]
    records = [{"id": n, "output": output} for n, output in enumerate(outputs * copies)]
    texts = ['{"b": 1.0, "q\\"": [1180591620717411303424]}', '{"a": null}', json.dumps(outputs[2])]
    assert files.columns(records)["output"] == [*texts, "[]", '["\\\\é"]'] * copies


KEYS = st.sampled_from(["a", "b", "c++", "c#", "*", 'q"', "é"])
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(-1e15, 1e15),
    st.text('a"\\\n\t/\x00\x7f\u2028é😀: ', max_size=4),
)
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(KEYS, v, max_size=3), max_leaves=6
)


def leaves(record, prefix=""):
    """The plain values of a record whose objects are all taken apart, by path."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(KEYS, VALUES, min_size=1, max_size=3), min_size=1, max_size=4))
def test_every_value_of_jsonl_is_at_its_path_in_its_row(files, monkeypatch, records):
    monkeypatch.setattr(formats, "BLOCK_BYTES", 40)
    source = Source(files.folder / files.write("run.jsonl", records))
    table = concat(formats.tables(source, Reading(), most_rows=9))
    for row, record in enumerate(records):
        cells = {path: c[row] for path, c in table.columns.items() if c[row] is not None}
        given = dict(leaves(record))
        read = {p: c if isinstance(given[p], str) else json.loads(c) for p, c in cells.items()}
        assert read == given


@pytest.mark.parametrize("most_rows", [1, 2, 100])
def test_keys_may_come_and_go_between_the_pieces_of_jsonl(files, most_rows):
    lines = [
        '{"id": "a", "usage": {"in": {"tokens": 1}}}',
        '{"id": "b", "usage": null}',
        '{"id": "c"}',
        '{"id": "first", "\\u0069d": "d"}',
        '{"id": "e", "size": NaN}',
        '{"size": 2, "id": "f"}',
        '{"id": "g", "say \\"hi\\"": true}',
        "{}",
    ]
    source = Source(files.folder / files.write("run.jsonl", "\n".join(lines)))
    table = concat(formats.tables(source, Reading(), most_rows=most_rows))
    assert {path: column.to_list() for path, column in table.columns.items()} == {
        "id": [*"abcdefg", None],
        "usage.in.tokens": ["1", *[None] * 7],
        "size": [*[None] * 5, "2", None, None],
        'say "hi"': [*[None] * 6, "true", None],
    }


def test_each_number_of_a_column_is_spelled_in_full(files):
    numbers = [0.5, 2.5e-7, None, 1e16, 3, float("nan"), float("inf"), 7.0]
    found = files.columns([{"id": n, "size": each} for n, each in enumerate(numbers)])
    assert found["fields.size"] == ["0.5", "0.00000025", None, f"{10**16}", "3", None, "inf", "7"]


def test_a_field_named_like_a_pattern_is_only_a_name(files):
    assert files.columns("id,^a$,*\nx,1,2\n") == {
        "id": ["x"],
        "fields.^a$": ["1"],
        "fields.*": ["2"],
    }


def test_an_object_with_endless_keys_is_left_out_with_a_note(files):
    run = files.run([{"id": n, "passed": 1, "logits": {f"t{n}": 1}} for n in range(300)])
    assert run.frame.columns == ["id", "score"]
    assert '"logits" was left out' in run.doubts[0].cause


def test_two_lists_of_records_must_be_chosen_or_joined(files):
    report = {"results": [{"id": "a", "passed": True}], "errors": [{"id": "b", "error": "503"}]}
    assert "--records 'results+errors'" in files.refusal(report, "run.json")
    found = files.columns(report, "run.json", records="results+errors")
    assert (found["id"], found["error"]) == (["a", "b"], [None, "503"])
    assert "there are some at results" in files.refusal(report, "run.json", records="rows")


def test_a_list_of_the_failures_is_not_a_rival_to_the_full_list(files):
    rows = [{"id": "a", "passed": True}, {"id": "b", "passed": False}]
    assert files.columns({"failures": rows[1:], "all": rows}, "run.json")["id"] == ["a", "b"]


def test_a_report_and_its_summary_are_not_taken_for_the_records(files):
    report = {"id": "run-1", "score": 0.5, "summary": {"x": {"score": 1}, "y": {"score": 0}}}
    report["rows"] = [{"ref": "a", "good": 1}, {"ref": "b", "good": 0}]
    found = files.columns(report, "run.json", columns={"id": "ref", "passed": "good"})
    assert found == {"id": ["a", "b"], "score": [1, 0]}


def test_groups_lend_their_labels_to_their_records_but_not_their_totals(files):
    groups = [
        {"topic": "x", "score": 0.5, "cases": [{"id": "a", "score": 1}, {"id": "b"}]},
        {"topic": "y", "score": 0, "cases": [{"id": "c", "score": 0}]},
    ]
    found = files.columns({"model": "m", "suites": groups}, "run.json")
    assert (found["score"], found["fields.topic"]) == ([1, None, 0], ["x", "x", "y"])
    assert found["model"] == ["m"] * 3


@pytest.mark.parametrize(
    "report",
    [
        {"passed": 0, "failed": 0, "results": []},
        {"summary": {"accuracy": 0}, "rows": {}},
        {"name": "nightly", "data": {"results": []}},
    ],
)
def test_a_report_with_no_records_says_so(files, report):
    assert "has no records" in files.refusal(report, "run.json")
    assert "has no records" in files.refusal([report], "run.jsonl")


def test_what_a_file_says_outside_its_records_is_its_header(files):
    settings = {"config": {"judge": {"model": "j1"}}, "temperature": 0.5}
    header = {"config.judge.model": "j1", "temperature": "0.5"}
    keyed = {"a": {"passed": True}, "b": {"passed": False}}
    assert files.run(settings | {"results": keyed}, "run.json").header == header
    assert files.run([settings, *RECORDS]).header == header
    files.write("run/config.json", settings)
    files.write("run/rows.jsonl", RECORDS)
    assert files.read("run").header == header


@pytest.mark.parametrize(
    "value", [1e16, 1.5e300, 1e-5, 2.5e-7, 1.0, -0.0, 1e15, 2**70, float("nan"), "é\x7f\x1f\b/"]
)
def test_a_value_inside_an_output_is_spelled_as_python_spells_it(files, value):
    output = {"a": [value, {}], "b": {"c": value}}
    line = json.dumps({"id": 1, "output": output, "passed": True})
    assert files.columns(f"{line}\n", "a.jsonl")["output"] == [
        json.dumps(output, ensure_ascii=False)
    ]


def test_a_dismissed_role_does_not_make_a_row_with_an_empty_cell_the_header(files):
    assert files.columns("id,size,note\na,1,x\nb,error,\n", columns={"cost": ""})["id"] == [
        "a",
        "b",
    ]
