"""`requal plan`: how many items a question needs, and what a study can show."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from requal_tui import text
from requal_tui.cli import options
from requal_tui.cli.printing import draw, print_json
from requal_tui.config.reading import Reading
from requal_tui.config.settings import STUDY_FILE, Settings
from requal_tui.errors import BadInputError, suggest

if TYPE_CHECKING:
    from requal_tui.comparison.baseline import Baseline
    from requal_tui.comparison.comparison import Comparison
    from requal_tui.planning.planned import Planned
    from requal_tui.planning.sizing.canary import Canary
    from requal_tui.planning.sizing.needs import Start

Typed = Mapping[str, str | None]
DEFAULT_DROP = 0.05
TARGETS = ("drop", "margin", "floor", "width")
QUESTION = {
    "baseline": ("P", "The incumbent's score: 98, 98% or 0.98.  [default: the study's]"),
    "drop": ("D", "Items to detect this drop."),
    "margin": ("M", "Items for an equal model to prove that it drops by at most this."),
    "floor": ("F", "Items for a model at the baseline to clear this minimum."),
    "width": ("W", "Items for an interval of plus or minus this."),
    "n": ("N", "What so many items can show; beside one of the above, their power."),
    "confidence": ("C", "Two-sided.  [default: 95%]"),
    "power": ("P", "[default: 80%]"),
    "discordance": ("X", "The share of items on which the models disagree."),
    "phi": ("R", "Or the correlation of their results.  [default: 0.4]"),
    "repeats": ("R", "Runs of each item on each model.  [default: the study's, or 1]"),
    "cost_per_call": ("PRICE", "[default: from the study's prices and tokens]"),
}
CANARY = {
    "quiet_sd": ("S", "Canary: how far the error rate wanders between ordinary weeks."),
    "slice_share": ("S", "Canary: the slice's share of traffic.  [default: the study's]"),
    "canary_share": ("S", "Canary: its share of traffic."),
    "requests_per_day": ("N", "Canary: all traffic.  [default: the study's]"),
    "canary_days": ("N", "Canary: how long it runs.  [default: 7]"),
    "canary_requests": ("N", "Canary: its requests, in place of the three above."),
    "error_rate": ("E", "Canary: the rate that it watches.  [default: 100% less the baseline]"),
}


_typed_options = options.together(
    *(
        click.option(options.flag(name), metavar=metavar, help=meaning)
        for name, (metavar, meaning) in (QUESTION | CANARY).items()
    )
)


@click.command(short_help="How many items a question needs, and what a study can show.")
@click.argument("folder", metavar="[STUDY]", type=click.Path(path_type=Path), required=False)
@_typed_options
@click.option("--pilot", nargs=2, metavar="OLD NEW", help="Measure the disagreement on two runs.")
@options.requirement
@click.option("--traffic", metavar="FILE", help="Recent logs, to check the study's coverage of.")
@options.since
@options.until
@options.column
@options.encoding
@options.trust
@options.output_format()
def plan(
    folder: Path | None,
    pilot: tuple[str, str] | None,
    requirement: str,
    traffic: str | None,
    since: str | None,
    until: str | None,
    column: tuple[str, ...],
    encoding: str | None,
    trust: bool,
    output_format: str,
    **typed: str | None,
) -> None:
    """Plan before spending. With a STUDY it adds each slice's needs, the gate's forecast and the
    labelling plan. It records nothing, and shows no result that has not been judged.

    \b
    Examples:
      requal plan --baseline 98 --drop 4
      requal plan --baseline 0.9 --margin 0.02 --discordance 0.05
      requal plan --baseline 90% --n 240
      requal plan study --traffic last-week.jsonl
      requal plan study --canary-share 5% --quiet-sd 0.4%
    """
    asked = any(typed[name] is not None for name in (*TARGETS, "n"))
    if folder is None and typed["slice_share"] is not None and not asked:
        _print_canary(*_canary({"error_rate": "", **_given(typed)}), output_format)
        return
    if folder is None and typed["baseline"] is None and not pilot:
        if not Path(STUDY_FILE).exists():
            raise click.UsageError("Give a STUDY, or --baseline and --drop.")
        folder = Path()
    if folder is None and traffic:
        raise click.UsageError("--traffic needs a STUDY to compare it with.")
    if (since or until) and not traffic:
        raise click.UsageError("--since and --until apply to --traffic.")
    for rivals in (TARGETS, ("discordance", "phi"), ("canary_requests", "canary_share")):
        if len(given := [options.flag(name) for name in rivals if typed[name] is not None]) > 1:
            raise click.UsageError(f"Give one of {text.listed(given)}.")
    from requal_tui.planning.forecast.forecast import forecast
    from requal_tui.planning.sampling.coverage import coverage
    from requal_tui.planning.sampling.logs import Logs, period_of
    from requal_tui.planning.sizing.needs import with_shares
    from requal_tui.study.pilot import measure_in_study, measure_pilot
    from requal_tui.study.study import Study

    reading = Reading(options.columns_from(column), encoding=encoding)
    if folder is None:
        seen = measure_pilot(Settings({}, reading=reading), pilot, trust=trust) if pilot else None
        starts = _starts(seen.baseline, requirement, seen, "in the pilot") if seen else ()
        _print_plan(_answered(typed, starts[0] if starts else None), output_format)
        return
    study, covered = Study(folder, trust=trust), None
    baseline, result = study.baseline(), study.last_judged()
    settings = baseline.settings
    seen = measure_in_study(study, pilot) if pilot else result.comparison if result else None
    starts = _starts(baseline, requirement, seen, "in the pilot" if pilot else "judged")
    if traffic:
        reading = replace(reading, encoding=encoding or settings.reading.encoding)
        logs = Logs(traffic, reading, period_of(since, until), settings.reading.columns)
        covered = coverage(baseline, logs, date.today())
        starts = with_shares(starts, covered.traffic_shares)
    untyped = {options.flag(name) for name, value in typed.items() if value is None}
    if not asked and starts[0].rate > DEFAULT_DROP:
        typed["drop"] = f"{DEFAULT_DROP:%}"
    elif not asked:
        typed["n"] = str(max(1, starts[0].row.effective_n))
    if typed["repeats"] is None and typed["floor"] is None:
        typed["repeats"] = str(starts[0].repeats)
    if typed["canary_share"] and settings.requests_per_day:
        typed["requests_per_day"] = typed["requests_per_day"] or f"{settings.requests_per_day:.0f}"
    planned = _answered(typed, starts[0], in_study=True)
    read_as = {flag: meaning for flag, meaning in planned.read_as.items() if flag not in untyped}
    found, ever_judged = (
        forecast(baseline, study.gate(), seen),
        bool(study.history().judged),
    )
    planned = planned.with_study(baseline, starts, found, result, ever_judged=ever_judged)
    _print_plan(replace(planned, read_as=read_as, coverage=covered), output_format)


def _print_plan(planned: "Planned", output_format: str) -> None:
    from requal_tui.report.documents.plan import plan_lines
    from requal_tui.report.json.plan import plan_json

    if output_format == "json":
        print_json(plan_json(planned))
    else:
        draw(plan_lines, planned)


def _print_canary(canary: "Canary", read_as: Mapping[str, str], output_format: str) -> None:
    from requal_tui.report.documents.plan import canary_lines, read_as_lines
    from requal_tui.report.json.plan import canary_json

    if output_format == "json":
        print_json({"canary": canary_json(canary), "read_as": dict(read_as)})
    else:
        draw(canary_lines, canary)
        draw(read_as_lines, read_as)


def _starts(
    baseline: "Baseline", requirement: str, seen: "Comparison | None", where: str
) -> tuple["Start", ...]:
    from requal_tui.planning.sizing.needs import starts_of

    names = baseline.rubric.names
    if requirement not in names:
        raise BadInputError(f'no requirement "{requirement}"; {suggest(requirement, names)}')
    if starts := starts_of(baseline, requirement, seen, where):
        return starts
    raise BadInputError(f"the incumbent has no result for {requirement}")


def _answered(typed: Typed, start: "Start | None", *, in_study: bool = False) -> "Planned":
    from requal_tui.planning.planned import Planned
    from requal_tui.planning.sizing.answers import answer
    from requal_tui.planning.sizing.questions import Ask, Fields, read_form
    from requal_tui.typed_numbers import read_number

    asks = [ask for ask in Ask if typed[ask] is not None]
    if not asks:
        raise click.UsageError("Give one of --drop, --margin, --floor, --width and --n.")
    form = read_form(asks[0], typed, start.defaults if start else None)
    _raise_first(form.problems)
    assert form.question is not None
    prices = Fields(typed)
    price = prices.read("cost_per_call", read_number, text.money)
    prices.require("cost_per_call", (price or 0) >= 0, "cannot be negative")
    _raise_first(prices.problems)
    read_as, canary = _by_flag({**form.read_as, **prices.read_as}), None
    if _given(typed).keys() & CANARY.keys():
        required = {} if in_study else {"slice_share": ""}
        error_rate = 1 - form.question.baseline
        canary, read = _canary(required | _given(typed), error_rate, in_percent=form.in_percent)
        read_as |= read
    cost = (start.cost if start else None) if price is None else 2 * price
    return Planned(answer(form.question), read_as, cost, canary)


def _canary(
    typed: Typed, error_rate: float = 0.0, *, in_percent: bool = True
) -> tuple["Canary", dict[str, str]]:
    from requal_tui.planning.sizing.canary import read_canary

    canary, fields = read_canary(typed, error_rate=error_rate, in_percent=in_percent)
    _raise_first(fields.problems)
    assert canary is not None
    return canary, _by_flag(fields.read_as)


def _given(typed: Typed) -> dict[str, str]:
    return {name: value for name, value in typed.items() if value is not None}


def _by_flag(read_as: Mapping[str, str]) -> dict[str, str]:
    return {options.flag(name): meaning for name, meaning in read_as.items()}


def _raise_first(problems: Mapping[str, str]) -> None:
    for name, problem in problems.items():
        raise BadInputError(f"{options.flag(name)}: {problem}")


COMMANDS = [plan]
