"""A study's results beside its previous attempt, and beside those on the other prompt.

The previous attempt comes from the ledger alone, since its file is usually overwritten.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import combinations

import polars as pl

from requal_tui import text
from requal_tui.comparison import COST, OVERALL, WHOLE, Comparison, Outcomes, Row
from requal_tui.config import CANDIDATE, RETUNED, Gate, KeyPath, flatten
from requal_tui.errors import BadInputError
from requal_tui.gate import Criterion, Verdict, expand, pooled_alarms
from requal_tui.gate.judge import Judgement
from requal_tui.ledger.entries import Amendment, Judged
from requal_tui.ledger.fingerprints import FULL_MARKS, UNSCORED
from requal_tui.ledger.history import History, Look
from requal_tui.ledger.looks import Fingerprint
from requal_tui.result import PromptRow
from requal_tui.since import Attempt, Since, criteria_since, rows_between


def since_last(history: History, new: Fingerprint, look: int, now: Judgement) -> Since | None:
    """Return what changed since the previous attempt, as that was last judged; None on a first."""
    entries = _previous(history, new, look)
    if not entries:
        return None
    last = entries[-1]
    then, pinned = flatten(history.before(last).signed.settings), flatten(history.signed.settings)
    changed = [keys for keys in then | pinned if then.get(keys) != pinned.get(keys)]
    before, amended = dict(last.criteria), set[str]()
    if history.since(last).each(Amendment):
        gate = Gate({keys[1:]: value for keys, value in then.items() if keys[0] == "gate"})
        is_same_suite = new.items.holds(history.snapshot_at(last))
        amended = before.keys() - (_as_strict(now, gate, changed) if is_same_suite else ())
    # An amendment may have lifted a failure while the previous attempt was still in place.
    lifted = {name for entry in entries if entry.seal != last.seal for name in entry.failed}
    lifted -= {*last.failed, *(r.criterion.name for r in now.rulings if r.failed)}
    before |= dict.fromkeys(sorted(lifted), Verdict.FAIL)
    # The ledger has marks for the incumbent's items only.
    rows = _rows(history, last, new, now.comparison) if now.comparison.paired else ()
    return Since(
        Attempt(last.candidate, last.model, last.look, last.verdict),
        criteria_since(now, before, amended | lifted),
        tuple(row for row in rows if not any(_rescores(k, row.requirement) for k in changed)),
    )


def _previous(history: History, new: Fingerprint, look: int) -> list[Judged]:
    """Return the entries of the candidate's look before this one.

    A re-tuned run follows the last look at its model on any prompt, or else `runs.candidate`.
    """
    own = history.judgements(new.name, new.model)
    first = next((entry for entry in own if entry.look == look), None)
    judged = (history.before(first) if first else history).judged
    tried = History(tuple(judged)).looks_spent
    looks: list[Look] = [entry for entry in tried if entry in own]
    if new.name.startswith(RETUNED):
        looks = [entry for entry in tried if _is_retuned_in(entry, new)]
        looks = looks or [entry for entry in tried if entry.candidate == CANDIDATE]
    if not looks:
        return []
    last = looks[-1]
    return [e for e in history.judgements(last.candidate, last.model) if e.look == last.look]


def _is_retuned_in(entry: Look, new: Fingerprint) -> bool:
    if entry.model and new.model:
        return text.fold(entry.model) == text.fold(new.model)
    return entry.candidate == CANDIDATE or entry.candidate.startswith(RETUNED)


def _as_strict(now: Judgement, then: Gate, changed: Collection[KeyPath]) -> Iterator[str]:
    """Yield the criteria that ask at least what they did, of the same measure."""
    assert now.gate
    baseline = now.comparison.baseline

    def criteria(gate: Gate) -> list[Criterion]:
        written = expand(gate, baseline)
        return [*written, *pooled_alarms(written)]

    with suppress(BadInputError):  # the earlier gate names what the study no longer has
        limits = {criterion.name: criterion.limit for criterion in criteria(then)}
        for each in criteria(now.gate):
            old = limits.get(each.name, each.limit)
            is_looser = each.limit < old if each.kind.at_least else each.limit > old
            if not (is_looser or any(_remeasures(keys, each) for keys in changed)):
                yield each.name


def _remeasures(keys: KeyPath, criterion: Criterion) -> bool:
    """Whether a change to this frozen setting changes what a criterion is judged on."""
    match keys:
        case ("prices", *_) | ("gate", "cost", "cap"):
            return criterion.metric == COST
        case ("mixes", *_) | ("gate", "aggregate", "mix"):
            return criterion.slice is WHOLE
        case ("gate", "pool"):
            return criterion.slice is not WHOLE
        case ("traffic", *_):
            return not criterion.on_scores
        case ("review", *_):
            return criterion.on_overall
    return _rescores(keys, criterion.metric)


def _rescores(keys: KeyPath, metric: str) -> bool:
    if keys[0] == "requirements":
        return metric in (OVERALL, keys[1])
    return keys[0] in ("columns", "reading")


def _rows(history: History, last: Judged, new: Fingerprint, on: Comparison) -> Sequence[Row]:
    """Return the rows from the last attempt to this one.

    Both sides are as the ledger rounds them, so that an unchanged item is a tie.
    """
    now = new.scored[CANDIDATE]
    items = history.snapshot_at(last)
    then = items.decode_marks(last.marks.candidate)
    if history.since(last).each(Amendment) and items.fields == new.items.fields:
        # An item whose input or expected answer was amended is another item.
        unchanged = items.table.join(new.items.table, on=["key", "labels"], how="semi")
        then = then.join(unchanged, on="key", how="semi")
    then = now.select("key").join(then, on="key", how="left", maintain_order="left")

    def outcomes(table: pl.DataFrame) -> Outcomes:
        scores = pl.exclude("key").replace(UNSCORED, None) / FULL_MARKS
        item = pl.int_range(table.height, dtype=pl.UInt32)
        requests = table.select(scores, item=item, row=item, empty=False, errored=False)
        return Outcomes(on.new.run, requests, table.height)

    return rows_between(on, outcomes(then), outcomes(now))


def side_by_side(this: Comparison, that: Comparison) -> tuple[PromptRow, ...]:
    """Return the existing prompt's run beside the re-tuned one, on the latter's items.

    There are no rows where the runs name two models, whose gap is not the re-tuning's.
    """
    if len({text.fold(model) for c in (this, that) if (model := c.new.run.model)}) > 1:
        return ()
    existing, retuned = (that, this) if this.name.startswith(RETUNED) else (this, that)
    columns = [
        [row for row in rows_between(retuned, *sides) if row.requirement == OVERALL]
        for sides in combinations([retuned.old, existing.new, retuned.new], 2)
    ]
    return tuple(PromptRow(rows[0].slice, *rows) for rows in zip(*columns, strict=True))
