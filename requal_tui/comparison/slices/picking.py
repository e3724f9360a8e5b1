"""Which fields describe the item, and so may be axes, and which describe the answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from requal_tui import text
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.slices.axes import MAX_SLICES
from requal_tui.runs.fields import spelling
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.spellings import rank

FEW_VALUES = 40
LONGEST_VALUE = 80
LONGEST_LABEL_IN_INPUT = 24
"""A longer value that the input quotes is a part of the input, and not a name for its kind."""
RARE = 0.1
SAMPLE_ROWS = 2000
_SENTENCE = r"(\S+\s+){4}\S|\s.*[.?!]$|[。？！]$|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{15}"
_EMAIL = r"\S@[\w-]+\.[A-Za-z]"
_NAME_OF_TEXT = re.compile(r"(text|query|message|msg|utterance|sentence)s?$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Labels:
    """The fields that name a kind of item."""

    few: tuple[str, ...]
    """Those that make a short table."""
    many: tuple[str, ...]
    """Those with too many values for one, or with values that must not be shown."""


def label_fields(items: pl.DataFrame, run: Run, listed: Run | None) -> Labels:
    barred = set(run.result_fields)
    barred |= {FIELD + each.origins.get("cluster", "") for each in (run, listed) if each}
    few, many = list[str](), list[str]()
    for column in items.columns:
        name = column.removeprefix(FIELD)
        if not column.startswith(FIELD) or column in barred:
            continue
        if any(rank(role, name.rpartition(".")[2]) for role in ("input", "cluster")):
            continue
        named_slice = spelling(name) == "slice"
        count = _label_count(items[column], repeated=not named_slice)
        if count > 1 and not _is_input(items, column):
            shown = named_slice or (count <= FEW_VALUES and not is_private(items[column]))
            (few if shown else many).append(name)
    return Labels(tuple(few), tuple(many))


def is_private(values: pl.Series) -> bool:
    """Whether a field reads as users' own words or addresses, which no report may quote."""
    distinct = values.explode() if isinstance(values.dtype, pl.List) else values
    distinct = distinct.unique().drop_nulls().str.strip_chars()
    # Under a name such as `context`, "long" is a label, and anything with a space is text.
    prose = rf"\s|{_SENTENCE}" if _NAME_OF_TEXT.search(values.name) else _SENTENCE
    is_prose = 2 * distinct.str.contains(prose).sum() >= distinct.len()
    return is_prose or distinct.str.contains(_EMAIL).any()


def _label_count(values: pl.Series, *, repeated: bool) -> int:
    """How many slices a field would make; 0 if its values are not short, shared labels."""
    filled = values.count()
    if filled < values.len() and filled < max(3, RARE * values.len()):
        return 0
    most = min(MAX_SLICES, filled // 2) if repeated else MAX_SLICES
    if isinstance(values.dtype, pl.List):
        values = values.explode()
    distinct = values.unique()
    if distinct.len() > 3 * most + 1 or (distinct.str.len_chars() > LONGEST_VALUE).any():
        return 0
    numbers = distinct.cast(pl.Float64, strict=False)
    if distinct.len() > FEW_VALUES and (numbers % 1 > 0).sum() > distinct.len() / 2:
        return 0  # an amount; whole numbers may be codes
    names = {text.fold(value or "") for value in distinct}
    return len(names) if len(names - {""}) <= most else 0


def _is_input(items: pl.DataFrame, column: str) -> bool:
    if "input" not in items or items.schema[column] != pl.String:
        return False
    sample = items.select("input", value=column).head(SAMPLE_ROWS).drop_nulls()
    size = pl.col("value").str.len_chars()
    much = (size > LONGEST_LABEL_IN_INPUT) | (2 * size > pl.col("input").str.len_chars())
    quoted = sample.filter(much & pl.col("input").str.contains(pl.col("value"), literal=True))
    return 2 * quoted.height > sample.height


def disagreements(
    items: pl.DataFrame, column: str, old: Outcomes, new: Outcomes
) -> pl.DataFrame | None:
    """`item`, `old`, `new` and `differs` for a field, where both runs answered.

    None if the candidate has no such field.
    """
    theirs = next((c for c in new.run.frame.columns if spelling(c) == spelling(column)), None)
    if theirs is None:
        return None
    # A failed request often carries no fields at all.
    answered = (old.values("errored") == 0).gather(new.requests["item"])
    requests = new.requests.filter(answered & ~pl.col("errored"))
    olds, news = items[column].gather(requests["item"]), new.run.frame[theirs][requests["row"]]
    if olds.dtype != news.dtype or not olds.equals(news):
        olds, news = _comparable(olds), _comparable(news)
    return requests.select("item", old=olds, new=news, differs=olds.ne_missing(news))


def _comparable(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.List):
        values = values.list.sort().list.join(",")
    return values.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+|\.0+$", "")


def answer_fields(
    items: pl.DataFrame,
    columns: set[str],
    listed: Run | None,
    sides: tuple[Outcomes, Outcomes],
    changed: pl.Series,
) -> Iterator[str]:
    """Those of `columns` whose values follow the run and not the item.

    `changed` marks the items whose result differs between the runs. A few stray labels are not
    enough, and nor is a field whose values were only renamed.
    """
    fixed = set(map(spelling, listed.frame.columns)) if listed else set()
    for column in sorted(columns):
        if not column.startswith(FIELD) or spelling(column) in fixed:
            continue
        found = disagreements(items, column, *sides)
        if found is None or (count := found["differs"].sum()) < 3 or _is_renamed(found):
            continue
        on_changed = found["differs"].filter(changed.gather(found["item"]))
        if 20 * count >= found.height or on_changed.sum() >= max(3, on_changed.len() / 2):
            yield column


def _is_renamed(found: pl.DataFrame) -> bool:
    names = found.select("old", "new", "differs").unique()
    one_to_one = names["old"].is_unique().all() and names["new"].is_unique().all()
    fresh = names.filter("differs")["new"].drop_nulls()
    return one_to_one and not fresh.is_in(names["old"].implode()).any()
