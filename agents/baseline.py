"""What the hand-written opponents for k in a row share."""

from abc import abstractmethod

import numpy as np

from ..games.arrays import Array, Bools, Ints, Keys
from ..games.bitboard import ONE, Board, Geometry, count, threats
from ..games.env import Env
from ..games.errors import InputError
from ..games.game import Game
from ..games.in_a_row import InARow
from ..games.jit import kernel
from ..games.keys import choose, fold
from .agent import Agent, Choices, Turns

THREAT = 8  # what a cell that would complete a line is worth, in lines through a stone


class Baseline(Agent):
    """Scores every move, and plays one of the best at random."""

    name: str
    game: InARow

    def __init__(self, game: Game | Env, *, seed: int = 0) -> None:
        super().__init__(game, seed=seed)
        rules: Game = self.game.twin or self.game
        if not isinstance(rules, InARow):
            raise InputError(f"{self.name} plays only connect4 and tictactoe, not {rules.name}.")
        self.game = rules
        self.lines_through = np.zeros(64, np.int64)  # for the cell at each bit of a board
        self.lines_through[rules.cell_bits] = rules.lines.cells.sum(axis=0)

    @abstractmethod
    def scores(self, states: Array, keys: Keys) -> Ints:
        """`[N, actions]`: higher is better. The scores of illegal actions are ignored."""

    def act(self, turns: Turns) -> Choices:
        keys = fold(turns.keys, self.seed)
        return Choices(one_of_the_best(self.scores(turns.states, keys), turns.masks, keys))


def one_of_the_best(scores: Ints, masks: Bools, keys: Keys) -> Ints:
    scores = np.where(masks, scores, np.iinfo(np.int64).min)
    return choose(scores == scores.max(axis=1, keepdims=True), keys)


@kernel
def bit_index(cell: Board) -> int:
    return count(cell - ONE)


@kernel
def threat_balance(geometry: Geometry, own: Board, other: Board) -> int:
    """What `own`'s threats are worth, less the opponent's."""
    filled = own | other
    mine, theirs = threats(geometry, own, filled), threats(geometry, other, filled)
    return THREAT * (count(mine) - count(theirs))
