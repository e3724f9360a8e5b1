"""What a candidate's file means to the ledger: the same look, a completed run, a rescoring or a
new look."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from requal_tui.comparison import OWN_KEY, RESULT, Comparison
from requal_tui.config import CANDIDATE, INCUMBENT
from requal_tui.files import os_errors
from requal_tui.frozen import Frozen, replace
from requal_tui.ledger.chain import digest
from requal_tui.ledger.entries import Amendment, BothMarks, Judged, PackedColumn, PackedRequests
from requal_tui.ledger.fingerprints import (
    UNGRADED,
    Snapshot,
    canonical,
    canonical_rows,
    encode_marks,
    hashes,
    item_texts,
    pack,
    results_in,
    take_snapshot,
    total,
    unpack,
)
from requal_tui.ledger.frozen_settings import Flip, flips
from requal_tui.ledger.history import History, Look, scoring_of
from requal_tui.runs.steps import COUNTS

ANSWER = ("output", "tool_calls", "error", OWN_KEY)
PLACE = ("key", "repeat")


class Filled:
    """A candidate's values as digests, with a row for each request.

    An entry stores where there was a value, and one digest for each column. Later results are cut
    down to those places and digested again, so that filling in the rest is no new look.
    """

    def __init__(self, comparison: Comparison, rows: pl.DataFrame, keys: pl.Series) -> None:
        """`rows` are its `canonical_rows`. `keys` has one for each item of the comparison, or null
        where the item is not the candidate's.

        Results are taken as they were settled, so the failure of an empty answer is a value too.
        """
        requests, frame = comparison.new.requests, comparison.new.run.frame
        # A run may have no repeats until it is complete, so the first one has no name.
        repeat = pl.col("repeat") if "repeat" in frame else pl.repeat(1, pl.len())
        names = frame.select(repeat.cast(pl.String).replace("1", "").fill_null("")).to_series()
        answers = rows.select(name for name in ANSWER if name in rows)
        settled = requests.drop("item", "row", "empty", *COUNTS, strict=False).cast(pl.Float64)
        table = pl.select(*map(_digests, answers), repeat=hashes(names, 4))[requests["row"]]
        for column in settled:
            distinct = column.unique().sort()  # a score has few values
            digests = _digests(canonical(distinct))
            table = table.with_columns(digests[distinct.search_sorted(column)])
        self.table = table.with_columns(key=keys[requests["item"]]).sort(PLACE)
        self.keys = keys.drop_nulls().sort()
        places = self.keys.search_sorted(self.table["key"])
        self.counts = np.bincount(places, minlength=len(self.keys))
        """The requests for each of those keys."""
        self.paired = comparison.paired
        self.due = comparison.old.per_item["requests"][keys.arg_sort()].to_numpy()
        """Where the runs are paired, the incumbent's."""

    def only_fills_gaps(self, stored: PackedRequests) -> bool:
        """Return whether no item has more requests than were due, which would be new evidence."""
        judged = unpack(stored.requests, "<u4", stored.items).to_numpy()
        if not self.paired:
            return bool(self.counts.sum() == judged.sum())
        due = np.maximum(self.due, judged.max() if judged.max() > self.due.max() else 1)
        return bool((self.counts <= np.maximum(due, judged)).all())

    def encode(self) -> PackedRequests:
        columns = {}
        for column in filter(pl.Series.count, self.table.drop(PLACE)):
            name, present = column.name, column.is_not_null()
            columns[name] = PackedColumn(pack(present, "u1"), _digest(self.table, name, present))
        counts, repeats = pack(self.counts, "<u4"), pack(self.table["repeat"], "<u4")
        own = "" if self.paired else pack(self.keys, "<u8")
        return PackedRequests(len(self.keys), counts, repeats, columns, own)

    def altered(self, history: History, entry: Judged) -> set[str] | None:
        """Return the columns in which a value that `entry` judged is now another; None if that is
        not known, or a request is gone."""
        stored = entry.filled
        keys = history.snapshot_at(entry).keys.sort() if self.paired else self.keys
        if stored is None or stored.items != len(keys):
            return None
        owners = np.repeat(keys.to_numpy(), unpack(stored.requests, "<u4", len(keys)))
        places = pl.DataFrame({"key": owners, "repeat": unpack(stored.repeats, "<u4", len(owners))})
        kept = self.table.join(places, on=PLACE, how="semi", maintain_order="left")
        if len(kept) != len(places):
            return None
        return {
            name
            for name, column in stored.columns.items()
            if name not in kept
            or column.digest != _digest(kept, name, unpack(column.present, "u1", len(kept)) > 0)
        }


def _digests(texts: pl.Series) -> pl.Series:
    return hashes(texts.fill_null(""), 8).set(texts.is_null(), None).alias(texts.name)


def _digest(table: pl.DataFrame, column: str, present: pl.Series) -> str:
    places = table["key"] ^ table["repeat"].cast(pl.UInt64)
    return total(places.filter(present), table[column].filter(present).fill_null(0))


class Fingerprint:
    """All that the ledger holds of one candidate's results on the study's items."""

    def __init__(
        self, comparison: Comparison, items: Snapshot, files: Sequence[Path], draw: int | None
    ) -> None:
        """`draw` is the order of the labels, under [review]."""
        self.comparison, self.items, self.draw = comparison, items, draw
        run, baseline = comparison.new.run, comparison.baseline
        self.name, self.model, self.starts = comparison.name, run.model, run.starts
        self.keys = items.keys
        """One for each item of the comparison; null for an unpaired incumbent's."""
        if not comparison.paired:
            # Its items' labels are its own, so moving an item to another slice is a new result.
            own = take_snapshot(baseline).table
            self.keys = (own["key"] ^ own["labels"].cast(pl.UInt64)).set(~comparison.in_new, None)
        sides = {INCUMBENT: baseline.incumbent, CANDIDATE: comparison.new}
        self.scored = {
            name: items.marks(side, baseline.rubric.names) for name, side in sides.items()
        }
        ids, keys = baseline.ids.filter(self.keys.is_not_null()), self.keys.drop_nulls()
        with ThreadPoolExecutor(1) as pool:  # hashing files and compressing free the interpreter
            of_files = pool.map(_file_digest, files)
            marks = pool.map(encode_marks, self.scored.values())
            self._rows = rows = canonical_rows(results_in(run))
            ungraded = rows.select(name for name in rows.columns if name in ("id", *UNGRADED))
            self.results = self.answers = total(keys, hashes(item_texts(ungraded, ids), 8))
            """With and without the recorded grades."""
            if ungraded.width < rows.width:
                self.results = total(keys, hashes(item_texts(rows, ids), 8))
        self.files = digest(sorted(of_files))
        """Of the bytes, which a corrected reading does not change."""
        self.marks = BothMarks(*marks)
        self.scoring = scoring_of(self.results, self.marks)
        """A digest of the results as they are scored now."""

    @cached_property
    def filled(self) -> Filled:
        return Filled(self.comparison, self._rows, self.keys)

    def among(self, entry: Judged) -> pl.Series | None:
        """Return a mask of an unpaired run's items that `entry` judged, if it lists them."""
        if not (entry.filled and entry.filled.keys):
            return None
        then = unpack(entry.filled.keys, "<u8", entry.filled.items)
        return self.keys.is_in(then.implode()).fill_null(False)

    def flips_since(self, history: History, entry: Judged) -> Iterator[Flip]:
        """Yield the items that either run is now scored differently on."""
        if entry.marks != self.marks:
            ids = self.comparison.baseline.shown_ids.head(self.items.size)
            for run, now in self.scored.items():
                then = history.snapshot_at(entry).decode_marks(getattr(entry.marks, run))
                yield from flips(run, then, now, ids)


def _file_digest(path: Path) -> str:
    state = hashlib.sha256()
    with os_errors(path), path.open("rb") as file:
        while block := file.read(4 << 20):  # after each, a thread waits for the interpreter
            state.update(block)
    return state.hexdigest()


class Meaning(Enum):
    SAME = auto()
    """Results that were judged, at most rescored under an amendment or a corrected reading."""
    COMPLETED = auto()
    """The last look's results, with nothing new but gaps filled."""
    RESCORED = auto()
    """Judged answers that a requirement now scores differently, which takes an amendment."""
    NEW = auto()


class Match(Frozen):
    """Where some results stand among a candidate's looks."""

    name: str
    look: int
    spent: Sequence[Look]
    """Its judgements and begun runs. New results may have a look here, which their start spent."""
    meaning: Meaning = Meaning.NEW
    earlier: Sequence[Judged] = ()
    """This candidate's judgements."""
    same: Sequence[Judged] = ()
    """Those of them that judged these very results."""
    rescored: Sequence[str] = ()
    """The requirements that score judged answers differently, with no amendment since."""


def next_look(history: History, name: str, model: str | None) -> Match:
    """Return the match of results that the ledger has not met."""
    spent = history.looks_of(name, model)
    return Match(name, 1 + max((entry.look for entry in spent), default=0), spent)


def classify(history: History, new: Fingerprint, *, reread: bool) -> Match:
    """Return what the results mean to the ledger.

    `reread` says that the incumbent differs from what an earlier reading pinned.
    """
    judged = history.judgements(new.name, new.model)
    # Once a look's gaps are filled, taking those results back out makes a new look.
    completed = {entry.look: place for place, entry in enumerate(judged) if entry.completes}
    earlier = [e for place, e in enumerate(judged) if place >= completed.get(e.look, 0)]
    match = replace(next_look(history, new.name, new.model), earlier=earlier)
    begun = history.awaiting(new.name)
    if begun and begun.start in new.starts:
        return replace(match, look=begun.look, spent=history.looks_of(new.name, begun.model))
    if not earlier:
        return match
    looks = {entry.look for entry in earlier if _is_same(history, entry, new, reread=reread)}
    same = [entry for entry in earlier if entry.look in looks]
    latest = max(reversed(earlier), key=lambda entry: entry.look)
    last = same[-1] if same else latest
    match = replace(match, same=same)
    if not history.since(last).each(Amendment):
        match = replace(match, rescored=_rescored(history, latest, new, same))
    if match.rescored and not (same and last.read_by_earlier_release):
        return replace(match, meaning=Meaning.RESCORED, look=last.look)
    if same:
        return replace(match, meaning=Meaning.SAME, look=same[0].look)
    if _completes(history, latest, new):
        return replace(match, meaning=Meaning.COMPLETED, look=latest.look)
    return match


def _is_same(history: History, entry: Judged, new: Fingerprint, *, reread: bool) -> bool:
    """Whether these are the results that an entry judged, though perhaps read or graded anew."""
    read_anew = entry.read_by_earlier_release and entry.files == new.files
    both = new.items.table.join(history.snapshot_at(entry).table, on="key")
    if both.height < new.items.size:
        return reread and read_anew
    amended = bool(history.since(entry).each(Amendment))
    if entry.results == new.results or read_anew or (amended and entry.files == new.files):
        return True
    # An amendment excuses one regrading only, or any later re-run could pose as one.
    later = history.since(entry).judgements(entry.candidate, entry.model)
    spent = any(other.files != entry.files and other.results != entry.results for other in later)
    regraded = (both["results"] != both["results_right"]).any()
    return amended and regraded and not spent and entry.answers == new.answers


def _rescored(
    history: History, latest: Judged, new: Fingerprint, same: Sequence[Judged]
) -> list[str]:
    """Return the requirements that now give judged answers another score."""
    if same:
        last = same[-1]
        # In other bytes it was regraded under an amendment, or only had gaps filled by
        # correcting what the digest leaves out.
        if last.files != new.files and (
            last.results != new.results or new.filled.altered(history, latest) == set()
        ):
            return []
        moved = (flip for flip in new.flips_since(history, last) if flip.run == CANDIDATE)
        return list(dict.fromkeys(flip.requirement for flip in moved))
    altered = new.filled.altered(history, latest) or set()
    stored = latest.filled.columns if latest.filled else {}
    newly_shown = (c for c in ("output", "tool_calls") if c in new.filled.table and c not in stored)
    if altered.intersection(ANSWER) or any(newly_shown):
        return []
    declared = new.comparison.baseline.rubric.declared
    return [each.name for each in declared if RESULT + each.name in altered]


def _completes(history: History, entry: Judged, new: Fingerprint) -> bool:
    """Whether these are an entry's results with nothing new but gaps filled."""
    if entry.filled is None or new.filled.altered(history, entry) != set():
        return False
    if entry.labels and new.draw not in (None, entry.labels.draw):
        return False  # a labelled answer was replaced, and the review starts afresh
    same_items = history.snapshot_at(entry).size == new.items.size
    return same_items and new.filled.only_fills_gaps(entry.filled)
