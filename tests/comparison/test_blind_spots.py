"""What no row judges must not pass unnoticed."""

import pytest

from tests.studies import compared


def run(extra):
    return [{"id": i, "passed": i % 10 > 0, **extra(i)} for i in range(200)]


@pytest.mark.parametrize(
    ("field", "before", "after", "fate"),
    [
        ("faithfulness", 0.9, 0.2, "blocks"),
        ("answerRelevance", 5, 3, "blocks"),
        ("faithfulness", 0.9, 0.9, "resolved"),
        ("confidence", 0.9, 0.2, None),
        ("total_time", 3, 9, None),
    ],
)
def test_an_unread_grade_that_moved_blocks_a_pass(tmp_path, field, before, after, fate):
    old, new = (run(lambda i, v=v: {"metrics": {field: v - i % 2 / 10}}) for v in (before, after))
    assert compared(tmp_path, old, new).doubts.get("unread_grade") == fate


@pytest.mark.parametrize("path", ["metrics.faithfulness", ""])
def test_either_remedy_settles_an_unread_grade(tmp_path, path):
    old, new = (run(lambda i, v=v: {"metrics": {"faithfulness": v}}) for v in (0.9, 0.2))
    ran = compared(tmp_path, old, new, "--column", f"checks.faithfulness={path}")
    assert "unread_grade" not in ran.doubts


@pytest.mark.parametrize(
    ("extra", "fate"),
    [
        (lambda i: {"refused": i % 10 == 0}, "blocks"),
        (lambda i: {"refused": False}, None),
        (lambda i: {"latency_ms": 900 + i}, "resolved"),
    ],
)
def test_a_measure_that_only_the_candidate_records(tmp_path, extra, fate):
    ran = compared(tmp_path, run(lambda i: {}), run(extra))
    assert ran.doubts.get("one_sided_measure") == fate


def test_an_unchanged_unread_result_raises_no_alarm_by_its_order(tmp_path):
    old = run(lambda i: {"quality": i % 5})
    assert compared(tmp_path, old, old[::-1]).doubts["unread_grade"] == "resolved"
