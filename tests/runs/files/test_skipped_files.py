import pytest

from requal_tui.doubts import Fate

RECORD = '{"id": "b", "passed": false}\n'


def skipped(files):
    files.write("out/first.jsonl", [{"id": "a", "passed": True}])
    found = [doubt for doubt in files.read("out").doubts if doubt.kind == "skipped_file"]
    assert all(doubt.fate is Fate.BLOCKS for doubt in found)
    return [place for doubt in found for place in doubt.places]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("first.jsonl.1", RECORD),
        ("part-00001", RECORD),
        ("rest.txt", "id\tscore\nb\t0\n".encode("utf-16")),
        ("rest.xlsx", b"PK\x03\x04"),
        ("rest.jsonl.bz2", b"BZh"),
        ("rest.jsonl.tmp", ""),
    ],
)
def test_a_file_that_may_hold_results_blocks_a_pass(files, name, content):
    files.write(f"out/{name}", content)
    assert skipped(files) == [f"out/{name}"]


def test_files_that_hold_no_results_raise_no_doubt(files):
    files.write("out/README.md", RECORD)
    files.write("out/run.log", '{"level": "info", "message": "started"}\n')
    files.write("out/stderr.txt", "12:00:01, loading the model\n")
    files.write("out/plot.png", b"\x89PNG\0\xff")
    files.write("out/.cache/old.jsonl", RECORD)
    assert skipped(files) == []


def test_a_linked_folder_counts_unless_its_files_were_read(files):
    files.write("elsewhere/rest.jsonl", RECORD)
    files.write("out/day/more.jsonl", RECORD)
    (files.folder / "out/linked").symlink_to(files.folder / "elsewhere")
    (files.folder / "out/latest").symlink_to(files.folder / "out/day")
    assert skipped(files) == ["out/linked"]
