"""The migration document's formats, by file name."""

from collections.abc import Callable
from pathlib import Path

from requal_tui.candidates.lineup import Lineup
from requal_tui.errors import BadInputError
from requal_tui.report.documents.junit import junit
from requal_tui.report.documents.migration import migration_document
from requal_tui.report.json import dumps
from requal_tui.report.json.migration import migration_json
from requal_tui.report.render.html import as_html
from requal_tui.report.render.markdown import as_markdown
from requal_tui.result import Result

Renderer = Callable[[Result | Lineup], str]
RENDERERS: dict[str, Renderer] = {
    ".md": lambda outcome: as_markdown(migration_document(outcome)),
    ".html": lambda outcome: as_html(migration_document(outcome)),
    ".json": lambda outcome: dumps(migration_json(outcome)),
    ".xml": junit,
}
ALIASES = {".markdown": ".md", ".htm": ".html"}


def renderer_for(path: Path) -> Renderer:
    suffix = path.suffix.lower()
    if renderer := RENDERERS.get(ALIASES.get(suffix, suffix)):
        return renderer
    raise BadInputError(f"{path}: end the name in one of {', '.join(RENDERERS)}")
