"""What one episode can show to be false among a game's traits."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from .contract_episodes import Episode, Step
from .game import Game

TOLERANCE = 1e-4


class Memory:
    """What has followed from each observation, over all the episodes."""

    def __init__(self) -> None:
        self._seen: dict[int, int] = {}

    def contradicts(self, cause: tuple[Any, ...], effect: tuple[Any, ...]) -> bool:
        return self._seen.setdefault(hash(cause), hash(effect)) != hash(effect)


def faults(game: Game, episode: Episode, memory: Memory) -> Iterator[tuple[str, str]]:
    """Each false trait, with what shows it."""
    traits, steps = game.traits, episode.steps
    rewards = np.array([step.rewards for step in steps], np.float64)
    returns = rewards.sum(axis=0).round(6)
    movers = [list(step.views) for step in steps]
    found = {}
    if traits.zero_sum and abs(returns.sum()) > TOLERANCE * max(1, abs(returns).max()):
        found["zero_sum"] = f"the returns {returns.tolist()} don't add up to 0"
    if traits.unit_returns and abs(returns).max() > 1 + TOLERANCE:
        found["unit_returns"] = f"the returns were {returns.tolist()}"
    if traits.rewards == "at the end" and rewards[:-1].any():
        early = rewards.any(axis=1).argmax()
        found["rewards"] = f"step {early + 1} of {len(steps)} paid {rewards[early].tolist()}"
    if traits.turn_order != "simultaneous" and max(map(len, movers)) > 1:
        found["turn_order"] = "several seats moved at once"
    elif traits.turn_order == "alternating":
        for [seat], [following] in pairwise(movers):
            if following != (seat + 1) % traits.players:
                found["turn_order"] = f"seat {following} moved right after seat {seat}"
    if traits.information == "perfect" and (secret := _hidden(game, steps, memory)):
        found["information"] = secret
    for trait, evidence in found.items():
        said = str(getattr(traits, trait))
        said = said.lower() if said in ("True", "False") else repr(said)
        yield trait, f"The trait {trait} is {said}, but {evidence}."


def _hidden(game: Game, steps: list[Step], memory: Memory) -> str | None:
    """A sign that the mover's observation isn't all that matters."""
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        seen = _seen(step)
        if memory.contradicts(seen, tuple(view.mask.tobytes() for view in step.views.values())):
            return "one observation came with two different masks"
        if game.traits.chance or not (following or step.terminated.all()):
            continue
        result = (*step.rewards.tolist(), following and _seen(following))
        if memory.contradicts((seen, *step.actions.tolist()), result):
            return "one observation and move led to two different results"
    return None


def _seen(step: Step) -> tuple[Any, ...]:
    return tuple((seat, view.observation.tobytes()) for seat, view in step.views.items())
