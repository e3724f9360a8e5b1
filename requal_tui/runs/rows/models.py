"""Picks one model's rows, so that other models' rows affect no role, doubt or error."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.roles.assign import find_model
from requal_tui.runs.spellings import bare, rank
from requal_tui.runs.table import Table, blanks, concat
from requal_tui.text import fold, listed, one_line


class SeveralModelsError(BadInputError):
    def __init__(self, path: str, models: Sequence[str]) -> None:
        super().__init__(
            f"{path} holds {len(models):,} models: {listed([*map(one_line, models)], 20)}; "
            f"pick one, as in {path}::{one_line(models[0])}"
        )
        self.models = models


@dataclass(frozen=True, slots=True)
class Labels:
    """Which model each row of a file names. `rows` is there to say where a row is."""

    rows: Table
    models: pl.Series

    @property
    def names(self) -> list[str]:
        return self.models.drop_nulls().unique(maintain_order=True).to_list()

    def of(self, model: str, owners: Sequence[str]) -> pl.Series:
        """Which rows are `model`'s. A row that names none could be from any of `owners`."""
        if len(owners) > 1 and model in owners and self.models.has_nulls():
            place = self.rows.place(self.models.is_null().arg_true()[0])
            raise BadInputError(
                f"{place}: this row names no model, and there are several that it could be from; "
                "fill in its model"
            )
        return self.models.fill_null(owners[0]) == model


def labels_of(table: Table, reading: Reading) -> Labels:
    models = find_model(table, reading)
    return Labels(replace(table, columns={}), blanks(len(table)) if models is None else models)


def scan_labels(pieces: Iterable[Table], reading: Reading) -> Labels:
    """The labels alone, keeping nothing else of the file."""
    return labels_of(concat(_only_models(piece, reading) for piece in pieces), reading)


def _only_models(table: Table, reading: Reading) -> Table:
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


def names_in(labels: Iterable[Labels]) -> list[str]:
    return list(dict.fromkeys(name for found in labels for name in found.names))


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
        raise BadInputError(
            f"{path}: no field says which model a row is from; leave out ::{one_line(wanted)}, "
            "or name the field with --column model=FIELD"
        )
    raise BadInputError(
        f'{path} has no model "{one_line(wanted)}", only {listed([*map(one_line, names)], 20)}'
    )
