"""A script that either build runs: `replay_commands.py JOB ANSWERS` runs recorded commands."""

import json
import os
import re
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from pathlib import Path

from requal_tui.cli import main

TIMES_AND_DIGESTS = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?|\b[0-9a-f]{64}\b")
SHORT_DIGEST = re.compile(r"(?<![.\w])[0-9a-f]{12}\b")


def masked(text):
    return SHORT_DIGEST.sub("*", TIMES_AND_DIGESTS.sub("*", text))


def restore(command, work, store):
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    for name, kept in command["files"].items():
        if "link" in kept:
            Path(name).symlink_to(kept["link"])
        elif "content" in kept:
            shutil.copyfile(store / kept["content"], name)
            os.utime(name, (kept["modified"], kept["modified"]))
        else:
            Path(name).mkdir()
    os.chdir(command["folder"])
    for name, value in command["environment"].items():
        os.environ.pop(name, None)
        if value is not None:
            os.environ[name] = value


def ledgers(work):
    return {path: path.read_bytes() for path in work.rglob("requal.ledger") if path.is_file()}


def answer(command, work):
    before, out, err = ledgers(work), StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = main(command["arguments"])
    found = {"exit": code, "stdout": masked(out.getvalue()), "stderr": masked(err.getvalue())}
    with suppress(ValueError):
        found |= {"json": json.loads(found["stdout"]), "stdout": ""}
    found["ledger"] = []
    for path, content in sorted(ledgers(work).items()):
        earlier = before.get(path, b"")
        if content.startswith(earlier):
            added = masked(content.removeprefix(earlier).decode())
            found["ledger"] += map(json.loads, added.splitlines())
        else:
            found["ledger"].append({"kind": "old entries rewritten"})
    made = (p for p in work.rglob("*") if p.is_file() and str(p) not in command["files"])
    found["new files"] = dict.fromkeys((p.name for p in made if p.suffix != ".pyc"), True)
    return found


if __name__ == "__main__":
    asked, output = (Path(argument).absolute() for argument in sys.argv[1:])
    job = json.loads(asked.read_text())
    work, answers = Path(job["work"]), []
    for command in job["commands"]:
        restore(command, work, Path(job["store"]))
        answers.append(answer(command, work))
    output.write_text(json.dumps(answers))
    shutil.rmtree(work, ignore_errors=True)
