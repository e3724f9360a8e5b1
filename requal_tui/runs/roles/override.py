"""The reading options, applied to a run that a harness's reader has already built."""

from dataclasses import replace

import polars as pl

from requal_tui.config.reading import Reading
from requal_tui.errors import BadInputError
from requal_tui.runs.frame import CHECK, FIELD, ROLES, Run
from requal_tui.runs.roles.assign import map_roles
from requal_tui.runs.roles.build import COLUMN_OF, Builder, in_order
from requal_tui.runs.roles.mapping import as_text
from requal_tui.runs.roles.precedent import NO_PRECEDENT, Precedent
from requal_tui.runs.sources.unscored import settled
from requal_tui.runs.table import Table
from requal_tui.runs.values.conditions import named_fields


def table_of(run: Run) -> Table:
    """A harness's run as a table, so that options can name its roles, checks and fields."""
    columns = {column.name.removeprefix(FIELD): as_text(column) for column in run.frame}
    columns |= {role: as_text(run.frame[role]) for role in ROLES if role in run.frame.columns}
    return Table(columns, pl.Series(dtype=pl.Int64).clear(run.frame.height), run.source, run.format)


def override(run: Run, reading: Reading, precedent: Precedent = NO_PRECEDENT) -> Run:
    """A harness's run with the user's options laid over it."""
    run = settled(run, reading)
    mapped_results = [r for r in reading.columns if r == "score" or r.startswith(CHECK)]
    if reading.score_range and not mapped_results:
        raise BadInputError(
            f"{run.source}: say which result --score-range is the scale of, "
            "with --column score=FIELD"
        )
    if not named_fields(reading):
        return run
    table = table_of(run)
    as_in_file = {path: table.columns[r] for r, path in run.origins.items() if r in ROLES}
    asked = {path: column for path, column in as_in_file.items() if path in named_fields(reading)}
    roles = map_roles(replace(table, columns=asked | dict(table.columns)), reading)
    builder = Builder(roles, reading, precedent)
    builder.read_roles()
    if "id" in builder.columns:
        builder.identify()
    builder.apply_conditions(run.frame.get_column("refused", default=None))
    removed = {COLUMN_OF.get(role, role) for role in roles.mapped} - {"id"}
    kept = {column.name: column for column in run.frame if column.name not in removed}
    results = builder.tested | {n for r, n in roles.fields.items() if r in ("passed", "score")}
    declared = {c: lower for c, lower in run.declared_lower.items() if c not in removed}
    declared |= {
        COLUMN_OF.get(role, role): run.declared_lower[column]
        for role, name in roles.fields.items()
        for column in (name, FIELD + name)
        if column in run.declared_lower
    }
    return replace(
        run,
        frame=in_order(kept | builder.columns),
        origins={role: path for role, path in run.origins.items() if role in kept}
        | builder.origins,
        doubts=(*run.doubts, *builder.doubts),
        declared_lower=declared | builder.declared_lower,
        mapped=frozenset(roles.mapped),
        rescaled=frozenset(builder.rescaled),
        result_fields=run.result_fields | ({FIELD + name for name in results} & kept.keys()),
    )
