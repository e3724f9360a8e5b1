"""A study's commands, as methods."""

import csv
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self, Unpack, cast

from requal_tui import text
from requal_tui.api.candidates import Lineup, lineup_receipt, wrapped, write_reports
from requal_tui.api.results import Receipt, Result
from requal_tui.api.review import Review
from requal_tui.api.runs import Keywords, settings_of
from requal_tui.candidates import lineup as lineups
from requal_tui.candidates.naming import named
from requal_tui.config.options import FilePath, Texts
from requal_tui.config.reviewing import ReviewOptions
from requal_tui.errors import BadInputError
from requal_tui.gate.verdicts import Ruling
from requal_tui.planning.forecast.forecast import forecast
from requal_tui.report.documents import ledger
from requal_tui.report.documents.forecast import forecast_lines
from requal_tui.report.documents.formats import renderer_for
from requal_tui.report.json.forecast import forecast_json
from requal_tui.report.json.ledger import all_accepted_json, event_json, signed_json, verdicts_json
from requal_tui.report.outline import outline
from requal_tui.report.render.terminal import Page
from requal_tui.report.wording.record import DRY_RUN
from requal_tui.result import Signed
from requal_tui.review.labels import LabelsFile
from requal_tui.runs import InMemory
from requal_tui.study import study as engine
from requal_tui.study.scaffold import create_study

IN_FILES = "a study pins files, so that its verdict can be checked; save the rows and give the path"


class Study:
    """A study's folder. Each method does what the command of its name does."""

    def __init__(self, folder: FilePath = ".", *, trust: bool = False) -> None:
        self.folder = Path(folder)
        self._study = engine.Study(self.folder, trust=trust)

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    @classmethod
    def create(
        cls,
        folder: FilePath,
        incumbent: FilePath,
        candidate: FilePath | Sequence[FilePath] | None = None,
        *,
        tolerate: float | str | None = None,
        suggest: bool = False,
        trust: bool = False,
        **options: Unpack[Keywords],
    ) -> Self:
        """Write requal.toml and a draft gate, as `requal init` does. Nothing is overwritten."""
        one, several = (None, candidate) if isinstance(candidate, list | tuple) else (candidate, ())
        if several and not all(isinstance(each, str | os.PathLike) for each in several):
            raise BadInputError(f"candidate: {IN_FILES}")
        settings = settings_of(incumbent, cast("FilePath | None", one), options)
        if several:
            runs = {**settings.runs, **named([os.fspath(each) for each in several])}
            settings = replace(settings, runs=runs)
        for name, location in settings.runs.items():
            if isinstance(location, InMemory):
                raise BadInputError(f"{name}: {IN_FILES}")
        answer = None if tolerate is None else str(tolerate)
        create_study(Path(folder), settings, trust=trust, tolerate=answer, suggest=suggest)
        return cls(folder, trust=trust)

    def forecast(self) -> Receipt:
        """The chance that an equally good model passes the gate, as `requal init` prints it."""
        found = forecast(self._study.baseline(), self._study.gate())
        return Receipt({"forecast": forecast_json(found)}, forecast_lines(found, Page()))

    def freeze(self, *, signer: str) -> Receipt:
        """Pin the gate, the requirements, the items and the incumbent's results."""
        study = self._study
        warned = () if study.history().frozen else forecast(study.baseline(), study.gate()).warnings
        event = study.freeze(signer)
        lines = [*(f"Warning: {warning}" for warning in warned), f"Gate {event}."]
        return Receipt({"entry": event_json(event), "warnings": warned}, lines)

    def check(
        self,
        candidate: FilePath | None = None,
        *,
        dry_run: bool = False,
        all_candidates: bool = False,
        labels: FilePath | None = None,
        random_labels: bool = False,
    ) -> Result | Lineup:
        """Judge a name in [runs], a file, or all. New results spend a look, except in a dry run."""
        given = LabelsFile.given(labels, random=random_labels)
        return wrapped(
            self._study.check(
                _named(candidate), every=all_candidates, dry_run=dry_run, labels=given
            )
        )

    def review(
        self,
        candidate: FilePath | None = None,
        *,
        prefer: bool | None = None,
        slice: str | None = None,
        reviewer: str | None = None,
    ) -> Review:
        """Blind pairs of the candidate's results, with the labels kept in requal.labels."""
        asked = ReviewOptions(prefer=prefer, slice=slice, reviewer=reviewer)
        return Review.of(self._study, asked, _named(candidate))

    def amend(self, *, signer: str, reason: str) -> Receipt:
        """Take the study's files, as they are now, as the gate in force."""
        return _receipt(self._study.amend(signer, reason))

    def accept(
        self, criterion: str, *, signer: str, reason: str, candidate: FilePath | None = None
    ) -> Receipt:
        """Sign for one inconclusive criterion, for these results only."""
        return _receipt(self._study.accept(criterion, signer, reason, _named(candidate))[0])

    def accept_all_open(
        self,
        *,
        signer: str,
        reason: str,
        candidate: FilePath | None = None,
        confirm: Callable[[Sequence[str]], bool] | None = None,
    ) -> Receipt:
        """Sign for all that holds the gate open. A gate that fails is refused.

        The list goes to `confirm`, which may decline it, or else into the receipt's lines.
        """
        listed: list[str] = []

        def agrees(rulings: Sequence[Ruling]) -> bool:
            listed[:] = ledger.open_sentences(rulings)
            return confirm is None or confirm(listed)

        accepted = self._study.accept(None, signer, reason, _named(candidate), agrees)
        lines = [*([] if confirm else listed), *ledger.all_accepted_sentences(accepted)]
        return Receipt(all_accepted_json(accepted), lines, accepted[-1].result)

    def merge(self, slices: Texts, *, signer: str, reason: str) -> Receipt:
        """Judge slices of one axis as one from now on. A string separates them with commas."""
        if isinstance(slices, str):
            slices = next(csv.reader([text.one_line(slices)], skipinitialspace=True), [])
        return _receipt(self._study.merge(slices, signer, reason))

    def reveal(self, *, signer: str, reason: str) -> Receipt:
        """Open the holdout's items to lists and exports."""
        return _receipt(self._study.reveal(signer, reason))

    def log(self) -> Receipt:
        """The ledger, verified."""
        self._study.settings()  # refuses a folder that is no study
        events = self._study.history().events
        return Receipt({"entries": list(map(event_json, events))}, ledger.log_sentences(events))

    def report(
        self,
        output: FilePath | Sequence[FilePath],
        *,
        candidate: FilePath | None = None,
        dry_run: bool = False,
        include_text: bool = False,
        all_candidates: bool = False,
    ) -> Receipt:
        """Judge as `check` does, and write the document to each .md, .html, .json or .xml file."""
        study, name = self._study, _named(candidate)
        paths = list(map(Path, [output] if isinstance(output, str | os.PathLike) else output))
        for path in paths:
            renderer_for(path)  # a mistyped name spends no look
        study.guard_outputs(paths, name)
        found = study.check(name, every=all_candidates, dry_run=dry_run)
        write_reports(found, paths, quote=include_text)
        done = {"dry_run": dry_run, "written": list(map(str, paths))}
        wrote = [f"Wrote {path}." for path in paths]
        if isinstance(found, lineups.Lineup):
            return lineup_receipt(found, done, wrote)
        found = replace(found, quotes=include_text)
        said = outline(found)
        lines = [said.verdict_line, said.headline, *wrote, *([DRY_RUN] if dry_run else [])]
        return Receipt(verdicts_json(found) | done, lines, found)


def _named(candidate: FilePath | None) -> str | None:
    if not isinstance(candidate, str | os.PathLike | None):
        raise BadInputError(f"candidate: {IN_FILES}")
    return None if candidate is None else os.fspath(candidate)


def _receipt(signed: Signed) -> Receipt:
    return Receipt(signed_json(signed), ledger.signed_sentences(signed), signed.result)
