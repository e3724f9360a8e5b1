"""A synthetic model whose habits depend on the item, and on chance."""

import json
import random
from pathlib import Path

import polars as pl

from requal_tui.behaviour.changes import behaviour_of
from requal_tui.comparison.building import build_baseline, compare
from requal_tui.config.reading import Reading
from requal_tui.config.settings import Settings
from requal_tui.runs.frame import Run

WORDS = [a + b for a in ("ba", "ke", "lo", "mu", "ni", "ra") for b in ("dor", "fen", "gil", "sat")]
HABITS = (
    "Sure! ",
    "I'm sorry. ",
    "\n## Plan\n",
    "\n- step",
    " **note** ",
    " — ",
    " 🙂 ",
    " Right?",
)


def answer(rng, leaning):
    if leaning < 0.3:
        date = rng.choice(["2026-01-02", "02.01.2026", None])
        return json.dumps({"date": date, rng.choice(WORDS[:4]): rng.choice([1, "1"])})
    habits = [habit for habit in HABITS if rng.random() < leaning / 2]
    return "".join(habits) + " ".join(rng.choices(WORDS, k=rng.randint(5, 30)))


def sampled(seed, items, *, repeats=1, cluster=1, start=0):
    """The items of a cluster share their output, which is the worst case for a test."""
    rng, rows = random.Random(seed), []
    for first in range(start, start + items, cluster):
        for repeat in range(repeats):
            output = answer(rng, random.Random(first).random())
            for item in range(first, first + cluster):
                rows.append((f"i{item}", repeat, f"c{first}", f"s{first // cluster % 5}", output))
    columns = ["id", "repeat", "cluster", "fields.topic", "output"]
    frame = pl.DataFrame(rows, columns, orient="row")
    return frame if cluster > 1 else frame.drop("cluster")


def between(old, new, *, unpaired=False, holdout=None):
    by = ("topic",) if "fields.topic" in old else ()
    settings = Settings({}, Path(), by=by, reading=Reading(unpaired=unpaired), holdout=holdout)
    baseline = build_baseline(settings, Run(old, "old", "jsonl"), None, (), needs_scores=False)
    return behaviour_of(compare(baseline, Run(new, "new", "jsonl")))


DESIGNS = {
    "plain": lambda s, n: between(sampled(2 * s, n), sampled(2 * s + 1, n)),
    "uneven repeats": lambda s, n: between(sampled(2 * s, n, repeats=4), sampled(2 * s + 1, n)),
    "clusters": lambda s, n: between(*(sampled(2 * s + i, 3 * n, cluster=6) for i in (0, 1))),
    "unpaired": lambda s, n: between(
        sampled(2 * s, n, start=2 * s * n),
        sampled(2 * s + 1, n // 2, start=(2 * s + 1) * n),
        unpaired=True,
    ),
}
