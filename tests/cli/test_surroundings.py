"""Whatever surrounds the process, the exit code is never a wrong verdict."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from requal_tui.errors import BadInputError
from requal_tui.study.study import Study
from tests.studies import check, frozen, requal, runs

GATE = "looks = 1\n[aggregate]\nmax_regression = 0.1\n"
REQUAL = [sys.executable, "-m", "requal_tui"]
BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")


@pytest.fixture
def study(tmp_path):
    return frozen(tmp_path, *runs(dé=(200, 3, 3, 9)), GATE)


def in_shell(rest, *arguments, **environment):
    command = ["sh", "-c", f'exec "$@" {rest}', "sh", *REQUAL, *arguments]
    return subprocess.run(command, capture_output=True, env=BUFFERED | environment, check=False)


@needs_full_device
@pytest.mark.parametrize(
    ("argument", "redirection"),
    [("--help", ">/dev/full"), ("--help", ">/dev/full 2>&1"), ("compare", "2>/dev/full")],
)
def test_a_full_disk_is_bad_input_even_where_that_cannot_be_said(argument, redirection):
    assert in_shell(redirection, argument).returncode == 2


def test_an_error_stays_off_standard_output_when_standard_error_is_closed():
    ran = in_shell("2>&-", "compare")
    assert (ran.returncode, ran.stdout) == (2, b"")


@pytest.mark.parametrize(("argument", "code"), [("--help", 141), ("compare", 2)])
def test_a_closed_pipe_is_no_verdict(argument, code):
    reading, writing = os.pipe()
    os.close(reading)
    assert (
        subprocess.call([*REQUAL, argument], stdout=writing, stderr=writing, env=BUFFERED) == code
    )
    os.close(writing)


def test_the_verdict_needs_neither_standard_output_nor_a_unicode_locale(study):
    ran = in_shell(">&-", "check", study, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_an_interrupt_during_the_first_imports_exits_130_with_no_traceback():
    script = (
        "import signal, sys\n"
        "from requal_tui.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, a: event == 'import' and a[0] == 'click'"
        f" and signal.raise_signal({signal.SIGINT:d}))\n"
        "sys.exit(main(['--help']))"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (ran.returncode, ran.stderr) == (130, b"")


@pytest.mark.parametrize("option", ["--items", "--requirements"])
def test_a_pipe_is_refused_and_not_waited_for(study, option):
    os.mkfifo(study / "pipe")
    ran = requal("compare", study / "old.jsonl", study / "new.jsonl", option, study / "pipe")
    assert ran.code == 2
    assert "not a regular file" in ran.err


def test_a_run_that_grows_while_it_is_judged_spends_no_look(study):
    run = study / "new.jsonl"
    lines = run.read_text().splitlines(keepends=True)
    run.write_text("".join(lines[:-5]))

    def finish(step):
        if step == "Scoring the candidate":
            run.write_text("".join(lines))

    with pytest.raises(BadInputError, match="changed while it was being read"):
        Study(study, progress=finish).check()
    assert check(study).code == 0


def test_judged_results_and_a_dry_run_write_nothing(study):
    def written():
        return {path: path.stat().st_mtime_ns for path in (study, *study.iterdir())}

    before = written()
    assert (check(study, "--dry-run").code, written()) == (0, before)
    check(study)
    before = written()
    assert (check(study).code, written()) == (0, before)
