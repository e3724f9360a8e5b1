"""One candidate before the gate in force: its verdict, and the ledger entry that records it."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from requal_tui import text
from requal_tui.compare.baseline import Baseline
from requal_tui.compare.comparison import Comparison
from requal_tui.compare.weights import Weights, frozen_weights
from requal_tui.config.gate_file import Gate
from requal_tui.config.settings import CANDIDATE, INCUMBENT, RETUNED
from requal_tui.gate.fair import holdout_ruling
from requal_tui.gate.fingerprints import Snapshot, decode_marks, encode_marks, marks
from requal_tui.gate.history import Act, History
from requal_tui.gate.judge import FROZEN_SHARES, judge
from requal_tui.gate.ledger import Entry, digest
from requal_tui.gate.looks import Results, check_distinct, next_look, same_look
from requal_tui.gate.pins import Flip, flips
from requal_tui.gate.result import Record, Result
from requal_tui.gate.verdicts import Judgement


def _shares_at_freeze(baseline: Baseline, history: History, snapshot: Snapshot) -> Weights:
    frozen = snapshot.table["key"].is_in(history.first_snapshot.table["key"].implode())
    others = baseline.items.height - frozen.len()  # an unpaired candidate's own items
    return frozen_weights(
        baseline.items, baseline.scope, baseline.slicing.axes, frozen.extend_constant(False, others)
    )


@dataclass(frozen=True)
class Sitting:
    comparison: Comparison
    gate: Gate
    history: History
    snapshot: Snapshot
    results: Results
    location: str

    @cached_property
    def _earlier(self) -> list[Entry]:
        return self.history.judgements(self.comparison.name, self.comparison.new.run.model)

    @cached_property
    def _same(self) -> list[Entry]:
        """The entries that judged these very results."""
        found = [
            e for e in self._earlier if same_look(self.history, e, self.results, self.snapshot)
        ]
        looks = {entry["look"] for entry in found}
        return [entry for entry in self._earlier if entry["look"] in looks]

    @property
    def spends_a_look(self) -> bool:
        return not self._same

    @cached_property
    def look(self) -> int:
        if self._same:
            return int(self._same[0]["look"])
        return next_look(self._earlier, self.gate.looks, self.comparison.new.run.source)

    @property
    def recorded(self) -> bool:
        this = (self.history.seal, self.results.results)
        entries = [entry for entry in self._same if (entry["seal"], entry["results"]) == this]
        # A column of "false" digests as no column does, yet it can settle a criterion.
        limited = (r for r in self.judgement.rulings if r.criterion.limit is not None)
        verdicts = {ruling.criterion.name: ruling.verdict for ruling in limited}
        return any(verdicts.items() <= entry["criteria"].items() for entry in entries)

    @cached_property
    def _marks(self) -> dict[str, pl.DataFrame]:
        names, keys = self.comparison.baseline.rubric.names, self.snapshot.table["key"]
        sides = {INCUMBENT: self.comparison.baseline.incumbent, CANDIDATE: self.comparison.new}
        return {run: marks(side, names, keys) for run, side in sides.items()}

    @cached_property
    def _encoded_marks(self) -> dict[str, dict[str, str]]:
        return {run: encode_marks(table) for run, table in self._marks.items()}

    @property
    def scored(self) -> str:
        """Names these results as they are scored now."""
        return digest([self.results.results, self._encoded_marks])

    @cached_property
    def _shares(self) -> Weights:
        return _shares_at_freeze(self.comparison.baseline, self.history, self.snapshot)

    @cached_property
    def judgement(self) -> Judgement:
        comparison = self.comparison
        doubts = check_distinct(comparison)
        if comparison.name.startswith(RETUNED):
            earlier = self.history.before(self._same[0]) if self._same else self.history
            doubts.append(holdout_ruling(self.history, revealed_first=earlier.revealed))
        accepted = self.history.accepted(comparison.name, self.scored)
        return judge(comparison, self.gate, self._shares, accepted, doubts)

    def entry(self) -> Entry:
        unchanged = self.snapshot.same_as(self.history.snapshot)
        rulings = self.judgement.rulings
        return {
            "candidate": self.comparison.name,
            "model": self.comparison.new.run.model,
            "look": self.look,
            "verdict": self.judgement.verdict,
            "criteria": {ruling.criterion.name: ruling.verdict for ruling in rulings},
            "seal": self.history.seal,
            "location": self.location,
            "results": self.results.results,
            "answers": self.results.answers,
            "files": self.results.files,
            "marks": self._encoded_marks,
            **({} if unchanged else {"items": self.snapshot.encode()}),
        }

    def flips(self, since: int = 0) -> tuple[Flip, ...]:
        """Against the first judgement of these results, or with -1 the latest."""
        if not self._same:
            return ()
        entry = self._same[since]
        if entry["marks"] == self._encoded_marks:
            return ()
        ids = self.comparison.baseline.shown_ids.head(self.snapshot.table.height)
        items = self.history.snapshot_at(entry)
        return tuple(
            flip
            for run, now in self._marks.items()
            for flip in flips(run, decode_marks(entry["marks"][run], items), now, ids)
        )

    def result(self, history: History, *, dry_run: bool = False) -> Result:
        """`history` is the ledger once this sitting is in it."""
        comparison = self.comparison
        signed = {e["criterion"]: e for e in history.acceptances(comparison.name, self.scored)}
        standing = {signed[name]["digest"] for name in self.judgement.accepted}
        record = Record(
            events=history.events,
            look=self.look,
            looks=self.gate.looks,
            candidates_tried=history.candidates_tried + (dry_run and not self._earlier),
            original_verdict=history.original_verdict(comparison.name, comparison.new.run.model),
            acceptances=tuple(
                e for e in history.events if e.act is Act.ACCEPT and e.digest in standing
            ),
            flips=self.flips(),
            dry_run=dry_run,
        )
        topped_up = self._shares.values is not None
        frozen = comparison.weighted_rows(FROZEN_SHARES, self._shares) if topped_up else ()
        notes = list(comparison.notes)
        if self.judgement.weighting == FROZEN_SHARES and self._shares.unweighted:
            names = text.listed(self._shares.unweighted)
            notes.append(f"With no share at the freeze, so no weight in the whole set: {names}.")
        if comparison.baseline.on_holdout:
            held_out = text.counted(int(comparison.baseline.holdout.sum()), "held-out item")
            notes.insert(0, f"Judged on the {held_out} alone.")
        return Result(
            comparison, self.judgement, record, (*frozen, *comparison.mix_rows), notes=tuple(notes)
        )
