"""A verdict as JUnit XML: a test for each criterion. The suite succeeds only on a PASS."""

from itertools import chain
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from requal_tui import text
from requal_tui.candidates.lineup import Lineup
from requal_tui.gate import Verdict
from requal_tui.report.documents.rollout import verdict_line
from requal_tui.report.outline import Outline, outline
from requal_tui.report.wording import sentences
from requal_tui.result import Result
from requal_tui.rollout.plan import Rollout

_COUNTED = {"tests": "testcase", "failures": "failure", "skipped": "skipped", "errors": "error"}


def junit(outcome: Result | Lineup | Rollout) -> str:
    """Return the XML. Inconclusive is a failure of its own type, since CI takes a skip for success.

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
