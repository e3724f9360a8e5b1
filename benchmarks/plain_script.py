"""What one would write without requal: counts and McNemar's p, by slice and requirement.

Usage: python plain_script.py OLD NEW [SCHEMA]. With no schema it takes the recorded results.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from statsmodels.stats.contingency_tables import mcnemar

HEADING = re.compile(r"(?m)^## ")
DATE = re.compile(r"^\d{4}-\d{2}-\d{2}$")


def parsed(output: str) -> Any:
    try:
        return json.loads(output)
    except ValueError:
        return None


def field(document: Any, name: str) -> str:
    value = document.get(name) if isinstance(document, dict) else None
    return value if isinstance(value, str) else ""


def scored(run: Any, schema: Path) -> Any:
    from jsonschema import Draft202012Validator

    validator = Draft202012Validator(json.loads(schema.read_text()))
    documents = [parsed(output) for output in run["output"]]
    results = pd.DataFrame(
        {
            "parses": [d is not None for d in documents],
            "schema": [d is not None and validator.is_valid(d) for d in documents],
            "no_preamble": run["output"].str.lstrip().str.startswith("{"),
            "no_fence": ~run["output"].str.contains("```", regex=False),
            "heading_count": [len(HEADING.findall(field(d, "body"))) == 3 for d in documents],
            "date_format": [bool(DATE.search(field(d, "date"))) for d in documents],
        }
    )
    return results.assign(overall=results.all(axis=1))


def results_of(path: str, schema: str | None) -> Any:
    run = pd.read_json(path, lines=True)
    if schema:
        results = scored(run, Path(schema))
    else:
        results = pd.DataFrame(run["checks"].tolist()).assign(overall=run["passed"])
    return results.assign(id=run["id"], slice=run["slice"])


def main(old_path: str, new_path: str, schema: str | None = None) -> None:
    old, new = results_of(old_path, schema), results_of(new_path, schema)
    pairs = old.merge(new, on=["id", "slice"], suffixes=("_old", "_new"))
    for name, group in [("all", pairs), *pairs.groupby("slice")]:
        for requirement in old.columns.drop(["id", "slice"]):
            before, after = group[f"{requirement}_old"], group[f"{requirement}_new"]
            table = [[(a & b).sum() for b in (after, ~after)] for a in (before, ~before)]
            print(name, requirement, *table[0], *table[1], mcnemar(table, exact=True).pvalue)


if __name__ == "__main__":
    main(*sys.argv[1:])
