"""The command line. Commands import the engine when they run, so that --help is instant."""

from requal_tui.cli.root import main

__all__ = ["main"]
