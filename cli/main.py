"""The `sparring` command: finds the subcommand, and turns errors into exit codes."""

import sys
from collections.abc import Iterable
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
    try:
        app(arguments, prog_name="sparring")
    except SystemExit as done:
        return int(done.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if "--debug" in arguments:
            raise
        expected = isinstance(error, InputError | OSError)
        message = str(error) if expected else f"{type(error).__name__}: {error}"
        notes.print(f"Error: {message}", soft_wrap=True)
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    return 0
