"""The app as a process, in a pseudo-terminal."""

import os
import select
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")
termios = pytest.importorskip("termios")

LEAVE_ALTERNATE_SCREEN = "\x1b[?1049l"
PROGRAM = """
import sys, threading, types
from pathlib import Path
from requal_tui.screens import app

def load(request, known, agreed):
    secret = "a customer's invoice"
    {}

LOADING = "requal_tui.screens.shell.loading"
assert LOADING not in sys.modules
sys.modules[LOADING] = types.SimpleNamespace(load_or_ask=load)
code = app.run(Path("study"))
assert not {{"polars", "numpy", "scipy"}} & sys.modules.keys()
sys.exit(code)
"""


def run_app(load, quit_after=None):
    """The exit code, all that was drawn, and whether the terminal's modes were restored."""
    screen, terminal = pty.openpty()
    modes = termios.tcgetattr(terminal)
    environment = {name: value for name, value in os.environ.items() if name != "REQUAL_DEBUG"}
    command = [sys.executable, "-c", PROGRAM.format(load)]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen(command, env=environment, **streams)
    drawn, silences = b"", 0
    try:
        while silences < 600:
            ended = process.poll() is not None
            if select.select([screen], [], [], 0.05)[0]:
                drawn += os.read(screen, 65536)
            elif ended:
                break
            else:
                silences += 1
            if quit_after and quit_after.encode() in drawn:
                os.write(screen, b"q")
                quit_after = None
        return process.poll(), drawn.decode(), termios.tcgetattr(terminal) == modes
    finally:
        process.kill()
        process.wait()
        os.close(screen)
        os.close(terminal)


def test_the_first_frame_needs_no_engine_and_quitting_does_not_wait_for_a_load():
    code, _, sane = run_app("threading.Event().wait()", quit_after="Cancel")
    assert (code, sane) == (0, True)


@pytest.mark.parametrize("kind", ["KeyError", "BaseException"])
def test_a_crash_exits_70_with_one_line_and_none_of_the_data(kind):
    code, drawn, sane = run_app(f"raise {kind}(secret)")
    assert (code, sane) == (70, True)
    assert "invoice" not in drawn
    last_words = drawn.rpartition(LEAVE_ALTERNATE_SCREEN)[2]
    assert "requal: this is a bug: " in last_words and last_words.count("\n") == 1
