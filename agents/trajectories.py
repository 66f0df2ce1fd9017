"""Games in progress, written down move by move until learners can use them."""

from dataclasses import dataclass

import numpy as np

from ..games.arrays import Array, Bools, Floats, Ints, State
from ..games.env import Env
from ..games.game import Outcome, Rules

# A longer episode is handed over in pieces, so that memory is bounded and learning doesn't wait.
LONGEST_PIECE = 256
NO_ROW = -1


@dataclass(frozen=True, kw_only=True)
class Trajectories:
    """Finished games, one after another, with a row for each move in the order of play.

    A seat's last row is `terminal` if its game really ended. Otherwise the game was truncated, and
    that row is only there to bootstrap from: for the seat to move it holds the final position.
    """

    games: Ints  # [R]: equal for the rows of one game
    seats: Ints
    agents: Ints  # the mover's place in the manager's pool
    states: Array
    masks: Bools  # [R, the most actions of any seat]
    actions: Ints
    rewards: Floats  # all that the seat received before its next move
    values: Floats  # [R, actions], as a learner saw them while playing; otherwise NaN
    terminal: Bools
    last: Bools  # the seat's last row in its game

    def by_seat(self, rows: Bools) -> Ints:
        """The indexes of `rows`, with each seat's moves in a game side by side."""
        chosen = np.flatnonzero(rows)
        return chosen[np.lexsort((self.seats[chosen], self.games[chosen]))]


class Recorder:
    """Keeps the moves of a batch of games, and credits each reward to its seat's last move."""

    def __init__(self, env: Env) -> None:
        game, seats = env.game, len(env.seats)
        longest = (
            min(game.longest_game, LONGEST_PIECE) if isinstance(game, Rules) else LONGEST_PIECE
        )
        # Room for every seat to move once more, and then to add a final position.
        self._full = longest + 1
        shape = (env.batch, longest + 2 * seats)
        actions = max(game.action_count(seat) for seat in env.seats)
        self._columns: dict[str, Array] = {
            "seats": np.zeros(shape, np.int64),
            "agents": np.zeros(shape, np.int64),
            "states": np.zeros((*shape, *game.state_shape), game.state_dtype),
            "masks": np.zeros((*shape, actions), bool),
            "actions": np.zeros(shape, np.int64),
            "rewards": np.zeros(shape, np.float32),
            "values": np.zeros((*shape, actions), np.float32),
        }
        self._lengths = np.zeros(env.batch, np.int64)
        self._last_rows = np.full((env.batch, seats), NO_ROW)

    def add(
        self,
        games: Ints,
        *,
        seat: int,
        agents: Ints | int,
        states: Array,
        masks: Bools,
        actions: Ints | int,
        values: Floats | None,
    ) -> None:
        """One seat's move in each of `games`."""
        rows, columns, width = self._lengths[games], self._columns, masks.shape[1]
        columns["seats"][games, rows] = seat
        columns["agents"][games, rows] = agents
        columns["states"][games, rows] = states
        columns["masks"][games, rows, :width] = masks
        columns["actions"][games, rows] = actions
        columns["rewards"][games, rows] = 0
        columns["values"][games, rows, :width] = np.nan if values is None else values
        self._last_rows[games, seat] = rows
        self._lengths[games] += 1

    def record(self, env: Env, outcome: Outcome, lineup: Ints) -> Trajectories | None:
        """Credit a step's rewards, and hand over the games that it finished."""
        games, seats = np.nonzero((outcome.rewards != 0) & (self._last_rows != NO_ROW))
        rows = self._last_rows[games, seats]
        self._columns["rewards"][games, rows] += outcome.rewards[games, seats]

        finished = np.flatnonzero(outcome.ended | (self._lengths >= self._full))
        if not len(finished):
            return None
        if not outcome.terminated[finished].all():
            self._add_final_positions(env, finished, lineup)
        return self._hand_over(finished, outcome.terminated)

    def clear(self, games: Ints) -> None:
        self._lengths[games], self._last_rows[games] = 0, NO_ROW

    def get_state(self) -> State:
        return self._columns | {"lengths": self._lengths, "last_rows": self._last_rows}

    def set_state(self, state: State) -> None:
        for name, array in self.get_state().items():
            array[:] = state[name]

    def _add_final_positions(self, env: Env, finished: Ints, lineup: Ints) -> None:
        for seat, to_move in enumerate(env.turns()[finished].T):
            games = finished[to_move]
            self.add(
                games,
                seat=seat,
                agents=lineup[games, seat],
                states=env.states(seat)[games],
                masks=env.rule_masks(seat)[games],
                actions=env.game.noop(seat),
                values=None,
            )

    def _hand_over(self, finished: Ints, terminated: Bools) -> Trajectories:
        lengths = self._lengths[finished]
        games = np.repeat(finished, lengths)
        rows = np.arange(len(games)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        columns = {name: column[games, rows] for name, column in self._columns.items()}
        last = self._last_rows[games, columns["seats"]] == rows
        self.clear(finished)
        return Trajectories(
            games=games, last=last, terminal=last & terminated[games, columns["seats"]], **columns
        )
