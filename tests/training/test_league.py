from collections import Counter

import numpy as np
import pytest

from sparring.agents import DQNAgent, MultiAgentManager, RandomAgent, Turns, load
from sparring.games import InputError, make
from sparring.training import Experiment, League, LeagueSettings, StopAfterNSteps, run
from sparring.training.config import resolve
from sparring.training.curves import read_points


def trained(steps, agents=None, **settings):
    env = make("tictactoe", batch=4)
    agents = agents or [DQNAgent(env, seed=seat, replay_ratio=1) for seat in env.seats]
    league = League(MultiAgentManager(agents), LeagueSettings(**settings))
    run(league.manager, env, StopAfterNSteps(steps), league, provider=league.provider)
    return league


def guests(league, episodes=2000):
    drawn = [league.provider.parameters(episode).guests for episode in range(episodes)]
    return Counter(next(iter(each.items()), None) for each in drawn)


def test_harder_members_are_met_more_often_and_rated_higher():
    league = trained(300, share=0.5, snapshots=0, opponents=("random", "perfect"))
    met = guests(league)
    assert met[None] == pytest.approx(1000, abs=80)
    for seat in 0, 1:
        assert met[seat, "league/perfect"] > 1.5 * met[seat, "league/random"] > 0
    assert league.ratings["perfect"] > league.ratings["learner"]
    assert league.ratings["perfect"] > league.ratings["random"]


def test_the_pool_is_bounded():
    league = trained(700, share=1, snapshots=2, episodes=2)
    assert league.get_state()["taken"] == 3
    assert {name for _, name in guests(league)} == {"league/past_0", "league/past_1"}


def test_a_snapshot_keeps_its_seat_and_stops_learning():
    league = trained(256, share=0.5, snapshots=1)  # it is taken on the last step
    env, snapshot = make("tictactoe"), league.manager.guests["league/past_0"]

    def values(agent, seat):
        turns = Turns(seat=seat, states=env.states(), masks=env.masks(), keys=env.keys())
        return agent.act(turns).values

    then = [values(agent, seat) for seat, agent in enumerate(league.manager.agents)]
    assert not np.array_equal(*then)
    run(league.manager, make("tictactoe", batch=16), StopAfterNSteps(1200))
    for seat, agent in enumerate(league.manager.agents):
        assert np.array_equal(values(snapshot, seat), then[seat])
        assert not np.array_equal(values(agent, seat), then[seat])


def test_a_member_never_takes_the_only_seat_that_learns():
    env = make("tictactoe")
    league = trained(10, [RandomAgent(env), DQNAgent(env)], share=1, opponents=("heuristic",))
    assert set(guests(league, 50)) == {(0, "league/heuristic")}


def test_an_empty_league_is_refused():
    with pytest.raises(InputError, match="snapshots or opponents"):
        trained(10, share=1, snapshots=0)


@pytest.mark.slow
def test_a_league_run_logs_ratings_and_resumes_exactly(tmp_path):
    settings = ["league.share=0.5", "league.snapshots=2", "league.opponents=[random]", "batch=16"]
    settings += ["agent.anneal=0", "agent.replay_ratio=1", "threads=1", "log.evaluate=false"]

    def train(name, steps):
        config = resolve("tictactoe", overrides=[*settings, f"limits.steps={steps}"])
        Experiment(config, tmp_path / name).run()

    train("whole", 4000)
    train("parts", 2000)
    Experiment.resume(tmp_path / "parts", overrides=["limits.steps=4000"]).run()
    whole, parts = (load(tmp_path / name, seat=0).network for name in ("whole", "parts"))
    for name, weights in whole.get_state().items():
        assert np.array_equal(weights, parts.get_state()[name])
    tags = {tag for point in read_points(tmp_path / "parts") for tag in point}
    assert {"league/learner", "league/past_1", "league/random"} <= tags
