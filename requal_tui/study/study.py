"""What can be done with a frozen study: check, amend, merge, accept and reveal."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from requal_tui import text
from requal_tui.config.gate_file import ANY, Edits, Looks
from requal_tui.errors import BadInputError, RefusedError, RequalError
from requal_tui.files import replacing
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.ledger.chain import append, retrying
from requal_tui.ledger.entries import Accepted, Amendment, Merge, Reveal
from requal_tui.ledger.frozen_settings import Flip, corrected, incumbent_changes, setting_changes
from requal_tui.ledger.history import Event, History
from requal_tui.result import Result, Signed
from requal_tui.review.table import reviewed_from
from requal_tui.study.accepting import all_open, one_open
from requal_tui.study.candidates import StudyCandidates
from requal_tui.study.evaluation import Evaluation
from requal_tui.study.folder import VerifiedStudy, signature


@dataclass(frozen=True, slots=True)
class FurtherLook:
    """A second or later look, which judging a candidate's new results would spend."""

    look: int
    looks: Looks

    def __str__(self) -> str:
        return f"look {self.look}" + ("" if self.looks == ANY else f" of {self.looks}")

    @property
    def price(self) -> str:
        """What spending it does, to follow "which"."""
        if self.looks == ANY:
            return "makes every later look stricter"
        left = self.looks - self.look
        return f"leaves {text.counted(left, 'look') if left else 'none'}"


def _to_ask(evaluations: Sequence[Evaluation], agreed: FurtherLook | None) -> FurtherLook | None:
    look = max((each.look for each in evaluations if each.spends_a_look), default=1)
    further = FurtherLook(look, evaluations[0].gate.looks)
    return further if look > 1 and further != agreed else None


class Study(StudyCandidates):
    """Judging candidates, and all that is signed after the freeze."""

    @retrying
    def check(
        self,
        candidate: str | None = None,
        *,
        dry_run: bool = False,
        labels: Path | None = None,
        random_labels: bool = False,
    ) -> Result:
        """Judge a candidate: a name in [runs], or a file. `labels` can only discredit a judge."""
        evaluation = self._evaluate(candidate)
        if labels and evaluation.comparison.baseline.settings.review:
            raise BadInputError(
                f"{labels}: under [review], only the labels of `requal review` count; "
                "give a table to `requal compare --labels`"
            )
        if labels:
            with self.discreet():
                table = reviewed_from(evaluation.comparison, labels, random=random_labels)
            evaluation = replace(evaluation, table=table)
        elif random_labels:
            raise BadInputError("--random-labels describes a table of labels; give it as --labels")
        return self._conclude(evaluation, dry_run=dry_run)

    @retrying
    def check_or_ask(
        self, candidate: str | None = None, agreed: FurtherLook | None = None
    ) -> Result | FurtherLook:
        """As `check`, but a further look is spent only if it is the one `agreed` to."""
        evaluation = self._evaluate(candidate)
        return _to_ask([evaluation], agreed) or self._conclude(evaluation)

    @retrying
    def check_all(self, *, dry_run: bool = False) -> tuple[Result, ...]:
        """Judge each candidate of [runs] that is in place, in that order, sharing one round."""
        return self._conclude_all(self._evaluate_all(), dry_run=dry_run)

    @retrying
    def check_all_or_ask(
        self, agreed: FurtherLook | None = None
    ) -> tuple[Result, ...] | FurtherLook:
        """As `check_all`, but further looks are spent only if the furthest is the one `agreed`."""
        evaluations = self._evaluate_all()
        return _to_ask(evaluations, agreed) or self._conclude_all(evaluations)

    def last_judged(self) -> Result | None:
        """The results last judged, if they are still in place. Nothing is recorded or spent."""
        if not self.history().judged or self.changes():
            return None
        try:
            evaluation = self._evaluate_last()
        except RequalError:
            return None
        return evaluation.result(evaluation.history) if evaluation.judged_under_this_gate else None

    @retrying
    def amend(self, signer: str, reason: str) -> Signed:
        """Take the study as it is now as the gate in force."""
        signed = signature(signer, reason)
        history = self.history()
        if not history.frozen:
            raise RefusedError(f"{self.folder}: not frozen yet; edit the gate freely, then freeze")
        baseline, snapshot = self._current(history)
        seal = self._seal(baseline, snapshot)
        items = incumbent_changes(history, baseline, snapshot)
        changes = setting_changes(history.frozen_settings, seal["settings"])
        changes += [change.summary for change in items]
        pinned = VerifiedStudy(history, self.gate(), baseline, snapshot)
        changes = changes or self._rescorings(pinned)
        relabelled = self._relabellings(pinned)
        changes += relabelled.values()
        if history.reread or (
            items and history.signed_by_earlier_release and corrected(baseline.doubts)
        ):
            changes.append("the files are pinned as requal now reads them")
        if not changes:
            raise BadInputError(
                f"{self.folder}: nothing has changed since the gate was last signed; "
                "edit the study first, then amend"
            )
        in_place = self.candidate_in_place()
        entry = Amendment(
            changes=tuple(changes),
            candidate_in_place=in_place,
            relabelled=tuple(relabelled),
            **signed,
            **seal,
        )
        flips = tuple(flip for change in items for flip in change.flips)
        return self._rejudged(self._append(history, entry), flips)

    def _rescorings(self, pinned: VerifiedStudy) -> list[str]:
        """How the checks now score each judged run that is still in place differently."""
        found = []
        for candidate in dict.fromkeys(map(self._candidate_of, pinned.history.judged)):
            with suppress(RequalError):
                found.append(self._open_as_judged(pinned, candidate).rescoring)
        return list(dict.fromkeys(filter(None, found)))

    def _relabellings(self, pinned: VerifiedStudy) -> dict[str, str]:
        """By candidate, how the labels that its verdicts used have changed."""
        found = {}
        reviewed = (entry for entry in pinned.history.judged if entry.labels)
        for candidate in dict.fromkeys(map(self._candidate_of, reviewed)):
            with suppress(RequalError):
                evaluation = self._open_as_judged(pinned, candidate)
                if change := evaluation.relabelling:
                    found[evaluation.comparison.name] = change
        return found

    def amend_limits(self, edits: Edits, signer: str, reason: str) -> Signed:
        """Edit the gate and sign for it in one step. If it is not signed, the file is put back."""
        path, seal = Path(self.gate().source), self.history().seal
        before = path.read_bytes()
        try:
            if edits:
                self.edit_gate(edits)
            return self.amend(signer, reason)
        except BaseException:
            if edits and self.history().seal == seal:
                with replacing(path) as file:
                    file.write(before)
            raise

    @retrying
    def merge(self, names: Sequence[str], signer: str, reason: str) -> Signed:
        """Judge several slices of one axis as one from now on, on the strictest of their limits."""
        signed = signature(signer, reason)
        pinned = self.require_unchanged()
        pieces = list(dict.fromkeys(map(pinned.baseline.slicing.find, names)))
        if len(pieces) < 2 or len({piece.axis for piece in pieces}) > 1:
            raise BadInputError("a merge takes two or more different slices of one axis")
        entry = Merge([piece.qualified for piece in pieces], **signed)
        return self._rejudged(self._append(pinned.history, entry), ())

    @retrying
    def accept(self, name: str, signer: str, reason: str, candidate: str | None = None) -> Signed:
        """Sign for one inconclusive criterion, for these results only. They must be judged."""
        signed = signature(signer, reason)
        evaluation = self._evaluate_judged(candidate)
        return self._accept(evaluation, [one_open(evaluation, name)], signed)[0]

    @retrying
    def accept_all_open(
        self,
        signer: str,
        reason: str,
        candidate: str | None = None,
        confirm: Callable[[Sequence[Ruling]], bool] = lambda _: True,
    ) -> tuple[Signed, ...]:
        """Sign for all that holds the gate open. `confirm` is shown it first, and may decline."""
        signed = signature(signer, reason)
        evaluation = self._evaluate_judged(candidate)
        rulings = all_open(evaluation)
        if not confirm(rulings):
            raise RefusedError("not confirmed, so nothing was accepted")
        return self._accept(evaluation, rulings, signed)

    def _evaluate_judged(self, candidate: str | None) -> Evaluation:
        evaluation = self._evaluate(candidate)
        if not evaluation.judged:
            raise RefusedError(
                f"{self.folder}: {evaluation.location}, as it is now, has not been judged, so "
                "there is nothing to accept; run `requal check` first"
            )
        return evaluation

    def _accept(
        self, evaluation: Evaluation, rulings: Sequence[Ruling], signed: Mapping[str, Any]
    ) -> tuple[Signed, ...]:
        run, scored = evaluation.comparison.name, evaluation.scored
        entries = [
            Accepted(r.criterion.name, r.criterion.limit, r.suspect, run, scored, **signed)
            for r in rulings
        ]
        # The same results may not yet be on record under a gate that was amended since.
        judged = [] if evaluation.recorded else [evaluation.entry()]
        history = History(append(self.folder, evaluation.history.entries, *judged, *entries))
        result = self._with_other_prompt(replace(evaluation, history=history))
        return tuple(Signed(event, result=result) for event in history.events[-len(entries) :])

    @retrying
    def reveal(self, signer: str, reason: str) -> Signed:
        """Let the holdout's items be listed. Re-tuned results that come later are not held out."""
        signed = signature(signer, reason)
        history = self.require_unchanged().history
        if self.settings().holdout is None or history.revealed:
            cause = "it is already revealed" if history.revealed else "it has no [holdout]"
            raise BadInputError(f"{self.folder}: nothing to reveal: {cause}")
        return Signed(self._append(history, Reveal(**signed)))

    def qualified(self, candidate: str | None = None) -> Result:
        """Results that the ledger has judged: by default the last to pass. No look is spent."""
        judged = self.require_unchanged().history.judged
        if judged and candidate is None:
            passed = [entry for entry in judged if entry.verdict == Verdict.PASS]
            candidate = self._candidate_of((passed or judged)[-1])
        evaluation = self._evaluate(candidate) if judged else None
        if evaluation is None or not evaluation.judged:
            cause = (
                f"{evaluation.location}, as it is now, has not"
                if evaluation
                else "no candidate has"
            )
            raise RefusedError(
                f"{self.folder}: {cause} been judged, so there is no qualified run; "
                "run `requal check` first"
            )
        return evaluation.result(evaluation.history)

    def _rejudged(self, event: Event, flips: tuple[Flip, ...]) -> Signed:
        """An amendment stands whether or not the last results can be judged again under it."""
        if event.verdict_before:
            with suppress(RequalError):
                return self._judge_again(event) or Signed(event, flips)
        return Signed(event, flips)

    @retrying
    def _judge_again(self, event: Event) -> Signed | None:
        evaluation = self._evaluate_last()
        if not evaluation.judged:
            return None
        return Signed(event, evaluation.flips(since=-1), self._conclude(evaluation))
