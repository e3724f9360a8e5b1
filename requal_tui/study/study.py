"""The door. In a study, only this module opens a candidate's file, and only after the freeze."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison, compare
from requal_tui.comparison.items.pairing import sharing_inputs
from requal_tui.config.gate_file import Edits
from requal_tui.config.settings import CANDIDATE, INCUMBENT, RETUNED, Settings
from requal_tui.doubts import ask
from requal_tui.errors import BadInputError, EncodingError, RefusedError, RequalError, suggest
from requal_tui.files import replacing
from requal_tui.gate.verdicts import Verdict
from requal_tui.ledger.chain import OvertakenError, retrying
from requal_tui.ledger.entries import Accepted, Amendment, Judged, Merge, Reveal
from requal_tui.ledger.frozen_settings import Flip, corrected, incumbent_changes, setting_changes
from requal_tui.ledger.history import Event
from requal_tui.ledger.looks import candidate_keys, digest_results
from requal_tui.progress import Progress, silent
from requal_tui.result import Result, Signed
from requal_tui.runs.ahead import ReadAhead
from requal_tui.runs.files.locations import (
    at_rest,
    guard_runs,
    named_files,
    relative_location,
    run_files,
)
from requal_tui.runs.frame import Run
from requal_tui.runs.load import models_in, read_run
from requal_tui.study.evaluation import Evaluation
from requal_tui.study.folder import (
    StudyFolder,
    VerifiedStudy,
    encoded,
    load_baseline,
    requirements_of,
    signature,
)
from requal_tui.study.retuning import HOLDOUT, side_by_side


def compare_runs(
    settings: Settings,
    *,
    trust: bool = False,
    progress: Progress = silent,
    started: ReadAhead | None = None,
) -> Result:
    """Two runs with no study, and so no gate. One file will do if it holds exactly two models.

    `started` is the reading of these runs, if the caller has begun it.
    """
    notes: tuple[str, ...] = ()
    if CANDIDATE not in settings.runs:
        progress("Finding the models")
        settings = _both_models(settings)
        notes = ("The file's first model is taken as the incumbent; FILE::MODEL picks each side.",)
    with closing(started or ReadAhead(settings)) as ahead:
        baseline = load_baseline(settings, trust=trust, progress=progress, ahead=ahead)
        comparison = _open_candidate(baseline, CANDIDATE, partial(ahead.take, CANDIDATE), progress)
    ask(comparison.doubts)
    return Result(comparison, weighted=comparison.mix_rows, notes=(*notes, *comparison.notes))


def _both_models(settings: Settings) -> Settings:
    location = settings.runs[INCUMBENT]
    models = models_in(location, settings.reading, folder=settings.folder)
    if len(models) != 2 or "::" in location:
        found = (
            f"has {len(models)} models: {', '.join(models)}" if len(models) > 2 else "is one run"
        )
        raise BadInputError(f"{location} {found}\nName two runs, each as FILE or FILE::MODEL.")
    old, new = (f"{location}::{model}" for model in models)
    return replace(settings, runs={**settings.runs, INCUMBENT: old, CANDIDATE: new})


def _open_candidate(
    baseline: Baseline, name: str, read: Callable[[], Run], progress: Progress
) -> Comparison:
    progress("Reading the candidate")
    run = sharing_inputs(baseline.incumbent.run, read())
    progress("Scoring the candidate")
    return compare(baseline, run, name)


@dataclass(frozen=True, slots=True)
class FurtherLook:
    """A second or later look, which judging a candidate's new results would spend."""

    look: int
    looks: int


class Study(StudyFolder):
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

    def guard_outputs(self, outputs: Sequence[Path], candidate: str | None = None) -> None:
        """Refuse any that is, or would become, a file that this study reads, or cannot be written.

        It comes before judging, so that a mistyped path spends no look.
        """
        for output in outputs:
            folder = output.parent
            if output.is_dir():
                raise BadInputError(f"{output}: is a folder; name a file")
            if not folder.is_dir():
                raise BadInputError(f"{output}: there is no folder {folder}")
            if not os.access(folder, os.W_OK):
                raise BadInputError(f"{output}: its folder cannot be written to")
            guard_runs(
                output, self._locations(candidate), self.files(candidate), folder=self.folder
            )

    def files(self, candidate: str | None = None) -> list[Path]:
        """The runs and the requirements' files, whether or not they exist yet."""
        paths = [p for r in requirements_of(self.settings(), trust=self.trust) for p in r.files]
        return paths + named_files(self._locations(candidate), folder=self.folder)

    def _locations(self, candidate: str | None) -> set[str]:
        judged = (entry.location for entry in self.history().judged)
        given = [self._resolve(candidate)[1]] if candidate else []
        return {*self.settings().runs.values(), *judged, *given}

    def _evaluate(self, candidate: str | None) -> Evaluation:
        evaluation = self._open_as_judged(self.require_unchanged(), candidate)
        if not evaluation.history.signed_by_earlier_release:  # which did not ask
            ask(evaluation.comparison.doubts)
        if evaluation.needs_amendment:
            raise self._changed([str(evaluation.rescoring)])
        return evaluation

    def _open_as_judged(self, pinned: VerifiedStudy, candidate: str | None) -> Evaluation:
        """A code page that an earlier release guessed is used if it gives judged results."""
        name, location = self._resolve(candidate)
        history, baseline = pinned.history, pinned.baseline
        judged = {entry.results for entry in history.judgements(name, None)}

        def as_guessed() -> Evaluation | None:
            for code_page in history.guessed_code_pages if judged else ():
                recoded = replace(baseline, settings=encoded(baseline.settings, code_page))
                with suppress(RequalError):
                    evaluation = self._open(replace(pinned, baseline=recoded), name, location)
                    if evaluation.results.results in judged:
                        return evaluation
            return None

        if baseline.settings.reading.encoding != self.settings().reading.encoding:
            return as_guessed() or self._open(pinned, name, location)
        try:
            return self._open(pinned, name, location)
        except EncodingError:
            if found := as_guessed():
                return found
            raise

    def _open(self, pinned: VerifiedStudy, name: str, location: str) -> Evaluation:
        with self.discreet(), at_rest(location, folder=self.folder):
            comparison = self._compared(pinned.baseline, name, location)
            self.progress("Judging")
            keys = candidate_keys(comparison, pinned.snapshot.table["key"])
            results = digest_results(comparison, keys, run_files(location, folder=self.folder))
        return Evaluation(
            comparison,
            pinned.gate,
            pinned.history,
            pinned.snapshot,
            results,
            location,
            keys,
            pinned.reread,
        )

    def _evaluate_last(self) -> Evaluation:
        return self._evaluate(self._candidate_of(self.history().judged[-1]))

    def _candidate_of(self, judged: Judged) -> str:
        named = self.settings().runs.get(judged.candidate) == judged.location
        return str(judged.candidate if named else self.folder / judged.location)

    def _conclude(self, evaluation: Evaluation, *, dry_run: bool = False) -> Result:
        if not evaluation.recorded:
            entry = evaluation.entry()  # refuses a look too many, in a dry run too
            if not dry_run:
                self._append(evaluation.history, entry)
        return self._with_other_prompt(evaluation, dry_run=dry_run)

    def _with_other_prompt(self, evaluation: Evaluation, *, dry_run: bool = False) -> Result:
        """With the other prompt's run beside it, once that has been judged."""
        result = evaluation.result(self.history(), dry_run=dry_run)
        other = self._other_prompt(evaluation)
        if other is None:
            return result
        note = f"The other prompt's run is shown beside this one once it is judged ({other})."
        try:
            judged = evaluation.history.judgements(other, None)
            that = self._evaluate(other) if judged else None
            if that and that.judged:
                return replace(result, prompts=side_by_side(evaluation.comparison, that.comparison))
        except RequalError:
            note = "The other prompt's run could not be read, so the two are not side by side."
        return replace(result, notes=(*result.notes, note))

    def _other_prompt(self, evaluation: Evaluation) -> str | None:
        """Only runs.candidate is the existing prompt; any other file is another candidate."""
        name, runs = evaluation.comparison.name, self.settings().runs
        if name.startswith(RETUNED):
            other = CANDIDATE
        elif name == CANDIDATE and name in runs and self._is_at(runs[name], evaluation.location):
            other = RETUNED
        else:
            return None
        return other if evaluation.comparison.paired and self.candidate_in_place(other) else None

    def _is_at(self, *locations: str) -> bool:
        return len({relative_location(each, self.folder, self.folder) for each in locations}) == 1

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

    def _resolve(self, candidate: str | None) -> tuple[str, str]:
        """A candidate's name and location. A file takes the name that [runs] gives it, if any."""
        settings = self.settings()
        names = settings.candidates
        if candidate is None and (CANDIDATE in names or len(names) == 1):
            candidate = CANDIDATE if CANDIDATE in names else names[0]
        if candidate is None:
            raise BadInputError(
                f"{self.folder}: which candidate? Set runs.candidate in requal.toml, "
                "or pass --candidate NAME or FILE"
            )
        if candidate in (*names, INCUMBENT):
            return candidate, settings.runs[candidate]
        here = next((f for f in (Path(), self.folder) if run_files(candidate, folder=f)), None)
        if here is None:
            raise BadInputError(f'no file or run named "{candidate}"; {suggest(candidate, names)}')
        location = relative_location(candidate, here, self.folder)
        given = {relative_location(settings.runs[n], self.folder, self.folder): n for n in names}
        return given.get(location, CANDIDATE), location

    def _compared(self, baseline: Baseline, name: str, location: str) -> Comparison:
        on_holdout = name.startswith(RETUNED) and baseline.settings.holdout is not None
        baseline = replace(baseline, on_holdout=on_holdout)
        if not run_files(location, folder=self.folder):
            raise BadInputError(
                f"{self.folder / location}: no such file; the {name}'s results go there"
            )
        reading, like = baseline.settings.reading, baseline.incumbent.run
        read = partial(read_run, location, reading, folder=self.folder, like=like)
        return _open_candidate(baseline, name, read, self.progress)
