"""Describes a board by its lines, with matrix products, so that it runs wherever torch does.

It counts what is on the board, and plays no moves. A *map* is `[cells, 2, N]`: a number for each
cell and each side, the mover first. The batch comes last, so that one matrix product with the
table of lines sums a whole map along every line.

- A *threat* is a free cell that would complete a line.
- A *pair* is a line that two more stones would complete. Each of its free cells is the other's
  *partner*: a stone in one makes the other a threat.
- Where stones fall, a side is *due* every second row as the board fills: the side that moves last
  gets the top row, and the other side the row below it.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..games.arrays import Array
from ..games.game import Lines


class Description(NamedTuple):
    board: Tensor  # [features, N]
    moves: Tensor  # [features, moves, N]: the same features for each move
    landings: Tensor  # [moves, N]: the cell that each move would fill


class _Table(nn.Module):
    """A fixed matrix that sums a tensor's first axis: from cells to lines, say."""

    matrix: Tensor

    def __init__(self, matrix: Array) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.tensor(matrix).float().contiguous(), persistent=False)

    def __call__(self, values: Tensor) -> Tensor:
        sums = self.matrix.to(values.dtype) @ values.flatten(1)
        return sums.view(-1, *values.shape[1:])


class LineFeatures(nn.Module):
    """Float observations `[N, rows, columns, 2]` to a `Description`."""

    grounded: Tensor
    top_rows: Tensor
    next_up: Tensor

    def __init__(self, lines: Lines) -> None:
        super().__init__()
        self.length, self.cells = int(lines.cells[0].sum()), len(lines.support)
        cell = np.arange(self.cells)
        rests_on = lines.support[:, None] == cell
        stands_over = np.linalg.inv(np.eye(self.cells) - rests_on) - np.eye(self.cells)
        fills = lines.actions == np.unique(lines.actions)[:, None]

        self.in_line, self.through_cell = _Table(lines.cells), _Table(lines.cells.T)
        self.just_below, self.below = _Table(rests_on), _Table(stands_over)
        self.touching = _Table(rests_on | rests_on.T)
        self.by_move, self.cell_by_move = _Table(fills), _Table(fills * cell)
        for name, array in {
            "grounded": (lines.support < 0)[:, None],
            "top_rows": (stands_over.sum(axis=0) % 2 == 0)[:, None, None],
            "next_up": rests_on.argmax(axis=0),
        }.items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

    def forward(self, observations: Tensor) -> Description:
        stones = observations.flatten(1, 2).permute(1, 2, 0).contiguous()
        free = 1 - stones[:, :1] - stones[:, 1:]
        playable = (self.just_below(1 - free) + self.grounded[..., None]) * free
        later = free - playable
        room = self.by_move(free)
        left = room.sum(0)
        moves_last = torch.cat([left, left + 1]) % 2
        due = (1 - self.top_rows.to(free.dtype) - moves_last).abs_() * later

        # A line's own stones, and less than 0 for a line that the other side has blocked.
        counts = self.in_line(torch.sub(stones, stones.flip(1), alpha=self.length + 1))
        pairs = self._lacking(2, counts)
        threats = self.through_cell(self._lacking(1, counts)).clamp_(max=1).mul_(free)
        in_pairs = self.through_cell(pairs).mul_(free)
        in_a_pair = in_pairs.clamp(max=1)

        # Play never gets past a threat on a row that its side is due.
        reachable = 1 - self.below((threats * due).flip(1)).clamp_(max=1)
        on_due_rows, on_other_rows = due * reachable, (later - due) * reachable
        # The lines that a side completes if it gets all that it is due.
        promised = self._lacking(0, self.in_line(stones + on_due_rows + playable))

        def with_partner_in(marked: Tensor) -> Tensor:
            return (self.through_cell(self.in_line(marked) * pairs) - marked * in_pairs).mul_(free)

        no_threat = 1 - threats
        maps = [
            threats,
            in_pairs,
            self.through_cell(self._lacking(3, counts)).mul_(free / 2),
            with_partner_in(playable),
            with_partner_in(on_due_rows * no_threat),
            with_partner_in(on_other_rows * no_threat),
            with_partner_in(self.touching(threats) * free),
            with_partner_in(self.touching(in_a_pair) * free),
        ]
        by_rows = [
            it * rows for it in (threats, in_a_pair) for rows in (on_due_rows, on_other_rows)
        ]
        in_columns = self.by_move(torch.cat(by_rows, 1))

        landings = self.cell_by_move(playable)[:, 0].long()
        above, both = self.next_up[landings], torch.cat(maps, 1)
        has_room = room.clamp(max=1)
        moves = [
            _at(both, landings) * has_room,
            _at(both, above) * (room - 1).clamp_(0, 1),
            _at(both[:, :4], self.next_up[above]) * (room - 2).clamp_(0, 1),
            _at(self.through_cell(promised), landings) * has_room,
            in_columns,
            room / 3,
            room % 2,
            (room + left) % 2,
        ]
        strengths, promises = counts.relu_(), promised.sum(0)
        board = [
            *(each.flatten(0, 1) for each in (stones, playable, threats, promised)),
            (strengths * strengths / 4).flatten(0, 1),
            in_columns.sum(0) / 2,
            promises.clamp(max=1),
            promises / 4,
            (promised * strengths).sum(0) / 8,
            moves_last,
            left * (2 / self.cells),
        ]
        moves = [each.transpose(0, 1) for each in moves]
        return Description(torch.cat(board), torch.cat(moves), landings)

    def _lacking(self, stones: int, counts: Tensor) -> Tensor:
        """1 for each line that is just `stones` short of complete."""
        return counts.clone().eq_(self.length - stones)


def _at(maps: Tensor, cells: Tensor) -> Tensor:
    """`[moves, maps, N]`: what `maps` hold at each move's cell."""
    return maps.gather(0, cells[:, None].expand(-1, maps.shape[1], -1))
