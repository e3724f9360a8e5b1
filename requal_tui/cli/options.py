"""Options that several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from requal_tui.config.options import OPTIONS, settings_from
from requal_tui.config.options import columns_from as columns_from
from requal_tui.config.settings import CANDIDATE, INCUMBENT, STUDY_FILE, Settings

if TYPE_CHECKING:
    from requal_tui.api import Study

Command = TypeVar("Command", bound=Callable[..., Any])

study = click.argument("folder", metavar="[STUDY]", type=click.Path(path_type=Path), default=".")
trust = click.option("--trust", is_flag=True, help="Run the Python code that requirements name.")
candidate = click.option(
    "--candidate", metavar="NAME|FILE", help="A name in [runs], or a file.  [default: candidate]"
)
all_candidates = click.option(
    "--all-candidates", is_flag=True, help="Judge every candidate in [runs], and recommend one."
)
signer = click.option("--signer", required=True, metavar="NAME", help="Who answers for this.")
reason = click.option("--reason", required=True, metavar="TEXT", help="Why, for the ledger.")
dry_run = click.option("--dry-run", is_flag=True, help="Record nothing in the ledger; for CI.")
full = click.option("--full", is_flag=True, help="Print every table, not only the first screen.")
requirement = click.option(
    "--requirement", default="overall", metavar="NAME", help="[default: overall]"
)
since = click.option("--since", metavar="DATE", help="The first day, or moment, of the traffic.")
until = click.option("--until", metavar="DATE", help="Its last day, or moment, included.")


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def output_format(*more: str) -> Callable[[Command], Command]:
    choices = click.Choice(["table", "json", *more], case_sensitive=False)
    return click.option(
        "--format", "output_format", type=choices, default="table", help="How to print."
    )


def _option(name: str) -> Callable[[Any], Any]:
    option = OPTIONS[name]
    takes: dict[str, Any] = {"metavar": option.metavar, "multiple": option.multiple}
    return click.option(
        flag(name), help=option.help, **(takes if option.metavar else {"is_flag": True})
    )


by, column, records, encoding = map(_option, ("by", "column", "records", "encoding"))
reading = together(*map(_option, OPTIONS), trust)
"""The options of `compare`. Pass all but `trust` on to `settings_from`."""
_NOT_FOR_READING = ("requirements", "unpaired", "prompts_differ", "grading_differs")
one_run = together(*(_option(name) for name in OPTIONS if name not in _NOT_FOR_READING))
"""Those that read a single run."""


def open_study(folder: Path, trust: bool = False) -> "Study":
    from requal_tui.api import Study

    return Study(folder, trust=trust)


def study_or_runs(
    paths: tuple[str, ...], candidate: str | None, options: Mapping[str, Any]
) -> Path | Settings | None:
    """What `[STUDY | OLD NEW...]` names; None with no paths and no study here."""
    first = Path(paths[0] if paths else ".")
    if first.name == STUDY_FILE:
        first = first.parent
    if len(paths) < 2 and (first / STUDY_FILE).exists():
        if given := [name for name, value in options.items() if value]:
            raise click.UsageError(f"a study takes {flag(given[0])} from its {STUDY_FILE}.")
        return first
    if not paths:
        return None
    if candidate:
        raise click.UsageError("--candidate is for a study; name the two runs as OLD NEW.")
    return settings_from(runs_of(*paths), options)


def runs_of(old: str, *new: str) -> dict[str, str]:
    """The incumbent and each candidate, by name."""
    if len(new) < 2:  # naming imports polars, which the app's first frame does not wait for
        return dict(zip((INCUMBENT, CANDIDATE), (old, *new), strict=False))
    from requal_tui.candidates.naming import named

    return {INCUMBENT: old, **named(new)}
