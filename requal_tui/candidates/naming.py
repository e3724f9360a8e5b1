"""Names for candidates that were given only as files or models. No result is read for them."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from requal_tui.config import CANDIDATE, INCUMBENT, ITEMS, RETUNED, Settings
from requal_tui.errors import BadInputError
from requal_tui.frozen import replace
from requal_tui.runs import (
    InMemory,
    MappingError,
    Source,
    choose,
    models_in,
    relative_location,
    split_location,
)


def named(locations: Sequence[str]) -> dict[str, str]:
    """Return each location by the shortest name that tells them apart. A lone one is "candidate".

    >>> list(named(["runs/small.jsonl", "all.csv::large"]))
    ['small', 'large']
    >>> list(named(["small/results.csv", "large/results.csv"]))
    ['small', 'large']
    """
    if len(locations) < 2:
        return dict(zip([CANDIDATE], locations, strict=False))
    _refuse_repeats(locations)
    for names in zip(*map(_possible_names, locations), strict=True):
        found = dict(zip(map(_unreserved, names), locations, strict=True))
        if len(found) == len(locations):
            return found
    return {f"{CANDIDATE}_{n}": location for n, location in enumerate(locations, 1)}


def _possible_names(location: str) -> tuple[str, ...]:
    path, model = split_location(location)
    file = Path(path)
    if file.is_dir() or not file.name:
        stem = file.name
    else:
        stem = file.parent.name if "*" in file.name else Source(file).plain_name.stem
    names = (model or stem, stem, file.parent.name, location)
    return tuple(name or str(location) for name in names)


def _unreserved(name: str) -> str:
    """Return the name, with a prefix if it is like a key of [runs] that has its own meaning."""
    reserved = (INCUMBENT, CANDIDATE, ITEMS, RETUNED)
    is_numbered = name.startswith(CANDIDATE) and name != CANDIDATE
    alike = name.startswith(RETUNED) or get_close_matches(name.lower(), reserved, 1, 0.8)
    return f"run-of-{name}" if alike and not is_numbered else name


def _place(location: str) -> str:
    return relative_location(location, Path(), Path())


def _refuse_repeats(locations: Sequence[str]) -> None:
    places = [*map(_place, locations)]
    for position, place in enumerate(places):
        if place in places[:position]:
            raise BadInputError(f"{locations[position]}: given twice; name each run once")


def with_each_model(settings: Settings) -> Settings:
    """Return the settings, with a file of several models turned into a run for each.

    A lone `FILE` has its first model as the incumbent. In `FILE::OLD FILE`, the second stands
    for every model but OLD.
    """
    incumbent, given = settings.runs[INCUMBENT], [settings.runs[n] for n in settings.candidates]
    path, old = split_location(incumbent)
    if given and not (old and _place(path) in map(_place, given)):
        if len(given) > 1:
            _refuse_repeats([incumbent, *given])
        return settings
    models = models_in(incumbent, settings.reading, folder=settings.folder)
    if len(models) < 2 or (old and not given):
        advice = "Name two or more runs, each as FILE or FILE::MODEL."
        raise MappingError(f"{incumbent} is one run", role="model", advice=advice)
    old = choose(old or models[0], models, path) or ""
    runs = {**settings.runs, INCUMBENT: _one_model(incumbent, old)}
    settings = replace(settings, runs=runs if given else runs | {CANDIDATE: path})
    return with_models_of(settings, incumbent, [model for model in models if model != old])


def with_models_of(settings: Settings, file: str, models: Sequence[str]) -> Settings:
    """Return the settings, with the candidate that is all of `file` replaced by these models."""
    locations, whole = [], _place(split_location(file)[0])
    for each in (settings.runs[name] for name in settings.candidates):
        locations += [_one_model(file, m) for m in models] if _place(each) == whole else [each]
    rest = {key: at for key, at in settings.runs.items() if key not in settings.candidates}
    return replace(settings, runs=rest | named(locations))


def _one_model(location: str, model: str) -> str:
    picked = f"{split_location(location)[0]}::{model}"
    if not isinstance(location, InMemory):
        return picked
    rows = InMemory(picked, [])
    rows.json_lines = location.json_lines
    return rows
