from tests.studies import frozen, requal, runs, write


def test_no_claim_is_made_about_failures_that_are_held_out(tmp_path):
    old, new = runs(de=(200, 200, 0, 0))
    study = frozen(
        tmp_path, old, new, "[aggregate]\nmax_regression = 0.05", "[holdout]\nshare = 0.5"
    )
    settings = study / "requal.toml"
    write(study / "retuned.jsonl", [row | {"output": "again"} for row in new])
    settings.write_text(settings.read_text().replace("[runs]", '[runs]\nretuned = "retuned.jsonl"'))
    assert "held out, so they" not in requal("check", study).out
    ran = requal("check", study, "--candidate", "retuned")
    assert "The items are held out, so they were not read." in ran.out, ran.err
