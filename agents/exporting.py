"""`export`: an agent's greedy play as one ONNX file, from the raw observation to the action."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..games.errors import InputError, whole_number
from ..games.game import Game
from ..games.outside import OutsideGame
from ..games.paths import as_path
from ..games.spaces import Choice
from .agent import Agent
from .checkpoints import write_bytes
from .dqn import DQNAgent
from .manager import MultiAgentManager, Team
from .networks import QNetwork

OPSET = 18
EXAMPLE_BATCH = 3  # torch would take a size of 0 or 1 for a constant
OUTPUTS = ("q_values", "action")


class Input(NamedTuple):
    name: str
    dtype: np.dtype[np.generic]
    shape: tuple[int, ...] = ()  # after the batch
    choices: range | None = None  # the values of a Discrete, which the network takes one-hot


def export(
    agent: Agent | MultiAgentManager,
    file: str | os.PathLike[str],
    *,
    seat: int | None = None,
    overwrite: bool = False,
) -> list[Input]:
    """Write the networks of all seats, or of one, and return the file's inputs."""
    path = as_path("The file", file)
    _check_can_export(path, overwrite)
    if isinstance(agent, MultiAgentManager):
        agent = agent.as_agent()
    if not isinstance(agent, Agent):
        raise InputError(f"export takes what `load` returns, not a {type(agent).__name__}.")
    policy = _Policy(agent.game, _networks(agent, seat))
    content = _as_onnx(policy)
    _check_can_export(path, overwrite)  # again, since that took seconds
    write_bytes(path, content)
    return policy.inputs


def _check_can_export(path: Path, overwrite: bool) -> None:
    if not find_spec("onnxscript"):
        raise InputError("Export needs the ONNX extra: pip install 'sparring[onnx]'")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'agent.onnx'}.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    if not os.access(path.parent, os.W_OK):
        raise OSError(f"Can't write {path}: its folder is read-only.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.")


def _networks(agent: Agent, seat: int | None) -> dict[int, QNetwork]:
    """By seat."""
    game = agent.game
    if seat is not None:
        seats: Sequence[int] = [whole_number("seat", seat, 0, game.seats[-1])]
    else:
        seats = [agent.seat] if isinstance(agent, DQNAgent) else game.seats
    networks = {}
    for each in seats:
        player = agent
        while isinstance(player, Team):
            player = player.agents[each]
        if isinstance(player, DQNAgent):
            networks[each] = player.network
    if not networks:
        where = "this agent" if seat is None else f"seat {seat}"
        raise InputError(f"Only a network can be exported, and {where} has none.")
    if len(networks) < len(seats):
        raise InputError(f"Not every seat has a network. Choose one, as --seat {min(networks)}.")
    if len({(*_observation_inputs(game, each), game.action_count(each)) for each in seats}) > 1:
        raise InputError("The seats have different spaces, so export one at a time, with --seat.")
    return networks


def _observation_inputs(game: Game, seat: int) -> list[Input]:
    if not isinstance(game, OutsideGame):
        example = game.observe(np.zeros((1, *game.state_shape), game.state_dtype), seat)
        return [Input("observation", example.dtype, example.shape[1:])]
    fields, inputs = game.layouts[seat].fields, []
    for field in fields:
        name = ".".join(["observation", *map(str, field.path if len(fields) > 1 else ())])
        if isinstance(field, Choice):
            choices = range(field.start, field.start + field.count)
            inputs.append(Input(name, np.dtype(np.int64), choices=choices))
        else:
            inputs.append(Input(name, np.dtype(field.dtype), tuple(field.shape)))
    return inputs


class _Policy(nn.Module):
    """Takes a tensor for each of `inputs`, and gives the `OUTPUTS`."""

    def __init__(self, game: Game, networks: dict[int, QNetwork]) -> None:
        super().__init__()
        first = min(networks)
        self.description = game.describe()
        self.shape, self.moves = game.observation_shape(first), game.noop(first)
        self.inputs = _observation_inputs(game, first)
        self.inputs.append(Input("action_mask", np.dtype(np.int8), (self.moves,)))
        shared = len(set(networks.values())) == 1
        kept = [networks[first]] if shared else networks.values()
        self.networks = nn.ModuleList(network.copy().cpu() for network in kept)
        if not shared and not game.lines:  # on a board of lines, the stones tell whose turn it is
            self.inputs.append(Input("seat", np.dtype(np.int64)))

    def forward(self, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        given = {each.name: tensor for each, tensor in zip(self.inputs, tensors, strict=True)}
        parts = [
            _flat(given[each.name], each.choices)
            for each in self.inputs
            if each.name.startswith("observation")
        ]
        flat = torch.cat(parts, 1)
        observations = flat.unflatten(1, self.shape)
        # Whether the mask has NoOp's slot or not, NoOp is legal just where nothing else is.
        legal = given["action_mask"].float().index_select(1, torch.arange(self.moves)) != 0
        masks = torch.cat([legal, legal.float().sum(1, keepdim=True) == 0], 1)

        values, *others = (network(observations, masks) for network in self.networks)
        for seat, its_values in enumerate(others, start=1):
            seats = given["seat"] if "seat" in given else flat.sum(1) % 2
            values = torch.where(seats[:, None] == seat, its_values, values)
        values = torch.where(masks, values, -torch.inf)
        return values, values.argmax(1)


def _flat(field: Tensor, choices: range | None) -> Tensor:
    if choices:
        return (field[:, None] == torch.arange(choices.start, choices.stop)).float()
    return field.float()[..., None].flatten(1)


def _as_onnx(policy: _Policy) -> bytes:
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    batch, slots = torch.export.Dim("batch"), torch.export.Dim("mask_length")
    examples, sizes = [], []
    for name, dtype, shape, _ in policy.inputs:
        is_mask = name == "action_mask"
        example = np.zeros((EXAMPLE_BATCH, *((policy.moves + 1,) if is_mask else shape)), dtype)
        examples.append(torch.from_numpy(example))
        sizes.append({0: batch, 1: slots} if is_mask else {0: batch})
    with _exporter_hushed():
        program = torch.onnx.export(
            policy.eval(),
            tuple(examples),
            input_names=[each.name for each in policy.inputs],
            output_names=OUTPUTS,
            dynamic_shapes=(tuple(sizes),),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # tracebacks, with this machine's paths
    program.model.metadata_props["game"] = policy.description
    content: bytes = program.model_proto.SerializeToString()
    return content


@contextmanager
def _exporter_hushed() -> Iterator[None]:
    """It warns of torchvision's absence and of its own deprecations, which no user can act on."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
