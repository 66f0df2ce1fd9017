"""Line features from their `Tape`, which skips the zeros that fill the tables of lines.

On one core that takes half of torch's time at any batch size, and gives the very same numbers.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ..games.game import Lines
from .features import Description, LineFeatures
from .tape import Tape

FEWEST_ROWS, ROWS_AT_ONCE, MOST_THREADS = 8, 64, 2

_TAPES: dict[tuple[object, ...], Tape | None] = {}  # by board; they hold no weights


class UnrolledFeatures(nn.Module):
    def __init__(self, lines: Lines, shape: Sequence[int]) -> None:
        super().__init__()
        self.by_torch = LineFeatures(lines)
        self.shapes = [part.shape[:-1] for part in self.by_torch(torch.zeros(1, *shape))]
        self._board = (*shape, *(table.tobytes() for table in lines))

    def describe(self, observations: Tensor) -> Description:
        if not (_suits(observations) and (tape := self._tape(observations))):
            description: Description = self.by_torch(observations)
            return description
        boards = observations.numpy()
        numbers = np.empty((len(tape.results), len(boards)), np.float32)
        for start in range(0, len(boards), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            numbers[:, rows] = tape.follow([boards[rows]]).take(tape.results, 0)
        parts = torch.from_numpy(numbers).split([shape.numel() for shape in self.shapes])
        board, moves, landings = (
            part.view(*shape, -1) for part, shape in zip(parts, self.shapes, strict=True)
        )
        return Description(board, moves, landings.long())

    def forward(self, observations: Tensor) -> Tensor:
        """The whole description as one row for each position, which is what a tape takes."""
        return torch.cat([part.flatten(0, -2) for part in self.by_torch(observations)]).T

    def _tape(self, observations: Tensor) -> Tape | None:
        if self._board not in _TAPES:
            _TAPES[self._board] = Tape.of(self, [observations[:FEWEST_ROWS].numpy()])
        return _TAPES[self._board]


def _suits(observations: Tensor) -> bool:
    """Not on a GPU, in bfloat16 or on many threads, nor while anything follows torch's calls."""
    traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    if traced or torch.compiler.is_compiling():
        return False
    plain = observations.dtype == torch.float32 and not observations.requires_grad
    few_threads = observations.is_cpu and torch.get_num_threads() <= MOST_THREADS
    return plain and few_threads and len(observations) >= FEWEST_ROWS
