import re
from collections import Counter
from functools import cache
from statistics import mean

import pytest
from jsonschema import Draft202012Validator

from .shipped import RUNS, json_file, parsed, rows, settings, table


def failed_by_bill(output, item, schema):
    record, expected = parsed(output), item["expected"]
    holds = {
        "parses": bool(record),
        "schema": schema.is_valid(record),
        "no_preamble": output.lstrip().startswith("{"),
        "no_fence": "```" not in output,
        "date_format": "date" not in expected or re.search(r'"date": "\d{4}-\d\d-\d\d"', output),
        "correct": record.get("bill") == expected["bill"],
    }
    return {name for name, held in holds.items() if not held}


def failed_by_calls(calls, item, tools):
    holds = {
        "schema_validity": all(tools[call["name"]].is_valid(call["arguments"]) for call in calls),
        "correct_call": calls == item["expected"],
    }
    return {name for name, held in holds.items() if not held}


@cache
def failed(run):
    """The requirements that each item fails."""
    schema = Draft202012Validator(json_file("invoices", "invoice.schema.json"))
    functions = [tool["function"] for tool in json_file("invoices", "tools.json")]
    tools = {f["name"]: Draft202012Validator(f["parameters"]) for f in functions}
    answers = rows("invoices", run)
    return {
        key: failed_by_calls(answers[key]["tool_calls"], item, tools)
        if item["slice"] == "tool_calls"
        else failed_by_bill(answers[key]["output"], item, schema)
        for key, item in rows("invoices", "items").items()
    }


def ids(name):
    return sorted(key for key, item in rows("invoices", "items").items() if item["slice"] == name)


def column(run, role):
    return [row[role] for row in rows("invoices", run).values()]


@pytest.mark.parametrize(
    ("name", "n", "passes", "regressed", "fixed"),
    [
        ("en_invoices", 980, 853, 20, 79),
        ("en_receipts", 520, 437, 11, 53),
        ("de_invoices", 240, 216, 50, 4),
        ("fr_invoices", 210, 179, 9, 13),
        ("handwritten", 100, 70, 8, 11),
        ("tool_calls", 250, 215, 12, 19),
        ("medical", 100, 88, 5, 5),
    ],
)
def test_each_slice_has_its_documented_table(name, n, passes, regressed, fixed):
    old, new = ([not failed(run)[key] for key in ids(name)] for run in RUNS)
    assert table(old, new) == (passes - regressed, regressed, fixed, n - passes - fixed)


def test_german_dates_are_the_biggest_increase_of_any_requirement():
    old, new = (Counter(name for names in failed(run).values() for name in names) for run in RUNS)
    assert (old["date_format"], new["date_format"]) == (0, 38)
    first, second = (new - old).most_common(2)
    assert first[0] == "date_format"
    assert first[1] > second[1]
    for key, names in failed("candidate").items():
        if "date_format" in names:
            assert rows("invoices", "items")[key]["slice"] == "de_invoices"
            written = parsed(rows("invoices", "candidate")[key]["output"])["date"]
            assert re.fullmatch(r"\d\d\.\d\d\.2026", written)


def test_the_first_regressed_german_invoice_fails_on_its_date_alone():
    old, new = map(failed, RUNS)
    assert next(new[key] for key in ids("de_invoices") if new[key] and not old[key]) == {
        "date_format"
    }


@pytest.mark.parametrize(("run", "valid"), [("incumbent", 248), ("candidate", 237)])
def test_tool_schema_validity_falls(run, valid):
    assert sum("schema_validity" not in failed(run)[key] for key in ids("tool_calls")) == valid


@pytest.mark.parametrize(("run", "refusals"), [("incumbent", 1), ("candidate", 6)])
def test_only_medical_bills_are_refused(run, refusals):
    refused = {key for key, row in rows("invoices", run).items() if row["refused"]}
    assert len(refused) == refusals
    assert refused <= set(ids("medical"))


@pytest.mark.parametrize(
    ("run", "p50", "p99"), [("incumbent", 1200, 4100), ("candidate", 1300, 8200)]
)
def test_the_tail_latency_doubles_while_the_median_barely_moves(run, p50, p99):
    ascending = sorted(column(run, "latency_ms"))
    assert (len(ascending), ascending[1200 - 1], ascending[2376 - 1]) == (2400, p50, p99)


def test_60_candidate_requests_take_over_5_seconds_and_36_time_out():
    latencies = column("candidate", "latency_ms")
    assert sum(ms > 5000 for ms in latencies) == 60
    assert sum(ms > settings("invoices")["traffic"]["timeout_ms"] for ms in latencies) == 36


@pytest.mark.parametrize(
    ("run", "output_tokens", "cost_per_million"),
    [("incumbent", 240, 7200), ("candidate", 385, 9375)],
)
def test_longer_outputs_cost_30_percent_more_at_the_same_prices(
    run, output_tokens, cost_per_million
):
    means = mean(column(run, "input_tokens")), mean(column(run, "output_tokens"))
    assert means == (1200, output_tokens)
    (model,) = set(column(run, "model"))
    price = settings("invoices")["prices"][model]
    assert means[0] * price["input"] + means[1] * price["output"] == cost_per_million
