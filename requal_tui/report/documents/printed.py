"""What `compare` and `check` print: one screen, or with `--full` every table."""

from collections.abc import Iterable, Iterator

from requal_tui.candidates.lineup import Lineup
from requal_tui.comparison import WHOLE, Row, Unit
from requal_tui.frozen import replace
from requal_tui.report import tables
from requal_tui.report.document import (
    Bullets,
    Document,
    Paragraph,
    Part,
    Section,
    blocks_of,
    left_out,
    remark,
    section,
)
from requal_tui.report.outline import WHY, WORSE, Outline, outline
from requal_tui.report.wording import record
from requal_tui.report.wording.behaviour import behaviour_tables
from requal_tui.report.wording.sentences import bill_sentences
from requal_tui.result import AnyRow, Result
from requal_tui.triage.movements import NOTABLE, falls, moved_measures, slices_standing_out

LINES, OTHERS_SHOWN, WATCHED_SHOWN = 11, 2, 5
"""On one screen. The causes, the limits and the slices share the lines."""
MARGIN = len(WORSE) + 2


def printed(outcome: Result | Lineup, *, full: bool) -> Document:
    """Return the document for a terminal. Even in brief, it leaves out nothing that bars a pass or
    that a pass rests on."""
    found = outline(outcome)
    if isinstance(outcome, Lineup):
        from requal_tui.report.candidates import lineup_sections

        sections, lead = [*lineup_sections(outcome, plot=full)], outcome.nearest
        limits = tables.limit_tables(found.barring_limits, lead.result)
        sections.insert(1, section(f"Not shown for {lead.name}", *limits))
        said = [*record.level_sentences(lead.result), "Judge one candidate alone for its tables."]
        sections += *fact_sections(found), section("", remark(" ".join(said)))
    elif full:
        sections = evidence_sections(outcome) + fact_sections(found)
    else:
        *groups, foot = filter(None, map(blocks_of, _in_brief(outcome, found)))
        # The foot runs on from a sentence, and stands apart from a table.
        if groups and isinstance(groups[-1][-1], Paragraph):
            foot = groups.pop() + foot
        sections = [section("", *blocks) for blocks in (*groups, foot)]
    answers = [
        replace(block, lead=("" if place else question).ljust(MARGIN) + block.lead)
        for question, blocks in found.said.items()
        for place, block in enumerate(blocks)
    ]
    return Document(found.title, answers, sections, found.heading)


def fact_sections(found: Outline) -> list[Section]:
    """Return the outline's background, without what its answers have said."""
    said = {sentence for sentences in found.answers.values() for sentence in sentences}
    return [
        section(title, Bullets(fact for fact in facts if fact not in said))
        for title, facts in found.facts.items()
    ]


def evidence_sections(result: Result) -> list[Section]:
    """Return every table of a result."""
    return [
        section("Against the previous attempt", *tables.since_tables(result)),
        section("People's labels", *_labels(result)),
        section("Slices, worst first", *tables.slice_tables(_rows(result, every_mix=True), result)),
        section("Requirements", *tables.requirement_tables(_rows(result), result)),
        section("Behaviour", *behaviour_tables(result)),
        section("Latency, cost and reliability", *tables.measure_tables(result)),
        section(
            "Fair comparison: the existing prompt and the re-tuned one",
            *tables.prompt_tables(result),
        ),
        tables.criteria_section(result),
    ]


def _labels(result: Result) -> Iterator[Part]:
    if result.reviewed:
        from requal_tui.report.wording.review import label_tables

        yield from label_tables(result.reviewed, result, tables.SLICES_SHOWN)


def _rows(result: Result, *, every_mix: bool = False) -> list[Row]:
    """Return the scores, with the weighted ones that have a limit."""
    weighted = (row for row in result.comparison.weighted if every_mix or result.ruling_on_row(row))
    return [*result.comparison.rows, *weighted]


def _in_brief(result: Result, found: Outline) -> Iterator[Iterable[Part]]:
    """Yield what goes under the answers on one screen, in groups that a blank line parts."""
    rubric = result.rubric
    let_by = [r for r in result.unsettled if r.waived and not r.criterion.is_built_in]
    watched = [r for r in let_by if not r.accepted and result.passed]
    limits = [*found.barring_limits, *(r for r in let_by if r.accepted), *watched[:WATCHED_SHOWN]]
    rest = left_out(watched[WATCHED_SHOWN:], "limit", ", watched only")
    yield *tables.limit_tables(limits, result), rest
    yield _labels(result)
    fallen = [row for row in falls(result) if row.metric in rubric.parts]
    if len(rubric.checks) > 1 and not rubric.recorded_overall:
        fallen = []
        yield tables.requirement_tables(_rows(result), result)
    if not result.has_no_total:
        room = LINES - len(limits) - len(found.said[WHY])
        yield tables.slice_tables(_rows(result, every_mix=room > 0), result, most=room)
    habits = result.habits
    if not rubric.scores or (habits and habits[0].size >= NOTABLE and not found.blockers):
        yield behaviour_tables(result)
    others = [*fallen[:OTHERS_SHOWN], *_measures(result)]
    rows = [row for row in others if result.ruling_on_row(row) not in limits]
    if rows and (not result.failed or result.only_searched):
        yield [tables.changes_table("what else", rows, result)]
    yield tables.prompt_tables(result)
    foot = record.pairing_sentences(result) + record.record_sentences(result, brief=True)
    if result.open_doubts:
        foot += record.reading_sentences(result)
    else:
        foot.append(record.reading_in_brief(result))
    yield [
        *bill_sentences(result.comparison.operational, result.settings.currency),
        Bullets(record.notes_of(result)),
        remark(" ".join([*foot, "--full prints the rest."])),
    ]


def _measures(result: Result) -> list[AnyRow]:
    """Return the measures that moved or have a limit. Tokens are left out beside a cost."""
    whole = (row for row in result.comparison.operational if row.slice is WHOLE)
    rows = dict.fromkeys([*moved_measures(result), *filter(result.ruling_on_row, whole)])
    has_cost = any(row.unit is Unit.COST for row in rows)
    rates = [row for row in slices_standing_out(result) if row.unit is Unit.RATE]
    return [*(r for r in rows if not (has_cost and r.unit is Unit.TOKENS)), *rates[:OTHERS_SHOWN]]
