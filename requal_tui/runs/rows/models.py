"""Picks one model's rows, so that other models' rows affect no role, doubt or error."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.roles.assign import find_model
from requal_tui.runs.roles.mapping import MappingError
from requal_tui.runs.spellings import bare, rank
from requal_tui.runs.table import Table
from requal_tui.text import fold, listed, one_line


class SeveralModelsError(BadInputError):
    def __init__(self, path: str, models: Sequence[str]) -> None:
        super().__init__(
            f"{path} holds {len(models):,} models: {listed([*map(one_line, models)], 20)}; "
            f"pick one, as in {path}::{one_line(models[0])}"
        )
        self.models = models


def rows_of(table: Table, reading: Reading, model: str, owners: Sequence[str]) -> pl.Series:
    """Which rows are `model`'s. A row that names none could be from any of `owners`."""
    models = find_model(table, reading)
    if len(owners) > 1 and model in owners and models.has_nulls():
        raise BadInputError(
            f"{table.place(models.is_null().arg_true()[0])}: this row names no model, and there "
            "are several that it could be from; fill in its model"
        )
    return models.fill_null(owners[0]) == model


def only_models(table: Table, reading: Reading) -> Table:
    """The table with just the fields that may name the model."""
    path = bare(reading.columns.get("model", ""))
    return replace(
        table,
        columns={
            name: column
            for name, column in table.columns.items()
            if rank("model", name)
            or (path and (path.startswith(bare(name)) or bare(name).endswith(path)))
        },
    )


def names_in(models: Iterable[pl.Series]) -> list[str]:
    distinct = (column.drop_nulls().unique(maintain_order=True) for column in models)
    return list(dict.fromkeys(name for names in distinct for name in names))


def choose(wanted: str | None, names: Sequence[str], path: str) -> str | None:
    """The model that is meant, as the file spells it."""
    if wanted is None:
        if len(names) > 1:
            raise SeveralModelsError(path, names)
        return names[0] if names else None
    if wanted in names:
        return wanted
    alike = [name for name in names if fold(name) == fold(wanted)]
    if len(alike) == 1:
        return alike[0]
    if not names:
        raise MappingError(
            f"{path}: no field says which model a row is from",
            role="model",
            advice=f"Leave out ::{one_line(wanted)}, or name the field with --column model=FIELD",
        )
    raise MappingError(
        f'{path} has no model "{one_line(wanted)}", only {listed([*map(one_line, names)], 20)}',
        role="model",
    )
