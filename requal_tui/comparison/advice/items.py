"""Finding what tells a run's items apart, and what splits one file into several runs."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from requal_tui import text
from requal_tui.comparison.advice.sheets import FieldSheet, HintStep, Sheets, shared_names
from requal_tui.comparison.fields.grades import FEW, says
from requal_tui.config import ROW_ORDER
from requal_tui.errors import Hint, together
from requal_tui.frozen import replace
from requal_tui.runs import are_row_numbers, numbers_in
from requal_tui.runs.roles.hints import column_hint
from requal_tui.runs.spellings import (
    METRIC,
    METRIC_VALUE,
    looks_like_result,
    roles_named,
)

MOST_PARTS = 5
SURE, LIKELY = 0.9, 0.5
"""The shares of a field's values that both runs must have, for it to be taken or to be offered."""
_RERUN = r"(run|seed|trial|sample|iter|rep|round|epoch)"
_METRIC = r"^name$|\b(metric|key|scorer|evaluator|criteri\w+|check|dimension|aspect)( name)?$"
_VALUE = r"(value|score|result|grade|rating)$"
REPEATS = Hint((("--repeats", ""),), "rows with one id are re-runs of one item")


def id_steps(sheets: Sheets) -> Iterator[HintStep]:
    """Yield the ways to tell the items apart, the likeliest first."""
    names = shared_names(sheets)
    key = sheets[0].key
    has_key = key in names
    is_repeated = has_key and any(sheet[key].is_duplicated().any() for sheet in sheets)
    is_shared = has_key and _overlap(sheets, key) >= LIKELY
    yield from _by_metric(sheets, names)
    yield from _by_text(sheets, names, key if is_repeated else "")
    if is_repeated:
        yield from _by_more_fields(sheets, names, key)
    elif not has_key:
        for name in _item_keys(sheets[0])[:1]:
            if name in names and _is_id(name):
                for step in _by_more_fields(sheets, names, name):
                    yield HintStep(together(column_hint("id", name), step.hint))
    is_reordered = is_shared and not sheets[0][key].equals(sheets[-1][key])
    if len(sheets[0]) == len(sheets[-1]) and not is_reordered:
        yield HintStep(
            column_hint("id", ROW_ORDER, "both files have the same items in the same order")
        )
    if sheets[1:] and has_key and not is_shared:
        yield HintStep(Hint((("--unpaired", ""),), "the runs really have different items"))


def _overlap(sheets: Sheets, *names: str) -> float:
    """Return the share of these fields' values, in the run with fewer, that both runs have."""
    old, new = (sheet.rows(*names).unique() for sheet in (sheets[0], sheets[-1]))
    return old.join(new, on=old.columns).height / max(1, min(old.height, new.height))


def _is_id(name: str) -> bool:
    return says(name, r"\bid$")


def _is_text(values: pl.Series) -> bool:
    return not numbers_in(values.head(100)).count()


def _may_be_id(sheet: FieldSheet, name: str) -> bool:
    values = sheet[name].head(100)
    is_measured = (values.cast(float, strict=False) % 1 > 0).any()
    is_answer = roles_named(name) - {"id", "input", "expected", "cluster"}
    return not (is_measured or is_answer or name == sheet.roles.get("output"))


def _by_text(sheets: Sheets, names: Sequence[str], repeated: str) -> Iterator[HintStep]:
    """Yield the unique fields that have the same values in both runs.

    `repeated` is an id that recurs, or "".
    """
    first, asked = sheets[0], sheets[0].roles.get("input", "")
    fit = [name for name in names if _may_be_id(first, name)]
    if not sheets[1:]:  # nothing shows which fields are the same in the other run
        fit = [name for name in fit if not looks_like_result(name)]
        fit = [n for n in fit if n == asked or not first[n].str.contains(r"^[\[{]").all()]
    keys = [[name] for name in fit if name != first.key]
    if asked in fit and repeated not in ("", asked):
        keys.append([repeated, asked])

    def order(key: list[str]) -> tuple[bool, bool, bool, float]:
        values = first[key[-1]]
        size = float(values.str.len_bytes().sum())
        return are_row_numbers(values), not _is_id(key[-1]), asked not in key, size

    unique = [key for key in keys if all(sheet.is_unique(*key) for sheet in sheets)]
    for key in sorted(unique, key=order)[:20]:
        overlap, path = _overlap(sheets, *key), "+".join(key)
        if overlap < LIKELY:
            continue
        hint = column_hint("id", path)
        if key == [asked]:
            hint = together(hint, column_hint("input", path))
        values = first[key[-1]]
        is_text = _is_text(values)
        # Rows that share an id may be one item run twice, unless their text shows otherwise.
        is_distinct = not repeated or asked in key or values.str.contains(" ").all()
        if not is_distinct:
            yield HintStep(together(hint, column_hint("cluster", repeated)))
        elif is_text and not sheets[1:]:
            yield HintStep(hint)
        elif is_text and overlap >= SURE:
            settles = f"Items are paired by {path}, which is unique and the same in both runs."
            yield HintStep(hint, settles)
        else:
            yield HintStep(replace(hint, when=f"{path} names the item in both runs"))


def _splitting(sheets: Sheets, names: Sequence[str], key: str) -> list[str]:
    """Return the fields of few values under each of which `key` is unique."""
    few = [name for name in names if name != key and 1 < sheets[0].count(name) <= FEW]
    return [name for name in few if all(sheet.is_unique(key, name) for sheet in sheets)]


def _item_keys(sheet: FieldSheet) -> list[str]:
    """Return the field that names the item in each row, or those that might."""
    key = sheet.key
    if key in sheet.columns and not (sheet.is_unique(key) or _is_metric(key)):
        return [key]
    many = [name for name in sheet.columns if 2 < sheet.count(name) <= len(sheet) / 2]
    fit = [name for name in many if _may_be_id(sheet, name)]
    return sorted(fit, key=sheet.count, reverse=True)[:3]


def _is_metric(name: str) -> bool:
    return says(name, _METRIC)


def _by_metric(sheets: Sheets, names: Sequence[str]) -> Iterator[HintStep]:
    """Yield the way to read a file with a row for each item and metric, where one field names the
    metric and another holds its value.
    """
    first = sheets[0]
    values = [name for name in names if re.search(_VALUE, name.lower())]
    for key in _item_keys(first) if values else ():
        output = first.roles.get("output", "")
        has_one_output = output in names and first.count(key, output) == first.count(key)
        for metric in _splitting(sheets, names, key) if key in names else ():
            is_text = _is_text(first[metric])
            if metric not in values and is_text and (_is_metric(metric) or has_one_output):
                roles = {"id": key, METRIC: metric, METRIC_VALUE: values[0]}
                yield HintStep(together(*(column_hint(*role) for role in roles.items())))
                return


def _by_more_fields(sheets: Sheets, names: Sequence[str], key: str) -> Iterator[HintStep]:
    """Yield the ways to tell apart the rows that share `key`: as re-runs, or as other items."""
    first = sheets[0]
    fit = [name for name in names if _may_be_id(first, name) and not looks_like_result(name)]
    reruns = [name for name in fit if re.match(_RERUN, name.rpartition(".")[2].lower())]
    for name in _splitting(sheets, reruns, key)[:2]:
        yield HintStep(column_hint("repeat", name, f"each {name} is a re-run of the same item"))
    # Where few rows share an id, even an answer key may be all that tells them apart.
    is_rare = first.count(key) >= LIKELY * len(first) + 1
    if is_rare:
        fit = [n for n in names if sheets[1:] or n in fit or n == first.roles.get("expected")]
    fit = [name for name in fit if name not in reruns and not first[name].has_nulls()]
    keys = [key]
    while len(keys) < MOST_PARTS and (part := _next_part(sheets, fit, keys)):
        keys.append(part)
    whole = column_hint("id", "+".join(keys), f"each {text.listed(keys[1:])} makes another item")
    if keys[1:] and all(sheet.is_unique(*keys) for sheet in sheets):
        yield HintStep(together(whole, column_hint("cluster", key)))
    elif keys[1:] and (is_rare or first.count(*keys) >= SURE * len(first)):
        yield HintStep(together(whole, REPEATS))
    sizes = first[key].unique_counts()
    if key == first.key or len(first) >= SURE * len(sizes) * sizes.sort()[-1]:
        yield HintStep(REPEATS)  # a field that is only guessed to be the id must be re-run evenly


def _next_part(sheets: Sheets, names: Sequence[str], keys: list[str]) -> str | None:
    """Return the field that splits `keys` further, on which the runs agree best."""
    first, merits = sheets[0], {}
    count = first.count(*keys)
    for name in names:
        finer = first.count(*keys, name)
        if finer > count and sheets[1:]:
            overlap = _overlap(sheets, *keys, name)
            if overlap >= (LIKELY if finer == len(first) else SURE):
                merits[name] = overlap, finer
        elif finer > count:
            # In one run any grade tells re-runs apart, but a design gives each item all its values.
            values = first.count(name)
            is_design = finer >= SURE * count * values or (_is_id(name) and values < len(first))
            if is_design or (values <= FEW and not keys[1:]):
                merits[name] = is_design, finer
    return max(merits, key=merits.__getitem__, default=None)


def variant_steps(sheet: FieldSheet, wanted: Sequence[str]) -> Iterator[HintStep]:
    """Yield the fields that hold all the `wanted` names, or that split a file into runs over the
    same items."""
    if wanted:
        found = [name for name in sheet.columns if set(wanted) <= set(sheet[name].unique())]
    else:
        found = []
        for key in _item_keys(sheet):
            items = sheet.count(key)
            found += [
                name
                for name in _splitting([sheet], [*sheet.columns], key)
                if name not in found and len(sheet) >= SURE * items * sheet.count(name)
            ]
        found = [n for n in found if not (_is_metric(n) or roles_named(n) - {"model"})]
    for name in found:
        is_sure = not found[1:] and (wanted or not re.fullmatch(_RERUN, name.lower()))
        settles = f"The runs are the values of {name}, which splits the file." if is_sure else ""
        yield HintStep(column_hint("model", name), settles)
