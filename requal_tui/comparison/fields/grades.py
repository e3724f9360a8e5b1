"""Fields that could be grades, having few values or a bounded scale, and the rules to judge them.

Names only order the rules here, and say whether their direction is known. They settle nothing.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from requal_tui import text
from requal_tui.errors import Hint
from requal_tui.runs import numbers_in
from requal_tui.runs.privacy import DATE, is_private
from requal_tui.runs.roles.hints import means_good, names_a_merit
from requal_tui.runs.spellings import spaced, suggests_harm
from requal_tui.runs.values import cells

FEW = 20
LONGEST_LABEL = 80
SAMPLE = 500
SHARED_BY = 5
"""A label that fewer rows have is not shown."""
TOPS = (1, 5, 10, 20, 100)
COUNT = re.compile(
    r"^(n|num|number) |\b(tokens?|count|words|chars|length|len|size|bytes|id|index)$"
)
_MEASURE = re.compile(r"\b(ms|s|secs?|seconds|time|latency|duration|elapsed|cost|usd)$")


@dataclass(frozen=True, slots=True)
class Rule:
    text: str
    when: str = ""
    """What must be so for it to be the right way up, unless that is known."""


@dataclass(frozen=True, slots=True)
class Grade:
    """One field's values in all the rows, the incumbent's first."""

    name: str
    values: pl.Series
    """Numbers, or labels as they are written."""
    scale: tuple[float, float] | None
    """None for labels."""
    has_words: bool = False
    """Some of its cells are no plain numbers, as 4/5 is not."""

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

    def rules(self) -> list[Rule]:
        """Return each way to judge it, the likeliest first. There is one where that is known."""
        name = self.name
        if re.search("[=!<>~]", name) or text.one_line(name) != name:
            return []
        if self.scale and not self.is_tick:
            low, high = (f"{end:g}" for end in self.scale)
            ways = [
                Rule(f"{name} from {low} to {high}", f"a high {name} is good"),
                Rule(f"{name} from {high} to {low}", f"a low {name} is good"),
            ]
        elif self.scale:
            ways = [Rule(f"{name} = {self.values.drop_nulls()[0]:g}", f"{name} marks what is good")]
        elif (said := self.values.drop_nulls().unique()).len() and not (
            truths := cells.truths(said)
        ).has_nulls():
            ways = self._by_truth(said, truths)
        else:
            return self._by_label()
        if suggests_harm(name):
            return ways[::-1]
        return [Rule(ways[0].text)] if names_a_merit(name) else ways

    def _by_truth(self, said: pl.Series, truths: pl.Series) -> list[Rule]:
        marks = [said.filter(truths == truth).sort() for truth in (1, 0)]
        ways = [self._one_of(found.to_list()) for found in marks if len(found)]
        return [Rule(ways[0].text)] if cells.are_verdicts(said) and len(marks[0]) else ways

    def _by_label(self) -> list[Rule]:
        labels = self.labels
        good = [label for label in labels if means_good(label)]
        if good and not suggests_harm(self.name) and (good != labels or self.is_tick):
            return [Rule(self._one_of(good).text)]
        # Of "relevant" and "not relevant", the one that the other holds is the plain statement.
        labels.sort(key=lambda label: -sum(label.lower() in other.lower() for other in labels))
        labels.sort(key=lambda label: (suggests_harm(label), label != "A"))
        return [self._one_of([label]) for label in labels[:3]]

    def _one_of(self, labels: Sequence[str]) -> Rule:
        labels = list({label.lower(): label for label in labels}.values())
        when = f"{self.name} is good when {' or '.join(labels)}"
        if len(labels) == 1:
            return Rule(f"{self.name} = {labels[0]}", when)
        return Rule(f"{self.name} ~ (?i)^({'|'.join(map(re.escape, labels))})$", when)


def grade_of(name: str, *runs: pl.Series, any_labels: bool = False) -> Grade | None:
    """Return None for ids, dates, amounts and prose.

    A few codes or sentences are a grade if the runs draw on the same ones, or with `any_labels`.
    """
    if isinstance(runs[0].dtype, pl.List):
        return None
    values = pl.concat([run.alias("") for run in runs])
    sample = values.gather_every(1 + len(values) // SAMPLE).drop_nulls()
    if 2 * numbers_in(sample).count() > len(sample):
        numbers = numbers_in(values)
        if scale := _scale(name, numbers.drop_nulls()):
            return Grade(name, numbers, scale, sample.cast(pl.Float64, strict=False).has_nulls())
    if sample.n_unique() > FEW:
        return None
    distinct = values.drop_nulls().unique()
    if not 0 < len(distinct) <= min(FEW, max(2, values.count() / 2)):
        return None
    if (distinct.str.len_chars() > LONGEST_LABEL).any() or distinct.str.contains(DATE).any():
        return None
    is_code = distinct.str.contains(r"\d") & (distinct.str.len_chars() > 2)
    are_words = not is_code.any() and not is_private(distinct, name)
    is_shared = (
        4 * runs[-1].is_in(runs[0].drop_nulls().unique().implode()).sum() >= runs[-1].count()
    )
    is_amount = numbers_in(distinct).count() == len(distinct) and _is_amount(
        name, numbers_in(distinct)
    )
    if any_labels or are_words or (is_shared and not is_amount):
        return Grade(name, values, None)
    return None


def _is_amount(name: str, numbers: pl.Series) -> bool:
    """Whether a name gives a unit, and the numbers are not those of a grade such as `Length`."""
    words, is_whole = spaced(name), (numbers % 1 == 0).all()
    if is_whole and (numbers <= 10).all():
        return False
    return bool(_MEASURE.search(words) or (COUNT.search(words) and (numbers > 1).any()))


def _scale(name: str, numbers: pl.Series) -> tuple[float, float] | None:
    """Return the smallest usual scale that holds the numbers, or one whose top many of them reach.

    >>> [_scale("x", pl.Series(n)) for n in ([0.2, 0.9], [2.0, 4], [0.0, 2], [-0.5], [120.0, 981])]
    [(0, 1), (1, 5), (0, 2), (-1, 1), None]
    """
    ordered = numbers.unique().sort()
    least, most = ordered[0], max(ordered[-1], -ordered[0])
    is_whole = (ordered % 1 == 0).all()
    if _is_amount(name, ordered):
        return None
    top = next((top for top in TOPS if most <= top + 1e-9), None)
    if (is_whole and least <= 0 and most in (2, 3, 4)) or (
        top is None and most % 50 == 0 and most <= 1000 and (numbers == most).sum() > 2
    ):
        top = int(most)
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
    hints = []
    for way in range(max((min(2, len(rules)) for _, rules in ruled), default=0)):
        options, conditions = [], []
        for (grade, rules), name in zip(ruled, short, strict=True):
            rule = rules[min(way, len(rules) - 1)]
            name = grade.name if short.count(name) > 1 else name
            name = f"{name} grade" if name in taken else name
            options.append(("--check", f"{name}={rule.text}"))
            if grade.is_tick:
                options.append(("--blank-fails", name))
            conditions.append(rule.when)
        hints.append(Hint(tuple(options), text.listed([*filter(None, conditions)], 2)))
    return hints
