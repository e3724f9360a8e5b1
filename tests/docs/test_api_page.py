import doctest
import shutil

from tests.docs.console import ROOT


def test_the_examples_of_the_api_do_what_they_show(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_runs/formatting", tmp_path / "sample_runs/formatting")
    monkeypatch.chdir(tmp_path)
    page = str(ROOT / "docs/reference/api.md")
    ran = doctest.testfile(page, False, optionflags=doctest.ELLIPSIS, encoding="utf-8")
    assert (ran.failed, ran.attempted > 10) == (0, True)
