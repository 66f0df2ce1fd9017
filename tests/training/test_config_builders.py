import numpy as np
import pytest
import torch

from sparring.agents import DQNAgent, MinimaxAgent, RandomAgent, save
from sparring.games.errors import InputError
from sparring.games.in_a_row import InARow
from sparring.training import BatchHook, run
from sparring.training.config import (
    as_yaml,
    build_env,
    build_manager,
    build_provider,
    build_stop,
    resolve,
)
from sparring.training.config.checks import metric_names
from sparring.training.experiment import Experiment
from sparring.training.hooks.logs import log_hooks

SMALL = ["batch=32", "limits.steps=1500", "agent={warm_up: 50, buffer_size: 2000, batch_size: 32}"]


def small(*overrides):
    return resolve("tictactoe", overrides=[*SMALL, *overrides])


def manager_for(config):
    return build_manager(config, build_env(config))


def train(config, *hooks):
    env = build_env(config)
    manager = build_manager(config, env)
    counters = run(manager, env, build_stop(config), *hooks, provider=build_provider(config))
    return manager, counters


def weights(agent):
    return torch.cat([each.detach().flatten() for each in agent.network.parameters()])


class Results(BatchHook):
    def __init__(self):
        self.lengths, self.terminated = set(), set()

    def post_episode(self, context, episodes):
        self.lengths.update(episodes.moves.sum(axis=1).tolist())
        self.terminated.update(episodes.terminated.flat)
        self.metrics = context.metrics


@pytest.mark.parametrize(
    ("overrides", "one_network", "one_agent"),
    [
        (["sharing=none"], False, False),
        (["sharing=network"], True, False),
        (["sharing=agent"], True, True),
        (["seats.1.explorer.end=0.5"], True, False),
        (["seats.1.learning_rate=0.5"], False, False),
        (["sharing=agent", "seats.0.train=false"], False, False),
        (["sharing=network", "seats.1.train=false"], False, False),
    ],
)
def test_sharing(overrides, one_network, one_agent):
    first, second = manager_for(small(*overrides)).agents
    assert (first is second) == one_agent
    assert torch.equal(weights(first), weights(second)) == one_network


def test_sharing_that_was_asked_for_is_not_dropped():
    with pytest.raises(InputError, match="learning_rate"):
        manager_for(small("sharing=network", "seats.1.learning_rate=0.5"))


def test_a_seats_changes_lie_over_the_agent_section():
    config = small("agent.explorer={start: 0.9, end: 0.8}", "seats.1.explorer.end=0.5")
    explorers = [agent.settings.explorer for agent in manager_for(config).agents]
    assert [(each.start, each.end) for each in explorers] == [(0.9, 0.8), (0.9, 0.5)]


def test_seats_and_guests_take_agent_forms():
    manager = manager_for(small("seats.0=minimax:2", "guests.easy=random"))
    assert [type(agent) for agent in manager.pool] == [MinimaxAgent, DQNAgent, RandomAgent]
    with pytest.raises(InputError, match="can't train"):
        manager_for(small("seats.0={kind: random, train: true}"))


@pytest.mark.parametrize("trains", [False, True])
def test_a_saved_agent_in_a_seat_learns_only_if_asked(tmp_path, trains):
    old = manager_for(small("seed=5"))
    save(old, tmp_path / "old")
    new, _ = train(small(f"seats.1={tmp_path / 'old'}", *["seats.1.train=true"] * trains))
    assert torch.equal(weights(new.agents[1]), weights(old.agents[1])) != trains


def test_the_horizon_truncates():
    train(small("horizon=3"), results := Results())
    assert (results.lengths, results.terminated) == ({3}, {False})


def test_printed_settings_train_the_same_weights(tmp_path):
    config = small("seed=3", "provider={kind: random, choices: [{}, {opening: [4]}]}")
    (tmp_path / "run.yaml").write_text(as_yaml(config))
    first, again, other = (
        weights(train(each)[0].agents[0])
        for each in (config, resolve(files=[tmp_path / "run.yaml"]), config.updated({"seed": 4}))
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_any_or_all_of_the_limits():
    assert train(small("limits.episodes=10"))[1].episodes == 10
    assert train(small("limits.episodes=10", "limits.when=all"))[1].steps >= 1500


@pytest.mark.parametrize(
    "limit",
    [
        "limits.target={metric: episode_length, value: 9, lower_is_better: true}",
        "limits.plateau={metric: episode_length, patience: 200, margin: 9}",
    ],
)
def test_a_logged_metric_stops_the_run(tmp_path, limit):
    config = small(limit, "log={every: 100, evaluate: no, grade: no, tensorboard: no}")
    assert 100 < train(config, *log_hooks(tmp_path, config.log))[1].steps < 1000


@pytest.mark.parametrize("overrides", [[], ["seats.0=random", "log.opponents=minimax:1"]])
def test_limits_can_follow_exactly_what_the_logs_report(tmp_path, overrides):
    config = small(*overrides, "log={episodes: 4, tensorboard: no}")
    manager, _ = train(config, *log_hooks(tmp_path, config.log), results := Results())
    assert set(metric_names(config, manager.game)) == set(results.metrics)


def test_the_providers_of_the_game_and_the_seats_combine():
    provider = build_provider(
        small(
            "guests.easy=random",
            "provider={kind: list, choices: [{opening: [0]}, {opening: [4, 1]}]}",
            "seats.0.provider={kind: constant, choices: [{epsilon: 0}]}",
            "seats.1.provider={kind: list, choices: [{}, {guest: easy}]}",
        )
    )
    found = [provider.parameters(episode) for episode in (0, 1)]
    assert [(each.opening, each.guests, each.epsilon) for each in found] == [
        ((0,), {}, {0: 0}),
        ((4, 1), {1: "easy"}, {0: 0}),
    ]


@pytest.mark.parametrize("seat", [0, 1])
def test_a_seats_curriculum_judges_the_other_seat(seat):
    provider = build_provider(small(f"seats.{seat}.provider={{kind: curriculum, choices: [{{}}]}}"))
    assert provider.providers[0].pupil == 1 - seat


def test_two_random_providers_draw_apart():
    random = "provider={kind: random, choices: [{epsilon: 0}, {epsilon: 1}]}"
    provider = build_provider(small(f"seats.0.{random}", f"seats.1.{random}"))
    assert len({tuple(provider.parameters(i).epsilon.values()) for i in range(50)}) == 4


def test_only_debug_checks_the_game_in_training(tmp_path, monkeypatch):
    monkeypatch.setattr(InARow, "observe", lambda _, states, *__: np.nan * states)
    quiet = ["seats=[random, random]", "log.enabled=no", "checkpoints.contests=0"]
    Experiment(small(*quiet), tmp_path / "plain").run()
    with pytest.raises(AssertionError, match="observation"):
        Experiment(small(*quiet, "debug=true"), tmp_path / "debug").run()


def test_stored_seats_that_train_follow_the_runs_settings(tmp_path):
    old = manager_for(small("seed=5", "agent.network.hidden=[24]"))
    save(old, tmp_path / "old")
    seats = [f"seats.{seat}={{kind: {tmp_path / 'old'}, train: true}}" for seat in (0, 1)]
    config = small(*seats, "agent.learning_rate=0.0001", "agent.estimator=textbook")
    first, second = manager_for(config).agents
    assert first.network is second.network
    assert first.settings.learning_rate == 0.0001
    for network in first.network, first.learner.estimator.target_network:
        np.testing.assert_equal(network.get_state(), old.agents[0].network.get_state())


def test_a_league_keeps_the_runs_that_it_was_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(manager_for(small()), "runs/old")
    for name in "latest", "runs/old":
        config = small("league.share=0.5", f"league.opponents=[{name}]")
        assert config.league.opponents == (str(tmp_path / "runs/old"),)
    with pytest.raises(InputError, match=r"until league\.share"):
        small("league.opponents=[random]")
