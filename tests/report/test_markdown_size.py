import pytest

from requal_tui.report.document import (
    Bullets,
    Cell,
    Document,
    Line,
    Paragraph,
    Section,
    ShellLine,
    TextTable,
    Tone,
)
from requal_tui.report.documents.printed import printed
from requal_tui.report.render.markdown import as_markdown
from requal_tui.study.study import Study
from tests.studies import draft as write_study

GITHUB = 65_536


@pytest.mark.parametrize("filler", ["x", "@", "😀"])
def test_any_document_fits_and_keeps_its_verdict(filler):
    long = filler * 70_000
    table = TextTable([long], [Line([Cell(long, Tone.BAD)]), *[Line([filler * 90])] * 300])
    sections = [Section(f"part {n}", [table, Bullets([long]), ShellLine(long)]) for n in range(3)]
    page = as_markdown(Document(long, ["A doubt."], sections, Paragraph("✗ FAIL")))
    assert len(page.encode("utf-16-le")) // 2 < GITHUB
    assert "**✗ FAIL**\n\nA doubt." in page and "Cut to fit" in page


def test_every_failing_criterion_outlasts_the_cut(tmp_path):
    names = [f"s{n:03}-{'x' * 60}" for n in range(250)]
    old = [{"id": f"{s}/{i}", "lang": s, "passed": True} for s in names for i in range(30)]
    new = [row | {"passed": False} for row in old]
    gate = "[per_slice.default]\nmax_regression = 0.05\n"
    study = Study(write_study(tmp_path, old, new, gate))
    study.freeze("release-owner")
    page = as_markdown(printed(study.check(), full=True))
    criteria = page.partition("## Criteria")[2]
    assert len(page) < GITHUB and "Cut to fit" in page
    assert all(name in criteria for name in names)
