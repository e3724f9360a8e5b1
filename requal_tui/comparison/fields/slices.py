"""What the fields show of the axes: those to add, those to drop, and those to test unseen."""

from collections.abc import Iterator, Sequence
from shlex import quote

import numpy as np

from requal_tui import text
from requal_tui.comparison.axes import FEW_VALUES, columns_of, parse_axis
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.fields.evidence import Field, FieldKind, changed_items
from requal_tui.comparison.findings import findings_among
from requal_tui.comparison.measurements import Measurements
from requal_tui.comparison.outcomes import Outcomes
from requal_tui.comparison.results import OVERALL, WHOLE, Finding
from requal_tui.comparison.slicing import named, number_slices, slice_items
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import Hint, typed
from requal_tui.frozen import replace
from requal_tui.runs.frame import FIELD
from requal_tui.runs.privacy import is_private
from requal_tui.runs.spellings import looks_like_result, roles_named

PICKED = "picked_axes"
LEAST_CHANGED = 5
"""With fewer changed results, a grade would be equal in both runs too."""


def picked_axes(names: Sequence[str]) -> list[Doubt]:
    """Return the note that requal chose these axes, if there are any."""
    cause = f"Sliced by {text.listed(names, 8)}, picked for having few values."
    return [resolved(PICKED, cause)] if names else []


def settle_axes(
    baseline: Baseline, old: Outcomes, new: Outcomes, fields: Sequence[Field]
) -> tuple[Baseline, frozenset[str], list[Doubt]]:
    """Return the baseline with its picked axes put right, the names of any other axes that follow
    a run's answers, and the doubts. The runs must be paired.

    An axis that follows the answers shows changes by chance alone. A declared one blocks a pass:
    a candidate's file must not be able to take a slice out of a gate.
    """
    settings, axes = baseline.settings, baseline.slicing.axes
    proven = []
    if baseline.picked and changed_items(old, new).sum() >= LEAST_CHANGED:
        watched = set(_watched(baseline, fields))
        proven = [f.name for f in fields if f.name in watched and _is_proven(f)]
    doubts = [*unsliced(baseline, old, new, fields, proven)]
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
        return baseline, frozenset(axis.name for axis in lost), doubts

    items, by = baseline.items, (*(axis.spec for axis in axes if axis not in lost), *proven)
    baseline = replace(
        baseline,
        settings=replace(settings, by=by, picked=by),
        slicing=slice_items(items, [parse_axis(spec, items.columns) for spec in by]),
        doubts=(*(doubt for doubt in baseline.doubts if doubt.kind != PICKED), *picked_axes(by)),
    )
    return baseline, frozenset(), doubts


def _is_proven(field: Field) -> bool:
    """Whether it is a label whose name suggested the answer, but which is equal in both runs."""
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


def unsliced(
    baseline: Baseline,
    old: Outcomes,
    new: Outcomes,
    fields: Sequence[Field],
    besides: Sequence[str] = (),
) -> Iterator[Doubt]:
    """Yield what the items' fields that cannot be axes show. They are tested as one family."""
    items, paired, quiet = baseline.items, not baseline.settings.reading.unpaired, []
    names = [name for name in _watched(baseline, fields) if name not in besides]
    for name in names if baseline.rubric.scores else ():
        slices, members = number_slices(items, [parse_axis(name, items.columns)], [])
        cut = baseline.cut_of(members, len(slices))
        found = Measurements(cut, old, new, paired).scores(OVERALL)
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
