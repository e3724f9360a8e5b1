"""`requal init`: a new study, with a gate drafted around one question."""

import shlex
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from requal_tui.cli import options
from requal_tui.cli.printing import draw, print_json, say
from requal_tui.config.options import settings_from
from requal_tui.config.settings import INCUMBENT, STUDY_FILE
from requal_tui.errors import BadInputError
from requal_tui.text import listed

if TYPE_CHECKING:
    from requal_tui.planning.forecast.proposals import Tolerance
    from requal_tui.study.study import Study

UNANSWERED = (
    "These are the usual limits. `init --tolerate POINTS` drafts around the drop that you can "
    "live with, and `--tolerate fit` around what these items can show."
)
LEARNED = (
    "Its requirements are {}. Those learned from the incumbent cover form, not correctness: read "
    "them before you freeze."
)


@click.command(short_help="Start a study, with a draft gate and its forecast.")
@options.study
@click.option("--incumbent", required=True, metavar="FILE", help="The results of the model in use.")
@click.option(
    "--candidate",
    metavar="FILE",
    multiple=True,
    help="A candidate's results; repeatable. They need not exist yet.",
)
@click.option(
    "--tolerate",
    metavar="POINTS|fit",
    help="The drop that you can live with, or the tightest that an equal model passes.",
)
@click.option("--suggest", is_flag=True, help="Learn requirements on form from the incumbent.")
@options.reading
@options.output_format()
def init(
    folder: Path,
    incumbent: str,
    candidate: tuple[str, ...],
    tolerate: str | None,
    suggest: bool,
    trust: bool,
    output_format: str,
    **reading: Any,
) -> None:
    """Write requal.toml, a draft gate.toml and git's files. Nothing is overwritten, and no
    candidate's results are opened. On a terminal, it asks what --tolerate would say, and offers
    --suggest if there is nothing to score.

    \b
    Examples:
      requal init study --incumbent old.jsonl --candidate new.jsonl --by language
      requal init study --incumbent old.csv --candidate a.csv --candidate b.csv --tolerate fit
    """
    settings = settings_from({INCUMBENT: incumbent}, reading)
    from requal_tui.candidates.naming import named
    from requal_tui.planning.forecast.forecast import forecast
    from requal_tui.report.documents.forecast import exposure_lines, forecast_lines
    from requal_tui.report.json.forecast import forecast_json
    from requal_tui.study.scaffold import NothingToScoreError, create_study, draft_around

    if candidate:
        settings = replace(
            settings, runs={INCUMBENT: incumbent} | named(candidate) | {**settings.runs}
        )
    create = partial(create_study, folder, settings, trust=trust, tolerate=tolerate)
    try:
        study = create(suggest=suggest)
    except NothingToScoreError as error:
        if output_format == "json" or not _on_a_terminal() or not _wants_rules(error):
            raise
        study = create(suggest=(suggest := True))
    if output_format == "json":
        print_json({"forecast": forecast_json(forecast(study.baseline(), study.gate()))})
        return
    asks, answered = tolerate is None and _on_a_terminal(), tolerate is not None
    if asks and (answer := _ask(study)):
        draft_around(study, answer)
        answered = True
    baseline, gate = study.baseline(), study.gate()
    say(f"Wrote {folder / STUDY_FILE} and a draft {gate.source}.", *baseline.notes)
    if suggest:
        names = listed([requirement.name for requirement in baseline.rubric.declared], 8)
        draw(lambda sentence, page: page.prose(sentence), LEARNED.format(names))
    if gate.mix:
        say("The aggregate is weighted back to the sample's traffic.")
    say("")
    found = forecast(baseline, gate)
    draw(forecast_lines, found)
    if answered:
        draw(exposure_lines, found)
    elif not asks:
        draw(lambda sentence, page: page.prose(sentence), UNANSWERED)
    where = shlex.quote(str(folder))
    first = "" if answered else f"set the limits (requal {where}), then "
    say("", f"Next: {first}requal freeze {where} --signer NAME")


def _on_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def _wants_rules(error: BadInputError) -> bool:
    say(*str(error).splitlines()[:-1], "")
    try:
        typed = input("Learn rules from the incumbent, to gate on form but not correctness? [y/N] ")
    except EOFError:
        typed = ""
    say("")
    return typed.strip().lower() in ("y", "yes")


def _ask(study: "Study") -> "Tolerance | None":
    from requal_tui.planning.forecast.forecast import Forecaster
    from requal_tui.planning.forecast.proposals import read_tolerance, trade_off
    from requal_tui.report.documents.forecast import trade_off_lines

    draw(trade_off_lines, trade_off(Forecaster(study.baseline()), study.gate()))
    while True:
        try:
            typed = input("Points, fit, or Enter to keep the usual limits: ").strip()
        except EOFError:
            typed = ""
        say("")
        try:
            return None if typed.lower() in ("", "keep") else read_tolerance(typed)
        except BadInputError as error:
            say(str(error))


COMMANDS = [init]
