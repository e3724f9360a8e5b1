"""Whether two runs can be compared at all."""

from dataclasses import replace

import polars as pl

from requal_tui import text
from requal_tui.compare.items import some_ids
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.runs.fields import spelling
from requal_tui.runs.frame import CHECK, FIELD, Run


def check_pairing(old: Run, new: Run, *, prompts_differ: bool) -> list[str]:
    """Raise unless equal ids mean equal items, graded alike; notes on what is doubtful."""
    olds, news = old.frame["id"], new.frame["id"]
    if not news.is_in(olds.implode()).any():
        raise BadInputError(
            f"no item is in both runs: {old.source} has {some_ids(olds)} and "
            f"{new.source} has {some_ids(news)}\n"
            "Map the id with --column id=FIELD, or pass --unpaired if the items really differ."
        )
    versions = _disagreements(old, new, "validator_version")
    if versions.height:
        raise versions_differ(old, versions["old"][0], f"{new.source} has", versions["new"][0])
    notes = _version_notes(old, new)
    inputs = pl.DataFrame() if prompts_differ else _disagreements(old, new, "input")
    if inputs.height:
        differ = f"the inputs of {text.counted(inputs.height, 'item')} differ"
        if old.positional_ids or new.positional_ids:
            raise BadInputError(
                f"{new.source}: the ids are row numbers and {differ} from {old.source} "
                f"({some_ids(inputs['id'])}), so the rows may be different items\n"
                "Pair on another field with --column id=FIELD, or pass --prompts-differ if "
                "the prompts differ by design."
            )
        notes.append(f"Between the runs, {differ}.")
    return notes


def aligned(old: Run, new: Run) -> tuple[Run, list[str]]:
    """`new` with its checks spelled as in `old`. Raises if its results are read another way."""
    spelled = {spelling(CHECK + check): CHECK + check for check in old.checks}
    own = [CHECK + check for check in new.checks if check not in old.checks]
    names = {c: to for c in own if (to := spelled.pop(spelling(c), None)) and to not in new.frame}
    rescaled = {names.get(column, column) for column in new.rescaled}
    new = replace(new, frame=new.frame.rename(names))
    for column in sorted(old.rescaled ^ rescaled):
        if all(column in run.frame and run.frame[column].count() for run in (old, new)):
            raise BadInputError(
                f"{column} is on the --score-range scale in only one of {old.source} and "
                f"{new.source}; in the other it is all within 0 to 1. Write both on one scale."
            )
    taken = [run.origins.get("score") for run in (old, new)]
    if not taken[0] or not taken[1] or spelling(taken[0]) == spelling(taken[1]):
        return new, []
    differ = f'the result is "{taken[0]}" in {old.source} but "{taken[1]}" in {new.source}'
    for field, other in ((taken[0], new), (taken[1], old)):
        if FIELD + field in other.frame:
            raise BadInputError(f"{differ}; choose one with --column passed=FIELD or score=FIELD")
    return new, [f"Check that they mean the same: {differ}."]


def sharing_inputs(old: Run, new: Run) -> Run:
    """`new` with the very inputs of `old` where they are equal, so that one copy is kept."""
    if "input" in old.frame and "input" in new.frame:
        inputs = old.frame["input"]
        if inputs.equals(new.frame["input"]):
            return replace(new, frame=new.frame.with_columns(inputs))
    return new


def check_versions(old: Run, new: Run) -> list[str]:
    """For runs with no items in common, which must use the same validator versions overall."""
    olds, news = validator_versions(old), validator_versions(new)
    if olds and news and olds != news:
        raise versions_differ(old, ", ".join(olds), f"{new.source} has", ", ".join(news))
    return _version_notes(old, new)


def validator_versions(run: Run) -> list[str]:
    column = run.frame.get_column("validator_version", default=pl.Series(dtype=pl.String))
    return sorted(column.drop_nulls().unique())


def _version_notes(old: Run, new: Run) -> list[str]:
    if bool(validator_versions(old)) == bool(validator_versions(new)):
        return []
    silent = new if validator_versions(old) else old
    return [f"{silent.source} names no validator version, so it may have been graded differently."]


def versions_differ(old: Run, old_version: str, other_has: str, new_version: str) -> RefusedError:
    return RefusedError(
        f'validator versions differ: {old.source} has "{text.one_line(old_version, 120)}" and '
        f'{other_has} "{text.one_line(new_version, 120)}"; score both with the same one'
    )


def _disagreements(old: Run, new: Run, column: str) -> pl.DataFrame:
    """`id`, `old` and `new` for the items where both runs have a value and the values differ."""
    if column not in old.frame or column not in new.frame:
        return pl.DataFrame()
    olds = old.frame.select("id", old=column)
    news = new.frame.select("id", new=column)
    if olds["id"].equals(news["id"]):
        both = olds.with_columns(news["new"])
    else:
        both = olds.drop_nulls().unique("id", keep="first", maintain_order=True)
        both = both.join(news, on="id", maintain_order="left")
    bare = [pl.col(side).str.replace_all(r"\s+", "") for side in ("old", "new")]
    differing = both.filter(pl.col("old") != pl.col("new")).filter(bare[0] != bare[1])
    return differing.unique("id", keep="first", maintain_order=True)
