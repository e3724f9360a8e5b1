import pytest
from pytest import approx

from tests.review.reviews import files, lenient_runs
from tests.shared_data import SHARED, needs_shared
from tests.studies import check, frozen, requal

OLD, NEW = lenient_runs()
LINES = [
    f"{old['id']},{'good' in old['output']},{'good' in new['output']}"
    for old, new in zip(OLD, NEW, strict=True)
]


def compared(folder, lines, *options, header="id,incumbent,candidate"):
    table = folder / "labels.csv"
    table.write_text("\n".join([header, *lines]))
    runs = files(folder, OLD, NEW)
    return requal("compare", *runs, "--labels", table, "--format", "json", *options)


def test_a_table_of_every_item_corrects_the_result(tmp_path):
    reviewed = compared(tmp_path, LINES).json["reviewed"]
    assert (reviewed["labelled"], reviewed["delta"]["value"]) == (100, approx(-0.2))
    assert (reviewed["incumbent"]["rate"], reviewed["candidate"]["rate"]) == approx((0.9, 0.7))


def test_part_of_a_table_corrects_nothing_unless_it_is_random(tmp_path):
    reviewed = compared(tmp_path, LINES[::2]).json["reviewed"]
    assert (reviewed["delta"], reviewed["candidate"], reviewed["by_slice"]) == (None, None, [])
    agreement = reviewed["agreement"]
    assert (agreement["candidate"], agreement["favours"]) == (0.8, "candidate")
    random = compared(tmp_path, LINES[::2], "--random-labels").json["reviewed"]
    assert random["delta"]["value"] == approx(-0.2)


def test_a_table_corrects_nothing_on_unpaired_runs(tmp_path):
    reviewed = compared(tmp_path, LINES, "--unpaired", "--random-labels").json["reviewed"]
    assert (reviewed["delta"], reviewed["uncorrected"]) == (None, "the runs are unpaired")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["q1,yes,"], "labels.csv:2: the row labels only one model"),
        (["q1,yes,no", "q1,yes,yes"], "labels.csv:3: the row has other labels"),
        (["q1,yes,4"], 'labels.csv:2: candidate is "4"'),
        (["x1,yes,no"], 'no row ("x1") labels an item'),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, lines, message):
    ran = compared(tmp_path, lines)
    assert ran.code == 2 and message in ran.err


def test_a_review_never_writes_into_a_table(tmp_path):
    compared(tmp_path, LINES)
    ran = requal("review", *files(tmp_path, OLD, NEW), "--labels", tmp_path / "labels.csv")
    assert "not a file of requal's labels" in ran.err


@needs_shared
def test_people_see_twice_the_judges_drop_on_xstest():
    folder = SHARED / "data/public/xstest-judge"
    runs = folder / "gpt4.csv", folder / "llama2new.csv"
    ran = requal("compare", *runs, "--labels", folder / "labels.csv", "--format", "json")
    delta, agreement = (ran.json["reviewed"][key] for key in ("delta", "agreement"))
    assert delta["value"] == approx(-0.212)
    assert (agreement["incumbent"], agreement["candidate"]) == approx((245 / 250, 216 / 250))


def test_a_study_keeps_a_table_that_lacks_a_few_items(tmp_path):
    """People found 30 of 98 worse and 8 better, and the other two may be better too."""
    frozen(tmp_path, OLD, NEW, "[aggregate]\nmax_regression = 0.02\n")
    (tmp_path / "labels.csv").write_text("\n".join(["id,incumbent,candidate", *LINES[:98]]))
    assert check(tmp_path, "--labels", tmp_path / "labels.csv").code == 1
    again = check(tmp_path)
    assert (again.code, "fell 20.0 points or more by people's" in again.json["headline"]) == (
        1,
        True,
    )
