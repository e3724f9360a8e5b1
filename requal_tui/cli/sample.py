"""`requal sample`: a stratified draw from production logs."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from requal_tui.cli import options
from requal_tui.cli.printing import draw, print_json, say
from requal_tui.config.reading import Reading
from requal_tui.config.settings import STUDY_FILE
from requal_tui.errors import BadInputError
from requal_tui.typed_numbers import read_count

if TYPE_CHECKING:
    from requal_tui.planning.sampling.existing_items import ExistingItems
    from requal_tui.planning.sampling.logs import Logs
    from requal_tui.planning.sampling.sampler import Sample
    from requal_tui.runs.frame import Run
    from requal_tui.study.study import Study


def _count(typed: str) -> int:
    try:
        return read_count(typed)
    except BadInputError as error:
        raise click.BadParameter(str(error)) from error


@click.command(short_help="Draw a stratified sample from production logs.")
@click.argument("location", metavar="FILE")
@options.by
@click.option("--per-slice", type=_count, metavar="N", help="Items of each slice.")
@click.option("--seed", type=click.IntRange(0, 2**62), default=0, metavar="S", help="[default: 0]")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A .jsonl, .json, .csv, .tsv or .parquet file.",
)
@options.since
@options.until
@click.option(
    "--study",
    "folder",
    type=click.Path(path_type=Path),
    metavar="STUDY",
    help="Top it up: none of its items and, without --per-slice, its labelling plan's counts.",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="FILE|STUDY",
    help="Leave out the items that it has; repeatable.",
)
@options.column
@options.records
@options.encoding
@options.trust
@options.output_format()
def sample(
    location: str,
    by: tuple[str, ...],
    per_slice: int | None,
    seed: int,
    output: Path,
    since: str | None,
    until: str | None,
    folder: Path | None,
    exclude: tuple[str, ...],
    column: tuple[str, ...],
    records: str | None,
    encoding: str | None,
    trust: bool,
    output_format: str,
) -> None:
    """Draw rows from logs of any size: a file, a folder or a glob. The same seed gives the same
    items. The traffic's mix and window go in a file beside the sample, where `init` finds them.

    \b
    Examples:
      requal sample logs.jsonl --by language --per-slice 300 --seed 1 -o items.jsonl
      requal sample 'logs/*.gz' --by tenant --per-slice 200 --since 2026-11-01 -o items.jsonl
      requal sample logs.jsonl --study study -o more.jsonl
    """
    if folder is None and not (by and per_slice):
        raise click.UsageError("Give --by FIELD and --per-slice N, or --study STUDY.")
    if by and not per_slice:
        raise click.UsageError("--by needs --per-slice; the labelling plan has the study's slices.")
    from requal_tui.planning.sampling.existing_items import existing_items_of
    from requal_tui.planning.sampling.logs import Logs, period_of
    from requal_tui.planning.sampling.sample_file import check_output, write_sample
    from requal_tui.planning.sampling.sampler import draw_per_slice
    from requal_tui.report.documents.sample import sample_lines
    from requal_tui.report.json.sample import sample_json
    from requal_tui.runs import run_files
    from requal_tui.study.study import Study

    named = [Path(each) for each in exclude if (Path(each) / STUDY_FILE).is_file()]
    studies = [Study(each, trust=trust) for each in filter(None, (folder, *named))]
    files = [each for each in exclude if Path(each) not in named]
    inputs = [path for each in (location, *files) for path in run_files(each)]
    around = [Study(f) for f in output.resolve().parents if (f / STUDY_FILE).is_file()]
    inputs += [path for study in studies + around * output.exists() for path in study.files()]
    top_up = bool(studies or files)
    check_output(output, inputs, top_up=top_up)

    borrowed = studies[0].settings().reading if studies else Reading()
    mapped, encoding = borrowed.columns, encoding or borrowed.encoding
    reading = Reading(options.columns_from(column), records, encoding=encoding)
    logs = Logs(location, reading, period_of(since, until), mapped)
    held = [run for study in studies for run in _runs_of(study)]
    with ExitStack() as discretion:
        for study in studies:
            discretion.enter_context(study.discreet())
        for each in files:
            taken = Logs(
                each, Reading(encoding=encoding), study_columns={**mapped, **reading.columns}
            )
            held += [batch.run for batch in taken.batches()]
        known = existing_items_of(held)
        if folder and not by:
            drawn = _top_up(studies[0], logs, per_slice, seed, known)
        else:
            drawn = draw_per_slice(logs, by, per_slice or 0, seed, known)
    mix = write_sample(drawn, output, top_up=top_up)
    if output_format == "json":
        print_json({"sample": str(output), "mix": str(mix), **sample_json(drawn)})
    else:
        draw(sample_lines, drawn)
        say(f"Wrote {output}, and the traffic's mix and window in {mix}.")


def _runs_of(study: "Study") -> list["Run"]:
    baseline = study.baseline()
    return [run for run in (baseline.incumbent.run, baseline.listed) if run]


def _top_up(
    study: "Study", logs: "Logs", per_slice: int | None, seed: int, known: "ExistingItems"
) -> "Sample":
    from requal_tui.planning.forecast.forecast import forecast
    from requal_tui.planning.sampling.sampler import draw_counts
    from requal_tui.planning.sizing.labelling import plan_after, plan_before

    baseline = study.baseline()
    if per_slice:
        slices = baseline.slicing.slices
        counts = dict.fromkeys(slices[1:] or slices, per_slice)
    else:
        result = study.last_judged()
        plan = (
            plan_after(result)
            if result
            else plan_before(baseline, forecast(baseline, study.gate()))
        )
        if not plan.items:
            raise BadInputError(
                f"{study.folder}: the labelling plan adds nothing. {' '.join(plan.sentences)}\n"
                "Give --per-slice N to draw all the same."
            )
        counts = {addition.slice: addition.to_draw for addition in plan.additions}
    return draw_counts(logs, baseline.slicing.axes, counts, seed, known)


COMMANDS = [sample]
