import sys

from tests.net import frames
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
