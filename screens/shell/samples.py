"""The sample studies, each opened as a scratch copy."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from ..jobs import run_job
from .loading import Request

if TYPE_CHECKING:
    from sample_runs import SAMPLES, copy_sample  # the folder's name; mypy knows no other

    from ..app import RequalApp
else:
    from requal_tui.sample_runs import SAMPLES, copy_sample

__all__ = ["SAMPLES", "open_sample"]


def open_sample(app: RequalApp, name: str) -> None:
    scratch = tempfile.TemporaryDirectory(prefix="requal-", ignore_cleanup_errors=True)
    folder = Path(app.scratch.enter_context(scratch))
    run_job(
        app,
        "sample",
        lambda: copy_sample(name, folder),
        lambda study: app.open(Request(study, demo=True)),
    )
