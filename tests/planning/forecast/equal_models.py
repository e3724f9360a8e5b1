"""Synthetic incumbents, and many pairs of equally good models put through the real gate."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import norm

from requal_tui.comparison.building import build_baseline
from requal_tui.comparison.outcomes import Outcomes
from requal_tui.comparison.results import Slice
from requal_tui.comparison.slicing import Slicing
from requal_tui.comparison.tally import Cut, Measurements
from requal_tui.config.gate_file import gate_of
from requal_tui.config.settings import Settings
from requal_tui.frozen import replace
from requal_tui.gate.criteria import expand
from requal_tui.gate.verdicts import Verdict, gate_verdict, rule, weigh
from requal_tui.runs.frame import Run

REFUSED = 0.02


def gate(toml):
    return gate_of(tomllib.loads(toml), Path("gate.toml"))


def run(slices, **columns):
    """From each slice's (n, rate); the rates hold exactly."""
    names = [name for name, (n, _) in slices.items() for _ in range(n)]
    scores = [float(i < round(n * rate)) for n, rate in slices.values() for i in range(n)]
    ids = [f"item-{i}" for i in range(len(names))]
    frame = pl.DataFrame({"id": ids, "fields.lang": names, "score": scores, **columns})
    return Run(frame, "run.jsonl", "jsonl")


def baseline(slices, columns=None, **settings):
    settings = Settings({"incumbent": "run.jsonl"}, **{"by": ("lang",), **settings})
    return build_baseline(settings, run(slices, **(columns or {})), None, ())


def usage(quantiles):
    """Latency, cost and refusals at three rows of quantiles."""
    return {
        "latency_ms": 1000 * np.exp(0.5 * norm.ppf(quantiles[0])),
        "cost": 0.01 * np.exp(0.4 * norm.ppf(quantiles[1])),
        "refused": quantiles[2] < REFUSED,
    }


def exact_usage(n):
    shuffled = np.random.default_rng(0).permutation
    return usage([shuffled((np.arange(n) + 0.5) / n) for _ in range(3)])


def alike(rng, rates, phi):
    """Two runs at the same rates, whose outcomes correlate by `phi`."""
    old, fresh = rng.random((2, len(rates))) < rates
    return old * 1.0, np.where(rng.random(len(rates)) < phi, old, fresh) * 1.0


def simulate(known, limits, slices, trials, *, seed=1, phi=0.4, scores=alike):
    """The share of trials in which each criterion was no bar, and in which each verdict came.

    Every trial's slices are groups of one large comparison, so that it is tallied once.
    """
    rng, size, pieces = np.random.default_rng(seed), known.items.height, known.slicing.slices
    rates = np.tile(np.concatenate([np.full(n, rate) for n, rate in slices.values()]), trials)
    columns = [{"result.overall": side} for side in scores(rng, rates, phi)]
    if known.incumbent.records("cost"):
        refusals = alike(rng, np.full(len(rates), REFUSED), phi)
        for side, refused in zip(columns, refusals, strict=True):
            drawn = usage(rng.random((3, len(rates))))
            side.update(latency_ms=drawn["latency_ms"], cost=drawn["cost"], refusals=refused)
    sides = [
        pl.DataFrame(side).with_row_index("item").with_columns(row=0, errored=False, empty=False)
        for side in columns
    ]
    old, new = (Outcomes(known.incumbent.run, side, len(rates)) for side in sides)

    cut = known.cut(known.mix(limits.mix))
    trial = pl.col("trial")
    members = pl.select(trial=pl.int_range(trials, dtype=pl.UInt32)).join(cut.members, how="cross")
    members = members.with_columns(
        group=pl.col("group") + trial * len(pieces), item=pl.col("item") + trial * size
    ).drop("trial")
    groups = tuple(Slice(f"{t}:{piece.name}") for t in range(trials) for piece in pieces)
    measured = Measurements(
        Cut(members, len(groups)), old, new, not known.settings.reading.unpaired
    )

    criteria, alpha = expand(limits, known), 0.05 / (2 if limits.looks == "any" else limits.looks)
    copies = [
        replace(c, slice=groups[t * len(pieces) + known.slicing.groups[c.slice]])
        for t in range(trials)
        for c in criteria
    ]
    found = weigh(copies, measured, Slicing((), groups, members), alpha)
    evidence = [found[copy] for copy in copies]
    count = len(criteria)
    rulings = [
        list(rule(dict(zip(criteria, evidence[t * count : (t + 1) * count], strict=True)), alpha))
        for t in range(trials)
    ]
    cleared = np.mean([[gate_verdict([r]) is Verdict.PASS for r in row] for row in rulings], axis=0)
    verdicts = [gate_verdict(row) for row in rulings]
    return (
        dict(zip((c.name for c in criteria), cleared.tolist(), strict=True)),
        {verdict: verdicts.count(verdict) / trials for verdict in Verdict},
    )
