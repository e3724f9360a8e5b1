"""Finding and opening a study's candidates.

No other module opens one, and this takes a study whose freeze was verified.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from requal_tui import text
from requal_tui.config import CANDIDATE, INCUMBENT, RETUNED, Settings
from requal_tui.errors import BadInputError, EncodingError, SparseSheetError, suggest, typed
from requal_tui.frozen import asdict, replace
from requal_tui.ledger.history import History
from requal_tui.ledger.looks import Fingerprint, classify
from requal_tui.ledger.rounds import allot
from requal_tui.progress import Progress
from requal_tui.review.labels import LabelsFile
from requal_tui.runs import (
    SeveralModelsError,
    read_run,
    relative_location,
    run_files,
    split_location,
    unchanged_while_read,
)
from requal_tui.study.evaluation import Evaluation, Opened, study_review
from requal_tui.study.folder import VerifiedStudy, read_as_pinned
from requal_tui.study.suite import called, scored

Place = tuple[str, str]
"""A candidate's name in the ledger, and its location."""


def resolve(settings: Settings, history: History, candidate: Place | str | None) -> Place:
    """Return the place of a name in [runs], of a file, or of the default candidate.

    A file takes the name that it is known by. Raises BadInputError if there is no such
    candidate.
    """
    if isinstance(candidate, tuple):
        return candidate
    names, folder = settings.candidates, settings.folder
    if candidate is None and (CANDIDATE in names or len(names) == 1):
        candidate = CANDIDATE if CANDIDATE in names else names[0]
    if candidate is None:
        named = typed(
            f"Pass --candidate with a file, or with one of {text.listed(names, 20)}",
            "Choose one in the palette",
        )
        unnamed = "Set runs.candidate in requal.toml" + typed(", or pass --candidate NAME or FILE")
        raise BadInputError(f"{folder}: which candidate? {named if names else unnamed}")
    if candidate in (*names, INCUMBENT):
        return candidate, settings.runs[candidate]
    here = next((f for f in (Path(), folder) if run_files(candidate, folder=f)), None)
    if here is None:
        raise BadInputError(f'no file or run named "{candidate}"; {suggest(candidate, names)}')
    known = {entry.location: entry.candidate for entry in history.judged}
    known |= {relative_location(settings.runs[name], folder, folder): name for name in names}
    location = relative_location(candidate, here, folder)
    return known.get(location, CANDIDATE), location


def evaluate(
    study: VerifiedStudy,
    places: Sequence[Place],
    progress: Progress,
    labels: LabelsFile | None = None,
) -> list[Evaluation]:
    """Return each candidate, with new results sharing one round.

    A file of several models gives one for each, named by its location.
    """
    found = []
    for name, location in places:
        try:
            found.append(_open(study, name, location, progress))
        except SeveralModelsError as error:
            if split_location(location)[1]:  # one sheet of a workbook
                raise
            old = study.baseline.incumbent.run.model
            each = (f"{location}::{model}" for model in error.models if model != old)
            found += (_open(study, name, at, progress).named_by_location() for at in each)
    matches = [each.match for each in found]
    rounds = allot(study.history, study.gate.looks, study.baseline.alpha / 2, matches)
    together = [
        Evaluation(**asdict(each), given=labels, round=held)
        for each, held in zip(found, rounds, strict=True)
    ]
    if together[1:] and not labels and any(each.discredits_judge for each in together):
        return [replace(each, rival_discredits_judge=True) for each in together]
    return together


def _open(study: VerifiedStudy, name: str, location: str, progress: Progress) -> Opened:
    folder, history = study.settings.folder, study.history
    on_holdout = name.startswith(RETUNED) and bool(study.settings.holdout)
    baseline = replace(study.baseline, on_holdout=on_holdout)
    files = run_files(location, folder=folder)
    if not files:
        raise BadInputError(f"{folder / location}: no such file; {called(name)}'s results go there")

    def open_with(settings: Settings) -> Opened:
        with unchanged_while_read(location, folder=folder):
            progress(f"Reading {called(name)}")
            run = read_run(location, settings.reading, folder=folder, like=baseline.incumbent.run)
            comparison = scored(baseline, run, name, progress)
            progress("Judging")
            review = (
                study_review(comparison, study.gate, baseline.alpha) if settings.review else None
            )
            new = Fingerprint(comparison, study.snapshot, files, review.draw if review else None)
        match = classify(history, new, reread=study.reread)
        return Opened(
            **asdict(study),
            comparison=comparison,
            location=location,
            fingerprint=new,
            match=match,
            review=review,
        )

    judged = {entry.results for entry in history.judgements(name, None)}
    with suppress(EncodingError, SparseSheetError):
        return read_as_pinned(
            open_with, study.settings, history, lambda found: found.fingerprint.results in judged
        )
    return open_with(baseline.settings)  # new results are read as the incumbent's were
