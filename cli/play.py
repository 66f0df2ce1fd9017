"""`sparring play`: a game in the terminal.

The board is up before Numba and torch are imported, so nothing heavy may be imported on the way.
"""

import os
import re
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..games.diagram import EMPTY_BOARDS, LONGEST_SIDE, Diagram
from ..games.errors import InputError
from .options import ConfigFiles, Debug, Overrides, Search
from .output import results

if TYPE_CHECKING:
    from ..agents.sitting import Sitting
    from ..games.game import Game


def play(
    game_or_run: Annotated[
        str,
        typer.Argument(
            metavar="GAME_OR_RUN", help="A game such as connect4, a run folder, or latest."
        ),
    ],
    against: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT",
            help="champion, a run folder, random, heuristic, minimax:DEPTH, mcts:SIMULATIONS, "
            "perfect, or human for two people. By default the champion, or else the game's "
            "newest run, or else a built-in agent.",
        ),
    ] = None,
    level: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="1 to 3 slip, 4 is the agent as it is, and 5 and 6 search. By default 4.",
        ),
    ] = None,
    seat: Annotated[
        int, typer.Option(metavar="N", min=0, help="Your seat: 0 moves first, 1 second.")
    ] = 0,
    search: Search = 0,
    moves: Annotated[
        str, typer.Option("--moves", metavar="MOVES", help="Start after these, such as 4453.")
    ] = "",
    watch: Annotated[
        str | None, typer.Option(metavar="AGENT", help="An agent takes your seat, and you watch.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Fixes all random choices, which else vary.")
    ] = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="Print lines and never redraw, as in a pipe.")
    ] = False,
    game: Annotated[
        str | None,
        typer.Option("--game", metavar="GAME", help="For a run on your own module: its name."),
    ] = None,
    config: ConfigFiles = None,
    overrides: Overrides = None,
    debug: Debug = False,
) -> None:
    """Play a game against an agent or a friend, or watch two agents.

    Example: sparring play connect4 --level 2 --seat 1
    """
    stored = _stored_game(game_or_run)

    def set_up() -> "Sitting":
        from ..agents.sitting import Sitting
        from ..games.registry import make

        run = game_or_run if _names_a_run(game_or_run) else None
        if run and (config or overrides):
            raise InputError("A run brings its own settings, so it takes no --config or --set.")
        if game and not run:
            raise InputError(f"--game goes with a run, and {game_or_run} isn't one.")
        if run and not game:
            rules = _game_of_run(run, stored)
        else:
            agents = [name for name in (run, against, watch) if name]
            rules = _game(game or game_or_run, config, overrides, agents)
        return Sitting(
            make(rules),
            against=run if against is None else against,
            watch=watch,
            seat=seat,
            level=level,
            search=search,
            moves=moves,
            seed=seed,
        )

    sketch = _empty_board(stored, overrides or []) if stored and not config else None
    if plain or results.is_dumb_terminal or not (sys.stdin.isatty() and sys.stdout.isatty()):
        from .play_lines import play_in_lines

        # Lines can't be taken back, so what may well be refused is checked before any board.
        play_in_lines(
            None if (against, watch) != (None, None) or moves or overrides else sketch, set_up
        )
    else:
        from .play_screen import play_on_screen

        play_on_screen(sketch, set_up)


def _stored_game(name: str) -> dict[str, Any] | None:
    """The name and options of a game with a board, or of a run's game if they can be read."""
    if name in EMPTY_BOARDS or name == "champion":
        return {"name": "connect4" if name == "champion" else name, "options": {}}
    from ..agents.checkpoints import BAD_JSON, Checkpoint
    from ..agents.run_folders import RunFolder, newest_run

    with suppress(*BAD_JSON):  # `load` will say what is wrong
        folder = RunFolder((newest_run() or name) if name == "latest" else name)
        part = Checkpoint([folder.path, *folder.checkpoints()][-1]).read("game")
        return part | {"name": str(part["name"]), "options": dict(part["options"])}
    return None


def _empty_board(game: dict[str, Any], overrides: list[str]) -> Diagram | None:
    """What the game will start from, where that is plain without building its rules."""
    settings = [re.fullmatch(r"game\.(rows|columns|connect)=(\d\d?)", text) for text in overrides]
    if game["name"] not in EMPTY_BOARDS or not all(settings):
        return None
    board = EMPTY_BOARDS[game["name"]]
    options = game["options"] | {found[1]: int(found[2]) for found in settings if found}
    rows, columns = options.get("rows", board.rows), options.get("columns", board.columns)
    drawable = all(isinstance(side, int) and 2 <= side <= LONGEST_SIDE for side in (rows, columns))
    return replace(board, rows=rows, columns=columns) if drawable else None


def _names_a_run(name: str) -> bool:
    from ..agents.loading import NAMED_RUNS
    from ..games.registry import names_game

    return not names_game(name) and (name in NAMED_RUNS or os.sep in name or os.path.lexists(name))


def _game(
    name: str, files: list[Path] | None, overrides: list[str] | None, agents: list[str]
) -> "Game":
    from ..games.registry import GAMES, check_game_name, make_game

    check_game_name(name)
    if name in GAMES and not (files or overrides):  # the settings are slow to import
        return make_game(name)
    from ..training.config import resolve_game

    return resolve_game(name, files=files, overrides=overrides, agents=agents)


def _game_of_run(run: str, stored: dict[str, Any] | None) -> "Game":
    from ..agents.checkpoints import BAD_JSON
    from ..agents.loading import load
    from ..games.registry import stored_game

    with suppress(*BAD_JSON):
        return stored_game(stored or {})  # which needn't wait for torch
    return load(run).game
