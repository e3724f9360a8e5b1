"""What can be signed after the freeze, and the record of it: amend, accept, merge, reveal, log."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import requal_tui as api
from requal_tui.cli import options
from requal_tui.cli.printing import show
from requal_tui.errors import BadInputError
from requal_tui.text import inert

_signing = options.together(
    options.study, options.signer, options.reason, options.trust, options.output_format()
)


@click.command(short_help="Sign a change to a frozen gate, validator or label.")
@_signing
def amend(folder: Path, trust: bool, output_format: str, **given: Any) -> None:
    """Take the study's files, as you have edited them, as the gate in force. Once results have
    been seen, every view shows the original verdict beside the new one.

    \b
    Example:
      requal amend study --signer release-owner --reason "the date pattern was wrong"
    """
    show(api.Study(folder, trust=trust).amend(**given), output_format)


@click.command(short_help="Sign for what is inconclusive, for these results only.")
@click.option("--criterion", metavar="NAME", help="As `check --full` names it.")
@click.option(
    "--all-open", is_flag=True, help="All that is inconclusive and bars a pass, after listing it."
)
@options.candidate
@_signing
def accept(
    folder: Path,
    trust: bool,
    output_format: str,
    criterion: str | None,
    all_open: bool,
    **given: Any,
) -> None:
    """Let the gate pass without evidence on one criterion, or on all that bar it. A FAIL cannot
    be accepted. On a terminal, --all-open asks you to confirm its list.

    \b
    Example:
      requal accept study --criterion per_slice.medical.max_regression \\
        --signer release-owner --reason "reviewed by hand downstream"
    """
    if all_open == (criterion is not None):
        raise BadInputError("give either --criterion NAME or --all-open")
    study = api.Study(folder, trust=trust)
    if criterion is not None:
        receipt = study.accept(criterion, **given)
    else:
        on_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
        receipt = study.accept_all_open(confirm=_confirmed if on_terminal else None, **given)
    show(receipt, output_format)


def _confirmed(listed: Sequence[str]) -> bool:
    click.echo("\n".join(map(inert, listed)), err=True)
    return click.confirm("Sign for them?", err=True)


@click.command(short_help="Judge two slices as one from now on; an amendment.")
@click.option("--slices", required=True, metavar="A,B", help="Slices of one axis.")
@_signing
def merge(folder: Path, trust: bool, output_format: str, **given: Any) -> None:
    """Merge slices that are too small to settle. The merged slice gets the strictest of their
    limits. Put a name that holds a comma in double quotes.

    \b
    Example:
      requal merge study --slices medical,handwritten --signer release-owner --reason "too few"
    """
    show(api.Study(folder, trust=trust).merge(**given), output_format)


@click.command(short_help="Open the holdout's items to lists and exports.")
@_signing
def reveal(folder: Path, trust: bool, output_format: str, **given: Any) -> None:
    """Reveal the holdout. Re-tuned results that are first judged after this are no longer held out.

    \b
    Example:
      requal reveal study --signer release-owner --reason "tuning is over"
    """
    show(api.Study(folder, trust=trust).reveal(**given), output_format)


@click.command(short_help="Print the ledger, verified.")
@options.study
@options.output_format()
def log(folder: Path, output_format: str) -> None:
    """Print every freeze, judgement, amendment and acceptance. Exits 4 if the chain is broken.

    \b
    Example:
      requal log study
    """
    show(api.Study(folder).log(), output_format)


COMMANDS = [amend, accept, merge, reveal, log]
