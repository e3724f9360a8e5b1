"""Turning a change into a requirement that holds the candidate to the incumbent's habit."""

import math
from itertools import count
from pathlib import Path

import tomli_w

from requal_tui import files
from requal_tui.behaviour.results import Change
from requal_tui.behaviour.traits import LENGTH, Table
from requal_tui.comparison import NO_VALUE, Baseline
from requal_tui.config import STUDY_FILE, is_yaml, parse_document
from requal_tui.errors import BadInputError
from requal_tui.runs.frame import FIELD

RULES_FILE = "rules.toml"
USUAL_LENGTHS, SLACK = (0.01, 0.99), 1.25


def hold_to(change: Change, baseline: Baseline, *, in_study: bool) -> tuple[Path, str, Table]:
    """Write a requirement against the change, and return its file, its name and its table.

    The file is the --requirements one in use, else rules.toml; never a study's own settings.
    Raises BadInputError if no built-in kind can say it, or none can be limited to its slice.
    """
    path = baseline.settings.requirements.path
    if in_study or path.name == STUDY_FILE or is_yaml(path):
        path = baseline.settings.folder / RULES_FILE
    name, table = _requirement_for(change, baseline)
    return path, add_requirement(path, name, table), table


def _requirement_for(change: Change, baseline: Baseline) -> tuple[str, Table]:
    """Return a name and a table that bar what rose, or ask for what fell."""
    trait = change.trait
    name = f"no_{trait.name}" if change.rose else trait.name
    table = trait.requirement(wanted=not change.rose)
    if trait is LENGTH:
        low, high = (change.cases["old"].quantile(share, "linear") or 0 for share in USUAL_LENGTHS)
        limit = {"max": math.ceil(high * SLACK)} if change.rose else {"min": int(low / SLACK) or 1}
        name, table = trait.name, {"kind": "length", **limit}
    if table is None:
        raise BadInputError(
            f"no built-in requirement checks {trait.wording}; write one of the kind python"
        )
    if not change.slice.parts:
        return name, table
    axis = next(axis for axis in baseline.slicing.axes if axis.name == change.slice.axis)
    values = [value for _, value in change.slice.parts]
    is_derived = any(f.pattern or f.edges or f.tags or f.length for f in axis.facets)
    if is_derived or change.slice.merged or NO_VALUE in values:
        raise BadInputError("no requirement can be limited to this slice; use the whole set's row")
    fields = (facet.column.removeprefix(FIELD) for facet in axis.facets)
    return name, {**table, "only": dict(zip(fields, values, strict=True))}


def add_requirement(path: Path, name: str, table: Table) -> str:
    """Append it, keeping all that the file has. Return its name there."""
    before = files.read_text(path) if path.exists() else ""
    known = parse_document(before, path).get("requirements", {})
    if not isinstance(known, dict):
        raise BadInputError(f"{path}: requirements is not a table")
    for other, found in known.items():
        if found == table:
            return str(other)
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    name = next(each for each in names if each not in known)
    entry = tomli_w.dumps({"requirements": {name: table}})
    if before:
        entry = "\n" + entry
    after = before + (entry.replace("\n", "\r\n") if "\r\n" in before else entry)
    parse_document(after, path)  # an inline table takes no addition
    files.write_text(path, after)
    return name
