"""Reads each of a run's files, with the same roles and scale for all."""

from collections.abc import Sequence
from dataclasses import replace

from requal_tui.config.reading import Reading
from requal_tui.doubts import Doubt, Fate, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.combine import Part
from requal_tui.runs.frame import Run
from requal_tui.runs.roles.assign import SUCCESS
from requal_tui.runs.roles.build import build
from requal_tui.runs.roles.override import override
from requal_tui.runs.roles.plausibility import kind_doubts
from requal_tui.runs.roles.precedent import Precedent, roles_like
from requal_tui.runs.rows.summaries import without_settings_lines
from requal_tui.runs.spellings import bare
from requal_tui.runs.table import Table, concat

Content = tuple[Source, Run | Table, Table]
"""A file, what it holds, and a table that says where each of a harness's rows is."""


def read_parts(files: Sequence[Content], reading: Reading, precedent: Precedent) -> list[Part]:
    files = [
        (source, without_settings_lines(held) if isinstance(held, Table) else held, rows)
        for source, held, rows in files
    ]
    tables = [held for _, held, _ in files if isinstance(held, Table)]
    doubts: list[Doubt] = []
    if len(tables) > 1:
        precedent, doubts = _settled(tables, reading, precedent)
    parts = [_part(file, reading, precedent) for file in files]
    if len(parts) > 1:
        parts = _on_one_scale(parts, files, reading, precedent)
        doubts += _mixed_results(parts)
    first = parts[0].run
    return [replace(parts[0], run=replace(first, doubts=(*first.doubts, *doubts))), *parts[1:]]


def _part(file: Content, reading: Reading, precedent: Precedent) -> Part:
    source, held, rows = file
    if isinstance(held, Run):
        return Part(source, override(held, reading, precedent), rows)
    return Part(source, build(roles_like(held, reading, precedent), reading, precedent), held)


def _settled(
    tables: list[Table], reading: Reading, precedent: Precedent
) -> tuple[Precedent, list[Doubt]]:
    """Files with the same fields settle their roles together, the largest group of them first."""
    groups: dict[frozenset[str], list[Table]] = {}
    for table in tables:
        groups.setdefault(frozenset(table.columns), []).append(table)
    doubts = []
    for group in sorted(groups.values(), key=lambda group: -sum(map(len, group))):
        roles = roles_like(replace(concat(group), name=group[0].name), reading, precedent)
        doubts += [d for d in roles.doubts if d.kind == SUCCESS or d.fate is Fate.ASKS]
        precedent = precedent.extended(roles)
    if precedent.field_for("passed"):
        doubts = [doubt for doubt in doubts if doubt.fate is Fate.ASKS]
    # Clashes have been looked for. From here on, a file would clash with its own fields.
    return replace(precedent, names=frozenset()), doubts


def _on_one_scale(
    parts: list[Part], files: Sequence[Content], reading: Reading, precedent: Precedent
) -> list[Part]:
    """A file whose grades are all 1 is on the scale that the other files' grades are on."""
    scaled = frozenset().union(*(part.run.rescaled for part in parts))
    precedent = replace(precedent, rescaled=precedent.rescaled | set(map(bare, scaled)))

    def unscaled(run: Run) -> list[str]:
        return sorted(c for c in scaled - run.rescaled if c in run.frame and run.frame[c].count())

    alike = []
    for part, file in zip(parts, files, strict=True):
        if not unscaled(part.run):
            alike.append(part)
            continue
        run = _part(file, reading, precedent).run
        if columns := [column for column in unscaled(run) if column != "score"]:
            raise BadInputError(
                f"{part.source.name}: {columns[0]} is not on the --score-range scale, as it is in "
                "the run's other files; write them all on one scale"
            )
        doubt = resolved("scale", "read on the scale of the run's other files", rereads=True)
        changed = run.rescaled != part.run.rescaled
        alike.append(
            replace(part, run=replace(run, doubts=(*run.doubts, doubt))) if changed else part
        )
    return alike


def _mixed_results(parts: list[Part]) -> list[Doubt]:
    """Doubts about files whose result field has another name than in the largest file."""
    largest: dict[str, Run] = {}
    for run in sorted((part.run for part in parts), key=lambda run: -run.frame.height):
        if run.role_fields and "score" in run.frame:
            largest.setdefault(bare(run.origins["score"]), run)
    runs = list(largest.values())
    return [
        doubt.at(run.source)
        for run in runs[1:]
        for doubt in kind_doubts("score", runs[0], run, "the run's other files")
    ]
