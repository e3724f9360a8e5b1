"""The search for regressions that the declared slices hide."""

from typing import Unpack

from requal_tui.api.results import Receipt
from requal_tui.api.runs import Keywords, settings_of
from requal_tui.api.study import Study, engine_of
from requal_tui.comparison.results import OVERALL
from requal_tui.config.options import FilePath, RunLike, study_among
from requal_tui.errors import BadInputError
from requal_tui.report.documents.leads import leads_document, leads_notes
from requal_tui.report.json.leads import leads_json
from requal_tui.study.comparing import compare_runs
from requal_tui.triage.finder.search import search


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
        result = study.qualified(str(candidate)) if candidate else study.last_judged()
        result = result or study.qualified()
    elif named:
        result = compare_runs(settings_of(named[0], None, options, named[1:]), trust=trust)
    else:
        raise BadInputError("there is no study here; name one, or two runs")
    found = search(result.comparison, requirement, seed=seed)
    return Receipt(leads_json(found, leads_notes(result, found)), leads_document(result, found))
