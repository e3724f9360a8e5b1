"""JUnit XML, for evals that are written as tests."""

import re
from collections import defaultdict
from io import StringIO
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from requal_tui.doubts import resolved
from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.sources.common import Records, Source, export_of, single

MAX_BYTES = 256 * limits.MIB
FAILURES = ("failure", "error", "flakyFailure", "flakyError", "rerunFailure", "rerunError")
"""A test that passed only when it was run again has failed, as a first try is what is scored."""
NOT_RUN = ("notrun", "disabled", "skipped")
CAPTURED = r"(?m)^-+ Captured (\w+) -+\n"
POSITIONAL = r"(\[[A-Za-z_]+[0-9]+\]| #[0-9]+)$"
TEARDOWN = "failed on teardown"
SKIPPED = resolved("unscored", "a skipped test is left unscored")
NUMBERED = resolved("positional", "tests that are numbered, not named, pair by that number")
PLACES = {
    "id": "classname::name",
    "score": "outcome",
    "error": "error",
    "reason": "failure",
    "output": "system-out",
    "latency_s": "time",
}


def read(source: Source) -> Records | None:
    """Return the records of a report, with a row for each test; None if the file is no XML."""
    if source.opening != b"<":
        return None
    records = []
    for suite in _parse(source).iter("testsuite"):
        records += [_record(*test) for test in _tests(suite, source.name).items()]
    export = export_of(records, source, **PLACES)
    export.describe("properties")
    for role in ("input", "output", "expected"):
        if (name := f"properties.{role}") in export.fields:
            export.put(role, export.fields.pop(name), name)
    export.note(SKIPPED, export["outcome"].null_count())
    export.note(NUMBERED, export[PLACES["id"]].str.contains(POSITIONAL).sum())
    return export.finish(has_answers=False)


def _parse(source: Source) -> Element:
    """Return the root element, with no namespaces. Raises BadInputError for unsafe or bad XML."""
    with source.open() as file:
        if len(file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise BadInputError(
                f"{source.name}: larger than {limits.size(MAX_BYTES)}, which is the limit for XML"
            )
    # Text, so that the encoding is the file's own though an editor left the old declaration.
    text, depth = StringIO(source.text().decode().lstrip()), 0
    element: Element
    try:
        for event, element in iterparse(text, ("start", "end"), forbid_dtd=True):
            depth += 1 if event == "start" else -1
            if depth > limits.MAX_NESTING:
                raise limits.too_deep(source.name)
            if event == "end":
                element.tag = element.tag.rpartition("}")[2]
    except DefusedXmlException:
        raise BadInputError(
            f"{source.name}: has a DOCTYPE or entities, which requal does not read; remove them"
        ) from None
    except ParseError as error:
        raise BadInputError(f"{source.name}: damaged or truncated XML: {error}") from None
    return element  # the root, which ends last


def _tests(suite: Element, place: str) -> dict[str, list[Element]]:
    """Return each test's entries, by its id. Tests that share a name are numbered."""
    named = defaultdict(list)
    for case in suite.findall("testcase"):
        if not case.get("name"):
            raise BadInputError(f"{place}: a testcase has no name")
        named[f"{case.get('classname') or suite.get('name', '')}::{case.get('name')}"].append(case)
    tests = {}
    for name, cases in named.items():
        # pytest's names are unique. It writes a test again for a rerun, or an error in teardown.
        in_teardown = any(_message(e).startswith(TEARDOWN) for e in cases[-1].findall("error"))
        if len(cases) == 1 or suite.get("name") == "pytest" or in_teardown:
            tests[name] = cases
        else:
            tests |= {f"{name} #{number}": [case] for number, case in enumerate(cases, 1)}
    return tests


def _record(name: str, cases: list[Element]) -> dict[str, Any]:
    first = cases[0]
    parts = [part for case in cases for part in case]
    faults = [p for p in parts if p.tag in FAILURES or p.get("type") == "pytest.xfail"]
    # A try that was run again has no outcome.
    failed = faults or len(cases) > 1 or first.get("status") in ("fail", "failed")
    skipped = any(p.tag == "skipped" for p in parts) or first.get("status") in NOT_RUN
    has_run = failed or not skipped
    message = _message(faults[0]) if faults else None
    properties = defaultdict(list)
    for entry in first.iterfind("properties/property"):
        properties[entry.get("name", "")].append(entry.get("value", entry.text))
    return {
        "classname::name": name,
        "classname": first.get("classname"),
        "outcome": not failed if has_run else None,
        "error": message if faults and faults[0].tag == "error" else None,
        "failure": message,
        "system-out": _printed(first.findtext("system-out") or ""),
        "time": first.get("time") if has_run else None,
        "properties": {k: single(found) for k, found in properties.items()},
    }


def _message(fault: Element) -> str:
    return fault.get("message") or (fault.text or "").strip() or fault.tag


def _printed(text: str) -> str | None:
    """Return what the test printed, without pytest's banners and its captured log."""
    plain, *sections = re.split(CAPTURED, text)
    captured = dict(zip(sections[::2], sections[1::2], strict=True))
    return captured.get("Out", plain).strip() or None
