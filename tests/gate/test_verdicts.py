import pytest
from pytest import approx

from tests.studies import compared, draft, judged, requal, runs

AGGREGATE = "[aggregate]\nmax_regression = 0.02\n"
EACH = "[per_slice.default]\nmax_regression = 0.02\n"
GOOD = (380, 0, 20, 0)


def test_twenty_of_twenty_twice_is_inconclusive_with_a_real_interval(tmp_path):
    ran = judged(tmp_path, *runs(en=(20, 0, 0, 0)), AGGREGATE)
    found = ran.criterion("aggregate.max_regression")
    assert (ran.code, found["verdict"]) == (3, "inconclusive")
    assert (found["low"], found["high"]) == approx((-0.1611, 0.1611), abs=5e-5)
    assert found["to_settle"] == {"more_items": 189 - 20, "heading": "pass"}


def test_a_clear_result_passes(tmp_path):
    ran = judged(tmp_path, *runs(en=GOOD, de=GOOD), AGGREGATE + EACH)
    assert (ran.code, set(ran.verdicts.values())) == (0, {"pass"})


def test_a_floor_is_decided_by_clopper_pearson(tmp_path):
    found = judged(tmp_path, *runs(en=(237, 13, 0, 0)), "[aggregate]\nmin_score = 0.99").criterion(
        "aggregate.min_score"
    )
    assert (found["low"], found["high"], found["verdict"]) == (
        approx(0.9127, abs=5e-5),
        approx(0.9720, abs=5e-5),
        "fail",
    )


def test_a_borderline_drop_fails_alone_and_is_suspect_among_three(tmp_path_factory):
    borderline = (179, 17, 4, 0)
    assert judged(tmp_path_factory.mktemp("one"), *runs(de=borderline), EACH).code == 1
    ran = judged(tmp_path_factory.mktemp("three"), *runs(de=borderline, en=GOOD, fr=GOOD), EACH)
    found = ran.criterion("per_slice.de.max_regression")
    assert (ran.code, found["suspect"], found["p_fail"]) == (3, True, approx(0.020, abs=5e-4))


@pytest.mark.parametrize(
    ("table", "code"), [((18, 1, 1, 0), 0), ((179, 17, 4, 0), 3), ((100, 40, 0, 0), 1)]
)
def test_an_alarm_holds_the_gate_only_with_signs_of_a_drop(tmp_path, table, code):
    gate = EACH + "[per_slice.de]\nalarm_only = true"
    ran = judged(tmp_path, *runs(de=table, en=GOOD, fr=GOOD), gate)
    assert ran.code == code
    assert ran.json["qualification"] == ("without evidence on de" if code == 0 else None)


@pytest.mark.parametrize(("looks", "code"), [(1, 0), (3, 3)])
def test_more_looks_ask_for_more_evidence(tmp_path, looks, code):
    gate = f"looks = {looks}\n[aggregate]\nmin_score = 0.86"
    assert judged(tmp_path, *runs(en=(2101, 0, 0, 299)), gate).code == code


def test_too_few_items_are_inconclusive(tmp_path):
    ran = judged(tmp_path, *runs(en=GOOD), AGGREGATE + "min_n = 450")
    assert ran.code == 3
    assert ran.criterion("aggregate.min_n")["to_settle"]["more_items"] == 50


def test_an_aggregate_is_never_sufficient(tmp_path):
    ran = judged(tmp_path, *runs(en=(800, 0, 200, 0), de=(70, 30, 0, 0)), AGGREGATE)
    assert ran.code == 3
    assert ran.verdicts == {
        "aggregate.max_regression": "pass",
        "completeness": "pass",
        "uncovered": "inconclusive",
    }
    assert "de" in ran.criterion("uncovered")["reason"]


@pytest.mark.parametrize(("more", "code"), [("", 3), ("[requirements.tone]\nmin_score = 0.8", 0)])
def test_a_regressed_requirement_needs_a_criterion_of_its_own(tmp_path, more, code):
    old, new = runs(en=GOOD)
    old = [row | {"checks": {"tone": True}} for row in old]
    new = [row | {"checks": {"tone": i >= 20}} for i, row in enumerate(new)]
    assert judged(tmp_path, old, new, AGGREGATE + EACH + more).code == code


def hide_by_omission(old, new):
    return old, [row for row in new if row["passed"]]


def hide_by_blank_grades(old, new):
    return old, [row | {"passed": row["passed"] or None} for row in new]


def hide_by_retries(old, new):
    retried = [row | {"attempt": 2, "passed": True} for row in new if not row["passed"]]
    return old, [row | {"attempt": 1} for row in new] + retried


def hide_the_first_attempts(old, new):
    return old, [row | {"attempt": 1 if row["passed"] else 2, "passed": True} for row in new]


def hide_in_candidate_errors(old, new):
    return old, [row if row["passed"] else {"id": row["id"], "error": "500"} for row in new]


def hide_in_incumbent_errors(old, new):
    pairs = zip(old, new, strict=True)
    return [row if after["passed"] else row | {"error": "500"} for row, after in pairs], new


def hide_in_missing_repeats(old, new):
    again = [row | {"repeat": r} for row in old for r in (1, 2)]
    return again, [row | {"repeat": 1, "passed": True} for row in new]


@pytest.mark.parametrize(
    ("hide", "code", "gap"),
    [
        (hide_by_omission, 3, "missing"),
        (hide_by_blank_grades, 3, "unscored"),
        (hide_by_retries, 1, None),
        (hide_the_first_attempts, 3, "no_first_attempt"),
        (hide_in_candidate_errors, 1, None),
        (hide_in_incumbent_errors, 3, "incumbent_errors"),
        (hide_in_missing_repeats, 3, "missing_repeats"),
    ],
)
def test_a_drop_cannot_be_hidden(tmp_path, hide, code, gap):
    ran = judged(tmp_path, *hide(*runs(en=(400, 60, 10, 0))), AGGREGATE)
    assert ran.code == code
    assert list(ran.gaps) == ([gap] if gap else [])
    assert ran.verdicts["completeness"] == ("inconclusive" if gap else "pass")


def test_gaps_too_few_to_matter_let_the_gate_pass(tmp_path):
    old, new = runs(en=GOOD)
    ran = judged(tmp_path, old, new[2:], AGGREGATE + EACH)
    assert (ran.code, ran.gaps) == (0, {"missing": 2})


def test_a_slice_that_the_candidate_skipped_is_inconclusive(tmp_path):
    old, new = runs(en=GOOD, de=(3, 0, 0, 0))
    ran = judged(tmp_path, old, new[:-3], EACH)
    assert ran.verdicts["per_slice.de.max_regression"] == "inconclusive"
    assert (ran.row(lang="de")["n"], ran.row(lang="de")["delta"]) == (0, None)


def test_nothing_against_nothing_is_no_pass(tmp_path):
    old, new = ([row | {"checks": {"tone": False}} for row in rows] for rows in runs(en=GOOD))
    ran = judged(tmp_path, old, new, "[requirements.tone]\nmax_regression = 0.02")
    assert ran.code == 3
    assert "neither run" in ran.criterion("requirements.tone.max_regression")["reason"]


@pytest.mark.parametrize("copied", [slice(None), slice(None, None, -1), slice(1, None)])
def test_the_incumbent_over_again_is_refused(tmp_path, copied):
    old, _ = runs(en=GOOD)
    ran = judged(tmp_path, old, old[copied], AGGREGATE)
    assert ran.code == 4
    assert "the incumbent over again" in ran.err


def test_a_renamed_copy_gives_itself_away_by_its_timings(tmp_path):
    old = [row | {"latency_ms": 900 + i} for i, row in enumerate(runs(en=GOOD)[0])]
    assert judged(tmp_path, old, [row | {"model": "new-2"} for row in old], AGGREGATE).code == 4


def test_nameless_perfect_twins_are_no_pass(tmp_path):
    rows = [{"id": f"i{i}", "passed": True} for i in range(400)]
    ran = judged(tmp_path, rows, rows, AGGREGATE, by="[]")
    assert (ran.code, ran.verdicts["distinct"]) == (3, "inconclusive")


def test_an_unpaired_candidate_gains_nothing_from_an_easier_mix(tmp_path):
    old, _ = runs(easy=(475, 0, 0, 25), hard=(300, 0, 0, 200))
    _, new = runs(1000, easy=(810, 0, 0, 90), hard=(55, 0, 0, 45))
    ran = judged(tmp_path, old, new, AGGREGATE, "[reading]\nunpaired = true")
    assert ran.row()["delta"]["value"] == approx(0.865 - 0.775)
    assert ran.criterion("aggregate.max_regression")["value"] == approx(-0.05)
    assert ran.code != 0


@pytest.mark.parametrize(
    ("gate", "by", "message"),
    [
        ("[agregate]\nmin_score = 0.9", '["lang"]', 'did you mean "aggregate"'),
        ("[aggregate]\nmax_regresion = 0.1", '["lang"]', 'did you mean "max_regression"'),
        ("[aggregate]\nmax_regression = 2", '["lang"]', "did you mean 0.02"),
        ("[aggregate]\nmax_regression = nan", '["lang"]', "not a number"),
        ("[per_slice.ee]\nmin_score = 0.9", '["lang"]', 'no slice "ee"'),
        ("[per_slice.en]\nmin_scor = 0.9", '["lang"]', 'did you mean "min_score"'),
        ("[requirements.tone]\nmin_score = 0.9", '["lang"]', 'no requirement "tone"'),
        ("[latency]\np99_max = 1", '["lang"]', 'did you mean "p99_ms_max"'),
        (AGGREGATE + 'mix = "live"', '["lang"]', 'no mix "live"'),
        (EACH, "[]", "no slice to apply it to"),
        ("looks = 2", '["lang"]', "any candidate would pass"),
        (EACH + "alarm_only = true", '["lang"]', "any candidate would pass"),
        ("format = 2\n" + AGGREGATE, '["lang"]', "upgrade requal"),
        ('format = "1"\n' + AGGREGATE, '["lang"]', "without quotes"),
        ("[aggregate", '["lang"]', "not valid TOML"),
    ],
)
def test_a_gate_that_cannot_be_judged_cannot_be_frozen(tmp_path, gate, by, message):
    ran = requal("freeze", draft(tmp_path, *runs(en=(5, 0, 0, 0)), gate, by=by), "--signer", "a")
    assert ran.code == 2
    assert "gate.toml" in ran.err
    assert message in ran.err
    assert not (tmp_path / "requal.ledger").exists()


def test_a_value_on_two_axes_is_named_with_its_axis(tmp_path):
    old, new = runs(en=GOOD, de=GOOD)
    old = [row | {"source": "de" if i % 2 else "web"} for i, row in enumerate(old)]
    by = '["lang", "source"]'
    ambiguous = draft(tmp_path, old, new, "[per_slice.de]\nmin_score = 0.5", by=by)
    assert '"lang=de" or "source=de"' in requal("freeze", ambiguous, "--signer", "a").err
    ran = judged(tmp_path, old, new, '[per_slice."source=de"]\nmin_score = 0.5', by=by)
    assert ran.verdicts["per_slice.source=de.min_score"] == "pass"


def test_labels_are_held_to_holm_within_a_requirement(tmp_path):
    ran = compared(tmp_path, *runs(a=(50, 6, 0, 0), b=(50, 0, 6, 0), c=(50, 18, 4, 0)))
    assert [(r["finding"], r["suspect"]) for r in ran.json["rows"][1:]] == [
        ("inconclusive", True),
        ("inconclusive", False),
        ("regression", False),
    ]


@pytest.mark.parametrize("kept", ["passing repeats", "repeats of failures"])
def test_choosing_which_items_to_repeat_hides_no_drop(tmp_path, kept):
    old, new = runs(en=(920, 80, 0, 0))
    chosen = [row for row in new if row["passed"] == (kept == "passing repeats")]
    again = [row | {"repeat": i, "passed": True} for row in chosen for i in (1, 2, 3)]
    first = [row | {"repeat": 0, "passed": row["passed"] or row not in chosen} for row in new]
    ran = judged(tmp_path, old, first + again, "[aggregate]\nmax_regression = 0.04")
    assert ran.verdicts["aggregate.max_regression"] == "pass"
    assert (ran.verdicts["completeness"], ran.gaps) == (
        "inconclusive",
        {"missing_repeats": 1000 - len(chosen)},
    )


@pytest.mark.parametrize(
    ("n", "scores", "limit", "verdict"),
    [(2, (1, 0), "max_regression = 0.1", "fail"), (40, (0.95, 0.9), "min_score = 0.88", "pass")],
)
def test_the_items_said_to_settle_a_steady_result_do(tmp_path_factory, n, scores, limit, verdict):
    def criterion(n):
        old, new = ([{"id": f"i{i}", "score": score} for i in range(n)] for score in scores)
        folder = tmp_path_factory.mktemp("study")
        return judged(folder, old, new, f"[aggregate]\n{limit}", by="[]").json["criteria"][0]

    assert criterion(n + criterion(n)["to_settle"]["more_items"])["verdict"] == verdict


@pytest.mark.parametrize(
    ("others", "share", "code"),
    [(GOOD, "", 0), ((50, 50, 0, 0), "", 3), ((50, 50, 0, 0), "de = 0", 0)],
)
def test_a_slice_that_the_mix_forgets_is_named_and_may_not_collapse(tmp_path, others, share, code):
    gate = '[aggregate]\nmax_regression = 0.02\nmix = "live"\n[per_slice.de]\nmax_regression = 0.9'
    ran = judged(tmp_path, *runs(en=GOOD, de=others), gate, f"[mixes.live.lang]\nen = 1\n{share}")
    assert (ran.code, "doubt.unweighted" in ran.verdicts) == (code, code == 3)
    assert (ran.json["qualification"] == "with no weight on de") == (others == GOOD)


def test_an_unpaired_candidate_cannot_put_its_failures_in_a_new_slice(tmp_path):
    old, _ = runs(en=(900, 0, 0, 100))
    _, new = runs(1000, en=(900, 0, 0, 10), other=(0, 0, 0, 300))
    ran = judged(tmp_path, old, new, AGGREGATE, "[reading]\nunpaired = true")
    assert (ran.code, ran.verdicts["doubt.unweighted"]) == (3, "inconclusive")


def test_19_of_20_against_978_of_1000_shows_no_drop_of_under_two_points(tmp_path):
    old, new = runs(en=(19, 0, 0, 1))[0], runs(20, en=(978, 0, 0, 22))[1]
    assert judged(tmp_path, old, new, AGGREGATE, "[reading]\nunpaired = true").code == 3
