"""The commands for a person at a terminal: they start the app or ask, and otherwise print."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Any

import click

import requal_tui as api
from requal_tui import config
from requal_tui.cli.options import (
    CANDIDATE,
    FILE,
    FORMAT,
    FORMAT_OR_MARKDOWN,
    FULL,
    LABELS,
    READING,
    argument,
    command,
    option,
    output_format,
    say,
    show,
)
from requal_tui.config import (
    ReviewOptions,
    Settings,
    settings_from,
    study_among,
)
from requal_tui.errors import BadInputError


def has_terminal() -> bool:
    """Return whether there is someone to ask, and a screen to draw on."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def start(target: Path | Settings | None, **how: object) -> int:
    """Run the app and return its exit code. Nothing else here reaches for the screens."""
    return int(import_module("requal_tui.screens.app").run(target, **how))


def _target(
    paths: Sequence[str], candidate: str | None, reading: Mapping[str, Any]
) -> Path | Settings | None:
    """Return what `[STUDY | OLD NEW...]` names; None with no paths and no study here."""
    folder = study_among(paths, candidate, reading)
    if folder or not paths:
        return folder
    runs = dict(zip((config.INCUMBENT, config.CANDIDATE), paths, strict=False))
    if len(paths) > 2:  # naming them imports polars, which the app's first frame does not wait for
        from requal_tui.api.runs import settings_of

        return settings_of(paths[0], None, reading, paths[1:])
    return settings_from(runs, reading)


@command(
    "Open a study, or two runs, in the app (the default).",
    argument("paths", "[STUDY | OLD NEW...]", nargs=-1),
    CANDIDATE,
    *LABELS,
    *READING,
    FULL,
)
def open_command(
    paths: Sequence[str],
    random_labels: bool,
    trust: bool,
    candidate: str | None = None,
    labels: Path | None = None,
    **reading: Any,
) -> int:
    """Browse a study, by default the one in this folder, or runs with no gate. With
    nothing to open, it lists the runs here, and the samples. The word `open` can be left out.

    \b
    Examples:
      requal study
      requal old.eval new.eval --by topic
    """
    target = _target(paths, candidate, reading)
    if (labels or random_labels) and not isinstance(target, Settings):
        raise BadInputError("--labels is for two runs; a study reads its own labels")
    how: dict[str, Any] = {"labels": labels, "random_labels": random_labels, "trust": trust}
    if has_terminal():
        return start(target, candidate=candidate, **how)
    if isinstance(target, Settings):
        return show(api.compare(paths[0], *paths[1:], **how | reading))
    raise BadInputError(
        "the app needs a terminal; `requal check` and `requal compare` print instead"
    )


@command(
    "Try the app on a sample study.",
    argument("name", default="invoices"),
    option("--into", "Only copy the sample, to FOLDER/NAME.", "FOLDER", type=Path),
    FULL,
    FORMAT_OR_MARKDOWN,
)
def demo(name: str, into: Path | None = None) -> int | None:
    """Open a sample study: invoices, formatting, smollm, lenient, agent or staged. The copy is
    thrown away afterwards. Without a terminal, freeze it and print the verdict and table.

    \b
    Examples:
      requal demo
      requal demo smollm --into .
    """
    from tempfile import TemporaryDirectory

    copy_sample = import_module("requal_tui.sample_runs").copy_sample
    if into:
        say(f"Copied to {copy_sample(name, into)}.")
        return None
    with TemporaryDirectory(prefix="requal-") as scratch:
        folder, is_table = copy_sample(name, Path(scratch)), output_format() == "table"
        if is_table and has_terminal():
            return start(folder, demo=True)
        with chdir(scratch):  # so that its commands name the copy that --into would make
            study = api.Study(name)
            study._study.freeze("demo")
            show(study.check())
    if is_table:
        say(f"To follow along: requal demo {name} --into .")
    return None


@command(
    "Label a blind sample of the pairs, to check or replace a judge.",
    argument("paths", "[STUDY | OLD NEW]", nargs=-1),
    option("--labels", "Where labels are kept.  [default: requal.labels]", type=FILE),
    click.Option(
        ["--prefer/--grade"],
        default=None,
        help="Ask which is better, or whether each is acceptable.",
    ),
    option("--slice", "Draw the pairs from this slice only.", "NAME"),
    option("--reviewer", "Who labels.  [default: your login]", "NAME"),
    option("--seed", "For the pairs' order.", "N", type=click.IntRange(min=0)),
    option("--export out", "Write the next batch.", "SHEET.csv", type=FILE),
    option("-n", "The pairs to export.", "N", type=click.IntRange(min=1)),
    option("--import back", "Take a sheet's answers.", "SHEET", type=FILE),
    CANDIDATE,
    *READING,
    FORMAT,
)
def review(
    paths: Sequence[str],
    trust: bool,
    candidate: str | None = None,
    out: Path | None = None,
    n: int | None = None,
    back: Path | None = None,
    **given: Any,
) -> int:
    """Show pairs of outputs as A and B, in random order, and say when you have labelled enough.
    Without a terminal, print how far the review has come.

    \b
    Examples:
      requal review old.jsonl new.jsonl --labels team.labels
      requal review study --export batch.csv -n 50
      requal review study --import batch.xlsx
    """
    asked = ReviewOptions(*(given.pop(name, None) for name in ReviewOptions.__struct_fields__))
    target = _target(paths, candidate, given)
    if target is None:
        raise click.UsageError("there is no study here; name one, or two runs.")
    if out and back:
        raise click.UsageError("give --export or --import, not both.")
    if n and not out:
        raise click.UsageError("-n is the size of the sheet that --export writes.")
    if asked.labels and isinstance(target, Path):
        raise click.UsageError("a study keeps its labels in its own requal.labels.")
    if not (out or back) and output_format() == "table" and has_terminal():
        return start(target, trust=trust, candidate=candidate, review=asked)
    opened = api.Review.of(target, asked, candidate, trust=trust)
    if out:
        return show(opened.export_sheet(out, n))
    return show(opened.import_sheet(back) if back else opened.status())


@command(
    "Start a study, with a draft gate and its forecast.",
    argument("folder", "[STUDY]", default="."),
    option("--incumbent", "The results of the model in use.", "FILE", required=True),
    option(
        "--candidate",
        "A candidate's results; repeatable. They need not exist yet.",
        "FILE",
        multiple=True,
    ),
    option(
        "--tolerate",
        "The drop that you can live with, or the tightest that an equal model passes.",
        "POINTS|fit",
    ),
    option("--holdout", "Set items aside for judging a re-tuned prompt, such as 30%.", "SHARE"),
    option("--suggest", "Learn requirements on form from the incumbent."),
    *READING,
    FORMAT,
)
def init(suggest: bool, **given: Any) -> None:
    """Write requal.toml, a draft gate.toml and git's files. Nothing is overwritten, and no
    candidate's results are opened. On a terminal, it asks what --tolerate would say, and offers
    --suggest if there is nothing to score.

    \b
    Examples:
      requal init study --incumbent old.jsonl --candidate new.jsonl --by language
      requal init study --incumbent old.csv --candidate a.csv --candidate b.csv --tolerate fit
    """
    from requal_tui.api import planning

    can_ask = output_format() == "table" and has_terminal()
    try:
        study = api.Study.create(suggest=suggest, **given)
    except planning.NothingToScoreError as error:
        suggest = can_ask and _wants_rules(error)
        if not suggest:
            raise
        study = api.Study.create(suggest=True, **given)
    answered = "tolerate" in given
    if can_ask and not answered:
        show(planning.question(study))
    while can_ask and not answered:
        typed = _answer("Points, fit, or Enter to keep the usual limits: ")
        if typed in ("", "keep"):
            break
        try:
            planning.tolerate(study, typed)
            answered = True
        except BadInputError as error:
            say(str(error))
    show(planning.introduction(study, learned=suggest, answered=answered))


def _wants_rules(error: BadInputError) -> bool:
    """Say that there is nothing to score, and return whether the user wants rules to be learned."""
    say(str(error.__cause__), "")  # without the offer of --suggest, which this question replaces
    question = "Learn rules from the incumbent, to gate on form but not correctness? [y/N] "
    return _answer(question) in ("y", "yes")


def _answer(question: str) -> str:
    """Ask, and return the answer in lower case. The end of the input is a blank answer."""
    try:
        typed = input(question)
    except EOFError:
        typed = ""
    say("")
    return typed.strip().lower()
