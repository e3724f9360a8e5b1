import json
import sys
from itertools import product
from unicodedata import combining, decomposition, normalize

import polars as pl
import pytest

from requal_tui.runs.matching import Pattern, composed_all, escapes_decomposed
from tests.requirements.building import load, verdicts, why, write

WORD = "désolé한"
FORMS = [normalize(form, WORD) for form in ("NFC", "NFD")]


@pytest.mark.parametrize(("ours", "theirs"), list(product(FORMS, FORMS)))
def test_every_kind_matches_across_forms(tmp_path, ours, theirs):
    schema = {"required": [ours], "properties": {ours: {"enum": [ours], "pattern": f"^{ours}$"}}}
    write(tmp_path, "s.json", schema)
    write(tmp_path, "t.json", [{"name": "f", "parameters": schema}])
    documents = [json.dumps({theirs: theirs}, ensure_ascii=escape) for escape in (True, False)]
    calls = [json.dumps({"name": "f", "arguments": text}) for text in documents]
    call = json.dumps({"name": "f", "arguments": {ours: ours}})
    for table, outputs, expected in [
        ({"kind": "contains", "text": ours}, [theirs], None),
        ({"kind": "ends_with", "text": ours, "field": ours}, documents, None),
        ({"kind": "regex", "pattern": f"^{ours}$"}, [theirs], None),
        ({"kind": "equals_expected"}, [theirs], ours),
        ({"kind": "equals_expected"}, documents, json.dumps({ours: ours})),
        ({"kind": "schema", "schema": "s.json"}, documents, None),
        ({"kind": "schema", "schema": "s.json", "extract": "{.*}"}, documents, None),
        ({"kind": "tool_schema", "tools": "t.json"}, calls, None),
        ({"kind": "tool_call"}, calls, call),
    ]:
        for output in outputs:
            assert verdicts(table, [output], tmp_path, expected=[expected]) == [True], (
                table,
                output,
            )


def test_lengths_selectors_and_python_checks_see_composed_text(tmp_path):
    assert verdicts({"kind": "length", "equals": 7}, FORMS) == [True, True]
    for form in FORMS:
        table = {"kind": "json", "only": {form: form}}
        assert verdicts(table, ["1"] * 3, **{f"fields.{WORD}": [*FORMS, "x"]}) == [True, True, None]
    write(tmp_path, "c.py", f"check = lambda output, item: output != {FORMS[0]!a}")
    table = {"kind": "python", "function": "c.py:check"}
    assert verdicts(table, FORMS, tmp_path, trust=True) == [False, False]


def test_the_pin_keeps_the_text_as_written():
    assert load({"kind": "contains", "text": FORMS[1]}).pinned["text"] == FORMS[1]


def test_the_marked_span_is_in_the_output_as_written(tmp_path):
    table = {"kind": "not_contains", "text": WORD}
    assert why(table, f"e\u0301te\u0301 {FORMS[1]}!")["marked"] == FORMS[1]
    assert why(table | {"field": WORD}, json.dumps({FORMS[1]: WORD}))["marked"] == json.dumps(WORD)


def test_an_accent_after_an_escape_leaves_json_whole():
    assert verdicts({"kind": "json"}, ['"\\n\u0303"', '"\\u004e\u0301"']) == [True, True]


def test_a_patterns_escapes_are_composed_and_its_ranges_are_not():
    texts = pl.Series(["\xe9", "\ud55c"])
    assert Pattern(r"e\u0301").matches(texts).to_list() == [True, False]
    assert Pattern("[\uf900-\ufaff]").matches(texts).to_list() == [False, False]


def test_the_quick_scans_miss_no_character():
    letters = [c for c in map(chr, range(sys.maxunicode // 5)) if decomposition(c) or combining(c)]
    letters += ["\ud55c", "\uac00"]
    texts = [t for c in letters for t in (c, normalize("NFD", c), f"a\u0345{c}")]
    texts = [text for text in texts if normalize("NFC", text) != text]
    assert composed_all(pl.Series(texts)).to_list() == [normalize("NFC", text) for text in texts]
    assert escapes_decomposed(pl.Series(map(json.dumps, texts))).all()
