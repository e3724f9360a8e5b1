"""The rules that some answers hint at, a schema among them. `learning.py` checks them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from requal_tui import text
from requal_tui.behaviour.privacy import (
    FEWEST_SHARING,
    is_usual_key,
    may_copy_key,
    may_copy_set,
    may_copy_tool,
    words,
)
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
DRAFT_FILE = "draft.json"
"""What a rule's table calls its file, until that is written."""


class Support(Frozen):
    held: int = 0
    items: int = 0
    held_unseen: int = 0
    unseen: int = 0


class Rule(Frozen):
    name: str
    says: str
    table: Table
    contents: Any = None
    """What its file holds, if it has one."""
    looser: Sequence[Any] = ()
    """For a draft, what else that file could hold, from the strictest to the loosest."""
    is_habit: bool = False
    """A matter of style, which is dropped before it would fail many sound answers."""
    support: Support = Support()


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
        table = {"kind": "schema", "schema": DRAFT_FILE, **where}
        yield Rule("schema", "Has the usual keys, types and values", table, schema, looser)
    # Dates are what most often changes with a model, so each gets a row of its own.
    for key, pattern, always in dates_in(schema):
        member, says = rf'"{re.escape(key)}"\s*:\s*"', f"Writes {key} as {DATES[pattern]}"
        if always:
            table = {"kind": "regex", "extract": f'{member}([^"]*)"', "pattern": f"^{pattern}$"}
        else:
            table = {"kind": "not_regex", "pattern": f'{member}(?!{pattern}")[^"]*'}
            says += ", where it has one"
        yield Rule("_".join([*words(key), "format"]), says, table)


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
    """Yield a rule against each of these traits. Those that the answers do have will not stand."""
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
            if may_copy_tool(name) and type(arguments) is dict:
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
    says = "Calls the usual tools with the usual arguments"
    table = {"kind": "tool_schema", "tools": DRAFT_FILE}
    if rows["tool_calls"].null_count() > STRICT.slips * rows.height:
        yield Rule("tools", f"{says}, if any", {**table, "optional": True}, listing, looser)
    else:
        yield Rule("tools", says, table, listing, looser)
    for name in tools:
        if len(tools) > 1 and units_in(by_tool[name]) >= MOSTLY * rows["unit"].n_unique():
            rule = "_".join(["calls", *words(name)])
            yield Rule(rule, f"Calls {name}", {"kind": "calls", "tool": name}, is_habit=True)
    if most > 1:
        says = f"Makes at most {2 * most:,} tool calls"
        yield Rule("steps", says, {"kind": "steps", "max": 2 * most})


# A JSON Schema that describes some values, but for their rare slips

Schema = dict[str, Any]
FEWEST_VALUES, FEWEST_FOR_INTEGER = 10, 50
DEEPEST, MOST_KEYS = 8, 200

DATES = {
    r"\d{4}-\d{2}-\d{2}": "YYYY-MM-DD",
    r"\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}[0-9:.Z+-]*": "YYYY-MM-DD with a time",
    r"\d{1,2}\.\d{1,2}\.\d{4}": "DD.MM.YYYY",
    r"\d{1,2}/\d{1,2}/\d{4}": "a date with slashes",
}
_PATTERNS = (
    *DATES,
    r"\d{1,2}:\d{2}(?::\d{2})?",
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"-?\d+(?:\.\d+)?",
    r"[^@\s]+@[^@\s]+",
    r"https?://\S+",
)
_CASES = (r"[A-Z][A-Z0-9_-]*", r"[a-z][a-z0-9_-]*")
_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


Seen = Sequence[tuple[int, Any]]
"""Values, each after its unit: the item or its cluster. What one customer repeats is not shared."""


class Learner(Frozen):
    slips: float
    """What is rarer than this share is a slip, and no part of the format."""
    values: bool = True
    """Whether to learn closed sets and patterns, and to bar other keys."""

    def schema(self, seen: Seen, key: str = "", depth: int = 0) -> Schema:
        """Return the schema of the values under `key`; it is empty if they are too few to tell."""
        by_type = defaultdict(list)
        for unit, value in seen:
            by_type[_TYPES[type(value)]].append((unit, value))
        kept = {
            name: found
            for name, found in sorted(by_type.items())
            if name == "null" or len(found) > self.slips * len(seen)
        }
        if units_in(seen) < FEWEST_VALUES or depth > DEEPEST or kept.keys() <= {"null"}:
            return {}
        numbers = kept.get("number", [])
        whole = len(numbers) >= FEWEST_FOR_INTEGER and all(type(n) is int for _, n in numbers)
        names = ["integer" if name == "number" and whole else name for name in kept]
        schema: Schema = {"type": names if names[1:] else names[0]}
        if "object" in kept:
            schema |= self._object(kept["object"], depth)
        inner = [(unit, each) for unit, value in kept.get("array", ()) for each in value]
        if items := self.schema(inner, key, depth + 1):
            schema["items"] = items
        if self.values and kept.keys() - {"null"} == {"string"}:
            if labels := self.closed_set(kept["string"], key):
                schema["enum"] = [*labels, *([None] if "null" in kept else [])]
            elif pattern := self.pattern(kept["string"]):
                schema["pattern"] = f"^{pattern}$"
        return schema

    def closed_set(self, seen: Seen, key: str = "") -> list[str]:
        """Return the labels that nearly all the texts are, if they may be copied."""
        sharing = Counter(value for _, value in set(seen))
        common = {value for value, units in sharing.items() if units >= FEWEST_SHARING}
        strays = sum(value not in common for _, value in seen)
        is_closed = len(common) > 1 and strays <= self.slips / 2 * len(seen)
        return sorted(common) if is_closed and may_copy_set(common, key) else []

    def pattern(self, seen: Seen) -> str | None:
        """Return the pattern that nearly all the texts fit, if there is one.

        It is one of a fixed list, so that it holds nothing of the values.
        """
        counts = Counter(value for _, value in seen)
        like_labels = FEWEST_SHARING * len(counts) <= len(seen)
        for pattern in (*_PATTERNS, *(_CASES if like_labels else ())):
            fits = re.compile(pattern, re.ASCII).fullmatch
            if sum(n for value, n in counts.items() if not fits(value)) <= self.slips * len(seen):
                return pattern
        return None

    def _object(self, seen: Seen, depth: int) -> Schema:
        members = defaultdict(list)
        for unit, value in seen:
            for key, inner in value.items():
                members[key].append((unit, inner))
        slips = self.slips * len(seen)
        if _is_lookup(members, len(seen), depth):
            every = [each for found in members.values() for each in found]
            values = self.schema(every, "name", depth + 1)
            return {"additionalProperties": values} if values else {}
        named = {
            key: self.schema(found, key, depth + 1)
            for key, found in members.items()
            if len(found) > slips and units_in(found) >= FEWEST_SHARING and may_copy_key(key)
        }
        if not 0 < len(named) <= MOST_KEYS:
            return {}
        schema: Schema = {"properties": named}
        if units_in(seen) < FEWEST_VALUES:
            return schema
        if always := [key for key in named if len(seen) - len(members[key]) <= slips]:
            schema["required"] = always
        strays = sum(not value.keys() <= named.keys() for _, value in seen)
        if self.values and strays <= slips:
            schema["additionalProperties"] = False
        return schema


STRICT = Learner(0.02)
LEARNERS = (STRICT, Learner(0), Learner(0, values=False))
"""From the strictest to the loosest."""


def dates_in(schema: Schema, *, required: bool = True) -> Iterator[tuple[str, str, bool]]:
    """Yield the key and pattern of each date, and whether every output has it."""
    for key, inner in schema.get("properties", {}).items():
        always = required and key in schema.get("required", ()) and type(inner.get("type")) is str
        if (pattern := inner.get("pattern", "")[1:-1]) in DATES:
            yield key, pattern, always
        yield from dates_in(inner, required=always)


def units_in(seen: Seen) -> int:
    """Return how many independent items these values come from."""
    return len({unit for unit, _ in seen})


def _is_lookup(members: Mapping[str, Seen], objects: int, depth: int) -> bool:
    """Whether the keys are data, such as people with their balances, and not fields."""
    uses = sum(map(len, members.values()))
    unusual = {key: found for key, found in members.items() if not is_usual_key(key)}
    if 2 * sum(map(len, unusual.values())) <= uses:
        return False
    steady = sum(len(found) for found in members.values() if len(found) >= 0.9 * objects)
    types = {_TYPES[type(value)] for found in unusual.values() for _, value in found} - {"null"}
    alike = len(types) == 1 and len(unusual) > 1
    return 2 * steady < uses or (alike and (depth > 0 or types <= {"number", "object"}))
