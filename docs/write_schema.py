"""Write the JSON Schema of requal's output again, from the declared types: `make schema`."""

import json
import re
from pathlib import Path

from msgspec import Struct
from msgspec.json import schema_components

from requal_tui.report.documents.forecast import ForecastJson
from requal_tui.report.documents.leads import LeadsJson
from requal_tui.report.documents.migration import ReportJson
from requal_tui.report.documents.monitoring import LiveJson, StagedLiveJson
from requal_tui.report.documents.plan import CanaryJson, PlanJson, SampleJson
from requal_tui.report.documents.rollout import RolloutJson
from requal_tui.report.documents.suggestion import SuggestionJson
from requal_tui.report.json import FORMAT, Name
from requal_tui.report.json.result import LineupJson, ResultJson
from requal_tui.running.runner import Halt

PATH = Path(__file__).parents[1] / "requal_tui/report/json/result.schema.json"


class CanaryPlan(Struct):
    """What `plan` gives where it is asked about a canary alone."""

    canary: CanaryJson
    read_as: dict[str, str]


class Init(Struct):
    forecast: ForecastJson


class Calls(Struct):
    """What one invocation of `run` did. If it judged, it has the keys of a result too."""

    output: str
    calls: int
    errors: int
    cost: float | None
    left: int
    paused: Halt | None
    stopped_early: bool


DOCUMENTS = {
    "result": [ResultJson, LineupJson[ResultJson]],
    "run": [Calls],
    "report": [ReportJson, LineupJson[ReportJson]],
    "init": [Init],
    "plan": [PlanJson, CanaryPlan],
    "sample": [SampleJson],
    "suggest": [SuggestionJson],
    "find": [LeadsJson],
    "monitor": [LiveJson, StagedLiveJson],
    "rollout": [RolloutJson],
}


def schema_text():
    types = [shape for shapes in DOCUMENTS.values() for shape in shapes]
    found, parts = schema_components(types, schema_hook=short_form)
    references = dict(zip(types, found, strict=True))
    for part in parts.values():
        del part["title"]
        # A default is how a value is filled in: the key is written all the same.
        for key, value in part.get("properties", {}).items():
            if "default" in value:
                del value["default"]
                part["required"].append(key)
    version = {"properties": {"format": {"const": FORMAT}}, "required": ["format"]}
    documents = {
        name: {"anyOf": [references[shape] for shape in shapes], **version}
        for name, shapes in DOCUMENTS.items()
    }
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "requal's JSON output",
        "description": "What compare and check print. Other commands are under $defs, by name.",
        "$ref": "#/$defs/result",
        "$defs": documents | parts,
    }
    # The suffix only keeps a type's name apart from the engine's.
    return re.sub(r"Json(?=[_\"])", "", json.dumps(schema, indent=2)) + "\n"


def short_form(kind):
    if kind is Name:
        return {"type": "string"}
    return {
        "description": kind.__doc__,
        "type": "object",
        "additionalProperties": {"type": "string"},
    }


if __name__ == "__main__":
    PATH.write_text(schema_text(), encoding="utf-8")
