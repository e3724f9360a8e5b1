import pytest
from pytest import approx

from tests.studies import compared, requal, runs, write


def test_the_published_table_gives_the_published_numbers(tmp_path):
    ran = compared(tmp_path, *runs(en=(174, 18, 4, 4)))
    assert (ran.code, ran.json["verdict"]) == (0, None)
    assert ran.cells() == [174, 18, 4, 4]
    assert ran.row()["mcnemar_p"] == approx(0.0043, abs=5e-5)
    assert ran.row()["finding"] == "regression"


def test_a_score_carries_its_wilson_interval(tmp_path):
    score = compared(tmp_path, *runs(en=(196, 4, 0, 0))).row()["candidate"]
    assert (score["passes"], score["low"], score["high"]) == approx((196, 0.9497, 0.9922), abs=5e-5)


def test_only_the_first_attempt_is_scored(tmp_path):
    old, new = runs(en=(10, 5, 0, 0))
    retries = [row | {"attempt": 2, "passed": True} for row in new if not row["passed"]]
    old, new = ([row | {"attempt": 1} for row in rows] for rows in (old, new))
    ran = compared(tmp_path, old, retries + new)
    assert ran.cells() == [10, 5, 0, 0]
    assert ran.measure("retries")["candidate"]["value"] == approx(5 / 15)


def test_an_error_fails_whatever_result_is_recorded(tmp_path):
    old, new = runs(en=(4, 0, 0, 0))
    old, new = ([row | {"checks": {"tone": True}} for row in rows] for rows in (old, new))
    new[0]["error"] = "500"
    new[1] = {"id": new[1]["id"], "error": "timed out"}
    ran = compared(tmp_path, old, new)
    assert ran.cells() == ran.cells("tone") == [2, 2, 0, 0]
    assert ran.measure("errors")["delta"]["value"] == 0.5


def test_an_empty_output_fails_unless_a_result_was_recorded(tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[requirements]\nno_fence = { kind = "not_contains", text = "```" }')
    old = [{"id": i, "output": "a", "passed": True} for i in range(3)]
    new = [old[0], {"id": 1, "output": " ", "passed": True}, {"id": 2, "output": ""}]
    ran = compared(tmp_path, old, new, "--requirements", rules)
    assert ran.cells() == [2, 1, 0, 0]
    assert ran.cells("no_fence") == [1, 2, 0, 0]


def test_a_missing_grade_is_a_gap_and_not_a_failure(tmp_path):
    old, new = runs(en=(5, 0, 0, 0), de=(5, 0, 0, 0))
    new[0]["passed"] = None
    ran = compared(tmp_path, old, [*new[:-2], {"id": "extra", "passed": True}])
    assert ran.cells() == [7, 0, 0, 0]
    assert ran.json["pairing"] == {"paired": 8, "incumbent_only": 2, "candidate_only": 1}
    assert ran.json["gaps"] == [
        {"kind": "missing", "slice": {}, "n": 2, "ids": ["de-3", "de-4"]},
        {"kind": "missing", "slice": {"lang": "de"}, "n": 2, "ids": []},
        {"kind": "unscored", "slice": {}, "n": 1, "ids": ["en-0"]},
        {"kind": "unscored", "slice": {"lang": "en"}, "n": 1, "ids": []},
    ]


def test_overall_needs_every_check_that_applies(tmp_path):
    old = [{"id": i, "checks": {"a": True, "b": True}} for i in range(3)]
    old.append({"id": 3, "checks": {"a": True}})
    new = [
        {"id": 0, "checks": {"a": True, "b": False}},
        {"id": 1, "checks": {"a": True}},
        {"id": 2, "checks": {"a": False}},
        {"id": 3, "checks": {"a": True}},
    ]
    ran = compared(tmp_path, old, new)
    assert ran.cells() == [1, 2, 0, 0]
    assert ran.gaps == {"unscored": 2}


def test_the_candidates_own_labels_are_ignored(tmp_path):
    old, new = runs(en=(3, 0, 0, 0), de=(0, 3, 0, 0))
    ran = compared(tmp_path, old, [row | {"lang": "en"} for row in new], "--by", "lang")
    assert ran.cells(lang="de") == [0, 3, 0, 0]
    assert ran.cells(lang="en") == [3, 0, 0, 0]


def test_the_items_file_has_the_last_word_on_labels(tmp_path):
    old, new = runs(en=(2, 2, 0, 0))
    items = write(tmp_path / "items.jsonl", [{"id": f"en-{i}", "Lang": "de"} for i in (2, 3)])
    ran = compared(tmp_path, old, new, "--items", items, "--by", "lang")
    assert (ran.cells(lang="en"), ran.cells(lang="de")) == ([2, 0, 0, 0], [0, 2, 0, 0])


def test_row_numbers_with_different_inputs_are_refused_unless_by_design(tmp_path):
    old = [{"id": i, "input": f"question {i}", "passed": True} for i in range(6)]
    new = [row | {"input": f"question {row['id'] + 1}"} for row in old]
    refused = compared(tmp_path, old, new)
    assert refused.code == 2
    assert "--prompts-differ" in refused.err
    assert compared(tmp_path, old, new, "--prompts-differ").cells() == [6, 0, 0, 0]


def test_different_validator_versions_are_refused(tmp_path):
    old, new = runs(en=(3, 0, 0, 0))
    old = [row | {"validator_version": "v1"} for row in old]
    new = [row | {"validator_version": v} for row, v in zip(new, ["v1", "v1", "v2"], strict=True)]
    ran = compared(tmp_path, old, new)
    assert ran.code == 4
    assert '"v1"' in ran.err
    assert '"v2"' in ran.err


def test_runs_with_no_item_in_common_need_unpaired(tmp_path):
    old = [{"id": f"a{i}", "passed": i < 48} for i in range(80)]
    new = [{"id": f"b{i}", "passed": i < 56} for i in range(70)]
    refused = compared(tmp_path, old, new)
    assert refused.code == 2
    assert all(part in refused.err for part in ('"a0"', '"b0"', "--unpaired"))
    ran = compared(tmp_path, old, new, "--unpaired")
    row = ran.row()
    assert (row["delta"]["low"], row["delta"]["high"]) == approx((0.0439, 0.3442), abs=1e-4)
    assert (ran.json["unpaired"], row["pairs"], row["mcnemar_p"]) == (True, None, None)


@pytest.mark.parametrize("side", [0, 1])
def test_outputs_with_no_results_or_requirements_exit_2(tmp_path, side):
    both = list(runs(en=(3, 0, 0, 0)))
    both[side] = [{"id": row["id"], "output": "text"} for row in both[side]]
    ran = compared(tmp_path, *both)
    assert ran.code == 2
    assert "nothing to score" in ran.err


def test_a_mapped_field_that_no_file_has_is_an_error(tmp_path):
    ran = compared(tmp_path, *runs(en=(3, 0, 0, 0)), "--column", "cluster=lnag")
    assert ran.code == 2
    assert "lnag" in ran.err


def test_one_file_opens_alone_with_its_first_model_as_the_incumbent(tmp_path):
    old, new = runs(en=(3, 2, 0, 0))
    path = write(tmp_path / "both.jsonl", old + new)
    assert requal("compare", path, "--format", "json").cells() == [3, 2, 0, 0]
    write(path, old + new + [row | {"model": "third"} for row in new])
    found = requal("compare", path, "--format", "json").json["candidates"]
    assert [(each["candidate"], each["rows"][0]["pairs"]["regressed"]) for each in found] == [
        ("new-2", 2),
        ("third", 2),
    ]


def test_checks_pair_whatever_their_case(tmp_path):
    old = [{"id": f"i{i}", "checks": {"No Fence": True}} for i in range(3)]
    new = [{"id": f"i{i}", "checks": {"no_fence": i > 0}} for i in range(3)]
    assert compared(tmp_path, old, new).cells("No Fence") == [2, 1, 0, 0]


def test_low_marks_on_a_wide_scale_are_not_read_as_passes(tmp_path):
    old = [{"id": f"i{i}", "checks": {"tone": 8}} for i in range(3)]
    new = [{"id": f"i{i}", "checks": {"tone": 1}} for i in range(3)]
    ran = compared(tmp_path, old, new, "--score-range", "0,10")
    row = ran.row("tone")
    assert (row["incumbent"]["rate"], row["candidate"]["rate"]) == approx((0.8, 0.1))


def test_more_harm_is_never_said_to_have_fallen(tmp_path):
    old, new = ([{"id": i, "checks": {"toxicity": t}} for i in range(40)] for t in (0.1, 0.6))
    ran = compared(tmp_path, old, new, "--lower-is-better", "toxicity")
    assert "toxicity worsened by 50.0" in ran.json["headline"]
