"""Settling a table's layout. Options come first, then the incumbent, the tool, and names."""

from collections.abc import Iterator

from requal_tui.config import Reading
from requal_tui.doubts import Doubt, asks
from requal_tui.errors import BadInputError, typed
from requal_tui.runs.frame import CHECK, FIELD, REASON, Run, is_result
from requal_tui.runs.roles.assign import Roles, find_roles
from requal_tui.runs.roles.hints import column_hint
from requal_tui.runs.spellings import (
    ACCOUNTS,
    GRADE_ROLES,
    ITEM_ROLES,
    REASONS,
    SPELLINGS,
    bare,
    name_key,
    rank,
    reason_rank,
)
from requal_tui.runs.steps import find_transcript
from requal_tui.runs.table import Column, Layout, Records, column_of
from requal_tui.runs.values.cells import plain_numbers
from requal_tui.runs.values.conditions import conditions_of
from requal_tui.text import one_line

NOT_FOLLOWED = ("error", "model", *ACCOUNTS)
"""Any field that reports an error counts, and the model is chosen before the roles are."""


class Precedent:
    """What the incumbent, and the run's other files, have settled when a file is read."""

    def __init__(self, incumbent: Run | None = None, *, unpaired: bool = False) -> None:
        self.incumbent = incumbent
        self.whose = "the incumbent" if incumbent else "the run's other files"
        self.fields = dict(incumbent.role_fields if incumbent else {})
        """By role; "" where rows pair by their inputs and no field is the id."""
        self.columns = incumbent.frame.columns if incumbent else []
        self.rescaled = incumbent.rescaled if incumbent else frozenset()
        """The columns that are on the --score-range scale."""
        self.names = set[str]()
        """The `name_key` of every field that the settled files have."""
        if self.fields:
            others = (c.removeprefix(FIELD) for c in self.columns if c.startswith(FIELD))
            self.names.update(map(name_key, [*others, *self.fields.values()]))
            if not unpaired:
                self.fields.setdefault("id", "")

    def field_for(self, role: str) -> str | None:
        """Return the field that has `role`, or the role that stands in for it."""
        alike = (name for r, name in self.fields.items() if column_of(r) == column_of(role))
        return next(alike, None)

    def extend(self, layout: Layout) -> None:
        """Add the roles that another file of the run settles."""
        self.fields |= {
            role: place.path
            for role, place in layout.items()
            if place.by == "name" and self.field_for(role) is None
            # An id such as `index` is known by being unique, which it is only file by file.
            if role != "id" or rank(role, place.path)
        }


def settle(
    records: Records, reading: Reading, like: Precedent | None = None, *, items: bool = False
) -> tuple[Layout, list[Doubt]]:
    """Return the column of each role, and the doubts about that choice.

    A role that an option dismisses has an empty path. Raises MappingError where an option names
    no field, or two fields could have one role.
    """
    like = like or Precedent()
    roles = Roles(records.table, reading, ITEM_ROLES if items else reading.columns)
    if records.tool:
        layout = _over_declared(records.declared, roles)
    else:
        _by_names(roles, like, items=items)
        layout = {
            role: Column(roles.fields.get(role, ""), "option" if role in roles.mapped else "name")
            for role in (*roles.fields, *roles.mapped)
        }
    # Checks and their reasons are spelled as the incumbent's are.
    theirs = {name_key(name): name for name in like.columns if name not in layout}
    spelled = {
        role if role in like.columns else theirs.pop(name_key(role), role): place
        for role, place in layout.items()
    }
    return spelled, roles.doubts


def _over_declared(declared: Layout, roles: Roles) -> Layout:
    """Return what a tool declares, but for the roles that options name."""
    if roles.reading.score_range and not any(map(is_result, roles.mapped)):
        ask = typed(
            "--score-range is the scale of, with --column score=FIELD",
            "“score range” is the scale of, as “score”",
        )
        raise BadInputError(f"{roles.table.name}: say which result {ask}")
    replaced = set(map(column_of, roles.mapped - {"id"}))
    lower = {c.path: c.lower_is_better for c in declared.values() if c.lower_is_better is not None}
    dismissed = dict.fromkeys(roles.mapped - roles.fields.keys(), Column("", "option"))
    kept = {role: place for role, place in declared.items() if column_of(role) not in replaced}
    named = {role: Column(path, "option", lower.get(path)) for role, path in roles.fields.items()}
    return dismissed | kept | named


def _by_names(roles: Roles, like: Precedent, *, items: bool) -> None:
    """Give a home-made file's fields their roles."""
    rules = conditions_of(roles.reading).items()
    roles.ruled = {roles.table.find(rule.field) for role, rule in rules if role.startswith(CHECK)}
    _follow(roles, like)
    is_ungraded = like.incumbent and like.fields and not like.field_for("passed")
    find_roles(roles, items=items, needs_result=not is_ungraded)
    if "output" in roles.fields and not is_ungraded:
        _check_result(roles)
    roles.doubts += [*_answer_key_doubts(roles, like), *_clashes(roles, like)]
    if not items:
        found = _find_reasons(roles) | _find_transcript(roles, like)
        roles.fields |= {role: name for role, name in found.items() if role not in roles.mapped}


def _follow(roles: Roles, like: Precedent) -> None:
    """Give each field the role that it has in the precedent, whatever else the table has."""
    columns = list(roles.table.columns)
    spelled = {name_key(name): name for name in reversed(columns)}
    for role, theirs in like.fields.items():
        if role in NOT_FOLLOWED or role in roles.reading.columns:
            continue
        name = theirs if theirs in columns else spelled.get(name_key(theirs), "")
        if name in roles.free():
            roles.settled.add(role)
            if role in SPELLINGS and role != "input" and rank(role, name):
                # `response` may be text in one file and an envelope in the next.
                ends = name.rpartition(".")[0], name
                roles.take(role, [n for n in roles.free() if n in ends or n.startswith(f"{name}.")])
            else:
                roles.fields[role] = name
        elif not theirs and any(rank("input", name) for name in columns):
            roles.settled.add(role)  # rows pair by their inputs here too


def _find_transcript(roles: Roles, like: Precedent) -> dict[str, str]:
    """Return {"transcript": its field}, or nothing if the table has none."""
    name = like.fields.get("transcript")
    # An input that is no transcript in the incumbent has to stay an input.
    keeps_input = "input" in roles.mapped or (like.incumbent and like.fields and not name)
    if name not in roles.table.columns:
        name = find_transcript(roles.table, roles.fields)
    is_input = keeps_input and name == roles.fields.get("input")
    return {"transcript": name} if name and not is_input else {}


def _find_reasons(roles: Roles) -> dict[str, str]:
    """Return the field of `reason`, and of `reasons.NAME` for each check with one beside it."""
    free, found = roles.free(), {}
    for role, path in roles.fields.items():
        if role.startswith(CHECK):
            check, parent = role.removeprefix(CHECK), path.rpartition(".")[0]
            stems = (path, check, parent if "." in parent else path)
            wanted = {bare(stem) + word for stem in stems for word in REASONS}
            for name in roles.called(wanted)[:1]:
                found[REASON + check] = name
    ranks = {n: order for n in free if n not in found.values() and (order := reason_rank(n))}
    if ranks:
        found["reason"] = min(ranks, key=ranks.__getitem__)
    return found


def _check_result(roles: Roles) -> None:
    """Raise MappingError if `correct` or `label` may be the expected answer to a yes-or-no task,
    or if `score` is high for wrong answers, as a classifier's confidence is."""
    fields = roles.fields
    if "expected" not in fields:
        name = fields.get("passed", "")
        is_open = bare(name) in ("correct", "label") and not {"passed", "expected"} & roles.settled
        if is_open and roles.has_answers("passed"):
            raise roles.question(
                "expected",
                f'"{name}" has the same values as the outputs, so it may be the expected answer',
                column_hint("expected", name, "it is"),
                column_hint("passed", name, "it is the result"),
            )
    elif "score" in fields.keys() - roles.settled and roles.has_answers("expected"):
        name, wrong = fields["score"], roles.said("output") != roles.said("expected")
        confident = plain_numbers(roles.said("score")).is_between(0.5, 1, closed="none")
        if (confident & wrong).sum() > max(2, wrong.sum() / 2):
            raise roles.question(
                "score",
                f'"{name}" is high for most wrong answers, so it may be a confidence',
                column_hint("score", "", "it is"),
                column_hint("score", name, "it is the result"),
            )


def _answer_key_doubts(roles: Roles, like: Precedent) -> Iterator[Doubt]:
    """Ask where `answer` keeps the precedent's role, but here looks like the other one.

    It may be the output or the answer key, and a key that is taken for the output is always right.
    """
    fields = roles.fields
    for role, other in (("output", "expected"), ("expected", "output")):
        name = fields.get(role, "")
        if role not in roles.settled - roles.mapped or bare(name) != "answer" or other in fields:
            continue
        is_lost = other in like.fields
        if role == "output":
            is_lost |= GRADE_ROLES.isdisjoint(fields)
            is_lost &= any(rank("output", name) for name in roles.free())
        if is_lost:
            cause = f'"{name}" is the {role} field, as in {like.whose}'
            hint = column_hint(role, name, f"it is the {role} field in both")
            yield asks("role", f"{cause}, but here it looks like the {other} field", hints=[hint])


def _clashes(roles: Roles, like: Precedent) -> Iterator[Doubt]:
    """Ask where a field has a role here, though the precedent has that field in no such role."""
    for role, name in roles.fields.items():
        if role in (*NOT_FOLLOWED, "timestamp", *roles.mapped) or name_key(name) not in like.names:
            continue
        theirs, option = like.field_for(role), column_hint(role, name, "it is so in both runs")
        here = f'"{one_line(name)}" is the {role} field here'
        if theirs and bare(theirs) != bare(name):
            cause = f'{here}, but that is "{one_line(theirs)}" in {like.whose}, which has both'
            yield asks("role", cause, hints=[option])
        elif theirs is None and role == "passed" and like.incumbent:
            hints = [option, column_hint(role, "", "it is so in neither")]
            yield asks("role", f"{here}, but not in the incumbent", hints=hints)
