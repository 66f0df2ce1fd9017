"""A board of k in a row as plain values, for whatever draws it.

It imports neither Numba nor the rules, so that a board can be on the screen before they are.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

MARKS = ".XO"  # an empty cell, the first seat, the second
LONGEST_SIDE = 16


@dataclass(frozen=True, kw_only=True)
class Diagram:
    """Cells count row by row from the top left. In Jupyter it draws itself."""

    rows: int
    columns: int
    gravity: bool
    stones: Mapping[int, int] = field(default_factory=dict)  # the seat in each filled cell
    last: int | None = None  # the cell that was filled last
    line: frozenset[int] = frozenset()  # the cells that won
    mistake: int | None = None  # the cell of a move that a review found fault with
    values: Mapping[int, float] = field(default_factory=dict)  # of moves, from -1 to 1

    def _repr_svg_(self) -> str:
        from .pictures import svg

        return svg([self])


CONNECT4 = Diagram(rows=6, columns=7, gravity=True)
TICTACTOE = Diagram(rows=3, columns=3, gravity=False)
EMPTY_BOARDS = {"connect4": CONNECT4, "tictactoe": TICTACTOE}
