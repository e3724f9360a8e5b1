"""A new study: requal.toml, a draft gate that suits the incumbent, and settings for git."""

import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w

from requal_tui.behaviour.holding import RULES_FILE
from requal_tui.behaviour.suggest.extracting import Extraction, extractions
from requal_tui.behaviour.suggest.learning import Suggestion, learn
from requal_tui.behaviour.suggest.writing import write_rules
from requal_tui.candidates.naming import with_each_model
from requal_tui.comparison import (
    COST,
    ERRORS,
    EXACT_MATCH,
    LATENCY,
    REFUSALS,
    RETRIES,
    WHOLE,
    Baseline,
)
from requal_tui.config import (
    ANY,
    CANDIDATE,
    GATE_FILES,
    INCUMBENT,
    LEDGER_FILE,
    LOCK_FILE,
    STUDY_FILE,
    Holdout,
    RequirementTables,
    Settings,
    gate_of,
    read_requirements,
)
from requal_tui.config.listing import RUN_SUFFIXES
from requal_tui.doubts import QuestionError, ask, unresolved
from requal_tui.errors import BadInputError, typed
from requal_tui.files import os_errors, read_text, replacing, write_text
from requal_tui.frozen import asdict, replace
from requal_tui.ledger.entries import Seen
from requal_tui.ledger.frozen_settings import reading_tables
from requal_tui.planning.forecast.forecast import Forecaster
from requal_tui.planning.forecast.proposals import (
    Fitter,
    Tolerance,
    read_tolerance,
    rollback_level,
)
from requal_tui.planning.sampling.sample_file import with_traffic_mix
from requal_tui.progress import Progress, silent
from requal_tui.runs import relative_location, split_location, stamps
from requal_tui.study.study import Study
from requal_tui.study.suite import load_baseline

WHOLE_SET_MARGIN, SLICE_MARGIN, RATE_MARGIN, COST_MARGIN = 0.02, 0.05, 0.01, 0.10
LATENCY_HEADROOM = 1.25
_TWO_FIGURES_UP = Context(2, ROUND_CEILING)
HEADER = (
    "# A draft: set the limits that you would defend, then freeze it.\n"
    "# Limits are fractions, so 0.02 is two points. The forecast gives each one's chance.\n"
)
CAP_HINT = "# Add `cap`, the most that one request can cost. Default: ten times the mean.\n"
GITATTRIBUTES = "# Labels are only ever added, so a merge keeps both sides.\n*.labels merge=union\n"


class NothingToScoreError(BadInputError):
    """The incumbent has outputs and no results, so requirements could be learned from it."""


def create_study(
    folder: Path,
    settings: Settings,
    *,
    trust: bool = False,
    results_seen: bool = False,
    tolerate: str | None = None,
    suggest: bool = False,
    holdout: float | None = None,
    strict: bool = False,
    progress: Progress = silent,
) -> Study:
    """Write a study for these settings, whose paths may be relative to another folder.

    Nothing is overwritten, and the candidate is not opened. Items that `requal sample` drew bring
    their axes, traffic mix and window with them. `suggest` learns requirements from the incumbent.
    `holdout` is the share of the items to hold out, and nothing is learned from those. If `strict`,
    a doubt that would block a pass is raised as a question, provided that it has hints.
    """
    if holdout is not None:
        if not 0 < holdout < 1:
            raise BadInputError("holdout: give a share between 0 and 1, such as 0.3")
        by_input = None if settings.reading.independent else True  # as the study will draw it
        settings = replace(settings, holdout=Holdout(holdout, by_input=by_input))
    tolerance = None if tolerate is None else read_tolerance(tolerate)
    _require_free(folder / name for name in (STUDY_FILE, *GATE_FILES, LEDGER_FILE))
    incumbent = partial(stamps, settings.runs[INCUMBENT], folder=settings.folder)
    when_read = incumbent()
    with TemporaryDirectory() as scratch:
        rules = _suggested(settings, Path(scratch) / RULES_FILE) if suggest else None
        if rules:
            settings = replace(settings, requirements=read_requirements(rules))
        baseline = _scored_baseline(settings, trust=trust)
        if strict and (doubts := [d for d in unresolved(baseline.doubts) if d.hints]):
            raise QuestionError(doubts)
        copies = _requirement_files(baseline)
        commented = read_text(rules) if rules else None
    if settings.candidates:
        settings = with_each_model(replace(settings, reading=baseline.settings.reading))
    runs = {
        name: relative_location(at, settings.folder, folder) for name, at in settings.runs.items()
    }
    if not settings.candidates:
        runs[CANDIDATE] = "candidate.jsonl"
    files = {folder / path: content for path, content in copies.items()}
    _require_free(path for path in files if path.is_file() and path.read_bytes() != files[path])
    for_git = {".gitignore": _gitignore(runs, copies), ".gitattributes": GITATTRIBUTES}
    for name, lines in for_git.items():
        if not (folder / name).exists():
            files[folder / name] = lines.encode()
    limits = tomli_w.dumps(usual_gate(baseline)).replace("[cost]\n", f"[cost]\n{CAP_HINT}")
    files[folder / GATE_FILES[0]] = (HEADER + limits).encode()
    files[folder / STUDY_FILE] = _study_file(baseline, runs, folder, commented).encode()
    for path, content in files.items():
        with os_errors(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(content)
    study = Study(folder, trust=trust, progress=progress)
    if results_seen:
        study.record(Seen())
    if incumbent() == when_read:  # so it need not be read again
        study.baseline(replace(baseline.incumbent.run, source=runs[INCUMBENT]))
    if tolerance:
        draft_around(study, tolerance)
    return study


def _require_free(paths: Iterable[Path]) -> None:
    for path in filter(Path.exists, paths):
        raise BadInputError(f"{path}: already there, and init overwrites nothing")


def _scored_baseline(settings: Settings, *, trust: bool) -> Baseline:
    try:
        baseline = load_baseline(settings, trust=trust)
        baseline = with_traffic_mix(baseline, keep_axes=bool(settings.by))
        ask(baseline.doubts)
    except BadInputError as error:
        if settings.requirements.tables or not _has_only_outputs(settings):
            raise
        offer = typed(
            "\nOr gate on the form of the outputs: `requal init --suggest` learns rules for it."
        )
        raise NothingToScoreError(str(error) + offer, hints=error.hints) from error
    return baseline


def _unscored(settings: Settings) -> Baseline:
    bare = replace(settings, requirements=RequirementTables())
    return load_baseline(bare, trust=False, needs_scores=False)


def suggestion_for(source: Settings | Path) -> Suggestion:
    """Return requirements learned from a run or a study. No candidate is opened."""
    if isinstance(source, Settings):
        return learn(_unscored(source))
    with (study := Study(source)).discreet():
        return suggestion_for(study.settings())


def extractions_for(settings: Settings) -> list[Extraction]:
    """Return ways to compare the incumbent's outputs with the expected answers."""
    try:
        return extractions(_unscored(settings))
    except BadInputError:
        return []


def _has_only_outputs(settings: Settings) -> bool:
    try:
        return not _unscored(settings).rubric.scores
    except BadInputError:
        return False


def _suggested(settings: Settings, path: Path) -> Path:
    if settings.requirements.tables:
        raise BadInputError(
            typed("give either --suggest or --requirements", "either learn the rules or give them")
        )
    baseline = _unscored(settings)
    write_rules(learn(baseline), path)
    if baseline.rubric.declared:  # rules on form must not displace the exact match
        guess = tomli_w.dumps({"requirements": EXACT_MATCH})
        write_text(path, f"{guess}\n{read_text(path)}")
    return path


def draft_around(study: Study, tolerance: Tolerance) -> None:
    """Edit a draft gate so that an equally good model is likely to pass within the tolerance."""
    study.edit_gate(Fitter(Forecaster(study.baseline()), study.gate()).proposal(tolerance).edits)


def _requirement_files(baseline: Baseline) -> dict[Path, bytes]:
    """The schemas and code that the requirements name. A study holds copies, to stand alone."""
    origin, copies = baseline.settings.requirements.path.parent.resolve(), {}
    for source in (path for requirement in baseline.rubric.declared for path in requirement.files):
        if not source.resolve().is_relative_to(origin):
            raise BadInputError(
                f"{source}: move it under {origin}, so that the study can hold a copy"
            )
        with os_errors(source):
            copies[source.resolve().relative_to(origin)] = source.read_bytes()
    return copies


def _gitignore(runs: dict[str, str], needed: Iterable[Path]) -> str:
    paths = (split_location(location)[0] for location in runs.values())
    lines = [
        "# Runs and sheets hold inputs and outputs.",
        *(f"*.{suffix}" for suffix in RUN_SUFFIXES),
        *dict.fromkeys(f"/{path}" for path in paths if not path.startswith(".")),
        LOCK_FILE,
        "# Commit the settings, the ledger, the labels and the files that requirements name.",
        "!*.schema.json",
        *sorted(f"!/{path.as_posix()}" for path in needed),
    ]
    return "\n".join(lines) + "\n"


def _study_file(baseline: Baseline, runs: dict[str, str], folder: Path, rules: str | None) -> str:
    """Return requal.toml. `rules` is the requirements as text, where they have comments to keep."""
    settings = baseline.settings
    guessed = EXACT_MATCH if baseline.rubric.declared else {}
    picked = {"picked": list(settings.picked)} if settings.picked else {}
    held = asdict(settings.holdout) if settings.holdout else {}
    document: dict[str, Any] = {
        "format": 1,
        "name": settings.name or folder.resolve().name,
        "window": settings.window,
        "runs": runs,
        **reading_tables(settings.reading),
        "slices": {"by": list(settings.by or ()), **picked},
        "mixes": settings.mixes,
        "holdout": {key: held[key] for key in ("share", "seed", "split") if held.get(key)},
        "requirements": None if rules else settings.requirements.tables or guessed,
    }
    written = tomli_w.dumps({key: value for key, value in document.items() if value})
    return f"{written}\n{rules}" if rules else written


def usual_gate(baseline: Baseline) -> dict[str, Any]:
    """Return a draft gate, with the usual limit on each thing that the incumbent records."""
    incumbent = baseline.incumbent
    gate: dict[str, Any] = {
        "format": 1,
        "looks": ANY,
        "aggregate": {"max_regression": WHOLE_SET_MARGIN},
    }
    if baseline.settings.mixes:
        gate["aggregate"]["mix"] = next(iter(baseline.settings.mixes))
    if len(baseline.slicing.slices) > 1:
        gate["per_slice"] = {"default": {"max_regression": SLICE_MARGIN}}
    overall, *parts = (row for row in baseline.rows if row.slice is WHOLE)
    if baseline.rubric.distinct_parts:  # a lone one is the total over again
        gate["requirements"] = {
            row.requirement: {
                "max_regression": WHOLE_SET_MARGIN if 2 * row.n > overall.n else SLICE_MARGIN
            }
            for row in parts
        }
    if incumbent.records(LATENCY):
        measured, gate["latency"] = baseline.against_itself(), {}
        for percentile in (50, 95):
            seen = measured.percentile(incumbent, percentile / 100, baseline.alpha).value[0]
            limit = _TWO_FIGURES_UP.create_decimal(max(1.0, seen * LATENCY_HEADROOM))
            gate["latency"][f"p{percentile}_ms_max"] = math.ceil(limit)
    if incumbent.records(COST):
        gate[COST] = {"max_increase_per_request": COST_MARGIN}
    for rate in filter(incumbent.records, (REFUSALS, RETRIES, ERRORS)):
        gate[rate] = {"max_rate_increase": RATE_MARGIN}
    level = rollback_level(Forecaster(baseline), gate_of(gate, Path()), WHOLE_SET_MARGIN)
    gate["aggregate"]["rollback_below"] = level
    return gate
