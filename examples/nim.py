"""A native game in one file. From this folder: `sparring train nim:Nim --seconds 10`."""

import numpy as np

from sparring.games import Rules, Traits, kernel

MOST = 3  # matches that a move may take


class Nim(Rules):
    """Take one, two or three matches. Whoever takes the last one wins."""

    name = "nim"
    traits = Traits(
        players=2,
        turn_order="alternating",
        information="perfect",
        chance=False,
        rewards="at the end",
        zero_sum=True,
        unit_returns=True,
    )
    seat_names = ("first", "second")
    state_shape, state_dtype = (2,), np.int64  # the matches left, and the seat to move

    def __init__(self, *, matches=21):
        self.matches = self.longest_game = matches
        self.options = {"matches": matches}

    def action_count(self, seat=0):
        return MOST + 1  # the last is NoOp

    def observation_shape(self, seat=0):
        return (self.matches + 1,)

    def start(self, keys):
        return np.tile([self.matches, 0], (len(keys), 1))

    def mover(self, states):
        return states[:, 1].copy()

    def legal(self, states):
        left = states[:, :1]
        return np.hstack([left > np.arange(MOST), left == 0])

    def play(self, states, actions, keys):
        return take(states, actions)

    def observe(self, states, seat=None):
        return np.eye(self.matches + 1, dtype=np.int8)[states[:, 0]]

    def render(self, state):
        return "|" * state[0]


@kernel
def take(states, actions):
    after = states.copy()
    rewards = np.zeros((len(states), 2), np.float32)
    ended = np.zeros(len(states), np.bool_)
    for row, action in enumerate(actions):
        if action < MOST:
            left, seat = states[row, 0] - action - 1, states[row, 1]
            after[row, 0], after[row, 1] = left, 1 - seat
            if left == 0:
                ended[row], rewards[row, seat], rewards[row, 1 - seat] = True, 1, -1
    return after, rewards, ended
