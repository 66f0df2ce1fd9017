"""Describes a board by its lines, with matrix products, so that it runs wherever torch does."""

import torch
from torch import Tensor, nn

from ..games.game import Lines


class LineFeatures(nn.Module):
    """Observations `[N, rows, columns, 2]` to features `[N, width]`. Plays no moves."""

    lines: Tensor
    supports: Tensor
    grounded: Tensor

    def __init__(self, lines: Lines) -> None:
        super().__init__()
        count, cells = lines.cells.shape
        self.length = int(lines.cells[0].sum())
        self.width = 5 * cells + 2 * count
        support = torch.from_numpy(lines.support)
        self.register_buffer("lines", torch.from_numpy(lines.cells).float(), persistent=False)
        self.register_buffer(
            "supports", (torch.arange(cells)[:, None] == support).float(), persistent=False
        )
        self.register_buffer("grounded", (support < 0).float(), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        stones = observations.flatten(1, 2).permute(2, 0, 1).contiguous()
        filled = stones.sum(0)
        empty = 1 - filled
        playable = torch.addmm(self.grounded, filled, self.supports) * empty
        counts = stones @ self.lines.T
        counts = (counts - self.length * counts.flip(0)).relu()
        threats = ((counts - (self.length - 2)).relu() @ self.lines).clamp(max=1) * empty
        return torch.cat([*stones, playable, *threats, *(counts * counts / 4)], dim=1)
