"""Drafting rules from two thirds of the incumbent's answers, and checking them on the rest.

Slices whose answers have different forms are learned from apart.
"""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from requal_tui import text
from requal_tui.behaviour.changes import with_units
from requal_tui.behaviour.privacy import is_personal, words
from requal_tui.behaviour.suggest.drafts import DRAFT_FILE, MOSTLY, Rule, Support, drafts_for
from requal_tui.behaviour.traits import FENCE, HAS_CALLS, OUTPUT, is_json, readable
from requal_tui.comparison import USUAL_SPLITS, Baseline, outputs_of
from requal_tui.errors import BadInputError, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.requirements import assess, load_requirements
from requal_tui.runs.frame import FIELD
from requal_tui.runs.matching import composed_all
from requal_tui.runs.privacy import is_private

__all__ = ["Rule", "Suggestion", "Support", "answers_of", "learn"]

FEWEST_ITEMS = 30
MOST_SLIPS, MOST_SLIPS_UNSEEN = 0.05, 0.10
"""The unseen items are fewer, so chance alone gives them a larger share at times."""
SCHEMA_SLIPS, HABIT_SLIPS = 0.02, 0.01
"""The sound answers that a schema may fail before it is loosened, and that all habits may fail."""


class Suggestion(Frozen):
    rules: list[Rule]
    together: Support
    """Of the items that some rule covers, those that pass every rule."""
    uncovered: int


def learn(baseline: Baseline) -> Suggestion:
    """Return rules for what the incumbent nearly always does. Held-out items are not read.

    Raises BadInputError if there are too few answers, or they share no form.
    """
    rows, source = answers_of(baseline), baseline.incumbent.run.source
    if rows.height and not rows["form"].count():
        raise BadInputError(
            f"{source}: no outputs to learn from; name their field"
            + typed(" with --column output=FIELD")
        )
    units = rows["unit"].n_unique()
    if units < FEWEST_ITEMS:
        raise BadInputError(
            f"{source}: only {text.counted(units, 'independent answer')} to learn from; "
            f"it takes {FEWEST_ITEMS} to tell a format from chance"
        )
    column, groups = groups_of(rows, baseline)
    # One rule serves all the groups that have it.
    kept: dict[str, tuple[Rule, set[str], list[pl.DataFrame]]] = {}
    for group in groups or [[]]:
        for rule, results in _kept(rows.filter(rows[column].is_in(group)) if group else rows):
            _, slices, parts = kept.setdefault(repr(rule), (rule, set(), []))
            slices.update(group)
            parts.append(results)
    if not kept:
        raise BadInputError(
            f"{source}: the outputs share no form that a rule could hold them to; if it "
            "differs by kind of item, " + typed("name that field with --by", "slice by that field")
        )
    rules, judged = dict[str, Rule](), []
    for rule, slices, parts in kept.values():
        results = pl.concat(parts).unique("id")
        values = sorted(slices) if len(slices) < sum(map(len, groups)) else []
        only = {"only": {column.removeprefix(FIELD): values}} if values else {}
        name = next(name for name in _names(rule.name, values) if name not in rules)
        support = _support(results)
        rules[name] = replace(rule, name=name, table={**rule.table, **only}, support=support)
        judged.append(results)
    every = pl.concat(judged).group_by("id").agg(pl.all("unseen", "held"))
    return Suggestion([*rules.values()], _support(every), rows.height - every.height)


def _kept(rows: pl.DataFrame) -> Iterator[tuple[Rule, pl.DataFrame]]:
    """Yield each rule that stands, with whether it `held` for each of the `rows` that it judges.

    An answer is sound while it has failed none of the rules that were kept so far.
    """
    drafts = [*drafts_for(rows.filter(~rows["unseen"]))]
    sound = rows["form"].is_not_null()
    for draft in (draft for draft in drafts if not draft.is_habit):
        for contents in (draft.contents, *draft.looser):
            rule = replace(draft, contents=contents, looser=())
            held = _holds(rule, rows)
            if (sound & ~held).sum() <= SCHEMA_SLIPS * rows.height:
                break
        if _stands(results := _judged(rule, rows, held)):
            sound &= held
            yield rule, results
    habits = [(draft, _holds(draft, rows)) for draft in drafts if draft.is_habit]
    floor = int(sound.sum()) - HABIT_SLIPS * rows.height
    for rule, held in sorted(habits, key=lambda habit: -habit[1].sum()):
        if (sound & held).sum() >= floor and _stands(results := _judged(rule, rows, held)):
            sound &= held
            yield rule, results


def _holds(rule: Rule, rows: pl.DataFrame) -> pl.Series:
    """Return whether it holds for each row, as `compare` will score it: an empty answer fails."""
    with TemporaryDirectory() as folder:
        Path(folder, DRAFT_FILE).write_text(json.dumps(rule.contents))
        loaded = load_requirements({rule.name: rule.table}, folder=Path(folder), source="suggest")
        return assess(loaded, rows)[0].to_series().fill_null(False) & rows["form"].is_not_null()


def _judged(rule: Rule, rows: pl.DataFrame, held: pl.Series) -> pl.DataFrame:
    """Return the rows with `held`, but not those that the rule excuses, which are no support."""
    results = rows.with_columns(held=held)
    if "or_calls" in rule.table:
        return results.filter(rows["form"].ne_missing("calls"))
    return results.drop_nulls("tool_calls") if "optional" in rule.table else results


def _support(results: pl.DataFrame) -> Support:
    unseen = results.filter("unseen")["held"]
    return Support(int(results["held"].sum()), results.height, int(unseen.sum()), unseen.len())


def _stands(results: pl.DataFrame) -> bool:
    found = _support(results)
    on_unseen = found.held_unseen >= (1 - MOST_SLIPS_UNSEEN) * found.unseen > 0
    return on_unseen and found.held >= (1 - MOST_SLIPS) * found.items


def _names(name: str, slices: list[str]) -> Iterator[str]:
    yield name
    if len(slices) == 1:
        yield "_".join([name, *words(slices[0])[:3]])
    yield from (f"{name}_{number}" for number in count(2))


MOST_ITEMS = 20_000
FEWEST_IN_SLICE = 10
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
    """Return the study's holdout or, before there is one, the items that their file marks."""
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
    """Return the columns of axes whose every slice `only` can name, without naming anybody."""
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
