"""The shipped studies, read and scored in plain Python, without requal's engine."""

import json
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path

from requal_tui import sample_runs

ROOT = Path(sample_runs.__file__).parent
RUNS = ("incumbent", "candidate")


@cache
def rows(study, table):
    text = (ROOT / study / f"{table}.jsonl").read_text(encoding="utf-8")
    return {row["id"]: row for row in map(json.loads, text.splitlines())}


def settings(study, name="requal.toml"):
    return tomllib.loads((ROOT / study / name).read_text(encoding="utf-8"))


def json_file(study, name):
    return json.loads((ROOT / study / name).read_text(encoding="utf-8"))


def parsed(output):
    """The output as a JSON object, or an empty one."""
    try:
        return json.loads(output)
    except ValueError:
        return {}


def table(old, new):
    """Both, regressed, fixed and neither, from two lists of outcomes."""
    cells = Counter(zip(old, new, strict=True))
    return cells[True, True], cells[True, False], cells[False, True], cells[False, False]
