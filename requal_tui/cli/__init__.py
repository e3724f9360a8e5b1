"""The command line. Commands import the engine when they run, so that --help is instant."""

from collections.abc import Sequence

from requal_tui.cli.process import tune

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is requal's own, and not a caller's
        tune()
    try:
        from requal_tui.cli import root

        return root.main(arguments)
    except KeyboardInterrupt:  # during the imports, or a second one
        return INTERRUPTED
