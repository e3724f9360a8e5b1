"""The command line. Commands import the engine when they run, so that --help is instant."""

from collections.abc import Sequence

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        from requal_tui.cli import root

        return root.main(arguments)
    except KeyboardInterrupt:  # during the imports, or a second one
        return INTERRUPTED
