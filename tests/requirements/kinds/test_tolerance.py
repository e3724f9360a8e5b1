import pytest

from requal_tui.errors import BadInputError
from tests.requirements.building import load, verdicts, why

KIND = {"kind": "equals_expected"}
CENT = {"tolerance": 0.01}


@pytest.mark.parametrize(
    ("keys", "expected", "near", "far"),
    [
        (CENT, "1", " 1.01\n", "1.011"),
        (CENT, "1", "0.99", "true"),
        (CENT, "yes", "yes", "no"),
        ({"tolerance": 0}, "7", "7.0", "7.001"),
        ({"relative_tolerance": 0.1}, "-100", "-90", "-111"),
        ({"relative_tolerance": 0.1}, "0", "0.0", "1e-9"),
        (CENT | {"relative_tolerance": 0.1}, "0", "0.01", "0.02"),
        (CENT, '{"a": [2, 3]}', '{"a": [2.01, 3]}', '{"a": ["2", 3]}'),
        (CENT | {"field": "a"}, '{"a": 2}', '{"a": 1.99}', '{"a": "2"}'),
        (CENT | {"field": "a"}, "2", '{"a": "1.99"}', '{"a": 1.98}'),
        (CENT | {"extract": r"= (\S+)"}, "2", "x = 2.004", "x is 2"),
        (CENT | {"any_of": True}, '[2, "5"]', "5.01", "3"),
        ({"tolerance": 1}, str(10**30), str(10**30 + 1), str(10**30 + 2)),
    ],
)
def test_a_number_passes_up_to_the_tolerance(keys, expected, near, far):
    assert verdicts(KIND | keys, [near, far], expected=[expected] * 2) == [True, False]


def test_the_reason_skips_a_field_that_is_close_enough():
    found = why(KIND | CENT, '{"a": 1.001, "b": 3}', expected='{"a": 1, "b": 2}')
    assert found["reason"] == "b: expected 2, got 3"


def test_a_tolerance_is_pinned_only_where_it_is_set():
    assert load(KIND).pinned == KIND
    assert load(KIND | {"tolerance": 0}).pinned == KIND | {"tolerance": 0}


def test_an_endless_tolerance_is_refused():
    with pytest.raises(BadInputError, match="tolerance: give a finite number"):
        load(KIND | {"tolerance": float("inf")})
