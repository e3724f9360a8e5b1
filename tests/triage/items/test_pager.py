import shlex
import signal
import sys
from pathlib import Path

import pytest

from requal_tui.errors import BadInputError
from requal_tui.triage.items.export import page

ECHO = "import sys; print(sys.argv[1:-1], open(sys.argv[-1]).read(), sys.argv[-1], sep='|', end='')"


def test_the_pager_gets_inert_text_in_a_file_that_is_then_removed(monkeypatch, capfd):
    monkeypatch.setenv("PAGER", f"{shlex.join([sys.executable, '-c', ECHO])} ; $(id)")
    page("a\x1b[2J\r\nb")
    arguments, shown, path = capfd.readouterr().out.split("|")
    assert (arguments, shown) == ("[';', '$(id)']", "a\\x1b[2J\nb\n")
    assert not Path(path).parent.exists()


@pytest.mark.parametrize("setting", ["no-such-pager", "less '"])
def test_a_pager_that_cannot_run_is_a_message(monkeypatch, setting):
    monkeypatch.setenv("PAGER", setting)
    with pytest.raises(BadInputError, match=r"\$PAGER"):
        page("an output")


def test_ctrl_c_in_the_pager_does_not_reach_the_app(monkeypatch):
    heard = []
    before = signal.signal(signal.SIGINT, lambda number, frame: heard.append(number))
    try:
        interrupt = "import os, signal; os.kill(os.getppid(), signal.SIGINT)"
        monkeypatch.setenv("PAGER", shlex.join([sys.executable, "-c", interrupt]))
        page("an output")
        assert heard == []
        signal.raise_signal(signal.SIGINT)
        assert heard == [signal.SIGINT]
    finally:
        signal.signal(signal.SIGINT, before)
