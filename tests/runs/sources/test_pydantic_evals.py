import pytest

from tests.runs.sources.fixtures import pydantic_case as case
from tests.runs.sources.saving import column, noted, read, save_document

RAISED = [{"name": "Judge", "error_message": "boom"}]
FAILURE = {"name": "z", "error_message": "ValueError: no", "error_stacktrace": "…"}


@pytest.fixture
def opened(tmp_path):
    def open_report(*cases, **more):
        return read(save_document(tmp_path / "r.json", {"name": "task", "cases": cases} | more))

    return open_report


def test_a_task_that_raised_is_an_error_row(opened):
    run = opened(case(), failures=[FAILURE], experiment_metadata={"model": "m1"})
    assert run.frame.select("id", "score", "error", "latency_ms", "model").rows() == [
        ("a", 1, None, 500, "m1"),
        ("z", None, "ValueError: no", None, "m1"),
    ]
    assert column(opened(failures=[FAILURE]), "error") == ["ValueError: no"]


def test_an_evaluator_that_raised_or_never_ran_is_no_pass(opened):
    run = opened(
        case("a", evaluator_failures=RAISED),
        case("b", {"right": False}, evaluator_failures=RAISED),
        case("c", {}),
        case("d"),
    )
    assert column(run, "score") == [None, 0, None, 1]
    assert noted(run, "(2 rows): an evaluator raised (Judge)") and noted(run, "(1 row): cases")


def test_scores_alone_cannot_hide_an_evaluator_that_raised(opened):
    run = opened(
        case("a", {}, {"near": 1.0}), case("b", {}, {"near": 1.0}, evaluator_failures=RAISED)
    )
    assert column(run, "checks.near") == [1, None]
    assert "score" not in run.frame.columns


def test_a_score_on_another_scale_stays_a_field(opened):
    run = opened(case(scores={"stars": 7, "near": 0.5}))
    assert set(run.checks) == {"right", "near"}
    assert column(run, "fields.scores.stars") == ["7"]
    assert "fields.scores.stars" in run.result_fields


def test_repeats_and_unnamed_cases(opened):
    run = opened(*(case(f"Case 1 [{n}/2]", source_case_name="Case 1") for n in (2, 1)))
    assert run.frame.select("id", "repeat").rows() == [("Case 1", 2), ("Case 1", 1)]
    assert column(opened(case("part [1/2]")), "id") == ["part [1/2]"]


def test_counts_under_two_names_are_not_summed(opened):
    metrics = {"input_tokens": 100, "cache_read_tokens": 60, "cache_read.input_tokens": 60}
    run = opened(case(metrics=metrics), case("b"))
    tokens = run.frame.select("input_tokens", "cached_tokens", "output_tokens").rows()
    assert tokens == [(100, 60, 0), (None, None, None)]


def test_every_row_carries_the_evaluators_versions(opened):
    versioned = case()
    versioned["assertions"]["right"]["evaluator_version"] = "v2"
    assert column(opened(versioned, failures=[FAILURE]), "validator_version") == ["Judge v2"] * 2


def test_an_evaluators_arguments_are_its_assertions(opened):
    def told(value, holds):
        entry = case(assertions={"right": holds})
        entry["assertions"]["right"]["source"]["arguments"] = [value]
        return column(opened(entry), "assertions")

    assert told("four", True) == told("four", False) != told("f", True)
