import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from requal_tui.ledger.fingerprints import sorted_json

TEXTS = st.text(st.characters(max_codepoint=0x80)) | st.text()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=8,
)


def standard(text):
    return json.dumps(json.loads(text), sort_keys=True, separators=(",", ":"))


@given(VALUES, st.booleans())
def test_json_is_digested_as_the_standard_library_spells_it(value, escaped):
    text = json.dumps([value], ensure_ascii=escaped, indent=1)
    assert sorted_json(text) == standard(text)


@pytest.mark.parametrize(
    "text",
    [
        "[-0, -0.0, 1E2, 1e-7, 1e16, 1e999, 123456789012345678901234567890, -18446744073709551617]",
        r'{"b": "\/\b\f\u001f", "a": 1, "a": 2, "B": 3}',
        r'["\u007f"]',
        r'["\ud83d"]',
    ],
)
def test_odd_spellings_are_digested_as_the_standard_library_spells_them(text):
    assert sorted_json(text) == standard(text)
