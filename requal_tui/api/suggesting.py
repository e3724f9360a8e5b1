"""Requirements learned from the incumbent."""

import os
from pathlib import Path
from typing import Unpack

from requal_tui.api.results import Receipt
from requal_tui.api.runs import Keywords, settings_of
from requal_tui.behaviour.suggest.writing import check_target, write_rules
from requal_tui.config.options import FilePath, RunLike
from requal_tui.config.settings import STUDY_FILE
from requal_tui.errors import BadInputError
from requal_tui.report.documents.suggestion import suggestion_lines
from requal_tui.report.json.suggestion import suggestion_json
from requal_tui.study.suggesting import suggestion_for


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
    check_target(path := Path(output))
    if options.get("requirements"):
        raise BadInputError("suggest writes requirements, and reads none; name the file with -o")
    study = _study(old)
    if study and any(options.values()):
        raise BadInputError(f"{study}: a study takes its options from its {STUDY_FILE}")
    suggestion = suggestion_for(study or settings_of(old, None, options))
    written = write_rules(suggestion, path, force=force)
    return Receipt(suggestion_json(suggestion, written), suggestion_lines(suggestion, written))


def _study(old: RunLike) -> Path | None:
    if not isinstance(old, str | os.PathLike):
        return None
    folder = Path(old).parent if Path(old).name == STUDY_FILE else Path(old)
    return folder if (folder / STUDY_FILE).exists() else None
