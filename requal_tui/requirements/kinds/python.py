"""The requirement that a user's own function accepts the output."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from requal_tui.errors import BadInputError
from requal_tui.requirements.failures.failure import Failure
from requal_tui.requirements.failures.signatures import mask_numbers
from requal_tui.requirements.requirement import Requirement
from requal_tui.requirements.user_code.files import UserCode
from requal_tui.requirements.user_code.worker import Answer, Worker
from requal_tui.runs.frame import FIELD
from requal_tui.text import one_line


class UntrustedError(BadInputError):
    """A study's code was about to run without --trust."""


class PythonFunction(Requirement):
    kind = "python"
    only_form = False
    sees_calls = True
    reads_item = True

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
        return self.outcomes(rows)[0]

    def outcomes(self, rows: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """Each row's result, and the name of what the function raised where that is null."""
        answers = self._answers(rows)
        given = [answer for answer in answers if answer]
        if given and all(answer.passed is None for answer in given):
            raise BadInputError(f"{self.function} raised on every output; first: {given[0].reason}")
        verdicts = [answer.passed if answer else False for answer in answers]
        raised = [a.reason if a and a.passed is None else None for a in answers]
        return pl.Series(verdicts, dtype=pl.Boolean), pl.Series(raised, dtype=pl.String)

    def failures(self, rows: pl.DataFrame) -> list[Failure | None]:
        return [self._failure(answer) if answer else None for answer in self._answers(rows)]

    def _failure(self, answer: Answer) -> Failure | None:
        passed, reason = answer
        if passed is None:
            return Failure(f"the check raised {reason}", f"the check raised {reason}")
        if passed:
            return None
        refused = f"{self.target[1]} returned False"
        if not reason:
            return Failure(refused, refused)
        return Failure(reason, refused, private="", sample=one_line(reason, 400), mask=mask_numbers)

    def _answers(self, rows: pl.DataFrame) -> list[Answer | None]:
        """The check's answer for each row that has an output. Each call starts a new process."""
        path, name = self.target
        if not self.origin.trust:
            raise UntrustedError(
                f"runs the Python code in {self.origin.relative(path)}; read it, then pass --trust"
            )
        answered = rows["output"].is_not_null()
        if "tool_calls" in rows:
            answered |= rows["tool_calls"].fill_null("") != ""
        with Worker(path, name, self.code.sources) as worker:
            answers = iter(list(worker.answers(_arguments(rows.filter(answered)))))
        return [next(answers) if has_answer else None for has_answer in answered]


def _arguments(rows: pl.DataFrame) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's output, which is empty beside tool calls alone, and its item."""
    names = {c: c.removeprefix(FIELD) for c in rows.columns if c.removeprefix(FIELD) not in rows}
    for item in rows.rename(names).iter_rows(named=True):
        yield item.pop("output") or "", item
