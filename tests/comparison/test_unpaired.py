"""Unpaired runs: no weight, and no shift in the traffic, may hide a drop."""

import pytest
from pytest import approx

from tests.studies import check, compared, frozen, judged, requal, write

FAIL_ON = ("--unpaired", "--fail-on", "regression")
GATE = "[aggregate]\nmax_regression = 0.05\n"
UNPAIRED = "[reading]\nunpaired = true\n"
MIX = "[mixes.live.lang]\nen = 1\nde = 1\n"


def rows(n, passes, **fields):
    return [{"passed": i < passes, **fields} for i in range(n)]


def run(name, *parts):
    every = (row for part in parts for row in part)
    return [{"id": f"{name}{n}", **row} for n, row in enumerate(every)]


def sound():
    return rows(1000, 900, lang="en") + rows(1000, 900, lang="de")


def errors(n):
    return [{"error": "overloaded"}] * n


@pytest.mark.parametrize("mix", ["", 'mix = "live"\n'])
@pytest.mark.parametrize("before", [0, 4])
def test_errors_with_no_slice_keep_their_share(tmp_path, mix, before):
    old, new = run("a", sound(), errors(before)), run("b", sound(), errors(500))
    ran = judged(tmp_path, old, new, GATE + mix, UNPAIRED + MIX)
    change = ran.criterion("aggregate.max_regression")["value"]
    assert (ran.code, change) == (1, approx(1800 / 2500 - 1800 / (2000 + before)))


def test_a_stage_answers_for_the_errors_that_have_no_slice(tmp_path):
    parts = [rows(1500, 1350, lang=lang) for lang in ("en", "de", "fr")]
    old, new = run("a", *parts), run("b", *parts, errors(900))
    assert judged(tmp_path, old, new, GATE, UNPAIRED).code == 1
    assert requal("rollout", tmp_path, "--format", "json").json["share"] == 0


def test_a_slice_outside_the_mix_that_only_the_candidate_has_bars_a_pass(tmp_path):
    old, new = run("a", sound()), run("b", sound(), rows(500, 0, lang="fr"))
    ran = judged(tmp_path, old, new, GATE + 'mix = "live"\n', UNPAIRED + MIX)
    assert (ran.code, ran.doubts["unweighted"]) == (3, "blocks")


def test_a_shift_in_an_axis_that_requal_picked_bars_every_pass(tmp_path):
    """No one topic's share moves by five points, so none would count as a changed grade."""

    def topics(name, easy, hard):
        parts = [rows(*(easy if n < 6 else hard), topic="abcdefghijkl"[n]) for n in range(12)]
        return run(name, *parts)

    old, new = topics("a", (200, 190), (200, 100)), topics("b", (280, 252), (120, 54))
    ran = compared(tmp_path, old, new, *FAIL_ON)
    assert (ran.code, ran.doubts["picked_axis"]) == (3, "blocks")
    assert compared(tmp_path, old, new, *FAIL_ON, "--by", "topic").code == 1


@pytest.mark.parametrize(("passes", "crossed"), [((855, 40), 0), ((855, 25), 1)])
def test_a_shift_in_one_axis_leaves_the_slices_of_another_in_doubt(tmp_path, passes, crossed):
    def tiers(lang, easy, hard):
        return rows(*easy, lang=lang, tier="free") + rows(*hard, lang=lang, tier="paid")

    old = run("a", tiers("en", (500, 475), (500, 200)), tiers("de", (500, 475), (500, 200)))
    de = tiers("de", (900, passes[0] - 135 * crossed), (100, passes[1]))
    new = run("b", tiers("en", (900, 855), (100, 40)), de)
    ran = compared(tmp_path, old, new, *FAIL_ON, "--by", "lang", "--by", "tier")
    assert ran.code != 0 and "make tier*lang the only axis" in ran.out
    assert compared(tmp_path, old, new, *FAIL_ON, "--by", "tier*lang").code == crossed


def test_a_grade_that_nothing_judges_is_compared_at_like_shares(tmp_path):
    def tier(name, n, invented):
        return [
            row | {"invented": i < invented} for i, row in enumerate(rows(n, 0.9 * n, tier=name))
        ]

    old = run("a", tier("easy", 1000, 50), tier("hard", 1000, 400))
    new = run("b", tier("easy", 1600, 240), tier("hard", 400, 200))
    ran = compared(tmp_path, old, new, *FAIL_ON, "--by", "tier")
    assert ran.code == 3 and "22.5% → 32.5%" in str(ran.json["doubts"])


def test_a_drop_behind_the_incumbents_errors_is_looked_for_at_like_shares(tmp_path):
    def failed(lang):
        return [{"lang": lang, "error": "overloaded"}] * 100

    old = run("a", rows(900, 855, lang="en"), rows(900, 450, lang="de"), failed("en"), failed("de"))
    new = run("b", rows(1600, 1400, lang="en"), rows(400, 176, lang="de"))
    assert compared(tmp_path, old, new, *FAIL_ON, "--by", "lang").code == 3


@pytest.mark.parametrize(("blanks", "code"), [(2, 0), (1400, 3)])
def test_one_blank_check_of_the_incumbent_excuses_no_more_than_its_share(tmp_path, blanks, code):
    def checked(name, blank):
        marks = (
            {"right": n % 10 > 0, "safe": None if n < blank else n % 50 > 0} for n in range(2000)
        )
        return run(name, [{"passed": True, "checks": each} for each in marks])

    assert compared(tmp_path, checked("a", 1), checked("b", blanks), *FAIL_ON).code == code


def test_a_field_with_many_values_is_tested_too(tmp_path):
    def tenants(name, first, others):
        return run(name, *(rows(40, others if n else first, tenant=f"t{n}") for n in range(50)))

    ran = compared(tmp_path, tenants("a", 37, 37), tenants("b", 0, 38), *FAIL_ON)
    assert (ran.code, ran.doubts["unsliced"]) == (3, "blocks")


def test_a_candidate_that_lacks_a_slice_is_not_recommended(tmp_path):
    files = {
        "old": run("a", rows(500, 475, lang="en"), rows(500, 250, lang="de")),
        "equal": run("b", rows(500, 474, lang="en"), rows(500, 250, lang="de")),
        "easy": run("c", rows(1000, 950, lang="en")),
    }
    paths = [write(tmp_path / f"{name}.jsonl", each) for name, each in files.items()]
    assert "Recommended: equal" in requal("compare", *paths, "--unpaired", "--by", "lang").out


def test_candidates_with_different_slices_have_one_rollout(tmp_path):
    old, new = run("a", sound()), run("b", sound(), rows(1, 1, lang="es"))
    write(tmp_path / "other.jsonl", run("c", rows(1000, 901, lang="en"), rows(1000, 9, lang="de")))
    frozen(
        tmp_path,
        old,
        new,
        "[aggregate]\nmax_regression = 0.1\n",
        'other = "other.jsonl"\n' + UNPAIRED,
    )
    assert check(tmp_path, "--all-candidates").code == 3
    ran = requal("rollout", tmp_path, "--format", "json")
    assert {each["slice"] for each in ran.json["slices"]} == {"en", "de"}
