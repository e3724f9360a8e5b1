"""All that bars a pass or got worse, what changed since, and the answers to three questions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum

from requal_tui import text
from requal_tui.comparison import OVERALL, WHOLE, Finding, OperationalRow, Row
from requal_tui.frozen import Frozen, replace
from requal_tui.gate import COMPLETENESS, Ruling, gravity
from requal_tui.report.wording import record, sentences
from requal_tui.report.wording.behaviour import change_sentence
from requal_tui.result import AnyRow, Result
from requal_tui.triage.failures.causes import Cause, cause_of_drop, cause_of_rise, main_cause
from requal_tui.triage.movements import falls, notable_rises, rise

WARNING = "Warning: "
"""It leads a doubt, which may begin with a user's name for something and so takes no capital."""
FIRST_FEW, NAMED = 4, 6
NOTHING_WORSE = "Nothing got clearly worse."


class Urgency(IntEnum):
    """In step with `gravity`."""

    BROKEN, HARM, UNDECIDED, ALLOWED = range(4)


class Mention(Frozen):
    """A score or a measure with any ruling on it, or else a ruling alone."""

    name: str
    row: AnyRow | None
    ruling: Ruling | None
    urgency: Urgency
    got_worse: bool
    cause: Cause | None = None


def entries_of(result: Result) -> list[Mention]:
    """Return all that bars a pass or got worse, the most urgent first, with the causes.

    Slices, requirements and measures take turns, so that the first few are of every kind. Those
    few have their cause from their own items.
    """
    entries = [_barring(result, ruling) for ruling in result.barring]
    seen = {entry.row for entry in entries}
    harms: list[AnyRow] = [*falls(result), *notable_rises(result)]
    for row in harms:
        if row not in seen:
            ruling = result.ruling_on_row(row)
            is_allowed = result.passed or ruling or isinstance(row, OperationalRow)
            urgency = Urgency.ALLOWED if is_allowed else Urgency.HARM
            entries.append(Mention(_name(row), row, ruling, urgency, got_worse=True))
    turns = Counter[object]()

    def turn(entry: Mention) -> tuple[int, int]:
        # With no verdict, a dearer or slower model is as much news as a second slice.
        urgency = entry.urgency if result.judgement else 0
        kind = urgency, type(entry.row), entry.row and entry.row.metric == OVERALL
        turns[kind] += 1
        return urgency, turns[kind]

    entries.sort(key=lambda entry: entry.urgency)
    entries.sort(key=turn)
    worse = [(place, each.row) for place, each in enumerate(entries) if each.row and each.got_worse]
    for place, row in worse[:FIRST_FEW]:
        entries[place] = replace(entries[place], cause=cause_in_items(result, row))
    return entries


def _name(row: AnyRow) -> str:
    return row.words if isinstance(row, Row) else sentences.measure_name(row)


def _barring(result: Result, ruling: Ruling) -> Mention:
    """Return the mention of a ruling that bars a pass."""
    row, urgency = result.row_under(ruling), Urgency(gravity(ruling))
    is_grave = urgency < Urgency.UNDECIDED
    if isinstance(row, Row):
        got_worse = row.fell or (is_grave and row.change < 0)
    else:
        got_worse = bool(row and is_grave and rise(row))
    name = _name(row) if row else ruling.criterion.subject
    return Mention(
        name, row, ruling, urgency, got_worse, None if got_worse else _gates_cause(ruling)
    )


def _gates_cause(ruling: Ruling) -> Cause:
    """Return why a ruling bars a pass, where nothing got worse."""
    if ruling.failed and not ruling.criterion.is_built_in:
        return Cause(f"it is past the limit at {ruling.measured}")
    n = ruling.evidence.n
    lack = "1 item is too few" if n == 1 else f"{n:,} items are too few"
    if ruling.settling and not ruling.settling.more:
        lack = "it is too close to its limit"
    return Cause(ruling.reason or f"{lack} to tell")


def cause_in_items(result: Result, row: AnyRow) -> Cause | None:
    """Return why a row got worse. It reads failed outputs, so it is no work for a UI thread."""
    if not has_visible_items(result):
        return Cause("The items are held out, so they were not read")
    for labels in result.labels:
        # The judge's grades cannot explain a drop that people found.
        if labels.sample and row in labels.rows():
            ids = labels.sample.found_worse(row.slice)
            found = f"People found {text.counted(ids.len(), 'answer')} worse"
            return Cause(found, (*ids.drop_nulls()[:3],))
    if isinstance(row, OperationalRow) and row.mix:
        # All the items together would show the shift in the slices' shares.
        own = (r for r in result.comparison.operational if r.metric == row.metric and not r.mix)
        for worst in sorted(own, key=lambda each: -each.n * rise(each))[:1]:
            cause = cause_in_items(result, worst)
            return cause and replace(cause, sentence=f"{cause.sentence} ({worst.slice.name})")
    cause_of = cause_of_drop if isinstance(row, Row) else cause_of_rise
    return cause_of(result.comparison, row.slice, row.metric, quote=result.quotes)


def has_visible_items(result: Result) -> bool:
    """Return whether any of the items that were judged is not held out."""
    baseline = result.comparison.baseline
    return (baseline.scope & ~baseline.hidden).any()


def switch(result: Result) -> str:
    """Return the answer to "Can we switch?"."""
    barring, total = result.barring, result.total
    failed = sum(ruling.failed for ruling in barring)
    though = also = ""
    has_total = not (result.reviewed or result.has_no_total)
    if has_total and total and total.finding is Finding.IMPROVEMENT:
        gain = f"total gained {text.points(total.change)} points"
        though, also = f", though the {gain}", f" The {gain}."
    if result.judgement is None:
        if result.regressions:
            return f"Not as it stands: there is a regression{though}. No gate was judged."
        if result.reviewed:
            return "With no gate there is no verdict; see what people's labels show."
        if result.is_unscored:
            return "Unknown: nothing is scored, so either model may be the better."
        return f"No score clearly fell, but with no gate that is not a pass.{also}"
    if result.only_searched:
        if failed:
            return f"No: there is a regression{though}."
        if barring:
            return "Not yet: these results do not rule out a harm."
        return f"Nothing found against its scores, though no limit was set.{also}"
    if failed:
        return f"No: {_criteria(failed)} failed{though}."
    if barring:
        return f"Not yet: nothing failed, but {_criteria(len(barring))} could not be decided.{also}"
    if signed := len(result.judgement.accepted):
        rest = ", and others are watched only" if result.unsettled[signed:] else ""
        return f"Only on a signature, which stands in for evidence on {_criteria(signed)}{rest}."
    watched = ", but for those watched only" if result.unsettled else ""
    return f"Yes, on those terms: every criterion passed{watched}.{also}"


def _criteria(count: int) -> str:
    return "1 criterion" if count == 1 else f"{count:,} criteria"


def unscored_change(result: Result) -> Iterator[str]:
    """Yield the largest change in behaviour of unscored runs, unless `worse` has it as a harm."""
    if not result.is_unscored:
        return
    if result.behaviour is None:
        yield "No item has an output in both runs."
    elif not result.habits:
        yield "No change in behaviour was found."
    elif not result.habits[0].is_harm:
        yield change_sentence(result.habits[0], quote=result.quotes)


def is_a_caveat(result: Result, ruling: Ruling) -> bool:
    """Return whether `caveats` words this ruling. Beside a FAIL, it words only the doubts."""
    return ruling.criterion.is_built_in and (ruling.criterion.is_doubt or not result.failed)


def caveats(result: Result) -> Iterator[str]:
    """Yield what else the answer to "Can we switch?" rests on. No view leaves them out."""
    if result.judgement is None:
        yield from (f"{WARNING}{doubt}." for doubt in result.open_doubts)
    for ruling in result.unsettled:
        if is_a_caveat(result, ruling):
            signed = f" {text.capital(sentences.ruling_cause(ruling, result))}."
            lead = WARNING if ruling.criterion.is_doubt else ""
            yield lead + sentences.ruling_sentence(ruling) + (signed if ruling.accepted else "")
    if result.passed:
        yield from sentences.provisos(result.rulings)
    yield from record.turnover_sentences(result)
    if not any(ruling.criterion.name == COMPLETENESS for ruling in result.unsettled):
        yield from sentences.gap_sentences(result)


def worse(result: Result, entries: Sequence[Mention]) -> list[str]:
    """Return the answer to "What got worse?": only harms, or else the drop that is ruled out."""
    reviewed, by_people, is_against = result.reviewed, "", False
    if reviewed and reviewed.whole.delta:
        from requal_tui.report.wording.review import finding

        by_people = finding(reviewed.whole, reviewed.mode)
        is_against = (reviewed.whole.delta.value or 0) < 0
    names = {entry.row: entry.name for entry in entries if entry.row and entry.got_worse}
    rows = [row for row in names if not (by_people and row.slice is WHOLE and _is_labelled(row))]
    said = []
    if len(rows) >= FIRST_FEW:
        others = text.listed(map(names.__getitem__, rows[1:]), FIRST_FEW - 1)
        said.append(f"{_harms(result, rows[:1])}. Also {others}.")
    else:
        rows.sort(key=lambda row: (row.slice, row.metric) != (WHOLE, OVERALL))
        if rows:
            said.append(f"{_harms(result, rows)}.")
        said += [change_sentence(h, quote=result.quotes) for h in result.habits if h.is_harm][:1]
    if result.rubric.scores:
        if not (said or is_against):
            # Beside a fall since the last try, it must say which comparison it means.
            said = [
                "Nothing is clearly worse than the incumbent." if result.since else NOTHING_WORSE
            ]
        said += _unclear_drops(result, rows)
        has_news = rows or result.regressions or by_people
        if result.is_inconclusive and not (has_news or result.has_no_total):
            said.append(sentences.evidence_sentence(result))
    elif not by_people:
        said.append("Quality was not measured.")
    return [*filter(None, [by_people, *said] if is_against else [*said, by_people])]


def _is_labelled(row: AnyRow) -> bool:
    """Return whether the row comes from people's labels, which give no score for the incumbent."""
    return isinstance(row, Row) and row.incumbent is None


def _harms(result: Result, rows: Sequence[AnyRow]) -> str:
    """Return how far each row fell or rose, as one phrase."""
    harms = []
    for row in rows:
        if isinstance(row, Row):
            whose = " by people's labels" if _is_labelled(row) else " by the judge's grades"
            if any(each.flatters and row in each.rows() for each in result.labels):
                whose = f" or more{whose}"  # the items with no label count as gains
            harms.append(sentences.fall_words(row, result) + (whose if result.reviewed else ""))
        else:
            # Only a measure takes a capital: a slice's or a requirement's name keeps its case.
            rose = sentences.rise_words(row)
            harms.append(rose if harms else text.capital(rose))
    return text.listed(harms)


def _unclear_drops(result: Result, named: Sequence[AnyRow]) -> Iterator[str]:
    """Where no score clearly fell, yield any drop in the total, and in the slice with the plainest
    signs of one. Rows that are already `named` are left out."""
    rows = result.comparison.rows
    total, *rest = (row for row in rows if row.requirement == OVERALL)
    if total.delta is None:
        yield "No item was scored in both runs."
    if result.has_no_total or result.on_labels or any(row.fell for row in rows):
        return
    signs = sorted((row for row in rest if row.suspect), key=lambda row: row.change)
    for row in total, *signs[:1]:
        if round(row.change, 3) < 0 and row not in named:
            yield f"{_harms(result, [row])}, which {sentences.could_be_noise(row)}."


def why(result: Result, entries: Sequence[Mention]) -> Iterator[str]:
    """Yield the answer to "Why?": the first few causes, each with all that it explains."""
    names: dict[Cause, list[str]] = {}
    # One kind of failure can clearly grow while the score holds.
    if not any(entry.got_worse for entry in entries) and main_cause(result.comparison):
        grown = cause_of_drop(result.comparison, WHOLE, OVERALL, quote=result.quotes)
        names = {grown: [WHOLE.words]} if grown else {}
    is_failing = any(entry.urgency is Urgency.BROKEN for entry in entries)
    for entry in entries:
        is_built_in = entry.ruling and entry.ruling.criterion.is_built_in
        is_minor = is_failing and entry.urgency is Urgency.UNDECIDED
        if entry.cause and not (is_built_in or is_minor):
            names.setdefault(entry.cause, []).append(entry.name)
    # The total's has no name before it, so it comes first.
    for cause in sorted([*names][:FIRST_FEW], key=lambda cause: WHOLE.words not in names[cause]):
        alike, sentence = names[cause], f"{cause.sentence.removesuffix('.')}."
        if ids := result.shown_ids(cause.to_read):
            sentence += f" Read {text.listed(ids)}."
        is_total = alike == [WHOLE.words] or (WHOLE.words in alike and cause.found)
        yield text.capital(sentence) if is_total else f"{text.listed(alike, 3)}: {sentence}"


def since_sentences(result: Result) -> Iterator[str]:
    """Yield the criteria that moved, and then the scores that fell."""
    if not (since := result.since):
        return
    from requal_tui.since import Progression

    leads = {
        Progression.FIXED: "Fixed",
        Progression.STILL_FAILING: "Still failing",
        Progression.NEWLY_FAILING: "Newly broken",
        Progression.UNPROVED: "No longer failing, but not shown to be fixed",
        Progression.AMENDED: "No longer failing, but on amended terms",
        Progression.REMOVED: "Failed, and no longer judged",
        Progression.REOPENED: "Passed, and now undecided",
        Progression.SETTLED: "Undecided, and now passing",
    }
    said = " ".join(
        f"{lead}: {text.listed((each.words for each in those), NAMED)}."
        for progression, lead in leads.items()
        if (those := since.those(progression))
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
    """Return what fell since the last attempt. Each slice is named once: by its overall score, or
    else by the requirement that fell most."""
    rows = result.comparison.as_one_family(scored)
    fallen: dict[object, str] = {}
    for row in sorted(rows, key=lambda r: (not r.fell, r.requirement != OVERALL, r.change)):
        if row.fell or (row.suspect and row.requirement == OVERALL):
            words = sentences.fall_words(row, result, "the score")
            ruling = result.ruling_on(row.slice, row.requirement)
            if ruling and ruling.passed:
                words += ", within its limit"
            fallen.setdefault(row.slice, words if row.fell else f"{words}, which could be noise")
    if fallen:
        more = f"; and {len(fallen) - NAMED:,} more" if len(fallen) > NAMED else ""
        return "; ".join([*fallen.values()][:NAMED]) + more
    if not scored or scored[0].requirement != OVERALL:
        return "no overall score can be compared"
    return (
        f"the score moved {text.signed_points(scored[0].change)} points, and no slice clearly fell"
    )
