"""A report's first page: the four answers, for whoever takes the decision."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from requal_tui import text
from requal_tui.candidates.lineup import Candidate, Lineup
from requal_tui.comparison.results import WHOLE
from requal_tui.comparison.scores.requests import COST
from requal_tui.gate.verdicts import Ruling, Verdict
from requal_tui.report.document import VERDICT_TONES, Block, Paragraph, Section, bullets, remark
from requal_tui.report.front import Answer, Figures
from requal_tui.report.sections.limits_plot import changes_of, plot_blocks, standing_of
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number
from requal_tui.report.wording import candidates as words
from requal_tui.report.wording import measures, sentences
from requal_tui.report.wording.answers import NOW, SWITCH, WHY, WORSE, Answers, answers_of
from requal_tui.report.wording.behaviour import unscored_sentences
from requal_tui.result import Result
from requal_tui.triage.failures.main_cause import main_cause

PLOTTED, BLOCKERS_SHOWN, CANDIDATES_SHOWN = 8, 6, 5
"""As many as a printed page holds."""


def first_page(result: Result, today: date) -> list[Section]:
    answers, changes = answers_of(result), changes_of(result)
    plot = plot_blocks(changes[:PLOTTED], result, len(changes[PLOTTED:]))
    drawn = [change.ruling for change in changes[:PLOTTED]] if plot else []
    others = [ruling for ruling in answers.blockers if ruling not in drawn]
    switch: list[Block] = [
        Paragraph(answers.switch, Tone.STRONG),
        *(Paragraph(caveat, Tone.OPEN) for caveat in answers.caveats),
        _figures(_decision(result), result, today),
    ]
    worse = [
        Paragraph(answers.worse, Tone.STRONG),
        *plot,
        *_blockers(others, result, also=any(drawn)),
        remark(" ".join([sentences.pairing_sentence(result), *unscored_sentences(result)])),
    ]
    return [
        Answer(SWITCH, switch),
        Answer(WORSE, worse),
        Answer(WHY, _why(answers, result)),
        Answer(NOW, [Paragraph(answers.now)] if answers.now else []),
    ]


def _why(answers: Answers, result: Result) -> list[Block]:
    if main_cause(result.comparison):
        key = "The main cause, with how many items fail this way: incumbent → candidate."
        return [Paragraph(answers.why, Tone.STRONG), remark(key)]
    return [Paragraph(answers.why)] if answers.why else []


def lineup_first_page(lineup: Lineup, today: date) -> list[Section]:
    """The figures and the way on are those of the recommended candidate, or else the nearest."""
    chosen, shown = lineup.recommended, lineup.ranked[:CANDIDATES_SHOWN]
    answers = {candidate: answers_of(candidate.result) for candidate in shown}
    nearest = words.nearest(lineup)
    lead = nearest if nearest in shown else shown[0]
    advice = f"{chosen.name if chosen else 'no candidate'} is recommended"
    decision = _decision(nearest.result)
    caveats = [
        caveat if all(caveat in a.caveats for a in answers.values()) else f"{lead.name}: {caveat}"
        for caveat in answers[lead].caveats
    ]
    if lineup.absent:
        caveats.append(f"No results yet from {text.listed(lineup.absent)}.")
    switch: list[Block] = [
        Paragraph(words.recommendation(lineup), Tone.STRONG),
        *map(Paragraph, filter(None, [words.caveat(lineup)])),
        *(Paragraph(c, Tone.OPEN) for c in dict.fromkeys(words.doubt_sentences(lineup) + caveats)),
        _figures(replace(decision, aside=advice), lead.result, today, f" with {lead.name}"),
    ]
    changes = [
        replace(change, name=f"{candidate.name}: {change.name}")
        for candidate in shown
        for change in changes_of(candidate.result)[:2]
    ]
    worse: list[Block] = [
        Paragraph("Each candidate on all items, and where it stands worst:"),
        *plot_blocks(changes, lead.result),
    ]
    why = bullets([_account(candidate, each) for candidate, each in answers.items()])
    if more := len(lineup.candidates) - len(shown):
        why.append(remark(f"And {text.counted(more, 'more candidate')}; see Candidates."))
    now = answers[lead].now
    return [
        Answer(SWITCH, switch),
        Answer(WORSE, worse if worse[1:] else []),
        Answer(WHY, why),
        Answer(NOW, [Paragraph(f"For {lead.name}: {now[0].lower()}{now[1:]}")] if now else []),
    ]


def _account(candidate: Candidate, answers: Answers) -> str:
    subjects = dict.fromkeys(ruling.criterion.subject for ruling in answers.blockers)
    held = f"Held back by {text.listed(list(subjects), 4)}." if subjects else ""
    standing = answers.verdict_line or words.standing(candidate)
    cause = f"Main cause: {answers.why}" if main_cause(candidate.result.comparison) else ""
    return " ".join(filter(None, [f"{candidate.name}: {standing}.", held, cause]))


def _blockers(rulings: Sequence[Ruling], result: Result, *, also: bool) -> list[Block]:
    """Those that are built in are never cut, as they say what is wrong with the evidence."""
    limits = [ruling for ruling in rulings if not ruling.criterion.is_built_in]
    lines = []
    for ruling in limits[:BLOCKERS_SHOWN]:
        n = f"{ruling.evidence.n:,}" if ruling.evidence.estimate else text.ABSENT
        cells = str(ruling.criterion), ruling.measured, n, standing_of(ruling, result)
        lines.append(Line(cells, ruling.reason or ""))
    asked = Column(f"{'other ' * also}limits that bar a pass")
    blocks: list[Block] = []
    if lines:
        blocks.append(Table([asked, number("found"), number("n"), Column("result")], lines))
    if more := len(limits) - len(lines):
        blocks.append(Paragraph(f"And {more:,} more; see Criteria.", Tone.OPEN))
    return blocks + [
        Paragraph(f"{r.standing}: {sentences.ruling_sentence(r)}", VERDICT_TONES[r.verdict])
        for r in rulings
        if r.criterion.is_built_in
    ]


def _figures(decision: Cell, result: Result, today: date, whose: str = "") -> Figures:
    figures = {"Decision": decision, f"The bill{whose}": _bill(result)}
    if deadline := result.settings.deadline:
        figures["Deadline"] = _time_left(deadline, today)
    return Figures([*map(Column, figures)], [Line([*figures.values()])])


def _decision(result: Result) -> Cell:
    """Only a pass on record says to switch."""
    if result.verdict is None:
        return Cell("No verdict", aside="no gate was judged")
    tone = VERDICT_TONES[result.verdict]
    if result.verdict is Verdict.FAIL:
        return Cell("Do not switch", tone)
    if result.verdict is Verdict.INCONCLUSIVE:
        return Cell("Do not switch yet", tone)
    if result.only_searched:
        return Cell("No regression found", aside="no limit was set")
    if result.record and not result.dry_run:
        return Cell("Switch", tone, "on the terms above")
    return Cell("Passes, unrecorded", aside="no ledger has this verdict")


def _bill(result: Result) -> Cell:
    """By the month where the traffic is known, and always per 1,000 requests."""
    rows = result.comparison.operational
    row = next((row for row in rows if row.slice is WHOLE and row.metric == COST), None)
    if row is None or row.incumbent is None or row.candidate is None:
        return Cell("Not known", Tone.QUIET, "it takes costs or prices for both runs")
    old, new = (text.per_thousand(side.value) for side in (row.incumbent, row.candidate))
    each = f"{old} → {new} per 1,000 requests"
    if row.delta is None:
        return Cell(each)
    share, _, interval = measures.measure_change(row).partition(" ")
    if (month := row.per_month) is None:
        return Cell(share, aside=each + f"; 95% interval {interval}" * bool(interval))
    span = text.interval(month.low, month.high, _signed_money)
    detail = f"{each} ({share})" + f"; 95% interval {span} a month" * bool(span)
    return Cell(f"{_signed_money(month.value)} a month{measures.on_mix(row)}", aside=detail)


def _signed_money(amount: float) -> str:
    return "+" * (amount > 0) + text.money(amount)


def _time_left(deadline: date, today: date) -> Cell:
    days = (deadline - today).days
    left = f"{text.counted(abs(days), 'day')} {'left' if days > 0 else 'overdue'}"
    return Cell(left if days else "Today", aside=f"{deadline}, as of {today}")
