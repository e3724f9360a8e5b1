"""The samples files of lm-evaluation-harness, with what the results file beside them adds."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from requal_tui.doubts import blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.runs.frame import blanks
from requal_tui.runs.sources.common import (
    ID_DIGITS,
    Export,
    Node,
    Records,
    Source,
    finite,
    first_of,
    grading_digest,
    nodes,
    single,
    texts_of,
)
from requal_tui.runs.table import Record, Shape, Table, concat, spell, strings
from requal_tui.runs.values.cells import either
from requal_tui.text import listed

NOT_METRICS = {
    "doc_id",
    "doc",
    "resps",
    "filtered_resps",
    "target",
    "arguments",
    "filter",
    "metrics",
    "doc_hash",
    "prompt_hash",
    "target_hash",
    "bypass",  # the metric of a --predict_only run, which grades nothing
}
FILE_NAME = r"samples_(.+)_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?)"
ANSWER = "filtered_resps"
LINES_AT_ONCE = 500
LOWER_IS_BETTER = r"perplexity|bits_per_byte|brier|^(wer|cer|ter)(_|$)"
TWINS = resolved("twins", "a doc and its identical copies form a cluster")
ORIGINS = {
    "id": "doc_hash",
    "input": "arguments.gen_args_0.arg_0",
    "output": "resps, or the likeliest choice",
    "expected": "target",
    "model": "model_name of the results file",
    "timestamp": "date of the results file",
    "validator_version": "versions of the results file",
    "untemplated": "doc_hash",
    "assertions": "target, and the task's metrics and filters",
}


Pieces = dict[tuple[Any, str], list[pl.DataFrame]]
"""By filter, and by metric or `ANSWER`: the row and the text of each doc that has a value."""


def read(source: Source) -> Records:
    """Return the records of a samples file, with a row for each doc."""
    named = re.match(FILE_NAME, source.path.name)
    task, stamp = named.groups() if named else ("", "")
    summary = _summary(source, stamp)
    config, planned, reported, higher = (
        summary.child(part).child(task)
        for part in ("configs", "n-samples", "results", "higher_is_better")
    )
    filtered: Pieces = defaultdict(list)
    left_out = set[str]()
    export = Export(concat(_docs(source, config, filtered, left_out)))
    count, version = len(export.table), summary.child("versions").get(task)
    shared = {
        "model": summary.text("model_name"),
        "timestamp": summary["date"],
        "validator_version": None if version in (None, "N/A") else str(version).removesuffix(".0"),
    }
    columns = {role: texts_of([shared[role]]).new_from_index(0, count) for role in shared}
    # One copy of the hashes serves the field and the role, unless they had to be worked out.
    columns["untemplated"] = export["doc_hash"].fill_null(export["untemplated"])
    for role, origin in ORIGINS.items():
        export.put(role, columns.get(role, export[role]), origin)
        export.ignore(role)
    export.results = {"doc_id", "doc_hash"}
    _tell_twins_apart(export)
    whole, run = planned.number("original") or 0, planned.number("effective") or 0
    place = f"{source.name} ({count:,} of {run if count < run else whole:,.0f} docs)"
    if count < run:
        cause, remedy = "docs that ran are missing", "restore the whole file"
        export.doubts.append(blocks("partial", cause, remedy, at=place))
    elif count < whole:
        cause = "the run was limited to these docs of the task"
        export.doubts.append(resolved("limited", cause, at=place))
    figures = _corpus_figures(config, reported) if count == run else {}
    left_out.update(_read_metrics(export, filtered, config, figures, higher))
    if left_out:
        cause = f"a single doc has no score for {listed(sorted(left_out))}, so it is not judged"
        remedy = "compare lm-eval's own figures, then sign for this"
        export.doubts.append(blocks("corpus_metric", cause, remedy))
    return export.records(task=task)


def _summary(source: Source, stamp: str) -> Node:
    """Return the results file beside the samples; empty if there is none."""
    for path in sorted(source.path.parent.glob(f"results_{stamp}.json*")):
        document = Source(path).json_document
        if document is None:
            raise BadInputError(f"{path}: not valid JSON; restore it, or move it away")
        return Node(document, str(path))
    return Node({}, source.name)


def _docs(source: Source, config: Node, filtered: Pieces, left_out: set[str]) -> Iterator[Table]:
    """Yield the docs a few at a time, since they take far more memory as objects than as columns.

    Every line's values go in `filtered`, and the metrics that are no single score in `left_out`.
    Old versions do not record the filter, which is then known by its number: a doc's lines are in
    the filters' order.
    """
    lines, shape = nodes(source), Shape(source.name)
    grading = grading_digest(config["metric_list"], config["filter_list"])
    rows: dict[int, int] = {}  # by a hash, which takes a fifth of the room of a doc's key
    turns, answered = Counter[int](), defaultdict[Any, set[int]](set)
    while True:
        docs, values = [], defaultdict[tuple[Any, str], dict[int, Any]](dict)
        for line in islice(lines, LINES_AT_ONCE):
            position, digest = line.need("doc_id"), str(line["doc_hash"] or _hash(line["doc"]))
            known = len(rows)
            row = rows.setdefault(hash((position, digest)), known)
            if row == known:
                docs.append(doc := _doc(position, digest, line))
                if config:
                    doc["assertions"] = grading_digest(grading, doc["expected"])
            name = line.text("filter")
            if not name:
                name = turns[row] = turns[row] + 1
            if row in answered[name]:
                named = f"doc {position}"
                raise line.fault(f"{named} is here twice; keep one run in a file", named)
            answered[name].add(row)
            answer = first_of(line[ANSWER])
            values[name, ANSWER][row] = answer if isinstance(answer, str) else None
            for metric in map(str, line.listed("metrics") or line):
                if metric in NOT_METRICS:
                    continue
                value = line.get(metric)
                if isinstance(value, list) and set(map(type, value)) == {bool}:
                    value = sum(value) / len(value)
                if isinstance(value, (list, dict, str)):
                    left_out.add(metric)
                else:
                    values[name, metric][row] = spell(value)
        if not values:
            return
        for key, texts in values.items():
            filtered[key].append(pl.DataFrame([[*texts], strings([*texts.values()])]))
        if docs:
            yield shape.table(docs, [None] * len(docs), "json")


def _hash(doc: Any) -> str:
    """Return a doc's hash as lm-eval works it out, for the versions that do not record it."""
    text = json.dumps(doc, indent=2, ensure_ascii=False)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest() if doc else ""


def _doc(position: str, digest: str, line: Node) -> Record:
    doc = {
        "id": digest[:ID_DIGITS] or position,
        "expected": line["target"],
        "untemplated": None if line["doc_hash"] else digest or None,
        "doc": line["doc"],
        "doc_id": line["doc_id"],
        "doc_hash": line["doc_hash"] or None,
    }
    requests, answers = _requests(line), line.listed("resps")
    if requests:
        doc["input"] = single(requests[0][0])
    answer = first_of(first_of(answers))
    if isinstance(answer, str):
        doc["output"] = answer
    elif len(answers) == len(requests) > 1:
        _read_choice(doc, requests, answers)
    return doc


def _requests(line: Node) -> list[Any]:
    """Return each request's context, and its continuation or generation settings."""
    named = line["arguments"]
    if isinstance(named, dict):
        return [(r.get("arg_0"), r.get("arg_1")) for r in named.values() if isinstance(r, dict)]
    return [r[:2] for r in line.listed("arguments") if isinstance(r, list) and r[1:]]


def _read_choice(doc: Record, requests: list[Any], answers: list[Any]) -> None:
    """Give a multiple-choice doc the likeliest choice as output, and the right one as its key."""
    if requests[0][0]:  # mutual information asks for each choice again, with no context
        requests = [request for request in requests if request[0]]
    try:
        likelihoods = [float(first_of(first_of(answer))) for answer in answers[: len(requests)]]
    except (TypeError, ValueError, OverflowError):
        return
    contexts, endings = ([str(request[side]).strip() for request in requests] for side in (0, 1))
    choices = endings if len(set(endings)) > 1 else contexts
    doc["output"] = choices[likelihoods.index(max(likelihoods))]
    target = str(doc["expected"]).strip()
    chosen = {str(n): choice for n, choice in enumerate(choices)}.get(target)
    if choices is contexts:  # the target is the shared ending, which names no choice
        doc["expected"] = None
    elif chosen is not None:  # "2" may be the third choice or the choice that reads 2
        doc["expected"] = chosen if target not in choices or chosen == target else None


def _filter_names(filtered: Pieces, config: Node) -> dict[Any, Any]:
    """Return a name for each filter that has only a number: the config's, if they tally."""
    count = len({key for key, _ in filtered if isinstance(key, int)})
    names = [entry.text("name") for entry in config.children("filter_list")]
    if len(names) != count:
        names = ["none"] if count == 1 else [f"filter-{n + 1}" for n in range(count)]
    return dict(enumerate(names, 1))


def _corpus_figures(config: Node, reported: Node) -> Record:
    """Return the reported figure of each check that is worked out over all the docs at once."""
    pooled = [
        entry["metric"]
        for entry in config.children("metric_list")
        if entry["aggregation"] not in (None, "mean", "nanmean")
    ]
    return {name: finite(reported[name]) for name in reported if name.rpartition(",")[0] in pooled}


def _read_metrics(
    export: Export, filtered: Pieces, config: Node, figures: Record, higher: Node
) -> Iterator[str]:
    """Add a check for each metric under each filter, and yield those that are no doc's own."""
    names = _filter_names(filtered, config)
    for (key, metric), pieces in filtered.items():
        name = names.get(key, key)
        rows, texts = pl.concat(pieces)
        given = blanks(len(export.table)).scatter(rows, texts)
        if metric == ANSWER:
            export.keep(f"{ANSWER}.{name}", given)
            continue
        check, field = f"{metric},{name}", f"metrics.{metric},{name}"
        export.keep(field, given)
        scores = given.replace({"true": "1", "false": "0", "inf": None, "-inf": None})
        if _are_placeholders(scores, figures.get(check)):
            yield check
        else:
            is_said = higher.get(metric) is not None or re.search(LOWER_IS_BETTER, metric)
            lower = not higher.get(metric) if is_said else None
            export.score(check, field, scores, export[""], "metrics, filter", lower)


def _are_placeholders(scores: pl.Series, figure: float | None) -> bool:
    """Return whether the docs' numbers are not the scores behind the reported figure.

    A metric that is worked out over the corpus may leave any number on a doc. That shows in a
    figure that is not the docs' mean, as a share or as a percentage.
    """
    mean = scores.cast(float).mean()
    if figure is None or not isinstance(mean, float):
        return False
    return 0 <= mean <= 1 and min(abs(figure - mean), abs(figure - 100 * mean)) > 0.01


def _tell_twins_apart(export: Export) -> None:
    """Number the ids of identical docs, which share a hash, and make them one cluster."""
    ids = export.roles["id"]
    if ids.is_duplicated().any():
        copies = ids.to_frame("id").select(pl.row_index().over("id") + 1).to_series()
        export.put("cluster", ids, ORIGINS["id"])
        export.roles["id"] = either(copies > 1, ids + "#" + copies.cast(pl.String), ids)
        export.note(TWINS, (copies > 1).sum())
