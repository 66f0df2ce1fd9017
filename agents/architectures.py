"""The built-in networks. Each turns observations into a value and an advantage for each action."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..games.errors import InputError
from ..games.game import Game, Lines
from .normalising import InputRange, ReturnScale, WholeNumbers
from .settings import NetworkSettings
from .unrolled_features import UnrolledFeatures


def build_network(game: Game, settings: NetworkSettings, seat: int = 0) -> nn.Module:
    shape = game.observation_shape(seat)
    if settings.features and game.lines:
        return LineNetwork(game.lines, shape, settings)
    if settings.board_columns:
        return MoveNetwork(shape, game.action_count(seat), settings)
    if settings.normalise:
        return NormalisedNetwork(game, settings, seat)
    return _featureless(shape, game.action_count(seat), settings)


def _takes_board(shape: Sequence[int], settings: NetworkSettings) -> bool:
    return settings.filters > 0 and len(shape) == 3


def _featureless(
    shape: Sequence[int], actions: int, settings: NetworkSettings
) -> "PlainNetwork | BoardNetwork":
    if _takes_board(shape, settings):
        return BoardNetwork(shape, actions, settings)
    return PlainNetwork(math.prod(shape), actions, settings.hidden)


class Trunk(nn.Module):
    """Hidden layers and an output layer. If `residual`, each adds to the last if widths agree."""

    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, *, residual: bool) -> None:
        super().__init__()
        self.residual = residual
        self.first = nn.Linear(inputs, hidden[0])
        self.later = nn.ModuleList(nn.Linear(*widths) for widths in pairwise(hidden))
        self.norm = nn.LayerNorm(hidden[-1])
        self.last = nn.Linear(hidden[-1], outputs)

    def forward(self, inputs: Tensor, added: Tensor | None = None) -> Tensor:
        """`added` joins the first hidden layer."""
        units = self.first(inputs) if added is None else self.first(inputs) + added
        for layer in self.later:
            change = layer(units.relu())
            units = units + change if self.residual and change.shape == units.shape else change
        outputs: Tensor = self.last(self.norm(units).relu_())
        return outputs


class PlainNetwork(nn.Module):
    """Takes any observation as a flat list of numbers."""

    def __init__(self, inputs: int, actions: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.outputs = [1, actions]
        self.trunk = Trunk(inputs, hidden, sum(self.outputs), residual=False)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        value, advantages = self.trunk(observations.flatten(1)).split(self.outputs, 1)
        return value, advantages


class BoardNetwork(nn.Module):
    """For observations `[rows, columns, planes]`. The same filters look around every cell.

    Where there is a move for each column, or for each cell, the trunk says how much each filter is
    worth there. So what is learned about one move holds for them all.
    """

    def __init__(self, shape: Sequence[int], actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        (rows, columns, planes), filters, reach = shape, settings.filters, settings.reach
        self.around = nn.Conv2d(planes, filters, 2 * reach + 1, padding=reach, bias=False)
        self.around.weight.data *= 0.3  # so that they learn patterns, and don't start with any
        self.by_cell = nn.Parameter(torch.zeros(rows, columns, filters))  # tells edges from middle
        self.outputs = [1, actions, filters]
        inputs = math.prod(shape) + columns * filters
        self.trunk = Trunk(inputs, settings.hidden, sum(self.outputs), residual=False)
        self.moves_are_columns = actions - 1 == columns
        self.moves_are_cells = actions - 1 - rows * columns in (0, 1)  # with or without a pass

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.around(observations.permute(0, 3, 1, 2)).add_(self.by_cell.permute(2, 0, 1))
        # Squared, a whole pattern counts for far more than its parts do.
        cells = cells.relu_().square().permute(0, 2, 3, 1)
        columns = cells.sum(1)
        outputs = self.trunk(torch.cat([observations.flatten(1), 0.2 * columns.flatten(1)], 1))
        value, advantages, filter_worth = outputs.split(self.outputs, 1)
        if not (self.moves_are_columns or self.moves_are_cells):
            return value, advantages
        moves = columns if self.moves_are_columns else cells.flatten(1, 2)
        by_filters = (moves * (0.015 * filter_worth[:, None])).sum(2)
        return value, advantages + functional.pad(by_filters, (0, self.outputs[1] - moves.shape[1]))


class NormalisedNetwork(nn.Module):
    """Lets `inner` take observations of any scale, and give returns of any scale."""

    def __init__(self, game: Game, settings: NetworkSettings, seat: int) -> None:
        super().__init__()
        shape = game.observation_shape(seat)
        bounds = None if _takes_board(shape, settings) else game.observation_bounds(seat)
        self.counts = WholeNumbers(shape, bounds)
        self.inputs = InputRange(self.counts.shape)
        self.inner = _featureless(self.counts.shape, game.action_count(seat), settings)
        self.returns = None if game.traits.unit_returns else ReturnScale(self.inner.trunk.last)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        outputs: tuple[Tensor, Tensor] = self.inner(self.inputs(self.counts(observations)))
        return self.returns(*outputs) if self.returns else outputs


class MoveNetwork(nn.Module):
    """For observations `[moves, columns]`. One small layer looks at each move's row in turn.

    The trunk sees the `board_columns`, and says how much each of that layer's units is worth.
    """

    def __init__(self, shape: Sequence[int], actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.board_columns, units = settings.board_columns, settings.move_units
        if len(shape) != 2 or shape[0] != actions - 1 or shape[1] < self.board_columns:
            raise InputError(
                f"board_columns needs observations [{actions - 1} moves, "
                f"{self.board_columns} columns or more], not {list(shape)}."
            )
        moves, columns = shape
        self.outputs = [1, actions, units]
        self.each_move = nn.Linear(columns, units, bias=False)
        self.by_move = nn.Parameter(0.1 * torch.randn(moves, units))
        self.all_moves = nn.Linear(units, settings.hidden[0], bias=False)
        inputs = moves * self.board_columns
        self.trunk = Trunk(inputs, settings.hidden, sum(self.outputs), residual=True)
        self.trunk.last.weight.data *= 0.3  # so that values start near 0

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        units = self.each_move(observations).add_(self.by_move).relu_()
        board = observations[:, :, : self.board_columns].flatten(1)
        outputs = self.trunk(board, self.all_moves(0.3 * units.sum(1)))
        value, advantages, unit_worth = outputs.split(self.outputs, 1)
        by_units = (units * (0.3 * unit_worth[:, None])).sum(2)
        return value, advantages + functional.pad(by_units, (0, 1))  # NoOp


class LineNetwork(nn.Module):
    """For a game of lines. One small layer looks at each move in turn, and the trunk at the board.

    The trunk says how much each of that layer's units is worth in this position, and how much each
    cell is. So what is learned about one column holds for them all.
    """

    def __init__(self, lines: Lines, shape: Sequence[int], settings: NetworkSettings) -> None:
        super().__init__()
        self.features = UnrolledFeatures(lines, shape)
        (of_board,), (of_move, _), _ = self.features.shapes
        self.outputs = [1, len(lines.support), settings.move_units]
        self.each_move = nn.Linear(of_move, settings.move_units)
        self.all_moves = nn.Linear(settings.move_units, settings.hidden[0], bias=False)
        self.trunk = Trunk(of_board, settings.hidden, sum(self.outputs), residual=True)
        self.trunk.last.weight.data *= 0.3  # so that values start near 0

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(observations.device.type, enabled=False):  # small whole numbers
            board, moves, landings = self.features.describe(observations)
        units = self.each_move(moves.flatten(1).T).relu_().view(*landings.shape, -1)
        outputs = self.trunk(board.T, self.all_moves(units.sum(0)))
        value, cell_worth, unit_worth = outputs.split(self.outputs, 1)
        by_units = (units * (0.3 * unit_worth)).sum(2).T
        advantages = cell_worth.gather(1, landings.T).float() + by_units
        return value, functional.pad(advantages, (0, 1))  # NoOp
