"""A study's commands, as methods. What `check` does not need is imported where it is used."""

import csv
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from requal_tui import text
from requal_tui.api.results import Lineup, Receipt, Result, report_paths, reported, write_reports
from requal_tui.api.runs import Keywords, settings_of
from requal_tui.config import FilePath, Paths, ReviewOptions, Texts, guard_output, texts
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.gate import Ruling
from requal_tui.report.document import Document, section
from requal_tui.report.documents.printed import printed
from requal_tui.report.json import EventJson, Verdicts, document
from requal_tui.report.json.result import lineup_json, result_json
from requal_tui.report.outline import SWITCH, outline
from requal_tui.report.wording import record, sentences
from requal_tui.result import Result as Judged
from requal_tui.result import Signed
from requal_tui.review.labels import LabelsFile
from requal_tui.runs import InMemory
from requal_tui.study import study as engine
from requal_tui.typed_numbers import Sort, read_share

if TYPE_CHECKING:
    from requal_tui.api.review import Review
    from requal_tui.api.running import Callee, RunKeywords, Show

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
        candidate: Paths | None = None,
        *,
        tolerate: float | str | None = None,
        holdout: float | str | None = None,
        suggest: bool = False,
        trust: bool = False,
        **options: Unpack[Keywords],
    ) -> Self:
        """Write requal.toml and a draft gate, as `requal init` does. Nothing is overwritten."""
        from requal_tui.study.scaffold import create_study

        several: Any = candidate if isinstance(candidate, list | tuple) else [candidate]
        settings = settings_of(incumbent, None, options, several)
        for name, location in settings.runs.items():
            if isinstance(location, InMemory):
                raise BadInputError(f"{name}: {IN_FILES}")
        answer = None if tolerate is None else str(tolerate)
        try:
            share = None if holdout is None else read_share(str(holdout), Sort.SHARE).value
        except BadInputError as error:
            raise BadInputError(f"holdout: {error}; give a share such as 0.3 or 30%") from None
        study = cls(folder)
        study._study = create_study(
            study.folder, settings, trust=trust, tolerate=answer, suggest=suggest, holdout=share
        )
        return study

    def forecast(self) -> Receipt:
        """Return the chance that an equally good model passes the gate, as `requal init` does."""
        from requal_tui.planning.forecast.forecast import forecast
        from requal_tui.report.documents.forecast import FORECAST, forecast_json, forecast_tables

        found = forecast(self._study.baseline(), self._study.gate())
        shown = Document(FORECAST, forecast_tables(found))
        return Receipt({"forecast": forecast_json(found)}, shown)

    def freeze(self, *, signer: str) -> Receipt:
        """Pin the gate, the requirements, the items and the incumbent's results."""
        from requal_tui.planning.forecast.forecast import forecast

        study = self._study
        warned = () if study.history().frozen else forecast(study.baseline(), study.gate()).warnings
        entry = study.freeze(signer)
        lines = [*(f"Warning: {warning}" for warning in warned), f"Gate {entry}."]
        return Receipt({"entry": document(EventJson, entry), "warnings": warned}, lines)

    def check(
        self,
        candidate: FilePath | None = None,
        *,
        dry_run: bool = False,
        all_candidates: bool = False,
        labels: FilePath | None = None,
        random_labels: bool = False,
        output: Paths = (),
        include_text: bool = False,
    ) -> Result | Lineup:
        """Judge a name in [runs], a file, or all. New results spend a look, except in a dry run.

        `output` names the reports to write, as in `compare`.
        """
        given, paths = LabelsFile.given(labels, random=random_labels), report_paths(output)
        name = _named(candidate)
        if paths:  # before judging, so that a mistyped path spends no look
            self._study.guard_outputs(paths, name)
        if given:
            for path in paths:
                guard_output(path, [given.path])
        found = self._study.check(name, every=all_candidates, dry_run=dry_run, labels=given)
        return reported(found, paths, quote=include_text)

    def run(
        self,
        function: "Callee",
        candidate: str | None = None,
        *,
        incumbent: bool = False,
        all: bool = False,
        progress: "Show" = lambda _: None,
        **options: "Unpack[RunKeywords]",
    ) -> Receipt:
        """Call `function`, as `requal.run` does, for the items that a run lacks, and judge it.

        A candidate's run stops early on a FAIL, unless `all` is set.
        """
        from requal_tui.api.running import calling, receipt_of
        from requal_tui.running.runner import RunOptions
        from requal_tui.study.running import run_candidate, run_incumbent

        how = RunOptions(**options)
        if incumbent and candidate:
            raise BadInputError("give either --candidate or --incumbent")
        with calling(function) as caller:
            if incumbent:
                ran = run_incumbent(self._study, caller, how, progress)
            else:
                ran = run_candidate(self._study, candidate, caller, how, progress, every=all)
        result, tally = ran.result, ran.tally
        made = receipt_of(ran.path, tally, is_a_look=not incumbent, waits=ran.awaits_incumbent)
        if result is None:
            return made
        said = [*made.lines]
        if ran.stopped_early:
            saved = tally.due - tally.done
            cost = tally.cost and tally.done and tally.cost * saved / tally.done
            money = f", or about {text.money(cost, result.settings.currency)}" if cost else ""
            said.append(
                f"Stopped early on a FAIL, which saved {text.counted(saved, 'call')}{money}. "
                "--all finishes the run, as the same look."
            )
        shown = printed(result, full=False)
        shown = replace(shown, sections=[*shown.sections, section("", *said)])
        counts = made._json() | {"stopped_early": ran.stopped_early}
        return Receipt(lambda: result_json(result) | counts, shown, result)

    def review(
        self,
        candidate: FilePath | None = None,
        *,
        prefer: bool | None = None,
        slice: str | None = None,
        reviewer: str | None = None,
    ) -> "Review":
        """Return blind pairs of the candidate's results, with the labels kept in requal.labels."""
        from requal_tui.api.review import Review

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
            listed[:] = record.open_sentences(rulings)
            return confirm is None or confirm(listed)

        accepted = self._study.accept(None, signer, reason, _named(candidate), agrees)
        last, entry = accepted[-1], accepted[-1].entry
        lines = [] if confirm else listed
        lines.append(f'Accepted by {entry.signer}, {entry.when}: "{entry.reason}"')
        return _signed(last, lines, entries=[document(EventJson, each.entry) for each in accepted])

    def merge(self, slices: Texts, *, signer: str, reason: str) -> Receipt:
        """Judge slices of one axis as one from now on. A string separates them with commas."""
        if isinstance(slices, str):
            slices = next(csv.reader([text.one_line(slices)], skipinitialspace=True), [])
        return _receipt(self._study.merge(slices, signer, reason))

    def reveal(self, *, signer: str, reason: str) -> Receipt:
        """Open the holdout's items to lists and exports."""
        return _receipt(self._study.reveal(signer, reason))

    def rollout(
        self,
        *,
        by: str | None = None,
        candidate: FilePath | None = None,
        move: Texts = (),
        signer: str | None = None,
        reason: str | None = None,
        output: Paths = (),
    ) -> Receipt:
        """Return the slices that can move now, and what holds back the rest. No look is spent.

        `move` chooses the slices by hand, and `signer` records the stage in the ledger. The
        receipt's `verdict` is "pass" if some traffic moves, and "fail" if none can.
        """
        from requal_tui.report.documents.rollout import rollout_document, rollout_json
        from requal_tui.study.staging import rollout_of, sign_stage

        name, paths = _named(candidate), report_paths(output)
        if reason is not None and signer is None:
            raise BadInputError("a --reason goes with the --signer of a stage")
        if paths:
            self._study.guard_outputs(paths, name)
        if signer is None:
            plan = rollout_of(self._study, by, name, texts(move))
        else:
            plan = sign_stage(self._study, signer, reason, by, name, texts(move))
        write_reports(plan, paths)
        return Receipt(lambda: rollout_json(plan), rollout_document(plan), verdict=plan.verdict)

    def log(self) -> Receipt:
        """Return the ledger's entries. Raise RefusedError if its chain is broken."""
        self._study.settings()  # refuses a folder that is no study
        entries = self._study.history().entries
        lines = [line for each in entries for line in record.entry_lines(each)]
        if entries:
            lines.append(f"The chain is whole; it ends at {entries[-1].digest[:12]}.")
        else:
            lines.append("The ledger is empty: the gate is not frozen yet.")
        return Receipt({"entries": [document(EventJson, entry) for entry in entries]}, lines)

    def report(
        self,
        output: Paths,
        *,
        candidate: FilePath | None = None,
        dry_run: bool = False,
        include_text: bool = False,
        all_candidates: bool = False,
    ) -> Receipt:
        """Judge as `check` does, and write the document to each .md, .html, .json or .xml file."""
        paths = report_paths(output)
        found = self.check(
            candidate,
            dry_run=dry_run,
            all_candidates=all_candidates,
            output=paths,
            include_text=include_text,
        )._result
        done = {"dry_run": dry_run, "written": list(map(str, paths))}
        wrote = [f"Wrote {path}." for path in paths]
        said = outline(found)
        if isinstance(found, Judged):
            lines = [said.verdict_line, said.headline, *wrote, *[record.DRY_RUN] * dry_run]
            return Receipt(document(Verdicts, found) | done, lines, found)
        verdicts = lineup_json(
            found,
            lambda result, _: {"candidate": result.comparison.name, "verdict": result.verdict},
        )
        lines = [said.verdict_line, *said.answers[SWITCH], *wrote]
        chosen = found.recommended.result if found.recommended else None
        return Receipt(verdicts | done, lines, chosen, verdict=found.verdict)


def engine_of(study: FilePath | Study, trust: bool = False) -> engine.Study:
    """Return the engine's view of a folder, or of a `Study`, which may be trusted already."""
    if not isinstance(study, Study):
        return engine.Study(Path(study), trust=trust)
    return engine_of(study.folder, trust) if trust else study._study


def _named(candidate: FilePath | None) -> str | None:
    """Return a candidate as text. Raise BadInputError for rows in memory."""
    if not isinstance(candidate, str | os.PathLike | None):
        raise BadInputError(f"candidate: {IN_FILES}")
    return None if candidate is None else os.fspath(candidate)


def _receipt(signed: Signed) -> Receipt:
    """Return the receipt of a signature, with its entry in the ledger and any rescored items."""
    lines = [*record.entry_lines(signed.entry)]
    for flip in signed.flips:
        ids = text.listed(flip.ids, record.FLIPS_SHOWN)
        lines.append(f"Rescored: {flip}{ids and f': {ids}'}")
    return _signed(signed, lines)


def _signed(signed: Signed, lines: list[str], **more: object) -> Receipt:
    """Return a receipt of these lines and any new verdict. `more` adds keys to its JSON."""
    if signed.result:
        lines.append(f"The verdict is now {sentences.verdict_line(signed.result)}.")
    facts = {"entry": document(EventJson, signed.entry), "rescored": signed.flips}
    return Receipt(facts | document(Verdicts, signed.result) | more, lines, signed.result)
