"""Opens a study's candidate, only after its freeze is verified. No other module does."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from requal_tui import text
from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.config.settings import CANDIDATE, INCUMBENT, RETUNED
from requal_tui.doubts import ask
from requal_tui.errors import BadInputError, EncodingError, RequalError, suggest
from requal_tui.ledger.chain import append
from requal_tui.ledger.entries import Judged
from requal_tui.ledger.fingerprints import canonical_answers
from requal_tui.ledger.looks import candidate_keys, digest_results
from requal_tui.result import Result
from requal_tui.runs.files.locations import (
    guard_runs,
    named_files,
    relative_location,
    run_files,
    unchanged_while_read,
)
from requal_tui.runs.load import read_run
from requal_tui.study.comparing import open_candidate
from requal_tui.study.evaluation import Evaluation
from requal_tui.study.folder import StudyFolder, VerifiedStudy, encoded, requirements_of
from requal_tui.study.retuning import side_by_side


class StudyCandidates(StudyFolder):
    """Finding, reading and judging candidates: the steps that `Study` builds on."""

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
        return self._admitted(self._open_as_judged(self.require_unchanged(), candidate))

    def _evaluate_all(self) -> list[Evaluation]:
        """Each candidate of [runs] whose file is in place."""
        pinned, names = self.require_unchanged(), self.settings().candidates
        if not names:
            raise BadInputError(f"{self.folder}: no candidates; name them in requal.toml's [runs]")
        # With none in place, opening the first says where its results go.
        names = tuple(filter(self.candidate_in_place, names)) or names[:1]
        found = [self._admitted(self._open_as_judged(pinned, name)) for name in names]
        together = tuple(each.entrant for each in found if each.spends_a_look)
        return [replace(each, together=together) for each in found]

    def _admitted(self, evaluation: Evaluation) -> Evaluation:
        if not evaluation.history.signed_by_earlier_release:  # which did not ask
            ask(evaluation.comparison.doubts)
        if evaluation.needs_amendment:
            raise self._changed([str(evaluation.rescoring)])
        if relabelling := evaluation.relabelling:
            raise self._changed([relabelling])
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
        with self.discreet(), unchanged_while_read(location, folder=self.folder):
            comparison = self._compared(pinned.baseline, name, location)
            self.progress("Judging")
            keys = candidate_keys(comparison, pinned.snapshot.table["key"])
            answers = canonical_answers(comparison.new.run)
            files = run_files(location, folder=self.folder)
            results = digest_results(comparison, answers, keys, files)
        return Evaluation(
            comparison,
            pinned.gate,
            pinned.history,
            pinned.snapshot,
            results,
            location,
            keys,
            answers,
            pinned.reread,
        )

    def _evaluate_last(self) -> Evaluation:
        return self._evaluate(self._candidate_of(self.history().judged[-1]))

    def _candidate_of(self, judged: Judged) -> str:
        named = self.settings().runs.get(judged.candidate) == judged.location
        return str(judged.candidate if named else self.folder / judged.location)

    def _conclude(self, evaluation: Evaluation, *, dry_run: bool = False) -> Result:
        return self._conclude_all([evaluation], dry_run=dry_run)[0]

    def _conclude_all(
        self, evaluations: Sequence[Evaluation], *, dry_run: bool = False
    ) -> tuple[Result, ...]:
        """All are recorded, or none. A look too many is refused, in a dry run too."""
        entries = [each.entry() for each in evaluations if not each.recorded]
        for entry in entries[1:]:
            entry.items = None  # the first entry holds them for all
        if entries and not dry_run:
            append(self.folder, evaluations[0].history.entries, *entries)
        return tuple(self._with_other_prompt(each, dry_run=dry_run) for each in evaluations)

    def _with_other_prompt(self, evaluation: Evaluation, *, dry_run: bool = False) -> Result:
        """With the other prompt's run beside it, once that has been judged."""
        result = evaluation.result(self.history(), dry_run=dry_run)
        other = self._other_prompt(evaluation)
        if other is None:
            return result
        note = f"The other prompt's run is shown beside this one once it is judged ({other})."
        try:
            judged = self.history().judgements(other, None)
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

    def _resolve(self, candidate: str | None) -> tuple[str, str]:
        """A candidate's name and location. A file takes the name that [runs] gives it, if any."""
        settings = self.settings()
        names = settings.candidates
        if candidate is None and (CANDIDATE in names or len(names) == 1):
            candidate = CANDIDATE if CANDIDATE in names else names[0]
        if candidate is None and names:
            raise BadInputError(
                f"{self.folder}: which candidate? Pass --candidate with a file, or with one of "
                f"{text.listed(names, 20)}"
            )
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
        return open_candidate(baseline, name, read, self.progress)
