"""The command line: options in, a call to the API, and printing. Its front is `main`, which the
`requal` command calls through `program`.

Commands import the engine only when they run, so that --help is instant.
"""

import atexit
import os
from collections.abc import Sequence

from requal_tui.cli.process import INTERRUPTED, tune


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default this process's own, and return its exit code."""
    if arguments is None:  # the process is requal's own, and not a caller's
        tune()
    try:
        from requal_tui.cli.root import run

        return run(arguments)
    except KeyboardInterrupt:  # during the imports, or a second one
        return INTERRUPTED


def program() -> int:
    """Run `main`, and end the process without freeing each object, which takes a while."""
    codes: list[int] = []

    @atexit.register  # the first, so it runs after every other handler
    def end() -> None:
        for code in codes:
            print(end="", flush=True)  # which allows for no standard output
            os._exit(code)

    codes.append(main())
    return codes[0]
