"""The door. In a study, only this module opens a candidate's file, and only after the freeze."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from requal_tui.compare.baseline import Baseline
from requal_tui.compare.comparison import Comparison, compare
from requal_tui.compare.pairing import sharing_inputs
from requal_tui.config.gate_file import Edits
from requal_tui.config.settings import (
    CANDIDATE,
    INCUMBENT,
    RETUNED,
    Settings,
)
from requal_tui.doubts import ask
from requal_tui.errors import BadInputError, RefusedError, RequalError, suggest
from requal_tui.files import replacing
from requal_tui.gate.fair import HOLDOUT, fair_rows
from requal_tui.gate.history import Act, Event
from requal_tui.gate.ledger import Entry
from requal_tui.gate.looks import digest_results
from requal_tui.gate.pins import (
    Flip,
    incumbent_changes,
    setting_changes,
)
from requal_tui.gate.result import FairRow, Result, Signed
from requal_tui.gate.sitting import Sitting
from requal_tui.gate.verdicts import Verdict
from requal_tui.progress import Progress, silent
from requal_tui.runs.ahead import ReadAhead
from requal_tui.runs.frame import Run
from requal_tui.runs.load import models_in, read_run
from requal_tui.runs.locations import (
    at_rest,
    guard_runs,
    named_files,
    relative_location,
    run_files,
)
from requal_tui.study_folder import (
    StudyFolder,
    load_baseline,
    requirements_of,
    signature,
)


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

    def check(self, candidate: str | None = None, *, dry_run: bool = False) -> Result:
        """Judge a candidate: a name in [runs], or a file."""
        return self._retrying(lambda: self._conclude(self._sit(candidate), dry_run=dry_run))

    def check_or_ask(
        self, candidate: str | None = None, agreed: FurtherLook | None = None
    ) -> Result | FurtherLook:
        """As `check`, but a further look is spent only if it is the one `agreed` to."""

        def attempt() -> Result | FurtherLook:
            sitting = self._sit(candidate)
            further = FurtherLook(sitting.look, sitting.gate.looks)
            if sitting.spends_a_look and further.look > 1 and further != agreed:
                return further
            return self._conclude(sitting)

        return self._retrying(attempt)

    def last_judged(self) -> Result | None:
        """The results last judged, if they are still in place. Nothing is recorded or spent."""
        if not self.history().of(Act.JUDGED) or self.changes():
            return None
        try:
            sitting = self._sit_last()
        except RequalError:
            return None
        return sitting.result(sitting.history) if sitting.recorded else None

    def amend(self, signer: str, reason: str) -> Signed:
        """Take the study as it is now as the gate in force."""
        signed = signature(signer, reason)

        def attempt() -> tuple[Event, tuple[Flip, ...]]:
            history = self.history()
            if not history.frozen:
                raise RefusedError(
                    f"{self.folder}: not frozen yet; edit the gate freely, then freeze"
                )
            baseline, snapshot = self._current(history)
            seal = self._seal(baseline, snapshot)
            items = incumbent_changes(history, baseline, snapshot)
            changes = setting_changes(history.pins, seal["settings"])
            changes += [change.summary for change in items]
            if not changes:
                raise BadInputError(
                    f"{self.folder}: nothing has changed since the gate was last signed; "
                    "edit the study first, then amend"
                )
            fields = {**signed, "changes": changes, "candidate_in_place": self.candidate_in_place()}
            flips = tuple(flip for change in items for flip in change.flips)
            return self._append(history, Act.AMEND, {**fields, **seal}), flips

        return self._rejudged(*self._retrying(attempt))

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

    def merge(self, names: Sequence[str], signer: str, reason: str) -> Signed:
        """Judge several slices of one axis as one from now on, on the strictest of their limits."""
        signed = signature(signer, reason)

        def attempt() -> Event:
            pinned = self.require_unchanged()
            pieces = list(dict.fromkeys(map(pinned.baseline.slicing.find, names)))
            if len(pieces) < 2 or len({piece.axis for piece in pieces}) > 1:
                raise BadInputError("a merge takes two or more different slices of one axis")
            return self._append(
                pinned.history, Act.MERGE, signed | {"slices": [p.qualified for p in pieces]}
            )

        return self._rejudged(self._retrying(attempt), ())

    def accept(self, name: str, signer: str, reason: str, candidate: str | None = None) -> Signed:
        """Sign for one inconclusive criterion, for these results only."""
        signed = signature(signer, reason)
        self.check(candidate)

        def attempt() -> Event:
            sitting = self._sit(candidate)
            rulings = {ruling.criterion.name: ruling for ruling in sitting.judgement.rulings}
            if name not in rulings:
                open_names = [n for n, ruling in rulings.items() if ruling.holds_open]
                raise BadInputError(
                    f'no criterion "{name}"; {suggest(name, open_names or rulings)}'
                )
            ruling = rulings[name]
            if ruling.verdict is Verdict.FAIL:
                raise RefusedError(f"{name} is a FAIL, and a FAIL cannot be accepted")
            if name == HOLDOUT and not sitting.comparison.baseline.on_holdout:
                raise RefusedError("this study has no holdout, so its re-tuned run cannot pass")
            if ruling.verdict is Verdict.PASS or ruling.accepted:
                raise BadInputError(
                    f"{name} already {'is accepted' if ruling.accepted else 'passes'}"
                )
            fields = {
                "criterion": name,
                "limit": ruling.criterion.limit,
                "suspect": ruling.suspect,
                "candidate": sitting.comparison.name,
                "scored": sitting.scored,
            }
            return self._append(sitting.history, Act.ACCEPT, signed | fields)

        return Signed(self._retrying(attempt), result=self.check(candidate))

    def reveal(self, signer: str, reason: str) -> Signed:
        """Let the holdout's items be listed. Re-tuned results that come later are not held out."""
        signed = signature(signer, reason)

        def attempt() -> Event:
            history = self.require_unchanged().history
            if self.settings().holdout is None or history.revealed:
                cause = "it is already revealed" if history.revealed else "it has no [holdout]"
                raise BadInputError(f"{self.folder}: nothing to reveal: {cause}")
            return self._append(history, Act.REVEAL, signed)

        return Signed(self._retrying(attempt))

    def qualified(self, candidate: str | None = None) -> Result:
        """Results that the ledger has judged: by default the last to pass. No look is spent."""
        judged = self.require_unchanged().history.of(Act.JUDGED)
        if judged and candidate is None:
            passed = [entry for entry in judged if entry["verdict"] == Verdict.PASS]
            candidate = self._candidate_of((passed or judged)[-1])
        sitting = self._sit(candidate) if judged else None
        if sitting is None or sitting.spends_a_look:
            cause = f"{sitting.location}, as it is now, has not" if sitting else "no candidate has"
            raise RefusedError(
                f"{self.folder}: {cause} been judged, so there is no qualified run; "
                "run `requal check` first"
            )
        return sitting.result(sitting.history)

    def guard_outputs(self, outputs: Sequence[Path], candidate: str | None = None) -> None:
        """Refuse any that is, or would become, a file that this study reads."""
        for output in outputs:
            guard_runs(
                output, self._locations(candidate), self.files(candidate), folder=self.folder
            )

    def files(self, candidate: str | None = None) -> list[Path]:
        """The runs and the requirements' files, whether or not they exist yet."""
        paths = [p for r in requirements_of(self.settings(), trust=self.trust) for p in r.files]
        return paths + named_files(self._locations(candidate), folder=self.folder)

    def _locations(self, candidate: str | None) -> set[str]:
        judged = (entry["location"] for entry in self.history().of(Act.JUDGED))
        given = [self._resolve(candidate)[1]] if candidate else []
        return {*self.settings().runs.values(), *judged, *given}

    def _sit(self, candidate: str | None) -> Sitting:
        pinned = self.require_unchanged()
        name, location = self._resolve(candidate)
        with at_rest(location, folder=self.folder):
            comparison = self._compared(pinned.baseline, name, location)
            self.progress("Judging")
            files = run_files(location, folder=self.folder)
            results = digest_results(comparison, pinned.snapshot.table["key"], files)
        return Sitting(comparison, pinned.gate, pinned.history, pinned.snapshot, results, location)

    def _sit_last(self) -> Sitting:
        return self._sit(self._candidate_of(self.history().of(Act.JUDGED)[-1]))

    def _candidate_of(self, judged: Entry) -> str:
        named = self.settings().runs.get(judged["candidate"]) == judged["location"]
        return str(judged["candidate"] if named else self.folder / judged["location"])

    def _conclude(self, sitting: Sitting, *, dry_run: bool = False) -> Result:
        entry = sitting.entry()  # refuses a look too many, in a dry run too
        if not (dry_run or sitting.recorded):
            self._append(sitting.history, Act.JUDGED, entry)
        result = sitting.result(self.history(), dry_run=dry_run)
        try:
            return replace(result, fair=self._fair(sitting))
        except RequalError:
            unread = "The other prompt's run could not be read, so the two are not side by side."
            return replace(result, notes=(*result.notes, unread))

    def _rejudged(self, event: Event, flips: tuple[Flip, ...]) -> Signed:
        """An amendment stands whether or not the last results can be judged again under it."""

        def attempt() -> Signed:
            sitting = self._sit_last()
            if sitting.spends_a_look:
                return Signed(event, flips)
            return Signed(event, sitting.flips(since=-1), self._conclude(sitting))

        try:
            return self._retrying(attempt) if event.verdict_before else Signed(event, flips)
        except RequalError:
            return Signed(event, flips)

    def _fair(self, sitting: Sitting) -> tuple[FairRow, ...]:
        """Both prompts side by side. Re-tuned results show only once they have been judged."""
        this, runs = sitting.comparison, self.settings().runs
        other = CANDIDATE if this.name.startswith(RETUNED) else RETUNED
        judged = {e["results"] for e in sitting.history.judgements(RETUNED, None)}
        if not self.candidate_in_place(other) or (other == RETUNED and not judged):
            return ()
        if not this.paired:
            return ()
        that = self._compared(this.baseline, other, runs[other])
        if other == CANDIDATE:
            return fair_rows(that, this)
        known = digest_results(that, sitting.snapshot.table["key"], ()).results in judged
        return fair_rows(this, that) if known else ()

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
        read = partial(read_run, location, baseline.settings.reading, folder=self.folder)
        return _open_candidate(baseline, name, read, self.progress)
