"""Every kind of criterion is complete, and the schema names no limit that lacks a kind."""

import json
from importlib.resources import files

import pytest

from requal_tui.gate.kinds import KINDS

SCHEMA = json.loads(files("requal_tui.config").joinpath("gate.schema.json").read_text())
SETTINGS = {"alarm_only", "mix", "cap"}


def keys_of(table):
    if "$ref" in table:
        table = SCHEMA["$defs"][table["$ref"].rpartition("/")[2]]
    return set(table.get("properties", ())) - SETTINGS


def test_each_limit_in_the_schema_has_exactly_one_kind():
    limits = {
        ("" if name == "aggregate" else name, key)
        for name, table in SCHEMA["properties"].items()
        for key in keys_of(table)
    }
    assert ("cost", "max_increase_per_request") in limits
    for table, key in {*limits, ("latency", "p99_ms_max")}:
        assert sum(bool(kind.family.metric_of(kind, table, key)) for kind in KINDS) == 1, (
            table,
            key,
        )


@pytest.mark.parametrize("kind", KINDS)
def test_a_limit_that_the_editor_fills_in_is_read_back_unchanged(kind):
    assert kind.unit.read(kind.unit.write(kind.usual_limit)) == kind.usual_limit
