"""Many copies of an outside game, played one by one and written down in arrays."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, Bools, Floats, Ints
from .errors import ContractError, InputError
from .outside import OutsideGame
from .outside_drivers import Driver, Report, driver_of


class Sheet(NamedTuple):
    """How each game stands. A seat's row and mask date from the last time that it was to move."""

    rows: Array  # [N, seats, row]
    masks: Bools  # [N, seats, the most actions of any seat]
    turns: Bools  # [N, seats]
    rewards: Floats  # [N, seats]: of the last step
    terminated: Bools  # [N, seats]
    over: Bools  # [N]


class Table:
    """Every method takes the games that it is for, and then lists with an entry for each."""

    def __init__(self, game: OutsideGame, batch: int) -> None:
        shape = batch, len(game.seats)
        self.game = game
        self.sheet = Sheet(
            rows=game.blank_rows(batch),
            masks=np.zeros((*shape, max(map(game.action_count, game.seats))), bool),
            turns=np.zeros(shape, bool),
            rewards=np.zeros(shape, np.float32),
            terminated=np.zeros(shape, bool),
            over=np.zeros(batch, bool),
        )
        # Each game's own part of the arrays, by seat, since slicing costs as much as copying.
        self._rows = [list(each) for each in self.sheet.rows]
        self._masks = [
            [each[seat, : game.noop(seat)] for seat in game.seats] for each in self.sheet.masks
        ]
        self._drivers: dict[int, Driver] = {}
        self._copies: set[int] = set()  # the identity of each driver's environment
        weakref.finalize(self, game.spare_drivers.extend, self._drivers.values())

    def call(self, method: str, games: Ints, *columns: Array) -> list[Any]:
        """The results of a method, whichever processes hold the games."""
        return getattr(self, method)(games.tolist(), *(each.tolist() for each in columns)) or []

    def reset(
        self, games: list[int], seeds: list[int], options: list[Mapping[str, Any] | None]
    ) -> None:
        rows = np.array(games, np.int64)
        self.sheet.turns[rows] = self.sheet.terminated[rows] = self.sheet.over[rows] = False
        for game, seed, chosen in zip(games, seeds, options, strict=True):
            driver = self._drivers.get(game) or self._new_driver(game)
            report = driver.reset(seed, dict(chosen) if chosen else None)
            if report.over:
                raise ContractError("moves", "The game is over as soon as it is reset.")
            self._note(game, driver, report)

    def step(self, games: list[int], actions: list[list[int]]) -> None:
        rows = np.array(games, np.int64)
        self.sheet.turns[rows], self.sheet.rewards[rows] = False, 0
        for game, chosen in zip(games, actions, strict=True):
            driver = self._drivers[game]
            self._note(game, driver, driver.step(chosen))

    def look(self, games: list[int]) -> None:
        """Bring the waiting seats' rows up to date too."""
        waiting = ~(self.sheet.turns[games] | self.sheet.terminated[games])
        for place, seat in np.argwhere(waiting).tolist():
            observation, _ = self._drivers[games[place]].view(seat)
            if observation is not None:
                self.game.layouts[seat].write(observation, self._rows[games[place]][seat])

    def observations(self, games: list[int], seats: list[int]) -> list[Any]:
        """As the game itself gives them."""
        return [self._drivers[game].view(seat)[0] for game, seat in zip(games, seats, strict=True)]

    def render(self, games: list[int]) -> list[str | None]:
        return [self._drivers[game].render() for game in games]

    def _new_driver(self, game: int) -> Driver:
        assert self.game.opener
        spares = self.game.spare_drivers
        driver = spares.pop() if spares else driver_of(self.game.opener())
        if id(driver.env) in self._copies:
            raise InputError(f"{self.game.name} must return a new environment each time.")
        self._drivers[game] = driver
        self._copies.add(id(driver.env))
        return driver

    def _note(self, game: int, driver: Driver, report: Report) -> None:
        sheet = self.sheet
        movers, rewards, terminated, over = report
        if any(rewards.values()):
            for agent, reward in rewards.items():
                sheet.rewards[game, driver.seats[agent], None] = reward  # may be an array of one
        for seat in terminated:
            sheet.terminated[game, seat] = True
        if over:
            sheet.over[game] = True
        for seat in movers:
            observation, mask = driver.view(seat)
            if observation is None and over:
                continue
            self.game.layouts[seat].write(observation, self._rows[game][seat])
            legal = self._masks[game][seat]
            if mask is None:
                mask = True
            elif getattr(mask, "shape", None) != legal.shape:
                mask = self._fitted(mask, seat)
            legal[:] = mask
            sheet.turns[game, seat] = True

    def _fitted(self, given: Any, seat: int) -> Array:
        moves = self.game.moves[seat]
        if (mask := moves.mask(given)).shape != (moves.total,):
            found = f"{len(mask)} entries" if mask.ndim == 1 else f"shape {mask.shape}"
            raise ContractError(
                "masks",
                f"The mask of {self.game.seat_names[seat]} is the wrong size: it has {found}, "
                f"and there are {moves.total} actions.",
            )
        return mask


class SplitTable(Table):
    """Game i is played by process `i % count`, of which the first is this one."""

    def __init__(self, game: OutsideGame, batch: int, count: int) -> None:
        from .workers import Worker, packed

        super().__init__(game, batch)
        cleanup, job = ExitStack(), packed(_Share(game, batch))
        weakref.finalize(self, cleanup.close)
        self._workers = [Worker(index, cleanup) for index in range(1, count)]
        for worker in self._workers:
            worker.begin(job)

    def call(self, method: str, games: Ints, *columns: Array) -> list[Any]:
        owners = games % (len(self._workers) + 1)
        shares = {worker: owners == worker.index for worker in self._workers}
        busy = {worker: share for worker, share in shares.items() if share.any()}
        for worker, share in busy.items():
            worker.send([(method, *(each[share] for each in (games, *columns)))])
        results = super().call(method, *(each[owners == 0] for each in (games, *columns)))
        for worker, share in busy.items():
            its_results, sheet = worker.receive()
            results += its_results
            for whole, part in zip(self.sheet, sheet, strict=True):
                whole[games[share]] = part
        return [results[place] for place in owners.argsort(kind="stable").argsort() if results]


class _Share:
    """A worker's table."""

    def __init__(self, game: OutsideGame, batch: int) -> None:
        self._game, self._batch = game, batch
        self._table: Table | None = None

    def __call__(self, task: tuple[Any, ...], worker: int) -> tuple[list[Any], Sequence[Array]]:
        self._table = self._table or Table(self._game, self._batch)
        results = self._table.call(*task)
        return results, [array[task[1]] for array in self._table.sheet]
