from tests.review.reviews import lenient_runs
from tests.studies import check, compared, frozen, requal, runs, write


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


def test_a_drop_that_people_found_is_not_explained_by_the_judges_grades(tmp_path):
    old, new = lenient_runs(good=70, caught=9, missed=41, fixed=0)
    labels = [
        {"id": a["id"], "incumbent": "good" in a["output"], "candidate": "good" in b["output"]}
        for a, b in zip(old, new, strict=True)
    ]
    ran = compared(tmp_path, old, new, "--labels", write(tmp_path / "people.jsonl", labels))
    assert ran.json["answers"]["Why?"][0].startswith("People found 50 answers worse. Read q")


def test_a_limit_that_both_runs_break_is_not_called_a_change(tmp_path):
    study = frozen(tmp_path, *runs(de=(100, 0, 30, 70)), "[aggregate]\nmin_score = 0.9")
    answers = check(study).json["answers"]
    assert answers["What got worse?"] == ["Nothing got clearly worse."]
    assert answers["Why?"][0].startswith("It is past the limit at 65.0%")
    assert "got worse" not in answers["What now?"][0]
