"""Whether two runs can be compared at all."""

import polars as pl

from requal_tui import text
from requal_tui.compare.items import some_ids
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.runs.frame import Run


def check_pairing(old: Run, new: Run, *, prompts_differ: bool) -> list[str]:
    """Raise unless equal ids mean equal items, graded alike; notes on what is doubtful."""
    if not new.frame["id"].is_in(old.frame["id"].implode()).any():
        raise BadInputError(
            f"no item is in both runs: {old.source} has {some_ids(old.frame['id'])} and "
            f"{new.source} has {some_ids(new.frame['id'])}\n"
            "Map the id with --column id=FIELD, or pass --unpaired if the items really differ."
        )
    versions = _disagreements(old, new, "validator_version")
    if versions.height:
        raise _versions_differ(old, new, versions["old"][0], versions["new"][0])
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
        notes.append(f"Between the runs, {differ}: {some_ids(inputs['id'])}.")
    return notes


def check_versions(old: Run, new: Run) -> list[str]:
    """For runs with no items in common, which must use the same validator versions overall."""
    olds, news = _versions(old), _versions(new)
    if olds and news and olds != news:
        raise _versions_differ(old, new, ", ".join(olds), ", ".join(news))
    return _version_notes(old, new)


def _versions(run: Run) -> list[str]:
    column = run.frame.get_column("validator_version", default=pl.Series(dtype=pl.String))
    return sorted(column.drop_nulls().unique())


def _version_notes(old: Run, new: Run) -> list[str]:
    if bool(_versions(old)) == bool(_versions(new)):
        return []
    silent = new if _versions(old) else old
    return [f"{silent.source} names no validator version, so it may have been graded differently."]


def _versions_differ(old: Run, new: Run, old_version: str, new_version: str) -> RefusedError:
    return RefusedError(
        f'validator versions differ: {old.source} has "{text.one_line(old_version, 120)}" and '
        f'{new.source} has "{text.one_line(new_version, 120)}"; score both with the same one'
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
