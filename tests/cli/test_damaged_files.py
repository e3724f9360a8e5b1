"""Damage to a study's own files ends in a cause, never in a crash or a verdict."""

import shutil

import pytest

from requal_tui.ledger.chain import digest
from tests.studies import check, frozen, read, requal, runs, write


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    gate = "[aggregate]\nmax_regression = 0.1\n"
    folder = frozen(tmp_path_factory.mktemp("judged"), *runs(de=(200, 3, 3, 9)), gate)
    assert check(folder).code == 0
    return folder


@pytest.mark.parametrize(
    "damage",
    [
        lambda entries: entries.reverse(),
        lambda entries: entries.append(entries[0]),
        lambda entries: entries[0].pop("items"),
        lambda entries: entries[0].pop("time"),
        lambda entries: entries[0]["items"].update(key="not packed"),
        lambda entries: entries[0]["items"].update(count=7),
        lambda entries: entries[1].pop("kind"),
        lambda entries: entries[1].pop("look"),
        lambda entries: entries[1].update(kind="merge", slices=None),
        lambda entries: entries[1].update(model=["a"]),
        lambda entries: entries[1].update(marks={}),
        lambda entries: entries[1].update(criteria=True),
        lambda entries: entries[1]["marks"]["incumbent"].update(overall=False),
        lambda entries: entries[1]["marks"]["incumbent"].update(overall="a"),
    ],
)
def test_a_malformed_ledger_is_refused_though_its_digests_are_sound(judged, tmp_path, damage):
    shutil.copytree(judged, tmp_path, dirs_exist_ok=True)
    entries, chained = read(judged / "requal.ledger"), []
    damage(entries)
    for entry in entries:
        body = entry | {"previous": chained[-1]["digest"] if chained else None}
        del body["digest"]
        chained.append(body | {"digest": digest(body)})
    write(tmp_path / "requal.ledger", chained)
    ran = check(tmp_path)
    assert ran.code == 4
    assert "the ledger is broken" in ran.err


@pytest.mark.parametrize("value", ["!!float ", "!!bool 0.3", "!!int ", "!!omap [a: 1, a: 2]"])
def test_a_yaml_tag_that_misfits_its_value_is_bad_input(judged, tmp_path, value):
    shutil.copytree(judged, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("gate.*"))
    (tmp_path / "gate.yaml").write_text(f"looks: {value}\n")
    ran = requal("check", tmp_path)
    assert ran.code == 2
    assert "gate.yaml: not valid YAML" in ran.err


def test_a_study_says_where_an_option_on_reading_goes(tmp_path):
    old, new = runs(de=(30, 0, 0, 10))
    study = frozen(tmp_path, old, new + new, "[aggregate]\nmax_regression = 0.1")
    ran = requal("check", study)
    assert ran.code == 2 and "--repeats" in ran.err and "goes in requal.toml" in ran.err
    assert "requal.toml" not in requal("compare", study / "old.jsonl", study / "new.jsonl").err


def test_a_file_whose_name_looks_like_an_option_gets_no_such_advice(judged):
    ran = requal("check", judged, "--candidate", "no --column here.jsonl")
    assert ran.code == 2 and "--column" in ran.err and "goes in requal.toml" not in ran.err
