"""Small runs written for one test."""

import json

from requal_tui.config.reading import Reading
from requal_tui.config.settings import RequirementTables, Settings
from requal_tui.study.comparing import compare_runs
from tests.shared_data import SHARED


def written(folder, old, new, requirements=None, **settings):
    """A row with no id takes its position as one."""
    for name, rows in (("old", old), ("new", new)):
        lines = (json.dumps({"id": f"i{n}", **row}) + "\n" for n, row in enumerate(rows))
        (folder / f"{name}.jsonl").write_text("".join(lines))
    runs = {"incumbent": "old.jsonl", "candidate": "new.jsonl"}
    tables = RequirementTables(requirements or {}, folder / "requirements.toml")
    return Settings(runs, folder, requirements=tables, **settings)


def compared(folder, old, new, requirements=None, **settings):
    return compare_runs(written(folder, old, new, requirements, **settings)).comparison


def ids(comparison, items):
    return comparison.baseline.items["id"].gather(items).to_list()


def gpt4_runs(path):
    file = SHARED / "data/public" / path
    return {
        "incumbent": f"{file}::openaichat/gpt-4-0314",
        "candidate": f"{file}::openaichat/gpt-4-0613",
    }


def code_fences():
    runs = gpt4_runs("llmdrift-code-fences/LEETCODE_EASY_EVAL.csv")
    return Settings(runs, reading=Reading(columns={"passed": "Directly Usable"}))
