"""The migration document: a result with all that its signer needs, in each format."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from requal_tui import __version__, text
from requal_tui.candidates.lineup import Candidate, Lineup
from requal_tui.comparison import OVERALL, WHOLE, Row, validator_versions, window_of
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.gate import DROP, Ruling, Verdict, gravity
from requal_tui.grouping import grouped
from requal_tui.planning.sizing.labelling import plan_after
from requal_tui.report import tables
from requal_tui.report.candidates import lineup_sections
from requal_tui.report.document import (
    Bullets,
    Cell,
    Cells,
    Document,
    Figures,
    Line,
    Part,
    Plot,
    Role,
    Section,
    Tone,
    left_out,
    remark,
    section,
    table_of,
)
from requal_tui.report.documents import printed
from requal_tui.report.documents.rollout import (
    PlanOfStages,
    plan_of_stages,
    rollout_document,
    rollout_json,
    verdict_line,
)
from requal_tui.report.json import Json, MaybeInt, MaybeStr, Strings, dumps
from requal_tui.report.json.result import ResultJson, lineup_json, result_json
from requal_tui.report.outline import SWITCH, WORSE, Outline, outline
from requal_tui.report.outline.answers import Urgency
from requal_tui.report.render.html import as_html
from requal_tui.report.render.markdown import as_markdown
from requal_tui.report.wording import record, sentences
from requal_tui.result import Result
from requal_tui.rollout.plan import Rollout, plan_after_no_pass
from requal_tui.triage.failures.groups import FailureKind, failure_kinds
from requal_tui.triage.notes import TriageNote, triage_notes

Reported = Result | Lineup | Rollout
PLOTTED, BLOCKERS_SHOWN = 8, 6
"""As many as the first page holds when it is printed."""
FAILURES_SHOWN, CANDIDATES_PLOTTED = 15, 4
_ITS_EVIDENCE = "The evidence on the candidate to act on. The others' is in the annex."
HOW_TO_READ = (
    "Scores are percentages and changes are points, candidate minus incumbent. Brackets hold "
    "confidence intervals.",
    "A criterion passes when its limit holds across its entire interval, and fails "
    "when it is wholly on the other side, allowing for the number of criteria. Anything else is "
    "inconclusive, which is not a pass.",
    "An inconclusive criterion bars a pass, unless it is watched only or someone has accepted it.",
    "Money is in the currency of the study's prices or the runs' costs.",
)


def renderer_for(path: Path) -> Callable[[Reported], str]:
    """Return what writes the format that the name ends in. Raise BadInputError if there is none."""
    match path.suffix.lower():
        case ".md" | ".markdown":
            return lambda found: as_markdown(migration_document(found))
        case ".html" | ".htm":
            return lambda found: as_html(migration_document(found))
        case ".json":
            return lambda found: dumps(migration_json(found))
        case ".xml":
            return _junit
    raise BadInputError(f"{path}: end the name in one of .md, .html, .json, .xml")


def migration_document(outcome: Reported) -> Document:
    """Return the document. Of several candidates, all but the one to act on are in an annex."""
    if isinstance(outcome, Rollout):
        return rollout_document(outcome)
    found = outline(outcome)
    lead = outcome.nearest.result if isinstance(outcome, Lineup) else outcome
    ranked = outcome.ranked if isinstance(outcome, Lineup) else ()
    plotted = {f"{each.name}: ": each.result for each in ranked[:CANDIDATES_PLOTTED]}
    sections = _first_page(found, lead, plotted or {"": lead})
    if plan := plan_after_no_pass(outcome):
        staged = rollout_document(plan)
        sections += section(f"A rollout by {plan.axis}", staged.verdict), *staged.sections
    if isinstance(outcome, Lineup):
        sections += lineup_sections(outcome, plot=True)
        sections.append(section(lead.comparison.name, remark(_ITS_EVIDENCE), role=Role.ANNEX))
    own = _sections(lead, found.candidates.get(lead.comparison.name, found))
    sections += own
    for other in (each for each in ranked if each.result is not lead):
        its = found.candidates[other.name]
        said = chain(*its.said.values())
        sections.append(section(f"Annex: {other.name}", its.heading, *said, role=Role.ANNEX))
        rest = (each for each in _sections(other.result, its) if each not in own)
        sections += (replace(each, title=f"{other.name}: {each.title}") for each in rest)
    quoting = "no input or output, but for labels that many items share"
    if lead.quotes:
        quoting = "inputs and outputs"
    colophon = remark(f"Written by requal {__version__} on {record.today()}. It quotes {quoting}.")
    sections.append(section("How to read this", Bullets(HOW_TO_READ), colophon))
    return Document(found.title, [], sections, found.heading)


def _first_page(found: Outline, lead: Result, plotted: Mapping[str, Result]) -> list[Section]:
    """Return a section for each question. The figures are those of `lead`, the one to act on.

    Each key of `plotted` goes before the names of its result's rows in the plot.
    """
    whose = f" on {lead.comparison.name}" if lead.settings.candidates[1:] else ""
    figures = {f"Decision{whose}": _decision(lead), "The bill": _bill(lead)}
    if left := record.time_left(lead):
        dates = f"{lead.settings.deadline}, as of {record.today()}"
        figures["Deadline"] = Cell(left, aside=dates)
    blanks = dict.fromkeys(("Decided by", "Date", "Signature"), Cell("…", Tone.QUIET))
    answers: dict[str, list[Part]] = {question: [*said] for question, said in found.said.items()}
    answers[SWITCH].append(Figures(figures))
    answers[WORSE] += _evidence(found, lead, plotted)
    answers["Who signed?"] = [*record.record_sentences(lead, brief=True), Figures(blanks)]
    return [section(question, *parts, role=Role.ANSWER) for question, parts in answers.items()]


def _decision(result: Result) -> Cell:
    """Return what to do about the verdict. Only a pass that is on record says to switch."""
    verdict = result.verdict
    if verdict is None:
        return Cell("No verdict", aside="no gate was judged")
    if not result.passed:
        return Cell("Do not switch" if result.failed else "Do not switch yet", verdict)
    if result.only_searched:
        return Cell("No regression found", aside="no limit was set")
    if result.record and not result.dry_run:
        return Cell("Switch", verdict, "on the terms above")
    return Cell("Passes, unrecorded", aside="no ledger has this verdict")


def _bill(result: Result) -> Cell:
    """Return the change in cost per 1,000 requests and, if the traffic is known, per month."""
    row, currency = Candidate(result).cost, result.settings.currency
    if not (row and row.incumbent and row.candidate):
        return Cell("Not known", Tone.QUIET, "it takes costs or prices for both runs")
    old, new = text.per_thousand(row.incumbent.value), 1000 * row.candidate.value
    each = f"{old} → {text.money(new, currency)} per 1,000 requests"
    if bill := sentences.bill_words(row, currency):
        return Cell(text.capital(bill[0]), aside=f"{bill[1]}; {each}")
    return Cell(sentences.measure_change(result.as_judged(row)), aside=each)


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
                cause = sentences.ruling_cause(ruling, result)
                standing = Cell(ruling.standing, ruling.verdict, cause)
                if row.slice is WHOLE and result.comparison.weights.name:
                    name += ", weighted"
            cells = name, text.change(change), row.n, text.signed_points(limit), standing
            lines.append(Line(cells, change=change, tone=standing.tone, limit=limit))
    others = found.barring_limits
    if any(line.change for line in lines):
        others = [ruling for ruling in others if ruling not in drawn]
        by = ", by people's labels" if any(map(_on_labels, plotted.values())) else ""
        to_pass = " To pass, the whole interval must be better than the limit." if drawn else ""
        yield Plot(["score on", "change", "n", "limit", "result"], lines, left=["result"])
        yield remark(f"The gravest changes, in points{by}, each with its interval.{to_pass}")
    yield from tables.limit_tables(others[:BLOCKERS_SHOWN], lead)
    yield left_out(others[BLOCKERS_SHOWN:], "limit", " in the way; see Criteria")
    yield remark(" ".join(record.pairing_sentences(lead)))


def _changes(result: Result) -> list[tuple[Row, Ruling | None]]:
    """Return the rows to plot, each with any ruling on its drop: the total, and then the gravest.
    They go by people's labels where those are the best evidence."""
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
    """Return whether people's labels are the best evidence on the score."""
    return result.on_labels if result.judgement else bool(result.labels and result.labels[0].rows())


def _sections(result: Result, found: Outline) -> list[Section]:
    """Return the sections of one candidate's evidence."""
    notes = ({"on": n.subject, "note": n.tag, "date": n.time[:10]} for n in triage_notes(result))
    return [
        *printed.evidence_sections(result),
        section("How the outputs fail", *_failures(result)),
        section("Triage notes, which change no score", table_of(notes, left=["note", "date"])),
        *printed.fact_sections(found),
        section("The runs", Bullets(_facts(result))),
    ]


def _facts(result: Result) -> Iterator[str]:
    """Yield where the runs came from, and what scored them."""
    settings = result.settings
    yield f"Sampling window: {settings.window or 'not stated'}."
    for name, run in zip(("incumbent", "candidate"), result.runs, strict=True):
        window = window_of(run)
        details = run.model, run.source, f"run {window}" if window else None
        yield f"The {name}: {', '.join(filter(None, details))}."
    version = text.listed(_versions(result)) or "none recorded in the runs"
    if result.record and settings.requirements.tables:
        version += "; the requirements are pinned by the freeze"
    yield f"Validator version: {version}."
    if result.record:
        yield f"The ledger ends at {result.record.history.entries[-1].digest[:12]}."


def _versions(result: Result) -> list[str]:
    return sorted({version for run in result.runs for version in validator_versions(run)})


def _failures(result: Result) -> Iterator[Part]:
    # One fault, such as a code fence, often breaks several requirements alike.
    """Yield a table of the kinds of failure, and any examples that may be quoted."""
    alike = grouped(failure_kinds(result), lambda k: (k.signature, k.old, k.new, k.where))
    rows, examples = list[Cells](), list[Part]()
    for (signature, old, new, where), kinds in [*alike.items()][:FAILURES_SHOWN]:
        names = ", ".join(kind.requirement for kind in kinds)
        rows.append(
            {
                "requirement": names,
                "kind of failure": signature,
                "old": old,
                "new": new,
                "where": where,
            }
        )
        if quotes := Bullets(f"{role}: {quote}" for role, quote in kinds[0].example.items()):
            examples += f"An example of “{signature}”:", quotes
    yield table_of(rows, left=["kind of failure", "where"])
    yield left_out([*alike][FAILURES_SHOWN:], "kind", ", none growing faster")
    if hidden := int(result.comparison.baseline.hidden.sum()):
        yield remark(f"Held back from this list: {text.counted(hidden, 'held-out item')}.")
    yield from examples


class ReportJson(ResultJson):
    """A result, and the rest of the document that `report` writes."""

    written: date
    deadline: date | None
    days_to_deadline: MaybeInt
    window: MaybeStr
    validator_versions: Strings
    includes_text: bool
    failures: list[FailureKind]
    triage_notes: list[TriageNote]
    items_to_add: dict[str, int]
    rollout: PlanOfStages | None
    """For a study that did not pass: this candidate's plan."""


def migration_json(result: Reported, said: Outline | None = None) -> Json:
    """Return all that the document has, unshortened. `said` is its outline, if at hand."""
    if isinstance(result, Rollout):
        return rollout_json(result)
    if isinstance(result, Lineup):
        return lineup_json(result, migration_json)
    plan = plan_after_no_pass(result)
    return result_json(
        result,
        said,
        ReportJson,
        written=record.today(),
        days_to_deadline=record.days_left(result),
        validator_versions=_versions(result),
        includes_text=result.quotes,
        failures=failure_kinds(result),
        triage_notes=triage_notes(result),
        items_to_add={a.slice.key: a.more for a in plan_after(result).on_axis() if a.more},
        rollout=plan and plan_of_stages(plan),
    )


_COUNTED = {"tests": "testcase", "failures": "failure", "skipped": "skipped", "errors": "error"}


def _junit(outcome: Reported) -> str:
    """Return JUnit XML, with a test for each criterion. The suite succeeds only on a PASS.

    Inconclusive is a failure of its own type, since CI takes a skip for success.
    What is skipped is what the exit code lets by: a criterion that is watched or accepted, a
    verdict with no gate, and what the others missed once some candidate has passed.
    """
    root = Element("testsuites", name="requal")
    counts = outcome.verdict is not Verdict.PASS
    if isinstance(outcome, Rollout):
        suite = SubElement(root, "testsuite", name=_legal(f"rollout by {outcome.axis}"))
        _case(suite, "some traffic moves", verdict_line(outcome), outcome.verdict)
        for stage in outcome.stages:
            _suite(root, stage.result, outline(stage.result), counts)
    elif isinstance(outcome, Lineup):
        found = outline(outcome)
        suite = SubElement(root, "testsuite", name="candidates")
        message = f"{found.verdict_line}. {found.headline}"
        _case(suite, "some candidate passes", message, found.verdict)
        for each in outcome.candidates:
            suite = _suite(root, each.result, found.candidates[each.name], counts)
            for case in suite.iter("testcase"):
                case.set("classname", suite.attrib["name"])
    else:
        _suite(root, outcome, outline(outcome), counts)
    for parent in (*root, root):
        parent.attrib |= {key: str(len([*parent.iter(tag)])) for key, tag in _COUNTED.items()}
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode")


def _suite(root: Element, result: Result, found: Outline, counts: bool) -> Element:
    """Add and return the suite of one result, with a test for the verdict and each criterion."""
    suite = SubElement(root, "testsuite", name=_legal(found.title))
    properties = SubElement(suite, "properties")
    for name in ("verdict", "original_verdict", "recorded_verdict", "dry_run"):
        if value := getattr(result, name):
            SubElement(properties, "property", name=name, value=str(value).lower())
    _case(suite, "verdict", f"{found.verdict_line}. {found.headline}", result.verdict, counts)
    causes = {e.ruling.criterion.name: e.cause for e in found.blockers if e.ruling and e.got_worse}
    for ruling in result.rulings:
        message = f"{sentences.ruling_words(ruling, result)} · {sentences.ruling_sentence(ruling)}"
        if cause := causes.get(ruling.criterion.name):
            message += f" {text.capital(cause.sentence)}"
        _case(suite, ruling.criterion.name, message, ruling.verdict, counts and ruling.bars_pass)
    told = chain([found.verdict_line], *found.answers.values(), *found.facts.values())
    SubElement(suite, "system-out").text = "\n".join(map(_legal, told))
    return suite


def _case(
    suite: Element, name: str, message: str, verdict: Verdict | None, counts: bool = True
) -> None:
    """Add a test. One that does not pass is a failure if it `counts`, and is else skipped."""
    case = SubElement(suite, "testcase", classname="requal", name=_legal(name), time="0")
    message = _legal(message)
    if verdict is Verdict.PASS:
        SubElement(case, "system-out").text = message
    elif verdict and counts:
        SubElement(case, "failure", type=str(verdict), message=message).text = message
    else:
        SubElement(case, "skipped", message=message).text = message


def _legal(raw: str) -> str:
    """Return text with its control characters and two non-characters spelled out. XML cannot hold
    those, even as references."""
    return text.one_line(raw).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
