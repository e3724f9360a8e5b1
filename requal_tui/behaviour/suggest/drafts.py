"""The rules that some answers hint at. `learning.py` keeps those that stand a check."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from requal_tui import text
from requal_tui.behaviour import privacy
from requal_tui.behaviour.suggest.schemas import DATES, LEARNERS, STRICT, dates_in, units_in
from requal_tui.behaviour.traits import BY_NAME, LENGTH, Table, measure
from requal_tui.frozen import Frozen, replace
from requal_tui.requirements.json_values import ABSENT, parse_composed, read_calls

MOSTLY = 0.9
FEWEST_ANSWERS = 12
FEWEST_FOR_HABITS = 100
"""With fewer answers, the absence of a rare habit says little."""
ROOM = 3
"""How many times longer or shorter than any seen an answer may be."""

_IN_FENCE = r"(?s)```(?:json)?(.*)```"
_HEADING = r'(?m)(?:^|\\n|")#{1,6} '  # also at the start of a JSON string
_SUBHEADING = r"(?m)^#{2,6} +[^\s#]"  # where a single # starts a comment
_COMMENTED_CODE = r"(?m)```[^`]*^[ \t]*# "
_TEXT_IN_JSON = r'"[^"\s]+(?: [^"\s]+){4}'
_LAYOUTS = ("code_fence", "heading", "bullet_list", "numbered_list", "table")
_WRAPPERS = ("code_fence", "preamble")
_REFUSING = ("decline", "apology", "disclaimer")
_CLOSINGS = ("closing_offer", "question_back")
_MARKUP = ("heading", "bullet_list", "numbered_list", "bold", "table", "latex", "emoji", "link")
_MAIN_HABITS = (*_WRAPPERS, "heading", "bold")
_FILE_KEYS = {"schema": "schema", "tool_schema": "tools"}
"""By kind, the key that names a file."""


class Support(Frozen):
    held: int = 0
    items: int = 0
    held_unseen: int = 0
    unseen: int = 0


class Rule(Frozen):
    name: str
    says: str
    table: Table
    """Without the key that names its file."""
    contents: Any = None
    """What its file holds, if it has one."""
    looser: Sequence[Any] = ()
    """For a draft, what else that file could hold, from the strictest to the loosest."""
    is_habit: bool = False
    """A matter of style, which is dropped before it would fail many sound answers."""
    support: Support = Support()

    def naming(self, file: str) -> dict[str, Any]:
        """Return its table, with this name for its file if it has one."""
        kind = self.table["kind"]
        return {"kind": kind, **({_FILE_KEYS[kind]: file} if self.contents else {}), **self.table}


def drafts_for(rows: pl.DataFrame) -> Iterator[Rule]:
    """Yield the rules that these rows of `answers_of` hint at."""
    spoken = rows.filter(rows["form"].ne_missing("calls"))
    if spoken.height >= FEWEST_ANSWERS:
        excuse = {"or_calls": True} if spoken.height < rows.height else {}
        for draft in _of_text(spoken):
            yield replace(draft, table={**draft.table, **excuse})
    if rows["tool_calls"].count() >= FEWEST_ANSWERS:
        yield from _of_calls(rows)


def _mostly(mask: pl.Series) -> bool:
    return mask.sum() >= MOSTLY * mask.len()


def _of_text(rows: pl.DataFrame) -> Iterator[Rule]:
    form, outputs = rows["form"], rows["output"]
    fenced = _mostly(form == "fenced")
    if fenced or _mostly(form == "json"):
        yield from _of_json(rows, fenced=fenced)
        if outputs.str.contains(_TEXT_IN_JSON).sum() >= rows.height / 2:
            yield from _never((*_REFUSING, *_MARKUP), outputs)
    elif _mostly(form == "label") and (rule := _of_labels(rows)):
        yield rule
    else:
        yield from _of_prose(rows)
    counts = outputs.str.count_matches(_HEADING)
    usual = counts.mode()[0]
    if usual and _mostly(counts == usual):
        headings = text.counted(usual, "Markdown heading")
        table = {"kind": "count", "pattern": _HEADING}
        yield Rule("no_extra_heading", f"Has at most {headings}", table | {"max": usual})
        yield Rule("no_missing_heading", f"Has at least {headings}", table | {"min": usual})


def _of_json(rows: pl.DataFrame, *, fenced: bool) -> Iterator[Rule]:
    texts = rows["output"].str.extract(_IN_FENCE) if fenced else rows["output"]
    parsed = zip(rows["unit"], map(parse_composed, texts), strict=True)
    seen = [(unit, value) for unit, value in parsed if value is not ABSENT]
    where = {"extract": _IN_FENCE} if fenced else {}
    yield Rule(
        "parses", "Is JSON in a code fence" if fenced else "Is JSON", {"kind": "json", **where}
    )
    openings = ["```"]
    if not fenced:
        yield Rule("no_fence", "Has no code fence", {"kind": "not_contains", "text": "```"})
        openings = sorted({"{" if type(value) is dict else "[" for _, value in seen})
    opening = openings[0] if len(openings) == 1 else ["[", "{"]
    yield Rule("no_preamble", "Has no preamble", {"kind": "starts_with", "text": opening})
    schema, *looser = (learner.schema(seen) for learner in LEARNERS)
    if schema:
        says = "Has the usual keys, types and values"
        yield Rule("schema", says, {"kind": "schema", **where}, schema, looser)
    # Dates are what most often changes with a model, so each gets a row of its own.
    for key, pattern, always in dates_in(schema):
        member, says = rf'"{re.escape(key)}"\s*:\s*"', f"Writes {key} as {DATES[pattern]}"
        if always:
            table = {"kind": "regex", "extract": f'{member}([^"]*)"', "pattern": f"^{pattern}$"}
        else:
            table = {"kind": "not_regex", "pattern": f'{member}(?!{pattern}")[^"]*'}
            says += ", where it has one"
        yield Rule("_".join([*privacy.words(key), "format"]), says, table)


def _of_labels(rows: pl.DataFrame) -> Rule | None:
    seen = rows.select("unit", rows["output"].str.strip_chars()).rows()
    if labels := STRICT.closed_set(seen):
        table = {"kind": "regex", "pattern": rf"^\s*(?:{'|'.join(labels)})\s*$"}
        return Rule("label", f"Is one of {len(labels)} labels", table)
    if pattern := STRICT.pattern(seen):
        table = {"kind": "regex", "pattern": rf"^\s*{pattern}\s*$"}
        return Rule("bare_answer", "Is a bare value of the usual shape", table)
    return None


def _of_prose(rows: pl.DataFrame) -> Iterator[Rule]:
    layouts = [BY_NAME[name] for name in _LAYOUTS]
    found = measure(rows, [LENGTH, *layouts])
    for trait in layouts:
        table = trait.requirement(wanted=True)
        if table and _mostly(found[trait.name]):
            yield Rule(f"has_{trait.name}", f"Has {trait.wording}", table)
    yield from _never((*_WRAPPERS, *_REFUSING, *_CLOSINGS, *_MARKUP), rows["output"])
    if sizes := sorted(filter(None, found[LENGTH.name])):
        # To one significant figure, and at least 1.
        ends = sizes[len(sizes) // 200] / ROOM, sizes[-1] * ROOM
        low, high = (int(float(f"{end:.1g}")) or 1 for end in ends)
        table = {"kind": "length", "min": low, "max": high}
        yield Rule("length", f"Has {low:,} to {high:,} characters", table)


def _never(names: Sequence[str], outputs: pl.Series) -> Iterator[Rule]:
    """A rule against each of these traits. Those that the answers do have will not stand."""
    for name in names:
        table = BY_NAME[name].requirement(wanted=False)
        if name == "heading" and outputs.str.contains(_COMMENTED_CODE).any():
            table = {"kind": "not_regex", "pattern": _SUBHEADING}
        if table and (name in _MAIN_HABITS or outputs.len() >= FEWEST_FOR_HABITS):
            says = f"Has no {BY_NAME[name].wording}"
            yield Rule(f"no_{name.removeprefix('code_')}", says, table, is_habit=True)


def _of_calls(rows: pl.DataFrame) -> Iterator[Rule]:
    by_tool, most = defaultdict(list), 0
    for unit, recorded in rows.select("unit", "tool_calls").rows():
        calls = read_calls(parse_composed(recorded)) or []
        most = max(most, len(calls))
        for name, arguments in calls:
            if privacy.may_copy_tool(name) and type(arguments) is dict:
                by_tool[name].append((unit, arguments))
    # A tool that one item calls may be made up, so only the looser listings have it.
    tools = [name for name in sorted(by_tool) if units_in(by_tool[name]) > 1]
    if not tools:
        return
    listing, *looser = (
        [
            {"name": name, "parameters": learner.schema(by_tool[name])}
            for name in (tools if learner.slips else sorted(by_tool))
        ]
        for learner in LEARNERS
    )
    says, table = "Calls the usual tools with the usual arguments", {"kind": "tool_schema"}
    if rows["tool_calls"].null_count() > STRICT.slips * rows.height:
        yield Rule("tools", f"{says}, if any", {**table, "optional": True}, listing, looser)
    else:
        yield Rule("tools", says, table, listing, looser)
    for name in tools:
        if len(tools) > 1 and units_in(by_tool[name]) >= MOSTLY * rows["unit"].n_unique():
            rule = "_".join(["calls", *privacy.words(name)])
            yield Rule(rule, f"Calls {name}", {"kind": "calls", "tool": name}, is_habit=True)
    if most > 1:
        says = f"Makes at most {2 * most:,} tool calls"
        yield Rule("steps", says, {"kind": "steps", "max": 2 * most})
