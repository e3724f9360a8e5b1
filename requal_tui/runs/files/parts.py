"""Builds each of a run's files, with the same roles and scale for all."""

from collections.abc import Sequence
from dataclasses import replace

from requal_tui.config.reading import Reading
from requal_tui.doubts import Doubt
from requal_tui.errors import BadInputError
from requal_tui.runs.frame import Run
from requal_tui.runs.layout import Layout, Records
from requal_tui.runs.roles.build import build
from requal_tui.runs.roles.plausibility import kind_doubts
from requal_tui.runs.roles.settle import Precedent, settle
from requal_tui.runs.spellings import bare, name_key
from requal_tui.runs.table import concat


def build_all(
    files: Sequence[Records], reading: Reading, like: Precedent
) -> tuple[list[Run], list[Doubt]]:
    """A run for each file, and the doubts about their layouts."""
    layouts, doubts = _settle_together(files, reading, like)
    runs = [build(file, layouts[_kind(file)], reading, like) for file in files]
    # A file whose grades are all 1 is on the scale that the other files' grades are on.
    scaled = frozenset().union(*(run.rescaled for run in runs))
    like = replace(like, rescaled=like.rescaled | scaled)
    for n, file in enumerate(files):
        if _unscaled(runs[n], scaled):
            runs[n] = build(file, layouts[_kind(file)], reading, like)
            for column in _unscaled(runs[n], scaled - {"score"}):
                raise BadInputError(
                    f"{file.table.name}: {column} is not on the --score-range scale, as it is in "
                    "the run's other files; write them all on one scale"
                )
    return runs, doubts + _mixed_results(runs)


def _kind(file: Records) -> object:
    """Equal for files that can share a layout."""
    return file.tool, frozenset(file.table.columns), *file.declared.items()


def _settle_together(
    files: Sequence[Records], reading: Reading, like: Precedent
) -> tuple[dict[object, Layout], list[Doubt]]:
    """Files with the same fields are settled as one table, and the largest group leads."""
    groups: dict[object, list[Records]] = {}
    for file in files:
        groups.setdefault(_kind(file), []).append(file)
    wholes = {kind: _as_one(group) for kind, group in groups.items()}
    layouts, doubts = {}, []
    for kind, whole in sorted(wholes.items(), key=lambda pair: -len(pair[1].table)):
        layouts[kind], found = settle(whole, reading, like)
        doubts += [doubt.at(whole.table.name) for doubt in found]
        like = like.extended(layouts[kind])
        like = replace(like, names=like.names.union(map(name_key, whole.table.columns)))
    for kind, whole in wholes.items():
        # A smaller group may be the first to show that a field has a role.
        if any(r not in layouts[kind] and n in whole.table.columns for r, n in like.fields.items()):
            layouts[kind] = settle(whole, reading, like)[0]
    return layouts, doubts


def _as_one(group: list[Records]) -> Records:
    first = group[0]
    if first.tool or len(group) == 1:
        return first
    return Records(replace(concat(file.table for file in group), name=first.table.name))


def _unscaled(run: Run, scaled: frozenset[str]) -> list[str]:
    return sorted(c for c in scaled - run.rescaled if c in run.frame and run.frame[c].count())


def _mixed_results(runs: list[Run]) -> list[Doubt]:
    """Doubts about files whose result field has another name than in the largest file."""
    largest: dict[str, Run] = {}
    for run in sorted(runs, key=lambda run: -run.frame.height):
        if run.role_fields and "score" in run.frame:
            largest.setdefault(bare(run.origins["score"]), run)
    runs = list(largest.values())
    return [
        doubt.at(run.source)
        for run in runs[1:]
        for doubt in kind_doubts("score", runs[0], run, "the run's other files")
    ]
