"""A draw from logs that leaves out what studies and files already hold."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from requal_tui.comparison.results import Slice
from requal_tui.config.reading import Reading
from requal_tui.config.settings import STUDY_FILE
from requal_tui.errors import BadInputError
from requal_tui.planning.forecast.forecast import forecast
from requal_tui.planning.sampling.existing_items import existing_items_of
from requal_tui.planning.sampling.logs import Logs
from requal_tui.planning.sampling.sample_file import check_output, write_sample
from requal_tui.planning.sampling.sampler import Sample, draw_counts, draw_per_slice
from requal_tui.planning.sizing.labelling import plan_after, plan_before
from requal_tui.runs import run_files
from requal_tui.runs.frame import Run
from requal_tui.study.study import Study


@dataclass(frozen=True, slots=True)
class Draw:
    logs: Logs
    by: tuple[str, ...]
    """With none, the study's slices."""
    per_slice: int | None
    """With none, what the study's plan says to add."""
    seed: int
    study: Study | None
    exclude: Sequence[str]
    """Files and studies whose items are left out."""


def write_draw(draw: Draw, output: Path, *, trust: bool) -> tuple[Sample, Path]:
    """Return the sample, and the file beside `output` that holds the traffic's mix."""
    files = [each for each in draw.exclude if not _is_study(Path(each))]
    studies = [draw.study] if draw.study else []
    studies += [Study(Path(each), trust=trust) for each in draw.exclude if each not in files]
    top_up, guarded = bool(studies or files), [*studies]
    if output.exists():
        guarded += map(Study, filter(_is_study, output.resolve().parents))
    inputs = [path for each in (draw.logs.location, *files) for path in run_files(each)]
    inputs += [path for study in guarded for path in study.files()]
    check_output(output, inputs, top_up=top_up)

    borrowed = studies[0].settings().reading if studies else Reading()
    reading = replace(draw.logs.reading, encoding=draw.logs.reading.encoding or borrowed.encoding)
    logs = replace(draw.logs, reading=reading, study_columns=borrowed.columns)
    held = [run for study in studies for run in _runs_of(study)]
    with ExitStack() as discretion:
        for study in studies:
            discretion.enter_context(study.discreet())
        for each in files:
            columns = {**borrowed.columns, **reading.columns}
            taken = Logs(each, Reading(encoding=reading.encoding), study_columns=columns)
            held += [batch.run for batch in taken.batches()]
        known = existing_items_of(held)
        if draw.study and not draw.by:
            axes, counts = draw.study.baseline().slicing.axes, _counts(draw.study, draw.per_slice)
            drawn = draw_counts(logs, axes, counts, draw.seed, known)
        else:
            drawn = draw_per_slice(logs, draw.by, draw.per_slice or 0, draw.seed, known)
    return drawn, write_sample(drawn, output, top_up=top_up)


def _is_study(folder: Path) -> bool:
    return (folder / STUDY_FILE).is_file()


def _runs_of(study: Study) -> Iterator[Run]:
    baseline = study.baseline()
    return filter(None, (baseline.incumbent.run, baseline.listed))


def _counts(study: Study, per_slice: int | None) -> dict[Slice, int]:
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
