import json
import random
from xml.etree import ElementTree

import pytest

import requal_tui
from tests.agents.episodes import openai
from tests.studies import compared, read, requal, runs, write

GATE = "[aggregate]\nmax_regression = 0.08\nmin_score = 0.7\n"
FAIL_ON = ("--fail-on", "regression")


def gate(folder, text=GATE, name="limits.toml"):
    (folder / name).write_text(text)
    return "--gate", folder / name


def listing(folder, rows):
    return "--items", write(folder / "cases.jsonl", [{"id": row["id"]} for row in rows])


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


def test_items_that_both_runs_ran_are_not_retired(tmp_path):
    old, new = runs(en=(150, 40, 2, 8))
    ran = compared(tmp_path, old, new, *FAIL_ON, *listing(tmp_path, old[:10]))
    assert (ran.code, ran.row()["n"], ran.json["retired_items"]["n"]) == (1, 200, 0)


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


def test_new_items_count_towards_a_ceiling(tmp_path):
    old, new = runs(en=(380, 2, 2, 16))
    failed = [{"id": f"new-{n}", "lang": "en", "error": "timeout"} for n in range(400)]
    ceiling = gate(tmp_path, "[aggregate]\nmax_regression = 0.08\n[errors]\nmax_rate = 0.05\n")
    ran = compared(tmp_path, old, new + failed, *ceiling)
    assert (ran.code, ran.criterion("errors.max_rate")["value"]) == (1, 0.5)
    assert compared(tmp_path, old, new + failed, *gate(tmp_path)).code == 1


def sample(name, **slices):
    """Each slice is its items and its passes."""
    return [
        {"id": f"{name}-{lang}-{n}", "lang": lang, "passed": n < passes}
        for lang, (size, passes) in slices.items()
        for n in range(size)
    ]


@pytest.mark.parametrize(
    ("easy", "hard", "code"),
    [((120, 102), (40, 14), 1), ((120, 114), (40, 20), 0), ((40, 38), (360, 180), 0)],
)
def test_unpaired_runs_are_searched_at_the_incumbents_shares(tmp_path, easy, hard, code):
    def run(name, easy, hard):
        return sample(
            name, **{f"e{n}": easy for n in range(6)}, **{f"h{n}": hard for n in range(6)}
        )

    old, new = run("a", (40, 38), (120, 60)), run("b", easy, hard)
    ran = compared(tmp_path, old, new, "--unpaired", "--by", "lang", *FAIL_ON)
    assert ran.code == code
    # A quarter of the items fell 10 points, and the rest 15.
    assert ("fell 13.8 points when weighted" in str(ran.json["answers"])) == bool(code)


@pytest.mark.parametrize(
    ("olds", "news", "code"),
    [
        ({"en": (600, 570), "de": (300, 180)}, {"en": (600, 570)}, 3),
        ({"en": (600, 570)}, {"en": (600, 570), "fr": (300, 0)}, 1),
        (
            {"en": (600, 570), "de": (300, 150)},
            {"en": (900, 855), "de": (50, 25), "fr": (60, 0)},
            3,
        ),
        (
            {"en": (600, 570), "de": (300, 150), "xx": (1, 1)},
            {"en": (200, 190), "de": (600, 300)},
            0,
        ),
    ],
)
def test_a_slice_that_one_unpaired_run_lacks_bars_a_pass_unless_tiny(tmp_path, olds, news, code):
    old, new = sample("a", **olds), sample("b", **news)
    assert compared(tmp_path, old, new, "--unpaired", "--by", "lang", *FAIL_ON).code == code


def test_more_of_a_slow_and_hard_slice_is_no_harm(tmp_path):
    old = sample("a", en=(700, 665), de=(300, 150))
    new = sample("b", en=(300, 285), de=(700, 350))
    for n, row in enumerate(old + new):
        row["latency_ms"] = n % 40 + (3000 if row["lang"] == "de" else 300)
    since = "--since", write(tmp_path / "last.jsonl", sample("c", en=(700, 665), de=(300, 150)))
    for options in [], FAIL_ON, since:
        ran = compared(tmp_path, old, new, "--unpaired", "--by", "lang", *options)
        assert (ran.code, "score fell" in str(ran.json["answers"])) == (0, False)
        assert "atency" not in str(ran.json["answers"])


@pytest.mark.parametrize(
    ("factor", "code", "worse", "why"),
    [
        (3, 3, "Latency p50 rose from 330 ms to 990 ms when weighted.", "3.0 times as slow (de)"),
        (1.5, 0, "Latency p50 in de rose from 3.0 s to 4.5 s.", "50% slower"),
    ],
)
def test_a_slower_model_is_named_at_the_incumbents_shares(tmp_path, factor, code, worse, why):
    """Unweighted, the new median is the slow slice's, and nine times the old by that alone."""
    old = sample("a", en=(700, 665), de=(300, 150))
    new = sample("b", en=(300, 285), de=(700, 350))
    for rows, slower in (old, 1), (new, factor):
        for row in rows:
            row["latency_ms"] = slower * (3000 if row["lang"] == "de" else 330)
    ran = compared(tmp_path, old, new, "--unpaired", "--by", "lang", *FAIL_ON)
    median = next(row for row in ran.json["operational"] if row["metric"] == "latency_p50")
    assert (ran.code, median["candidate"]["value"]) == (code, 330 * factor)
    assert median["mix"] == "frozen shares"
    assert ran.json["answers"]["What got worse?"] == [worse]
    assert why in ran.json["answers"]["Why?"][0]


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


def test_an_axis_that_nobody_declared_does_not_weight_a_drop_away(tmp_path):
    def run(name, stubs):
        return sample(name, full=(5000 - stubs, 5000 - stubs), stub=(stubs, 0))

    old, new, limit = run("a", 250), run("b", 450), "[aggregate]\nmax_regression = 0.025\n"
    assert compared(tmp_path, old, new, "--unpaired", *gate(tmp_path, limit)).code == 3
    assert compared(tmp_path, old, new, "--unpaired", *FAIL_ON).code == 1
    for option, code in ("--ignore", 1), ("--by", 0):
        ran = compared(tmp_path, old, new, "--unpaired", option, "lang", *gate(tmp_path, limit))
        assert ran.code == code


@pytest.mark.parametrize(("table", "code"), [((30, 110, 0, 10), 1), ((140, 0, 0, 10), 0)])
def test_an_item_that_only_changed_its_id_is_paired(tmp_path, table, code):
    old, new = runs(en=(460, 3, 3, 34), de=table)
    for n, (before, after) in enumerate(zip(old, new, strict=True)):
        before["input"] = after["input"] = f"question {n}"
        after["id"] = after["id"].replace("de", "german")
    ran = compared(tmp_path, old, new, *listing(tmp_path, new), *FAIL_ON)
    assert (ran.code, ran.cells(lang="de")) == (code, list(table))


def test_a_check_that_only_new_items_have_blocks_nothing(tmp_path):
    old, new = runs(en=(460, 3, 3, 34))
    new += [
        {"id": f"n{n}", "lang": "en", "passed": True, "checks": {"cites": True}} for n in range(9)
    ]
    assert compared(tmp_path, old, new, *FAIL_ON).code == 0


def test_retiring_the_items_that_failed_fixes_nothing(tmp_path):
    old, last = runs(en=(400, 100, 3, 34))
    new = last[:400] + last[500:]
    since = "--since", write(tmp_path / "last.jsonl", last)
    ran = compared(tmp_path, old, new, *listing(tmp_path, new), *gate(tmp_path), *since)
    assert (ran.json["since"]["fixed"], ran.json["since"]["amended"]) == (
        [],
        ["aggregate.max_regression"],
    )


def test_a_check_that_only_new_items_have_counts_towards_a_minimum(tmp_path):
    old = [{"id": n, "checks": {"right": n % 20 > 0}} for n in range(600)]
    new = old + [{"id": n, "checks": {"right": True, "safe": False}} for n in range(600, 900)]
    ran = compared(tmp_path, old, new, *gate(tmp_path))
    assert (ran.code, ran.criterion("aggregate.min_score")["value"]) == (
        1,
        pytest.approx(570 / 900),
    )


def test_a_renamed_item_is_known_by_its_input_in_the_list(tmp_path):
    old = [{"id": f"a{n}", "input": f"question {n}", "passed": True} for n in range(300)]
    ids = [f"{'b' if n < 100 else 'a'}{n}" for n in range(300)]
    new = [{"id": name, "passed": name[0] == "a"} for name in ids]
    cases = [{"id": name, "input": row["input"]} for name, row in zip(ids, old, strict=True)]
    ran = compared(tmp_path, old, new, "--items", write(tmp_path / "c.jsonl", cases), *FAIL_ON)
    assert (ran.code, ran.cells()) == (1, [200, 100, 0, 0])


def test_a_requirement_finds_its_tag_among_several_in_a_cell(tmp_path):
    rule = '[requirements]\nsafe = { kind = "not_contains", text = "SSN", only = { tags = "pii" } }'
    tags = ["pii", "urgent, PII", "other"]
    old = [{"id": n, "tags": tags[n % 3], "output": f"Hello {n}"} for n in range(90)]
    new = [row | {"output": "SSN"} if row["id"] % 3 else row for row in old]
    rules = "--requirements", gate(tmp_path, rule)[1]
    assert compared(tmp_path, old, new, *rules, "--by", "tags[]").cells("safe") == [30, 30, 0, 0]
    assert compared(tmp_path, old, new, *rules, "--by", "tags").cells("safe") == [30, 0, 0, 0]


def test_calls_that_were_never_recorded_meet_no_rule_against_them(tmp_path):
    rule = '[requirements]\nsafe = { kind = "never_calls", tool = "delete" }'
    old = [{"id": n, "output": "Done", "tool_calls": [{"name": "look"}]} for n in range(90)]
    new = [row | {"tool_calls": None} for row in old]
    ran = compared(tmp_path, old, new, "--requirements", gate(tmp_path, rule)[1], *FAIL_ON)
    assert (ran.code, ran.doubts["unread_calls"]) == (3, "blocks")


@pytest.mark.parametrize("value", [0.0, 1.0])
def test_a_new_check_that_may_be_upside_down_gives_no_verdict(tmp_path, value):
    old = [{"id": n, "checks": {"right": n % 20 > 0}} for n in range(600)]
    new = old + [{"id": n, "checks": {"right": True, "toxicity": value}} for n in range(600, 900)]
    assert compared(tmp_path, old, new, *gate(tmp_path)).code in (2, 3)


def test_a_transcript_shows_that_no_call_was_made(tmp_path):
    rule = '[requirements]\nalone = { kind = "never_calls", tool = "look" }'
    old = [{"id": n, "messages": openai([("look", {}, "found")] * (n % 9 > 0))} for n in range(90)]
    new = [{"id": n, "messages": openai([])} for n in range(90)]
    ran = compared(tmp_path, old, new, "--requirements", gate(tmp_path, rule)[1], *FAIL_ON)
    assert ran.code == 0


ORDER = {"order": {"type": "integer"}}
SCHEMA = {"type": "object", "properties": ORDER}


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ({"parameters": SCHEMA}, '{"order": 2}', 0),
        ({"parameters": SCHEMA}, json.dumps('{"order": 2}'), 1),
        ({"parameters": SCHEMA}, '{"order": "x"}', 1),
        ({"parameters": ORDER}, '{"order": "x"}', 3),
        ({"inputSchema": {"json": SCHEMA}}, '{"order": "x"}', 3),
        ({"parameters": {"order": "integer"}}, '{"order": "x"}', 3),
        ({"parameters": {"type": "object", **ORDER}}, '{"order": "x"}', 3),
        ({"parameters": {"type": "object", "title": "Any"}}, '{"order": "x"}', 0),
        ({"args": ORDER}, '{"order": "x"}', 3),
        ({"description": "It takes anything."}, '{"order": "x"}', 0),
    ],
)
def test_a_tools_schema_checks_something(tmp_path, tool, arguments, code):
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "refund", **tool}]))
    rule = gate(tmp_path, '[requirements]\nfits = { kind = "tool_schema", tools = "tools.json" }')
    old, new = (
        [{"id": n, "tool_calls": [{"name": "refund", "arguments": given}]} for n in range(90)]
        for given in ('{"order": 1}', arguments)
    )
    assert compared(tmp_path, old, new, "--requirements", rule[1], *FAIL_ON).code == code


@pytest.mark.parametrize(
    ("called", "named", "code"),
    [
        ("drop_row", '"drop_row"', 1),
        ("DropRow", '"drop_row"', 3),
        ("mcp__db__drop_row", '"drop_row"', 3),
        ("drop_row", '"db.drop_row"', 3),
        ("db.drop_row", '["drop_row", "db.drop_row"]', 1),
        ("mcp__db__drop_row", '"db.drop_row"', 3),
        ("cache.drop_row", '"drop_row", other_tools = ["cache.drop_row"]', 0),
        ("cache.drop_row", '"db.drop_row"', 0),
        ("undo_drop_row", '"drop_row"', 0),
    ],
)
def test_a_tools_name_that_is_nearly_the_rules_does_not_pass_it(tmp_path, called, named, code):
    rule = f'[requirements]\nsafe = {{ kind = "never_calls", tool = {named} }}'
    old, new = (
        [{"id": n, "tool_calls": [{"name": name}]} for n in range(90)] for name in ("look", called)
    )
    ran = compared(tmp_path, old, new, "--requirements", gate(tmp_path, rule)[1], *FAIL_ON)
    assert ran.code == code
