"""The commands that only call the API and print what it returns."""

import shlex
import sys
from collections.abc import Sequence
from typing import Any

import click

import requal_tui as api
from requal_tui.cli.options import (
    BY_NAME,
    CANDIDATE,
    FOR_LOGS,
    FORMAT,
    FORMAT_OR_MARKDOWN,
    FULL,
    LABELS,
    ONE_RUN,
    READING,
    STUDY,
    TRUST,
    argument,
    choice,
    command,
    option,
    output_format,
    say,
    show,
)
from requal_tui.errors import BadInputError, Exit
from requal_tui.text import inert

_REPORT_HELP = "Write a .md, .html, .json or .xml (JUnit) report; repeatable."
REPORTS = option("-o --output", _REPORT_HELP, "FILE", multiple=True)
INCLUDE_TEXT = option("--include-text", "Quote inputs, outputs and changed phrases.")
JUDGING = (
    CANDIDATE,
    option("--all-candidates", "Judge every candidate in [runs], and recommend one."),
    option("--dry-run", "Record nothing in the ledger; for CI."),
    INCLUDE_TEXT,
)
SIGNER = option("--signer", "Who answers for this.", "NAME", required=True)
REASON = option("--reason", "Why, for the ledger.", "TEXT", required=True)
SIGNING = (STUDY, SIGNER, REASON, TRUST, FORMAT)
REQUIREMENT = option("--requirement", "[default: overall]", "NAME")
PERIOD = (
    option("--since", "The first day, or moment, of the traffic.", "DATE"),
    option("--until", "Its last day, or moment, included.", "DATE"),
)


@command(
    "Compare runs with no study; in CI, judge them too.",
    argument("old"),
    argument("new", nargs=-1),
    option(
        "--gate",
        "Judge on this TOML or YAML gate, with no study, and exit as `check` does.",
        "FILE",
    ),
    option(
        "--fail-on",
        "Exit 1 on a regression, and 3 on signs of one, a doubled cost or latency, or gaps.",
        type=choice("regression"),
    ),
    option("--since", "An earlier attempt's run: say what is fixed or broken.", "PREVIOUS"),
    REPORTS,
    INCLUDE_TEXT,
    *LABELS,
    *READING,
    FULL,
    FORMAT_OR_MARKDOWN,
)
def compare(old: str, new: Sequence[str], **given: Any) -> Exit:
    """Compare the incumbent's run OLD with each candidate's run NEW.

    Give each run as a file, folder or glob, and add ::MODEL to keep one model's rows.
    A file of several models needs no NEW; FILE::OLD FILE sets OLD against all the others.

    \b
    Examples:
      requal compare old.jsonl new.jsonl --by language
      requal compare old.jsonl small.jsonl large.jsonl
      requal compare runs.csv::model-a runs.csv::model-b --requirements rules.toml
      requal compare old.csv new.csv --pass-when 'grade >= 4' --format json
      requal compare main.jsonl branch.jsonl --fail-on regression -o comment.md
    """
    return show(api.compare(old, *new, **given))


@command(
    "Freeze the gate, before the candidate's results are opened.", STUDY, SIGNER, TRUST, FORMAT
)
def freeze(study: "api.Study", signer: str) -> None:
    """Pin the gate, the requirements, the items and the incumbent's results in requal.ledger.

    \b
    Example:
      requal freeze study --signer release-owner
    """
    show(study.freeze(signer=signer))
    if output_format() == "table":
        folder = shlex.quote(str(study.folder))
        say(
            f"Commit the study, then run: requal check {folder}",
            f"If the candidate has no results yet: requal run {folder} -- COMMAND",
        )


@command(
    "Judge the candidate against the frozen gate.",
    STUDY,
    *JUDGING,
    REPORTS,
    *LABELS,
    TRUST,
    FULL,
    FORMAT_OR_MARKDOWN,
)
def check(study: "api.Study", **given: Any) -> Exit:
    """Print the verdict. Exits 0 on a pass, 1 on a fail, 3 if inconclusive, and 4 if the gate is
    not frozen or the study has changed since. Of several candidates, the best verdict counts.

    \b
    Examples:
      requal check study
      requal check study --candidate retuned
      requal check study --dry-run -o comment.md -o junit.xml
    """
    return show(study.check(**given))


@command(
    "Write requirements from the incumbent's outputs.",
    argument("old", "OLD|STUDY"),
    option("-o --output", "[default: rules.toml]", "FILE"),
    option("--force", "Overwrite that file and its schemas."),
    *ONE_RUN,
    FORMAT,
)
def suggest(**given: Any) -> None:
    """Learn what the incumbent nearly always does, and write it as requirements to read and edit.
    They cover form, not correctness.

    \b
    Examples:
      requal suggest old.jsonl -o rules.toml
      requal compare old.jsonl new.jsonl --requirements rules.toml
    """
    show(api.suggest(**given))


@command("Sign a change to a frozen gate, validator or label.", *SIGNING)
def amend(study: "api.Study", **given: Any) -> None:
    """Take the study's files, as you have edited them, as the gate in force. Once results have
    been seen, every view shows the original verdict beside the new one.

    \b
    Example:
      requal amend study --signer release-owner --reason "the date pattern was wrong"
    """
    show(study.amend(**given))


@command(
    "Sign for what is inconclusive, for these results only.",
    option("--criterion", "As `check --full` names it.", "NAME"),
    option("--all-open", "All that is inconclusive and bars a pass, after listing it."),
    CANDIDATE,
    *SIGNING,
)
def accept(study: "api.Study", all_open: bool, **given: Any) -> None:
    """Let the gate pass without evidence on one criterion, or on all that bar it. A FAIL cannot
    be accepted. On a terminal, --all-open asks you to confirm its list.

    \b
    Example:
      requal accept study --criterion per_slice.medical.max_regression \\
        --signer release-owner --reason "reviewed by hand downstream"
    """
    if all_open == ("criterion" in given):
        raise BadInputError("give either --criterion NAME or --all-open")
    if all_open and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        given["confirm"] = _confirmed
    show(study.accept_all_open(**given) if all_open else study.accept(**given))


def _confirmed(listed: Sequence[str]) -> bool:
    click.echo(inert("\n".join(listed)), err=True)
    return click.confirm("Sign for them?", err=True)


@command(
    "Judge two slices as one from now on; an amendment.",
    option("--slices", "Slices of one axis.", "A,B", required=True),
    *SIGNING,
)
def merge(study: "api.Study", **given: Any) -> None:
    """Merge slices that are too small to settle. The merged slice gets the strictest of their
    limits. Put a name that holds a comma in double quotes.

    \b
    Example:
      requal merge study --slices medical,handwritten --signer release-owner --reason "too few"
    """
    show(study.merge(**given))


@command("Open the holdout's items to lists and exports.", *SIGNING)
def reveal(study: "api.Study", **given: Any) -> None:
    """Reveal the holdout. Re-tuned results that are first judged after this are no longer held out.

    \b
    Example:
      requal reveal study --signer release-owner --reason "tuning is over"
    """
    show(study.reveal(**given))


@command("Print the ledger, verified.", STUDY, FORMAT)
def log(study: "api.Study") -> None:
    """Print every freeze, judgement, amendment and acceptance. Exits 4 if the chain is broken.

    \b
    Example:
      requal log study
    """
    show(study.log())


@command(
    "Write the migration document, for the person who signs.",
    STUDY,
    option("-o --output", _REPORT_HELP, "FILE", multiple=True, required=True),
    *JUDGING,
    TRUST,
    FORMAT,
)
def report(study: "api.Study", **given: Any) -> Exit:
    """Judge the candidate as `check` does, write the document, and exit with the verdict's code.
    It quotes no input or output unless asked to, and never a held-out item.

    \b
    Examples:
      requal report study -o migration.html
      requal report study --dry-run -o comment.md -o junit.xml
      requal report study --candidate retuned --include-text -o review.html
    """
    return show(study.report(**given))


@command(
    "What can move now, and what to mend first.",
    STUDY,
    option("--by", "A frozen axis.  [default: the one that moves most]", "AXIS"),
    option("--candidate", "Only this one.  [default: all judged]", "NAME|FILE"),
    option("--move", "Try these slices; repeatable.", "SLICE", multiple=True),
    option("--signer", "Sign the stage, and record it in the ledger.", "NAME"),
    option("--reason", "Why, for a stage that is not proved.", "TEXT"),
    REPORTS,
    TRUST,
    FORMAT_OR_MARKDOWN,
)
def rollout(study: "api.Study", **given: Any) -> Exit:
    """Find the largest share of the traffic that passes the frozen gate, and rank the work that
    would free the rest. It uses results that `check` has judged, and spends no look.

    It exits 0 if a proved or signed stage moves some traffic, 3 if the best stage is unproved,
    and 1 if none is possible.

    \b
    Examples:
      requal rollout study
      requal rollout study --signer release-owner -o plan.html
    """
    return show(study.rollout(**given))


@command(
    "How many items a question needs, and what a study can show.",
    argument("study", required=False),
    option("--baseline", "The incumbent's score: 98, 98% or 0.98.  [default: the study's]", "P"),
    option("--drop", "Items to detect this drop.", "D"),
    option("--margin", "Items for an equal model to prove that it drops by at most this.", "M"),
    option("--floor", "Items for a model at the baseline to clear this minimum.", "F"),
    option("--width", "Items for an interval of plus or minus this.", "W"),
    option("--n", "What so many items can show; beside one of the above, their power.", "N"),
    option("--confidence", "Two-sided.  [default: 95%]", "C"),
    option("--power", "[default: 80%]", "P"),
    option("--discordance", "The share of items on which the models disagree.", "X"),
    option("--phi", "Or the correlation of their results.  [default: 0.4]", "R"),
    option("--repeats", "Runs of each item on each model.  [default: the study's, or 1]", "R"),
    option("--cost-per-call", "[default: from the study's prices and tokens]", "PRICE"),
    option("--quiet-sd", "Canary: how far the error rate wanders between ordinary weeks.", "S"),
    option("--slice-share", "Canary: the slice's share of traffic.  [default: the study's]", "S"),
    option("--canary-share", "Canary: its share of traffic.", "S"),
    option("--requests-per-day", "Canary: all traffic.  [default: the study's]", "N"),
    option("--canary-days", "Canary: how long it runs.  [default: 7]", "N"),
    option("--canary-requests", "Canary: its requests, in place of the three above.", "N"),
    option(
        "--error-rate", "Canary: the rate that it watches.  [default: 100% less the baseline]", "E"
    ),
    option("--pilot", "Measure the disagreement on two runs.", "OLD NEW", nargs=2),
    REQUIREMENT,
    option("--traffic", "Recent logs, to check the study's coverage of.", "FILE"),
    *PERIOD,
    *FOR_LOGS,
)
def plan(**given: Any) -> None:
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
    show(api.plan(**given))


@command(
    "Draw a stratified sample from production logs.",
    argument("logs", "FILE"),
    BY_NAME["by"],
    option("--per-slice", "Items of each slice.", "N"),
    option("--seed", "[default: 0]", "S", type=int),
    option("-o --output", "A .jsonl, .json, .csv, .tsv or .parquet file.", "FILE", required=True),
    *PERIOD,
    option(
        "--study",
        "Top it up: none of its items and, without --per-slice, its labelling plan's counts.",
        "STUDY",
    ),
    option(
        "--exclude", "Leave out the items that it has; repeatable.", "FILE|STUDY", multiple=True
    ),
    BY_NAME["records"],
    *FOR_LOGS,
)
def sample(**given: Any) -> None:
    """Draw rows from logs of any size: a file, a folder or a glob. The same seed gives the same
    items. The traffic's mix and window go in a file beside the sample, where `init` finds them.

    \b
    Examples:
      requal sample logs.jsonl --by language --per-slice 300 --seed 1 -o items.jsonl
      requal sample 'logs/*.gz' --by tenant --per-slice 200 --since 2026-11-01 -o items.jsonl
      requal sample logs.jsonl --study study -o more.jsonl
    """
    show(api.sample(**given))


@command(
    "Search the items' fields for regressions that the slices hide.",
    argument("paths", "[STUDY | OLD NEW]", nargs=-1),
    REQUIREMENT,
    option("--seed", "For the test's draws.", "N", type=int),
    CANDIDATE,
    *READING,
    FORMAT_OR_MARKDOWN,
)
def find(paths: Sequence[str], **given: Any) -> None:
    """Search two runs, or a study's judged results, for slices that fell by more than luck
    explains: each value of the items' fields, pairs of them, and bands of input length.

    What it finds are leads. They never change a verdict, and the exit code is 0 either way.

    \b
    Examples:
      requal find old.jsonl new.jsonl
      requal find old.csv new.csv --items items.csv --format json
      requal find study --requirement date_format
    """
    show(api.find(*paths, **given))


@command(
    "Judge live logs on the gate's rollback levels.",
    STUDY,
    option(
        "--live",
        "Logs: a file, a folder or a quoted glob, with ::MODEL to pick a model; repeatable.",
        "FILE",
        multiple=True,
        required=True,
    ),
    option(
        "--candidate",
        "The qualified run.  [default: the last that passed, else the last judged]",
        "NAME|FILE",
    ),
    *FOR_LOGS,
)
def monitor(**given: Any) -> Exit:
    """Compare production with the qualified run, slice by slice, and judge it on rollback_below.
    Exits 0 if it is above every level, 1 to roll back, 3 if inconclusive. It records nothing and
    spends no look. Once a stage is signed, give it every model's logs: it judges the slices that
    moved, and names traffic that went to the wrong model.

    \b
    Examples:
      requal monitor study --live today.jsonl
      requal monitor study --live 'logs/2027-05-*.jsonl.gz::new-model' --format json
      requal monitor study --live logs --column output=response.text
    """
    return show(api.monitor(**given))
