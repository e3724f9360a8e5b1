"""What an Inspect AI log's scorers mean, beyond each sample's own values."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from requal_tui.doubts import Doubt, Fate, blocks, resolved
from requal_tui.runs.frame import CHECK
from requal_tui.runs.sources.common import Node, Row
from requal_tui.runs.sources.inspect_ai.sample import Remarks
from requal_tui.runs.unscored import ScoreDoubt, only_labels
from requal_tui.text import listed, one_line

AS_REPEATS = ("mean", "collect")
RIGHT = re.compile(r"(?i)(is_?)?(correct|right|pass(ed)?|success)")
NOT_RIGHT = re.compile(
    r"(?i)(is_?)?(incorrect|wrong|fail(ed|ure)?|not_?attempted|no_?answer|unanswered"
    r"|abstain(ed)?|refus(ed|al)|invalid)"
)
FEWEST_FOR_A_PATTERN = 8


def reducer_of(spec: Node) -> str | None:
    """What the headline makes of a sample's epochs, unless that is their mean."""
    config = spec.child("config")
    reducer = spec.text("headline_metric", "reducer")
    reducer = reducer or str(next(iter(config.values("epochs_reducer")), "mean"))
    several = (config.number("epochs") or 1) > 1
    return one_line(reducer, 40) if several and reducer not in AS_REPEATS else None


def reduced_values(reductions: list[Node], reducer: str | None) -> dict[str, dict[str, Any]]:
    """Inspect's own reduction, by sample and scorer. It holds for a custom reducer too."""
    values: dict[str, dict[str, Any]] = {}
    for entry in reductions:
        if reducer and entry.text("reducer") in (reducer, None):
            for score in entry.children("samples"):
                of_sample = values.setdefault(score.need("sample_id"), {})
                of_sample[entry.need("scorer")] = score.get("value")
    return values


def reducer_doubt(reducer: str, *, applied: bool) -> Doubt:
    if applied:
        cause = f"a sample's epochs are reduced by {reducer}, as the task says"
        return resolved("reducer", cause)
    return blocks(
        "reducer",
        f"the task reduces epochs by {reducer}, but the log has no reductions, so the mean is used",
        "let the eval finish, or run inspect score on the log",
    )


def cluster_key(log: Node) -> str | None:
    """The metadata key that a metric such as `stderr(cluster=...)` groups the samples by."""
    spec = log.child("eval")
    scorers = [*spec.children("scorers"), *log.children("results", "scores")]
    return next(_cluster_options([spec.get("metrics"), *(s.get("metrics") for s in scorers)]), None)


def _cluster_options(metrics: Any) -> Iterator[str]:
    if isinstance(metrics, dict):
        for options in (metrics.get("options"), metrics.get("params")):
            if isinstance(options, dict) and isinstance(options.get("cluster"), str):
                yield options["cluster"]
        metrics = list(metrics.values())
    for inner in metrics if isinstance(metrics, list) else ():
        yield from _cluster_options(inner)


def settle_scores(rows: list[Row], remarks: Remarks) -> tuple[dict[str, bool], list[Doubt]]:
    """Set the checks and the overall result. Returns where lower is better, and the doubts."""
    labels = remarks.unreadable - remarks.readable
    doubts = [
        only_labels(f"scores.{name}") if name in labels else _unknown_grades(name)
        for name in sorted(remarks.unreadable)
    ]
    names = {name for row in rows for name in row.checks} - labels
    lower = dict.fromkeys(remarks.lettered, False)
    for scorer, keys in remarks.keys.items():
        parts = [f"{scorer}.{key}" for key in keys]
        others = [f"{scorer}.{key}" for key in keys if NOT_RIGHT.fullmatch(key)]
        if others and any(map(RIGHT.fullmatch, keys)):
            lower |= {name: True for name in others if name not in remarks.lettered}
        elif _is_one_hot(rows, parts):
            doubts.append(_which_outcome(scorer, parts))
    if len(names) == 1:
        for row in rows:
            row.score = row.checks.get(next(iter(names)))
    # A scorer of several values leaves a bare NaN where it scored nothing, which is no check.
    names -= remarks.keys.keys() - remarks.readable
    for row in rows:
        row.checks = {name: value for name, value in row.checks.items() if name in names}
    return lower, doubts


def _unknown_grades(name: str) -> Doubt:
    field = f"scores.{name}"
    return replace(only_labels(field), cause=f"{field} has values of no known grade, taken as 0")


def _is_one_hot(rows: list[Row], parts: list[str]) -> bool:
    """Whether every sample has exactly one of these, and not always the same one."""
    scored = [tuple(map(row.checks.get, parts)) for row in rows]
    scored = [values for values in scored if None not in values]
    kinds = set(scored)
    return (
        len(scored) >= FEWEST_FOR_A_PATTERN
        and len(kinds) > 1
        and all(kind.count(1) == 1 and kind.count(0) == len(parts) - 1 for kind in kinds)
    )


def _which_outcome(scorer: str, parts: list[str]) -> Doubt:
    return ScoreDoubt(
        Fate.ASKS,
        "one_hot",
        f"each sample has exactly one of {listed(parts)}, so they are outcomes of {scorer} "
        "and cannot all hold",
        f"name the one that passes with --column score={CHECK}{scorer}.KEY",
        fields=tuple(group + part for group in (CHECK, "scores.") for part in parts),
    )
