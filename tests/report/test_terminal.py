import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from requal_tui import Result
from requal_tui.comparison.results import Estimate
from requal_tui.report.document import Cell, Line, TextTable
from requal_tui.report.plot import Scale, interval_plot
from requal_tui.report.render.terminal import Terminal, table_lines
from requal_tui.sample_runs import copy_sample
from requal_tui.study.study import Study
from tests.studies import SIGNED, frozen, requal, runs, write


@pytest.fixture(scope="module")
def invoices(tmp_path_factory):
    study = Study(copy_sample("invoices", tmp_path_factory.mktemp("report")))
    study.freeze("release-owner")
    return study.check()


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in ("COLUMNS", "NO_COLOR", "TERM"):
        monkeypatch.delenv(name, raising=False)


def printed(result, capsys, *, full=False):
    print(Result(result)._for_stdout("table", full=full))
    return capsys.readouterr().out


def line_of(out, start):
    found = next(line for line in out.splitlines() if line.startswith(f"{start} "))
    return " ".join(found.split())


def compare(folder, old, new, *options):
    files = write(folder / "old.jsonl", old), write(folder / "new.jsonl", new)
    return requal("compare", *files, "--by", "lang", *options).out


def test_one_screen_has_the_four_answers_and_all_that_blocks_a_pass(invoices, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    out = printed(invoices, capsys)
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert lines[1:3] == [
        "✗ FAIL",
        "Can we switch? No: 4 criteria failed, though the total gained 2.9 points.",
    ]
    flat = " ".join(lines)
    assert (
        "What got worse? de_invoices fell 19.2 points. Also schema_validity in tool_calls" in flat
    )
    top = " ".join(lines[:15])
    for cause in (
        "de_invoices: 38 .*DD.MM.YYYY",
        '"amount" as text',
        "p99: 36 .*timed out",
        "cost: .*60% longer",
    ):
        assert re.search(cause, top)
    assert "What now? Read what got worse" in flat
    assert "? medical: refusals rise at most 0.5 points +5.0 [" in flat
    for blocker in ("tool_calls: schema_validity at least 99%", "latency p99 at most 5 s"):
        assert blocker in out
    assert "date_format fell and have no limit" in flat
    assert "retries" not in out
    assert len(lines) <= 35
    assert not re.search(r"\b(open|suspect|alarm|uncovered|completeness|per_slice)\b", out)


def test_what_a_pass_rests_on_comes_before_any_table(tmp_path):
    old, new = ([row | {"cost": 0.002} for row in run] for run in runs(de=(900, 0, 0, 100)))
    gate = "[aggregate]\nmax_regression = 0.02\n[cost]\nmax_increase_per_request = 0.2"
    top, rest = requal("check", frozen(tmp_path, old, new, gate), "--dry-run").out.split("\n\n", 1)
    assert "PASS: at most 2 points worse" in top
    assert "“cost rises at most 20%” holds unless one request can cost more than" in top
    assert top.lower().count("dry run") == 1
    assert line_of(rest, "cost per 1,000 requests").startswith("cost per 1,000 requests 1,000 2.00")


def test_a_pass_on_signatures_says_so_and_names_the_signer(tmp_path):
    study = frozen(tmp_path, *runs(de=(20, 2, 2, 6)), "[aggregate]\nmax_regression = 0.02")
    assert line_of(requal("check", study).out, "? score").endswith("30 too close to call")
    requal("accept", study, "--all-open", *SIGNED)
    out = requal("check", study).out
    assert "Only on a signature, which stands in for evidence on 1 criterion" in out
    assert line_of(out, "? score").endswith("accepted by release-owner")


def test_a_piped_row_has_n_both_scores_and_every_interval(invoices, capsys):
    out = printed(invoices, capsys, full=True)
    assert line_of(out, "de_invoices").startswith(
        "de_invoices 240 90.0 [85.6, 93.2] 70.8 [64.8, 76.2] −19.2 [−25.0, −13.9] ✗ FAIL"
    )
    assert out.index("\nde_invoices ") < out.index("\nmedical ") < out.index("\nen_receipts ")
    assert "\x1b" not in out


def test_a_slice_that_fails_on_a_requirement_does_not_read_as_a_pass(invoices, capsys):
    out = printed(invoices, capsys, full=True)
    assert re.search(
        r"\ntool_calls .* ✓ pass.*\n  ↳ but not on “schema_validity at least 99%”", out
    )


def test_80_columns_hold_every_criterion_and_interval_uncut(invoices, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    out = printed(invoices, capsys, full=True)
    assert max(map(len, out.splitlines())) <= 80
    assert all(str(ruling.criterion) in out for ruling in invoices.judgement.rulings)
    assert "240 90.0 70.8 −19.2 [−25.0, −13.9] ✗ FAIL" in line_of(out, "de_invoices")
    assert "--criterion per_slice.medical.max_regression" in " ".join(out.split())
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


def test_all_that_bars_a_pass_is_listed_and_the_table_of_criteria_counts_the_rest(tmp_path):
    tables = {f"s{i}": (4, 0, 1, 0) for i in range(100)}
    study = frozen(tmp_path, *runs(**tables), "[per_slice.default]\nmax_regression = 0.02")
    brief, full = (requal("check", study, *flag).out for flag in ([], ["--full"]))
    assert all(f"\n? lang={name}: score drops at most 2 points " in brief for name in tables)
    listed = len(re.findall(r"^\? lang=s\d+: score", full, re.MULTILINE))
    assert f"{100 - listed} ? inconclusive: too few items" in full


def test_unpaired_runs_are_labelled_and_show_both_sizes(tmp_path):
    old, new = runs(de=(30, 0, 0, 10))[0], runs(100, de=(20, 0, 0, 5))[1]
    out = compare(tmp_path, old, new, "--unpaired")
    assert "UNPAIRED" in out.splitlines()[0]
    assert line_of(out, "de").startswith("de 40/25 75.0")


def test_gaps_are_named_at_the_top(tmp_path):
    old, new = runs(de=(30, 0, 0, 10))
    out = compare(tmp_path, old, new[:-3])
    assert out.index("3 items not in the candidate's run (3 in de)") < out.index("What got worse?")


def test_wide_characters_keep_the_columns_aligned():
    table = TextTable(
        ["slice", "n"],
        [Line(["日本語", "1"]), Line(["abcdef", "2"])],
    )
    assert list(table_lines(table, Terminal()))[1:] == ["日本語  1", "abcdef  2"]


def test_a_narrow_page_moves_a_long_name_and_cuts_nothing():
    lines = [Line(["x" * 30, Cell("90.0", aside="[85.6, 93.2]")]), Line(["short", "1.0"])]
    table = TextTable(["name", "score"], lines)
    assert list(table_lines(table, Terminal(20, wraps=True)))[1:] == [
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
