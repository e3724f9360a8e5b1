"""One candidate judged on the gate in force: its verdict, and the ledger entry that records it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import msgspec
import polars as pl

from requal_tui import text
from requal_tui.comparison.comparison import Comparison
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.comparison.slices.weights import Weights, frozen_weights
from requal_tui.config.gate_file import Gate
from requal_tui.config.settings import CANDIDATE, INCUMBENT, LABELS_FILE, RETUNED
from requal_tui.doubts import Doubt, blocks
from requal_tui.gate.judge import FROZEN_SHARES, judge
from requal_tui.gate.reviewed import (
    LENIENT_JUDGE,
    Labels,
    judge_doubts,
    rests_on_labels,
    study_review,
)
from requal_tui.gate.verdicts import Judgement, Verdict
from requal_tui.ledger.chain import digest
from requal_tui.ledger.completion import ANSWER, Filled, filled_by, only_fills_gaps
from requal_tui.ledger.entries import READING, Accepted, Act, BothMarks, Judged, PinnedLabels, Round
from requal_tui.ledger.fingerprints import Snapshot, decode_marks, encode_marks, marks
from requal_tui.ledger.frozen_settings import Flip, corrected, flips
from requal_tui.ledger.history import History
from requal_tui.ledger.labels import pinned_labels, relabelling
from requal_tui.ledger.looks import Results, check_distinct, next_look, same_look, standing
from requal_tui.ledger.rounds import Entrant, allot, round_of
from requal_tui.result import Record, Result
from requal_tui.review.results import Reviewed
from requal_tui.review.review import Review
from requal_tui.study.retuning import holdout_ruling
from requal_tui.study.top_up import easy_top_up

REREAD = blocks(
    "reread",
    "requal has corrected how it reads or scores these files since the gate was signed, so it "
    "cannot confirm that they are the ones pinned",
    "check that they are unchanged, then run `requal amend`",
)


def _unmet(verdicts: Mapping[str, str]) -> dict[str, str]:
    return {name: verdict for name, verdict in verdicts.items() if verdict != Verdict.PASS}


def _scored(results: str, marked: BothMarks) -> str:
    return digest([results, msgspec.to_builtins(marked)])


@dataclass(frozen=True)
class Evaluation:
    comparison: Comparison
    gate: Gate
    history: History
    snapshot: Snapshot
    results: Results
    location: str
    keys: pl.Series
    """The `candidate_keys`."""
    answers: Mapping[str, pl.Series]
    """The `canonical_answers`."""
    incumbent_reread: bool = False
    """A corrected reading makes the incumbent differ from what was pinned."""
    together: tuple[Entrant, ...] = ()
    """All whose new results are judged at once, if this is one of several candidates."""
    table: Reviewed | None = None
    """What a table of existing labels shows."""

    @cached_property
    def _earlier(self) -> list[Judged]:
        return standing(
            self.history.judgements(self.comparison.name, self.comparison.new.run.model)
        )

    @cached_property
    def _same(self) -> list[Judged]:
        """The entries that judged these very results."""
        looks = {
            entry.look
            for entry in self._earlier
            if same_look(self.history, entry, self.results, self.snapshot)
            or (
                self.incumbent_reread
                and entry.read_by_earlier_release
                and entry.files == self.results.files
            )
        }
        return [entry for entry in self._earlier if entry.look in looks]

    @cached_property
    def _filled(self) -> Filled:
        return filled_by(self.comparison, self.answers, self.keys)

    @cached_property
    def _latest(self) -> Judged | None:
        """The last entry of the last look."""
        return max(reversed(self._earlier), key=lambda entry: entry.look, default=None)

    @cached_property
    def _altered(self) -> set[str] | None:
        """The columns in which a value of the last look is now another; None if not known."""
        if self._latest is None or self._latest.filled is None:
            return None
        then = self.history.snapshot_at(self._latest).table["key"].sort()
        keys = then if self.comparison.paired else self._filled.keys
        return self._filled.altered(self._latest.filled, keys)

    @cached_property
    def completes(self) -> bool:
        """Whether these are the last look's results, with nothing new but gaps filled."""
        if self._same or self._latest is None or not self._latest.filled or self._altered != set():
            return False
        pinned = self._latest.labels
        if pinned and self._labels_at_any_level and self._labels_at_any_level.draw != pinned.draw:
            return False  # a labelled answer was replaced, and the review starts afresh
        then = self.history.snapshot_at(self._latest).table["key"].sort()
        return then.equals(self.snapshot.table["key"].sort()) and only_fills_gaps(
            self.comparison, self._latest.filled, self.keys
        )

    @property
    def judged(self) -> bool:
        """Whether the ledger has judged these results, under this gate or an earlier one."""
        return bool(self._same)

    @property
    def spends_a_look(self) -> bool:
        return not (self._same or self.completes)

    @cached_property
    def look(self) -> int:
        if self._same:
            return self._same[0].look
        if self.completes and self._latest:
            return self._latest.look
        return next_look(self._earlier, self.gate.looks, self.comparison.new.run.source)

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.comparison.name, self._earlier)

    @property
    def _entrants(self) -> tuple[Entrant, ...]:
        return self.together or (self.entrant,)

    @cached_property
    def round(self) -> Round:
        """A look keeps the level that it was given, whoever has been tried since."""
        total = self.comparison.baseline.alpha / 2
        if self.spends_a_look:
            rounds = allot(self.history, self.gate.looks, total, self._entrants)
            return rounds[self._entrants.index(self.entrant)]
        last = next(entry for entry in reversed(self._earlier) if entry.look == self.look)
        return round_of(self.history, last, total)

    @property
    def _alpha(self) -> float:
        return 2 * self.round.level

    @cached_property
    def _labels_at_any_level(self) -> Review | None:
        """For all that must be known of the labels before the look's round is."""
        baseline = self.comparison.baseline
        if baseline.settings.review is None:
            return None
        return study_review(self.comparison, self.gate, baseline.alpha)

    @cached_property
    def _review(self) -> Review | None:
        """Only under [review]. More labels are further rounds within this look's level."""
        if self.comparison.baseline.settings.review is None:
            return None
        return study_review(self.comparison, self.gate, self._alpha)

    @cached_property
    def _pinned_labels(self) -> PinnedLabels | None:
        review = self._review
        return pinned_labels(review, Labels(review, Weights()).used) if review else None

    @property
    def relabelling(self) -> str | None:
        """How labels that a verdict used have changed, which is a change to the gate."""
        review = self._labels_at_any_level
        return relabelling(self.history, self._earlier, self._same, review) if review else None

    @cached_property
    def _reviewed(self) -> Reviewed | None:
        if self._review:
            return self._review.reviewed(by_rounds=True)
        comparison = self.comparison
        if comparison.paired and (comparison.baseline.settings.folder / LABELS_FILE).exists():
            return study_review(comparison, self.gate, self._alpha).reviewed()
        return None

    @property
    def _judge_doubts(self) -> list[Doubt]:
        """Once the doubt is on record, taking the labels away does not lift it."""
        if self._review:
            return []
        name = f"doubt.{LENIENT_JUDGE.kind}"
        doubted = (entry for entry in self._earlier if name in entry.criteria)
        if any(e.results == self.results.results or e.seal == self.history.seal for e in doubted):
            return [LENIENT_JUDGE]
        return judge_doubts(self.table) or judge_doubts(self._reviewed)

    @property
    def judged_under_this_gate(self) -> bool:
        return any(entry.seal == self.history.seal for entry in self._same)

    @property
    def recorded(self) -> bool:
        this = (self.history.seal, self.results.results, self._pinned_labels)
        entries = [e for e in self._same if (e.seal, e.results, e.labels) == this]
        # A column of "false" digests as no column does, yet it can settle a criterion.
        return any(_unmet(entry.criteria) == _unmet(self._verdicts) for entry in entries)

    @property
    def _verdicts(self) -> dict[str, str]:
        return {ruling.criterion.name: ruling.verdict for ruling in self.judgement.rulings}

    @cached_property
    def _rescored(self) -> list[str]:
        """The requirements that score judged answers differently, with no amendment since."""
        last = self._same[-1] if self._same else self._latest
        if last is None or self.history.since(last).of(Act.AMEND):
            return []
        if self._same:
            if last.results != self.results.results and last.files != self.results.files:
                return []  # regraded along with the incumbent, under an amendment
            if last.files != self.results.files and self._altered == set():
                return []  # only gaps were filled, by correcting what the digest leaves out
            moved = (flip for flip in self.flips(since=-1) if flip.run == CANDIDATE)
            return list(dict.fromkeys(flip.requirement for flip in moved))
        if not self._altered or self._altered.intersection(ANSWER):
            return []
        stored = last.filled.columns if last.filled else {}
        if any(c in self._filled.table and c not in stored for c in ANSWER[:2]):
            return []
        declared = self.comparison.baseline.rubric.declared
        return [r.name for r in declared if RESULT + r.name in self._altered]

    @cached_property
    def _candidate_reread(self) -> bool:
        earlier = bool(self._same) and self._same[-1].read_by_earlier_release
        return earlier and corrected(self.comparison.doubts) and bool(self._rescored)

    @property
    def rescoring(self) -> str | None:
        """How judged results now score differently, which is a change to the gate."""
        if not self._rescored:
            return None
        names = text.listed(self._rescored)
        return f"the {self.comparison.name}'s judged results now score differently on {names}"

    @property
    def needs_amendment(self) -> bool:
        return bool(self._rescored) and not self._candidate_reread

    @property
    def _reread(self) -> bool:
        return self.incumbent_reread or self._candidate_reread

    @cached_property
    def _marks(self) -> dict[str, pl.DataFrame]:
        names, keys = self.comparison.baseline.rubric.names, self.snapshot.table["key"]
        sides = {INCUMBENT: self.comparison.baseline.incumbent, CANDIDATE: self.comparison.new}
        return {run: marks(side, names, keys) for run, side in sides.items()}

    @cached_property
    def _encoded_marks(self) -> BothMarks:
        return BothMarks(**{run: encode_marks(table) for run, table in self._marks.items()})

    @property
    def scored(self) -> str:
        """A digest of these results as they are scored now."""
        return _scored(self.results.results, self._encoded_marks)

    @cached_property
    def _frozen(self) -> pl.Series:
        """Which items were there before any result was seen."""
        frozen = self.snapshot.table["key"].is_in(
            self.history.first_snapshot.table["key"].implode()
        )
        others = self.comparison.baseline.items.height - frozen.len()  # an unpaired candidate's
        return frozen.extend_constant(False, others)

    @cached_property
    def _shares(self) -> Weights:
        baseline = self.comparison.baseline
        return frozen_weights(baseline.items, baseline.scope, baseline.slicing.axes, self._frozen)

    def _judge(self, comparison: Comparison) -> Judgement:
        rulings = check_distinct(comparison)
        if comparison.name.startswith(RETUNED):
            # Filling gaps after a reveal brings results that were not held out.
            earlier = self.history.before(self._same[0]) if self._same else self.history
            rulings.append(holdout_ruling(self.history, revealed_first=earlier.revealed))
        accepted = self.history.accepted(comparison.name, self.scored)
        return judge(
            comparison, self.gate, self._shares, accepted, rulings, self._alpha, self._review
        )

    def _judge_part(self, part: Comparison) -> Judgement:
        """Some items alone. The labels were drawn from all, so they settle nothing there."""
        found = judge(part, self.gate, Weights(), alpha=self._alpha)
        kept = (r for r in found.rulings if not (self._review and rests_on_labels(r.criterion)))
        return replace(found, rulings=tuple(kept))

    @cached_property
    def _outcome(self) -> tuple[Comparison, Judgement]:
        """The comparison with the doubts that only the study knows of, and its judgement."""
        comparison, judgement = self.comparison, self._judge(self.comparison)
        doubts = [REREAD] if self._reread or self.history.reread else []
        doubts += self._judge_doubts
        if comparison.paired:
            doubts += easy_top_up(comparison, self._frozen, judgement, self._judge_part)
        if not doubts:
            return comparison, judgement
        comparison = replace(comparison, doubts=(*comparison.doubts, *doubts))
        return comparison, self._judge(comparison)

    @property
    def judgement(self) -> Judgement:
        return self._outcome[1]

    def _recorded_verdict(self, history: History) -> Verdict | None:
        """An earlier release's verdict on these results, with the acceptances made under it."""
        entry = next((e for e in reversed(self._same) if e.read_by_earlier_release), None)
        if entry is None:
            return None
        verdict, scored = entry.verdict, _scored(entry.results, entry.marks)
        signed = {
            e.criterion
            for e in history.each(Accepted)
            if (e.format, e.candidate, e.scored) == (entry.format, entry.candidate, scored)
        }
        watched = {r.criterion.name for r in self.judgement.rulings if r.criterion.alarm_only}
        still_open = _unmet(entry.criteria).keys() - signed - watched
        if verdict is Verdict.INCONCLUSIVE and signed and not still_open:
            verdict = Verdict.PASS
        original = history.original_verdict(self.comparison.name, self.comparison.new.run.model)
        amended = self.history.since(entry).of(Act.AMEND, Act.MERGE)
        shown = verdict is self.judgement.verdict or (amended and verdict is original)
        return None if shown else verdict

    def entry(self) -> Judged:
        return Judged(
            candidate=self.comparison.name,
            model=self.comparison.new.run.model,
            look=self.look,
            verdict=self.judgement.verdict,
            criteria=self._verdicts,
            seal=self.history.seal,
            location=self.location,
            **asdict(self.results),
            reading=READING,
            marks=self._encoded_marks,
            filled=self._filled.encode(),
            completes=self.completes,
            reread=self._reread,
            round=self.round,
            labels=self._pinned_labels,
            items=None if self.snapshot.same_as(self.history.snapshot) else self.snapshot.encode(),
        )

    def flips(self, since: int = 0) -> tuple[Flip, ...]:
        """Against the first judgement of these results, or with -1 the latest."""
        if not self._same:
            return ()
        entry = self._same[since]
        if entry.marks == self._encoded_marks:
            return ()
        ids = self.comparison.baseline.shown_ids.head(self.snapshot.table.height)
        items = self.history.snapshot_at(entry)
        return tuple(
            flip
            for run, now in self._marks.items()
            for flip in flips(run, decode_marks(getattr(entry.marks, run), items), now, ids)
        )

    def result(self, history: History, *, dry_run: bool = False) -> Result:
        """`history` is the ledger once this evaluation is in it."""
        comparison = self._outcome[0]
        signed = {e.criterion: e for e in history.acceptances(comparison.name, self.scored)}
        standing = {signed[name].digest for name in self.judgement.accepted}
        unrecorded = sum(not entrant.earlier for entrant in self._entrants) if dry_run else 0
        record = Record(
            events=history.events,
            look=self.look,
            looks=self.gate.looks,
            round=self.round.number,
            shared_by=len(self.round.shared_by),
            level=self.round.level,
            candidates_tried=history.candidates_tried + unrecorded,
            original_verdict=history.original_verdict(comparison.name, comparison.new.run.model),
            acceptances=tuple(
                e for e in history.events if e.act is Act.ACCEPT and e.digest in standing
            ),
            flips=self.flips(),
            dry_run=dry_run,
            recorded_verdict=self._recorded_verdict(history),
        )
        topped_up = self._shares.values is not None
        frozen = comparison.weighted_rows(FROZEN_SHARES, self._shares) if topped_up else ()
        notes = list(comparison.notes)
        if comparison.baseline.on_holdout:
            held_out = text.counted(int(comparison.baseline.holdout.sum()), "held-out item")
            notes.insert(0, f"Judged on the {held_out} alone.")
        return Result(
            comparison,
            self.judgement,
            record,
            (*frozen, *comparison.mix_rows),
            notes=tuple(notes),
            reviewed=self.table or self._reviewed,
        )
