"""Synthetic logs and synthetic models, for following guides/logs.md without calling anything.

    python stand_in.py logs OUT             60,000 support tickets of November 2026
    python stand_in.py run MODEL ITEMS OUT  one result for each item

The models are "old" and "new". Each routes about nine tickets in ten correctly, and they disagree
on about one in twelve. A result depends only on the model and the ticket's id.
"""

import json
import random
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

REQUESTS = 60_000
LANGUAGES = {"en": 80, "de": 14, "fr": 6}
TOPICS = ("refund", "delivery", "invoice", "password")


def logs() -> Iterator[dict[str, object]]:
    chance = random.Random(0)
    for number in range(REQUESTS):
        (language,) = chance.choices(list(LANGUAGES), list(LANGUAGES.values()))
        yield {
            "id": f"t-{number:05}",
            "timestamp": f"2026-11-{1 + 30 * number // REQUESTS:02}T12:00:00Z",
            "language": language,
            "input": f"Ticket {number} about my {TOPICS[number % len(TOPICS)]}",
        }


def run(model: str, items: Path) -> Iterator[dict[str, object]]:
    for line in items.read_text().splitlines():
        ticket = json.loads(line)["id"]
        hard = random.Random(ticket).random() < 0.06
        slipped = random.Random(f"{model} {ticket}").random() < 0.045
        yield {"id": ticket, "model": model, "passed": not (hard or slipped), "cost": 0.004}


def write(rows: Iterable[dict[str, object]], name: str) -> None:
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["logs", output]:
            write(logs(), output)
        case ["run", model, items, output]:
            write(run(model, Path(items)), output)
        case _:
            sys.exit(__doc__)
