"""Imports run one way, between the parts and inside each folder."""

import ast
import subprocess
import sys
import tomllib
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import requal_tui

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"frozen", "grouping"},
    {"__init__", "errors", "progress", "text", "literals"},
    {"files", "doubts", "typed_numbers"},
    {"stats", "config", "sample_runs", "agents"},
    {"runs"},
    {"requirements", "running"},
    {"comparison"},
    {"review", "behaviour"},
    {"gate"},
    {"ledger", "since"},
    {"result"},
    {"candidates", "monitoring"},
    {"triage", "planning", "rollout"},
    {"report"},
    {"study"},
    {"api"},
    {"cli", "screens"},
    {"__main__"},
]
RUNS_VOCABULARY = "roles.hints rows.exported values.cells"
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
SOURCES = [path for top in ("requal_tui", "screens") for path in (ROOT / top).rglob("*.py")]
# The root names the API for type checkers, and imports it only when it is used.
SOURCES.remove(ROOT / "requal_tui/__init__.py")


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
        other = "api" if other in ("", *requal_tui.__all__) else other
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


def test_commands_call_the_api_and_nothing_else():
    """Beside it they have only what declares options, and errors and text to print."""
    allowed = {"", "__version__", *requal_tui.__all__, "api", "cli", "config", "errors", "text"}

    def is_wrong(path, name):
        top, _, rest = name.partition(".")
        is_engine = top == "requal_tui" and rest.partition(".")[0] not in allowed
        return part_of(path) == "cli" and is_engine

    assert offenders(is_wrong) == []


def test_no_module_hides_a_public_name():
    modules = {path.stem for path in (ROOT / "requal_tui").iterdir()} | {"screens", "sample_runs"}
    assert modules & set(requal_tui.__all__) == set()


def test_a_class_name_has_one_meaning():
    """The API's classes wrap the engine's of the same name."""
    names = Counter(
        node.name
        for path in SOURCES
        if part_of(path) != "api"
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, uses in names.items() if uses > 1] == []


@pytest.mark.parametrize(
    ("folder", "open_modules"),
    [
        ("runs", f"frame spellings privacy steps matching {RUNS_VOCABULARY}"),
        ("comparison", "advice"),
        ("config", "listing"),
        ("gate", "chances units judge labelled regressions"),
    ],
)
def test_a_folder_is_imported_through_its_front(folder, open_modules):
    front = f"requal_tui.{folder}."
    allowed = tuple(f"{front}{name}." for name in open_modules.split())

    def is_wrong(path, name):
        is_behind = name.startswith(front) and name.count(".") > 2
        return is_behind and part_of(path) != folder and not f"{name}.".startswith(allowed)

    assert offenders(is_wrong) == []


def module_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ("requal_tui", *parts) if parts[0] == "screens" else parts


def cycles(sources):
    """For each folder, a circle among its modules and subfolders. `sources` is text by module."""
    folders = defaultdict(lambda: defaultdict(set))
    for module, source in sources.items():
        for node in ast.walk(ast.parse(source)):
            if not isinstance(node, ast.ImportFrom):
                continue
            name = resolve_name("." * node.level + (node.module or ""), ".".join(module[:-1]))
            base = tuple(name.split("."))
            for alias in node.names:
                inner = (*base, alias.name)
                known = (inner, (*inner, "__init__"), base, (*base, "__init__"))
                target = next((each for each in known if each in sources), module)
                if target != module:
                    depth = next(i for i, part in enumerate(module) if part != target[i])
                    folders[module[:depth]][module[depth]].add(target[depth])
    found = {}
    for folder, graph in folders.items():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            found[".".join(folder)] = set(error.args[1])
    return found


def test_no_folder_has_a_cycle():
    assert cycles({module_of(path): path.read_text(encoding="utf-8") for path in SOURCES}) == {}


def test_a_cycle_is_found_through_a_subfolder_and_a_late_import():
    sources = {
        ("top", "a"): "from top.sub import b",
        ("top", "sub", "b"): "",
        ("top", "sub", "c"): "def late():\n    from ..a import name",
    }
    assert cycles(sources) == {"top": {"a", "sub"}}


def test_every_data_file_is_in_the_wheel():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {package: ROOT / folder for package, folder in setup["package-dir"].items()}
    packed = {
        path
        for package, patterns in setup["package-data"].items()
        for pattern in patterns
        for path in folders.get(package, ROOT / package.replace(".", "/")).glob(pattern)
    }
    files = {path for folder in folders.values() for path in folder.rglob("*") if path.is_file()}
    assert {path for path in files - packed if path.suffix not in (".py", ".pyc")} == set()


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
