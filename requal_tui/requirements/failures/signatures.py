"""Expressions that reduce a text to the kind of thing it is, so that failures fall into groups."""

import polars as pl

PROSE, WORD = NO_LAYOUT = ("free text", "a word")
_LONGEST_SHAPE = 32
_YEAR = r"(?:19|20)[0-9]{2}"
_DATES = {
    rf"^{_YEAR}([-./])[0-9]{{2}}([-./])[0-9]{{2}}$": "YYYY${1}MM${2}DD",
    rf"^{_YEAR}([-./])[0-9]{{1,2}}([-./])[0-9]{{1,2}}$": "YYYY${1}M${2}D",
    rf"^{_YEAR}-[0-9]{{2}}-[0-9]{{2}}([T ])[0-9]{{2}}:[0-9]{{2}}.*$": "YYYY-MM-DD${1}hh:mm",
    rf"^{_YEAR}[01][0-9][0-3][0-9]$": "YYYYMMDD",
    rf"^[0-3]?[0-9]\.[01]?[0-9]\.{_YEAR}$": "DD.MM.YYYY",
    r"^[0-3][0-9]\.[01][0-9]\.[0-9]{2}$": "DD.MM.YY",
    # With these separators the day may come first or second.
    rf"^[0-3]?[0-9]([-/])[0-3]?[0-9]([-/]){_YEAR}$": "NN${1}NN${2}YYYY",
    rf"^[0-3]?[0-9](?:\.|st|nd|rd|th|er)? \p{{L}}{{3,}}\.?,? {_YEAR}$": "D Month YYYY",
    rf"^\p{{L}}{{3,}}\.? [0-3]?[0-9](?:st|nd|rd|th)?,? {_YEAR}$": "Month D, YYYY",
}


def shape(text: pl.Expr) -> pl.Expr:
    """A value's layout, with none of its letters or digits.

    >>> texts = pl.Series(["03.11.2026", "1.250,00 €", "INV-0042", "n/a", "See the note below"])
    >>> pl.select(shape(pl.lit(texts))).to_series().to_list()
    ['DD.MM.YYYY', 'shaped like 9.9,9 €', 'shaped like A-9', 'shaped like a/a', 'free text']
    """
    head = text.str.head(_LONGEST_SHAPE + 1)
    layout = (
        head.str.replace_all(r"\p{N}+", "9")
        .str.replace_all(r"\p{Lu}+", "A")
        .str.replace_all(r"A?[\p{Ll}\p{Lo}\p{Lm}\p{Lt}\p{M}][\p{L}\p{M}]*", "a")
        .str.replace_all(r"\s+", " ")
        .str.replace_all(r"[^ -~\p{Sc}]+", "?")
    )
    is_prose = (head.str.len_chars() > _LONGEST_SHAPE) | layout.str.contains(r"[aA]\W* [aA]")
    dates = [
        pl.when(head.str.contains(pattern)).then(head.str.replace(pattern, name))
        for pattern, name in _DATES.items()
    ]
    return pl.coalesce(
        pl.when(head.str.strip_chars() == "").then(pl.lit("blank")),
        *dates,
        pl.when(is_prose).then(pl.lit(PROSE)),
        pl.when(layout.is_in(["a", "A"])).then(pl.lit(WORD)),
        pl.lit("shaped like ") + layout,
    )


def mask_numbers(text: pl.Expr) -> pl.Expr:
    """The first line of a message, without the numbers and ids that differ each time.

    >>> pl.select(mask_numbers(pl.lit("Timed out after 30.5 s (req_8f3a91bc)"))).item()
    'Timed out after # s (#)'
    """
    line = text.str.strip_chars_start().str.head(400).str.extract(r"^[^\r\n]*", 0)
    return (
        line.str.replace_all(r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "#")
        .str.replace_all(r"(?-u)\b\w*[0-9][A-Za-z]+[0-9]\w*", "#")
        .str.replace_all(r"[0-9]+(?:[.,:-][0-9]+)*", "#")
        .str.head(100)
    )


def opening_words(text: pl.Expr) -> pl.Expr:
    """The first three words, or fewer if a sentence ends sooner.

    >>> pl.select(opening_words(pl.lit("Here is the JSON for invoice 7:"))).item()
    '"Here is the…"'
    """
    words = mask_numbers(text).str.extract(r"^(?:\S*[^\s.!?:] +){0,2}\S*", 0)
    return pl.lit('"') + words.str.head(30) + pl.lit('…"')
