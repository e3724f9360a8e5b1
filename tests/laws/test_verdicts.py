"""The laws that every way to a verdict obeys."""

import random
import statistics

import pytest

import requal_tui
from requal_tui.frozen import replace
from requal_tui.screens.shell.loading import Request, load
from tests.laws.trials import SIGNED, seeds, trial
from tests.studies import requal, write

PASS = "pass"
ORDER = ["fail", "inconclusive", PASS]


@pytest.mark.parametrize("seed", seeds(5))
def test_1_every_way_gives_one_verdict(seed, tmp_path):
    case = trial(seed)
    expected = case.compare(tmp_path)
    study = case.frozen(tmp_path)
    assert load(Request(study.folder)).result.verdict == expected["verdict"]
    assert study.check().to_dict()["criteria"] == expected["criteria"]
    assert requal("check", study.folder, "--format", "json").json["verdict"] == expected["verdict"]


@pytest.mark.parametrize("seed", seeds(3))
def test_1_a_candidate_stands_among_several_as_it_does_alone(seed, tmp_path):
    case = trial(seed)
    among, alone = (replace(case, gate=case.gate | {"looks": looks}) for looks in (1, 2))
    assert among.compare(tmp_path, case.old)["criteria"] == alone.compare(tmp_path)["criteria"]


def unanswered_harms(case, found, gate):
    """The harms in a result that no limit answers for, worked out from the gate's own keys."""
    default = gate.get("per_slice", {}).get("default", {})
    shown = {c["name"] for c in found["criteria"] if c["verdict"] == PASS}
    for row in (row for row in found["rows"] if row["finding"] == "regression"):
        name, on_whole, drop = row["requirement"], not row["slice"], -row["delta"]["value"]
        own = gate.get("requirements", {}).get(name, {})
        if on_whole:
            table = "aggregate" if name == "overall" else f"requirements.{name}"
            answered = f"{table}.max_regression" in shown
        elif name == "overall":
            answered = drop <= default.get("max_regression", -1)
        else:
            answered = own and default and drop <= max(t["max_regression"] for t in (own, default))
        if not answered:
            yield row["slice"], name
    for field, average, limit in (
        ("cost", statistics.mean, gate.get("cost", {}).get("max_increase_per_request", 0) + 1),
        ("latency_ms", statistics.median, 9 if "p50_ms_max" in gate.get("latency", {}) else 0),
    ):
        old, new = (average(row[field] for row in run) for run in (case.old, case.new))
        if new / old > max(2.1, limit):
            yield field


@pytest.mark.parametrize("seed", seeds(14))
def test_2_nothing_passes_beside_a_harm(seed, tmp_path):
    case = trial(seed)
    for gated in (True, False):
        found = case.compared(tmp_path, gate=gated, fail_on=not gated)
        if found.verdict == PASS:
            assert list(unanswered_harms(case, found.to_dict(), case.gate if gated else {})) == []


def worsenings(case, rng):
    """Ways to make the candidate worse, or to hide what is wrong with it."""
    lang = rng.choice(["en", "de", "ja"])
    dearest = max(case.new, key=lambda row: row["cost"])

    def fail(row):
        return row | {"passed": False} if "passed" in row and row["lang"] == lang else row

    def was_lost(row):
        return not (row.get("passed") and row["checks"]["polite"]) and row["lang"] != "en"

    def blank(row, *fields):
        return {key: value for key, value in row.items() if key not in fields}

    changes = [
        lambda row: fail(row) if rng.random() < 0.05 else row,
        lambda row: row | {"cost": row["cost"] * 10_000} if row is dearest else row,
        lambda row: row | {"latency_ms": row["latency_ms"] * rng.choice([1, 1, 50])},
        lambda row: None if was_lost(row) else row,
        lambda row: blank(row, "passed", "checks") if was_lost(row) else row,
        lambda row: blank(row, "cost", "latency_ms") if rng.random() < 0.98 else row,
    ]
    return map(case.with_new, changes)


@pytest.mark.parametrize("seed", seeds(10))
@pytest.mark.slow
def test_3_being_worse_never_gives_a_pass(seed, tmp_path):
    case, rng = trial(seed), random.Random(seed)
    on_both = case.compared(tmp_path, fail_on=True).verdict
    for how in ({}, {"gate": False, "fail_on": True}):
        if case.compared(tmp_path, **how).verdict == PASS:
            continue
        assert on_both != PASS
        assert case.compared(tmp_path, *[case.old] * 3, **how).verdict != PASS
        for number, worse in enumerate(worsenings(case, rng)):
            assert worse.compared(tmp_path, **how).verdict != PASS, number


@pytest.mark.parametrize("seed", seeds(6))
def test_3_a_later_round_never_gives_a_pass(seed, tmp_path):
    case = trial(seed)
    study = replace(case, gate=case.gate | {"looks": "any"}).frozen(tmp_path)
    if study.check().verdict == PASS:
        return
    for look in range(2, 6):  # a millisecond makes the same results a re-run
        rows = [row | {"latency_ms": row["latency_ms"] + look} for row in case.new]
        write(study.folder / "new.jsonl", rows)
        found = study.check().to_dict()
        assert (found["record"]["look"], found["verdict"] != PASS) == (look, True)


def overall_limits(found):
    return {
        c["name"]: (c["verdict"], pytest.approx(c["value"], abs=1e-9))
        for c in found["criteria"]
        if c["name"] == "aggregate.max_regression"
    }


@pytest.mark.parametrize("seed", seeds(12))
def test_4_labels_on_every_item_outrank_the_judge(seed, tmp_path):
    """They give what they would if they were the runs' own results."""
    case = trial(seed, labelled=True)
    bare = case.labels_as_results()
    found = case.compare(tmp_path)
    assert overall_limits(found) == overall_limits(bare.compare(tmp_path))
    assert found["basis"] == "on people's labels"

    reviewed = case.frozen(tmp_path, "[review]\n")
    assert reviewed.check(labels=reviewed.folder / "labels.jsonl").verdict == found["verdict"]


@pytest.mark.parametrize("seed", seeds(4))
@pytest.mark.slow
def test_4_without_review_a_studys_labels_only_block_or_fail(seed, tmp_path):
    case = trial(seed, labelled=True)
    study = case.frozen(tmp_path)
    by_judge = study.check().verdict
    found = study.check(labels=study.folder / "labels.jsonl").verdict
    assert ORDER.index(found) <= ORDER.index(by_judge)
    by_labels = overall_limits(case.compare(tmp_path))["aggregate.max_regression"][0]
    assert ORDER.index(found) <= ORDER.index(by_labels)
    (study.folder / "labels.jsonl").unlink()
    assert (study.check().verdict == PASS) == (found == PASS)


def equal_runs(rng, size, errors, checks):
    """Two runs of one model, with transient errors and some fields that mean nothing."""
    items = [(f"q{n}", rng.choice("abcdef"), rng.choice([0.99, 0.99, 0.6])) for n in range(size)]

    def row(name, lang, chance):
        extra = {"trace": f"{rng.getrandbits(48):x}", "queue_position": rng.randrange(10_000)}
        item = {"id": name, "lang": lang, "latency_ms": rng.lognormvariate(6, 1), **extra}
        if rng.random() < errors:
            return item | {"error": "overloaded"}
        graded = {f"check{n}": rng.random() < 0.9 for n in range(checks)}
        return item | {"passed": rng.random() < chance, "checks": graded}

    return [[row(*item) for item in items] for _ in range(2)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "errors", "checks"), [(20, 0, 0), (300, 0.05, 0), (1500, 0.02, 4)]
)
def test_7_an_equal_model_passes_nine_times_in_ten(size, errors, checks):
    rng, tries = random.Random(size), len(seeds(20))
    passes = sum(
        requal_tui.compare(*equal_runs(rng, size, errors, checks), fail_on="regression").verdict
        == PASS
        for _ in range(tries)
    )
    assert passes >= 0.9 * tries - 2 * (0.09 * tries) ** 0.5, passes


def test_a_fail_on_record_is_named_beside_a_signed_pass(tmp_path):
    case = trial(0)
    broken = case.with_new(lambda row: row | {"passed": False} if row["lang"] == "de" else row)
    gate = {"looks": "any", "per_slice": {"de": {"max_regression": 0.05}}}
    study = replace(broken, gate=gate).frozen(tmp_path)
    assert study.check().verdict == "fail"
    write(study.folder / "new.jsonl", [row for row in broken.new if row["id"][:3] != "de-"])
    assert study.check().verdict == "inconclusive"
    result = study.accept_all_open(**SIGNED).result
    assert "(after a FAIL on de)" in str(result)
    assert result.to_dict()["record"]["failures"] == [
        {"candidate": "candidate", "look": 1, "criteria": ["per_slice.de.max_regression"]}
    ]
    kept = (row for row in broken.new if row["id"][:3] != "de-")
    write(study.folder / "new.jsonl", [row | {"model": "renamed"} for row in kept])
    assert study.check().to_dict()["record"]["failures"]
