import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from requal_tui.runs.steps import tool_calls
from requal_tui.triage.diff.lines import LinePair, Remark, align
from requal_tui.triage.items.details import (
    MOST_SHOWN,
    Answer,
    Detail,
    FieldChange,
    Turn,
    diff,
    turns_of,
)
from requal_tui.triage.notes import OnItem

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["a", "b\nc", "ä"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=6,
)


def between(old, new, *, span=None, expected=None, context=2):
    answers = Answer(1, old), Answer(0, new, span=span)
    return diff(Detail(OnItem("a"), *answers, expected=expected), context)


def lines(compared, side):
    return [row[side] for row in compared.rows if isinstance(row, LinePair) and row[side]]


def changed(compared, side):
    return [line.text[a:b] for line in lines(compared, side) for a, b in line.changed]


def at_fault(compared):
    return [line.text[slice(*line.fault)] for line in lines(compared, 1) if line.fault]


def remarks(compared):
    return [row.text for row in compared.rows if isinstance(row, Remark)]


def test_key_order_and_spacing_are_no_difference():
    compared = between('{"a": 1, "b": [1, 2]}', '{\n"b":[1,2],"a":1.0}')
    assert compared.fields == ()
    assert remarks(compared) == ["the same but for key order or spacing"]


def test_json_gives_each_path_with_old_new_and_expected():
    compared = between(
        '{"bill": {"tax": 1, "paid": true, "same": 0}, "gone": 1}',
        '{"bill": {"tax": "1", "paid": 1, "same": 0}}',
        expected='{"bill": {"tax": 1, "paid": true, "same": 7}}',
    )
    assert compared.fields == (
        FieldChange("bill.tax", "1", '"1"', "1"),
        FieldChange("bill.paid", "true", "1", "true"),
        FieldChange("gone", "1", "(absent)", "(absent)"),
        FieldChange("bill.same", "0", "0", "7"),
    )


def test_an_element_put_into_a_list_is_one_change():
    assert between("[1, 2, 3]", "[0, 1, 2, 3]").fields == (
        FieldChange("[0]", "(absent)", "0", None),
    )


def test_one_change_in_a_long_list_is_all_that_stands_out():
    old = [{"n": n, "big": 10**30} for n in range(500)]
    new = [member | {"big": 0} if member["n"] == 250 else member for member in old[1:]]
    compared = between(json.dumps(old), json.dumps(new))
    assert [change.path for change in compared.fields] == ["[0]", "[249].big"]
    assert changed(compared, 1) == ["0"]


def test_fenced_json_is_still_compared_by_structure_with_the_fence_marked():
    compared = between('{"a": 1, "b": 2}', '```json\n{"b": 3, "a": 1}\n```', span=(0, 7))
    assert [change.path for change in compared.fields] == ["b"]
    assert at_fault(compared) == ["```json"]


def test_the_span_is_marked_after_the_json_is_laid_out_anew():
    new = '{"z":"ü","date":"03.11.2026"}'
    start = new.index("03")
    compared = between('{"date": "2026-11-03", "z": "ü"}', new, span=(start, start + 10))
    assert at_fault(compared) == ["03.11.2026"]


def test_prose_is_compared_by_word_and_equal_stretches_fold():
    same = "".join(f"line {n}\n" for n in range(30))
    compared = between(f"{same}Pay within 30 days of delivery.", f"{same}Pay within 60 days of it.")
    assert (changed(compared, 0), changed(compared, 1)) == (["30", "delivery"], ["60", "it"])
    assert remarks(compared) == ["28 equal lines"]


def test_text_without_spaces_is_compared_by_character():
    assert changed(between("合計は三千円です", "合計は五千円です"), 1) == ["五"]


def test_tool_calls_line_up_by_name_and_argument():
    def calling(*calls):
        saved = json.dumps([{"name": n, "arguments": a} for n, a in calls])
        return Answer(1, None, tool_calls(pl.Series([saved]))[0])

    old = calling(("find", {"q": "x"}), ("pay", {"sum": 5}))
    new = calling(("pay", '{"sum": "5"}'), ("find", {"q": "x"}), ("mail", {}))
    fields = diff(Detail(OnItem("a"), old, new)).fields
    assert [(f.path, f.old, f.new) for f in fields] == [
        ("pay.sum", "5", '"5"'),
        ("mail", "(absent)", "{}"),
    ]


def test_two_changes_a_megabyte_apart_are_both_found():
    middle = "".join(f"Sentence number {n} is the same. " for n in range(30_000))
    compared = between(
        f"It starts early. {middle}The end is near.", f"It starts late. {middle}The end is far."
    )
    assert changed(compared, 1) == ["late", "far"]


def test_a_long_difference_is_cut_but_its_fault_is_shown():
    new = "b c\n" * 100_000 + "FAULT"
    compared = between("a\n" * 100_000, new, span=(len(new) - 5, len(new)))
    assert sum(len(line.text) for line in lines(compared, 1)) < MOST_SHOWN
    assert at_fault(compared) == ["FAULT"]
    assert remarks(compared)[-1] == "the rest is too long to show here"


@pytest.mark.parametrize(("old", "new"), [("a", "a\n"), ("a b", "a  b"), ("ab", "a\u200bb")])
def test_a_difference_that_cannot_be_seen_is_still_one(old, new):
    assert any(isinstance(row, LinePair) and row.differs for row in between(old, new).rows)


@given(st.text("ab \n", max_size=30), st.text("ab \n", max_size=30))
def test_unfolded_prose_loses_no_character(old, new):
    compared = between(old, new, context=None)
    assert ["\n".join(line.text for line in lines(compared, s)) for s in (0, 1)] == [old, new]


@given(st.integers(0, 300), st.lists(st.integers(0, 300), max_size=5))
def test_alignment_covers_both_sides_and_calls_only_equals_equal(length, dropped):
    old = [n % 50 for n in range(length)]
    new = [value for n, value in enumerate(old) if n not in dropped]
    stretches = list(align(old, new))
    assert [i for s in stretches for i in range(s.old.start, s.old.stop)] == list(range(len(old)))
    assert [j for s in stretches for j in range(s.new.start, s.new.stop)] == list(range(len(new)))
    assert all(old[s.old] == new[s.new] for s in stretches if s.equal)


@given(JSON, JSON)
def test_json_differs_on_screen_exactly_when_its_values_differ(old, new):
    compared = between(json.dumps({"v": old}), json.dumps({"v": new}, indent=1))
    differ = json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True)
    assert any(isinstance(row, LinePair) and row.differs for row in compared.rows) == differ
    assert bool(compared.fields) == differ


def test_a_chat_reads_as_turns():
    parts = [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {}}]
    chat = {"system": "Be brief.", "messages": [{"role": "user", "content": parts}]}
    assert turns_of(json.dumps(chat)) == (
        Turn("system", "Be brief."),
        Turn("user", "What is this?\n(image_url)"),
    )
    assert turns_of("[1, 2]") == (Turn(None, "[1, 2]"),)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"a": 1, "b": [1, {"c": []}], "d": None}, {"d": 2, "a": {"x": 1}, "e": [True, "é"]}),
        ({"body": 'One "two"\nthree\\n\n', "n": 1}, {"body": "One\n" + "word " * 300, "n": 1}),
        ([{"n": n} for n in range(210)], [{"n": n} for n in range(1, 210)]),
        ([1, 2, 3], {"a": "x\ny"}),
    ],
)
def test_each_side_of_a_json_diff_reads_back_as_its_own_value(old, new):
    answers = (Answer(1, json.dumps(value, indent=1)) for value in (old, new))
    rows = diff(Detail(OnItem("a"), *answers), None).rows
    for side, value in enumerate((old, new)):
        assert json.loads("".join(row[side].text for row in rows if row[side])) == value
