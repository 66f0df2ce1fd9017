"""The names of moves, such as `d3` or `fold`, which people read and type when they play."""

from collections.abc import Sequence
from functools import lru_cache

from .errors import list_of
from .game import Game
from .outside import OutsideGame

POKER = "call raise fold check"
KNOWN = {  # by version, since a new one may number its moves differently
    "gymnasium:Blackjack-v1": "stick hit",
    "gymnasium:CartPole-v1": "left right",
    "gymnasium:CliffWalking-v1": "up right down left",
    "gymnasium:FrozenLake-v1": "left down right up",
    "gymnasium:FrozenLake8x8-v1": "left down right up",
    "gymnasium:MountainCar-v0": "left coast right",
    "gymnasium:Taxi-v4": "down up right left pickup dropoff",
    "pettingzoo:classic/leduc_holdem-v4": POKER,
    "pettingzoo:classic/rps-v2": "rock paper scissors",
    "pettingzoo:classic/texas_holdem-v4": POKER,
    "pettingzoo:classic/texas_holdem_no_limit-v6": "fold call half-pot pot all-in",
}
CHESS, GO = "pettingzoo:classic/chess-v6", "pettingzoo:classic/go-v6"
MIRRORED_RANKS = str.maketrans("12345678", "87654321")


def move_name(game: Game, seat: int, action: int) -> str:
    """The game's own word for a move, or else nothing."""
    if hasattr(game, "move_name"):
        return str(game.move_name(action))
    if game.name == CHESS:
        return _chess_move(seat, action)
    names = _listed(game) if isinstance(game, OutsideGame) else ()
    return names[action] if action < len(names) else ""


def move_label(game: Game, seat: int, action: int) -> str:
    """Such as `4`, or `20 (d3)`."""
    name = move_name(game, seat, action)
    return f"{action + 1} ({name})" if name else str(action + 1)


@lru_cache(maxsize=1)
def _listed(game: OutsideGame) -> Sequence[str]:
    if game.name in KNOWN:
        return KNOWN[game.name].split()
    if game.name == GO:
        lines = range(1, game.observation_shape()[0] + 1)
        return [*(f"{row},{column}" for row in lines for column in lines), "pass"]
    if game.opener is None:
        return ()
    declared = getattr(game.opener(), "metadata", {}).get("move_names", ())
    names = list_of('metadata["move_names"]', declared, object, "a name")
    return ["-".join(str(name).split()) for name in names]  # a space would play the move


def _chess_move(seat: int, action: int) -> str:
    """PettingZoo notes each move once it has been legal, as white would make it."""
    from pettingzoo.classic.chess.chess_utils import actions_to_moves

    move: str = actions_to_moves.get(action, "").removesuffix("q")
    return move.translate(MIRRORED_RANKS) if seat else move
