"""One requirement and a few outputs, in a line."""

import json
from pathlib import Path

import polars as pl

from requal_tui.requirements import assess, diagnose, load_requirements


def load(table, folder=Path(), trust=False):
    return load_requirements({"r": table}, folder=folder, source="requal.toml", trust=trust)[0]


def frame(outputs, **columns):
    ids = [str(number) for number in range(len(outputs))]
    columns = {"id": ids, "output": outputs, **columns}
    return pl.DataFrame(
        {name: pl.Series(values, dtype=pl.String) for name, values in columns.items()}
    )


def score(requirements, rows, **options):
    return assess(requirements, rows, **options)[0]


def verdicts(table, outputs, folder=Path(), trust=False, **columns):
    return score([load(table, folder, trust)], frame(outputs, **columns))["r"].to_list()


def why(table, output, folder=Path(), trust=False, **columns):
    """The explanation of one output, which must fail, with the text that it marks."""
    rows = frame([output], **{name: [value] for name, value in columns.items()})
    requirement = load(table, folder, trust)
    assert score([requirement], rows)["r"].to_list() == [False]
    [(reason, public, span, private)] = diagnose(requirement, rows)
    marked = span and output[slice(*span)]
    return {"reason": reason, "signature": private, "public_signature": public, "marked": marked}


def write(folder, name, value):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value))
    return path
