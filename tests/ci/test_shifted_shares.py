"""Unpaired runs that hold the slices in different shares."""

import pytest

from tests.ci.options import FAIL_ON, gate
from tests.studies import compared, write


def sample(name, **slices):
    """Each slice is its items and its passes."""
    return [
        {"id": f"{name}-{lang}-{n}", "lang": lang, "passed": n < passes}
        for lang, (size, passes) in slices.items()
        for n in range(size)
    ]


@pytest.mark.parametrize(
    ("easy", "hard", "code"),
    [((120, 102), (40, 14), 1), ((120, 114), (40, 20), 0), ((40, 38), (360, 180), 0)],
)
def test_unpaired_runs_are_searched_at_the_incumbents_shares(tmp_path, easy, hard, code):
    def run(name, easy, hard):
        return sample(
            name, **{f"e{n}": easy for n in range(6)}, **{f"h{n}": hard for n in range(6)}
        )

    old, new = run("a", (40, 38), (120, 60)), run("b", easy, hard)
    ran = compared(tmp_path, old, new, "--unpaired", "--by", "lang", *FAIL_ON)
    assert ran.code == code
    # A quarter of the items fell 10 points, and the rest 15.
    assert ("fell 13.8 points when weighted" in str(ran.json["answers"])) == bool(code)


@pytest.mark.parametrize(
    ("olds", "news", "code"),
    [
        ({"en": (600, 570), "de": (300, 180)}, {"en": (600, 570)}, 3),
        ({"en": (600, 570)}, {"en": (600, 570), "fr": (300, 0)}, 1),
        (
            {"en": (600, 570), "de": (300, 150)},
            {"en": (900, 855), "de": (50, 25), "fr": (60, 0)},
            3,
        ),
        (
            {"en": (600, 570), "de": (300, 150), "xx": (1, 1)},
            {"en": (200, 190), "de": (600, 300)},
            0,
        ),
    ],
)
def test_a_slice_that_one_unpaired_run_lacks_bars_a_pass_unless_tiny(tmp_path, olds, news, code):
    old, new = sample("a", **olds), sample("b", **news)
    assert compared(tmp_path, old, new, "--unpaired", "--by", "lang", *FAIL_ON).code == code


def test_more_of_a_slow_and_hard_slice_is_no_harm(tmp_path):
    old = sample("a", en=(700, 665), de=(300, 150))
    new = sample("b", en=(300, 285), de=(700, 350))
    for n, row in enumerate(old + new):
        row["latency_ms"] = n % 40 + (3000 if row["lang"] == "de" else 300)
    since = "--since", write(tmp_path / "last.jsonl", sample("c", en=(700, 665), de=(300, 150)))
    for options in [], FAIL_ON, since:
        ran = compared(tmp_path, old, new, "--unpaired", "--by", "lang", *options)
        assert (ran.code, "score fell" in str(ran.json["answers"])) == (0, False)
        assert "atency" not in str(ran.json["answers"])


@pytest.mark.parametrize(
    ("factor", "code", "worse", "why"),
    [
        (3, 3, "Latency p50 rose from 330 ms to 990 ms when weighted.", "3.0 times as slow (de)"),
        (1.5, 0, "Latency p50 in de rose from 3.0 s to 4.5 s.", "50% slower"),
    ],
)
def test_a_slower_model_is_named_at_the_incumbents_shares(tmp_path, factor, code, worse, why):
    """Unweighted, the new median is the slow slice's, and nine times the old by that alone."""
    old = sample("a", en=(700, 665), de=(300, 150))
    new = sample("b", en=(300, 285), de=(700, 350))
    for rows, slower in (old, 1), (new, factor):
        for row in rows:
            row["latency_ms"] = slower * (3000 if row["lang"] == "de" else 330)
    ran = compared(tmp_path, old, new, "--unpaired", "--by", "lang", *FAIL_ON)
    median = next(row for row in ran.json["operational"] if row["metric"] == "latency_p50")
    assert (ran.code, median["candidate"]["value"]) == (code, 330 * factor)
    assert median["mix"] == "frozen shares"
    assert ran.json["answers"]["What got worse?"] == [worse]
    assert why in ran.json["answers"]["Why?"][0]


def test_an_axis_that_nobody_declared_does_not_weight_a_drop_away(tmp_path):
    def run(name, stubs):
        return sample(name, full=(5000 - stubs, 5000 - stubs), stub=(stubs, 0))

    old, new, limit = run("a", 250), run("b", 450), "[aggregate]\nmax_regression = 0.025\n"
    assert compared(tmp_path, old, new, "--unpaired", *gate(tmp_path, limit)).code == 3
    assert compared(tmp_path, old, new, "--unpaired", *FAIL_ON).code == 1
    for option, code in ("--ignore", 1), ("--by", 0):
        ran = compared(tmp_path, old, new, "--unpaired", option, "lang", *gate(tmp_path, limit))
        assert ran.code == code
