import json

import pytest

from requal_tui.agents.causes import Usage, causes_in
from requal_tui.agents.messages import read_messages
from requal_tui.triage.diff.lines import LinePair, Remark
from requal_tui.triage.failures.causes import main_cause
from requal_tui.triage.failures.groups import failure_groups
from requal_tui.triage.items.details import detail_of, diff
from requal_tui.triage.items.filters import filtered, parse_query
from requal_tui.triage.items.sheet import SheetCell, sheet_of
from requal_tui.triage.notes import Notebook
from tests.agents.episodes import FIND, PAY, RENAMED, comparison_of, openai, rows
from tests.studies import compared, requal


def read(calls):
    return read_messages(json.dumps(openai(calls)))


@pytest.mark.parametrize(
    ("calls", "names"),
    [
        ([FIND, PAY], []),
        ([RENAMED, PAY], ["find: bad argument userId in place of user_id"]),
        ([("find", {}, "Error: 400"), PAY], ["find: missing argument user_id"]),
        ([(*FIND[:2], "Error: user_id is unknown"), PAY], ["find: bad value for user_id"]),
        ([FIND, (*PAY[:2], "Error: unable to pay that sum")], ["pay: the tool's error"]),
        (
            [FIND, ("pay", {"sum": 5, "to": {"account": 1}}, "paid")],
            ["pay: new argument to.account in place of to.iban"],
        ),
        ([FIND, FIND, FIND, PAY], ["find: a loop of the same call"]),
        ([FIND], ["pay: missing call"]),
        ([FIND, PAY, ("dear Ann, hello", {}, "ok")], ["(no name): new call"]),
        ([], ["gives up early", "find: missing call", "pay: missing call"]),
    ],
)
def test_what_went_wrong_is_named_without_a_value(calls, names):
    passing = read([FIND, PAY])
    assert [cause.name for cause in causes_in(read(calls), passing, Usage([passing]))] == names


def test_a_new_cause_outranks_one_that_both_runs_have(tmp_path):
    passes, broke = ([FIND, PAY], True), ([FIND, (*PAY[:2], "Error: declined")], False)
    old = rows(*[broke] * 20, *[passes] * 20)
    new = rows(*[broke] * 25, *[([RENAMED], False)] * 4, *[passes] * 11)
    groups = failure_groups(comparison_of(old, new))
    assert [(group.signature, *group.counts) for group in groups] == [
        ("find: bad argument userId in place of user_id", 0, 4),
        ("pay: the tool's error", 20, 25),
    ]
    assert main_cause(comparison_of(old, rows(*[broke] * 25, *[passes] * 15))) is None
    assert compared(tmp_path, old, new).json["main_cause"]["new"] == 4
    printed = requal("compare", tmp_path / "old.jsonl", tmp_path / "new.jsonl").out
    assert "4 tasks called find with userId in place of user_id" in printed
    assert "secret" not in printed


def test_more_repeats_alone_make_no_main_cause():
    def run(trials):
        return [
            {"id": n, "trial": t, "passed": (n + t) % 8 > 0, "output": "```\nx\n```"}
            for n in range(64)
            for t in range(trials)
        ]

    assert main_cause(comparison_of(run(1), run(8))) is None


def test_an_ordinary_runs_main_cause_is_found_in_a_sample():
    old = [{"id": n, "passed": True, "output": "x = 1"} for n in range(900)]
    new = old[:300] + [row | {"passed": False, "output": "```\nx = 1\n```"} for row in old[300:]]
    found = main_cause(comparison_of(old, new))
    assert (found.kind, found.old, found.new, found.sample) == ("code fence", 0, 500, 500)


def test_a_failing_repeat_opens_beside_a_passing_one_at_the_first_difference():
    def repeats(*episodes):
        return [row | {"id": "t", "trial": n} for n, row in enumerate(rows(*episodes))]

    look = ("look", {}, "seen")
    old = repeats(([look], False), ([look, FIND, PAY], True))
    new = repeats(([look, RENAMED, FIND, PAY], False), ([look, FIND, PAY], True))
    detail = detail_of(comparison_of(old, new), 0)
    assert (detail.old.score, detail.new.score) == (1, 0)
    first, wrong, error, *rest = diff(detail).rows
    assert first == Remark("1 equal call and the talk (z unfolds)")
    assert (wrong.old, wrong.new.text) == (None, 'turn 2: find {"userId": "secret-7"}')
    assert error.new.text == "→ Error: no such thing"
    assert [(row.old.text[:12], row.new.text[:12], row.differs) for row in rest[:2]] == [
        ("turn 2: find", "turn 3: find", False),
        ("turn 3: pay ", "turn 4: pay ", False),
    ]
    opening = diff(detail, None).rows[0]
    assert isinstance(opening, LinePair)
    assert opening.old.text == "user: Help me."


def test_a_graders_reason_groups_is_shown_and_is_found_but_stays_out_of_reports(tmp_path):
    old = [{"id": n, "passed": True, "output": "Oslo", "reason": "Fine."} for n in range(20)]
    new = [
        row | {"passed": False, "reason": f"Invents 'source {chr(97 + n)}' in line {n}. Bad."}
        for n, row in enumerate(old)
    ]
    comparison = comparison_of(old, new)
    (group,) = failure_groups(comparison, quote=True)
    assert (group.signature, len(group.new)) == ("grader: Invents … in line #", 20)
    detail = detail_of(comparison, 1)
    assert detail.old.graded[0].reason == "Fine."
    assert detail.new.faults[0].reason == "Invents 'source b' in line 1. Bad."
    sheet = sheet_of(comparison)
    for query in ('"source c"', 'reason:"source c"'):
        found = filtered(sheet, sheet.items_in(SheetCell.ALL), parse_query(query), Notebook())
        assert found.to_list() == [2]
    ran = compared(tmp_path, old, new, "--output", tmp_path / "report.md")
    assert "Invents" not in ran.out + (tmp_path / "report.md").read_text()
