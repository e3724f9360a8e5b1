"""What a run's name on the command line stands for: files, and perhaps one model in them."""

import glob
import io
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time
from decimal import Decimal
from enum import Enum
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import Any, Self
from uuid import UUID

import polars as pl

from requal_tui.config import Reading, guard_output
from requal_tui.doubts import Doubt, blocks
from requal_tui.errors import BadInputError
from requal_tui.files import check_encoding
from requal_tui.runs import limits
from requal_tui.runs.containers.formats import sheet_names
from requal_tui.runs.containers.source import Source
from requal_tui.runs.roles.assign import check_keys
from requal_tui.runs.sources import OWN_SUFFIXES, is_sidecar
from requal_tui.runs.spellings import IDENTITY_ROLES, roles_in
from requal_tui.text import fold, listed, one_line


class InMemory(str):
    """A location that carries a copy of its rows.

    Its text, `NAME` or `NAME::MODEL`, is what messages and reports show, and names no file.
    Raises BadInputError for a row that JSON cannot hold.
    """

    json_lines: bytes

    def __new__(cls, name: str, rows: pl.DataFrame | Iterable[Mapping[str, Any]]) -> Self:
        location = super().__new__(cls, name)
        location.json_lines = _json_lines(name, rows).encode()
        return location


class MemorySource(Source):
    """The file that an `InMemory` stands for."""

    json_lines: bytes

    def open(self) -> Any:
        return io.BytesIO(self.json_lines)


def _json_lines(name: str, rows: Any) -> str:
    """Return a data frame or some dicts as JSON Lines, or raise BadInputError."""
    if isinstance(rows, pl.DataFrame):
        rows = rows.drop(pl.selectors.binary())  # as in a Parquet file
        if pl.Object not in rows.dtypes:
            try:
                return str(rows.write_ndjson())
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                raise BadInputError(f"{name}: a column holds values that JSON cannot") from error
        rows = rows.to_dicts()
    encoder, lines = json.JSONEncoder(default=_json_value), []
    for number, record in enumerate(rows, 1):
        try:
            if not isinstance(record, Mapping):
                raise TypeError(f"each row must be a dict, not {type(record).__name__}")
            lines.append(encoder.encode(record))
        except (TypeError, ValueError, RecursionError) as error:
            raise BadInputError(f"{name}:{number}: {error}") from error
    return "\n".join(lines)


def _json_value(value: Any) -> Any:
    """Return what JSON can hold in place of a value.

    Raise TypeError for an unknown type, since its `str` could be scored as if it were the output.
    """
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if isinstance(value, date | time | Decimal | UUID | PurePath):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    raise TypeError(f"cannot read type {kind}; give text, a number, a list or a dict")


SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", *OWN_SUFFIXES)
CONTAINERS = {
    *(".xlsx", ".xlsm", ".xls", ".ods", ".feather", ".arrow", ".avro", ".orc", ".pq"),
    *(".zip", ".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz"),
}
"""Tables and archives that are not read with their folder."""


def split_location(location: str) -> tuple[str, str | None]:
    """Return the path and the model.

    >>> split_location("runs.csv::ft:gpt-4o:acme::7p4l")
    ('runs.csv', 'ft:gpt-4o:acme::7p4l')
    """
    path, _, model = location.partition("::")
    return path, model.strip() or None


def _pattern(location: str) -> str:
    """Return a location's path or glob, with `~` expanded."""
    return os.path.expanduser(split_location(location)[0])  # noqa: PTH111 - it never raises


def relative_location(location: str, here: Path, there: Path) -> str:
    """Return a location given relative to `here`, as it is written relative to `there`."""
    target, model = (here / _pattern(location)).absolute(), split_location(location)[1]
    moved = Path(os.path.relpath(target.parent.resolve() / target.name, there.resolve()))
    return moved.as_posix() + (f"::{model}" if model else "")


def run_files(location: str, folder: Path = Path()) -> tuple[Path, ...]:
    """Return the files that a location names, in order. None of them is opened."""
    files = set[Path]()
    for match in _matches(location, folder):
        if match.is_dir():
            found = list(_within(match))
            # XML is read only where there is nothing else, as in a folder of JUnit reports.
            files.update(
                [*filter(_is_read, found)] or [p for p in found if p.suffix.lower() == ".xml"]
            )
        else:
            files.add(match)
        if len(files) > limits.MAX_FILES:
            raise BadInputError(
                f"{location}: more than {limits.MAX_FILES:,} files, which is the limit"
            )
    return tuple(sorted(files))


def _matches(location: str, folder: Path) -> list[Path]:
    """Return the files and folders that a location's path or glob names."""
    pattern = _pattern(location)
    if isinstance(location, InMemory) or not pattern or "\0" in pattern:
        return []
    if os.path.exists(folder / pattern):  # noqa: PTH110 - it never raises
        return [folder / pattern]
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 - may be absolute
    return [path for match in found if (path := folder / match).exists()]


def stamps(location: str, folder: Path = Path()) -> list[tuple[Path, int, int, int]]:
    """Return each file's times and size, to tell whether any was written to, added or removed."""
    found = ((path, path.stat()) for path in run_files(location, folder) if path.is_file())
    return [(path, s.st_mtime_ns, s.st_ctime_ns, s.st_size) for path, s in found]


@contextmanager
def unchanged_while_read(location: str, folder: Path) -> Iterator[None]:
    """Raise BadInputError if the files change meanwhile: what was read may be only a part."""
    before = stamps(location, folder)
    yield
    if stamps(location, folder) != before:
        raise BadInputError(
            f"{location}: changed while it was being read; try again once the run has finished"
        )


def named_files(locations: Iterable[str], folder: Path) -> list[Path]:
    """Return the files of these runs, whether or not they exist yet."""
    return [
        path
        for each in locations
        for path in (folder / split_location(each)[0], *run_files(each, folder))
    ]


def guard_runs(
    output: Path, locations: Collection[str], others: Iterable[Path], folder: Path = Path()
) -> None:
    """Raise BadInputError for an output that is an input, or would be read with these runs."""
    guard_output(output, [*others, *named_files(locations, folder)])
    target = Path(os.path.realpath(output))
    places = [target, *(target.parents if target.name.lower().endswith(SUFFIXES) else ())]
    for location in locations:  # neither need exist yet
        named = os.path.realpath(folder / _pattern(location))
        if "**" in named:
            is_read = any(fnmatch(str(place), named.replace("**/", "*")) for place in places)
        else:
            is_read = any(str(place) == named or place.match(named) for place in places)
        if is_read:
            raise BadInputError(f"{output}: the study would read it as a run; write elsewhere")


def _within(folder: Path) -> Iterator[Path]:
    """Yield the visible files under a folder, and the links and unreadable folders in it."""
    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        yield from (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        yield from (path for name in folders if (path := Path(parent, name)).is_symlink())
    yield from (Path(error.filename) for error in closed)


def _is_read(path: Path) -> bool:
    """Return whether a file has an ending that is read with its folder."""
    is_named = Source(path).plain_name.name.lower().endswith(SUFFIXES)
    return is_named and not os.path.isdir(path)  # noqa: PTH112 - it never raises


def skipped_files(location: str, folder: Path) -> list[Doubt]:
    """Return a doubt for each file that a folder passes over and that may hold results."""
    folders = [match for match in _matches(location, folder) if match.is_dir()]
    passed_over = {path for each in folders for path in _within(each) if not _is_read(path)}
    if not passed_over:
        return []
    read = run_files(location, folder)
    taken = {os.path.realpath(path) for path in read}
    alike = {*map(_opening_names, read[:10])} - {frozenset()}
    return [
        blocks(
            "skipped_file",
            "not read with its folder, though it may hold results",
            "save it there as CSV or JSONL, move it out, or name the run's files with a glob",
            at=_shown(path, folder),
        )
        for path in sorted(passed_over.difference(read))
        if _may_hold_results(path, alike, taken)
    ]


def _may_hold_results(path: Path, alike: set[frozenset[str]], taken: set[str]) -> bool:
    """Return whether a file or folder that was passed over looks like a part of the run.

    `alike` has the `_opening_names` of files that were read, and `taken` their real paths.
    """
    if os.path.isdir(path):  # noqa: PTH112 - it never raises
        inner = {os.path.realpath(each) for each in _within(path) if _is_read(each)}
        return bool(inner - taken) or not os.access(path, os.R_OK)
    name = Source(path).plain_name
    last = name.suffix.lower()
    is_unfinished = last in (".tmp", ".part", ".partial") and set(name.suffixes) & set(SUFFIXES)
    if last in CONTAINERS or is_unfinished:
        return True
    if last in (".md", ".py", ".ipynb", ".html", ".sh"):  # they may quote a record
        return False
    names = _opening_names(path)
    roles = roles_in(names)
    return names in alike or bool(roles & IDENTITY_ROLES and roles & {"passed", "score", "output"})


def _opening_names(path: Path) -> frozenset[str]:
    """Return the keys near the start of a JSON file, or else the cells of the first line."""
    try:
        head = Source(path).head[:4096].replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    except BadInputError:
        return frozenset()
    if head.startswith(("{", "[")):
        return frozenset(re.findall(r'"([^"\\\n]{1,60})"\s*:', head))
    cells = re.split(r"[,\t;|]", re.split(r"[\r\n]", head)[0])
    return frozenset(cell.strip(' "') for cell in cells if cells[1:])


def _shown(file: Path, folder: Path) -> str:
    return str(file.relative_to(folder) if file.is_relative_to(folder) else file)


def locate(location: str, folder: Path, reading: Reading) -> tuple[list[Source], str | None]:
    """Return the `sources_of` a location, and the model that it names after any sheet."""
    sources, wanted = sources_of(location, folder, reading), split_location(location)[1]
    is_sheet = any(source.sheet for source in sources)
    return sources, split_location(wanted)[1] if wanted and is_sheet else wanted


def sources_of(location: str, folder: Path, reading: Reading) -> list[Source]:
    """Return the files, each workbook with any sheet named. Raises BadInputError if none is."""
    check_keys(reading)
    if reading.encoding is not None:
        check_encoding(reading.encoding)
    path, wanted = split_location(location)
    if isinstance(location, InMemory):
        rows = MemorySource(Path("rows.jsonl"), path)
        rows.json_lines = location.json_lines
        return [rows]
    files = run_files(location, folder)
    if files == (folder / path,):
        sources = [Source(files[0], path, reading.encoding)]
    else:
        found = (Source(file, _shown(file, folder), reading.encoding) for file in files)
        sources = [source for source in found if not is_sidecar(source)]
    if wanted:
        sheet = fold(wanted.partition("::")[0])
        for source in sources:
            source.sheet = next((name for name in sheet_names(source) if fold(name) == sheet), None)
    if sources:
        return sources
    if path and os.path.isdir(folder / path):  # noqa: PTH112 - it never raises
        raise BadInputError(f"{path}: the folder has no results in {', '.join(SUFFIXES)} files")
    raise BadInputError(f"{one_line(path) or repr(location)}: no such file")


def check_sheet(source: Source, wanted: str) -> None:
    """Raise BadInputError if it is a workbook, in which `wanted` can only have meant a sheet."""
    if not source.sheet and (sheets := sheet_names(source)):
        cause = f'has no sheet "{wanted}", only {listed(sheets, 20)}'
        raise BadInputError(f"{source.name} {one_line(cause)}")
