"""A verdict as JUnit XML: a test for each criterion. The suite succeeds only on a PASS."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from requal_tui import text
from requal_tui.gate.verdicts import Verdict
from requal_tui.report.documents.summary import title
from requal_tui.report.wording import sentences
from requal_tui.result import Result


def junit(result: Result) -> str:
    """Inconclusive is a failure of its own type, since CI systems count a skip as a success.
    Only a criterion that the gate lets by (watched only, or accepted) is skipped, as is
    the verdict where there is no gate."""
    suite = Element("testsuite", name=_legal(title(result)))
    verdict = result.verdict
    properties = SubElement(suite, "properties")
    facts = {
        "verdict": verdict,
        "original_verdict": result.original_verdict,
        "recorded_verdict": result.recorded_verdict,
        "dry_run": result.dry_run,
    }
    for name, value in facts.items():
        if value:
            SubElement(properties, "property", name=name, value=str(value).lower())

    line = f"{sentences.verdict_line(result)}. {sentences.headline(result)}"
    outcome = None if verdict is Verdict.PASS else "failure" if verdict else "skipped"
    _case(suite, "verdict", line, outcome, verdict)
    for ruling in result.judgement.rulings if result.judgement else ():
        outcome = (
            None if ruling.verdict is Verdict.PASS else "skipped" if ruling.waived else "failure"
        )
        message = f"{sentences.ruling_words(ruling, result)} · {sentences.ruling_sentence(ruling)}"
        _case(suite, ruling.criterion.name, message, outcome, ruling.verdict)
    told = [line, *sentences.unfrozen_sentences(result)]
    told += [*sentences.gap_sentences(result), *sentences.record_sentences(result)]
    SubElement(suite, "system-out").text = "\n".join(map(_legal, told))

    paths = {"tests": "testcase", "failures": "testcase/failure", "skipped": "testcase/skipped"}
    counts = {name: str(len(suite.findall(path))) for name, path in paths.items()}
    suite.attrib |= counts | {"errors": "0"}
    root = Element("testsuites", name="requal", tests=counts["tests"], failures=counts["failures"])
    root.append(suite)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode")


def _case(
    suite: Element, name: str, message: str, outcome: str | None, verdict: Verdict | None
) -> None:
    case = SubElement(suite, "testcase", classname="requal", name=_legal(name), time="0")
    if outcome is None:
        SubElement(case, "system-out").text = _legal(message)
        return
    kind = {"type": str(verdict)} if outcome == "failure" else {}
    SubElement(case, outcome, kind, message=_legal(message)).text = _legal(message)


def _legal(raw: str) -> str:
    """XML cannot hold control characters or these two, even as references."""
    return re.sub("[\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], text.one_line(raw))
