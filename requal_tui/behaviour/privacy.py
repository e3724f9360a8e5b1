"""Which words of the outputs may be named in a report or copied into a rule. In doubt, none is.

A name cannot be told from a label by its spelling, so copying needs a reason for it: the words
are usual ones, or their key says that they are kinds of thing.
"""

import re
from collections.abc import Collection, Container

import polars as pl

from requal_tui.runs.privacy import is_private

FEWEST_SHARING = 5
"""Independent items that must have a key or a value."""
MOST_IN_SET, LONGEST_IN_SET = 20, 30


def _known(*lines: str) -> set[str]:
    return set(" ".join(lines).split())


_KINDS = _known(
    "action category class classification currency decision emotion format genre grade intent",
    "kind label lang language level method mode outcome polarity priority rating risk sentiment",
    "severity stance status tag tone topic type unit urgency verdict",
)
_PERSONAL = _known(
    "account address agent assignee author buyer card city client company condition contact",
    "customer diagnosis doctor email employee iban id key login mail manager member merchant name",
    "number owner password patient payee people person phone recipient secret seller sender",
    "speaker supplier surname tenant token user username vendor who",
)
_FIELDS = (_KINDS | _PERSONAL) | _known(
    "amount answer body code comment confidence content cost count country data date day",
    "description detail due end error explanation height item lat length line location lon max",
    "message min month note order price quantity query question reason reasoning response result",
    "score size source start step subject subtotal summary tax text time title total url value",
    "weight width year",
)
_LABELS = _known(
    "yes no true false maybe positive negative neutral mixed high medium low critical urgent",
    "normal minor major pass fail passed failed correct incorrect valid invalid safe unsafe spam",
    "ham toxic not non relevant irrelevant accept reject approve deny approved rejected denied",
    "allow block escalate review open closed pending resolved paid unpaid success error ok good",
    "bad entailment contradiction supported refuted agree disagree billing shipping delivery",
    "refund return cancel cancellation payment order account technical support sales bug feature",
    "request question complaint feedback general inquiry issue fraud legal security business",
    "sport politics science health world finance tech travel joy anger sadness fear surprise",
)
_FILLERS = _known("none other unknown unclear")
"""They end lists of people as often as lists of labels."""
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+"
_KEY = r"(?!.*\d{3})(?!(?:.*\d){4})[^\W\d][\w -]{0,39}"
_TOOL = r"(?!.*\d{4})[A-Za-z_][\w./-]{0,63}"
_NUMBERED = r"(?:\d\D*){4}"
_LABEL = r"[A-Za-z]+(?:[ _-][A-Za-z]+){0,3}"


def words(name: str) -> list[str]:
    """Return the words of a name, in lower case.

    >>> words("billTo_ID")
    ['bill', 'to', 'id']
    """
    return [word.lower() for word in re.findall(_WORD, name)]


def _among(word: str, known: set[str]) -> bool:
    return not known.isdisjoint((word, word.removesuffix("s"), word.removesuffix("ies") + "y"))


def _ends_in(name: str, known: set[str]) -> bool:
    return any(_among(word, known) for word in words(name)[-1:])


def is_personal(key: str) -> bool:
    """Whether a field of this name holds people, their accounts or the like."""
    return _ends_in(key, _PERSONAL)


def _is_usual_label(value: str) -> bool:
    return all(_among(word, _LABELS | _FILLERS) for word in words(value))


def is_usual_key(key: str) -> bool:
    """Whether programs often have a field of this name."""
    return _ends_in(key, _FIELDS)


def may_copy_key(key: str) -> bool:
    """Whether it is spelled as a program's field is, and not as a name or a number.

    >>> [may_copy_key(key) for key in ("due_on", "Total", "Ada Byron", "a@b.org", "acct_4417")]
    [True, True, False, False, False]
    """
    if not re.fullmatch(_KEY, key):
        return False
    in_code_style = (key[0].islower() or key[0] == "_") and " " not in key
    return in_code_style or all(_among(word, _FIELDS | _LABELS) for word in words(key) or [""])


def may_name(name: str) -> bool:
    """Whether a report may show a shared key, tool or label: unless it looks like a sentence,
    someone's details or a secret. Copying into a rule asks for more.

    >>> [may_name(name) for name in ("Queue", "not spam", "Ada Byron", "a@b.org", "acct_4417")]
    [True, True, False, False, False]
    """
    return not (re.search(_NUMBERED, name) or is_private(pl.Series([name]), ""))


def may_name_labels(
    labels: Collection[str], answers: pl.DataFrame, key: str = "", known: Container[str] = ()
) -> bool:
    """Whether a report may show these values, which `answers` give under `key` or as a whole.

    An unusual word with a capital may be a person. It is a label if it is among those `known`,
    if its key names a kind, or if most of its set are labels; but never if the `input` of
    `answers` is where their `output` has it from.

    >>> answers = pl.DataFrame({"input": ["Call Ada", "Hi"], "output": ["ada", "none"]})
    >>> sets = ["Billing", "Sales", "Hardware"], ["Grace", "Alan", "none"], ["ada", "yes", "no"]
    >>> [may_name_labels(labels, answers) for labels in sets]
    [True, False, False]
    """
    if is_personal(key) or is_private(pl.Series(labels, dtype=pl.String), key):
        return False
    unusual = [label for label in labels if label[1:] and not _is_usual_label(label)]
    like_names = [v for v in unusual if v[0].isupper() and not (v.isupper() or v in known)]
    are_labels = _ends_in(key, _KINDS) or 2 * len(like_names) <= len(labels)
    are_harmless = are_labels and all(map(may_name, labels))
    return are_harmless and not any(_is_copied(label, answers) for label in unusual)


def _is_copied(word: str, answers: pl.DataFrame) -> bool:
    """Whether most answers with the word were given it, as a name, by their own input.

    A prompt that lists its labels has them in every input.
    """
    is_given = pl.col("input").str.contains(word.title(), literal=True)
    is_said = pl.col("output").str.contains_any([word], ascii_case_insensitive=True)
    return bool(answers.select((is_given.filter(is_said).mean() > 0.5) & ~is_given.all()).item())


def may_copy_tool(name: str) -> bool:
    """Whether it is spelled as a tool's name is."""
    return bool(re.fullmatch(_TOOL, name))


def may_copy_set(values: Collection[str], key: str) -> bool:
    """Whether these are labels. `key` is their field's name, or empty for whole answers.

    >>> may_copy_set(["EUR", "USD"], "currency"), may_copy_set(["Yes", "No"], "")
    (True, True)
    >>> may_copy_set(["ada", "alan", "none"], ""), may_copy_set(["Ada", "Alan"], "label")
    (False, False)
    """
    if not 0 < len(values) <= MOST_IN_SET or is_personal(key):
        return False
    if not all(len(value) <= LONGEST_IN_SET and re.fullmatch(_LABEL, value) for value in values):
        return False
    telling = [value for value in values if value.lower() not in _FILLERS]
    unusual = [v for v in telling if len(v) > 1 and not _is_usual_label(v)]
    if any(" " in value or not (value.islower() or value.isupper()) for value in unusual):
        return False
    return _ends_in(key, _KINDS) or 3 * len(unusual) <= len(telling)
