"""Synthetic traffic, and JSONL files by name."""

from pathlib import Path

from tests.studies import read, write


def save(name, rows):
    Path(name).parent.mkdir(exist_ok=True)
    write(Path(name), rows)


def load(name):
    return read(Path(name))


def traffic(n=600):
    """en, de and fr as 7 : 2 : 1, a third of each on the pro plan, over 1 to 30 November."""
    return [
        {
            "id": f"r{i}",
            "timestamp": f"2026-11-{1 + 30 * i // n:02}T23:30:00Z",
            "lang": "en" if i % 10 < 7 else "de" if i % 10 < 9 else "fr",
            "plan": "free" if i % 3 else "pro",
            "size": i,
            "input": f"question {i}",
        }
        for i in range(n)
    ]
