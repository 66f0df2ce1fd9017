"""Scouts play for a run's learners in another process, and send back rows for their buffers."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from ..games.arrays import Array, State
from ..games.errors import InputError
from .agent import Agent
from .dqn import DQNAgent
from .manager import MultiAgentManager
from .replay import ReplayBuffer


class Haul(NamedTuple):
    """What a scout has to show for some steps."""

    moves: int
    rows: dict[str, Array]  # by column, targets included; empty if no game was handed over


class _Outbox(ReplayBuffer):
    def __init__(self) -> None:
        self.parcels: list[dict[str, Array]] = []

    def add(self, **columns: Array) -> None:
        self.parcels.append(columns)


class Scout(DQNAgent):
    """It explores and makes targets just as its learner would, but never trains."""

    buffer: _Outbox
    _moves = 0

    def learn(self, moves: int, progress: float) -> None:
        self._moves += moves

    def haul(self) -> Haul:
        """All since the last call."""
        parcels, self.buffer.parcels = self.buffer.parcels, []
        moves, self._moves = self._moves, 0
        names = parcels[0] if parcels else ()
        return Haul(moves, {name: np.concatenate([it[name] for it in parcels]) for name in names})

    def _new_buffer(self) -> _Outbox:
        return _Outbox()


def learners_of(manager: MultiAgentManager) -> list[DQNAgent]:
    """Its learners, once it is known that scouts can play for them all."""
    learners = [agent for agent in manager.learners if type(agent) is DQNAgent]
    for agent in manager.learners:
        if agent not in learners:
            raise InputError(
                f"Actors send rows to a DQN's buffer, so a {type(agent).__name__} can't learn from "
                "them. Train it with --workers 1 --platform local."
            )
    return learners


def with_scouts(manager: MultiAgentManager) -> MultiAgentManager:
    """A manager that is light to send: scouts, on the CPU, take the learners' places."""
    scouts: dict[Agent, Scout] = {}
    owners: dict[object, Scout] = {}  # by network
    for agent in learners_of(manager):
        owner = owners.get(agent.network)
        scouts[agent] = Scout(
            agent.game,
            seed=agent.seed,
            settings=agent.settings,
            network=deepcopy(agent.network.module) if agent.has_own_module and not owner else None,
            share=owner,
            seat=agent.seat,
        )
        owners.setdefault(agent.network, scouts[agent])
    # A league's guests refer to the learners too.
    swaps: dict[int, Any] = {id(agent): scout for agent, scout in scouts.items()}
    guests = deepcopy(manager.guests, swaps | {id(manager.game): manager.game})
    return MultiAgentManager([scouts.get(agent, agent) for agent in manager.agents], guests=guests)


def briefing(learners: Sequence[DQNAgent]) -> State:
    """What scouts need to play as `learners` would now."""
    networks = dict.fromkeys(agent.network for agent in learners)
    return {
        "networks": [network.get_state() for network in networks],
        "explorers": [agent.explorer.get_state() for agent in learners],
    }


def brief(scouts: Sequence[Scout], news: State) -> None:
    networks = dict.fromkeys(scout.network for scout in scouts)
    for network, weights in zip(networks, news["networks"], strict=True):
        network.set_state(weights)
    for scout, state in zip(scouts, news["explorers"], strict=True):
        scout.explorer.set_state(state)
