"""What can be signed after the freeze, and the record of it: amend, accept, merge, reveal, log."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from requal_tui import text
from requal_tui.cli import options
from requal_tui.cli.printing import print_json, say

if TYPE_CHECKING:
    from requal_tui.result import Signed
    from requal_tui.study.study import Study


_signing = options.together(
    options.study, options.signer, options.reason, options.trust, options.output_format()
)


def _study(folder: Path, trust: bool = False) -> "Study":
    from requal_tui.study.study import Study

    return Study(folder, trust=trust)


def _print_signed(signed: "Signed", output_format: str) -> None:
    from requal_tui.report.documents.ledger import signed_json, signed_sentences

    if output_format == "json":
        print_json(signed_json(signed))
    else:
        say(*signed_sentences(signed))


@click.command(short_help="Sign a change to a frozen gate, validator or label.")
@_signing
def amend(folder: Path, signer: str, reason: str, trust: bool, output_format: str) -> None:
    """Take the study's files, as you have edited them, as the gate in force. Once results have
    been seen, every view shows the original verdict beside the new one.

    \b
    Example:
      requal amend study --signer release-owner --reason "the date pattern was wrong"
    """
    _print_signed(_study(folder, trust).amend(signer, reason), output_format)


@click.command(short_help="Sign for an inconclusive criterion, for these results only.")
@click.option("--criterion", required=True, metavar="NAME", help="As `check` names it.")
@options.candidate
@_signing
def accept(
    folder: Path,
    criterion: str,
    candidate: str | None,
    signer: str,
    reason: str,
    trust: bool,
    output_format: str,
) -> None:
    """Let the gate pass without evidence on one criterion. A FAIL cannot be accepted.

    \b
    Example:
      requal accept study --criterion per_slice.medical.max_regression \\
        --signer release-owner --reason "reviewed by hand downstream"
    """
    _print_signed(_study(folder, trust).accept(criterion, signer, reason, candidate), output_format)


@click.command(short_help="Judge two slices as one from now on; an amendment.")
@click.option("--slices", required=True, metavar="A,B", help="Slices of one axis.")
@_signing
def merge(
    folder: Path, slices: str, signer: str, reason: str, trust: bool, output_format: str
) -> None:
    """Merge slices that are too small to settle. The merged slice gets the strictest of their
    limits. Put a name that holds a comma in double quotes.

    \b
    Example:
      requal merge study --slices medical,handwritten --signer release-owner --reason "too few"
    """
    import csv

    names = next(csv.reader([text.one_line(slices)], skipinitialspace=True), [])
    _print_signed(_study(folder, trust).merge(names, signer, reason), output_format)


@click.command(short_help="Open the holdout's items to lists and exports.")
@_signing
def reveal(folder: Path, signer: str, reason: str, trust: bool, output_format: str) -> None:
    """Reveal the holdout. Re-tuned results that are first judged after this are no longer held out.

    \b
    Example:
      requal reveal study --signer release-owner --reason "tuning is over"
    """
    _print_signed(_study(folder, trust).reveal(signer, reason), output_format)


@click.command(short_help="Print the ledger, verified.")
@options.study
@options.output_format()
def log(folder: Path, output_format: str) -> None:
    """Print every freeze, judgement, amendment and acceptance. Exits 4 if the chain is broken.

    \b
    Example:
      requal log study
    """
    from requal_tui.report.as_json import event_json
    from requal_tui.report.documents.ledger import log_sentences

    study = _study(folder)
    study.settings()  # refuses a folder that is no study
    events = study.history().events
    if output_format == "json":
        print_json({"entries": [event_json(event) for event in events]})
    else:
        say(*log_sentences(events))


COMMANDS = [amend, accept, merge, reveal, log]
