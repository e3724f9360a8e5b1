import json
import re
from random import Random

import pytest

from requal_tui.comparison.results import OVERALL, WHOLE
from requal_tui.config.settings import Holdout
from requal_tui.triage.failures.causes import cause_of_drop, cause_of_rise, main_cause
from tests.agents.episodes import FIND, PAY, RENAMED, comparison_of, rows
from tests.screens.driving import judged
from tests.studies import compared as by_command
from tests.studies import requal, write
from tests.triage.failures.planted import CAUSES, Json, Labels, Numbers, pair
from tests.triage.runs import compared


def why(comparison, **options):
    return cause_of_drop(comparison, WHOLE, OVERALL, **options)


def planted_pairs(folder):
    """Every cause with recorded results, then some graded, repeated, unpaired or declared."""
    for seed, (kind, pattern) in enumerate(CAUSES):
        yield pattern, comparison_of(*pair(kind, pattern, seed))
    for seed, (kind, pattern) in enumerate(CAUSES[1::8], 100):
        yield pattern, comparison_of(*pair(kind, pattern, seed, graded=True))
    for seed, (kind, pattern) in enumerate(CAUSES[2::8], 200):
        yield pattern, comparison_of(*pair(kind, pattern, seed, size=60, repeats=2))
    for seed, (kind, pattern) in enumerate(CAUSES[0:20:5], 300):
        yield pattern, comparison_of(*pair(kind, pattern, seed), unpaired=True)
    fields = {key: {"kind": "equals_expected", "field": key} for key in ("queue", "total", "due")}
    for seed, pattern in enumerate(list(Json.faults)[:6], 400):
        runs = pair(Json(), pattern, seed, with_expected=True)
        unscored = ([row | {"passed": None} for row in run] for run in runs)
        yield pattern, compared(folder, *unscored, fields)


def test_a_planted_cause_is_named_among_harmless_changes(tmp_path):
    found = [(pattern, why(comparison)) for pattern, comparison in planted_pairs(tmp_path)]
    missed = [cause for pattern, cause in found if not re.search(pattern, cause.sentence)]
    assert len(found) == 50
    assert len(missed) <= 5, missed
    assert len([cause for cause in missed if not cause.to_read]) <= 2, missed
    assert max(len(cause.sentence) for _, cause in found) <= 85


@pytest.mark.parametrize("kind", [Labels(), Numbers()])
def test_with_no_pattern_three_of_the_regressed_items_are_offered(kind):
    old, new = pair(kind, None, seed=1, size=300)
    regressed = {a["id"] for a, b in zip(old, new, strict=True) if a["passed"] > b["passed"]}
    cause = why(comparison_of(old, new))
    assert cause.sentence.endswith("in no one way")
    assert len(regressed & set(cause.to_read)) == 3


def test_each_failure_of_the_invoices_has_its_own_cause():
    comparison = judged().result.comparison
    german, calls = map(comparison.baseline.slicing.find, ("de_invoices", "tool_calls"))
    assert cause_of_drop(comparison, german, OVERALL).sentence == (
        "38 answers wrote dates as DD.MM.YYYY, up from 0 (fails date_format)"
    )
    assert cause_of_drop(comparison, calls, "schema_validity").sentence.startswith(
        '8 answers gave the argument "amount" as text'
    )
    assert "36 requests timed out" in cause_of_rise(comparison, WHOLE, "latency_p99").sentence
    assert "60% longer, at 385 tokens" in cause_of_rise(comparison, WHOLE, "cost").sentence


def test_the_score_and_its_part_share_one_cause():
    comparison = judged().result.comparison
    assert len({why(comparison), cause_of_drop(comparison, WHOLE, "date_format")}) == 1
    assert why(comparison) != cause_of_drop(comparison, WHOLE, "no_fence")


def test_an_argument_that_several_tools_rename_is_one_cause():
    def run(name, passed):
        calls = ([{"name": "fghjk"[n % 5], "arguments": {name: n}}] for n in range(40))
        return [{"id": n, "passed": passed, "tool_calls": each} for n, each in enumerate(calls)]

    cause = why(comparison_of(run("order_id", True), run("order_no", False)))
    assert 'renamed the argument "order_id" to "order_no"' in cause.sentence


def test_slices_with_equal_counts_keep_their_own_causes():
    old = [{"id": n, "team": "ab"[n % 2], "passed": True, "output": "x"} for n in range(40)]
    new = [row | {"passed": False, "output": ""} for row in old]
    comparison = comparison_of(old, new, by="team")
    pieces = comparison.baseline.slicing.slices[1:]
    assert len({cause_of_drop(comparison, piece, OVERALL) for piece in pieces}) == 2


def test_sixty_items_outrank_three():
    passes = ([FIND, PAY], True)
    new = rows(*[([RENAMED], False)] * 3, *[([], False)] * 60, *[passes] * 37)
    assert why(comparison_of(rows(*[passes] * 100), new)).sentence == (
        "60 tasks gave up early, up from 0"
    )


def test_a_change_that_the_passing_answers_share_is_not_named():
    old = [{"id": n, "passed": True, "output": "x = 1"} for n in range(90)]
    new = [{"id": n, "passed": n < 30, "output": "```\nx = 1\n```"} for n in range(90)]
    comparison = comparison_of(old, new)
    assert why(comparison).sentence.startswith("60 answers got worse, with no shared")
    assert main_cause(comparison) is None


def test_bare_results_name_the_check_that_fell_or_say_that_nothing_shows():
    old = [{"id": n, "passed": True, "checks": {"tone": True, "facts": True}} for n in range(40)]
    new = [row | {"passed": n > 11} for n, row in enumerate(old)]
    assert why(comparison_of(old, new)).sentence.startswith("12 items got worse; the runs hold no")
    new = [row | {"checks": {"tone": True, "facts": row["passed"]}} for row in new]
    assert why(comparison_of(old, new)).sentence == "12 items failed facts, up from 0"
    assert why(comparison_of(old, old)) is None


def test_a_check_that_fell_on_other_items_is_no_cause_and_is_named_apart(tmp_path):
    def run(failing, untidy):
        checks = [{"tidy": n not in untidy} for n in range(600)]
        return [
            {"id": n, "lang": "en" if n < 300 else "de", "passed": n not in failing, "checks": each}
            for n, each in enumerate(checks)
        ]

    old, new = run(range(10), range(100, 105)), run(range(50), range(100, 170))
    assert why(comparison_of(old, new)).sentence.startswith("40 items got worse")
    assert "tidy in en fell" in str(by_command(tmp_path, old, new, "--by", "lang").json["answers"])


@pytest.mark.parametrize(("in_de", "said"), [(42, "tidy fell 15.0"), (12, "tidy in en fell 16.0")])
def test_a_drop_is_put_down_to_a_slice_only_if_the_rest_fell_far_less(tmp_path, in_de, said):
    def run(untidy):
        rows = ((lang, n) for lang in untidy for n in range(300))
        return [
            {
                "id": f"{lang}{n}",
                "lang": lang,
                "passed": n > 9,
                "checks": {"tidy": n >= untidy[lang]},
            }
            for lang, n in rows
        ]

    old, new = run({"en": 0, "de": 0}), run({"en": 48, "de": in_de})
    assert said in str(by_command(tmp_path, old, new, "--by", "lang").json["answers"])


@pytest.mark.parametrize(
    ("key", "value", "items"),
    [
        ("queue", "ada@example.org", 20),
        ("queue", "Ada Byron", 20),
        ("queue", "card 4417", 20),
        ("owner", "ada", 20),
        ("winner", "Okafor", 20),
        ("queue", "zebra", 4),
    ],
)
def test_a_private_or_rare_value_is_named_only_when_quoting(key, value, items):
    old = [{"id": n, "passed": True, "output": json.dumps({key: "main"})} for n in range(60)]
    new = [row | {"passed": False, "output": json.dumps({key: value})} for row in old[:items]]
    comparison = comparison_of(old, new + old[items:])
    assert value in why(comparison, quote=True).sentence
    assert f'"{key}"' in why(comparison).sentence
    assert value not in f"{why(comparison)} {main_cause(comparison)}"


def test_held_out_items_are_not_read(tmp_path):
    splits = ["dev"] * 20 + ["test"] * 40
    old = [{"passed": True, "output": "yes", "cost": 1, "split": split} for split in splits]
    new = [row | {"passed": False, "output": "no"} for row in old[:8]] + old[8:20]
    new += [row | {"passed": False, "output": "maybe", "cost": 2} for row in old[20:]]
    comparison = compared(tmp_path, old, new, holdout=Holdout(split="test"))
    assert why(comparison).sentence == '8 answers said "no" in place of "yes", up from 0'
    assert cause_of_rise(comparison, WHOLE, "cost") is None


def test_a_samples_counts_are_scaled_to_all_the_items():
    old = [{"id": n, "passed": n >= 400, "output": "a" if n >= 400 else ""} for n in range(3_000)]
    new = [row | {"passed": False, "output": ""} for row in old[:1_500]] + old[1_500:]
    assert why(comparison_of(old, new)).sentence == (
        "About 1,500 answers came back empty, up from about 400"
    )


def billed(*, output=1, prompt=1, cached=0.5, price=1, slow=1, retried=0, stalled=0):
    rng, run = Random(0), []
    for n in range(200):
        read, written = rng.randint(400, 600) * prompt, rng.randint(90, 110) * output
        kept = round(read * cached * rng.uniform(0.9, 1.1))
        row = {"id": n, "passed": True, "attempt": 1, "cached_tokens": kept}
        row |= {"input_tokens": read, "output_tokens": written}
        row |= {"cost": price * (3 * read - 2.7 * kept + 15 * written) / 1e6}
        row |= {"latency_ms": 9_000 if n < stalled else 10 * written * slow}
        run.append(row | ({"error": "Read timed out"} if n < stalled else {}))
        run += [row | {"attempt": 2}] * (n < retried)
    return run


@pytest.mark.parametrize(
    ("change", "metric", "start"),
    [
        ({"output": 2}, "cost", "Outputs are 100% longer"),
        ({"prompt": 3, "output": 1.1}, "cost", "Inputs are 3.0 times as long"),
        ({"price": 1.5}, "cost", "The price is 50% higher"),
        ({"cached": 0}, "cost", "Only 0 input tokens a request are cached"),
        ({"retried": 80}, "cost", "80 requests needed a retry, up from 0"),
        ({"output": 2}, "latency_p50", "Outputs are 100% longer"),
        ({"slow": 2}, "latency_p95", "Most requests are 100% slower"),
        ({"stalled": 9, "output": 2}, "latency_p99", "9 requests timed out, up from 0"),
        ({"stalled": 9}, "errors", "9 requests timed out, up from 0"),
    ],
)
def test_a_rise_is_traced_to_what_was_changed(change, metric, start):
    comparison = comparison_of(billed(), billed(**change))
    assert cause_of_rise(comparison, WHOLE, metric).sentence.startswith(start)
    assert cause_of_rise(comparison_of(billed(), billed()), WHOLE, metric) is None


def test_a_renamed_argument_is_counted_whichever_tool_each_run_calls():
    def run(tools, name, result):
        return rows(*(([(tool, {name: 1}, result)], result == "ok") for tool in tools))

    old, new = run("fghj" * 10, "order_id", "ok"), run("ghjf" * 10, "order_no", "Error: 400")
    assert why(comparison_of(old, new)).sentence == (
        "40 tasks called a tool with order_no in place of order_id, up from 0"
    )


def test_a_word_that_the_failures_lack_is_found_among_thousands_that_vary():
    rng = Random(0)
    words = ["".join(rng.choices("abcdefgh", k=6)) for _ in range(2_000)]

    def run(lacking):
        endings = ["."] * lacking + [" receipt."] * (300 - lacking)
        texts = (" ".join(rng.choices(words, k=40)) + ending for ending in endings)
        return [{"id": n, "output": said, "passed": n >= 60} for n, said in enumerate(texts)]

    old = [row | {"passed": True} for row in run(0)]
    assert why(comparison_of(old, run(30)), quote=True).sentence == (
        '30 answers left out the same wording: "receipt", up from 0'
    )


def test_an_item_with_one_bad_repeat_in_each_run_did_not_get_worse(tmp_path):
    """Of 60 items, 20 lose every repeat, and the rest fail another one than before."""
    old = [{"id": n, "repeat": k, "passed": k != 1} for n in range(60) for k in (1, 2, 3)]
    new = [row | {"passed": row["id"] >= 20 and row["repeat"] != 2} for row in old]
    paths = (write(tmp_path / f"{name}.jsonl", rows) for name, rows in (("a", old), ("b", new)))
    assert "20 items got worse; the runs hold no outputs" in requal("compare", *paths).out
