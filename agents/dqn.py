"""The dueling DQN agent: a learner, an explorer and a replay buffer."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from torch import nn

from ..games.arrays import Bools, State
from ..games.env import Env
from ..games.errors import InputError, whole_number
from ..games.game import Game
from .agent import Agent, Choices, LearningAgent, Turns, flag
from .architectures import build_network
from .devices import place
from .explorers import build_explorer, greedy
from .learner import Learner
from .memory import check_fits
from .networks import QNetwork
from .presets import preset
from .priorities import PrioritisedBuffer
from .replay import ReplayBuffer
from .settings import DQNSettings
from .torch_seeds import seeded
from .trajectories import Trajectories

COLUMNS = ("states", "masks", "actions", "rewards", "terminal", "last")  # that every buffer has
LARGEST_WEIGHT = 8  # of a row whose rivals played their best moves by sheer luck


class DQNAgent(LearningAgent):
    """`changes` alter single settings: `DQNAgent(env, explorer={"end": 0.01}, batch_size=32)`.

    `network` is the built-in network's settings, or your own torch module (see `QNetwork`).
    With `share=other`, this agent trains the other's network, but keeps its own explorer and
    buffer. `seat` matters only in a game whose seats have different spaces. With
    `background`, it learns on a second thread while it plays. `device` is torch's, or "auto".
    """

    patience = 32

    def __init__(
        self,
        game: Game | Env,
        *,
        seed: int = 0,
        settings: DQNSettings | None = None,
        network: nn.Module | Mapping[str, Any] | None = None,
        share: "DQNAgent | None" = None,
        train: bool = True,
        seat: int = 0,
        device: str = "cpu",
        background: bool = False,
        **changes: Any,
    ) -> None:
        super().__init__(game, seed=seed)
        for name, given, kind in ("settings", settings, DQNSettings), ("share", share, DQNAgent):
            if not isinstance(given, kind | None):
                raise InputError(f"{name} takes a {kind.__name__}, not a {type(given).__name__}.")
        self.train, background = flag("train", train), flag("background", background)
        self.seat = whole_number("seat", seat, 0, self.game.seats[-1])
        module = network if isinstance(network, nn.Module) else None
        if network is not None and module is None:
            changes["network"] = network
        settings = settings or (share.settings if share else self._preset(changes, module))
        self.settings: DQNSettings = settings.updated(changes)
        self.has_own_module: bool = share.has_own_module if share else module is not None
        self.learner: Learner = (
            self._learner_of(share, module)
            if share
            else self._new_learner(module, device, background)
        )
        self.explorer = build_explorer(self.game, self.settings.explorer, seed=seed)
        self.buffer = self._new_buffer()
        self._keeps_learner = share is None  # of the agents that share one, the one that made it
        self.learner.buffers.append(self.buffer)
        self._rival: QNetwork | None = None

    @property
    def network(self) -> QNetwork:
        return self.learner.network

    def start_from(self, weights: State, *, trained: bool = True) -> None:
        """Take the weights of another network of this shape."""
        self.network.set_state(weights)
        self.learner.estimator.after_update(0)  # so that a target network takes them too
        self.learner.inherited = trained

    def act(self, turns: Turns) -> Choices:
        if turns.learning:
            values, lost = self.learner.estimator.appraise(turns, self._rival)
        else:
            if turns.states.dtype.kind == "f" and not np.isfinite(turns.states).all():
                raise InputError("A network can't take an observation with NaN or infinity in it.")
            values, lost = self.network.values(turns.states, turns.masks), None
            if not turns.explore:
                return Choices(greedy(values, turns.masks), values)
        in_units = values if (unit := self.network.unit) == 1 else values / unit
        actions = self.explorer.choose(turns, in_units, lost)
        if turns.learning and self.settings.greedy_rivals:
            return Choices(actions, values, self.explorer.weights(turns, in_units, actions, lost))
        return Choices(actions, values)

    def meet(self, rival: Agent | None) -> None:
        self._rival = rival.network if isinstance(rival, DQNAgent) and rival.train else None
        self.learner.begin()

    def remember(self, trajectories: Trajectories, own: Bools) -> None:
        rows, actions = trajectories.by_seat(own), self.network.actions
        columns = {name: getattr(trajectories, name).take(rows, 0) for name in COLUMNS}
        columns["masks"] = columns["masks"][:, :actions]
        if self.settings.greedy_rivals:
            # Where a rival then explored, the trajectory breaks off, and that row gets no target.
            weights = trajectories.weights[rows].clip(max=LARGEST_WEIGHT)
            columns["terminal"] &= weights > 0
            columns["last"] |= weights == 0
            columns["weights"] = weights[:, None]
        elif np.count_nonzero(trajectories.weights != 1):
            trajectories = replace(trajectories, weights=np.ones_like(trajectories.weights))
        targets = self.learner.estimator.annotate(trajectories, rows, actions, self._rival)
        self.buffer.add(**columns, **targets)

    def learn(self, moves: int, progress: float) -> None:
        self.explorer.advance(moves, progress)
        self.learner.learn(moves, progress)

    def metrics(self) -> Mapping[str, float]:
        return self.learner.metrics | self.explorer.metrics()

    def get_state(self) -> State:
        return {
            "learner": self.learner.get_state() if self._keeps_learner else None,
            "explorer": self.explorer.get_state(),
            "buffer": self.buffer.get_state(),
        }

    def set_state(self, state: State) -> None:
        if (state["learner"] is not None) != self._keeps_learner:
            raise InputError("The stored agents don't share their networks as these do.")
        if self._keeps_learner:
            self.learner.set_state(state["learner"])
        self.explorer.set_state(state["explorer"])
        self.buffer.set_state(state["buffer"])

    def _preset(self, changes: Mapping[str, Any], module: nn.Module | None) -> DQNSettings:
        asked = DQNSettings().updated(changes)
        features = asked.network.features and module is None
        estimator, look_ahead = changes.get("estimator"), asked.fast.look_ahead
        return preset(
            self.game, features=features, look_ahead=look_ahead, estimator=estimator
        ).agent

    def _new_buffer(self) -> ReplayBuffer:
        settings, size = self.settings, self.settings.buffer_size
        extra = self.learner.estimator.columns(self.game.action_count(self.seat))
        if settings.greedy_rivals:
            extra["weights"] = 1
        if settings.replay.prioritised:
            return PrioritisedBuffer(self.game, size, settings.replay, seat=self.seat, extra=extra)
        return ReplayBuffer(self.game, size, seat=self.seat, extra=extra)

    def _new_learner(self, module: nn.Module | None, device: str, background: bool) -> Learner:
        settings = self.settings.network
        if module is None:
            self._check_memory()
        with seeded(self.seed):
            network = QNetwork(
                self.game,
                build_network(self.game, settings, self.seat) if module is None else module,
                seat=self.seat,
                built_in=module is None,
                mixed_precision=settings.mixed_precision,
            )
        place(network, device, self.settings.batch_size)
        return Learner(network, self.settings, seed=self.seed, background=background)

    def _check_memory(self) -> None:
        """Roughly: training takes 5 numbers for each weight, and 3 for each unit and row."""
        widths = [math.prod(self.game.observation_shape(self.seat)), *self.settings.network.hidden]
        weights, rows = sum(map(math.prod, pairwise(widths))), self.settings.batch_size
        numbers = 5 * weights + 3 * rows * sum(widths) if self.train else weights
        check_fits(f"A network of {weights:,} weights, with batches of {rows:,},", 4 * numbers)

    def _learner_of(self, other: "DQNAgent", module: nn.Module | None) -> Learner:
        if module is not None or not other.game.same_as(self.game):
            raise InputError("An agent that shares a network takes the other's game and module.")
        if _spaces(self.game, self.seat) != _spaces(self.game, other.seat):
            raise InputError(
                f"Seats {other.seat} and {self.seat} have different spaces, "
                "so they can't share a network."
            )
        for name, value in self.settings:
            if name not in ("explorer", "buffer_size") and value != getattr(other.settings, name):
                raise InputError(f"Agents that share a network must agree on the setting {name!r}.")
        return other.learner


def _spaces(game: Game, seat: int) -> tuple[tuple[int, ...], int]:
    return game.observation_shape(seat), game.action_count(seat)
