"""The fast estimator: lambda-returns, worked out once when a game ends, with no target network."""

from functools import cached_property
from typing import Any

import numpy as np

from ..games.arrays import Array, Bools, Floats, Ints
from ..games.errors import InputError
from ..games.game import Rules
from ..games.in_a_row import InARow
from ..games.jit import kernel
from ..games.solver import Solver
from .agent import Turns
from .estimators import CLEARLY_WORSE, Appraisal, Estimator, Lesson
from .networks import QNetwork
from .replay import ReplayBuffer
from .trajectories import Trajectories

UNPLAYED_WEIGHT = 0.5


class FastEstimator(Estimator):
    """In a duel, a move is worth minus what the next position is worth to the rival.

    That gives each move a target from the very next move. With look-ahead, it gives one to every
    legal move, played or not.
    """

    def columns(self, actions: int) -> dict[str, int]:
        return {"targets": actions}

    def appraise(self, turns: Turns, rival: QNetwork | None) -> Appraisal:
        game = self._rules_to_look_ahead()
        if self.settings.fast.solve_last and not isinstance(game, InARow):
            raise InputError("fast.solve_last needs connect4 or tictactoe, with fast.look_ahead.")
        if game is None:
            return super().appraise(turns, rival)
        values = self._proven(game, turns.states)
        lost, open_moves = values < 0, turns.masks & np.isnan(values)
        if rival is None:
            values[open_moves] = super().appraise(turns, rival).values[open_moves]
        else:
            values[open_moves] = self._values_after(game, turns, open_moves, rival)
        return Appraisal(values, lost)

    def annotate(
        self, trajectories: Trajectories, rows: Ints, actions: int, rival: QNetwork | None
    ) -> dict[str, Array]:
        masks, values = trajectories.masks, trajectories.values.copy()
        if len(cut := np.flatnonzero(trajectories.last & ~trajectories.terminal)):
            self._value_final_positions(trajectories, cut, np.isin(cut, rows), rival, values)
        game, rewards = self._rules_to_look_ahead(), trajectories.rewards
        if game:
            rewards = rewards * _margins(game, trajectories)
        returns = lambda_returns(
            trajectories.games,
            trajectories.seats,
            masks,
            values,
            trajectories.actions,
            np.where(trajectories.weights > 0, rewards, np.float32(np.nan)),
            trajectories.terminal,
            self.settings.discount,
            self.settings.fast.trace,
            CLEARLY_WORSE * self.network.unit,
            self.network.game.traits.duel,
        )
        targets = np.full((len(rows), actions), np.nan, np.float32)
        if game:
            targets = np.where(masks[rows, :actions], values[rows, :actions], targets)
        targets[np.arange(len(rows)), trajectories.actions[rows]] = returns[rows]
        return {"targets": targets}

    def lesson(self, buffer: ReplayBuffer, rows: Ints) -> Lesson:
        targets = buffer["targets"][rows]
        known = ~np.isnan(targets)
        weights = known * np.float32(UNPLAYED_WEIGHT)
        weights[np.arange(len(rows)), buffer["actions"][rows]] = 1
        targets[~known] = 0
        return Lesson(buffer["states"][rows], buffer["masks"][rows], targets, weights)

    def __getstate__(self) -> dict[str, Any]:
        """The solver's table only saves time, so a copy starts without it."""
        return {name: part for name, part in vars(self).items() if name != "_solver"}

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.network.game)

    def _proven(self, game: Rules, states: Array) -> Floats:
        if not (solve_last := self.settings.fast.solve_last):
            return game.proven(states)
        late = np.bitwise_count(states).sum(axis=1) + solve_last >= game.longest_game
        values = np.empty((len(states), game.action_count()), np.float32)
        values[late], values[~late] = self._solver.proven(states[late]), game.proven(states[~late])
        return values

    def _value_final_positions(
        self,
        trajectories: Trajectories,
        cut: Ints,
        own: Bools,
        rival: QNetwork | None,
        values: Floats,
    ) -> None:
        """Fill in `values` for the rows `cut`, at which the seats' trajectories break off."""
        valuers = [(self.network, cut[own])]
        if rival and self.network.game.traits.duel:
            valuers.append((rival, cut[~own]))
        for network, rows in valuers:
            masks = trajectories.masks[rows, : network.actions]
            values[rows, : network.actions] = network.values(trajectories.states[rows], masks)

    def _rules_to_look_ahead(self) -> Rules | None:
        game = self.network.game
        suitable = game.traits.duel and not game.traits.chance and self.settings.fast.look_ahead
        return game if suitable and isinstance(game, Rules) else None

    def _values_after(self, game: Rules, turns: Turns, moves: Bools, rival: QNetwork) -> Floats:
        """What each of `moves` leads to, as the network of whoever moves next sees it."""
        rows, actions = np.nonzero(moves)
        after, rewards, ended = game.play(turns.states[rows], actions, turns.keys[rows])
        masks, again = game.legal(after), game.mover(after) == turns.seat
        values = rewards[:, turns.seat] * game.margins(after)
        for network, sign, its_turn in (rival, -1, ~again), (self.network, 1, again):
            chosen = np.flatnonzero(its_turn & ~ended)
            best = network.values(after[chosen], masks[chosen], rough=True).max(axis=1)
            values[chosen] = sign * self.settings.discount * best
        return values


def _margins(game: Rules, trajectories: Trajectories) -> Floats:
    """For each row `[R]`, how clearly its game was decided, or 1 if it isn't over."""
    ends = np.flatnonzero(np.diff(trajectories.games, append=-1))
    over, margins = trajectories.terminal[ends], np.ones(len(ends), np.float32)
    if over.any():
        states, actions = trajectories.states[ends[over]], trajectories.actions[ends[over]]
        final, _, _ = game.play(states, actions, np.zeros(len(states), np.uint64))
        margins[over] = game.margins(final)
    return margins.repeat(np.diff(ends, prepend=-1))


@kernel
def lambda_returns(
    games: Ints,
    seats: Ints,
    masks: Bools,
    values: Floats,
    actions: Ints,
    rewards: Floats,
    terminal: Bools,
    discount: float,
    trace: float,
    tolerance: float,
    duel: bool,
) -> Floats:
    """The return `[R]` of each row's move, for its seat. NaN where nothing follows to tell it."""
    returns = np.full(len(games), np.nan, np.float32)
    # What the position before each seat's next move is worth to that seat.
    worth = np.full(seats.max() + 1, np.nan)
    for row in range(len(games) - 1, -1, -1):
        seat = seats[row]
        game_goes_on = row + 1 < len(games) and games[row + 1] == games[row]
        if not game_goes_on:
            worth[:] = np.nan
        if duel and game_goes_on and seats[row + 1] != seat and not np.isnan(worth[1 - seat]):
            returns[row] = -discount * worth[1 - seat]
        elif terminal[row]:
            returns[row] = rewards[row]
        else:
            returns[row] = rewards[row] + discount * worth[seat]

        best = -np.inf
        for action in range(masks.shape[1]):
            if masks[row, action]:
                best = np.maximum(best, values[row, action])  # keeps NaN: a seat that doesn't learn
        worth[seat] = best
        if not np.isnan(returns[row] + best) and values[row, actions[row]] >= best - tolerance:
            worth[seat] += trace * (returns[row] - best)
    return returns
