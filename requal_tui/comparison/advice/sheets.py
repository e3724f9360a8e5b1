"""The runs' fields as plain text, which is all there is to go on where a run cannot be built."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from requal_tui.config import Reading
from requal_tui.errors import Hint
from requal_tui.frozen import Frozen
from requal_tui.runs import table_and_roles
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.values import cells


class HintStep(Frozen):
    """Options that may take the reading further."""

    hint: Hint
    settles: str = ""
    """Where the evidence leaves no choice, so that it is taken unasked: the line that says so."""
    scores: bool = False
    """It is of use only if the runs are then scored."""
    is_last_resort: bool = False
    """It is tried only if no step before it has worked."""


class FieldSheet(Frozen):
    """One run's fields by name, and the field that was found for each role."""

    columns: Mapping[str, pl.Series]
    roles: Mapping[str, str]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> pl.Series:
        return self.columns[name]

    @property
    def key(self) -> str:
        """The field by which the rows pair as things stand."""
        return self.roles.get("id") or self.roles.get("input", "")

    def rows(self, *names: str) -> pl.DataFrame:
        """Return these fields, each named by its place among them."""
        return pl.DataFrame(self[name].alias(str(n)) for n, name in enumerate(names))

    def count(self, *names: str) -> int:
        """Return how many different values these fields have together."""
        return self.rows(*names).n_unique()

    def is_unique(self, *names: str) -> bool:
        """Return whether these fields tell the rows apart, but for numbered retries and repeats."""
        counters = {self.roles.get(role) for role in ("attempt", "repeat")}
        has_blanks = any(self[name].has_nulls() for name in names)
        return not has_blanks and self.count(*names, *self.columns.keys() & counters) == len(self)


Sheets = Sequence[FieldSheet]
"""The incumbent's and, unless it is sealed, a candidate's."""


def read_sheet(location: str, reading: Reading, folder: Path) -> FieldSheet:
    """Return a file's fields, whether or not a run can be built of them."""
    table, roles, _ = table_and_roles(location, reading, folder)
    columns = {name: cells.labels(texts) for name, texts in table.columns.items()}
    return FieldSheet({name: texts for name, texts in columns.items() if texts.count()}, roles)


def sheet_of(run: Run) -> FieldSheet:
    """Return the fields of a run that was built."""
    # An output that was taken from a transcript has no field of its own.
    held = (role for role in ("id", "output", "expected") if role in run.frame)
    roles = {role: run.origins.get(role, role) for role in held}
    fields = (c for c in run.frame if c.name.startswith(FIELD) and c.dtype == pl.String)
    columns = {column.name.removeprefix(FIELD): column for column in fields}
    return FieldSheet(columns | {name: run.frame[role] for role, name in roles.items()}, roles)


def shared_names(sheets: Sheets) -> list[str]:
    """Return the fields that all the runs have."""
    return [name for name in sheets[0].columns if all(name in sheet.columns for sheet in sheets)]


def side_by_side(sheets: Sheets) -> dict[str, list[pl.Series]]:
    """Return each field's values in each run, on the items that they share, or else by row."""
    names, key = shared_names(sheets), sheets[0].key
    by_row = {name: [sheet[name] for sheet in sheets] for name in names}
    keys = by_row.get(key) or [pl.zeros(len(sheet), eager=True) for sheet in sheets]
    if keys[0].equals(keys[-1]):
        return by_row
    again = pl.int_range(pl.len()).over("key")
    old, new = (k.to_frame("key").with_row_index("row").with_columns(again=again) for k in keys)
    pairs = old.join(new, on=("key", "again"), maintain_order="left")
    if pairs.is_empty():
        return by_row
    return {name: [a[pairs["row"]], b[pairs["row_right"]]] for name, (a, b) in by_row.items()}
