import pytest

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.load import read_run


def read(tmp_path, field, cells, **options):
    rows = "".join(f"q{n},{cell}\n" for n, cell in enumerate(cells))
    (tmp_path / "run.csv").write_text(f"id,{field}\n{rows}", encoding="utf-8")
    return read_run("run.csv", Reading(**options), folder=tmp_path)


@pytest.mark.parametrize("error", ["#DIV/0!", "#NAME?", "#¡VALOR!", "Err:502"])
@pytest.mark.parametrize(
    ("field", "good", "bad", "options"),
    [
        ("score", "1", "0", {}),
        ("passed", "TRUE", "FALSE", {}),
        ("score", "5", "1", {"score_range": (1, 5)}),
        ("grade", "4", "2", {"pass_when": "grade >= 4"}),
        ("grade", "fine", "bad", {"pass_when": "grade != bad"}),
        ("grade", "fine", "bad", {"pass_when": "grade ~ ^f"}),
    ],
)
def test_a_failed_formula_is_a_gap(tmp_path, error, field, good, bad, options):
    run = read(tmp_path, field, [good, error, bad], **options)
    assert run.frame["score"].to_list() == [1, None, 0]
    assert [doubt.places for doubt in run.doubts if doubt.kind == "unreadable"] == [("run.csv:3",)]


def test_a_column_of_failed_formulas_says_to_mend_them(tmp_path):
    with pytest.raises(BadInputError, match=r"run\.csv:2: score .* mend the formula"):
        read(tmp_path, "score", ["#REF!", "#REF!", "1"])


def test_an_output_that_looks_like_a_failed_formula_is_still_judged(tmp_path):
    run = read(tmp_path, "output", ["7", "#DIV/0!"], pass_when="output = 7")
    assert run.frame["score"].to_list() == [1, 0]
