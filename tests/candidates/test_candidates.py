import json
from xml.etree import ElementTree

import pytest
from scipy.stats import binom

import requal_tui
from requal_tui.candidates.lineup import unbeaten
from requal_tui.candidates.naming import named
from requal_tui.runs import read_run
from requal_tui.study import comparing, suite
from tests.candidates.runs import OLD_FAILS, frozen_study, run, saved, usual
from tests.shared_data import SHARED, needs_shared
from tests.studies import check, requal, write


def compared(folder, runs, *options):
    return requal("compare", *saved(folder, runs), *options, "--format", "json").json


def by_name(document, key):
    return {each["candidate"]: each[key] for each in document["candidates"]}


def test_each_candidate_is_as_it_is_alone_and_the_cheapest_of_the_best_is_recommended(tmp_path):
    found = compared(tmp_path, usual())
    assert (found["recommended"], found["contenders"]) == ("thrifty", ["dear", "thrifty"])
    assert found["verdict"] is None and "not a pass" in found["headline"]
    files = tmp_path / "old.jsonl", tmp_path / "broken.jsonl"
    alone = requal("compare", *files, "--format", "json").json
    del alone["format"]
    assert found["candidates"][2] == alone | {"candidate": "broken"}


def test_a_slice_that_a_candidate_did_not_run_has_no_change_in_the_grid(tmp_path):
    old = run("old", OLD_FAILS)
    runs = {"old": old, "same": run("same", OLD_FAILS), "german": run("german", OLD_FAILS)[::2]}
    lines = [line.split() for line in requal("compare", *saved(tmp_path, runs)).out.splitlines()]
    assert ["en", "0.0", "–"] in lines and ["de", "0.0", "0.0"] in lines


@pytest.mark.parametrize(("losses", "stays"), [(16, True), (17, False)])
def test_the_sign_test_drops_a_contender_at_a_level_shared_by_its_rivals(tmp_path, losses, stays):
    runs = {
        "old": run("old", OLD_FAILS),
        "best": run("best", range(5)),
        "twin": run("twin", range(5)),
        "near": run("near", range(5, 5 + losses)),
    }
    tail = binom.cdf(5, 5 + losses, 0.5)  # 0.0133 and 0.0085
    assert ("near" in compared(tmp_path, runs)["contenders"]) == (tail > 0.025 / 2) == stays


@needs_shared
def test_contenders_match_the_reference_values():
    vectors = json.loads((SHARED / "reference/further_values.json").read_text())["vectors"]
    for vector in (v for v in vectors if v["function"] == "contenders"):
        beats = dict(enumerate(vector["args"]["beats"]))
        behind = {
            (i, j): binom.cdf(beats[i][j], beats[i][j] + beats[j][i], 0.5)
            for i in beats
            for j in beats
        }
        assert list(unbeaten(list(beats), behind)) == vector["value"]


def test_with_no_gate_a_regression_or_missing_items_bar_a_recommendation(tmp_path):
    runs = {
        "old": run("old", range(1, 200, 2)),
        "lopsided": run("lopsided", range(0, 40, 2)),  # far better in all, and worse in German
        "partial": run("partial", (), items=300),
    }
    found = compared(tmp_path, runs)
    assert by_name(found, "rows")["lopsided"][0]["finding"] == "improvement"
    assert found["recommended"] is None and found["headline"].startswith("None will do")


def test_a_file_of_many_models_gives_every_other_model_and_each_run_is_read_once(
    tmp_path, monkeypatch
):
    read = []
    for module in (suite, comparing):
        monkeypatch.setattr(
            module, "read_run", lambda *a, **k: read.append(a[0]) or read_run(*a, **k)
        )
    file = write(tmp_path / "all.jsonl", [row for rows in usual().values() for row in rows])
    found = requal("compare", file, "--format", "json").json
    assert list(by_name(found, "rows")) == ["dear", "thrifty", "broken"]
    assert read == [f"{file}::{model}" for model in usual()]
    brief = " ".join(requal(f"{file}::DEAR", file).out.split())
    assert "Can we switch? Recommended: thrifty" in brief and "Score against cost" not in brief
    ran = requal(f"{file}::DEAR", file, "--full")
    assert ran.out.startswith("dear → 3 candidates") and "Score against cost" in ran.out
    assert "given twice" in requal("compare", f"{file}::old", file, f"{file}::dear").err


def test_a_file_of_several_models_gives_the_same_answer_in_any_order(tmp_path):
    rows = [row for rows in usual().values() for row in rows]
    for order in (rows, rows[::-1]):
        file = write(tmp_path / "all.jsonl", order)
        found = by_name(requal("compare", f"{file}::old", file, "--format", "json").json, "rows")
        assert found["broken"][0]["candidate"]["passes"] == 300


def test_with_an_unfrozen_gate_the_candidates_share_the_level(tmp_path):
    (tmp_path / "gate.toml").write_text("looks = 1\n[aggregate]\nmax_regression = 0.03\n")
    found = compared(tmp_path, usual(), "--gate", tmp_path / "gate.toml", "-o", tmp_path / "c.md")
    assert by_name(found, "verdict") == {"dear": "pass", "thrifty": "pass", "broken": "fail"}
    assert by_name(found, "criteria_confidence")["dear"] == pytest.approx(1 - 0.05 / 3)
    assert "not frozen" in found["headline"]
    assert "Recommended: thrifty" in (tmp_path / "c.md").read_text()


def test_names_are_distinct_and_none_changes_how_its_run_is_judged():
    assert list(named(["a/x.csv", "b/x.csv", "b/y.csv"])) == ["a/x.csv", "b/x.csv", "b/y.csv"]
    names = named(["items.csv", "retuned.csv", "candidate.csv", "small.jsonl.gz"])
    assert list(names) == ["run-of-items", "run-of-retuned", "run-of-candidate", "small"]


def test_the_api_takes_several_runs_in_memory_paired_or_not():
    lineup = requal_tui.compare(*usual().values())
    assert (lineup.recommended, lineup.verdict) == ("candidate_2", None)
    whole = lineup.to_polars().filter(slice="all")
    assert whole["candidate"].to_list() == pytest.approx([384 / 400, 382 / 400, 300 / 400])
    with pytest.raises(AssertionError, match="no candidate has passed"):
        lineup.assert_passes()
    unpaired = requal_tui.compare(*usual().values(), unpaired=True)
    assert unpaired.contenders == ("candidate_1", "candidate_2")


def test_a_study_of_several_judges_all_and_recommends_only_what_passed(tmp_path):
    runs = usual() | {"dear": run("dear", (), 0.05)}
    gate = "[aggregate]\nmax_regression = 0.03\n[cost]\nmax_increase_per_request = 0.1\n"
    ran = check(frozen_study(tmp_path, runs, gate))
    assert by_name(ran.json, "verdict") == {"dear": "fail", "thrifty": "pass", "broken": "fail"}
    assert (ran.code, ran.json["recommended"], ran.json["contenders"]) == (0, "thrifty", ["dear"])
    study = requal_tui.Study(tmp_path)
    assert study.check(all_candidates=True).to_dict() == ran.json
    assert check(tmp_path, "--all-candidates", "--candidate", "dear").code == 2

    outputs = [tmp_path / f"report.{suffix}" for suffix in ("md", "html", "json", "xml")]
    assert study.report(outputs).to_dict()["recommended"] == "thrifty"
    markdown, html, document, junit = (path.read_text() for path in outputs)
    for page in (markdown, html):
        assert "Recommended: thrifty, because it is the only one to pass the gate." in page
        places = [page.index(said) for said in ("Criteria", "Annex: dear", "dear: Criteria")]
        assert places == sorted(places)
        assert "broken: Criteria" in page
    assert all("next_steps" in each for each in json.loads(document)["candidates"])
    suites = ElementTree.fromstring(junit)
    assert (len(suites), suites.get("failures"), suites.find(".//failure")) == (4, "0", None)


@pytest.mark.parametrize(("fails", "code"), [(range(20, 62), 3), (range(120), 1)])
def test_with_no_pass_nothing_is_recommended_and_the_exit_code_is_not_0(tmp_path, fails, code):
    runs = usual() | {"dear": run("dear", fails, 0.009)}
    frozen_study(tmp_path, runs)
    (tmp_path / "thrifty.jsonl").unlink()
    ran = check(tmp_path, "--all-candidates")
    assert (ran.code, ran.json["recommended"], ran.json["absent"]) == (code, None, ["thrifty"])
    assert requal("report", tmp_path, "-o", tmp_path / "junit.xml").code == code
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite/testcase/failure") is not None


@needs_shared
def test_four_real_models_reach_a_document_in_three_commands(tmp_path):
    folder = SHARED / "data/public/llmdrift-primes"
    paper = json.loads((folder / "expected.json").read_text())["rules"]["paper"]
    rules, study, file = tmp_path / "rules.toml", tmp_path / "study", folder / "PRIME_FULL_EVAL.csv"
    rules.write_text(
        f"[requirements.paper]\nkind = 'equals_expected'\nextract = '{paper['regex']}'\n"
        "ignore_case = true\n"
    )
    runs = "--incumbent", f"{file}::openaichat/gpt-4-0314", "--candidate", file
    reading = "--requirements", rules, "--column", "latency_s=latency"
    assert requal("init", study, *runs, *reading).code == 0
    assert requal("freeze", study, "--signer", "release-owner").code == 0
    outputs = tmp_path / "choice.md", tmp_path / "choice.json"
    assert requal("report", study, "-o", outputs[0], "-o", outputs[1]).code == 1

    counts = {family: found["overall"] for family, found in paper["results"].items()}
    expected = {
        "openaichat/gpt-3.5-turbo-0301": counts["gpt-3.5"]["incumbent_pass"],
        "openaichat/gpt-3.5-turbo-0613": counts["gpt-3.5"]["candidate_pass"],
        "openaichat/gpt-4-0613": counts["gpt-4"]["candidate_pass"],
    }
    found = json.loads(outputs[1].read_text())
    passes = {name: rows[0]["candidate"]["passes"] for name, rows in by_name(found, "rows").items()}
    assert passes == expected
    assert found["contenders"] == ["openaichat/gpt-3.5-turbo-0613"]
    page = outputs[0].read_text()
    assert "None will do: every candidate fails." in page
    assert page.count("## Annex: ") == len(expected) - 1
