"""`compare` on promptfoo's and lm-eval's files, against a bare parse and against their size.

The files are synthetic and seeded, with rows as large and as nested as the tools write them.
"""

import hashlib
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measures import HERE, REQUAL, Bench, Figure
from benchmarks.processes import BenchmarkError, run

ROWS = 50_000
STAMP = "2026-01-05T10-00-00.000000"
FILES = {
    "promptfoo JSON": "promptfoo.json",
    "promptfoo JSONL": "promptfoo.jsonl",
    "lm-eval": f"samples_crates_{STAMP}.jsonl",
}
FILTERS = ("strict-match", "flexible-extract")
TOPICS = ("packing", "shipping", "returns", "stock", "billing")
BARE_PARSE = """
import json, sys
for name in sys.argv[1:]:
    with open(name, encoding="utf-8") as file:
        for text in file if name.endswith(".jsonl") else [file.read()]:
            json.loads(text)
"""
Item = tuple[str, str, str, str]
"""A topic, a question, its answer, and what the model said."""


def harness_files(bench: Bench) -> Iterator[Figure]:
    rows, folder = bench.size(ROWS), bench.scratch / "harness-files"
    run([sys.executable, "-m", "benchmarks.harness_files", str(folder), str(rows)], HERE.parent)
    for title, name in FILES.items():
        paths = [f"{side}/{name}" for side in ("old", "new")]
        command = (*REQUAL, "compare", *paths, "--format", "json")
        ours, bare = bench.race(
            (command, folder), ((sys.executable, "-c", BARE_PARSE, *paths), folder)
        )
        items = rows // len(FILTERS) if title == "lm-eval" else rows
        if sum(json.loads(ours[0].output)["rows"][0]["pairs"].values()) != items:
            raise BenchmarkError(f"{title}: compare did not pair all {items:,} items")
        seconds, floor = (median(each.seconds for each in runs) for runs in (ours, bare))
        peak = median(each.peak_bytes for each in ours)
        size = sum((folder / path).stat().st_size for path in paths)
        yield Figure(f"{title}, {rows:,} rows: compare ÷ parse", seconds, floor, "s", 3)
        yield Figure(f"{title}, {rows:,} rows: memory ÷ input", peak / 1e6, size / 1e6, "MB", 2)


def _items(model: str, count: int) -> Iterator[Item]:
    shared, own = random.Random(0), random.Random(model)
    for number in range(count):
        crates, each = shared.randint(2, 99), shared.randint(100, 999)
        question = f"Order {number} has {crates} crates of {each} bolts. How many bolts?"
        said = crates * each + (own.random() < 0.2)
        yield shared.choice(TOPICS), question, str(crates * each), str(said)


def _sha(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _usage(prompt: int, completion: int) -> dict[str, Any]:
    details = ("reasoning", "acceptedPrediction", "rejectedPrediction")
    cache = ("cacheReadInputTokens", "cacheCreationInputTokens")
    counts = {"prompt": prompt, "completion": completion, "total": prompt + completion}
    zeros = dict.fromkeys(details + cache, 0)
    return counts | {"cached": 0, "numRequests": 1, "completionDetails": zeros}


def _promptfoo_row(model: str, number: int, item: Item) -> dict[str, Any]:
    topic, question, answer, said = item
    right, latency, cost = said == answer, 100 + int(said) % 400, 0.0003 + int(said) % 90 / 1e6
    assertions = [
        {"type": "javascript", "value": "output.length < 12", "metric": "short"},
        {"type": "regex", "value": rf"\b{answer}$", "metric": "right"},
    ]
    reason = "Assertion passed" if right else f'Expected output to match regex "{answer}$"'
    parts = [
        {"pass": True, "score": 1, "reason": "Assertion passed", "assertion": assertions[0]},
        {"pass": right, "score": int(right), "reason": reason, "assertion": assertions[1]},
    ]
    named, score = {"short": 1, "right": int(right)}, (1 + right) / 2
    usage = _usage(120 + number % 60, 10 + int(said) % 20) | {"assertions": _usage(0, 0)}
    headers = {"content-length": "440", "content-type": "application/json"}
    headers |= {"date": "Mon, 05 Jan 2026 10:00:00 GMT", "server": "synthetic-gateway/1.0 (test)"}
    http = {"status": 200, "statusText": "OK", "headers": headers}
    template = "Reply with a number. {{question}}"
    return {
        "cost": cost,
        **({} if right else {"error": reason}),
        "gradingResult": {
            "pass": right, "score": score, "reason": "All assertions passed" if right else reason,
            "namedScores": named, "namedScoreWeights": dict.fromkeys(named, 1),
            "tokensUsed": {"total": 0, "prompt": 0, "completion": 0, "cached": 0, "numRequests": 0},
            "componentResults": parts,
        },
        "id": _sha(f"{model}{number}")[:36], "latencyMs": latency, "namedScores": named,
        "prompt": {"raw": f"Reply with a number. {question}", "label": template, "config": {}},
        "promptId": _sha(template), "promptIdx": 0,
        "provider": {"id": f"openai:chat:{model}", "label": ""},
        "response": {
            "output": said, "tokenUsage": usage, "cached": False, "latencyMs": latency,
            "finishReason": "stop", "cost": cost, "guardrails": {"flagged": False},
            "metadata": {"http": http},
        },
        "score": score, "success": right,
        "testCase": {
            "description": f"order-{number}", "vars": {"question": question},
            "metadata": {"topic": topic}, "assert": assertions, "options": {},
        },
        "testIdx": number, "tokenUsage": usage, "vars": {"question": question},
        "metadata": {"topic": topic, "http": http, "_promptfooFileMetadata": {}},
        "failureReason": int(not right),
    }  # fmt: skip


def _lm_eval_row(number: int, item: Item, filter_name: str) -> dict[str, Any]:
    topic, question, answer, said = item
    prompt = json.dumps([{"role": "user", "content": f"Question: {question}\nAnswer:"}])
    settings = {"until": ["Question:"], "do_sample": False}
    return {
        "doc_id": number, "doc": {"question": question, "topic": topic, "answer": answer},
        "target": answer, "arguments": {"gen_args_0": {"arg_0": [prompt], "arg_1": settings}},
        "resps": [[f"Multiply the two.\n#### {said}"]], "filtered_resps": [said],
        "filter": filter_name, "metrics": ["exact_match"], "doc_hash": _sha(question),
        "prompt_hash": _sha(prompt), "target_hash": _sha(answer),
        "exact_match": float(said == answer),
    }  # fmt: skip


def _write_promptfoo(folder: Path, model: str, count: int) -> None:
    rows = [_promptfoo_row(model, *entry) for entry in enumerate(_items(model, count))]
    with (folder / FILES["promptfoo JSONL"]).open("w") as file:
        file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    summary = {"version": 3, "timestamp": "2026-01-05T10:00:00.000Z", "results": rows}
    config = {"description": "crates", "tests": [row["testCase"] for row in rows]}
    with (folder / FILES["promptfoo JSON"]).open("w") as file:
        json.dump({"evalId": model, "results": summary, "config": config}, file, indent=2)


def _write_lm_eval(folder: Path, model: str, count: int) -> None:
    docs = count // len(FILTERS)
    with (folder / FILES["lm-eval"]).open("w") as file:
        for name in FILTERS:
            rows = (_lm_eval_row(*entry, name) for entry in enumerate(_items(model, docs)))
            file.writelines(json.dumps(row) + "\n" for row in rows)
    config = {
        "metric_list": [{"metric": "exact_match", "aggregation": "mean"}],
        "filter_list": [{"name": name, "filter": [{"function": "regex"}]} for name in FILTERS],
    }
    by_task = {
        "results": {},
        "configs": config,
        "versions": 1.0,
        "n-samples": {"original": docs, "effective": docs},
    }
    summary = {key: {"crates": value} for key, value in by_task.items()}
    text = json.dumps({**summary, "model_name": model, "date": 1767607200.0})
    (folder / f"results_{STAMP}.json").write_text(text)


if __name__ == "__main__":
    for side in ("old", "new"):
        (place := Path(sys.argv[1]) / side).mkdir(parents=True)
        _write_promptfoo(place, f"model-{side}", int(sys.argv[2]))
        _write_lm_eval(place, f"model-{side}", int(sys.argv[2]))
