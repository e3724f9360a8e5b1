"""Several candidates as one document: for the terminal, for the signer, and as JUnit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_letters
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from requal_tui import text
from requal_tui.candidates.lineup import Bar, Candidate, Lineup
from requal_tui.comparison.results import Row, Slice
from requal_tui.report.document import (
    VERDICT_TONES,
    Block,
    Document,
    Paragraph,
    Section,
    bullets,
    remark,
)
from requal_tui.report.documents.formats import ALIASES
from requal_tui.report.documents.junit import junit
from requal_tui.report.documents.migration import migration_document
from requal_tui.report.front import Answer, Chapter
from requal_tui.report.json import dumps
from requal_tui.report.json.lineup import lineup_json
from requal_tui.report.json.migration import migration_json
from requal_tui.report.render.html import as_html
from requal_tui.report.render.markdown import as_markdown
from requal_tui.report.scatter import Point, Scatter
from requal_tui.report.sections.annex import Annex
from requal_tui.report.sections.first_page import lineup_first_page
from requal_tui.report.sections.score_tables import CHANGE, change_cell, finding_tone, rate_cell
from requal_tui.report.tables import Cell, Column, Line, Table, Tone, number
from requal_tui.report.wording import candidates as words
from requal_tui.report.wording.measures import measure_value

SLICES_SHOWN, NOTES_SHOWN = 12, 6
INCUMBENT_MARK = "○"
PLOT_TITLE = "Score against cost"
PLOT_KEY = f"Letters are as in the table; {INCUMBENT_MARK} is the incumbent. Lines are intervals."
GRID_KEY = "Points of change from the incumbent; ▼ is a regression and ▲ an improvement."


def marks(lineup: Lineup) -> dict[str, str]:
    """A letter for each candidate, in the table's order, which the plot and the grid go by."""
    letters = ascii_letters.swapcase().ljust(len(lineup.candidates), "*")
    return {c.name: letter for c, letter in zip(lineup.ranked, letters, strict=False)}


def tone_of(candidate: Candidate) -> Tone:
    if verdict := candidate.result.verdict:
        return VERDICT_TONES[verdict]
    return {None: Tone.PLAIN, Bar.REGRESSION: Tone.BAD}.get(candidate.bar, Tone.OPEN)


def scatter_of(lineup: Lineup) -> Scatter | None:
    """None unless two models or more have a cost."""
    first, letters = lineup.candidates[0], marks(lineup)
    old_cost = first.cost.incumbent.value if first.cost and first.cost.incumbent else None
    models = [
        *((letters[c.name], c.name, c.price, c.whole.candidate, tone_of(c)) for c in lineup.ranked),
        (INCUMBENT_MARK, words.incumbent_name(lineup), old_cost, first.whole.incumbent, Tone.PLAIN),
    ]
    points = [
        Point(mark, name, cost, rate.rate, rate.low, rate.high, tone)
        for mark, name, cost, rate, tone in models
        if cost is not None and rate
    ]
    return Scatter(points) if len(points) > 1 else None


def slice_grid(lineup: Lineup) -> dict[Slice, list[Row | None]]:
    """Each slice's row for each candidate in the table's order, from the largest regression."""
    rows = [{row.slice.parts: row for row in c.slices} for c in lineup.ranked]
    slices = {parts: row.slice for by_slice in rows for parts, row in by_slice.items()}
    grid = {piece: [by_slice.get(parts) for by_slice in rows] for parts, piece in slices.items()}

    def gravity(piece: Slice) -> tuple[bool, float]:
        changes = (
            (finding_tone(row) is not Tone.BAD, row.delta.value)
            for row in grid[piece]
            if row and row.delta
        )
        return min(changes, default=(True, 1.0))

    return {piece: grid[piece] for piece in sorted(grid, key=gravity)}


def title(lineup: Lineup) -> str:
    first = lineup.results[0]
    models = words.models_phrase(lineup)
    unpaired = None if first.comparison.paired else "UNPAIRED"
    return " · ".join(filter(None, [first.settings.name, models, unpaired]))


def lineup_document(lineup: Lineup) -> Document:
    """What `compare` and `check` print. It quotes no input or output."""
    verdict, caveat, scatter = lineup.verdict, words.caveat(lineup), scatter_of(lineup)
    told = [f"{c.name}: {' '.join(words.candidate_sentences(c))}" for c in lineup.ranked]
    notes = list(dict.fromkeys(note for result in lineup.results for note in result.notes))
    if more := len(notes[NOTES_SHOWN:]):
        notes[NOTES_SHOWN:] = [f"{text.counted(more, 'more note')}: see each candidate alone."]
    return Document(
        title(lineup),
        Paragraph(words.best_verdict(lineup), VERDICT_TONES[verdict]) if verdict else None,
        [
            Paragraph(words.recommendation(lineup), Tone.STRONG),
            *([Paragraph(caveat)] if caveat else []),
            Paragraph(words.contenders_sentence(lineup)),
            *(Paragraph(doubt, Tone.OPEN) for doubt in words.doubt_sentences(lineup)),
        ],
        [
            Section("Candidates", [_table(lineup), *bullets(told)]),
            Section(PLOT_TITLE, [scatter] if scatter else []),
            Section("Slices", _grid(lineup)),
            Section("Notes", bullets(notes)),
        ],
    )


def _table(lineup: Lineup) -> Table:
    first, letters = lineup.candidates[0], marks(lineup)
    old_cost, old_latency = (
        measure_value(row.incumbent, row.unit) if row else text.ABSENT
        for row in (first.cost, first.latency)
    )
    old = f"{INCUMBENT_MARK} {words.incumbent_name(lineup)}"
    rate = first.whole.incumbent
    grid: list[list[Cell | str]] = [
        [
            f"{letters[c.name]} {c.name}",
            c.whole.shown_n,
            rate_cell(c.whole.candidate),
            change_cell(c.whole.delta),
            words.worst_slice_words(c),
            words.value_words(c.cost),
            words.value_words(c.latency),
            Cell(words.standing(c), tone_of(c)),
        ]
        for c in lineup.ranked
    ]
    n = f"{rate.n:,}" if rate else text.ABSENT
    grid.append([old, n, rate_cell(rate), "", "", old_cost, old_latency, "in use"])
    columns = [
        Column("candidate"),
        number("n", optional=True),
        number("score", optional=True),
        number(CHANGE),
        number("worst slice"),
        number("cost/1,000"),
        number("p95"),
        Column("verdict" if lineup.verdict else "finding"),
    ]
    blank = (text.ABSENT, rate_cell(None), change_cell(None))
    known = [i for i in range(len(columns)) if any(c[i] not in blank for c in grid[:-1])]
    return Table([columns[i] for i in known], [Line([cells[i] for i in known]) for cells in grid])


def _grid(lineup: Lineup) -> list[Block]:
    grid = slice_grid(lineup)
    if not grid:
        return []
    lines = [Line([piece.name, *(_grid_cell(row) for row in rows)]) for piece, rows in grid.items()]
    more = f" Left out: {len(lines) - SLICES_SHOWN:,} more slices." * (len(lines) > SLICES_SHOWN)
    table = Table([Column("slice"), *map(number, marks(lineup).values())], lines[:SLICES_SHOWN])
    return [table, remark(GRID_KEY + more)]


def _grid_cell(row: Row | None) -> Cell:
    return Cell(words.marked_change(row), finding_tone(row) if row else Tone.PLAIN)


def render_lineup(path: Path, lineup: Lineup, annexes: Sequence[Annex]) -> str:
    """The migration document in the format of `path`, with an annex for each candidate."""
    suffix = ALIASES.get(path.suffix.lower(), path.suffix.lower())
    if suffix == ".xml":
        return _junit(lineup)
    if suffix == ".json":
        return dumps(lineup_json(lineup, [*map(migration_json, lineup.results, annexes)]))
    render = as_html if suffix == ".html" else as_markdown
    return render(_for_the_signer(lineup, dict(zip(lineup.candidates, annexes, strict=True))))


def _for_the_signer(lineup: Lineup, annexes: dict[Candidate, Annex]) -> Document:
    """The comparison, then each candidate's own document. What they all say is said once."""
    document = lineup_document(lineup)
    own = {c: migration_document(c.result, annexes[c]) for c in lineup.ranked}
    first, *others = own.values()
    evidence = [section for section in first.sections if not isinstance(section, Answer)]
    common = [s for s in evidence if all(s in other.sections for other in others)]
    sections = lineup_first_page(lineup, annexes[lineup.ranked[0]].today)
    table, *rest = (section for section in document.sections if section.title != "Notes")
    contenders = Paragraph(words.contenders_sentence(lineup))
    sections.append(replace(table, blocks=[*table.blocks, contenders]))
    for section in rest:
        key = [remark(PLOT_KEY)] if section.title == PLOT_TITLE and section.blocks else []
        sections.append(replace(section, blocks=[*section.blocks, *key]))
    for candidate, each in own.items():
        sections.append(
            Chapter(candidate.name, [each.verdict or Paragraph(words.standing(candidate))])
        )
        sections += [
            Section(f"{candidate.name}: {section.title}", section.blocks)
            for section in each.sections
            if section not in common
        ]
    shared = [replace(section, title=f"All candidates: {section.title}") for section in common]
    return replace(document, summary=[], sections=[*sections, *shared])


def _junit(lineup: Lineup) -> str:
    """One test for the choice, then each candidate's suite.

    Where some candidate passes, what the others missed is skipped, as the exit code is then 0.
    """
    message = text.one_line(f"{words.best_verdict(lineup)}. {words.recommendation(lineup)}")
    message = message.replace("\ufffe", "").replace("\uffff", "")  # XML cannot hold them
    root = Element("testsuites", name="requal")
    case = SubElement(SubElement(root, "testsuite", name="candidates"), "testcase")
    case.attrib = {"classname": "requal", "name": "some candidate passes", "time": "0"}
    if lineup.exit_code:
        SubElement(case, "failure", type=str(lineup.verdict), message=message)
    SubElement(case, "system-out").text = message
    for result in lineup.results:
        for suite in ElementTree.fromstring(junit(result)):
            for each in suite.iter("testcase"):
                each.set("classname", suite.get("name", ""))
            for failure in [] if lineup.exit_code else suite.findall("testcase/failure"):
                failure.tag = "skipped"
                failure.attrib.pop("type", None)
            root.append(suite)
    for parent in (*root, root):
        counted = {"tests": "testcase", "failures": "failure", "skipped": "skipped"}
        parent.attrib |= {key: str(len(list(parent.iter(tag)))) for key, tag in counted.items()}
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode")
