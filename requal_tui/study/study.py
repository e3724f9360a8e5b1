"""What can be done with a frozen study: check, amend, merge, accept and reveal."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from requal_tui.config.gate_file import Edits, Looks
from requal_tui.errors import BadInputError, RefusedError, RequalError, suggest
from requal_tui.files import replacing
from requal_tui.gate.verdicts import Verdict
from requal_tui.ledger.chain import OvertakenError, retrying
from requal_tui.ledger.entries import Accepted, Amendment, Merge, Reveal
from requal_tui.ledger.frozen_settings import Flip, corrected, incumbent_changes, setting_changes
from requal_tui.ledger.history import Event
from requal_tui.result import Result, Signed
from requal_tui.study.candidates import StudyCandidates
from requal_tui.study.folder import VerifiedStudy, signature
from requal_tui.study.retuning import HOLDOUT


@dataclass(frozen=True, slots=True)
class FurtherLook:
    """A second or later look, which judging a candidate's new results would spend."""

    look: int
    looks: Looks


class Study(StudyCandidates):
    """Judging candidates, and all that is signed after the freeze."""

    @retrying
    def check(self, candidate: str | None = None, *, dry_run: bool = False) -> Result:
        """Judge a candidate: a name in [runs], or a file."""
        return self._conclude(self._evaluate(candidate), dry_run=dry_run)

    @retrying
    def check_or_ask(
        self, candidate: str | None = None, agreed: FurtherLook | None = None
    ) -> Result | FurtherLook:
        """As `check`, but a further look is spent only if it is the one `agreed` to."""
        evaluation = self._evaluate(candidate)
        further = FurtherLook(evaluation.look, evaluation.gate.looks)
        if evaluation.spends_a_look and further.look > 1 and further != agreed:
            return further
        return self._conclude(evaluation)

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
        if not changes:
            changes = self._rescorings(VerifiedStudy(history, self.gate(), baseline, snapshot))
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
        entry = Amendment(changes=tuple(changes), candidate_in_place=in_place, **signed, **seal)
        flips = tuple(flip for change in items for flip in change.flips)
        return self._rejudged(self._append(history, entry), flips)

    def _rescorings(self, pinned: VerifiedStudy) -> list[str]:
        """How the checks now score each judged run that is still in place differently."""
        found = []
        for candidate in dict.fromkeys(map(self._candidate_of, pinned.history.judged)):
            with suppress(RequalError):
                found.append(self._open_as_judged(pinned, candidate).rescoring)
        return list(dict.fromkeys(filter(None, found)))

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
        evaluation = self._evaluate(candidate)
        if not evaluation.judged:
            raise RefusedError(
                f"{self.folder}: {evaluation.location}, as it is now, has not been judged, so "
                "there is nothing to accept; run `requal check` first"
            )
        rulings = {ruling.criterion.name: ruling for ruling in evaluation.judgement.rulings}
        if name not in rulings:
            open_names = [n for n, ruling in rulings.items() if ruling.holds_open]
            raise BadInputError(f'no criterion "{name}"; {suggest(name, open_names or rulings)}')
        ruling = rulings[name]
        if ruling.verdict is Verdict.FAIL:
            raise RefusedError(f"{name} is a FAIL, and a FAIL cannot be accepted")
        if name == HOLDOUT and not evaluation.comparison.baseline.on_holdout:
            raise RefusedError("this study has no holdout, so its re-tuned run cannot pass")
        if ruling.verdict is Verdict.PASS or ruling.accepted:
            raise BadInputError(f"{name} already {'is accepted' if ruling.accepted else 'passes'}")
        history = evaluation.history
        if not evaluation.recorded:  # the same results, under a gate that was amended since
            self._append(history, evaluation.entry())
            raise OvertakenError
        limit, run = ruling.criterion.limit, evaluation.comparison.name
        entry = Accepted(name, limit, ruling.suspect, run, evaluation.scored, **signed)
        event = self._append(history, entry)
        return Signed(
            event, result=self._with_other_prompt(replace(evaluation, history=self.history()))
        )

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
