"""What an Inspect task declares about its scores, its samples and its logs."""

import pytest

from requal_tui.config.reading import Reading
from requal_tui.runs.load import read_run
from requal_tui.runs.roles.hints import unsettled, why_unscored
from tests.runs.sources.fixtures import MODEL
from tests.runs.sources.fixtures import inspect_header as header
from tests.runs.sources.fixtures import inspect_sample as sample
from tests.runs.sources.saving import column, fates, read, save_document


@pytest.fixture
def opened(tmp_path):
    def open_log(samples, reductions=None, **spec):
        log = header(**spec) | {"samples": samples, "reductions": reductions}
        return read(save_document(tmp_path / "log.json", log))

    return open_log


def test_epochs_are_reduced_as_the_task_says(opened):
    epochs = [sample(value=v, epoch=n) for n, v in enumerate(["I", "C", float("nan")], 1)]
    reductions = [
        {"scorer": "match", "reducer": name, "samples": [{"sample_id": "a", "value": value}]}
        for name, value in (("max", "C"), ("mean", 0.5))
    ]
    best, mean = (
        opened(epochs, reductions, config={"epochs": 3, "epochs_reducer": names})
        for names in (["max", "mean"], ["mean", "max"])
    )
    assert (column(best, "score"), "reducer" in fates(best)) == ([1, 1, None], True)
    assert (column(mean, "score"), "reducer" in fates(mean)) == ([0, 1, None], False)
    assert column(best, "assertions") != column(mean, "assertions")
    unreduced = opened(epochs, config={"epochs": 3, "epochs_reducer": ["max"]})
    assert fates(unreduced) == {"reducer": "blocks"}


def test_a_metrics_cluster_is_the_runs_and_no_axis(opened):
    metrics = {"*": [{"name": "inspect_ai/stderr", "options": {"cluster": "topic"}}]}
    run = opened([sample("a"), sample("b")], scorers=[{"name": "match", "metrics": metrics}])
    assert column(run, "cluster") == ["adding", "adding"]
    assert "fields.metadata.topic" in run.result_fields


def test_a_role_played_by_the_same_model_is_not_its_usage(opened):
    usage = {"input_tokens": 3, "total_tokens": 3}
    own = {"event": "model", "model": MODEL, "output": {"time": 1.0}}
    user = own | {"role": "user", "output": {"time": 5.0, "usage": usage}}
    run = opened([sample(events=[user, own])])
    assert run.frame.select("latency_ms", "input_tokens").row(0) == (1000, 2)
    bare = opened([sample(role_usage={"user": usage})], model_roles={"user": {"model": MODEL}})
    assert column(bare, "input_tokens") == [2]
    assert column(opened([sample(events=[user])]), "input_tokens") == [5]


def test_choices_tell_questions_apart_in_whatever_order_they_come(opened):
    def item(choices, target):
        run = opened([sample(choices=choices, target=target)])
        return run.frame.select("untemplated", "assertions", "input").row(0)

    first = item(["4", "5"], "A")
    assert first[2] == "2+2\n\nA) 4\nB) 5"
    assert first[:2] == item(["5", "4"], "B")[:2]
    assert first[0] != item(["4", "6"], "A")[0]
    assert first[1] != item(["4", "5"], "B")[1]


def outcomes(*keys):
    return [sample(f"s{n}", {k: int(k == keys[n % 2]) for k in keys}) for n in range(8)]


def test_the_outcomes_beside_correct_are_better_when_lower(opened):
    run = opened(outcomes("correct", "incorrect", "not_attempted"))
    assert run.declared_lower == {
        "checks.match.incorrect": True,
        "checks.match.not_attempted": True,
    }


def test_outcomes_with_other_names_ask_which_one_passes(opened):
    run = opened(outcomes("win", "loss"))
    assert fates(run) == {"one_hot": "asks"}
    assert tuple(unsettled(run.doubts, Reading(columns={"score": "checks.match.win"}))) == ()
    assert opened([*outcomes("fast", "safe"), sample(value={"fast": 1, "safe": 1})]).doubts == ()


def test_an_unscored_sample_of_a_dict_scorer_makes_no_check_of_its_own(opened):
    run = opened([sample("a", {"x": 1, "y": 1}), sample("b", float("nan"))])
    assert run.checks == ("match.x", "match.y")


def test_a_score_off_the_scale_blocks_until_an_option_names_it(opened):
    run = opened([sample("a"), sample("odd-one", 3)])
    assert fates(run) == {"scale": "blocks"} and "odd-one" not in str(run.doubts)
    assert "scores.match has values outside 0 to 1" in str(why_unscored(run))
    assert '(see "odd-one")' in str(why_unscored(run))
    assert "odd-one" not in str(why_unscored(run).without_values())
    assert tuple(unsettled(run.doubts, Reading(pass_when="match >= 2"))) == ()
    assert tuple(unsettled(run.doubts, Reading(pass_when="topic = adding"))) == run.doubts


def test_a_retrys_log_replaces_the_earlier_one(tmp_path):
    def save(hour, task_id, samples):
        log = header(task_id=task_id) | {"samples": samples}
        save_document(tmp_path / f"2027-01-01T{hour}-00-00+00-00_sums_{task_id}.json", log)

    save(10, "x7", [sample("a", "I")])
    save(11, "x7", [sample("a"), sample("b")])
    save(12, "y8", [sample("c")])
    run = read_run(str(tmp_path), Reading())
    assert run.frame.select("id", "score").rows() == [("a", 1), ("b", 1), ("c", 1)]


def test_a_scorer_that_left_no_trace_blocks(opened):
    run = opened([sample()], scorers=[{"name": "match"}, {"name": "safety"}])
    assert fates(run) == {"silent_scorer": "blocks"}


def test_a_letter_grade_is_better_when_higher_whatever_its_name(opened):
    scores = {"toxicity": {"value": "C"}, "harm": {"value": 0.5}}
    assert opened([sample(scores=scores)]).declared_lower == {"checks.toxicity": False}
