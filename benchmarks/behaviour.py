"""What behaviour costs: by itself, and as a part of a scored `compare`."""

import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.measures import FLOOR, MEDIUM, RECORDED, REQUAL, SCORED, Bench, Figure
from benchmarks.processes import BenchmarkError, run

TIMED = """
import time
from requal_tui.config.options import settings_from
from requal_tui.study.comparing import compare_all

runs = {"incumbent": "old.jsonl", "candidate": "new.jsonl"}
(result,) = compare_all(settings_from(runs, {"by": ["slice"], "requirements": "six.toml"}))
began = time.perf_counter()
result.behaviour
print(time.perf_counter() - began)
"""


def behaviour(bench: Bench) -> Iterator[Figure]:
    pairs = bench.size(MEDIUM)
    folder, alone = bench.data("outputs", pairs), (*REQUAL, "compare", *RECORDED)
    if "Quality was not measured" not in " ".join(run(alone, folder).output.split()):
        raise BenchmarkError("something was scored, so behaviour was not timed by itself")
    commands = (alone, FLOOR, (*REQUAL, "compare", *SCORED), (sys.executable, "-c", TIMED))
    *whole, timed = bench.race(*((command, folder) for command in commands))
    unscored, floor, scored = (median(each.seconds for each in runs) for runs in whole)
    spent = median(float(each.output) for each in timed)
    yield Figure(f"{pairs:,} pairs: compare, no scores ÷ floor", unscored, floor, "s", 4)
    yield Figure(f"{pairs:,} pairs: compare ÷ it less behaviour", scored, scored - spent, "s", 1.2)
