"""`monitor` once a stage is signed."""

import shutil

import pytest
from pytest import approx
from scipy.stats import binomtest

import requal_tui
from requal_tui.runs.containers import formats
from tests.studies import SIGNED, check, edit, judged, requal, runs, write

GATE = (
    'looks = "any"\n[aggregate]\nmax_regression = 0.1\nrollback_below = 0.8\n'
    "[per_slice.default]\nmax_regression = 0.1\nalarm_only = true\n"
)
NINETY, COLLAPSED = (350, 10, 10, 30), (200, 160, 10, 30)
LEVEL, OLD, NEW = "aggregate.rollback_below", "old-1", "new-2"


def traffic(lang, model, passes, n, **fields):
    return [{"lang": lang, "model": model, "passed": i < passes, **fields} for i in range(n)]


SOUND = traffic("en", NEW, 445, 500) + traffic("fr", NEW, 455, 500)


def staged(folder, old, new, gate=GATE, *parts, **named):
    assert judged(folder, old, new, gate, *parts, **named).code == 1
    assert requal("rollout", folder, *SIGNED).code == 0
    return folder


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """en and fr have moved. de is held, and has a level of its own."""
    gate = GATE + "[per_slice.de]\nrollback_below = 0.8\n"
    return staged(tmp_path_factory.mktemp("one"), *runs(en=NINETY, fr=NINETY, de=COLLAPSED), gate)


@pytest.fixture
def watch(tmp_path):
    def watched(study, rows, *options):
        live = write(tmp_path / "live.jsonl", rows)
        return requal("monitor", study, "--live", live, *options, "--format", "json")

    return watched


def strays(ran):
    return {(m["slice"], m["model"]): (m["n"], m["blocks"]) for m in ran.json["misrouted"]}


def test_only_the_moved_slices_are_judged(study, watch, tmp_path, monkeypatch):
    held = traffic("de", OLD, 0, 700)
    ran = watch(study, held + SOUND)
    exact, found = binomtest(900, 1000).proportion_ci(), ran.criterion(LEVEL)
    assert (ran.code, found["low"], found["high"]) == (0, approx(exact.low), approx(exact.high))
    assert (found["limit"], ran.json["held"], ran.json["misrouted"]) == (0.8, 700, [])
    assert (ran.row()["incumbent"]["n"], ran.json["mix_shift"]) == (800, None)
    assert [stage["slices"] for stage in ran.json["stages"]] == [["en", "fr"]]
    monkeypatch.setattr(formats, "BLOCK_BYTES", 9000)
    files = [write(tmp_path / "old.jsonl", held), write(tmp_path / "new.jsonl", SOUND)]
    assert requal_tui.monitor(study, files).to_dict() == ran.json


def test_the_incumbents_answers_hide_no_fall(study, watch):
    rows = traffic("en", NEW, 300, 500) + traffic("fr", NEW, 400, 500)
    ran = watch(study, rows + traffic("en", OLD, 5000, 5000) + traffic("de", OLD, 5000, 5000))
    assert (ran.code, ran.criterion(LEVEL)["value"]) == (1, approx(0.7))


@pytest.mark.parametrize(
    ("lang", "model"), [("de", NEW), ("it", NEW), ("en", "new-3"), ("de", "new-3"), (None, NEW)]
)
def test_one_request_on_a_model_that_did_not_qualify_for_it_is_no_pass(study, watch, lang, model):
    ran = watch(study, SOUND + traffic("de", OLD, 500, 500) + traffic(lang, model, 1, 1))
    assert (ran.code, ran.verdicts["routing"], ran.verdicts[LEVEL]) == (3, "inconclusive", "pass")
    assert strays(ran) == {(lang or "(none)", model): (1, True)}


def test_the_text_names_both_kinds_of_stray_beside_the_stages_verdict(study, tmp_path):
    rows = SOUND + traffic("en", OLD, 7, 7) + traffic("de", NEW, 3, 3) + traffic("de", OLD, 9, 9)
    out = requal("monitor", study, "--live", write(tmp_path / "live.jsonl", rows)).out
    assert "en and fr on new-2: ✓ PASS" in out
    assert "de is held on old-1, but 3 of its 12 requests went to new-2" in out
    assert "en has moved to new-2, but 7 of its 507 requests went to old-1" in out


@pytest.mark.parametrize(("n", "code"), [(20, 0), (200, 3)])
def test_only_a_few_requests_may_stay_behind(study, watch, n, code):
    ran = watch(study, traffic("en", OLD, 0, n) + SOUND)
    assert (ran.code, strays(ran)) == (code, {("en", OLD): (n, bool(code))})
    assert ran.criterion(LEVEL)["value"] == approx(0.9)


def test_logs_from_before_the_cutover_are_no_pass(study, watch):
    ran = watch(study, traffic("en", OLD, 99, 99) + traffic("de", OLD, 99, 99))
    assert (ran.code, ran.verdicts[LEVEL]) == (3, "inconclusive")
    assert strays(ran) == {("en", OLD): (99, True)}
    assert watch(study, traffic("de", OLD, 99, 99)).code == 3


def test_errors_with_no_model_count_and_a_retry_on_the_incumbent_is_no_stray(study, watch):
    first = [row | {"id": f"r{i}", "attempt": 1} for i, row in enumerate(SOUND)]
    failed = [{"id": f"e{i}", "attempt": 1, "lang": "en", "error": "503"} for i in range(500)]
    again = [{"id": r["id"], "attempt": 2, **traffic("en", OLD, 1, 1)[0]} for r in failed]
    ran = watch(study, first + failed + again)
    assert (ran.code, strays(ran)) == (1, {})
    assert ran.criterion(LEVEL)["value"] == approx((0.445 + 0.91) / 2)


def test_logs_must_name_the_model_and_the_slice(study, watch):
    nameless = [{"lang": "en", "passed": True}] * 200
    ran = watch(study, nameless)
    assert (ran.code, "--column model=FIELD" in ran.err) == (2, True)
    ran = watch(study, nameless + SOUND)
    assert (ran.code, strays(ran)) == (3, {("en", None): (200, True)})
    ran = watch(study, [{"model": NEW, "passed": True}] * 200)
    assert (ran.code, "no row has a value for lang" in ran.err) == (2, True)


def test_unknown_names_are_not_all_kept(study, watch):
    rows = [{"lang": "de", "model": f"m{i}", "passed": True} for i in range(300)]
    found = watch(study, SOUND + rows).json["misrouted"]
    assert (len(found), sum(each["n"] for each in found)) == (101, 300)


@pytest.mark.parametrize(
    ("moved", "held", "level"),
    [
        ((370, 10, 10, 10), (100, 180, 10, 110), 0.8 + (0.95 - (0.6 * 0.95 + 0.4 * 0.7))),
        ((310, 10, 10, 70), (200, 200, 0, 0), 0.8 + (0.8 - (0.6 * 0.8 + 0.4 * 1.0))),
    ],
)
def test_the_level_and_the_weights_are_those_of_the_moved_part(tmp_path, watch, moved, held, level):
    gate = GATE.replace("[aggregate]", '[aggregate]\nmix = "usual"')
    mix = "[mixes.usual.lang]\nen = 5\nfr = 1\nde = 4\n"
    staged(tmp_path, *runs(en=moved, fr=moved, de=held), gate, mix)
    ran = watch(tmp_path, traffic("en", NEW, 90, 100) + traffic("fr", NEW, 600, 1000))
    found = ran.criterion(LEVEL)
    assert (found["limit"], found["value"]) == approx((level, (5 * 0.9 + 0.6) / 6))
    assert ran.json["mix_shift"]["expected"] == approx(1 / 6)


def test_another_axis_keeps_the_shares_that_it_has_in_the_moved_part(tmp_path, watch):
    old, new = runs(en=NINETY, fr=NINETY, de=COLLAPSED)
    for row in old + new:
        number = int(row["id"][3:])
        row["tier"] = "free" if row["lang"] == "de" or number % 4 == 0 else "paid"
    gate = GATE.replace("[aggregate]", '[aggregate]\nmix = "usual"')
    mix = "[mixes.usual.tier]\nfree = 1\npaid = 1\n"
    staged(tmp_path, old, new, gate, mix, by='["lang", "tier"]')
    rows = traffic("en", NEW, 450, 500, tier="paid") + traffic("fr", NEW, 350, 500, tier="free")
    assert watch(tmp_path, rows).criterion(LEVEL)["value"] == approx(0.75 * 0.9 + 0.25 * 0.7)


def test_a_check_that_only_held_items_have_is_not_missed(tmp_path, watch):
    old, new = runs(en=NINETY, de=COLLAPSED)
    for row in old + new:
        row["checks"] = {"right": row.pop("passed")} | (
            {"polite": True} if row["lang"] == "de" else {}
        )
    staged(tmp_path, old, new)
    ran = watch(tmp_path, [{"lang": "en", "model": NEW, "checks": {"right": True}}] * 99)
    assert (ran.code, "No live score for de." in ran.json["notes"]) == (0, False)


def test_a_stage_that_the_mix_gives_no_weight_is_held_to_the_level_as_written(tmp_path, watch):
    gate = GATE.replace("[aggregate]", '[aggregate]\nmix = "usual"')
    judged(tmp_path, *runs(en=NINETY, de=COLLAPSED), gate, "[mixes.usual.lang]\nen = 0\nde = 1\n")
    assert requal("rollout", tmp_path, "--move", "en", *SIGNED).code == 0
    ran = watch(tmp_path, traffic("en", NEW, 100, 200))
    assert (ran.code, ran.criterion(LEVEL)["limit"]) == (1, 0.8)


def test_each_stage_is_judged_on_its_own_model(tmp_path, watch):
    staged(tmp_path, *runs(en=NINETY, fr=NINETY, de=COLLAPSED))
    _, other = runs(en=COLLAPSED, fr=COLLAPSED, de=NINETY)
    third = write(tmp_path / "third.jsonl", [row | {"model": "new-3"} for row in other])
    assert check(tmp_path, "--candidate", third).code == 1
    assert requal("rollout", tmp_path, *SIGNED).code == 0
    assert watch(tmp_path, SOUND + traffic("de", "new-3", 450, 500)).code == 0
    rows = SOUND + traffic("de", "new-3", 300, 500) + traffic("de", NEW, 5, 5)
    ran = watch(tmp_path, rows)
    found = [(s["slices"], s["qualified"]["model"], s["verdict"]) for s in ran.json["stages"]]
    assert found == [(["en", "fr"], NEW, "pass"), (["de"], "new-3", "fail")]
    assert (ran.code, ran.verdicts[LEVEL], strays(ran)) == (1, "fail", {("de", NEW): (5, True)})
    alone = watch(tmp_path, rows, "--candidate", tmp_path / "new.jsonl")
    assert (alone.code, len(alone.json["stages"])) == (3, 1)


def test_a_rerun_stands_in_once_judged_and_a_full_pass_ends_the_stages(study, tmp_path, watch):
    study = shutil.copytree(study, tmp_path / "study")
    write(study / "new.jsonl", runs(en=(351, 9, 10, 30), fr=NINETY, de=COLLAPSED)[1])
    assert watch(study, SOUND).code == 4
    assert check(study).code == 1
    ran = watch(study, SOUND)
    assert (ran.code, "has been replaced" in ran.json["notes"][0]) == (0, True)
    write(study / "new.jsonl", runs(en=NINETY, fr=NINETY, de=NINETY)[1])
    assert check(study).code == 0
    for _ in range(2):
        ran = watch(study, SOUND + traffic("de", NEW, 450, 500))
        assert (ran.code, "stages" in ran.json) == (0, False)
        requal("rollout", study, *SIGNED)


def test_a_stage_is_not_judged_against_another_models_run(study, tmp_path, watch):
    study = shutil.copytree(study, tmp_path / "study")
    edit(study / "new.jsonl", NEW, "new-3")
    assert check(study).code == 1
    ran = watch(study, SOUND)
    assert (ran.code, "another model's results" in ran.err) == (4, True)


def test_a_pool_moves_as_one_and_spelling_does_not_misroute(tmp_path, watch):
    gate = GATE.replace("[aggregate]", 'pool = [["en", "fr"]]\n[aggregate]')
    staged(tmp_path, *runs(en=NINETY, fr=NINETY, de=COLLAPSED), gate)
    ran = watch(tmp_path, SOUND + traffic(" EN", "New-2", 90, 100) + traffic("De", "OLD-1", 9, 9))
    assert (ran.code, ran.json["misrouted"], ran.criterion(LEVEL)["n"]) == (0, [], 1100)


def test_a_withdrawn_stage_is_held_again(tmp_path, watch):
    staged(tmp_path, *runs(en=NINETY, fr=NINETY, de=COLLAPSED))
    write(tmp_path / "new.jsonl", runs(en=COLLAPSED, fr=COLLAPSED, de=NINETY)[1])
    assert check(tmp_path).code == 1
    assert requal("rollout", tmp_path, *SIGNED).code == 0
    ran = watch(tmp_path, SOUND + traffic("de", NEW, 450, 500))
    assert (ran.code, strays(ran)) == (3, {("en", NEW): (500, True), ("fr", NEW): (500, True)})


def test_a_new_prompt_on_the_same_model_is_judged_by_slice_and_says_so(tmp_path, watch):
    old, new = runs(en=NINETY, fr=NINETY, de=COLLAPSED)
    for row in new:
        row |= {"model": OLD, "latency_ms": 5}
    staged(tmp_path, old, new)
    ran = watch(tmp_path, traffic("en", OLD, 450, 500) + traffic("de", OLD, 0, 500))
    assert (ran.code, ran.criterion(LEVEL)["n"]) == (0, 500)
    assert "cannot show which of them answered" in ran.json["notes"][1]


def test_errors_that_name_no_model_and_no_slice_block_a_pass(study, watch):
    assert watch(study, SOUND + [{"error": "timeout", "lang": "de"}] * 500).code == 0
    assert watch(study, SOUND + [{"error": "timeout"}] * 500).code == 3


def test_another_candidates_pass_does_not_cover_a_stages_model(tmp_path, watch):
    staged(tmp_path, *runs(en=NINETY, fr=NINETY, de=COLLAPSED))
    sound = [row | {"model": "new-3"} for row in runs(en=NINETY, fr=NINETY, de=NINETY)[1]]
    assert check(tmp_path, "--candidate", write(tmp_path / "third.jsonl", sound)).code == 0
    assert watch(tmp_path, SOUND + traffic("de", NEW, 450, 500)).code == 3
    held = traffic("de", OLD, 450, 500)
    assert watch(tmp_path, SOUND + held, "--candidate", "candidate").code == 0


def test_one_bare_error_among_a_thousand_requests_bars_no_pass(study, watch):
    assert watch(study, [*SOUND, {"error": "timeout"}]).code == 0


def test_requests_that_are_logged_only_as_fallbacks_bar_a_pass(study, watch):
    first = [row | {"attempt": 1} for row in SOUND]
    assert watch(study, first + traffic("en", OLD, 40, 40, attempt=2)).code == 0
    assert watch(study, first + traffic("en", OLD, 600, 600, attempt=2)).code == 3
