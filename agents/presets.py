"""The settings that suit a game and a budget, so that people need only give a time."""

from typing import NamedTuple

from ..games.game import Game
from .settings import DQNSettings

USUAL_SECONDS = 60.0
STEPS_PER_SECOND = 20_000  # roughly, on one core: turns a step limit into a budget


class Preset(NamedTuple):
    agent: DQNSettings
    batch: int  # games played at once
    share_network: bool  # whether the seats train one network


def budget_seconds(
    game: Game,
    *,
    seconds: float | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    threads: int = 1,
) -> float:
    """About how many seconds of one core a run takes to reach the first of its limits."""
    episode_steps = getattr(game, "longest_game", 100) / 2
    budgets = [
        seconds and seconds * threads,
        steps and steps / STEPS_PER_SECOND,
        episodes and episodes * episode_steps / STEPS_PER_SECOND,
    ]
    return min(filter(None, budgets), default=USUAL_SECONDS)


def preset(game: Game, budget: float = USUAL_SECONDS) -> Preset:
    """The defaults for a run of `budget` seconds of one core."""
    return Preset(DQNSettings(), batch=256, share_network=game.traits.duel)
