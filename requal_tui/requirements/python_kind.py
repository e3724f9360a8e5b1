"""The requirement that a user's own function accepts the output."""

import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui.errors import BadInputError, suggest
from requal_tui.requirements.base import Requirement
from requal_tui.requirements.failure import Failure
from requal_tui.requirements.signatures import mask_numbers
from requal_tui.requirements.user_code import UserCode
from requal_tui.runs.frame import FIELD
from requal_tui.text import one_line

_ONE_AT_A_TIME = threading.RLock()
# sys.exit(0) in a check would otherwise end requal with the exit code of a pass.
_RAISED = (Exception, SystemExit)


class UntrustedError(BadInputError):
    """A study's code was about to run without --trust."""


@dataclass(frozen=True, kw_only=True, eq=False)
class PythonFunction(Requirement):
    kind = "python"
    sees_calls = True

    function: str

    def __post_init__(self) -> None:
        with self.blame("function"):
            _ = self.code

    @cached_property
    def target(self) -> tuple[Path, str]:
        file, _, name = self.function.rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise BadInputError(f'"{self.function}" should read like "checks.py:house_style"')
        return self.origin.path(file), name

    @cached_property
    def code(self) -> UserCode:
        return UserCode(self.target[0], self.origin)

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(self.code.trees)

    def pin(self) -> dict[str, Any]:
        path, name = self.target
        function = f"{self.origin.relative(path)}:{name}"
        return super().pin() | {"function": function, "digests": self.code.digests()}

    def item_columns(self, columns: Iterable[str]) -> tuple[str, ...]:
        return tuple(columns)

    def describe(self) -> str:
        return f"passes {self.function}"

    def holds(self, rows: pl.DataFrame) -> pl.Series:
        verdicts: list[bool | None] = []
        first_error, answered = None, False
        with self._running() as check:
            for output, item in _arguments(rows):
                if output is None:
                    verdicts.append(False)
                    continue
                try:
                    answer = check(output, item)
                except _RAISED as error:
                    first_error = first_error or self._described(error)
                    verdicts.append(None)
                else:
                    verdicts.append(self._verdict(answer, item)[0])
                    answered = True
        if first_error and not answered:
            raise BadInputError(f"{self.function} raised on every output; first: {first_error}")
        return pl.Series(verdicts, dtype=pl.Boolean)

    def failures(self, rows: pl.DataFrame) -> list[Failure | None]:
        with self._running() as check:
            return [self._failure(check, output, item) for output, item in _arguments(rows)]

    def _failure(
        self, check: Callable[..., Any], output: str | None, item: dict[str, Any]
    ) -> Failure | None:
        if output is None:
            return None
        try:
            answer = check(output, item)
        except _RAISED as error:
            return Failure(f"the check raised {self._described(error)}", "the check raised")
        passed, reason = self._verdict(answer, item)
        if passed:
            return None
        refused = f"{self.target[1]} returned False"
        if not reason:
            return Failure(refused, refused)
        return Failure(reason, refused, private="", sample=one_line(reason, 400), mask=mask_numbers)

    @contextmanager
    def _running(self) -> Iterator[Callable[..., Any]]:
        """The function, while what it prints is kept out of the results on stdout."""
        path, name = self.target
        if not self.origin.trust:
            raise UntrustedError(
                f"runs the Python code in {self.origin.relative(path)}; read it, then pass --trust"
            )
        with _ONE_AT_A_TIME, redirect_stdout(sys.stderr):
            try:
                names = vars(self.code.run())
            except _RAISED as error:
                raise BadInputError(f"importing it raised {self._described(error)}") from error
            if not callable(names.get(name)):
                known = [key for key, value in names.items() if callable(value)]
                raise BadInputError(f'{path.name} has no function "{name}"; {suggest(name, known)}')
            yield names[name]

    def _verdict(self, answer: Any, item: dict[str, Any]) -> tuple[bool, str | None]:
        passed, reason = (
            answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
        )
        # numpy's bool, which its comparisons give, is not a subclass of Python's.
        if type(passed).__name__ == "bool" and isinstance(reason, str | None):
            return bool(passed), reason
        raise BadInputError(
            f'{self.function} returned {one_line(repr(answer), 60)} for item "{item.get("id")}"; '
            "return True or False, or that and a reason"
        )

    def _described(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if Path(frame.filename) in self.code.trees]
        place = f" at {Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else ""
        return f"{type(error).__name__}{place}: {one_line(str(error), 120)}"


def _arguments(rows: pl.DataFrame) -> Iterator[tuple[str | None, dict[str, Any]]]:
    """Each row's output and item; the output is None only if the model gave nothing at all."""
    names = {c: c.removeprefix(FIELD) for c in rows.columns if c.removeprefix(FIELD) not in rows}
    for item in rows.rename(names).iter_rows(named=True):
        output = item.pop("output")
        yield "" if output is None and item.get("tool_calls") else output, item
