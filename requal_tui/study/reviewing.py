"""Opening a review, of two runs or of a study's results."""

from dataclasses import replace
from pathlib import Path

from requal_tui.config.reviewing import ReviewOptions
from requal_tui.config.settings import LABELS_FILE
from requal_tui.errors import BadInputError, RefusedError
from requal_tui.result import Result
from requal_tui.review.review import Review
from requal_tui.review.store import Mode, is_store
from requal_tui.review.table import reviewed_from
from requal_tui.study.study import FurtherLook, Study


def open_review(result: Result, options: ReviewOptions, study: Study | None = None) -> Review:
    """The command, the screen and the API all start here."""
    comparison = result.comparison
    if not comparison.paired:
        raise BadInputError("a review shows two answers to one item, and these runs are unpaired")
    path = options.labels or (study.folder if study else Path()) / LABELS_FILE
    mode = None if options.prefer is None else Mode.PREFER if options.prefer else Mode.GRADE
    return Review(comparison, path, mode=mode, seed=options.seed)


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
        replace(each, reviewed=reviewed_from(each.comparison, labels, random=random))
        for each in results
    )
