"""What an Inspect AI task declares about its samples, and what its scorers mean by their scores."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from requal_tui.doubts import Doubt, Fate, blocks, resolved
from requal_tui.errors import typed
from requal_tui.frozen import replace
from requal_tui.runs.frame import CHECK
from requal_tui.runs.roles.hints import ScoreDoubt, only_labels
from requal_tui.runs.sources.common import LogRow, Node, finite, has_keys
from requal_tui.text import listed, one_line

LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
NOT_GRADED = ("grader_failed", "scoring_failed", "excluded")
RIGHT = r"(?i)(is_?)?(correct|right|pass(ed)?|success)"
NOT_RIGHT = (
    r"(?i)(is_?)?(incorrect|wrong|fail(ed|ure)?|not_?attempted|no_?answer|unanswered"
    r"|abstain(ed)?|refus(ed|al)|invalid)"
)
FEWEST_FOR_A_PATTERN = 8


class Task:
    """Reads each sample's scores, and then settles what they mean over the whole log."""

    def __init__(self, log: Node) -> None:
        self.spec = spec = log.child("eval")
        self.model = spec.need("model")
        given = _plain(spec.child("model_roles"))
        self.roles = {role: m["model"] if has_keys(m, "model") else m for role, m in given.items()}
        """The model in each role, such as `grader`."""
        self.grader = self.roles.get("grader")
        declared, reported = spec.children("scorers"), log.children("results.scores")
        found = [(each.need("name"), each.child("options")) for each in declared] or [
            (each.text("scorer") or each.need("name"), each.child("params")) for each in reported
        ]
        self.scorers = [(name.rpartition("/")[2], _plain(options)) for name, options in found]
        """Each scorer's name and the options it was given, however this Inspect spelled them."""
        metrics = [each["metrics"] for each in (spec, *declared, *reported)]
        self.cluster_key = next(_cluster_options(metrics), None)
        """The metadata key that a metric such as `stderr(cluster=...)` groups the samples by."""

        self.epochs = spec.number("config.epochs") or 1
        reducer = spec.text("headline_metric.reducer") or spec.text("config.epochs_reducer.0")
        is_reduced = self.epochs > 1 and reducer not in (None, "mean", "collect")
        self.reducer = one_line(reducer, 40) if is_reduced else None
        """What the headline makes of a sample's epochs, unless that is their mean."""
        self.reduction = f"{self.reducer} of {self.epochs}" if is_reduced else "mean"
        """How epochs are combined, in words that differ whenever the rule does."""
        self.reduced = {
            (score.need("sample_id"), entry.need("scorer")): score["value"]
            for entry in log.children("reductions")
            if is_reduced and entry["reducer"] in (reducer, None)
            for score in entry.children("samples")
        }
        """Inspect's own reduction, by sample and scorer. It holds for a custom reducer too."""

        self.keys = defaultdict[str, dict[str, None]](dict)
        """For each scorer, the names of its checks if it gives several values."""
        self.readable, self.unreadable = set[str](), set[str]()
        self.lower: dict[str, bool] = {}

    @property
    def validator_version(self) -> str | None:
        """The task's version, its scorers and its grader, in words."""
        version = self.spec["task_version"] or 0
        # Logs from before `eval.scorers`, of a task that set no version, say nothing either way.
        if not self.scorers or not (version or self.spec["scorers"]):
            return None
        parts = {
            f"{name} {json.dumps(options, sort_keys=True, ensure_ascii=False)}" if options else name
            for name, options in self.scorers
        }
        words = "; ".join([f"task {version}", *sorted(parts)])
        return f"{words}; grader {self.grader}" if self.grader else words

    def read_scores(self, row: LogRow, sample: Node) -> None:
        """Fill in a row's checks and their reasons."""
        for scorer, score in sample.named("scores").items():
            row.refused |= score["reason"] == "refusal"
            leaves = _leaves(scorer, score["value"])
            self.keys[scorer] |= {name: None for name in leaves if name != scorer}
            of_epochs = _leaves(scorer, self.reduced.get((row.id, scorer), score["value"]))
            for name, own in leaves.items():
                value = own if _grade(own) is None else of_epochs.get(name, own)
                row.results[f"scores.{name}"] = value
                row.checks[name] = (
                    None if score["reason"] in NOT_GRADED else self._tally(name, value)
                )
                row.reasons[name] = score.text("explanation")
        if len(row.reasons) == 1:
            (row.reason,) = row.reasons.values()

    def _tally(self, name: str, value: Any) -> float | None:
        """Return the value's grade, and note whether it had one. Other text is 0, as in Inspect."""
        grade = _grade(value)
        if grade is not None:
            self.readable.add(name)
            if value in LETTERS:  # correct or incorrect, so higher is better whatever the name
                self.lower[name] = False
        elif isinstance(value, str):
            self.unreadable.add(name)
            return 0.0
        return grade

    def settle(self, rows: list[LogRow]) -> Iterator[Doubt]:
        """Set the checks, their directions and the overall result, and yield the doubts.

        They are about the scores, the reducer, the scorers and the clusters.
        """
        names = {name for row in rows for name in row.checks}
        for name in sorted(self.unreadable):
            doubt = only_labels(f"scores.{name}")
            if name in self.readable:
                doubt = replace(
                    doubt, cause=f"scores.{name} has values of no known grade, taken as 0"
                )
            else:
                names.discard(name)
            yield doubt
        if len(names) == 1:
            for row in rows:
                row.score = row.checks.get(min(names))
        for scorer, parts in self.keys.items():
            keys = [name.removeprefix(f"{scorer}.") for name in parts]
            others = {f"{scorer}.{key}": True for key in keys if re.fullmatch(NOT_RIGHT, key)}
            if others and any(re.fullmatch(RIGHT, key) for key in keys):
                self.lower = others | self.lower
            elif _is_one_hot(rows, [*parts]):
                yield _which_outcome(scorer, [*parts])
            # A scorer of several values leaves a bare NaN, no check, where it scored nothing.
            if parts and scorer not in self.readable:
                names.discard(scorer)
        for row in rows:
            row.checks = {name: value for name, value in row.checks.items() if name in names}
        if self.reduced:
            cause = f"a sample's epochs are reduced by {self.reducer}, as the task says"
            yield resolved("reducer", cause)
        elif self.reducer:
            yield blocks(
                "reducer",
                f"the task reduces epochs by {self.reducer}, but the log has no reductions, "
                "so the mean is used",
                "let the eval finish, or run inspect score on the log",
            )
        # A scorer that returns None leaves no trace on a sample, so only the header shows it.
        declared = {name for name, _ in self.scorers}
        silent = declared - self.keys.keys()
        if silent and silent != declared:
            cause = f"no sample has a score from {listed(sorted(silent))}"
            yield blocks(
                "silent_scorer", cause, "mend the scorer, and run inspect score on the log"
            )
        for name, options in self.scorers:
            if name.startswith("model_graded") and not (options.get("model") or self.grader):
                cause = f"{name} was given no grader, so the model graded its own answers"
                yield blocks("self_graded", cause, "score both runs with one grader model")
        if self.cluster_key:
            cause = f"samples are clustered by metadata.{self.cluster_key}, as the task says"
            yield resolved("cluster", cause)


def _plain(value: Any) -> Any:
    """Return an option without its unset keys, and a model without its connection's details."""
    if has_keys(value, "model", "config"):
        return value["model"]
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items() if inner is not None}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _cluster_options(metrics: Any) -> Iterator[str]:
    match metrics:
        case {"cluster": str(key)}:
            yield key
        case dict() | list():
            for inner in metrics.values() if isinstance(metrics, dict) else metrics:
                yield from _cluster_options(inner)


def _leaves(scorer: str, value: Any) -> dict[str, Any]:
    """Return each of a scorer's values, by the name of its check."""
    if isinstance(value, list):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        return {f"{scorer}.{key}": inner for key, inner in value.items()}
    return {scorer: value}


def _grade(value: Any) -> float | None:
    try:
        return finite(float(value) if isinstance(value, str) else value)
    except ValueError:
        return LETTERS.get(value, WORDS.get(value.lower()))


def _is_one_hot(rows: list[LogRow], parts: list[str]) -> bool:
    """Return whether every sample has exactly one of these, and not always the same one."""
    scored = [tuple(map(row.checks.get, parts)) for row in rows]
    scored = [values for values in scored if None not in values]
    if len(scored) < FEWEST_FOR_A_PATTERN or len(set(scored)) < 2:
        return False
    return all(each.count(1) == 1 and each.count(0) == len(parts) - 1 for each in scored)


def _which_outcome(scorer: str, parts: list[str]) -> Doubt:
    return ScoreDoubt(
        Fate.ASKS,
        "one_hot",
        f"each sample has exactly one of {listed(parts)}, so they are outcomes of {scorer} "
        "and cannot all hold",
        "name the one that passes "
        + typed(f"with --column score={CHECK}{scorer}.KEY", "as “score”"),
        fields=tuple(group + part for group in (CHECK, "scores.") for part in parts),
    )
