import sys

from tests.net import commands, frames
from tests.net.builds import Build
from tests.studies import write


def test_a_value_that_the_other_build_reads_differently_is_reported(tmp_path):
    (tmp_path / "data/runs").mkdir(parents=True)
    for name in ("same", "other"):
        rows = [{"id": i, "passed": True, "output": f"{name} {i}"} for i in range(3)]
        write(tmp_path / f"data/runs/{name}.jsonl", rows)
    # The other build is this one, with a fault planted in what it writes.
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\n"{sys.executable}" "$@"\n'
        'sed "s/other 1/planted/" "$4" > "$4.new"; mv "$4.new" "$4"\n'
    )
    python.chmod(0o755)
    assert frames.differences(Build(tmp_path / "cache", python), [tmp_path / "data"]) == [
        "data/runs: other.jsonl",
        "    other.jsonl: column output: 1 of 3 differ, as 'planted' -> 'other 1'",
        "1 of 2 readings differ",
    ]


def test_a_changed_exit_code_key_and_number_are_reported_but_rounding_and_wording_are_not():
    def answer(code, **row):
        rows = [{"name": "de", "n": 5}, {"name": "fr", **row}]
        return {"exit": code, "stdout": "", "stderr": "", "json": {"rows": rows}}

    old = answer(0, p=0.5, low=0.1, said="it fell", gone=1)
    new = answer(3, p=0.5 + 1e-8, low=0.1 + 1e-12, said="it dropped")
    assert dict(commands.changes(old, new, text=False)) == {
        "exit 0 -> 3": "",
        "json.rows[].p": "fr: 0.5 -> 0.50000001",
        "json.rows[] loses gone": "fr: ",
    }
