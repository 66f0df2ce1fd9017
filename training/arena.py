"""Where a run's games are played."""

from collections.abc import Sequence

import numpy as np

from ..agents.manager import MultiAgentManager
from ..games.arrays import Bools, Ints, Keys, State
from ..games.env import Env
from ..games.game import Outcome
from .providers import EpisodeParameters


class Arena:
    """Plays the games in this process. `Actors` plays them in others."""

    def __init__(self, manager: MultiAgentManager, env: Env) -> None:
        self.manager, self.env = manager, env
        self.gauges: dict[str, float] = {}  # its own figures, for the curves
        manager.begin(env)
        env.done[:], env.lost = True, env.lost[:0]

    def start(self, games: Ints, keys: Keys, chosen: Sequence[EpisodeParameters]) -> None:
        """Begin an episode in each of `games`. Without a provider, nothing is `chosen`."""
        self.manager.start(games)
        for game, each in zip(games, chosen, strict=False):
            self.manager.arrange(
                int(game), guests=each.guests, opening=each.opening, epsilon=each.epsilon
            )
        self.env.reset(games, keys=keys, options=[each.options for each in chosen] or None)

    def acting(self) -> Bools:
        """`[N, seats]`: who moves in the next step."""
        return self.env.acting()

    def move(self) -> tuple[Ints, Outcome]:
        actions = self.manager.act(self.env)
        return actions, self.env.step(actions)

    def learn(self, outcome: Outcome, progress: float) -> None:
        self.manager.learn(self.env, outcome, progress)

    def get_state(self) -> State:
        return {"env": self.env.get_state(), "manager": self.manager.get_state()}

    def set_state(self, state: State) -> None:
        if state["env"].keys() == {"done"}:  # the positions stayed behind, on actors
            self.env.lost = np.flatnonzero(~state["env"]["done"])
        else:
            self.env.set_state(state["env"])
        self.manager.set_state(state["manager"])
