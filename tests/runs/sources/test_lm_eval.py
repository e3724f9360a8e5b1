import pytest

from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import Source
from requal_tui.runs.sources import is_sidecar, read_source
from tests.runs.sources.fixtures import lm_line as line
from tests.runs.sources.saving import column, fates, noted, read, save_document, save_lines

STAMP = "2027-01-02T03-04-05.678"


@pytest.fixture
def path(tmp_path):
    return tmp_path / f"samples_two_sums_{STAMP}.jsonl"


def summary(path, **more):
    document = {"results": {}, "configs": {}, "versions": {"two_sums": 3.0}, "model_name": "m1"}
    return save_document(path.with_name(f"results_{STAMP}.json"), document | more)


def test_filters_are_checks_and_not_repeats(path):
    run = read(save_lines(path, [line(name="strict", metrics={"em": 0}), line(metrics={"em": 1})]))
    assert run.frame.select("checks.em,strict", "checks.em,none", "output").rows() == [
        (0, 1, "It is 4")
    ]


def test_the_results_file_gives_model_version_and_plan(path):
    sidecar = summary(path, **{"n-samples": {"two_sums": {"original": 9, "effective": 2}}})
    run = read(save_lines(path, [line()]))
    assert (run.model, column(run, "validator_version")) == ("m1", ["3"])
    assert noted(run, "1 of 2 docs") and fates(run) == {"partial": "blocks"}
    assert read_source(Source(path), None).task == "two_sums"
    assert is_sidecar(Source(sidecar)) and not is_sidecar(Source(path))


def test_a_doc_keeps_its_id_when_the_dataset_shifts(path):
    before = column(read(save_lines(path, [line(0, "a"), line(1, "b")])), "id")
    assert column(read(save_lines(path, [line(0, "b")])), "id") == before[1:]


def test_identical_docs_are_kept_as_one_cluster(path):
    run = read(save_lines(path, [line(0, "a"), line(1, "a"), line(2, "b")]))
    assert (run.frame["id"].n_unique(), run.frame["cluster"].n_unique()) == (3, 2)


def test_a_score_per_doc_is_a_check_with_its_declared_direction(path):
    summary(path, higher_is_better={"two_sums": {"toxic": False, "acc": True}})
    metrics = {
        "acc": True,
        "toxic": 1,
        "wer": 0.5,
        "f1": [1, 1],
        "bleu": 31.0,
        "each": [True, False],
    }
    run = read(save_lines(path, [line(metrics=metrics)]))
    assert {n: column(run, f"checks.{n}") for n in run.checks} == {
        "acc,none": [1],
        "toxic,none": [1],
        "wer,none": [0.5],
        "each,none": [0.5],
    }
    lower = {"checks.acc,none": False, "checks.toxic,none": True, "checks.wer,none": True}
    assert run.declared_lower == lower
    assert fates(run) == {"corpus_metric": "blocks", "scale": "blocks"}
    assert "fields.metrics.bleu,none" in run.result_fields
    assert noted(run, "no score for f1") and noted(run, "bleu,none")


@pytest.mark.parametrize(
    ("choices", "target", "expected"),
    [(["a", "b"], "0", "a"), (["a", "b"], "b", "b"), (["1", "2"], "1", None)],
)
def test_multiple_choice_shows_the_likeliest_choice(path, choices, target, expected):
    arguments = {f"gen_args_{n}": {"arg_0": "Q", "arg_1": f" {c}"} for n, c in enumerate(choices)}
    resps = [[["-10.5", "False"]], [["-2.5", "True"]]]
    run = read(save_lines(path, [line(arguments=arguments, resps=resps, target=target)]))
    assert column(run, "output") == [choices[1]]
    assert run.frame.to_dicts()[0].get("expected") == expected


def test_an_old_array_takes_its_filters_from_the_results_file(path):
    lines = [line(metrics={"em": value}, arguments=[["2+2", {}]]) for value in (0, 1)]
    for entry in lines:
        del entry["filter"], entry["metrics"]
    assert read(save_document(path, lines)).checks == ("em,filter-1", "em,filter-2")
    summary(path, configs={"two_sums": {"filter_list": [{"name": "strict"}, {"name": "loose"}]}})
    assert read(path).frame.select("input", "checks.em,strict", "checks.em,loose").rows() == [
        ("2+2", 0, 1)
    ]


def test_a_doc_that_is_there_twice_is_refused(path):
    with pytest.raises(BadInputError, match=r"jsonl:2: doc 0 is here twice"):
        read(save_lines(path, [line(), line()]))


def test_a_predict_only_run_has_no_check(path):
    run = read(save_lines(path, [line(metrics={"bypass": None})]))
    assert (run.checks, run.doubts) == ((), ())


@pytest.mark.parametrize(("figure", "checks"), [(0.4, ()), (0.0, ("pooled,none",))])
def test_a_number_that_only_stands_in_for_a_corpus_metric_is_no_check(path, figure, checks):
    summary(
        path,
        configs={"two_sums": {"metric_list": [{"metric": "pooled", "aggregation": "def f(): …"}]}},
        results={"two_sums": {"pooled,none": figure}},
        **{"n-samples": {"two_sums": {"original": 1, "effective": 1}}},
    )
    run = read(save_lines(path, [line(metrics={"pooled": 0})]))
    assert (run.checks, "corpus_metric" in fates(run)) == (checks, not checks)


def test_the_doc_is_the_item_and_the_filters_are_its_assertions(path):
    def record(prompt, pattern):
        filters = [{"name": "none", "filter": [{"regex_pattern": pattern}]}]
        summary(path, configs={"two_sums": {"filter_list": filters}})
        entry = line(arguments={"gen_args_0": {"arg_0": prompt}})
        return read(save_lines(path, [entry])).frame.select("untemplated", "assertions").row(0)

    assert record("Q: 2+2", "[0-9]+") == record("Solve 2+2", "[0-9]+") != record("Q: 2+2", ".*")


def test_each_doc_keeps_its_own_values_whatever_the_order_of_a_long_file(path):
    def graded(number, name, value):
        own = {"doc_id": number, "doc_hash": f"{number:016}", "filter": name}
        return line(metrics={"acc": value}) | own

    numbers = range(2500)
    strict = [graded(n, "strict", n % 2) for n in numbers]
    loose = [graded(n, "loose", n % 3 == 0) for n in reversed(numbers) if n != 7]
    strict[-1]["doc"] = {"late": "key"}
    run = read(save_lines(path, strict + loose))
    assert column(run, "id") == [f"{n:016}" for n in numbers]
    assert column(run, "checks.acc,strict") == [n % 2 for n in numbers]
    assert column(run, "checks.acc,loose") == [None if n == 7 else n % 3 == 0 for n in numbers]
    assert column(run, "fields.doc.late") == [None] * 2499 + ["key"]
