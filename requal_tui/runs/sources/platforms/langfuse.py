"""Langfuse's experiment items: the API's pages, or an item to a line."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from requal_tui.doubts import blocks
from requal_tui.runs.containers.source import Source
from requal_tui.runs.frame import Run
from requal_tui.runs.sources.common.export import Export
from requal_tui.runs.sources.common.finding import mentions, records_in, table_of_records
from requal_tui.runs.sources.common.grades import Grade, by_check
from requal_tui.runs.sources.common.harness import Harness
from requal_tui.runs.sources.common.node import Node, camel_cased, has_keys

FORMAT = "Langfuse"
ITEM_ID = "experiment_?[iI]tem_?[iI]d"
NO_CHECKS = ("TEXT", "CORRECTION")
PLACES = {
    "id": "experimentItemId",
    "input": "input",
    "output": "output",
    "expected": "expectedOutput",
    "model": "experimentName",
    "error": "level",
    "latency_s": "endTime",
}
PARTIAL = blocks(
    "partial",
    "the last page has a cursor, so more items follow it",
    "save all of the pages in one folder, or in one file with a page to a line",
)


def read(source: Source, model: str | None) -> Run | None:
    first = source.first_record or source.json_document
    is_paged = _is_page(first[0] if isinstance(first, list) and first else first)
    if not is_paged and not mentions(source, ITEM_ID, "trace_?[iI]d"):
        return None
    records = records_in(source, ["scores"])
    found = [item for page in records for item in page.children("data")] if is_paged else records
    items = [camel_cased(item) for item in found]
    if not items or PLACES["id"] not in items[0].data:
        return None
    # A page that was saved twice has the same observations, which are no repeats.
    items = list({item.text("id") or n: item for n, item in enumerate(items)}.values())
    items = [item for item in items if item.get("experimentName") == model] or items
    # The API lists the newest first, and a file's first experiment is taken for the incumbent.
    by_time = sorted(items, key=lambda item: str(item.get("startTime")))
    names = list(dict.fromkeys(item.text("experimentName") for item in by_time))
    items.sort(key=lambda item: names.index(item.text("experimentName")))
    export = Export(table_of_records([_record(item) for item in items], source), FORMAT)
    export.take(**PLACES)
    export.describe("experimentItemMetadata")
    export.grades |= by_check(map(_grades, items), "scores", source.name)
    scores = (score for item in items for score in item.children("scores"))
    export.model_graded = any(score.get("source") == "EVAL" for score in scores)
    if is_paged and all(page.child("meta").get("cursor") for page in records):
        export.doubts.append(PARTIAL)
    return export.run()


def _is_page(page: Any) -> bool:
    items = page["data"] if has_keys(page, "data") else None
    first = items[0] if isinstance(items, list) and items else None
    return isinstance(first, dict) and any(re.fullmatch(ITEM_ID, key) for key in first)


def _record(item: Node) -> dict[str, Any]:
    record = {key: item.get(key) for key in (*PLACES.values(), "experimentItemMetadata")}
    record |= {"experimentItemId": item.need("experimentItemId"), "level": None, "endTime": None}
    if item.get("level") == "ERROR":
        record |= {"level": f"{item.get('output') or 'the task failed'}", "output": None}
    with suppress(TypeError, ValueError):  # an item that has not ended has no latency
        start, end = (datetime.fromisoformat(str(item.get(k))) for k in ("startTime", "endTime"))
        record["endTime"] = (end - start).total_seconds()
    return record


def _grades(item: Node) -> list[Grade]:
    return [
        Grade(score.need("name"), _value(score), score.get("comment"))
        for score in map(camel_cased, item.children("scores"))
        if score.get("dataType") not in NO_CHECKS
    ]


def _value(score: Node) -> Any:
    """Where a category has both, its number only says which one it is."""
    label = score.get("stringValue") if score.get("dataType") == "CATEGORICAL" else None
    return label or score.get("value")


HARNESS = Harness(FORMAT, read, unless_any_lacks=PARTIAL)
