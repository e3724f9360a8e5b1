"""The items of a row as a tree: requirement, cause, item; and what changed, pass or fail.

What it shows is found in stages, so that the first is quick however many the items are.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property

import polars as pl

from requal_tui import text
from requal_tui.behaviour.results import Behaviour, Change
from requal_tui.comparison import OVERALL, TIE, WHOLE, Slice
from requal_tui.frozen import Frozen, replace
from requal_tui.grouping import grouped
from requal_tui.progress import Progress, silent
from requal_tui.result import Result
from requal_tui.triage.diff.structure import changed_fields
from requal_tui.triage.failures.causes import (
    NO_ONE_KIND,
    Cause,
    MainCause,
    cause_of_drop,
    cause_of_rise,
    is_known,
)
from requal_tui.triage.failures.groups import FailureGroup, failure_groups
from requal_tui.triage.failures.reasons import PROSE, declared_as
from requal_tui.triage.items.filters import Term, filtered
from requal_tui.triage.items.sheet import ItemList, Sheet, SheetCell, listing_of, sheet_of
from requal_tui.triage.notes import Notebook, OnGroup
from requal_tui.triage.requests import Where, mask_of, one_each, requests_for, with_texts

MOST_PAIRS = 20_000
"""The pairs whose fields are compared. More are sampled evenly."""
MOST_FIELDS = 12


class BranchKind(Enum):
    HEADING = auto()
    CAUSE = auto()
    CHANGE = auto()
    FIELD = auto()
    LEAST_ALIKE = auto()
    EVERY = auto()


class Branch(Frozen, eq=False):
    kind: BranchKind
    name: str
    listing: ItemList
    """Never empty, but for `BranchKind.EVERY`."""
    about: str = ""
    counts: tuple[int, int] | None = None
    """For a cause, the items that each run fails in this way, in any cell."""
    subjects: tuple[OnGroup, ...] = ()
    """What a tag goes on: one for each requirement that the cause breaks."""
    change: Change | None = None
    children: Sequence["Branch"] = ()
    """A heading has these, and lists all their items."""

    @property
    def is_of_cell(self) -> bool:
        """False for what changed, which is listed whichever cell is chosen."""
        return self.kind in (BranchKind.CAUSE, BranchKind.EVERY)

    @property
    def key(self) -> object:
        """The same for this branch in any cell or stage."""
        return self.kind, self.subjects[:1] or self.name, self.change and self.change.group


class Findings(Frozen, eq=False):
    sheet: Sheet
    items: pl.Series
    """Those of the sheet's that pass the filter, in any cell."""
    first_cell: SheetCell
    """Where the bad news is, unless the filter names a cell."""
    piece: Slice | None
    """The slice, if `items` are all of it."""
    metric: str | None
    behaviour: Behaviour | None
    cause: Cause | None = None
    """For a slice, the one that the outline names."""
    groups: list[FailureGroup] | None = None
    """None until the second stage, which is only for scores."""
    is_complete: bool = False
    """Whether the third is done, which finds what differs between the answers."""
    least_alike: Sequence[int] = ()
    """The items whose outputs differ; those that share the fewest words come first."""
    fields: Sequence[Branch] = ()
    """The heading of the JSON fields or tool arguments that differ, if any do."""

    @cached_property
    def trees(self) -> dict[SheetCell, list[Branch]]:
        """Those that `tree_of` has made of this stage."""
        return {}

    def further(self, progress: Progress = silent) -> "Findings":
        """Return the next stage: the causes, and then what changed."""
        comparison, requirement = self.sheet.comparison, self.sheet.requirement
        if self.metric:
            cause = self.piece and cause_of_rise(comparison, self.piece, self.metric)
            found = replace(self, cause=cause, is_complete=True)
        elif self.groups is None and self.sheet.is_scored:
            items = self.items
            groups = failure_groups(comparison, items, requirement, quote=True, progress=progress)
            cause = cause_of_drop(comparison, self.piece or items, requirement, quote=True)
            found = replace(self, cause=cause, groups=groups)
        else:
            found = replace(_with_differences(self, progress), is_complete=True)
        if self.piece:
            comparison.remembered[Findings, self.piece, requirement, self.metric] = found
        return found


def findings_of(
    result: Result,
    where: Where = WHOLE,
    requirement: str = OVERALL,
    metric: str | None = None,
    terms: Sequence[Term] = (),
    notebook: Notebook | None = None,
    progress: Progress = silent,
) -> Findings:
    """Return what is already known of a slice, or else its first stage; or that of some items."""
    comparison, requirement = result.comparison, requirement or OVERALL
    piece = where if isinstance(where, Slice) and not terms else None
    known: Findings | None = comparison.remembered.get((Findings, piece, requirement, metric))
    if known:
        return known
    sheet = sheet_of(comparison, where, requirement, metric)
    every = sheet.items_in(SheetCell.ALL)
    items = filtered(sheet, every, terms, notebook or Notebook(), progress=progress)
    names_a_cell = any(str(term.key).lower() in ("cell", "gap") for term in terms)
    cause = None
    if piece and not metric and is_known(comparison, piece, requirement):
        cause = cause_of_drop(comparison, piece, requirement, quote=True)
    first_cell = SheetCell.ALL if names_a_cell else sheet.first_cell
    return Findings(sheet, items, first_cell, piece, metric, result.behaviour, cause)


def first_answers(sheet: Sheet, items: pl.Series) -> pl.DataFrame:
    """Return `item`, then the `output` and `tool_calls` of each run's first repeat."""
    rows = items.to_frame("item")
    for side in sheet.comparison.sides:
        firsts = one_each(requests_for(side, items))["item", "row"]
        texts = with_texts(side, firsts, ("output", "tool_calls")).drop("row")
        rows = rows.join(texts, "item", "left", suffix="_new", maintain_order="left")
    return rows


def _with_differences(findings: Findings, progress: Progress) -> Findings:
    """Return the findings with `least_alike` and `fields`, if the runs have paired outputs."""
    if not (findings.behaviour and findings.sheet.comparison.paired):
        return findings
    rows = first_answers(findings.sheet, findings.items)
    old, new = (
        pl.concat_str(f"output{end}", f"tool_calls{end}", separator="\n", ignore_nulls=True)
        for end in ("", "_new")
    )
    rows = rows.filter(old != new)
    in_json = rows.filter(each.str.contains(r'\{\s*"|^\s*\[') for each in (old, new))
    read = rows.filter(pl.col("item").is_in(findings.behaviour.outputs.old["item"].implode()))
    before, after = (each.str.extract_all(r"\p{Han}|[\w--\p{Han}]+") for each in (old, new))
    shared = (
        before.list.set_intersection(after).list.len() / before.list.set_union(after).list.len()
    )
    fields = [*_fields(findings.sheet, in_json, progress)]
    return replace(findings, least_alike=[*read.sort(shared, "item")["item"]], fields=fields)


def _fields(sheet: Sheet, pairs: pl.DataFrame, progress: Progress) -> Iterator[Branch]:
    """Yield the heading of the fields that differ most often in these `first_answers`."""
    sample = pairs.gather_every(1 + pairs.height // (MOST_PAIRS + 1))
    found, fields = defaultdict(list), []
    for chunk in sample.iter_slices(1_000):
        progress("Comparing the outputs' fields")
        for item, *answers in chunk.rows():
            for path in changed_fields(*answers):
                found[path].append(item)
    for path in sorted(found, key=lambda path: (-len(found[path]), path))[:MOST_FIELDS]:
        items = _positions(found[path])
        worse = (sheet.new[items] < sheet.old[items] - TIE).sum()
        about = f"{path} differs in {text.counted(len(items), 'item')}"
        about += f", of which {worse:,} got worse." if sheet.table else "."
        fields.append(Branch(BranchKind.FIELD, path, ItemList(sheet, items), about))
    about = "The JSON fields whose values differ most often, right or wrong."
    if sample.height < pairs.height:
        about += f" Counted in {sample.height:,} of {pairs.height:,} pairs."
    if fields:
        yield _heading("Fields that differ", about, fields)


def tree_of(findings: Findings, cell: SheetCell) -> list[Branch]:
    """Return the top branches. The main cause is first or, with no scores, the changes are."""
    if cell not in findings.trees:
        findings.trees[cell] = _Grower(findings, cell).tree()
    return findings.trees[cell]


def work_ahead(result: Result, piece: Slice, requirement: str, progress: Progress) -> None:
    """Find and remember a slice's causes, and the tree of each of its cells."""
    findings = findings_of(result, piece, requirement, progress=progress)
    while not findings.is_complete:
        findings = findings.further(progress)
    for cell in findings.sheet.counts:
        progress("Listing")
        tree_of(findings, cell)


class _Grower:
    """Makes the tree of one cell. `kept` is a mask of the items that pass the filter."""

    def __init__(self, findings: Findings, cell: SheetCell) -> None:
        self.findings, self.sheet, self.cell = findings, findings.sheet, cell
        self.kept = mask_of(self.sheet.comparison, findings.items)

    def tree(self) -> list[Branch]:
        if self.findings.metric:
            return [self.every()]
        if self.sheet.is_scored:
            return [*self.causes(), self.every(), *self.changed()]
        return [*self.changed(), self.every()]

    def in_cell(self, requirement: str, *parts: pl.Series) -> ItemList:
        """Return those of these items that are in the cell, with that requirement's results."""
        items = _union(*parts)
        items = items.filter(self.kept[items] & self.sheet.cells[self.cell][items])
        return listing_of(replace(self.sheet, requirement=requirement), items)

    def every(self) -> Branch:
        """Return the branch of all the cell's items, which says why if it has none."""
        sheet, cause, about = self.sheet, self.findings.cause, ""
        leading = _positions(cause.items if cause else ())
        listing = self.in_cell(sheet.requirement, leading, self.findings.items)
        if listing:
            about = _sentence(cause) if cause and self.cell is self.findings.first_cell else ""
        elif sheet.cells[self.cell].any():
            about = "No item here matches the filter."
        elif sheet.counts[self.cell]:
            about = "Held-out items are never listed."
        else:
            about = "No item is in this cell."
        return Branch(BranchKind.EVERY, "", listing, about)

    def causes(self) -> Iterator[Branch]:
        """Yield a heading for each requirement, and one for the causes that break several."""
        cause, groups = self.findings.cause, self.findings.groups
        if groups is None:
            return
        found = [*map(self.of_groups, _merged(groups))]
        if self.cell is SheetCell.FIXED:  # the groups come with the worst news first
            found.sort(key=lambda branch: -len(branch.listing))
        elif cause and cause.found and cause.found.kind != NO_ONE_KIND:
            found = self.led_by(cause, cause.found, groups, found)
        listed = (branch for branch in found if branch.listing)
        under = grouped(listed, lambda b: "" if b.subjects[1:] else b.subjects[0].requirement)
        for name, children in under.items():
            declared = declared_as(self.sheet.comparison, name)
            about = f"{name}: {declared.describe() if declared else 'as the runs record it'}"
            if not name:
                sizes = {len(child.subjects) for child in children}
                about = "Each of these causes breaks more than one requirement."
                name = f"{min(sizes) if len(sizes) == 1 else 'several'} requirements"
            yield _heading(name, about, children)

    def led_by(
        self, cause: Cause, found: MainCause, groups: list[FailureGroup], branches: list[Branch]
    ) -> list[Branch]:
        """Return the branches with the cause that the outline names first.

        It is the group that has its items, or else a branch of its own. A branch that only repeats
        it, or a part of it, is left out.
        """
        items, about, counts = _positions(cause.items), _sentence(cause), (found.old, found.new)

        def is_it(group: FailureGroup) -> bool:
            is_alike = group.counts == counts
            if found.sample:  # its counts are of the items that were read
                is_same = group.new.is_in(cause.read).sum() == len(items)
                is_alike = is_same or found.kind in group.names
            return is_alike and group.requirement == found.requirement and _within(items, group.new)

        same = next(filter(is_it, groups), None)
        if same:
            main = self.of_groups([same, *(g for g in groups if _is_part(g, same))], about)
            if found.kind not in same.names:
                main = replace(main, name=found.kind)
        else:
            listing = self.in_cell(found.requirement, items)
            if found.sample:
                about += (
                    f" Only the {len(listing):,} among {found.sample:,} that were read are listed."
                )
            subjects = (OnGroup.of(found.requirement, found.kind, found.kind),)
            main = Branch(
                BranchKind.CAUSE,
                found.kind,
                listing,
                about,
                None if found.sample else counts,
                subjects,
            )

        def repeats(other: Branch) -> bool:
            theirs = other.subjects[0]
            is_part = not same and theirs.requirement == found.requirement
            is_alike = is_part or other.name == main.name or theirs in main.subjects
            return other.key == main.key or (
                is_alike and _within(other.listing.items, main.listing.items)
            )

        return [main, *(branch for branch in branches if not repeats(branch))]

    def of_groups(self, alike: list[FailureGroup], sentence: str = "") -> Branch:
        """Return the branch of one cause, from its group under each requirement."""
        group = alike[0]
        old, new = group.counts
        about = sentence or f"{group.signature}: {old:,} → {new:,} items."
        if group.public_signature == PROSE and not sentence:
            about += " No cause shows, so they are grouped by their opening."
        if alike[1:]:
            about += f" It breaks {text.listed([each.requirement for each in alike], 6)}."
        if group.where:
            about += f" Where: {group.where}."
        sides = [group.new, group.old]
        if self.cell in (SheetCell.REGRESSED, SheetCell.NEW_FAIL):
            sides = [group.new]
        elif self.cell in (SheetCell.FIXED, SheetCell.OLD_FAIL):
            sides = [group.old]
        listing = self.in_cell(group.requirement, *sides)
        subjects = tuple(each.subject for each in alike)
        return Branch(BranchKind.CAUSE, group.signature, listing, about, group.counts, subjects)

    def changed(self) -> Iterator[Branch]:
        """Yield the branches of what differs between the answers, in any cell."""
        findings, changes = self.findings, []
        for change in findings.behaviour.moved if findings.behaviour else ():
            listing = ItemList(self.sheet, change.items.filter(self.kept[change.items]))
            changes.append(Branch(BranchKind.CHANGE, change.trait.name, listing, change=change))
        about = "How the outputs differ, whether they pass or fail. A change sets no verdict."
        if not any(branch.listing for branch in changes):
            about = "No trait of these outputs changed by more than chance."
        listing = ItemList(self.sheet, _positions(findings.least_alike))
        fewest = "The pairs that share the fewest words come first."
        changes.append(Branch(BranchKind.LEAST_ALIKE, "most changed first", listing, fewest))
        if listed := [branch for branch in changes if branch.listing]:
            yield _heading("Changes", about, listed)
        yield from findings.fields


def _merged(groups: list[FailureGroup]) -> list[list[FailureGroup]]:
    """Return, for each cause, the groups of every requirement that it breaks; the widest first."""
    causes: dict[FailureGroup, list[FailureGroup]] = {}
    for group in sorted(groups, key=lambda group: -sum(group.counts)):
        widest = next((each for each in causes if _is_part(group, each)), group)
        causes.setdefault(widest, []).append(group)
    return [causes[group] for group in groups if group in causes]


def _is_part(group: FailureGroup, of: FailureGroup) -> bool:
    """Whether it is the same fault in the same outputs, seen by another requirement."""
    is_alike = group is not of and group.signature == of.signature
    return is_alike and _within(group.new, of.new) and _within(group.old, of.old)


def _within(items: pl.Series, others: pl.Series) -> bool:
    return items.is_in(others.implode()).all()


def _positions(items: Sequence[int]) -> pl.Series:
    return pl.Series("item", items, pl.UInt32)


def _union(*parts: pl.Series) -> pl.Series:
    return pl.concat(parts).unique(maintain_order=True)


def _heading(name: str, about: str, children: list[Branch]) -> Branch:
    items = _union(*(child.listing.items for child in children))
    return Branch(
        BranchKind.HEADING,
        name,
        ItemList(children[0].listing.sheet, items),
        about,
        children=children,
    )


def _sentence(cause: Cause) -> str:
    return f"{cause.sentence}." if cause.is_clear else f"{cause.sentence}. That could be chance."
