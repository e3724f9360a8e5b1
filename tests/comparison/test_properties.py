import csv
import json

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.studies import compared, judged, requal

SCORES = st.sampled_from([0, 1, 1, 1]) | st.sampled_from([0, 0.25, 0.5, 1])
ITEMS = st.lists(
    st.tuples(st.sampled_from(["de", "en", None]), SCORES, SCORES), min_size=1, max_size=40
)
few = settings(max_examples=10)


def two_runs(items):
    return [
        [
            {"id": f"i{i}", "lang": item[0], "model": f"m{side}", "score": item[side]}
            for i, item in enumerate(items)
        ]
        for side in (1, 2)
    ]


@few
@given(ITEMS)
def test_swapping_the_runs_mirrors_every_row(tmp_path_factory, items):
    folder, (old, new) = tmp_path_factory.mktemp("swap"), two_runs(items)
    forth = compared(folder, old, new, "--by", "lang").json["rows"]
    back = compared(folder, new, old, "--by", "lang").json["rows"]
    opposite = {"regression": "improvement", "improvement": "regression"}
    for one, other in zip(forth, back, strict=True):
        assert one["incumbent"] == approx(other["candidate"])
        assert one["delta"]["low"] == approx(-other["delta"]["high"], abs=1e-9)
        assert one["pairs"]["regressed"] == other["pairs"]["fixed"]
        assert one["adjusted_p"] == approx(other["adjusted_p"])
        assert one["finding"] == opposite.get(other["finding"], "inconclusive")


@few
@given(ITEMS)
def test_slices_add_up_to_the_whole(tmp_path_factory, items):
    whole, *parts = compared(tmp_path_factory.mktemp("sum"), *two_runs(items), "--by", "lang").json[
        "rows"
    ]
    change = sum(new - old for _, old, new in items) / len(items)
    assert sum(part["n"] for part in parts) == whole["n"] == len(items)
    assert sum(part["contribution"] for part in parts) == approx(change, abs=1e-12)
    assert {cell: sum(part["pairs"][cell] for part in parts) for cell in whole["pairs"]} == whole[
        "pairs"
    ]


def save(path, rows):
    if path.suffix == ".json":
        path.write_text(json.dumps({"results": rows}))
    elif path.suffix == ".parquet":
        pl.DataFrame(rows, schema_overrides={"score": pl.Float64, "lang": pl.String}).write_parquet(
            path
        )
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
    return path


@few
@given(ITEMS, st.randoms(), st.permutations(["json", "csv", "tsv", "parquet"]))
def test_row_order_and_file_format_change_nothing(tmp_path_factory, items, random, suffixes):
    folder, both = tmp_path_factory.mktemp("format"), two_runs([("de", 1, 1), *items])
    shuffled = [random.sample(rows, len(rows)) for rows in both]
    files = [save(folder / f"run.{s}", rows) for s, rows in zip(suffixes, shuffled, strict=False)]
    ran = requal("compare", *files, "--by", "lang", "--format", "json")
    assert ran.json["rows"] == compared(folder, *both, "--by", "lang").json["rows"]


@few
@given(ITEMS, st.floats(0, 0.5), st.floats(0, 0.45), st.booleans())
def test_loosening_a_limit_never_makes_a_verdict_worse(tmp_path_factory, items, margin, slack, gap):
    old, new = two_runs([("de", 1, 1), *items] * 4)

    def standing(limit):
        gate = (
            f"[aggregate]\nmin_score = {1 - limit}\n[per_slice.default]\nmax_regression = {limit}"
        )
        ran = judged(tmp_path_factory.mktemp("loose"), old, new[gap:], gate)
        return ["fail", "inconclusive", "pass"].index(ran.json["verdict"])

    assert standing(margin + slack) >= standing(margin)
