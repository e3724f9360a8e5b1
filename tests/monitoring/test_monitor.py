import csv

import pytest
from pytest import approx
from scipy.stats import binomtest

from requal_tui.monitoring import counting
from requal_tui.runs.containers import delimited, formats
from tests.studies import SIGNED, check, draft, edit, frozen, judged, requal, runs, write

GATE = "[aggregate]\nmax_regression = 0.1\nrollback_below = 0.8\n"
DE_LEVEL = "[per_slice.de]\nrollback_below = 0.75\n"
NINETY = (350, 10, 10, 30)
LEVEL = "aggregate.rollback_below"
RULES = """[requirements]
short = { kind = "regex", pattern = '^.$' }
correct = { kind = "equals_expected" }
upper = { kind = "regex", pattern = '^[A-Z]', only = { lang = "de" } }
"""


def traffic(lang, passes, n, **fields):
    return [{"lang": lang, "passed": i < passes, **fields} for i in range(n)]


def answers(lang, output, n, **fields):
    return [{"lang": lang, "output": output, **fields}] * n


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    assert judged(folder, *runs(en=NINETY, de=NINETY, fr=NINETY), GATE + DE_LEVEL).code == 0
    return folder


@pytest.fixture(scope="module")
def validated(tmp_path_factory):
    folder, (old, new) = tmp_path_factory.mktemp("validated"), runs(en=NINETY, de=NINETY)
    for row in old + new:
        row |= {"expected": "A", "output": "A" if row.pop("passed") else "B"}
    assert judged(folder, old, new, GATE, RULES).code == 0
    return folder


@pytest.fixture
def watch(tmp_path):
    def watched(study, rows, *options):
        live = write(tmp_path / "live.jsonl", rows)
        return requal("monitor", study, "--live", live, *options, "--format", "json")

    return watched


def test_sound_traffic_passes_on_an_exact_interval_and_records_nothing(study, watch):
    before = (study / "requal.ledger").read_bytes()
    ran = watch(study, traffic("en", 445, 500) + traffic(" DE", 455, 500))
    exact = binomtest(900, 1000).proportion_ci()
    found = ran.criterion(LEVEL)
    assert (ran.code, found["low"], found["high"]) == (0, approx(exact.low), approx(exact.high))
    assert ran.row(lang="de")["candidate"]["n"] == 500
    assert "No live score for fr." in ran.json["notes"]
    assert (study / "requal.ledger").read_bytes() == before


def test_the_change_joins_two_exact_intervals(tmp_path, watch):
    judged(tmp_path, *runs(en=(40, 5, 8, 27)), GATE)
    ran = watch(tmp_path, traffic("en", 56, 70))
    assert ran.row()["delta"] == approx({"value": 0.2, "low": 0.0439, "high": 0.3442}, abs=1e-4)


def test_a_slice_below_its_level_fails_though_the_whole_is_sound(study, watch, tmp_path):
    ran = watch(
        study, traffic("en", 1980, 2000) + traffic("de", 650, 1000) + traffic("fr", 990, 1000)
    )
    assert (ran.code, ran.verdicts[LEVEL]) == (1, "pass")
    out = requal("monitor", study, "--live", tmp_path / "live.jsonl").out
    assert all(phrase in out for phrase in ("FAIL: roll back", "UNPAIRED", "this one check"))


def test_a_regression_with_no_level_of_its_own_is_no_pass(study, watch):
    ran = watch(study, traffic("en", 1900, 2000) + traffic("de", 190, 200) + traffic("fr", 50, 100))
    assert (ran.code, ran.row(lang="fr")["finding"]) == (3, "regression")
    assert ran.criterion("uncovered")["reason"] == "fr fell and has no rollback level"


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """en qualified at 95% and de at 70%, and the mix has four times as much en: 90% in all."""
    folder, mix = tmp_path_factory.mktemp("uneven"), "[mixes.usual.lang]\nen = 4\nde = 1\n"
    gate = '[aggregate]\nmax_regression = 0.1\nrollback_below = 0.85\nmix = "usual"\n'
    assert judged(folder, *runs(en=(940, 10, 10, 40), de=(690, 10, 10, 290)), gate, mix).code == 0
    return folder


def test_a_shift_in_the_mix_is_reported_and_rolls_nothing_back(uneven, watch):
    ran = watch(uneven, traffic("en", 950, 1000) + traffic("de", 2800, 4000))
    assert (ran.code, ran.criterion(LEVEL)["value"]) == (0, approx(0.9))
    assert ran.json["mix_shift"] == {"axis": "lang", "slice": "de", "expected": 0.2, "found": 0.8}
    assert ran.row()["finding"] == "inconclusive"


def test_a_shift_towards_an_easy_slice_hides_no_fall(uneven, watch):
    ran = watch(uneven, traffic("en", 9500, 10000) + traffic("de", 20, 200))
    assert (ran.code, ran.criterion(LEVEL)["value"]) == (1, approx(0.8 * 0.95 + 0.2 * 0.1))


@pytest.mark.parametrize(("passes", "code"), [(1400, 0), (1100, 1)])
def test_logs_of_the_hard_slice_alone_are_held_to_its_own_score(uneven, watch, passes, code):
    ran = watch(uneven, traffic("de", passes, 2000))
    assert (ran.code, ran.criterion(LEVEL)["limit"]) == (code, approx(0.85 - (0.9 - 0.7)))


@pytest.mark.parametrize(("passes", "code"), [(1900, 0), (1740, 1)])
def test_logs_of_the_easy_slice_alone_are_held_to_its_own_score(uneven, watch, passes, code):
    ran = watch(uneven, traffic("en", passes, 2000))
    assert (ran.code, ran.criterion(LEVEL)["limit"]) == (code, approx(0.85 + (0.95 - 0.9)))


def test_errors_with_no_slice_keep_their_share_though_the_study_has_such_items(tmp_path, watch):
    old, new = runs(en=(900, 5, 5, 90), none=(18, 0, 0, 2))
    for row in old + new:
        row["lang"] = row["lang"].replace("none", "")
    assert judged(tmp_path, old, new, GATE).code == 0
    ran = watch(tmp_path, traffic("en", 630, 700) + [{"error": "overloaded"}] * 300)
    assert (ran.code, ran.criterion(LEVEL)["value"]) == (1, approx(0.63))


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(("retries", "code"), [(250, 0), (400, 3)])
def test_a_retry_needs_a_first_attempt_that_failed(uneven, watch, has_ids, retries, code):
    rows = traffic("en", 1900, 2000, attempt=1) + traffic("de", 350, 500, attempt=1)
    rows += traffic("en", 0, retries, attempt=2)
    rows = [row | {"id": f"r{n}"} if has_ids else row for n, row in enumerate(rows)]
    assert watch(uneven, rows).code == code


def test_the_level_is_not_raised_for_the_slice_that_the_candidate_failed_on(tmp_path, watch):
    assert judged(tmp_path, *runs(en=NINETY, de=(100, 260, 10, 30)), GATE).code == 1
    ran = watch(tmp_path, traffic("en", 900, 1000))
    assert (ran.code, ran.criterion(LEVEL)["limit"]) == (0, 0.8)


def test_a_slice_that_the_study_lacks_keeps_its_live_share(uneven, watch):
    rows = traffic("en", 760, 800) + traffic("de", 140, 200) + traffic("it", 200, 1000)
    ran = watch(uneven, rows)
    assert (ran.code, ran.criterion(LEVEL)["value"]) == (1, approx((0.9 + 0.2) / 2))


def test_a_signed_pass_is_the_qualified_run_though_another_failed_since(tmp_path, watch):
    old, new = runs(en=(44, 2, 2, 2))
    assert judged(tmp_path, old, new, GATE).code == 3
    requal("accept", tmp_path, "--all-open", *SIGNED)
    assert "judged PASS on a signature" in requal("log", tmp_path).out
    worse = write(tmp_path / "c.jsonl", [r | {"model": "new-3", "passed": False} for r in new])
    assert check(tmp_path, "--candidate", worse).code == 1
    assert watch(tmp_path, traffic("en", 99, 99)).json["qualified"]["model"] == "new-2"


def test_a_level_on_a_slice_with_no_traffic_is_inconclusive(study, watch):
    ran = watch(study, traffic("en", 900, 1000) + traffic("it", 9, 10))
    reason = ran.criterion("per_slice.de.rollback_below")["reason"]
    assert (ran.code, reason) == (3, "no live row could be scored")
    assert (ran.json["live"]["unknown_slices"], ran.row()["n"]) == ({"lang=it": 10}, 1010)


def test_errors_fail_and_retries_hide_nothing(study, watch):
    failed = [{"lang": "de", "error": "overloaded", "attempt": 1}] * 200
    ran = watch(
        study, traffic("de", 300, 300, attempt=1) + failed + traffic("de", 200, 200, attempt=2)
    )
    assert (ran.code, ran.row()["candidate"]["rate"]) == (1, 0.6)
    assert (ran.json["live"]["errors"], ran.json["live"]["retries"]) == (200, 200)


def test_a_log_of_nothing_but_errors_fails(validated, watch):
    assert watch(validated, [{"error": "overloaded"}] * 50).code == 1


@pytest.mark.parametrize("outage_first", [False, True])
def test_whole_batches_of_errors_count_as_failures(study, watch, monkeypatch, outage_first):
    monkeypatch.setattr(formats, "BLOCK_BYTES", 3000)
    sound, outage = traffic("de", 200, 200), [{"lang": "de", "error": "overloaded"}] * 200
    rows = outage + sound if outage_first else sound + outage
    ran = watch(study, rows, *["--column", "passed=passed"] * outage_first)
    assert (ran.code, ran.criterion(LEVEL)["value"]) == (1, 0.5)


def test_a_mapped_error_field_may_first_appear_late(study, watch, monkeypatch):
    monkeypatch.setattr(formats, "BLOCK_BYTES", 3000)
    rows = [*traffic("de", 200, 200), {"lang": "de", "fault": "overloaded"}]
    assert watch(study, rows, "--column", "error=fault").json["live"]["errors"] == 1


def test_ungraded_rows_are_counted_and_cannot_make_a_pass(study, watch):
    sound = traffic("de", 900, 1000)
    assert watch(study, [*sound, {"lang": "de"}]).code == 0
    errors = [{"lang": "de", "error": "overloaded"}] * 300
    ran = watch(study, sound + [{"lang": "de"}] * 9000 + errors)
    assert (ran.code, ran.verdicts["completeness"]) == (3, "inconclusive")
    assert (ran.row()["candidate"]["rate"], ran.json["live"]["unscored"][0]["n"]) == (0.9, 9300)


def test_failures_with_no_slice_cannot_leave_a_slice_passing(study, watch):
    rows = traffic("en", 2900, 3000) + traffic("de", 190, 200) + [{"error": "overloaded"}] * 100
    ran = watch(study, rows)
    assert (ran.code, ran.json["live"]["unplaced"]) == (3, {"lang": 100})


def test_logs_with_no_slice_field_are_no_pass(validated, watch):
    ran = watch(validated, [{"output": "A", "expected": "A"}] * 500)
    assert (ran.code, ran.row()["candidate"]) == (3, None)


def test_live_outputs_meet_the_same_requirements_though_an_only_has_no_row(validated, watch):
    rows = answers("en", "A", 460, expected="A") + answers("en", "B", 39, expected="A")
    ran = watch(validated, rows + answers("en", "", 1, expected="A"))
    assert (ran.code, ran.row()["candidate"]["passes"]) == (0, 460)
    assert (ran.row("short")["candidate"]["passes"], ran.row("upper")["candidate"]) == (499, None)


def test_rows_with_no_expected_answer_neither_pass_nor_raise_a_false_alarm(validated, watch):
    ran = watch(validated, answers("en", "A", 950) + answers("en", "too long", 50))
    assert (ran.code, ran.row()["candidate"]) == (3, None)
    assert ran.row("short")["candidate"]["rate"] == 0.95


def test_a_level_that_is_missed_whatever_the_missing_labels_say_fails(validated, watch):
    ran = watch(validated, answers("en", "A", 500) + answers("en", "too long", 500))
    assert (ran.code, ran.criterion(LEVEL)["value"]) == (1, 0.5)


def test_a_recorded_check_that_the_logs_lack_is_not_taken_as_met(tmp_path, watch):
    old, new = runs(en=NINETY)
    for row in old + new:
        row["checks"] = {"polite": True, "right": row.pop("passed")}
    judged(tmp_path, old, new, GATE)
    assert watch(tmp_path, [{"lang": "en", "checks": {"polite": True}}] * 500).code == 3


def test_replayed_items_take_their_labels_and_count_once(tmp_path, watch):
    old, new = runs(en=(18, 1, 0, 1))
    items = [{"id": row["id"], "lang": row["lang"]} for row in old]
    write(tmp_path / "items.jsonl", items)
    old, new = ([{k: v for k, v in row.items() if k != "lang"} for row in r] for r in (old, new))
    judged(tmp_path, old, new, GATE, 'items = "items.jsonl"\n')
    ran = watch(tmp_path, new * 50)
    assert (ran.code, ran.row(lang="en")["n"], ran.row(lang="en")["units"]) == (3, 1000, 20)
    assert "did not pass its gate" in ran.json["notes"][0]


def test_an_id_that_only_looks_like_an_items_is_not_a_replay(study, watch):
    rows = [{"id": f"en-{i}", "lang": "de", "passed": True} for i in range(200)]
    ran = watch(study, rows)
    assert (ran.json["live"]["matched"], ran.row(lang="de")["n"]) == (0, 200)


def test_clusters_are_the_units_and_are_pooled_when_many(study, watch, monkeypatch):
    rows = [{"lang": "de", "cluster": i // 2, "passed": i >= 200} for i in range(2000)]
    whole = watch(study, rows).row()
    wilson = binomtest(900, 1000).proportion_ci(method="wilson")
    assert (whole["units"], whole["candidate"]["low"]) == (1000, approx(wilson.low))
    monkeypatch.setattr(counting, "MOST_COUNTS", 500)
    pooled = watch(study, rows).row()
    assert pooled["units"] <= counting.FEWEST_POOLS
    assert (pooled["n"], pooled["candidate"]["rate"]) == (2000, approx(0.9))


def test_fractional_scores_are_averaged(study, watch):
    ran = watch(study, [{"lang": "de", "score": score} for score in (0.5, 0.7)] * 200)
    assert (ran.code, ran.criterion(LEVEL)["value"]) == (1, approx(0.6))


def test_files_folders_and_batches_add_up_to_the_same_result(
    validated, watch, tmp_path, monkeypatch
):
    rows = answers("en", "A", 300, expected="A") + answers("de", "a", 40, expected="A")
    rows += answers("de", "A", 110, expected="") + answers("de", "A", 50, expected="A")
    (tmp_path / "logs").mkdir()
    write(tmp_path / "logs" / "a.jsonl", rows[:100])
    with (tmp_path / "b.csv").open("w") as file:
        csv.writer(file).writerows(
            [["Lang", "output", "expected"], *(r.values() for r in rows[100:])]
        )
    together = watch(validated, rows).json
    monkeypatch.setattr(delimited, "BATCH_ROWS", 100)
    places = ("--live", tmp_path / "logs", "--live", tmp_path / "*.csv")
    apart = requal("monitor", validated, *places, "--format", "json").json
    assert (apart["rows"], apart["live"]) == (together["rows"], together["live"])
    twice = requal("monitor", validated, *places, "--live", tmp_path / "b.csv")
    assert (twice.code, "twice" in twice.err) == (2, True)


def test_merged_slices_stay_merged(tmp_path, watch):
    judged(tmp_path, *runs(en=NINETY, de=NINETY), GATE + DE_LEVEL)
    requal("merge", tmp_path, "--slices", "de,en", "--signer", "owner", "--reason", "alike")
    ran = watch(tmp_path, traffic("en", 90, 100) + traffic("de", 45, 50))
    assert (ran.code, ran.criterion("per_slice.de+en.rollback_below")["n"]) == (0, 150)


def test_another_models_rows_cannot_stand_in(study, watch, tmp_path):
    olds, news = traffic("de", 950, 1000, model="old-1"), traffic("de", 50, 100, model="new-2")
    assert watch(study, olds).verdicts["distinct"] == "inconclusive"
    assert "FILE::MODEL" in watch(study, olds + news).err
    assert requal("monitor", study, "--live", f"{tmp_path}/live.jsonl::new-2").code == 1


def test_column_maps_the_logs_own_fields(study, watch):
    ran = watch(study, [{"lang": "de", "qa": {"fine": True}}] * 99, "--column", "passed=qa.fine")
    assert (ran.code, ran.row()["n"]) == (0, 99)
    mistyped = watch(study, traffic("de", 99, 99), "--column", "error=falt")
    assert (mistyped.code, '"falt"' in mistyped.err) == (2, True)


def test_another_validator_version_is_refused(tmp_path, watch):
    judged(
        tmp_path, *([r | {"validator_version": "1"} for r in run] for run in runs(en=NINETY)), GATE
    )
    assert watch(tmp_path, traffic("en", 99, 99, validator_version="2")).code == 4


def test_it_needs_a_frozen_unchanged_study_and_judged_results(tmp_path, watch):
    old, new = runs(en=NINETY)
    rows = traffic("en", 99, 99)
    assert "not frozen" in watch(draft(tmp_path, old, new, GATE), rows).err
    assert "no candidate has been judged" in watch(frozen(tmp_path, old, new, GATE), rows).err
    check(tmp_path)
    write(tmp_path / "new.jsonl", [row | {"passed": False} for row in new])
    ran = watch(tmp_path, rows)
    assert (ran.code, "has not been judged" in ran.err) == (4, True)
    edit(tmp_path / "gate.toml", "0.8", "0.1")
    assert "changed since the freeze" in watch(tmp_path, rows).err


def test_the_qualified_run_is_the_last_that_passed(tmp_path, watch):
    old, new = runs(en=NINETY)
    judged(tmp_path, old, new, GATE)
    worse = write(tmp_path / "c.jsonl", [r | {"model": "new-3", "passed": False} for r in new])
    assert check(tmp_path, "--candidate", worse).code == 1
    assert watch(tmp_path, traffic("en", 99, 99)).json["qualified"]["model"] == "new-2"


def test_a_gate_with_no_rollback_level_is_an_error(tmp_path, watch):
    judged(tmp_path, *runs(en=NINETY), "[aggregate]\nmax_regression = 0.1\n")
    ran = watch(tmp_path, traffic("en", 99, 99))
    assert (ran.code, "no rollback_below" in ran.err) == (2, True)


@pytest.mark.parametrize("name", ["study", "validated"])
def test_a_whole_batch_of_retries_counts_for_nothing(name, request, watch, monkeypatch):
    monkeypatch.setattr(formats, "BLOCK_BYTES", 3000)
    first, again = (traffic("de", 200, 200, attempt=n, output="A", expected="A") for n in (1, 2))
    live = watch(request.getfixturevalue(name), first + again).json["live"]
    assert (live["requests"], live["retries"]) == (200, 200)


def test_a_pass_field_is_not_turned_as_a_score_that_is_better_when_lower(tmp_path, watch):
    old, new = runs(en=NINETY, de=NINETY)
    for row in old + new:
        row["score"] = int(not row.pop("passed"))
    assert judged(tmp_path, old, new, GATE, '[reading]\nlower_is_better = ["score"]\n').code == 0
    assert watch(tmp_path, [{"lang": "en", "score": 0}] * 500).code == 0
    assert watch(tmp_path, traffic("en", 0, 500)).code == 2
    write(tmp_path / "other.jsonl", runs(en=(0, 400, 0, 0), de=(0, 400, 0, 0))[1])
    assert check(tmp_path, "--candidate", tmp_path / "other.jsonl").code == 2


def test_another_kind_of_result_gives_no_pass(study, watch):
    ran = watch(study, [{"lang": "de", "score": score} for score in (0.9, 0.95)] * 200)
    assert (ran.code, ran.verdicts["doubt.result"]) == (3, "inconclusive")


@pytest.mark.parametrize(
    ("more", "code"),
    [
        ({}, 0),
        ({"passed": True}, 0),
        ({"passed": False}, 3),
        ({"judge": "b"}, 3),
        ({"checks.safe": False}, 3),
    ],
)
def test_what_blocks_a_check_blocks_live_rows_too(tmp_path, watch, more, code):
    old, new = runs(en=NINETY, de=NINETY)
    for row in old + new:
        row |= {"checks": {"right": row.pop("passed")}, "judge": "a"}
    assert judged(tmp_path, old, new, GATE).code == 0
    rows = [row | more for row in new]
    assert watch(tmp_path, rows).code == code
    other = write(tmp_path / "other.jsonl", [row | {"model": "new-3"} for row in rows])
    assert check(tmp_path, "--candidate", other, "--dry-run").code == code


def test_a_row_that_is_logged_many_times_counts_once(study, watch):
    rows = [row | {"id": f"r{n}"} for n, row in enumerate(traffic("de", 12, 12))]
    assert watch(study, rows).code == watch(study, rows * 20).code == 3


@pytest.mark.parametrize(("passes", "code"), [(45, 0), (10, 3)])
def test_a_slice_that_was_never_qualified_is_held_to_the_lowest_level(study, watch, passes, code):
    known = traffic("en", 900, 1000) + traffic("de", 900, 1000)
    assert watch(study, known + traffic("es", passes, 60)).code == code


def test_a_sound_new_slice_does_not_hide_a_broken_one(study, watch):
    known = traffic("en", 900, 1000) + traffic("de", 900, 1000) + traffic("es", 950, 1000)
    ran = watch(study, known + traffic("it", 10, 60))
    assert ran.code == 3
    assert "in lang=it score" in ran.criterion("uncovered.unqualified")["reason"]
