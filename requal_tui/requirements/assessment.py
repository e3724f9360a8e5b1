"""Results together with the doubts about them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from requal_tui.doubts import Doubt, asks, resolved
from requal_tui.errors import BadInputError
from requal_tui.requirements.requirement import Requirement
from requal_tui.requirements.scoring import is_blank, prepared, score, score_prepared, text_columns
from requal_tui.runs.matching.format_1 import is_released_matching, released_matching
from requal_tui.runs.matching.unicode_form import escapes_decomposed
from requal_tui.text import counted, listed

_EXCEPTIONS_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Assessment:
    results: pl.DataFrame
    doubts: tuple[Doubt, ...]


def assess(
    requirements: Sequence[Requirement], outputs: pl.DataFrame, *, errored: pl.Series | None = None
) -> Assessment:
    """The results of `score`, with the doubts about them.

    Rows that are `errored` or blank fail whatever a requirement says, so they raise no doubt.
    """
    ready = prepared(requirements, outputs)
    results, raised = score_prepared(requirements, ready)
    doubts = [doubt for requirement in requirements for doubt in requirement.doubts]
    for requirement, named in raised.items():
        decided = is_blank(ready, requirement) | (False if errored is None else errored)
        if counts := Counter(named.filter(~decided).drop_nulls()):
            doubts.append(_raised(requirement, counts))
    if not is_released_matching():
        doubts += _rescored(requirements, outputs, ready, results)
    return Assessment(results, tuple(doubts))


def _raised(requirement: Requirement, counts: Counter[str]) -> Doubt:
    """A question for the user: skipping or failing those outputs could favour the candidate."""
    names = listed([name for name, _ in counts.most_common()], _EXCEPTIONS_SHOWN)
    return asks(
        "check_raised",
        f"the check {requirement.name} raised {names} on {counted(counts.total(), 'output')}",
        "catch that in the function and return False, or limit the check with `only`",
    )


def _rescored(
    requirements: Sequence[Requirement],
    outputs: pl.DataFrame,
    ready: pl.DataFrame,
    results: pl.DataFrame,
) -> Iterator[Doubt]:
    """A doubt for each requirement that gives some row another result than it did in format 1."""
    composed = {
        name: ready[name].ne_missing(outputs[name]) | escapes_decomposed(ready[name])
        for name in text_columns(requirements, outputs)
    }
    for requirement in requirements:
        suspect = requirement.may_rescore(outputs)
        for name in text_columns([requirement], outputs):
            suspect |= composed[name]
        if not suspect.any():
            continue
        now = results[requirement.name].filter(suspect)
        try:
            with released_matching():
                before = score([replace(requirement)], outputs.filter(suspect)).to_series()
        except BadInputError:  # it had no result for these rows
            before = now.clear(len(now))
        if now.ne_missing(before).any():
            cause = f"{requirement.name} {requirement.rescored_because}"
            yield resolved("rescored", cause, rereads=True)
