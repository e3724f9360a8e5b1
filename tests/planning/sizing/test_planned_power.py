"""The planned power against simulated migrations, each judged as one slice by the real gate."""

import numpy as np
import polars as pl
import pytest

from requal_tui.comparison.building import build_baseline, compare
from requal_tui.config.gate_file import Gate
from requal_tui.config.reading import Reading
from requal_tui.config.settings import Settings
from requal_tui.frozen import replace
from requal_tui.gate.criteria import expand
from requal_tui.gate.verdicts import Verdict, rule, weigh
from requal_tui.planning.sizing.answers import answer
from requal_tui.planning.sizing.questions import Ask, SizeQuestion
from requal_tui.runs.frame import Run

TRIALS = 2000
"""A standard error of 0.9 points."""


def simulated(question, n, *, unpaired=False):
    old_rate, drop = question.baseline, question.drop
    regressed, fixed = (question.discordance + drop) / 2, (question.discordance - drop) / 2
    draws = np.random.default_rng(5).random((2, TRIALS * n))
    old = draws[0] < old_rate
    new = (draws[0] >= regressed) & (draws[0] < old_rate + fixed)
    if unpaired:
        new = draws[1] < old_rate - drop
    number = pl.int_range(TRIALS * n)
    items = pl.select(number.alias("id"), (number // n).alias("fields.trial")).cast(pl.String)
    old_run, new_run = (
        Run(items.with_columns(score=scores.astype(float)), "simulated", "jsonl")
        for scores in (old, new)
    )
    settings = Settings({}, by=("trial",), reading=Reading(unpaired=unpaired))
    return compare(build_baseline(settings, old_run, None, ()), new_run)


@pytest.mark.parametrize(
    ("question", "unpaired"),
    [
        (SizeQuestion(Ask.MARGIN, 0.9, 0.07), False),
        (SizeQuestion(Ask.MARGIN, 0.8, 0.12, confidence=0.975, power=0.9, given=0.1), False),
        (SizeQuestion(Ask.MARGIN, 0.9, 0.09), True),
        (SizeQuestion(Ask.FLOOR, 0.9, 0.8), False),
    ],
)
def test_an_equal_model_passes_as_often_as_planned(question, unpaired):
    found = answer(question)
    n = found.unpaired if unpaired else (found.paired or found.single).n
    planned = question.power if unpaired else answer(replace(question, n=n)).chance
    comparison = simulated(question, n, unpaired=unpaired)
    key = "min_score" if question.ask is Ask.FLOOR else "max_regression"
    criteria = expand(Gate({("per_slice", "default", key): question.target}), comparison.baseline)
    evidence = weigh(criteria, comparison.measured(), comparison.baseline.slicing, question.alpha)
    verdicts = [ruling.verdict for ruling in rule(evidence, question.alpha)]
    assert planned >= question.power
    assert verdicts.count(Verdict.PASS) / TRIALS == pytest.approx(planned, abs=0.03)


def test_98_to_94_is_found_four_times_in_five_on_the_planned_pairs():
    question = SizeQuestion(Ask.DROP, 0.98, 0.04, given=0.06)
    rows = simulated(question, answer(question).paired.n).rows[1:]
    found = sum(row.mcnemar_p < 0.05 and row.delta.value < 0 for row in rows)
    assert found / TRIALS == pytest.approx(0.8, abs=0.03)
