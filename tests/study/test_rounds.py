"""The level that each look is judged at, and one signature for all that is open."""

import json
import shutil
from pathlib import Path

import pytest

from requal_tui import Study as PublicStudy
from requal_tui.errors import RefusedError
from requal_tui.study.study import FurtherLook, LookWithheldError, Study
from tests.studies import SIGNED, check, edit, frozen, read, requal, runs, write

LIMIT = "[aggregate]\nmax_regression = 0.05\n"
ANY = 'looks = "any"\n' + LIMIT
TWO_MORE = 'b = "b.jsonl"\nc = "c.jsonl"\n'
OLD = runs(en=(40, 0, 0, 0))[0]


def run(folder, name, model, failures):
    rows = [row | {"model": model, "passed": i >= failures} for i, row in enumerate(OLD)]
    return str(write(folder / f"{name}.jsonl", rows))


def study(folder, gate, declared=""):
    frozen(folder, OLD, [], gate, declared)
    for name in ("new", "b", "c"):
        run(folder, name, name, 1)
    return Study(folder)


def level(result):
    """From the intervals that were really used, in percent."""
    return round(50 * (1 - result.judgement.confidence), 9)


def test_each_round_spends_half_of_what_is_left(tmp_path):
    rounds, levels = study(tmp_path, ANY), []
    for failures in (1, 2, 3, 1):
        run(tmp_path, "new", "new", failures)
        levels.append(level(rounds.check()))
    assert levels == [1.25, 0.625, 0.3125, 1.25]


def test_declared_candidates_share_a_round_and_a_swapped_model_takes_the_next(tmp_path):
    rounds = study(tmp_path, ANY, 'b = "b.jsonl"\n')
    assert level(rounds.check()) == 0.625
    run(tmp_path, "new", "another", 1)
    assert level(rounds.check()) == 0.625  # round 2, alone
    assert level(rounds.check("b")) == 0.625  # its share of round 1 was kept
    run(tmp_path, "b", "b", 2)
    assert level(rounds.check("b")) == pytest.approx(0.3125 / 3)
    run(tmp_path, "new", "new", 2)
    assert level(rounds.check()) == pytest.approx(0.3125 / 3)
    assert "look 2 (round 3, shared by 3)" in requal("log", tmp_path).out


def test_all_candidates_are_judged_in_one_round_and_then_for_free(tmp_path):
    rounds = study(tmp_path, ANY, TWO_MORE + 'absent = "absent.jsonl"\n')
    dry = rounds.check(every=True, dry_run=True).results
    assert (rounds.history().judged, dry[0].record.candidates_tried) == ([], 3)
    results = rounds.check(every=True).results
    assert [r.comparison.name for r in results] == ["candidate", "b", "c"]
    assert list(map(level, results)) == list(map(level, dry)) == [0.3125] * 3
    run(tmp_path, "b", "b", 2)
    with pytest.raises(LookWithheldError) as withheld:
        rounds.check(every=True, may_spend=lambda _: False)
    assert withheld.value.look == FurtherLook(2, "any")
    assert list(map(level, rounds.check(every=True).results)) == [0.3125, 0.15625, 0.3125]
    assert len(rounds.history().judged) == 4


def test_candidates_named_after_the_freeze_share_only_with_each_other(tmp_path):
    rounds = study(tmp_path, ANY)
    with (tmp_path / "requal.toml").open("a") as file:
        file.write(TWO_MORE)
    assert list(map(level, rounds.check(every=True).results)) == [1.25, 0.3125, 0.3125]


def test_under_a_whole_number_each_later_candidate_halves_the_level(tmp_path):
    rounds = study(tmp_path, "looks = 2\n" + LIMIT)
    files = [None, tmp_path / "b.jsonl", tmp_path / "c.jsonl", None]
    assert [level(rounds.check(f and str(f))) for f in files] == [1.25, 0.625, 0.3125, 1.25]


def test_a_look_too_many_for_one_candidate_records_none_of_them(tmp_path):
    rounds = study(tmp_path, LIMIT, TWO_MORE)
    rounds.check("c")
    run(tmp_path, "c", "c", 2)
    with pytest.raises(RefusedError, match="already spent"):
        rounds.check(every=True)
    assert len(rounds.history().judged) == 1


def test_amending_to_any_keeps_the_level_on_record_and_counts_its_round(tmp_path):
    rounds = study(tmp_path, "looks = 1\n" + LIMIT)
    rounds.check()
    edit(tmp_path / "gate.toml", "looks = 1", 'looks = "any"')
    assert level(rounds.amend("owner", "more runs").result) == 2.5
    run(tmp_path, "new", "new", 2)
    assert level(rounds.check()) == 0.625


def test_a_verdict_of_format_1_stands_after_a_newcomer(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "study")
    rounds = Study(folder, trust=True)
    before, looks = rounds.check(), rounds.gate().looks
    rows = [row | {"model": "another"} for row in read(folder / "new.jsonl")]
    newcomer = rounds.check(str(write(folder / "other.jsonl", rows)))
    after = rounds.check()
    assert (level(after), level(newcomer)) == pytest.approx((2.5 / looks, 1.25 / looks))
    assert after.judgement == before.judgement


EACH = LIMIT + "[per_slice.default]\nmax_regression = 0.02\n"


def test_one_signature_lists_and_accepts_all_that_is_open(tmp_path):
    frozen(tmp_path, *runs(en=(60, 2, 2, 0), de=(96, 6, 0, 0)), EACH)
    assert requal("accept", tmp_path, "--all-open", *SIGNED).code == 4
    assert check(tmp_path).code == 3
    ran = requal("accept", tmp_path, "--all-open", *SIGNED)
    assert "de: score drops at most 2 points, despite signs of harm" in ran.out
    assert "en: score drops at most 2 points, without evidence" in ran.out
    log = requal("log", tmp_path).out
    assert "“de: score drops at most 2 points” accepted despite signs of harm" in log
    assert "“en: score drops at most 2 points” accepted without evidence" in log
    assert "criterion: per_slice.en.max_regression" in log
    after = check(tmp_path)
    assert (after.code, len(after.json["accepted"])) == (0, 3)
    assert requal("accept", tmp_path, "--all-open", *SIGNED).code == 2


def test_a_blocking_doubt_is_named_as_one(tmp_path):
    old, new = runs(en=(40, 1, 1, 0))
    frozen(tmp_path, old, [row | {"refused": i < 9} for i, row in enumerate(new)], LIMIT)
    check(tmp_path)
    ran = requal("accept", tmp_path, "--all-open", *SIGNED, "--format", "json")
    assert "despite a doubt that blocks a pass" in json.dumps(ran.json["entries"])


def test_nothing_is_signed_for_a_failing_gate_or_without_confirmation(tmp_path):
    rounds, shown = study(tmp_path, ANY), []
    rounds.check()
    with pytest.raises(RefusedError, match="not confirmed"):
        PublicStudy(tmp_path).accept_all_open(signer="a", reason="b", confirm=shown.extend)
    assert "score drops at most 5 points" in shown[1]
    run(tmp_path, "new", "new", 30)
    rounds.check()
    ran = requal("accept", tmp_path, "--all-open", *SIGNED)
    assert (ran.code, "FAIL cannot be accepted" in ran.err) == (4, True)
    assert [entry.kind for entry in rounds.history().entries] == ["freeze", "judged", "judged"]


def test_results_that_are_put_back_are_the_ledgers_last_word(tmp_path):
    old, new = runs(en=(500, 2, 2, 0))
    frozen(tmp_path, old, new, 'looks = "any"\n[aggregate]\nmax_regression = 0.05\n')
    worse = [row | {"passed": n > 200} for n, row in enumerate(new)]
    for rows in new, worse, new, new:
        write(tmp_path / "new.jsonl", rows)
        check(tmp_path)
    judged = [(entry["look"], entry["verdict"]) for entry in read(tmp_path / "requal.ledger")[1:]]
    assert judged == [(1, "pass"), (2, "fail"), (1, "pass")]
