"""What the command imports, since that is most of a small comparison's time."""

import subprocess
import sys

from tests.studies import runs, write

MOST_MODULES = 165


def last_line(program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    return ran.stdout.splitlines()[-1]


def test_a_plain_compare_loads_only_what_it_uses(tmp_path):
    old, new = runs(en=(90, 3, 3, 4), de=(90, 4, 3, 3))
    files = write(tmp_path / "old.jsonl", old), write(tmp_path / "new.jsonl", new)
    program = "import sys; from requal_tui.cli import main; main(); print(*sys.modules)"
    loaded = last_line(program, "compare", *files).split()
    unused = ("ledger.history", "rollout", "monitoring", "running", "screens", "since")
    unused += ("report.candidates", "report.render.markdown", "report.json", "api.study")
    prefixes = (
        *(f"requal_tui.{name}" for name in unused),
        "scipy.special._basic",
        "email",
        "textual",
    )
    assert [name for name in loaded if name.startswith(prefixes)] == []
    # Each costs about half a millisecond, on a start-up that has a target.
    assert sum(name.startswith("requal_tui") for name in loaded) <= MOST_MODULES


def test_a_plan_needs_only_the_compiled_part_of_scipy_special():
    program = (
        "import sys; from requal_tui.cli.process import tune; tune();"
        "from requal_tui.stats.power import detectable_drop;"
        "print(detectable_drop(0.9, 240, alpha=0.05), 'scipy.special._basic' in sys.modules)"
    )
    assert last_line(program) == "0.072 False"


def test_the_program_ends_after_the_exit_handlers_and_keeps_what_they_print():
    program = (
        "import atexit; from requal_tui import cli;"
        "cli.main = lambda: atexit.register(print, 'handled') and 0; cli.program()"
    )
    assert last_line(program) == "handled"


def test_the_rest_of_scipy_special_loads_on_first_use_with_the_same_functions():
    program = (
        "from requal_tui.cli.process import tune; tune();"
        "from scipy import special; first = special.betaincinv;"
        "from scipy.special import comb;"
        "print(comb(5, 2), special.betaincinv is first)"
    )
    assert last_line(program) == "10.0 True"
