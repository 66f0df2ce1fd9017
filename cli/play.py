"""`sparring play`: a game against an agent, a line at a time."""

import os
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..games.errors import InputError, whole_number
from .options import ConfigFiles, Debug, Overrides
from .output import notes

if TYPE_CHECKING:
    from ..games.game import Game

UNTRAINED_OPPONENT = "mcts:1000"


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
            help="A run folder, random, heuristic, minimax:DEPTH, mcts:SIMULATIONS or perfect. "
            f"By default the game's newest run, or else {UNTRAINED_OPPONENT}.",
        ),
    ] = None,
    seat: Annotated[int, typer.Option(metavar="N", help="Your seat: 0 moves first, 1 second.")] = 0,
    moves: Annotated[
        str, typer.Option("--moves", metavar="MOVES", help="Start after these, such as 4453.")
    ] = "",
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="Fixes the opponent's random choices, which else vary."),
    ] = None,
    config: ConfigFiles = None,
    overrides: Overrides = None,
    debug: Debug = False,
) -> None:
    """Play a game against an agent.

    Example: sparring play connect4 --against minimax:4 --seat 1
    """
    from ..agents.loading import load
    from ..agents.run_folders import newest_run
    from .terminal_game import play_game

    whole_number("--seat", seat, 0, 1)
    seed = secrets.randbits(32) if seed is None else whole_number("--seed", seed, 0)
    game = _game(game_or_run, config, overrides)
    if against is None:
        against = _usual_opponent(game) if game else game_or_run
    elif game is None:
        game = load(game_or_run).game
    agent = load(against, game=game, seat=1 - seat, seed=seed)
    name = str(newest_run(game)) if against == "latest" else against
    play_game(agent, name=name, seat=seat, opening=moves)


def _game(name: str, files: list[Path] | None, overrides: list[str] | None) -> "Game | None":
    """The game of that name, or None if it names a run."""
    from ..games.registry import GAMES
    from ..training.config import resolve_game

    if name in GAMES or not (name == "latest" or os.sep in name or os.path.lexists(name)):
        return resolve_game(name, files=files, overrides=overrides)
    if files or overrides:
        raise InputError("A run brings its own settings, so it takes no --config or --set.")
    return None


def _usual_opponent(game: "Game") -> str:
    from ..agents.run_folders import RUNS, newest_run

    if run := newest_run(game):
        notes.print(f"Playing the newest run of {game.name}. --against picks another opponent.")
        return str(run)
    notes.print(
        f"{RUNS}/ holds no run of this game, so you play tree search. "
        f"To train an agent: sparring train {game.name}",
        soft_wrap=True,
    )
    return UNTRAINED_OPPONENT
