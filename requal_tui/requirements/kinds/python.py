"""The requirement that a user's own function accepts the output.

The function runs in a process of its own, `worker_main`, where it cannot hang, end or garble
requal.
"""

import ast
import json
import os
import pickle
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from itertools import chain, compress
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import PIPE, Popen
from threading import Thread
from typing import Any, NamedTuple

import polars as pl

from requal_tui.doubts import asks
from requal_tui.errors import BadInputError, suggest, typed
from requal_tui.files import read_text
from requal_tui.requirements.failure import Failure, mask_numbers
from requal_tui.requirements.json_values import digest
from requal_tui.requirements.requirement import ERRORED, Outputs, Requirement, UntrustedError
from requal_tui.runs.frame import FIELD
from requal_tui.text import counted, inert, listed, one_line

_EXCEPTIONS_SHOWN = 3
_NO_MEANING = ("ctx", "kind", "type_comment", "type_ignores")
CHECK_SECONDS = 30.0
"""How long a check may take over one output."""
IMPORT_SECONDS = 50.0
_EXIT_SECONDS = 2.0

_Replies = SimpleQueue[bytes]
"""The lines that the process wrote, and then an empty one."""


class WorkerResult(NamedTuple):
    passed: bool | None
    """None if the check raised."""
    reason: str
    """The check's own reason, or the type and line of what it raised."""


_NO_OUTPUT = WorkerResult(False, "")


class PythonFunction(Requirement):
    only_form = False
    sees_calls = True
    reads_item = True

    function: str

    def prepare(self) -> None:
        file, _, self.check = self.function.rpartition(":")
        self.path = self.origin.path(file)
        self.sources: dict[Path, str] = {}
        """The file and the modules beside it that it imports. None is executed in this process."""
        self.pinned |= {
            "function": f"{self.origin.relative(self.path)}:{self.check}",
            "digests": {},
        }
        with self.blame("function"):
            if not file.endswith(".py") or not self.check.isidentifier():
                raise BadInputError(f'"{self.function}" should read like "checks.py:house_style"')
            self._read(self.path)
        self.files = tuple(self.sources)

    def _read(self, path: Path) -> None:
        name = self.origin.relative(path)
        source = self.sources[path] = read_text(path)
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source, name)
            self.pinned["digests"][name] = digest(_as_json(tree))
        except SyntaxError as error:
            raise BadInputError(f"{name}:{error.lineno or 1}: not Python: {error.msg}") from error
        except (ValueError, RecursionError, MemoryError) as error:
            raise BadInputError(f"{name}: cannot be read as Python: {error}") from error
        for module in _imported(tree):
            neighbour = self.path.parent / f"{module}.py"
            if neighbour not in self.sources and neighbour.is_file():
                self._read(neighbour)

    def describe(self) -> str:
        return f"passes {self.function}"

    def holds(self, outputs: Outputs) -> pl.Series:
        answers = self._answers(outputs)
        given = [answer for answer in answers if answer is not _NO_OUTPUT]
        if given and all(answer.passed is None for answer in given):
            raise BadInputError(f"{self.function} raised on every output; first: {given[0].reason}")
        fails_anyway = (outputs.is_silent & ~outputs.has_calls) | outputs.rows[ERRORED]
        undecided = compress(answers, ~fails_anyway)
        raised = Counter(answer.reason for answer in undecided if answer.passed is None)
        if raised:  # a question: skipping or failing those outputs could favour the candidate
            names = listed([name for name, _ in raised.most_common()], _EXCEPTIONS_SHOWN)
            cause = f"the check {self.name} raised {names} on {counted(raised.total(), 'output')}"
            remedy = "catch that in the function and return False, or limit the check with `only`"
            outputs.doubts.append(asks("check_raised", cause, remedy))
        return pl.Series([answer.passed for answer in answers], dtype=pl.Boolean)

    def failures(self, outputs: Outputs) -> Iterator[Failure | None]:
        refused = f"{self.check} returned False"
        for passed, reason in self._answers(outputs):
            if passed is None:
                yield Failure.of(f"the check raised {reason}")
            elif passed:
                yield None
            elif reason:
                yield Failure(reason, refused, private=mask_numbers(one_line(reason, 400)))
            else:
                yield Failure.of(refused)

    def _answers(self, outputs: Outputs) -> list[WorkerResult]:
        """Return the check's answer for each row. A row with no output or calls fails unasked."""
        if not self.origin.trust:
            raise UntrustedError(
                f"runs the Python code in {self.origin.relative(self.path)}; read it, then "
                + typed("pass --trust", "say whether you trust it")
            )
        answered = outputs.texts.is_not_null() | outputs.has_calls
        rows = outputs.rows.drop(ERRORED, strict=False).filter(answered)
        plain_names = {column: column.removeprefix(FIELD) for column in rows.columns}
        rows = rows.rename({old: new for old, new in plain_names.items() if new not in rows})
        answers = iter(self._run(rows))
        return [next(answers) if has_answer else _NO_OUTPUT for has_answer in answered]

    def _run(self, rows: pl.DataFrame) -> list[WorkerResult]:
        """Return the function's answer for each row, from a new process.

        Raise BadInputError if it cannot be imported, returns no verdict, hangs or ends its process.
        """
        requests = chain(
            [(sys.path, self.path, self.check, self.sources)], rows.iter_rows(named=True)
        )
        answers = []
        with _process(requests) as replies:
            outcome, found = _receive(replies, f"importing {self.path.name}", IMPORT_SECONDS)
            if outcome == "raised":
                raise BadInputError(f"importing it raised {one_line(found, 240)}")
            if self.check not in found:
                raise BadInputError(
                    f'{self.path.name} has no function "{self.check}"; {suggest(self.check, found)}'
                )
            for _ in range(len(rows)):
                passed, reason = _receive(
                    replies, f"{self.function}, on one output,", CHECK_SECONDS
                )
                if passed == "returned":
                    raise BadInputError(
                        f"{self.function} returned {reason}; "
                        "return True or False, or that and a reason"
                    )
                answers.append(WorkerResult(passed, reason))
            with suppress(Empty):  # let it flush its files and run its exit handlers
                replies.get(timeout=_EXIT_SECONDS)
        return answers


def _receive(replies: _Replies, doing: str, seconds: float) -> Any:
    """Return the next reply. Raise BadInputError if the process hangs or ends first."""
    try:
        return json.loads(replies.get(timeout=seconds))
    except Empty:
        raise BadInputError(
            f"{doing} took more than {seconds:g} s and was stopped; look for an endless "
            "loop, a pattern that backtracks, or a call with no timeout"
        ) from None
    except ValueError:
        raise BadInputError(
            f"{doing} ended its process; look for os._exit, a crash in a library, "
            "or too little memory"
        ) from None


@contextmanager
def _process(requests: Iterable[object]) -> Iterator[_Replies]:
    """Start `worker_main` on these requests. Leaving the `with` ends it and all its children."""
    theirs, lifeline = os.pipe()
    inherited = [theirs] if os.name == "posix" else []
    process: Any = Popen(
        [sys.executable, "-Pu", Path(__file__).with_name("worker_main.py"), *map(str, inherited)],
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        env=os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"},
        pass_fds=inherited,
        start_new_session=True,
    )
    os.close(theirs)
    replies = _Replies()

    def send() -> None:
        with suppress(OSError), process.stdin:  # if it has died, the next reply shows that
            for request in requests:
                pickle.dump(request, process.stdin)

    def collect() -> None:
        with process.stdout:
            for line in chain(process.stdout, [b""]):
                replies.put(line)

    def relay_printing() -> None:
        """Through `sys.stderr`, which the app and a notebook replace with their own."""
        with TextIOWrapper(process.stderr, "utf-8", "replace") as printed:
            while line := printed.readline(65_536):
                with suppress(OSError, ValueError):
                    print(inert(line.removesuffix("\n")), file=sys.stderr)

    threads = [Thread(target=job, daemon=True) for job in (send, collect, relay_printing)]
    try:
        for thread in threads:
            thread.start()
        yield replies
    finally:
        os.close(lifeline)
        if not inherited:  # so no supervisor waits on the lifeline
            process.kill()
        process.wait()
        threads[-1].join(_EXIT_SECONDS)


def _imported(tree: ast.Module) -> Iterator[str | None]:
    """Yield the name of each module that the code imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def _as_json(node: Any) -> Any:
    """Return a syntax tree as JSON, without empty fields, since each Python version adds some."""
    match node:
        case list():
            return [_as_json(child) for child in node if not _is_prose(child)]
        case ast.Constant(value):
            return ["Constant", ascii(value)]
        case ast.JoinedStr(parts):
            return ["JoinedStr", _joined(parts)]
        case ast.AST():
            fields = {k: _as_json(v) for k, v in ast.iter_fields(node) if k not in _NO_MEANING}
            return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]
    return node


def _is_prose(node: Any) -> bool:
    """Return whether a node is a docstring, or another constant that stands alone."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _joined(parts: list[ast.expr]) -> list[Any]:
    """Return an f-string's parts with its plain text joined, which versions cut differently."""
    joined: list[Any] = [""]
    for part in parts:
        if isinstance(part, ast.Constant):
            joined[-1] += part.value
        else:
            joined += [_as_json(part), ""]
    return joined
