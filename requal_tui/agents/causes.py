"""What went wrong in a transcript, judged beside the other run's use of the same tools."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any

from requal_tui.agents.transcript import Transcript, TranscriptStep
from requal_tui.frozen import Frozen
from requal_tui.text import counted, listed, one_line

LOOP = 3
"""The same call this often is a loop."""
GIVING_UP = 2
"""A failure gave up early if a pass took this many times its turns."""
_DEEPEST = 3
_QUOTED = 160
_NAME = r"[^\W\d][\w.\-\[\]]{0,63}"


class MisstepKind(IntEnum):
    """The kinds of misstep, the most specific first."""

    BAD_ARGUMENT = 0
    TOOL_ERROR = 1
    NEW_ARGUMENT = 2
    LOOP = 3
    GAVE_UP = 4
    MISSING_CALL = 5
    NEW_CALL = 6


class Misstep(Frozen):
    kind: MisstepKind
    name: str
    """It names tools and arguments, and quotes no value."""
    deed: str
    """The same as what the agent did, as in "gave up early"."""
    account: str
    """What happened here, with the values."""
    step: int | None = None
    """Its position in the transcript."""
    renames: str = ""
    """As in "a in place of b": the call has an unknown argument and lacks a usual one. Runs of
    one model vary in much, but not in that."""


class Usage:
    """By tool, the arguments of the calls that did not fail: in any of them, and in all."""

    def __init__(self, transcripts: Iterable[Transcript]) -> None:
        self.ever: dict[str | None, set[str]] = {}
        self.always: dict[str | None, set[str]] = {}
        for transcript in transcripts:
            for call in transcript.calls:
                if not call.failed:
                    given = set(_paths(call.arguments))
                    self.ever.setdefault(call.tool, set()).update(given)
                    self.always.setdefault(call.tool, given).intersection_update(given)

    def departures(self, call: TranscriptStep) -> tuple[str, str]:
        """Return in words the call's arguments that are unknown, and the usual ones it lacks."""
        given = set(_paths(call.arguments))
        unknown = given - self.ever.get(call.tool, given)
        lacking = self.always.get(call.tool, given) - given
        if not lacking:  # inner keys may be data, unless they stand in for a usual one
            unknown = {path for path in unknown if "." not in path}
        return _outermost(unknown), _outermost(lacking)


def causes_in(own: Transcript, passing: Transcript | None, usage: Usage) -> list[Misstep]:
    """Return each cause once, at its first step. `passing` is a pass of the same item."""
    found: dict[str, Misstep] = {}
    for cause in (*_in_calls(own, usage), *(_beside(own, passing) if passing else ())):
        found.setdefault(cause.name, cause)
    return list(found.values())


def _in_calls(own: Transcript, usage: Usage) -> Iterator[Misstep]:
    """Yield what is wrong with the calls themselves: errors, odd arguments and loops."""
    seen = Counter[str]()
    for position, step in enumerate(own.steps):
        if not step.tool:
            continue
        tool, call = _name(step.tool), step.call
        new, usual = usage.departures(step)
        if new or step.failed:
            kind, fault, deed = _wrong_with(step, tool, new, usual)
            renames = new and usual and f"{new} in place of {usual}"
            yield Misstep(kind, f"{tool}: {fault}", deed, _account(step), position, renames)
        seen[call] += 1
        if seen[call] == LOOP:
            deed = f"called {tool} in a loop"
            account = f"the same call for the third time, in {_account(step)}"
            yield Misstep(
                MisstepKind.LOOP, f"{tool}: a loop of the same call", deed, account, position
            )


def _wrong_with(
    call: TranscriptStep, tool: str, new: str, usual: str
) -> tuple[MisstepKind, str, str]:
    """Return the kind, the fault and the deed of a call that failed or has `new` arguments."""
    kind = MisstepKind.BAD_ARGUMENT if call.failed else MisstepKind.NEW_ARGUMENT
    if new:
        change = f"{new} in place of {usual}" if usual else new
        fault = f"bad argument {change}" if call.failed else f"new argument {change}"
        return kind, fault, f"called {tool} with {change if usual else fault}"
    if usual and isinstance(call.arguments, str):
        fault = "arguments that are not JSON"
        return kind, fault, f"called {tool} with {fault}"
    if usual:
        return kind, f"missing argument {usual}", f"called {tool} without {usual}"
    for path in _paths(call.arguments):
        if _is_named(path, call.result or ""):
            fault = f"bad value for {_name(path)}"
            return kind, fault, f"called {tool} with a {fault}"
    return MisstepKind.TOOL_ERROR, "the tool's error", f"got an error from {tool}"


def _beside(own: Transcript, passing: Transcript) -> Iterator[Misstep]:
    """Yield how a transcript falls short of a passing one, or goes beyond it."""
    made, needed = ([call.tool or "" for call in each.calls] for each in (own, passing))
    if GIVING_UP * own.turns <= passing.turns and len(made) < len(needed):
        account = f"it stops after {counted(own.turns, 'turn')}; a pass took {passing.turns}"
        yield Misstep(
            MisstepKind.GAVE_UP, "gives up early", "gave up early", account, len(own.steps) - 1
        )
    for tool in needed:
        if tool not in made:
            name, account = _name(tool), f"it never calls {tool}, which a passing run does"
            yield Misstep(
                MisstepKind.MISSING_CALL, f"{name}: missing call", f"never called {name}", account
            )
    for position, step in enumerate(own.steps):
        if step.tool and step.tool not in needed:
            account = f"a call that a passing run does without, in {_account(step)}"
            name = _name(step.tool)
            yield Misstep(
                MisstepKind.NEW_CALL, f"{name}: new call", f"called {name}", account, position
            )


def _account(call: TranscriptStep) -> str:
    error = f" → {one_line(call.result or 'an error', _QUOTED)}" if call.failed else ""
    return f"turn {call.turn}: {one_line(call.call, _QUOTED)}{error}"


def _name(name: str) -> str:
    """Return a name if it looks like one. A model can write anything, and these go into reports."""
    return name if re.fullmatch(_NAME, name) else "(no name)"


def _is_named(path: str, error: str) -> bool:
    """Return whether an error names an argument. A plain word, such as `date`, must be quoted."""
    name = path.rpartition(".")[2]
    edge = r"\b" if "_" in name or not name.islower() else "[\"'`]"
    return bool(re.search(edge + re.escape(name) + edge, error[:2_000]))


def _paths(value: Any, depth: int = _DEEPEST) -> Iterator[str]:
    """Yield the names of arguments, and of the keys inside them, as in `flights.date`."""
    for entry in value if isinstance(value, list) else [value]:
        if isinstance(entry, dict) and depth:
            for key, inner in entry.items():
                yield key
                if not isinstance(inner, str):
                    yield from (f"{key}.{path}" for path in _paths(inner, depth - 1))


def _outermost(paths: set[str]) -> str:
    """Return in words the paths that lie inside none of the others."""
    names = [_name(path) for path in sorted(paths) if path.rpartition(".")[0] not in paths]
    return listed(names, 3) if names else ""
