from pathlib import Path

import pytest
from pytest import approx

from requal_tui.runs.containers.source import Source
from tests.planning.logs import load, save, traffic
from tests.reference_values import VECTORS

EXACT_ARMS = round(2**0.5 / 0.02)
"""The items that half an item of continuity on each of two arms adds, at 2 points."""


@pytest.mark.parametrize(
    ("values", "paired"),
    [
        ("--baseline 0.98 --drop 0.04", 257),
        ("--baseline 98 --drop 4", 257),
        ("--baseline 0,98 --drop '4 points'", 257),
        ("--baseline 98% --drop 0.04 --discordance 0.06", 307),
        ("--baseline 0.98 --drop 4% --discordance 6", 307),
    ],
)
def test_98_to_94_however_it_is_spelled(shell, values, paired):
    found = shell.json(f"plan {values}")
    assert (found["unpaired_per_model"], found["paired"]) == (376, paired)
    assert found["calls"] == {"paired": 2 * paired, "unpaired": 752}
    assert found["read_as"]["--drop"] == "4 points"


@pytest.mark.parametrize(
    ("values", "baseline", "drop"),
    [("98 --drop 0.5", 0.98, 0.005), ("0.98 --drop 0.5", 0.98, 0.5), ("1 --drop 1", 1, 0.01)],
)
def test_a_doubtful_number_follows_the_baseline(shell, values, baseline, drop):
    found = shell.json(f"plan --baseline {values}")
    assert (found["baseline"], found["drop"]) == (baseline, drop)


@pytest.mark.parametrize(
    ("values", "key", "n"),
    [
        ("--margin 2 --discordance 5", "paired", 1043),
        ("--floor 86", "one_score", 567),
        ("--width 2", "one_score", 868),
        # 2 × 0.9 × 0.1 × ((1.96 + 0.84) / 0.02)², and the same without the 0.84
        ("--margin 2", "unpaired_per_model", approx(3532 + EXACT_ARMS, rel=0.01)),
        ("--width 2", "unpaired_per_model", approx(1729 + EXACT_ARMS, rel=0.01)),
    ],
)
def test_margins_floors_and_widths(shell, values, key, n):
    assert shell.json(f"plan --baseline 90 {values}")[key] == n


def test_the_reverse_undoes_each_question(shell):
    assert shell.json("plan --baseline 90 --n 240")["reach"]["drop"] == 0.072
    assert shell.json("plan --baseline 90 --n 1,043 --discordance 5")["reach"]["margin"] == 0.02
    assert shell.json("plan --baseline 90 --n 567")["reach"]["floor"] == 0.86
    assert shell.json("plan --baseline 90 --n 868")["reach"]["score_half_width"] == approx(
        0.02, 1e-3
    )
    assert shell.json("plan --baseline 90 --n 1")["reach"]["drop"] is None


def test_the_command_matches_the_reference_values(shell):
    options = {
        "n_paired": ("--baseline 100% --drop {drop:.6%} --discordance {psi:.6%}", "paired"),
        "n_floor": ("--baseline {rate:.6%} --floor {floor:.6%}", "one_score"),
        "n_margin": ("--baseline 100% --margin {margin:.6%} --discordance {psi:.6%}", "paired"),
    }
    wanted = [
        v for v in VECTORS if v["method"] in options and v["expected"] and len(v["inputs"]) == 2
    ]
    assert len(wanted) > 4
    for vector in wanted:
        line, key = options[vector["method"]]
        found = shell.json("plan " + line.format(**vector["inputs"]))
        assert found[key] == approx(vector["expected"], rel=0 if found["exact"] else 0.01), vector


@pytest.mark.parametrize("question", ["--drop", "--margin", "--width", "--floor"])
@pytest.mark.parametrize(("baseline", "target"), [(100, "49%"), (100, "0.001%"), (2, "1%")])
def test_extreme_questions_have_answers(shell, question, baseline, target):
    found = shell.json(f"plan --baseline {baseline} {question} {target}")
    assert (found["paired"] or found["one_score"]) >= 1


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("--baseline 101% --drop 4", "--baseline: 101% is more than 100%"),
        ("--baseline nan --drop 4", '--baseline: "nan" is not a number'),
        ("--baseline 98 --drop -4", "--drop: write it without the minus sign"),
        ("--baseline 98 --drop 0", "--drop: must be above 0"),
        ("--baseline 98 --drop 1e-30", "--drop: too small"),
        ("--baseline 3 --drop 4", "more than the baseline of 3% can lose"),
        ("--baseline 98 --drop 4 --discordance 3", "3% is less than the drop of 4 points"),
        ("--baseline 98 --floor 99", "99% is not below the baseline"),
        ("--baseline 98 --drop 4 --power 100", "--power: must be from 50% to 99.99%"),
        ("--baseline 98 --drop 4 --phi 2", "--phi: must be from"),
        ("--baseline 98 --n 2.400", '--n: "2.400" is not a whole number'),
        ("--baseline 98 --drop 4 --margin 2", "Give one of --drop and --margin"),
        ("--baseline 98", "Give one of --drop"),
        ("--baseline 98 --n 9 --canary-requests 9 --slice-share 4", "--quiet-sd: needs a number"),
        ("--drop 4", "Give a STUDY"),
    ],
)
def test_an_impossible_question_names_the_cause(shell, values, cause):
    assert cause in shell.run(f"plan {values}", code=2)


@pytest.fixture
def study(shell):
    """600 items at 90%, 1 a call. The candidate breaks 30 English ones, and costs 2."""
    old = [row | {"passed": i // 10 % 10 > 0, "cost": 1} for i, row in enumerate(traffic())]
    save("old.jsonl", old)
    broken = [row["id"] for row in old if row["passed"] and row["lang"] == "en"][:30]
    new = [row | {"passed": row["passed"] and row["id"] not in broken, "cost": 2} for row in old]
    save("new.jsonl", new)
    shell.run("init study --incumbent old.jsonl --candidate new.jsonl --by lang")


def test_only_judged_results_are_used_and_no_look_is_spent(shell, study, monkeypatch):
    opened, open_source = [], Source.open
    monkeypatch.setattr(Source, "open", lambda s: opened.append(s.path.name) or open_source(s))
    draft = shell.json("plan study")
    assert [s["n"] for s in draft["slices"]] == [600, 120, 420, 60]
    assert (draft["discordance_basis"], draft["cost"]["paired"]) == ("assumed", 2 * draft["paired"])
    assert "holds a candidate" in shell.run("plan study --pilot old.jsonl new.jsonl", code=4)
    shell.run("freeze study --signer release-owner")
    assert shell.json("plan study")["discordance_basis"] == "assumed"
    assert set(opened) == {"old.jsonl"}

    shell.run("check study", code=1)
    ledger = Path("study/requal.ledger").read_text()
    judged = shell.json("plan study --drop 4")
    assert (judged["discordance"], judged["discordance_basis"]) == (0.05, "measured")
    assert judged["cost"]["paired"] == 3 * judged["paired"]
    # No French item differs, which says nothing of a model that has dropped there.
    bases = {s["slice"].get("lang"): s["discordance_basis"] for s in judged["slices"]}
    assert (bases["en"], bases["fr"]) == ("measured", "assumed")
    assert shell.json("plan study --drop 4 --phi 0")["discordance_basis"] == "assumed"

    save("new.jsonl", [row | {"passed": False} for row in load("new.jsonl")])
    assert shell.json("plan study")["discordance_basis"] == "assumed"
    assert Path("study/requal.ledger").read_text() == ledger


def test_a_pilot_measures_the_disagreement(shell, study):
    save(
        "pilot.jsonl",
        [r | {"passed": r["passed"] ^ (r["size"] < 6)} for r in load("old.jsonl")[:100]],
    )
    for where in ("", "study"):
        found = shell.json(f"plan {where} --baseline 98 --drop 4 --pilot old.jsonl pilot.jsonl")
        assert (found["paired"], found["discordance_basis"]) == (307, "measured")
    save("pilot.jsonl", load("pilot.jsonl")[:9])
    assert "at least 30" in shell.run("plan --drop 4 --pilot old.jsonl pilot.jsonl", code=2)


def test_coverage_and_the_canary_use_the_traffic_that_was_counted(shell, study):
    langs = ["EN"] * 46 + ["fr"] * 40 + ["pt"] * 10 + ["de"] * 4
    save("live.jsonl", [{"lang": lang, "timestamp": "2027-01-09"} for lang in langs])
    canary = "--canary-requests 10000 --quiet-sd 0.004 --error-rate 0.05"
    found = shell.json(f"plan study --traffic live.jsonl {canary}")
    (axis,) = found["coverage"]["axes"]
    assert [(s["name"], s["standing"]) for s in axis["slices"]] == [
        ("en", "covered"),
        ("fr", "under-sampled"),
        ("pt", "missing"),
        ("de", "covered"),
    ]
    assert (axis["missing_share"], axis["under_sampled_share"]) == (0.1, 0.4)
    assert found["coverage"]["age_days"] == 40
    german = next(s for s in found["slices"] if s["slice"] == {"lang": "de"})
    assert german["canary"] == approx({"half_the_time": 0.22, "at_power": 0.32}, abs=0.005)


@pytest.mark.parametrize(
    ("first", "last", "note"),
    [
        ("2026-11-10", "2026-12-05", None),
        ("2027-01-09", "2027-02-07", "windows are 40 days apart"),
        ("2026-11-28", "2026-11-29", "windows last 30 days and 2 days"),
    ],
)
def test_runs_from_very_different_windows_are_flagged(shell, first, last, note):
    times = {"old": ("2026-11-01", "2026-11-30"), "new": (first, last)}
    for name, days in times.items():
        save(
            f"{name}.jsonl", [{"id": i, "passed": True, "timestamp": d} for i, d in enumerate(days)]
        )
    said = shell.run("compare old.jsonl new.jsonl")
    assert note in said if note else "windows" not in said
