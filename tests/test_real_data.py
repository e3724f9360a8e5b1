"""Public results and the eval tools' own files, as published, through the command line."""

import json

import pytest
from pytest import approx

from tests.shared_data import SHARED, needs_shared
from tests.studies import check, requal

pytestmark = needs_shared
PUBLIC, HARNESS = SHARED / "data/public", SHARED / "data/harness"
CELLS = ("both", "regressed", "fixed", "neither")


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def cells(counts):
    return [counts[cell] for cell in CELLS]


def pair(name, family):
    file = next((PUBLIC / name).glob("*.csv"))
    return [f"{file}::{model}" for model in expected(PUBLIC / name)["pairs"][family].values()]


def rules(folder, line):
    (folder / "rules.toml").write_text(f"[requirements]\n{line}\n")
    return "--requirements", folder / "rules.toml"


def paper_rule(folder):
    pattern = expected(PUBLIC / "llmdrift-primes")["rules"]["paper"]["regex"]
    return rules(
        folder, f"paper = {{ kind = 'equals_expected', extract = '{pattern}', ignore_case = true }}"
    )


@pytest.mark.parametrize("family", ["gpt-3.5", "gpt-4"])
def test_the_prime_number_counts_match(tmp_path, family):
    counts = expected(PUBLIC / "llmdrift-primes")["rules"]["paper"]["results"][family]
    ran = requal(
        "compare", *pair("llmdrift-primes", family), *paper_rule(tmp_path), "--format", "json"
    )
    assert ran.json["by"] == ["dataset"]
    assert ran.cells() == cells(counts["overall"])
    for name, table in counts["by_dataset"].items():
        assert ran.cells(dataset=name) == cells(table)
        assert ran.row(dataset=name)["mcnemar_p"] == approx(
            table["mcnemar_exact_p"], rel=1e-3, abs=0
        )


def test_a_rising_total_still_fails_on_composite_numbers(tmp_path):
    old, new = pair("llmdrift-primes", "gpt-3.5")
    study = tmp_path / "study"
    assert (
        requal("init", study, "--incumbent", old, "--candidate", new, *paper_rule(tmp_path)).code
        == 0
    )
    assert check(study).code == 4
    assert requal("freeze", study, "--signer", "release-owner").code == 0
    ran = check(study)
    assert (ran.code, ran.verdicts["aggregate.max_regression"]) == (1, "pass")
    composite = ran.criterion("per_slice.composite.max_regression")
    assert (composite["verdict"], composite["value"]) == ("fail", approx(-0.188))


@pytest.mark.parametrize("family", ["gpt-3.5", "gpt-4"])
def test_the_code_fence_counts_match(tmp_path, family):
    counts = {
        name: cells(rule["results"][family]["overall"])
        for name, rule in expected(PUBLIC / "llmdrift-code-fences")["rules"].items()
    }
    command = ("compare", *pair("llmdrift-code-fences", family), "--format", "json")
    no_fence = rules(tmp_path, "no_fence = { kind = 'not_contains', text = '```' }")
    ran = requal(*command, "--column", "passed=Directly Usable", *no_fence)
    assert (ran.cells(), ran.cells("no_fence")) == (
        counts["directly_usable"],
        counts["no_code_fence"],
    )
    cleaned = requal(*command, "--pass-when", "Clean_Code_Submit ~ Accepted")
    assert cleaned.cells() == counts["accepted_after_cleaning"]


@pytest.mark.parametrize(
    "options",
    [
        (),
        ("--column", "cluster=pair_id"),
        ("--by", "question_type", "--by", "question_type*variant"),
    ],
)
def test_a_version_change_with_no_finding_has_none(options):
    folder = PUBLIC / "epoch-bench"
    means = expected(folder)["rules"]["score"]["results"]
    ran = requal(
        "compare", folder / "gpt-4o.json", folder / "gpt-4.1.json", *options, "--format", "json"
    )
    assert {row["finding"] for row in ran.json["rows"]} == {"inconclusive"}
    slices = [({}, means["overall"])]
    slices += [
        ({"question_type": name}, found) for name, found in means["by_question_type"].items()
    ]
    for piece, found in slices:
        row = ran.row(**piece)
        assert (row["n"], row["incumbent"]["rate"], row["candidate"]["rate"]) == approx(
            (found["n"], found["incumbent_mean"], found["candidate_mean"]), abs=1e-6
        )
        assert (row["pairs"]["regressed"], row["pairs"]["fixed"]) == (
            found["lower"],
            found["higher"],
        )


@pytest.mark.parametrize(
    "tool", ["anthropic-batch", "inspect", "lm-eval", "openai-batch", "promptfoo", "pydantic-evals"]
)
def test_each_tools_files_give_its_counts(tool):
    folder = HARNESS / tool
    for case in expected(folder)["comparisons"]:
        items = ("--items", folder / case["items"]) if case["items"] else ()
        files = folder / case["old"], folder / case["new"]
        ran = requal("compare", *files, *items, "--by", case["by"], "--format", "json")
        requirement = case["check"] or "overall"
        if "repeats" in case:
            row = ran.row(requirement)
            found = row["n"], row["incumbent"]["rate"], row["candidate"]["rate"]
            assert found == approx((case["n"], case["old_mean"], case["new_mean"]), abs=1e-6)
            continue
        assert ran.cells(requirement) == cells(case), case["name"]
        assert {
            name: ran.cells(requirement, **{case["by"]: name}) for name in case["slices"]
        } == case["slices"]
        pairing = ran.json["pairing"]
        assert [pairing[side] == case[side] for side in ("incumbent_only", "candidate_only")] == [
            True,
            True,
        ]
