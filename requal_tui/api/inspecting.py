"""Looking at runs with nothing to record: `find`, `monitor` and `suggest`."""

import shlex
from pathlib import Path
from typing import Unpack

from requal_tui.api.results import Receipt
from requal_tui.api.runs import Keywords, settings_of
from requal_tui.api.study import Study, engine_of
from requal_tui.behaviour.suggest.writing import check_target, write_rules
from requal_tui.comparison import OVERALL
from requal_tui.config import (
    INCUMBENT,
    Columns,
    FilePath,
    Paths,
    RunLike,
    columns_from,
    flags_of,
    locations,
    study_among,
)
from requal_tui.errors import BadInputError
from requal_tui.monitoring import rollback
from requal_tui.monitoring.counting import LiveLogs
from requal_tui.monitoring.stages import monitor_stages
from requal_tui.report.documents.leads import leads_report
from requal_tui.report.documents.monitoring import live_report, staged_report
from requal_tui.report.documents.suggestion import suggestion_report
from requal_tui.runs import InMemory
from requal_tui.study.comparing import compare_runs
from requal_tui.study.scaffold import suggestion_for
from requal_tui.study.staging import signed_routes
from requal_tui.triage.finder import search


def find(
    *runs: RunLike | Study,
    requirement: str = OVERALL,
    seed: int = 0,
    candidate: FilePath | None = None,
    trust: bool = False,
    **options: Unpack[Keywords],
) -> Receipt:
    """Search two runs, or a study's judged results, for slices that fell, as `requal find` does.

    What it finds are leads, which never change a verdict.
    """
    if seed < 0:
        raise BadInputError("--seed: must be 0 or more")
    named = [each.folder if isinstance(each, Study) else each for each in runs]
    if folder := study_among(named, candidate, options):
        study = engine_of(runs[0] if runs and isinstance(runs[0], Study) else folder, trust)
        # Judged results only: a search must neither spend a look nor be a way round one.
        if candidate:
            result = study.qualified(str(candidate))
        else:
            result = study.last_judged() or study.qualified()
    elif named:
        result = compare_runs(settings_of(named[0], None, options, named[1:]), trust=trust)
    else:
        raise BadInputError("there is no study here; name one, or two runs")
    return Receipt(*leads_report(result, search(result.comparison, requirement, seed=seed)))


def monitor(
    study: FilePath | Study = ".",
    live: Paths = (),
    *,
    candidate: FilePath | None = None,
    column: Columns = (),
    encoding: str | None = None,
    trust: bool = False,
) -> Receipt:
    """Judge `live` logs on the gate's rollback levels, as `requal monitor` does.

    The receipt's `verdict` is "fail" where production should roll back. Nothing is recorded.
    """
    logs = LiveLogs(locations("live", live), columns_from(column), encoding)
    if not logs.locations:
        raise BadInputError("give the logs to judge, as `live`")
    opened, named = engine_of(study, trust), str(candidate) if candidate else None
    with opened.discreet():
        if routes := signed_routes(opened, named):
            staged = monitor_stages(routes, opened.gate(), logs)
            return Receipt(*staged_report(staged), verdict=staged.verdict)
        found = rollback.monitor(opened.qualified(named), opened.gate(), logs)
    return Receipt(*live_report(found), verdict=found.judgement.verdict)


def suggest(
    old: RunLike,
    output: FilePath = "rules.toml",
    *,
    force: bool = False,
    **options: Unpack[Keywords],
) -> Receipt:
    """Write what the incumbent nearly always does as requirements, as `requal suggest` does.

    `old` is a run or a study's folder. No file is overwritten without `force`.
    """
    path = Path(output)
    check_target(path)
    if options.get("requirements"):
        raise BadInputError("suggest writes requirements, and reads none; name the file with -o")
    study, settings = study_among([old], None, options), settings_of(old, None, options)
    suggestion = suggestion_for(study or settings)
    written = write_rules(suggestion, path, force=force)
    run = settings.runs[INCUMBENT]
    runs = ["OLD" if study or isinstance(run, InMemory) else run, "NEW"]
    then = shlex.join(
        ["requal", "compare", *runs, *flags_of(settings), "--requirements", str(path)]
    )
    return Receipt(*suggestion_report(suggestion, written, then))
