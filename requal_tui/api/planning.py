"""How many items a question needs, and what a study can show."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import TypedDict, Unpack

from requal_tui.api.results import Receipt
from requal_tui.api.study import Study, engine_of
from requal_tui.comparison.results import OVERALL
from requal_tui.config.options import FilePath, Texts, columns_from, locations
from requal_tui.config.reading import Reading
from requal_tui.config.settings import STUDY_FILE
from requal_tui.errors import BadInputError, suggest
from requal_tui.planning.planned import asks_of, canary_of
from requal_tui.planning.sampling.logs import Logs, period_of
from requal_tui.report.documents.plan import canary_document, plan_document
from requal_tui.report.json.plan import canary_json, plan_json
from requal_tui.study.planning import plan_alone, plan_study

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
    column: Mapping[str, str] | Texts = (),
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
        canary, read_as = canary_of({"error_rate": "", **typed})
        document = {"canary": canary_json(canary), "read_as": read_as}
        return Receipt(document, canary_document(canary, read_as))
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
    pair = (runs[0], runs[1]) if runs else None
    reading = Reading(columns_from(column), encoding=encoding)
    if study is None:
        planned = plan_alone(typed, requirement, pair, reading, trust=trust)
    else:
        opened, logs = engine_of(study, trust), None
        if traffic:
            own = opened.settings().reading
            reading = Reading(reading.columns, encoding=encoding or own.encoding)
            (location,) = locations("traffic", traffic)
            logs = Logs(location, reading, period_of(since, until), own.columns)
        planned = plan_study(opened, typed, requirement, pair, logs)
    return Receipt(plan_json(planned), plan_document(planned))
