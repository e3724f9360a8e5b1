"""One id must be one item, graded one way, in both runs."""

import json

import pytest
from pytest import approx

from tests.studies import compared, judged, requal, runs, write

GATE = "[aggregate]\nmax_regression = 0.2"


def suite(count=60):
    old, new = runs(en=(count - 10, 0, 5, 5))
    return (
        [row | {"input": f"question {i}", "expected": f"key {i}"} for i, row in enumerate(rows)]
        for rows in (old, new)
    )


@pytest.mark.parametrize(
    ("field", "option", "other"),
    [
        ("input", "--prompts-differ", "--grading-differs"),
        ("expected", "--grading-differs", "--prompts-differ"),
    ],
)
def test_one_item_in_twenty_that_differs_is_refused_unless_by_design(
    tmp_path, field, option, other
):
    old, new = suite()
    new[:3] = [row | {field: "something else"} for row in new[:3]]
    refused = compared(tmp_path, old, new, other)
    assert (refused.code, option in refused.err, "3 of 60" in refused.err) == (2, True, True)
    assert compared(tmp_path, old, new, option).cells() == [50, 0, 5, 5]


def test_fewer_are_gaps_that_count_against_the_candidate(tmp_path):
    old, new = suite(400)
    new[:19] = [row | {"input": "an easier question"} for row in new[:19]]
    ran = judged(tmp_path, old, new, "[aggregate]\nmax_regression = 0.03")
    assert (ran.cells(), ran.gaps) == ([371, 0, 5, 5], {"different_item": 19})
    assert (ran.verdicts["aggregate.max_regression"], ran.code) == ("pass", 3)


@pytest.mark.parametrize(
    ("field", "before", "after"),
    [
        ("input", "caf\u00e9  au lait", "cafe\u0301 au lait\r\n"),
        ("input", {"a": 1, "b": 2}, {"b": 2, "a": 1}),
        ("input", "why?", [{"role": "user", "content": "why?"}]),
        ("expected", "7", "7.0"),
        ("expected", True, "TRUE"),
        ("expected", "Paris", ["Paris"]),
    ],
)
def test_another_spelling_is_the_same_item(tmp_path, field, before, after):
    old, new = suite()
    ran = compared(tmp_path, [r | {field: before} for r in old], [r | {field: after} for r in new])
    assert (ran.cells(), ran.gaps) == ([50, 0, 5, 5], {})


def test_keys_that_differ_by_design_score_each_run_on_its_own(tmp_path):
    old = [{"id": i, "expected": "AB"[i % 2], "output": "AB"[i % 2]} for i in range(8)]
    new = [{"id": i, "expected": "BA"[i % 2], "output": "B"} for i in range(8)]
    new[1]["output"] = "A"
    assert compared(tmp_path, old, new, "--grading-differs").cells() == [5, 3, 0, 0]


@pytest.mark.parametrize("sides", [(None, False), (True, None), (None, None)])
def test_a_check_that_a_run_lacks_blocks_a_pass(tmp_path, sides):
    old, new = (
        [row | {"checks": {"safe": safe}} for row in rows]
        for rows, safe in zip(suite(), sides, strict=True)
    )
    ran = judged(tmp_path, old, new, GATE)
    assert (ran.code, ran.verdicts["aggregate.max_regression"]) == (3, "pass")
    assert "safe" in ran.criterion("doubt.ungraded_check")["reason"]
    assert "result for safe" in requal("check", tmp_path).out.split("\n\n")[0]


@pytest.mark.parametrize("where", ["candidate", "list"])
def test_items_that_the_incumbent_lacks_block_a_pass_until_signed_for(tmp_path, where):
    old, new = suite()
    extra = [{"id": "de-1", "passed": False, "model": "new-2"}]
    write(tmp_path / "items.jsonl", [{"id": row["id"]} for row in old + extra])
    settings = 'items = "items.jsonl"' if where == "list" else ""
    ran = judged(tmp_path, old, new + extra * (where == "candidate"), GATE, settings)
    assert (ran.code, ran.doubts["incumbent_lacks_items"]) == (3, "blocks")
    signed = "--signer", "owner", "--reason", "out of scope"
    requal("accept", tmp_path, "--criterion", "doubt.incumbent_lacks_items", *signed)
    assert requal("check", tmp_path).code == 0


def test_a_requirement_that_nothing_meets_blocks_a_gate_that_does_not_name_it(tmp_path):
    old, new = ([row | {"output": "text"} for row in rows] for rows in suite())
    ran = judged(tmp_path, old, new, GATE, '[requirements]\nparses = { kind = "json" }')
    assert (ran.code, ran.doubts["never_met"]) == (3, "blocks")


@pytest.mark.parametrize(
    ("answers", "guessed"),
    [
        ([("yes", "yes"), ("no", "no"), ("no", "yes")], True),
        ([("yes", "yes"), ("no", "no"), ("no", "No.")], False),
        ([("Paris", "Paris")], False),
        ([("{i}", "{i}"), ("{i}", "1{i}")], True),
        ([("{i}", "{i}"), ("{i}", "It is {i}")], False),
        ([("city {i}", "city {i}")], False),
    ],
)
def test_exact_match_is_taken_for_a_closed_set_only(tmp_path, answers, guessed):
    old = [
        {"id": i, "expected": key.format(i=i), "output": output.format(i=i)}
        for i, (key, output) in enumerate(answers * 10)
    ]
    ran = compared(tmp_path, old, old)
    assert (bool(ran.json["rows"]), "equals_expected" in ran.out) == (guessed, not guessed)


def test_a_few_answers_in_other_words_are_scored_but_reach_no_gate(tmp_path):
    keys = [str(100 + i) if i % 2 else "ab"[i % 4 // 2] for i in range(20)]
    old = [{"id": i, "expected": key, "output": key} for i, key in enumerate(keys)]
    new = [dict(row) for row in old]
    old[0]["output"], old[1]["output"], new[3]["output"] = "unsure", "It is 101", "7"
    ran = compared(tmp_path, old, new)
    assert (ran.cells(), ran.doubts["exact_match"]) == ([17, 1, 2, 0], "blocks")
    assert compared(tmp_path, old, new, "--fail-on", "regression").code == 2
    assert requal("init", tmp_path / "study", "--incumbent", tmp_path / "old.jsonl").code == 2


def test_ids_that_share_an_input_are_one_unit(tmp_path):
    old, new = (
        [row | {"input": f"question {i // 10}"} for i, row in enumerate(rows)]
        for rows in runs(en=(170, 10, 0, 20))
    )
    row = compared(tmp_path, old, new).row()
    assert (row["n"], row["units"], row["finding"]) == (200, 20, "inconclusive")
    row = compared(tmp_path, old, new, "--independent").row()
    assert (row["units"], row["mcnemar_p"]) == (200, approx(2 * 0.5**10))


def test_a_rare_copy_changes_nothing(tmp_path):
    old, new = suite(100)
    for rows in (old, new):
        rows[1] |= {"input": rows[0]["input"], "expected": rows[0]["expected"]}
    ran = compared(tmp_path, old, new)
    assert (ran.row()["units"], "--independent" in json.dumps(ran.json)) == (100, False)


@pytest.mark.parametrize(
    ("labels", "answers", "scored"),
    [
        (["yes", "no"], ["Yes", "No"], False),
        (["yes", "no"], ["yes", "The answer is no."], False),
        (["7", "8"], ["7.0", "8.0"], False),
        (["yes", "no"], ["no", "I cannot know"], True),
        (["7", "8"], ["17", "-8"], True),
    ],
)
def test_a_guessed_exact_match_does_not_score_near_misses(tmp_path, labels, answers, scored):
    old, new = (
        [{"id": i, "expected": labels[i % 2], "output": outputs[i % 2]} for i in range(40)]
        for outputs in (labels, answers)
    )
    ran = compared(tmp_path, old, new)
    assert (bool(ran.json["rows"]), "equals_expected" in ran.out) == (scored, not scored)
