"""How many items a question needs, drawing them from logs, and what `init` asks and says."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import TypedDict, Unpack

from requal_tui import text
from requal_tui.api.results import Receipt
from requal_tui.api.study import Study, engine_of
from requal_tui.comparison import OVERALL, Baseline, Comparison, Slice
from requal_tui.config import (
    STUDY_FILE,
    Columns,
    FilePath,
    Paths,
    Reading,
    Settings,
    Texts,
    columns_from,
    flag,
    locations,
    texts,
)
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import replace
from requal_tui.planning.forecast.basis import UNLABELLED_RATE, awaits_labels
from requal_tui.planning.forecast.forecast import Forecaster, forecast
from requal_tui.planning.forecast.proposals import read_tolerance, trade_off
from requal_tui.planning.sampling.logs import Coverage, Logs, coverage, period_of
from requal_tui.planning.sampling.sample_file import check_output, write_sample
from requal_tui.planning.sampling.sampler import ExistingItems, draw_counts, draw_per_slice
from requal_tui.planning.sizing.answers import Start, need_of, starts_of
from requal_tui.planning.sizing.calculator import Planned, answered, asks_of
from requal_tui.planning.sizing.labelling import plan_after, plan_before
from requal_tui.planning.sizing.questions import Form, read_canary
from requal_tui.report.document import Document, ShellLine, section
from requal_tui.report.documents.forecast import forecast_json, forecast_tables, trade_off_document
from requal_tui.report.documents.plan import (
    canary_document,
    canary_json,
    plan_document,
    plan_json,
    sample_report,
)
from requal_tui.runs import run_files
from requal_tui.runs.frame import Run
from requal_tui.study import study as engine
from requal_tui.study.pilot import measure_in_study, measure_pilot
from requal_tui.study.scaffold import NothingToScoreError as NothingToScoreError
from requal_tui.study.scaffold import draft_around
from requal_tui.typed_numbers import read_count

LARGEST_SEED = 2**62
UNANSWERED = (
    "These are the usual limits. To fit them, press F on the app's Gate screen. For a new study, "
    "`--tolerate POINTS` drafts around the drop that you can live with, and `--tolerate fit` "
    "around what the items can show."
)
LEARNED = (
    "Its requirements are {}. Those learned from the incumbent cover form, not correctness: read "
    "them before you freeze."
)
DEFAULT_DROP = 0.05
CHANGED = "The study has changed since it was last judged, so no result is used here."
UNSCORED = (
    "The runs have no scores, so each item takes a label, and the incumbent's score is taken to be "
    f"{UNLABELLED_RATE:.0%} unless --baseline gives it."
)

Number = float | str | None
"""A number is read as the command reads it, so 98, "98%" and 0.98 are the same score."""


class Numbers(TypedDict, total=False):
    baseline: Number
    drop: Number
    margin: Number
    floor: Number
    width: Number
    n: Number
    confidence: Number
    power: Number
    discordance: Number
    phi: Number
    repeats: Number
    cost_per_call: Number
    quiet_sd: Number
    slice_share: Number
    canary_share: Number
    requests_per_day: Number
    canary_days: Number
    canary_requests: Number
    error_rate: Number


def plan(
    study: FilePath | Study | None = None,
    *,
    pilot: tuple[FilePath, FilePath] | None = None,
    requirement: str = OVERALL,
    traffic: FilePath | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    column: Columns = (),
    encoding: str | None = None,
    trust: bool = False,
    **numbers: Unpack[Numbers],
) -> Receipt:
    """Answer a question about sample size, as `requal plan` does.

    A study adds each slice's needs, the gate's forecast and the items to add. Nothing is recorded.
    """
    for name in numbers.keys() - Numbers.__annotations__.keys():
        raise TypeError(f'unexpected keyword "{name}"; {suggest(name, Numbers.__annotations__)}')
    typed = {name: str(value) for name, value in numbers.items() if value is not None}
    if study is None and "slice_share" in typed and not asks_of(typed):
        form = Form(typed)
        canary = read_canary(form, None)
        facts = {"canary": canary_json(canary), "read_as": form.by_flag}
        return Receipt(facts, canary_document(canary, form.by_flag))
    if study is None and "baseline" not in typed and not pilot:
        if not Path(STUDY_FILE).exists():
            raise BadInputError("Give a STUDY, or --baseline and --drop.")
        study = Path()
    if study is None and traffic:
        raise BadInputError("--traffic needs a STUDY to compare it with.")
    if (since or until) and not traffic:
        raise BadInputError("--since and --until apply to --traffic.")
    runs = locations("pilot", pilot or ())
    if runs and len(runs) != 2:
        raise BadInputError("--pilot takes two runs, OLD and NEW.")
    reading = Reading(columns_from(column), encoding=encoding)
    if study is not None:
        opened, logs = engine_of(study, trust), None
        if traffic:
            (location,) = locations("traffic", traffic)
            logs = _like(
                opened.settings().reading, Logs(location, reading, period_of(since, until))
            )
        planned = _plan_study(opened, typed, requirement, runs, logs)
    elif runs:
        seen = measure_pilot(Settings({}, reading=reading), runs, trust=trust)
        planned = answered(typed, _starts(seen.baseline, requirement, seen)[0])
    else:
        planned = answered(typed, None)
    return Receipt(lambda: plan_json(planned), plan_document(planned))


def _like(own: Reading, logs: Logs) -> Logs:
    """Return logs that are read as a study's runs are, except where their options say."""
    reading = replace(logs.reading, encoding=logs.reading.encoding or own.encoding)
    return replace(logs, reading=reading, study_columns=own.columns)


def _plan_study(
    study: engine.Study,
    typed: Mapping[str, str],
    requirement: str,
    pilot: Sequence[str],
    traffic: Logs | None,
) -> Planned:
    """Return the answer with all that a study adds. It uses only results that have been judged, and
    are still in place."""
    baseline, result = study.baseline(), study.last_judged()
    seen = result.comparison if result else None
    if pilot:
        seen = measure_in_study(study, pilot)
    notes = [CHANGED] if study.history().judged and result is None else []
    covered = coverage(baseline, traffic) if traffic else None
    starts = []
    if requirement == OVERALL and awaits_labels(baseline):
        notes.append(UNSCORED)
    else:
        starts = _starts(baseline, requirement, seen, covered)
    whole = starts[0] if starts else None
    filled = {**_defaults(typed, whole, baseline.settings), **typed}
    planned = answered(filled, whole, in_study=bool(starts))
    found = forecast(baseline, study.gate(), seen)
    return replace(
        planned,
        read_as={name: said for name, said in planned.read_as.items() if name in map(flag, typed)},
        needs=[need_of(planned.answer.question, start) for start in starts],
        forecast=found,
        labelling=plan_after(result) if result else plan_before(baseline, found),
        judged=result is not None,
        coverage=covered,
        currency=baseline.settings.currency,
        notes=(*planned.notes, *notes),
    )


def _defaults(typed: Mapping[str, str], whole: Start | None, settings: Settings) -> dict[str, str]:
    """Return what the study says for the options that were left out. With no scores, there is no
    start for the `whole` set."""
    values = {} if whole else {"baseline": f"{UNLABELLED_RATE:%}"}
    if not asks_of(typed):
        if whole and whole.defaults.baseline <= DEFAULT_DROP:
            values["n"] = str(max(1, whole.row.effective_n))
        else:
            values["drop"] = f"{DEFAULT_DROP:%}"
    if whole and "floor" not in typed:
        values["repeats"] = str(whole.repeats)
    if "canary_share" in typed and settings.requests_per_day:
        values["requests_per_day"] = f"{settings.requests_per_day:.0f}"
    return values


def _starts(
    baseline: Baseline,
    requirement: str,
    seen: Comparison | None,
    covered: Coverage | None = None,
) -> list[Start]:
    """Return what `starts_of` does. Raise BadInputError if the requirement has no results."""
    baseline.rubric.require(requirement)
    counted = covered.traffic_shares if covered else None
    if starts := starts_of(baseline, requirement, seen, counted):
        return starts
    raise BadInputError(f"the incumbent has no result for {requirement}")


def sample(
    logs: FilePath,
    output: FilePath,
    *,
    by: Texts = (),
    per_slice: int | str | None = None,
    seed: int = 0,
    since: str | date | None = None,
    until: str | date | None = None,
    study: FilePath | Study | None = None,
    exclude: Paths = (),
    column: Columns = (),
    records: str | None = None,
    encoding: str | None = None,
    trust: bool = False,
) -> Receipt:
    """Draw rows from logs of any size and write them to `output`, as `requal sample` does.

    With a `study` and no `per_slice`, it draws the items that the study's plan says to add.
    """
    try:
        count = None if per_slice is None else read_count(str(per_slice))
    except BadInputError as error:
        raise BadInputError(f"--per-slice: {error}") from None
    if study is None and not (by and count):
        raise BadInputError("Give --by FIELD and --per-slice N, or --study STUDY.")
    if by and not count:
        raise BadInputError("--by needs --per-slice; the labelling plan has the study's slices.")
    if not 0 <= seed <= LARGEST_SEED:
        raise BadInputError(f"--seed: must be from 0 to {LARGEST_SEED}")
    (location,), path = locations("logs", logs), Path(output)
    reading = Reading(columns_from(column), records, encoding=encoding)
    source = Logs(location, reading, period_of(since, until))
    excluded = locations("exclude", exclude)
    opened = None if study is None else engine_of(study, trust)
    files = [each for each in excluded if not _is_study(Path(each))]
    studies = [opened] if opened else []
    studies += (engine_of(each, trust) for each in excluded if each not in files)

    around = filter(_is_study, path.resolve().parents) if path.exists() else ()
    inputs = [file for each in (location, *files) for file in run_files(each)]
    inputs += (file for each in (*studies, *map(engine_of, around)) for file in each.files())
    top_up = bool(studies or files)
    check_output(path, inputs, top_up=top_up)

    if studies:
        source = _like(studies[0].settings().reading, source)
    with ExitStack() as discretion:
        for each in studies:
            discretion.enter_context(each.discreet())
        known = ExistingItems(_runs_held(studies, files, source))
        if opened and not by:
            axes = opened.baseline().slicing.axes
            drawn = draw_counts(source, axes, _counts(opened, count), seed, known)
        else:
            drawn = draw_per_slice(source, texts(by), count or 0, seed, known)
    mix = write_sample(drawn, path, top_up=top_up)
    return Receipt(*sample_report(drawn, path, mix))


def _runs_held(studies: Sequence[engine.Study], files: Sequence[str], like: Logs) -> Iterator[Run]:
    """Yield the runs whose items a draw leaves out."""
    for baseline in map(engine.Study.baseline, studies):
        yield from filter(None, (baseline.incumbent.run, baseline.listed))
    columns = {**like.study_columns, **like.reading.columns}
    for file in files:
        taken = Logs(file, Reading(encoding=like.reading.encoding), study_columns=columns)
        yield from (batch.run for batch in taken.batches())


def _is_study(folder: Path) -> bool:
    return (folder / STUDY_FILE).is_file()


def _counts(study: engine.Study, per_slice: int | None) -> dict[Slice, int]:
    """Return the items to draw for each slice: `per_slice`, or else the labelling plan's."""
    baseline = study.baseline()
    if per_slice:
        slices = baseline.slicing.slices
        return dict.fromkeys(slices[1:] or slices, per_slice)
    result = study.last_judged()
    plan = plan_after(result) if result else plan_before(baseline, forecast(baseline, study.gate()))
    if not plan.items:
        raise BadInputError(
            f"{study.folder}: the labelling plan adds nothing. {' '.join(plan.sentences)}\n"
            "Give --per-slice N to draw all the same."
        )
    return {addition.slice: addition.to_draw for addition in plan.additions}


def question(study: Study) -> Receipt:
    """Return the drops that might be tolerated, each with an equal model's chance of passing."""
    answers = trade_off(Forecaster(study._study.baseline()), study._study.gate())
    return Receipt({}, trade_off_document(answers))


def tolerate(study: Study, typed: str) -> None:
    """Draft the gate around an answer to `question`. Raise BadInputError if it is none."""
    draft_around(study._study, read_tolerance(typed))


def introduction(study: Study, *, learned: bool, answered: bool) -> Receipt:
    """Return what `init` wrote, its forecast and the next step."""
    baseline, gate = study._study.baseline(), study._study.gate()
    found, said = forecast(baseline, gate), [*baseline.notes]
    if learned:
        said.append(LEARNED.format(text.listed([r.name for r in baseline.rubric.declared], 8)))
    if gate.mix:
        said.append("The aggregate is weighted back to the sample's traffic.")
    where = shlex.quote(str(study.folder))
    first = "" if answered else f"set the limits (requal {where}), then "
    sections = [
        section("", *forecast_tables(found), "" if answered else UNANSWERED),
        section("What this gate lets through", *found.lets_through if answered else ()),
        section("", ShellLine(f"Next: {first}requal freeze {where} --signer NAME", lead="")),
    ]
    wrote = f"Wrote {study.folder / STUDY_FILE} and a draft {gate.source}."
    return Receipt({"forecast": forecast_json(found)}, Document(wrote, said, sections))
