"""The build that this tree is compared with, and the cache of its answers."""

import io
import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".net"
ONE_THREAD = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Build:
    cache: Path
    """Holds the revision's files in `source`, and the answers that it has given."""
    python: Path


def build(revision, python=None):
    """Unpack the revision, and install it unless `python` has it already."""
    commit = _git("rev-parse", "--short", f"{revision}^{{commit}}").decode().strip()
    cache = CACHE / commit
    if not (cache / "source").exists():
        with tarfile.open(fileobj=io.BytesIO(_git("archive", commit))) as archive:
            archive.extractall(cache / "source", filter="data")
    if python is None:
        python = cache / "venv/bin/python"
        if not python.with_name("requal").exists():
            subprocess.run([sys.executable, "-m", "venv", cache / "venv"], check=True)
            subprocess.run([python, "-m", "pip", "install", "-q", cache / "source"], check=True)
    return Build(cache, Path(python).absolute())


def run_script(python, name, *arguments):
    """Run a script of this folder, isolated so that it imports the requal which `python` has."""
    script = Path(__file__).with_name(name)
    subprocess.run([python, "-I", script, *arguments], check=True, env=os.environ | ONE_THREAD)


def answers_of(python, name, job):
    """What a script that takes `JOB ANSWERS`, both files of JSON, answers."""
    with TemporaryDirectory() as scratch:
        asked, answered = Path(scratch, "job"), Path(scratch, "answers")
        asked.write_text(json.dumps(job))
        run_script(python, name, asked, answered)
        return json.loads(answered.read_text())


def _git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
