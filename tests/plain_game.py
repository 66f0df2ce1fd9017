"""k in a row written the plain, slow way, to check the kernels against."""

from itertools import product

import numpy as np


class PlainGame:
    def __init__(self, name, rows, columns, connect):
        self.gravity = name == "connect4"
        self.rows, self.columns, self.connect = rows, columns, connect
        self.owners = {}  # (row, column) -> seat
        self.winner = None

    @property
    def mover(self):
        return len(self.owners) % 2

    def legal(self):
        if self.winner is not None:
            return []
        rows = range(1 if self.gravity else self.rows)
        cells = product(rows, range(self.columns))
        return [action for action, cell in enumerate(cells) if cell not in self.owners]

    def play(self, action):
        row, column = divmod(action, self.columns)
        if self.gravity:
            row = max(row for row in range(self.rows) if (row, column) not in self.owners)
        seat = self.owners[row, column] = self.mover
        for down, across in (0, 1), (1, 0), (1, 1), (1, -1):
            run = 1
            for sign in 1, -1:
                step = sign
                while self.owners.get((row + down * step, column + across * step)) == seat:
                    run, step = run + 1, step + sign
            if run >= self.connect:
                self.winner = seat

    def rewards(self):
        return {None: [0, 0], 0: [1, -1], 1: [-1, 1]}[self.winner]

    def observe(self, seat):
        planes = np.zeros((self.rows, self.columns, 2), np.int8)
        for (row, column), owner in self.owners.items():
            planes[row, column, int(owner != seat)] = 1
        return planes
