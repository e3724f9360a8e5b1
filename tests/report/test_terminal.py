import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from requal_tui.cli.printing import print_result
from requal_tui.comparison.results import Estimate
from requal_tui.report.plot import Scale, interval_plot
from requal_tui.report.render.terminal import Page, table_lines
from requal_tui.report.tables import Cell, Column, Line, Table, number
from requal_tui.sample_runs import copy_sample
from requal_tui.study.study import Study
from tests.studies import frozen, requal, runs, write


@pytest.fixture(scope="module")
def invoices(tmp_path_factory):
    study = Study(copy_sample("invoices", tmp_path_factory.mktemp("report")))
    study.freeze("release-owner")
    return study.check()


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in ("COLUMNS", "NO_COLOR", "TERM"):
        monkeypatch.delenv(name, raising=False)


def printed(result, capsys):
    print_result(result, "table")
    return capsys.readouterr().out


def line_of(out, start):
    return " ".join(next(line for line in out.splitlines() if line.startswith(start)).split())


def compare(folder, old, new, *options):
    files = write(folder / "old.jsonl", old), write(folder / "new.jsonl", new)
    return requal("compare", *files, "--by", "lang", *options).out


def test_a_piped_row_has_n_both_scores_and_every_interval(invoices, capsys):
    out = printed(invoices, capsys)
    assert line_of(out, "de_invoices").startswith(
        "de_invoices 240 90.0 [85.6, 93.2] 70.8 [64.8, 76.2] −19.2 [−25.0, −13.9] ✗ FAIL"
    )
    assert out.index("\nde_invoices") < out.index("\nmedical") < out.index("\nen_receipts")
    assert "\x1b" not in out


def test_a_slice_that_fails_on_a_requirement_does_not_read_as_a_pass(invoices, capsys):
    assert "+2.8 [−1.6, +7.4] ✗ FAIL" in line_of(printed(invoices, capsys), "tool_calls")


def test_80_columns_hold_every_criterion_and_interval_uncut(invoices, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    out = printed(invoices, capsys)
    assert max(map(len, out.splitlines())) <= 80
    assert all(ruling.criterion.name in out for ruling in invoices.judgement.rulings)
    assert re.search(r"240 90.0 70.8 −19.2 \[−25.0, −13.9\] ✗ FAIL ─+●", line_of(out, "de_inv"))
    assert re.search(r"latency p99 .* 8.2 s .*\n  ↳ old \[.+\], new \[.+\]", out)
    assert "…" not in out


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_asks_for_none(
    invoices, capsys, monkeypatch, no_color, coloured
):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("NO_COLOR", no_color)
    assert ("\x1b[" in printed(invoices, capsys)) is coloured


def test_many_slices_are_counted_but_no_regression_is_left_out(tmp_path):
    fallen = {f"bad{i}": (0, 20, 0, 0) for i in range(30)}
    out = compare(tmp_path, *runs(**fallen, **{f"ok{i}": (4, 0, 0, 1) for i in range(200)}))
    assert all(f"\n{name} " in out for name in fallen)
    assert "Left out: 200 more slices" in out


def test_open_criteria_that_are_left_out_are_counted(tmp_path):
    tables = {f"s{i}": (4, 0, 1, 0) for i in range(100)}
    study = frozen(tmp_path, *runs(**tables), "[per_slice.default]\nmax_regression = 0.02")
    out = requal("check", study).out
    listed = len(re.findall(r"^per_slice\.", out, re.MULTILINE))
    assert f"{100 - listed} inconclusive and holding the gate open" in out


def test_unpaired_runs_are_labelled_and_show_both_sizes(tmp_path):
    old, new = runs(de=(30, 0, 0, 10))[0], runs(100, de=(20, 0, 0, 5))[1]
    out = compare(tmp_path, old, new, "--unpaired")
    assert "UNPAIRED" in out.splitlines()[0]
    assert line_of(out, "de ").startswith("de 40/25 75.0")


def test_gaps_are_flagged_at_the_top_and_listed(tmp_path):
    old, new = runs(de=(30, 0, 0, 10))
    out = compare(tmp_path, old, new[:-3])
    assert out.index("Some evidence is missing") < out.index("Slices")
    assert "3 items not in the candidate's run (3 in de)" in out


def test_wide_characters_keep_the_columns_aligned():
    table = Table([Column("slice"), number("n")], [Line(["日本語", "1"]), Line(["abcdef", "2"])])
    assert list(table_lines(table, Page()))[1:] == ["日本語  1", "abcdef  2"]


def test_a_narrow_page_moves_a_long_name_and_cuts_nothing():
    lines = [Line(["x" * 30, Cell("90.0", aside="[85.6, 93.2]")]), Line(["short", "1.0"])]
    table = Table([Column("name"), number("score")], lines)
    assert list(table_lines(table, Page(20, wraps=True)))[1:] == [
        "x" * 30,
        "        90.0",
        "short    1.0",
    ]


@given(st.lists(st.floats(-1, 1), min_size=3, max_size=3), st.integers(3, 40))
def test_a_plotted_interval_touches_the_zero_line_only_if_it_holds_zero(ends, width):
    low, value, high = sorted(ends)
    plot = interval_plot(Estimate(value, low, high), Scale(-1, 1), width)
    assert (len(plot), plot.count("●")) == (width, 1)
    assert ("│" not in plot) == (low <= 0 <= high)
