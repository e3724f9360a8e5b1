from itertools import count

import numpy as np
import pytest

from requal_tui.comparison.findings import findings_among
from requal_tui.comparison.results import WHOLE
from requal_tui.frozen import astuple
from requal_tui.gate.evidence import Evidence
from requal_tui.gate.verdicts import gate_verdict, rule
from requal_tui.planning.sampling.logs import axis_coverage
from requal_tui.stats import paired, power, rates, sizes
from requal_tui.stats.arrays import holm, z_tails
from requal_tui.stats.bounded import bounded, bounded_z, newcombe, newcombe_z
from requal_tui.stats.paired import find_leads
from requal_tui.stats.ratio import fieller, ratio_tails
from tests.gate.kinds import DROP
from tests.reference_values import VECTORS
from tests.stats import samples

ALPHA = 0.05
"""The level of every reference value that names none."""


def two_rates(k_old, n_old, k_new, n_new):
    return samples.rates(k_old, n_old), samples.rates(k_new, n_new)


def tails(kind, limit, **data):
    if kind == "floor":
        return rates.floor_tails(floor=limit, **data)
    if kind == "cost":
        return ratio_tails(samples.moments(**data), limit=limit, alpha=ALPHA)
    if kind == "paired":
        z = samples.tango_z(regressed=data["b"], fixed=data["c"], n=data["n"], delta=limit)
    elif kind == "unpaired":
        z = newcombe_z(*two_rates(**data), limit=limit)
    else:
        units = samples.units(data["values"], data["weights"])
        z = bounded_z(units, low=data["low"], high=data["high"], limit=limit)
    return z_tails(z)


def finder_p(changes, slices):
    members, unit = list(map(np.array, slices)), np.arange(len(changes))
    return find_leads(change=np.array(changes), members=members, unit=unit, alpha=ALPHA).p_values


def gate(criteria, looks=1):
    evidence = [Evidence(1, None, *np.ravel(tails(**criterion))) for criterion in criteria]
    weighed = {DROP.family(str(n), DROP): found for n, found in enumerate(evidence)}
    rulings = list(rule(weighed, 0.05 / looks))
    each = ["SUSPECT" if ruling.suspect else ruling.verdict.name for ruling in rulings]
    return [gate_verdict(rulings).name, *each]


def row_labels(rows):
    regressed, fixed = np.array([(0, 0), *rows], dtype=float).T  # the whole set comes first
    tails = paired.mcnemar(regressed=regressed, fixed=fixed)
    return findings_among(tails, np.ones(len(fixed)), [WHOLE] * len(fixed), ALPHA)[1][1:]


def n_unpaired(old, new, alpha, **target):
    enough = target.get("power", 0.8)
    return next(n for n in count(1) if power.unpaired_power(n, old, new, alpha) >= enough)


def coverage_gaps(traffic, items):
    rows = [("", n, count) for n, count in zip(items, traffic, strict=True)]
    found = axis_coverage("", rows, sum(items), sum(traffic))
    return found.missing_share, found.under_sampled_share


def canary(share, quiet_sd, rate, requests, alpha):
    return astuple(sizes.Canary(requests, quiet_sd, rate, None, 1 - alpha, 0.8).resolution(share))


def exact(size):
    assert size.exact
    return size.n


METHODS = {
    "wilson": rates.wilson,
    "clopper_pearson": rates.clopper_pearson,
    "tango": lambda b, c, **rest: paired.tango(regressed=b, fixed=c, **rest),
    "mcnemar": lambda b, c: samples.mcnemar_p(regressed=b, fixed=c),
    "newcombe": lambda alpha, **counts: newcombe(*two_rates(**counts), alpha),
    "bounded": lambda values, weights=1, **rest: bounded(samples.units(values, weights), **rest),
    "percentile_ranks": rates.percentile_ranks,
    "fieller": lambda alpha, **costs: fieller(samples.moments(**costs), alpha),
    "holm": holm,
    "criterion_tails": tails,
    "finder_p": finder_p,
    "coverage_gaps": coverage_gaps,
    "detection_floor": lambda p, n, alpha: samples.scores(p * n, n).detection_floor(alpha),
    "detectable_drop": lambda p, **rest: power.detectable_drop(p, **rest),
    "smallest_passing_n": lambda **inputs: rates.items_to_pass(failures=0, **inputs),
    "discordance": power.discordance,
    "mcnemar_power": power.mcnemar_power,
    "margin_power": power.margin_power,
    "floor_power": power.floor_power,
    "n_unpaired": n_unpaired,
    "n_paired": lambda **inputs: exact(sizes.n_paired(**inputs)),
    "n_margin": lambda **inputs: exact(sizes.n_margin(**inputs)),
    "n_floor": lambda **inputs: exact(sizes.n_floor(**inputs)),
    "n_half_width": lambda **inputs: exact(sizes.n_half_width(**inputs)),
    "canary": canary,
}
WITHOUT_LEVEL = {"mcnemar", "holm", "criterion_tails", "finder_p", "coverage_gaps", "discordance"}


@pytest.mark.parametrize(
    "vector",
    [v for v in VECTORS if v["method"] not in ("mix_change", "gate", "row_labels")],
    ids=lambda vector: vector["method"],
)
def test_method_gives_the_reference_value(vector):
    level = {} if vector["method"] in WITHOUT_LEVEL else {"alpha": ALPHA}
    actual = np.array(METHODS[vector["method"]](**level | vector["inputs"]), dtype=float).ravel()
    expected = np.array(vector["expected"], dtype=float)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=vector["tolerance"], equal_nan=True)


@pytest.mark.parametrize("vector", [v for v in VECTORS if v["method"] == "gate"])
def test_a_gate_gives_the_reference_verdicts(vector):
    assert gate(**vector["inputs"]) == vector["expected"]


@pytest.mark.parametrize("vector", [v for v in VECTORS if v["method"] == "row_labels"])
def test_rows_get_the_reference_findings(vector):
    # A suspect row's finding is inconclusive.
    expected = [label.replace("suspect", "inconclusive") for label in vector["expected"]]
    assert row_labels(**vector["inputs"]) == expected
