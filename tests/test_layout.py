"""Imports run one way."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"__init__", "errors", "progress", "text"},
    {"files", "doubts", "typed_numbers"},
    {"stats", "config", "sample_runs"},
    {"runs"},
    {"requirements"},
    {"comparison"},
    {"gate"},
    {"ledger"},
    {"result"},
    {"monitor"},
    {"triage", "plan"},
    {"report"},
    {"study"},
    {"cli", "screens"},
    {"__main__"},
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
SOURCES = [path for top in ("requal_tui", "screens") for path in (ROOT / top).rglob("*.py")]


def part_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return parts[1] if parts[0] == "requal_tui" else parts[0]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {(path, name) for path in SOURCES for name in imports(path)}


def offenders(is_wrong):
    found = (f"{path.relative_to(ROOT)}: {name}" for path, name in IMPORTS if is_wrong(path, name))
    return sorted(found)


def test_each_part_imports_only_those_below_it():
    def is_wrong(path, name):
        top, _, rest = name.partition(".")
        own, other = part_of(path), rest.partition(".")[0].replace("__version__", "__init__")
        return top == "requal_tui" and other != own and RANK[other] >= RANK[own]

    assert offenders(is_wrong) == []


@pytest.mark.parametrize(
    ("libraries", "barred"),
    [
        (("textual",), set(RANK) - {"screens"}),
        (("polars", "numpy", "scipy"), {"screens", "cli"}),
        (("polars",), {"stats", "config"}),
        (("scipy.stats", "socket", "http", "urllib.request"), set(RANK)),
    ],
)
def test_libraries_stay_where_they_belong(libraries, barred):
    prefixes = tuple(f"{library}." for library in libraries)
    assert offenders(lambda p, name: part_of(p) in barred and f"{name}.".startswith(prefixes)) == []


def test_help_imports_no_heavy_library():
    program = (
        "import sys; from requal_tui.cli import main, root;"
        "[main([*command, '--help']) for command in [[], *([c] for c in root.requal.commands)]];"
        "sys.exit(' '.join({'polars', 'scipy', 'numpy', 'textual'} & set(sys.modules)) or 0)"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    assert ran.stdout.count("Example") == ran.stdout.count("Usage:")
