"""A study's settings, incumbent and freeze. Nothing here opens a candidate's file."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from requal_tui import text
from requal_tui.comparison import Baseline
from requal_tui.config import (
    INCUMBENT,
    ITEMS,
    Edits,
    Gate,
    Settings,
    edit_gate,
    read_gate,
    read_settings,
)
from requal_tui.doubts import ask
from requal_tui.errors import (
    BadInputError,
    EncodingError,
    RefusedError,
    RequalError,
    SparseSheetError,
    typed,
)
from requal_tui.files import replacing
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import expand, require_substance
from requal_tui.ledger.chain import append, read_ledger, retrying
from requal_tui.ledger.entries import READING, Entry, Freeze, Marks, Merge, Seal, Seen
from requal_tui.ledger.fingerprints import Snapshot, encode_marks, take_snapshot
from requal_tui.ledger.frozen_settings import (
    incumbent_changes,
    pinned_settings,
    setting_changes,
)
from requal_tui.ledger.history import AFTER_RESULTS, IN_PLACE, SEALED, History
from requal_tui.progress import Progress, silent
from requal_tui.requirements import Requirement
from requal_tui.runs import run_files, stamps
from requal_tui.runs.frame import Run
from requal_tui.study.suite import Suite, requirements_of

T = TypeVar("T")


def read_as_pinned(
    read: Callable[[Settings], T], settings: Settings, history: History, holds: Callable[[T], bool]
) -> T:
    """Return what `read` gives. A file that is now refused is read as the release that froze the
    study read it, provided that the result `holds` what the ledger pins.
    """
    try:
        return read(settings)
    except (EncodingError, SparseSheetError):
        for changes in history.earlier_readings:
            with suppress(RequalError):
                found = read(replace(settings, reading=replace(settings.reading, **changes)))
                if holds(found):
                    return found
        raise


class VerifiedStudy(Frozen):
    """A study that matched its ledger, held in memory so that later edits cannot affect it."""

    history: History
    settings: Settings
    """As they are written. The baseline's may have an earlier release's reading."""
    gate: Gate
    baseline: Baseline
    snapshot: Snapshot
    reread: bool
    """The incumbent differs from pins that were made under an earlier reading."""


class ChangedError(RefusedError):
    """The study is not as its ledger pins it."""

    def __init__(self, folder: Path, changes: Sequence[object]) -> None:
        self.changes = [*map(str, changes)]
        remedy = typed("run `requal amend --signer NAME --reason TEXT`", "sign the change on Gate")
        lines = [f"{folder}: changed since the freeze; restore it, or {remedy}", *self.changes[:10]]
        if changes[10:]:
            lines.append(f"and {len(changes) - 10} more")
        super().__init__("\n  ".join(lines))


class StudyFolder:
    """Each call reads the files as they are then; only scoring is remembered."""

    def __init__(self, folder: Path, *, trust: bool = False, progress: Progress = silent) -> None:
        self.folder = folder
        self.trust = trust
        self.progress = progress
        self._last_scored: tuple[object, Baseline] | None = None

    def history(self) -> History:
        return History(read_ledger(self.folder))

    def settings(self) -> Settings:
        """Return requal.toml, with what the freeze settled that it leaves open."""
        settings, history = read_settings(self.folder), self.history()
        pinned = history.signed.settings if history.frozen else {}
        if settings.by is None and pinned:
            # Added items must not change which fields requal picked.
            by, picked = (tuple(pinned["slices"].get(key, ())) for key in ("by", "picked"))
            settings = replace(settings, by=by, picked=picked)
        drawn_by_id = "holdout" in pinned and "by_input" not in pinned["holdout"]
        if settings.holdout and (drawn_by_id or settings.reading.independent):
            settings = replace(settings, holdout=replace(settings.holdout, by_input=None))
        return settings

    def gate(self) -> Gate:
        return read_gate(self.folder)

    def baseline(self, incumbent: Run | None = None) -> Baseline:
        """Return the items and the incumbent, scored. No candidate is opened.

        `incumbent` is its run, if the caller has just read it as the study would.
        """
        settings = self.settings()
        declared = requirements_of(settings, trust=self.trust)
        return self._scored(self.history(), settings, declared, incumbent)

    def _scored(
        self,
        history: History,
        settings: Settings,
        declared: Sequence[Requirement],
        old: Run | None = None,
    ) -> Baseline:
        """Return the baseline, which is scored again only when its settings or files change."""
        files = [
            stamps(settings.runs.get(name, ""), folder=self.folder) for name in (INCUMBENT, ITEMS)
        ]
        key = (settings, [requirement.pinned for requirement in declared], files)
        if self._last_scored is None or self._last_scored[0] != key:
            with self.discreet():
                baseline = read_as_pinned(
                    lambda tried: Suite.read(tried, declared, self.progress, old).baseline,
                    settings,
                    history,
                    lambda found: take_snapshot(found).holds(history.snapshot),
                )
            self._last_scored = key, baseline
        merges = [entry.slices for entry in history.each(Merge)]
        with suppress(RequalError):  # a broken gate must not keep the items from being shown
            merges = self.gate().pools + merges
        return replace(self._last_scored[1].merged(merges), revealed=history.revealed)

    def candidate_in_place(self, name: str | None = None) -> bool:
        """Return whether a file is there, for the named candidate or for any. It is not opened."""
        settings = read_settings(self.folder)
        names = settings.candidates if name is None else {name} & set(settings.candidates)
        return any(run_files(settings.runs[each], folder=self.folder) for each in names)

    def changes(self) -> list[str]:
        """Return how the study differs from what the ledger pins; nothing before the freeze."""
        try:
            if self.history().frozen:
                self.require_unchanged()
        except ChangedError as error:
            return error.changes
        return []

    def require_unchanged(self) -> VerifiedStudy:
        """Return the study. Raises RefusedError unless it is frozen and matches its ledger."""
        history, settings = self.history(), self.settings()
        if not history.frozen:
            folder = shlex.quote(str(self.folder))
            way = typed(f"run `requal freeze {folder} --signer NAME`", "freeze it")
            raise RefusedError(
                f"{self.folder}: the gate is not frozen, so the candidate stays sealed; {way} first"
            )
        # Settings come first: changed ones may leave the incumbent unreadable.
        gate, declared = self.gate(), requirements_of(settings, trust=self.trust)
        if changes := [*setting_changes(history, pinned_settings(settings, gate, declared))]:
            raise ChangedError(self.folder, changes)
        baseline = self._scored(history, settings, declared)
        snapshot = take_snapshot(baseline, history.snapshot)
        items = [*incumbent_changes(history, baseline, snapshot)]
        if items and not history.last_pinning.read_by_earlier_release:
            raise ChangedError(self.folder, items)
        return VerifiedStudy(history, settings, gate, baseline, snapshot, bool(items))

    @contextmanager
    def discreet(self) -> Iterator[None]:
        """Until the holdout is revealed, errors quote no values: any may be a held-out item's."""
        try:
            yield
        except RequalError as error:
            history = self.history()
            pinned = history.frozen and "holdout" in history.signed.settings
            if history.revealed or not (pinned or self.settings().holdout):
                raise
            raise error.without_values() from None

    def edit_gate(self, edits: Edits) -> None:
        """Write new limits. After the freeze they count only once they are amended in."""
        expand(self.gate().edited(edits), self.baseline())
        edit_gate(self.folder, edits)

    @retrying
    def record(self, entry: Entry) -> None:
        """Add an entry that does not depend on those before it."""
        self._append(self.history(), entry)

    @retrying
    def freeze(self, signer: str) -> Entry:
        """Pin the study, and return the ledger's entry. Raises RefusedError if it is frozen."""
        history = self.history()
        if history.frozen:
            raise RefusedError(
                f"{self.folder}: already frozen; a change to the gate takes "
                + typed("`requal amend`", "an amendment")
            )
        circumstance = IN_PLACE if self.candidate_in_place() else SEALED
        if history.each(Seen):
            circumstance = AFTER_RESULTS
        signed, study = signature(signer), self._as_it_is(history)
        fields, declared = signed | seal_of(study), study.settings.candidates
        return self._append(
            history, Freeze(circumstance=circumstance, candidates=declared, **fields)
        )

    def _as_it_is(self, history: History) -> VerifiedStudy:
        """Return the study as its files now have it, unchecked, so that it can be signed."""
        baseline = self.baseline()
        ask(baseline.doubts)
        return VerifiedStudy(
            history, self.settings(), self.gate(), baseline, take_snapshot(baseline), False
        )

    @contextmanager
    def put_back_unless_signed(self, path: Path) -> Iterator[None]:
        """If the block raises before it has signed an amendment, restore a file that it edits."""
        before, signed = path.read_bytes(), self.history().each(Seal)
        try:
            yield
        except BaseException:
            if path.read_bytes() != before and self.history().each(Seal) == signed:
                with replacing(path) as file:
                    file.write(before)
            raise

    def _append(self, history: History, entry: Entry) -> Entry:
        return append(self.folder, history.entries, entry)[-1]


def signature(signer: str, reason: str | None = None) -> dict[str, Any]:
    """Return an entry's `signer` and any `reason`. Raises BadInputError if either is blank."""
    fields = {"signer": signer} if reason is None else {"signer": signer, "reason": reason}
    for name, value in fields.items():
        if not value.strip():
            raise BadInputError(f"the {name} cannot be blank")
        fields[name] = text.one_line(value.strip())
    return fields


def seal_of(study: VerifiedStudy) -> dict[str, Any]:
    """Return the fields of a `Seal`. Raises BadInputError for a gate that has nothing to show."""
    gate, baseline, snapshot = study.gate, study.baseline, study.snapshot
    require_substance(gate, expand(gate, baseline))
    declared = baseline.rubric.declared if baseline.settings.requirements.tables else ()
    return {
        "settings": pinned_settings(baseline.settings, gate, declared),
        "reading": READING,
        "incumbent_model": baseline.incumbent.run.model,
        "items": snapshot.encode(),
        "marks": Marks(encode_marks(snapshot.marks(baseline.incumbent, baseline.rubric.names))),
    }
