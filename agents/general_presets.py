"""The defaults for any game but a native duel, from its spaces, traits and speed."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..games.game import Game
from .settings import DQNSettings

# Roughly, on one core.
MOVE_SECONDS = 1e-4  # to play a move of a quick game, and learn from it
ROW_SECONDS, PRODUCT_SECONDS = 1e-5, 2.5e-10  # to train on a row, and for each product in that

HIGHEST_RATIO = 64
FEWEST_ROUNDS = 300  # steps of the whole batch in a run
SMALLEST_BUFFER, LARGEST_BUFFER_BYTES = 1_000, 10**8  # every checkpoint holds the buffers
FILTERS, SMALLEST_BOARD = 32, 4
MOST_PRODUCTS = {3: 250_000, 2: 250_000, 1: 1_000_000}  # of the filters on one board, by reach


class _Size(NamedTuple):
    from_moves: float
    hidden: tuple[int, ...]
    learning_rate: float
    batch_size: int
    replay_ratio: float
    games: int


SIZES = (
    _Size(0, (64, 64), 0.003, 128, 8, 16),
    _Size(80_000, (128, 128), 0.002, 256, 4, 64),
    _Size(1_500_000, (256, 128), 0.002, 512, 3, 128),
)
# Only the move played gets a target, and a random one may throw the game away.
FOR_DUELS = {
    "explorer": {"start": 0.15, "end": 0.15, "opening": 0.35},
    "fast": {"trace": 0.3, "look_ahead": False},
    "discount": 0.97,
    "averaging": 5,
}
FOR_THE_REST = {
    "explorer": {
        "start": 0.5,
        "end": 0.05,
        "schedule": "exponential",
        "opening": 0.5,
        "openings": 0.25,
    },
    "fast": {"look_ahead": False},
    "textbook": {"target_every": 10},
    "discount": 0.99,
    "averaging": 10,
}


def general_preset(
    game: Game, budget: float, step_seconds: float, estimator: str
) -> tuple[DQNSettings, int]:
    """The agent, and how many games to play at once. `step_seconds` is 0 where it is unknown."""
    moves, least_ratio = _pace(game, budget, step_seconds)
    size = max(each for each in SIZES if each.from_moves <= moves)
    negated = game.traits.duel and estimator == "fast"
    changes = {
        "network": {"hidden": size.hidden, "normalise": True} | _filters(game),
        "estimator": estimator,
        "greedy_rivals": game.traits.players > 1 and not negated,
        "learning_rate": size.learning_rate * (3 if negated else 1),
        "batch_size": size.batch_size,
        "replay_ratio": max(size.replay_ratio, least_ratio),
        "buffer_size": _buffer_size(game, moves, estimator),
    }
    agent = DQNSettings().updated(FOR_DUELS if negated else FOR_THE_REST).updated(changes)
    return agent, min(size.games, max(1, int(moves / FEWEST_ROUNDS)))


def _pace(game: Game, budget: float, step_seconds: float) -> tuple[float, float]:
    """The moves that a run will make, and the replay ratio that gives learning half of its time."""
    ends = math.prod(game.observation_shape()) + game.action_count()
    row_seconds = ROW_SECONDS + PRODUCT_SECONDS * 128 * (128 + ends)
    if step_seconds < MOVE_SECONDS:
        return budget / MOVE_SECONDS, 0
    step_seconds = 2 ** round(math.log2(step_seconds))  # so that the clock's noise seldom shows
    ratio = min(HIGHEST_RATIO, round(step_seconds / row_seconds))
    return budget / (step_seconds + ratio * row_seconds), ratio


def _filters(game: Game) -> dict[str, Any]:
    """For a board: the filters that see furthest at a fair cost."""
    shape = game.observation_shape()
    if len(shape) == 3 and min(shape[:2]) >= SMALLEST_BOARD:
        for reach, most in MOST_PRODUCTS.items():
            if math.prod(shape) * FILTERS * (2 * reach + 1) ** 2 <= most:
                return {"filters": FILTERS, "reach": reach}
    return {}


def _buffer_size(game: Game, moves: float, estimator: str) -> int:
    """Stored targets grow stale soon, the other seats' play in time, and the game itself never."""
    share = 0.03 if estimator == "fast" else 0.2 if game.traits.players > 1 else 0.5
    row_bytes = math.prod(game.state_shape) * np.dtype(game.state_dtype).itemsize + 20
    row_bytes += max(map(game.action_count, game.seats)) * (5 if estimator == "fast" else 1)
    rows = min(share * moves, LARGEST_BUFFER_BYTES / row_bytes) / game.traits.players
    return max(SMALLEST_BUFFER, int(round(rows, -3)))
