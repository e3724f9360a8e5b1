"""The door. In a study, only this module opens a candidate's file, and only after the freeze."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from requal_tui import text
from requal_tui.compare.baseline import Baseline, build_baseline
from requal_tui.compare.comparison import Comparison, compare
from requal_tui.compare.weights import Weights
from requal_tui.config.gate_file import Edits, Gate, edit_gate, read_gate
from requal_tui.config.outputs import guard_output
from requal_tui.config.settings import (
    CANDIDATE,
    INCUMBENT,
    ITEMS,
    RETUNED,
    Settings,
    read_settings,
)
from requal_tui.errors import BadInputError, RefusedError, RequalError, suggest
from requal_tui.files import replacing
from requal_tui.gate.criteria import Criterion, expand
from requal_tui.gate.fair import HOLDOUT, fair_rows
from requal_tui.gate.fingerprints import Snapshot, encode_marks, marks, take_snapshot
from requal_tui.gate.history import AFTER_RESULTS, IN_PLACE, SEALED, Act, Event, History
from requal_tui.gate.judge import require_substance
from requal_tui.gate.ledger import Entry, OvertakenError, append, read_ledger
from requal_tui.gate.looks import digest_results
from requal_tui.gate.pins import (
    Flip,
    ItemChange,
    incumbent_changes,
    pinned_settings,
    setting_changes,
)
from requal_tui.gate.result import FairRow, Result
from requal_tui.gate.sitting import Sitting, shares_at_freeze
from requal_tui.gate.verdicts import Verdict
from requal_tui.requirements import Requirement, load_requirements
from requal_tui.runs.load import models_in, read_items, read_run, run_files
from requal_tui.runs.locations import relative_location, would_name

T = TypeVar("T")
Progress = Callable[[str], None]
"""Told of each step before it starts. It may raise, to cancel."""


def _silent(step: str) -> None:
    pass


def load_baseline(
    settings: Settings, *, trust: bool = False, progress: Progress = _silent
) -> Baseline:
    folder, reading = settings.folder, settings.reading
    requirements = _requirements(settings, trust=trust)
    progress("Reading the incumbent")
    run = read_run(settings.runs[INCUMBENT], reading, folder=folder)
    listed = None
    if ITEMS in settings.runs:
        progress("Reading the items")
        listed = read_items(settings.runs[ITEMS], reading, folder=folder)
    progress("Scoring the incumbent")
    return build_baseline(settings, run, listed, requirements)


def compare_runs(
    settings: Settings, *, trust: bool = False, progress: Progress = _silent
) -> Result:
    """Two runs with no study, and so no gate. One file will do if it holds exactly two models."""
    notes: tuple[str, ...] = ()
    if CANDIDATE not in settings.runs:
        progress("Finding the models")
        settings = _both_models(settings)
        notes = ("The file's first model is taken as the incumbent; FILE::MODEL picks each side.",)
    baseline = load_baseline(settings, trust=trust, progress=progress)
    comparison = _open_candidate(baseline, CANDIDATE, settings.runs[CANDIDATE], progress)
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


def _requirements(settings: Settings, *, trust: bool) -> tuple[Requirement, ...]:
    path = settings.requirements.path
    return load_requirements(
        settings.requirements.tables, folder=path.parent, source=str(path), trust=trust
    )


def _open_candidate(baseline: Baseline, name: str, location: str, progress: Progress) -> Comparison:
    progress("Reading the candidate")
    run = read_run(location, baseline.settings.reading, folder=baseline.settings.folder)
    progress("Scoring the candidate")
    return compare(baseline, run, name)


@dataclass(frozen=True, slots=True)
class Signed:
    """What came of an amendment, merge, acceptance or reveal."""

    event: Event
    flips: tuple[Flip, ...] = ()
    result: Result | None = None
    """The results last judged, as they stand now; None if judging would spend a look."""


class Study:
    """A study's folder. Each call reads its files as they are then; only scoring is remembered."""

    def __init__(self, folder: Path, *, trust: bool = False, progress: Progress = _silent) -> None:
        self.folder = folder
        self.trust = trust
        self.progress = progress
        self._last_scored: tuple[object, Baseline, Snapshot] | None = None

    def history(self) -> History:
        return History(read_ledger(self.folder))

    def settings(self) -> Settings:
        settings, history = read_settings(self.folder), self.history()
        if settings.by is None and history.frozen:
            # Added items must not change which fields requal picked.
            return replace(settings, by=tuple(history.pins["slices"]["by"]))
        return settings

    def gate(self) -> Gate:
        return read_gate(self.folder)

    def baseline(self) -> Baseline:
        """The items and the incumbent. Safe before the freeze."""
        history = self.history()
        return replace(self._scored()[0].merged(history.merges), revealed=history.revealed)

    def criteria(self) -> tuple[Criterion, ...]:
        return expand(self.gate(), self.baseline())

    def shares(self) -> Weights:
        """The weights that keep the whole set at its frozen shares."""
        history = self.history()
        if not history.frozen:
            return Weights()
        return shares_at_freeze(self.baseline(), history, self._scored()[1])

    def candidate_in_place(self, name: str | None = None) -> bool:
        """Whether a file is there, for the named candidate or for any. It is not opened."""
        settings = self.settings()
        names = settings.candidates if name is None else {name} & set(settings.candidates)
        return any(run_files(settings.runs[each], folder=self.folder) for each in names)

    def changes(self) -> list[str]:
        """How the study differs from what the ledger pins; empty before the freeze."""
        history = self.history()
        if not history.frozen:
            return []
        return self._setting_changes(history) or [str(c) for c in self._item_changes(history)]

    def require_unchanged(self) -> History:
        history = self.history()
        if not history.frozen:
            self.settings()
            raise RefusedError(
                f"{self.folder}: the gate is not frozen, so the candidate stays sealed; "
                "run `requal freeze --signer NAME` first"
            )
        if changes := self.changes():
            shown = "".join(f"\n  {change}" for change in changes[:10])
            more = f"\n  and {len(changes) - 10} more" if len(changes) > 10 else ""
            raise RefusedError(
                f"{self.folder}: changed since the freeze; restore it, or run "
                f"`requal amend --signer NAME --reason TEXT`{shown}{more}"
            )
        return history

    def edit_gate(self, edits: Edits) -> None:
        """Write new limits. After the freeze they count only once they are amended in."""
        expand(self.gate().edited(edits), self.baseline())
        edit_gate(self.folder, edits)

    def mark_results_seen(self) -> None:
        self._retrying(lambda: self._append(self.history(), Act.SEEN, {}))

    def freeze(self, signer: str) -> Event:
        def attempt() -> Event:
            history = self.history()
            if history.frozen:
                raise RefusedError(
                    f"{self.folder}: already frozen; a change to the gate takes `requal amend`"
                )
            circumstance = IN_PLACE if self.candidate_in_place() else SEALED
            if history.of(Act.SEEN):
                circumstance = AFTER_RESULTS
            fields = {**_signature(signer), "circumstance": circumstance, **self._seal()}
            return self._append(history, Act.FREEZE, fields)

        return self._retrying(attempt)

    def check(self, candidate: str | None = None, *, dry_run: bool = False) -> Result:
        """Judge a candidate: a name in [runs], or a file."""
        return self._retrying(lambda: self._conclude(self._sit(candidate), dry_run=dry_run))

    def last_judged(self) -> Result | None:
        """The results last judged, if they are still in place. Nothing is recorded or spent."""
        if not self.history().of(Act.JUDGED) or self.changes():
            return None
        try:
            sitting = self._sit_last()
        except RequalError:
            return None
        return sitting.result(sitting.history, (), dry_run=False) if sitting.recorded else None

    def amend(self, signer: str, reason: str) -> Signed:
        """Take the study as it is now as the gate in force."""
        signed = _signature(signer, reason)

        def attempt() -> tuple[Event, tuple[Flip, ...]]:
            history = self.history()
            if not history.frozen:
                raise RefusedError(
                    f"{self.folder}: not frozen yet; edit the gate freely, then freeze"
                )
            items = self._item_changes(history)
            changes = [*self._setting_changes(history), *(change.summary for change in items)]
            if not changes:
                raise BadInputError(
                    f"{self.folder}: nothing has changed since the gate was last signed; "
                    "edit the study first, then amend"
                )
            fields = {**signed, "changes": changes, "candidate_in_place": self.candidate_in_place()}
            flips = tuple(flip for change in items for flip in change.flips)
            return self._append(history, Act.AMEND, {**fields, **self._seal()}), flips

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
        signed = _signature(signer, reason)

        def attempt() -> Event:
            history = self.require_unchanged()
            pieces = list(dict.fromkeys(map(self.baseline().slicing.find, names)))
            if len(pieces) < 2 or len({piece.axis for piece in pieces}) > 1:
                raise BadInputError("a merge takes two or more different slices of one axis")
            return self._append(
                history, Act.MERGE, signed | {"slices": [p.qualified for p in pieces]}
            )

        return self._rejudged(self._retrying(attempt), ())

    def accept(self, name: str, signer: str, reason: str, candidate: str | None = None) -> Signed:
        """Sign for one inconclusive criterion, for these results only."""
        signed = _signature(signer, reason)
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
                raise RefusedError("without a holdout, a re-tuned run cannot pass")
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
        signed = _signature(signer, reason)

        def attempt() -> Event:
            history = self.require_unchanged()
            if self.settings().holdout is None or history.revealed:
                cause = "it is already revealed" if history.revealed else "it has no [holdout]"
                raise BadInputError(f"{self.folder}: nothing to reveal: {cause}")
            return self._append(history, Act.REVEAL, signed)

        return Signed(self._retrying(attempt))

    def qualified(self, candidate: str | None = None) -> Result:
        """Results that the ledger has judged: by default the last to pass. No look is spent."""
        judged = self.require_unchanged().of(Act.JUDGED)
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
        return sitting.result(sitting.history, (), dry_run=False)

    def guard_outputs(self, outputs: Sequence[Path], candidate: str | None = None) -> None:
        """Refuse any that is, or would become, a file that this study reads."""
        settings = self.settings()
        judged = (entry["location"] for entry in self.history().of(Act.JUDGED))
        given = [self._resolve(candidate)[1]] if candidate else []
        locations = {*settings.runs.values(), *judged, *given}
        inputs = [path for r in _requirements(settings, trust=self.trust) for path in r.files]
        inputs += [path for each in locations for path in run_files(each, folder=self.folder)]
        for output in outputs:
            guard_output(output, inputs)
            if any(would_name(each, output, folder=self.folder) for each in locations):
                raise BadInputError(f"{output}: the study would read it as a run; write elsewhere")

    def _sit(self, candidate: str | None) -> Sitting:
        history = self.require_unchanged()
        name, location = self._resolve(candidate)
        comparison = self._compared(name, location)
        files, snapshot = run_files(location, folder=self.folder), self._scored()[1]
        self.progress("Judging")
        results = digest_results(comparison, snapshot.table["key"], files)
        return Sitting(comparison, self.gate(), history, snapshot, results, location)

    def _sit_last(self) -> Sitting:
        return self._sit(self._candidate_of(self.history().of(Act.JUDGED)[-1]))

    def _candidate_of(self, judged: Entry) -> str:
        named = self.settings().runs.get(judged["candidate"]) == judged["location"]
        return str(judged["candidate"] if named else self.folder / judged["location"])

    def _conclude(self, sitting: Sitting, *, dry_run: bool = False) -> Result:
        entry = sitting.entry()  # refuses a look too many, in a dry run too
        if not (dry_run or sitting.recorded):
            self._append(sitting.history, Act.JUDGED, entry)
        return sitting.result(self.history(), self._fair(sitting), dry_run=dry_run)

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
        if other == CANDIDATE:
            return fair_rows(self._compared(other, runs[other]), this)
        retuned = self._compared(other, runs[other])
        known = digest_results(retuned, sitting.snapshot.table["key"], ()).results in judged
        return fair_rows(this, retuned) if known else ()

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

    def _compared(self, name: str, location: str) -> Comparison:
        baseline = self.baseline()
        if name.startswith(RETUNED) and baseline.settings.holdout:
            baseline = replace(baseline, on_holdout=True)
        if not run_files(location, folder=self.folder):
            raise BadInputError(
                f"{self.folder / location}: no such file; the {name}'s results go there"
            )
        return _open_candidate(baseline, name, location, self.progress)

    def _scored(self) -> tuple[Baseline, Snapshot]:
        """The baseline, scored again only when its settings or files have changed."""
        settings = self.settings()
        pins = [requirement.pin() for requirement in _requirements(settings, trust=self.trust)]
        locations = (settings.runs[name] for name in (INCUMBENT, ITEMS) if name in settings.runs)
        files = [path for each in locations for path in run_files(each, folder=self.folder)]
        stamps = [
            (path, (s := path.stat()).st_mtime_ns, s.st_ctime_ns, s.st_size) for path in files
        ]
        key = (settings, pins, stamps, self.trust)
        if self._last_scored is None or self._last_scored[0] != key:
            baseline = load_baseline(settings, trust=self.trust, progress=self.progress)
            self._last_scored = key, baseline, take_snapshot(baseline)
        return self._last_scored[1:]

    def _setting_changes(self, history: History) -> list[str]:
        settings = self.settings()
        current = pinned_settings(settings, self.gate(), _requirements(settings, trust=self.trust))
        return setting_changes(history.pins, current)

    def _item_changes(self, history: History) -> list[ItemChange]:
        baseline, snapshot = self.baseline(), self._scored()[1]
        return incumbent_changes(history, baseline, snapshot)

    def _seal(self) -> Entry:
        """What a freeze or an amendment pins."""
        gate, baseline, snapshot = self.gate(), self.baseline(), self._scored()[1]
        require_substance(gate, expand(gate, baseline))
        declared = _requirements(baseline.settings, trust=self.trust)
        scores = marks(baseline.incumbent, baseline.rubric.names, snapshot.table["key"])
        return {
            "settings": pinned_settings(baseline.settings, gate, declared),
            "incumbent_model": baseline.incumbent.run.model,
            "items": snapshot.encode(),
            "marks": {INCUMBENT: encode_marks(scores)},
        }

    def _append(self, history: History, act: Act, fields: Entry) -> Event:
        return History(append(self.folder, history.entries, act, fields)).events[-1]

    def _retrying(self, attempt: Callable[[], T]) -> T:
        while True:
            try:
                return attempt()
            except OvertakenError:
                continue


def _signature(signer: str, reason: str | None = None) -> dict[str, object]:
    fields = {"signer": signer} if reason is None else {"signer": signer, "reason": reason}
    for name, value in fields.items():
        if not value.strip():
            raise BadInputError(f"the {name} cannot be blank")
    return {name: text.one_line(value.strip()) for name, value in fields.items()}
