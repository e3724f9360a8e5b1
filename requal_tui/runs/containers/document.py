"""Finding the records inside a JSON document.

A place in a document is its `Steps`. The records are at the place whose objects say best which
item they are about and how it went.
"""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from requal_tui.doubts import blocks
from requal_tui.errors import BadInputError, Hint, option_name, typed
from requal_tui.literals import NESTED
from requal_tui.runs import limits
from requal_tui.runs.containers.source import Source, parse_json
from requal_tui.runs.frame import Listing
from requal_tui.runs.roles.hints import MappingError
from requal_tui.runs.spellings import (
    CHECK_GROUPS,
    FAILING,
    GRADE_ROLES,
    IDENTITY_ROLES,
    OF_THE_REQUEST,
    PASSING,
    RESULT_ROLES,
    SCORE_GROUPS,
    SUCCESSES,
    bare,
    looks_like_result,
    rank,
    roles_in,
    roles_named,
    stated_total,
)
from requal_tui.runs.table import Record, Shape, Table, spell
from requal_tui.text import listed, one_line

Steps = tuple[str, ...]
EACH = "*"
SEARCH_DEPTH = 6
SAMPLE = 200
SUMMARY = re.compile(r"(?i)(summary|summaries|stats|statistics|totals?|aggregates?|overall)$")
PARTS_OF_A_RECORD = {*CHECK_GROUPS, *SCORE_GROUPS, "messages", "toolcalls", "choices", "content"}


class _Keyed(Record):
    """A record whose only id is the key that it was under."""

    def __ror__(self, inherited: Any) -> Any:
        return _Keyed({**inherited, **self})


def read_document(source: Source, shape: Shape, only: set[int] | None, path: str | None) -> Table:
    """Return the records at `path`, or else those that the document is found to hold."""
    document, name = source.json_document, source.name
    if document is None:
        document = list(_values_in_turn(source))
    if path:
        places = [_place_named(document, part, name) for part in path.split("+")]
        records = [record for steps in places for record in _records_at(document, steps, name)]
        about: Record = {}
    else:
        records, about = find_records(document, name)
    if len(records) > 1:
        about["header"] = dict(islice(_settings(document, "", _ids(records[:SAMPLE])), SAMPLE))
    return shape.listed(records, only, **about)


def _values_in_turn(source: Source) -> Iterator[Any]:
    """Yield values that follow one another, each on as many lines as it likes, as jq writes."""
    text, end = source.text().decode(), 0
    while found := re.compile(r"\S").search(text, end):
        start = found.start()
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            parse_json(text[start:], source.name, text.count("\n", 0, start) + 1)
            raise
        yield value


def _settings(value: Any, prefix: str, ids: set[str | None]) -> Iterator[tuple[str, str]]:
    """Yield the plain values that lie outside every list of records, and every map by `ids`."""
    is_searched = isinstance(value, dict) and prefix.count(".") <= SEARCH_DEPTH
    if is_searched and ids.isdisjoint(value) and _likeness(_collection(value)[:SAMPLE]) < 1:
        for key, inner in value.items():
            if isinstance(inner, str | int | float):
                yield prefix + key, spell(inner) or ""
            yield from _settings(inner, f"{prefix}{key}.", ids)


def find_records(document: Any, name: str) -> tuple[list[Record], Record]:
    """Return the records, and any `listing` or `doubts` for their table.

    Raises MappingError if several places are equally like a run.
    """
    if records := _from_columns(document) or _by_model(document):
        return records, {}
    places = _places(document)
    if not places and (report := _listed_ids(document)):
        return report
    steps = _best_place(document, places, name)
    records = _records_at(document, steps, name)
    if len(steps) == len(places) == 1 and _kind_of(steps[0]) in FAILING:
        is_graded = any(roles_in(record) & GRADE_ROLES for record in records)
        if not is_graded and not _listed_ids(document | {steps[0]: None}):
            records = [record | {"passed": False} for record in records]
        return records, {"listing": Listing(others_pass=True, total=stated_total(document))}
    doubts, taken = [], _shown(steps)
    for other in places:
        is_beside = steps and other != steps and other[:-1] == steps[:-1]
        if is_beside and _has_other_items(document, other, records):
            cause = f"the records at {_shown(other)} were left out, though they name other items"
            both = _hint(f"{taken}+{_shown(other)}", "they are items too")
            hints = [both, _hint(taken, "they are not")]
            doubts.append(blocks("other_records", cause, hints=hints))
    return records, {"doubts": tuple(doubts)}


def _has_other_items(document: Any, steps: Steps, records: list[Record]) -> bool:
    """Return whether a place has like records of other items, such as the failed requests."""
    others = [record for value, _ in _walk(document, steps, {}) for record in _collection(value)]
    shared = others[0].keys() & records[0].keys() if others and records else set()
    is_alike = len(shared) > 1 and bool(roles_in(shared) & IDENTITY_ROLES)
    return is_alike and _ids(others).isdisjoint(_ids(records))


def _hint(path: str, when: str, *more: tuple[str, str]) -> Hint:
    return Hint((("--records", path), *more), when)


def _shown(steps: Steps) -> str:
    return one_line(".".join(steps), 60) or "."


def _kind_of(key: str) -> str:
    """Return what a key says of the ids under it, as `resolved` for `resolved_ids`."""
    return re.sub(r"(ids|instances|tasks|items|cases|tests)$", "", bare(key))


def _listed_ids(document: Any) -> tuple[list[Record], Record] | None:
    """Return what `find_records` does for a report of passed or failed ids, as SWE-bench's."""
    if not isinstance(document, dict) or roles_in(document) & IDENTITY_ROLES:
        return None
    lists = {_kind_of(key): ids for key, ids in document.items() if isinstance(ids, list)}
    if any(type(each) not in (str, int) for ids in lists.values() for each in ids):
        return None
    has_passes, has_failures = lists.keys() & PASSING, lists.keys() & FAILING
    verdicts = [lists[kind] for kind in has_passes | has_failures]
    if not verdicts or any(len(set(ids)) < len(ids) for ids in verdicts):
        return None

    def under(*kinds: str) -> dict[str, None]:
        return {str(each): None for kind in kinds for each in lists.get(kind, ())}

    passed, errors = under(*PASSING), under("error", "errors", "errored", "nologs")
    failed = under(*FAILING, "emptypatch", "nogeneration") | errors
    whole = under("submitted", "generated", "all")
    records = [
        {"id": each, "passed": each not in failed and (each in passed or not has_passes)}
        | ({"error": "error"} if each in errors else {})
        for each in passed | failed | whole
    ]
    if whole or (has_passes and has_failures):
        return records, {}
    total = stated_total(document)
    total = total and total - len(under("incomplete", "skipped"))
    return records, {"listing": Listing(others_pass=not has_passes, total=total)}


def _by_model(document: Any) -> list[Record]:
    """Return the records of an object that has results for the same items under each model."""
    if not isinstance(document, dict) or len(document) > SAMPLE:
        return []
    for group in (document, *(value for value in document.values() if isinstance(value, dict))):
        members = [key for key in group if isinstance(group[key], NESTED)]
        if not 1 < len(members) <= SAMPLE or roles_in(members):
            continue
        runs = {key: records for key in members if (records := _results_in(group[key]))}
        if len(runs) < 2 or any(map(looks_like_result, runs)):
            continue
        *_, second, first = sorted(runs.values(), key=len)
        is_excerpt = len(second) < len(first) and all(record in first for record in second[:20])
        ids = _ids(first)
        if len(runs) < len(ids) < 2 * len(ids & _ids(second)) and not is_excerpt:
            return [{"model": key} | record for key in runs for record in runs[key]]
    return []


def _results_in(value: Any) -> list[Record]:
    """Return the records of what one model's key holds; none if they have no results."""
    records = _collection(value)
    if not records and isinstance(value, dict):
        inner = list(filter(None, map(_collection, value.values())))
        if len(inner) == 1 and not roles_in(value) & IDENTITY_ROLES:
            records = inner[0]
        elif not roles_in(value):
            has_text = str in map(type, value.values())
            records = _from_values(value, "output" if has_text else "score")
    names = set[str]().union(*records[:SAMPLE])
    return records if roles_in(names) & RESULT_ROLES or any(map(looks_like_result, names)) else []


def _from_values(values: Record, field: str) -> list[Record]:
    """Return the records of {"q1": true, "q2": false}; none if any value is not plain."""
    is_plain = not any(isinstance(value, NESTED) for value in values.values())
    return [{"id": key, field: value} for key, value in values.items() if is_plain]


def _place_named(document: Any, path: str, name: str) -> Steps:
    """Return the place that --records names. Raises MappingError if nothing is there."""
    dotted = re.sub(r"\[(\d+|\*?)\]", lambda index: f".{index[1] or EACH}", path.strip())
    steps = tuple(filter(None, dotted.removeprefix("$").split(".")))
    if isinstance(document, dict) and path in document:
        steps = (path,)
    if any(isinstance(value, NESTED) for value, _ in _walk(document, steps, {})):
        return steps
    known = listed([*map(_shown, _places(document))])
    hint = f"there are some at {known}" if known else f"leave {option_name('--records')} out"
    raise MappingError(f'{name}: no records at "{one_line(path)}"; {hint}', role="records")


def _best_place(document: Any, places: dict[Steps, float], name: str) -> Steps:
    """Return the place that is most like a run. Raises MappingError if several tie."""
    if not places:
        return ()
    best = max(places.values())
    first, *others = sorted((steps for steps in places if places[steps] == best), key=len)
    if _likeness([document]) > best and not _collection(document):
        # The document may be one item's record, unless it is the report around a list of them.
        lists = (value for value, _ in _walk(document, first, {}) if isinstance(value, list))
        if sum(map(len, lists)) < 2:
            return ()
    others = [steps for steps in others if steps[: len(first)] != first]
    if not others:
        return first
    ids = {steps: _ids(_records_at(document, steps, name)) for steps in (first, *others)}
    # A list of the failures, beside the list of everything, adds nothing.
    rivals = [
        steps for steps, own in ids.items() if not (own and any(own < i for i in ids.values()))
    ]
    if len(rivals) == 1:
        return rivals[0]
    shown = [*map(_shown, rivals)]
    fork = next(n for n in range(len(first) + 1) if len({steps[: n + 1] for steps in rivals}) > 1)
    joined, hints = "+".join(shown[:5]), []
    if len(rivals) > 2 and len({steps[fork + 1 :] for steps in rivals}) == 1:
        joined = _shown((*first[:fork], EACH))
        hints = [_hint(joined, "each key is an id", ("--column", "id=group"))]
    # One of many like groups is too small a part of the run to offer.
    paths = [joined] if hints and len(rivals) > 5 else [*shown[:3], joined]
    raise MappingError(
        f"{name}: there are records at {listed(shown)}",
        role="records",
        advice=typed(f"Choose with --records '{shown[0]}', or join them with --records '{joined}'"),
        hints=[_hint(path, f"the run is {path}") for path in paths] + hints,
    )


def _ids(records: list[Record]) -> set[str | None]:
    """Return the records' ids, or the values of whatever else names their items."""
    keys = [key for first in records[:1] for key in first if roles_named(key) & IDENTITY_ROLES]
    key = min(keys, key=lambda key: "id" not in roles_named(key), default=None)
    return {spell(record.get(key)) for record in records if key}


def _places(document: Any) -> dict[Steps, float]:
    """Return how like a run's records those at each place are."""
    samples: dict[Steps, list[Record]] = {}

    def visit(value: Any, steps: Steps, inherited: Record) -> None:
        if len(steps) > SEARCH_DEPTH or len(samples) > SAMPLE:
            return
        records = _collection(value)[:SAMPLE]
        for record in records:
            samples.setdefault(steps, []).append(inherited | record)
        if isinstance(value, dict):
            visit_fields(value, steps, inherited)
        else:
            for record in records:
                visit_fields(record, (*steps, EACH), inherited | _labels(record))

    def visit_fields(record: Record, steps: Steps, inherited: Record) -> None:
        for key, value in record.items():
            if isinstance(value, NESTED) and bare(key) not in PARTS_OF_A_RECORD:
                visit(value, (*steps, key), inherited)

    visit(document, (), {})
    return {at: _likeness(samples[at]) - 2 * any(map(SUMMARY.match, at)) for at in samples}


def _likeness(records: list[Any]) -> float:
    """Return how like a run's these records are.

    Having a result counts 1, and so does naming an item. Dict keys as the only ids count a half.
    """
    roles = roles_in({name for r in records if isinstance(r, dict) for name in _names(r)})
    identity = 1 if roles & IDENTITY_ROLES else (_Keyed in map(type, records)) / 2
    return identity + bool(roles & RESULT_ROLES)


def _names(record: Record) -> Iterator[str]:
    """Yield a record's fields, but for its lists of further records or of tests that passed."""
    for key, value in with_inner(record).items():
        if isinstance(value, list) and key in record and bare(key) not in PARTS_OF_A_RECORD:
            is_field = bare(key) not in SUCCESSES and dict not in map(type, value[:1])
        else:
            is_field = not (key == "id" and isinstance(record, _Keyed))
        if is_field:
            yield key


def _collection(value: Any) -> list[Record]:
    """Return the records that `value` is a list, a map or a table of; none if it is not."""
    if isinstance(value, list):
        return [item for item in value if isinstance(item, dict)]
    if not isinstance(value, dict):
        return []
    if table := _from_columns(value):
        return table
    numbered = {key: item for key, item in value.items() if key.isdigit()}
    others = [type(value[key]) for key in value.keys() - numbered]
    if len(numbered) > len(others) and dict not in others:
        value = numbered  # the rest is about the whole run
    members: Record = {key: {} if item is None else item for key, item in value.items()}
    if {*map(type, members.values())} != {dict}:
        return []
    if not _are_alike([item for key, item in members.items() if item and not SUMMARY.match(key)]):
        return []
    if any(rank("id", key) for key in set().union(*members.values())):
        return [{"key": key} | item for key, item in members.items()]
    return [_Keyed({"id": key} | item) for key, item in members.items()]


def _are_alike(records: list[Record]) -> bool:
    """Return whether objects share keys or name results, as a report's sections do not."""
    if not 0 < len(records) <= 8:
        return bool(records)
    return all(
        roles_in(record) & RESULT_ROLES or (len(records) > 1 and record.keys() & records[n - 1])
        for n, record in enumerate(records)
    )


def _from_columns(value: Any) -> list[Record]:
    """Return the records of a data frame, in any of pandas' layouts; none if it is not one."""
    match value:
        case {"schema": {"fields": list()}, "data": [*rows]}:
            return _collection(rows)
        case {"columns": [*names], "data": [*rows]}:
            is_frame = all(isinstance(row, list) and len(row) == len(names) for row in rows)
        case dict() if len(value) <= limits.MAX_FIELDS:
            names, columns = list(value), list(value.values())
            kinds, roles = {*map(type, columns)}, roles_in(value)
            is_frame = bool(roles & IDENTITY_ROLES)
            if kinds == {dict} and all(column.keys() == columns[0].keys() for column in columns):
                # Rows that are numbered are a frame's, unless each is some model's record.
                is_frame |= bool(roles) and all(map(str.isdigit, columns[0]))
                rows = [[column[key] for column in columns] for key in columns[0] if is_frame]
            elif kinds == {list} and len({*map(len, columns)}) == 1:
                rows = list(zip(*columns, strict=True))
            else:
                return []
        case _:
            return []
    return [dict(zip(map(str, names), row, strict=True)) for row in rows if is_frame]


def _records_at(document: Any, steps: Steps, name: str) -> list[Record]:
    """Return the records at a place. Raises BadInputError if a list holds anything else."""
    records = []
    for value, inherited in _walk(document, steps, {}):
        found = _collection(value)
        if isinstance(value, list) and len(found) < len(value):
            stray = [isinstance(item, dict) for item in value].index(False) + 1
            raise BadInputError(f"{name}, record {stray}: each record must be a JSON object")
        if isinstance(value, dict) and value:
            own = _likeness([value])
            if not found and not own:
                found = _from_values(value, "value")
            if not found or (own == 2 and _likeness(found) < 2):
                found = [value]
        records += [inherited | record for record in found] if inherited else found
    return records


def _walk(value: Any, steps: Steps, inherited: Record) -> Iterator[tuple[Any, Record]]:
    """Yield what is at a place, each with the fields that it takes from the objects around it."""
    if not steps:
        yield value, inherited
        return
    step, rest = steps[0], steps[1:]
    if isinstance(value, dict):
        inherited = inherited | _header(value)
        if step == EACH:
            for key, inner in value.items():
                yield from _walk(inner, rest, inherited | {"group": key})
        elif keys := [key for key in (step, *value) if key in value and bare(key) == bare(step)]:
            yield from _walk(value[keys[0]], rest, inherited)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            if step in (EACH, str(index)):
                own = _labels(inner) if rest and isinstance(inner, dict) else {}
                yield from _walk(inner, rest, inherited | own)


def with_inner(record: Record) -> Record:
    """Return the record, with the fields of its sections as well, by their paths."""
    return record | {
        f"{key}.{inner}": value
        for key, section in record.items()
        if isinstance(section, dict) and len(section) < SAMPLE
        for inner, value in section.items()
    }


def _header(record: Record) -> Record:
    """Return the model and validator version, which a report states once for all its records."""
    plain = {k: v for k, v in with_inner(record).items() if isinstance(v, str | int | float)}
    header = {}
    for role in ("model", "validator_version"):
        if stated := {order: plain[key] for key in plain if (order := rank(role, key))}:
            header[f"metadata.{role}"] = stated[min(stated)]
    return header


def _labels(group: Record) -> Record:
    """Return what a group's records inherit: not its totals, which would look like results."""
    return {
        key: value
        for key, value in group.items()
        if not isinstance(value, NESTED) and roles_named(key) <= OF_THE_REQUEST - {"timestamp"}
    }
