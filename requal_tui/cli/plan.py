"""`requal plan`: how many items a question needs, and what a study can show."""

from typing import Any

import click

import requal_tui as api
from requal_tui.cli import options
from requal_tui.cli.printing import show
from requal_tui.config.options import flag

QUESTION = {
    "baseline": ("P", "The incumbent's score: 98, 98% or 0.98.  [default: the study's]"),
    "drop": ("D", "Items to detect this drop."),
    "margin": ("M", "Items for an equal model to prove that it drops by at most this."),
    "floor": ("F", "Items for a model at the baseline to clear this minimum."),
    "width": ("W", "Items for an interval of plus or minus this."),
    "n": ("N", "What so many items can show; beside one of the above, their power."),
    "confidence": ("C", "Two-sided.  [default: 95%]"),
    "power": ("P", "[default: 80%]"),
    "discordance": ("X", "The share of items on which the models disagree."),
    "phi": ("R", "Or the correlation of their results.  [default: 0.4]"),
    "repeats": ("R", "Runs of each item on each model.  [default: the study's, or 1]"),
    "cost_per_call": ("PRICE", "[default: from the study's prices and tokens]"),
}
CANARY = {
    "quiet_sd": ("S", "Canary: how far the error rate wanders between ordinary weeks."),
    "slice_share": ("S", "Canary: the slice's share of traffic.  [default: the study's]"),
    "canary_share": ("S", "Canary: its share of traffic."),
    "requests_per_day": ("N", "Canary: all traffic.  [default: the study's]"),
    "canary_days": ("N", "Canary: how long it runs.  [default: 7]"),
    "canary_requests": ("N", "Canary: its requests, in place of the three above."),
    "error_rate": ("E", "Canary: the rate that it watches.  [default: 100% less the baseline]"),
}


_typed_options = options.together(
    *(
        click.option(flag(name), metavar=metavar, help=meaning)
        for name, (metavar, meaning) in (QUESTION | CANARY).items()
    )
)


@click.command(short_help="How many items a question needs, and what a study can show.")
@click.argument("study", required=False)
@_typed_options
@click.option("--pilot", nargs=2, metavar="OLD NEW", help="Measure the disagreement on two runs.")
@options.requirement
@click.option("--traffic", metavar="FILE", help="Recent logs, to check the study's coverage of.")
@options.since
@options.until
@options.column
@options.encoding
@options.trust
@options.output_format()
def plan(output_format: str, **given: Any) -> None:
    """Plan before spending. With a STUDY it adds each slice's needs, the gate's forecast and the
    labelling plan. It records nothing, and shows no result that has not been judged.

    \b
    Examples:
      requal plan --baseline 98 --drop 4
      requal plan --baseline 0.9 --margin 0.02 --discordance 0.05
      requal plan --baseline 90% --n 240
      requal plan study --traffic last-week.jsonl
      requal plan study --canary-share 5% --quiet-sd 0.4%
    """
    show(api.plan(**given), output_format)


COMMANDS = [plan]
