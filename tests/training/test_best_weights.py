import pytest

from sparring.agents import DQNAgent, MultiAgentManager, load
from sparring.games import make
from sparring.training import StopAfterNSteps, run
from sparring.training.hooks.best_weights import KeepBest, clearly_better


@pytest.mark.parametrize(
    ("agent", "rival", "expected"),
    [("minimax:4", "random", True), ("random", "minimax:4", False), ("perfect", "perfect", False)],
)
def test_clearly_better(agent, rival, expected):
    env = make("tictactoe")
    assert clearly_better(load(agent, game=env), load(rival, game=env), env, 50) is expected


def test_luck_alone_is_seldom_clearly_better():
    one, other = (load("random", game="tictactoe", seed=seed) for seed in (1, 2))
    verdicts = [clearly_better(one, other, make("tictactoe", seed=s), 30) for s in range(40)]
    assert sum(verdicts) <= 4  # about 1 is expected, and 20 if any lead counted


def test_of_equal_weights_the_latest_is_best():
    env, keeper = make("tictactoe", batch=16), KeepBest(contests=3, episodes=20)
    manager = MultiAgentManager([DQNAgent(env, seed=seat, train=False) for seat in env.seats])
    counters = run(manager, env, StopAfterNSteps(160), keeper)
    assert keeper.earlier is None
    assert keeper.get_state()["holder"]["steps"] == counters.steps
