"""The settings that suit a game and a budget, so that people need only give a time."""

from typing import Any, NamedTuple

from ..games.game import Game, Rules
from ..games.random_play import sample
from .general_presets import general_preset
from .settings import DQNSettings

USUAL_SECONDS = 60.0
STEPS_PER_SECOND = 10_000  # roughly, on one core: turns a step limit into a budget
GPU_GAIN = 10  # a guess at how many cores a GPU is worth, where the network is most of the work
FEWEST_ROUNDS = 100  # steps of the whole batch in a run
TINY_GAME = 12  # moves; a game this short can be learned in every position


class Preset(NamedTuple):
    agent: DQNSettings
    batch: int  # games played at once
    share_network: bool  # whether the seats train one network


class _Size(NamedTuple):
    from_seconds: float
    hidden: tuple[int, ...]
    learning_rate: float
    batch_size: int
    buffer_size: int  # small, since targets are made once and then grow stale
    games: int


WITH_FEATURES = (
    _Size(0, (128, 128), 0.01, 512, 6_000, 256),
    _Size(8, (128, 128), 0.006, 512, 12_000, 256),
    _Size(40, (128, 128, 128), 0.006, 512, 30_000, 512),
    _Size(150, (256, 256, 256, 256), 0.004, 1024, 60_000, 1024),
    _Size(900, (384, 384, 384, 384), 0.0025, 2048, 150_000, 2048),
)
WITH_MOVE_ROWS = (
    _Size(0, (96, 96), 0.004, 384, 6_000, 384),
    _Size(40, (128, 128), 0.004, 512, 10_000, 512),
    _Size(150, (192, 192), 0.003, 1024, 20_000, 1024),
)
TINY = (
    _Size(0, (64,), 0.03, 256, 1_000, 128),
    _Size(8, (64,), 0.02, 256, 4_000, 128),
)
WITHOUT_FEATURES = (
    _Size(0, (128, 128), 0.004, 512, 20_000, 512),
    _Size(40, (192, 192), 0.005, 1024, 40_000, 1024),
    _Size(150, (256, 256), 0.004, 2048, 80_000, 4096),
)

# Random openings reach every position, and each is worth going over more often.
FOR_TINY_GAMES = {
    "network": {"move_units": 64, "mixed_precision": False},
    "explorer": {"opening": 0.9},
    "weight_decay": 0,
    "anneal": 0.7,
    "replay_ratio": 16,
}
FOR_MOVE_ROWS = {
    "explorer": {"kind": "softmax", "start_temperature": 0.05, "end_temperature": 0.025},
    "discount": 0.99,
}
# Only the move played gets a target, and a random one may throw the game away.
WITHOUT_LOOK_AHEAD = {
    "explorer": {"start": 0.06, "end": 0.02, "opening": 0.35},
    "fast": {"trace": 0.4, "look_ahead": False},
    "discount": 0.97,
    "replay_ratio": 2,
    "averaging": 5,
}


def budget_seconds(
    game: Game,
    *,
    seconds: float | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    threads: int = 1,
    gpu: bool = False,
) -> float:
    """About how many seconds of one core a run takes to reach the first of its limits."""
    episode_steps = getattr(game, "longest_game", 100) * 0.75
    if not isinstance(game, Rules):
        threads = min(threads, 2)  # Python plays it on one, however quickly the others learn
    speed = GPU_GAIN if gpu and game.lines else threads**0.75
    budgets = [
        seconds and seconds * speed,
        steps and steps / STEPS_PER_SECOND,
        episodes and episodes * episode_steps / STEPS_PER_SECOND,
    ]
    return min(filter(None, budgets), default=USUAL_SECONDS)


def preset(
    game: Game,
    budget: float = USUAL_SECONDS,
    *,
    features: bool = True,
    look_ahead: bool = True,
    estimator: str | None = None,
    timed: bool = False,
) -> Preset:
    """The defaults for a run of `budget` seconds of one core, with `estimator` if one is chosen.

    No seed fixes the result of a `timed` run anyway, so there they may follow the game's speed.
    """
    share = game.traits.duel and game.seats_alike
    if not (share and isinstance(game, Rules)):
        step_seconds = sample(game).step_seconds if timed else 0
        estimator = estimator or ("fast" if share else "traced")
        return Preset(*general_preset(game, budget, step_seconds, estimator), share)
    tiny = game.longest_game <= TINY_GAME
    described = features and game.lines is not None
    sizes = (TINY if tiny else WITH_FEATURES) if described else WITHOUT_FEATURES
    if by_rows := features and game.board_columns and game.traits.unit_returns:
        sizes = WITH_MOVE_ROWS
    size = max(each for each in sizes if each.from_seconds <= budget)
    changes: dict[str, Any] = {
        "network": {
            "hidden": size.hidden,
            "move_units": min(96, size.hidden[0] // 2),
            "features": features,
            "normalise": not game.traits.unit_returns,
        },
        "learning_rate": size.learning_rate,
        "weight_decay": 0.1 if described else 0.01,
        "batch_size": size.batch_size,
        "buffer_size": size.buffer_size,
    }
    agent = DQNSettings().updated(changes)
    if by_rows:
        opening = 0.15 * min(1, sample(game).episode_steps / game.longest_game)
        agent = agent.updated(FOR_MOVE_ROWS).updated(
            {"network": {"board_columns": game.board_columns}, "explorer": {"opening": opening}}
        )
    if not look_ahead:
        agent = agent.updated(WITHOUT_LOOK_AHEAD)
    if tiny:
        agent = agent.updated(FOR_TINY_GAMES)
    # A run of a few thousand steps must still finish games, or it would have nothing to learn from.
    games = min(size.games, max(1, int(budget * STEPS_PER_SECOND / FEWEST_ROUNDS)))
    return Preset(agent, batch=games, share_network=True)
