"""The part of a checkpoint that plays: each seat's agent, and each network once."""

import copy
from collections.abc import Sequence

from torch import nn

from ..games.arrays import State
from ..games.errors import InputError
from ..games.game import Game
from .agent import Agent
from .builtin import builtin_agent, builtin_name, is_builtin
from .dqn import DQNAgent
from .manager import Team
from .networks import QNetwork
from .settings import DQNSettings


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
                "settings": agent.settings.model_dump(mode="json"),
                "explorer": agent.explorer.get_state(),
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
            agents.append(_untrained(record, game, seat, seed))
            continue
        owner = owners.get(record["network"])
        if record["own_module"] and not isinstance(module, nn.Module):
            raise InputError(
                f"Seat {seat} was trained with your own torch module. "
                "Pass a new one in Python: load(..., network=MyModule())."
            )
        agent = DQNAgent(
            game,
            seed=seed,
            settings=_playing_settings(record["settings"]),
            network=copy.deepcopy(module) if record["own_module"] and not owner else None,
            share=owner,
            train=False,
            seat=seat,
        )
        if not owner:
            agent.network.set_state(weights["networks"][record["network"]])
            owners[record["network"]] = agent
        agent.explorer.set_state(record["explorer"])
        agents.append(agent)
    return agents


def _untrained(record: State, game: Game, seat: int, seed: int) -> Agent:
    if not record["kind"] or not is_builtin(record["kind"]):
        raise InputError(
            f"Seat {seat} was played by your own {record['class']}, which a checkpoint can't hold. "
            "Load another seat."
        )
    return builtin_agent(record["kind"], game, seed)


def _playing_settings(stored: State) -> DQNSettings:
    """With a buffer no larger than usual, so that a large machine's run opens on a small one."""
    usual = DQNSettings()
    size = min(stored["buffer_size"], usual.buffer_size)
    return usual.updated(stored | {"buffer_size": size, "warm_up": min(stored["warm_up"], size)})
