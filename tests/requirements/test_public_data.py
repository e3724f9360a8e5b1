import json

import polars as pl
import pytest

from tests.requirements.building import verdicts
from tests.shared_data import SHARED, needs_shared


@needs_shared
@pytest.mark.parametrize(
    ("data", "rule", "table"),
    [
        ("primes", "paper", {"kind": "equals_expected", "ignore_case": True}),
        ("primes", "last_word", {"kind": "equals_expected", "ignore_case": True}),
        ("code-fences", "no_code_fence", {"kind": "not_contains", "text": "```"}),
    ],
)
def test_published_outputs_give_the_reference_counts(data, rule, table):
    folder = SHARED / "data" / "public" / f"llmdrift-{data}"
    reference = json.loads((folder / "expected.json").read_text())
    rows = pl.read_csv(next(folder.glob("*.csv")), infer_schema=False)
    rule = reference["rules"][rule]
    table = table | ({"extract": rule["regex"]} if "regex" in rule else {})
    for pair, models in reference["pairs"].items():
        for side, model in models.items():
            run = rows.filter(model=model)
            found = verdicts(table, run["answer"], expected=run["ref_answer"])
            assert sum(found) == rule["results"][pair]["overall"][f"{side}_pass"]
