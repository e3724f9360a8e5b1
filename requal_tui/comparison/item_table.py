"""The item table: each item's labels, those that could be axes, its cluster, and the holdout."""

from collections.abc import Iterator
from hashlib import blake2b

import polars as pl

from requal_tui import text
from requal_tui.comparison.slicing import MAX_SLICES
from requal_tui.config import Holdout, Reading
from requal_tui.doubts import Doubt, blocks, resolved
from requal_tui.errors import BadInputError, ReadingError, suggest, typed
from requal_tui.runs.frame import FIELD, Run, spelling
from requal_tui.runs.privacy import is_private, some_ids
from requal_tui.runs.spellings import rank
from requal_tui.runs.values.cells import FAIL_WORDS, NO_GRADE, PASS_WORDS

LABELS = ("input", "expected", "cluster", "split")
INCUMBENT_LACKS = "incumbent_lacks_items"


def item_table(run: Run, listed: Run | None) -> tuple[pl.DataFrame, list[Doubt]]:
    """Return a row per id of `run`, with the items file's labels over the run's own, and doubts
    about ids that only one has. Raises BadInputError if they share none."""
    frame = run.frame
    if "attempt" in frame:
        frame = frame.sort("attempt", maintain_order=True)
    items = frame.select("id", *labels_of(frame), "^input_tokens$")
    if "attempt" in frame or "repeat" in frame:
        # An errored row often carries no labels, so take them from any row that does.
        items = items.group_by("id", maintain_order=True).agg(pl.all().drop_nulls().first())
    if listed is None:
        return items, []

    own = {spelling(column): column for column in items.columns}
    names = {column: own.get(spelling(column), column) for column in labels_of(listed.frame)}
    labels = listed.frame.select("id", *names).rename(names)
    unlisted = items.filter(~pl.col("id").is_in(labels["id"].implode()))["id"]
    if unlisted.len() == items.height:
        shown = some_ids(labels["id"]), some_ids(unlisted)
        raise ReadingError(
            f"{listed.source}: none of its ids ({shown[0]}) is in {run.source} "
            f"({shown[1]}); map the id" + typed(" with --column id=FIELD"),
            values=shown,
        )
    joined = items.select("id").join(labels, on="id", how="left", maintain_order="left")
    # A label that the list leaves blank is the run's own, unless only one of them holds tags.
    alike = [c.name for c in joined if items.schema.get(c.name) == c.dtype]
    items = items.with_columns(joined.with_columns(pl.coalesce(joined[c], items[c]) for c in alike))
    doubts = []
    if unlisted.len():
        cause = f"lacks {text.counted(unlisted.len(), 'item')} of {run.source}"
        doubts.append(
            resolved("unlisted", f"{cause}, which keep their own labels", at=listed.source)
        )
    if unused := labels.height - (items.height - unlisted.len()):
        cause = (
            f"has {text.counted(unused, 'item')} that the incumbent lacks, and they are not judged"
        )
        remedy = "run both models on them, or take them off the list"
        doubts.append(blocks(INCUMBENT_LACKS, cause, remedy, at=listed.source))
    return items, doubts


def labels_of(frame: pl.DataFrame) -> list[str]:
    """Return the columns that describe the item."""
    return [c for c in frame.columns if c in LABELS or c.startswith(FIELD)]


FEW_VALUES = 40
LONGEST_VALUE = 80
LONGEST_LABEL_IN_INPUT = 24
"""A longer value that the input quotes is a part of the input, and not a name for its kind."""
RARE = 0.1
SAMPLE_ROWS = 2000


def label_fields(items: pl.DataFrame, run: Run, listed: Run | None) -> tuple[list[str], list[str]]:
    """Return the fields that name a kind of item: those that make a short table, and the others.

    The others have too many values, values that must not be shown, or a name or values that
    suggest the answer, which only the other run can clear.
    """
    barred = {FIELD + each.origins.get("cluster", "") for each in (run, listed) if each}
    barred |= {FIELD + origin for origin in run.origins.values()} & run.result_fields
    few, many, room = [], [], MAX_SLICES
    for values in items:
        name = values.name.removeprefix(FIELD)
        has_role = any(rank(role, name.rpartition(".")[2]) for role in ("input", "cluster"))
        if name == values.name or values.name in barred or has_role:
            continue
        named_slice = spelling(name) == "slice"
        count = _label_count(values, repeated=not named_slice)
        if count < 2 or _is_input(items, values):
            continue
        is_short = count <= min(FEW_VALUES, room) and not is_private(values, name)
        is_grade = values.name in run.result_fields or _are_grades(values)
        if not is_grade and (named_slice or is_short):
            few.append(name)
            room -= count
        else:
            many.append(name)
    return few, many


def _are_grades(values: pl.Series) -> bool:
    """Return whether all are words like Pass and Fail, which, unlike Yes and No, must be grades."""
    grades = {*PASS_WORDS, *FAIL_WORDS, *NO_GRADE}
    return values.dtype == pl.String and grades >= {*map(text.fold, values.unique().drop_nulls())}


def _label_count(values: pl.Series, *, repeated: bool) -> int:
    """Return how many slices a field would make; 0 if its values are not short, shared labels."""
    filled = values.count()
    if filled < values.len() and filled < max(3, RARE * values.len()):
        return 0
    most = min(MAX_SLICES, filled // 2) if repeated else MAX_SLICES
    if values.dtype == pl.List:
        values = values.explode()
    distinct = values.unique()
    if distinct.len() > 3 * most + 1 or (distinct.str.len_chars() > LONGEST_VALUE).any():
        return 0
    fractions = (distinct.cast(float, strict=False) % 1 > 0).sum()
    if distinct.len() > FEW_VALUES and fractions > distinct.len() / 2:
        return 0  # an amount; whole numbers may be codes
    names = set(map(text.fold, distinct.fill_null("")))
    return len(names) if len(names - {""}) <= most else 0


def _is_input(items: pl.DataFrame, values: pl.Series) -> bool:
    """Return whether most of a field's values are large parts of their items' inputs."""
    if "input" not in items or values.dtype != pl.String:
        return False
    sample = items.select("input", value=values).head(SAMPLE_ROWS).drop_nulls()
    size = pl.col("value").str.len_chars()
    much = (size > LONGEST_LABEL_IN_INPUT) | (2 * size > pl.col("input").str.len_chars())
    quoted = sample.filter(much & pl.col("input").str.contains(pl.col("value"), literal=True))
    return 2 * quoted.height > sample.height


NEGLIGIBLE = 1.05
"""Copies that could multiply a variance by no more than this are not worth a cluster."""


def clusters_of(items: pl.DataFrame, *, independent: bool) -> pl.Series | None:
    """Return a number for each item's cluster: the declared one, else its input and answer key.

    None where every item stands alone.
    """
    if _are_declared(items):
        names = items["cluster"]
    elif independent or "input" not in items or items["input"].hash().n_unique() == items.height:
        return None
    else:
        asked = pl.concat_str("^(input|expected)$", separator="\x1f", ignore_nulls=True)
        names = items.select(pl.when(pl.col("input").is_not_null()).then(asked)).to_series()
        sizes = names.drop_nulls().unique_counts().cast(float)
        if (sizes**2).sum() + names.null_count() <= NEGLIGIBLE * items.height:
            return None
    alone = -1 - pl.int_range(items.height, eager=True)
    return names.rank("dense").cast(int).fill_null(alone).alias("cluster")


def shared_inputs(items: pl.DataFrame, clusters: pl.Series | None) -> Iterator[Doubt]:
    """Yield the note that items with one input were taken for a cluster, if they were."""
    if clusters is not None and not _are_declared(items):
        yield resolved(
            "shared_inputs",
            f"The {text.counted(items.height, 'item')} have only "
            f"{text.counted(clusters.n_unique(), 'different input')}, and those that share "
            f"one count as a cluster; {typed('pass --independent', 'set “independent”')} "
            "if they differ in something else.",
        )


def _are_declared(items: pl.DataFrame) -> bool:
    return "cluster" in items and items["cluster"].count() > 0


USUAL_SPLITS = ("holdout", "heldout", "held_out", "test")


def holdout_mask(items: pl.DataFrame, holdout: Holdout | None) -> pl.Series:
    """Return which items are held out.

    Adding items moves none. A cluster stays together, and so do ids with one input.
    """
    if holdout is None:
        return pl.repeat(False, items.height, eager=True)
    if holdout.share is None:
        return _by_split(items, holdout.split)
    keys = [pl.col("^cluster$"), pl.col("id")]
    if holdout.by_input and "input" in items:
        # Its words in sorted order, so that saving the file again in another way moves nothing.
        words = pl.col("input").str.extract_all(r"\w+").list.sort().list.join(" ")
        keys.insert(1, words.replace("", None))
    units = items.select(pl.coalesce(keys)).to_series()
    # polars' own hash may change between its versions.
    draws = (blake2b(f"{holdout.seed}:{unit}".encode(), digest_size=8).digest() for unit in units)
    return pl.Series([int.from_bytes(draw) < holdout.share * 2**64 for draw in draws])


def unseen(items: pl.DataFrame, held_out: pl.Series, reading: Reading) -> pl.Series:
    """Return the held-out items, without any that a visible item repeats, as a split may allow."""
    if reading.independent or "input" not in items:
        return held_out
    asked = items.select(pl.struct("^(input|expected)$").hash()).to_series()
    repeated = asked.is_in(asked.filter(~held_out).implode()) & items["input"].is_not_null()
    return held_out & ~repeated


def _by_split(items: pl.DataFrame, wanted: str | None) -> pl.Series:
    """Return a mask of the items in the held-out split. Raises BadInputError if there are none."""
    if "split" not in items:
        raise BadInputError("holdout: the items have no split column; give a share and a seed")
    splits = items["split"].str.strip_chars().str.to_lowercase()
    found = sorted(splits.drop_nulls().unique())
    name = wanted.strip().lower() if wanted else next((s for s in USUAL_SPLITS if s in found), "")
    if name not in found:
        raise BadInputError(
            f'holdout: no item\'s split is "{name or USUAL_SPLITS[0]}"; '
            f"set holdout.split: {suggest(name, found)}"
        )
    return (splits == name).fill_null(False)
