"""Slices, repeats, clusters, fractional scores and mixes."""

import pytest
from pytest import approx

from tests.studies import compared, judged, runs

GATE = "[aggregate]\nmax_regression = 0.02\n"


def slices(ran):
    return [(row["slice"], row["n"]) for row in ran.json["rows"][1:]]


def with_field(name, values):
    return [{"id": f"i{i}", name: value, "passed": True} for i, value in enumerate(values)]


def test_case_and_spaces_make_no_second_slice_and_blanks_make_one(tmp_path):
    rows = with_field("lang", ["de", "de", " DE", "en", None, ""])
    ran = compared(tmp_path, rows, rows, "--by", "lang")
    assert slices(ran) == [({"lang": "(none)"}, 2), ({"lang": "de"}, 3), ({"lang": "en"}, 1)]
    assert any("one slice" in note for note in ran.json["notes"])


@pytest.mark.parametrize(
    ("values", "by", "expected"),
    [
        ([["a", "b"], ["A"], ["a", "a"], []], "x", {"(none)": 1, "a": 3, "b": 1}),
        (["a, b", "a", "b|c", None], "x[]", {"(none)": 1, "a": 2, "b": 2, "c": 1}),
        (["de-1", "de-2", "en-1", "?"], r"x~^(\w+)-", {"(none)": 1, "de": 2, "en": 1}),
        ([5, 10, 99.5, 100, None], "x:10,100", {"(none)": 1, "<10": 1, "10-100": 2, "100+": 1}),
    ],
)
def test_an_axis_can_be_tags_a_pattern_or_bands(tmp_path, values, by, expected):
    rows = with_field("x", values)
    found = slices(compared(tmp_path, rows, rows, "--by", by))
    assert {piece["x"]: n for piece, n in found} == expected


def test_crossed_axes_name_both_fields(tmp_path):
    old, new = runs(en=(2, 2, 0, 0), de=(4, 0, 0, 0))
    old = [row | {"tenant": "ab"[i % 4 // 2]} for i, row in enumerate(old)]
    assert compared(tmp_path, old, new, "--by", "lang*tenant").cells(lang="en", tenant="b") == [
        0,
        2,
        0,
        0,
    ]


def test_picked_axes_have_few_values_and_are_not_results(tmp_path):
    old, new = runs(en=(10, 0, 0, 0), de=(10, 0, 0, 0))
    extra = [{"note": f"n{i}", "finish_reason": "ab"[i % 2], "seed": 1} for i in range(20)]
    old = [row | more for row, more in zip(old, extra, strict=True)]
    assert compared(tmp_path, old, new).json["by"] == ["lang"]


def test_an_unknown_axis_suggests_the_nearest(tmp_path):
    assert 'did you mean "lang"' in compared(tmp_path, *runs(en=(2, 0, 0, 0)), "--by", "lnag").err


def test_too_many_slices_are_refused(tmp_path):
    rows = with_field("x", range(10_001))
    ran = compared(tmp_path, rows, rows, "--by", "x")
    assert ran.code == 2
    assert "limit of 10,000" in ran.err


def test_identical_repeats_narrow_no_interval(tmp_path):
    old, new = (
        [
            row | {"latency_ms": 100 + 7 * i % 50, "cost": 1 + i * k % 3}
            for i, row in enumerate(rows)
        ]
        for k, rows in enumerate(runs(en=(30, 8, 3, 4), de=(20, 1, 2, 1)), 1)
    )
    once = compared(tmp_path, old, new).json
    five = compared(tmp_path, old * 5, new * 5, "--repeats").json
    assert five["rows"] == once["rows"]
    for before, after in zip(once["operational"], five["operational"], strict=True):
        assert after["candidate"]["value"] == approx(before["candidate"]["value"])
        assert after["candidate"]["low"] in (None, approx(before["candidate"]["low"]))


def test_repeats_average_into_their_item(tmp_path):
    old = [{"id": f"i{i}", "repeat": r, "passed": r == 0} for i in range(10) for r in (0, 1)]
    score = compared(tmp_path, old, old).row()["incumbent"]
    assert (score["n"], score["rate"], score["low"], score["high"]) == approx(
        (10, 0.5, 0.3612, 0.6388), abs=5e-5
    )


def test_clusters_are_the_units(tmp_path):
    rows = [{"id": f"i{i}", "cluster": f"c{i // 5}", "passed": True} for i in range(100)]
    row = compared(tmp_path, rows, rows).row()
    assert (row["n"], row["units"], row["mcnemar_p"]) == (100, 20, None)
    assert row["delta"]["high"] == approx(0.1611, abs=5e-5)


def test_a_mix_weights_the_aggregate_back(tmp_path):
    mix = "[mixes.live.lang]\nEN = 900\nde = 100\n[mixes.german.lang]\nde = 1"
    ran = judged(tmp_path, *runs(en=(90, 0, 10, 0), de=(70, 30, 0, 0)), GATE + 'mix = "live"', mix)
    live, german = ran.json["weighted"]
    assert ran.row()["delta"]["value"] == approx(-0.1)
    assert live["delta"]["value"] == approx(0.9 * 0.1 - 0.1 * 0.3)
    assert german["delta"] == approx(ran.row(lang="de")["delta"])
    assert ran.criterion("aggregate.max_regression")["value"] == approx(0.06)


def test_a_mix_on_two_axes_meets_both(tmp_path):
    old, new = runs(en=(30, 10, 0, 0), de=(10, 30, 0, 0))
    old = [
        row | {"tier": "paid" if after["passed"] else "free"}
        for row, after in zip(old, new, strict=True)
    ]
    mix = "[mixes.live]\nlang = { en = 0.8, de = 0.2 }\ntier = { paid = 0.35, free = 0.65 }"
    assert judged(tmp_path, old, new, GATE, mix).json["weighted"][0]["candidate"]["rate"] == approx(
        0.35, abs=1e-5
    )


def test_a_mix_with_weight_on_an_empty_slice_is_inconclusive(tmp_path):
    mix = "[mixes.live.lang]\nen = 0.99\nfr = 0.01"
    ran = judged(tmp_path, *runs(en=(400, 0, 40, 0)), GATE + 'mix = "live"', mix)
    assert ran.code == 3
    assert "fr" in ran.criterion("aggregate.max_regression")["reason"]


def test_an_accent_written_as_two_characters_is_the_same_id_and_slice(tmp_path):
    composed, split = "Z\u00fcrich", "Zu\u0308rich"
    old = [{"id": f"{composed}{i}", "city": (composed, split)[i], "passed": True} for i in (0, 1)]
    new = [{"id": f"{split}{i}", "passed": False} for i in (0, 1)]
    assert [n for _, n in slices(compared(tmp_path, old, new, "--by", "city"))] == [2]
