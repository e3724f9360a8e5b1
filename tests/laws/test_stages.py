"""The laws hold for the stages of a rollout too."""

import random
import shlex

import pytest

from requal_tui.frozen import replace
from tests.laws.test_verdicts import ORDER, PASS, unanswered_harms, worsenings
from tests.laws.trials import Trial, seeds, trial
from tests.studies import requal


def judged(case, root, settings=""):
    study = case.frozen(root, settings)
    study.check(labels=study.folder / "labels.jsonl" if case.labels else None)
    return study


def only(case, langs):
    old, new = ([row for row in run if row["lang"] in langs] for run in (case.old, case.new))
    return replace(case, old=old, new=new)


@pytest.mark.parametrize("seed", seeds(4))
def test_1_a_stage_is_what_the_gate_gives_on_its_items_at_its_level(seed, tmp_path):
    """One slice of five is held, so its level is a tenth of the round's: that of ten looks."""
    case, langs = trial(seed), ["en", "de", "ko", "th"]
    gate = {key: table for key, table in case.gate.items() if key != "pool"}
    study = judged(replace(case, gate=gate | {"looks": 1}), tmp_path)
    (stage,) = study.rollout(move=langs).to_dict()["stages"]
    looks = 1 if stage["verdict"] == "fail" else 10
    alone = only(replace(case, gate=gate | {"looks": looks}), langs).compare(tmp_path)
    assert (stage["verdict"], stage["level"]) == (alone["verdict"], pytest.approx(0.025 / looks))
    keys = ("name", "verdict", "n", "value", "low", "high")
    found, expected = ([c[k] for c in r["criteria"] for k in keys] for r in (stage, alone))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("seed", seeds(10))
def test_2_nothing_moves_beside_a_harm_to_the_traffic_that_moves(seed, tmp_path):
    case = trial(seed)
    plan = judged(case, tmp_path).rollout().to_dict()
    moved = {lang for lang, model in plan["routes"].items() if model == "new"}
    assert bool(moved) == any(stage["verdict"] == PASS for stage in plan["stages"])
    for stage in plan["stages"] if moved else ():
        assert list(unanswered_harms(only(case, moved), stage, case.gate)) == []
    held = [each for each in plan["slices"] if each["action"] == "hold"]
    assert all(each["blockers"] for each in held)
    assert sum(each["share"] for each in plan["unlocks"]) == pytest.approx(1 - plan["share"])


@pytest.mark.parametrize("seed", seeds(4))
@pytest.mark.slow
def test_3_being_worse_never_proves_a_stage(seed, tmp_path):
    case = trial(seed + 1)
    if judged(case, tmp_path).rollout(move=["en", "de"]).verdict == PASS:
        return
    for number, worse in enumerate(worsenings(case, random.Random(seed))):
        assert judged(worse, tmp_path).rollout(move=["en", "de"]).verdict != PASS, number


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.slow
def test_4_labels_decide_a_stage_under_review_and_else_only_hold_it_back(seed, tmp_path):
    case = trial(seed, labelled=True)
    by_judge, with_labels, reviewed = (
        judged(each, tmp_path, settings).rollout(move="en").to_dict()
        for each, settings in ((replace(case, labels=None), ""), (case, ""), (case, "[review]\n"))
    )
    assert ORDER.index(with_labels["verdict"]) <= ORDER.index(by_judge["verdict"])
    bare = case.labels_as_results()
    pairs = (pair for pair in zip(bare.old, bare.new, strict=True) if pair[0]["lang"] == "en")
    changes = [new.get("passed", 0) - old.get("passed", 0) for old, new in pairs]
    (stage,) = reviewed["stages"]
    drop = next(c for c in stage["criteria"] if c["name"] == "aggregate.max_regression")
    for found in (drop, stage["reviewed"]["delta"]):
        assert found["value"] == pytest.approx(sum(changes) / len(changes))


@pytest.mark.parametrize("seed", seeds(5))
def test_8_and_9_the_plan_reads_as_its_json_and_signs_what_it_showed(seed, tmp_path):
    study = judged(trial(seed), tmp_path)
    plan, printed = study.rollout().to_dict(), requal("rollout", study.folder)
    assert printed.code == {"pass": 0, "inconclusive": 3, "fail": 1}[plan["verdict"]]
    for each in plan["slices"]:
        line = next(
            line for line in printed.out.splitlines() if line.startswith(each["slice"] + "  ")
        )
        assert each["action"] in line
    commands = [line for line in printed.out.splitlines() if line.strip().startswith("requal ")]
    assert len(commands) == (bool(plan["stages"]) and study.check().verdict != PASS)
    for command in commands:
        signed = requal(*shlex.split(command)[1:], "--format", "json")
        assert signed.code == 0
        assert signed.json["stages"][0]["slices"] == plan["stages"][0]["slices"]


def moved_slices(rng, drops, root):
    """Slices of 300 items that the models disagree on one time in ten, or as often as they must."""
    old, new = [], []
    for lang, drop in drops.items():
        lost = max(drop, (0.1 + drop) / 2)
        cells = [(True, False), (False, True), (True, True), (False, False)]
        weights = [lost, lost - drop, 0.9 - 2 * lost + drop, 0.1]
        for n, pair in enumerate(rng.choices(cells, weights, k=300)):
            for run, model, passed in zip((old, new), ("old", "new"), pair, strict=True):
                run.append({"id": f"{lang}-{n}", "lang": lang, "model": model, "passed": passed})
    limit = {"max_regression": 0.05}
    gate = {
        "looks": "any",
        "aggregate": limit,
        "per_slice": {"default": limit | {"alarm_only": True}},
    }
    routes = judged(Trial(old, new, gate), root).rollout().to_dict()["routes"]
    return {lang for lang, model in routes.items() if model == "new"}


@pytest.mark.parametrize("slices", [4, 7])
@pytest.mark.slow
def test_with_every_slice_on_the_limit_a_stage_is_seldom_proved(slices, tmp_path):
    rng, tries = random.Random(slices), len(seeds(15))
    drops = dict.fromkeys(map("slice_{}".format, range(slices)), 0.05)
    wrong = sum(bool(moved_slices(rng, drops, tmp_path)) for _ in range(tries))
    assert wrong <= 0.03 * tries + 2 * (0.03 * tries) ** 0.5, wrong


@pytest.mark.slow
def test_three_equal_slices_move_beside_one_that_collapsed(tmp_path):
    rng, tries = random.Random(0), len(seeds(15))
    drops = {"en": 0, "es": 0, "fr": 0, "de": 0.2}
    found = [moved_slices(rng, drops, tmp_path) for _ in range(tries)]
    assert not any("de" in moved for moved in found)
    assert found.count({"en", "es", "fr"}) >= 0.9 * tries - 2 * (0.09 * tries) ** 0.5
