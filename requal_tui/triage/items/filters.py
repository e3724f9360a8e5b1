"""A typed filter: its terms, and what each means as a test of many items at once."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import eq, ge, gt, le, lt

import polars as pl

from requal_tui import text
from requal_tui.comparison import (
    ERRORS,
    LATENCY,
    NO_VALUE,
    OUTPUT_TOKENS,
    OVERALL,
    REFUSALS,
    RESULT,
    RETRIES,
    TIMEOUTS,
    Outcomes,
)
from requal_tui.errors import BadInputError, suggest
from requal_tui.frozen import Frozen
from requal_tui.progress import Progress, silent
from requal_tui.runs.frame import FIELD, find_column
from requal_tui.runs.matching import Pattern
from requal_tui.runs.steps import COUNTS
from requal_tui.triage.failures.reasons import faults
from requal_tui.triage.items.sheet import Sheet, SheetCell
from requal_tui.triage.notes import Notebook
from requal_tui.triage.requests import TEXTS, fails, mask_of, reason_column, requests_for

LONGEST = 1_000
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_TERM = re.compile(
    rf"(?P<negated>-(?=\S))?(?:(?P<key>{_QUOTED}|[^\s:\"/]+):)?"
    rf"(?:(?P<quoted>{_QUOTED})(?!\S)|/(?P<pattern>(?:[^/\\]|\\.)+)/(?P<flag>i?)(?!\S)|(?P<word>\S*))"
)


class Term(Frozen):
    value: str
    key: str | None = None
    negated: bool = False
    quoted: bool = False
    pattern: Pattern | None = None


def parse_query(query: str) -> tuple[Term, ...]:
    """Return the terms of a filter. Raises BadInputError where one is unfinished.

    >>> [(t.negated, t.key, t.value) for t in parse_query('-tag:"bad label" total')]
    [(True, 'tag', 'bad label'), (False, None, 'total')]
    """
    if len(query) > LONGEST:
        raise BadInputError(f"a filter has at most {LONGEST:,} characters; shorten it")
    query = query.encode(errors="replace").decode()
    return tuple(_term(match) for match in _TERM.finditer(query) if match[0])


def _term(match: re.Match[str]) -> Term:
    key, negated = match["key"] and _unquoted(match["key"]), bool(match["negated"])
    if source := match["pattern"]:
        return Term(source, key, negated, pattern=Pattern(source, ignore_case=bool(match["flag"])))
    if match["quoted"]:
        return Term(_unquoted(match["quoted"]), key, negated, quoted=True)
    word, whole = match["word"], text.one_line(match[0], 40)
    if not word:
        raise BadInputError(f'{whole} needs a value after the colon; as text, write "{whole}"')
    if word.startswith('"'):
        raise BadInputError(f"{whole}: close the quotation mark, and put a space after it")
    if word.startswith("/"):
        raise BadInputError(f'{whole}: write a pattern as /PATTERN/ or /PATTERN/i, text as "TEXT"')
    return Term(word, key, negated)


def _unquoted(word: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", word[1:-1]) if word.startswith('"') else word


_LABELS = ("id", "input", "expected")
_STATES = {
    "error": ERRORS,
    "refused": REFUSALS,
    "retried": RETRIES,
    "timeout": TIMEOUTS,
}
_AMOUNTS = {"latency": LATENCY, "tokens": OUTPUT_TOKENS}
_KEYS = ("old", "new", "output", "error", "reason", "fails", "cell", "tag", "is", "gap", "score")
_OPERATORS = {"<": lt, "<=": le, "=": eq, ">=": ge, ">": gt}


def filtered(
    sheet: Sheet,
    items: pl.Series,
    terms: Sequence[Term],
    notebook: Notebook,
    *,
    progress: Progress = silent,
) -> pl.Series:
    """Return those of `items` that meet every term, in the order given.

    Raises BadInputError for a term that means nothing here.
    """
    for term in terms:
        found = pl.concat([items.clear(), *_Test(sheet, items, term, notebook, progress).met()])
        items = items.filter(mask_of(sheet.comparison, found)[items] != term.negated)
    return items


class _Test(Frozen):
    """One term, tried on some items. `met` may yield an item twice, or one outside `items`."""

    sheet: Sheet
    items: pl.Series
    term: Term
    notebook: Notebook
    progress: Progress

    def met(self) -> Iterator[pl.Series]:
        sheet, comparison = self.sheet, self.sheet.comparison
        old, new = comparison.sides
        graded = {*map(reason_column, (OVERALL, *old.run.checks, *new.run.checks))}
        match key := (self.term.key or "").lower():
            case "":
                yield from self._in_labels(_LABELS)
                steps = ["transcript"] if comparison.of_agents else []
                yield from self._in_runs([*TEXTS, *graded, *steps], old, new)
            case "id" | "input" | "expected":
                yield from self._in_labels([key])
            case "old" | "new":
                yield from self._in_runs(TEXTS, old if key == "old" else new)
            case "output" | "error" | "transcript":
                yield from self._in_runs(TEXTS if key == "output" else [key], old, new)
            case "reason":
                yield from self._in_runs(graded, new)
                requests = requests_for(new, self.items)
                found = faults(comparison, new, sheet.requirement, requests, self.progress)
                said = [(why.item, each) for why in found for each in (why.words, why.signature)]
                rows = pl.DataFrame(said, {"item": pl.UInt32, "said": str}, orient="row")
                yield self._matching(*rows)
            case "tag":
                yield self._matching(*self.notebook.item_tags(comparison))
            case "fails" | "requirement":
                name = self._one_of(comparison.baseline.rubric.names, "requirement")
                yield new.per_item.filter(fails(name))["item"]
            case "cell":
                yield sheet.items_in(SheetCell(self._one_of(sheet.counts, "cell")))
            case "gap":
                yield comparison.gap_items[self._one_of(comparison.gap_items, "gap")].arg_true()
            case "is":
                yield self._in_state()
            case "score":
                yield self._compared(new.values(RESULT + sheet.requirement)).arg_true()
            case _ if key in (*_AMOUNTS, "cost", *COUNTS) and new.records(_AMOUNTS.get(key, key)):
                yield self._compared(new.values(_AMOUNTS.get(key, key))).arg_true()
            case _:
                yield self._in_field(self.term.key or "")

    def _matching(self, items: pl.Series, texts: pl.Series) -> pl.Series:
        """Return the items whose texts match.

        A pattern runs on chunks that start small, so that a slow one can be given up.
        """
        self.progress("Filtering")
        if not self.term.pattern:
            return items.filter(texts.str.contains(f"(?i){pl.escape_regex(self.term.value)}"))
        found = pl.Series(dtype=pl.Boolean)
        while found.len() < texts.len():
            self.progress("Filtering")
            found.append(self.term.pattern.matches(texts.slice(found.len(), 4 + 3 * found.len())))
        return items.filter(found)

    def _in_labels(self, labels: Iterable[str]) -> Iterator[pl.Series]:
        table = self.sheet.comparison.baseline.items
        return (self._matching(self.items, table[c][self.items]) for c in labels if c in table)

    def _in_runs(self, roles: Collection[str], *sides: Outcomes) -> Iterator[pl.Series]:
        for side in sides:
            requests, frame = requests_for(side, self.items), side.run.frame
            for role in roles:
                if role in frame:
                    yield self._matching(requests["item"], frame[role][requests["row"]])

    def _in_state(self) -> pl.Series:
        comparison = self.sheet.comparison
        state = self._one_of(("flaky", "tagged", *_STATES), "state")
        if state == "tagged":
            return self.notebook.item_tags(comparison)["item"]
        mask = self.sheet.flaky if state == "flaky" else comparison.new.values(_STATES[state]) > 0
        return mask.arg_true()

    def _in_field(self, key: str) -> pl.Series:
        baseline, term = self.sheet.comparison.baseline, self.term
        columns = baseline.items.columns
        column = find_column(key.removeprefix(FIELD), columns)
        if column is None and key.lower() == "slice":
            return baseline.slicing.items_in(baseline.slicing.find(term.value))
        if column is None:
            known = [*(c.removeprefix(FIELD) for c in columns), *_KEYS]
            raise BadInputError(
                f'no field "{text.one_line(key, 40)}" (to search for it as text, put the term in '
                f"quotation marks); {suggest(key, known)}"
            )
        rows = pl.DataFrame({"item": self.items, "value": baseline.items[column][self.items]})
        if rows["value"].dtype == pl.List:
            rows = rows.explode("value", empty_as_null=True)
        items, values = rows.cast({"value": str})
        if term.pattern:
            return self._matching(items, values)
        if term.value[:1] in "<>" and not term.quoted:
            return items.filter(self._compared(values.cast(float, strict=False).fill_nan(None)))
        folded = values.fill_null(NO_VALUE).str.to_lowercase().str.replace_all(r"\s+", " ")
        return items.filter(folded.str.strip_chars() == text.fold(term.value))

    def _one_of(self, choices: Iterable[str], noun: str) -> str:
        value, known = self.term.value, {choice.lower(): choice for choice in choices}
        if value.lower() not in known:
            quoted = text.one_line(value, 40)
            raise BadInputError(f'no {noun} "{quoted}" here; {suggest(value, known.values())}')
        return value if value in choices else known[value.lower()]

    def _compared(self, numbers: pl.Series) -> pl.Series:
        """Return a mask of the numbers that meet the term's comparison."""
        match = re.fullmatch(r"(<=|>=|<|>|=)(-?[0-9]{0,18}\.?[0-9]{1,18})", self.term.value)
        if not match:
            key = text.one_line(self.term.key or "", 40)
            raise BadInputError(f"{key} takes a comparison with a number, such as {key}:>=0.5")
        holds: pl.Series = _OPERATORS[match[1]](numbers, float(match[2]))
        return holds
