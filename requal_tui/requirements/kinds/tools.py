"""Requirements on tool calls: which are made, with what, in what order and in how many steps."""

import re
from collections.abc import Collection, Iterator

import polars as pl

from requal_tui.doubts import blocks, resolved
from requal_tui.errors import BadInputError
from requal_tui.requirements.failure import Failure, describe_difference, shown
from requal_tui.requirements.json_values import (
    ABSENT,
    UNREADABLE,
    Call,
    difference,
    join_path,
    parse_composed,
    read_calls,
)
from requal_tui.requirements.requirement import Outputs, Requirement, as_list, unrecorded
from requal_tui.runs.matching import composed
from requal_tui.runs.spellings import spaced
from requal_tui.runs.steps import STEPS, TURNS, UNREAD

NO_CALL = Failure("no tool was called", "no call")
_UNREADABLE = Failure("its calls cannot be read", "unreadable calls")
_UNGRADED = Failure.of("cannot be graded")
"""Stands for a row that neither passes nor fails."""
_WRITTEN = resolved(
    "written_calls", "Outputs are unscored where a call among their words would break a rule."
)
_TURNS = STEPS + TURNS
_TOOL_NAME = r"[A-Za-z_][\w.-]*"


class OnCalls(Requirement):
    """Looks at the recorded `tool_calls`, else at an output that is a call or a list of them."""

    needs: tuple[str, ...] = ()
    sees_calls = True
    optional: bool = False
    """Whether it passes with no call, as a run that records none would, whatever it called."""

    def fault(self, calls: list[Call]) -> Failure | None:
        """Return why one row's calls fail; None if they pass."""
        raise NotImplementedError

    def failures(self, outputs: Outputs) -> Iterator[Failure | None]:
        """Return the `fault` of each row, which may be a passing one too."""
        return map(self.fault, outputs.calls)

    def check_columns(self, columns: Collection[str]) -> None:
        super().check_columns(columns)
        if "tool_calls" not in columns and (self.optional or "output" not in columns):
            raise unrecorded("tool_calls", "needs a field of calls, which the run does not record")

    def holds(self, outputs: Outputs) -> pl.Series:
        grades = [None if each is _UNGRADED else not each for each in self.failures(outputs)]
        held = pl.Series(grades, dtype=pl.Boolean)
        is_unknown = outputs.column(UNREAD).is_not_null()
        if self.optional and _TURNS in outputs.rows:
            # Among transcripts, a row without one does not show that no call was made.
            made_none = pl.Series([not calls for calls in outputs.calls])
            is_unknown |= outputs.rows[_TURNS].is_null() & made_none
        places, fuller = outputs.with_written_calls
        would_fail = zip(places, self.failures(fuller), strict=True)
        if doubtful := [place for place, failure in would_fail if failure and grades[place]]:
            outputs.doubts.append(_WRITTEN)
            held = held.scatter(doubtful, None)
        return held.set(is_unknown, None)


class Calls(OnCalls):
    tool: str | list[str]
    other_tools: Collection[str] = ()

    def prepare(self) -> None:
        self.names = self.pinned["tool"] = [composed(name.strip()) for name in as_list(self.tool)]

    def describe(self) -> str:
        return "calls " + " and ".join(self.names)

    def fault(self, calls: list[Call]) -> Failure | None:
        called = {call.name for call in calls}
        return next((_never(name) for name in self.names if name not in called), None)

    def holds(self, outputs: Outputs) -> pl.Series:
        if self.optional:  # a misspelt name then passes every row
            _, fuller = outputs.with_written_calls
            called = {call.name for calls in (*outputs.calls, *fuller.calls) for call in calls}
            for other in sorted(called - {*self.names, *map(composed, self.other_tools)}):
                if name := next((name for name in self.names if _may_be(other, name)), None):
                    cause = f"{self.name} does not count calls to {shown(other)} as {shown(name)}"
                    remedy = 'use that name in its "tool", or else list it in "other_tools"'
                    outputs.doubts.append(blocks("tool_name", cause, remedy))
        return super().holds(outputs)


class NeverCalls(Calls):
    optional = True

    def describe(self) -> str:
        return "never calls " + " or ".join(self.names)

    def fault(self, calls: list[Call]) -> Failure | None:
        for number, (name, _) in enumerate(calls, 1):
            if name in self.names:
                return Failure(f"call {number} is to {name}", f"calls {name}")
        return _UNREADABLE if UNREADABLE in calls else None


class CallsInOrder(Calls):
    def prepare(self) -> None:
        super().prepare()
        with self.blame("tool"):
            if len(self.names) < 2:
                raise BadInputError("an order takes a list of two tools or more")

    def describe(self) -> str:
        return "calls " + ", then ".join(self.names) + (", if at all" if self.optional else "")

    def fault(self, calls: list[Call]) -> Failure | None:
        if UNREADABLE in calls:
            return _UNREADABLE
        done = 0
        for number, (name, _) in enumerate(calls, 1):
            if name in self.names[done : done + 1]:
                done += 1
            elif name in self.names and name not in self.names[:done]:
                early = f"{name} before {self.names[done]}"
                return Failure(f"call {number} is to {early}", early)
        return None if self.optional or done == len(self.names) else _never(self.names[done])


def _may_be(called: str, name: str) -> bool:
    """Return whether two names are one but for case, separators, or a namespace before one.

    >>> [_may_be(n, "drop_row") for n in ("dropRow", "mcp__db__drop_row", "undo_drop_row")]
    [True, True, False]
    """
    return _ends_with(called, name) or _ends_with(name, called)


def _ends_with(whole: str, end: str) -> bool:
    """Return whether `whole` is `end`, perhaps after a namespace."""
    # Some clients join "mcp", the server and the tool with plain underscores.
    parts = re.split("_" if whole.startswith("mcp_") else "__|[.:/-]", whole)
    return any(spaced(" ".join(parts[start:])) == spaced(end) for start in range(len(parts)))


def _never(name: str) -> Failure:
    return Failure.of(f"never calls {name}")


class Steps(OnCalls):
    optional = True

    max: int
    per: str = "call"

    def prepare(self) -> None:
        self.in_turns = self.per == "turn"
        self.noun = "turns" if self.in_turns else "tool calls"

    def describe(self) -> str:
        return f"takes at most {self.max:,} {self.noun}"

    def check_columns(self, columns: Collection[str]) -> None:
        if not self.in_turns:
            super().check_columns(columns)
        elif _TURNS not in columns:
            raise unrecorded("transcript", "counts turns, and the run has no transcript")

    def fault(self, calls: list[Call]) -> Failure | None:
        return _UNREADABLE if UNREADABLE in calls else self._excess(len(calls))

    def failures(self, outputs: Outputs) -> Iterator[Failure | None]:
        if self.in_turns:
            return map(self._excess, outputs.rows[_TURNS])
        return super().failures(outputs)

    def _excess(self, steps: float | None) -> Failure | None:
        if steps is None:
            return _UNGRADED
        reason = f"{self.noun}: found {steps:,.0f}, wanted at most {self.max:,}"
        return Failure(reason, f"too many {self.noun}") if steps > self.max else None


class ToolCall(OnCalls):
    needs = ("expected",)
    only_form = False

    arguments: bool = True
    any_order: bool = False
    ignore_case: bool = False

    def describe(self) -> str:
        return "makes the expected tool calls" if self.arguments else "calls the expected tools"

    def failures(self, outputs: Outputs) -> Iterator[Failure | None]:
        return map(self._against, outputs.calls, map(_expected_calls, outputs.rows["expected"]))

    def _against(self, calls: list[Call], wanted: list[Call] | None) -> Failure | None:
        if wanted is None:
            return _UNGRADED
        if wanted and not calls:
            return NO_CALL
        if len(calls) != len(wanted):
            reason = f"expected calls to {_names(wanted)}, got {_names(calls)}"
            return Failure(
                reason, "too few calls" if len(calls) < len(wanted) else "too many calls"
            )
        if all(map(self._same, calls, wanted)):
            return None
        extra, missing = list(calls), []
        for want in wanted:
            fits = [self._same(got, want) for got in extra]
            if any(fits):
                del extra[fits.index(True)]
            else:
                missing.append(want)
        if missing:
            return self._wrong_call(extra, missing[0])
        reason = f"called {_names(calls)} in another order"
        return None if self.any_order else Failure(reason, "calls in another order")

    def _same(self, got: Call, want: Call) -> bool:
        if got.name != want.name:
            return False
        if not self.arguments or want.arguments is None:
            return True
        return difference(got.arguments, want.arguments, ignore_case=self.ignore_case) is None

    def _wrong_call(self, extra: list[Call], want: Call) -> Failure:
        name, arguments = next((call for call in extra if call.name == want.name), extra[0])
        if name != want.name:
            wrong = f"expected {shown(want.name)}, called {shown(name)}"
            return Failure(wrong, "wrong tool", private=wrong)
        if arguments is ABSENT:
            return Failure(f"{name}: arguments are not JSON", "arguments are not JSON")
        steps = difference(arguments, want.arguments, ignore_case=self.ignore_case) or ()
        fault, detail, _ = describe_difference(arguments, want.arguments, steps)
        return Failure(
            f"{name}: {join_path(steps) or 'arguments'}: {detail}",
            f"an argument {fault}",
            private=f"{name}: {join_path(steps, masked=True) or 'arguments'} {fault}",
        )


def _expected_calls(expected: str | None) -> list[Call] | None:
    """Return the calls in `expected`, or None if it holds none.

    A tool that is given by name alone takes any arguments.
    """
    value = parse_composed(expected)
    if value is ABSENT and expected and re.fullmatch(_TOOL_NAME, expected.strip()):
        value = [expected.strip()]
    if type(value) is list and all(type(name) is str for name in value):
        return [Call(name, None) for name in value]
    calls = read_calls(value)
    return None if not calls or any(call.arguments is ABSENT for call in calls) else calls


def _names(calls: list[Call]) -> str:
    return ", ".join(call.name for call in calls[:8]) or "no tool"
