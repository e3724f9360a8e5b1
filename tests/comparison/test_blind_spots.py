"""What no row judges must not pass unnoticed."""

import pytest

from tests.studies import compared


def run(extra):
    return [{"id": i, "passed": i % 10 > 0, **extra(i)} for i in range(200)]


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
