"""Several candidates: the recommendation in words, and their table, plot and grid of slices."""

from collections.abc import Iterator
from string import ascii_letters

from requal_tui import text
from requal_tui.candidates.lineup import (
    SAME_PRICE,
    Bar,
    Candidate,
    Flaw,
    Lineup,
    slice_grid,
)
from requal_tui.comparison import Finding, OperationalRow, Row
from requal_tui.gate import Verdict
from requal_tui.report import tables
from requal_tui.report.document import (
    AnyTone,
    Cell,
    Cells,
    Line,
    Point,
    Scatter,
    Section,
    TextTable,
    Tone,
    Value,
    left_out,
    remark,
    section,
    table_of,
)
from requal_tui.report.wording import sentences

SLICES_SHOWN = 12
INCUMBENT_MARK = "○"
PLOT_KEY = f"Letters are as in the table; {INCUMBENT_MARK} is the incumbent. Lines are intervals."
GRID_KEY = "Points of change from the incumbent; ▼ is a regression and ▲ an improvement."
_SIGNS = {Finding.REGRESSION: "▼", Finding.IMPROVEMENT: "▲"}


def best_verdict(lineup: Lineup) -> str:
    """Return how many passed, with what qualifies the passes or how many are qualified."""
    lead = lineup.nearest.result
    if lead.verdict is None:
        return "no gate"
    passes = [result for result in lineup.results if result.passed]
    count = f"{len(passes)} of {text.counted(len(lineup.candidates), 'candidate')}"
    terms, *others = {sentences.qualifications(result) for result in passes or [lead]}
    if others:
        terms = f", {sum(map(sentences.is_qualified_pass, passes))} with a qualification"
    feat = f" in {count}" if passes and lead.only_searched else f": {count} passed"
    return sentences.verdict_word(lead) + feat + terms


def recommendation(lineup: Lineup) -> str:
    """Return which to take and why, or that none will do, in one sentence."""
    chosen, flaws = lineup.recommended, lineup.flaws
    if not flaws:
        return _none_will_do(lineup)
    feat = "pass the gate" if lineup.nearest.result.gate else "show no regression"
    said = [f"{each.name} {text.listed(flaws[each])}" for each in lineup.ranked if flaws.get(each)]
    flawed = "; ".join(said[:4])
    if chosen is None:
        if all({Flaw.SIGNS_OF_A_DROP, Flaw.LENIENT_JUDGE} & {*own} for own in flaws.values()):
            return f"None is recommended: {flawed}."
        return f"None is recommended: it is a trade-off among those that {feat}, as {flawed}."
    rivals = {c.name: c.price for c in flaws if c is not chosen and not flaws[c]}
    others = text.listed(rivals, 3)
    prices = [price for price in rivals.values() if price]
    if len(flaws) == 1:
        in_doubt = (each.bar in (Bar.DOUBT, Bar.MISSING_ITEMS) for each in lineup.ranked)
        sound = " on sound, full results" if any(in_doubt) else ""
        reason = f"it is the only one to {feat}{sound}"
    elif not rivals:
        reason = flawed
    elif chosen.price and max(prices, default=0) > SAME_PRICE * chosen.price:
        rank = "the cheapest" if chosen.price <= min(prices) else "about the cheapest"
        reason = f"of those that {feat}, it is {rank} that is not shown worse than {others}"
    else:
        reason = f"of those that {feat}, it has the top score, though not clearly above {others}"
    return f"Recommended: {chosen.name}, because {reason}."


def _none_will_do(lineup: Lineup) -> str:
    """Return why no candidate can be recommended."""
    if lineup.verdict is Verdict.FAIL:
        return "None will do: every candidate fails."
    if lineup.verdict:
        return f"None will do yet: the nearest, {lineup.nearest.name}, is inconclusive."
    if not lineup.scored:
        labelled = any(candidate.whole.delta for candidate in lineup.candidates)
        why = "and labels need a gate" if labelled else "so quality was not measured"
        return f"None is recommended: nothing is scored, {why}."
    if all(candidate.bar is Bar.REGRESSION for candidate in lineup.candidates):
        return "None will do: every candidate has a regression."
    return "None will do yet: each has a regression, missing items or a doubt about its results."


def caveats(lineup: Lineup) -> Iterator[str]:
    """Yield what the recommendation rests on, and who else is in the running."""
    if (chosen := lineup.recommended) and not lineup.verdict:
        drop = chosen.whole.rules_out
        room = f"leave room for a drop of {text.points(drop)} points" if drop else "show no drop"
        yield f"With no gate, this is not a pass: its {chosen.whole.n:,} items {room}."
    names = [c.name for c in lineup.ranked if c.name in lineup.contenders and not lineup.flattered]
    if names[1:]:
        yield f"Any of these could have the top score: {text.listed(names, 8)}."
    elif names:
        yield f"{names[0]} has the top score."
    if lineup.absent:
        yield f"No results yet from {text.listed(lineup.absent)}."


def standing(candidate: Candidate) -> str:
    """Return a candidate's verdict or, with no gate, what was found against it."""
    return sentences.verdict_word(candidate.result) or candidate.bar or "no regression"


def marked_change(row: Row | None) -> str:
    """Return a change in points, with a mark where it is a finding."""
    if row and row.delta and row.finding:
        return _SIGNS.get(row.finding, "") + text.signed_points(row.change)
    return text.ABSENT


def worst_slice_words(candidate: Candidate, longest: int = 24) -> str:
    """Return its worst slice, cut to `longest` characters, and the change there."""
    row = candidate.worst_slice
    return f"{text.one_line(row.slice.name, longest)} {marked_change(row)}" if row else text.ABSENT


def cost_words(candidate: Candidate) -> str:
    """Return the change from the incumbent's cost, or where that is not known, the cost."""
    row = candidate.cost
    if row and row.delta:
        return f"{100 * row.delta.value:+z.0f}%".replace("-", text.MINUS).replace("+0%", "0%")
    return value_words(row)


def value_words(row: OperationalRow | None) -> str:
    """Return the candidate's value of a measure."""
    return sentences.measure_value(row.candidate, row.unit) if row else text.ABSENT


def marks(lineup: Lineup) -> dict[Candidate, str]:
    """Return a letter for each candidate, in the table's order, for the plot and the grid."""
    letters = ascii_letters.swapcase().ljust(len(lineup.ranked), "*")
    return dict(zip(lineup.ranked, letters, strict=False))


def tone_of(candidate: Candidate) -> AnyTone:
    """Return the colour of its verdict or finding. A qualified pass is not green."""
    if sentences.is_qualified_pass(candidate.result):
        return Tone.OPEN
    finding = {None: Tone.PLAIN, Bar.REGRESSION: Tone.BAD}.get(candidate.bar, Tone.OPEN)
    return candidate.result.verdict or finding


def scatter_of(lineup: Lineup) -> Scatter | None:
    """Return the plot of score against cost; None unless two models or more have a cost."""
    points = [
        Point(letter, each.price, each.whole.candidate, tone_of(each))
        for each, letter in marks(lineup).items()
        if each.price is not None and each.whole.candidate
    ]
    first = lineup.candidates[0]
    cost, score = first.cost and first.cost.incumbent, first.whole.incumbent
    if cost and score:
        points.append(Point(INCUMBENT_MARK, cost.value, score, Tone.PLAIN))
    return Scatter(points) if points[1:] else None


def lineup_sections(lineup: Lineup, *, plot: bool) -> Iterator[Section]:
    """Yield a row for each candidate, then how they compare on cost and on each slice."""
    yield section("Candidates", _table(lineup))
    if plot and (scatter := scatter_of(lineup)):
        yield section("Score against cost", scatter, remark(PLOT_KEY))
    lines = [Line([key.name, *map(_grid_cell, rows)]) for key, rows in slice_grid(lineup).items()]
    if lines:
        grid = TextTable(["slice", *marks(lineup).values()], lines[:SLICES_SHOWN])
        yield section("Slices", grid, remark(GRID_KEY), left_out(lines[SLICES_SHOWN:], "slice"))


def _table(lineup: Lineup) -> TextTable:
    """Return a line for each candidate, and a last one for the incumbent."""
    first, last = lineup.candidates[0], "verdict" if lineup.verdict else "finding"
    rows = []
    for each, letter in marks(lineup).items():
        whole = each.result.as_judged(each.whole)
        cells: Cells = {
            "candidate": f"{letter} {each.name}",
            "n": whole.shown_n,
            "score": tables.rate_cell(whole.candidate),
            tables.change_title(first.result): text.change(whole.delta),
            "worst slice": worst_slice_words(each),
            "cost/1,000": value_words(each.cost),
            "p95": value_words(each.latency),
            last: Cell(standing(each), tone_of(each)),
        }
        rows.append(cells)
    old = (
        sentences.measure_value(r.incumbent, r.unit) if r else ""
        for r in (first.cost, first.latency)
    )
    name, rate = f"{INCUMBENT_MARK} {first.comparison.incumbent_name}", first.whole.incumbent
    in_use = name, rate.n if rate else "", tables.rate_cell(rate), "", "", *old, "in use"
    rows.append(dict(zip(cells, in_use, strict=True)))
    return table_of(rows, left=[last], optional=["n", "score"])


def _grid_cell(row: Row | None) -> Value:
    return Cell(marked_change(row), tables.finding_tone(row)) if row else text.ABSENT
