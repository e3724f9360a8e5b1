"""A result in plain sentences, the same on every screen and in every report.

They hold names from users' files, so whoever shows them makes them inert.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from requal_tui import text
from requal_tui.comparison.results import OVERALL, WHOLE, Finding, Row
from requal_tui.config.gate_file import ANY
from requal_tui.gate.criterion import BuiltIn, Criterion, subject_of
from requal_tui.gate.judge import Judgement
from requal_tui.gate.labelled import BY_LABELS
from requal_tui.gate.verdicts import Ruling, Verdict, gravity
from requal_tui.ledger.entries import Judged
from requal_tui.ledger.history import Act, Event
from requal_tui.report.wording.behaviour import with_what_else_matters
from requal_tui.report.wording.evidence import evidence_sentence, is_inconclusive, pass_limit
from requal_tui.report.wording.privacy import ids_are_labels
from requal_tui.report.wording.review import with_labels_first
from requal_tui.result import Result

NOT_OF_RECORD = "so this is no verdict of record."
DRY_RUN = f"Dry run: nothing was recorded in the ledger, {NOT_OF_RECORD}"
_BUILT_IN_PASSES = {
    "completeness": "No missing result could change the verdict.",
    "uncovered": "No slice or requirement without a limit has regressed.",
    "regression": "No regression was found.",
    "holdout": "The prompt was tuned without these items.",
}


def worst_first(
    rows: Iterable[Row], requirement: str = OVERALL, axis: str | None = None
) -> list[Row]:
    """The whole set, then its slices from the largest drop; by size before the freeze."""
    chosen = (r for r in rows if r.requirement == requirement)
    shown = (r for r in chosen if axis is None or r.slice is WHOLE or r.slice.axis == axis)
    return sorted(
        shown,
        key=lambda r: (r.slice is not WHOLE, r.delta.value if r.delta else -2, -r.n, r.slice.name),
    )


def verdict_word(result: Result) -> str:
    """With its sign. Finding no regression is never called a pass, since no limit was set."""
    verdict = result.verdict
    if verdict is Verdict.PASS and result.only_searched:
        return f"{verdict.sign} No regression found"
    return f"{verdict.sign} {verdict.upper()}" if verdict else ""


def _failed(entry: Judged, result: Result) -> list[Criterion]:
    """The criteria that an earlier look failed. One that the gate has lost has its name only."""
    rulings = result.judgement.rulings if result.judgement else ()
    known = {ruling.criterion.name: ruling.criterion for ruling in rulings}
    names = (name.removeprefix(f"{BY_LABELS}.") for name in entry.failed)
    return [known.get(name) or BuiltIn(name) for name in names]


def verdict_line(result: Result) -> str:
    """The verdict, with all that must stand beside it."""
    if result.judgement is None:
        return "no gate"
    verdict = result.judgement.verdict
    line = verdict_word(result)
    if verdict is Verdict.PASS:
        line += f"{';' if result.only_searched else ':'} {pass_limit(result)}"
    if result.judgement.qualification:
        line += f", {result.judgement.qualification}"
    if result.basis:
        line += f", {result.basis}"
    if result.judgement.gate and not result.record:
        line += " (gate not frozen)"
    failures = result.record.failures if result.record and verdict is Verdict.PASS else ()
    if failures and result.original_verdict is not Verdict.FAIL:
        subjects = (each.subject for entry in failures for each in _failed(entry, result))
        line += f" (after a FAIL on {text.listed(list(dict.fromkeys(subjects)))})"
    if result.original_verdict:
        line += f" (as amended; originally {result.original_verdict.upper()})"
    if result.recorded_verdict:
        line += f" (an earlier requal recorded {result.recorded_verdict.upper()})"
    return line


def headline(result: Result) -> str:
    """The total's change, and the row that most contradicts it. An inconclusive result first
    says what its evidence rules out."""
    turned = result.comparison.baseline.rubric.lower_is_better
    rows = result.comparison.rows
    if not rows:
        return with_labels_first(with_what_else_matters(result, ""), result.reviewed)
    if has_no_total(result):
        change = with_what_else_matters(result, _outcomes_headline(rows, turned))
        return with_labels_first(change, result.reviewed)
    score = rows_headline(rows, "No item was scored in both runs.", turned)
    change = with_what_else_matters(result, score)
    change = with_labels_first(change, result.reviewed)
    shown = evidence_sentence(result) if is_inconclusive(result) else None
    corrected = result.reviewed is not None and result.reviewed.whole.delta is not None
    return f"{shown} {change}" if shown and not corrected else change


def has_no_total(result: Result) -> bool:
    """Whether there are several metrics whose lowest says little: some are graded, or missing."""
    rubric, rows = result.comparison.baseline.rubric, result.comparison.rows
    if rubric.recorded_overall or len(rubric.checks) < 2:
        return False
    total, *parts = (row for row in rows if row.slice is WHOLE)
    is_graded = any(row.incumbent and row.incumbent.passes % 1 for row in parts)
    return is_graded or total.n < max(row.n for row in parts)


def _outcomes_headline(rows: Sequence[Row], turned: Collection[str]) -> str:
    parts = [row for row in rows if row.requirement != OVERALL]
    drops = [(r.delta.value, r) for r in parts if r.delta and r.finding is Finding.REGRESSION]
    drops.sort(key=lambda drop: (drop[1].slice is not WHOLE, drop[0]))
    said = [
        f"{row_name(row)} {_moved(size, turned=row.requirement in turned)}" for size, row in drops
    ]
    count = sum(row.slice is WHOLE for row in parts)
    return f"Of {count:,} outcomes, {text.listed(said, 3) or 'none clearly fell'}."


def rows_headline(rows: Sequence[Row], if_unscored: str, turned: Collection[str] = ()) -> str:
    """`turned` are the scores where lower is better, of which "fell" would read as good news."""
    whole = rows[0]
    if whole.delta is None:
        return if_unscored
    moved = _moved(whole.delta.value, turned=OVERALL in turned)
    lead = f"The score {moved} points" if moved else "The score is unchanged"
    drops = [r for r in rows[1:] if r.delta and r.finding is Finding.REGRESSION]
    slices = [r for r in drops if r.requirement == OVERALL]
    worst = min(slices or drops, key=lambda r: r.delta.value if r.delta else 0, default=None)
    if worst is None or worst.delta is None:
        unsure = moved and whole.finding is Finding.INCONCLUSIVE
        return f"{lead}, which {could_be_noise(whole)}." if unsure else f"{lead}{_counts(whole)}."
    joiner = "and" if moved and whole.delta.value < 0 else "but"
    drop = _moved(worst.delta.value, turned=worst.requirement in turned) or "got worse"
    return f"{lead}, {joiner} {row_name(worst)} {drop}{_counts(worst)}."


def _counts(row: Row) -> str:
    """What a finding rests on, where the row's interval alone would seem to say otherwise."""
    if row.finding in (None, Finding.INCONCLUSIVE) or not (row.delta and row.pairs):
        return ""
    fell = row.finding is Finding.REGRESSION
    below, above = (row.delta.high or 0) < 0, (row.delta.low or 0) > 0
    if (fell and below) or (above and not fell):
        return ""
    worse = text.counted(row.pairs.regressed, "item")
    counts = f": {worse} got worse and {row.pairs.fixed:,} better"
    if fell == (row.delta.value < 0):
        return counts
    way = "worse" if fell else "better"
    return f"{counts}, yet on the repeats that both runs have it got {way}"


def could_be_noise(row: Row) -> str:
    """With the reason, where the row's interval alone would seem to say otherwise."""
    delta = row.delta
    if delta is None or (delta.low or 0) * (delta.high or 0) <= 0:
        return "could be noise"
    if row.mcnemar_p is not None and row.mcnemar_p >= row.alpha and row.pairs:
        changed = text.counted(row.pairs.regressed + row.pairs.fixed, "item")
        return f"could be noise: only {changed} changed, too few for the exact test"
    untold = row.p_drop is not None and row.alpha / 2 <= row.p_drop <= 1 - row.alpha / 2
    if row.pairs and not row.plain and (row.slice is WHOLE or untold):
        return "could be noise, by the exact test"
    return "could be noise, given how many slices were tested"


def _moved(change: float, *, turned: bool) -> str:
    size = text.points(abs(change))
    better, worse = ("improved by", "worsened by") if turned else ("rose", "fell")
    return "" if size == "0.0" else f"{better if change > 0 else worse} {size}"


def row_name(row: Row) -> str:
    if row.requirement == OVERALL:
        return row.slice.name
    return row.requirement if row.slice is WHOLE else f"{row.requirement} in {row.slice.name}"


def finding_word(row: Row) -> str:
    if row.delta is None:
        return "no data"
    return "signs of a drop" if row.suspect else str(row.finding)


def row_sentences(row: Row) -> list[str]:
    """One row, read aloud. The first sentence is fit to copy."""
    if row.incumbent is None:
        return [f"{row_name(row)}: no item was scored."]
    if row.candidate is None or row.delta is None:
        drop = row.detectable_drop
        reach = f"a drop of {text.points(drop)} points or more" if drop else "no drop reliably"
        rough = "" if row.plain else " (a rough guide)"
        return [
            f"{row_name(row)}: the incumbent scores {row.incumbent}.",
            f"These items can find {reach}{rough}.",
        ]
    moves = f"; {row.pairs.regressed} regressed, {row.pairs.fixed} fixed" if row.pairs else ""
    sentences = [f"{row_name(row)}: {row.candidate}{moves}."]
    if row.slice is not WHOLE and row.contribution is not None and row.pairs:
        size = text.points(abs(row.contribution))
        effect = f"takes {size} points off" if row.contribution < 0 else f"adds {size} points to"
        sentences.append(f"It is {100 * (row.share or 0):.3g}% of the set and {effect} the total.")
    if row.units < row.n:
        sentences.append(f"Its intervals rest on {text.counted(row.units, 'cluster')}.")
    if row.settling:
        sentences.append(f"The change {could_be_noise(row)}; {row.settling}.")
    return sentences


def ruling_cause(ruling: Ruling, result: Result | None = None) -> str:
    """`Ruling.cause`, naming whoever accepted it if the result's ledger says."""
    events = result.record.acceptances if ruling.accepted and result and result.record else ()
    lead = f"{ruling.criterion.name} accepted"
    signer = next((event.signer for event in events if event.summary.startswith(lead)), None)
    return f"accepted by {signer}" if signer else ruling.cause


def ruling_words(ruling: Ruling, result: Result | None = None) -> str:
    """Its standing with the plain reason: "? inconclusive: too few items"."""
    return ": ".join(filter(None, (ruling.standing, ruling_cause(ruling, result))))


def ruling_sentence(ruling: Ruling) -> str:
    """What a criterion asked, what was found, and what would settle it if it is inconclusive.
    For a built-in one, what is wrong."""
    criterion = ruling.criterion
    if criterion.is_built_in:
        fine = _BUILT_IN_PASSES.get(criterion.name, "Nothing to report.")
        return f"{ruling.reason}." if ruling.reason else fine
    found = f"; found {ruling.measured}, n={ruling.evidence.n}" if ruling.evidence.estimate else ""
    if not criterion.is_test:
        found = f"; found {ruling.evidence.n:,}"
    return f"{criterion}{found}" + (f"; {ruling.way_out}." if ruling.way_out else ".")


def ruling_detail(ruling: Ruling) -> str:
    """`ruling_sentence`, and what the ruling's standing means."""
    notes = [ruling_sentence(ruling)]
    if ruling.proviso:
        notes.append(f"It {ruling.proviso}.")
    if ruling.suspect:
        notes.append("Alone it would fail; among so many criteria it could be chance.")
    elif ruling.waived and not ruling.accepted:
        notes.append("It is watched only, so it need not pass.")
    return " ".join(notes)


def proviso_sentence(ruling: Ruling) -> str:
    return f"The limit “{ruling.criterion}” {ruling.proviso}."


def provisos(result: Result) -> list[str]:
    """What a pass assumes of the dearest request."""
    rulings = result.judgement.rulings if result.judgement else ()
    return [proviso_sentence(r) for r in rulings if r.proviso and result.verdict is Verdict.PASS]


def unsettled(result: Result) -> list[Ruling]:
    """The criteria that did not pass, gravest first."""
    rulings = result.judgement.rulings if result.judgement else ()
    return sorted((r for r in rulings if r.verdict is not Verdict.PASS), key=gravity)


def tally_sentence(judgement: Judgement) -> str:
    """How many criteria came out each way, and what the failing ones are about."""
    rulings = judgement.rulings
    failed = [r.criterion.subject for r in rulings if r.verdict is Verdict.FAIL]
    counts = {
        f"failed ({text.listed(list(dict.fromkeys(failed)), 8)})": len(failed),
        "inconclusive": sum(r.verdict is Verdict.INCONCLUSIVE for r in rulings),
        "passed": sum(r.verdict is Verdict.PASS for r in rulings),
    }
    return f"Criteria: {', '.join(f'{n:,} {word}' for word, n in counts.items() if n)}."


def pairing_sentence(result: Result) -> str:
    comparison, pairing = result.comparison, result.comparison.pairing
    rubric = comparison.baseline.rubric
    meaning = f"Overall: {rubric.overall}." if rubric.scores else "Nothing is scored."
    if not comparison.paired:
        return (
            f"UNPAIRED: {text.counted(pairing.incumbent_only, 'incumbent item')} against "
            f"{text.counted(pairing.candidate_only, 'other')}, so intervals are wider. {meaning}"
        )
    counts = [f"{text.counted(pairing.paired, 'item')} paired"]
    if pairing.incumbent_only:
        counts.append(f"{pairing.incumbent_only:,} only in the incumbent")
    if pairing.candidate_only:
        counts.append(f"{pairing.candidate_only:,} only in the candidate")
    return f"{', '.join(counts)}. {meaning}"


def gap_sentences(result: Result) -> list[str]:
    gaps, sentences = result.comparison.gaps, []
    for gap in (gap for gap in gaps if gap.slice is WHOLE):
        parts = sorted((g for g in gaps if g.kind == gap.kind and g is not gap), key=lambda g: -g.n)
        where = f" ({text.listed([f'{g.n} in {g.slice.name}' for g in parts])})" if parts else ""
        sentences.append(f"{text.counted(gap.n, 'item')} {gap.description}{where}.")
    return sentences


def unfrozen_sentences(result: Result) -> list[str]:
    """For a judgement with no study: how it stands, and the items that came and went."""
    turnover, gate = result.comparison.turnover, result.judgement and result.judgement.gate
    if turnover is None:
        return []
    sentences = [f"{gate.source} was not frozen, {NOT_OF_RECORD}"] if gate else []
    fate = "held to any minimum" if gate else "with nothing to compare to"
    scoring = f", scoring {turnover.score}" if turnover.score else ""
    for ids, what in ((turnover.new, f"new{scoring}, {fate}"), (turnover.retired, "retired")):
        if ids:
            named = f": {text.listed(ids, 10)}" if ids_are_labels(result, ids) else ""
            sentences.append(f"{text.counted(len(ids), 'item')} {what}{named}.")
    return sentences


def record_sentences(result: Result, *, brief: bool = False) -> list[str]:
    """Who signed what and when, and how often this candidate has been judged.

    In `brief`, a first look goes unsaid; a dry run and what was accepted are named elsewhere.
    """
    record = result.record
    if record is None:
        return []
    sentences = [f"Gate {record.freeze}."]
    for event in record.amendments:
        before = (
            f" The verdict before it: {event.verdict_before.upper()}."
            if event.verdict_before
            else ""
        )
        changes = f" Changed: {'; '.join(event.changes)}." if event.changes else ""
        sentences.append(f"{_capital(str(event))}.{changes}{before}")
    if record.recorded_verdict and result.verdict:
        sentences.append(
            f"An earlier requal recorded {record.recorded_verdict.upper()} for these results; "
            f"with today's reading and methods they are {result.verdict.upper()}."
        )
    for entry in record.failures:
        failed = text.listed([f"“{criterion}”" for criterion in _failed(entry, result)])
        sentences.append(
            f"On record: {entry.candidate} was a FAIL at look {entry.look}, on {failed}."
        )
    sentences += [f"Rescored: {flip}." for flip in record.flips]
    if brief:
        signed = (replace(event, summary="Accepted") for event in record.acceptances)
        sentences += dict.fromkeys(f"{event}." for event in signed)
    else:
        sentences += [f"{in_plain_words(event, result)}." for event in record.acceptances]
    tried = text.counted(record.candidates_tried, "candidate")
    place = f", in round {record.round.number}" if record.looks == ANY else f" of {record.looks}"
    seats = len(record.round.shared_by)
    shared = f" (shared by {seats:,} candidates)" if seats > 1 else ""
    if not brief or record.look > 1 or record.candidates_tried > 1 or shared:
        sentences.append(f"Look {record.look}{place}{shared}; {tried} tried against this gate.")
    if record.dry_run and not brief:
        sentences.append(DRY_RUN)
    return sentences


def in_plain_words(event: Event, result: Result | None = None) -> Event:
    """An acceptance, with words for its criterion. Only a result has those for a gate's own."""
    if event.act is not Act.ACCEPT:
        return event
    name, _, manner = event.summary.rpartition(" accepted ")
    rulings = result.judgement.rulings if result and result.judgement else ()
    criterion = next((r.criterion for r in rulings if r.criterion.name == name), BuiltIn(name))
    if str(criterion) != name:
        return replace(event, summary=f"“{criterion}” accepted {manner}")
    # A gate's limit may since have been amended, so its key stays on record below the words.
    summary = f"a limit on {subject_of(_keys_of(name))} accepted {manner}"
    return replace(event, summary=summary, changes=(*event.changes, f"criterion: {name}"))


def _keys_of(name: str) -> tuple[str, ...]:
    """Only the name of a slice or requirement can hold a dot, and it comes second."""
    table, _, rest = name.partition(".")
    return table, rest.rpartition(".")[0]


def _capital(sentence: str) -> str:
    return sentence.replace("amended", "Amended", 1) if sentence.startswith("amended") else sentence


def reading_sentences(result: Result) -> list[str]:
    """Which field was taken for what."""
    comparison = result.comparison
    runs = (comparison.old.run, comparison.new.run, comparison.baseline.listed)
    sources: dict[str, list[str]] = {}
    for run in filter(None, runs):
        sources.setdefault(f"{run.format}: {roles_phrase(run.origins)}", []).append(run.source)
    return [f"Read {text.listed(names)} as {roles}." for roles, names in sources.items()]


def reading_in_brief(result: Result) -> str:
    """The format, and the first few fields whose names do not say their role."""
    runs = (result.comparison.old.run, result.comparison.new.run)
    formats = text.listed(list(dict.fromkeys(run.format for run in runs)))
    taken = {f"{r} ← {f}": None for run in runs for r, f in run.origins.items() if r != f}
    return f"Read as {formats}{': ' * bool(taken)}{text.listed(list(taken), 3)}."


def roles_phrase(origins: Mapping[str, str]) -> str:
    return ", ".join(
        role if role == field else f"{role} ← {field}" for role, field in origins.items()
    )
