"""Choosing moves from values: greedily, or with epsilon-greedy or softmax exploration."""

from abc import ABC, abstractmethod
from pkgutil import resolve_name

import numpy as np

from ..games.arrays import Array, Bools, Floats, Ints, Keys, State
from ..games.game import Game
from ..games.jit import guarded
from ..games.keys import choose, fold, uniform
from .agent import Turns
from .settings import ExplorerSettings

KINDS = {"epsilon-greedy": "explorers:EpsilonGreedy", "softmax": "explorers:Softmax"}
# Salts for the draws that are made from one key.
HAS_OPENING, OPENING_LENGTH, WHETHER, WHICH, SOFTMAX = -2, -1, 1, 2, 3
USUAL_GAME = 40  # moves, for the openings of a game that doesn't say how long it can be


class DivergedError(ArithmeticError):
    """A network's values or loss are no longer numbers."""

    def __init__(self) -> None:
        super().__init__(
            "The network gave NaN. Try a lower learning rate, "
            "and check that observations and rewards are finite."
        )


@guarded
def greedy(values: Floats, masks: Bools) -> Ints:
    """The best legal action of each row `[N, actions]`, with ties going to the lowest."""
    actions = np.zeros(len(masks), np.int64)
    for row in range(len(masks)):
        best = -np.inf
        for action in range(masks.shape[1] - 1, -1, -1):
            if masks[row, action] and not values[row, action] < best:
                best, actions[row] = values[row, action], action
                if np.isnan(best):
                    raise DivergedError
    return actions


class Explorer(ABC):
    """Plays some moves uniformly at random: an opening's, and a share `epsilon` of the others."""

    def __init__(self, game: Game, settings: ExplorerSettings, *, seed: int = 0) -> None:
        self._settings, self._seed = settings, seed
        longest_game = getattr(game, "longest_game", USUAL_GAME)
        self._longest_opening = round(settings.opening * longest_game)
        self._moves, self._progress = 0, 0.0

    @property
    def epsilon(self) -> float:
        return 0.0

    def metrics(self) -> dict[str, float]:
        return {"epsilon": self.epsilon}

    def advance(self, moves: int, progress: float) -> None:
        self._moves, self._progress = self._moves + moves, progress

    def choose(self, turns: Turns, values: Floats, lost: Bools | None = None) -> Ints:
        """Actions `[N]`. Epsilon's moves avoid those proved `lost`, unless all of them are.

        An opening's moves avoid nothing, so that the agent meets the positions that people reach.
        """
        keys = fold(turns.keys, self._seed)
        rates, candidates = self._random_moves(turns, lost)
        return _some_at_random(self.by_value(values, turns.masks, keys), rates, candidates, keys)

    def weights(
        self, turns: Turns, values: Floats, actions: Ints, lost: Bools | None = None
    ) -> Floats:
        """The importance weights `[N]` under which the chosen `actions` look like greedy play."""
        best, (rates, candidates) = greedy(values, turns.masks), self._random_moves(turns, lost)
        by_luck = candidates[np.arange(len(best)), best] / candidates.sum(axis=1)
        chances = rates * by_luck + (1 - rates) * self.chance_of_best(values, turns.masks)
        weights = np.zeros(len(best), np.float32)
        np.divide(1, chances, out=weights, where=actions == best)
        return weights

    def get_state(self) -> State:
        return {"moves": self._moves, "progress": self._progress}

    def set_state(self, state: State) -> None:
        self._moves, self._progress = int(state["moves"]), float(state["progress"])

    @abstractmethod
    def by_value(self, values: Floats, masks: Bools, keys: Keys) -> Ints:
        """The moves that aren't uniformly random."""

    @abstractmethod
    def chance_of_best(self, values: Floats, masks: Bools) -> Array | float:
        """How often `by_value` plays the greedy move."""

    def scheduled(self, start: float, end: float) -> float:
        steps = self._settings.steps
        done = min(1.0, self._moves / steps) if steps else self._progress
        if self._settings.schedule == "exponential":
            return float(start * (end / start) ** done)
        return start + (end - start) * done

    def _random_moves(self, turns: Turns, lost: Bools | None) -> tuple[Floats, Bools]:
        """The chance `[N]` of a random move, and the moves `[N, actions]` that it may be."""
        opening, candidates = self._in_opening(turns), turns.masks
        rates = _rates(self.epsilon, opening, turns.epsilon)
        if lost is not None:
            hopeful = candidates & (opening[:, None] | ~lost)
            candidates = np.where(hopeful.any(axis=1, keepdims=True), hopeful, candidates)
        return rates, candidates

    def _in_opening(self, turns: Turns) -> Bools:
        has_openings = turns.learning and self._longest_opening
        if not has_openings or turns.episode_keys is None or turns.moves is None:
            return np.zeros(len(turns), bool)
        # The length comes from the episode alone, so that the seats agree on it.
        draws = uniform(fold(turns.episode_keys, OPENING_LENGTH))
        if self._settings.openings < 1:
            draws *= uniform(fold(turns.episode_keys, HAS_OPENING)) < self._settings.openings
        return turns.moves + 1 <= draws * (self._longest_opening + 1)


class EpsilonGreedy(Explorer):
    """Plays a uniformly random legal move with probability epsilon, and otherwise the best one."""

    @property
    def epsilon(self) -> float:
        return self.scheduled(self._settings.start, self._settings.end)

    def by_value(self, values: Floats, masks: Bools, keys: Keys) -> Ints:
        return greedy(values, masks)

    def chance_of_best(self, values: Floats, masks: Bools) -> float:
        return 1


class Softmax(Explorer):
    """Draws a legal move with odds of exp(value / temperature)."""

    @property
    def temperature(self) -> float:
        return self.scheduled(self._settings.start_temperature, self._settings.end_temperature)

    def metrics(self) -> dict[str, float]:
        return super().metrics() | {"temperature": self.temperature}

    def by_value(self, values: Floats, masks: Bools, keys: Keys) -> Ints:
        totals = self._odds(values, masks).cumsum(axis=1)
        draws = uniform(fold(keys, SOFTMAX))[:, None] * totals[:, -1:]
        actions: Ints = (totals > draws).argmax(axis=1)
        return actions

    def chance_of_best(self, values: Floats, masks: Bools) -> Array:
        chances: Array = 1 / self._odds(values, masks).sum(axis=1)
        return chances

    def _odds(self, values: Floats, masks: Bools) -> Array:
        """1 for the best move and 0 for illegal ones, however large the values are."""
        best = np.take_along_axis(values, greedy(values, masks)[:, None], axis=1)
        gaps = np.where(masks, 0, np.inf)
        np.subtract(best, values, out=gaps, where=masks & (values < best), dtype=np.float64)
        odds: Array = np.exp(-gaps / self.temperature)
        return odds


@guarded
def _rates(usual: float, opening: Bools, by_episode: Floats | None) -> Floats:
    rates = np.empty(len(opening), np.float32)
    for row in range(len(opening)):
        rates[row] = 1 if opening[row] else usual
        if by_episode is not None and not np.isnan(by_episode[row]):
            rates[row] = by_episode[row]
    return rates


@guarded
def _some_at_random(actions: Ints, rates: Floats, candidates: Bools, keys: Keys) -> Ints:
    draws, at_random = uniform(fold(keys, WHETHER)), choose(candidates, fold(keys, WHICH))
    chosen = np.empty(len(actions), np.int64)
    for row in range(len(actions)):
        chosen[row] = at_random[row] if draws[row] < rates[row] else actions[row]
    return chosen


def build_explorer(game: Game, settings: ExplorerSettings, *, seed: int = 0) -> Explorer:
    kind: type[Explorer] = resolve_name(f"{__package__}.{KINDS[settings.kind]}")
    return kind(game, settings, seed=seed)
