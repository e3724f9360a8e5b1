"""A sample's rows written as they were, the file beside them that holds their traffic's mix, and
how a new study takes that up."""

import csv
import hashlib
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
import tomli_w

from requal_tui import text
from requal_tui.comparison import Baseline, parse_axis, slice_items
from requal_tui.config import INCUMBENT, ITEMS, Mix, guard_output, read_document, validate
from requal_tui.errors import BadInputError
from requal_tui.files import os_errors, replacing
from requal_tui.frozen import Frozen, replace
from requal_tui.planning.sampling.sampler import Draw, ExistingItems, Original
from requal_tui.runs import run_files, stream_records

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
SUFFIX = ".mix.toml"
MIX_NAME = "traffic"


def check_output(output: Path, inputs: Sequence[Path], *, top_up: bool) -> None:
    """Raise BadInputError for a place where writing a sample would lose something."""
    if output.suffix.lower() not in SUFFIXES:
        raise BadInputError(f"{output}: end the name in one of {', '.join(SUFFIXES)}")
    beside = _mix_path(output)
    for path in (output, beside):
        guard_output(path, inputs)
    if not (output.exists() and beside.exists()):
        return
    earlier = _read_mix(beside)
    if top_up and not earlier.top_up:
        raise BadInputError(f"{output}: a top-up cannot replace a first sample; name a new file")
    with os_errors(output):
        if hashlib.sha256(output.read_bytes()).hexdigest() != earlier.sha256:
            raise BadInputError(
                f"{output}: this sample was edited after it was drawn, and may hold labels; "
                "name a new file"
            )


def write_sample(sample: Draw, output: Path, *, top_up: bool) -> Path:
    """Write it in the format that the name ends in, and return the path of its mix."""
    content = _content(sample, output.suffix.lower())
    mix = _mix_text(sample, hashlib.sha256(content).hexdigest(), top_up=top_up)
    with replacing(output) as rows, replacing(_mix_path(output)) as beside:
        rows.write(content)
        beside.write(mix.encode())
    return _mix_path(output)


def _content(sample: Draw, suffix: str) -> bytes:
    """Return the rows as a file of the format that the suffix names."""
    lines = [_line(row) for row in sample.rows]
    if suffix in (".jsonl", ".ndjson"):
        content = "".join(f"{line}\n" for line in lines)
    elif suffix == ".json":
        content = "[\n" + ",\n".join(lines) + "\n]\n"
    else:
        records = [json.loads(_line(row)) if isinstance(row, str) else row for row in sample.rows]
        if suffix == ".parquet":
            return _as_parquet(records)
        # A file with semicolons may spell its numbers with commas.
        separator = ";" if sample.separator == ";" else ","
        content = _as_delimited(records, "\t" if suffix == ".tsv" else separator)
    return content.encode(errors="backslashreplace")


def _line(row: Original) -> str:
    return row.removeprefix("\ufeff").rstrip("\r") if isinstance(row, str) else _json(row)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _as_delimited(records: list[dict[str, Any]], separator: str) -> str:
    names, buffer = {name: None for record in records for name in record}, io.StringIO()
    writer = csv.writer(buffer, delimiter=separator)
    writer.writerow(names)
    for record in records:
        cells = map(record.get, names)
        writer.writerow(_json(c) if isinstance(c, dict | list | bool) else c for c in cells)
    return buffer.getvalue()


def _as_parquet(records: list[dict[str, Any]]) -> bytes:
    """Return them as Parquet. Raise BadInputError if a field has values of several types."""
    buffer = io.BytesIO()
    try:
        pl.DataFrame(records, infer_schema_length=None).write_parquet(buffer)
    except (pl.exceptions.PolarsError, TypeError, ValueError, OverflowError) as error:
        raise BadInputError(
            f"these rows do not fit Parquet's columns ({text.one_line(str(error), 60)}); "
            "write the sample as .jsonl"
        ) from error
    return buffer.getvalue()


class MixFile(Frozen):
    """The keys of `mix.schema.json` that are read back."""

    path: Path
    by: tuple[str, ...]
    mix: Mix
    window: str | None = None
    top_up: bool = False
    sha256: str | None = None


def _mix_path(sample: Path) -> Path:
    """Return the place of the mix that goes with a sample."""
    return sample.with_name(sample.name + SUFFIX)


def _mix_text(sample: Draw, sha256: str, *, top_up: bool) -> str:
    """Return the file's text. It counts every request in the window, drawn or not."""
    traffic = sample.traffic
    counted = {axis.spec: traffic.counts(i) for i, axis in enumerate(traffic.axes)}
    document = {
        "format": 1,
        "sha256": sha256,
        "seed": sample.seed,
        "top_up": top_up,
        "by": sample.by,
        "window": traffic.window,
        "requests": traffic.requests,
        "mix": {axis: c for axis, c in counted.items() if sum(c.values()) == traffic.requests},
        "weights": {s.name: s.requests / s.drawn for s in sample.strata if s.drawn and not top_up},
    }
    header = "# The traffic that the sample was drawn from. Keep it beside the sample.\n"
    return header + tomli_w.dumps({k: v for k, v in document.items() if v is not None})


def _read_mix(path: Path) -> MixFile:
    """Return the file. Raise BadInputError if it is not one."""
    document = read_document(path)
    validate(document, "mix", path)
    return msgspec.convert({**document, "path": path}, MixFile)


def with_traffic_mix(baseline: Baseline, *, keep_axes: bool) -> Baseline:
    """Return the baseline with the mix, window and axes of any sample that its items came from."""
    settings = baseline.settings
    found = None if settings.mixes else _find(baseline)
    if found is None or not found.mix:
        return baseline
    try:
        axes = [parse_axis(spec, baseline.items.columns) for spec in found.by]
    except BadInputError as error:
        raise BadInputError(
            f"{found.path}: the items cannot be weighted back to this mix: {error}\n"
            "Pass the sample as --items, or move this file away to leave them unweighted."
        ) from error
    settings = replace(
        settings, mixes={MIX_NAME: found.mix}, window=settings.window or found.window
    )
    if keep_axes:
        return replace(baseline, settings=settings)
    slicing = slice_items(baseline.items, axes)
    return replace(baseline, settings=replace(settings, by=found.by), slicing=slicing)


def _find(baseline: Baseline) -> MixFile | None:
    """Return the mix of a sample that is named as a run, or else of one nearby that has the same
    items."""
    settings = baseline.settings
    locations = (settings.runs[name] for name in (ITEMS, INCUMBENT) if name in settings.runs)
    files = [path for each in locations for path in run_files(each, folder=settings.folder)]
    paths = [_mix_path(file) for file in files if _mix_path(file).is_file()]
    if not paths:
        folders = dict.fromkeys(file.parent for file in files)
        nearby = (path for folder in folders for path in sorted(folder.glob(f"*{SUFFIX}")))
        paths = [path for path in nearby if _same_items(path, baseline)]
    return min(map(_read_mix, paths), key=lambda found: found.top_up, default=None)


def _same_items(path: Path, baseline: Baseline) -> bool:
    """Return whether the sample and the incumbent's run each hold most of the other's items."""
    sample, run = path.with_name(path.name.removesuffix(SUFFIX)), baseline.incumbent.run
    try:
        drawn = [batch.run for batch in stream_records(str(sample), baseline.settings.reading)]
        in_run = pl.concat(map(ExistingItems([run]).holds, drawn))
        in_sample = ExistingItems(drawn).holds(run)
    except BadInputError:
        return False
    return all(2 * held.sum() > held.len() for held in (in_run, in_sample))
