"""Choosing moves from values: greedily, or with masked epsilon-greedy exploration."""

import numpy as np

from ..games.arrays import Bools, Floats, Ints, State
from ..games.game import Game, Rules
from ..games.keys import choose, fold, uniform
from .agent import Turns
from .settings import ExplorerSettings

# Salts for the draws that are made from one key.
OPENING_LENGTH, WHETHER, WHICH = -1, 1, 2


class DivergedError(ArithmeticError):
    """A network's values or loss are no longer numbers."""

    def __init__(self) -> None:
        super().__init__(
            "The network gave NaN. Try a lower learning rate, "
            "and check that observations and rewards are finite."
        )


def greedy(values: Floats, masks: Bools) -> Ints:
    """The best legal action of each row `[N, actions]`, with ties going to the lowest."""
    legal_values = np.where(masks, values, -np.inf)
    best = legal_values.max(axis=1, keepdims=True)
    if np.isnan(best).any():
        raise DivergedError
    # Comparing again keeps the choice legal even when every value is -inf.
    actions: Ints = (masks & (legal_values == best)).argmax(axis=1)
    return actions


class EpsilonGreedy:
    """Plays a uniformly random legal move with probability epsilon, and otherwise the best one."""

    def __init__(self, game: Game, settings: ExplorerSettings, *, seed: int = 0) -> None:
        self._settings, self._seed = settings, seed
        longest_game = game.longest_game if isinstance(game, Rules) else 0
        self._longest_opening = round(settings.opening * longest_game)
        self._moves, self._progress = 0, 0.0

    @property
    def epsilon(self) -> float:
        start, end, steps = self._settings.start, self._settings.end, self._settings.steps
        done = min(1.0, self._moves / steps) if steps else self._progress
        if self._settings.schedule == "exponential":
            return float(start * (end / start) ** done)
        return start + (end - start) * done

    def advance(self, moves: int, progress: float) -> None:
        self._moves, self._progress = self._moves + moves, progress

    def choose(self, turns: Turns, values: Floats, lost: Bools | None = None) -> Ints:
        """Actions `[N]`. Epsilon's moves avoid those proved `lost`, unless all of them are.

        An opening's moves avoid nothing, so that the agent meets the positions that people reach.
        """
        keys, candidates = fold(turns.keys, self._seed), turns.masks
        opening = self._in_opening(turns)
        if lost is not None:
            hopeful = candidates & (opening[:, None] | ~lost)
            candidates = np.where(hopeful.any(axis=1, keepdims=True), hopeful, candidates)
        at_random = uniform(fold(keys, WHETHER)) < self._rates(turns, opening)
        return np.where(
            at_random, choose(candidates, fold(keys, WHICH)), greedy(values, turns.masks)
        )

    def get_state(self) -> State:
        return {"moves": self._moves, "progress": self._progress}

    def set_state(self, state: State) -> None:
        self._moves, self._progress = state["moves"], state["progress"]

    def _in_opening(self, turns: Turns) -> Bools:
        if not turns.learning or turns.episode_keys is None or turns.moves is None:
            return np.zeros(len(turns), bool)
        # The length comes from the episode alone, so that the seats agree on it.
        draws = uniform(fold(turns.episode_keys, OPENING_LENGTH))
        return turns.moves + 1 <= draws * (self._longest_opening + 1)

    def _rates(self, turns: Turns, opening: Bools) -> Floats:
        rates = np.where(opening, 1, self.epsilon).astype(np.float32)
        if turns.epsilon is not None:
            rates = np.where(np.isnan(turns.epsilon), rates, turns.epsilon)
        return rates
