"""A slice describes the item, never the answer."""

import pytest

from tests.studies import compared, judged, runs

SLICE_GATE = "[per_slice.default]\nmax_regression = 0.05"


@pytest.mark.parametrize(
    "extra",
    [
        lambda i: {"remark": "see me"} if i < 2 else {},
        lambda i: {"remark": f"see me {i}"} if i < 20 else {},
        lambda i: {"cluster": i // 10},
        lambda i: {
            "input": f"Answer: was parcel {i % 5} sent?",
            "ask": f"was parcel {i % 5} sent?",
        },
        lambda i: {"input": f"text {i}", "question": f"why {i % 5}?"},
    ],
)
def test_only_labels_of_items_are_picked(tmp_path, extra):
    both = runs(en=(50, 0, 0, 0), de=(50, 0, 0, 0))
    old, new = ([row | extra(i) for i, row in enumerate(rows)] for rows in both)
    assert compared(tmp_path, old, new).json["by"] == ["lang"]


def annotated():
    """Equal models, and a field that only restates each one's result."""
    both = runs(en=(40, 20, 20, 40))
    return ([r | {"remark_1": "helped" if r["passed"] else "no"} for r in rows] for rows in both)


def test_a_picked_field_that_follows_the_answer_is_dropped(tmp_path):
    ran = compared(tmp_path, *annotated())
    assert (ran.json["by"], ran.doubts["answer_axis"]) == ([], "resolved")


def test_in_a_gate_it_neither_fails_nor_passes(tmp_path):
    ran = judged(tmp_path, *annotated(), SLICE_GATE, by='["remark_1"]')
    assert (ran.code, ran.doubts["answer_axis"]) == (3, "blocks")
    assert {row["finding"] for row in ran.json["rows"]} == {"inconclusive"}


@pytest.mark.parametrize(
    "relabel",
    [
        lambda i, row: {"en": "English", "de": "German"}[row["lang"]],
        lambda i, row: "fr" if i < 2 else row["lang"],
    ],
)
def test_renamed_or_stray_labels_keep_their_axis(tmp_path, relabel):
    old, new = runs(en=(50, 0, 0, 0), de=(30, 20, 0, 0))
    new = [row | {"lang": relabel(i, row)} for i, row in enumerate(new)]
    assert compared(tmp_path, old, new).row(lang="de")["finding"] == "regression"


@pytest.mark.parametrize(("lost", "fate"), [(20, "blocks"), (2, "resolved")])
def test_a_field_with_many_values_is_still_tested(tmp_path, lost, fate):
    tables = {f"l{i}": (18, 0, 1, 1) for i in range(45)} | {"sw": (20 - lost, lost, 0, 0)}
    ran = judged(tmp_path, *runs(**tables), "[aggregate]\nmax_regression = 0.05", by="[]")
    assert (ran.doubts["unsliced"], ran.code) == (fate, 3 if fate == "blocks" else 0)
    assert ("sw fell 100.0 points" in ran.out) is (fate == "blocks")


def test_the_whole_sets_finding_does_not_depend_on_the_slices(tmp_path):
    # 7 against 0 has an exact p of 0.016, which eight rows in one family would take past 0.05.
    both = runs(**{f"l{i}": (20, 1, 0, 0) for i in range(7)})
    row = compared(tmp_path, *both).row()
    assert (row["adjusted_p"], row["finding"]) == (pytest.approx(2 * 0.5**7), "regression")


def test_noise_beside_an_interval_that_excludes_zero_has_its_reason(tmp_path):
    ran = compared(tmp_path, *runs(en=(95, 5, 0, 0)))
    assert ran.row()["delta"]["high"] < 0
    assert "only 5 items changed, too few" in ran.json["headline"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("Frage", "SECRET please cancel card number {}"),
        ("ask", "SECRET number {}?"),
        ("context", "SECRET policy {}"),
        ("owner", "SECRET{}@example.com"),
    ],
)
@pytest.mark.parametrize("values", [4, 50])
def test_users_text_is_tested_but_never_shown(tmp_path, field, value, values):
    old = [{"id": i, "passed": True, field: value.format(i % values)} for i in range(1000)]
    new = [row | {"passed": row["id"] % values > 0} for row in old]
    ran = compared(tmp_path, old, new)
    assert (ran.json["by"], ran.doubts["unsliced"]) == ([], "blocks")
    assert "secret" not in str(ran.json).lower()


def test_short_labels_are_picked_whatever_the_field_is_called(tmp_path):
    both = runs(en=(50, 0, 0, 0), de=(50, 0, 0, 0))
    labels = [{"context": size, "topic": f"{size} school maths"} for size in ("long", "short")]
    old, new = ([row | labels[i % 2] for i, row in enumerate(rows)] for rows in both)
    assert set(compared(tmp_path, old, new).json["by"]) == {"lang", "context", "topic"}


def test_a_field_of_pass_and_fail_is_no_axis_under_any_name(tmp_path):
    old, new = runs(en=(40, 5, 5, 0), de=(40, 5, 5, 0))
    for n, row in (*enumerate(old), *enumerate(new)):
        row |= {"Polite?": "Pass" if n % 7 else "Fail", "VIP?": "No" if n % 9 else "Yes"}
    assert compared(tmp_path, old, new).json["by"] == ["lang", "VIP?"]
