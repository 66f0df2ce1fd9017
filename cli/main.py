"""The `sparring` command: finds the subcommand, and turns errors into exit codes."""

import io
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module

import typer

from ..games.errors import InputError
from .output import notes

# Each names a module and its function, which imports heavy things only when it is run.
COMMANDS = (
    "train",
    "play",
    "evaluate",
    "grade",
    "tournament",
    "sweep",
    "solve",
    "export",
    "plot",
    "config",
    "games",
    "check",
    "benchmark",
)

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
LONGEST_MESSAGE = 1000  # about bad input, which it may quote


def _about() -> None:
    """Train agents for turn-based games by self-play, grade them, and play them."""


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_about, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for name in names:
        app.command(name)(getattr(import_module(f".{name}", __package__), name))
    return app


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    app = build_app([name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS)
    _forgive_odd_characters()
    try:
        app(arguments, prog_name="sparring")
    except SystemExit as done:
        if not isinstance(done.code, int | None):  # a user's module left with a message
            raise
        return done.code or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if "--debug" in arguments:
            raise
        notes.print(f"Error: {_message(error)}", soft_wrap=True)
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    return 0


def _forgive_odd_characters() -> None:
    """Names and typed lines may hold any bytes, and not every terminal shows every character."""
    sys.stdin = sys.stdin or io.StringIO()  # None if the shell closed it
    for stream in sys.stdin, sys.stdout:
        if isinstance(stream, io.TextIOWrapper):
            with suppress(io.UnsupportedOperation):  # it has been read from already
                stream.reconfigure(errors="backslashreplace")


def _message(error: Exception) -> str:
    """With no character that a terminal would obey."""
    expected = isinstance(error, InputError | OSError)
    message = str(error) if expected else f"{type(error).__name__}: {error}"
    if isinstance(error, InputError) and len(message) > LONGEST_MESSAGE:
        message = f"{message[: LONGEST_MESSAGE // 2]} ... {message[-LONGEST_MESSAGE // 2 :]}"
    return "".join(it if it.isprintable() or it == "\n" else ascii(it)[1:-1] for it in message)
