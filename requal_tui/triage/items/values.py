"""What sets each item of a branch apart from the others, in a few words."""

import re
from itertools import takewhile

import polars as pl

from requal_tui.requirements.json_values import ABSENT
from requal_tui.triage.diff.structure import changed_fields
from requal_tui.triage.failures.reasons import first_faults
from requal_tui.triage.items.details import shown_value, turns_of
from requal_tui.triage.items.tree import Branch, BranchKind, first_answers

_FIRST = 12
"""These items decide what a branch's rows show, so that it is the same all the way down."""
_VARIED = 3
"""So many different texts among those are as good as any more."""
_LONGEST_VALUE = 80
_SEEN, _LONGEST = 16, 400
"""Characters of a text that a narrow row shows, and that are read."""


def own_values(branch: Branch, start: int, stop: int) -> dict[int, str]:
    """Return, by item, for a stretch of the branch, the first of its texts that varies.

    The words that the items all begin with are left out.
    """
    first = branch.listing.items[:_FIRST]
    items = pl.concat([first, branch.listing.items[start:stop]])
    telling = []
    for column in _texts(branch, items):
        texts = {
            item: " ".join(words[:_LONGEST].split()) for item, words in column.items() if words
        }
        known = {texts[item] for item in first if item in texts}
        opening = _shared_words(known) if len(known) > 1 else ""
        variety = min(len({words.removeprefix(opening)[:_SEEN] for words in known}), _VARIED)
        if variety > 1 or first.len() == 1:
            telling.append((variety, {item: texts[item].removeprefix(opening) for item in texts}))
    telling.sort(key=lambda column: -column[0])
    return {item: next((each[item] for _, each in telling if item in each), "") for item in items}


def _shared_words(texts: set[str]) -> str:
    """Return the words that all the texts begin with, but never the last word of any."""
    places = zip(*(words.split()[:-1] for words in texts), strict=False)
    return "".join(f"{place[0]} " for place in takewhile(lambda at: len(set(at)) == 1, places))


def _texts(branch: Branch, items: pl.Series) -> list[dict[int, str | None]]:
    """Return the texts that could stand for an item, the most telling first."""
    sheet = branch.listing.sheet
    comparison = sheet.comparison
    values, endings, outputs, inputs = (dict[int, str | None]() for _ in range(4))
    for item, *answers in first_answers(sheet, items).rows():
        outputs[item] = answers[2] or answers[3] or answers[0] or answers[1]
        turns = turns_of(comparison.baseline.items.row(item, named=True).get("input"))
        inputs[item] = turns[-1].text if turns else None
        if branch.kind is BranchKind.FIELD:
            values[item] = shown_value(changed_fields(*answers).get(branch.name, ABSENT))
    for side in (comparison.new, comparison.old) if branch.is_of_cell and sheet.is_scored else ():
        unexplained = items.filter(~items.is_in([*endings]))
        for item, why in first_faults(comparison, side, sheet.requirement, unexplained).items():
            output = side.run.column("output")[why.row]
            at_fault = output[slice(*why.span)].strip('" \n') if output and why.span else ""
            values[item] = at_fault if len(at_fault) <= _LONGEST_VALUE else None
            # A reason names the place first, and ends with what was there.
            endings[item] = re.sub(r"^([\w.\[\]]+: )+", "", why.words)
    # With no id beside it, a row is better known by its input than by its output.
    return [values, endings, *((outputs, inputs) if sheet.has_own_ids else (inputs, outputs))]
