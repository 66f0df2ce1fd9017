"""The weakest opponent."""

from ..games.keys import choose, fold
from .agent import Agent, Choices, Turns


class RandomAgent(Agent):
    """Plays each legal move equally often."""

    def act(self, turns: Turns) -> Choices:
        return Choices(choose(turns.masks, fold(turns.keys, self.seed)))
