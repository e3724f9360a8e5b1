"""Fields that could be grades, having few values or a bounded scale, and the rules to judge them.

Names order the rules, and settle only what values cannot: whether `5 → 3` is a setting or a grade.
"""

import re
from collections.abc import Collection, Sequence
from math import ceil

import polars as pl

from requal_tui import text
from requal_tui.errors import Hint, together
from requal_tui.frozen import Frozen, replace
from requal_tui.runs import grades_in, numbers_in
from requal_tui.runs.privacy import DATE, is_private
from requal_tui.runs.spellings import (
    GOOD,
    GRADES,
    means_good,
    name_words,
    names_a_merit,
    spaced,
    suggests_harm,
)
from requal_tui.runs.values import cells

FEW = 20
LONGEST_LABEL = 80
SAMPLE = 500
SHARED_BY = 5
"""A label that fewer rows have is not shown."""
_CODE = r"\p{L}\d|\d\p{L}|\d\W+\d|\d{3}"
"""As in a hash, a version or a time, and not in `1_good`."""
TOPS = (1, 5, 10, 20, 100)
_COUNT = r"^(n|num|number) |\bcount$"
_SIZE = r"\b(tokens?|words|chars|length|len|size|bytes|id|index)$"
_MEASURE = r"\b(ms|s|secs?|seconds|time|latency|duration|elapsed|cost|usd)($| (per|to|taken)\b)"
PARAMETER = (
    r"\b(temp(eratur\w*)?|top p|k|\w*shots?|seed|(frequency|presence|repetition) penalty|max tokens"
    r"|reasoning effort|thinking|stream)$"
)
"""What a request sets."""
_SETUP = (
    r"^(max|min|top|chunk|param\w*|config|settings) |\b(size|budget|limit|threshold|timeout|retries"
    r"|workers?|concurrency|version|v|run|variant|experiment|dataset|host|node|region|id|model\w*"
    r"|engine|deployment|gpt|o|claude|gemini|gemma|llama|qwen|phi|grok)$"
)
"""What a run is made with, or called."""


class GradeRule(Frozen):
    text: str
    when: str = ""
    """What must be so for it to be the right way up, unless that is known."""


class Grade(Frozen):
    """One field's values in all the rows, the incumbent's first."""

    name: str
    values: pl.Series
    """Numbers, or labels as they are written."""
    scale: tuple[float, float] | None
    """None for labels."""
    sample: str = ""
    """One of its cells, if the numbers stand among words, as in 4/5 or level_3."""

    @property
    def labels(self) -> list[str]:
        """Return the labels that may be shown, the commonest first."""
        counts = self.values.drop_nulls().alias("label").value_counts()
        counts = counts.sort("count", "label", descending=[True, False])
        private = is_private(counts["label"], self.name)
        return [
            label
            for label, count in counts.rows()
            if means_good(label) or len(label) < 3 or (count >= SHARED_BY and not private)
        ]

    @property
    def is_tick(self) -> bool:
        """Whether it has one mark, and is blank on the other rows."""
        return self.values.has_nulls() and self.values.drop_nulls().n_unique() == 1

    @property
    def is_named(self) -> bool:
        """Whether its name, or one of its labels, speaks of how an answer did."""
        labels = [] if self.scale else self.labels
        is_praised = any(means_good(label) and label.lower() != "yes" for label in labels)
        return is_praised or names_a_grade(f"{self.name} {self.sample}")

    @property
    def is_set_up(self) -> bool:
        """Whether its name, or the stem of its codes, is documented as that of a setting."""
        stem = re.sub(r"\d.*", "", self.sample)
        is_set_up = says(self.name, f"{_COUNT}|{_SETUP}") or says(stem, _SETUP)
        return says(self.name, PARAMETER) or (is_set_up and not self.is_named)

    @property
    def is_setting(self) -> bool:
        """For a field that is constant in each run: whether its two values are no grades."""
        if self.is_set_up or self.is_named:
            return self.is_set_up
        ends = self.values.drop_nulls().unique(maintain_order=True)
        if self.scale:
            counts_up = self.sample[:1].isalpha() and ends[0] < ends[-1]  # as versions do
            return counts_up or self.scale[1] > TOPS[-1]
        are_marks = ends.str.contains(r"^([A-F][+-]?|\P{Alphabetic}+)$").all()
        are_codes = ends.str.contains(r"\d").any()
        return are_codes or (not are_marks and cells.truths(ends).has_nulls())

    @property
    def is_count(self) -> bool:
        return says(self.name, f"{_COUNT}|{_SIZE}")

    def rules(self) -> list[GradeRule]:
        """Return each way to judge it, the likeliest first. There is one where that is known."""
        name, said = self.name, self.values.drop_nulls().unique().sort()
        if re.search("[=!<>~]", name) or text.one_line(name) != name:
            return []
        if self.is_tick and suggests_harm(name):
            return []  # its blanks are the passes, which no rule can say
        if self.scale and not self.is_tick:
            low, high = (f"{end:g}" for end in self.scale)
            ways = [
                GradeRule(f"{name} from {low} to {high}", f"a high {name} is good"),
                GradeRule(f"{name} from {high} to {low}", f"a low {name} is good"),
            ]
            top = self.scale[1]
            if 1 < top <= 10 and (self.values.quantile(0.75) or 0) < top / 2 and not self.is_named:
                ways.reverse()  # a model in use is seldom at the bad end of a rating
        elif self.scale:
            ways = [GradeRule(f"{name} = {said[0]:g}", f"{name} marks what is good")]
        elif cells.truths(said).has_nulls():
            return self._by_label()
        else:
            marks = [said.filter(cells.truths(said) == truth).to_list() for truth in (1, 0)]
            ways = [self._one_of(found) for found in marks if found]
            if cells.are_verdicts(said) and marks[0]:
                return [GradeRule(ways[0].text)]
        if suggests_harm(name):
            return ways[::-1]
        return [GradeRule(ways[0].text)] if names_a_merit(name) else ways

    def _by_label(self) -> list[GradeRule]:
        """Return the rules for labels that are not simply yes or no, the likeliest first."""
        labels = self.labels
        good = [label for label in labels if means_good(label)]
        if good and not suggests_harm(self.name) and (good != labels or self.is_tick):
            return [GradeRule(self._one_of(good).text)]
        # Of "relevant" and "not relevant", the one that the other holds is the plain statement.
        labels.sort(key=lambda label: -sum(label.lower() in other.lower() for other in labels))
        labels.sort(key=lambda label: (suggests_harm(label), label != "A"))
        return [self._one_of([label]) for label in labels[:3]]

    def _one_of(self, labels: Sequence[str]) -> GradeRule:
        """Return the rule under which these labels pass."""
        labels = list({label.lower(): label for label in labels}.values())
        when = f"{self.name} is good when {' or '.join(labels)}"
        if len(labels) == 1:
            return GradeRule(f"{self.name} = {labels[0]}", when)
        return GradeRule(f"{self.name} ~ (?i)^({'|'.join(map(re.escape, labels))})$", when)


def says(name: str, pattern: str) -> bool:
    """Return whether a field's name, taken as lower-case words, has the pattern."""
    return bool(re.search(pattern, spaced(name)))


def names_a_grade(name: str) -> bool:
    """Return whether a field's name speaks of how an answer did."""
    return not (GOOD | GRADES).isdisjoint(name_words(name)) or suggests_harm(name)


def names_a_measure(name: str) -> bool:
    """Return whether a field's name gives a unit of time or money."""
    return says(name, _MEASURE)


def grade_of(name: str, *runs: pl.Series, any_labels: bool = False) -> Grade | None:
    """Return the runs' values of a field as a grade; None for ids, dates, amounts and prose.

    A few codes are a grade if the runs draw on the same ones, or with `any_labels`.
    """
    values = pl.concat(runs)
    sample = values.gather_every(1 + len(values) // SAMPLE).drop_nulls()
    found = grades_in(sample)
    if 2 * found.count() > len(sample):
        worded = sample.filter(found.is_not_null() & sample.cast(float, strict=False).is_null())
        numbers = _without_strays(grades_in(values))
        grade = Grade(name, numbers, _scale(name, numbers.drop_nulls()), next(iter(worded), ""))
        is_coded = not numbers_in(sample).count()
        if grade.scale and not (is_coded and (grade.is_set_up or sample.is_unique().all())):
            return grade
    if sample.n_unique() > FEW:
        return None
    distinct = values.drop_nulls().unique()
    if not 0 < len(distinct) <= min(FEW, max(2, values.count() / 2)):
        return None
    if (distinct.str.len_chars() > LONGEST_LABEL).any() or distinct.str.contains(DATE).any():
        return None
    is_code = distinct.str.contains(r"\d" if found.count() else _CODE)
    are_words = not (is_code & (distinct.str.len_chars() > 2)).any()
    shared = runs[-1].is_in(runs[0].drop_nulls().unique().implode()).sum()
    is_amount = not numbers_in(distinct).has_nulls() and _is_amount(name, numbers_in(distinct))
    if any_labels or are_words or (4 * shared >= runs[-1].count() and not is_amount):
        return Grade(name, values, None)
    return None


def _without_strays(numbers: pl.Series) -> pl.Series:
    """Return the numbers without a rare 99 or -999, which says that there is no grade and must not
    stretch the scale.
    """
    usual = numbers.abs().quantile(0.98) or 0
    return cells.either(numbers.abs() > max(10, 4 * usual), None, numbers) if usual else numbers


def _is_amount(name: str, numbers: pl.Series) -> bool:
    """Return whether the name gives a unit, and the numbers are not a grade such as `Length`."""
    if (numbers % 1 == 0).all() and (numbers <= 10).all():
        return False
    is_size = says(name, _SIZE) or (says(name, _COUNT) and not names_a_grade(name))
    return names_a_measure(name) or (is_size and (numbers > 1).any())


def _scale(name: str, numbers: pl.Series) -> tuple[float, float] | None:
    """Return the smallest usual scale that holds the numbers, or else one up to the largest, if
    many of them reach that or the name is a grade's.

    >>> [_scale("x", pl.Series(n)) for n in ([0.2, 0.9], [2.0, 4], [0.0, 2], [-0.5], [120.0, 981])]
    [(0, 1), (1, 5), (0, 2), (-1, 1), None]
    """
    ordered = numbers.unique().sort()
    if ordered.is_empty() or _is_amount(name, ordered):
        return None
    least, most = ordered[0], max(ordered[-1], -ordered[0])
    top = next((top for top in TOPS if most <= top + 1e-9), None)
    is_short = (ordered % 1 == 0).all() and least <= 0 and most in (2, 3, 4)
    is_ceiling = most % 50 == 0 and most <= 1000 and (numbers == most).sum() > 2
    if is_short or (top is None and (is_ceiling or names_a_grade(name))):
        top = ceil(most)
    if top is None:
        return None
    if least < 0:
        return -top, top
    return int(top in (5, 10) and least >= 1), top


def check_hints(grades: Sequence[Grade], taken: Collection[str] = ()) -> list[Hint]:
    """Return the options that judge all these fields: the likeliest way, and then the other way
    for those whose direction is not known. `taken` are the names of checks that must stay."""
    ruled = [(grade, rules) for grade in grades if (rules := grade.rules())]
    short = [grade.name.rpartition(".")[2] for grade, _ in ruled]
    choices = []
    for (grade, rules), last_part in zip(ruled, short, strict=True):
        name = grade.name if short.count(last_part) > 1 else last_part
        name = f"{name} grade" if name in taken else name
        blanks = [("--blank-fails", name)] if grade.is_tick else []
        choices.append(
            [Hint((("--check", f"{name}={r.text}"), *blanks), r.when) for r in rules[:2]]
        )
    # Of many conditions, the first two are said.
    found = []
    for way in ([hints[end] for hints in choices] for end in (0, -1) if choices):
        when = text.listed([hint.when for hint in way if hint.when], 2)
        found.append(replace(together(*way), when=when))
    return list(dict.fromkeys(found))
