import gc
import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name
from typing import get_type_hints

import jsonschema
import polars as pl
import pytest

from requal_tui.errors import BadInputError
from requal_tui.requirements import diagnose, load_requirements
from requal_tui.requirements.requirement import KINDS
from tests.requirements.building import frame, load, score, write

CONFIG = json.loads((files("requal_tui.config") / "requirements.schema.json").read_text())
TABLE = CONFIG["additionalProperties"]
BRANCHES = {b["if"]["properties"]["kind"]["const"]: b["then"] for b in TABLE["allOf"]}
ITEMS = pl.DataFrame(
    {
        "id": ["a", "b", "c", "d"],
        "output": ["{}", "x", "x", "{}"],
        "fields.Slice": ["DE  Invoices", "de invoices", "medical", None],
        "fields.meta.tags": [["Long", "scan"], [], ["scan"], None],
        "fields.pages": ["1", "2", "1", "1"],
    }
)


def test_the_configuration_schema_lists_each_kind_with_its_keys():
    jsonschema.Draft202012Validator.check_schema(CONFIG)
    assert list(BRANCHES) == TABLE["properties"]["kind"]["enum"] == list(KINDS)
    for kind, branch in BRANCHES.items():
        cls = resolve_name(f"requal_tui.requirements.kinds.{KINDS[kind]}")
        keys = set(branch["properties"]) - {"kind"}
        assert keys <= get_type_hints(cls).keys()
        assert set(branch.get("required", [])) == {key for key in keys if not hasattr(cls, key)}
        for key in keys:
            default = getattr(cls, key, None)
            assert TABLE["properties"][key].get("default", default) == default


@pytest.mark.parametrize("name", ["overall", "Overall "])
def test_overall_is_reserved(name):
    with pytest.raises(BadInputError, match="reserved"):
        load_requirements({name: {"kind": "json"}}, folder=Path(), source="r.toml")


@pytest.mark.parametrize(
    ("only", "chosen"),
    [
        ({}, "abcd"),
        ({"slice": "De Invoices"}, "ab"),
        ({"slice": ["medical", "de invoices"], "pages": 1}, "ac"),
        ({"tags": "long"}, "a"),
        ({"id": ["d"]}, "d"),
    ],
)
def test_only_limits_a_requirement_to_some_items(only, chosen):
    requirement = load({"kind": "json", "only": only})
    assert "".join(ITEMS.filter(requirement.applies(ITEMS))["id"]) == chosen
    wanted = [(name in "ad") if name in chosen else None for name in "abcd"]
    assert score([requirement], ITEMS)["r"].to_list() == wanted


@pytest.mark.parametrize(
    ("only", "message"),
    [
        ({"slise": "medical"}, 'no field "slise"; did you mean "Slice"'),
        ({"slice": ["de invoices", "medicle"]}, 'did you mean "medical"'),
        ({"slice": "medical", "pages": 2}, "no item has all"),
        ({"output": "x"}, 'no field "output"'),
    ],
)
def test_an_only_that_selects_nothing_is_an_error(only, message):
    with pytest.raises(BadInputError, match=rf"requirements\.r\.only: .*{message}"):
        load({"kind": "json", "only": only}).applies(ITEMS)


def test_a_run_that_lacks_the_selected_items_still_scores():
    requirement = load({"kind": "json", "only": {"slice": "medical"}})
    assert score([requirement], ITEMS.head(2))["r"].to_list() == [None, None]
    assert requirement.item_columns(ITEMS.columns) == ["fields.Slice"]


def test_requirements_with_different_scopes_stay_in_step_over_many_chunks():
    numbers = range(3_000)
    outputs = frame([json.dumps({"n": n}) if n % 7 else "no" for n in numbers])
    outputs = outputs.with_columns(pl.Series("fields.third", [str(n % 3) for n in numbers]))
    tables = {
        "parses": {"kind": "json", "only": {"third": 0}},
        "even": {"kind": "regex", "field": "n", "pattern": "[02468]$", "only": {"third": 1}},
    }
    scored = score(load_requirements(tables, folder=Path(), source="r.toml"), outputs)
    assert scored["parses"].to_list() == [n % 7 > 0 if n % 3 == 0 else None for n in numbers]
    even = [n % 7 > 0 and n % 2 == 0 if n % 3 == 1 else None for n in numbers]
    assert scored["even"].to_list() == even
    assert gc.isenabled()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_describes_and_pins_itself_and_takes_no_rows(kind, tmp_path):
    write(tmp_path, "s.json", {"type": "object"})
    write(tmp_path, "t.json", [{"name": "pay"}])
    write(tmp_path, "c.py", "def f(output, item): return True")
    values = {"text": "a", "pattern": "a", "max": 1, "tool": ["a", "b"]}
    values |= {"schema": "s.json", "tools": "t.json", "function": "c.py:f"}
    keys = {key: values[key] for key in BRANCHES[kind]["properties"] if key in values}
    requirement = load({"kind": kind, **keys}, tmp_path, trust=True)
    assert 0 < len(requirement.describe()) < 60
    pinned = json.loads(json.dumps(requirement.pinned))
    assert {k: v for k, v in pinned.items() if k != "digests"} == {"kind": kind, **keys}
    assert len(pinned.get("digests", ())) == len(requirement.files)
    nothing = frame([], expected=[], tool_calls=[])
    assert score([requirement], nothing).schema == {"r": pl.Boolean}
    assert diagnose(requirement, nothing) == []


def test_a_pin_leaves_out_defaults_and_order():
    spelled = {"text": ["b", "a"], "ignore_case": False, "only": {"slice": ["B", "a"]}}
    assert load({"kind": "contains", **spelled}).pinned == {
        "kind": "contains",
        "text": ["a", "b"],
        "only": {"slice": ["a", "b"]},
    }
    assert load({"kind": "count", "pattern": "a", "equals": 0}).pinned["equals"] == 0


def test_only_the_kinds_in_use_are_imported():
    program = (
        "import sys, pathlib; from requal_tui.requirements import load_requirements;"
        "load_requirements({'r': {'kind': 'json'}}, folder=pathlib.Path(), source='');"
        "sys.exit(' '.join(name for name in sys.modules if 'requirements.kinds.' in name))"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )
    assert ran.stderr.split() == ["requal_tui.requirements.kinds.subject"]
