"""Many files of one record each, read together as if they were one file."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from requal_tui.config import Reading
from requal_tui.errors import BadInputError
from requal_tui.grouping import grouped
from requal_tui.runs.containers.document import find_records, with_inner
from requal_tui.runs.containers.formats import Bundle
from requal_tui.runs.containers.source import HEAD_BYTES, Source, parse_json
from requal_tui.runs.spellings import IDENTITY_ROLES, RESULT_ROLES, bare, names_item, roles_in
from requal_tui.runs.table import Record
from requal_tui.runs.values.conditions import named_fields

ABOUT_THE_RUN = r"(?i)summary|stats|metrics|totals?|config|settings|meta(data)?"


def bundled(sources: list[Source], reading: Reading) -> list[Source]:
    """Return the sources, with a bundle in the place of each group of such files.

    If no file says which item it is about, its name does.
    """
    records = {source: record for source in sources if (record := _only_record(source))}
    graded = {
        source: record
        for source, record in records.items()
        if roles_in(with_inner(record)) & RESULT_ROLES or _has_any(record, named_fields(reading))
    }
    ids = [reading.columns.get(role, "") for role in IDENTITY_ROLES]
    named = {source: r for source, r in graded.items() if names_item(r) or _has_any(r, ids)}
    if not named and len(records) == len(sources):
        named = _named_by_path(graded)
    found = []
    for group in grouped(sources, lambda each: frozenset(named.get(each, ())) or each).values():
        source = group[0]
        if source in named:
            source = Bundle(source.path, source.name)
            source.records = {member: named[member] for member in group}
        found.append(source)
    return found


def _only_record(source: Source) -> Record | None:
    """Return a small JSON file's record, if it has exactly one."""
    suffix = source.plain_name.suffix.lower()
    with suppress(BadInputError):  # it is then read by itself, which says what is wrong
        if suffix in (".json", ".jsonl", ".ndjson") and len(source.head) < HEAD_BYTES:
            document = parse_json(source.head, source.name)
        elif suffix == ".json" and source.path.stat().st_size < 16 * HEAD_BYTES:
            document = source.json_document
        else:
            return None
        if suffix != ".json" and isinstance(document, dict):
            return document
        records, about = find_records(document, source.name)
        if len(records) == 1 and not about.get("listing"):
            return records[0]
    return None


def _has_any(record: Record, paths: Iterable[str]) -> bool:
    """Return whether a record has the field that any of these paths starts with."""
    firsts = {bare(re.split(r"[.+\[]", path)[0]) for path in paths if path}
    return not firsts.isdisjoint(map(bare, record))


def _named_by_path(records: dict[Source, Record]) -> dict[Source, Record]:
    """Return the records with ids from their paths: q1 for `q1.json` or `q1/result.json`.

    A summary that lies beside them is left out.
    """
    paths = {
        source: source.stem_path
        for source in records
        if not re.fullmatch(ABOUT_THE_RUN, source.plain_name.stem)
    }
    if len(paths) < 2:
        return {}
    stem, count = Counter(path.name for path in paths.values()).most_common()[0]
    if 2 * count > len(paths):
        paths = {source: path.parent for source, path in paths.items() if path.name == stem}
    top = os.path.commonpath([*paths.values()])
    return {
        source: {"id": records[source].get("task_name") or path.relative_to(top).as_posix()}
        | records[source]
        for source, path in paths.items()
        if str(path) != top
    }
