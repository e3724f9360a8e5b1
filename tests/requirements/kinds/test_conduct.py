import json

import polars as pl
import pytest

from requal_tui.errors import BadInputError
from requal_tui.requirements import diagnose
from requal_tui.runs.steps import STEPS, TURNS
from tests.requirements.building import frame, load, score, verdicts, why, write


def calling(names):
    return json.dumps([{"name": name, "arguments": {}} for name in names]) if names else None


def passing(table, *courses, **more):
    calls = list(map(calling, courses))
    found = verdicts(table, ["done"] * len(courses), tool_calls=calls, **more)
    return [course for course, held in zip(courses, found, strict=True) if held]


@pytest.mark.parametrize(
    ("table", "passes"),
    [
        ({"kind": "calls", "tool": "a"}, ["a", "ab", "ba", "axab", "bab"]),
        ({"kind": "calls", "tool": ["a", "b"]}, ["ab", "ba", "axab", "bab"]),
        ({"kind": "never_calls", "tool": ["b", "y"]}, ["", "a"]),
        ({"kind": "calls_in_order", "tool": ["a", "b"]}, ["ab", "axab"]),
        ({"kind": "calls_in_order", "tool": ["a", "b"], "optional": True}, ["", "a", "ab", "axab"]),
        ({"kind": "calls_in_order", "tool": ["b", "a", "b"]}, ["bab"]),
        ({"kind": "steps", "max": 2}, ["", "a", "b", "ab", "ba"]),
    ],
)
def test_each_kind_reads_the_whole_course(table, passes):
    assert passing(table, "", "a", "b", "ab", "ba", "axab", "bab") == passes


def test_a_call_out_of_order_is_named():
    found = why({"kind": "calls_in_order", "tool": ["a", "b"]}, "", tool_calls=calling("xba"))
    assert found["reason"] == "call 2 is to b before a"


@pytest.mark.parametrize(
    "table",
    [
        {"kind": "never_calls", "tool": "a"},
        {"kind": "steps", "max": 3},
        {"kind": "calls_in_order", "tool": ["a", "b"], "optional": True},
    ],
)
def test_calls_that_are_unrecorded_or_unreadable_never_pass_for_none(table):
    with pytest.raises(BadInputError, match="--column tool_calls=FIELD"):
        verdicts(table, ["done"])
    assert verdicts(table, ["done"], tool_calls=["{broken"]) == [False]


def test_turns_are_counted_where_there_is_a_transcript():
    limit = load({"kind": "steps", "max": 2, "per": "turn"})
    rows = frame(["x"] * 3).with_columns(pl.Series(STEPS + TURNS, [2.0, 3.0, None]))
    assert score([limit], rows)["r"].to_list() == [True, False, None]
    assert diagnose(limit, rows[1])[0].reason == "turns: found 3, wanted at most 2"
    with pytest.raises(BadInputError, match="no transcript"):
        score([limit], frame(["x"]))


def test_an_optional_schema_checks_the_calls_that_are_made(tmp_path):
    write(tmp_path, "tools.json", [{"name": "a"}])
    table = {"kind": "tool_schema", "tools": "tools.json", "optional": True}
    assert passing(table, "", "a", "ab", folder=tmp_path) == ["", "a"]


def test_or_calls_excuses_only_an_answer_with_calls_and_no_text():
    table = {"kind": "json", "or_calls": True, "only": {"id": ["0", "1", "2", "3"]}}
    calls = [calling("a"), calling("a"), None, None, calling("a")]
    found = verdicts(table, ["", "prose", "", "{}", ""], tool_calls=calls)
    assert found == [True, False, False, True, None]
