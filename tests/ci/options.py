"""Options of `compare` that these tests share."""

from tests.studies import write

GATE = "[aggregate]\nmax_regression = 0.08\nmin_score = 0.7\n"


FAIL_ON = ("--fail-on", "regression")


def gate(folder, text=GATE, name="limits.toml"):
    (folder / name).write_text(text)
    return "--gate", folder / name


def listing(folder, rows):
    return "--items", write(folder / "cases.jsonl", [{"id": row["id"]} for row in rows])
