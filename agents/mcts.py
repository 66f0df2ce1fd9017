"""An opponent that searches by Monte Carlo tree search, with no network."""

from ..games.arrays import Array, Keys
from ..games.env import Env
from ..games.errors import InputError, whole_number
from ..games.game import Game, Rules
from ..games.in_a_row import InARow
from ..games.keys import fold
from . import mcts_in_a_row, mcts_rules
from .agent import Agent, Choices, Turns
from .baseline import one_of_the_best

MOST_SIMULATIONS = 10_000_000  # a move; the tree then takes up to 480 MB, or twice that with chance
CERTAIN = 1 << 40  # outweighs any number of visits


class MCTSAgent(Agent):
    """Runs `simulations` a move, or fewer once the move is forced or the result is proved."""

    game: Rules

    def __init__(self, game: Game | Env, simulations: int, *, seed: int = 0) -> None:
        super().__init__(game, seed=seed)
        rules: Game = self.game.twin or self.game
        if not isinstance(rules, Rules):
            raise InputError(f"mcts copies positions, so it plays native games, not {rules.name}.")
        if rules.traits.information != "perfect":
            raise InputError(
                f"mcts would see what {rules.name} hides: it needs the trait information='perfect'."
            )
        self.game = rules
        self.simulations = whole_number("mcts's simulations", simulations, 1, MOST_SIMULATIONS)

    def act(self, turns: Turns) -> Choices:
        keys = fold(turns.keys, self.seed)
        found = self.search(turns.states, keys)
        scores = found["visits"] + CERTAIN * found["proof"]
        return Choices(one_of_the_best(scores, turns.masks, keys), found["value"])

    def search(self, states: Array, keys: Keys) -> Array:
        """A `VERDICT` on each move `[N, actions]`."""
        if isinstance(self.game, InARow):
            return mcts_in_a_row.search(self.game, states, keys, self.simulations)
        return mcts_rules.search(self.game, states, keys, self.simulations)
