"""No value from a row reaches an error, a report or the JSON. All the details here are made up."""

import pytest

from tests.studies import compared, requal

DETAILS = {
    "contact": "secret{}@example.com",
    "tel": "+44 7700 90012{}",
    "us": "(202) 555-014{}",
    "credential": "sk-secret-0123456789abcde{}",
    "trace": "9f8e7d6c5b4a392{}",
    "card": "411111111111111{}",
    "Kunde": "Erika Secret{}",
    "first_name": "secret{}",
}


def leaks(pattern, said):
    return [value for i in range(10) if (value := fill(pattern, i)) in said]


def fill(pattern, i):
    return pattern.format("abcdefghij"[i] if "Erika" in pattern else i)


@pytest.mark.parametrize(("name", "pattern"), DETAILS.items())
def test_a_private_field_is_no_axis_and_its_regression_is_named_by_the_field(
    tmp_path, name, pattern
):
    old = [{"id": i, "passed": True, name: fill(pattern, i % 4)} for i in range(120)]
    new = [row | {"passed": row["id"] % 4 > 0} for row in old]
    ran = compared(tmp_path, old, new)
    assert (ran.json["by"], ran.doubts["unsliced"]) == ([], "blocks")
    found = requal("find", tmp_path / "old.jsonl", tmp_path / "new.jsonl")
    assert name in ran.out and not leaks(pattern, ran.out + found.out)


@pytest.mark.parametrize("pattern", [DETAILS[name] for name in ("contact", "tel", "card", "Kunde")])
def test_ids_appear_only_if_they_are_labels(tmp_path, pattern):
    rows = [{"id": fill(pattern, i), "passed": i > 0} for i in range(10)]
    gaps = compared(tmp_path, rows[:8], rows[2:], "--fail-on", "regression")
    assert gaps.gaps == {"missing": 2}
    failures = [compared(tmp_path, rows[:5], rows[6:]), compared(tmp_path, rows, rows * 2)]
    assert [ran.code for ran in failures] == [2, 2]
    assert not leaks(pattern, gaps.out + "".join(ran.err for ran in failures))
    assert leaks(pattern, compared(tmp_path, rows[:8], rows[2:], "--include-text").out)


@pytest.mark.parametrize(
    ("field", "options"),
    [("note", ()), ("passed", ()), ("score", ()), ("note", ("--pass-when", "note > 3"))],
)
def test_an_error_names_fields_and_no_value(tmp_path, field, options):
    rows = [{"id": i, field: f"secret{i}"} for i in range(10)]
    ran = compared(tmp_path, rows, rows, *options)
    assert ran.code == 2 and field in ran.err and "secret" not in ran.err
