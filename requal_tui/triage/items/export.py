"""Handing items on: as JSONL or CSV, which `--items` reads back, or to the user's pager."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import polars as pl

from requal_tui.comparison import LABELS, OVERALL, RESULT, Outcomes
from requal_tui.errors import BadInputError
from requal_tui.files import os_errors, replacing
from requal_tui.progress import Progress, silent
from requal_tui.runs import guard_runs
from requal_tui.runs.frame import FIELD
from requal_tui.runs.rows.exported import FORMAT, RESULTS, VERSION, as_cell
from requal_tui.text import inert
from requal_tui.triage.failures.reasons import first_faults
from requal_tui.triage.items.sheet import ItemList
from requal_tui.triage.notes import Notebook
from requal_tui.triage.requests import TEXTS, one_each, with_texts

SUFFIXES = (".jsonl", ".csv")


def require_suffix(path: Path) -> None:
    """Raise BadInputError unless the name ends in one of `SUFFIXES`."""
    if path.suffix.lower() not in SUFFIXES:
        raise BadInputError(f"{path}: end the name in {' or '.join(SUFFIXES)}")


def export(listing: ItemList, notebook: Notebook, path: Path, progress: Progress = silent) -> None:
    """Write a row per item, in the list's order, with the repeat that scored lowest.

    Raises BadInputError for the path of an input.
    """
    baseline = listing.sheet.comparison.baseline
    settings = baseline.settings
    inputs = [settings.requirements.path, *(f for r in baseline.rubric.declared for f in r.files)]
    require_suffix(path)
    with os_errors(path):
        guard_runs(path, settings.runs.values(), inputs, folder=settings.folder)
    rows = _rows(listing, notebook, progress)
    progress("Writing")
    with replacing(path) as file:
        if path.suffix.lower() == ".csv":
            _as_cells(rows).write_csv(file, include_bom=True, line_terminator="\r\n")
        else:
            rows.write_ndjson(file)


def _rows(listing: ItemList, notebook: Notebook, progress: Progress) -> pl.DataFrame:
    comparison, requirement = listing.sheet.comparison, listing.sheet.requirement
    items, table = listing.items, comparison.baseline.items
    blamed = []
    for why in first_faults(comparison, comparison.new, requirement, items, progress).values():
        label = "" if why.requirement == OVERALL else f"{why.requirement}: "
        blamed.append((why.item, label + why.signature, label + why.words))
    results = items.to_frame("item").with_columns(requirement=pl.lit(requirement))
    for part in (
        pl.DataFrame(blamed, {"item": pl.UInt32, "cause": str, "reason": str}, orient="row"),
        notebook.item_tags(comparison),
        _answers(comparison.old, RESULT + requirement, "incumbent"),
        _answers(comparison.new, RESULT + requirement, "candidate"),
    ):
        results = results.join(part, "item", "left", maintain_order="left")
    roles = [role for role in ("id", *LABELS) if role in table]
    fields = {c.removeprefix(FIELD): c for c in table.columns if c.startswith(FIELD)}
    return table[items].select(
        *roles,
        *(pl.col(column).alias(name) for name, column in fields.items() if name not in roles),
        *(column.alias(RESULTS + column.name) for column in results.drop("item")),
        pl.lit(FORMAT).alias(VERSION),
    )


def _answers(side: Outcomes, column: str, run: str) -> pl.DataFrame:
    worst = one_each(side.requests, column)["item", "row"]
    rows = worst.with_columns(score=side.values(column)[worst["item"]])
    rows = with_texts(side, rows, [role for role in TEXTS if role in side.run.frame])
    return rows.select("item", pl.exclude("item", "row").name.prefix(f"{run}_"))


def _as_cells(rows: pl.DataFrame) -> pl.DataFrame:
    tags = [
        pl.Series(c.name, [json.dumps(t, ensure_ascii=False) if t else None for t in c.to_list()])
        for c in rows
        if c.dtype == pl.List
    ]
    cells = rows.with_columns(tags).with_columns(as_cell(pl.col(pl.String)))
    cells.columns = [*pl.select(as_cell(pl.lit(pl.Series(cells.columns)))).to_series()]
    return cells


def page(text: str) -> None:
    """Wait while $PAGER shows the text, made inert, from a private file that is then removed.

    No shell reads the setting. Raises BadInputError if it cannot run.
    """
    setting = os.environ.get("PAGER", "").strip() or ("less" if shutil.which("less") else "more")
    try:
        words = shlex.split(setting, posix=os.name != "nt")
    except ValueError as error:
        raise BadInputError(f"$PAGER cannot be read: {str(error).lower()}") from error
    if not (words and (program := shutil.which(words[0]))):
        raise BadInputError(f'no pager "{setting}"; set $PAGER to one that is installed')
    # Ctrl+C reaches both processes. The pager would inherit SIG_IGN, but not a handler.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        with os_errors(program), tempfile.TemporaryDirectory(prefix="requal-") as folder:
            path = Path(folder, "output.txt")
            path.write_text(inert(text.replace("\r\n", "\n")) + "\n", encoding="utf-8")
            subprocess.run([program, *words[1:], path], check=False)
    finally:
        signal.signal(signal.SIGINT, before)
