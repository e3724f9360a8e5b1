import re
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest

from tests.report.test_report import BROKEN, GATE, GOOD, SMALL, Parsed, reported
from tests.review.reviews import label_first
from tests.studies import draft, frozen, requal, runs, write
from tests.study.test_review_gate import REVIEW, equal_runs, review_of

EVIDENCE = '<section class="evidence">'


def first_page(html):
    return " ".join(" ".join(Parsed(html.split("<body>")[1].split(EVIDENCE)[0]).texts).split())


def plotted(html):
    """Where each row has its zero, its limit and its change."""
    rows = {}
    for name, svg in re.findall(r'"name">(.*?)</span>(<svg.*?</svg>)', html):
        drawn = ElementTree.fromstring(svg)
        places = [("line[@class='zero']", "x1"), ("line[@class='limit']", "x1"), ("g/circle", "cx")]
        rows[name] = [float(e.get(x).rstrip("%")) for tag, x in places for e in drawn.findall(tag)]
    return rows


@pytest.mark.parametrize(
    ("table", "options", "decision"),
    [
        (GOOD, (), "Switch"),
        (GOOD, ("--dry-run",), "Passes, unrecorded"),
        (BROKEN, (), "Do not switch"),
        (SMALL, (), "Do not switch yet"),
    ],
)
def test_only_a_recorded_pass_says_to_switch(tmp_path, table, options, decision):
    pages = reported(frozen(tmp_path, *runs(de=table), GATE), *options)[1]
    assert f"- Decision: **{decision}**" in pages["md"]


def test_the_first_page_draws_each_limit_and_gives_the_bill_and_the_days(tmp_path):
    old, new = runs(de=BROKEN, en=GOOD)
    old, new = ([row | {"cost": cost} for row in run] for run, cost in ((old, 0.002), (new, 0.003)))
    gate = GATE + "[per_slice.de]\nmax_regression = 0.07\n[cost]\nmax_increase_per_request = 0.1\n"
    settings = (
        draft(tmp_path, old, new, gate, "[traffic]\nrequests_per_day = 1000\n") / "requal.toml"
    )
    late = datetime.now(UTC).date() - timedelta(days=3)
    settings.write_text(f"deadline = {late}\n{settings.read_text()}")
    requal("freeze", tmp_path, "--signer", "release-owner")
    html = reported(tmp_path)[1]["html"]
    zero, limit, change = plotted(html)["de"]
    assert (change - zero) / (limit - zero) == pytest.approx(35 / 7, rel=0.01)
    page = first_page(html)
    assert re.search(r"Rises by 30\.\d\d a month .*2\.00 → 3\.00 per 1,000 requests", page)
    assert "3 days overdue" in page
    assert re.search(r"✗ cost rises at most 10% \+50\.0%.* FAIL", page)
    assert re.search("Who signed. Gate frozen .* by release-owner.* Signature", page)


def test_under_review_the_plot_never_shows_the_judges_grades(tmp_path):
    frozen(tmp_path, *equal_runs(), "[aggregate]\nmax_regression = 0.17\n", REVIEW)
    assert not plotted(reported(tmp_path)[1]["html"])
    label_first(review_of(tmp_path), 10_000)
    html = reported(tmp_path)[1]["html"]
    assert len(plotted(html)["the whole set"]) == 3
    assert "by people's labels, each" in first_page(html)


def test_several_candidates_share_one_first_page(tmp_path):
    old, good = runs(de=GOOD)
    bad = [row | {"passed": i % 2 == 0, "model": "bad"} for i, row in enumerate(good)]
    files = {"old": old, "good": [row | {"model": "good"} for row in good], "bad": bad}
    for name, rows in files.items():
        write(tmp_path / f"{name}.jsonl", rows)
    (tmp_path / "gate.toml").write_text("[aggregate]\nmax_regression = 0.05\n")
    paths = (tmp_path / f"{name}.jsonl" for name in files)
    requal("compare", *paths, "--gate", tmp_path / "gate.toml", "-o", tmp_path / "r.html")
    page = first_page((tmp_path / "r.html").read_text())
    for said in ("Decision on good Passes, unrecorded", "(gate not frozen)", "bad: ✗ FAIL"):
        assert said in page
