"""What a freeze pins, and how it differs from what is there now."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from requal_tui import text
from requal_tui.comparison import RESULT, Baseline
from requal_tui.config import INCUMBENT, Gate, Reading, Settings, dotted, flatten
from requal_tui.frozen import Frozen, asdict, replace
from requal_tui.ledger.fingerprints import FULL_MARKS, UNSCORED, Snapshot
from requal_tui.ledger.history import History
from requal_tui.requirements import Requirement
from requal_tui.runs.privacy import are_labels, some_ids

CANONICAL_FORM = 1
_WAYS = {UNSCORED: "no longer scored", FULL_MARKS: "now passing", 0: "now failing"}
_DIGEST = '[0-9a-f]{32}"$'


def pinned_settings(
    settings: Settings, gate: Gate, requirements: Sequence[Requirement]
) -> dict[str, Any]:
    """Return all the settings that could bend a verdict, without absent keys or defaults."""
    # The digests cover whatever these two let in.
    read = reading_tables(replace(settings.reading, encoding=None, sparse_sheets=False))
    pins = {
        "canonical_form": CANONICAL_FORM,
        "gate": gate.document({("looks",): gate.looks}),
        "requirements": {requirement.name: requirement.pinned for requirement in requirements},
        "slices": {"by": sorted(settings.by or ()), "picked": sorted(settings.picked) or None},
        "mixes": settings.mixes,
        "prices": {model: asdict(price) for model, price in settings.prices.items()},
        "traffic": {"timeout_ms": settings.timeout_ms},
        "holdout": settings.holdout and {"set": True, **asdict(settings.holdout)},
        "review": settings.review and asdict(settings.review),
    }
    return dict(_pruned(pins | read))


def reading_tables(reading: Reading) -> dict[str, Any]:
    """Return the `[columns]` and `[reading]` that give this reading in requal.toml."""
    keys = {key: value for key, value in asdict(reading).items() if value}
    return {"columns": keys.pop("columns", {}), "reading": keys}


def _pruned(value: Any) -> Any:
    if isinstance(value, Mapping):
        kept = ((key, _pruned(item)) for key, item in sorted(value.items()))
        return {key: item for key, item in kept if item is not None and item != {}}
    return list(value) if isinstance(value, tuple) else value


def setting_changes(history: History, current: Mapping[str, Any]) -> Iterator[str]:
    """Yield a sentence for each key in which `pinned_settings` differ from those in force."""
    before, after = flatten(history.signed.settings), flatten(current)
    for keys in sorted(before | after):
        name = f"gate: {dotted(keys[1:])}" if keys[0] == "gate" else dotted(keys)
        old, new = (json.dumps(each.get(keys), ensure_ascii=False) for each in (before, after))
        if before.get(keys) == after.get(keys):
            continue
        if keys not in before:
            yield f"{name} = {new} was added"
        elif keys not in after:
            yield f"{name} = {old} was removed"
        elif re.search(_DIGEST, old) and re.search(_DIGEST, new):
            yield f"{name}: the contents of its file changed"
        else:
            yield f"{name} was {old} and is now {new}"


class Flip(Frozen):
    """Items whose result on one requirement moved the same way when they were scored again."""

    run: str
    requirement: str
    direction: str
    n: int
    ids: tuple[str, ...]
    """Without held-out items."""

    def __str__(self) -> str:
        return f"{self.run}, {self.requirement}: {text.counted(self.n, 'item')} {self.direction}"


def flips(run: str, then: pl.DataFrame, now: pl.DataFrame, ids: pl.Series) -> Iterator[Flip]:
    """Yield what differs between two tables of marks. `ids` goes with the rows of `now`."""
    both = now.with_columns(id=ids).join(then, on="key", suffix="\0", maintain_order="left")
    for new in (both[name] for name in now.drop("key").columns if name in then):
        moved = new != both[new.name + "\0"]
        ways = new.filter(moved).replace_strict(_WAYS, default="rescored")
        for way in sorted(set(ways)):
            items = both["id"].filter(moved).filter(ways == way)
            shown = tuple(filter(None, items)) if are_labels(items) else ()
            yield Flip(run, new.name.removeprefix(RESULT), way, len(items), shown)


class ItemChange(Frozen):
    summary: str
    """With no id in it, since an id can be an input."""
    examples: str = ""
    flips: tuple[Flip, ...] = ()

    def __str__(self) -> str:
        return f"{self.summary} ({self.examples})" if self.examples else self.summary


def incumbent_changes(
    history: History, baseline: Baseline, current: Snapshot
) -> Iterator[ItemChange]:
    """Yield how the pinned items and the incumbent's results differ now.

    Added items are no change.
    """
    frozen, ids = history.snapshot, baseline.shown_ids
    was, model = history.signed.incumbent_model, baseline.incumbent.run.model
    if was != model:
        yield ItemChange(f'the incumbent\'s model was "{was}" and is now "{model}"')
    both = current.table.with_columns(id=ids).join(frozen.table, on="key", maintain_order="left")
    if removed := frozen.size - both.height:
        yield ItemChange(f"the incumbent no longer has {text.counted(removed, 'item')}")
    phrases = {"results": "the incumbent's results changed on"}
    if frozen.fields == current.fields:
        phrases["labels"] = "the input, expected answer or slice changed on"
    else:
        yield ItemChange(f"labels now come from {text.listed(current.fields) or 'no field'}")
    for column, phrase in phrases.items():
        changed = both["id"].filter(both[column] != both[f"{column}_right"])
        if n := len(changed):
            yield ItemChange(f"{phrase} {text.counted(n, 'item')}", some_ids(changed.drop_nulls()))

    then = frozen.decode_marks(history.last_pinning.marks.incumbent)
    now = current.marks(baseline.incumbent, baseline.rubric.names)
    if moved := tuple(flips(INCUMBENT, then, now, ids)):
        names = text.listed(flip.requirement for flip in moved)
        yield ItemChange(f"the incumbent now scores differently on {names}", flips=moved)
