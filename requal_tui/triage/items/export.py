"""A list of items as JSONL or CSV, which `--items` reads back."""

import json
from pathlib import Path

import polars as pl

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.items.table import LABELS
from requal_tui.comparison.scores.outcomes import Outcomes
from requal_tui.comparison.scores.scoring import RESULT
from requal_tui.errors import BadInputError
from requal_tui.files import os_errors, replacing
from requal_tui.progress import Progress, silent
from requal_tui.runs import guard_runs
from requal_tui.runs.frame import FIELD
from requal_tui.runs.rows.exported import FORMAT, RESULTS, VERSION, as_cell
from requal_tui.triage.items.lists import Listing, causes
from requal_tui.triage.notes import Notebook

SUFFIXES = (".jsonl", ".csv")


class AlreadyThereError(BadInputError):
    """The file exists, and may be replaced if the user says so."""


def export(
    listing: Listing,
    notebook: Notebook,
    path: Path,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> None:
    """A row per item, in the list's order. Of its repeats, the one that scored lowest."""
    if path.suffix.lower() not in SUFFIXES:
        raise BadInputError(f"{path}: end the name in {' or '.join(SUFFIXES)}")
    with os_errors(path):
        _guard(path, listing.sheet.comparison.baseline)
        if path.exists() and not overwrite:
            raise AlreadyThereError(f"{path} is already there")
    rows = _rows(listing, notebook, progress)
    progress("Writing")
    with replacing(path) as file:
        if path.suffix.lower() == ".csv":
            _as_cells(rows).write_csv(file, include_bom=True, line_terminator="\r\n")
        else:
            rows.write_ndjson(file)


def _guard(path: Path, baseline: Baseline) -> None:
    settings = baseline.settings
    inputs = [settings.requirements.path, *(f for r in baseline.rubric.declared for f in r.files)]
    guard_runs(path, settings.runs.values(), inputs, folder=settings.folder)


def _rows(listing: Listing, notebook: Notebook, progress: Progress) -> pl.DataFrame:
    comparison, requirement = listing.sheet.comparison, listing.sheet.requirement
    items, table = listing.items, comparison.baseline.items
    found = causes(comparison, items, requirement, progress).filter("is_new")
    results = items.to_frame("item").with_columns(requirement=pl.lit(requirement))
    for part in (
        found.select("item", "cause", "reason"),
        notebook.item_tags(comparison),
        _answers(comparison.old, requirement, "incumbent"),
        _answers(comparison.new, requirement, "candidate"),
    ):
        results = results.join(part, on="item", how="left", maintain_order="left")
    roles = [role for role in ("id", *LABELS) if role in table]
    fields = {
        name: pl.col(column).gather(items)
        for column in table.columns
        if column.startswith(FIELD) and (name := column.removeprefix(FIELD)) not in roles
    }
    return (
        table.select(pl.col(roles).gather(items), **fields)
        .with_columns(column.alias(RESULTS + column.name) for column in results.drop("item"))
        .with_columns(pl.lit(FORMAT).alias(VERSION))
    )


def _answers(side: Outcomes, requirement: str, run: str) -> pl.DataFrame:
    column, frame, requests = RESULT + requirement, side.run.frame, side.requests
    if side.repeated:
        requests = requests.sort(column, "row", nulls_last=True).unique("item", keep="first")
    roles = (role for role in ("output", "tool_calls", "error") if role in frame)
    return requests.select(
        "item",
        side.values(column).gather(requests["item"]).alias(f"{run}_score"),
        *(frame[role].gather(requests["row"]).alias(f"{run}_{role}") for role in roles),
    )


def _as_cells(rows: pl.DataFrame) -> pl.DataFrame:
    tags = [
        pl.Series(c.name, [(t and json.dumps(t, ensure_ascii=False)) or None for t in c.to_list()])
        for c in rows
        if isinstance(c.dtype, pl.List)
    ]
    cells = rows.with_columns(tags).with_columns(as_cell(pl.col(pl.String)))
    names = pl.select(as_cell(pl.lit(pl.Series(cells.columns)))).to_series()
    return cells.rename(dict(zip(cells.columns, names, strict=True)))
