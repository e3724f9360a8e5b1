"""The doubts that the fields raise: settings that changed, and outcomes that nothing judges."""

from collections.abc import Iterator, Sequence
from functools import cache

import polars as pl

from requal_tui import text
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.fields.evidence import GRADER, Field, FieldKind, says_who_graded
from requal_tui.comparison.fields.grades import (
    LONGEST_LABEL,
    SHARED_BY,
    Grade,
    check_hints,
    says,
)
from requal_tui.comparison.results import OVERALL_RESULT, RESULT, TIE
from requal_tui.comparison.tally import tally_both
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import Hint, ignoring, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.runs import numbers_in, ruled_columns
from requal_tui.runs.frame import CHECK, FIELD
from requal_tui.runs.privacy import DATE, is_private
from requal_tui.runs.roles.hints import column_hint
from requal_tui.runs.spellings import (
    bare,
    is_unitless_latency,
    rank,
    roles_named,
    suggests_harm,
)
from requal_tui.runs.values import cells
from requal_tui.stats.arrays import holm

UNREAD_GRADE = "unread_grade"
ALPHA = 0.01
"""The level of the one Holm family of all unjudged outcomes."""
LEAST_SHIFT = 0.05
"""Of an outcome's scale."""
GRADER_FAILURE_ALPHA = 0.1
LEAST_RISE = 1.25
"""An unread time or price that grows by less than this factor is left alone."""
SHOWN = 8
_MEASURES = {
    ("cost",): r"\b(costs?|price|spend|usd)\b",
    ("latency_s", "latency_ms"): (
        r"\b(latency|time|runtime|walltime|took|duration|elapsed|ms|secs|seconds)\b"
    ),
}


class FieldShift(Frozen):
    """How one thing about a field moved: its mean, or how often it has one value."""

    said: str
    size: float = 0
    """As a share of its scale; 0 if it moved too little to count."""
    p_value: float = 1


def is_latency_steady(comparison: Comparison, fields: Sequence[Field]) -> bool:
    """Return whether there are latencies with no unit, and none has grown enough to need one."""
    timed = [field for field in fields if is_unitless_latency(field.name)]
    heeded = (f for f in timed if not comparison.baseline.settings.reading.ignores(f.name))
    return bool(timed) and not any(
        field.kind is FieldKind.ONE_RUN or _has_grown(comparison, field) for field in heeded
    )


def field_doubts(comparison: Comparison, fields: Sequence[Field]) -> Iterator[Doubt]:
    """Yield what the fields that nothing covers show."""
    fields = [*_unjudged(comparison, fields)]
    yield from _other_grader(comparison, [*filter(_is_another_grader, fields)])
    fields = [field for field in fields if not _is_another_grader(field)]
    yield from _settings([field for field in fields if field.kind is FieldKind.SETTING])
    yield from _lone_verdicts(comparison, fields)
    yield from _grader_failures(comparison, fields)
    yield from _unread_measures(comparison, fields)
    yield from _blanker_checks(comparison)
    yield from _empty_answers(comparison)
    yield from _outcomes(comparison, [field for field in fields if field.kind is FieldKind.OUTCOME])


def _unjudged(comparison: Comparison, fields: Sequence[Field]) -> Iterator[Field]:
    """Yield the fields that are not the items', and that no role, rule or option covers."""
    settings, incumbent = comparison.baseline.settings, comparison.old.run
    reading = settings.reading
    ruled = ruled_columns(reading, incumbent.frame.columns)
    judged = [field for field in fields if FIELD + field.name in ruled]
    # Under a name such as `score_explanation`, numbers are a grade and not its reasons.
    numeric = {field.name for field in fields if field.grade and field.grade.scale}
    read = {
        path
        for side in comparison.sides
        for role, path in side.run.origins.items()
        if not (role.partition(".")[0] in ("reason", "reasons") and path in numeric)
    }
    dismissed = {role for role, path in reading.columns.items() if not path}
    checks = {bare(role.removeprefix(CHECK)) for role in dismissed if role.startswith(CHECK)}
    if not incumbent.role_fields:  # a tool's check is its verdict on the numbers of that name
        checks |= set(map(bare, comparison.rubric.checks))
    declared = set(settings.by or ()) - set(settings.picked)
    for field in fields:
        name = field.name
        is_dismissed = (
            reading.ignores(name)
            or checks & set(map(bare, name.split(".")))
            or roles_named(name) & dismissed
        )
        is_axis = field.describes_item and name in declared
        if field.kind is FieldKind.ITEM or is_dismissed or is_axis or name in read:
            continue
        if not any(field.old.equals(f.old) and field.new.equals(f.new) for f in judged):
            yield field


def _other_grader(comparison: Comparison, fields: Sequence[Field]) -> Iterator[Doubt]:
    """Yield a doubt if these fields name other graders, unless each names its run's own model."""
    models = {side.run.model for side in comparison.sides}
    if others := [field for field in fields if {*field.old, *field.new} != models]:
        said = [_setting(field) or field.name for field in others]
        hint = ignoring(*(field.name for field in others))
        yield blocks(
            "grader",
            f"the runs had different graders: {text.listed(said)}",
            f"grade both with one, or if that cannot matter, pass {hint}",
            hints=[hint],
        )


def _lone_verdicts(comparison: Comparison, fields: Sequence[Field]) -> Iterator[Doubt]:
    """Yield a doubt for a pass or fail that only the candidate has, unless it is a mere cut of its
    score.
    """
    scores = comparison.new.answered[OVERALL_RESULT]
    for field in fields:
        if field.kind is FieldKind.ONE_RUN and rank("passed", field.name):
            failed, passed = (scores.filter(cells.truths(field.new) == mark) for mark in (0, 1))
            if (failed >= max(TIE, passed.to_frame().min().item() or 0)).any():
                hint = ignoring(field.name)
                cause = f'"{field.name}" fails answers that score well, and the incumbent lacks it'
                remedy = f"record it in both runs, or pass {hint}"
                yield blocks(UNREAD_GRADE, cause, remedy, hints=[hint])


def _grader_failures(comparison: Comparison, fields: Sequence[Field]) -> Iterator[Doubt]:
    """Yield a doubt for each field that marks the rows where the grader failed.

    Such a row often scores 0, which flatters the other run.
    """
    for field in fields:
        is_graders = says(field.name, rf"{GRADER}|\bpars(e|er|ing)\b")
        if not (is_graders and suggests_harm(field.name)):
            continue
        old, new = (cells.errors(values).is_not_null() for values in (field.old, field.new))
        if pl.concat([old, new]).n_unique() < 2:
            continue
        cause = (
            f"{field.name} marks {old.sum():,} of the incumbent's rows "
            f"and {new.sum():,} of the candidate's"
        )
        shift = _shift(comparison, field.name, old, new, least=0)
        if shift.size < 0 and shift.p_value < GRADER_FAILURE_ALPHA:
            hint = ignoring(field.name)
            remedy = f"grade those again or blank their results; if they stand, pass {hint}"
            yield blocks("grader", cause, remedy, hints=[hint])
        elif field.kind is not FieldKind.OUTCOME:
            yield resolved("grader", f"{cause}.")


def _unread_measures(comparison: Comparison, fields: Sequence[Field]) -> Iterator[Doubt]:
    """Yield a doubt for a latency or cost that grew under an unknown name, and so is not judged."""
    run = comparison.new.run
    for roles, named in _MEASURES.items():
        if roles[-1] in run.frame or run.mapped.intersection(roles):
            continue
        for field in fields:
            name = field.name
            is_anothers = says(name, f"{GRADER}|user|simulator|per token")
            is_named = says(name, named) and not (is_anothers or is_unitless_latency(name))
            if is_named and _has_grown(comparison, field):
                hints, dismissal = [column_hint(role, name) for role in roles], ignoring(name)
                yield blocks(
                    "unread_measure",
                    f'"{text.one_line(name)}" changed and may be the '
                    f"{roles[-1].removesuffix('_ms')}, but it was left out",
                    f"give it with {' or '.join(map(str, hints))}, or pass {dismissal}",
                    hints=[*hints, dismissal],
                )


def _blanker_checks(comparison: Comparison) -> Iterator[Doubt]:
    """Yield a doubt for each check that an unpaired candidate leaves blank more often.

    With no pairs, only their number tells blanks that are gaps from those that are due.
    """
    for name in () if comparison.paired else comparison.rubric.checks:
        old, new = (side.answered[RESULT + name].is_null() for side in comparison.sides)
        if not old.any():
            continue
        shift = _shift(comparison, f"{name} is blank more often:", old, new)
        if shift.size > 0 and shift.p_value < ALPHA:
            yield blocks("ungraded_check", shift.said, "grade the candidate's other rows")


def _empty_answers(comparison: Comparison) -> Iterator[Doubt]:
    """Yield a doubt if the candidate has more empty answers that do not count as failures.

    A grader may score one well, or no requirement may apply to its item.
    """
    if not comparison.rubric.scores:
        return
    uncounted = pl.col("empty") & pl.col(OVERALL_RESULT).ne_missing(0)
    old, new = (side.answered.select(uncounted).to_series() for side in comparison.sides)
    if not new.any():
        return
    if old.sum() >= LEAST_SHIFT * len(old):
        # Silence may be the right answer. It then replaces failures, and not what passed.
        if comparison.paired:
            before = comparison.old.values(OVERALL_RESULT)[comparison.new.answered["item"]]
            new &= before.ne_missing(0)
        else:
            spoken = pl.col(OVERALL_RESULT) * ~pl.col("empty")
            was, now = (side.answered.select(spoken).to_series() for side in comparison.sides)
            if _shift(comparison, "", was, now).size >= 0:
                return
    said = "more answers are empty, and do not count as failures:"
    shift = _shift(comparison, said, old, new, least=0)
    if shift.size > 0 and shift.p_value < ALPHA:
        hints = [column_hint("output", "", "the outputs were only not recorded")]
        remedy = f"fail them, or pass {hints[0]}"
        if comparison.rubric.declared:
            hints, remedy = [], "give those items a requirement"
        yield blocks("empty_answers", shift.said, remedy, hints=hints)


def _has_grown(comparison: Comparison, field: Field) -> bool:
    """Return whether an amount rose, or fell so far that the runs may not share a unit."""
    if field.kind is FieldKind.ITEM:
        return False
    old, new = (numbers_in(v.str.strip_chars_end("msµ ")) for v in (field.old, field.new))
    if not (old.count() and new.count()):
        return False
    growth = max(_mean(new), TIE) / max(_mean(old), TIE)
    ranks = pl.concat([old, new]).rank() / (len(old) + len(new))
    shift = _shift(comparison, field.name, ranks[: len(old)], ranks[len(old) :], least=0)
    return not 0.01 < growth <= 2 or (growth > LEAST_RISE and shift.p_value < ALPHA)


def _outcomes(comparison: Comparison, fields: Sequence[Field]) -> Iterator[Doubt]:
    """Yield a note on the unjudged outcomes that held steady, and a doubt on those that moved."""
    grades = [field.grade for field in fields if field.grade]
    shifts = [_largest_shift(comparison, grade) for grade in grades]
    adjusted = holm([shift.p_value for shift in shifts])
    every, moved, steady = comparison.rubric.names, [], []
    for grade, shift, p_value in zip(grades, shifts, adjusted, strict=True):
        # Only a field that would block is worth holding against each of hundreds of checks.
        names = every[: None if p_value < ALPHA else 4]
        if not shift.size:
            steady.append(grade.name)
        elif _is_judged(comparison, grade, shift, names):
            continue
        elif p_value < ALPHA:
            moved.append((shift, grade))
        else:
            steady.append(shift.said)
    if steady:
        steady.sort(key=lambda said: "→" not in said)
        cause = f"Not judged, and with no clear change: {text.listed(steady, SHOWN)}."
        yield resolved(UNREAD_GRADE, cause)
    if moved:
        moved.sort(key=lambda each: -abs(each[0].size))
        judging = check_hints([grade for _, grade in moved], every)
        dismissal = ignoring(*(grade.name for _, grade in moved))
        remedy = f"dismiss with {dismissal}"
        if judging:
            remedy = f"judge with {' or '.join(map(str, judging))}, or {remedy}"
        if not comparison.paired:
            # With no pairs, nothing tells a change in the traffic from one in a grade.
            slicing = typed("name it with --by", "slice by it")
            remedy = f"{slicing} if it describes the items, {remedy}"
        cause = f"changed, but not judged: {text.listed([s.said for s, _ in moved], SHOWN)}"
        yield blocks(UNREAD_GRADE, cause, remedy, hints=[*judging, dismissal])


def _largest_shift(comparison: Comparison, grade: Grade) -> FieldShift:
    """Return the clearest of a field's large shifts, allowing for how many it could have."""
    name, values, scale = grade.name, grade.values, grade.scale
    aspects, split = {}, comparison.old.answered.height
    if values.has_nulls() and not grade.is_tick:
        aspects[f"{name} blank"] = values.is_null()
    if grade.is_tick:
        aspects[name] = values.is_not_null()
    elif scale:
        if scale[1] > 10:  # marks out of 25 are not out of 100
            scale = scale[0], max(10, *values.top_k(1))
        aspects[name] = (values - scale[0]) / (scale[1] - scale[0])
    else:
        shown = {label.lower(): label for label in reversed(grade.labels)}
        lowered = values.str.to_lowercase()
        labels = lowered.drop_nulls().unique().sort(descending=True)
        for place, label in enumerate(labels[:1] if len(labels) == 2 else labels, 1):
            said = f"= {text.one_line(shown[label])}" if label in shown else f"(value {place})"
            aspects[f"{name} {said}"] = lowered.eq_missing(label)
    shifts = [
        _shift(
            comparison, said, each[:split], each[split:], scale if each.dtype.is_float() else None
        )
        for said, each in aspects.items()
    ]
    best = min(shifts, key=lambda shift: (shift.p_value, -abs(shift.size)))
    return replace(best, p_value=min(1, best.p_value * len(aspects)))


def _shift(
    comparison: Comparison,
    name: str,
    old: pl.Series,
    new: pl.Series,
    scale: tuple[float, float] | None = None,
    least: float = LEAST_SHIFT,
) -> FieldShift:
    """Return how a mean moved.

    `old` and `new` have a value from 0 to 1 for each answered request, and a move of under `least`
    is none.
    """
    paired = comparison.paired
    old = comparison.old.mean_of(comparison.old.answered, old)
    new = comparison.new.mean_of(comparison.new.answered, new)
    both = (old + new).is_not_null()
    before, after = (v.filter(both) if paired else v.drop_nulls() for v in (old, new))
    if before.is_empty() or after.is_empty():
        return FieldShift(name)
    weights = comparison.weights
    tally = cache(
        lambda: tally_both(comparison.baseline.cut(weights, slices=False), old, new, paired=paired)
    )
    means = [_mean(before), _mean(after)]  # which spares most fields a tally
    if weights.values is not None and not weights.problem:
        means = [tally().old.mean[0], tally().new.mean[0]]
    size = means[1] - means[0]
    if not abs(size) >= max(least - TIE, TIE):
        return FieldShift(name)
    p_value = tally().p_values()[0]
    was, now = (
        f"{scale[0] + mean * (scale[1] - scale[0]):.3g}" if scale else text.percent(mean)
        for mean in means
    )
    return FieldShift(f"{name} {was} → {now} (n={len(after):,})", size, p_value)


def _is_judged(
    comparison: Comparison, grade: Grade, shift: FieldShift, names: Sequence[str]
) -> bool:
    """Return whether a field only repeats a judged result, or is a second score that rose."""
    if rank("score", grade.name) and shift.size > 0 and " blank " not in shift.said:
        return True
    for name in names:
        results = pl.concat([side.answered[RESULT + name] for side in comparison.sides])
        rows = pl.DataFrame({"result": results, "value": grade.values})
        kinds = results.n_unique()
        if SHARED_BY * kinds <= len(results) and rows.n_unique() == kinds:
            return True
        is_alike = grade.scale and results.count() == grade.values.count()
        if is_alike and rows.select(pl.corr("result", "value").fill_nan(0) > 0.9999).item():
            return True
    return False


def _mean(values: pl.Series) -> float:
    return float(values.sum()) / values.count()


def _is_another_grader(field: Field) -> bool:
    """Return whether a field says who graded, and differs between the runs.

    One called only `judge` may hold the grades, so it must be constant in each run.
    """
    if not says_who_graded(field.name) or field.kind is FieldKind.ONE_RUN:
        return False
    if field.kind is FieldKind.SETTING:
        return True
    is_model = says(field.name, r"\b(model|llm|version)$")
    return is_model and set(field.old.drop_nulls()) != set(field.new.drop_nulls())


def _settings(fields: Sequence[Field]) -> Iterator[Doubt]:
    """Yield a note on the settings that differ.

    Nothing tells `gut → schlecht` from `sonnet → haiku`, so such words come with the rule that
    would judge them.
    """
    said = [*filter(None, map(_setting, fields))]
    unsure = [
        Grade(field.name, field.old.drop_nulls(), None)
        for field in fields[:SHOWN]
        if field.grade and not field.grade.is_set_up
    ]
    if said:
        cause = f"The runs differ in {text.listed(said, SHOWN)}."
        for hint in check_hints(unsure)[:1]:
            cause += f" If that is a grade, judge it with {Hint(hint.options)}"
        yield resolved("settings", cause)


def _setting(field: Field) -> str:
    """Return the name with both values if they may be shown, and "" for a run's id or date."""
    name = field.name
    ends = pl.concat(values.drop_nulls().unique() for values in (field.old, field.new))
    is_stamp = ends.str.contains(rf"{DATE}|^\d{{9}}").any()
    is_id = says(name, r"\bid$") and not says(name, GRADER)
    if is_stamp or is_id:
        return ""
    is_long = (ends.str.len_chars() > LONGEST_LABEL).any()
    if len(ends) != 2 or is_long or is_private(ends, name):
        return name
    return f"{name} {text.one_line(ends[0])} → {text.one_line(ends[1])}"
