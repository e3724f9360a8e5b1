"""Small synthetic runs and studies, driven through the command line."""

import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import StringIO

from requal_tui.cli import main
from requal_tui.study.study import Study

SIGNED = ("--signer", "release-owner", "--reason", "agreed in review")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    def row(self, requirement="overall", **piece):
        rows = self.json["rows"]
        return next(r for r in rows if (r["requirement"], r["slice"]) == (requirement, piece))

    def cells(self, requirement="overall", **piece):
        return list(self.row(requirement, **piece)["pairs"].values())

    def measure(self, metric, **piece):
        rows = self.json["operational"]
        return next(r for r in rows if (r["metric"], r["slice"]) == (metric, piece))

    def criterion(self, name):
        return next(c for c in self.json["criteria"] if c["name"] == name)

    @property
    def verdicts(self):
        return {c["name"]: c["verdict"] for c in self.json["criteria"]}

    @property
    def doubts(self):
        return {doubt["kind"]: doubt["fate"] for doubt in self.json["doubts"]}

    @property
    def gaps(self):
        return {gap["kind"]: gap["n"] for gap in self.json["gaps"] if not gap["slice"]}


def requal(*arguments):
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    return Ran(code, out.getvalue(), err.getvalue())


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def edit(path, old, new):
    before = path.read_text()
    assert old in before
    path.write_text(before.replace(old, new))


def runs(start=0, **tables):
    """Two runs from each slice's (both, regressed, fixed, neither)."""
    old, new = [], []
    for name, table in tables.items():
        cells = zip(
            table, [(True, True), (True, False), (False, True), (False, False)], strict=True
        )
        for i, pair in enumerate((pair for count, pair in cells for _ in range(count)), start):
            for rows, model, passed in zip((old, new), ("old-1", "new-2"), pair, strict=True):
                rows.append({"id": f"{name}-{i}", "lang": name, "model": model, "passed": passed})
    return old, new


def compared(folder, old, new, *options):
    files = write(folder / "old.jsonl", old), write(folder / "new.jsonl", new)
    return requal("compare", *files, *options, "--format", "json")


def draft(folder, old, new, gate, settings="", by='["lang"]'):
    write(folder / "old.jsonl", old)
    write(folder / "new.jsonl", new)
    (folder / "gate.toml").write_text(gate)
    head = f'[slices]\nby = {by}\n[runs]\nincumbent = "old.jsonl"\ncandidate = "new.jsonl"\n'
    (folder / "requal.toml").write_text(head + settings)
    return folder


def frozen(folder, *parts, **named):
    """Through the engine, which spares each test the forecast that the command prints."""
    Study(draft(folder, *parts, **named)).freeze("release-owner")
    return folder


def check(folder, *options):
    return requal("check", folder, *options, "--format", "json")


def judged(folder, *parts, **named):
    return check(frozen(folder, *parts, **named))
