"""A script that the old build runs: its own tests, noting each command and the files before it.

`record_commands.py SOURCE PACKAGES WORK STORE`, where PACKAGES is a folder that has pytest.
A test that watches which files are opened fails here, as they are copied. Its commands still count.
"""

import hashlib
import json
import os
import re
import sys
from pathlib import Path

TESTS = [
    *(f"tests/{name}" for name in ("ci", "study", "monitor", "candidates", "report", "review")),
    *(f"tests/gate/test_{n}.py" for n in ("verdicts", "operational", "cost_cap", "reviewed")),
    "tests/test_together.py",
]


def kept(path, store):
    """What it takes to make the path again. Each content is stored once, under its digest."""
    if path.is_symlink():
        return {"link": str(path.readlink())}
    if not path.is_file():
        return {}
    content = path.read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    if not (store / digest).exists():
        (store / digest).write_bytes(content)
    return {"content": digest, "modified": path.stat().st_mtime}


def recording(main, work, store, commands):
    def record(arguments):
        named = "\n".join([*arguments, str(Path.cwd())])
        tops = {work / name for name in re.findall(re.escape(f"{work}/") + r"([^/\n]+)", named)}
        paths = [path for top in sorted(tops) for path in (top, *sorted(top.rglob("*")))]
        command = {
            "test": os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0].removeprefix("tests/"),
            "arguments": arguments,
            "folder": str(Path.cwd()),
            "environment": {name: os.environ.get(name) for name in ("COLUMNS", "NO_COLOR")},
            "files": {str(path): kept(path, store) for path in paths if os.path.lexists(path)},
        }
        commands.append(command)
        return main(arguments)

    return record


if __name__ == "__main__":
    source, packages, work, store = map(Path, sys.argv[1:])
    sys.path += [str(packages), str(source)]  # last, so that the installed requal is the one run
    os.chdir(source)

    import pytest

    from tests import studies

    store.mkdir(parents=True, exist_ok=True)
    commands = []
    studies.main = recording(studies.main, work, store, commands)
    pytest.main(["-q", "--tb=no", "-o", "pythonpath=", f"--basetemp={work}", *TESTS])
    if not commands:
        sys.exit("no command was recorded")
    (store / "commands.json").write_text(json.dumps(commands))
