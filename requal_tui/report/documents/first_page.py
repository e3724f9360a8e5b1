"""A report's first page: the outline and a plot, for whoever takes the decision and signs."""

from collections.abc import Iterator, Mapping

from requal_tui import text
from requal_tui.candidates.lineup import Candidate
from requal_tui.comparison import OVERALL, WHOLE, Row
from requal_tui.gate import DROP, Ruling, Verdict, gravity
from requal_tui.report import tables
from requal_tui.report.document import (
    VERDICT_TONES,
    Cell,
    Figures,
    Line,
    Paragraph,
    Part,
    Plot,
    Role,
    Section,
    Tone,
    remark,
    section,
)
from requal_tui.report.outline import NOW, SWITCH, WORSE, Outline
from requal_tui.report.outline.answers import Urgency
from requal_tui.report.wording import measures, record
from requal_tui.report.wording.sentences import ruling_cause
from requal_tui.result import Result

PLOTTED, BLOCKERS_SHOWN = 8, 6
"""As many as a printed page holds."""


def first_page(found: Outline, lead: Result, plotted: Mapping[str, Result]) -> list[Section]:
    """Return a section for each question. The figures are those of `lead`, the one to act on.

    Each key of `plotted` goes before the names of its result's rows in the plot.
    """
    whose = f" on {lead.comparison.name}" if lead.settings.candidates[1:] else ""
    figures = {f"Decision{whose}": _decision(lead), "The bill": _bill(lead)}
    days = record.days_left(lead)
    if days is not None:
        left = f"{text.counted(abs(days), 'day')} {'left' if days >= 0 else 'overdue'}"
        dates = f"{lead.settings.deadline}, as of {record.today()}"
        figures["Deadline"] = Cell(left, aside=dates)
    blanks = dict.fromkeys(("Decided by", "Date", "Signature"), Cell("…", Tone.QUIET))
    answers: dict[str, list[Part]] = {question: [*said] for question, said in found.said.items()}
    answers[SWITCH].append(Figures(figures))
    answers[WORSE] += _evidence(found, lead, plotted)
    answers[NOW] = [*found.now]
    answers["Who signed?"] = [*record.record_sentences(lead, brief=True), Figures(blanks)]
    return [section(question, *parts, role=Role.ANSWER) for question, parts in answers.items()]


def _decision(result: Result) -> Cell:
    """Only a pass on record says to switch."""
    if result.verdict is None:
        return Cell("No verdict", aside="no gate was judged")
    tone = VERDICT_TONES[result.verdict]
    if result.verdict is not Verdict.PASS:
        return Cell("Do not switch yet" if result.is_inconclusive else "Do not switch", tone)
    if result.only_searched:
        return Cell("No regression found", aside="no limit was set")
    if result.record and not result.dry_run:
        return Cell("Switch", tone, "on the terms above")
    return Cell("Passes, unrecorded", aside="no ledger has this verdict")


def _bill(result: Result) -> Cell:
    """By the month where the traffic is known, and always per 1,000 requests."""
    row, currency = Candidate(result).cost, result.settings.currency
    if not (row and row.incumbent and row.candidate):
        return Cell("Not known", Tone.QUIET, "it takes costs or prices for both runs")
    old, new = text.per_thousand(row.incumbent.value), 1000 * row.candidate.value
    each = f"{old} → {text.money(new, currency)} per 1,000 requests"
    if bill := measures.bill_words(row, currency):
        return Cell(text.capital(bill[0]), aside=f"{bill[1]}; {each}")
    return Cell(measures.measure_change(result.as_judged(row)), aside=each)


def _evidence(found: Outline, lead: Result, plotted: Mapping[str, Result]) -> Iterator[Part]:
    """Yield the plot with its key, and then the blockers that it does not show."""
    lines, drawn = [], []
    for whose, result in plotted.items():
        for row, ruling in _changes(result)[: PLOTTED // len(plotted)]:
            name, change, limit = whose + row.words, row.delta, None
            standing = tables.finding_cell(row)
            if ruling:
                drawn.append(ruling)
                change, limit = ruling.evidence.estimate, -ruling.criterion.limit
                tone = VERDICT_TONES[ruling.verdict]
                standing = Cell(ruling.standing, tone, ruling_cause(ruling, result))
                if row.slice is WHOLE and result.comparison.weights.name:
                    name += ", weighted"
            cells = name, tables.change_cell(change), row.n, text.signed_points(limit), standing
            lines.append(Line(cells, change=change, tone=standing.tone, limit=limit))
    others = found.barring_limits
    if any(line.change for line in lines):
        others = [ruling for ruling in others if ruling not in drawn]
        by = ", by people's labels" if any(map(_on_labels, plotted.values())) else ""
        to_pass = " To pass, the whole interval must be better than the limit." if drawn else ""
        yield Plot(["score on", "change", "n", "limit", "result"], lines, left=["result"])
        yield remark(f"The gravest changes, in points{by}, each with its interval.{to_pass}")
    yield from tables.limit_tables(others[:BLOCKERS_SHOWN], lead)
    if more := len(others[BLOCKERS_SHOWN:]):
        yield Paragraph(f"And {more:,} more; see Criteria.", Tone.OPEN)
    yield remark(" ".join(record.pairing_sentences(lead)))


def _changes(result: Result) -> list[tuple[Row, Ruling | None]]:
    """The total, then the gravest: by people's labels, where those are the best evidence."""
    drops = (ruling for ruling in result.rulings if ruling.criterion.kind is DROP)
    limits = {(ruling.criterion.slice, ruling.criterion.metric): ruling for ruling in drops}
    changes, order = [], {}
    for row in result.labels[0].rows() if _on_labels(result) else result.comparison.rows:
        ruling = limits.get((row.slice, row.requirement))
        fell = row.slice is WHOLE and tables.is_drop(row) and not limits
        if ruling or fell or row.requirement == OVERALL:
            changes.append((row, ruling))
            unruled = Urgency.HARM if tables.is_drop(row) else len(Urgency)
            order[row] = gravity(ruling) if ruling else unruled, row.change
    return changes[:1] + sorted(changes[1:], key=lambda change: order[change[0]])


def _on_labels(result: Result) -> bool:
    return result.on_labels if result.judgement else bool(result.labels and result.labels[0].rows())
