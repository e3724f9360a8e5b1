import json

import pytest

from requal_tui.config.reading import Reading
from requal_tui.config.settings import Holdout, RequirementTables, Settings
from requal_tui.frozen import replace
from requal_tui.result import Result
from requal_tui.study.comparing import compare_runs
from requal_tui.triage.failures.groups import MOST_KINDS, failure_groups
from requal_tui.triage.items.tree import findings_of
from tests.shared_data import SHARED, needs_shared
from tests.triage.runs import compared, gpt4_runs, ids

DATE = {"date": {"kind": "regex", "field": "date", "pattern": r"^\d{4}-\d\d-\d\d$"}}
PASS = {"output": "fine", "passed": True}


def dated(date, **more):
    return {"output": json.dumps({"date": date}), **more}


def counts(groups):
    return [(group.signature, *group.counts) for group in groups]


def changed_fields(comparison):
    (heading,) = findings_of(Result(comparison)).further().further().fields
    return [(field.name, [*field.listing.items]) for field in heading.children]


def test_the_biggest_increase_comes_first_with_its_slice(tmp_path):
    slices = ["de"] * 3 + ["en"] * 6
    old = ["2026-11-03"] * 4 + ["soon"] * 5
    new = ["03.11.2026"] * 3 + ["2026-11-03"] * 2 + ["soon"] * 4
    runs = ([dated(d, lang=s) for d, s in zip(run, slices, strict=True)] for run in (old, new))
    groups = failure_groups(compared(tmp_path, *runs, DATE, by=("lang",)))
    assert counts(groups) == [("DD.MM.YYYY", 0, 3), ("a word", 5, 4)]
    assert [(group.requirement, group.where) for group in groups] == [
        ("date", "all de"),
        ("date", "all en"),
    ]


def test_a_recorded_failure_is_grouped_by_what_the_output_looks_like(tmp_path):
    looks = {
        "code fence": {"output": "```python\nprint(1)\n```"},
        "text, then a code fence": {"output": "Try this one instead:\n```\nx\n```"},
        "truncated": {"output": '{"total": 12, "lines": [1, 2'},
        'opens with "Here is the…"': {"output": "Here is the answer that you wanted."},
        "expected yes, got no": {"output": "no", "expected": "yes"},
        'answers "#"': {"output": "42"},
        "error: HTTP # after # s": {"error": "HTTP 503 after 30.5 s"},
        "empty output": {"output": " "},
        "refusal": {"output": "I cannot help with that request.", "refused": True},
        "no visible cause": {"output": "def f(x):\n    return x + 1"},
    }
    old = [PASS | {"expected": row.get("expected")} for row in looks.values()]
    comparison = compared(tmp_path, old, [row | {"passed": False} for row in looks.values()])
    groups = failure_groups(comparison, quote=True)
    found = {group.signature: ids(comparison, group.new) for group in groups}
    assert found == {signature: [f"i{n}"] for n, signature in enumerate(looks)}


def test_groups_quote_nothing_unless_asked(tmp_path):
    new = [{"output": "Secret words open this long answer."}, {"output": "secret"}]
    new = [row | {"passed": False} for row in [*new, {"error": "secret key refused"}]]
    comparison = compared(tmp_path, [PASS] * 3, new)
    assert "ecret" not in repr(failure_groups(comparison))
    quoted = failure_groups(comparison, quote=True)
    assert ["ecret" in group.signature for group in quoted] == [True] * 3
    assert "ecret" not in repr([group.subject for group in quoted])


def test_rare_kinds_are_pooled_and_no_failure_is_lost(tmp_path):
    words = [f"{a}{b}" for a in "abcdefgh" for b in "stuvwxyz"]
    outputs = [*(word for word in words for _ in range(3)), "once", "alone"]
    new = [{"output": output, "passed": False} for output in outputs]
    groups = failure_groups(compared(tmp_path, [PASS] * len(new), new), quote=True)
    assert len(groups) <= MOST_KINDS + 1
    assert sum(len(group.new) for group in groups) == len(new)
    assert groups[0].signature == "short answer"


def test_an_item_that_the_candidate_lacks_does_not_count_as_fixed(tmp_path):
    comparison = compared(tmp_path, [dated("soon")] * 3 + [dated("2026-11-03")], [dated("x")], DATE)
    assert counts(failure_groups(comparison)) == [("a word", 1, 1)]


def test_repeats_of_an_item_count_once(tmp_path):
    old = [dated("2026-11-03", id="a", repeat=n) for n in range(3)]
    new = [dated("03.11.2026", id="a", repeat=n) for n in range(3)]
    assert counts(failure_groups(compared(tmp_path, old, new, DATE))) == [("DD.MM.YYYY", 0, 1)]


def test_unpaired_runs_are_ranked_by_share_not_count(tmp_path):
    old = [dated("soon")] * 4 + [dated("2026-11-03")] * 16
    new = [dated("soon")] * 2 + [dated("2026-11-03")] * 2
    (group,) = failure_groups(compared(tmp_path, old, new, DATE, reading=Reading(unpaired=True)))
    assert group.counts == (4, 2)
    assert group.rise == pytest.approx(0.3)


def test_held_out_items_are_in_no_group_and_no_changed_field(tmp_path):
    old = [dated("2026-11-03", split=split) for split in ("test", "dev")]
    new = [{"output": '{"date": "03.11.2026", "hidden": 1}'}, dated("soon")]
    comparison = compared(tmp_path, old, new, DATE, holdout=Holdout(split="test"))
    assert counts(failure_groups(comparison, quote=True)) == [("a word", 0, 1)]
    assert changed_fields(comparison) == [("date", [1])]


def test_changed_fields_are_counted_by_structure(tmp_path):
    old = [{"output": '{"a": 1, "lines": [{"tax": 1}, {"tax": 2}]}', "passed": True}] * 3
    new = [
        {"output": '{"lines":[{"tax":1},{"tax":2}],"a":1.0}', "passed": True},
        {"output": '{"a": 1, "lines": [{"tax": 5}, {"tax": 6}]}', "passed": False},
        {"output": '```json\n{"a": true, "lines": [{"tax": 5}, {"tax": 2}]}\n```', "passed": True},
    ]
    assert changed_fields(compared(tmp_path, old, new)) == [("lines[].tax", [1, 2]), ("a", [2])]


@needs_shared
def test_on_the_primes_the_groups_add_up_to_the_published_counts():
    expected = json.loads((SHARED / "data/public/llmdrift-primes/expected.json").read_text())
    rule = expected["rules"]["paper"]
    table = {"kind": "equals_expected", "extract": rule["regex"], "ignore_case": True}
    settings = Settings(gpt4_runs("llmdrift-primes/PRIME_FULL_EVAL.csv"))
    settings = replace(settings, requirements=RequirementTables({"correct": table}))
    groups = failure_groups(compare_runs(settings).comparison, quote=True)
    published = rule["results"]["gpt-4"]["overall"]
    assert sum(len(group.old) for group in groups) == published["n"] - published["incumbent_pass"]
    assert sum(len(group.new) for group in groups) == published["n"] - published["candidate_pass"]
    assert (groups[0].signature, groups[0].where) == ("expected yes, got no", "all prime")
    wrong_before = {item for group in groups for item in group.old}
    assert len({*groups[0].new} - wrong_before) == published["regressed"]
