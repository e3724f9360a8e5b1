"""Whether two runs can be compared at all."""

import json
import math
from collections.abc import Iterator
from datetime import date

import polars as pl

from requal_tui import text
from requal_tui.comparison.item_table import labels_of
from requal_tui.config import ROW_ORDER, Reading
from requal_tui.doubts import Doubt, asks, blocks, resolved
from requal_tui.errors import Hint, RefusedError, typed
from requal_tui.frozen import Frozen, replace
from requal_tui.literals import parsed
from requal_tui.runs import MappingError, are_row_numbers, strings
from requal_tui.runs.frame import Run
from requal_tui.runs.privacy import some_ids
from requal_tui.runs.values.cells import identifiers

MOST_GAPS = 0.05
"""Where a larger share of the items differs between the runs, they are different suites."""


def check_pairing(old: Run, new: Run, reading: Reading) -> tuple[pl.Series, list[Doubt]]:
    """Return the few ids that are another item in each run, and the doubts about the rest.

    Raises MappingError if the runs share no item, and RefusedError if their validators differ.
    """
    olds, news = old.frame["id"], new.frame["id"]
    shared = news if olds.equals(news) else news.filter(news.is_in(olds.implode()))
    if shared.is_empty():
        shown = some_ids(olds), some_ids(news)
        raise MappingError(
            f"no item is in both runs: {old.source} has {shown[0]} and {new.source} has {shown[1]}",
            role="id",
            advice=typed(
                "Map the id with --column id=FIELD, or pass --unpaired",
                "Choose the id, or set “unpaired”",
            )
            + " if the items differ.",
            values=shown,
        )
    versions = _disagreements(old, new, "validator_version")
    if versions.height:
        raise versions_differ(old, versions["old"][0], f"{new.source} has", versions["new"][0])
    inputs, doubts = _other_inputs(old, new)
    keys, assertions = _other_grading(old, new)
    subjects = (
        ("inputs", inputs, reading.prompts_differ, "--prompts-differ"),
        ("answer keys", keys, reading.grading_differs, "--grading-differs"),
        ("assertions", assertions, reading.grading_differs, "--grading-differs"),
    )
    unexplained = []
    for subject, ids, by_design, option in subjects:
        if ids.len() and by_design:
            cause = f"The {subject} of {text.counted(ids.len(), 'item')} differ, by design."
            doubts.append(resolved("different_items", cause))
        elif ids.len():
            unexplained.append((subject, ids, option))
    different = pl.concat([olds.clear(), *(ids for _, ids, _ in unexplained)]).unique()
    if reading.columns.get("id") == ROW_ORDER:
        doubts += _order_doubts(old, new, different.len())
    total = shared.n_unique() if different.len() else 0
    few = different.len() < MOST_GAPS * total
    for subject, ids, option in unexplained:
        cause = f"the {subject} of {ids.len():,} of {total:,} items differ from the incumbent's"
        if few:
            cause += ", so those items are gaps"
            doubts.append(resolved("different_items", cause, at=new.source))
        else:
            remedy = typed(f"pair by --column id=FIELD, or pass {option} if that is by design")
            hint = Hint(((option, ""),), f"the {subject} differ by design")
            doubts.append(asks("different_items", cause, remedy, at=new.source, hints=[hint]))
    return different if few else olds.clear(), doubts


def _order_doubts(old: Run, new: Run, other_inputs: int) -> Iterator[Doubt]:
    """Yield the doubts about pairing rows by their order.

    Raises MappingError where that is plainly wrong.
    """
    if old.frame.height != new.frame.height or other_inputs:
        why = f"have {old.frame.height:,} and {new.frame.height:,} rows"
        if other_inputs:
            why = f"have other inputs or answer keys on {text.counted(other_inputs, 'row')}"
        raise MappingError(
            f"{old.source} and {new.source} {why}, so they cannot pair by order", role="id"
        )
    remedy = "give each row an id or its input"
    # A counter of the rows is the same in any two files.
    if not any(
        column.name in new.frame
        and column.equals(new.frame[column.name])
        and column.name not in old.result_fields
        and column.n_unique() > 1
        and not _is_counter(column)
        for column in old.frame[labels_of(old.frame)]
    ):
        cause = (
            "rows are paired by their order, and no field of the items shows that it is the same"
        )
        yield blocks("row_order", cause, remedy)
    for run in (old, new):
        if any(_is_sorted(run.frame[result].drop_nulls()) for result in run.results):
            cause = "its rows are paired by their order, but seem to be sorted by their result"
            yield blocks("row_order", cause, remedy, at=run.source)


def _is_counter(values: pl.Series) -> bool:
    return values.dtype == pl.String and are_row_numbers(values) and values.is_unique().all()


def _is_sorted(results: pl.Series) -> bool:
    """Return whether results are in an order that chance would give less than once in a hundred."""
    if not (results.is_sorted() or results.is_sorted(descending=True)):
        return False
    alike = sum(math.lgamma(n + 1) for n in results.unique_counts())
    return math.lgamma(len(results) + 1) - alike > math.log(200)


def repeat_doubts(run: Run, reading: Reading) -> Iterator[Doubt]:
    """Yield a question where rows with one id have different inputs or keys: those are never
    repeats. A tool's file is spared, since it may shuffle the choices."""
    frame = run.frame
    if not run.role_fields or "repeat" not in frame or reading.prompts_differ:
        return
    firsts = frame.filter(attempt=1) if "attempt" in frame else frame
    for role, plural in (("input", "inputs"), ("expected", "answer keys")):
        if role not in frame:
            continue
        said = firsts.select("id", pl.col(role).str.replace_all(r"\s+", "")).drop_nulls().unique()
        if count := said.filter(said["id"].is_duplicated())["id"].n_unique():
            cause = f"rows that share an id have different {plural} ({text.counted(count, 'id')})"
            remedy = "they are no repeats, so tell them apart " + typed(
                "with --column id=FIELD+FIELD", "by an id of two fields"
            )
            yield asks("repeats", cause, remedy, at=run.source)


def _other_inputs(old: Run, new: Run) -> tuple[pl.Series, list[Doubt]]:
    """Return the ids whose inputs differ, and a note if some differ only in their template.

    A harness's record of the item before its prompt template has the last word.
    """
    ids = _other(old, new, "input")
    if not _both_have(old, new, "untemplated"):
        return ids, []
    olds, news = (run.frame.select("id", "untemplated") for run in (old, new))
    alike = olds.join(news, on=olds.columns, how="semi")["id"]
    templated = ids.is_in(alike.implode())
    cause = f"Only the prompt's template differs, on {text.counted(int(templated.sum()), 'item')}."
    others = pl.concat([ids.filter(~templated), _other(old, new, "untemplated")]).unique()
    return others, [resolved("template", cause)] if templated.any() else []


def _other_grading(old: Run, new: Run) -> tuple[pl.Series, pl.Series]:
    """Return the ids with other answer keys, and those with other assertions.

    Assertions cover the key by its meaning, which stays the same when a harness shuffles the
    choices.
    """
    keys = _other(old, new, "expected")
    if not _both_have(old, new, "assertions"):
        return keys, keys.clear()
    olds, news = (run.frame.drop_nulls("assertions")["id"].implode() for run in (old, new))
    covered = keys.is_in(olds) & keys.is_in(news)
    return keys.filter(~covered), _other(old, new, "assertions")


def _both_have(old: Run, new: Run, record: str) -> bool:
    """Return whether one harness wrote this record in both runs. Another's is in other terms."""
    return old.format == new.format and record in old.frame and record in new.frame


def _other(old: Run, new: Run, column: str) -> pl.Series:
    """Return the ids whose values differ in more than how a file spells them."""
    found = _disagreements(old, new, column)
    if found.is_empty():
        return found["id"]
    olds, news = (_meaning(found[side], caseless=column == "expected") for side in ("old", "new"))
    return found["id"].filter(olds != news)


def _meaning(texts: pl.Series, *, caseless: bool) -> pl.Series:
    """Return the texts without the spacing, key order and spelling of numbers that files vary."""
    documents = texts.filter(texts.str.contains(r"^\s*[\[{]")).unique()
    if documents.len():
        texts = texts.replace(documents, strings([*map(_document_meaning, documents)]))
    texts = identifiers(texts).fill_null("").str.replace_all(r"\s+", "")
    return texts.str.to_lowercase() if caseless else texts


def _document_meaning(written: str) -> str:
    """Return JSON in one spelling.

    A list of one answer, or a chat of one question, is that text.
    """
    value = parsed(written)
    match value:
        case [str() as only] | [{"role": "user", "content": str() as only}]:
            return only
    try:
        return written if value is None else json.dumps(value, sort_keys=True, ensure_ascii=False)
    except TypeError:  # a Python literal that JSON has no spelling for
        return written


def sharing_inputs(old: Run, new: Run) -> Run:
    """Return `new` with `old`'s own texts in each column that is equal, so one copy is kept."""
    types = new.frame.schema
    texts = (c for c in old.frame if c.dtype == pl.String == types.get(c.name))
    shared = [column for column in texts if column.equals(new.frame[column.name])]
    return replace(new, frame=new.frame.with_columns(shared))


def check_versions(old: Run, new: Run) -> None:
    """Raise RefusedError if unpaired runs name different validator versions."""
    olds, news = (", ".join(validator_versions(run)) for run in (old, new))
    if olds and news and olds != news:
        raise versions_differ(old, olds, f"{new.source} has", news)


def validator_versions(run: Run) -> list[str]:
    """Return the versions that a run names, sorted."""
    return sorted(run.column("validator_version").drop_nulls().unique())


def unversioned(old: Run, new: Run) -> Iterator[Doubt]:
    """Yield a doubt if only one of two runs, whose own grades are used, names a version."""
    silent = [run.source for run in (old, new) if not validator_versions(run)]
    if len(silent) == 1:
        cause = "names no validator version, unlike the other run, so it may be graded differently"
        way = typed("pass --column validator_version=", "give “validator_version” no field")
        remedy = f"record it in both, or {way} if they were graded alike"
        yield blocks("validator_version", cause, remedy, at=silent[0])


def versions_differ(old: Run, old_version: str, other_has: str, new_version: str) -> RefusedError:
    """Return the error for two validator versions. `other_has` leads up to the second."""
    return RefusedError(
        f'validator versions differ: {old.source} has "{text.one_line(old_version, 120)}" and '
        f'{other_has} "{text.one_line(new_version, 120)}"; score both with the same one'
    )


def _disagreements(old: Run, new: Run, column: str) -> pl.DataFrame:
    """Return `id`, `old` and `new` for the items where both runs have a value, and they differ."""
    if column not in old.frame or column not in new.frame:
        return old.frame.select("id").clear()
    olds = old.frame.select("id", old=column)
    news = new.frame.select("id", new=column)
    if olds["id"].equals(news["id"]):
        both = olds.with_columns(news["new"])
    else:
        # An id may have several values, and then any of them will do.
        olds = olds.drop_nulls()
        others = news.join(olds, left_on=("id", "new"), right_on=("id", "old"), how="anti")
        both = olds.unique("id", keep="first", maintain_order=True)
        both = both.join(others, on="id", maintain_order="left")
    differing = both.filter(both["old"] != both["new"])
    return differing.unique("id", keep="first", maintain_order=True)


APART_DAYS = 30
LENGTH_RATIO = 3
LENGTH_DAYS = 5
"""Lengths that are closer than this never count as different."""


class Window(Frozen):
    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def __str__(self) -> str:
        return str(self.first) if self.days == 1 else f"{self.first} to {self.last}"


def window_of(run: Run) -> Window | None:
    """Return the first and last day of a run's requests; None if it has no timestamps."""
    if not run.column("timestamp").count():
        return None
    days = run.frame["timestamp"].dt.date().drop_nulls().unique().sort()
    return Window(days[0], days[-1])


def window_doubts(incumbent: Run, candidate: Run, *, paired: bool) -> Iterator[Doubt]:
    """Yield a doubt if the runs are of such different times that the traffic may have changed."""
    old, new = window_of(incumbent), window_of(candidate)
    if old is None or new is None:
        return
    findings = []
    apart = (max(old.first, new.first) - min(old.last, new.last)).days
    if apart > APART_DAYS:
        findings.append(f"are {apart:,} days apart")
    shorter, longer = sorted((old.days, new.days))
    if longer >= LENGTH_RATIO * shorter and longer - shorter >= LENGTH_DAYS:
        findings.append(f"last {text.counted(old.days, 'day')} and {text.counted(new.days, 'day')}")
    if not findings:
        return
    apart_by = f"runs' windows {' and '.join(findings)} (incumbent {old}, candidate {new})"
    if paired:  # the items are the same, whenever they were run
        yield resolved("windows", f"The {apart_by}, which may bear on latency and errors.")
    else:
        cause = f"the {apart_by}, so a difference may come from the traffic and not from the model"
        yield blocks("windows", cause, "sample both models over the same days")
