"""Which values may be shown: labels may, and people's words, details and keys may not."""

import re

import polars as pl

from requal_tui.runs.spellings import spaced
from requal_tui.text import counted, one_line

IDS_SHOWN = 3
DATE = r"^\d{4}[-/.]\d\d?[-/.]\d\d?|^\d\d?[-/.]\d\d?[-/.]\d{4}|^20\d{6}([T_-]?\d{4,6}Z?)?$"
_SENTENCE = (
    r"(\S+\s+){4}\S|\s.*[.?!]$|\p{L}\?$|[。？！]$|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{15}"
)
_PERSONAL = "|".join(
    (
        r"\S@[\w-]+\.[A-Za-z]",  # an e-mail address
        r"^(tel:)?\+[\d ()./-]{8,}$|^\(?\d{2,5}\)?([ ./-]\d{2,4}){1,3}[ ./-]?\d{3,}$",  # a phone
        r"^0\d{9,}$|^\d{15,19}$|^[A-Z]{2}\d\d ?[\dA-Z ]{0,8}[\d ]{10,}$",  # a card or an account
        r"^(\d{1,3}\.){3}\d{1,3}$",  # an IP address
        # A secret. Sixteen of Unicode's \w would take longer to compile than all the rest.
        r"^(?i:sk|pk|rk|ghp|hf|xox.|bearer)[-_ ][[:word:][:^ascii:]-]{16,}$"
        r"|^(AKIA|AIza|eyJ)\S{12,}$",
    )
)
_PLAINLY_A_LABEL = r"^([A-Za-z_-]{0,11}|[0-9A-Za-z_.-]{0,6})$"
_KEY = r"([A-Za-z]+\d+){4}|[\dA-Fa-f]{12}"
"""Letters and digits as they come from a hash, and not from a person."""
_FULL_NAME = r"^\p{Lu}[\p{Ll}.'’-][\p{L}.'’-]*(,? (\p{Ll}{2,3} )?\p{Lu}[\p{L}.'’-]*){1,3}$"
_NAMES_A_KIND = (
    r"(categor(y|ie)|topic|subject|domain|type|kind|class|intent|task|label|tag|slice|language|lang"
    r"|country|region|level|difficulty|dataset|suite|scenario|skill|area|product|department|team"
    r"|section|group|model|metric|source|discipline|field|genre|tier|plan|segment)s?( name)?$"
)
_NAMES_A_PERSON = (
    r"((first|last|full|given|family|user|sur|customer|client|contact) ?name|phone|mobile|e ?mail"
    r"|address|password|secret|(api|access|auth) ?(key|token)"
    r"|(patient|person|author|employee|student|caller|assignee|sender)( name)?)$"
)
_NAMES_TEXT = r"(text|query|message|msg|utterance|sentence)s?$"


def is_private(values: pl.Series, name: str) -> bool:
    """Return whether a field holds users' own words, people's details or keys.

    Two capitalised words may be a person, so they are private unless the field names a kind.

    >>> [is_private(pl.Series(["Li Wei", "Anna Berg"]), name) for name in ("Kunde", "topic")]
    [True, False]
    """
    distinct = values.explode() if values.dtype == pl.List else values
    distinct = distinct.unique().drop_nulls().str.strip_chars()
    words = spaced(name)
    # Under a name such as `context`, "long" is a label, and anything with a space is text.
    prose = rf"\s|{_SENTENCE}" if re.search(_NAMES_TEXT, words) else _SENTENCE
    if re.search(_NAMES_A_PERSON, words):
        return True
    if distinct.str.contains(_PLAINLY_A_LABEL).all():  # which spares the slower patterns
        return False
    distinct = distinct.filter(~distinct.str.contains(DATE))
    is_named = not re.search(_NAMES_A_KIND, words) and _share(distinct, _FULL_NAME) >= 2 / 3
    is_text = _share(distinct, f"{prose}|{_KEY}") >= 1 / 2
    return is_named or is_text or _share(distinct, _PERSONAL) > 0


def _share(values: pl.Series, pattern: str) -> float:
    """Return the fraction of the values that match."""
    return int(values.str.contains(pattern).sum()) / max(1, len(values))


def are_labels(ids: pl.Series) -> bool:
    """Return whether ids are plainly labels, and neither text nor anyone's details."""
    return not ids.cast(pl.String).str.contains(rf"\s|.{{80}}|\p{{Lo}}{{8}}|{_PERSONAL}").any()


def some_ids(ids: pl.Series) -> str:
    """Return the first few ids for a message, or only their number if they may not be shown."""
    if not are_labels(ids):
        return counted(len(ids), "id")
    shown = ", ".join(f'"{one_line(item_id, 40)}"' for item_id in ids.head(IDS_SHOWN))
    return shown + (", …" if len(ids) > IDS_SHOWN else "")
