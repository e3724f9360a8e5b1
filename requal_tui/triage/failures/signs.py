"""What an answer shows beside another: each sign is something that may have made it fail."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, repeat, takewhile
from typing import Any

import polars as pl

from requal_tui import text
from requal_tui.behaviour.traits import BY_NAME
from requal_tui.frozen import Frozen, replace
from requal_tui.requirements.failure import not_json, shape
from requal_tui.requirements.json_values import ABSENT, Steps, as_text, is_nested, parse, reach
from requal_tui.triage.diff.structure import calls_by_name, changes, expected_calls, find_json
from requal_tui.triage.requests import Reply

FEWEST_ALIKE = 3
"""So many failures make a pattern."""
# A sign's weight says how much it tells. One fault shows many signs on the same items: a refusal
# is also short, and lacks every key. A vague sign must cover more items to outrank an exact one.
ROOT, EXACT, PLAIN, KIND, LOOK, FAINT, VAGUE = 1.0, 0.9, 0.8, 0.7, 0.65, 0.58, 0.5
RENAME = 1.01
"""A tool refused an argument that has a new name."""

_LONGEST_READ = 20_000
_LONGEST_LABEL, _LONGEST_NAME = 30, 40
_MOST_CHANGES = 30
MOST_LOOKED_AT = 2_000
"""Of the right answers, for whether they are labels."""
_MOST_WORDS = 10_000
_DIGIT = re.compile(r"\d")
"""Most texts have none, and looking for one is quicker than any reading of numbers."""
_JSON_NUMBER = re.compile(r"\s*-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?\s*", re.ASCII)
_NUMBER = r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?"
_KEPT = {"numbers": _NUMBER, "citations": r"\[\^?\w{0,8} ?\d+\]"}
_DECORATION = " \n*_`\"'.!"
_TYPES = {str: "text", bool: "true or false", list: "a list", dict: "an object"}

Place = tuple[str, ...]
"""Nothing for the whole answer, a key, or a tool and its argument. The tool "" is any tool."""


class Sign(Frozen, order=True, cache_hash=True):
    words: str
    """What the answers did, in the past tense, which serves for one answer and for many.

    `{it}`, `{key}` and `{number}` stand for its place, and each `{}` for a name or a label.
    """
    weight: float
    place: Place = ()
    labels: tuple[str, ...] = ()
    """Values from the rows."""
    names: tuple[str, ...] = ()
    """Of tools and keys."""
    quote: str = ""
    """Text from the rows, which may follow the words only where quoting is allowed."""
    kind: str = ""
    """The name of its group of failures, where it has one."""
    part: tuple["Sign", ...] = ()
    """Signs that it rests on. It is harmless wherever they are."""
    brief: str = ""
    """Fewer words, for a narrow column."""

    def __str__(self) -> str:
        """Its words, with all that it has of the rows' own text."""
        place, filling, (quote,) = (
            [text.one_line(name, _LONGEST_NAME) for name in names]
            for names in (self.place, self.names + self.labels, [self.quote])
        )
        match place:
            case []:
                it, key, number = "the answer", "", "a number"
            case [name]:
                it = number = f'"{name}"'
                key = f"the key {it}"
            case [tool, name]:
                it = key = number = f'{tool}\'s "{name}"' if tool else f'the argument "{name}"'
        said = self.words.format(*filling, it=it, key=key, number=number)
        return f'{said}: "{quote}"' if quote else said


Signs = Iterator[Sign]
GAINED = {
    "decline": Sign("declined to answer", ROOT, kind="decline"),
    "cut_off": Sign("broke off before the end", 0.95, kind="truncated"),
    "other_language": Sign("came in another language than the input", 0.95, kind="other language"),
    "repetition": Sign("repeated the same sentences", 0.95, kind="repetition"),
    "code_fence": Sign("came in a code fence", ROOT, kind="code fence"),
    "question_back": Sign("asked a question back", EXACT, kind="question back"),
    "apology": Sign("apologised", PLAIN, kind="apology"),
    "preamble": Sign("opened with a preamble", PLAIN, kind="preamble"),
}
"""By trait. The other traits are matters of looks, and are worded from their names."""

ERROR_KINDS = {
    "timed out": r"(?i)time[d -]*out|deadline",
    "hit a rate limit": r"(?i)rate.?limit|\b429\b|quota",
    "overran the context window": r"(?i)context.{0,12}(length|window)|too (long|many tokens)",
    "met a content filter": r"(?i)content.{0,12}(filter|policy)|safety",
    "met a server error": r"(?i)\b5\d\d\b|overloaded|server error",
    "ended in an error": "",
}
"""What happened to a request, in words that quote nothing: the first that its error matches."""


def in_calls(own: Reply, other: Reply, is_right: bool) -> Signs:
    """Yield the signs in the tool calls.

    `other` is the other run's answer. Unless it `is_right`, only its form is a guide.
    """
    calls, usual = calls_by_name(own.tool_calls), calls_by_name(other.tool_calls)
    if usual and not calls:
        yield Sign("made no tool call", 0.83)
    yield from _in_tools(usual, calls, is_right)
    if not is_right and calls and (wanted := expected_calls(own.expected)):
        yield from _in_tools(wanted, calls, True)


def in_output(own: Reply, other: Reply, is_right: bool, labels: dict[str, str]) -> Signs:
    """Yield the signs in the text. `labels` are those of `labels_among`."""
    for name in own.traits - other.traits if is_right else own.traits:
        yield GAINED.get(name) or Sign(f"used {BY_NAME[name].wording}", LOOK)
    for name in other.traits - own.traits - GAINED.keys():
        yield Sign(f"had no {BY_NAME[name].wording}", LOOK)
    given, model = own.output[:_LONGEST_READ], other.output[:_LONGEST_READ]
    (value, start, end), (usual, *_) = find_json(given), find_json(model)
    if usual is None:
        if given:
            yield from _in_text(model, given, is_right)
            yield from _in_answer(model if is_right else "", given, own.expected or "", labels)
        return
    is_bare = given[start:end] == given.strip()  # which spares a second parse
    if not is_bare and parse(given) is ABSENT and parse(model) is not ABSENT:
        if value is None:
            if given.lstrip().startswith(("{", "[")):
                yield Sign(f"gave invalid JSON: {not_json(given).public}", EXACT)
            yield Sign("gave no valid JSON", PLAIN)
        else:
            yield Sign("put other text around the JSON", EXACT)
    if value is not None:
        yield from _in_structure(usual, value, is_right)
        if not is_right and is_nested(wanted := parse(own.expected)):
            yield from _in_structure(wanted, value, True)


def labels_among(right: pl.Series) -> dict[str, str]:
    """Return these right answers by their folded case, longest first, if they are few and short."""
    answers = right.drop_nulls()[:MOST_LOOKED_AT].str.strip_chars().unique()
    if len(answers) > _LONGEST_LABEL or not all(map(_is_short, answers)):
        return {}
    return {label.casefold(): label for label in sorted(answers, key=lambda a: (-len(a), a))}


def _is_short(answer: str) -> bool:
    return 0 < len(answer) <= _LONGEST_LABEL and answer.count(" ") < 3


def _label_in(answer: str, labels: dict[str, str]) -> str:
    """Return the label that a text names last, or else all the text.

    A label of one letter counts only in its own case.
    """
    escaped = map(re.escape, labels.values())
    options = (each if len(each) == 1 else f"(?i:{each})" for each in escaped)
    found = re.findall(rf"(?<!\w)(?:{'|'.join(options)})(?!\w)", answer) if labels else []
    return labels.get(found[-1].casefold(), answer) if found else answer


def _in_answer(model: str, answer: str, expected: str, labels: dict[str, str]) -> Signs:
    """Yield the signs in the label or number that a text gives. `model` is right, or empty."""
    right = expected if _is_short(expected) or not model else model
    given = _label_in(answer, labels)
    if labels and (marked := re.search(r"\*\*([^*]{1,30})\*\*\W*$|: *([^:]{1,30})$", given)):
        given = marked[1] or marked[2]
    word = given.strip(_DECORATION).casefold()
    if labels and _is_short(word) and word not in labels and not _DIGIT.search(word):
        yield Sign("gave a label that no item expects", KIND, brief="gave an unknown label")
    if right:
        yield from _in_value((), _label_in(right, labels), given)
    elif _is_short(given):
        yield Sign('said "{}"', PLAIN, labels=(given.strip(_DECORATION),))
    if _is_short(model) and answer.strip() != model.strip():
        yield from _in_spelling((), model.strip(), answer.strip())
    before, after = (re.findall(r"\d(?:[\d.,'/-]*\d)?", each[-200:]) for each in (model, answer))
    if before and after:
        yield from _in_layout((), before[-1], after[-1])


def _in_text(model: str, answer: str, is_right: bool) -> Signs:
    if 2 * len(answer) < len(model):
        yield Sign("shrank to under half the length", LOOK)
    elif len(answer) > 2 * len(model) > 0:
        yield Sign("grew to over twice the length", LOOK)
    if not _is_short(answer) and answer != model:
        yield Sign("gave one and the same reply", KIND, quote=answer[:200])
    for name, pattern in _KEPT.items():
        if is_right and re.search(pattern, model) and not re.search(pattern, answer):
            yield Sign(f"left out the {name}", FAINT)
    if not is_right or _is_short(model) or _is_short(answer):
        return
    if model.rstrip()[-1:] in ".!?" and answer.rstrip()[-1:].isalpha():
        yield Sign("stopped in mid-sentence", KIND)
    before, after = (
        {*re.findall(r"[^\W\d]{4,}", each[:2_000].lower())} for each in (model, answer)
    )
    yield from map(_of_wording, repeat("added"), after - before)
    yield from map(_of_wording, repeat("left out"), before - after)


@lru_cache(_MOST_WORDS)
def _of_wording(verb: str, word: str) -> Sign:
    return Sign(f"{verb} the same wording", VAGUE, quote=word)


def _in_structure(right: Any, given: Any, is_right: bool, tool: Place = ()) -> Signs:
    """Yield the signs in two JSON values, which may be the arguments of a `tool`."""

    def place_of(steps: Steps) -> Place:
        return (*tool, *[step for step in steps if isinstance(step, str)][-1:])

    lost, added = {}, {}
    for steps, before, after in islice(changes(right, given), _MOST_CHANGES):
        outer: Any = tuple(takewhile(lambda step: type(step) is str, steps))
        if outer != steps and _are_reordered(reach(right, outer), reach(given, outer)):
            yield Sign("changed the order of the entries in {it}", PLAIN, place_of(outer))
        elif before is not ABSENT and after is not ABSENT:
            yield from _in_member(place_of(steps), before, after, is_right)
        elif type(steps[-1]) is int:
            if is_right:
                amount = "few" if after is ABSENT else "many"
                yield Sign(f"gave too {amount} entries in {{it}}", KIND, place_of(steps))
        elif after is ABSENT:
            lost[steps] = before
        else:
            added[steps] = after
    is_only_one = len(lost) == len(added) == 1 and not is_right
    for steps in lost:
        yield Sign("left out {key}", PLAIN, place_of(steps))
    for steps, value in added.items():
        extra = Sign("added {key}", KIND, place_of(steps))
        yield extra
        names = extra.place[-1:]
        for usual in (each for each in lost if each[:-1] == steps[:-1]):
            if type(value) is dict and usual[-1] in value:
                yield Sign('moved keys into "{}"', EXACT, names=names)
            elif value == lost[usual] or is_only_one:
                place = place_of(usual)
                yield Sign('renamed {key} to "{}"', EXACT, place, names=names, part=(extra,))


def _in_tools(usual: dict[str, Any], calls: dict[str, Any], is_right: bool) -> Signs:
    """Yield the signs in two answers' `calls_by_name`."""
    lost = usual.keys() - calls
    for call in lost:
        if call == _tool(call):
            yield Sign("never called {}", PLAIN, names=(call,))
        else:
            yield Sign("called {} less often", KIND, names=(_tool(call),))
    for call in calls.keys() - usual:
        extra = Sign("made an extra call to {}", KIND, names=(_tool(call),))
        yield extra
        for other in (each for each in lost if each == _tool(each) and call == _tool(call)):
            yield Sign("called {} in place of {}", EXACT, names=(call, other), part=(extra,))
            yield Sign("called {} in place of another tool", 0.82, names=(call,), part=(extra,))
    made, due = [call for call in calls if call in usual], [c for c in usual if c in calls]
    for call in made:
        for sign in _in_structure(usual[call], calls[call], is_right, (_tool(call),)):
            yield sign
            if len(sign.place) == 2:  # tools may share a fault
                yield replace(sign, weight=sign.weight - 0.05, place=("", sign.place[1]), part=())
    for first, usual_first in zip(made, due, strict=True):
        if is_right and first != usual_first:
            yield Sign("called {} before {}", PLAIN, names=(_tool(first), _tool(usual_first)))
            return


def _tool(call: str) -> str:
    return call.partition(" #")[0]


def _are_reordered(before: list[Any], after: list[Any]) -> bool:
    is_same_size = len(before) == len(after) <= _MOST_CHANGES
    return is_same_size and all(before.count(each) == after.count(each) for each in before)


def _in_member(place: Place, right: Any, given: Any, is_right: bool) -> Signs:
    due, got = _TYPES.get(type(right), "a number"), _TYPES.get(type(given), "a number")
    if given in (None, "", [], {}):
        yield Sign("left {it} " + ("null" if given is None else "empty"), EXACT, place)
    elif right is None:
        yield Sign("filled in {it} where null was due", PLAIN, place)
    elif got != due:
        yield Sign(f"gave {{it}} as {got}, not {due}", EXACT, place, brief=f"gave {{it}} as {got}")
    elif is_right:
        before, after = as_text(right) or "", as_text(given) or ""
        yield from _in_value(place, before, after)
        yield from _in_spelling(place, before, after)
    elif type(given) is str:
        yield from _in_layout(place, right, given)
        if _is_short(given):
            yield Sign('set {it} to "{}"', PLAIN, place, (given,))


def _in_spelling(place: Place, right: str, given: str) -> Signs:
    if given.casefold() == right.casefold():
        yield Sign("changed the upper or lower case of {it}", EXACT, place)
    elif given.rstrip(".!") == right:
        yield Sign("put punctuation after {it}", EXACT, place)
    elif _are_numbers(right, given) and float(right) != float(given):
        return
    elif _is_short(right) and mentions(given, right):
        yield Sign("put other text around {it}", KIND, place)
    elif place and right.startswith(given):
        yield Sign("cut {it} short", KIND, place)
    else:
        yield from _in_layout(place, right, given)


def mentions(answer: str, word: str) -> bool:
    """Whether a text has this whole word, in any case."""
    is_inside = word.lower() in answer.lower()  # which mostly spares compiling a pattern
    return is_inside and bool(re.search(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", answer))


def _in_layout(place: Place, right: str, given: str) -> Signs:
    """Yield a sign for a date or a number that is written in another way."""
    if len(given) > _LONGEST_NAME or not _DIGIT.search(given) or shape(given) == shape(right):
        return
    layout = shape(given)
    digits = [re.sub(r"\D+", "", each).strip("0") for each in (right, given)]
    if not digits[1] or _are_numbers(right, given):
        return
    if "YY" in layout:
        yield Sign(f"wrote dates as {layout}", ROOT, kind=layout, brief=f"dates as {layout}")
    elif re.fullmatch(r"[^{}@]*9[^{}@]*", layout) and digits[0] == digits[1]:
        yield Sign(f"wrote {{it}} in a new format, {layout.removeprefix('shaped ')}", 0.95, place)


def _in_value(place: Place, right: str, given: str) -> Signs:
    right, given = right.strip(_DECORATION), given.strip(_DECORATION)
    if given.casefold() == right.casefold():
        return
    if place:
        yield Sign("got {it} wrong", FAINT, place)
    before = _numbers(right)
    after = _numbers(given) if before else []
    lost, added = [n for n in before if n not in after], [n for n in after if n not in before]
    # In a field, one word that only holds digits is a code.
    if lost and added and (not place or " " in right or _are_numbers(right, given)):
        yield from _in_number(place, lost[-1], added[-1])
    if _is_short(given) and _is_short(right) and (lost or not before):
        verb = "set {it} to" if place else "said"
        yield Sign(verb + ' "{}"', PLAIN, place, (given,))
        yield Sign(verb + ' "{}" in place of "{}"', EXACT, place, (given, right))
        if not place:
            yield Sign('missed "{}"', KIND, labels=(right,))
            yield Sign("gave a wrong answer", VAGUE)


def _are_numbers(right: str, given: str) -> bool:
    return bool(_JSON_NUMBER.fullmatch(right) and _JSON_NUMBER.fullmatch(given))


def _numbers(answer: str) -> list[float]:
    found = re.findall(_NUMBER, answer[-2_000:])[-50:] if _DIGIT.search(answer) else []
    return [float(number.replace(",", "")[:30]) for number in found]


def _in_number(place: Place, right: float, given: float) -> Signs:
    if not place:
        yield Sign("gave a wrong number", VAGUE)
    side = "high" if given > right else "low"
    yield Sign(f"gave {{number}} too {side}", (FAINT if place else VAGUE) + 0.04, place)
    if given == -right:
        yield Sign("gave {number} with the wrong sign", EXACT, place)
    elif abs(given - right) == 1:
        yield Sign(f"gave {{number}} too {side} by one", EXACT, place)
        yield Sign("got {number} wrong by one", PLAIN, place)
    elif given and any(given in (round(right, digits), int(right)) for digits in range(-3, 4)):
        yield Sign("rounded {number}", EXACT, place)
    elif given * right > 0 and (times := float(f"{max(given / right, right / given):.3g}")) > 1:
        yield Sign(f"gave {{number}} {times:,g} times too {side}", EXACT, place)
