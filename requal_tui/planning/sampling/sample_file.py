"""A sample's rows written as they were, with the traffic mix beside them."""

import csv
import hashlib
import io
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui import text
from requal_tui.config.outputs import guard_output
from requal_tui.errors import BadInputError
from requal_tui.files import os_errors, replacing
from requal_tui.planning.sampling.mix_file import mix_path, mix_text, read_mix
from requal_tui.planning.sampling.sampler import Original, Sample


def check_output(output: Path, inputs: Iterable[Path], *, top_up: bool) -> None:
    """Refuse a place where writing a sample would lose something."""
    if output.suffix.lower() not in WRITERS:
        raise BadInputError(f"{output}: end the name in one of {', '.join(WRITERS)}")
    inputs, beside = list(inputs), mix_path(output)
    for path in (output, beside):
        guard_output(path, inputs)
    if not (output.exists() and beside.exists()):
        return
    earlier = read_mix(beside)
    if top_up and not earlier.top_up:
        raise BadInputError(f"{output}: a top-up cannot replace a first sample; name a new file")
    with os_errors(output):
        if hashlib.sha256(output.read_bytes()).hexdigest() != earlier.sha256:
            raise BadInputError(
                f"{output}: this sample was edited after it was drawn, and may hold labels; "
                "name a new file"
            )


def write_sample(sample: Sample, output: Path, *, top_up: bool) -> Path:
    """In the format that the name ends in. Returns the path of the mix."""
    content = WRITERS[output.suffix.lower()](sample)
    mix = mix_text(sample, hashlib.sha256(content).hexdigest(), top_up=top_up)
    with replacing(output) as rows, replacing(mix_path(output)) as beside:
        rows.write(content)
        beside.write(mix.encode())
    return mix_path(output)


def _line(row: Original) -> str:
    if isinstance(row, str):
        return row.removeprefix("\ufeff").rstrip("\r")
    return _json(row)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _records(sample: Sample) -> list[dict[str, Any]]:
    return [json.loads(_line(row)) if isinstance(row, str) else row for row in sample.rows]


def _encoded(content: str) -> bytes:
    return content.encode(errors="backslashreplace")


def _as_lines(sample: Sample) -> bytes:
    return _encoded("".join(f"{_line(row)}\n" for row in sample.rows))


def _as_document(sample: Sample) -> bytes:
    return _encoded("[\n" + ",\n".join(map(_line, sample.rows)) + "\n]\n")


def _as_delimited(sample: Sample, separator: str) -> bytes:
    def cell(value: object) -> object:
        return _json(value) if isinstance(value, dict | list | bool) else value

    records, buffer = _records(sample), io.StringIO()
    names = list(dict.fromkeys(name for record in records for name in record))
    writer = csv.DictWriter(buffer, names, delimiter=separator)
    writer.writeheader()
    writer.writerows({name: cell(value) for name, value in record.items()} for record in records)
    return _encoded(buffer.getvalue())


def _as_csv(sample: Sample) -> bytes:
    # A file with semicolons may spell its numbers with commas.
    return _as_delimited(sample, ";" if sample.separator == ";" else ",")


def _as_parquet(sample: Sample) -> bytes:
    buffer = io.BytesIO()
    try:
        pl.DataFrame(_records(sample), infer_schema_length=None).write_parquet(buffer)
    except (pl.exceptions.PolarsError, TypeError, ValueError, OverflowError) as error:
        raise BadInputError(
            f"these rows do not fit Parquet's columns ({text.one_line(str(error), 60)}); "
            "write the sample as .jsonl"
        ) from error
    return buffer.getvalue()


WRITERS: dict[str, Callable[[Sample], bytes]] = {
    ".jsonl": _as_lines,
    ".ndjson": _as_lines,
    ".json": _as_document,
    ".csv": _as_csv,
    ".tsv": lambda sample: _as_delimited(sample, "\t"),
    ".parquet": _as_parquet,
}
