"""The part of a checkpoint that plays: each seat's agent, and each network once."""

import copy
from collections.abc import Sequence
from itertools import pairwise
from math import prod

import numpy as np
from torch import nn

from ..games.arrays import State
from ..games.errors import InputError
from ..games.game import Game
from .agent import Agent, Choices, Turns
from .builtin import builtin_agent, builtin_name, is_builtin
from .dqn import DQNAgent
from .manager import Team
from .networks import QNetwork
from .settings import DQNSettings
from .tabular import TabularAgent
from .tabular_settings import METHODS, TabularSettings


class MissingAgent(Agent):
    """Keeps the seat of an agent of the user's own, so that the run's other seats can play."""

    def __init__(self, game: Game, reason: str) -> None:
        super().__init__(game)
        self.reason = reason

    def act(self, turns: Turns) -> Choices:
        raise InputError(self.reason)


def weights_of(agents: Sequence[Agent]) -> State:
    """A copy of what the seats' `agents` need to play as they do now."""
    networks: dict[QNetwork, int] = {}
    seats = []
    for seat, agent in enumerate(agents):
        while isinstance(agent, Team):
            agent = agent.agents[seat]
        if isinstance(agent, DQNAgent):
            record = {
                "kind": "dqn",
                "network": networks.setdefault(agent.network, len(networks)),
                "own_module": agent.has_own_module,
                "untrained": not (
                    agent.learner.updates or agent.learner.inherited or agent.has_own_module
                ),
                "settings": agent.settings.model_dump(mode="json"),
                "explorer": agent.explorer.get_state(),
            }
        elif isinstance(agent, TabularAgent):
            record = {
                "kind": agent.method,
                "settings": agent.settings.model_dump(mode="json"),
                "state": copy.deepcopy(agent.get_state()),
            }
        else:
            record = {"kind": builtin_name(agent), "class": type(agent).__name__}
        seats.append(record)
    return {"seats": seats, "networks": [copy.deepcopy(each.get_state()) for each in networks]}


def agents_from(
    weights: State, game: Game, seats: Sequence[int], *, seed: int, module: nn.Module | None = None
) -> list[Agent]:
    """Frozen agents for `seats`. Each network that was the user's own gets a copy of `module`."""
    records = {seat: weights["seats"][seat] for seat in seats}
    if module is not None and not any(record.get("own_module") for record in records.values()):
        raise InputError("This agent has the built-in network, so it takes no `network`.")
    owners: dict[int, DQNAgent] = {}
    agents: list[Agent] = []
    for seat, record in records.items():
        if record["kind"] != "dqn":
            agents.append(_without_network(record, game, seat, seed))
            continue
        owner = owners.get(record["network"])
        if record["own_module"] and not isinstance(module, nn.Module):
            raise InputError(
                f"Seat {seat} was trained with your own torch module. "
                "Pass a new one in Python: load(..., network=MyModule())."
            )
        settings, state = (
            _playing_settings(record["settings"]),
            weights["networks"][record["network"]],
        )
        if not (owner or record["own_module"]):
            _check_weights(state, settings, game, seat)
        agent = DQNAgent(
            game,
            seed=seed,
            settings=settings,
            network=copy.deepcopy(module) if record["own_module"] and not owner else None,
            share=owner,
            train=False,
            seat=seat,
        )
        if not owner:
            agent.start_from(state, trained=not record.get("untrained"))
            owners[record["network"]] = agent
        agent.explorer.set_state(record["explorer"])
        agents.append(agent)
    missing = [agent for agent in agents if isinstance(agent, MissingAgent)]
    if len(missing) == len(agents):
        raise InputError(missing[0].reason)
    return agents


def fixed_seats(weights: State) -> dict[int, str]:
    """What each seat that has no trained agent is, in words."""
    fixed = {}
    for seat, record in enumerate(weights["seats"]):
        if record.get("untrained"):
            fixed[seat] = "a network that never learned"
        elif not record["kind"]:
            fixed[seat] = f"your own {record['class']}, which isn't stored"
        elif record["kind"] not in ("dqn", *METHODS):
            fixed[seat] = f"{record['kind']}, not a trained agent"
    return fixed


def _without_network(record: State, game: Game, seat: int, seed: int) -> Agent:
    if (kind := record["kind"]) in METHODS:
        settings = TabularSettings().updated(record["settings"])
        agent = TabularAgent(game, kind, seed=seed, settings=settings, train=False, seat=seat)
        agent.set_state(record["state"])
        return agent
    if kind and is_builtin(kind):
        return builtin_agent(kind, game, seed)
    return MissingAgent(
        game,
        f"Seat {seat} was played by your own {record['class']}, which a checkpoint can't hold. "
        "Load another seat.",
    )


def _check_weights(state: State, settings: DQNSettings, game: Game, seat: int) -> None:
    """Before the network is built, so that a small file can't ask for a huge one."""
    inputs = 1 if settings.network.board_columns else prod(game.observation_shape(seat))
    layers = pairwise([inputs, *settings.network.hidden, game.action_count(seat)])
    if sum(map(prod, layers)) > sum(array.size for array in state.values()):
        raise ValueError("its settings name a larger network than it holds")
    if any(np.isnan(array).any() for array in state.values()):
        raise ValueError("its network holds NaN")


def _playing_settings(stored: State) -> DQNSettings:
    """With a buffer no larger than usual, so that a large machine's run opens on a small one."""
    usual = DQNSettings()
    size = min(stored["buffer_size"], usual.buffer_size)
    return usual.updated(stored | {"buffer_size": size, "warm_up": min(stored["warm_up"], size)})
