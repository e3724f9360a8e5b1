"""Synthetic runs on 400 items, of which the even ones are "de" and the odd ones "en"."""

from tests.studies import requal, write

ITEMS = 400
OLD_FAILS = range(40)


def run(model, fails, cost=None, items=ITEMS):
    rows = [
        {"id": f"q{i}", "lang": "en" if i % 2 else "de", "model": model, "passed": i not in fails}
        for i in range(items)
    ]
    return [row | {"cost": cost, "latency_ms": 500} for row in rows] if cost else rows


def usual():
    """`thrifty` and `dear` are level; `broken` fails 60 more German items."""
    return {
        "old": run("old", OLD_FAILS, 0.01),
        "dear": run("dear", range(16), 0.009),
        "thrifty": run("thrifty", range(2, 20), 0.004),
        "broken": run("broken", {*OLD_FAILS, *range(100, 220, 2)}, 0.001),
    }


def saved(folder, runs):
    return [write(folder / f"{name}.jsonl", rows) for name, rows in runs.items()]


def frozen_study(folder, runs, gate="[aggregate]\nmax_regression = 0.03\n"):
    saved(folder, runs)
    named = "".join(f'{name} = "{name}.jsonl"\n' for name in list(runs)[1:])
    settings = f'[slices]\nby = ["lang"]\n[runs]\nincumbent = "old.jsonl"\n{named}'
    (folder / "requal.toml").write_text(settings)
    (folder / "gate.toml").write_text(gate)
    assert requal("freeze", folder, "--signer", "release-owner").code == 0
    return folder
