"""A gate drafted from the incumbent alone, then put through the real comparison and judge."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from requal_tui.comparison.building import build_baseline, compare
from requal_tui.config.gate_file import gate_of
from requal_tui.config.settings import Settings
from requal_tui.frozen import replace
from requal_tui.gate.criteria import expand
from requal_tui.gate.judge import Terms, judge
from requal_tui.gate.verdicts import Verdict
from requal_tui.planning.forecast.forecast import Forecaster
from requal_tui.planning.forecast.proposals import AGGREGATE, Fitter
from requal_tui.runs.frame import Run
from requal_tui.study.scaffold import usual_gate
from tests.planning.forecast.equal_models import alike, baseline, exact_usage, simulate, usage

SLICES = {"en": 120, "de": 80, "fr": 60, "ja": 40}
SETTINGS = Settings({"incumbent": "old", "candidate": "new"}, by=("lang",))


def drafted(known, tolerance):
    usual = gate_of(usual_gate(known), Path("gate.toml"))
    gate = usual.edited(Fitter(Forecaster(known), usual).proposal(tolerance).edits)
    return known.merged(gate.pools), gate


def trial(seed, slices=SLICES):
    """A fresh incumbent, its fitted limit, and the verdict on a candidate with a given fault."""
    rng, lang = np.random.default_rng(seed), np.repeat(list(slices), list(slices.values()))

    def run(name, score):
        drawn = usage(rng.random((3, len(lang))))
        columns = {"score": score, "latency_ms": drawn["latency_ms"], "cost": drawn["cost"]}
        ids = [f"item-{i}" for i in range(len(lang))]
        return Run(pl.DataFrame({"id": ids, "fields.lang": lang, **columns}), name, "jsonl")

    old, new = (
        run(*side) for side in zip("ab", alike(rng, np.full(len(lang), 0.85), 0.4), strict=True)
    )
    known, gate = drafted(build_baseline(SETTINGS, old, None, ()), "fit")

    def verdict(*fault):
        candidate = replace(new, frame=new.frame.with_columns(*fault))
        return judge(compare(known, candidate, "candidate"), Terms(gate)).verdict

    return gate.values[AGGREGATE], verdict


def halved(lang):
    inside = pl.col("fields.lang") == lang
    lost = inside & ((pl.col("score") * inside).cum_sum() % 2 == 1)
    return pl.col("score") * ~lost


def test_a_fitted_gate_passes_four_equal_models_in_five():
    slices = {name: (n, 0.85) for name, n in SLICES.items()}
    known, gate = drafted(baseline(slices, exact_usage(300)), "fit")
    assert 0.07 <= gate.values[AGGREGATE] <= 0.1  # 7.5 points for the whole set alone
    assert simulate(known, gate, slices, 400)[1][Verdict.PASS] == pytest.approx(0.82, abs=0.06)


@pytest.mark.parametrize("seed", [1, 2])
def test_it_stops_a_halved_slice_and_a_far_slower_or_dearer_model(seed):
    _, verdict = trial(seed)
    assert verdict() is Verdict.PASS
    for fault in (halved("ja"), pl.col("latency_ms") * 25, pl.col("cost") * 3):
        assert verdict(fault) is not Verdict.PASS


def test_a_slice_that_can_show_the_answer_must_and_a_small_one_is_watched():
    _, gate = drafted(baseline({"big": (3000, 0.9), "small": (60, 0.9)}), 0.04)
    assert {keys: value for keys, value in gate.values.items() if keys != ("looks",)} == {
        AGGREGATE: 0.04,
        ("aggregate", "rollback_below"): 0.84,  # Wilson's low end for 90% of 3,060 is 88.9%
        ("per_slice", "default", "max_regression"): 0.04,
        ("per_slice", "small", "alarm_only"): True,
    }


@pytest.mark.parametrize(
    ("sizes", "pooled"),
    [
        ([100, 50, 10], [10, 50, 100]),
        ([100, 50, 1], [51, 100]),
        ([100, 9, 2, 1], [12, 100]),
        ([7] * 7, [21, 28]),
    ],
)
def test_tiny_slices_are_pooled(sizes, pooled):
    known, _ = drafted(baseline({f"s{i}": (n, 0.9) for i, n in enumerate(sizes)}), 0.05)
    assert sorted(known.slicing.items_in(s).len() for s in known.slicing.judged) == pooled


def test_fitting_leaves_the_limit_of_what_it_only_watches():
    known, gate = drafted(baseline({"big": (2000, 0.9), "small": (200, 0.9)}), "fit")
    limits = {c.slice.name: c.limit for c in expand(gate, known) if c.alarm_only}
    assert limits == {"small": 0.05}
    for tolerance in ("fit", 0.01):
        again = gate.edited(Fitter(Forecaster(known), gate).proposal(tolerance).edits)
        assert [c.limit for c in expand(again, known) if c.slice.name == "small"] == [0.05]
