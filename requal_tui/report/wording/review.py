"""What people's labels show, and how far a review has come, in words and tables."""

from collections.abc import Iterator

from requal_tui import text
from requal_tui.comparison import OVERALL
from requal_tui.errors import typed
from requal_tui.report.document import Bullets, Cell, Part, Value, remark, table_of
from requal_tui.result import Result
from requal_tui.review.results import (
    Corrected,
    Imported,
    Reviewed,
    ReviewedRow,
    RoundResult,
    Standing,
)
from requal_tui.review.store import Mode

NET_PREFERENCE = "Net preference is the candidate's wins less its losses, in % of all the items."


def label_tables(reviewed: Reviewed, result: Result, most: int) -> Iterator[Part]:
    """Yield the corrected result on the whole set and the worst slices, and what it rests on."""
    worst = sorted(reviewed.by_slice, key=lambda row: row.delta.high if row.delta else 2)
    judged = {r.slice: r.change for r in result.comparison.rows if r.requirement == OVERALL}
    is_preference = reviewed.mode is Mode.PREFER
    noun = "net preference" if is_preference else "change"
    change = f"{noun} [{text.level(1 - reviewed.whole.alpha)} CI]"
    table = table_of(
        {
            "slice": row.slice.name,
            "labels": row.labelled,
            "old": _score_cell(row.incumbent),
            "new": _score_cell(row.candidate),
            change: text.change(row.delta),
            "judge": "" if is_preference else text.signed_points(judged.get(row.slice)),
        }
        for row in (reviewed.whole, *worst[:most])
        if row.delta
    )
    yield table
    if table and is_preference:
        yield remark(NET_PREFERENCE)
    yield Bullets(label_sentences(reviewed))


def _score_cell(rate: Corrected | None) -> Value:
    return Cell(text.points(rate.value), aside=text.interval(rate)) if rate else ""


def finding(row: ReviewedRow, mode: Mode) -> str:
    """Return what the labels show of a row; empty where nothing is corrected."""
    delta = row.delta
    if delta is None:
        return ""
    low, high = text.signed_points(delta.low), text.signed_points(delta.high)
    span = f"({text.level(1 - row.alpha)} CI {low} to {high})"
    size = text.points(abs(delta.value or 0))
    if mode is Mode.PREFER:
        if not delta.value or size == "0.0":
            return f"People prefer neither model so far {span}."
        model = "candidate" if delta.value > 0 else "incumbent"
        span = f"({text.level(1 - row.alpha)} CI {low} to {high} for the candidate)"
        return f"People prefer the {model} on a net {size}% of items {span}."
    if delta.value is None:
        return f"By people's labels the change has only bounds so far {span}."
    moved = f"{'rose' if delta.value > 0 else 'fell'} {size} points"
    return f"By people's labels the score {'is unchanged' if size == '0.0' else moved} {span}."


def label_sentences(reviewed: Reviewed) -> list[str]:
    """Return all that there is to say beside the corrected result. They quote no id."""
    whole, agreement, overlap = reviewed.whole, reviewed.agreement, reviewed.overlap
    counts = {
        f"{whole.labelled:,} of {text.counted(whole.n, 'item')} labelled": True,
        f"{whole.skipped:,} skipped, and counted at their worst": whole.skipped,
        f"{reviewed.ties:,} tied, with identical outputs": reviewed.ties,
        f"{reviewed.held_out:,} more held out, and not covered": reviewed.held_out,
    }
    said = ["; ".join(words for words, applies in counts.items() if applies) + "."]
    if reviewed.uncorrected:
        said.append(f"Nothing is corrected: {reviewed.uncorrected}.")
    if agreement:
        bias = "It is not shown to favour either model."
        if agreement.favours:
            bias = f"The judge favours the {agreement.favours}."
        said.append(
            f"The judge agrees with people on {text.percent(agreement.incumbent)} of the "
            f"incumbent's answers and {text.percent(agreement.candidate)} of the candidate's; "
            f"they differ on {text.counted(agreement.disputed, 'pair')}. {bias}"
        )
    if overlap:
        both = text.counted(overlap.pairs, "pair")
        said.append(f"Reviewers agree on {overlap.agreed:,} of the {both} that they share.")
    if reviewed.waiting:
        waiting = text.counted(reviewed.waiting, "label")
        said.append(f"Not counted until earlier pairs, or the round, are done: {waiting}.")
        if not whole.labelled:
            example = typed(", such as --pass-when")
            said.append(f"If they were given under other options{example}, use those.")
    if reviewed.void:
        void = text.counted(reviewed.void, "label")
        said.append(f"Void, being of outputs or items that these runs do not have: {void}.")
    return said


def plan_sentence(standing: Standing) -> str:
    """Return how many labels are likely to be needed."""
    if not standing.total:
        return "No outputs differ here, so there is nothing to label."
    needed = f"It may take all {text.counted(standing.total, 'pair')}"
    if standing.planned < standing.total:
        needed = f"About {standing.planned:,} of {standing.total:,} pairs should be enough"
    first = f"The first result comes after {standing.rounds[0].size:,}."
    return f"{needed} to rule out {_limit(standing)}; a clear loss shows sooner. {first}"


def _limit(standing: Standing) -> str:
    """Return the harm that the review has to rule out, as a phrase."""
    if standing.mode is Mode.PREFER:
        return f"a net loss on {text.exact_percent(standing.limit)} of items"
    return f"a drop of {text.exact_points(standing.limit)}"


def progress_words(standing: Standing) -> str:
    """Return how many pairs are labelled, of those for the coming round."""
    if coming := standing.coming:
        return f"{standing.answered:,} of {coming.size:,} for round {coming.number}"
    return f"all {standing.total:,} done"


def round_sentences(result: RoundResult, standing: Standing) -> tuple[str, str]:
    """Return what the last round found, and whether to stop."""
    limit = _limit(standing)
    if result.within_limit:
        advice = f"You can stop: {limit} is ruled out."
    elif result.within_limit is not None:
        advice = f"You can stop: it is worse than {limit}."
    elif standing.coming:
        advice = f"Not settled yet: go on to {standing.coming.size:,}."
    else:
        advice = f"Every pair is labelled; it takes more items to settle {limit}."
    return f"Round {result.round.number}: {finding(result.row, standing.mode)}", advice


def imported_sentence(imported: Imported) -> str:
    """Return how many labels a sheet added, and why the rest were not."""
    rest = {
        "imported before": imported.unchanged,
        "left blank or half answered": imported.blank,
        "void, since their outputs are not those of the runs": imported.outdated,
    }
    parts = (f"{count:,} {words}" for words, count in rest.items() if count)
    return "; ".join([f"Imported {text.counted(imported.added, 'label')}", *parts]) + "."
