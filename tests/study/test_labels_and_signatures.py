"""What a signature holds for, and a table of labels beside a holdout."""

import shlex

import pytest

from requal_tui.config.options import ReviewOptions
from requal_tui.study.reviewing import open_review
from requal_tui.study.study import Study
from tests.studies import SIGNED, check, compared, frozen, requal, runs, write

GATE = "[aggregate]\nmax_regression = 0.05\n"
HOLDOUT = 'retuned = "retuned.jsonl"\n[holdout]\nshare = 0.5\nseed = 1\n'


def study(folder, settings="", gate=GATE):
    """The judge finds the two models alike on 600 items."""
    old, new = runs(en=(540, 0, 10, 50))
    for rows in old, new:
        for row in rows:
            row["output"] = f"{row['model']} on {row['id']}"
    frozen(folder, old, new, gate, settings, by="[]")
    write(folder / "retuned.jsonl", [row | {"output": row["output"] + "."} for row in new])


def people(folder, worse, items=600):
    rows = [{"id": f"en-{n}", "incumbent": True, "candidate": n >= worse} for n in range(items)]
    return "--labels", write(folder / "people.jsonl", rows)


@pytest.mark.parametrize("review", ["", "[review]\n"])
def test_labels_of_held_out_items_count_and_name_none(tmp_path, review):
    study(tmp_path, HOLDOUT + review)
    ran = check(tmp_path, "--candidate", "retuned", *people(tmp_path, 200), "--include-text")
    assert ran.code == 1
    assert ran.json["reviewed"]["agreement"]["disputed"] > 50
    assert '"en-' not in ran.out


def test_part_of_the_holdout_labelled_by_hand_fails_what_it_would_fail_at_best(tmp_path):
    study(tmp_path, HOLDOUT)
    assert check(tmp_path, "--candidate", "retuned", *people(tmp_path, 200, 590)).code == 1


def test_a_signed_pass_states_the_drop_that_people_leave_open(tmp_path):
    study(tmp_path)
    check(tmp_path, *people(tmp_path, 28))
    # Wilson's upper bound on 28 of 600, which is Tango's where nothing was fixed, is 6.66%.
    assert "PASS: at most 6.7 points worse" in requal("accept", tmp_path, "--all-open", *SIGNED).out


def test_a_signature_lapses_on_worse_labels_that_its_signer_did_not_see(tmp_path):
    study(tmp_path)
    check(tmp_path, *people(tmp_path, 28))
    assert requal("accept", tmp_path, "--all-open", *SIGNED).code == check(tmp_path).code == 0
    assert check(tmp_path, *people(tmp_path, 38)).code == 3
    assert requal("accept", tmp_path, "--all-open", *SIGNED).code == check(tmp_path).code == 0


def test_a_signature_on_a_doubt_does_not_cover_a_field_that_came_later(tmp_path):
    old, new = runs(en=(540, 0, 10, 50))
    for rows, shift in ((old, 0), (new, 1)):
        for n, row in enumerate(rows):
            row["style"] = 1 + n % 3 + shift
    assert check(frozen(tmp_path, old, new, GATE, by="[]")).code == 3
    signed = requal("accept", tmp_path, "--all-open", *SIGNED)
    assert "despite an open warning" in " ".join(signed.out.split())
    write(tmp_path / "new.jsonl", new[::-1])
    assert check(tmp_path).code == 0

    for name, rows, every in (("old", old, 20), ("new", new, 2)):
        graded = [row | {"faithful": n % every > 0} for n, row in enumerate(rows)]
        write(tmp_path / f"{name}.jsonl", graded)
    assert check(tmp_path).code == 3
    assert requal("accept", tmp_path, "--all-open", *SIGNED).code == check(tmp_path).code == 0


def test_the_advice_after_a_dry_run_records_that_verdict(tmp_path):
    study(tmp_path, "[review]\n")
    ran = check(tmp_path, *people(tmp_path, 0), "--dry-run")
    assert ran.code == 0
    assert requal(*shlex.split(ran.json["next_steps"][-1]["command"])[1:]).code == 0


def test_labels_of_the_items_in_view_can_block_a_retuned_run(tmp_path):
    old, new = runs(en=(1080, 0, 20, 100))
    for n, row in enumerate(old):
        row["split"] = "train" if n < 600 else "test"
    frozen(tmp_path, old, new, GATE, 'retuned = "new.jsonl"\n[holdout]\nsplit = "test"\n', by="[]")
    assert check(tmp_path, "--candidate", "retuned").code == 0
    assert check(tmp_path, "--candidate", "retuned", *people(tmp_path, 300)).code == 3


def test_one_signature_answers_for_a_harm_on_the_holdout_and_on_the_rest(tmp_path):
    old, new = runs(en=(1080, 0, 20, 100))
    old, new = ([row | {"cost": cost} for row in rows] for rows, cost in ((old, 1), (new, 3)))
    frozen(tmp_path, old, new, GATE, HOLDOUT.replace("retuned.jsonl", "new.jsonl"), by="[]")
    assert check(tmp_path, "--candidate", "retuned").code == 3
    requal("accept", tmp_path, "--candidate", "retuned", "--all-open", *SIGNED)
    assert check(tmp_path, "--candidate", "retuned").code == 0


def test_a_signature_lapses_on_further_preferences_too(tmp_path):
    def prefer(count, every):
        review = open_review(Study(tmp_path).check(), ReviewOptions(prefer=True), Study(tmp_path))
        for n in range(count):
            pair = review.next_pair("reviewer")
            is_old = pair.a.startswith("old"), pair.b.startswith("old")
            review.answer(pair.id, (False, False) if n % every else is_old, "reviewer")

    study(tmp_path)
    prefer(60, 3)
    assert check(tmp_path).code == 3
    assert requal("accept", tmp_path, "--all-open", *SIGNED).code == check(tmp_path).code == 0
    prefer(20, 1)
    assert check(tmp_path).code == 3


def test_labels_do_not_stand_for_a_lone_rule_on_form(tmp_path):
    def answers(broken):
        return [{"id": f"en-{n}", "output": f"{n}{'.' * (n >= broken)}"} for n in range(600)]

    rule = '[review]\n[requirements]\nends = { kind = "regex", pattern = "[.]$" }\n'
    frozen(tmp_path, answers(0), answers(150), GATE, rule, by="[]")
    ran = check(tmp_path, *people(tmp_path, 0))
    assert (ran.code, ran.criterion("uncovered")["reason"]) == (3, "ends fell and has no limit")


def test_identical_outputs_do_not_erase_a_drop_in_the_recorded_results(tmp_path):
    old, new = runs(en=(400, 180, 0, 20))
    for rows in old, new:
        for n, row in enumerate(rows):
            row["output"] = f"{row['model']} says so" if n < 30 else "Done."
    frozen(tmp_path, old, new, GATE, "[review]\n", by="[]")
    ran = check(tmp_path, *people(tmp_path, 0, 30))
    assert (ran.code, ran.doubts["identical_outputs"]) == (3, "blocks")


def test_an_error_in_one_repeat_does_not_count_five_times_against_labels(tmp_path):
    def repeats(model, erring):
        rows = [
            {"id": f"en-{n}", "repeat": k + 1, "output": f"{model} {n}", "passed": True}
            for n in range(600)
            for k in range(5)
        ]
        failed = {"error": "overloaded", "output": None, "passed": None}
        return [row | failed if erring(n) else row for n, row in enumerate(rows)]

    old, new = repeats("a", lambda n: False), repeats("b", lambda n: n % 50 == 3)
    ran = compared(tmp_path, old, new, *people(tmp_path, 0))
    assert ran.json["reviewed"]["delta"]["value"] == pytest.approx(-0.02, abs=0.002)
