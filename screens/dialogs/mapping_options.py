"""The rows of the mapping dialog, and what a change to each does to the settings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from requal_tui.config.reading import read_score_range
from requal_tui.config.settings import (
    CANDIDATE,
    INCUMBENT,
    ITEMS,
    RequirementTables,
    Settings,
    read_requirements,
)
from requal_tui.runs import column_of, models_in, split_location
from requal_tui.runs.preview import Survey
from requal_tui.runs.spellings import ACCOUNTS, SPELLINGS

from .picker import Choice

FIRST_ROLES = ("id", "input", "output", "expected", "passed", "score")
DIRECTIONS = ("lower_is_better", "higher_is_better")
LISTS = {
    "checks": "such as: polite=tone != rude",
    "blank_fails": "such as: overall",
    "ignore": "such as: confidence; tone",
    "lower_is_better": "such as: toxicity; bias",
    "higher_is_better": "such as: safety; quality",
    "where": "such as: kind = eval",
}
TYPED = {
    "refused_when": "such as: output ~ ^Sorry",
    "records": "their path in nested JSON",
    "encoding": "such as: cp1252 or gbk",
}
SWITCHES = {
    "repeats": "duplicate ids are repeats",
    "unpaired": "the runs share no items",
    "prompts_differ": "the inputs differ by design",
    "grading_differs": "the keys differ by design",
    "independent": "equal inputs are separate",
}
AUTOMATIC = "\0"
"""Leaves a role to be found by its usual names. An empty path says that no field has it."""


@dataclass(frozen=True, slots=True)
class Option:
    name: str
    value: str
    about: str
    """Example values, or how to write it."""
    change: Callable[[Settings, str], Settings]
    choices: Sequence[Choice[str]] = ()
    """With none, the value is typed."""


def options_for(settings: Settings, survey: Survey | None) -> list[Option]:
    """With no survey, only the options that do not depend on the file's fields."""
    if survey is None:
        return [*_role_options(settings, None, settings.reading.columns), *_other_options(settings)]
    roles = (*SPELLINGS, *ACCOUNTS, *survey.roles)
    others = dict.fromkeys(role for role in roles if role not in FIRST_ROLES)
    return [
        *_model_options(settings, survey),
        *_role_options(settings, survey, FIRST_ROLES),
        *_other_options(settings),
        *_role_options(settings, survey, others),
    ]


def with_models(settings: Settings) -> Settings:
    """A file of several models, given with no model, has the first as the incumbent. Reads it."""
    path, model = split_location(settings.runs[INCUMBENT])
    models = () if model else models_in(path, settings.reading, folder=settings.folder)
    if len(models) < 2:
        return settings
    runs = {**settings.runs, INCUMBENT: f"{path}::{models[0]}"}
    if not settings.is_a_lineup and runs.get(CANDIDATE, path) == path:
        runs[CANDIDATE] = path if models[2:] else f"{path}::{models[1]}"
    return replace(settings, runs=runs)


def _model_options(settings: Settings, survey: Survey) -> Iterator[Option]:
    choices = [Choice(model, model) for model in survey.models]
    file = split_location(settings.runs[INCUMBENT])[0]
    sides = (INCUMBENT,) if settings.is_a_lineup else (INCUMBENT, CANDIDATE)
    for side in sides if len(choices) > 1 else ():
        path, model = split_location(settings.runs.get(side, file))
        about = f"one of {len(choices)} models" if path == file else "as the file names it"
        offered = choices if path == file else ()
        yield Option(f"{side} model", model or "", about, partial(_with_model, side, path), offered)


def _role_options(
    settings: Settings, survey: Survey | None, roles: Iterable[str]
) -> Iterator[Option]:
    fields = {name: ", ".join(found) for name, found in survey.fields.items()} if survey else {}
    choices = [
        *(Choice(name, name, examples) for name, examples in fields.items()),
        Choice("(no field)", ""),
        Choice("(by its usual names)", AUTOMATIC),
    ]
    for role in roles:
        field = settings.reading.columns.get(role, survey.roles.get(role, "") if survey else "")
        yield Option(role, field, fields.get(field, ""), partial(_with_role, role), choices)


def _other_options(settings: Settings) -> Iterator[Option]:
    reading, requirements = settings.reading, settings.requirements
    scale = ",".join(f"{end:g}" for end in reading.score_range or ())
    file = str(requirements.path) if requirements.tables else ""
    yield Option("pass when", reading.pass_when or "", "such as: grade >= 4", _with_pass_rule)
    yield Option("score range", scale, "LOW,HIGH, such as 1,5", _with_score_range)
    yield Option("slice by", "; ".join(settings.by or ()), "such as: topic; language", _with_axes)
    yield Option("requirements", file, "a TOML file of them", _with_requirements)
    yield Option("items", settings.runs.get(ITEMS, ""), "a file of inputs and labels", _with_items)
    for key, about in LISTS.items():
        names = "; ".join(getattr(reading, key))
        yield Option(key.replace("_", " "), names, about, partial(_directed, key))
    for key, about in TYPED.items():
        yield Option(
            key.replace("_", " "), getattr(reading, key) or "", about, partial(_typed, key)
        )
    for key, about in SWITCHES.items():
        choices = [Choice("yes", "yes"), Choice("no", "")]
        value = "yes" if getattr(reading, key) else ""
        yield Option(key.replace("_", " "), value, about, partial(_switched, key), choices)


def _read_with(settings: Settings, **changes: Any) -> Settings:
    return replace(settings, reading=replace(settings.reading, **changes))


def _with_role(role: str, settings: Settings, path: str) -> Settings:
    """A field for `passed` takes the place of one for `score`, and of a rule for passing."""
    named = path not in ("", AUTOMATIC)
    rivals = [r for r in SPELLINGS if named and column_of(r) == column_of(role)] or [role]
    columns = {r: field for r, field in settings.reading.columns.items() if r not in rivals}
    if path != AUTOMATIC:
        columns[role] = path
    rule = None if named and "passed" in rivals else settings.reading.pass_when
    return _read_with(settings, columns=columns, pass_when=rule)


def _with_pass_rule(settings: Settings, rule: str) -> Settings:
    for role in ("passed", "score") if rule else ():
        settings = _with_role(role, settings, AUTOMATIC)
    return _typed("pass_when", settings, rule)


def _with_model(side: str, path: str, settings: Settings, model: str) -> Settings:
    return replace(settings, runs={**settings.runs, side: f"{path}::{model}" if model else path})


def _with_score_range(settings: Settings, written: str) -> Settings:
    return _read_with(settings, score_range=read_score_range(written or None))


def _with_axes(settings: Settings, written: str) -> Settings:
    return replace(settings, by=tuple(filter(None, map(str.strip, written.split(";")))) or None)


def _with_requirements(settings: Settings, file: str) -> Settings:
    tables = read_requirements(Path(file)) if file else RequirementTables()
    return replace(settings, requirements=tables)


def _with_items(settings: Settings, file: str) -> Settings:
    runs = {name: location for name, location in settings.runs.items() if name != ITEMS}
    return replace(settings, runs=runs | ({ITEMS: file} if file else {}))


def _directed(key: str, settings: Settings, written: str) -> Settings:
    """Set a list. A score that is given one direction is taken off the list of the other."""
    names = tuple(dict.fromkeys(filter(None, map(str.strip, written.split(";")))))
    others = {
        k: tuple(n for n in getattr(settings.reading, k) if n not in names)
        for k in DIRECTIONS
        if key in DIRECTIONS
    }
    return _read_with(settings, **others | {key: names})


def _typed(key: str, settings: Settings, value: str) -> Settings:
    return _read_with(settings, **{key: value or None})


def _switched(key: str, settings: Settings, value: str) -> Settings:
    return _read_with(settings, **{key: bool(value)})
