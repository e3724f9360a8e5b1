import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from requal_tui.errors import BadInputError
from requal_tui.triage.items.filters import filtered, parse_query
from requal_tui.triage.items.sheet import SheetCell, sheet_of
from requal_tui.triage.notes import Notebook, OnItem
from tests.triage.runs import compared, ids

PIECES = [
    *'-":/\\ ()[*<>=.1ä\0\ud800',
    *("tenant", "pages", "labels", "is", "cell", "tag", "gap", "reason", "fails", "score", "slice"),
]


@pytest.fixture(scope="module")
def matching(tmp_path_factory):
    old = [
        {"input": "Größe 1+1", "output": "{}", "tenant": "Acme Inc", "pages": 2, "labels": ["x"]},
        {"input": "refund", "output": "{}", "tenant": "acme", "pages": 10, "labels": ["x", "y"]},
        {"input": "a" * 60 + "!", "output": "see http://x"},
        {"input": "lost", "output": "{}"},
    ]
    new = [
        {"output": "```\n{}\n```", "latency_ms": 10},
        {"output": '{"Refund": -5}', "latency_ms": 9000},
        {"error": "HTTP 503", "latency_ms": 20},
    ]
    folder = tmp_path_factory.mktemp("runs")
    sheet = sheet_of(compared(folder, old, new, {"parses": {"kind": "json"}}, by=("tenant",)))
    notebook = Notebook()
    notebook.put(OnItem("i1"), "bad label")

    def matching(query):
        items = filtered(sheet, sheet.items_in(SheetCell.ALL), parse_query(query), notebook)
        return "".join(ids(sheet.comparison, items)).replace("i", "")

    return matching


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("", "0123"),
        ("GRÖßE", "0"),
        ("1+1", "0"),
        ('"http://x"', "2"),
        ('"-5"', "1"),
        ("-refund -lost", "02"),
        (r"/^\w+ \d/", "02"),
        ("new:/refund/", ""),
        ("new:/refund/i", "1"),
        ("/(?<=HTTP )5/", "2"),
        ("old:{} input:o", "3"),
        ("error:503", "2"),
        ("Tenant:ACME", "1"),
        ('tenant:"acme  inc"', "0"),
        ("-tenant:/^[Aa]/", "23"),
        ("slice:acme", "1"),
        ("labels:x -labels:y", "0"),
        ("pages:>=3", "1"),
        ("latency:>5000", "1"),
        ("score:<0.5", "02"),
        ("fails:parses", "02"),
        ("reason:fence", "0"),
        ("cell:regressed", "0"),
        ("-cell:both", "023"),
        ("gap:missing", "3"),
        ("is:error", "2"),
        ("tag:label", "1"),
        ("-is:tagged", "023"),
    ],
)
def test_a_filter_keeps_the_items_that_meet_every_term(matching, query, found):
    assert matching(query) == found


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("tennant:acme", 'did you mean "tenant"?'),
        ("fails:parse", 'did you mean "parses"?'),
        ("cell:regresed", 'did you mean "regressed"?'),
        ('"two words', "close the quotation mark"),
        ("/abc", "write a pattern as /PATTERN/"),
        ("/(/", "is not a valid pattern"),
        ("tenant:", "needs a value"),
        ("pages:>many", "takes a comparison with a number"),
        ("x" * 1001, "at most 1,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_filter_says_what_to_change(matching, query, message):
    with pytest.raises(BadInputError, match=re.escape(message)):
        matching(query)


def test_a_pattern_that_would_backtrack_for_ever_is_given_up(matching, monkeypatch):
    monkeypatch.setattr("requal_tui.runs.matching.PATTERN_SECONDS", 0.05)
    with pytest.raises(BadInputError, match="backtracks too much"):
        matching(r"input:/^(?=a)(a|aa|a)+\1$/")


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_any_filter_gives_items_in_order_or_a_message(matching, query):
    with contextlib.suppress(BadInputError):
        assert re.fullmatch("0?1?2?3?", matching(query))
