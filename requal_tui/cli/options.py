"""Options that several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from requal_tui.config.reading import Reading, read_score_range
from requal_tui.config.settings import (
    CANDIDATE,
    INCUMBENT,
    ITEMS,
    STUDY_FILE,
    RequirementTables,
    Settings,
    read_requirements,
)
from requal_tui.errors import BadInputError

Command = TypeVar("Command", bound=Callable[..., Any])

study = click.argument("folder", metavar="[STUDY]", type=click.Path(path_type=Path), default=".")
trust = click.option("--trust", is_flag=True, help="Run the Python code that requirements name.")
candidate = click.option(
    "--candidate", metavar="NAME|FILE", help="A name in [runs], or a file.  [default: candidate]"
)
signer = click.option("--signer", required=True, metavar="NAME", help="Who answers for this.")
reason = click.option("--reason", required=True, metavar="TEXT", help="Why, for the ledger.")
dry_run = click.option("--dry-run", is_flag=True, help="Record nothing in the ledger; for CI.")
requirement = click.option(
    "--requirement", default="overall", metavar="NAME", help="[default: overall]"
)
records = click.option(
    "--records", metavar="PATH", help="Where the records are in a nested JSON file."
)
encoding = click.option(
    "--encoding", metavar="NAME", help="Of files that are not Unicode, such as cp1252 or gbk."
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


by = click.option(
    "--by",
    multiple=True,
    metavar="FIELD",
    help="Slice by a field; repeatable. Also a*b, FIELD:100,500, FIELD~PATTERN and FIELD[].",
)
column = click.option(
    "--column", multiple=True, metavar="ROLE=PATH", help="Take a field for a role; repeatable."
)
reading = together(
    by,
    column,
    click.option(
        "--requirements",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="A TOML file of requirements to score.",
    ),
    click.option("--items", metavar="FILE", help="Inputs, labels and axes, joined by id."),
    records,
    click.option("--repeats", is_flag=True, help="Take duplicate ids as repeats of an item."),
    click.option("--pass-when", metavar="RULE", help="What passes, such as 'grade >= 4'."),
    click.option(
        "--refused-when", metavar="RULE", help="What a refusal is, such as 'output ~ ^Sorry'."
    ),
    click.option("--score-range", metavar="LOW,HIGH", help="The scale of the scores, such as 1,5."),
    click.option("--unpaired", is_flag=True, help="The runs have no items in common."),
    click.option("--prompts-differ", is_flag=True, help="The runs' inputs differ by design."),
    click.option(
        "--grading-differs", is_flag=True, help="Their answer keys or assertions differ by design."
    ),
    click.option("--independent", is_flag=True, help="Ids that share an input are separate items."),
    click.option(
        "--lower-is-better", multiple=True, metavar="NAME", help="A score where 0 is the best."
    ),
    click.option(
        "--higher-is-better", multiple=True, metavar="NAME", help="A score where 1 is the best."
    ),
    encoding,
    trust,
)
"""The options of `compare`. Pass all but `trust` on to `settings_from`."""


def settings_from(runs: Mapping[str, str | None], options: Mapping[str, Any]) -> Settings:
    named = {**runs, ITEMS: options["items"]}
    path = options["requirements"]
    return Settings(
        runs={name: location for name, location in named.items() if location is not None},
        by=tuple(options["by"]) or None,
        requirements=read_requirements(path) if path else RequirementTables(),
        reading=Reading(
            columns=columns_from(options["column"]),
            records=options["records"],
            repeats=options["repeats"],
            pass_when=options["pass_when"],
            refused_when=options["refused_when"],
            score_range=read_score_range(options["score_range"]),
            unpaired=options["unpaired"],
            prompts_differ=options["prompts_differ"],
            grading_differs=options["grading_differs"],
            independent=options["independent"],
            lower_is_better=options["lower_is_better"],
            higher_is_better=options["higher_is_better"],
            encoding=options["encoding"],
        ),
    )


def study_or_runs(
    paths: tuple[str, ...], candidate: str | None, options: Mapping[str, Any]
) -> Path | Settings | None:
    """What `[STUDY | OLD NEW]` names; None with no paths and no study here."""
    if len(paths) > 2:
        raise click.UsageError("give a study or two runs; put a glob in quotes.")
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
    return settings_from(dict(zip((INCUMBENT, CANDIDATE), paths, strict=False)), options)


def columns_from(pairs: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        role, equals, path = (part.strip() for part in pair.partition("="))
        if not role or not equals:
            raise BadInputError(f'--column "{pair}": write ROLE=PATH, such as output=response.text')
        if columns.setdefault(role, path) != path:
            raise BadInputError(f"--column: {role} is given twice, as {columns[role]} and {path}")
    return columns
