"""The migration document: a result with all that its signer needs, in each format."""

from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path

from requal_tui import __version__, text
from requal_tui.candidates.lineup import Lineup
from requal_tui.comparison import validator_versions, window_of
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.planning.sizing.labelling import plan_after
from requal_tui.report.candidates import lineup_sections
from requal_tui.report.document import (
    Bullets,
    Cells,
    Document,
    Part,
    Role,
    Section,
    left_out,
    remark,
    section,
    table_of,
)
from requal_tui.report.documents import printed
from requal_tui.report.documents.first_page import first_page
from requal_tui.report.documents.junit import junit
from requal_tui.report.documents.rollout import (
    PlanOfStages,
    plan_of_stages,
    rollout_document,
    rollout_json,
)
from requal_tui.report.json import Json, MaybeInt, MaybeStr, Strings, dumps
from requal_tui.report.json.result import ResultJson, lineup_json, result_json
from requal_tui.report.outline import Outline, outline
from requal_tui.report.render.html import as_html
from requal_tui.report.render.markdown import as_markdown
from requal_tui.report.wording import record
from requal_tui.result import Result
from requal_tui.rollout.plan import Rollout, plan_after_no_pass
from requal_tui.triage.summary import FailureKind, TriageNote, failure_kinds, triage_notes

Reported = Result | Lineup | Rollout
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
            return junit
    raise BadInputError(f"{path}: end the name in one of .md, .html, .json, .xml")


def migration_document(outcome: Reported) -> Document:
    """Return the document. Of several candidates, all but the one to act on are in an annex."""
    if isinstance(outcome, Rollout):
        return rollout_document(outcome)
    found = outline(outcome)
    lead = outcome.nearest.result if isinstance(outcome, Lineup) else outcome
    ranked = outcome.ranked if isinstance(outcome, Lineup) else ()
    plotted = {f"{each.name}: ": each.result for each in ranked[:CANDIDATES_PLOTTED]}
    sections = first_page(found, lead, plotted or {"": lead})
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
        said = (paragraph for answer in its.said.values() for paragraph in answer)
        sections.append(section(f"Annex: {other.name}", its.heading, *said, role=Role.ANNEX))
        rest = (each for each in _sections(other.result, its) if each not in own)
        sections += (replace(each, title=f"{other.name}: {each.title}") for each in rest)
    quoting = "no input or output, but for labels that many items share"
    if lead.quotes:
        quoting = "inputs and outputs"
    colophon = remark(f"Written by requal {__version__} on {record.today()}. It quotes {quoting}.")
    sections.append(section("How to read this", Bullets(HOW_TO_READ), colophon))
    return Document(found.title, [], sections, found.heading)


def _sections(result: Result, found: Outline) -> list[Section]:
    notes = ({"on": n.subject, "note": n.tag, "date": n.time[:10]} for n in triage_notes(result))
    return [
        *printed.evidence_sections(result),
        section("How the outputs fail", *_failures(result)),
        section("Triage notes, which change no score", table_of(notes, left=["note", "date"])),
        *printed.fact_sections(found),
        section("The runs", Bullets(_facts(result))),
    ]


def _facts(result: Result) -> Iterator[str]:
    settings, comparison = result.settings, result.comparison
    yield f"Sampling window: {settings.window or 'not stated'}."
    for name, run in ("incumbent", comparison.old.run), ("candidate", comparison.new.run):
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
    old, new = result.comparison.old.run, result.comparison.new.run
    return sorted({*validator_versions(old), *validator_versions(new)})


def _failures(result: Result) -> Iterator[Part]:
    # One fault, such as a code fence, often breaks several requirements alike.
    alike: dict[tuple[str, int, int, str], list[FailureKind]] = {}
    for kind in failure_kinds(result):
        alike.setdefault((kind.signature, kind.old, kind.new, kind.where), []).append(kind)
    rows, examples = list[Cells](), list[Part]()
    for (signature, old, new, where), kinds in [*alike.items()][:FAILURES_SHOWN]:
        names = ", ".join(kind.requirement for kind in kinds)
        found: Cells = {"kind of failure": signature, "old": old, "new": new, "where": where}
        rows.append({"requirement": names, **found})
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
