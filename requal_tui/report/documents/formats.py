"""The migration document's formats, by file name."""

from collections.abc import Callable
from pathlib import Path

from requal_tui.errors import BadInputError
from requal_tui.report.documents.junit import junit
from requal_tui.report.documents.migration import migration_document
from requal_tui.report.json import dumps
from requal_tui.report.json.migration import migration_json
from requal_tui.report.render.html import as_html
from requal_tui.report.render.markdown import as_markdown
from requal_tui.report.sections.annex import Annex
from requal_tui.result import Result

Renderer = Callable[[Result, Annex], str]
RENDERERS: dict[str, Renderer] = {
    ".md": lambda result, annex: as_markdown(migration_document(result, annex)),
    ".html": lambda result, annex: as_html(migration_document(result, annex)),
    ".json": lambda result, annex: dumps(migration_json(result, annex)),
    ".xml": lambda result, annex: junit(result),
}
ALIASES = {".markdown": ".md", ".htm": ".html"}


def renderer_for(path: Path) -> Renderer:
    suffix = path.suffix.lower()
    if renderer := RENDERERS.get(ALIASES.get(suffix, suffix)):
        return renderer
    raise BadInputError(f"{path}: end the name in one of {', '.join(RENDERERS)}")
