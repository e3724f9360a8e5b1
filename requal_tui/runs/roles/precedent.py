"""Giving a file's fields the roles that they have in the incumbent, or in the run's other files."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from requal_tui.config.reading import Reading
from requal_tui.doubts import Doubt, asks, resolved
from requal_tui.runs.frame import CHECK, FIELD, Run
from requal_tui.runs.roles.assign import ALTERNATIVES, SUCCESS, Roles, find_roles
from requal_tui.runs.roles.hints import column_option
from requal_tui.runs.roles.mapping import MappingError
from requal_tui.runs.spellings import bare, rank
from requal_tui.runs.table import Table
from requal_tui.runs.values.conditions import conditions_of
from requal_tui.text import one_line

NOT_FOLLOWED = ("error", "model")
"""Any field that reports an error counts, and the model is chosen before the roles are."""


@dataclass(frozen=True, slots=True)
class Precedent:
    """What is already settled when a file is read."""

    fields: Mapping[str, str] = field(default_factory=dict)
    """By role; "" where rows pair by their inputs and no field is the id."""
    names: frozenset[str] = frozenset()
    """The bare name of every field that the settled files have."""
    rescaled: frozenset[str] = frozenset()
    """The columns that are on the --score-range scale. Here and below, names are `bare`."""
    lower: frozenset[str] = frozenset()
    results: frozenset[str] | None = None
    """The incumbent's result columns; None while the incumbent itself is read."""
    refused_by_rule: bool = False
    transcript: str | None = None
    """The field that is the incumbent's transcript; "" if none is."""

    @property
    def where(self) -> str:
        return "the run's other files" if self.results is None else "the incumbent"

    def field_for(self, role: str) -> str | None:
        """The field that has `role`, or the role that stands in for it."""
        alike = next((pair for pair in ALTERNATIVES if role in pair), (role,))
        return next((self.fields[r] for r in alike if r in self.fields), None)

    def extended(self, roles: Roles) -> "Precedent":
        """With the roles that another file of the run settles."""
        new = {
            role: name
            for role, name in roles.fields.items()
            # An id such as `index` is known by being unique, which it is only file by file.
            if self.field_for(role) is None and (role != "id" or rank(role, name))
        }
        names = self.names | set(map(bare, roles.table.columns))
        return replace(self, fields={**self.fields, **new}, names=names)


NO_PRECEDENT = Precedent()


def precedent_of(incumbent: Run | None, reading: Reading) -> Precedent:
    if incumbent is None:
        return NO_PRECEDENT
    columns, fields = incumbent.frame.columns, dict(incumbent.role_fields)
    names = [c.removeprefix(FIELD) for c in columns if c.startswith(FIELD)]
    if fields and not reading.unpaired:
        fields.setdefault("id", "")
    rule = conditions_of(reading).get("refused")
    return Precedent(
        fields,
        frozenset(map(bare, [*names, *fields.values()] if fields else [])),
        frozenset(map(bare, incumbent.rescaled)),
        frozenset(map(bare, incumbent.lower_is_better)),
        frozenset(map(bare, incumbent.results)),
        rule is not None and incumbent.origins.get("refused") == str(rule),
        incumbent.origins.get("transcript", "") if fields else None,
    )


def roles_like(table: Table, reading: Reading, precedent: Precedent) -> Roles:
    """A field that is settled keeps its role, whatever else the table has."""
    if not precedent.fields:
        return find_roles(table, reading)
    inherited = _settled_fields(table, reading, precedent)
    try:
        alone = find_roles(table, reading)
    except MappingError:
        is_ungraded = precedent.results is not None and precedent.field_for("passed") is None
        unused = ("passed", "score") if is_ungraded else ()
        roles = find_roles(table, reading, inherited=inherited, unused=unused)
    else:
        if "input" not in alone.fields and inherited.get("id") == "":
            del inherited["id"]
        agrees = all(alone.fields.get(role, "") == name for role, name in inherited.items())
        roles = alone if agrees else find_roles(table, reading, inherited=inherited)
        roles.doubts += _changed_role_doubts(alone, roles, precedent)
    if {"passed", "score"} & inherited.keys():
        roles.doubts = [doubt for doubt in roles.doubts if doubt.kind != SUCCESS]
    roles.doubts += _clashes(roles, precedent)
    return roles


def _settled_fields(table: Table, reading: Reading, precedent: Precedent) -> dict[str, str]:
    spelled = {bare(name): name for name in reversed(list(table.columns))} | {"": ""}
    return {
        role: name if name in table.columns else spelled[bare(name)]
        for role, name in precedent.fields.items()
        if role not in NOT_FOLLOWED and role not in reading.columns and bare(name) in spelled
    }


def _changed_role_doubts(alone: Roles, roles: Roles, precedent: Precedent) -> list[Doubt]:
    """What changed from the roles that the table would have been given by itself."""
    doubts = []
    would_be = {name: role for role, name in alone.fields.items()}
    graded = {"passed", "score"} & roles.fields.keys()
    for role, name in roles.fields.items():
        other = would_be.get(name)
        if other == role or (other and other.startswith(CHECK) and bare(other) == bare(role)):
            continue
        taken = f'"{one_line(name)}" is the {role} field, as in {precedent.where}'
        lost = other and other not in roles.fields and precedent.field_for(other)
        # An answer key that is taken for the output would get every item right.
        if lost or (role == "output" and other == "expected" and not graded):
            cause = f"{taken}, but here it looks like the {other} field"
            remedy = f"rename it, or confirm with {column_option(role, name)}"
            doubts.append(asks("role", cause, remedy, rereads=True))
        else:
            doubts.append(resolved("role", taken, rereads=True))
    return doubts


def _clashes(roles: Roles, precedent: Precedent) -> list[Doubt]:
    """Two names for a role are one role only if neither side has the other's field as well."""
    doubts = []
    for role, name in roles.fields.items():
        theirs = precedent.field_for(role)
        if role in (*NOT_FOLLOWED, "timestamp", *roles.mapped) or bare(name) not in precedent.names:
            continue
        here = f'"{one_line(name)}" is the {role} field here'
        option = column_option(role, name)
        if theirs and bare(theirs) != bare(name):
            cause = f'{here}, but that is "{one_line(theirs)}" in {precedent.where}, which has both'
            doubts.append(asks("role", cause, f"use it throughout with {option}"))
        elif theirs is None and role == "passed" and precedent.results is not None:
            remedy = f"take it in both with {option}, or in neither with {column_option(role, '')}"
            doubts.append(asks("role", f"{here}, but not in the incumbent", remedy))
    return doubts
