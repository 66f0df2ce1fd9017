"""Agents that keep a value for each observation and action: Monte Carlo, Q-learning and SARSA."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..games.arrays import Array, Bools, Floats, Ints, State
from ..games.env import Env
from ..games.errors import InputError, unknown, whole_number
from ..games.game import Game
from ..games.jit import kernel
from ..games.keys import episode_keys
from .agent import Choices, LearningAgent, Turns
from .explorers import build_explorer, greedy
from .table import UNKNOWN, Table
from .tabular_settings import METHODS, Method, TabularSettings
from .trajectories import Trajectories

MONTE_CARLO, Q_LEARNING, SARSA = range(len(METHODS))
SMOOTHING = 0.05  # of the reported loss and value


class TabularAgent(LearningAgent):
    """`TabularAgent(env, "sarsa", discount=1, explorer={"end": 0.1})`.

    It learns from its seat's own moves and rewards, so it assumes nothing of the other seats.
    `seat` matters only in a game whose seats have different spaces.
    """

    def __init__(
        self,
        game: Game | Env,
        method: Method = "q-learning",
        *,
        seed: int = 0,
        settings: TabularSettings | None = None,
        train: bool = True,
        seat: int = 0,
        **changes: Any,
    ) -> None:
        super().__init__(game, seed=seed)
        if method not in METHODS:
            raise unknown("tabular method", str(method), METHODS)
        if not isinstance(settings, TabularSettings | None):
            raise InputError(f"settings takes a TabularSettings, not a {type(settings).__name__}.")
        self.method, self.train = method, train
        self.seat = whole_number("seat", seat, 0, self.game.seats[-1])
        self.settings = (settings or TabularSettings()).updated(changes)
        self.explorer = build_explorer(self.game, self.settings.explorer, seed=seed)
        self.table = Table(self.game.action_count(seat), self.settings.megabytes)
        self._figures: dict[str, float] = {}
        self._cuts = 0  # trajectories that stopped short of an end

    def values(self, states: Array) -> Floats:
        """Q `[N, actions]` for the seat to move. What it has never tried is worth 0."""
        return self.table.values[self.table.find(self.game.observe(states))].astype(np.float32)

    def act(self, turns: Turns) -> Choices:
        values = np.where(turns.masks, self.values(turns.states), -np.inf)
        if turns.explore:
            return Choices(self.explorer.choose(turns, values), values)
        return Choices(greedy(values, turns.masks), values)

    def remember(self, trajectories: Trajectories, own: Bools) -> None:
        moves = trajectories.by_seat(own)
        states, actions = trajectories.states[moves], trajectories.actions[moves]
        masks = trajectories.masks[moves, : self.game.action_count(self.seat)]
        if len(unplayed := np.flatnonzero(actions == self.game.noop(self.seat))):
            actions[unplayed] = self._would_play(states[unplayed], masks[unplayed])
        rows = self.table.claim(self.game.observe(states))
        updates, squared_errors, values = _update(
            self.table.values,
            self.table.visits,
            rows,
            masks,
            actions,
            trajectories.rewards[moves],
            trajectories.terminal[moves],
            trajectories.last[moves],
            METHODS.index(self.method),
            self.settings.discount,
            self.settings.recency,
            self.settings.step_size or 0.0,
        )
        for name, total in [("loss", squared_errors), ("value", values)] if updates else []:
            smoothed = self._figures.get(name, total / updates)
            self._figures[name] = smoothed + SMOOTHING * (total / updates - smoothed)

    def learn(self, moves: int, progress: float) -> None:
        self.explorer.advance(moves, progress)

    def metrics(self) -> Mapping[str, float]:
        return self._figures | self.explorer.metrics() | {"positions": len(self.table)}

    def get_state(self) -> State:
        return {
            "table": self.table.get_state(),
            "explorer": self.explorer.get_state(),
            "figures": self._figures,
            "cuts": self._cuts,
        }

    def set_state(self, state: State) -> None:
        self.table.set_state(state["table"])
        self.explorer.set_state(state["explorer"])
        self._figures, self._cuts = dict(state["figures"]), state["cuts"]

    def _would_play(self, states: Array, masks: Bools) -> Ints:
        """The moves that truncated games were denied, to bootstrap from."""
        keys = episode_keys(self.seed, self._cuts + np.arange(len(masks)))
        self._cuts += len(masks)
        turns = Turns(seat=self.seat, states=states, masks=masks, keys=keys, explore=True)
        return self.act(turns).actions


@kernel
def _update(
    values: Array,
    visits: Ints,
    rows: Ints,
    masks: Bools,
    actions: Ints,
    rewards: Floats,
    terminal: Bools,
    last: Bools,
    method: int,
    discount: float,
    recency: float,
    step_size: float,
) -> tuple[int, float, float]:
    """Learn from each trajectory, last move first, so that its end reaches its start at once.

    Returns the number of updates, and the sums of their squared errors and of their values.
    """
    updates, squared_errors, total = 0, 0.0, 0.0
    ahead = 0.0  # what the seat's next position is worth
    for move in range(len(rows) - 1, -1, -1):
        row, action = rows[move], actions[move]
        cut = last[move] and not terminal[move]  # such a move is only there to bootstrap from
        target = rewards[move] + (0.0 if terminal[move] else discount * ahead)
        if not cut and row != UNKNOWN:
            error = target - values[row, action]
            values[row, action] += error * (step_size or recency / (recency + visits[row, action]))
            visits[row, action] += 1
            updates, squared_errors, total = updates + 1, squared_errors + error**2, total + target

        if not cut and (method == MONTE_CARLO or row == UNKNOWN):
            ahead = target
        elif method == Q_LEARNING:
            ahead = values[row][masks[move]].max()
        else:
            ahead = values[row, action]
    return updates, squared_errors, total
