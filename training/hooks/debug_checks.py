"""The extra checks of `--debug`: what the learners take on trust from a game, at every step."""

import numpy as np

from ...games.arrays import Bools, Ints
from ..context import Context
from ..records import PlayedStep, Step
from .base import BatchHook


class DebugChecks(BatchHook):
    def pre_act(self, context: Context, step: Step) -> None:
        env = context.env
        _refuse(~env.done & ~step.acting.any(axis=1), step.episode, "no seat has a move")
        for seat in env.seats:
            masks, observations = env.masks(seat), env.observe(seat).reshape(env.batch, -1)
            stuck = masks[:, -1] | ~masks.any(axis=1)
            _refuse(step.acting[:, seat] & stuck, step.episode, f"seat {seat} has a bad mask")
            finite = np.isfinite(observations).all(axis=1)
            _refuse(~finite, step.episode, f"seat {seat}'s observation isn't finite")

    def post_act(self, context: Context, step: PlayedStep) -> None:
        traits, rewards = context.env.game.traits, step.rewards
        _refuse(~np.isfinite(rewards).all(axis=1), step.episode, "a reward isn't finite")
        if traits.zero_sum:
            uneven = abs(rewards.sum(axis=1)) > 1e-4 * abs(rewards).max(axis=1)
            _refuse(uneven, step.episode, "the rewards of a zero-sum game don't add up to 0")
        if traits.rewards == "at the end":
            early = rewards.any(axis=1) & ~context.env.done
            _refuse(early, step.episode, "a reward came before the end, against the game's traits")


def _refuse(faulty: Bools | np.bool_, episodes: Ints, fault: str) -> None:
    if faulty.any():
        raise AssertionError(f"In episode {episodes[faulty][0]}, {fault}.")
