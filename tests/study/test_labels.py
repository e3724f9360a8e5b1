"""People's labels count wherever they are a fair sample."""

import pytest

from requal_tui.review.review import Review
from requal_tui.review.store import Mode
from tests.review.reviews import comparison_of, label_first, lenient_runs
from tests.studies import SIGNED, check, compared, edit, frozen, read, requal, write
from tests.study.test_review_gate import DROP, GATE, REVIEW, equal_runs, label_all


def table(folder, old, new, step=1):
    rows = [
        {"id": a["id"], "incumbent": "good" in a["output"], "candidate": "good" in b["output"]}
        for a, b in zip(old, new, strict=True)
    ]
    return "--labels", write(folder / "people.jsonl", rows[::step])


def gate(folder):
    (folder / "limits.toml").write_text(GATE)
    return "--gate", folder / "limits.toml"


def harsh_judge():
    old, new = equal_runs()
    return old, [row | {"passed": n % 2 == 0} for n, row in enumerate(new)]


LENIENT = {"good": 70, "caught": 0, "missed": 50, "fixed": 0}


def test_a_table_gives_a_verdict_on_runs_with_no_scores(tmp_path):
    runs = [[{k: r[k] for k in r if k != "passed"} for r in run] for run in equal_runs()]
    ran = compared(tmp_path, *runs, *gate(tmp_path), *table(tmp_path, *runs))
    assert (ran.code, ran.json["basis"]) == (0, "on people's labels")
    assert compared(tmp_path, *runs, *gate(tmp_path), *table(tmp_path, *runs, 2)).code == 2


@pytest.mark.parametrize(("options", "verdict"), [([], "pass"), (["--random-labels"], "fail")])
def test_part_of_a_table_carries_a_limit_only_if_it_is_random(tmp_path, options, verdict):
    runs = lenient_runs(**LENIENT)
    ran = compared(tmp_path, *runs, *gate(tmp_path), *table(tmp_path, *runs, 2), *options)
    assert (ran.verdicts[DROP], ran.code) == (verdict, 1 if options else 3)


def test_under_review_a_full_table_lifts_a_judges_fail_and_is_pinned(tmp_path):
    runs = harsh_judge()
    frozen(tmp_path, *runs, GATE, REVIEW)
    assert check(tmp_path, *table(tmp_path, *runs, 2), "--random-labels").code == 2
    assert check(tmp_path, *table(tmp_path, *runs)).code == check(tmp_path).code == 0
    assert read(tmp_path / "requal.ledger")[-1]["table"]["location"] == "people.jsonl"
    labels = read(tmp_path / "people.jsonl")
    write(tmp_path / "people.jsonl", labels[::-1])
    assert check(tmp_path).code == 0
    write(tmp_path / "people.jsonl", [labels[0] | {"candidate": False}, *labels[1:]])
    assert check(tmp_path).code == 4
    assert requal("amend", tmp_path, *SIGNED).code == check(tmp_path).code == 0


def test_a_table_does_not_serve_for_other_answers(tmp_path):
    old, new = equal_runs()
    frozen(tmp_path, old, new, 'looks = "any"\n' + GATE, REVIEW)
    given = table(tmp_path, old, new)
    assert check(tmp_path, *given).code == 0
    write(tmp_path / "new.jsonl", [row | {"output": "something else"} for row in new])
    assert check(tmp_path).code == 3
    assert check(tmp_path, *given).verdicts["doubt.stale_labels"] == "inconclusive"


@pytest.mark.parametrize("runs", [harsh_judge(), lenient_runs(**LENIENT)])
def test_without_review_a_table_can_fail_but_lifts_nothing(tmp_path, runs):
    frozen(tmp_path, *runs, GATE)
    assert check(tmp_path, *table(tmp_path, *runs)).code == check(tmp_path).code == 1


def test_preferences_that_show_harm_block_a_pass_until_someone_signs(tmp_path):
    runs = lenient_runs(**LENIENT)
    frozen(tmp_path, *runs, GATE)
    review = Review(comparison_of(tmp_path, *runs), tmp_path / "requal.labels", mode=Mode.PREFER)
    label_first(review, 40)
    ran = check(tmp_path)
    assert (ran.code, ran.verdicts["uncovered.labels"]) == (3, "inconclusive")
    assert compared(tmp_path, *runs, "--fail-on", "regression", "--labels", review.path).code == 3
    review.path.unlink()
    assert check(tmp_path).verdicts["doubt.labels_withdrawn"] == "inconclusive"
    requal("accept", tmp_path, "--all-open", *SIGNED)
    assert check(tmp_path).code == 0


@pytest.mark.parametrize("later", [{"mode": Mode.PREFER}, {"seed": 9}])
def test_beginning_another_review_hides_no_labels(tmp_path, later):
    runs = lenient_runs(**LENIENT)
    comparison, path = comparison_of(tmp_path, *runs), tmp_path / "team.labels"
    label_first(Review(comparison, path), 80)
    label_first(Review(comparison, path, **later), 1)
    assert compared(tmp_path, *runs, *gate(tmp_path), "--labels", path).code == 1


def test_a_few_repeated_inputs_do_not_void_a_review(tmp_path):
    old, new = lenient_runs(**LENIENT)
    for run in (old, new):
        for n in range(20):
            run[n]["input"] = f"question {n // 2 * 2}"
    ran = label_all(frozen(tmp_path, old, new, GATE, REVIEW))
    assert (ran.code, ran.row()["units"]) == (1, 110)


def test_candidates_are_ranked_on_labels(tmp_path):
    old, honest = lenient_runs(good=100, caught=0, missed=0, fixed=20)
    flattering = [row | {"output": "good enough", "passed": True} for row in old[:100]]
    flattering += [row | {"output": "bad, but graded well", "passed": True} for row in old[100:]]
    honest = [row | {"passed": n < 100} for n, row in enumerate(honest)]
    path = tmp_path / "team.labels"
    for new in (honest, flattering):
        label_first(Review(comparison_of(tmp_path, old, new), path), 120)
    files = [write(tmp_path / f"{n}.jsonl", r) for n, r in (("a", flattering), ("b", honest))]
    both = ("compare", tmp_path / "old.jsonl", *files, "--by", "lang", "--format", "json")
    assert requal(*both).json["recommended"] == "a"
    assert requal(*both, "--labels", path).json["recommended"] == "b"


@pytest.mark.parametrize("repeats", [1, 3])
def test_no_label_makes_up_for_an_error(tmp_path, repeats):
    old, new = equal_runs()
    given = table(tmp_path, old, new)
    old, new = ([row | {"repeat": k} for k in range(repeats) for row in run] for run in (old, new))
    third, failed = len(new) // 3, {"error": "timeout", "output": None, "passed": None}
    new[-third:] = [row | failed for row in new[-third:]]
    assert compared(tmp_path, old, new, *gate(tmp_path), *given).code == 1


def test_labels_on_unchanged_outputs_still_block_after_a_regrade(tmp_path):
    old, new = lenient_runs(**LENIENT)
    path = tmp_path / "team.labels"
    label_first(Review(comparison_of(tmp_path, old, new), path, mode=Mode.PREFER), 120)
    new[0]["passed"] = False
    ran = compared(tmp_path, old, new, *gate(tmp_path), "--labels", path)
    assert ran.verdicts["uncovered.labels"] == "inconclusive"


def test_a_table_that_lacks_one_item_still_fails_what_it_would_fail_at_best(tmp_path):
    old, new = lenient_runs(**LENIENT)
    given = table(tmp_path, old[1:], new[1:])
    assert compared(tmp_path, old, new, *gate(tmp_path), *given).code == 1


def test_one_candidates_table_does_not_pass_another(tmp_path):
    old, new = equal_runs()
    frozen(tmp_path, old, new, 'looks = "any"\n' + GATE, REVIEW)
    given = table(tmp_path, old, new)
    assert check(tmp_path, *given).code == 0
    other = write(tmp_path / "other.jsonl", [r | {"model": "x", "output": "junk"} for r in new])
    ran = check(tmp_path, "--candidate", other, *given)
    assert ran.verdicts["doubt.stale_labels"] == "inconclusive"


@pytest.mark.parametrize(("worse", "code"), [(4, 0), (5, 3), (6, 1)])
def test_a_full_table_takes_the_exact_test(tmp_path, worse, code):
    """With none better, the one-sided p-value is a half to the power of those that got worse."""
    old = [{"id": n, "output": f"good {n}"} for n in range(200)]
    new = [{"id": n, "output": "bad" if n < worse else f"also good {n}"} for n in range(200)]
    ran = compared(tmp_path, old, new, "--fail-on", "regression", *table(tmp_path, old, new))
    assert ran.code == code


@pytest.mark.parametrize("skipped", [30, 0])
def test_another_table_takes_the_place_of_one_on_record_only_by_amendment(tmp_path, skipped):
    old, new = lenient_runs(**LENIENT)
    frozen(tmp_path, old, new, GATE)
    check(tmp_path, *table(tmp_path, old[skipped:], new[skipped:]))
    edit(tmp_path / "requal.toml", "[slices]", REVIEW + "[slices]")
    assert requal("amend", tmp_path, *SIGNED).code == 0
    (tmp_path / "more").mkdir()
    _, other = table(tmp_path / "more", old, old)
    refused = check(tmp_path, "--labels", other)
    assert refused.code == 4 and "save this one over it" in refused.err
    other.replace(tmp_path / "people.jsonl")
    assert requal("amend", tmp_path, *SIGNED).code == check(tmp_path).code == 0
