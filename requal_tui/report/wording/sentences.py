"""A verdict, a score, a measure, a ruling or the evidence in plain words, the same in every view.

A measure is latency, cost, or the rate of errors, time-outs, refusals or retries.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from requal_tui import text
from requal_tui.comparison import (
    COST,
    OVERALL,
    TIMEOUTS,
    WHOLE,
    Estimate,
    Finding,
    OperationalRow,
    Row,
    Unit,
    shows_signs,
)
from requal_tui.frozen import replace
from requal_tui.gate import BY_LABELS, BuiltIn, Criterion, Ruling, Verdict
from requal_tui.report.document import Cell
from requal_tui.result import Result

COULD_BE_CHANCE = "could be chance"
_BUILT_IN_PASSES = {
    "completeness": "No missing result could change the verdict.",
    "uncovered": "No slice or requirement without a limit has regressed.",
    "regression": "No regression was found.",
    "holdout": "The prompt was tuned without these items.",
}


def worst_first(
    rows: Iterable[Row], requirement: str = OVERALL, axis: str | None = None
) -> list[Row]:
    """Return the whole set, then its slices from the largest drop; by size before the freeze."""
    chosen = (r for r in rows if r.requirement == requirement)
    shown = (r for r in chosen if axis is None or r.slice.axis in ("", axis))
    return sorted(
        shown,
        key=lambda r: (r.slice is not WHOLE, r.delta.value if r.delta else -2, -r.n, r.slice.name),
    )


def verdict_word(result: Result) -> str:
    """Return the verdict with its sign, or "" with none.

    Finding no regression is not called a pass, since no limit was set.
    """
    verdict = result.verdict
    if verdict is Verdict.PASS and result.only_searched:
        return f"{verdict.sign} No regression found"
    return f"{verdict.sign} {verdict.upper()}" if verdict else ""


def failed_criteria(names: Iterable[str], result: Result) -> list[Criterion]:
    """Return the criteria that an earlier look failed. One that the gate lost has only its name."""
    known = {criterion.name: criterion for criterion in result.criteria}
    names = (name.removeprefix(f"{BY_LABELS}.") for name in names)
    return [known.get(name) or BuiltIn(name) for name in names]


def verdict_line(result: Result) -> str:
    """Return the verdict, with a pass's limit on the drop, and all that must stand beside it."""
    if result.judgement is None:
        return "no gate"
    line = verdict_word(result)
    if result.passed:
        drop = result.drop_left_open
        limit = f"at most {text.exact_points(drop)} worse" if drop else "no worse"
        line += "; " if result.only_searched else ": "
        line += "no limit on the drop was shown" if drop is None else limit
    return line + qualifications(result)


def is_qualified_pass(result: Result) -> bool:
    """Return whether it passes with something that must stand beside the word."""
    return result.passed and bool(qualifications(result))


def qualifications(result: Result) -> str:
    """Return what must follow the verdict's word, with the comma or space that goes before it."""
    record = result.record
    line = "".join(f", {words}" for words in (result.qualification, result.basis) if words)
    if result.gate and not record:
        line += " (gate not frozen)"
    failed = [name for entry in record.failures for name in entry.failed] if record else []
    if failed and result.passed and result.original_verdict is not Verdict.FAIL:
        subjects = (each.subject for each in failed_criteria(failed, result))
        line += f" (after a FAIL on {text.listed(subjects)})"
    if result.original_verdict:
        line += f" (as amended; originally {result.original_verdict.upper()})"
    if result.recorded_verdict:
        line += f" (an earlier requal recorded {result.recorded_verdict.upper()})"
    return f"{line} · dry run" if result.dry_run else line


def fall_words(row: Row, result: Result, total: str = "The score") -> str:
    """Return how far a row fell. Where lower is better it "worsened", as a fall sounds good."""
    rubric = result.rubric
    turned = rubric.lower_is_better
    if not rubric.distinct_parts and rubric.parts and rubric.parts[0] in turned:
        row = replace(row, requirement=rubric.parts[0])
    name = total if (row.slice, row.requirement) == (WHOLE, OVERALL) else row.words
    if round(row.change, 3) >= 0:
        return f"{name} got worse on the repeats that both runs have"
    fell = "worsened by" if row.requirement in turned else "fell"
    words = f"{name} {fell} {text.points(-row.change)} points{' when weighted' * bool(row.mix)}"
    if row.fell and row.pairs and not _leaves_out_zero(row):
        return f"{words} ({row.pairs.regressed:,} items got worse and {row.pairs.fixed:,} better)"
    return words


def _leaves_out_zero(row: Row) -> bool:
    """Return whether the interval of the row's change lies wholly on one side of zero."""
    return row.delta is not None and (row.delta.low or 0) * (row.delta.high or 0) > 0


def could_be_noise(row: Row) -> str:
    """Return what follows "which" after a drop that is no finding.

    It says why the drop could be noise where the row's interval seems to say otherwise.
    """
    said = "shows signs of a drop but could be noise" if shows_signs(row) else "could be noise"
    if not _leaves_out_zero(row):
        return said
    if row.mcnemar_p is not None and row.mcnemar_p >= row.alpha and row.pairs:
        changed = text.counted(row.pairs.regressed + row.pairs.fixed, "item")
        return f"{said}: only {changed} changed, too few for the exact test"
    if row.slice is WHOLE:
        return f"{said}, by a stricter test"
    return f"{said}, by a test that allows for how many slices were tested"


def row_name(row: Row) -> str:
    """Return a row's name in a table: its slice, with any requirement and mix."""
    name = row.slice.name if row.requirement == OVERALL else row.words
    return f"{name} ({row.mix})" if row.mix else name


def finding_word(row: Row) -> str:
    """Return a finding that follows from the row's interval, or that says why it does not."""
    if row.delta is None:
        return "no data"
    if row.suspect:
        return "signs of a drop"
    is_puzzling = row.finding is Finding.INCONCLUSIVE and _leaves_out_zero(row)
    return COULD_BE_CHANCE if is_puzzling else str(row.finding)


def row_sentences(row: Row) -> list[str]:
    """Return a row's figures as sentences. The first is fit to copy."""
    if row.candidate is None:
        if row.delta:  # labels give a change, and no scores
            return [f"{row_name(row)}: {text.change(row.delta)} on all the labels so far."]
        return [f"{row_name(row)}: no item was scored in both runs."]
    moves = f"; {row.pairs.regressed} regressed, {row.pairs.fixed} fixed" if row.pairs else ""
    sentences = [f"{row_name(row)}: {row.candidate}{moves}."]
    if row.slice is not WHOLE and row.contribution is not None and row.pairs:
        size = text.points(abs(row.contribution))
        effect = f"takes {size} points off" if row.contribution < 0 else f"adds {size} points to"
        sentences.append(f"It is {100 * (row.share or 0):.3g}% of the set and {effect} the total.")
    if row.units < row.n:
        sentences.append(f"Its intervals rest on {text.counted(row.units, 'cluster')}.")
    return sentences


def ruling_cause(ruling: Ruling, result: Result | None) -> str:
    """Return `Ruling.cause`, naming whoever accepted it if the result's ledger says."""
    events = result.record.acceptances if ruling.accepted and result and result.record else ()
    signer = next((e.signer for e in events if e.criterion == ruling.criterion.name), None)
    return f"accepted by {signer}" if signer else ruling.cause


def ruling_words(ruling: Ruling, result: Result) -> str:
    """Return its standing with the plain reason: "? inconclusive: too few items"."""
    return ": ".join(filter(None, (ruling.standing, ruling_cause(ruling, result))))


def ruling_sentence(ruling: Ruling) -> str:
    """Return what it asked, what was found and what would settle it; if built in, what is wrong."""
    criterion = ruling.criterion
    if criterion.is_built_in:
        fine = _BUILT_IN_PASSES.get(criterion.name, "Nothing to report.")
        return f"{ruling.reason}." if ruling.reason else fine
    said, n = str(criterion), ruling.evidence.n
    if not criterion.is_test:
        said += f"; found {n:,}"
    elif ruling.evidence.estimate:
        said += f"; found {ruling.measured}, n={n:,}"
    return f"{said}; {ruling.way_out}." if ruling.way_out else f"{said}."


def ruling_detail(ruling: Ruling) -> str:
    """Return `ruling_sentence`, and what the ruling's standing means."""
    said = ruling_sentence(ruling)
    if ruling.proviso:
        said += f" It {ruling.proviso}."
    if ruling.suspect:
        said += " It looks broken, but with so many limits one may look so by chance."
    elif ruling.waived and not ruling.accepted:
        said += " It is watched only, so it need not pass."
    return said


def provisos(rulings: Iterable[Ruling]) -> list[str]:
    """Return what the cost limits that pass assume of the dearest request."""
    return [f"The limit “{r.criterion}” {r.proviso}." for r in rulings if r.proviso]


def gap_sentences(result: Result) -> Iterator[str]:
    """Yield each kind of missing evidence, with the slices that have most of it."""
    gaps = result.comparison.gaps
    for gap in gaps:
        if gap.slice is WHOLE:
            parts = (each for each in gaps if each.kind == gap.kind and each is not gap)
            where = in_slices({each.slice.name: each.n for each in parts})
            yield f"{text.counted(gap.n, 'item')} {gap.description}{where and f' ({where})'}."


def in_slices(counts: Mapping[str, int], most: int = 5) -> str:
    """Return counts by slice as a phrase, the largest first.

    >>> in_slices({"en": 2, "de": 1200})
    '1,200 in de and 2 in en'
    """
    return text.listed((f"{n:,} in {name}" for name, n in Counter(counts).most_common()), most)


def evidence_sentence(result: Result) -> str:
    """Return the drop in the total that the items rule out; empty if it has no interval."""
    found = result.ruled_out
    if found is None:
        return ""
    total, drop, worst = found
    items = "This item rules" if total.n == 1 else f"These {total.n:,} items rule"
    if total.mix:
        items = f"Weighted to {total.mix}, {items.lower()}"
    elif result.open_doubts:
        items = f"As read, {items.lower()}"
    noun = "worsening" if OVERALL in result.rubric.lower_is_better else "drop"
    size = f"a {noun} of more than {text.points(drop)} points" if drop else f"any {noun}"
    sentence = f"{items} out {size}"
    if pairs := total.pairs:
        sentence += f": {pairs.regressed:,} got worse and {pairs.fixed:,} better"
    if worst > drop:
        sentence += f". With the gaps at their worst, that is {text.points(worst)} points"
    return f"{sentence}."


_FORMATS: dict[Unit, Callable[[float], str]] = {
    Unit.RATE: text.percent,
    Unit.MILLISECONDS: text.duration,
    Unit.COST: text.per_thousand,
    Unit.TOKENS: "{:,.0f}".format,
    Unit.COUNT: "{:,.2f}".format,
}
_RELATIVE = {Unit.RATE: " pt", Unit.COST: "%", Unit.TOKENS: "%"}
"""What follows a change that is not in the measure's own unit."""


def measure_label(metric: str) -> str:
    """Return what people call an operational metric.

    >>> measure_label("latency_p99")
    'latency p99'
    """
    return "time-outs" if metric == TIMEOUTS else metric.replace("_", " ")


def measure_name(row: OperationalRow) -> str:
    """Return a measure's name in a sentence, with any slice."""
    name = measure_label(row.metric)
    return f"{name} in {row.slice.name}" if row.slice.parts else name


def rise_words(row: OperationalRow) -> str:
    """Return how far a measure rose: by a share for cost, and else from old to new."""
    old, new = side_cells(row)
    size = f"from {old.text} to {new.text}"
    if row.unit is Unit.COST and row.delta:
        size = f"{row.delta.value:,.0%}"
    return f"{measure_name(row)} rose {size}" + (" when weighted" if row.mix else "")


def measure_value(estimate: Estimate | None, unit: Unit) -> str:
    """Return a value in its unit; a dash for None."""
    return text.ABSENT if estimate is None else _FORMATS[unit](estimate.value)


def measure_change(row: OperationalRow) -> str:
    """Return the change and its interval: in points for a rate, in time for latency, and in per
    cent for cost and tokens."""
    if row.delta is None:
        return text.ABSENT
    unit = _RELATIVE.get(row.unit, "")
    show = text.signed_points if unit else _signed(_FORMATS[row.unit])
    return f"{show(row.delta.value)}{unit} {text.interval(row.delta, show)}".rstrip()


def measure_title(row: OperationalRow) -> str:
    """Return a measure's name in a table, with any mix."""
    title = measure_name(row)
    if row.metric == COST:
        title += " per 1,000 requests"
    return f"{title} ({row.mix})" if row.mix else title


def side_cells(row: OperationalRow) -> Iterator[Cell]:
    """Yield each run's value, with its interval."""
    for side in (row.incumbent, row.candidate):
        yield Cell(measure_value(side, row.unit), aside=text.interval(side, _FORMATS[row.unit]))


def measure_sentence(row: OperationalRow) -> str:
    """Return a measure's figures as one sentence, which is fit to copy."""
    old, new = (f"{cell.text} {cell.aside}".rstrip() for cell in side_cells(row))
    return f"{measure_title(row)}: {old} → {new}, {measure_change(row)}, n={row.n}."


def bill_words(row: OperationalRow, currency: str | None) -> tuple[str, str] | None:
    """Return the change in the monthly bill, and its interval and mix; None with no traffic."""
    month = row.per_month
    if month is None:
        return None
    amount = text.money(abs(month.value), currency)
    mix = f", weighted to {row.billed_on}" if row.billed_on else ""
    change = f"{'falls' if month.value < 0 else 'rises'} by {amount} a month"
    return change, text.interval(month, _signed(text.money)) + mix


def bill_sentences(rows: Iterable[OperationalRow], currency: str | None) -> list[str]:
    """Return the change in the monthly bill, for each row that has one."""
    bills = (bill_words(row, currency) for row in rows)
    return [f"The bill {' '.join(bill).strip()}." for bill in bills if bill]


def _signed(show: Callable[[float], str]) -> Callable[[float], str]:
    """Return a function that formats as `show` does, after a plus or minus sign."""
    return lambda value: "+" * (value > 0) + text.MINUS * (value < 0) + show(abs(value))
