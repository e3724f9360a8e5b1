"""Run the commands of a Markdown page as its reader would.

In a ```console block, a line that starts with `$ ` is a command. It may go on over lines that end
in a backslash, or have a here-document. The lines after it are all of its output and errors, where
`...` stands for any text within a line, or alone for any lines, and runs of spaces count as one.
With no lines shown, any output will do. A command must exit 0 unless `$ echo $?` follows it.

A comment on the line above a block changes what is done with it:

    <!-- not run -->            a console block that needs a terminal, a network or your own files
    <!-- file: gate.toml -->    a block of any language is saved under that name

The page starts in a scratch folder that has a copy of docs/ and of sample_runs/.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from requal_tui.cli import main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"^(?:<!-- (?P<note>[^\n]*?) -->\n)?"
    r"(?P<fence>`{3,})(?P<language>\w*)\n(?P<body>.*?)^(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)
SHELL_SYNTAX = re.compile(r"[|&;<>$`*?#~]")
QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")
STATUS = "echo $?"


@dataclass
class Step:
    line: int
    command: str
    shown: list[str] = field(default_factory=list)
    code: int = 0


def steps_of(body, first_line):
    steps, lines = [], enumerate(body.splitlines(), first_line)
    for number, line in lines:
        if line == f"$ {STATUS}":
            steps[-1].code = int(next(lines)[1])
        elif line.startswith("$ "):
            command = line[2:]
            while command.endswith("\\"):
                command = command[:-1] + next(lines)[1]
            if here := re.search(r"<<\s*['\"]?(\w+)", command):
                while not command.endswith(f"\n{here[1]}"):
                    command += "\n" + next(lines)[1]
            steps.append(Step(number, command))
        else:
            assert steps, f"line {number}: a console block starts with a command"
            steps[-1].shown.append(line)
    return steps


def matches(shown, output):
    def squeezed(lines):
        return [" ".join(line.split()) for line in lines if line.strip()]

    pattern = "".join(
        r"(?:.*\n)*?"
        if line == "..."
        else ".*?".join(map(re.escape, re.split(r" ?\.\.\. ?", line))) + "\n"
        for line in squeezed(shown)
    )
    printed = "".join(f"{line}\n" for line in squeezed(output.splitlines()))
    return not pattern or re.fullmatch(pattern, printed) is not None


def execute(command):
    """The exit code and the output. A plain `requal` command runs in this process, for speed."""
    if not SHELL_SYNTAX.search(QUOTED.sub("", command)):
        program, *arguments = shlex.split(command)
        if program == "cd":
            os.chdir(*arguments)
            return 0, ""
        if program == "requal":
            output = io.StringIO()
            with redirect_stdout(output), redirect_stderr(output):
                return main(arguments), output.getvalue()
    done = subprocess.run(
        command,
        shell=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    return done.returncode, done.stdout


def follow(page, scratch):
    """Fail at the first command that does not do what the page shows. Returns how many ran."""
    for name in ("docs", "sample_runs"):
        shutil.copytree(ROOT / name, scratch / name, ignore=shutil.ignore_patterns("__pycache__"))
    written, ran = page.read_text(encoding="utf-8"), 0
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with chdir(scratch), mock.patch.dict(os.environ, PATH=path):
        for block in BLOCK.finditer(written):
            note = block["note"] or ""
            if note.startswith("file: "):
                Path(note.removeprefix("file: ")).write_text(block["body"], encoding="utf-8")
            elif block["language"] == "console" and note != "not run":
                first_line = written.count("\n", 0, block.start("body")) + 1
                for step in steps_of(block["body"], first_line):
                    code, output = execute(step.command)
                    place = f"{page.name}:{step.line}: `{step.command}`"
                    assert code == step.code, f"{place} exits {code}, not {step.code}:\n{output}"
                    assert matches(step.shown, output), f"{place} prints:\n{output}"
                    ran += 1
    return ran
