"""One candidate judged on the gate in force: its terms, its verdict and its ledger entry."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from requal_tui import text
from requal_tui.comparison import WHOLE, Comparison, Slice
from requal_tui.config import LABELS_FILE, RETUNED, Gate
from requal_tui.doubts import Doubt, blocks
from requal_tui.errors import typed
from requal_tui.frozen import replace
from requal_tui.gate import (
    BY_LABELS,
    DROP,
    HOLDOUT,
    Verdict,
    built_in,
    expand,
    is_by_labels,
    shows_harm,
)
from requal_tui.gate.judge import LENIENT_JUDGE, Judgement, Terms, judge
from requal_tui.ledger.entries import (
    READING,
    Accepted,
    Amendment,
    Begun,
    Judged,
    PinnedLabels,
    PinnedTable,
    Round,
)
from requal_tui.ledger.history import History, unmet
from requal_tui.ledger.looks import Fingerprint, Match, Meaning
from requal_tui.ledger.rounds import is_at_a_stop, stops_within
from requal_tui.result import Record, Result
from requal_tui.review.labels import Labels, LabelsFile
from requal_tui.review.review import Review
from requal_tui.review.store import Mode
from requal_tui.runs import (
    relative_location,
)
from requal_tui.study.attempts import since_last
from requal_tui.study.folder import VerifiedStudy
from requal_tui.study.guards import check_distinct, easy_top_up, harms_in_view, why_not_held_out
from requal_tui.study.suite import called

REREAD = (
    "the files no longer give the digests that an earlier requal pinned, either because "
    "requal now reads or scores them differently or because they were edited"
)
GONE = "changed or went"
LENIENT_TO_A_RIVAL = blocks(
    "lenient_to_a_rival",
    "people's labels show that the judge favours another candidate, so it may favour this one",
    "judge on labels, with [review] in requal.toml, or mend the judge and check both again",
)
WITHDRAWN = blocks(
    "labels_withdrawn",
    "people's labels showed a drop in these results, which the labels now in place do not",
    "put those labels back, or judge on labels with [review] in requal.toml",
)
STALE_TABLE = blocks(
    "stale_labels", "this table of labels was judged with other answers", "label these answers"
)


def study_review(comparison: Comparison, gate: Gate, alpha: float) -> Review:
    """Return a study's review. Its rounds are planned for the gate's drops, and share `alpha`."""
    settings, criteria = comparison.baseline.settings, expand(gate, comparison.baseline)
    limits = {each.slice: each.limit for each in criteria if each.kind is DROP and each.on_overall}
    rule = settings.review
    mode, seed, count = (Mode(rule.mode), rule.seed, len(criteria)) if rule else (None, None, 1)
    path = settings.folder / LABELS_FILE
    return Review(
        comparison, path, mode=mode, seed=seed, limits=limits, alpha=alpha, criteria=count
    )


class Opened(VerifiedStudy):
    """A study with one candidate's results, and what they mean to the ledger."""

    comparison: Comparison
    location: str
    fingerprint: Fingerprint
    match: Match
    review: Review | None
    """The study's review, under [review]. It serves only for what does not depend on the round."""

    def named_by_location(self) -> Self:
        """Return it under its location's name, to tell it from other models under its own."""
        return replace(self, comparison=replace(self.comparison, name=self.location))


class Evaluation(Opened):
    given: LabelsFile | None
    """What `--labels` names."""
    round: Round
    rival_discredits_judge: bool = False
    """Of those that are judged with it. The ledger tells of the others."""

    @cached_property
    def from_file(self) -> list[Labels]:
        """The labels given, or else the table that these results were last judged on."""
        file, folder = self.given, self.settings.folder
        pinned = next((entry.table for entry in reversed(self.match.same) if entry.table), None)
        if pinned and not file and (folder / pinned.location).exists():
            file = LabelsFile(folder / pinned.location, pinned.random)
        return file.read(self.comparison) if file else []

    @cached_property
    def _table(self) -> PinnedTable | None:
        for each in self.from_file[:1]:
            if each.file and each.digest:
                location = relative_location(str(each.file.path), Path(), self.settings.folder)
                return PinnedTable(location, each.digest, each.file.random)
        return None

    @property
    def on_table(self) -> bool:
        """Whether a table of every item stands in for the review."""
        grades = self.review and self.review.mode is Mode.GRADE
        first = self._table and self.from_file[0]
        return bool(grades and first and first.cover(WHOLE) and not first.flatters)

    @cached_property
    def _labels(self) -> list[Labels]:
        """All the labels on these results. Only under [review] do any decide, round by round."""
        comparison, found = self.comparison, self.from_file
        own = LabelsFile(self.settings.folder / LABELS_FILE)
        review = self.review and study_review(comparison, self.gate, 2 * self.round.level)
        if review and self.on_table:
            # After any of the review's own rounds, the table is its last.
            begun = any(entry.labels and entry.labels.digests for entry in self.match.same)
            share = review.standing().rounds[-1].alpha / review.alpha if begun else 1
            found, review = [replace(found[0], decides=True, required=True, share=share)], None
        elif review:
            found = [Labels.under_review(review), *found]
        kept = comparison.paired and own.path.exists()
        return [*found, *(own.read(comparison, besides=review) if kept else ())]

    @property
    def discredits_judge(self) -> bool:
        return any(each.discredit_judge for each in self._labels)

    @cached_property
    def _pinned_labels(self) -> PinnedLabels | None:
        deciding = next((each for each in self._labels if each.review), None)
        return PinnedLabels(self.fingerprint.draw or 0, deciding.used()) if deciding else None

    @property
    def relabelling(self) -> str | None:
        """How labels that a verdict used have changed with no amendment, if they have.

        A re-run's new order frees the labels of other looks only.
        """
        review, name, pinned = self.review, self.match.name, set[str]()
        if review is None:
            return None
        behind, table = f"behind {called(name)}'s verdict", self._table and self._table.digest
        for entry in self.match.earlier:
            amendments = self.history.since(entry).each(Amendment)
            if any(name in later.relabelled for later in amendments):
                continue
            is_this_look = entry in self.match.same
            if is_this_look and entry.table and entry.table.digest != table:
                is_other = self._table and self._table.location != entry.table.location
                how = "is not this table; save this one over it first" if is_other else GONE
                return f"{entry.table.location}, {behind}, {how}"
            if entry.labels and entry.labels.draw == review.draw:
                pinned.update(entry.labels.digests)
            elif is_this_look and entry.labels and entry.labels.digests:
                return f"the labels {behind} are void, or in another order"
        changed = len(pinned - review.digests(review.labels))
        return f"{text.counted(changed, 'label')} {behind} {GONE}" if changed else None

    @property
    def rescoring(self) -> str | None:
        """How judged results now score differently, which is a change to the gate."""
        names = text.listed(self.match.rescored)
        said = f"{called(self.match.name)}'s judged results now score differently on {names}"
        return said if names else None

    @property
    def _reread(self) -> bool:
        return self.reread or bool(self.match.rescored)

    @cached_property
    def judgement(self) -> Judgement:
        return self.stopped or self._guarded(self._terms)

    @cached_property
    def stopped(self) -> Judgement | None:
        """The FAIL on which `requal run` stops, if these are the results at one of its stops.

        The items not yet run are no gaps here, and the stops share the round's level.
        """
        comparison = self.comparison
        ids, rubric = comparison.baseline.ids, comparison.baseline.rubric
        if not (self.fingerprint.starts and is_at_a_stop(ids, comparison.in_new, self.history)):
            return None
        alpha = 2 * self.round.level / len(stops_within(ids.len()))
        found = judge(comparison, replace(self._terms, items=comparison.in_new, alpha=alpha))
        failed = [r.criterion for r in found.rulings if r.failed]
        if self.review:  # which puts no trust in a judge's grades
            declared = {requirement.name for requirement in rubric.declared}
            failed = [each for each in failed if not each.on_scores or each.metric in declared]
        return found if failed else None

    @cached_property
    def _terms(self) -> Terms:
        comparison, history, new = self.comparison, self.history, self.fingerprint
        concerns = check_distinct(comparison)
        if new.name.startswith(RETUNED):
            # Filling gaps after a reveal brings results that were not held out.
            earlier = history.before(self.match.same[0]) if self.match.same else history
            concerns.append(built_in(HOLDOUT, why_not_held_out(history, earlier)))
        unseen = history.before(history.judged[0]) if history.judged else history
        frozen = new.items.keys.is_in(unseen.snapshot.keys.implode())
        failures = history.failures(new.name, new.model, new.results)
        signed = filter(self._still_stands, history.acceptances(new.name, new.scoring))
        remedy = "check that they are unchanged, then " + typed(
            "run `requal amend`", "sign an amendment"
        )
        return Terms(
            self.gate,
            alpha=2 * self.round.level,
            frozen=frozen.extend_constant(False, len(comparison.in_new) - len(frozen)),
            labels=self._labels,
            accepted={
                (e.criterion, e.limit, suspect, e.causes)
                for e in signed
                for suspect in (False, e.suspect)
            },
            known_harms={n.removeprefix(f"{BY_LABELS}.") for e in failures for n in e.failed},
            doubts=[blocks("reread", REREAD, remedy)] if self._reread or history.reread else [],
            concerns=concerns,
        )

    @cached_property
    def labelled_drops(self) -> str:
        """A name for the drops that people's labels show; "" if they show none."""
        rows = (row for each in self._labels for row in each.rows() if row.fell)
        return ", ".join(f"{row.words} {row.change:.4f}" for row in rows)

    def _still_stands(self, signature: Accepted) -> bool:
        """Whether its signer saw any drop that labels now show. An earlier release did not say."""
        return not signature.words or self.labelled_drops in ("", signature.drops)

    def _guarded(self, terms: Terms) -> Judgement:
        """Return the judgement, with the doubts that only the ledger can raise about it."""
        comparison, new, frozen = self.comparison, self.fingerprint, terms.frozen
        assert frozen is not None
        judgement = judge(comparison, terms)
        if not comparison.paired:  # the candidate's first items are those that were first judged
            masks = (new.among(entry) for entry in self.match.earlier)
            frozen |= next((mask for mask in masks if mask is not None), comparison.in_new)
        whole = judgement if terms.items is None else self.judgement
        doubts = [*easy_top_up(judgement, terms, frozen), *self._label_doubts(whole)]
        tuned = []
        if comparison.baseline.on_holdout and judgement.verdict is not Verdict.FAIL:
            baseline = replace(comparison.baseline, on_holdout=False)
            every = replace(self, comparison=replace(comparison, baseline=baseline))
            on_all = judge(every.comparison, replace(terms, labels=every._labels, on_all=()))
            tuned = [*harms_in_view(judgement, on_all)]
        terms = replace(terms, doubts=[*terms.doubts, *doubts], concerns=[*terms.concerns, *tuned])
        return judge(comparison, terms) if doubts or tuned else judgement

    def _label_doubts(self, judgement: Judgement) -> Iterator[Doubt]:
        """Yield the doubts from earlier labels: what they showed is not lifted by removing them."""
        new, history = self.fingerprint, self.history
        if self.review:
            used = (e.table.digest for e in history.judged if e.table and e.answers != new.answers)
            if self._table and self._table.digest in used:
                yield STALE_TABLE
            return
        for entry in self.match.earlier:
            in_force = entry.results == new.results or entry.seal == history.seal
            if in_force and LENIENT_JUDGE.criterion in entry.criteria:
                yield LENIENT_JUDGE
        rivals = {e.candidate: e.criteria for e in history.judged if e.candidate != new.name}
        is_on_record = any(LENIENT_JUDGE.criterion in last for last in rivals.values())
        if (is_on_record or self.rival_discredits_judge) and not self.discredits_judge:
            yield LENIENT_TO_A_RIVAL
        this_look = (e for e in self.match.earlier if e.look == self.match.look)
        objected = any(is_by_labels(name) for entry in this_look for name in entry.criteria)
        if objected and not any(map(is_by_labels, judgement.verdicts)):
            yield WITHDRAWN

    @cached_property
    def entry(self) -> Judged:
        new, history, judgement = self.fingerprint, self.history, self.judgement
        return Judged(
            candidate=new.name,
            model=new.model,
            look=self.match.look,
            verdict=judgement.verdict,
            criteria=dict(judgement.verdicts),
            accepted=judgement.accepted,
            seal=history.seal,
            location=self.location,
            results=new.results,
            answers=new.answers,
            files=new.files,
            reading=READING,
            marks=new.marks,
            filled=new.filled.encode(),
            completes=self.match.meaning is Meaning.COMPLETED,
            reread=self._reread,
            round=self.round,
            labels=self._pinned_labels,
            table=self._table,
            items=None if new.items.same_as(history.snapshot) else new.items.encode(),
        )

    @property
    def recorded(self) -> bool:
        """Whether the ledger has this very verdict, on these results, labels and gate, and no
        later one on their file.
        """
        place = self.fingerprint.name, self.location
        last = [entry for entry in self.history.judged if entry.place == place][-1:]
        this = self.history.seal, self.fingerprint.results, self._pinned_labels, self._table
        # A column of "false" digests as no column does, yet it can settle a criterion.
        return any(
            (entry.seal, entry.results, entry.labels, entry.table) == this
            and unmet(entry.criteria) == unmet(self.judgement.verdicts)
            and self.history.verdict_of(entry, self.judgement.written) is self.judgement.verdict
            for entry in self.match.same
            if entry in last or not last
        )

    def result(self, history: History, unrecorded: int | None = None) -> Result:
        """Return the result, with its place in `history`, the ledger once this is in it.

        A dry run gives the number of new candidates that it left `unrecorded`.
        """
        new, same, judgement = self.fingerprint, self.match.same, self.judgement
        signed = {e.criterion: e for e in history.acceptances(new.name, new.scoring)}
        original, recorded = history.original_verdict(new.name, new.model), None
        for entry in (each for each in same if each.read_by_earlier_release):
            then = self.history.verdict_of(entry, judgement.written)
            amended = history.since(entry).amendments
            signed_since = history.since(entry).each(Accepted) and then is Verdict.INCONCLUSIVE
            explained = (amended and then is original) or (signed_since and judgement.accepted)
            recorded = None if explained or then is judgement.verdict else then
        record = Record(
            history,
            next((e for e in history.each(Begun) if new.starts == {e.start}), None),
            self.match.look,
            self.gate.looks,
            self.round,
            candidates_tried=sum(e.look == 1 for e in history.looks_spent) + (unrecorded or 0),
            original_verdict=original,
            acceptances=[signed[name] for name in signed if name in judgement.accepted],
            flips=[*new.flips_since(history, same[0])] if same else (),
            failures=history.failures(new.name, new.model, new.results),
            dry_run=unrecorded is not None,
            recorded_verdict=recorded,
        )
        baseline, ran, notes = self.comparison.baseline, self.comparison.in_new, []
        if baseline.on_holdout:
            notes.append(f"Judged on the {text.counted(baseline.size, 'held-out item')} alone.")
        if self.stopped:
            notes.append(
                f"The run was stopped on this FAIL, after {ran.sum():,} of {len(ran):,} items."
            )
        since = since_last(history, new, self.match.look, judgement)
        on_part = partial(self._on_part, record, notes)
        return Result(
            judgement.comparison,
            judgement,
            record,
            self._labels,
            since=since,
            remarks=notes,
            on_part=on_part,
        )

    def _on_part(
        self, record: Record, notes: Sequence[str], slices: Collection[Slice], level: float
    ) -> Result:
        """Return the result on some slices' items alone, at a one-sided level.

        A signature counts only where it is for the same items, or for a doubt.
        """
        criteria = (ruling.criterion for ruling in self.judgement.rulings)
        own = {each.name for each in criteria if each.slice in slices or each.is_doubt}
        accepted = [signed for signed in self._terms.accepted if signed[0] in own]
        baseline = self.comparison.baseline
        items = baseline.slicing.mask_of(slices) | baseline.unplaced  # which may be any slice's
        rulings = self.judgement.rulings
        harmed = {*self._terms.known_harms, *(r.criterion.name for r in rulings if shows_harm(r))}
        terms = replace(self._terms, accepted=accepted, known_harms=harmed, on_all=rulings)
        part = self._guarded(replace(terms, items=items, alpha=2 * level))
        standing = [entry for entry in record.acceptances if entry.criterion in part.accepted]
        record = replace(record, acceptances=standing, recorded_verdict=None)
        labels = [each.within(items) for each in self._labels]
        return Result(part.comparison, part, record, labels, remarks=notes)
