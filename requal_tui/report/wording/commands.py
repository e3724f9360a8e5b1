"""Commands that read the same runs again, ready to be pasted."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from requal_tui.config.settings import ITEMS, Settings
from requal_tui.runs import InMemory

_FOR_TWO_RUNS = ("requirements", "unpaired", "prompts_differ", "grading_differs")


def command_on(settings: Settings, runs: Sequence[str], *command: str) -> str:
    """With the reading options that the runs were given. Empty where they are not all files."""
    files = [settings.runs.get(name) for name in runs]
    requirements = settings.requirements
    if None in files or any(isinstance(f, InMemory) for f in (*files, settings.runs.get(ITEMS))):
        return ""
    if requirements.tables and not requirements.path.is_file():
        return ""
    return shlex.join(["requal", *command, *map(str, files), *flags_of(settings, len(runs))])


def flags_of(settings: Settings, runs: int = 2) -> Iterator[str]:
    for name, value in _given(settings):
        if runs > 1 or name not in _FOR_TWO_RUNS:
            yield "--" + name.replace("_", "-")
            yield from () if value is True else (str(value),)


def _given(settings: Settings) -> Iterator[tuple[str, object]]:
    options = asdict(settings.reading)
    options |= {
        "column": tuple(map("=".join, options.pop("columns").items())),
        "check": options.pop("checks"),
        "score_range": ",".join(f"{end:.15g}" for end in options["score_range"] or ()),
        "by": settings.by,
        "items": settings.runs.get(ITEMS),
        "requirements": settings.requirements.tables and settings.requirements.path,
    }
    for name, value in options.items():
        yield from ((name, v) for v in (value if isinstance(value, tuple) else (value,)) if v)
