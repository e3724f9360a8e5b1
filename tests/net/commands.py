"""Run the commands of the old build's tests with both builds, and list what differs.

Each command starts from the files that the old build left, so stored studies are tried too.
"""

import difflib
import hashlib
import json
import math
import sys
import sysconfig
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.net.builds import answers_of, run_script

IDENTITY = ("name", "kind", "requirement", "metric", "mix", "candidate")
"""With `slice`, what a list's entries are matched by, so that a new entry is one difference."""
TOLERANCE = 1e-9
EXAMPLES = 3
SHOWN = 160


def differences(old, filters=(), *, text=False):
    """Lines that give each kind of difference, with examples. The last one counts the commands."""
    job, before = _recorded(old)
    chosen = [
        (command, answer)
        for command, answer in zip(job["commands"], before, strict=True)
        if not filters or any(part in _name(command, job) for part in filters)
    ]
    job["commands"] = [command for command, _ in chosen]
    after = answers_of(sys.executable, "replay_commands.py", job)
    kinds, differing = defaultdict(dict), 0
    for number, ((command, was), now) in enumerate(zip(chosen, after, strict=True)):
        found = list(changes(was, now, text))
        differing += bool(found)
        for kind, example in found:
            kinds[kind].setdefault(number, f"{_name(command, job)}\n        {example}".rstrip())
    lines = []
    for kind in sorted(kinds, key=lambda kind: (not kind.startswith("exit"), kind)):
        examples = list(kinds[kind].values())
        shown = examples if filters or kind.startswith("exit") else examples[:EXAMPLES]
        lines += [f"{kind} ({len(examples)})", *(f"    {example}" for example in shown)]
    return [*lines, f"{differing} of {len(chosen)} commands differ"]


def changes(old, new, text):
    """The kind of each difference between two answers, and an example of it."""
    if old["exit"] != new["exit"]:
        yield f"exit {old['exit']} -> {new['exit']}", new["stderr"].strip()[:SHOWN]
    for part in ("json", "ledger", "new files"):
        yield from _changes(part, old.get(part), new.get(part), text)
    for part in ("stdout", "stderr"):
        if text and old[part] != new[part]:
            lines = difflib.unified_diff(old[part].splitlines(), new[part].splitlines(), n=0)
            yield part, "\n        ".join(line for line in list(lines)[2:] if line[0] != "@")


def _changes(path, old, new, text, place=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key in old and key in new:
                yield from _changes(f"{path}.{key}", old[key], new[key], text, place)
            else:
                yield f"{path} {'loses' if key in old else 'gains'} {key}", place
    elif _is_table(old) and _is_table(new):
        was, now = _by_identity(old), _by_identity(new)
        for key in was | now:
            if key in was and key in now:
                yield from _changes(f"{path}[]", was[key], now[key], text, f"{place}{key}: ")
            else:
                yield f"{path} {'loses' if key in was else 'gains'} an entry", f"{place}{key}"
        if was.keys() == now.keys() and list(was) != list(now):
            yield f"{path} is in another order", place
    elif not _is_same(old, new) and (text or not _is_prose(old, new)):
        yield path, f"{place}{json.dumps(old)[:SHOWN]} -> {json.dumps(new)[:SHOWN]}"


def _is_table(value):
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


def _by_identity(entries):
    found, seen = {}, Counter()
    for entry in entries:
        names = [entry[part] for part in IDENTITY if isinstance(entry.get(part), str)]
        key = " ".join([*names, *([str(entry["slice"])] if entry.get("slice") else [])])
        seen[key] += 1
        found[key if seen[key] == 1 else f"{key} #{seen[key]}"] = entry
    return found


def _is_same(old, new):
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_is_same, old, new))
    if {type(old), type(new)} <= {int, float}:
        return math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return old == new


def _is_prose(*values):
    """Whether all are sentences or lists of them, which differ in wording alone."""
    texts = [text for value in values for text in (value if isinstance(value, list) else [value])]
    return all(isinstance(text, str) and " " in text for text in texts)


def _name(command, job):
    words = (
        word.rpartition("/")[2] if job["work"] in word else word for word in command["arguments"]
    )
    return f"{command['test']}: {' '.join(words)}"


def _recorded(old):
    """The job of replaying every command, and the old build's answers to it."""
    # Studies hold absolute paths, so a command is replayed in the folder where it was recorded.
    key = hashlib.sha256(bytes(old.cache)).hexdigest()[:8]
    work, store = Path(tempfile.gettempdir(), f"requal-net-{key}"), old.cache / f"commands-{key}"
    if not (store / "commands.json").exists():
        packages = sysconfig.get_path("purelib")
        run_script(old.python, "record_commands.py", old.cache / "source", packages, work, store)
    commands = json.loads((store / "commands.json").read_text())
    job = {"work": str(work), "store": str(store), "commands": commands}
    script = Path(__file__).with_name("replay_commands.py").read_bytes()
    answers = store / f"answers-{hashlib.sha256(script).hexdigest()[:8]}.json"
    if not answers.exists():
        answers.write_text(json.dumps(answers_of(old.python, "replay_commands.py", job)))
    return job, json.loads(answers.read_text())
