"""`requal sample`: a stratified draw from production logs."""

from typing import Any

import click

import requal_tui as api
from requal_tui.cli import options
from requal_tui.cli.printing import show


@click.command(short_help="Draw a stratified sample from production logs.")
@click.argument("logs", metavar="FILE")
@options.by
@click.option("--per-slice", metavar="N", help="Items of each slice.")
@click.option("--seed", type=int, default=0, metavar="S", help="[default: 0]")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FILE",
    help="A .jsonl, .json, .csv, .tsv or .parquet file.",
)
@options.since
@options.until
@click.option(
    "--study",
    metavar="STUDY",
    help="Top it up: none of its items and, without --per-slice, its labelling plan's counts.",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="FILE|STUDY",
    help="Leave out the items that it has; repeatable.",
)
@options.column
@options.records
@options.encoding
@options.trust
@options.output_format()
def sample(output_format: str, **given: Any) -> None:
    """Draw rows from logs of any size: a file, a folder or a glob. The same seed gives the same
    items. The traffic's mix and window go in a file beside the sample, where `init` finds them.

    \b
    Examples:
      requal sample logs.jsonl --by language --per-slice 300 --seed 1 -o items.jsonl
      requal sample 'logs/*.gz' --by tenant --per-slice 200 --since 2026-11-01 -o items.jsonl
      requal sample logs.jsonl --study study -o more.jsonl
    """
    show(api.sample(**given), output_format)


COMMANDS = [sample]
