"""A report's first page: the outline, for whoever takes the decision and signs for it."""

from collections.abc import Mapping
from datetime import date

from requal_tui import text
from requal_tui.comparison.results import WHOLE
from requal_tui.comparison.scores.requests import COST
from requal_tui.gate.verdicts import Verdict
from requal_tui.report.document import VERDICT_TONES, Block, Paragraph, Role, Section, remark
from requal_tui.report.outline import SWITCH, WORSE, Outline
from requal_tui.report.sections.gate_tables import limits_blocks
from requal_tui.report.sections.limits_plot import plot_blocks
from requal_tui.report.tables import Cell, Column, Figures, Line, Tone
from requal_tui.report.wording import measures, record
from requal_tui.result import Result

PLOTTED, BLOCKERS_SHOWN = 8, 6
"""As many as a printed page holds."""


def first_page(
    found: Outline, lead: Result, plotted: Mapping[str, Result], today: date
) -> list[Section]:
    """The figures are those of `lead`, the candidate to act on."""
    plot, drawn = plot_blocks(plotted, max(1, PLOTTED // len(plotted)))
    others = [ruling for ruling in found.barring_limits if ruling not in drawn]
    answers = found.blocks
    answers[SWITCH].append(_figures(lead, today))
    answers[WORSE] += [*plot, *limits_blocks(others[:BLOCKERS_SHOWN], lead)]
    if more := len(others[BLOCKERS_SHOWN:]):
        answers[WORSE].append(Paragraph(f"And {more:,} more; see Criteria.", Tone.OPEN))
    basis = [record.pairing_sentence(lead), *record.level_sentences(lead)]
    answers[WORSE].append(remark(" ".join(basis)))
    signed: list[Block] = [*map(Paragraph, record.record_sentences(lead, brief=True))]
    blanks = dict.fromkeys(("Decided by", "Date", "Signature"), Cell("…", Tone.QUIET))
    answers["Who signed?"] = [*signed, _tiles(blanks)]
    return [Section(question, blocks, Role.ANSWER) for question, blocks in answers.items()]


def _tiles(figures: Mapping[str, Cell]) -> Figures:
    return Figures([*map(Column, figures)], [Line([*figures.values()])])


def _figures(result: Result, today: date) -> Figures:
    whose = f" on {result.comparison.name}" if result.settings.candidates[1:] else ""
    figures = {f"Decision{whose}": _decision(result), "The bill": _bill(result)}
    if deadline := result.settings.deadline:
        days = (deadline - today).days
        left = f"{text.counted(abs(days), 'day')} {'left' if days > 0 else 'overdue'}"
        figures["Deadline"] = Cell(left if days else "Today", aside=f"{deadline}, as of {today}")
    return _tiles(figures)


def _decision(result: Result) -> Cell:
    """Only a pass on record says to switch."""
    if result.verdict is None:
        return Cell("No verdict", aside="no gate was judged")
    tone = VERDICT_TONES[result.verdict]
    if result.verdict is not Verdict.PASS:
        return Cell("Do not switch" + (" yet" if result.is_inconclusive else ""), tone)
    if result.only_searched:
        return Cell("No regression found", aside="no limit was set")
    if result.record and not result.dry_run:
        return Cell("Switch", tone, "on the terms above")
    return Cell("Passes, unrecorded", aside="no ledger has this verdict")


def _bill(result: Result) -> Cell:
    """By the month where the traffic is known, and always per 1,000 requests."""
    rows, currency = result.comparison.operational, result.settings.currency
    row = next((row for row in rows if row.slice is WHOLE and row.metric == COST), None)
    if row is None or row.incumbent is None or row.candidate is None:
        return Cell("Not known", Tone.QUIET, "it takes costs or prices for both runs")
    old, new = text.per_thousand(row.incumbent.value), 1000 * row.candidate.value
    each = f"{old} → {text.money(new, currency)} per 1,000 requests"
    if bill := measures.bill_words(row, currency):
        return Cell(text.capital(bill[0]), aside=f"{bill[1]}; {each}")
    return Cell(measures.measure_change(result.as_judged(row)), aside=each)
