"""Finding the fields that hold a run's results. Nothing here is ever taken unasked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import polars as pl

from requal_tui.comparison.advice.sheets import HintStep, Sheets, side_by_side
from requal_tui.comparison.fields.evidence import are_equal, comparable, may_grade, parts_of
from requal_tui.comparison.fields.grades import Grade, check_hints, grade_of, says
from requal_tui.config import Reading
from requal_tui.errors import Hint, in_step, together
from requal_tui.frozen import replace
from requal_tui.runs import numbers_in, tested_fields
from requal_tui.runs.frame import CHECK
from requal_tui.runs.roles.hints import column_hint
from requal_tui.runs.spellings import looks_like_result, means_good, rank, suggests_harm
from requal_tui.runs.values import cells

Sides = Mapping[str, Sequence[pl.Series]]
LEAST_AGREEMENT = 0.2
"""An answer that matches its key less often than this is taken for something else."""
_OVERALL = r"\b(overall|total|final|verdict)\b|^(result|grade)$"


def result_steps(sheets: Sheets, reading: Reading) -> Iterator[HintStep]:
    """Yield the ways to score the runs, the likeliest first. One sheet is the incumbent alone."""
    sides, roles = side_by_side(sheets), sheets[0].roles
    if sheets[1:] and all(old.equals(new) for old, new in sides.values()):
        # A copy of the incumbent shows nothing about which fields are the items'.
        sheets = sheets[:1]
        sides = side_by_side(sheets)
    checks = {role: name for role, name in roles.items() if role.startswith(CHECK)}
    unread = {role: name for role, name in checks.items() if not _are_results(sides.get(name, ()))}
    open_roles = ("passed", "score", "expected", "reason", *unread)
    taken = {name for role, name in roles.items() if role not in open_roles}
    taken.update(tested_fields(reading))
    free = {n: each for n, each in sides.items() if n not in taken and not reading.ignores(n)}
    parts = (part for name, each in free.items() for part in parts_of(name, *each))
    grades = [*_grades(free)] or [*_grades(dict(parts))]
    output, prose, names = roles.get("output"), _prose(free), [*sides]
    if not sheets[1:] and (output or prose or grades[1:]):
        before = names[: names.index(output)] if output in names else []
        grades = [grade for grade in grades if _is_evident(grade, before)]

    matches = _exact_matches(sides, roles)
    matched = {value.partition("=")[2] for step in matches for _, value in step.hint.options}
    named = {g.name for g in grades if g.is_named or g.name in unread.values()}
    if matched == named and any(map(_names_an_answer, named)):  # the model is a grader
        named.clear()
    # Beside plain grades, other words are more often an answer or a kind of failure.
    grades = [g for g in grades if g.name in named or _is_rating(g)] or grades
    if not named:
        yield from matches
        grades = [grade for grade in grades if grade.name not in matched]
    left_out = [column_hint(role, "") for role, name in unread.items() if name not in named]
    holder = roles.get("passed") or roles.get("score")
    for hint in _scoring(grades, holder, has_checks=bool(checks)) or [Hint(())]:
        yield HintStep(together(hint, *left_out), scores=True)
    yield from (replace(step, is_last_resort=True) for step in matches)
    if prose and not output:
        yield HintStep(column_hint("output", prose), is_last_resort=True)


def _is_rating(grade: Grade) -> bool:
    return bool(grade.scale) and not (grade.is_count or "confidence" in grade.name.lower())


def _is_evident(grade: Grade, before_output: list[str]) -> bool:
    """Return whether one run alone suggests that the field is a result.

    A result is written after the output.
    """
    if grade.scale or cells.truths(grade.values).count():
        return grade.is_named or not (grade.is_count or grade.name in before_output)
    return any(map(means_good, grade.labels)) or says(grade.name, _OVERALL)


def _are_results(sides: Sequence[pl.Series]) -> bool:
    try:
        for texts in sides:
            cells.results(texts, None, always_scale=False, comma_is_decimal=True)
    except cells.UnreadableError:
        return False
    return True


def _is_the_items(sides: Sequence[pl.Series]) -> bool:
    """Return whether a field is equal in both runs, and so describes the items."""
    return len(sides) == 2 and len(sides[0]) == len(sides[1]) and are_equal(*sides)


def _grades(fields: Sides) -> Iterator[Grade]:
    """Yield the fields that could be results. One that is equal in both runs is not."""
    for name, sides in fields.items():
        grade = grade_of(name, *sides) if may_grade(name) else None
        if grade is None or not _varies(grade) or not grade.rules():
            continue
        old, new = sides[0], sides[-1]
        is_setting = old.n_unique() == new.n_unique() == 1 and grade.is_setting
        # Two good models may differ on very few items, but not on none that both have.
        is_paired = len(sides) == 2 and len(old) == len(new)
        is_same = is_paired and (old.equals(new) if grade.is_tick else (old == new).all())
        is_the_items = is_same or (_is_the_items(sides) and not grade.is_named)
        is_ungraded = grade.is_tick and grade.scale and not old.has_nulls()  # the grader gave up
        if not (is_setting or is_the_items or is_ungraded):
            yield grade


def _varies(grade: Grade) -> bool:
    """Return whether a field has several values besides errors.

    A status of success or error says that the requests went through, not how they did.
    """
    said = grade.values.unique()
    errors = 0 if grade.scale else cells.words(said).is_in(cells.ERROR_WORDS).sum()
    return len(said) - errors > 1


def _scoring(grades: Sequence[Grade], holder: str | None, *, has_checks: bool) -> list[Hint]:
    """Return the hints that score the runs on these grades.

    `holder` is the field that was taken for the overall result by its name.
    """
    overall = [g for g in grades if g.name == holder or says(g.name, _OVERALL)]
    if len(grades) == 1 and not has_checks:
        overall = [*grades]
    if len(overall) == 1:
        others = check_hints([grade for grade in grades if grade is not overall[0]])
        return in_step([*_as_overall(overall[0])], others)
    is_displaced = holder and not has_checks and all(g.name != holder for g in grades)
    spare = [column_hint(role, "") for role in ("passed", "score") if is_displaced]
    return [together(hint, *spare) for hint in check_hints(grades)]


def _as_overall(grade: Grade) -> Iterator[Hint]:
    """Yield each way to take this grade for the overall result."""
    name, rules = grade.name, grade.rules()
    for rule in rules:
        if not grade.scale or grade.is_tick:
            is_true = rule.text.lower() == f"{name} = true".lower() and not grade.is_tick
            options = [("--pass-when", rule.text)]
            if is_true and not suggests_harm(name):
                options = [("--column", f"passed={name}")]
            if grade.is_tick:
                options.append(("--blank-fails", "overall"))
        elif grade.sample:
            options = [("--check", f"overall={rule.text}")]
        else:
            options = [("--column", f"score={name}")]
            if grade.scale != (0, 1):
                options.append(("--score-range", "{:g},{:g}".format(*grade.scale)))
            if rule.when:
                is_upright = rule.text.endswith(f" to {grade.scale[1]:g}")
                options.append((f"--{'higher' if is_upright else 'lower'}-is-better", name))
        yield Hint(tuple(options), rule.when)


def _exact_matches(sides: Sides, roles: Mapping[str, str]) -> list[HintStep]:
    """Return the step that scores by exact match, if there is one.

    It takes an answer that differs between the runs and a key that does not, which often agree.
    """
    short = {
        name: comparable(old)
        for name, (old, *_) in sides.items()
        if name != roles.get("id")
        and old.n_unique() > 1
        and old.str.len_bytes().sum() <= 100 * len(old)
    }
    is_paired = any(len(each) == 2 for each in sides.values())
    named = [*filter(_names_an_answer, short)]
    worded = [name for name in short if is_paired or not numbers_in(short[name]).count()]
    worded = [name for name in worded if cells.truths(short[name]).has_nulls()]
    answers = [name for name in dict.fromkeys(named + worded) if not _is_the_items(sides[name])]
    keys = [n for n in short if (_is_the_items(sides[n]) if is_paired else n not in named)]
    # With one run to go by, the key is taken to stand before the answers.
    place = {name: 0 if is_paired else place for place, name in enumerate(short)}
    merits = {}
    for answer, key in product(answers[:10], keys[:50]):
        agreement = (short[answer] == short[key]).sum() / len(short[key])
        is_copy = answer == key or (agreement == 1 and not is_paired)
        if is_copy or agreement < LEAST_AGREEMENT:
            continue
        if answer in named:
            merits[answer, key] = 1, agreement
        elif place[key] <= place[answer] and agreement > _chance(short[answer], short[key]) + 0.15:
            merits[answer, key] = -place[key], agreement
    best = max(merits, key=merits.__getitem__, default=None)
    if best is None or best == (roles.get("output"), roles.get("expected")):
        return []
    when = "" if is_paired or best[0] in named else f"{best[1]} is the right answer"
    hint = together(column_hint("output", best[0]), column_hint("expected", best[1], when))
    return [HintStep(hint, scores=True)]


def _chance(answers: pl.Series, keys: pl.Series) -> float:
    """Return how often the two would agree if they were unrelated."""
    values, counts = keys.drop_nulls().alias("key").value_counts()
    return float(answers.replace_strict(values, counts, default=0).sum()) / len(keys) ** 2


def _names_an_answer(name: str) -> bool:
    is_extracted = re.match("pred|extracted|parsed", name.rpartition(".")[2].lower())
    return bool(is_extracted or rank("output", name))


def _prose(fields: Sides) -> str | None:
    """Return the field that is likeliest to be the output."""
    merits = {
        name: (looks_like_result(name), sides[0].str.len_bytes().sum())
        for name, sides in fields.items()
        if not _is_the_items(sides) and 2 * sides[0].str.contains(r"\s\S").sum() > len(sides[0])
    }
    return max(merits, key=merits.__getitem__, default=None)
