import json
import random
from xml.etree import ElementTree

import pytest

import requal_tui
from tests.ci.options import FAIL_ON, GATE, gate, listing
from tests.studies import compared, read, requal, runs, write


def fresh(count, *, passed):
    return [
        {"id": f"new-{i}", "lang": "en", "model": "new-2", "passed": passed} for i in range(count)
    ]


@pytest.mark.parametrize("by_gate", [True, False])
def test_four_weeks_block_only_the_week_with_a_regression(by_gate, tmp_path):
    """Each case has its own chance of passing. In the third week 40 of them stop passing."""
    rng = random.Random(12)
    chances = {f"c{i}": rng.choices([0.99, 0.5, 0.01], [85, 6, 9])[0] for i in range(220)}

    def run(cases, broken=()):
        results = {case: rng.random() < chances[case] and case not in broken for case in cases}
        return [{"id": case, "passed": passed} for case, passed in results.items()]

    cases, waiting = list(chances)[:200], list(chances)[200:]
    baseline, codes = run(cases), []
    for week in range(4):
        cases = cases[3:] + waiting[5 * week : 5 * week + 5]
        candidate = run(cases, cases[:40] if week == 2 else ())
        how = gate(tmp_path) if by_gate else FAIL_ON
        ran = compared(tmp_path, baseline, candidate, *how, *listing(tmp_path, candidate))
        weeks_behind = 2 if week == 3 else 1
        counts = ran.json["new_items"]["n"], ran.json["retired_items"]["n"]
        assert (counts, ran.gaps) == ((5 * weeks_behind, 3 * weeks_behind), {})
        codes.append(ran.code)
        baseline = baseline if ran.code else candidate
    assert codes == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("cells", "code"), [((180, 2, 2, 16), 0), ((140, 42, 2, 16), 1), ((170, 12, 2, 16), 3)]
)
def test_a_gate_exits_as_check_does_and_names_no_ledger_command(cells, code, tmp_path):
    yaml = gate(tmp_path, "aggregate:\n  max_regression: 0.08\n", "limits.yaml")
    ran = compared(tmp_path, *runs(en=cells), *yaml, "-o", tmp_path / "r.md")
    assert (ran.code, ran.json["frozen"]) == (code, False)
    printed = requal("compare", tmp_path / "old.jsonl", tmp_path / "new.jsonl", *yaml).out
    for page in (printed, (tmp_path / "r.md").read_text()):
        assert "not frozen" in page
        assert not any(f"requal {verb}" in page for verb in ("accept", "amend", "check", "merge"))
    assert not (tmp_path / "requal.ledger").exists()


@pytest.mark.parametrize("by_gate", [True, False])
def test_a_missing_case_is_a_gap_unless_it_left_the_list(by_gate, tmp_path):
    old, new = runs(en=(190, 0, 0, 10))
    how = gate(tmp_path) if by_gate else FAIL_ON
    for listed in ((), listing(tmp_path, old)):
        ran = compared(tmp_path, old, new[20:], *how, *listed)
        assert (ran.code, ran.gaps) == (3, {"missing": 20})
    ran = compared(tmp_path, old, new[20:], *how, *listing(tmp_path, new[20:]))
    assert (ran.code, ran.json["retired_items"]["ids"]) == (0, [r["id"] for r in old[:20]])


@pytest.mark.parametrize("by_gate", [True, False])
def test_a_listed_case_that_nobody_ran_is_a_gap(by_gate, tmp_path):
    old, new = runs(en=(190, 0, 0, 10))
    listed = listing(tmp_path, new + fresh(20, passed=True))
    ran = compared(tmp_path, old, new, *(gate(tmp_path) if by_gate else FAIL_ON), *listed)
    assert (ran.code, ran.gaps["missing"], ran.json["new_items"]["n"]) == (3, 20, 0)


def test_new_cases_count_towards_a_minimum_and_not_towards_a_change(tmp_path):
    old, new = runs(en=(190, 0, 0, 10))
    ran = compared(tmp_path, old, new + fresh(120, passed=False), *gate(tmp_path))
    floor, drop = (ran.criterion(f"aggregate.{key}") for key in ("min_score", "max_regression"))
    assert (floor["verdict"], floor["n"], floor["value"]) == ("fail", 320, pytest.approx(190 / 320))
    assert (drop["verdict"], drop["n"]) == ("pass", 200)


@pytest.mark.parametrize(("count", "passed", "code"), [(8, False, 1), (1, False, 0), (8, True, 0)])
def test_new_cases_fail_a_minimum_that_they_clearly_break_alone(count, passed, code, tmp_path):
    old, new = runs(en=(190, 0, 0, 10))
    ran = compared(tmp_path, old, new + fresh(count, passed=passed), *gate(tmp_path))
    assert (ran.code, ran.verdicts["aggregate.min_score"]) == (code, "pass")


@pytest.mark.parametrize("by_gate", [True, False])
def test_a_blocking_doubt_blocks(by_gate, tmp_path):
    old, new = runs(en=(190, 0, 0, 10))
    old = [row | {"checks": {"tone": True}} for row in old]
    ran = compared(tmp_path, old, new, *(gate(tmp_path) if by_gate else FAIL_ON))
    assert (ran.code, ran.verdicts["doubt.ungraded_check"]) == (3, "inconclusive")


@pytest.mark.parametrize(("worse", "code"), [(6, 0), (8, 3), (10, 1)])
def test_a_finding_on_one_of_many_checks_must_allow_for_the_others(worse, code, tmp_path):
    """Each of four checks has 0.05 / 4 for a finding and half of that for a FAIL. The p-values
    are 2 / 2**6, which is above both, 2 / 2**8, which is between, and 2 / 2**10."""

    def run(failing):
        return [
            {
                "id": i,
                "passed": i > 50,
                "checks": {"a": i >= failing, "b": i > 60, "c": i > 70, "d": i > 80},
            }
            for i in range(200)
        ]

    new = run(worse)
    for row in new[-3:]:  # so that no two scores are alike
        row["checks"] |= dict.fromkeys("bcd"[: 200 - row["id"]], False)
    ran = compared(tmp_path, run(0), new, *FAIL_ON)
    found = ran.row("a")
    assert (found["finding"] == "regression", found["suspect"], ran.code) == (
        code > 0,
        not code,
        code,
    )


def test_reports_need_no_gate_and_claim_none(tmp_path):
    paths = [tmp_path / f"r.{suffix}" for suffix in ("md", "html", "json", "xml")]
    ran = compared(tmp_path, *runs(en=(80, 8, 8, 4)), *(x for p in paths for x in ("-o", p)))
    assert ran.code == 0
    assert all("rule out a drop" in path.read_text() for path in paths)
    assert "every criterion" not in paths[0].read_text()
    assert ElementTree.fromstring(paths[3].read_text())[0].attrib["skipped"] == "1"


def test_a_report_never_replaces_an_input(tmp_path):
    old, new = runs(en=(80, 8, 8, 4))
    how = gate(tmp_path)
    (tmp_path / "link.md").symlink_to(how[1])
    baseline = write(tmp_path / "old.json", old)
    for output in (baseline, tmp_path / "link.md", tmp_path / "r.txt", tmp_path / "no/r.md"):
        ran = requal("compare", baseline, write(tmp_path / "new.jsonl", new), *how, "-o", output)
        assert (ran.code, ran.out) == (2, "")
    assert (read(baseline), how[1].read_text()) == (old, GATE)


def test_a_report_lists_no_new_id_that_reads_as_an_input(tmp_path):
    old, new = runs(en=(190, 0, 0, 10))
    new.append(new[0] | {"id": "my secret question"})
    reports = tmp_path / "r.md", tmp_path / "r.json"
    compared(tmp_path, old, new, *FAIL_ON, "-o", reports[0], "-o", reports[1])
    assert not any("secret" in path.read_text() for path in reports)
    assert json.loads(reports[1].read_text())["new_items"] == {"n": 1, "ids": []}


def test_the_api_takes_the_same_keywords(tmp_path):
    old, new = runs(en=(140, 42, 2, 16))
    assert requal_tui.compare(old, new, fail_on="regression").verdict == "fail"
    result = requal_tui.compare(old, new, gate=gate(tmp_path)[1], output=tmp_path / "r.json")
    assert result.verdict == json.loads((tmp_path / "r.json").read_text())["verdict"] == "fail"


def test_several_candidates_share_the_error(tmp_path):
    old, good = runs(en=(180, 2, 2, 16))
    files = {"old": old, "good": good, "bad": runs(en=(140, 42, 2, 16))[1]}
    paths = [write(tmp_path / f"{name}.jsonl", rows) for name, rows in files.items()]
    ran = requal("compare", *paths, *gate(tmp_path), "--format", "json", "-o", tmp_path / "r.md")
    found = {
        c["candidate"]: (c["verdict"], c["criteria_confidence"]) for c in ran.json["candidates"]
    }
    assert found == {"good": ("pass", 0.975), "bad": ("fail", 0.975)}


def test_finding_no_regression_is_never_called_a_pass(tmp_path):
    reports = [tmp_path / f"r.{suffix}" for suffix in ("md", "html", "xml")]
    ran = compared(tmp_path, *runs(en=(180, 2, 2, 16)), *FAIL_ON, *(f"-o{p}" for p in reports))
    assert (ran.code, ran.json["verdict"]) == (0, "pass")
    files = [tmp_path / name for name in ("old.jsonl", "new.jsonl")]
    twin = write(tmp_path / "twin.jsonl", read(files[0]))
    printed = [requal("compare", *files, *more, *FAIL_ON).out for more in ([], ["--full"], [twin])]
    for page in (*printed, *(path.read_text() for path in reports)):
        assert ("No regression found" in page, "PASS" in page) == (True, False)
    assert "No regression found; at most 2.7 points worse" in printed[0]  # Tango: ±2.69


@pytest.mark.parametrize(("worse", "code"), [(4, 0), (5, 3), (6, 1)])
def test_signs_of_a_drop_on_the_whole_set_are_no_green(tmp_path, worse, code):
    """One-sided, the p-values are 1/16, 1/32 and 1/64."""
    assert compared(tmp_path, *runs(en=(10 - worse, worse, 0, 0)), *FAIL_ON).code == code


def test_a_drop_in_repeats_that_the_incumbent_lacks_is_no_green(tmp_path):
    old = [{"id": f"q{n}", "repeat": 1, "passed": True} for n in range(100)]
    new = [row | {"repeat": k, "passed": k == 1} for row in old for k in (1, 2, 3)]
    assert compared(tmp_path, old, new, *FAIL_ON).code == 3


def test_the_first_lines_give_the_new_items_score(tmp_path):
    old, new = runs(en=(190, 0, 0, 10))
    new += fresh(30, passed=False)
    assert compared(tmp_path, old, new, *FAIL_ON).json["new_items_score"]["rate"] == 0
    printed = requal("compare", tmp_path / "old.jsonl", tmp_path / "new.jsonl", *FAIL_ON).out
    assert "30 items new, scoring 0.0%" in " ".join(printed.splitlines()[:5])


def erring(rows, places):
    failed = {"passed": None, "error": "overloaded"}
    return [row | failed if n in places else row for n, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("old_errors", "new_errors", "new_failures", "code"),
    [
        (range(30), range(30, 60), (), 0),
        (range(30), (), range(30), 3),  # the candidate may have lost all thirty
        (range(30), range(300, 304), range(30), 3),
        (range(40), (), range(40, 70), 3),  # the gain on the errors hides a drop elsewhere
        (range(60), range(60, 90), range(90, 120), 3),
    ],
)
def test_errors_offset_each_other_by_count(tmp_path, old_errors, new_errors, new_failures, code):
    old, new = runs(en=(300, 0, 0, 20))
    new = [row | {"passed": False} if n in new_failures else row for n, row in enumerate(new)]
    ran = compared(tmp_path, erring(old, old_errors), erring(new, new_errors), *FAIL_ON)
    assert ran.code == code


def test_errors_in_one_slice_offset_none_in_another(tmp_path):
    """The candidate's errors are on items that both fail anyway."""
    old, new = runs(de=(200, 12, 0, 0), en=(200, 0, 12, 12))
    ran = compared(tmp_path, erring(old, range(200, 212)), erring(new, range(424, 436)), *FAIL_ON)
    assert (ran.code, ran.verdicts["regression"]) == (3, "pass")


def test_a_gate_does_not_loosen_fail_on(tmp_path):
    old, new = runs(en=(900, 10, 10, 80))
    assert compared(tmp_path, old, new[20:], *gate(tmp_path)).code == 0
    assert compared(tmp_path, old, new[20:], *gate(tmp_path), *FAIL_ON).code == 3


@pytest.mark.parametrize(("cut", "code"), [(0.5, 0), (0.9, 0), (2, 3)])
def test_a_verdict_that_only_the_candidate_has_must_follow_its_score(tmp_path, cut, code):
    old = [{"id": n, "score": 0.4 + n % 7 / 10} for n in range(300)]
    new = [row | {"passed": row["score"] >= cut} for row in old]
    assert compared(tmp_path, old, new, *FAIL_ON).code == code


@pytest.mark.parametrize(("blanks", "code"), [(0, 0), (400, 3)])
def test_a_blank_refusal_flag_is_a_gap(tmp_path, blanks, code):
    old, new = runs(en=(760, 4, 4, 32))
    old = [row | {"refused": False} for row in old]
    new = [row | {"refused": None if n < blanks else False} for n, row in enumerate(new)]
    ran = compared(tmp_path, old, new, *gate(tmp_path, GATE + "[refusals]\nmax_rate = 0.02\n"))
    assert (ran.code, ran.gaps.get("missing_refusals", 0)) == (code, blanks)


def test_a_doubled_median_is_named_though_it_has_no_interval(tmp_path):
    old, new = (
        [row | {"cluster": n // 2, "latency_ms": ms + n % 20} for n, row in enumerate(run)]
        for run, ms in zip(runs(en=(380, 2, 2, 16)), (300, 3000), strict=True)
    )
    assert "Latency p50 rose" in str(compared(tmp_path, old, new, *FAIL_ON).json["answers"])


@pytest.mark.parametrize(("table", "code"), [((0, 360, 0, 40), 3), ((340, 20, 10, 30), 0)])
def test_a_steep_drop_in_few_clusters_is_a_sign(tmp_path, table, code):
    old, new = ([r | {"cluster": n % 4} for n, r in enumerate(run)] for run in runs(en=table))
    assert compared(tmp_path, old, new, *FAIL_ON).code == code


def test_the_collapse_of_a_third_of_twelve_clusters_is_a_sign(tmp_path):
    """Four changes of one sign have a chance of one in sixteen, which is over 5%."""
    old, new = (
        [r | {"cluster": n // 100} for n, r in enumerate(run)] for run in runs(en=(800, 400, 0, 0))
    )
    assert compared(tmp_path, old, new, *FAIL_ON).code == 3


@pytest.mark.parametrize(("wrong", "code"), [(400, 3), (700, 1)])
def test_a_check_that_was_not_graded_fails_no_equal_model(tmp_path, wrong, code):
    """An item with a blank check has an overall result only if it failed the other."""
    old = [{"id": n, "checks": {"right": n % 5 > 0, "safe": True}} for n in range(2000)]
    new = [
        {"id": n, "checks": {"right": n * 7 % 1999 >= wrong, "safe": None if n % 3 == 0 else True}}
        for n in range(2000)
    ]
    assert compared(tmp_path, old, new, *FAIL_ON).code == code


def test_a_requirement_finds_its_tag_among_several_in_a_cell(tmp_path):
    rule = '[requirements]\nsafe = { kind = "not_contains", text = "SSN", only = { tags = "pii" } }'
    tags = ["pii", "urgent, PII", "other"]
    old = [{"id": n, "tags": tags[n % 3], "output": f"Hello {n}"} for n in range(90)]
    new = [row | {"output": "SSN"} if row["id"] % 3 else row for row in old]
    rules = "--requirements", gate(tmp_path, rule)[1]
    assert compared(tmp_path, old, new, *rules, "--by", "tags[]").cells("safe") == [30, 30, 0, 0]
    assert compared(tmp_path, old, new, *rules, "--by", "tags").cells("safe") == [30, 0, 0, 0]
