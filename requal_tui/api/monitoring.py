"""Production against the qualified run."""

from collections.abc import Mapping, Sequence

from requal_tui.api.results import Receipt
from requal_tui.api.study import Study, engine_of
from requal_tui.config.options import FilePath, Texts, columns_from, locations
from requal_tui.errors import BadInputError
from requal_tui.monitoring import rollback
from requal_tui.report.documents.monitoring import live_document, live_notes
from requal_tui.report.json.live import live_json


def monitor(
    study: FilePath | Study = ".",
    live: FilePath | Sequence[FilePath] = (),
    *,
    candidate: FilePath | None = None,
    column: Mapping[str, str] | Texts = (),
    encoding: str | None = None,
    trust: bool = False,
) -> Receipt:
    """Judge `live` logs on the gate's rollback levels, as `requal monitor` does.

    The receipt's `verdict` is "fail" where production should roll back. Nothing is recorded.
    """
    logs, columns = locations("live", live), columns_from(column)
    if not logs:
        raise BadInputError("give the logs to judge, as `live`")
    opened = engine_of(study, trust)
    qualified, gate = opened.qualified(str(candidate) if candidate else None), opened.gate()
    with opened.discreet():
        found = rollback.monitor(qualified, gate, logs, columns, encoding)
    document = live_json(found, live_notes(found))
    return Receipt(document, live_document(found), verdict=found.judgement.verdict)
