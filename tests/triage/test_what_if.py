import polars as pl
import pytest

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.triage.what_if import WhatIf, mixable_axes
from tests.reference_values import VECTORS
from tests.screens.driving import judged
from tests.triage.planted import compared, runs

DE = 0


@pytest.fixture(scope="module")
def invoices():
    return WhatIf(judged().result.comparison, "slice")


def ends(delta):
    return delta.value, delta.low, delta.high


def test_doubling_de_invoices_turns_the_gain_of_2_9_into_0_9(invoices):
    assert invoices.slices[DE].name == "de_invoices"
    assert str(invoices.at(invoices.start)) == "+2.9 points (95% CI +1.5 to +4.3, n=2400)"
    doubled = invoices.at(invoices.typed(invoices.start, DE, "x2"))
    assert doubled.delta.value == pytest.approx((69 - 46) / 2640)
    assert doubled.parts[DE].contribution == pytest.approx(-92 / 2640)


def test_the_reference_mixes_give_the_reference_changes(invoices):
    vectors = [vector for vector in VECTORS if vector["method"] == "mix_change"]
    assert vectors
    for vector in vectors:
        by_change = sorted(zip(*vector["inputs"].values(), strict=True))
        total = invoices.at([share for _, share in by_change]).delta.value
        assert total == pytest.approx(vector["expected"], abs=vector["tolerance"])


@pytest.mark.parametrize("share", [0, 0.1, 0.7, 1])
def test_the_total_is_zero_at_the_share_where_it_flips(invoices, share):
    shares = invoices.with_share(invoices.start, DE, share)
    flip = invoices.at(shares).parts[DE].flips_at
    rest, de = 115 / 2160, -46 / 240
    assert flip == pytest.approx(rest / (rest - de))
    assert invoices.at(invoices.with_share(shares, DE, flip)).delta.value == pytest.approx(0)


def test_a_slice_that_moved_with_the_rest_or_not_at_all_cannot_flip_the_total(invoices):
    flips = {part.slice.name: part.flips_at for part in invoices.at(invoices.start).parts}
    assert flips["medical"] is flips["en_invoices"] is None


@pytest.mark.parametrize(
    ("typed", "share"),
    [
        ("20", 0.2),
        (" 20 %", 0.2),
        ("0,2", 0.2),
        ("0,5%", 0.005),
        ("x2", 2 / 11),
        ("2X", 2 / 11),
        ("0", 0),
    ],
)
def test_a_share_is_read_as_people_type_it(invoices, typed, share):
    assert invoices.typed(invoices.start, DE, typed)[DE] == pytest.approx(share)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "needs a number"),
        ("101", "more than 100%"),
        ("-1", "without the minus"),
        *((typed, "not a number") for typed in ("nan", "x2%", "x" + "9" * 400)),
    ],
)
def test_an_impossible_share_is_refused(invoices, typed, cause):
    with pytest.raises(BadInputError, match=cause):
        invoices.typed(invoices.start, DE, typed)


@pytest.mark.parametrize("kind", ["plain", "clustered", "fractional", "unpaired"])
def test_a_scenario_agrees_with_the_same_mix_weighted_item_by_item(tmp_path, kind):
    pair = runs(2, n=600, drop=0.5)
    number = pl.int_range(pl.len())
    if kind == "clustered":
        pair = [run.with_columns(cluster=number // 5) for run in pair]
    if kind == "fractional":
        score = pl.col("passed") * (1 + number % 4) / 4
        pair = [run.with_columns(score=score).drop("passed") for run in pair]
    shares = {"de": 6, "en": 1, "fr": 3, "ja": 0}
    mixes = {"live": {"language": shares}}
    reading = Reading(unpaired=kind == "unpaired")
    comparison = compared(tmp_path, *pair, by=("language", "tier"), mixes=mixes, reading=reading)
    expected = pytest.approx(ends(comparison.weighted[0].delta))

    moved = WhatIf(comparison, "language")
    assert ends(moved.at([shares[piece.name] for piece in moved.slices]).delta) == expected
    named = WhatIf(comparison, "language", mix="live")
    assert ends(named.at(named.start).delta) == expected
    assert len(named.slices) == 4, "a slice with no share can be given one"
    across = WhatIf(comparison, "tier", mix="live")
    assert ends(across.at(across.start).delta) == expected


def test_overlapping_slices_cannot_be_mixed(tmp_path):
    pair = [run.with_columns(tags=pl.concat_list("tier", "channel")) for run in runs(0, n=100)]
    comparison = compared(tmp_path, *pair, by=("tags", "language"))
    assert mixable_axes(comparison) == ("language",)
