"""Small pairs of runs whose counts can be checked by hand."""

import json

from requal_tui.config.settings import Settings

HOSTILE = "[/red]\x1b[2J"


def write_run(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path.name


def two_runs(folder, **settings):
    """120 items that the incumbent passes. The candidate fails 20 of law's 40, and lacks 3 of the
    hostile slice's."""
    topics, languages = ("maths", "law", HOSTILE), ("en", "de")
    items = [
        {"id": f"q{i}", "topic": topics[i // 40], "language": languages[i % 2], "output": "text"}
        for i in range(120)
    ]
    old = [item | {"passed": True} for item in items]
    new = [item | {"passed": not 40 <= i < 60} for i, item in enumerate(items[:117])]
    runs = {
        "incumbent": write_run(folder / "old.jsonl", old),
        "candidate": write_run(folder / "new.jsonl", new),
    }
    return Settings(runs, folder, **settings)
