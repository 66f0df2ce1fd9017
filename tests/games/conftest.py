import numpy as np
import pytest

from sparring.games import make, make_game
from sparring.games.keys import choose

# Game, rows, columns, connect: the usual boards, odd ones, and the extremes that fit 64 bits.
BOARDS = [
    ("connect4", 6, 7, 4),
    ("connect4", 2, 2, 2),
    ("connect4", 4, 5, 3),
    ("connect4", 7, 8, 4),
    ("connect4", 7, 8, 5),
    ("connect4", 3, 16, 3),
    ("connect4", 2, 16, 5),
    ("connect4", 15, 4, 4),
    ("connect4", 16, 3, 6),
    ("tictactoe", 3, 3, 3),
    ("tictactoe", 2, 5, 3),
    ("tictactoe", 7, 8, 4),
    ("tictactoe", 7, 7, 7),
    ("tictactoe", 3, 16, 16),
    ("tictactoe", 15, 4, 5),
    ("tictactoe", 16, 3, 4),
]


@pytest.fixture(params=BOARDS, ids=lambda board: "{}-{}x{}-{}".format(*board))
def board(request):
    """The rules on each of many boards."""
    name, rows, columns, connect = request.param
    return make_game(name, rows=rows, columns=columns, connect=connect)


@pytest.fixture
def board_states(board):
    """Every position, finished or not, of some random games on `board`."""
    env = make(board, batch=64)
    seen = [env.states().copy()]
    while not env.done.all():
        env.step(choose(env.masks(), env.keys()))
        seen.append(env.states().copy())
    return np.unique(np.concatenate(seen), axis=0)
