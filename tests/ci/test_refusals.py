"""A refusal can meet every rule on form, so a rise in them needs a limit of its own."""

import pytest

from tests.ci.options import FAIL_ON
from tests.studies import compared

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
