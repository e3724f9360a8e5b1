"""Write the synthetic `formatting` study: summaries that say the same but are shaped otherwise."""

import json
from collections import Counter
from datetime import date, timedelta
from random import Random

from .writing import Row, folder_argument, write_tables

SEED = 3
MODELS = {"incumbent": "brief-1", "candidate": "brief-2"}
# The incumbent's fault and the candidate's, and how many items have that pair.
FAULTS: Counter[tuple[str | None, str | None]] = Counter(
    {
        (None, None): 166,
        (None, "extra_heading"): 9,
        (None, "bold_headings"): 3,
        (None, "fence"): 4,
        (None, "preamble"): 2,
        (None, "long_date"): 3,
        (None, "extra_key"): 2,
        ("extra_heading", "extra_heading"): 4,
        ("bold_headings", None): 3,
        ("preamble", None): 1,
        ("long_date", None): 2,
        ("extra_key", None): 1,
    }
)
HEADINGS = ("What happened", "Impact", "Next step")
SERVICES = ("billing", "search", "checkout", "export", "sign-in", "reporting", "upload")
# A sentence for each heading.
NOTES = {
    "incident": (
        "The {service} service ran out of database connections.",
        "Requests failed for {count} minutes.",
        "Raise the pool size and alert on it.",
    ),
    "meeting": (
        "The {service} team reviewed the quarter's plan.",
        "{count} tasks moved to the next quarter.",
        "Send the revised plan to the product owner.",
    ),
    "release": (
        "A new version of {service} went to all regions.",
        "Median response time fell by {count} ms.",
        "Remove the old code path.",
    ),
    "support": (
        "A customer could not open the {service} page.",
        "{count} accounts had the same problem.",
        "Confirm the fix and close the ticket.",
    ),
}


def _summary(title: str, day: date, sentences: list[str], fault: str | None) -> str:
    heading = "**{}**" if fault == "bold_headings" else "## {}"
    sections = [f"{heading.format(h)}\n{s}" for h, s in zip(HEADINGS, sentences, strict=True)]
    if fault == "extra_heading":
        sections.append("## Conclusion\nNo other action is needed.")
    written = f"{day:%B} {day.day}, {day.year}" if fault == "long_date" else day.isoformat()
    record = {"title": title, "date": written, "body": "\n\n".join(sections)}
    if fault == "extra_key":
        record["confidence"] = "high"
    text = json.dumps(record, indent=2)
    if fault == "fence":
        return f"```json\n{text}\n```"
    return f"Sure! Here is the summary:\n\n{text}" if fault == "preamble" else text


def make_tables() -> dict[str, list[Row]]:
    rng = Random(SEED)
    pairs = list(FAULTS.elements())
    rng.shuffle(pairs)
    tables: dict[str, list[Row]] = {"items": [], "incumbent": [], "candidate": []}
    for index, faults in enumerate(pairs):
        item_id, kind = f"note-{index + 1:03}", list(NOTES)[index % len(NOTES)]
        service, count = rng.choice(SERVICES), rng.randint(4, 45)
        day = date(2026, 11, 1) + timedelta(days=rng.randrange(30))
        sentences = [line.format(service=service, count=count) for line in NOTES[kind]]
        prompt = (
            "Summarise as JSON with title, date (YYYY-MM-DD) and a Markdown body of exactly "
            f"three ## sections.\n\n{kind.title()} note, {day.day} {day:%B %Y}: "
        )
        tables["items"].append(
            {"id": item_id, "slice": kind, "input": prompt + " ".join(sentences)}
        )
        for (role, model), fault in zip(MODELS.items(), faults, strict=True):
            output = _summary(f"{kind.title()}: {service}", day, sentences, fault)
            tables[role].append({"id": item_id, "model": model, "output": output})
    return tables


if __name__ == "__main__":
    write_tables(folder_argument(__doc__), make_tables())
