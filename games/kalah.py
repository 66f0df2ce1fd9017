"""Kalah, the mancala game with six pits a side, in which a move can earn another.

A state is the seeds in each hole as the seat to move sees them, and then that seat's number.
Seeds are sown from 0 up to 12 and round again, so never into the opponent's store:

        12 11 10  9  8  7
    13                     6
         0  1  2  3  4  5
"""

from dataclasses import replace

import numpy as np

from .arrays import Array, Bools, Floats, Ints, Keys
from .batches import (
    checked_moves,
    checked_observations,
    checked_states,
    refuse_unknown,
    seat_number,
)
from .errors import InputError, whole_number
from .game import BOARD_GAME, Rules
from .jit import inlined, kernel

PITS = STORE = NOOP = 6
OTHER_SIDE, LAST_PIT, OTHER_STORE, SEAT = 7, 12, 13, 14
LAP = 13  # the holes that a sowing goes round
MOST_SEEDS = 127  # as many as an int8 counts. A negative count reads as more.
CLEAR_LEAD = 6  # the seeds at which a win is half as clear as it could be

# An observation has a row for each move. These are where its parts start, and its width.
OWN_PIT, FACING_PIT, BOARD, SOWING, LEFT, ROW = 0, 12, 24, 31, 34, 74
SIDE = 10  # the columns that sum up one side of the board
FULL = 8  # seeds in a pit, beyond which its one-hot count stays the same
SCALE, STORE_SCALE = 4, 32  # seeds that show as 1, so that a network's inputs are of like size


class Kalah(Rules):
    """Sow the seeds of one of your pits, one to a hole, and end with the most in your store."""

    name = "kalah"
    traits = replace(BOARD_GAME, turn_order="sequential")
    seat_names = ("south", "north")
    state_shape = (SEAT + 1,)
    state_dtype = np.int8
    board_columns = SOWING

    def __init__(self, *, seeds: int = 4) -> None:
        self.seeds = whole_number("seeds", seeds, 1, 6)
        self.options = {"seeds": self.seeds}
        # Every game ends, but no tight bound is known. This is twice what random play reaches.
        self.longest_game = self.horizon = 80 + 30 * self.seeds

    def action_count(self, seat: int = 0) -> int:
        return PITS + 1

    def observation_shape(self, seat: int = 0) -> tuple[int, ...]:
        return (PITS, ROW)

    def start(self, keys: Keys) -> Array:
        side = [self.seeds] * PITS + [0]
        return np.tile(np.array([*side, *side, 0], np.int8), (len(keys), 1))

    def mover(self, states: Array) -> Ints:
        return checked_states(self, states)[:, SEAT].astype(np.int64)

    def legal(self, states: Array) -> Bools:
        return _legal(checked_states(self, states))

    def play(self, states: Array, actions: Ints, keys: Keys) -> tuple[Array, Floats, Bools]:
        return _play(*checked_moves(self, states, actions))

    def observe(self, states: Array, seat: int | None = None) -> Array:
        states = checked_states(self, states)
        seen = states if seat is None else _as_seen_by(states, seat_number(self, seat))
        rows = np.zeros((len(states), PITS, ROW), np.float32)  # NumPy asks for large pages
        _observe(seen, rows)
        return rows

    def margins(self, states: Array) -> Floats:
        lead: Floats = np.abs(states[:, STORE] - states[:, OTHER_STORE], dtype=np.float32)
        return lead / (lead + CLEAR_LEAD)

    def encode(self, observations: Array) -> Array:
        observations = checked_observations(self, observations)
        own, other = observations[:, :, OWN_PIT], observations[:, ::-1, FACING_PIT]
        stores = STORE_SCALE * observations[:, 0, BOARD : BOARD + 2]
        counts = np.column_stack([SCALE * own, stores[:, 0], SCALE * other, stores[:, 1]])
        states = np.column_stack([counts, observations[:, 0, BOARD + 2] == 1])
        if (states >= 0).all() and (counts.sum(axis=1) == 2 * PITS * self.seeds).all():
            states = states.astype(np.int8)
            if (self.observe(states) == observations).all():
                return states
        raise InputError("That is no observation of kalah: its numbers don't agree.")

    def render(self, state: Array) -> str:
        holes = _as_seen_by(checked_states(self, [state]), 0)[0]
        north = "".join(f"{seeds:3}" for seeds in holes[LAST_PIT:STORE:-1])
        south = "".join(f"{seeds:3}" for seeds in holes[:PITS])
        return (
            f"pit     6  5  4  3  2  1\nnorth {north}\n"
            f"   {holes[OTHER_STORE]:3}{holes[STORE]:21}\n"
            f"south {south}\npit     1  2  3  4  5  6"
        )


@inlined
def _sow(holes: Array, pit: int) -> bool:
    """Make a move in place. Returns whether it earns another."""
    seeds, holes[pit] = holes[pit], 0
    for _ in range(seeds):
        pit = pit + 1 if pit < LAST_PIT else 0
        holes[pit] += 1
    if pit < PITS and holes[pit] == 1 and holes[LAST_PIT - pit]:
        holes[STORE] += 1 + holes[LAST_PIT - pit]
        holes[pit] = holes[LAST_PIT - pit] = 0
    return pit == STORE


@inlined
def _change_sides(state: Array) -> None:
    for hole in range(OTHER_SIDE):
        state[hole], state[OTHER_SIDE + hole] = state[OTHER_SIDE + hole], state[hole]
    state[SEAT] = 1 - state[SEAT]


@inlined
def _in_pits(holes: Array, side: int) -> int:
    seeds = 0
    for pit in range(PITS):
        seeds += holes[side + pit]
    return seeds


@kernel
def _refuse_impossible(states: Array) -> None:
    """Counts and the seat serve as indexes."""
    for row in range(len(states)):
        seeds = 0
        for hole in range(SEAT):
            seeds += np.uint8(states[row, hole])  # type: ignore[assignment]
        if seeds > MOST_SEEDS or not 0 <= states[row, SEAT] <= 1:
            raise InputError("A state of kalah holds 0 to 127 seeds in all, and seat 0 or 1.")


@kernel
def _as_seen_by(states: Array, seat: int) -> Array:
    seen = states.copy()
    for state in seen:
        if state[SEAT] != seat:
            _change_sides(state)
    return seen


@kernel
def _legal(states: Array) -> Bools:
    _refuse_impossible(states)
    masks = np.empty((len(states), PITS + 1), np.bool_)
    for row, state in enumerate(states):
        for pit in range(PITS):
            masks[row, pit] = state[pit] > 0
        masks[row, NOOP] = not _in_pits(state, 0)
    return masks


@kernel
def _play(states: Array, actions: Ints) -> tuple[Array, Floats, Bools]:
    _refuse_impossible(states)
    refuse_unknown(actions, NOOP + 1)
    after = states.copy()
    rewards, ended = np.zeros((len(states), 2), np.float32), np.zeros(len(states), np.bool_)
    for row, state in enumerate(after):
        if actions[row] == NOOP:
            continue
        if not _sow(state, actions[row]):
            _change_sides(state)
        own, other = _in_pits(state, 0), _in_pits(state, OTHER_SIDE)
        if not (own and other):  # each side keeps what is left in its pits
            state[STORE], state[OTHER_STORE] = state[STORE] + own, state[OTHER_STORE] + other
            state[:PITS] = state[OTHER_SIDE:OTHER_STORE] = 0
            ended[row], lead = True, np.sign(state[STORE] - state[OTHER_STORE])
            rewards[row, state[SEAT]], rewards[row, 1 - state[SEAT]] = lead, -lead
    return after, rewards, ended


@inlined
def _capture(holes: Array, side: int, pit: int) -> int:
    """The seeds that sowing a side's pit would capture, the last seed included."""
    seeds = holes[side + pit]
    laps = pit + seeds >= LAP
    last = pit + seeds - LAP * laps
    if not 0 < seeds <= LAP or last >= PITS or (holes[side + last] and last != pit):
        return 0
    facing: int = holes[LAST_PIT - side - last] + laps
    return facing + (facing > 0)


@inlined
def _describe_pit(holes: Array, side: int, pit: int, out: Floats, at: int) -> None:
    seeds = holes[side + pit]
    out[at] = seeds / SCALE
    out[at + 1] = pit + seeds == STORE
    out[at + 2] = _capture(holes, side, pit) / SCALE
    out[at + 3 + min(seeds, FULL)] = 1


@inlined
def _describe_side(holes: Array, side: int, out: Floats, at: int) -> None:
    extra = chain = best = second = combined = exposed = waiting = empty = steps = spilled = 0
    for pit in range(PITS):
        seeds, capture = holes[side + pit], _capture(holes, side, pit)
        last = pit + seeds
        extra += last == STORE
        chain += STORE - chain <= last <= STORE  # since each extra turn feeds the later pits
        best, second = max(best, capture), max(second, min(best, capture))
        spilled += min(PITS, max(0, last - STORE))
        if not seeds:
            empty, exposed = empty + 1, max(exposed, holes[LAST_PIT - side - pit])
        elif last < STORE:
            waiting, steps = waiting + 1, steps + seeds * (PITS - 1 - pit)
            if last + holes[side + last] == STORE:  # it ends in a pit that an extra turn empties
                combined = max(combined, holes[LAST_PIT - side - last])
    for place, seeds in enumerate((best, second, combined, exposed, spilled)):
        out[at + place] = seeds / SCALE
    for place, number in enumerate((extra, chain, waiting, empty)):
        out[at + 5 + place] = number / 2
    out[at + 9] = steps / 16


@kernel
def _observe(states: Array, rows: Floats) -> None:
    _refuse_impossible(states)
    holes = np.empty(SEAT, np.int64)
    for game, state in enumerate(states):
        own, other = _in_pits(state, 0), _in_pits(state, OTHER_SIDE)
        lead, in_play = state[STORE] - state[OTHER_STORE], own + other
        for pit in range(PITS):
            out = rows[game, pit]
            _describe_pit(state, 0, pit, out, OWN_PIT)
            _describe_pit(state, OTHER_SIDE, PITS - 1 - pit, out, FACING_PIT)
            out[BOARD], out[BOARD + 1] = (
                state[STORE] / STORE_SCALE,
                state[OTHER_STORE] / STORE_SCALE,
            )
            out[BOARD + 2] = state[SEAT]
            out[BOARD + 3], out[BOARD + 4] = lead / SCALE, (own - other) / 8
            out[BOARD + 5] = max(0, 8 + lead - in_play) / 8
            out[BOARD + 6] = max(0, 8 - lead - in_play) / 8
            if state[pit]:
                for hole in range(SEAT):
                    holes[hole] = state[hole]
                again = _sow(holes, pit)
                out[SOWING], out[SOWING + 1] = again, (holes[STORE] - state[STORE]) / SCALE
                out[SOWING + 2] = (_in_pits(holes, OTHER_SIDE) - other) / SCALE
                _describe_side(holes, 0, out, LEFT + 2 * SIDE * again)
                _describe_side(holes, OTHER_SIDE, out, LEFT + 2 * SIDE * again + SIDE)
