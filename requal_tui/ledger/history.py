"""What a study's ledger says: the gate in force, the looks spent, and who signed for what."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from requal_tui import text
from requal_tui.config import CANDIDATE, RETUNED
from requal_tui.frozen import Frozen
from requal_tui.gate import Criterion, Verdict
from requal_tui.ledger.chain import digest
from requal_tui.ledger.entries import (
    READING,
    Accepted,
    Amendment,
    Begun,
    BothMarks,
    Entry,
    Freeze,
    Judged,
    Merge,
    Reveal,
    Seal,
)
from requal_tui.ledger.fingerprints import Snapshot

E = TypeVar("E", bound=Entry)
Look = Judged | Begun
SEALED = "frozen with no candidate file in place"
IN_PLACE = "frozen with the candidate's file in place"
AFTER_RESULTS = "set after results were seen"


class History(Frozen):
    entries: tuple[Entry, ...]

    def each(self, *kinds: type[E]) -> list[E]:
        """Return the entries of these kinds, in order."""
        return [entry for entry in self.entries if isinstance(entry, kinds)]

    @property
    def judged(self) -> list[Judged]:
        return self.each(Judged)

    @property
    def frozen(self) -> bool:
        return bool(self.each(Freeze))

    @property
    def freeze(self) -> Freeze:
        return self.each(Freeze)[0]

    @property
    def amendments(self) -> list[Entry]:
        """The amendments and the merges."""
        return self.each(Amendment, Merge)

    @property
    def revealed(self) -> bool:
        return bool(self.each(Reveal))

    @property
    def signed(self) -> Seal:
        """The freeze or amendment that is in force."""
        return self.each(Seal)[-1]

    @property
    def earlier_readings(self) -> list[dict[str, Any]]:
        """Changes to a `Reading` that let in files which the release that froze the study took."""
        frozen_under = self.freeze.reading if self.frozen else READING
        code_pages = ("cp1252", "cp1250", "cp1251") if frozen_under == 1 else ()
        guesses: list[dict[str, Any]] = [{"encoding": name} for name in code_pages]
        return [*guesses, {"sparse_sheets": True}] if frozen_under < READING else []

    @property
    def last_pinning(self) -> Seal | Judged:
        """The last entry that holds the incumbent's marks."""
        return next(e for e in reversed(self.entries) if isinstance(e, Seal | Judged))

    @property
    def reread(self) -> bool:
        """Whether a judgement since the gate was last signed met a corrected reading."""
        return any(entry.reread for entry in self.since(self.signed).judged)

    @property
    def seal(self) -> str:
        """Names the gate in force: the digest of the last entry that shaped it."""
        return self.each(Freeze, Amendment, Merge)[-1].digest

    def before(self, entry: Entry) -> "History":
        """Return the history up to an entry, without it."""
        return History(self.entries[: self.entries.index(entry)])

    def since(self, entry: Entry) -> "History":
        """Return the history after an entry."""
        return History(self.entries[self.entries.index(entry) + 1 :])

    def snapshot_at(self, entry: Entry) -> Snapshot:
        """Return the items as they stood at an entry, which has them only if they changed."""
        back = self.entries[self.entries.index(entry) :: -1]
        return Snapshot.decode(next(e.items for e in back if e.items))

    @cached_property
    def snapshot(self) -> Snapshot:
        """The items pinned so far: those frozen, and those added and judged since."""
        return self.snapshot_at(self.entries[-1])

    def judgements(self, name: str, model: str | None) -> list[Judged]:
        """Return one candidate's judgements. With no `model`, any under that name."""
        return [entry for entry in self.judged if _is_of(entry, name, model)]

    def looks_of(self, name: str, model: str | None) -> list[Look]:
        """Return one candidate's judgements, and the runs that were begun for it."""
        return [e for e in self.entries if isinstance(e, Look) and _is_of(e, name, model)]

    def awaiting(self, name: str) -> Begun | None:
        """Return the run that was last begun under a name, if nothing was judged there since."""
        last = self.looks_of(name, None)[-1:]
        return last[0] if last and isinstance(last[0], Begun) else None

    @cached_property
    def looks_spent(self) -> list[Look]:
        """The first entry of each look. The rest judged it, judged it again or filled its gaps."""
        first: list[Look] = []
        for entry in (each for each in self.entries if isinstance(each, Look)):
            if not any(
                e.look == entry.look and _is_of(e, entry.candidate, entry.model) for e in first
            ):
                first.append(entry)
        return first

    def acceptances(self, name: str, results: str) -> list[Accepted]:
        """Return the signatures that stand: those made for these results, as they are scored now.

        What a built-in criterion covers depends on the whole gate, so any amendment ends its own.
        """
        return [
            e
            for e in self.each(Accepted)
            if (e.candidate, e.scored) == (name, results)
            and (e.limit is not None or not self.since(e).amendments)
        ]

    def verdict_of(self, entry: Judged, criteria: Iterable[Criterion]) -> Verdict:
        """Return an entry's verdict. An earlier release did not record that a signature gave a
        pass, so that is worked out.
        """
        if entry.verdict is not Verdict.INCONCLUSIVE or not entry.read_by_earlier_release:
            return entry.verdict
        own = entry.format, entry.candidate, scoring_of(entry.results, entry.marks)
        signed = {
            e.criterion for e in self.each(Accepted) if (e.format, e.candidate, e.scored) == own
        }
        waived = signed | {each.name for each in criteria if each.alarm_only}
        return (
            Verdict.PASS if signed and waived.issuperset(unmet(entry.criteria)) else entry.verdict
        )

    def failures(self, name: str, model: str | None, results: str) -> list[Judged]:
        """Return each look that gave this model a FAIL, under any name or prompt."""
        own = self.judgements(name, model)
        own += self.judgements(CANDIDATE, model) if name.startswith(RETUNED) else []
        models = {model, *(e.model for e in self.judged if e.results == results)} - {None}
        own += [e for e in self.judged if e.results == results or e.model in models]
        failed = {(e.candidate, e.look): e for e in own if e.verdict is Verdict.FAIL}
        return list(failed.values())

    def original_verdict(self, name: str, model: str | None) -> Verdict | None:
        """Return the verdict that stood when the gate was first amended with results in view.

        A candidate that was first judged later inherits it: its gate was shaped by those results.
        """
        amendments = [self.before(entry) for entry in self.amendments]
        own = (earlier.judgements(name, model) for earlier in amendments)
        others = (earlier.judged for earlier in amendments)
        judged = next(filter(None, own), None) or next(filter(None, others), None)
        return judged[-1].verdict if judged else None


def _is_of(entry: Look, name: str, model: str | None) -> bool:
    """Whether an entry is this candidate's. A run that names no model may be any model's."""
    is_model = not model or text.fold(entry.model or model) == text.fold(model)
    return entry.candidate == name and is_model


def scoring_of(results: str, marks: BothMarks) -> str:
    """Return a digest of results as they are scored, which is what an acceptance holds for."""
    return digest([results, msgspec.to_builtins(marks)])


def unmet(verdicts: Mapping[str, str]) -> dict[str, str]:
    """Return the criteria that did not pass, with their verdicts."""
    return {name: verdict for name, verdict in verdicts.items() if verdict != Verdict.PASS}
