"""The program in which a Python check runs. It imports nothing of requal's, so it starts fast.

It reads pickles from stdin: the check, then each row. It answers with a line of JSON once the check
is imported, and then with one for each row.
"""

import builtins
import json
import os
import pickle
import signal
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple


class Modules(NamedTuple):
    """The study's modules, run from the text that was pinned and not from the disk."""

    folder: Path
    sources: dict[Path, str]

    def load(self, path: Path) -> ModuleType:
        """Return the module of one of the study's files, which is run on first use."""
        name = f"requal_checks_{path.stem}"
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            try:
                exec(compile(self.sources[path], path, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    def named(self, error: BaseException) -> str:
        """Return an error's type and the study's line. Its message may quote an output."""
        frames = traceback.walk_tb(error.__traceback__)
        places = [(Path(frame.f_code.co_filename), line) for frame, line in frames]
        ours = [f" at {path.name}:{line}" for path, line in places if path in self.sources]
        return type(error).__name__ + "".join(ours[-1:])

    def _import(self, name: str, *args: Any, **kwargs: Any) -> ModuleType:
        path = self.folder / f"{name}.py"
        return self.load(path) if path in self.sources else __import__(name, *args, **kwargs)


def reply_to(answer: Any) -> list[Any]:
    """Return the verdict and the reason in what a check returned, or else say what that was."""
    is_pair = isinstance(answer, tuple) and len(answer) == 2
    passed, reason = answer if is_pair else (answer, None)
    # numpy's bool, which its comparisons give, is not a subclass of Python's.
    if type(passed).__name__ in ("bool", "bool_") and isinstance(reason, str | None):
        return [bool(passed), reason and reason.encode(errors="replace").decode()]
    return ["returned", "None" if answer is None else f"a value of type {type(answer).__name__}"]


def supervise(lifeline: int) -> None:
    """Fork, and return in the child. The parent ends the whole group when requal lets go or dies.

    A thread could not do this: a pattern that backtracks never gives up the interpreter's lock.
    """
    if not (child := os.fork()):
        os.close(lifeline)
        return
    for stream in range(3):
        os.close(stream)
    os.read(lifeline, 1)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    os.killpg(os.getpid(), signal.SIGKILL)


def serve() -> None:
    """Import the check, and answer for each row until stdin ends."""
    # The check and its children get an empty stdin, and stderr in place of stdout.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", closefd=False)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(reply: list[Any]) -> None:
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()

    sys.path[:], path, name, sources = pickle.load(requests)
    modules = Modules(path.parent, sources)
    try:
        names = vars(modules.load(path))
    except BaseException as error:
        is_about_files = isinstance(error, ImportError | OSError | SyntaxError)
        send(["raised", modules.named(error) + (f": {error}" if is_about_files else "")])
        return
    send(["functions", [key for key, value in names.items() if callable(value)]])
    while requests.peek(1):
        item = pickle.load(requests)
        try:
            # The output is empty beside tool calls alone.
            reply = reply_to(names[name](item.pop("output") or "", item))
        except BaseException as error:
            reply = [None, modules.named(error)]
        send(reply)


if __name__ == "__main__":
    if sys.argv[1:]:
        supervise(int(sys.argv.pop()))
    serve()
