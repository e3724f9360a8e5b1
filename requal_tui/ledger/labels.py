"""The labels that a verdict used, by digest."""

from collections.abc import Iterable

from requal_tui import text
from requal_tui.ledger.chain import digest
from requal_tui.ledger.entries import Amendment, Judged, PinnedLabels
from requal_tui.ledger.history import History
from requal_tui.review.review import Review
from requal_tui.review.store import Act, Label


def pinned_labels(review: Review, used: Iterable[Label]) -> PinnedLabels:
    """A skip counted at its worst, so it may still be answered."""
    return PinnedLabels(review.draw, tuple(sorted(_digests(used))))


def _digests(labels: Iterable[Label]) -> set[str]:
    given = (label for label in labels if label.act is Act.LABEL)
    return {digest([a.item, a.shown, a.incumbent, a.candidate, a.better])[:12] for a in given}


def relabelling(
    history: History, earlier: Iterable[Judged], same: Iterable[Judged], review: Review
) -> str | None:
    """How the labels behind a candidate's `earlier` verdicts have changed, with no amendment.

    `same` are the verdicts on these very results. A re-run's new order frees only the others.
    """
    name, looks = review.pairs.comparison.name, {entry.look for entry in same}
    pinned: set[str] = set()
    for entry in earlier:
        signed = any(name in later.relabelled for later in history.since(entry).each(Amendment))
        if signed or entry.labels is None or not entry.labels.digests:
            continue
        if entry.labels.draw == review.draw:
            pinned.update(entry.labels.digests)
        elif entry.look in looks:
            return f"the labels behind the {name}'s verdict are void, or in another order"
    if changed := pinned - _digests(review.labels.values()):
        return f"{text.counted(len(changed), 'label')} behind the {name}'s verdict changed or went"
    return None
