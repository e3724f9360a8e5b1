"""What a run's name on the command line stands for: files, and perhaps one model in them."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from requal_tui.config.outputs import guard_output
from requal_tui.errors import BadInputError
from requal_tui.runs import limits
from requal_tui.runs.harness import is_sidecar
from requal_tui.runs.source import Source
from requal_tui.text import one_line

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".eval")


def split_location(location: str) -> tuple[str, str | None]:
    """The path and the model.

    >>> split_location("runs.csv::ft:gpt-4o:acme::7p4l")
    ('runs.csv', 'ft:gpt-4o:acme::7p4l')
    """
    path, _, model = location.partition("::")
    return path, model.strip() or None


def relative_location(location: str, here: Path, there: Path) -> str:
    """A location given relative to `here`, as it is written relative to `there`."""
    path, model = split_location(location)
    target = (here / os.path.expanduser(path)).absolute()  # noqa: PTH111 - it never raises
    moved = Path(os.path.relpath(target.parent.resolve() / target.name, there.resolve()))
    return moved.as_posix() + (f"::{model}" if model else "")


def run_files(location: str, *, folder: Path = Path()) -> tuple[Path, ...]:
    """The files that a location names, in order. None of them is opened."""
    pattern = os.path.expanduser(split_location(location)[0])  # noqa: PTH111 - it never raises
    if not pattern or "\0" in pattern:
        return ()
    matches = [folder / pattern]
    if not os.path.exists(matches[0]):  # noqa: PTH110 - it never raises
        found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 - may be absolute
        matches = [path for match in found if (path := folder / match).exists()]
    files: set[Path] = set()
    for match in matches:
        files.update(_within(match, location) if match.is_dir() else [match])
        _check_count(len(files), location)
    return tuple(sorted(files))


def stamps(location: str, *, folder: Path = Path()) -> list[tuple[Path, int, int, int]]:
    """Differs whenever one of the location's files has been written to, added or removed."""
    found = ((path, path.stat()) for path in run_files(location, folder=folder) if path.is_file())
    return [(path, s.st_mtime_ns, s.st_ctime_ns, s.st_size) for path, s in found]


@contextmanager
def at_rest(location: str, *, folder: Path = Path()) -> Iterator[None]:
    """Refuse what was read of files that changed meanwhile: it may be only a part of the run."""
    before = stamps(location, folder=folder)
    yield
    if stamps(location, folder=folder) != before:
        raise BadInputError(
            f"{location}: changed while it was being read; try again once the run has finished"
        )


def named_files(locations: Iterable[str], *, folder: Path = Path()) -> list[Path]:
    """The files of these runs, whether or not they exist yet."""
    return [
        path
        for each in locations
        for path in (folder / split_location(each)[0], *run_files(each, folder=folder))
    ]


def guard_runs(
    output: Path, locations: Collection[str], others: Iterable[Path], *, folder: Path = Path()
) -> None:
    """Refuse an output that is an input, or that would be read as part of one of these runs."""
    guard_output(output, [*others, *named_files(locations, folder=folder)])
    if any(would_name(each, output, folder=folder) for each in locations):
        raise BadInputError(f"{output}: the study would read it as a run; write elsewhere")


def would_name(location: str, path: Path, *, folder: Path = Path()) -> bool:
    """Whether a file at `path` would be read as part of the location. Neither need exist yet."""
    pattern = os.path.expanduser(split_location(location)[0])  # noqa: PTH111 - it never raises
    named, target = os.path.realpath(folder / pattern), Path(os.path.realpath(path))
    places = [target, *(target.parents if target.suffix.lower() in SUFFIXES else ())]
    if "**" in named:
        return any(fnmatch(str(place), named.replace("**/", "*")) for place in places)
    return any(str(place) == named or place.match(named) for place in places)


def _within(folder: Path, location: str) -> list[Path]:
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        paths = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        files += [path for path in paths if Source(path).plain_name.suffix.lower() in SUFFIXES]
        _check_count(len(files), location)
    return files


def _check_count(count: int, location: str) -> None:
    if count > limits.MAX_FILES:
        raise BadInputError(f"{location}: more than {limits.MAX_FILES:,} files, which is the limit")


def sources_of(location: str, folder: Path) -> list[Source]:
    path = split_location(location)[0]
    files = run_files(location, folder=folder)
    if files == (folder / path,):
        return [Source(files[0], path)]
    names = [file.relative_to(folder) if file.is_relative_to(folder) else file for file in files]
    sources = [Source(file, str(name)) for file, name in zip(files, names, strict=True)]
    if sources := [source for source in sources if not is_sidecar(source)]:
        return sources
    if path and os.path.isdir(folder / path):  # noqa: PTH112 - it never raises
        raise BadInputError(f"{path}: the folder has no results in {', '.join(SUFFIXES)} files")
    cause = "no file matches" if re.search(r"[*?]", path) else "no such file"
    raise BadInputError(f"{one_line(path) or repr(location)}: {cause}")
