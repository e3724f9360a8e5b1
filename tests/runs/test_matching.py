from unicodedata import normalize

import polars as pl
import pytest
import regex
from hypothesis import example, given, settings
from hypothesis import strategies as st

from requal_tui.errors import BadInputError
from requal_tui.runs import matching
from requal_tui.runs.matching import Pattern

ATOMS = [
    *"abAiksé. \n{",
    *(r"\d", r"\w", r"\s", r"\D", r"\W", r"\S", r"[^\W\d]", "[^a]", "[a-k]", "[a&b]", r"[\S\n]"),
    *("^", "$", r"\b", r"\B", r"\A", r"\Z", "(?m:^)", "(?m:$)", r"(?a:\w)", r"(?a:\b)", "(?s:.)"),
]
ENDINGS = ["*", "+", "?", "*?", "+?", "{,2}", "{2}", "++"]
SOURCES = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("{}|{}".format, inner, inner),
        st.builds("(?:{}){}".format, inner, st.sampled_from(ENDINGS)),
        st.builds("({}{})".format, st.sampled_from(["", "", "?=", "?!", "?i:"]), inner),
    ),
    max_leaves=5,
)
TEXTS = st.lists(st.text("abAB1 \n\r_é\u0301²٣\x1cİıſ\u212a{", max_size=6), min_size=8, max_size=8)


@settings(max_examples=80)
@given(SOURCES, TEXTS, st.booleans())
@example(r"^\d+$", ["12\n", "12\n\n", "٣", "²"], False)
@example(r"\bé\b", ["é\u0301", "é²", "é"], False)
@example(r"(?<=\[)(\w+)\]\1", ["[a]a", "[a]b"], False)
@example("a*", ["baab", ""], False)
@example("i", ["İ", "ı", "I"], True)
def test_a_pattern_means_what_it_means_to_the_regex_module_on_composed_text(
    source, texts, ignore_case
):
    python = regex.compile(source, regex.IGNORECASE if ignore_case else 0)
    ours, column = Pattern(source, ignore_case=ignore_case), pl.Series([*texts, None])
    texts = [normalize("NFC", text) for text in texts]
    found = [python.search(text) for text in texts]
    group = min(python.groups, 1)
    assert ours.matches(column).to_list() == [*map(bool, found), None]
    assert ours.extract(column).to_list() == [*(m and m[group] for m in found), None]
    assert ours.count(column).to_list() == [*(len(python.findall(t)) for t in texts), None]
    assert [ours.span(text) for text in texts] == [m and m.span() for m in found]


@pytest.mark.parametrize("source", [r"\w", r"\d", r"\s", r"\b", "(?i)[a-z]", "(?i)[µßÿà-ü]"])
def test_classes_and_case_agree_with_it_on_every_common_character(source):
    texts = [normalize("NFC", chr(code)) for code in range(0x2200)]
    wanted = [bool(regex.search(source, text)) for text in texts]
    assert Pattern(source).matches(pl.Series(texts)).to_list() == wanted


def test_a_brace_never_asks_for_a_fuzzy_match():
    assert Pattern("x{e<=1}").matches(pl.Series(["y", "x{e<=1}"])).to_list() == [False, True]


@pytest.mark.parametrize("source", ["(", r"\p{L}", "a{99999999999}", "(?<=a+)b"])
def test_a_pattern_that_python_rejects_is_bad_input(source):
    with pytest.raises(BadInputError, match="not a valid pattern"):
        Pattern(source)


def test_endless_backtracking_is_stopped(monkeypatch):
    monkeypatch.setattr(matching, "PATTERN_SECONDS", 0.02)
    with pytest.raises(BadInputError, match="backtracks"):
        Pattern(r"^(a|aa|aaa)+(?=b)\1$").matches(pl.Series(["a" * 80 + "c"]))


def test_nested_counts_that_would_fill_the_memory_are_refused():
    with pytest.raises(BadInputError, match="over 100,000 repeats"):
        Pattern("(?=a)((a{1000}){1000}){1000}")
