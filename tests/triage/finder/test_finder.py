import json

import numpy as np
import polars as pl
import pytest

from requal_tui.cli import main
from requal_tui.config.reading import Reading
from requal_tui.config.settings import Holdout
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.sample_runs import copy_sample
from requal_tui.triage import finder
from requal_tui.triage.finder import search
from tests.shared_data import SHARED, needs_shared
from tests.triage.planted import compared, runs, saved

PLANTED = {"channel": "fax", "language": "de"}
IS_PLANTED = (pl.col("language") == "de") & (pl.col("channel") == "fax")


def slices(found):
    return [dict(lead.row.slice.parts) for lead in found.leads]


def both(pair, *columns, **named):
    return [run.with_columns(*columns, **named) for run in pair]


@pytest.mark.slow
def test_a_drop_planted_in_an_intersection_is_the_first_lead(tmp_path):
    firsts = [slices(search(compared(tmp_path, *runs(s, drop=0.2))))[:1] for s in range(20)]
    assert firsts.count([PLANTED]) >= 18


@pytest.mark.slow
def test_equal_models_seldom_give_a_lead(tmp_path):
    found = [search(compared(tmp_path, *runs(seed, n=1500), by=())) for seed in range(40)]
    assert all(each.candidates > 100 for each in found)
    assert sum(bool(each.leads) for each in found) <= 2


def test_a_lead_has_its_own_items_and_counts_and_folds_its_parents(tmp_path):
    old, new = runs(0, drop=0.5)
    comparison = compared(tmp_path, old, new)
    (lead,) = search(comparison).leads
    inside = old.with_columns(new=new["passed"]).filter(IS_PLANTED)
    assert set(comparison.baseline.items["id"].gather(lead.items)) == set(inside["id"])
    assert lead.row.n == inside.height
    assert lead.row.share == pytest.approx(inside.height / old.height)
    assert lead.row.delta.value == pytest.approx(inside["new"].mean() - inside["passed"].mean())
    assert {"language=de", "channel=fax"} <= {piece.name for piece in lead.folded}
    assert lead.explained_by is None, "de and fax fell only because of it"


def test_a_drop_that_a_declared_slice_shows_is_marked(tmp_path):
    pair = runs(1, drop=0.3, where=(pl.col("language") == "ja") | IS_PLANTED)
    found = search(compared(tmp_path, *pair, by=("language",)))
    standings = {lead.row.slice.name: lead.standing for lead in found.leads}
    assert standings == {"language=ja": "shown by ja", "channel=fax,language=de": "hidden"}


@pytest.mark.parametrize("clustered", [False, True])
def test_row_order_changes_nothing_and_the_seed_only_the_draws(tmp_path, clustered):
    pair = runs(3, n=3000, drop=0.16)
    if clustered:
        number = pl.int_range(pl.len())
        pair = both(pair, cluster=pl.when(number % 3 > 0).then((number // 6).cast(pl.String)))
    shuffled = [run.sample(fraction=1, shuffle=True, seed=i) for i, run in enumerate(pair)]

    def p_values(pair, seed):
        found = search(compared(tmp_path, *pair), seed=seed)
        return [(lead.row.slice, lead.p_value, lead.folded) for lead in found.leads]

    first = p_values(pair, 0)
    assert first[0][1] > 0.001
    assert first == p_values(shuffled, 0)
    assert any(first != p_values(pair, seed) for seed in (1, 2, 3))


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pl.when(IS_PLANTED).then(["b", "rare"]).otherwise(["a", "b"]).alias("x"), {"x": "rare"}),
        (pl.when(~IS_PLANTED).then(pl.lit("known")).alias("x"), {"x": "(none)"}),
        (pl.when(IS_PLANTED).then(7).otherwise(pl.int_range(2000) % 40 + 8).alias("x"), {"x": "7"}),
        (pl.when(IS_PLANTED).then(pl.lit("no")).otherwise(pl.lit("yes")).alias("expected"),
         {"expected": "no"}),
    ],
)  # fmt: skip
def test_tags_gaps_codes_and_labels_are_searched(tmp_path, column, expected):
    pair = both(runs(0, n=2000, drop=0.6), column)
    pair = [run.drop("language", "channel", "tier", "tenant", "pages") for run in pair]
    assert slices(search(compared(tmp_path, *pair)))[0] == expected


def test_numbers_and_input_length_are_searched_in_bands(tmp_path):
    long = pl.int_range(pl.len()) % 1000 >= 900
    pair = runs(0, n=2000, drop=0.5, where=long)
    inputs = pl.Series(["x" * (i % 1000) + "." for i in range(2000)])
    assert slices(search(compared(tmp_path, *both(pair, input=inputs))))[0] == {
        "input_length": "900+"
    }
    sizes = both(pair, size=pl.int_range(pl.len()) % 1000 / 100)
    assert slices(search(compared(tmp_path, *sizes)))[0] == {"size": "9+"}


@pytest.mark.parametrize("name", ["finish_reason", "mood"])
def test_a_field_that_follows_the_result_gives_no_lead(tmp_path, name):
    mood = pl.when("passed").then(pl.lit("fine")).otherwise(pl.lit("poor")).alias(name)
    found = search(compared(tmp_path, *both(runs(0), mood)))
    assert not found.leads
    assert name not in found.fields
    assert f"Left out as results, not facts about an item: {name}." in found.notes


def test_a_field_of_the_candidates_alone_is_not_searched(tmp_path):
    old, new = runs(0, n=1000)
    found = search(compared(tmp_path, old, new.with_columns(kind=pl.col("passed").cast(pl.String))))
    assert found.fields == ["channel", "language", "pages", "tenant", "tier"]


@pytest.mark.parametrize(("size", "clusters", "leads"), [(29, 29, 0), (30, 30, 1), (90, 29, 0)])
def test_a_slice_needs_thirty_units(tmp_path, size, clusters, leads):
    number = np.arange(600)
    items = pl.DataFrame(
        {
            "id": [f"i{i}" for i in number],
            "kind": np.where(number < size, "odd", "usual"),
            "cluster": np.where(number < size, number % clusters, number),
        }
    )
    pair = items.with_columns(passed=True), items.with_columns(passed=pl.col("kind") == "usual")
    assert slices(search(compared(tmp_path, *pair))) == [{"kind": "odd"}] * leads


def test_one_cluster_that_collapses_is_one_piece_of_evidence(tmp_path):
    items = runs(0, n=2000)[0].with_columns(cluster=pl.int_range(2000) // 40, passed=True)
    pair = [items, items.with_columns(passed=pl.col("cluster") != 7)]
    assert not search(compared(tmp_path, *pair)).leads
    assert search(compared(tmp_path, *(run.drop("cluster") for run in pair))).leads


def test_held_out_items_take_no_part_until_revealed(tmp_path):
    split = pl.when(IS_PLANTED).then(pl.lit("holdout")).otherwise(pl.lit("tune"))
    pair = both(runs(0, drop=0.5), split=split)
    comparison = compared(tmp_path, *pair, holdout=Holdout())
    found = search(comparison)
    assert (found.leads, found.held_back) == ([], pair[0].filter(IS_PLANTED).height)
    assert search(replace(comparison, baseline=replace(comparison.baseline, revealed=True))).leads
    alone = search(replace(comparison, baseline=replace(comparison.baseline, on_holdout=True)))
    assert (alone.n, alone.candidates) == (0, 0)


def test_the_cap_says_what_it_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(finder, "MAX_CANDIDATES", 25)
    found = search(compared(tmp_path, *(run.drop("pages") for run in runs(0))))
    assert found.candidates == 4 + 5 + 3 + 8
    assert "stops at 25 slices" in found.notes[0]
    assert "Not searched: language × tier, channel × tier" in found.notes[0]


def test_runs_with_no_fields_or_no_changes_have_no_leads(tmp_path):
    old, new = runs(0, n=300)
    bare = search(compared(tmp_path, old["id", "passed"], new["id", "passed"]))
    assert bare.headline.startswith("Nothing to search")
    assert search(compared(tmp_path, old, old)).headline.startswith("No lead")


def test_unpaired_runs_are_refused(tmp_path):
    with pytest.raises(BadInputError, match="unpaired"):
        search(compared(tmp_path, *runs(0, n=100), reading=Reading(unpaired=True)))


def test_the_command_prints_leads_with_their_caveat(tmp_path, capsys):
    paths = list(saved(tmp_path, *runs(0, drop=0.3)).values())
    assert main(["find", *paths, "--format", "json", "--seed", "4"]) == 0
    lead = json.loads(capsys.readouterr().out)["leads"][0]
    assert lead["slice"] == PLANTED
    assert lead["delta"]["low"] < -0.3 < lead["delta"]["high"] < 0
    assert main(["find", *paths]) == 0
    printed = capsys.readouterr().out
    assert all(s in printed for s in ("channel=fax,language=de", "overstated", "never change"))
    assert main(["find", *paths, "--requirement", "overal"]) == 2
    assert 'did you mean "overall"' in capsys.readouterr().err


def test_a_study_is_searched_only_once_it_is_judged(tmp_path, capsys):
    study = copy_sample("formatting", tmp_path)
    assert main(["find", str(study)]) == 4
    main(["freeze", str(study), "--signer", "release-owner"])
    assert main(["find", str(study)]) == 4
    assert "no candidate has been judged" in capsys.readouterr().err
    main(["check", str(study)])
    ledger = (study / "requal.ledger").read_bytes()
    assert main(["find", str(study)]) == 0
    assert (study / "requal.ledger").read_bytes() == ledger


@needs_shared
@pytest.mark.parametrize("options", [[], ["--column", "cluster=pair_id"]])
def test_epoch_bench_gives_no_lead(capsys, options):
    folder = SHARED / "data" / "public" / "epoch-bench"
    paths = [str(folder / name) for name in ("gpt-4o.json", "gpt-4.1.json")]
    assert main(["find", *paths, *options, "--format", "json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["leads"] == []
    assert {"question_type", "variant"} <= set(found["fields"])


def test_a_private_expected_answer_names_no_lead(tmp_path):
    who = pl.when(IS_PLANTED).then(pl.lit("ada@example.org")).otherwise(pl.lit("li@example.org"))
    pair = [
        run.drop("language", "channel") for run in both(runs(0, n=2000, drop=0.6), expected=who)
    ]
    found = search(compared(tmp_path, *pair))
    assert "expected" not in found.fields
    assert "Left out as private, unless --by names them: expected." in found.notes
