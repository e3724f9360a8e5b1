"""Drafting rules from two thirds of the incumbent's answers, and checking them on the rest."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from requal_tui import text
from requal_tui.behaviour.privacy import words
from requal_tui.behaviour.suggest.answers import answers_of, groups_of
from requal_tui.behaviour.suggest.drafts import Rule, Support, drafts_for
from requal_tui.comparison import Baseline
from requal_tui.errors import BadInputError, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.requirements import load_requirements, score
from requal_tui.runs.frame import FIELD

__all__ = ["Rule", "Suggestion", "Support", "learn"]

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
    """As `compare` will score it, where an empty answer fails."""
    with TemporaryDirectory() as folder:
        Path(folder, "draft.json").write_text(json.dumps(rule.contents))
        tables = {rule.name: rule.naming("draft.json")}
        loaded = load_requirements(tables, folder=Path(folder), source="suggest")
        return score(loaded, rows).to_series().fill_null(False) & rows["form"].is_not_null()


def _judged(rule: Rule, rows: pl.DataFrame, held: pl.Series) -> pl.DataFrame:
    """Without the answers that the rule excuses, which are no support for it."""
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
