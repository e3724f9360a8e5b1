"""Whether a candidate's results spend a new look, and whether they copy the incumbent's."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from requal_tui import text
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.results import OVERALL
from requal_tui.comparison.scores.requests import LATENCY
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.config.gate_file import ANY, Looks
from requal_tui.errors import RefusedError
from requal_tui.files import os_errors
from requal_tui.gate.judge import DISTINCT, built_in
from requal_tui.gate.verdicts import Ruling
from requal_tui.ledger.chain import digest
from requal_tui.ledger.entries import Act, Judged
from requal_tui.ledger.fingerprints import Snapshot, result_texts, result_totals, take_snapshot
from requal_tui.ledger.history import History


@dataclass(frozen=True, slots=True)
class Results:
    """A candidate's results on the study's items, by digest."""

    results: str
    answers: str
    """The same without recorded grades."""
    files: str
    """Of the bytes, which a corrected reading option does not change."""


def candidate_keys(comparison: Comparison, keys: pl.Series) -> pl.Series:
    """A key for each item of the comparison; null for an unpaired incumbent's."""
    if comparison.paired:
        return keys
    # Its items' labels are its own, so moving an item to another slice is a new result.
    own = take_snapshot(comparison.baseline).table
    labelled = own["key"] ^ own["labels"].cast(pl.UInt64)
    return pl.select(pl.when(comparison.in_new).then(labelled)).to_series()


def digest_results(
    comparison: Comparison, answers: Mapping[str, pl.Series], keys: pl.Series, files: Sequence[Path]
) -> Results:
    """`answers` are the `canonical_answers`, and `keys` the `candidate_keys`."""
    run, ids = comparison.new.run, comparison.baseline.items["id"].filter(keys.is_not_null())
    contents = []
    for path in files:
        with os_errors(path), path.open("rb") as file:
            contents.append(hashlib.file_digest(file, "sha256").hexdigest())
    return Results(*result_totals(run, answers, ids, keys.drop_nulls()), digest(sorted(contents)))


def same_look(history: History, entry: Judged, results: Results, items: Snapshot) -> bool:
    """Whether these are the results that `entry` judged, at most rescored by an amendment."""
    then = history.snapshot_at(entry).table
    both = items.table.join(then, on="key", suffix="_then")
    if both.height < items.table.height:
        return False
    if entry.results == results.results:
        return True
    amended = history.since(entry).of(Act.AMEND)
    if entry.files == results.files and (amended or entry.read_by_earlier_release):
        return True
    if not amended:
        return False
    # An amendment excuses one regrading only, or any later re-run could pose as one.
    later = history.since(entry).judgements(entry.candidate, entry.model)
    if any(other.files != entry.files and other.results != entry.results for other in later):
        return False
    regraded = bool((both["results"] != both["results_then"]).any())
    return regraded and entry.answers == results.answers


def standing(judgements: Sequence[Judged]) -> list[Judged]:
    """Without those whose gaps were filled later: taking results back out makes a new look."""
    completed = {e.look: i for i, e in enumerate(judgements) if e.completes}
    return [e for i, e in enumerate(judgements) if i >= completed.get(e.look, 0)]


def next_look(earlier: Sequence[Judged], allowed: Looks, source: str) -> int:
    look = max((entry.look for entry in earlier), default=0) + 1
    if allowed != ANY and look > allowed:
        raise RefusedError(
            f"{source}: these are new results, and the gate allows this candidate "
            f"{text.counted(allowed, 'look')}, already spent\n"
            "Restore the results that were judged, or raise `looks` and run `requal amend`. "
            'With looks = "any", none is refused.'
        )
    return look


def check_distinct(comparison: Comparison) -> list[Ruling]:
    """Refuse a copy of the incumbent. Where two models could agree so, it is only no pass."""
    old, new = comparison.old, comparison.new
    scores = [side.values(RESULT + OVERALL).drop_nulls() for side in (old, new)]
    if comparison.paired:
        ids = comparison.baseline.items["id"].filter(comparison.in_new)
        scores[0] = old.values(RESULT + OVERALL).filter(comparison.in_new).drop_nulls()
    else:
        ids = new.run.frame["id"].unique()
    if abs(float(scores[0].sum()) - float(scores[1].sum())) > 1e-6:
        return []
    if not result_texts(old.run, ids).equals(result_texts(new.run, ids)):
        return []
    same_timings = new.values(LATENCY).drop_nulls().n_unique() > 2
    named = old.run.model and new.run.model
    if named and old.run.model != new.run.model and not same_timings:
        return []
    copy = f"{new.run.source} has the same results as {old.run.source} on every item"
    if named or same_timings or (scores[1] < 1).any() or old.run.source == new.run.source:
        raise RefusedError(f"the candidate is the incumbent over again: {copy}")
    return [built_in(DISTINCT, f"{copy}, and names no model: it may be a copy")]
