import re
import tomllib
from pathlib import Path

import jsonschema

from requal_tui.requirements import load_requirements
from requal_tui.requirements.requirement import KINDS
from tests.requirements.building import frame, score, write
from tests.requirements.test_loading import CONFIG

PAGE = (Path(__file__).parents[2] / "docs/reference/requirements.md").read_text(encoding="utf-8")


def first_block(language):
    return re.search(rf"(?s)\n```{language}\n(.*?)\n```", PAGE)[1]


def test_the_page_lists_every_kind():
    assert [kind for kind in KINDS if f"\n| `{kind}` |" not in PAGE] == []


def test_the_examples_load_and_score(tmp_path):
    tables = tomllib.loads(first_block("toml"))["requirements"]
    tables["signed"] = {"kind": "python", "function": "checks.py:signed"}
    jsonschema.validate(tables, CONFIG)
    write(tmp_path, "order.schema.json", {"required": ["total"]})
    write(tmp_path, "checks.py", first_block("python"))
    requirements = load_requirements(tables, folder=tmp_path, source="requal.toml", trust=True)
    outputs = ['{"placed": "2026-11-03", "note": "Paid", "total": 5}', "Sorry"]
    fields = {"fields.language": ["de", "fr"], "fields.team": ["}", "}"]}
    scored = score(requirements, frame(outputs, expected=["5", "5"], **fields))
    assert scored.rows() == [(True,) * len(tables), (False,) * len(tables)]
