"""The files of one run as a single frame, with the same roles and scale for all.

A run whose files list only the items that passed, or only those that failed, is `completed` later.
"""

import os
import re
from functools import reduce
from operator import attrgetter, or_
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, asks, merged, resolved
from requal_tui.errors import BadInputError, option_name, typed
from requal_tui.frozen import replace
from requal_tui.grouping import grouped
from requal_tui.runs import limits
from requal_tui.runs.containers.formats import Bundle
from requal_tui.runs.containers.source import Source
from requal_tui.runs.files.locations import split_location
from requal_tui.runs.files.selection import Files
from requal_tui.runs.frame import FIELD, Listing, Run, in_order
from requal_tui.runs.privacy import are_labels, some_ids
from requal_tui.runs.roles.build import build
from requal_tui.runs.roles.hints import MappingError
from requal_tui.runs.roles.plausibility import check_scale, kind_doubts
from requal_tui.runs.roles.settle import Precedent, settle
from requal_tui.runs.sources import MORE_PAGES
from requal_tui.runs.spellings import bare, name_key
from requal_tui.runs.table import Layout, Records, concat
from requal_tui.runs.values.cells import DIGEST_OF

FILE = FIELD + "file"
COUNTERS = ("repeat", "attempt")
KEY = "^(id|repeat|attempt)$"
"""Selects the columns that tell a run's rows apart."""
RERUN = (
    r"(?i)(?<![a-z])(run|rerun|rep|repeat|seed|trial|epoch|try|retry|attempt)[-_ ]?\d+"
    r"|[-_ ]+(copy|backup|bak)\b| ?\(\d+\)$"
)
"""The part of a file's name which says that it is the same items over again."""
WHOLE_SET = "whole_set"
UNNAMED = "(unnamed) "
JOINED = (
    "header",
    "declared_lower",
    "model_graded",
    "mapped",
    "starts",
    "timed_by_requal",
    "rescaled",
)
"""The attributes that a run has from any of its files."""


def run_of(files: Files, location: str, reading: Reading, incumbent: Run | None) -> Run:
    """Return the one run that these files hold, read like the incumbent if there is one."""
    like = Precedent(incumbent, unpaired=reading.unpaired)
    layouts, doubts = _settle_together(files, reading, like)
    runs = [build(file, layouts[_kind(file)], reading, like) for file in files.values()]
    # A file whose grades are all 1 is on the scale that the other files' grades are on.
    scaled = _joined(runs, "rescaled")
    if scaled - like.rescaled and runs[1:]:
        like.rescaled |= scaled
        runs = [build(file, layouts[_kind(file)], reading, like) for file in files.values()]
    by_result: dict[str, Run] = {}
    for run in sorted(runs, key=lambda run: -run.frame.height):
        check_scale(run, scaled - {"score"}, "the run's other files")
        if run.role_fields and "score" in run.frame:
            by_result.setdefault(bare(run.origins["score"]), run)
    leaders = list(by_result.values())
    for run in leaders[1:]:
        found = kind_doubts("score", leaders[0], run, "the run's other files")
        doubts += [doubt.at(run.source) for doubt in found]
    resultless = [r for r in runs if not r.results and {"output", "error"}.isdisjoint(r.origins)]
    if 0 < len(resultless) < len(runs):
        raise BadInputError(
            f"{resultless[0].source}: has no outputs or results, unlike the files beside it; "
            "move it, or name the run's files with a glob"
        )
    run = combine(files, runs, location, repeats=reading.repeats)
    listings = [_listing(*pair, incumbent) for pair in zip(files.values(), runs, strict=True)]
    return _with_listing(run, listings, reading).with_doubts(*doubts)


def _kind(file: Records) -> object:
    """Return what is equal for files that can share a layout."""
    return file.tool, frozenset(file.table.columns), *file.declared.items()


def _settle_together(
    files: Files, reading: Reading, like: Precedent
) -> tuple[dict[object, Layout], list[Doubt]]:
    """Return the layout of each `_kind` of file, and the doubts about them.

    Files with the same fields are settled as one table, and smaller groups follow the largest.
    """
    wholes, layouts, doubts = {}, {}, []
    for kind, (first, *others) in grouped(files.values(), _kind).items():
        wholes[kind] = first
        if others and not first.tool:
            table = concat(file.table for file in (first, *others))
            wholes[kind] = Records(replace(table, name=first.table.name))
    for kind, whole in sorted(wholes.items(), key=lambda pair: -len(pair[1].table)):
        layouts[kind], found = settle(whole, reading, like)
        doubts += [doubt.at(whole.table.name) for doubt in found]
        like.extend(layouts[kind])
        like.names.update(map(name_key, whole.table.columns))
    for kind, whole in wholes.items():
        # A smaller group may be the first to show that a field has a role.
        if any(r not in layouts[kind] and n in whole.table for r, n in like.fields.items()):
            layouts[kind] = settle(whole, reading, like)[0]
    return layouts, doubts


def _joined(runs: list[Run], attribute: str) -> Any:
    """Return the union of the runs' sets or mappings. Of two values for a key, the later stays."""
    return reduce(or_, map(attrgetter(attribute), runs))


def combine(
    files: Files, runs: list[Run], location: str, *, repeats: bool = False, items: bool = False
) -> Run:
    """Return the files' runs as one. Raises BadInputError if (id, repeat, attempt) recurs."""
    doubts = [doubt for run in runs for doubt in run.doubts]
    doubts += [doubt for source in files for doubt in source.doubts]
    # Every page of an export but the last says that more follow.
    if sum(doubt.cause == MORE_PAGES for doubt in doubts) < len(runs):
        doubts = [doubt for doubt in doubts if doubt.cause != MORE_PAGES]
    origins, result_fields = _joined(runs[::-1], "origins"), _joined(runs, "result_fields")
    frame = _stacked([run.frame for run in runs])
    frame = frame.with_columns(from_one(frame[name]) for name in COUNTERS if name in frame)
    if (names := _file_names(files)) is not None:
        if FILE not in frame:
            frame = frame.with_columns(names.alias(FILE))
            if any(0 < run.column("error").count() == len(run.frame) for run in runs):
                result_fields |= {FILE}  # the failed requests have a file to themselves
        if (tasks := _tasks(frame, names, location)) is not None:
            frame = frame.with_columns(id=tasks + "/" + frame["id"])
            origins["id"] = f"the file's name + {origins['id']}"
            doubts.append(resolved("tasks", "ids repeat across its files, so each is its own task"))
    keys = frame.select(KEY)
    if keys.n_unique() < frame.height:
        if not repeats:
            raise _duplicate(keys, files, origins["id"], items=items)
        frame = frame.with_columns(repeat=pl.int_range(1, pl.len() + 1).over("^(id|attempt)$"))
        origins["repeat"] = "the order of rows with the same id"
    return replace(
        runs[0],
        frame=in_order(frame.to_dict()),
        source=str(location),
        doubts=merged(doubts),
        origins=origins,
        result_fields=result_fields,
        role_fields=_joined(runs[::-1], "role_fields"),
        **{name: _joined(runs, name) for name in JOINED},
    )


def from_one(counter: pl.Series, *, from_zero: bool = False) -> pl.Series:
    """Return attempts or repeats from 1: all are raised by 1 if there is a 0; a blank is 1."""
    return (counter + int(from_zero or 0 in counter)).fill_null(1)


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Return the frames as one. A field that is a list of tags in any of them is so in all."""
    tags = {column.name for frame in frames for column in frame if column.dtype == pl.List}
    alike = (
        frame.with_columns(
            pl.when(pl.col(name).is_not_null()).then(pl.concat_list(name))
            for name in tags.intersection(frame.columns)
        )
        for frame in frames
    )
    return pl.concat(alike, how="diagonal")


def _file_names(files: Files) -> pl.Series | None:
    """Return each row's task or file's stem, with its folders if need be; None for one file."""
    rows: list[tuple[Source, str | None, int]] = []
    for source, file in files.items():
        if isinstance(source, Bundle):
            members = list(source.records)
            rows += [(members[number - 1], None, 1) for number in file.table.numbers]
        else:
            rows.append((source, file.task, len(file.table)))
    if len(files) == 1 and len(file.table.files) < 2:
        return None
    sources, tasks, counts = zip(*rows, strict=True)
    stems = [source.plain_name.stem for source in sources]
    if len(set(stems)) < len(stems):
        paths = [source.stem_path for source in sources]
        top = os.path.commonpath([path.parent for path in paths])
        stems = [path.relative_to(top).as_posix() for path in paths]
    names = [task or stem for task, stem in zip(tasks, stems, strict=True)]
    return pl.Series(names).repeat_by(pl.Series(counts)).explode()


def _tasks(frame: pl.DataFrame, files: pl.Series, location: str) -> pl.Series | None:
    """Return each row's task, if ids need one. Files that hold the same items again are not
    tasks: counting their rows as new items would narrow every interval."""
    tasks = files.replace({name: re.sub(RERUN, "", name).strip("-_ /") for name in files.unique()})
    shared = (
        frame.select(KEY, task=tasks, input="input" if "input" in frame else None)
        .group_by(KEY)
        .agg(pl.col("task", "input").drop_nulls().n_unique())
        .filter(pl.col("task") > 1)
    )
    if (shared["input"] == 1).all():
        return None
    # `old/old_math` and `old_*` are both `math`, so that they pair with the other run's.
    spelled = re.split(r"[*?]|\.[a-z.]+$", Path(split_location(location)[0]).name)
    words = "|".join(re.escape(word) for part in spelled if (word := part.strip("-_. ")))
    ends = rf"^({words})[-_. ]+|[-_. ]+({words})$"
    short = {name: rest for name in tasks.unique() if (rest := re.sub(ends, "", name)) != name}
    return tasks.replace(short) if len(set(short.values())) == tasks.n_unique() else tasks


def _duplicate(keys: pl.DataFrame, files: Files, origin: str, *, items: bool) -> BadInputError:
    """Return the error for the first row that repeats another's key, with the places of both."""

    def place(row: int) -> str:
        for file in files.values():
            if row < len(file.table):
                break
            row -= len(file.table)
        return file.table.place(row)

    rows = keys.to_struct()
    second = (~rows.is_first_distinct()).arg_true()[:1]
    first = (rows == rows[second]).arg_true()[0]
    here, earlier, repeated = place(second[0]), place(first), keys["id"][second]
    role = "input" if DIGEST_OF in origin else "id"
    value = some_ids(repeated) if role == "id" and are_labels(repeated) else ""
    problem = f"{here}: {role} {value}".rstrip() + " repeats"
    if earlier != here:
        problem += f" (first at {earlier})"
    if items:
        return BadInputError(f"{problem}; an items file has one row for each id", values=[value])
    way = typed("pass --repeats", "set “repeats”")
    advice = f"Add an attempt column for retries, or {way} if the rows are re-runs"
    return MappingError(problem, role="id", advice=advice, values=[value])


def _listing(file: Records, run: Run, like: Run | None) -> Listing | None:
    """Return what is known of the other items, if a file lists only passes or only failures.

    It is not enough that every row fails, since so does every row of a run that broke down.
    """
    listing = file.table.listing
    if "score" not in run.frame or (listing and not listing.others_pass):
        return listing
    is_named = re.search(r"(?i)(?<![a-z])failures(?![a-z])[^/\\]*$", run.source.partition("::")[0])
    if listing is None and is_named and (like is None or like.listing):
        listing = Listing(others_pass=True)
    return listing if run.frame["score"].eq_missing(0).all() else None


def _with_listing(run: Run, listings: list[Listing | None], reading: Reading) -> Run:
    """Mark a run that lists one outcome only. It asks for the whole set until it is `completed`."""
    known = list(filter(None, listings))
    if not known:
        return run
    others_pass = known[0].others_pass
    listed = f"only the items that {'failed' if others_pass else 'passed'}"
    if sum(each.others_pass == others_pass for each in known) < len(listings):
        doubt = asks(WHOLE_SET, f"some of its files list {listed}", "compare those apart")
    elif reading.where:  # the rows that it dropped would get the opposite result
        doubt = asks(WHOLE_SET, f"lists {listed}", f"leave {option_name('--where')} out")
    else:
        way = typed("with --items FILE", "as “items”")
        doubt = asks(WHOLE_SET, f"lists {listed}", f"give all of the items, and no others, {way}")
        totals: list[Any] = [each.total for each in known]
        run = replace(run, listing=Listing(others_pass, None if None in totals else sum(totals)))
    return run.with_doubts(doubt)


def completed(run: Run, listed: Run | None, incumbent: Run | None = None) -> Run:
    """Return the run with a row for each item that it leaves out, if the whole set is known."""
    listing, frame = run.listing, run.frame
    if listing is None or "repeat" in frame or "attempt" in frame:
        return run
    own = frame["id"]
    if listed:
        ids = listed.frame["id"]
    elif listing.total is None or not len(own) <= listing.total <= limits.MAX_UNNAMED_ITEMS:
        return run
    elif incumbent is None:
        numbers = pl.int_range(listing.total - len(own), eager=True) + 1
        ids = pl.concat([own, UNNAMED + numbers.cast(pl.String)])
    else:
        # The incumbent had one result on all its unnamed items, so any of them pairs alike.
        ids = incumbent.frame["id"].unique(maintain_order=True)
        unnamed, new = ids.filter(ids.str.starts_with(UNNAMED)), _missing(own, ids)
        if 0 < len(new) <= len(unnamed):
            renamed = own.replace(new, unnamed[: len(new)])
            frame = frame.with_columns(own.alias(FIELD + "listed_id"), renamed)
    if listing.total not in (None, len(ids)) or len(_missing(frame["id"], ids)):
        return run
    others = pl.DataFrame({"id": _missing(ids, frame["id"]), "score": float(listing.others_pass)})
    # What is recorded for one outcome only describes neither the items nor the run.
    fields = [column for column in frame.columns if column.startswith(FIELD)]
    kept = ["id", "score", "input", "expected", "output", "error", "transcript", "reason", "model"]
    frame = frame.select(column for column in frame.columns if column in kept + fields)
    cause = f"the items that it does not list {'passed' if listing.others_pass else 'failed'}"
    return replace(
        run,
        frame=pl.concat([frame, others], how="diagonal"),
        origins={role: path for role, path in run.origins.items() if role in frame},
        doubts=(*(d for d in run.doubts if d.kind != WHOLE_SET), resolved(WHOLE_SET, cause)),
        result_fields=frozenset(fields),
    )


def _missing(ids: pl.Series, among: pl.Series) -> pl.Series:
    """Return the ids that are not `among` the others."""
    return ids.filter(~ids.is_in(among.implode()))
