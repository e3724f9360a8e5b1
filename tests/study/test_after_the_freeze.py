"""Looks, top-ups, amendments, acceptances, merges and the holdout."""

import pytest
from pytest import approx

from tests.studies import SIGNED, check, edit, frozen, read, requal, runs, write

EACH = "[aggregate]\nmax_regression = 0.05\n[per_slice.default]\nmax_regression = 0.05\n"
GOOD, SMALL, BAD = (370, 5, 25, 0), (26, 2, 2, 0), (70, 30, 0, 0)
DE = "per_slice.de.max_regression"


def kinds(folder):
    return [entry["kind"] for entry in requal("log", folder, "--format", "json").json["entries"]]


def top_up(folder, start, **tables):
    for name, rows in zip(("old.jsonl", "new.jsonl"), runs(start, **tables), strict=True):
        write(folder / name, read(folder / name) + rows)


def test_judging_the_same_results_again_adds_nothing(tmp_path):
    frozen(tmp_path, *runs(en=GOOD), EACH)
    assert [check(tmp_path).code for _ in range(3)] == [0, 0, 0]
    assert kinds(tmp_path) == ["freeze", "judged"]


def test_a_dry_run_records_nothing_and_says_so(tmp_path):
    frozen(tmp_path, *runs(en=BAD), EACH)
    ran = check(tmp_path, "--dry-run")
    assert (ran.code, ran.json["dry_run"], kinds(tmp_path)) == (1, True, ["freeze"])
    assert "✗ FAIL · dry run" in requal("check", tmp_path, "--dry-run").out
    assert "nothing was recorded" in requal("check", tmp_path, "--dry-run", "--full").out


def test_a_top_up_settles_a_slice_without_moving_the_mix(tmp_path):
    frozen(tmp_path, *runs(en=GOOD, de=SMALL), "looks = 2\n" + EACH)
    assert check(tmp_path).verdicts[DE] == "inconclusive"
    top_up(tmp_path, 100, de=(480, 10, 80, 0))
    ran = check(tmp_path)
    assert (ran.code, ran.json["record"]["look"], ran.json["original_verdict"]) == (0, 2, None)
    at_frozen_shares = (400 * 20 / 400 + 30 * 70 / 600) / 430
    assert ran.criterion("aggregate.max_regression")["value"] == approx(at_frozen_shares)

    top_up(tmp_path, 1000, de=(1, 0, 0, 0))
    for options in ((), ("--dry-run",)):
        refused = check(tmp_path, *options)
        assert (refused.code, refused.out) == (4, "")
        assert "2 looks" in refused.err
    edit(tmp_path / "gate.toml", "looks = 2", "looks = 3")
    assert requal("amend", tmp_path, *SIGNED).code == 0
    assert check(tmp_path).json["record"]["look"] == 3


def test_items_that_were_added_and_judged_cannot_be_taken_back(tmp_path):
    old, new = runs(en=GOOD)
    frozen(tmp_path, old, new, "looks = 3\n" + EACH)
    top_up(tmp_path, 1000, en=(0, 200, 0, 0))
    assert check(tmp_path).code == 1
    write(tmp_path / "old.jsonl", old)
    assert "no longer has 200 items" in check(tmp_path).err


@pytest.mark.parametrize("model", ["new-2", "NEW-2", None])
def test_a_re_run_spends_a_look_even_from_another_file(tmp_path, model):
    frozen(tmp_path, *runs(en=(300, 100, 0, 0)), EACH)
    assert check(tmp_path).code == 1
    luckier = [row | {"model": model} for row in runs(en=(399, 1, 0, 0))[1]]
    assert check(tmp_path, "--candidate", write(tmp_path / "again.jsonl", luckier)).code == 4


def test_an_amendment_buys_no_free_re_run(tmp_path):
    frozen(tmp_path, *runs(en=(300, 100, 0, 0)), EACH)
    check(tmp_path)
    write(tmp_path / "new.jsonl", runs(en=(399, 1, 0, 0))[1])
    edit(tmp_path / "gate.toml", "0.05", "0.06")
    assert requal("amend", tmp_path, *SIGNED).code == 0
    assert check(tmp_path).code == 4


def test_other_candidates_are_counted_and_not_penalised(tmp_path):
    frozen(tmp_path, *runs(en=(300, 100, 0, 0)), EACH)
    check(tmp_path)
    other = [row | {"model": "new-3"} for row in runs(en=(399, 1, 0, 0))[1]]
    ran = check(tmp_path, "--candidate", write(tmp_path / "other.jsonl", other))
    assert (ran.code, ran.json["record"]["candidates_tried"]) == (0, 2)


def test_a_late_amendment_keeps_the_original_verdict_for_good(tmp_path):
    frozen(tmp_path, *runs(en=GOOD, de=BAD), EACH)
    assert check(tmp_path).code == 1
    for before, after in (("0.05", "0.6"), ("0.6", "0.7")):
        edit(tmp_path / "gate.toml", before, after)
        assert requal("amend", tmp_path, *SIGNED).code == 0
        ran = check(tmp_path)
        assert (ran.code, ran.json["verdict"], ran.json["original_verdict"]) == (0, "pass", "fail")
    first = ran.json["record"]["amendments"][0]
    assert (first["signer"], first["reason"]) == ("release-owner", "agreed in review")
    for output_format in ("table", "markdown"):
        shown = " ".join(requal("check", tmp_path, "--format", output_format).out.split())
        assert all(
            part in shown for part in ("originally FAIL", "release-owner", "agreed in review")
        )


def test_an_early_amendment_has_no_original_verdict(tmp_path):
    frozen(tmp_path, *runs(en=GOOD), EACH)
    assert requal("amend", tmp_path, *SIGNED).code == 2
    edit(tmp_path / "gate.toml", "0.05", "0.1")
    assert "with the candidate's file in place" in requal("amend", tmp_path, *SIGNED).out
    assert check(tmp_path).json["original_verdict"] is None


def test_a_mended_validator_rescores_both_runs_and_spends_no_look(tmp_path):
    old = [{"id": f"i{i}", "lang": "en", "output": "Yes" if i == 0 else "yes"} for i in range(300)]
    new = [row | {"output": "Yes" if i < 50 else "yes"} for i, row in enumerate(old)]
    gate = EACH + "[requirements.says]\nmin_score = 0.9"
    frozen(tmp_path, old, new, gate, '[requirements]\nsays = { kind = "regex", pattern = "yes" }')
    assert check(tmp_path).code == 1
    edit(tmp_path / "requal.toml", '"yes"', '"[Yy]es"')
    rescored = requal("amend", tmp_path, *SIGNED, "--format", "json").json["rescored"]
    flipped = {flip["run"]: flip["ids"] for flip in rescored if flip["requirement"] == "says"}
    assert flipped == {"incumbent": ["i0"], "candidate": [f"i{i}" for i in range(50)]}
    ran = check(tmp_path)
    assert (ran.code, ran.json["record"]["look"], ran.json["original_verdict"]) == (0, 1, "fail")


def test_a_mended_reading_option_spends_no_look(tmp_path):
    old = [{"id": f"i{i}", "lang": "en", "grade": 5} for i in range(300)]
    new = [row | {"grade": 5 - (i < 90) - 3 * (i == 0)} for i, row in enumerate(old)]
    frozen(tmp_path, old, new, EACH, "[reading]\npass_when = 'grade >= 5'")
    assert check(tmp_path).code == 1
    edit(tmp_path / "requal.toml", ">= 5", ">= 4")
    requal("amend", tmp_path, *SIGNED)
    assert check(tmp_path).code == 0


def test_an_acceptance_holds_for_these_results_only(tmp_path):
    frozen(tmp_path, *runs(en=GOOD, de=SMALL), "looks = 2\n" + EACH)
    check(tmp_path)
    assert requal("accept", tmp_path, "--criterion", DE, *SIGNED).code == 0
    ran = check(tmp_path)
    assert (ran.code, ran.json["accepted"], ran.verdicts[DE]) == (0, [DE], "inconclusive")
    assert ran.json["qualification"] == "without evidence on de"
    top_up(tmp_path, 100, de=(1, 0, 0, 0))
    assert (check(tmp_path).code, check(tmp_path).json["accepted"]) == (3, [])


def test_an_accepted_suspect_says_so(tmp_path):
    gate = "[per_slice.default]\nmax_regression = 0.02"
    frozen(tmp_path, *runs(de=(179, 17, 4, 0), en=GOOD, fr=GOOD), gate)
    check(tmp_path)
    requal("accept", tmp_path, "--criterion", DE, *SIGNED)
    assert check(tmp_path).json["qualification"] == "despite signs of a drop in de"


@pytest.mark.parametrize(("name", "code"), [(DE, 4), ("per_slice.en.max_regression", 2), ("de", 2)])
def test_only_an_inconclusive_criterion_can_be_accepted(tmp_path, name, code):
    frozen(tmp_path, *runs(en=GOOD, de=BAD), EACH)
    check(tmp_path)
    assert requal("accept", tmp_path, "--criterion", name, *SIGNED).code == code
    assert "accept" not in kinds(tmp_path)


def test_a_merged_slice_takes_the_strictest_limit(tmp_path):
    gate = EACH + "[per_slice.de]\nmax_regression = 0.03\n[per_slice.en]\nalarm_only = true"
    frozen(tmp_path, *runs(en=GOOD, de=SMALL, fr=GOOD), gate)
    assert check(tmp_path).code == 3
    assert requal("merge", tmp_path, "--slices", "de, en", *SIGNED).code == 0
    ran = check(tmp_path)
    merged = ran.criterion("per_slice.de+en.max_regression")
    assert (merged["limit"], merged["n"], merged["alarm_only"]) == (0.03, 430, False)
    assert (ran.code, ran.json["original_verdict"]) == (0, "inconclusive")
    assert ran.cells(lang="de+en") == [396, 7, 27, 0]


def retuning(folder, holdout):
    """The re-tuned prompt fixes every item of the tuning split and none of the others."""
    old, new = runs(en=(700, 0, 0, 300))
    old = [row | {"split": "test" if i % 2 else "tune"} for i, row in enumerate(old)]
    tuned = [row | {"passed": row["passed"] or i % 2 == 0} for i, row in enumerate(new)]
    write(folder / "tuned.jsonl", tuned)
    new = [row | {"passed": row["passed"] and i >= 100} for i, row in enumerate(new)]
    gate = "looks = 2\n[aggregate]\nmax_regression = 0.05\nmin_n = 1000"
    return frozen(folder, old, new, gate, 'retuned = "tuned.jsonl"\n' + holdout)


def test_a_re_tuned_run_is_judged_on_the_holdout_alone(tmp_path):
    retuning(tmp_path, '[holdout]\nsplit = "test"')
    assert check(tmp_path, "--candidate", "retuned").json["fair"] == []
    check(tmp_path)
    for name in ("retuned", tmp_path / "tuned.jsonl"):
        ran = check(tmp_path, "--candidate", name)
        assert (ran.code, ran.cells()) == (0, [350, 0, 0, 150])
    assert ran.criterion("aggregate.min_n")["limit"] == 500
    fair = ran.json["fair"][0]
    assert (fair["existing"]["delta"]["value"], fair["gap"]["value"]) == approx((-0.1, 0.1))
    assert check(tmp_path).json["fair"] == ran.json["fair"]


def test_a_seeded_holdout_is_its_share_and_stays_out_of_lists(tmp_path):
    retuning(tmp_path, "[holdout]\nshare = 0.3\nseed = 7")
    assert check(tmp_path, "--candidate", "retuned").row()["n"] == approx(300, abs=45)
    write(tmp_path / "new.jsonl", read(tmp_path / "new.jsonl")[:900])
    gap = check(tmp_path).json["gaps"][0]
    assert (gap["n"], len(gap["ids"])) == (100, approx(70, abs=15))
    requal("reveal", tmp_path, *SIGNED)
    assert len(check(tmp_path).json["gaps"][0]["ids"]) == 100


def test_results_that_come_after_a_reveal_are_no_longer_held_out(tmp_path):
    retuning(tmp_path, "[holdout]")
    assert check(tmp_path, "--candidate", "retuned").code == 0
    assert requal("reveal", tmp_path, *SIGNED).code == 0
    assert check(tmp_path, "--candidate", "retuned").code == 0
    edit(tmp_path / "tuned.jsonl", "false", "true")
    ran = check(tmp_path, "--candidate", "retuned")
    assert ran.code == 3
    assert "no longer held out" in ran.criterion("holdout")["reason"]


def test_without_a_holdout_a_re_tuned_run_cannot_pass(tmp_path):
    retuning(tmp_path, "")
    assert check(tmp_path, "--candidate", "retuned").code == 3
    accept = ("accept", tmp_path, "--criterion", "holdout", "--candidate", "retuned", *SIGNED)
    assert requal(*accept).code == 4


def test_a_holdout_that_is_added_later_was_not_held_out(tmp_path):
    retuning(tmp_path, "")
    edit(tmp_path / "requal.toml", '"tuned.jsonl"', '"tuned.jsonl"\n[holdout]')
    assert requal("amend", tmp_path, *SIGNED).code == 0
    ran = check(tmp_path, "--candidate", "retuned")
    assert (ran.code, ran.verdicts["holdout"]) == (3, "inconclusive")


def test_one_regrading_buys_no_free_re_runs_afterwards(tmp_path):
    old, new = runs(en=(340, 35, 25, 0))
    check(frozen(tmp_path, old, new, EACH))
    old[0]["passed"] = new[0]["passed"] = False
    write(tmp_path / "old.jsonl", old)
    assert requal("amend", tmp_path, *SIGNED).code == 0
    write(tmp_path / "new.jsonl", new)
    assert check(tmp_path).json["record"]["look"] == 1
    write(tmp_path / "new.jsonl", [row | {"passed": True} for row in new])
    assert check(tmp_path).code == 4


def test_an_accepted_uncovered_regression_does_not_cover_a_limit_removed_later(tmp_path):
    loose, own = "[aggregate]\nmax_regression = 0.2\n", "[per_slice.fr]\nmax_regression = 0.05\n"
    frozen(tmp_path, *runs(en=GOOD, de=(90, 10, 0, 0), fr=BAD), loose + own)
    check(tmp_path)
    requal("accept", tmp_path, "--criterion", "uncovered", *SIGNED)
    assert check(tmp_path).json["accepted"] == ["uncovered"]
    edit(tmp_path / "gate.toml", own, "")
    requal("amend", tmp_path, *SIGNED)
    ran = check(tmp_path)
    assert (ran.code, ran.json["accepted"]) == (3, [])


def test_an_acceptance_without_evidence_does_not_cover_signs_of_a_drop(tmp_path):
    gate = (
        "looks = 2\n[aggregate]\nmax_regression = 0.2\n[per_slice.default]\nmax_regression = 0.02"
    )
    frozen(tmp_path, *runs(en=GOOD, de=(179, 17, 4, 0)), gate)
    check(tmp_path)
    requal("accept", tmp_path, "--criterion", DE, *SIGNED)
    assert check(tmp_path).code == 0
    edit(tmp_path / "gate.toml", "looks = 2", "looks = 1")
    requal("amend", tmp_path, *SIGNED)
    ran = check(tmp_path)
    assert (ran.code, ran.criterion(DE)["suspect"]) == (3, True)


def test_added_items_count_in_a_combination_of_slices_that_is_new(tmp_path):
    def rows(start, *cells):
        sides = [], []
        for i, (lang, tenant, table) in enumerate(cells):
            for side, part in zip(sides, runs(start + 1000 * i, **{lang: table}), strict=True):
                side += [row | {"tenant": tenant} for row in part]
        return sides

    same = (99, 0, 0, 1)
    old, new = rows(0, ("en", "x", same), ("en", "y", same), ("de", "x", same))
    frozen(tmp_path, old, new, EACH, by='["lang", "tenant"]')
    more = rows(9000, ("de", "y", (0, 100, 0, 0)))
    write(tmp_path / "old.jsonl", old + more[0])
    write(tmp_path / "new.jsonl", new + more[1])
    # de and y each keep a third of the set, so de/y has a ninth.
    assert check(tmp_path).criterion("aggregate.max_regression")["value"] == approx(-1 / 9)


def test_a_top_up_of_the_holdout_leaves_it_at_its_frozen_shares(tmp_path):
    def split(rows, every):
        return [row | {"split": "dev" if i % every else "test"} for i, row in enumerate(rows)]

    old, new = (split(rows, 2) for rows in runs(en=(100, 100, 0, 0), de=(200, 0, 0, 0)))
    frozen(tmp_path, old, new, EACH, 'retuned = "new.jsonl"\n[holdout]\n')
    more = [split(rows, 1) for rows in runs(500, de=(400, 0, 0, 0))]
    write(tmp_path / "old.jsonl", old + more[0])
    write(tmp_path / "new.jsonl", new + more[1])
    ran = check(tmp_path, "--candidate", "retuned")
    assert ran.criterion("aggregate.max_regression")["value"] == approx(-0.25)


def test_a_slice_added_after_the_freeze_is_said_to_weigh_nothing(tmp_path):
    frozen(tmp_path, *runs(en=GOOD), EACH)
    top_up(tmp_path, 0, fr=SMALL)
    assert check(tmp_path).code == 3
    requal("accept", tmp_path, "--criterion", "per_slice.fr.max_regression", *SIGNED)
    assert "with no weight on fr" in check(tmp_path).json["qualification"]


def test_the_ledger_records_a_verdict_that_a_new_column_of_false_changed(tmp_path):
    old, new = ([row | {"refused": False} for row in rows] for rows in runs(en=GOOD))
    frozen(tmp_path, old, runs(en=GOOD)[1], "refusals.max_rate_increase = 0.05")
    assert check(tmp_path).code == 3
    write(tmp_path / "new.jsonl", new)
    assert [check(tmp_path).code for _ in range(2)] == [0, 0]
    assert kinds(tmp_path) == ["freeze", "judged", "judged"]


def test_an_unpaired_candidate_spends_a_look_to_move_its_items(tmp_path):
    old, new = runs(en=GOOD, de=BAD)
    assert check(frozen(tmp_path, old, new, EACH, "[reading]\nunpaired = true")).code == 1
    write(tmp_path / "new.jsonl", [r if r["passed"] else r | {"lang": "en"} for r in new])
    assert check(tmp_path).code == 4
