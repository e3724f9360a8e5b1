"""Each field that has no role, known by how it behaves in both runs, and the axes that follow."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from shlex import quote

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.fields.grades import (
    FEW,
    PARAMETER,
    SAMPLE,
    SHARED_BY,
    Grade,
    grade_of,
    names_a_grade,
    says,
)
from requal_tui.comparison.findings import findings_among
from requal_tui.comparison.item_table import FEW_VALUES
from requal_tui.comparison.outcomes import Outcomes
from requal_tui.comparison.results import OVERALL, OVERALL_RESULT, TIE, WHOLE, Finding
from requal_tui.comparison.scoring import rows_at
from requal_tui.comparison.slicing import columns_of, named, number_slices, parse_axis, slice_items
from requal_tui.comparison.tally import Measurements
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import Hint, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.runs import numbers_in
from requal_tui.runs.frame import FIELD, spelling
from requal_tui.runs.privacy import DATE, is_private
from requal_tui.runs.spellings import looks_like_result, roles_named, suggests_harm
from requal_tui.runs.values import cells

MOSTLY = 0.95
RESTATES = 0.7
"""A field restates a result if it accounts for this share of the result's variance."""
GRADER = r"\b(judg\w+|grad(er|ed|ing)s?|evaluators?|scorers?|raters?|annotators?|eval model)\b"
_WHO = r"\b(model|llm|name|id|version|prompt|rubric|by|provider|temperature|\w+[eo]r|judge)s?$"
_NO_GRADE = (
    r"\b(seed|cached?|cache hit|(finish|stop) reason|fingerprint|service tier|provider)$"
    r"|\bstatus code$|\b(usage|headers) |\bpred(icted|iction)?\b"
)
"""What a provider reports, and a model's own answers."""
_ENTRY = r"""["']({})["']: *["']?([^,"'{{}}\[\]]+)"""
"""A key and its value, in JSON or as Python prints them."""
_MAY_GRADE = {"passed", "score", "refused", "error"}


class FieldKind(Enum):
    ITEM = auto()
    """Equal in both runs: a key, an input, a reference or an axis."""
    SETTING = auto()
    """Constant in each run, but different."""
    OUTCOME = auto()
    """Different, with few values or a bounded scale."""
    INCIDENTAL = auto()
    """Different in any other way."""
    ONE_RUN = auto()


class Field(Frozen):
    name: str
    kind: FieldKind
    old: pl.Series
    """A value for each of the incumbent's requests that was answered; `new` likewise."""
    new: pl.Series
    describes_item: bool
    """The incumbent's values can slice the items without favouring either run."""
    grade: Grade | None = None


def changed_items(comparison: Comparison) -> pl.Series:
    """Return a mask of the items whose overall result differs between the runs."""
    old, new = comparison.values(OVERALL_RESULT)
    return (abs(new - old) > TIE).fill_null(False)


def account_for(comparison: Comparison) -> Iterator[Field]:
    """Yield each field of either run, but for those that the items file fixes."""
    baseline, (old, new) = comparison.baseline, comparison.sides
    olds, news, reading = old.answered, new.answered, baseline.settings.reading
    # By item, the incumbent's first answer.
    firsts = olds["item"].arg_unique()
    first = firsts.clear(old.items).scatter(olds["item"][firsts], firsts)
    old_fields, new_fields = _fields(old), _fields(new)
    roled = {*old.run.origins.values(), *new.run.origins.values()}
    pairs = pl.DataFrame({"old": first, "changed": changed_items(comparison)})[news["item"]]
    paired = None if reading.unpaired else pairs.with_row_index("new").drop_nulls()
    for key, column in (new_fields | old_fields).items():
        name = column.name.removeprefix(FIELD)
        if key in baseline.rubric.listed:
            continue
        before = old_fields.get(key, column.clear(olds.height))
        after = new_fields.get(key, column.clear(news.height))
        if key not in old_fields or key not in new_fields:
            is_fair = key in new_fields or not _restates(before, olds[OVERALL_RESULT])
            # One that only explains the candidate's failures says nothing that is not judged.
            passes = news[OVERALL_RESULT].fill_null(1).filter(after.is_not_null()) == 1
            if _is_mark(name, column, on_passes=passes.any()):
                yield _differing(name, before, after, describes_item=is_fair)
            else:
                yield Field(name, FieldKind.ONE_RUN, before, after, is_fair)
            continue
        whole = _in_both(name, before, after, paired)
        yield whole
        is_open = whole.kind in (FieldKind.INCIDENTAL, FieldKind.SETTING) and name not in roled
        if is_open and may_grade(name) and not reading.ignores(name):
            for path, (was, now) in parts_of(name, before, after):
                if spelling(FIELD + path) not in old_fields:
                    yield _in_both(path, was, now, paired)
    # The rest of a file's header is its totals and dates.
    for name, said in old.run.header.items():
        ends = pl.Series([said, new.run.header.get(name, said)])
        is_setting = says_who_graded(name) or says(name, PARAMETER)
        if ends[0] != ends[1] and is_setting and spelling(FIELD + name) not in old_fields:
            yield Field(name, FieldKind.SETTING, ends[:1], ends[1:], True)


def _fields(side: Outcomes) -> dict[str, pl.Series]:
    """Return each field's text in the answered requests, by its spelling."""
    frame = rows_at(side.run.frame.select(r"^fields\.(?s:.*)$"), side.answered["row"])
    return {
        spelling(c.name): c.list.sort().list.join("|") if c.dtype == pl.List else c for c in frame
    }


def parts_of(name: str, *runs: pl.Series) -> Iterator[tuple[str, list[pl.Series]]]:
    """Yield the grades that many cells hold under one key, or as a list of numbers."""
    sample = runs[0].head(SAMPLE)
    if sample.str.contains(r"^\[?(-?[\d.]+[,|] ?)+-?[\d.]+\]?$").sum() > len(sample) / 2:
        yield f"{name} mean", [_one_value(run.str.extract_all(r"-?[\d.]+")) for run in runs]
    nested, entry = sample.filter(sample.str.contains(r"^[\[{]")), _ENTRY.format(r"[\w -]{1,40}")
    if nested.is_empty():  # which spares compiling the pattern
        return
    entries = nested.str.extract_all(entry)
    keys = entries.list.eval(pl.element().str.extract(entry)).list.unique().explode().drop_nulls()
    counts = keys.alias("key").value_counts().sort("count", "key", descending=True)
    for key in counts.filter(pl.col("count") >= SHARED_BY)["key"].head(FEW):
        path, entry = f"{name}.{key}", _ENTRY.format(key)
        value = pl.element().str.extract(entry, 2)
        if grade_of(path, sample.str.extract(entry, 2)):
            yield path, [_one_value(run.str.extract_all(entry).list.eval(value)) for run in runs]


def _one_value(lists: pl.Series) -> pl.Series:
    """Return the mean of each list's numbers, or else its only word."""
    means = lists.cast(pl.List(pl.Float64), strict=False).list.mean().round(6).cast(str)
    return means.fill_null(cells.either(lists.list.len() > 1, None, lists.list.first()))


def _is_mark(name: str, values: pl.Series, *, on_passes: bool) -> bool:
    """Return whether a field is a mark that is written only where it applies, and so is simply
    absent from a run that has none.
    """
    if values.count() >= MOSTLY * len(values):
        return False
    is_named = says(name, GRADER) or (suggests_harm(name) and on_passes)
    return is_named or cells.truths(values.drop_nulls().unique()).to_list() == [1]


def _restates(values: pl.Series, results: pl.Series) -> bool:
    """Return whether a field's values account for most of the variance of the results."""
    rows = pl.DataFrame({"value": values, "result": results}).drop_nulls("result")
    spare = rows.height - rows["value"].n_unique()
    if spare < rows.height / 2 or rows["result"].n_unique() < 2:
        return False
    result = pl.col("result")
    within = ((result - result.mean().over("value")) ** 2).sum() / spare
    return bool(rows.select(within <= (1 - RESTATES) * result.var()).item())


def _in_both(name: str, old: pl.Series, new: pl.Series, pairs: pl.DataFrame | None) -> Field:
    """Return a field that both runs have, with its kind. `pairs` is None for unpaired runs."""
    if pairs is None:
        return _differing(name, old, new, describes_item=True)
    before, after = old.gather(pairs["old"]), new.gather(pairs["new"])
    if before.equals(after):
        return Field(name, FieldKind.ITEM, old, new, True)
    step = 1 + len(before) // SAMPLE
    sample = [comparable(values.gather_every(step)) for values in (before, after)]
    # Reading all of a field takes time, so a sample first rules out what it can.
    may_be_equal = step == 1 or 2 * sample[0].ne_missing(sample[1]).sum() < len(sample[0])
    may_be_renamed = sample[0].n_unique() < len(sample[0]) and _is_renamed(*sample)
    if may_be_equal or may_be_renamed:
        before, after = comparable(before), comparable(after)
    if may_be_equal and are_equal(before, after, pairs["changed"]):
        return Field(name, FieldKind.ITEM, old, new, True)
    # A candidate's file must not take a slice away by leaving its labels out or renaming them.
    filled = after.is_not_null()
    is_blanked = not before.has_nulls() and before.filter(filled).equals(after.filter(filled))
    is_renamed = may_be_renamed and _is_renamed(before, after)
    return _differing(name, old, new, describes_item=is_blanked or is_renamed)


def comparable(values: pl.Series) -> pl.Series:
    """Return the values without the case, spacing and trailing zeros that programs vary."""
    distinct = values.drop_nulls().unique()
    plain = distinct.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+|\.0+$", "")
    return values if plain.equals(distinct) else values.replace(distinct, plain)


def are_equal(old: pl.Series, new: pl.Series, changed: pl.Series | None = None) -> bool:
    """Return whether a field is equal, item by item, but for a few strays.

    `changed` marks the items whose result differs. A rare mark is equal on most items by chance,
    so the runs must also agree on which items have the rarer values.
    """
    differs = old.ne_missing(new)
    count = differs.sum()
    if not count:
        return True
    commonest = old.mode().head(1)
    rare = (old.ne_missing(commonest) | new.ne_missing(commonest)).sum()
    if 2 * count > rare or count >= max(3, (1 - MOSTLY) * len(old)):
        return False
    return changed is None or (differs & changed).sum() < max(3, changed.sum() / 2)


def _is_renamed(old: pl.Series, new: pl.Series) -> bool:
    """Return whether the new run only gives new names to some of the old run's labels."""
    names = pl.DataFrame({"old": old, "new": new}).unique()
    if not (names["old"].is_unique().all() and names["new"].is_unique().all()):
        return False
    fresh = names.filter(pl.col("old").ne_missing(pl.col("new")))["new"].drop_nulls()
    is_measured = numbers_in(fresh.head(100)).count() or fresh.str.contains(DATE).any()
    return not (is_measured or fresh.is_in(names["old"].implode()).any())


def says_who_graded(name: str) -> bool:
    """Return whether a name is like `judge_model` or `graded_by`, and not like `judge_score`."""
    return says(name, _WHO) and says(name, GRADER) and not suggests_harm(name)


def may_grade(name: str) -> bool:
    """Return whether a field could be a grade: not if it is named as an output or metadata is."""
    is_other = says(name, _NO_GRADE) and not names_a_grade(name)
    return not (is_other or roles_named(name) - _MAY_GRADE)


def _differing(name: str, old: pl.Series, new: pl.Series, *, describes_item: bool) -> Field:
    """Return a field that is not known to be equal in both runs, with its kind."""
    grade = grade_of(name, old, new, any_labels=says(name, GRADER)) if may_grade(name) else None
    kind = FieldKind.OUTCOME if grade else FieldKind.INCIDENTAL
    if _is_constant(old) and _is_constant(new):
        if old.drop_nulls()[0] == new.drop_nulls()[0]:
            kind = kind if old.has_nulls() or new.has_nulls() else FieldKind.ITEM
        elif grade is None or grade.is_setting or says_who_graded(name):
            kind = FieldKind.SETTING
    return Field(name, kind, old, new, describes_item, grade)


def _is_constant(values: pl.Series) -> bool:
    filled = values.drop_nulls()
    return 2 * len(filled) > len(values) and (filled == filled[0]).all()


PICKED = "picked_axes"
LEAST_CHANGED = 5
"""With fewer changed results, a grade would be equal in both runs too."""


def picked_axes(names: Sequence[str]) -> list[Doubt]:
    """Return the note that requal chose these axes, if there are any."""
    cause = f"Sliced by {text.listed(names, 8)}, picked for having few values."
    return [resolved(PICKED, cause)] if names else []


def settle_axes(comparison: Comparison, fields: Sequence[Field]) -> tuple[Comparison, list[Doubt]]:
    """Return the comparison with its picked axes put right, and with any other axes that
    follow a run's answers marked as such, and the doubts.

    An axis that follows the answers shows changes by chance alone. A declared one blocks a pass:
    a candidate's file must not be able to take a slice out of a gate.
    """
    baseline = comparison.baseline
    settings, axes = baseline.settings, baseline.slicing.axes
    watched, proven = [*_watched(baseline, fields)], []
    if baseline.picked and changed_items(comparison).sum() >= LEAST_CHANGED:
        proven = [f.name for f in fields if f.name in watched and _is_proven(f)]
    doubts = [*_unsliced(comparison, [name for name in watched if name not in proven])]
    of_answers = {FIELD + field.name for field in fields if not field.describes_item}
    lost = [axis for axis in axes if of_answers & columns_of([axis])]
    if picked := [axis.name for axis in lost if axis.spec in settings.picked]:
        cause = f"No axis, for describing the answer and not the item: {text.listed(picked)}."
        doubts.append(resolved("answer_axis", cause))
    if declared := [axis.name for axis in lost if axis.spec not in settings.picked]:
        cause = f"{text.listed(declared)} follows the runs' results, so it describes the answer"
        remedy = "its slices show nothing; slice by a field of the items instead"
        doubts.append(blocks("answer_axis", cause, remedy))
    if not (baseline.picked and (lost or proven)):
        return replace(comparison, answer_axes={axis.name for axis in lost}), doubts

    items, by = baseline.items, (*(axis.spec for axis in axes if axis not in lost), *proven)
    baseline = replace(
        baseline,
        settings=replace(settings, by=by, picked=by),
        slicing=slice_items(items, [parse_axis(spec, items.columns) for spec in by]),
        doubts=(*(doubt for doubt in baseline.doubts if doubt.kind != PICKED), *picked_axes(by)),
    )
    return replace(comparison, baseline=baseline), doubts


def _is_proven(field: Field) -> bool:
    """Return whether a label is equal in both runs, though its name suggested the answer."""
    return (
        field.kind is FieldKind.ITEM
        and looks_like_result(field.name)
        and not roles_named(field.name)
        and field.old.n_unique() <= FEW_VALUES
        and not is_private(field.old, field.name)
    )


def _watched(baseline: Baseline, fields: Sequence[Field]) -> Iterator[str]:
    """Yield the labels that were not picked, and picked ones that the candidate has garbled."""
    known, settings = {field.name: field for field in fields}, baseline.settings
    for name in (*baseline.many_valued, *settings.picked):
        field = known.get(name)
        if field is None:  # the items file has it
            is_watched = name in baseline.many_valued
        elif name in settings.picked:
            is_watched = (
                field.kind in (FieldKind.INCIDENTAL, FieldKind.SETTING) and not field.describes_item
            )
        elif FIELD + name in baseline.incumbent.run.result_fields:
            is_watched = field.kind is FieldKind.ITEM
        else:
            is_watched = field.describes_item
        if is_watched and not settings.reading.ignores(name):
            yield name


def _unsliced(comparison: Comparison, names: Sequence[str]) -> Iterator[Doubt]:
    """Yield what the items' fields that cannot be axes show. They are tested as one family."""
    baseline, quiet = comparison.baseline, []
    items = baseline.items
    for name in names if baseline.rubric.scores else ():
        slices, members = number_slices(items, [parse_axis(name, items.columns)], [])
        cut = baseline.cut_of(members, len(slices))
        found = Measurements(cut, *comparison.sides, comparison.paired).scores(OVERALL)
        _, labels = findings_among(
            found.against_zero, found.old.n * found.new.n, slices, baseline.alpha / len(names)
        )
        fallen = [
            g for g in np.argsort(found.delta, stable=True) if g and labels[g] is Finding.REGRESSION
        ]
        values = items[FIELD + name]
        if fallen:
            shown = WHOLE, *named(slices[1:])
            drops = [
                f"{shown[g].name} fell {text.points(-found.delta[g])} points "
                f"(n={found.new.n[g]:,.0f})"
                for g in fallen
            ]
            cause = f"{name} is no axis, but {text.listed(drops, 3)}"
            if is_private(values, name):
                fell = f"{len(fallen):,} of its values fell"
                cause = f"{name} is no axis, as its values may be private, but {fell}"
            axes = (*(axis.spec for axis in baseline.slicing.axes), name)
            hint = Hint(tuple(("--by", spec) for spec in axes))
            yield blocks("unsliced", cause, typed(f"slice with --by {quote(name)}"), hints=[hint])
        elif len(slices) > FEW_VALUES or is_private(values, name):
            quiet.append(name)
    if quiet:
        cause = f"No axis, for having many values or private ones: {text.listed(quiet, 8)}"
        way = typed("; --by FIELD lists them")
        yield resolved("unsliced", f"{cause}. None shows a regression{way}.")
