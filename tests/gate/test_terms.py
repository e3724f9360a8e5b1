"""Judging some of the items at a given level, and a kind of criterion that is added later."""

import polars as pl
import pytest

from requal_tui.api.runs import settings_of
from requal_tui.config.gate_file import Gate
from requal_tui.gate import criteria, units
from requal_tui.gate.criterion import Kind
from requal_tui.gate.families import MeanRise
from requal_tui.gate.judge import Terms, judge
from requal_tui.gate.measures import Mean
from requal_tui.study.comparing import compare_runs
from tests.studies import runs

SLICES = {"en": (280, 6, 4, 10), "fr": (180, 4, 6, 10), "de": (40, 50, 0, 10)}
GATE = {
    ("aggregate", "max_regression"): 0.06,
    ("aggregate", "min_n"): 600,
    ("per_slice", "default", "max_regression"): 0.1,
    ("per_slice", "default", "min_n"): 100,
}


def comparison_of(old, new):
    return compare_runs(settings_of(old, new, {"by": "lang"})).comparison


def summary(judgement):
    return {r.criterion.name: (r.verdict, r.evidence.estimate) for r in judgement.rulings}


@pytest.mark.parametrize(("alpha", "verdict"), [(0.05, "pass"), (1e-8, "inconclusive")])
def test_some_items_are_judged_as_they_would_be_alone(alpha, verdict):
    every = comparison_of(*runs(**SLICES))
    assert judge(every, Terms(Gate(GATE))).verdict == "fail"
    kept = every.baseline.items.select(pl.col("fields.lang") != "de").to_series()
    part = judge(every, Terms(Gate(GATE), alpha=alpha, items=kept))
    alone = comparison_of(*runs(en=SLICES["en"], fr=SLICES["fr"]))
    scaled = Gate(GATE | {("aggregate", "min_n"): 500})
    assert summary(part) == summary(judge(alone, Terms(scaled, alpha=alpha)))
    assert (part.verdict, part.confidence) == (verdict, 1 - alpha)


@pytest.mark.parametrize(("blank", "verdict"), [(0, "pass"), (360, "inconclusive")])
def test_a_new_kinds_blanks_are_gaps(monkeypatch, blank, verdict):
    tables = {"output_tokens": "output_tokens"}
    kind = Kind("max_increase", MeanRise, units.GROWTH, "rise at most", 0.2, tables, Mean)
    monkeypatch.setattr(criteria, "KINDS", (*criteria.KINDS, kind))
    old, new = (
        [row | {"output_tokens": 100 + n % 7} for n, row in enumerate(run)]
        for run in runs(en=(360, 5, 5, 30))
    )
    for row in new[:blank]:
        del row["output_tokens"]
    found = judge(comparison_of(old, new), Terms(Gate({("output_tokens", "max_increase"): 0.2})))
    assert summary(found)["output_tokens.max_increase"][0] == "pass"
    assert found.verdict == verdict
