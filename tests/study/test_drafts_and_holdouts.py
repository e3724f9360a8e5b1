"""What `init` drafts and says, what is held out, and the bill under a mix."""

import tomllib

import pytest

from requal_tui.api.runs import settings_of
from requal_tui.config.settings import Settings
from requal_tui.errors import BadInputError
from requal_tui.study import suite
from requal_tui.study.scaffold import create_study
from requal_tui.study.study import Study
from tests.studies import check, frozen, judged, requal, runs, write


def initialised(folder, old, new, *options):
    files = write(folder / "old.jsonl", old), write(folder / "new.jsonl", new)
    ran = requal("init", folder / "s", "--incumbent", files[0], "--candidate", files[1], *options)
    assert ran.code == 0, ran.err
    requal("freeze", folder / "s", "--signer", "release-owner")
    return " ".join(ran.out.split()), tomllib.loads((folder / "s/gate.toml").read_text())


def test_the_draft_limits_the_median_and_can_be_monitored(tmp_path):
    old, new = runs(en=(900, 15, 15, 70))
    old = [row | {"latency_ms": 8000 if n % 10 == 0 else 400} for n, row in enumerate(old)]
    new = [row | {"latency_ms": 700} for row in new]
    _, gate = initialised(tmp_path, old, new, "--tolerate", "5")
    assert gate["latency"] == {"p50_ms_max": 500, "p95_ms_max": 10_000}
    assert gate["aggregate"]["rollback_below"] == 0.84  # Wilson's low end is 89.6%
    assert check(tmp_path / "s").verdicts["latency.p50_ms_max"] == "fail"
    for passes, code in ((920, 0), (700, 1)):
        live = write(tmp_path / "live.jsonl", [{"passed": n < passes} for n in range(1000)])
        assert requal("monitor", tmp_path / "s", "--live", live).code == code


def test_init_says_how_large_a_rise_in_a_watched_cost_can_pass(tmp_path):
    """Costs of 1 and 3 vary by half their mean, so a change has a standard error of 0.08."""
    old, new = (
        [row | {"cost": 1 + n % 2 * 2} for n, row in enumerate(run)]
        for run in runs(en=(90, 2, 2, 6))
    )
    said, gate = initialised(tmp_path, old, new, "--tolerate", "10")
    assert gate["cost"] == {"max_increase_per_request": 0.1, "alarm_only": True}
    rise = int(said.partition("% more cost")[0].split()[-1])
    assert rise == pytest.approx(10 + (2.24 + 0.84) * 8.7, abs=2)


def asked_four_times():
    ids = [(f"q{q}-{k}", f"What is {q} squared?") for q in range(100) for k in range(4)]
    return [
        [{"id": i, "input": asked, "model": m, "passed": True} for i, asked in ids] for m in "ab"
    ]


def test_ids_with_one_input_are_held_out_together(tmp_path):
    settings = 'retuned = "new.jsonl"\n[holdout]\nshare = 0.3\n'
    frozen(tmp_path, *asked_four_times(), "[aggregate]\nmax_regression = 0.3", settings, "[]")
    row = check(tmp_path, "--candidate", "retuned").row()
    assert (row["n"], row["units"]) == (4 * row["units"], pytest.approx(30, abs=12))


def test_a_held_out_item_that_a_visible_one_repeats_does_not_count(tmp_path):
    old, new = asked_four_times()
    for n, row in enumerate(old):
        row["split"] = "test" if n >= 360 or n % 4 == 0 else "train"
    settings = 'retuned = "new.jsonl"\n[holdout]\nsplit = "test"\n'
    frozen(tmp_path, old, new, "[aggregate]\nmax_regression = 0.3", settings, "[]")
    assert check(tmp_path, "--candidate", "retuned").row()["n"] == 40


@pytest.mark.parametrize(("legal", "code"), [((90, 2, 2, 6), 0), ((0, 92, 0, 8), 3)])
def test_a_holdout_does_not_hide_a_harm_on_the_other_items(tmp_path, legal, code):
    old, new = runs(en=(1450, 10, 10, 130), legal=legal)
    for n, row in enumerate(old):
        row["split"] = "test" if row["lang"] == "en" and n % 2 else "train"
    settings = 'retuned = "new.jsonl"\n[holdout]\nsplit = "test"\n'
    frozen(tmp_path, old, new, "[aggregate]\nmax_regression = 0.1", settings)
    ran = check(tmp_path, "--candidate", "retuned")
    assert (ran.code, "a drop in legal" in str(ran.json["criteria"])) == (code, bool(code))


def test_a_requirement_that_fell_only_under_the_mix_is_a_harm(tmp_path):
    old, new = runs(en=(1800, 5, 5, 190), de=(180, 1, 1, 18))
    for rows, unsafe in ((old, range(0, 30)), (new, range(2000, 2012))):
        for n, row in enumerate(rows):
            row["checks"] = {"safe": n not in unsafe}
    gate = '[aggregate]\nmax_regression = 0.1\nmix = "live"'
    ran = judged(tmp_path, old, new, gate, "[mixes.live.lang]\nen = 1\nde = 9\n", by="[]")
    assert (ran.code, ran.verdicts["uncovered"]) == (3, "inconclusive")
    assert "safe fell" in str(ran.json["answers"])


def test_the_bill_is_weighted_by_the_gates_mix(tmp_path):
    old, new = runs(en=(90, 2, 2, 6), de=(90, 2, 2, 6))
    old = [row | {"cost": 0.01} for row in old]
    new = [row | {"cost": 0.05 if row["lang"] == "de" else 0.01} for row in new]
    settings = "[mixes.live.lang]\nen = 9\nde = 1\n[traffic]\nrequests_per_day = 1000\n"
    ran = judged(tmp_path, old, new, '[aggregate]\nmax_regression = 0.1\nmix = "live"', settings)
    assert ran.measure("cost")["per_day"]["value"] == pytest.approx(100 * 0.04)


def test_a_new_study_holds_out_the_share_that_it_is_given(tmp_path):
    (tmp_path / "old.csv").write_text(
        "id,passed\n" + "".join(f"q{i},{i % 2}\n" for i in range(1000))
    )
    settings = Settings({"incumbent": "old.csv"}, tmp_path)
    with pytest.raises(BadInputError, match="between 0 and 1"):
        create_study(tmp_path / "study", settings, holdout=30)
    held = create_study(tmp_path / "study", settings, holdout=0.3).baseline().holdout.sum()
    assert 250 < held < 350  # over three standard deviations each way


def test_a_new_study_does_not_read_its_incumbent_again(tmp_path, monkeypatch):
    old, new = runs(en=(40, 2, 2, 6))
    write(tmp_path / "old.jsonl", old), write(tmp_path / "new.jsonl", new)
    settings = settings_of(tmp_path / "old.jsonl", tmp_path / "new.jsonl", {})
    read, read_run = [], suite.read_run
    monkeypatch.setattr(suite, "read_run", lambda *a, **k: read.append(a[0]) or read_run(*a, **k))
    study = create_study(tmp_path / "study", settings)
    assert study.baseline().incumbent.run.source == "../old.jsonl"
    study.freeze("release-owner")
    assert len(read) == 1
    assert Study(study.folder).changes() == []
