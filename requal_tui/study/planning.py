"""A plan from what was typed, starting from a study or a pilot where there is one."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from requal_tui.comparison.baseline import Baseline
from requal_tui.comparison.comparison import Comparison
from requal_tui.config.options import flag
from requal_tui.config.reading import Reading
from requal_tui.config.settings import Settings
from requal_tui.errors import BadInputError, suggest
from requal_tui.planning.forecast.forecast import forecast
from requal_tui.planning.planned import Planned, answered, asks_of
from requal_tui.planning.sampling.coverage import coverage
from requal_tui.planning.sampling.logs import Logs
from requal_tui.planning.sizing.labelling import plan_after, plan_before
from requal_tui.planning.sizing.needs import Start, needs_of, starts_of, with_shares
from requal_tui.study.pilot import measure_in_study, measure_pilot
from requal_tui.study.study import Study

DEFAULT_DROP = 0.05
CHANGED = "The study has changed since it was last judged, so no result is used here."
IN_PILOT = "in the pilot"


def plan_alone(
    typed: Mapping[str, str],
    requirement: str,
    pilot: tuple[str, str] | None,
    reading: Reading,
    *,
    trust: bool,
) -> Planned:
    if pilot is None:
        return answered(typed, None)
    seen = measure_pilot(Settings({}, reading=reading), pilot, trust=trust)
    return answered(typed, _starts(seen.baseline, requirement, seen, IN_PILOT)[0])


def plan_study(
    study: Study,
    typed: Mapping[str, str],
    requirement: str,
    pilot: tuple[str, str] | None,
    traffic: Logs | None,
) -> Planned:
    """It uses only results that have been judged, and are still in place."""
    baseline, result = study.baseline(), study.last_judged()
    seen = result.comparison if result else None
    if pilot:
        seen = measure_in_study(study, pilot)
    starts = _starts(baseline, requirement, seen, IN_PILOT if pilot else "judged")
    covered = coverage(baseline, traffic, date.today()) if traffic else None
    if covered:
        starts = with_shares(starts, covered.traffic_shares)
    filled = {**_defaults(typed, starts[0], baseline.settings), **typed}
    planned = answered(filled, starts[0], in_study=True)
    found = forecast(baseline, study.gate(), seen)
    return replace(
        planned,
        read_as={name: said for name, said in planned.read_as.items() if name in map(flag, typed)},
        needs=tuple(needs_of(planned.answer.question, starts)),
        forecast=found,
        labelling=plan_after(result) if result else plan_before(baseline, found),
        judged=result is not None,
        coverage=covered,
        currency=baseline.settings.currency,
        notes=(CHANGED,) if study.history().judged and result is None else (),
    )


def _defaults(typed: Mapping[str, str], whole: Start, settings: Settings) -> dict[str, str]:
    """What the study says for the options that were left out."""
    values = {}
    if not asks_of(typed):
        if whole.rate > DEFAULT_DROP:
            values["drop"] = f"{DEFAULT_DROP:%}"
        else:
            values["n"] = str(max(1, whole.row.effective_n))
    if "floor" not in typed:
        values["repeats"] = str(whole.repeats)
    if "canary_share" in typed and settings.requests_per_day:
        values["requests_per_day"] = f"{settings.requests_per_day:.0f}"
    return values


def _starts(
    baseline: Baseline, requirement: str, seen: Comparison | None, where: str
) -> tuple[Start, ...]:
    names = baseline.rubric.names
    if requirement not in names:
        raise BadInputError(f'no requirement "{requirement}"; {suggest(requirement, names)}')
    if starts := starts_of(baseline, requirement, seen, where):
        return starts
    raise BadInputError(f"the incumbent has no result for {requirement}")
