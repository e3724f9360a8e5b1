"""Opening a review, of two runs or of a study's results."""

from dataclasses import replace
from pathlib import Path

from requal_tui.config.reviewing import ReviewOptions
from requal_tui.config.settings import LABELS_FILE
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.gate.judge import doubt_rulings
from requal_tui.gate.reviewed import judge_doubts, study_review
from requal_tui.result import Result
from requal_tui.review.results import Reviewed
from requal_tui.review.review import Review
from requal_tui.review.store import Mode, is_store
from requal_tui.review.table import reviewed_from
from requal_tui.study.study import FurtherLook, Study


def open_review(result: Result, options: ReviewOptions, study: Study | None = None) -> Review:
    """The command, the screen and the API all start here."""
    comparison = result.comparison
    if not comparison.paired:
        raise BadInputError("a review shows two answers to one item, and these runs are unpaired")
    if study and result.record and (result.settings.review or _are_plain(options)):
        review = study_review(comparison, study.gate(), 2 * result.record.level)
        _require_as_frozen(review, options)
        return review
    path = options.labels or (study.folder if study else Path()) / LABELS_FILE
    mode = None if options.prefer is None else Mode.PREFER if options.prefer else Mode.GRADE
    return Review(comparison, path, mode=mode, seed=options.seed)


def _are_plain(options: ReviewOptions) -> bool:
    return options.labels is None and options.prefer is None and options.seed is None


def _require_as_frozen(review: Review, options: ReviewOptions) -> None:
    other_file = options.labels and options.labels.resolve() != review.path.resolve()
    other_mode = options.prefer not in (None, review.mode is Mode.PREFER)
    if other_file or other_mode or options.seed not in (None, review.seed):
        raise BadInputError(
            f'[review] in requal.toml sets mode = "{review.mode}" and seed = {review.seed}, with '
            f"the labels in {review.path}; labels given in any other way would not count"
        )


def results_to_review(study: Study, candidate: str | None) -> Result:
    """A review opens the candidate, so the ledger records it; but it spends no further look."""
    found = study.check_or_ask(candidate)
    if isinstance(found, FurtherLook):
        raise RefusedError(
            f"{study.folder}: the candidate has new results, and judging them spends {found}; "
            "run `requal check` first"
        )
    return found


def with_labels(
    results: tuple[Result, ...], labels: Path | None, *, random: bool = False
) -> tuple[Result, ...]:
    """The results, with what the labels in a file show."""
    if labels is None:
        if random:
            raise BadInputError("--random-labels describes a table of labels; give it as --labels")
        return results
    if results[1:] and not is_store(labels):
        raise BadInputError(f"{labels}: a table of labels is about one candidate; name only that")
    return tuple(
        _beside(each, reviewed_from(each.comparison, labels, random=random)) for each in results
    )


def _beside(result: Result, reviewed: Reviewed) -> Result:
    comparison, judgement = result.comparison, result.judgement
    if judgement and (doubts := judge_doubts(reviewed)):
        comparison = replace(comparison, doubts=(*comparison.doubts, *doubts))
        judgement = replace(judgement, rulings=(*judgement.rulings, *doubt_rulings(doubts)))
    return replace(result, comparison=comparison, judgement=judgement, reviewed=reviewed)
