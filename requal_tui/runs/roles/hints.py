"""Options to suggest. Each is first tried on its field, and kept only if the result makes sense."""

import re
import shlex
from collections.abc import Mapping

import polars as pl

from requal_tui.errors import Hint
from requal_tui.runs.spellings import SUCCESSES, bare, looks_like_result, suggests_harm
from requal_tui.runs.table import filled
from requal_tui.runs.values import cells as values
from requal_tui.runs.values.conditions import Condition
from requal_tui.text import one_line

Columns = Mapping[str, pl.Series]

MOST_LABELS = 12
SCALES = (None, (1, 5), (0, 5), (0, 10), (0, 100))
GOOD = {
    *("pass", "passed", "passes", "correct", "correctness", "right", "ok", "okay", "good"),
    *("success", "successful", "succeeded", "accepted", "approved", "accurate", "accuracy"),
    *("acc", "valid", "match", "matches", "matched", "solved", "resolved", "em", "f1", "quality"),
    *("precision", "recall", "bleu", "rouge", "similarity", "relevant", "relevance", "relevancy"),
    *("faithful", "faithfulness", "grounded", "groundedness", "helpful", "helpfulness", "safe"),
    *(
        "coherence",
        "fluency",
        "complete",
        "completeness",
        "excellent",
        "great",
        "perfect",
        "reward",
    ),
}
GRADES = {"score", "grade", "rating", "star", "stars"}
NEUTRAL = {
    *("is", "was", "has", "looks", "all", "the", "at", "exact", "exactly", "fully", "final"),
    *("answer", "output", "response", "result", "results", "verdict", "judgement", "judgment"),
    *("judge", "grader", "human", "llm", "eval", "evaluation", "metrics", "overall", "test"),
    *("tests", "solution", "review", "outcome", "label", "status", "context"),
}
"""Words that leave a name's sense as it is. Any other may reverse it, as in `attack_success`."""


def column(role: str, path: str, when: str = "") -> Hint:
    return Hint((("--column", f"{role}={path}"),), when)


def as_hint(typed: str, when: str = "") -> Hint:
    words = shlex.split(typed)
    return Hint(tuple(zip(words[::2], words[1::2], strict=True)), when)


def column_option(role: str, path: str) -> str:
    return "--column " + _quoted(f"{role}={path}")


def _quoted(text: str) -> str:
    return shlex.quote(one_line(text))


def hints_for(role: str, name: str, column: pl.Series) -> list[Hint]:
    """How to take this field for the role; none, if its values are not fit for it."""
    if role in ("passed", "score"):
        return result_hints(name, column)
    said = filled(column)
    if role == "id":
        fits = not said.has_nulls() and (said.n_unique() > 1 or len(said) == 1)
    elif role == "output":
        fits = _is_prose(said)
    else:
        fits = bool(said.count())
    return [as_hint(column_option(role, name))] if fits else []


def result_hints(name: str, column: pl.Series) -> list[Hint]:
    """Options that read the field as a result that some rows reach and others do not."""
    for scale in SCALES:
        try:
            scores, _ = values.results(column, scale, always_scale=True, comma_is_decimal=True)
        except values.UnreadableError:
            continue
        if scores.drop_nulls().n_unique() < 2:
            return []
        if scale is None and scores.drop_nulls().is_in([0.0, 1.0]).all():
            return _flag_hints(name, column, scores)
        return _score_hints(name, scale)
    return _label_hints(name, column)


def likely_result(columns: Columns) -> tuple[str, list[Hint]] | None:
    """The field that is most like a result, and its hints."""
    found = {
        name: hints for name, column in columns.items() if (hints := result_hints(name, column))
    }
    # A field with no word of grading in its name or values more likely describes the item.
    named = {n for n in found if looks_like_result(n) or _words(n) & (GOOD | GRADES | {"label"})}
    best = min(found, key=lambda n: (n not in named, len(found[n]) > 1), default=None)
    return None if best is None else (best, found[best])


def likely_output(columns: Columns) -> str | None:
    texts = [
        n
        for n, column in columns.items()
        if _is_prose(filled(column)) and not _holds_verdicts(column)
    ]
    return max(
        texts, key=lambda n: (looks_like_result(n), columns[n].str.len_bytes().sum()), default=None
    )


def _holds_verdicts(column: pl.Series) -> bool:
    """Its values are a few short verdicts, such as "Partly correct"."""
    labels = filled(column).drop_nulls().unique()
    return len(labels) <= MOST_LABELS and any(
        len(label.split()) <= 3 and _words(label) & GOOD for label in labels
    )


def _is_prose(said: pl.Series) -> bool:
    """Not one value throughout, and not numbers or flags."""
    said = said.drop_nulls()
    plain = said.cast(pl.Float64, strict=False).is_not_null() | said.is_in(["true", "false"])
    return 2 * plain.sum() < len(said) and (said.n_unique() > 1 or len(said) == 1)


def name_words(name: str) -> list[str]:
    """Return the words of a name, in lower case.

    >>> name_words("judge.modelName (v2)")
    ['judge', 'model', 'name', 'v2']
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def means_good(label: str) -> bool:
    """Return whether a label is plain praise, like "Correct" and unlike "partly correct"."""
    return _means_good(label, GOOD | {"yes"})


def names_a_merit(name: str) -> bool:
    """Return whether a field's name says that more of it is better."""
    return _means_good(name.rpartition(".")[2], GOOD | GRADES) and not suggests_harm(name)


def _words(name: str) -> set[str]:
    return {word for word in name_words(name) if not word.isdigit()}


def _means_good(name: str, good: set[str]) -> bool:
    telling = _words(name) - NEUTRAL
    return bool(telling) and telling <= good


def _flag_hints(name: str, column: pl.Series, scores: pl.Series) -> list[Hint]:
    said = values.words(column)
    if (
        bare(name) in {"status", *SUCCESSES}
        and said.filter(scores == 0).is_in(values.ERROR_WORDS).all()
    ):
        return []  # it says that the requests went through, not how they did
    says_itself = said.filter(scores == 1).is_in(values.PASS_WORDS).all()
    if says_itself or _means_good(name, GOOD):
        return [as_hint(column_option("passed", name))]
    ends = (column.filter(scores == end)[0] for end in (0, 1))
    return [hint for end in ends for hint in _rule(name, column, end, f"{end} is good")]


def _score_hints(name: str, scale: tuple[int, int] | None) -> list[Hint]:
    if not _words(name) & (GOOD | GRADES):
        return []
    option = column_option("score", name) + (" --score-range {},{}".format(*scale) if scale else "")
    if _means_good(name, GOOD | GRADES):
        return [as_hint(option)]
    return [
        as_hint(f"{option} --higher-is-better {_quoted(name)}", "a high score is good"),
        as_hint(f"{option} --lower-is-better {_quoted(name)}", "a low score is good"),
    ]


def _label_hints(name: str, column: pl.Series) -> list[Hint]:
    labels = column.filter(values.words(column).is_first_distinct() & filled(column).is_not_null())
    if len(labels) > MOST_LABELS:
        return []
    good = [label for label in labels if _means_good(label, GOOD | {"yes"})]
    if "grade" in _words(name):
        good += [label for label in labels if label.strip().upper() == "A"]
    failures = values.words(labels).is_in(values.ERROR_WORDS).sum()
    if len(good) != 1 or len(labels) - failures < 2:  # one rule would fail a second good label
        return []
    is_praise = _words(good[0]) & {"good", *values.PASS_WORDS}  # as "success" is not
    if is_praise or _words(name) <= NEUTRAL | GOOD | GRADES:
        return _rule(name, column, good[0])
    return _rule(name, column, good[0], "that is good") + _rule(
        name, column, good[0], "that is bad", "!="
    )


def _rule(name: str, column: pl.Series, label: str, when: str = "", sign: str = "=") -> list[Hint]:
    rule = Condition("--pass-when", name, sign, label.strip())
    passes = rule.holds(column, comma_is_decimal=None)
    if (
        re.search("[=!<>~]", name)
        or one_line(str(rule)) != str(rule)
        or passes.all()
        or not passes.any()
    ):
        return []
    return [as_hint(f"--pass-when {_quoted(str(rule))}", when)]
