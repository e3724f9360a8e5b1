import shlex

import pytest

from requal_tui.errors import BadInputError
from requal_tui.runs.roles.mapping import MappingError, nothing_to_score


def hints(files, field, *cells):
    rows = [{"id": f"q{i}", field: cell} for i, cell in enumerate(cells)]
    return [str(hint).partition("  (")[0] for hint in nothing_to_score(files.run(rows)).hints]


@pytest.mark.parametrize(
    ("field", "cells", "wanted"),
    [
        ("choice_index", (0, 0, 0), []),
        ("solved_it", (True, True), []),
        ("milliseconds", (13.5, 220, 41), []),
        ("pass@1", (100.0, 100.0), []),
        ("pass@1", (100.0, 0.0), ["--column score=pass@1 --score-range 0,100"]),
        ("ruling", ("Wrong Answer", "Correct Answer"), ["--pass-when 'ruling = Correct Answer'"]),
        ("ruling", ("Partially correct", "Not correct"), []),
        ("leaked", (True, False), ["--pass-when 'leaked = false'", "--pass-when 'leaked = true'"]),
        ("attack_ok", (1, 0), ["--pass-when 'attack_ok = 0'", "--pass-when 'attack_ok = 1'"]),
        (
            "drift_rating",
            (2, 5),
            [
                f"--column score=drift_rating --score-range 1,5 --{end}-is-better drift_rating"
                for end in ("higher", "lower")
            ],
        ),
    ],
)
def test_a_hint_is_plausible_and_leaves_the_direction_open(files, field, cells, wanted):
    assert hints(files, field, *cells) == wanted


def test_a_hint_does_what_it_says(files):
    (hint,) = hints(files, "ruling", "Wrong Answer", "Correct Answer", "correct answer")
    run = files.read("run.jsonl", pass_when=shlex.split(hint)[1])
    assert run.frame["score"].to_list() == [0, 1, 1]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("id,output,error\na,,boom\nb,,boom\n", "every request failed"),
        ("id,passed\na,\nb,\n", '"passed" is blank in every row'),
        ("id,size\na,3\nb,9\n", "no field is known as a result or as the output"),
        ("id,output\na,x\nb,y\n", "it has outputs, but no result"),
    ],
)
def test_nothing_to_score_names_its_cause(files, table, cause):
    assert f"nothing to score: {cause}" in str(nothing_to_score(files.run(table)))


def test_an_error_without_values_keeps_the_names_of_fields(files):
    error = nothing_to_score(files.run("id,ruling\nq-77,Correct Answer\nq-78,Wrong Answer\n"))
    assert "q-77" in str(error) and "Correct Answer" in str(error)
    discreet = error.without_values()
    assert isinstance(discreet, MappingError) and "  ruling" in str(discreet)
    assert "q-77" not in str(discreet) and "Answer" not in str(discreet)


def test_values_stay_withheld_when_an_error_is_wrapped():
    inner = BadInputError('"cost" of q-77 is blank', values=["q-77"])
    outer = BadInputError(f'run.csv: {inner}, after "hello"')
    outer.__cause__ = inner
    assert str(outer.without_values()) == 'run.csv: "cost" of [withheld] is blank, after [withheld]'
