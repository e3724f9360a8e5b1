"""The `requal` command, and the one place where an exception becomes an exit code."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import click

from requal_tui import __version__
from requal_tui.cli import app, commands, running
from requal_tui.cli.process import BROKEN_PIPE, INTERRUPTED
from requal_tui.errors import BadInputError, Exit, RequalError, bug_report, message_of, suggest
from requal_tui.text import inert


class _Root(click.Group):
    """Anything that is not a command is something to open in the app."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take what is no command as paths to open. Raise BadInputError for a mistyped command."""
        first = args[0] if args else ""
        if first not in (*self.commands, "--help", "-h", "--version"):
            if first.isalpha() and not Path(first).exists():
                raise BadInputError(
                    f'no command or file "{first}"; {suggest(first, self.commands)}'
                )
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return them in the order of their use, and not of the alphabet."""
        return list(self.commands)


@click.group(
    cls=_Root,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    subcommand_metavar="[STUDY | OLD NEW | COMMAND ...]",
    commands=[
        app.demo,
        app.open_command,
        running.run,
        app.init,
        commands.compare,
        commands.freeze,
        commands.check,
        commands.suggest,
        commands.amend,
        commands.accept,
        commands.merge,
        commands.reveal,
        commands.log,
        app.review,
        commands.report,
        commands.rollout,
        commands.plan,
        commands.sample,
        commands.find,
        commands.monitor,
    ],
)
@click.version_option(__version__, prog_name="requal")
def requal() -> None:
    """Decide, slice by slice, whether a candidate LLM can replace the incumbent.

    \b
    Examples:
      requal demo                         try the app on a sample study
      requal old.jsonl new.jsonl          open two runs in the app
      requal compare old.csv new.csv      print the table
      requal init study --incumbent old.jsonl --candidate new.jsonl
      requal freeze study --signer NAME   fix the limits before the results load
      requal check study                  the verdict

    \b
    Exit codes: 0 pass or done, 1 fail, 2 bad input, 3 inconclusive,
    4 refused, 70 a bug in requal.
    """


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. An error is one line on standard error."""
    # A stream that was closed before the start is None.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    given = sys.argv[1:] if arguments is None else arguments
    # click's own main() would exit 1, which is our FAIL, on a closed pipe or an interrupt.
    try:
        with requal.make_context("requal", [*given]) as context:
            code = requal.invoke(context)
        sys.stdout.flush()
        return int(code or Exit.PASS)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        usage = error.ctx if isinstance(error, click.UsageError) else None
        hint = f" See `{usage.command_path} --help`." if usage else ""
        return _complain(error.format_message() + hint, Exit.BAD_INPUT)
    except RequalError as error:
        return _complain(str(error), error.exit_code)
    except (KeyboardInterrupt, click.Abort):
        return _complain("interrupted", INTERRUPTED)
    except BrokenPipeError:
        _write(sys.stdout, "")
        return BROKEN_PIPE
    except OSError as error:
        _write(sys.stdout, "")
        return _complain(message_of(error), Exit.BAD_INPUT)
    except BaseException as error:  # a panic in polars is no Exception
        if os.environ.get("REQUAL_DEBUG"):
            raise
        return _complain(bug_report(error), Exit.BUG)


def _complain(message: str, code: int) -> int:
    _write(sys.stderr, f"requal: {inert(message)}\n")
    return int(code)


def _write(stream: TextIO, text: str) -> None:
    """Write and flush. If the stream takes no more, drop what waits for it, or Python would exit
    with 120."""
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
