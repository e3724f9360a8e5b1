"""What the Slices screen says in sentences."""

from collections.abc import Iterable

from rich.text import Text

from requal_tui import text
from requal_tui.comparison import WHOLE, Gap, OperationalRow, Row
from requal_tui.frozen import replace
from requal_tui.report.document import Tone
from requal_tui.report.outline import SINCE, SWITCH, WHY, WORSE, Outline, each_verdict
from requal_tui.report.outline.answers import WARNING, has_visible_items
from requal_tui.report.outline.steps import Purpose
from requal_tui.report.wording import sentences
from requal_tui.report.wording.review import label_sentences
from requal_tui.report.wording.sentences import bill_sentences, measure_sentence
from requal_tui.result import AnyRow, Result
from requal_tui.triage.concerns import Concern, moved_beside

from ..dialogs import Sections
from ..session import Session
from ..theme import flat, stacked
from ..widgets.frame import doubt_lines, first_lines
from .rows import Causes, concern_name, old_and_new, quoted

HELP = """\
First comes the answer, then each limit that bars a pass with its cause, then each **slice** of the
items. A total can rise while a slice breaks, so read down before you trust the top row.

- **old** and **new** are the incumbent's and the candidate's scores, in per cent, and **change** is
  new minus old, in points.
- The bar is the range that the true change probably lies in (a 95% interval). `│` is no change, and
  `┊` is the row's limit.
- `✓` passes: the whole bar is right of the limit. `✗` is broken: it is clearly left of it. `?` is
  undecided, which is not a pass: there are **too few** items, it is **too close** to call, or it
  looks **worse?**, which among so many limits could be chance. `·` is **watched** only, or
  **signed** for. A mark judges the score in its own row, and nothing else.
- With no limit, `▼` is a regression and `▲` an improvement, after allowing for the number of
  slices. `▽` is a drop that would count only if it were the one slice looked at.
- A `↳` row is the total, weighted to a traffic **mix**. A **gap** is evidence that is missing.
- The **detection floor** is the margin of error of the incumbent's score. The **detectable drop**,
  before the freeze, is the smallest that this many items would find four times in five.
"""
EXPLORING = Text.assemble(
    ("Exploring.", "bold"), " These slices have no limits, and never change the verdict."
)
_STEP_KEYS = {
    Purpose.ANSWER: ("exclamation_mark", "check the reading"),
    Purpose.LABEL: ("v", "label pairs"),
    Purpose.RERUN: ("ctrl+r", "reload"),
}


def answer(
    session: Session, outline: Outline, width: int, room: int, then: Iterable[str] = ()
) -> Text:
    """Return whether to switch, with the verdict's caveats and `then`, in about `room` lines.

    What changed since any previous attempt goes above it.
    """
    in_banner = doubt_lines(session)
    elsewhere = {lead + words for _, words in in_banner for lead in (WARNING, "")}
    elsewhere.add(text.one_line(each_verdict(outline.candidates)))  # in the table
    first, *rest = outline.said[SWITCH]
    nearest = session.lineup.nearest.name if session.lineup else ""
    is_amber = outline.candidates.get(nearest, outline).is_qualified
    lead = flat(first.text, "open" if is_amber else outline.verdict or "")
    lead.stylize("bold")
    parts = [flat(SWITCH, "muted"), lead]
    for said in sorted(rest, key=lambda said: said.tone != Tone.OPEN):  # caveats are cut last
        if text.one_line(said.text) not in elsewhere:
            parts.append(flat(said.text, "open" if said.tone == Tone.OPEN else ""))
    texts = [Text(" ").join([*parts, *map(flat, then)])]
    if outline.said[SINCE]:
        texts.insert(0, flat(f"{SINCE}:", "muted") + " " + flat(" ".join(outline.answers[SINCE])))
    return stacked(*(first_lines(text, max(room, 2), width) for text in texts))


def summary(session: Session, width: int, room: int, *, has_rows: bool) -> Text:
    """Return the answer. Where no rows say what got worse and why, sentences do."""
    outline = session.outline
    if outline is None:
        lead = "No results are loaded." if session.frozen else "The candidate is sealed."
        about = " This is the incumbent alone, and how small a drop each slice can find."
        return first_lines(flat(lead, "bold") + about, room, width)
    said = [] if has_rows else outline.answers.get(WORSE, [])
    if not (has_rows or outline.blockers):
        said += outline.answers.get(WHY, [])
    return answer(session, outline, width, room, said)


def steps(session: Session, fact: Concern, width: int) -> dict[str, str]:
    """Return what each key would do next: for the chosen row, and as the outline advises."""
    outline, source = session.outline, fact.source
    if not (outline and session.result):
        return {"1": "see the gate" if session.frozen else "set the limits, and freeze"}
    advised, keys = {step.kind for step in outline.steps}, {}
    would_unblind = Purpose.LABEL in advised and outline.verdict
    if source and has_visible_items(session.result) and not would_unblind:
        worse = source.pairs.regressed if isinstance(source, Row) and source.pairs else 0
        is_counted = worse and not session.baseline.hidden.any()
        keys["enter"] = f"read the {worse:,} worse" if is_counted else "read the items"
    if not session.is_scored:
        keys["3"] = "read what changed"
    keys |= {key: does for kind, (key, does) in _STEP_KEYS.items() if kind in advised}
    own = fact.ruling if fact.ruling and fact.ruling.holds_open else None
    if Purpose.PLAN in advised or any(ruling.settling for ruling in session.undecided):
        more = own.settling.more if own and own.settling else None
        keys["p"] = f"plan {more:,} more items" if more else "plan"
    if session.study is None:
        keys["ctrl+s"] = "set limits"
    elif session.undecided:
        keys["s"] = "sign for it" if own else "sign"
    if Purpose.ROLL_OUT in advised:
        keys["5"] = "what can move"
    if session.other_candidates and outline.blockers and not session.lineup:
        keys["right_square_bracket"] = f"try {text.one_line(session.other_candidates[0], 12)}"
    if session.study and Purpose.SET_LIMITS in advised:
        keys["1"] = "amend"
    has_room = 2 * len("".join(keys.values())) < width - 10
    return keys | {"r": "write the report" if has_room else "report"}


def sentences_of(fact: Concern, result: Result | None) -> list[str]:
    """Return what is said of a row's figures. The first sentence is fit to copy."""
    row = fact.source
    if row is None or fact.is_built_in:
        return []
    if isinstance(row, Gap):
        where = f" in {row.slice.name}" if row.slice.parts else ""
        return [f"{text.counted(row.n, 'item')}{where} {row.description}."]
    if isinstance(row, OperationalRow):
        currency = result.settings.currency if result else None
        return [measure_sentence(row), *bill_sentences([row], currency)]
    if result is None:  # the rest takes long to work out, and the table has it
        return [f"{row.slice.name}: the incumbent scores {row.incumbent or text.ABSENT}."]
    return sentences.row_sentences(result.as_judged(row) if result.judgement else row)


def lead(fact: Concern, result: Result | None) -> Text:
    """Return the chosen row's ruling or, with none, its change."""
    row, ruling = fact.source, fact.ruling
    if ruling and result:
        said = sentences.ruling_sentence(ruling)
        if result.record and result.is_stricter and not result.on_labels:
            level = text.level(1 - result.alpha)
            said += f" A {level} interval, to leave room for more tries."
        standing = sentences.ruling_words(ruling, result) if ruling.waived else ruling.standing
        if ruling.holds_open and ruling.suspect:  # or its interval would seem to say "broken"
            standing += ": could be chance, among so many limits"
        return flat(standing, ruling.verdict) + flat(f" · {said}")
    if isinstance(row, Row) and row.delta:
        change = text.change(row.delta)
        said = f"{sentences.row_name(row)}: {change}, {sentences.finding_word(row)}"
        end = "no limit judges this row" if result and result.judgement else row.settling
        return flat(f"{said}; {end}." if end else f"{said}.")
    return flat(" ".join(sentences_of(fact, result)))


def particulars(fact: Concern, result: Result, causes: Causes) -> Sections:
    """Return all else that is known of the chosen row, by heading."""
    row = fact.source
    if not isinstance(row, AnyRow):
        return {}
    has_fallen = fact.got_worse or (isinstance(row, Row) and row.suspect)
    cause = causes.get(row) if has_fallen else None
    why = [f"{cause.sentence}{quoted(cause)}."] if cause else []
    if not isinstance(row, Row):  # with no ruling, the lead has its figures
        return {"Why": why, "In full": sentences_of(fact, result) if fact.ruling else []}
    floor = [f"The detection floor is ±{text.points(row.floor)} points."] if row.floor else []
    fell, moved = moved_beside(result, row)
    return {
        "Why": why,
        "In full": sentences_of(fact, result) + floor,
        "Also fell here": [f"{text.signed_points(r.change):>6} {r.metric}" for r in fell],
        "Measures that moved here": [
            f"{concern_name(Concern(replace(each, slice=WHOLE)))}  {old_and_new(each)}"
            for each in moved
        ],
    }


def background(session: Session) -> Sections:
    """Return all that the outline says, and how the runs were read, paired and recorded."""
    result, outline = session.result, session.outline
    if not (result and outline):
        meaning = [f"Overall means: {session.baseline.rubric.overall}."]
        return {"Scoring": meaning, "Notes": session.baseline.notes}
    return {
        "Verdict": [outline.verdict_line],
        **outline.answers,
        "People's labels": label_sentences(result.reviewed) if result.reviewed else [],
        **outline.facts,
    }
