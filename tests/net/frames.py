"""Read the same run files with two builds, and list what differs."""

import hashlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from requal_tui.config.options import OPTIONS
from tests.net.builds import ROOT, answers_of

FOLDERS = (ROOT / "tests", ROOT / "sample_runs", ROOT.parent / "shared/data")
SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".eval", ".out", ".xml", ".xlsx", ".parquet", ".gz"}
NOT_RUNS = re.compile(r"^(expected|cases|tools|reference_values)\.|\.schema\.json$")
ITEMS = re.compile(r"(items|dataset)\.")
SCRIPT = "read_frames.py"
SHOWN = 70


def differences(old, folders, filters=(), *, text=False):
    """Lines that name each reading which differs, and how. The last one counts them."""
    found = (job for top in folders for job in _jobs(top, old.cache))
    jobs = {name: job for name, job in found if not filters or any(f in name for f in filters)}
    before, after = _cached_answers(old, jobs), answers_of(sys.executable, SCRIPT, jobs)
    lines, differing = [], 0
    for name in jobs:
        changed = [
            f"    {location}: {change}"
            for location in before[name] | after[name]
            for change in changes(before[name].get(location), after[name].get(location), text)
        ]
        if changed:
            lines += [name, *changed]
            differing += 1
    return [*lines, f"{differing} of {len(jobs)} readings differ"]


def changes(old, new, text):
    """How two descriptions of one run differ. Wording counts only with `text`."""
    if not old or not new or ("error" in old) != ("error" in new):
        return [f"{_outcome(old)} -> {_outcome(new)}"]
    parts = [part for part in old | new if old.get(part) != new.get(part)]
    found = []
    for part in parts:
        was, now = old.get(part), new.get(part)
        if was is None or now is None:
            if part.startswith(("column", "doubt")):
                found.append(f"{'gains' if was is None else 'loses'} {part}")
        elif isinstance(was, list):
            found.append(f"{part}: {_values(was, now)}")
        elif text or not part.startswith("wording"):
            found.append(f"{part}: {was} -> {now}")
    rows = [len(parts.get("column id", ())) for parts in (old, new)]
    if rows[0] != rows[1]:
        return [f"{rows[0]} rows -> {rows[1]}", *(c for c in found if not c.startswith("column"))]
    return found


def _outcome(parts):
    if not parts:
        return "not there"
    if "error" in parts:
        return f"{parts['error']} {parts.get('wording of the error', '')[: 3 * SHOWN]!r}"
    return f"reads {len(parts['column id'])} rows"


def _values(old, new):
    pairs = [(was, now) for was, now in zip(old, new, strict=False) if was != now]
    if not pairs:
        return "its length differs"
    was, now = pairs[0]
    start = next((i for i, (a, b) in enumerate(zip(was, now, strict=False)) if a != b), len(was))
    shown = slice(max(0, start - SHOWN // 2), start + SHOWN // 2)
    return f"{len(pairs)} of {len(old)} differ, as {was[shown]} -> {now[shown]}"


def _jobs(top, cache):
    """Each file alone, each old and new pair, each study, and each command kept beside them."""
    for path in sorted(path for path in top.rglob("*") if path.is_dir()):
        name = path.relative_to(top.parent)
        folder = _made(path, cache / "made" / name)
        for runs, options in _readings(folder):
            words = [*runs, *(f"--{key} {value}" for key, value in options.items() if value)]
            job = {"folder": str(folder), "runs": runs, "options": options}
            yield f"{name}: {' '.join(words) or 'requal.toml'}", job


def _made(folder, copy):
    """The folder, or a copy in which its make.py has written the runs."""
    if not (folder / "make.py").exists():
        return folder
    if not copy.exists():
        shutil.copytree(folder, copy, copy_function=shutil.copyfile)
        copy.chmod(0o755)
        subprocess.run([sys.executable, "make.py"], cwd=copy, check=True)
    return copy


def _readings(folder):
    names = [
        path.name
        for path in sorted(folder.iterdir())
        if (path.suffix in SUFFIXES and not NOT_RUNS.search(path.name))
        or (path.is_dir() and path.name.startswith(("old", "new")))
    ]
    for name in names:
        candidate = name.replace("old", "new", 1)
        if candidate != name and candidate in names:
            yield [name, candidate], {"items": next(filter(ITEMS.match, names), None)}
        else:
            yield [name], {}
    if (folder / "requal.toml").exists():
        yield [], {}
    for words in _commands(folder):
        runs = [word for word in words[:3] if word.partition("::")[0] in names]
        if runs and (options := _options(words)):
            yield runs, options


def _commands(folder):
    """The arguments of `compare` in the folder's scripts, and in a cases.json beside it."""
    for script in folder.glob("*.sh"):
        lines = script.read_text().replace("\\\n", " ")
        for arguments in re.findall(r"(?m)^[^#\n]* compare (.*)", lines):
            try:
                yield list(shlex.shlex(arguments, posix=True, punctuation_chars=True))
            except ValueError:  # the line ends inside a quotation
                continue
    if (listed := folder.parent / "cases.json").exists():
        for case in json.loads(listed.read_text()):
            if case["folder"] == folder.name:
                yield case.get("compare", [])


def _options(words):
    options = {}
    for word, value in zip(words, [*words[1:], ""], strict=False):
        name = word.removeprefix("--").replace("-", "_")
        if not word.startswith("--") or name not in OPTIONS or name in ("by", "requirements"):
            continue
        if OPTIONS[name].multiple:
            options.setdefault(name, []).append(value)
        else:
            options[name] = value if OPTIONS[name].metavar else True
    return options


def _cached_answers(old, jobs):
    """The old build reads again only where a job, its folder or the reading script has changed."""
    (old.cache / "frames").mkdir(parents=True, exist_ok=True)
    script = Path(__file__).with_name(SCRIPT).read_text()
    stored = {}
    for name, job in jobs.items():
        files = sorted(Path(job["folder"]).iterdir())
        state = [script, job, [(path.name, path.stat().st_mtime_ns) for path in files]]
        stored[name] = old.cache / "frames" / hashlib.sha256(repr(state).encode()).hexdigest()
    if missing := {name: job for name, job in jobs.items() if not stored[name].exists()}:
        for name, answer in answers_of(old.python, SCRIPT, missing).items():
            stored[name].write_text(json.dumps(answer))
    return {name: json.loads(path.read_text()) for name, path in stored.items()}
