"""Opening a review, of two runs or of a study's results."""

from pathlib import Path

from requal_tui.config import LABELS_FILE, ReviewOptions
from requal_tui.errors import BadInputError
from requal_tui.result import Result
from requal_tui.review.review import Review
from requal_tui.review.store import Mode
from requal_tui.study.evaluation import study_review
from requal_tui.study.study import Study


def open_review(result: Result, options: ReviewOptions, study: Study | None = None) -> Review:
    """Return the review of a result.

    Raises BadInputError for unpaired runs, or for options that go against a study's [review].
    """
    comparison = result.comparison
    if not comparison.paired:
        raise BadInputError("a review shows two answers to one item, and these runs are unpaired")
    are_plain = (options.labels, options.prefer, options.seed) == (None, None, None)
    if study and result.record and (result.settings.review or are_plain):
        review = study_review(comparison, study.gate(), 2 * result.record.round.level)
        _require_as_frozen(review, options)
        return review
    path = options.labels or (study.folder if study else Path()) / LABELS_FILE
    mode = None if options.prefer is None else Mode.PREFER if options.prefer else Mode.GRADE
    return Review(comparison, path, mode=mode, seed=options.seed)


def _require_as_frozen(review: Review, options: ReviewOptions) -> None:
    other_file = options.labels and options.labels.resolve() != review.path.resolve()
    other_mode = options.prefer not in (None, review.mode is Mode.PREFER)
    if other_file or other_mode or options.seed not in (None, review.seed):
        raise BadInputError(
            f'[review] in requal.toml sets mode = "{review.mode}" and seed = {review.seed}, with '
            f"the labels in {review.path}; labels given in any other way would not count"
        )
