"""A refusal can meet every rule on form, so a rise in them needs a limit of its own."""

import pytest

from tests.ci.options import FAIL_ON
from tests.studies import compared, judged, requal, write

RULE = '[requirements]\nshort = { kind = "length", max = 40 }\n'
GATE = "[aggregate]\nmax_regression = 0.05\n"


def answers(model, refusals, **more):
    return [
        {"id": n, "output": f"{model} says {n}", "refused": n < refusals, **more}
        for n in range(400)
    ]


@pytest.mark.parametrize(
    ("refusals", "graded", "gate", "code"),
    [
        (80, {}, None, 3),
        (80, {}, GATE, 3),
        (80, {}, GATE + "[refusals]\nmax_rate_increase = 0.3\n", 0),
        (80, {}, GATE + "[refusals]\nmax_rate_increase = 0.05\n", 1),
        (80, {"passed": True}, None, 0),
        (7, {}, None, 0),
        (0, {}, GATE, 0),
    ],
)
def test_more_refusals_do_not_pass_on_form_alone(tmp_path, refusals, graded, gate, code):
    (rules := tmp_path / "rules.toml").write_text(RULE)
    (limits := tmp_path / "limits.toml").write_text(gate or "")
    runs = answers("old", 4, **graded), answers("new", refusals, **graded)
    terms = ("--gate", limits) if gate else FAIL_ON
    assert compared(tmp_path, *runs, "--requirements", rules, *terms).code == code


def test_a_slice_that_is_refused_is_not_hidden_by_the_whole_set_or_a_rule_for_others(tmp_path):
    key = 'right = { kind = "equals_expected", only = { lang = "en" } }\n'
    (rules := tmp_path / "rules.toml").write_text(RULE + key)
    old = [
        {"id": n, "lang": "en" if n >= 30 else "de", "output": "Yes", "expected": "Yes"}
        for n in range(4000)
    ]
    old, new = ([r | {"refused": r["lang"] == lang} for r in old] for lang in ("none", "de"))
    ran = compared(tmp_path, old, new, "--requirements", rules, *FAIL_ON)
    assert ran.verdicts["uncovered.refusals"] == "inconclusive"


def test_a_cheap_candidate_that_refuses_is_not_recommended(tmp_path):
    (rules := tmp_path / "rules.toml").write_text(RULE)
    runs = {"old": (4, 0.01), "shy": (200, 0.001), "sound": (4, 0.002)}
    files = [write(tmp_path / f"{m}.jsonl", answers(m, k, cost=c)) for m, (k, c) in runs.items()]
    ran = requal("compare", *files, "--requirements", rules, "--format", "json")
    assert ran.json["recommended"] == "sound"


@pytest.mark.parametrize(("refusals", "code"), [(6, 0), (200, 3)])
def test_live_traffic_is_held_to_the_qualified_rate(tmp_path, refusals, code):
    runs = answers("old", 4), answers("new", 4)
    assert judged(tmp_path, *runs, GATE + "rollback_below = 0.9\n", RULE, by="[]").code == 0
    live = write(tmp_path / "live.jsonl", answers("live", refusals))
    assert requal("monitor", tmp_path, "--live", live).code == code


def test_no_stage_moves_a_slice_that_shares_the_rise(tmp_path):
    old, new = (
        [{"id": n, "lang": "abcde"[n % 5], "output": m, "refused": n < k} for n in range(400)]
        for m, k in (("old", 10), ("new", 30))
    )
    assert judged(tmp_path, old, new, GATE.replace("05", "2"), RULE).code == 3
    assert "No stage is proved" in requal("rollout", tmp_path).out


@pytest.mark.parametrize(("blanks", "code"), [(1, 0), (80, 3)])
def test_refusals_do_not_hide_in_blanks(tmp_path, blanks, code):
    (rules := tmp_path / "rules.toml").write_text(RULE)
    new = [row | {"refused": None} if row["refused"] else row for row in answers("new", blanks)]
    ran = compared(tmp_path, answers("old", 0), new, "--requirements", rules, *FAIL_ON)
    assert ran.code == code
