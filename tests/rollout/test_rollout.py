"""What can move, what holds back the rest, and the signing of a stage."""

import json
import random
import re
from math import comb
from xml.etree import ElementTree

import pytest
from pytest import approx

import requal_tui
from requal_tui.rollout.stages import stage_level
from requal_tui.sample_runs import copy_sample
from tests.studies import SIGNED, check, edit, frozen, judged, requal, runs, write

WATCHED = (
    'looks = "any"\n[aggregate]\nmax_regression = 0.05\n'
    "[per_slice.default]\nmax_regression = 0.05\nalarm_only = true\n"
)
EQUAL, FEW, COLLAPSED = (240, 15, 15, 30), (40, 3, 3, 4), (165, 90, 15, 30)


def rollout(folder, *options):
    return requal("rollout", folder, *options, "--format", "json")


def actions(ran):
    return {each["slice"]: each["candidate"] for each in ran.json["slices"]}


def blockers(ran):
    return {each["slice"]: each["blockers"] for each in ran.json["slices"]}


def one_collapsed(folder, gate=WATCHED, settings="", rest=EQUAL):
    ran = judged(folder, *runs(de=COLLAPSED, en=rest, es=rest, fr=rest), gate, settings)
    assert ran.code == 1
    return folder


@pytest.mark.parametrize(("axes", "slices"), [(1, 2), (1, 7), (3, 12), (2, 60)])
def test_the_levels_of_every_possible_stage_add_up_to_less_than_the_rounds(axes, slices):
    levels = (
        axes * comb(slices, held) * stage_level(0.0125, axes=axes, slices=slices, held=held)
        for held in range(1, slices)
    )
    assert sum(levels) == approx(0.0125 * (1 - 1 / slices))


def test_the_sound_slices_move_and_nothing_is_recorded(tmp_path):
    ledger = (one_collapsed(tmp_path) / "requal.ledger").read_bytes()
    ran = rollout(tmp_path)
    assert (ran.code, ran.json["axis"], ran.json["share"]) == (0, "lang", 0.75)
    assert actions(ran) == {"en": "candidate", "es": "candidate", "fr": "candidate", "de": None}
    assert ran.json["routes"] == {"default": "old-1", "de": "old-1"} | dict.fromkeys(
        ("en", "es", "fr"), "new-2"
    )
    (stage,) = ran.json["stages"]
    assert (stage["verdict"], stage["level"]) == ("pass", approx(0.0125 / (1 * 2 * 4)))
    assert list(stage["rows"][0]["pairs"].values()) == [720, 45, 45, 90]
    (unlock,) = ran.json["unlocks"]
    assert "per_slice.de.max_regression" in unlock["criteria"] and unlock["share"] == 0.25
    assert ran.json["held_change"]["value"] == approx(-0.25)
    said = requal("rollout", tmp_path).out
    assert "after a FAIL on" in said and "judged alone it would fail on the total and de." in said
    assert "Intervals under a limit are 99.69%" in said  # 1 - 2 * 0.0125 / 8
    assert (tmp_path / "requal.ledger").read_bytes() == ledger
    assert requal_tui.Study(tmp_path).rollout().to_dict() == ran.json


def test_a_signed_stage_still_says_what_it_has_no_evidence_on(tmp_path):
    judged(tmp_path, *runs(de=COLLAPSED, en=EQUAL, es=EQUAL, fr=EQUAL, it=FEW), WATCHED)
    for options in ([], ["--signer", "release-owner"], []):
        said = requal("rollout", tmp_path, *options).out
        assert re.search(r"✓ 76% of the traffic .*, without evidence on .*\bit\b", said)
        assert "? it: score drops at most" in said and "All of it to new-2: ✗ FAIL" in said


def test_shares_and_the_bill_follow_the_gates_mix(tmp_path):
    old, new = runs(de=COLLAPSED, en=(900, 20, 20, 60), fr=(900, 20, 20, 60))
    prices = {"de": 0.009, "en": 0.001, "fr": 0.0015}
    old = [row | {"cost": 0.002} for row in old]
    new = [row | {"cost": prices[row["lang"]]} for row in new]
    gate = WATCHED.replace("[aggregate]\n", '[aggregate]\nmix = "live"\n')
    settings = "[mixes.live.lang]\nde = 1\nen = 6\nfr = 3\n[traffic]\nrequests_per_day = 1000\n"
    judged(tmp_path, old, new, gate, settings)
    found = rollout(tmp_path).json
    assert (found["mix"], found["share"]) == ("live", approx(0.9))
    assert found["held_change"]["value"] == approx(-0.25)
    assert found["stages"][0]["weighted"][0]["delta"]["value"] == approx(0)
    saved = 0.6 * 0.001 + 0.3 * 0.0005
    assert found["bill"]["change"]["value"] == approx(-saved / 0.002)
    assert found["bill"]["per_month"]["value"] == approx(-saved * 1000 * 30)


def test_a_limit_is_on_the_traffic_that_moves_and_is_not_diluted(tmp_path):
    old, new = runs(en=(900, 20, 20, 60), fr=(900, 20, 20, 60), ja=EQUAL)
    old = [row | {"latency_ms": 100} for row in old]
    new = [row | {"latency_ms": 190 if row["lang"] == "ja" else 100} for row in new]
    assert judged(tmp_path, old, new, WATCHED + "[latency]\np95_ms_max = 150\n").code == 1
    ran = rollout(tmp_path)
    assert actions(ran) == {"en": "candidate", "fr": "candidate", "ja": None}
    assert blockers(ran)["ja"] == ["latency.p95_ms_max"]


def test_a_requirement_of_a_held_slice_alone_keeps_no_other_from_moving(tmp_path):
    old, new = runs(de=COLLAPSED, en=EQUAL, es=EQUAL, fr=EQUAL)
    for row in (row for row in (*old, *new) if row["lang"] == "de"):
        row["checks"] = {"umlauts": row["passed"]}
    judged(tmp_path, old, new, WATCHED + "[requirements.umlauts]\nmax_regression = 0.05\n")
    assert rollout(tmp_path).json["share"] == 0.75


def test_slices_that_no_limit_covers_are_not_proved(tmp_path):
    ran = rollout(one_collapsed(tmp_path, "[per_slice.de]\nmax_regression = 0.05\n"))
    assert (ran.code, ran.json["routes"]) == (3, {})


def test_an_unproved_stage_moves_only_on_a_signature_with_a_reason(tmp_path):
    ran = rollout(one_collapsed(tmp_path, rest=FEW))
    assert (ran.code, ran.json["share"], ran.json["routes"]) == (3, 0, {})
    assert set(actions(ran).values()) == {None}
    (stage,) = ran.json["stages"]
    assert (stage["status"], stage["slices"]) == ("unproved", ["en", "es", "fr"])
    assert stage["rows"][0]["rules_out"] > 0.05
    assert rollout(tmp_path, *SIGNED[:2]).code == 2
    for ran in (rollout(tmp_path, *SIGNED), rollout(tmp_path)):
        assert (ran.code, ran.json["share"]) == (0, approx(1 / 3))
        assert ran.json["routes"]["fr"] == "new-2"
    assert "on a signature" in requal("rollout", tmp_path).out
    assert "without evidence on aggregate.max_regression" in requal("log", tmp_path).out
    assert check(tmp_path).code == 1


def test_a_stage_that_fails_at_the_rounds_level_is_never_signed(tmp_path):
    # Its z against the limit is 2.9: past the round's 2.24, and short of this stage's 3.5.
    fell = (235, 35, 5, 25)
    tables = dict.fromkeys("abcdef", EQUAL)
    judged(
        tmp_path, *runs(de=fell, **tables), 'looks = "any"\n[aggregate]\nmax_regression = 0.04\n'
    )
    ran = rollout(tmp_path, "--move", "de")
    assert (ran.code, ran.json["stages"][0]["verdict"]) == (1, "fail")
    assert rollout(tmp_path, "--move", "de", *SIGNED).code == 4


def test_a_later_stage_builds_on_a_signed_one(tmp_path):
    one_collapsed(tmp_path)
    rollout(tmp_path, *SIGNED[:2])
    assert rollout(tmp_path, *SIGNED).code == 4
    assert "✗ its score" in requal("rollout", tmp_path).out
    # The next attempt mends de, and breaks nothing that has moved, but is not shown to pass.
    edit(tmp_path / "requal.toml", "[runs]\n", '[runs]\nother = "other.jsonl"\n')
    other = runs(de=(254, 1, 20, 25), en=COLLAPSED, es=EQUAL, fr=EQUAL)[1]
    write(tmp_path / "other.jsonl", [row | {"model": "new-3"} for row in other])
    assert check(tmp_path, "--candidate", "other").code == 1
    ran = rollout(tmp_path)
    assert actions(ran) == {"de": "other"} | dict.fromkeys(("en", "es", "fr"), "candidate")
    assert [(s["status"], s["slices"]) for s in ran.json["stages"]] == [
        ("signed", ["en", "es", "fr"]),
        ("proved", ["de"]),
    ]
    assert ran.json["stages"][1]["level"] == approx(0.00625 / (3 * 4 * 4))


def test_a_signed_stage_that_newer_results_fail_is_taken_back(tmp_path):
    rollout(one_collapsed(tmp_path), *SIGNED[:2])
    write(tmp_path / "new.jsonl", runs(de=COLLAPSED, en=COLLAPSED, es=EQUAL, fr=EQUAL)[1])
    assert rollout(tmp_path).code == 4
    check(tmp_path)
    assert actions(rollout(tmp_path))["en"] is None
    assert "Move en, es and fr back" in requal("rollout", tmp_path).out


def test_a_slice_that_one_candidate_cannot_take_goes_to_another(tmp_path):
    good, bad = (880, 20, 30, 70), (600, 300, 30, 70)
    old, first = runs(de=bad, en=good, fr=good)
    second = [row | {"model": "new-3"} for row in runs(de=good, en=bad, fr=bad)[1]]
    write(tmp_path / "other.jsonl", second)
    frozen(tmp_path, old, first, WATCHED, 'other = "other.jsonl"\n')
    assert check(tmp_path, "--all-candidates").code == 1
    ran = rollout(tmp_path)
    assert ran.json["routes"] == {"default": "old-1", "de": "new-3", "en": "new-2", "fr": "new-2"}
    assert [stage["level"] for stage in ran.json["stages"]] == approx([0.00625 / 6, 0.00625 / 18])


def test_a_pass_moves_everything_at_the_rounds_own_level(tmp_path):
    assert judged(tmp_path, *runs(en=EQUAL, fr=EQUAL, es=EQUAL), WATCHED).code == 0
    found = rollout(tmp_path).json
    assert (found["share"], found["stages"][0]["level"], found["unlocks"]) == (1, 0.0125, [])


def test_only_a_frozen_axis_without_tags_is_staged_and_each_one_counts(tmp_path):
    old, new = runs(de=COLLAPSED, en=EQUAL, es=EQUAL, fr=EQUAL)
    for rows in (old, new):
        for n, row in enumerate(rows):
            row |= {"size": "SL"[n % 2], "tags": ["a", "b"][: 1 + n % 2], "team": "xyz"[n % 3]}
    frozen(tmp_path, old, new, WATCHED, by='["lang", "size", "tags"]')
    assert rollout(tmp_path).code == 4
    check(tmp_path)
    found = rollout(tmp_path, "--by", "Lang").json
    assert found["stages"][0]["level"] == approx(0.0125 / (2 * 1 * 2 * 4))
    assert rollout(tmp_path).json["axis"] == "lang"
    assert [rollout(tmp_path, "--by", axis).code for axis in ("tags", "team")] == [2, 2]


def test_on_invoices_cost_and_latency_hold_back_the_most(tmp_path):
    folder = copy_sample("invoices", tmp_path)
    requal_tui.Study(folder).freeze(signer="release-owner")
    check(folder)
    ran = rollout(folder)
    assert (ran.code, set(actions(ran).values())) == (1, {None})
    first = ran.json["unlocks"][0]
    assert set(first["criteria"][:2]) == {"latency.p99_ms_max", "cost.max_increase_per_request"}
    assert first["share"] == max(unlock["share"] for unlock in ran.json["unlocks"])
    said = requal("rollout", folder).out
    assert "100% of the traffic is held back by latency p99 and cost." in said
    assert "schema_validity in tool_calls and the score in tool_calls would free 10%" in said


def test_each_report_format_has_the_plan_and_so_has_the_migration_document(tmp_path):
    one_collapsed(tmp_path)
    names = [tmp_path / f"plan.{suffix}" for suffix in ("md", "html", "json", "xml")]
    ran = rollout(tmp_path, *(part for name in names for part in ("-o", name)))
    assert json.loads(names[2].read_text()) == ran.json
    assert ElementTree.parse(names[3]).getroot().get("failures") == "0"
    assert rollout(tmp_path, "-o", tmp_path / "requal.ledger.md", "-o", "x.txt").code == 2
    reports = tmp_path / "whole.md", tmp_path / "whole.json"
    assert requal("report", tmp_path, "-o", reports[0], "-o", reports[1]).code == 1
    for page in (*names[:2], reports[0]):
        assert "75% of the traffic can move now" in page.read_text().replace("\\", "")
    assert json.loads(reports[1].read_text())["rollout"]["routes"] == ran.json["routes"]


@pytest.mark.parametrize(
    ("de", "rest", "code", "is_offered"),
    [(COLLAPSED, EQUAL, 1, True), (FEW, (2400, 15, 15, 30), 3, True), (FEW, FEW, 3, False)],
)
def test_a_check_leads_to_a_rollout_where_one_may_help(tmp_path, de, rest, code, is_offered):
    frozen(tmp_path, *runs(de=de, en=rest), WATCHED.replace("alarm_only = true\n", ""))
    assert "requal rollout" not in requal("check", tmp_path, "--dry-run").out
    ran = requal("check", tmp_path)
    assert (ran.code, f"requal rollout {tmp_path}" in ran.out) == (code, is_offered)


def test_sound_slices_are_to_be_measured_where_another_breaks_the_total(tmp_path):
    ran = requal("rollout", one_collapsed(tmp_path, rest=FEW))
    assert "en 11% hold ? the total" in " ".join(ran.out.split())
    assert "more items would settle it" in ran.out and "hold back everything" not in ran.out


def test_a_slice_that_is_held_by_choice_is_freed_by_no_work(tmp_path):
    (unlock,) = rollout(one_collapsed(tmp_path), "--move", "en", "--move", "es").json["unlocks"]
    assert unlock["share"] == 0.25


@pytest.mark.parametrize("seed", range(10))
def test_the_work_list_names_every_limit_that_bars_the_stage_it_promises(tmp_path, seed):
    draw = random.Random(seed)
    sizes = {f"l{n}": draw.choice([20, 60, 150, 400]) for n in range(draw.choice([3, 5, 8]))}
    lost = {name: draw.choice([1, 2, n // 20, n // 3]) for name, n in sizes.items()}
    old, new = runs(**{name: (n, lost[name], n // 20, n // 10) for name, n in sizes.items()})
    for before, after in zip(old, new, strict=True):
        before["channel"] = after["channel"] = draw.choice(["chat", "email", "email"])
    gate = "[aggregate]\nmax_regression = 0.02\n[per_slice.default]\nmax_regression = 0.05\n"
    judged(tmp_path, old, new, gate, by=["lang", "channel"])
    plan = rollout(tmp_path, "--by", "lang").json
    moved = [each["slice"] for each in plan["slices"] if each["action"] == "move"]
    listed = set()
    for unlock in plan["unlocks"]:
        moved, listed = moved + unlock["slices"], listed | {*unlock["criteria"]}
        tried = rollout(tmp_path, *(part for name in moved for part in ("--move", name))).json
        verdicts = {each["name"]: each["verdict"] for each in tried["stages"][-1]["criteria"]}
        # A slice that fell leaves the shared limits undecided too, until it is mended.
        has_drop = any(lost[name] == sizes[name] // 3 for name in moved)
        barring = ("fail",) if has_drop else ("fail", "inconclusive")
        assert {name for name in verdicts if verdicts[name] in barring} <= listed
    assert sorted(moved) == sorted(sizes)


def test_slices_that_each_lack_a_few_items_are_freed_together(tmp_path):
    """Alone, any one of them would need far more items to hold the total to 2 points."""
    sound = dict.fromkeys(("en", "es", "fr", "it", "nl", "pt"), (130, 5, 5, 10))
    gate = "[aggregate]\nmax_regression = 0.02\n[per_slice.default]\nmax_regression = 0.05\n"
    judged(tmp_path, *runs(de=(50, 40, 0, 10), **sound), gate)
    first, last = rollout(tmp_path).json["unlocks"]
    assert (set(first["slices"]), first["share"], last["slices"]) == ({*sound}, approx(0.9), ["de"])


def named(model, **tables):
    return [row | {"model": model} for row in runs(**tables)[1]]


BETTER, TOTAL = (270, 0, 20, 10), 'looks = "any"\n[aggregate]\nmax_regression = 0.05\n'
WORSE = (150, 120, 0, 30)


@pytest.mark.parametrize("options", [[], ["--candidate", "candidate"]])
def test_a_stage_that_a_rerun_fails_moves_back_whoever_is_asked_for(tmp_path, options):
    old, new = runs(de=WORSE, en=BETTER, fr=BETTER)
    frozen(tmp_path, old, new, TOTAL, 'other = "other.jsonl"\n')
    write(tmp_path / "other.jsonl", named("new-3", de=BETTER, en=WORSE, fr=WORSE))
    check(tmp_path, "--all-candidates")
    assert rollout(tmp_path, *SIGNED).json["routes"]["de"] == "new-3"
    write(tmp_path / "other.jsonl", named("new-3", de=WORSE, en=WORSE, fr=WORSE))
    check(tmp_path, "--all-candidates")
    assert rollout(tmp_path, *options).json["routes"]["de"] == "old-1"
    (tmp_path / "other.jsonl").unlink()
    assert rollout(tmp_path, *options).json["routes"]["de"] == "old-1"


def test_a_signed_stage_lapses_on_a_harm_that_its_signer_did_not_see(tmp_path):
    old, new = ([r | {"cost": 1} for r in run] for run in runs(de=WORSE, en=BETTER, fr=BETTER))
    judged(tmp_path, old, new, TOTAL)
    assert rollout(tmp_path, *SIGNED).code == 0
    for cost, code in (1.1, 0), (10, 3):
        write(tmp_path / "new.jsonl", [row | {"cost": cost} for row in new])
        check(tmp_path)
        ran = requal("rollout", tmp_path)
        assert (ran.code, "Move en and fr back" in ran.out) == (code, bool(code))


def test_a_signed_slice_that_is_merged_with_another_moves_back(tmp_path):
    judged(tmp_path, *runs(de=COLLAPSED, en=BETTER, es=FEW, fr=FEW), WATCHED)
    assert rollout(tmp_path, "--move", "es", *SIGNED).code == 0
    requal("merge", tmp_path, "--slices", "es,fr", *SIGNED)
    shown = requal("rollout", tmp_path).out
    assert ("es back" in shown, "on a signature" in shown) == (True, False)


def test_routes_tell_two_runs_of_one_model_apart(tmp_path):
    frozen(tmp_path, *runs(de=WORSE, en=BETTER, fr=BETTER), TOTAL, 'other = "other.jsonl"\n')
    write(tmp_path / "other.jsonl", named("new-2", de=BETTER, en=WORSE, fr=WORSE))
    check(tmp_path, "--all-candidates")
    routes = rollout(tmp_path).json["routes"]
    assert (routes["de"], routes["en"]) == ("new-2 (other)", "new-2 (candidate)")


def test_a_drop_in_peoples_labels_holds_back_only_its_own_slice(tmp_path):
    old, new = runs(de=BETTER, en=BETTER, fr=BETTER)
    frozen(tmp_path, old, new, TOTAL)
    labels = [{"id": row["id"], "incumbent": True, "candidate": row["lang"] != "fr"} for row in new]
    check(tmp_path, "--labels", write(tmp_path / "people.jsonl", labels))
    held = blockers(rollout(tmp_path))
    assert ["uncovered.labels" in held[name] for name in ("en", "fr")] == [False, True]


def four_topics():
    return runs(de=(480, 0, 0, 20), en=(480, 0, 0, 20), es=(480, 0, 0, 20), fr=(479, 0, 1, 20))


@pytest.mark.parametrize(("leaking", "share"), [(range(0, 2000, 167), 0), (range(12), 0.75)])
def test_no_stage_splits_a_harm_until_it_is_too_small_to_show(tmp_path, leaking, share):
    """Twelve leaks are a regression. Three in each slice are none."""
    old, new = four_topics()
    for rows in old, new:
        for n, row in enumerate(rows):
            row["checks"] = {"private": rows is old or n not in leaking}
    assert judged(tmp_path, old, new, "[aggregate]\nmax_regression = 0.05\n").code == 3
    assert rollout(tmp_path).json["share"] == share


def test_no_stage_is_proved_for_having_too_few_labels_to_show_their_drop(tmp_path):
    frozen(tmp_path, *four_topics(), "[aggregate]\nmax_regression = 0.05\n")
    ids = [f"{lang}-{n}" for lang in ("de", "en", "es", "fr") for n in range(9)]
    grades = [{"id": each, "incumbent": True, "candidate": n % 3 > 0} for n, each in enumerate(ids)]
    table = write(tmp_path / "people.jsonl", grades)
    assert check(tmp_path, "--labels", table, "--random-labels").code != 0
    assert rollout(tmp_path).json["share"] == 0


def test_a_stage_does_not_quiet_the_alarm_on_another_axis(tmp_path):
    old, new = runs(en=(1900, 10, 10, 80), de=(28, 12, 0, 0))
    for rows in old, new:
        for n, row in enumerate(rows):
            row["topic"] = "abcd"[n % 4]
    assert judged(tmp_path, old, new, WATCHED, by='["lang", "topic"]').code != 0
    assert rollout(tmp_path, "--move", "a").json["share"] == 0
