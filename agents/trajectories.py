"""Games in progress, written down move by move until learners can use them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..games.arrays import Array, Bools, Floats, Ints, State
from ..games.env import Env
from ..games.game import Outcome, Rules
from ..games.keys import uniform

NO_ROW = -1
LONGEST_SEQUEL = 4  # moves for each seat, played on in a copy of a truncated game
# A waiting seat's last view is only a guess at its next turn. So few truncated games use it, and
# it settles a move's value only where no game has shown what really follows.
STAND_IN_SHARE = 1 / 16


@dataclass(frozen=True, kw_only=True)
class Trajectories:
    """Games, one after another, with a row for each move in the order of play.

    A seat's last row is `terminal` if its game really ended. Otherwise that row is only there to
    bootstrap from: it holds the seat's final position in a truncated game, or its latest move in a
    long game that is handed over in pieces. That move comes again in the next piece.
    """

    games: Ints  # [R]: equal for the rows of one game
    seats: Ints
    agents: Ints  # the mover's place in the manager's pool
    states: Array
    masks: Bools  # [R, the most actions of any seat]
    actions: Ints
    rewards: Floats  # all that the seat received before its next move
    weights: Floats  # the product of the other seats' `Choices.weights` in that time
    values: Floats  # [R, actions], as a learner saw them while playing; otherwise NaN
    terminal: Bools
    last: Bools  # the seat's last row in its game

    def by_seat(self, rows: Bools) -> Ints:
        """The indexes of `rows`, with each seat's moves in a game side by side."""
        chosen = np.flatnonzero(rows)
        return chosen[np.lexsort((self.seats[chosen], self.games[chosen]))]


class Recorder:
    """Keeps the moves of a batch of games, and credits each reward to its seat's last move.

    A game is handed over when it ends, and whenever it has `patience` more moves for each seat.
    """

    def __init__(self, env: Env, patience: int) -> None:
        game, seats = env.game, len(env.seats)
        longest = patience * seats
        if isinstance(game, Rules):
            longest = min(longest, game.longest_game)
        # Room for every seat to move once more, and then to add a final position.
        self._full, self._room = longest + 1, longest + 2 * seats
        shape = (env.batch, self._room)
        actions = max(game.action_count(seat) for seat in env.seats)
        self._columns: dict[str, Array] = {
            "seats": np.zeros(shape, np.int64),
            "agents": np.zeros(shape, np.int64),
            "states": np.zeros((*shape, *game.state_shape), game.state_dtype),
            "masks": np.zeros((*shape, actions), bool),
            "actions": np.zeros(shape, np.int64),
            "rewards": np.zeros(shape, np.float32),
            "weights": np.zeros(shape, np.float32),
            "values": np.zeros((*shape, actions), np.float32),
        }
        self._lengths = np.zeros(env.batch, np.int64)
        self._last_rows = np.full((env.batch, seats), NO_ROW)
        self._weighed: list[tuple[Ints, int, Floats]] = []  # this step's games, seat and weights

    def add(
        self,
        games: Ints,
        *,
        seat: int,
        agents: Ints | int,
        states: Array,
        masks: Bools,
        actions: Ints | int,
        values: Floats | None = None,
        weights: Floats | None = None,
    ) -> None:
        """One seat's move in each of `games`."""
        rows, columns, width = self._lengths[games], self._columns, masks.shape[1]
        columns["seats"][games, rows] = seat
        columns["agents"][games, rows] = agents
        columns["states"][games, rows] = states
        columns["masks"][games, rows, :width] = masks
        if width < columns["masks"].shape[2]:
            columns["masks"][games, rows, width:] = False
        columns["actions"][games, rows] = actions
        columns["rewards"][games, rows] = 0
        columns["weights"][games, rows] = 1
        columns["values"][games, rows, :width] = np.nan if values is None else values
        self._last_rows[games, seat] = rows
        self._lengths[games] += 1
        if weights is not None:
            self._weighed.append((games, seat, weights))

    def record(
        self, env: Env, outcome: Outcome, lineup: Ints, act: Callable[[Env], Ints]
    ) -> Trajectories | None:
        """Credit a step's rewards, and hand over the games that are ready. `act` adds moves."""
        self._credit(outcome.rewards)
        ready = np.flatnonzero(outcome.ended | (self._lengths >= self._full))
        if not len(ready):
            return None
        terminated, ended = outcome.terminated, outcome.ended[ready]
        if len(truncated := ready[ended & ~terminated[ready].all(axis=1)]):
            if isinstance(env.game, Rules):
                env, terminated = self._play_on(env, truncated, terminated, act)
            self._add_final_positions(env, truncated, terminated, lineup)
        handed_over = self._hand_over(ready, terminated)
        if not ended.all():
            self._keep_latest_moves(handed_over, ~outcome.ended)
        return handed_over

    def clear(self, games: Ints) -> None:
        self._lengths[games], self._last_rows[games] = 0, NO_ROW

    def get_state(self) -> State:
        used = self._places(np.arange(len(self._lengths)))
        columns = {name: column[used] for name, column in self._columns.items()}
        return columns | {"lengths": self._lengths, "last_rows": self._last_rows}

    def set_state(self, state: State) -> None:
        self._lengths[:], self._last_rows[:] = state["lengths"], state["last_rows"]
        used = self._places(np.arange(len(self._lengths)))
        for name, column in self._columns.items():
            column[used] = state[name]

    def _credit(self, rewards: Floats) -> None:
        games, seats = np.nonzero((rewards != 0) & (self._last_rows != NO_ROW))
        self._columns["rewards"][games, self._last_rows[games, seats]] += rewards[games, seats]
        while self._weighed:
            games, seat, weights = self._weighed.pop()
            rows = self._last_rows[games]
            rows[:, seat] = NO_ROW
            each, others = np.nonzero(rows != NO_ROW)
            self._columns["weights"][games[each], rows[each, others]] *= weights[each]

    def _play_on(
        self, env: Env, games: Ints, terminated: Bools, act: Callable[[Env], Ints]
    ) -> tuple[Env, Bools]:
        """Go on in a copy of truncated `games`, until each seat has come to its next turn."""
        sequel, cut_at = env, self._lengths[games, None]
        for _ in range(LONGEST_SEQUEL * len(env.seats)):
            rows = self._last_rows[games]
            waiting = (rows != NO_ROW) & (rows < cut_at) & ~(sequel.turns() | terminated)[games]
            going = games[waiting.any(axis=1) & (self._lengths[games] + 1 < self._room)]
            if not len(going):
                break
            if sequel is env:
                sequel = env.like()
                sequel.set_state(env.get_state())
            sequel.horizon, sequel.done[:] = None, True
            sequel.done[going] = False
            rewards, terminated, _ = sequel.step(act(sequel))
            self._credit(rewards)
        return sequel, terminated

    def _add_final_positions(
        self, env: Env, truncated: Ints, terminated: Bools, lineup: Ints
    ) -> None:
        def add(games: Ints, seat: int, masks: Bools) -> None:
            agents, states, noop = lineup[games, seat], env.states(seat)[games], env.game.noop(seat)
            self.add(games, seat=seat, agents=agents, states=states, masks=masks, actions=noop)

        to_move = env.turns()
        for seat in env.seats:
            games = truncated[to_move[truncated, seat]]
            add(games, seat, env.rule_masks(seat)[games])
        if isinstance(env.game, Rules):  # its states are always the mover's view
            return
        waiting = ~to_move & ~terminated & (self._last_rows != NO_ROW)
        chosen = truncated[uniform(env.keys()[truncated]) < STAND_IN_SHARE]
        for seat in env.seats:
            if len(games := chosen[waiting[chosen, seat]]):
                masks = self._columns["masks"][games, self._last_rows[games, seat]]
                add(games, seat, masks)

    def _hand_over(self, ready: Ints, terminated: Bools) -> Trajectories:
        games, rows = self._places(ready)
        columns = {name: column[games, rows] for name, column in self._columns.items()}
        last = self._last_rows[games, columns["seats"]] == rows
        self.clear(ready)
        return Trajectories(
            games=games, last=last, terminal=last & terminated[games, columns["seats"]], **columns
        )

    def _keep_latest_moves(self, piece: Trajectories, going_on: Bools) -> None:
        """What comes of each seat's latest move is yet to be seen, so it starts the next piece."""
        kept = np.flatnonzero(piece.last & ~piece.terminal & going_on[piece.games])
        games = piece.games[kept]
        rows = np.arange(len(kept)) - np.searchsorted(games, games)
        for name, column in self._columns.items():
            column[games, rows] = getattr(piece, name)[kept]
        self._last_rows[games, piece.seats[kept]] = rows
        np.add.at(self._lengths, games, 1)

    def _places(self, games: Ints) -> tuple[Ints, Ints]:
        """The game and the row of each move that `games` hold."""
        lengths = self._lengths[games]
        firsts = np.repeat(np.cumsum(lengths) - lengths, lengths)
        return np.repeat(games, lengths), np.arange(len(firsts)) - firsts
