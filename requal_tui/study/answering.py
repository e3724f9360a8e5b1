"""Answering a study's questions on reading: an edit to requal.toml, signed if it is frozen."""

from typing import Any

import polars as pl

from requal_tui.comparison import Baseline, columns_of, grade_of, names_a_measure
from requal_tui.config import STUDY_FILE, KeyPath, Settings, edit_toml, read_settings_text
from requal_tui.files import write_text
from requal_tui.ledger.frozen_settings import reading_tables
from requal_tui.runs import numbers_in, ruled_columns
from requal_tui.runs.frame import FIELD, Run
from requal_tui.runs.spellings import looks_like_result, name_words, roles_in
from requal_tui.study.study import Study

FEWEST_WORDS, SAMPLE_ROWS = 4, 2000
REASON = "to settle how the runs are read"


def read_as(study: Study, wanted: Settings, signer: str = "") -> None:
    """Give the study the reading, the requirements and the axes of `wanted`.

    After the freeze that is an amendment, which is refused while the study has other changes that
    nobody has signed. If anything is raised, the file is left as it was.
    """
    if study.history().frozen:
        study.require_unchanged()
    path, old, new = study.folder / STUDY_FILE, _keys(study.settings()), _keys(wanted)
    edits = {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}
    with study.put_back_unless_signed(path):
        write_text(path, edit_toml(read_settings_text(path), edits))
        study.baseline()
        if study.changes():
            study.amend(signer, REASON)


def likely_outputs(baseline: Baseline) -> list[str]:
    """Return the fields with sentences, the likeliest first, if none is known as the output."""
    run = baseline.incumbent.run
    if {"output", "tool_calls"} & {*run.frame.columns} or "output" in run.mapped:
        return []
    words = {
        name: column.str.count_matches(r"\S+").sum() / column.count()
        for name, column in _text_fields(run).items()
        if column.count()
    }

    def unlikeliness(name: str) -> tuple[bool, bool, Any]:
        roles = roles_in(name_words(name))
        return "input" in roles, "output" not in roles and not looks_like_result(name), -words[name]

    return sorted((name for name in words if words[name] >= FEWEST_WORDS), key=unlikeliness)


def unjudged(baseline: Baseline) -> list[str]:
    """Return the incumbent's fields that seem to be grades or measures, and that nothing reads."""
    run, sliced = baseline.incumbent.run, columns_of(baseline.slicing.axes)
    reading, found = baseline.settings.reading, []
    ruled = ruled_columns(reading, run.frame.columns)
    for name, column in _text_fields(run).items():
        is_free = column.name not in (*sliced, *ruled) and name not in run.origins.values()
        if is_free and not reading.ignores(name):
            grade = grade_of(name, column)
            is_measure = names_a_measure(name) and numbers_in(column).count()
            found += [name] if is_measure or (grade and grade.is_named) else []
    return found


def _text_fields(run: Run) -> dict[str, pl.Series]:
    """The first rows of each field of text, by its own name."""
    texts = run.frame.head(SAMPLE_ROWS).select(pl.col(pl.String))
    return {each.name.removeprefix(FIELD): each for each in texts if each.name.startswith(FIELD)}


def _keys(settings: Settings) -> dict[KeyPath, Any]:
    tables = reading_tables(settings.reading) | {"requirements": settings.requirements.tables}
    tables["slices"] = {"by": list(settings.by or ())}
    return {(name, key): value for name, table in tables.items() for key, value in table.items()}
