"""What is true of PettingZoo's classic games, which declare no traits themselves."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .game import BOARD_GAME, Rules, Symmetry
from .in_a_row import connect4, tictactoe

BOARD = {key: value for key, value in vars(BOARD_GAME).items() if key != "players"}
BOARD["seats_alike"] = True
POKER = {"rewards": "at the end", "zero_sum": True}


class Classic(NamedTuple):
    traits: dict[str, Any]
    twin: Callable[[], Rules] | None = None
    symmetries: Callable[[tuple[int, ...]], list[Symmetry]] | None = None  # of a board's shape
    always_ends: bool = True


def _go_symmetries(shape: tuple[int, ...]) -> list[Symmetry]:
    """The seven other turns and mirror images. A move is a point, and then come pass and NoOp."""
    entries, points = np.arange(np.prod(shape)).reshape(shape), shape[0] * shape[1]
    boards = [np.rot90(side, turns) for side in (entries, entries[::-1]) for turns in range(4)]
    return [
        Symmetry(board.ravel(), np.append(board[:, :, 0] // shape[2], [points, points + 1]))
        for board in boards[1:]
    ]


# By name and version, since a new version may change the rules.
CLASSICS = {
    "connect_four_v3": Classic(BOARD, twin=connect4),
    "tictactoe_v3": Classic(BOARD, twin=tictactoe),
    "chess_v6": Classic(BOARD),
    "go_v6": Classic(BOARD, symmetries=_go_symmetries, always_ends=False),
    "leduc_holdem_v4": Classic(POKER),
    "texas_holdem_v4": Classic(POKER),
    "texas_holdem_no_limit_v6": Classic(POKER),
    "rps_v2": Classic({"chance": False, "zero_sum": True}),
}
