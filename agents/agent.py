"""What every agent is: something that answers a batch of turns, and may learn from games."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ..games.arrays import Array, Bools, Floats, Ints, Keys, State
from ..games.env import Env
from ..games.errors import InputError, check_type, whole_number
from ..games.game import Game, Rules
from ..games.jit import guarded
from ..games.keys import episode_keys
from ..games.outside import OutsideGame
from .observations import fitting_seats, read_observations, stack_one

if TYPE_CHECKING:
    from .trajectories import Trajectories


@dataclass(frozen=True, kw_only=True)
class Turns:
    """Positions in which one seat must make a real move."""

    seat: int
    states: Array  # [N, *state]: `game.observe(states)` gives the observations
    masks: Bools  # [N, actions]
    keys: Keys  # [N]: the only source of randomness for this move
    explore: bool = False
    learning: bool = False  # the agent will be taught from these moves
    # Set by a run: each game's key and its steps so far, and the seat's episode parameters [N].
    episode_keys: Keys | None = None
    moves: Ints | None = None
    epsilon: Floats | None = None  # NaN leaves it to the explorer

    def __len__(self) -> int:
        return len(self.masks)

    def take(self, rows: Array) -> Self:
        arrays = {name: a[rows] for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]


class Choices(NamedTuple):
    actions: Ints  # [N]
    values: Floats | None = None  # [N, actions]: what the agent thought each move was worth
    # [N], from a learner that explores: 0 for an exploratory move, and for its best move 1 over
    # the chance of playing it. So weighted, its games look like those of greedy play.
    weights: Floats | None = None


class Agent(ABC):
    """Only `act` is required. Its answer should depend on nothing but its weights and `turns`."""

    def __init__(self, game: Game | Env, *, seed: int = 0) -> None:
        if not isinstance(game, Game | Env):
            raise InputError(f"An agent takes what `make` returns, not a {type(game).__name__}.")
        self.game = game.game if isinstance(game, Env) else game
        self.seed = whole_number("seed", seed, 0)
        self._questions = 0

    @abstractmethod
    def act(self, turns: Turns) -> Choices:
        """A legal action for each turn."""

    def compute_action(
        self, observation: Any, *, explore: bool = False, seat: int | None = None
    ) -> Any:
        """The action for one observation, as the game gives it or in a dict with its mask.

        It is an int, or an array in a game that takes several choices at once.
        """
        action = self.compute_actions(stack_one(observation), explore=explore, seat=seat)[0]
        return action if action.ndim else int(action)

    def compute_actions(
        self, observations: Any, *, explore: bool = False, seat: int | None = None
    ) -> Ints:
        """Actions `[N]` for a list of observations, a stacked array or a dict of stacked arrays.

        A seat that waits, or whose game is over, gets NoOp. `seat` is needed only where neither
        the observations nor the agent tell whose they are. An outside game gets its own actions,
        which may not count from 0.
        """
        explore = flag("explore", explore)
        game = self.game.twin or self.game
        seat = self._seat_of(observations) if seat is None else seat
        seat = whole_number("seat", seat, 0, game.traits.players - 1)
        states, masks, seats = read_observations(game, observations, seat)
        # A stream of its own, so that a question never moves a run's randomness.
        asked, self._questions = self._questions, self._questions + len(masks)
        keys = episode_keys(self.seed, np.arange(asked, self._questions))
        actions = self.answer(states, masks, seats, keys, explore=explore)
        return game.moves[seat].own(actions) if isinstance(game, OutsideGame) else actions

    def answer(
        self, states: Array, masks: Bools, seats: Ints, keys: Keys, *, explore: bool = False
    ) -> Ints:
        """Actions `[N]` for positions outside a run, whichever seats are to move in them."""
        actions = np.empty(len(masks), np.int64)
        actions.fill(masks.shape[1] - 1)
        for seat in self.game.seats:
            if len(rows := _turns_of(seat, seats, masks)):
                turns = Turns(
                    seat=seat,
                    states=states.take(rows, 0),
                    masks=masks.take(rows, 0),
                    keys=keys[rows],
                    explore=explore,
                )
                actions[rows] = ask(self, turns).actions
        return actions

    def get_state(self) -> State:
        """Whatever changes during a run."""
        return {}

    def set_state(self, state: State) -> None:  # noqa: B027
        """Take back what `get_state` gave."""

    def _seat_of(self, observations: Any) -> int:
        """Whose observations these are, if that matters and the game's rules can't tell."""
        game = self.game.twin or self.game
        if isinstance(game, Rules) or len(game.seats) == 1 or hasattr(self, "seat"):
            return getattr(self, "seat", 0)
        seats = fitting_seats(game, observations) or [0]
        team = getattr(self, "agents", [self] * len(game.seats))
        if len({getattr(team[seat], "network", team[seat]) for seat in seats}) > 1:
            raise InputError(
                f"Each seat of {game.name} has its own agent, so say whose observation this is, "
                "with seat= here or in `load`."
            )
        return seats[0]


def flag(name: str, value: object) -> bool:
    """Text such as "no" would otherwise count as True."""
    check_type(name, value, (int, np.bool_), "True or False")
    return bool(value)


def ask(agent: Agent, turns: Turns) -> Choices:
    """`agent.act(turns)`, checked, since the agent may be the user's own."""
    choices, name = agent.act(turns), type(agent).__name__
    if not isinstance(choices, Choices):
        raise InputError(f"{name}.act must return Choices(actions).")
    actions = np.asarray(choices.actions)
    if actions.shape != (len(turns),) or actions.dtype.kind not in "iu":
        raise InputError(
            f"{name} must return {len(turns)} whole-number actions, "
            f"not {actions.dtype} of shape {actions.shape}."
        )
    values = choices.values if turns.learning else None  # only a learner's are kept
    for part, shape in (values, turns.masks.shape), (choices.weights, actions.shape):
        if part is not None and np.shape(part) != shape:
            raise InputError(
                f"{name} gave values or weights of shape {np.shape(part)}, not {shape}."
            )
    return choices


@guarded
def _turns_of(seat: int, seats: Ints, masks: Bools) -> Ints:
    rows, count = np.empty(len(masks), np.int64), 0
    for row in range(len(masks)):
        rows[count] = row
        count += seats[row] == seat and not masks[row, -1]
    return rows[:count]


class LearningAgent(Agent):
    """An agent that the manager feeds with finished games."""

    train: bool = True  # False freezes it: it neither explores nor learns
    patience: int = 256  # moves of each seat, after which it wants what there is of a long game

    @abstractmethod
    def remember(self, trajectories: "Trajectories", own: Bools) -> None:
        """Take finished games. `own` marks the rows that this agent played."""

    @abstractmethod
    def learn(self, moves: int, progress: float) -> None:
        """Called after each step, with its own moves in it and how far the run is, from 0 to 1."""

    def meet(self, rival: Agent | None) -> None:
        """Before a run: the agent in the other seat of a two-player game, if it always is one."""

    def metrics(self) -> Mapping[str, float]:
        """Present figures for the logs, such as `loss`. Reading them changes nothing."""
        return {}
