"""The sentences under "Since last time": what changed since the previous attempt."""

from collections.abc import Iterator

from requal_tui import text
from requal_tui.comparison import OVERALL, Row
from requal_tui.report.wording.sentences import fall_words
from requal_tui.result import Result
from requal_tui.since import Progression, Since

NAMED = 6
_LEADS = {
    Progression.FIXED: "Fixed",
    Progression.STILL_FAILING: "Still failing",
    Progression.NEWLY_FAILING: "Newly broken",
    Progression.UNPROVED: "No longer failing, but not shown to be fixed",
    Progression.AMENDED: "No longer failing, but on amended terms",
    Progression.REMOVED: "Failed, and no longer judged",
    Progression.REOPENED: "Passed, and now undecided",
    Progression.SETTLED: "Undecided, and now passing",
}


def since_sentences(since: Since, result: Result) -> Iterator[str]:
    """Yield the criteria that moved, and then the scores that fell."""
    moved = {lead: since.those(progression) for progression, lead in _LEADS.items()}
    said = " ".join(
        f"{lead}: {text.listed((each.words for each in those), NAMED)}."
        for lead, those in moved.items()
        if those
    )
    yield said or "Nothing fixed, and nothing newly broken."

    previous, (name, model) = since.previous, result.identity
    against = previous.candidate
    if previous.look is not None:
        whose = "" if previous.candidate == name else f"{previous.candidate}, "
        other = "" if previous.model in (model, None) else f", {previous.model}"
        against = f"the last try ({whose}look {previous.look}{other})"
    if result.comparison.baseline.on_holdout:
        against += ", on the held-out items"
    yield f"Against {against}: {_scores(result, [row for row in since.rows if row.delta])}."


def _scores(result: Result, scored: list[Row]) -> str:
    """Name each slice that fell once: by its overall score, or the requirement that fell most."""
    rows = [*result.comparison.as_one_family(scored)]
    rows.sort(key=lambda row: (not row.fell, row.requirement != OVERALL, row.change))
    falls: dict[object, str] = {}
    for row in rows:
        if row.fell or (row.suspect and row.requirement == OVERALL):
            words = fall_words(row, result, "the score")
            ruling = result.ruling_on(row.slice, row.requirement)
            if ruling and ruling.passed:
                words += ", within its limit"
            falls.setdefault(row.slice, words if row.fell else f"{words}, which could be noise")
    if falls:
        more = f"; and {len(falls) - NAMED:,} more" if len(falls) > NAMED else ""
        return "; ".join([*falls.values()][:NAMED]) + more
    if not scored or scored[0].requirement != OVERALL:
        return "no overall score can be compared"
    change = text.signed_points(scored[0].change)
    return f"the score moved {change} points, and no slice clearly fell"
