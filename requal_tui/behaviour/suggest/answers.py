"""The incumbent's answers to learn from, in groups of slices that share a form."""

import numpy as np
import polars as pl

from requal_tui.behaviour.outputs import with_units
from requal_tui.behaviour.privacy import is_personal
from requal_tui.behaviour.traits import FENCE, HAS_CALLS, OUTPUT, is_json, readable
from requal_tui.comparison import USUAL_SPLITS, Baseline, outputs_of
from requal_tui.runs.matching.unicode_form import composed_all
from requal_tui.runs.privacy import is_private

MOST_ITEMS = 20_000
FEWEST_IN_SLICE, MOSTLY = 10, 0.9
LONGEST_LABEL = 40


def answers_of(baseline: Baseline) -> pl.DataFrame:
    """Return an answer for each item that is not held out, with its `unit` and `form`.

    The form is calls, json, fenced (JSON), code, label or prose; null for an empty answer.
    Every third unit is `unseen`: rules are checked on it, and not learned from it.
    """
    requests = baseline.incumbent.requests
    requests = requests.filter(~requests["errored"], ~_held_out(baseline)[requests["item"]])
    requests = requests.unique("item", keep="first", maintain_order=True)
    if requests.height > MOST_ITEMS:
        requests = requests.sample(MOST_ITEMS, seed=0).sort("item")
    unit = with_units(requests, baseline)["unit"].rank("dense") - 1
    order = np.random.default_rng(0).permutation(unit.n_unique())
    rows = readable(outputs_of(baseline.incumbent.run, requests, baseline.items))
    has_text = OUTPUT.str.contains(r"\S")
    forms = {
        "calls": HAS_CALLS & ~has_text,
        "json": is_json(OUTPUT),
        "fenced": OUTPUT.str.contains(r"(?s)^\s*```(?:json)?\s*[\[{].*[\]}]\s*```\s*$"),
        "code": OUTPUT.str.contains(FENCE),
        "label": OUTPUT.str.strip_chars().str.len_chars().is_between(1, LONGEST_LABEL),
        "prose": has_text,
    }
    return rows.with_columns(
        output=composed_all(rows["output"].fill_null("")), unit=unit, unseen=order[unit] % 3 == 0
    ).with_columns(form=pl.coalesce(pl.when(has).then(pl.lit(name)) for name, has in forms.items()))


def _held_out(baseline: Baseline) -> pl.Series:
    """The study's holdout or, before there is one, the items that their file marks for it."""
    if baseline.settings.holdout or "split" not in baseline.items:
        return baseline.holdout
    splits = baseline.items["split"].str.strip_chars().str.to_lowercase().fill_null("")
    # A benchmark's items are often all "test", and that sets none of them apart.
    return splits.is_in(USUAL_SPLITS) & (splits != "test").any()


def groups_of(rows: pl.DataFrame, baseline: Baseline) -> tuple[str, list[list[str]]]:
    """Return the column that best tells the answers' forms apart, and its values in groups.

    The largest group is first. Where no axis tells them apart, there are no groups.
    """
    keys = OUTPUT.str.extract_all(r'"[^"\\\n]+"\s*:').list.unique().list.sort().list.join("")
    form, shape, n = map(pl.col, ("form", "shape", "n"))
    rows = rows.with_columns(
        shape=pl.when(form.is_in(["json", "fenced"]))
        .then(form + keys)
        .otherwise(form)
        .fill_null("")
    )
    usual, share = shape.mode().min(), pl.col("share")
    # A small slice can share a larger one's shape, but is too little evidence for one of its own.
    is_known = shape.is_in(shape.filter(n >= FEWEST_IN_SLICE, share >= MOSTLY).implode())
    best, found = 0, ("", list[list[str]]())
    for column in _nameable(rows, baseline):
        slices = (
            rows.group_by(value=column)
            .agg(n=pl.len(), shape=usual, share=(shape == usual).mean())
            .with_columns(pl.when(is_known, share > 2 / 3).then(shape))
        )
        covered = int(slices.drop_nulls("shape")["n"].sum())
        if slices["shape"].n_unique() > 1 and covered > best:
            alike = slices.group_by("shape").agg("value", n.sum())
            best, found = covered, (column, [*map(list, alike.sort(n, shape).reverse()["value"])])
    return found


def _nameable(rows: pl.DataFrame, baseline: Baseline) -> list[str]:
    """The columns of axes whose every slice `only` can name, without naming anybody."""
    facets = (axis.facets[0] for axis in baseline.slicing.axes if len(axis.facets) == 1)
    columns = [rows[f.column] for f in facets if not (f.pattern or f.edges or f.tags or f.length)]
    return [
        values.name
        for values in columns
        if values.dtype == pl.String
        and not values.has_nulls()
        and not (is_personal(values.name) or is_private(values, values.name))
        and not values.str.contains(r"\d{5}").any()
    ]
