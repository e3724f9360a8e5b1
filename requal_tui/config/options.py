"""The options of `compare` and `review`, defined once for the command line and the Python API.

It also says where `-o` may write.
"""

import getpass
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Protocol, TypedDict

import msgspec

from requal_tui.config.gate_file import GATE_FILES
from requal_tui.config.reading import Reading, Texts, checks_from, read_score_range, texts
from requal_tui.config.settings import (
    ITEMS,
    LABELS_FILE,
    LEDGER_FILE,
    LOCK_FILE,
    NOTES_FILE,
    STUDY_FILE,
    RequirementTables,
    Settings,
    checked_requirements,
    read_requirements,
)
from requal_tui.errors import BadInputError, Hint
from requal_tui.frozen import Frozen, asdict, replace


class Frame(Protocol):
    """A polars or pandas data frame."""

    @property
    def columns(self) -> Any: ...


FilePath = str | os.PathLike[str]
RunLike = FilePath | Frame | Iterable[Mapping[str, Any]]
Paths = FilePath | Sequence[FilePath]
Columns = Mapping[str, str] | Texts
REPEATABLE = True


class Option(NamedTuple):
    """How the command line takes an option. One with no `metavar` is a switch."""

    help: str
    metavar: str | None = None
    multiple: bool = False


class Options(TypedDict, total=False):
    """Each is a keyword and, with its `Option`, a flag. Most set a field of `Reading`."""

    by: Annotated[
        Texts,
        "Slice by a field; repeatable. Also a*b, FIELD:100,500, FIELD~PATTERN and FIELD[].",
        "FIELD",
        REPEATABLE,
    ]
    column: Annotated[Columns, "Take a field for a role; repeatable.", "ROLE=PATH", REPEATABLE]
    requirements: Annotated[
        FilePath | Mapping[str, Any], "A TOML file of requirements to score.", "FILE"
    ]
    items: Annotated[RunLike, "Inputs, labels and axes, joined by id.", "FILE"]
    records: Annotated[str, "Where the records are in a nested JSON file.", "PATH"]
    where: Annotated[
        Texts, "Read only the rows that meet a rule, such as 'kind = eval'.", "RULE", REPEATABLE
    ]
    repeats: Annotated[bool, "Take duplicate ids as repeats of an item."]
    pass_when: Annotated[str, "What passes, such as 'grade >= 4'.", "RULE"]
    check: Annotated[
        Mapping[str, str] | Texts,
        "Make a named check from a field; repeatable. Such as 'polite=tone != rude' or "
        "'style=stars from 1 to 5'.",
        "NAME=RULE",
        REPEATABLE,
    ]
    blank_fails: Annotated[Texts, "A result where a blank is a failure.", "NAME", REPEATABLE]
    ignore: Annotated[Texts, "Fields that need not be judged.", "FIELD,...", REPEATABLE]
    refused_when: Annotated[str, "What a refusal is, such as 'output ~ ^Sorry'.", "RULE"]
    score_range: Annotated[
        tuple[float, float] | str, "The scale of the scores, such as 1,5.", "LOW,HIGH"
    ]
    unpaired: Annotated[bool, "The runs have no items in common."]
    prompts_differ: Annotated[bool, "The runs' inputs differ by design."]
    grading_differs: Annotated[bool, "Their answer keys or assertions differ by design."]
    independent: Annotated[bool, "Ids that share an input are separate items."]
    lower_is_better: Annotated[Texts, "A score where 0 is the best.", "NAME", REPEATABLE]
    higher_is_better: Annotated[Texts, "A score where 1 is the best.", "NAME", REPEATABLE]
    encoding: Annotated[str, "Of files that are not Unicode, such as cp1252 or gbk.", "NAME"]


OPTIONS = {name: Option(*hint.__metadata__) for name, hint in Options.__annotations__.items()}
FOR_TWO_RUNS = ("requirements", "unpaired", "prompts_differ", "grading_differs")


def settings_from(runs: Mapping[str, str | None], options: Mapping[str, Any]) -> Settings:
    """Return the settings for `Options`, with `items` as a location. None is as if left out."""
    given: dict[str, Any] = {
        name: (value,) if OPTIONS[name].multiple and isinstance(value, str) else value
        for name, value in options.items()
        if value is not None
    }
    named = {**runs, ITEMS: given.pop("items", None)}
    requirements = _requirements(given.pop("requirements", {}))
    if "score_range" in given:
        scale = given["score_range"]
        ends = scale if isinstance(scale, tuple | list) else [scale]
        given["score_range"] = read_score_range(",".join(map(str, ends)))
    try:
        by = msgspec.convert({"by": given.pop("by", ())}, _Axes).by
        given["columns"] = columns_from(given.pop("column", ()))
        given["checks"] = checks_from(given.pop("check", ()))
        reading = msgspec.convert(given, Reading)
    except (msgspec.ValidationError, TypeError) as error:
        raise BadInputError(f"an option has the wrong type: {error}") from None
    located = {name: location for name, location in named.items() if location is not None}
    return Settings(runs=located, by=by or None, requirements=requirements, reading=reading)


def with_hint(settings: Settings, hint: Hint) -> Settings:
    """Return the settings with a hint's options, which win over those of the same name."""
    values: dict[str, Any] = {**asdict(settings.reading), "by": settings.by}
    for option, typed in hint.options:
        key = option.removeprefix("--").replace("-", "_")
        if key == "column":
            values["columns"] = {**values["columns"], **columns_from(typed)}
        elif key == "score_range":
            values[key] = read_score_range(typed)
        elif OPTIONS[key].multiple:
            key = "checks" if key == "check" else key
            values[key] = tuple(dict.fromkeys([*(values[key] or ()), typed]))
        else:
            values[key] = typed or True
    by = values.pop("by")
    return replace(settings, reading=Reading(**values), by=by)


def with_option(reading: Reading, key: str, written: str) -> Reading:
    """Return the reading with one field as it was typed: blank unsets it, and `;` parts a list.

    A score that is given one direction is taken off the list of the other.
    """
    unset = getattr(Reading(), key)
    changes: dict[str, Any] = {key: written or unset}
    if key == "score_range" and written:
        changes[key] = read_score_range(written)
    elif isinstance(unset, bool):
        changes[key] = bool(written)
    elif isinstance(unset, tuple):
        names = tuple(dict.fromkeys(filter(None, map(str.strip, written.split(";")))))
        directions = ("lower_is_better", "higher_is_better")
        for each in directions if key in directions else ():
            changes[each] = tuple(name for name in getattr(reading, each) if name not in names)
        changes[key] = names
    return replace(reading, **changes)


def as_settings(hint: Hint) -> str:
    """Return a hint as requal.toml has it.

    >>> print(as_settings(Hint((("--ignore", "a"), ("--ignore", "b"), ("--column", "id=No")))))
    under [reading], ignore = ["a", "b"] and under [columns], id = "No"
    """
    settings = with_hint(Settings({}), hint)
    reading = asdict(settings.reading)
    columns = reading.pop("columns")
    lines = {f"[reading], {key}": value for key, value in reading.items() if value}
    if settings.by:
        lines["[slices], by"] = settings.by
    for role, path in columns.items():
        lines["[columns], " + (f'"{role}"' if "." in role else role)] = path
    return " and ".join(
        f"under {key} = {json.dumps(value, ensure_ascii=False)}" for key, value in lines.items()
    )


class _Axes(msgspec.Struct):
    by: tuple[str, ...]


def _requirements(given: FilePath | Mapping[str, Any]) -> RequirementTables:
    if given in ("", {}):
        return RequirementTables()
    if isinstance(given, str | os.PathLike):
        return read_requirements(Path(given))
    try:
        tables = json.loads(json.dumps(given, default=os.fspath))
    except TypeError:
        raise BadInputError("requirements: give only values that a TOML file can hold") from None
    return checked_requirements(tables, Path("requirements"))


def flag(name: str) -> str:
    """Return an option's flag, from its keyword."""
    return "--" + name.replace("_", "-")


def flags_of(settings: Settings, *, for_one_run: bool = False) -> Iterator[str]:
    """Yield the words that give these settings again."""
    options = asdict(settings.reading)
    options |= {
        "column": tuple(map("=".join, options.pop("columns").items())),
        "check": options.pop("checks"),
        "score_range": ",".join(f"{end:.15g}" for end in options["score_range"] or ()),
        "by": settings.by,
        "items": settings.runs.get(ITEMS),
        "requirements": settings.requirements.tables and settings.requirements.path,
    }
    for name, given in options.items():
        for value in given if isinstance(given, tuple) else [given]:
            if value and not (for_one_run and name in FOR_TWO_RUNS):
                yield from [flag(name)] if value is True else [flag(name), str(value)]


def locations(name: str, given: Paths) -> list[str]:
    """Return one path or several as a list. Raise BadInputError for anything else."""
    paths: Any = given if isinstance(given, list | tuple) else [given]
    try:
        return [*map(os.fsdecode, paths)]
    except TypeError:
        raise BadInputError(f"{name}: save the rows, and give the path") from None


def study_among(
    runs: Sequence[RunLike], candidate: FilePath | None, options: Mapping[str, Any]
) -> Path | None:
    """Return the study that `[STUDY | OLD NEW...]` names, by default this one; None for runs."""
    first = runs[0] if runs else "."
    if len(runs) < 2 and isinstance(first, str | os.PathLike):
        folder = Path(first).parent if Path(first).name == STUDY_FILE else Path(first)
        if (folder / STUDY_FILE).exists():
            for name in filter(options.get, options):
                raise BadInputError(f"{folder}: a study takes {flag(name)} from its {STUDY_FILE}")
            return folder
    if runs and candidate:
        raise BadInputError("--candidate is for a study; name the two runs as OLD NEW")
    return None


def columns_from(pairs: Columns) -> dict[str, str]:
    """Return a path for each role. Raise BadInputError unless each is ROLE=PATH, given once."""
    if isinstance(pairs, Mapping):
        return dict(pairs)
    columns: dict[str, str] = {}
    for pair in texts(pairs):
        role, equals, path = map(str.strip, pair.partition("="))
        if not role or not equals:
            raise BadInputError(f'--column "{pair}": write ROLE=PATH, such as output=response.text')
        if columns.setdefault(role, path) != path:
            raise BadInputError(f"--column: {role} is given twice, as {columns[role]} and {path}")
    return columns


STUDY_FILES = (STUDY_FILE, LEDGER_FILE, NOTES_FILE, LABELS_FILE, LOCK_FILE, *GATE_FILES)


def guard_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse a path that cannot be written, or that is an input or a file of any study.

    Links are followed. An input need not exist yet.
    """
    target = Path(os.path.realpath(output))
    if {output.name.lower(), target.name.lower()} & set(STUDY_FILES):
        raise BadInputError(f"{output}: that name belongs to a study; write to another file")
    for path in inputs:
        is_linked = target.exists() and path.exists() and target.samefile(path)
        if is_linked or target == Path(os.path.realpath(path)):
            raise BadInputError(f"{output}: that is one of the inputs; write to another file")
    if os.path.lexists(target) and not target.is_file():
        raise BadInputError(f"{output}: not a regular file; name a file to write")
    if not target.parent.is_dir():
        raise BadInputError(f"{output}: the folder {output.parent} does not exist; make it first")
    if not all(os.access(path, os.W_OK) for path in (target.parent, target) if path.exists()):
        raise BadInputError(f"{output}: permission denied; write somewhere else")


class ReviewOptions(Frozen):
    labels: Path | None = None
    """None is requal.labels, in the study or else in the current folder."""
    prefer: bool | None = None
    """None, like a `seed` of None, goes on as the labels began."""
    seed: int | None = None
    slice: str | None = None
    reviewer: str | None = None

    @property
    def by(self) -> str:
        """Who is labelling: the name that was given, or else the login's."""
        try:
            return (self.reviewer or "").strip() or getpass.getuser()
        except (OSError, KeyError):  # a container's user may have no name
            return "reviewer"
