"""What can be done with a frozen study: check, amend, merge, accept and reveal."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from requal_tui import text
from requal_tui.candidates.lineup import Lineup
from requal_tui.config import ANY, CANDIDATE, RETUNED, Edits, Looks
from requal_tui.doubts import ask
from requal_tui.errors import BadInputError, RefusedError, RequalError, suggest, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import HOLDOUT, Ruling, Verdict, expand, gravity
from requal_tui.ledger.chain import append, retrying
from requal_tui.ledger.entries import Accepted, Amendment, Entry, Judged, Merge, Reveal, Staged
from requal_tui.ledger.frozen_settings import Flip, incumbent_changes, setting_changes
from requal_tui.ledger.history import History
from requal_tui.ledger.looks import Meaning
from requal_tui.result import Result, Signed
from requal_tui.review.labels import LabelsFile
from requal_tui.runs import guard_runs, named_files, relative_location, split_location
from requal_tui.study.attempts import side_by_side
from requal_tui.study.candidates import Place, evaluate, resolve
from requal_tui.study.evaluation import Evaluation
from requal_tui.study.folder import ChangedError, StudyFolder, VerifiedStudy, seal_of, signature
from requal_tui.study.suite import requirements_of


class FurtherLook(Frozen):
    """A second or later look, which judging a candidate's new results would spend."""

    look: int
    looks: Looks

    def __str__(self) -> str:
        return f"look {self.look}" + ("" if self.looks == ANY else f" of {self.looks}")

    @property
    def price(self) -> str:
        """What spending it does: "leaves 2 looks"."""
        if self.looks == ANY:
            return "makes every later look stricter"
        left = self.looks - self.look
        return f"leaves {text.counted(left, 'look') if left else 'none'}"

    def require_allowed(self, source: Path | str) -> None:
        """Raise RefusedError if it is a look too many."""
        if self.looks != ANY and self.look > self.looks:
            raise RefusedError(
                f"{source}: these are new results, and the gate allows "
                f"this candidate {text.counted(self.looks, 'look')}, already spent\nKeep to "
                "the results of that look, or raise `looks` and "
                + typed("run `requal amend`", "sign the change")
                + '. With looks = "any", none is refused.'
            )


class LookWithheldError(RefusedError):
    """New results, and a caller who has not agreed to spend the `look` that they take."""

    look: FurtherLook


class Study(StudyFolder):
    """Judging candidates, and all that is signed after the freeze."""

    @retrying
    def check(
        self,
        candidate: str | None = None,
        *,
        every: bool = False,
        dry_run: bool = False,
        labels: LabelsFile | None = None,
        may_spend: Callable[[FurtherLook], bool] = lambda _: True,
    ) -> Result | Lineup:
        """Judge a name in [runs], a file, or `every` candidate that is in place, and record it.

        With no candidate named, a study that has no default one judges them all. A look too many
        is refused, in a dry run too.
        """
        if every and candidate is not None:
            raise BadInputError(typed("give either --candidate or --all-candidates"))
        study = self.require_unchanged()
        names = study.settings.candidates
        every = every or (candidate is None and study.settings.is_a_lineup)
        if every and not names:
            raise BadInputError(f"{self.folder}: no candidates; name them in requal.toml's [runs]")
        # With none in place, opening the first says where its results go.
        asked = ([*filter(self.candidate_in_place, names)] or names[:1]) if every else [candidate]
        found = self._evaluate(asked, study, labels)
        for each in found:
            if each.match.meaning is Meaning.NEW:
                further = FurtherLook(each.match.look, study.gate.looks)
                further.require_allowed(each.comparison.new.run.source)
                if further.look > 1 and not may_spend(further):
                    error = LookWithheldError(
                        f"{self.folder}: the candidate has new results, and judging them spends "
                        f"{further}; {_check_first()}"
                    )
                    error.look = further
                    raise error
        results = self._conclude(found, dry_run=dry_run)
        return Lineup(results) if every or results[1:] else results[0]

    def check_one(self, candidate: str | None = None) -> Result:
        """As `check`, where only one candidate will do and no further look may be spent."""
        name = candidate or resolve(self.settings(), self.history(), None)[0]
        found = self.check(name, may_spend=lambda _: False)
        if isinstance(found, Lineup):
            raise _several_models(name)
        return found

    def look_at(self, name: str) -> Evaluation:
        """Return a candidate in [runs] as it stands. Nothing is recorded, so a caller must show
        nothing of results that were not judged.
        """
        return self._evaluate([name])[0]

    def _evaluate(
        self,
        candidates: Sequence[Place | str | None],
        study: VerifiedStudy | None = None,
        labels: LabelsFile | None = None,
    ) -> list[Evaluation]:
        """Return these candidates as they stand.

        Raises RefusedError where the scoring or the labels behind a verdict have changed.
        """
        study = study or self.require_unchanged()
        places = [resolve(study.settings, study.history, each) for each in candidates]
        with self.discreet():
            found = evaluate(study, places, self.progress, labels)
            if labels:
                labels.require_fit_for(len(found))
            for each in found:
                if each.from_file and labels and each.review and not each.on_table:
                    raise BadInputError(
                        f"{labels.path}: under [review], only a table that grades every item can "
                        "stand in for the labels of " + typed("`requal review`", "a review")
                    )
        for each in found:
            if not study.history.signed.read_by_earlier_release:  # which may not have asked
                ask(each.comparison.doubts)
            rescoring = each.rescoring if each.match.meaning is Meaning.RESCORED else None
            if change := rescoring or each.relabelling:
                raise ChangedError(self.folder, [change])
        return found

    def _in_place(self, entry: Judged, study: VerifiedStudy | None = None) -> Evaluation | None:
        """Return the results in an entry's place, if they can be read and were judged."""
        with suppress(RequalError):
            return self._judged(entry.place, study)
        return None

    def _conclude(self, found: Sequence[Evaluation], *, dry_run: bool = False) -> list[Result]:
        """Record the verdicts that are new, all at once, and return the results."""
        entries = [each.entry for each in found if not each.recorded]
        for entry in entries[1:]:
            entry.items = None  # the first entry holds them for all
        history = found[0].history
        if entries and not dry_run:
            history = History(append(self.folder, history.entries, *entries))
        unrecorded = sum(not each.match.earlier for each in found) if dry_run else None
        return [self._with_other_prompt(each, history, unrecorded) for each in found]

    def _with_other_prompt(
        self, this: Evaluation, history: History, unrecorded: int | None = None
    ) -> Result:
        """Return the result, with the other prompt's run beside it once that has been judged.

        Only runs.candidate is the existing prompt; any other file is another candidate.
        """
        result, is_retuned = this.result(history, unrecorded), this.match.name.startswith(RETUNED)
        other = CANDIDATE if is_retuned else RETUNED
        places = (this.location, this.settings.runs.get(CANDIDATE, ""))
        is_existing = len({relative_location(at, self.folder, self.folder) for at in places}) == 1
        has_other = (is_retuned or is_existing) and self.candidate_in_place(other)
        if not (has_other and this.comparison.paired):
            return result
        note = f"The other prompt's run is shown beside this one once it is judged ({other})."
        try:
            that = self.look_at(other) if history.judgements(other, None) else None
            if that and that.match.same:
                return replace(result, prompts=side_by_side(this.comparison, that.comparison))
        except RequalError:
            note = "The other prompt's run could not be read, so the two are not side by side."
        return replace(result, remarks=[*result.remarks, note])

    def files(self) -> list[Path]:
        """Return the runs and the requirements' files, whether or not they exist yet."""
        paths = [p for r in requirements_of(self.settings(), trust=self.trust) for p in r.files]
        return paths + named_files(self._locations(), folder=self.folder)

    def _locations(self) -> list[str]:
        return [*self.settings().runs.values(), *(each.location for each in self.history().judged)]

    def guard_outputs(self, outputs: Sequence[Path], candidate: str | None = None) -> None:
        """Refuse any that is, or would become, a file that this study reads, or cannot be written.

        It comes before judging, so that a mistyped path spends no look.
        """
        runs, files = self._locations(), self.files()
        if candidate:
            runs.append(resolve(self.settings(), self.history(), candidate)[1])
        for output in outputs:
            guard_runs(output, runs, files, folder=self.folder)

    def last_judged(self) -> Result | None:
        """Return the results last judged, if they are still in place. Nothing is recorded."""
        history = self.history()
        last = self._in_place(history.judged[-1]) if history.judged else None
        with suppress(RequalError):
            if last and any(entry.seal == history.seal for entry in last.match.same):
                return last.result(history)
        return None

    def qualified(self, candidate: str | None = None) -> Result:
        """Return results that the ledger has judged: by default, the last to pass.

        No look is spent. Raises RefusedError if they are not in place.
        """
        study = self.require_unchanged()
        history, criteria = study.history, expand(study.gate, study.baseline)
        if not history.judged:
            raise RefusedError(f"{self.folder}: no candidate has been judged; {_check_first()}")
        passed = [e for e in history.judged if history.verdict_of(e, criteria) is Verdict.PASS]
        return self._judged(candidate or (passed or history.judged)[-1].place, study).result(
            history
        )

    def signed_on(self, stage: Staged) -> Evaluation:
        """Return the judged results in the place of those that the stage was signed on.

        Raises RefusedError if that place now holds another model's, or none that were judged.
        """
        places = {(entry.location, entry.model): entry.place for entry in self.history().judged}
        found = self._judged(places[stage.location, stage.model])
        if found.fingerprint.model != stage.model:
            raise RefusedError(
                f"{self.folder}: {stage.location} now holds another model's results, so the signed "
                "stage has no qualified run; restore that file, and give the new model its own"
            )
        return found

    def on_record(self, candidate: str | None = None) -> list[Evaluation]:
        """Return one candidate's judged results or, by default, all that are still in place.

        Raises RefusedError if there are none. No look is spent.
        """
        study = self.require_unchanged()
        latest = {(e.candidate, e.model): e for e in study.history.judged if not candidate}
        in_place = filter(None, (self._in_place(entry, study) for entry in latest.values()))
        found = {each.location: each for each in in_place}.values()
        names = [each.comparison.name for each in found]
        apart = [e.named_by_location() if names.count(e.comparison.name) > 1 else e for e in found]
        return apart or [self._judged(candidate, study)]

    def _judged(
        self, candidate: Place | str | None, study: VerifiedStudy | None = None
    ) -> Evaluation:
        """Return one candidate's results. Raises RefusedError if they have not been judged."""
        found, *others = self._evaluate([candidate], study)
        if others:
            raise _several_models(split_location(found.location)[0])
        if not found.match.same:
            raise RefusedError(
                f"{self.folder}: {found.location}, as it is now, has not been judged; "
                + _check_first()
            )
        return found

    @retrying
    def amend(self, signer: str, reason: str) -> Signed:
        """Take the study as it is now as the gate in force."""
        signed, history = signature(signer, reason), self.history()
        if not history.frozen:
            raise RefusedError(f"{self.folder}: not frozen yet; edit the gate freely, then freeze")
        study = self._as_it_is(history)
        seal, items = seal_of(study), [*incumbent_changes(history, study.baseline, study.snapshot)]
        changes = [*setting_changes(history, seal["settings"]), *(each.summary for each in items)]
        in_place = []
        for place in {e.place for e in history.judged if e.labels or e.table or not changes}:
            with suppress(RequalError):
                in_place += evaluate(study, [place], self.progress)
        changes = changes or sorted({each.rescoring for each in in_place if each.rescoring})
        relabelled = {e.match.name: change for e in in_place if (change := e.relabelling)}
        changes += sorted(relabelled.values())
        if history.reread:
            changes.append("the files are pinned as requal now reads them")
        if not changes:
            raise BadInputError(
                f"{self.folder}: nothing has changed since the gate was last signed; "
                "edit the study first, then amend"
            )
        entry = Amendment(
            changes=tuple(changes),
            candidate_in_place=self.candidate_in_place(),
            relabelled=tuple(sorted(relabelled)),
            verdict_before=_last_verdict(study),
            **signed,
            **seal,
        )
        flips = tuple(flip for change in items for flip in change.flips)
        return self._rejudged(self._append(history, entry), flips)

    def amend_limits(self, edits: Edits, signer: str, reason: str) -> Signed:
        """Edit the gate and sign for it in one step. If it is not signed, the file is put back."""
        with self.put_back_unless_signed(Path(self.gate().source)):
            if edits:
                self.edit_gate(edits)
            return self.amend(signer, reason)

    @retrying
    def merge(self, names: Sequence[str], signer: str, reason: str) -> Signed:
        """Judge several slices of one axis as one from now on, on the strictest of their limits."""
        signed, study = signature(signer, reason), self.require_unchanged()
        pieces = list(dict.fromkeys(map(study.baseline.slicing.find_judged, names)))
        if len(pieces) < 2 or len({piece.axis for piece in pieces}) > 1:
            raise BadInputError("a merge takes two or more different slices of one axis")
        merged = [piece.qualified for piece in pieces]
        entry = Merge(merged, verdict_before=_last_verdict(study), **signed)
        return self._rejudged(self._append(study.history, entry), ())

    @retrying
    def _rejudged(self, entry: Entry, flips: tuple[Flip, ...]) -> Signed:
        """Return an amendment, with the last results judged again under it if they can be."""
        last = self._in_place(self.history().judged[-1]) if entry.verdict_before else None
        with suppress(RequalError):
            if last:
                moved = last.fingerprint.flips_since(last.history, last.match.same[-1])
                return Signed(entry, tuple(moved), self._conclude([last])[0])
        return Signed(entry, flips)

    @retrying
    def accept(
        self,
        name: str | Sequence[str] | None,
        signer: str,
        reason: str,
        candidate: str | None = None,
        confirm: Callable[[Sequence[Ruling]], bool] = lambda _: True,
    ) -> list[Signed]:
        """Sign for the named inconclusive criteria or, with no `name`, all that bar a pass.

        It holds for these results only, which must have been judged. `confirm` is shown the
        criteria first, and may decline. A FAIL is refused.
        """
        signed = signature(signer, reason)
        found = self._judged(candidate)
        rulings = _to_accept(found, [name] if isinstance(name, str) else name or [])
        if not confirm(rulings):
            raise RefusedError("not confirmed, so nothing was accepted")
        accepted = [
            Accepted(
                r.criterion.name,
                r.criterion.stated_limit,
                r.suspect,
                found.match.name,
                found.fingerprint.scoring,
                str(r.criterion),
                r.criterion.causes,
                found.labelled_drops,
                changes=(r.reason,) if r.reason and r.criterion.is_built_in else (),
                **signed,
            )
            for r in rulings
        ]

        # The same results may not yet be on record under a gate that was amended since.
        before = found.history.entries
        entries: list[Entry] = [*([] if found.recorded else [found.entry]), *accepted]
        now = replace(found, history=History((*before, *entries)))
        if now.judgement.verdict is Verdict.PASS:
            entries.append(now.entry)
        history = History(append(self.folder, before, *entries))
        result = self._with_other_prompt(now, history)
        added = history.each(Accepted)[-len(accepted) :]
        return [Signed(entry, result=result) for entry in added]

    @retrying
    def reveal(self, signer: str, reason: str) -> Signed:
        """Let the holdout's items be listed. Re-tuned results that come later are not held out."""
        signed, history = signature(signer, reason), self.require_unchanged().history
        if self.settings().holdout is None or history.revealed:
            cause = "it is already revealed" if history.revealed else "it has no [holdout]"
            raise BadInputError(f"{self.folder}: nothing to reveal: {cause}")
        return Signed(self._append(history, Reveal(**signed)))


def _to_accept(found: Evaluation, names: Sequence[str]) -> list[Ruling]:
    """Return the rulings of those names or, with none, all that bar a pass, gravest first."""
    rulings = {ruling.criterion.name: ruling for ruling in found.judgement.rulings}
    barring = {key: ruling for key, ruling in rulings.items() if ruling.bars_pass}
    for name in (name for name in names if name not in rulings):
        raise BadInputError(f'no criterion "{name}"; {suggest(name, barring or rulings)}')
    chosen = [rulings[name] for name in names] or sorted(barring.values(), key=gravity)
    if not chosen:
        raise BadInputError("nothing is inconclusive: the gate already passes")
    if failed := text.listed([r.criterion.name for r in chosen if r.failed]):
        what = f"{failed} is a FAIL" if names else f"the gate is a FAIL on {failed}"
        raise RefusedError(f"{what}, and a FAIL cannot be accepted")
    for ruling in chosen:
        if ruling.criterion.name == HOLDOUT and not found.comparison.baseline.on_holdout:
            raise RefusedError("this study has no holdout, so its re-tuned run cannot pass")
        if ruling.passed or ruling.accepted:
            standing = "is accepted" if ruling.accepted else "passes"
            raise BadInputError(f"{ruling.criterion.name} already {standing}")
    return chosen


def _several_models(name: str) -> BadInputError:
    return BadInputError(f"{name} has several models" + typed("; pass --candidate FILE::MODEL"))


def _check_first() -> str:
    return typed("run `requal check` first", "press Ctrl+R to judge it")


def _last_verdict(study: VerifiedStudy) -> Verdict | None:
    history, criteria = study.history, expand(study.gate, study.baseline)
    return history.verdict_of(history.judged[-1], criteria) if history.judged else None
