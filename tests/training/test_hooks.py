import copy

import numpy as np
import pytest
from graph_game import END, GraphGame

from sparring.agents import DQNAgent, MultiAgentManager, RandomAgent, load, save
from sparring.agents.checkpoints import Checkpoint, write_checkpoint
from sparring.games import make
from sparring.games.errors import InputError
from sparring.training import (
    BatchHook,
    DoEveryNEpisodes,
    DoEveryNSteps,
    Hook,
    MultiAgentHook,
    RewardsPerEpisode,
    StepsPerEpisode,
    StopAfterNEpisodes,
    StopAfterNSteps,
    TimePerEpisode,
    TotalRewardPerEpisode,
    play_episodes,
    run,
)
from sparring.training.hooks.base import STAGES

# Seat 0 moves twice, and then seat 1 ends the game.
THREE_MOVES = GraphGame({"a": (0, ("b", 1, 0)), "b": (0, None, ("c",)), "c": (1, (END, -3, 2))})


def randoms(env):
    return MultiAgentManager([RandomAgent(env, seed=seat) for seat in env.seats])


def play(game, episodes, /, *hooks, batch=1, horizon=None, **options):
    env = make(game, batch=batch, horizon=horizon)
    return run(randoms(env), env, StopAfterNEpisodes(episodes), *hooks, **options)


class Diary(Hook):
    def __init__(self):
        self.entries, self.episodes = [], []

    def pre_episode(self, context, start):
        self.entries.append(["start", start.index])

    def pre_act(self, context, turn):
        self.entries.append(["turn", turn.seat, turn.observation.tolist(), turn.mask.tolist()])

    def post_act(self, context, move):
        self.entries.append(["move", move.episode, move.action, list(move.rewards)])

    def post_episode(self, context, episode):
        self.episodes.append(episode)

    def get_state(self):
        return {"entries": self.entries}

    def set_state(self, state):
        self.entries = state["entries"]


@pytest.mark.parametrize(("base", "batch"), [(BatchHook, 1), (Hook, 1), (Hook, 2)])
def test_order_of_stages(base, batch):
    calls = []
    stages = {stage: lambda *_, stage=stage: calls.append(stage) for stage in STAGES}
    play(THREE_MOVES, 2, type("Spy", (base,), stages)(), batch=batch)
    episode = ["pre_episode", *["pre_act", "post_act"] * 3, "post_episode"]
    assert calls == ["pre_experiment", *episode, *episode, "post_experiment"]


def test_moves_made_at_once_bring_their_rewards_once():
    diary = Diary()
    play("outside_games:Market", 3, diary, batch=2)
    for episode in diary.episodes:
        assert np.sum(episode.rewards, axis=0) == pytest.approx(episode.returns)
        assert (any(episode.rewards[0]), any(episode.returns)) == (False, True)


def test_hooks_are_called_in_the_order_given():
    calls = []
    hooks = [DoEveryNEpisodes(1, lambda *_, name=name: calls.append(name)) for name in "abc"]
    play(THREE_MOVES, 2, *hooks)
    assert "".join(calls) == "abcabc"


def test_what_a_hook_is_shown():
    diary = Diary()
    play(THREE_MOVES, 1, diary, episodes=[7], worker=3)
    assert diary.entries == [
        ["start", 7],
        ["turn", 0, [1, 0, 0, 0], [True, False, False]],
        ["move", 7, 0, [1, 0]],
        ["turn", 0, [0, 1, 0, 0], [False, True, False]],
        ["move", 7, 1, [0, 0]],
        ["turn", 1, [0, 0, 1, 0], [True, False, False]],
        ["move", 7, 0, [-3, 2]],
    ]
    (episode,) = diary.episodes
    assert (episode.index, episode.worker, episode.truncated) == (7, 3, False)
    assert (episode.seats, episode.actions, episode.returns) == ((0, 0, 1), (0, 1, 0), (-2, 2))


def test_a_seats_hook_sees_only_its_moves_but_every_ending():
    diary = Diary()
    play(THREE_MOVES, 1, MultiAgentHook({1: diary}))
    assert [entry[0] for entry in diary.entries] == ["start", "turn", "move"]
    assert diary.episodes[0].returns == (-2, 2)


def test_truncation_is_shown():
    diary = Diary()
    play(THREE_MOVES, 1, diary, horizon=2)
    assert (diary.episodes[0].truncated, diary.episodes[0].returns) == (True, (1, 0))


@pytest.mark.parametrize("batch", [7, 1024])
def test_any_batch_shows_the_same(batch):
    one, many = Diary(), Diary()
    play("connect4", 40, one)
    play("connect4", 40, many, batch=batch)
    assert (many.entries, many.episodes) == (one.entries, one.episodes)
    assert [episode.index for episode in many.episodes] == list(range(40))


def test_a_step_limit_loses_no_finished_episode():
    env, diary = make("connect4", batch=32), Diary()
    counters = run(randoms(env), env, StopAfterNSteps(1500), diary)
    indexes = [episode.index for episode in diary.episodes]
    assert len(indexes) == counters.episodes < max(indexes)
    assert indexes == sorted(set(indexes))


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_episodes_from_workers_come_in_index_order(workers):
    env, here, there = make("connect4", batch=4), Diary(), Diary()
    steps = MultiAgentHook({0: StepsPerEpisode()})
    play("connect4", 10, here)
    play_episodes(randoms(env), env, 10, there, steps, workers=workers)
    assert there.entries == here.entries
    assert [episode.worker for episode in there.episodes] == [0] * 5 + [workers - 1] * 5
    assert steps[0].values == [episode.seats.count(0) for episode in here.episodes]


@pytest.mark.parametrize(
    ("kind", "whole", "first", "second"),
    [
        (StepsPerEpisode, 3, 2, 1),
        (TotalRewardPerEpisode, [-2, 2], -2, 2),
        (RewardsPerEpisode, [[1, 0], [0, 0], [-3, 2]], [1, 0, -3], [0, 0, 2]),
    ],
)
def test_figures_per_episode(kind, whole, first, second):
    hook, seats = kind(), MultiAgentHook({0: kind(), 1: kind()})
    play(THREE_MOVES, 3, hook, seats, batch=2)
    assert (hook.values, seats[0].values, seats[1].values) == (
        [whole] * 3,
        [first] * 3,
        [second] * 3,
    )


def test_a_game_for_one_has_plain_returns():
    hook = TotalRewardPerEpisode()
    play(GraphGame({"a": (0, (END, 5))}, players=1), 2, hook)
    assert hook.values == [5, 5]


def test_time_per_episode_follows_the_clock(monkeypatch):
    now, hook = [0.0], TimePerEpisode()
    monkeypatch.setattr("sparring.training.episode_schedule.perf_counter", lambda: now[-1])
    play(THREE_MOVES, 2, hook, DoEveryNSteps(1, lambda _, count: now.append(count**2)))
    assert hook.values == [2**2, 5**2 - 3**2]  # the clock ticks after each step


def test_returns_are_plotted_only_if_asked(capsys):
    play("tictactoe", 100, TotalRewardPerEpisode(), batch=50)
    assert not capsys.readouterr().out
    play("tictactoe", 100, MultiAgentHook({1: TotalRewardPerEpisode(plot=True)}), batch=50)
    drawn = capsys.readouterr().out
    assert "seat 1" in drawn
    assert "seat 0" not in drawn


@pytest.mark.parametrize("batch", [1, 7, 64])
@pytest.mark.parametrize("n", [1, 10, 33])
def test_periodic_hooks_neither_drift_nor_skip(batch, n):
    steps, episodes = [], []
    counters = play(
        "tictactoe",
        70,
        DoEveryNSteps(n, lambda context, count: steps.append((count, context.counters.steps))),
        DoEveryNEpisodes(n, lambda _, count: episodes.append(count)),
        batch=batch,
    )
    assert [count for count, _ in steps] == list(range(n, counters.steps + 1, n))
    assert all(0 <= now - count < batch for count, now in steps)
    assert episodes == list(range(n, 71, n))


def test_hooks_resume_from_a_checkpoint(tmp_path):
    def watch(*more, **options):
        counts, diary, rewards = [], Diary(), RewardsPerEpisode()
        every = DoEveryNSteps(50, lambda _, count: counts.append(count))
        play("connect4", 40, diary, rewards, every, *more, batch=16, **options)
        return counts, diary.entries, rewards.values

    def keep(state):
        write_checkpoint(tmp_path / "saved", {"run": state})

    def halfway(context, count):
        if count == 400:
            context.request_state(keep)

    counts, *whole = watch(DoEveryNSteps(400, halfway))
    later, *resumed = watch(BatchHook(), resume=Checkpoint(tmp_path / "saved").read("run"))
    assert resumed == whole
    assert later == counts[8:]


def test_running_and_saving_inside_a_hook_leave_training_as_it_was(tmp_path):
    def train(*hooks):
        env = make("tictactoe", batch=16)
        agent = DQNAgent(env, warm_up=32, batch_size=32, buffer_size=500, network={"hidden": [8]})
        run(MultiAgentManager([agent, agent]), env, StopAfterNEpisodes(60), *hooks)
        return agent

    lengths, kept = StepsPerEpisode(), []

    def meddle(context, count):
        run(context.manager, context.env, StopAfterNEpisodes(5), lengths)
        save(context.manager, tmp_path / str(count))
        kept.append(copy.deepcopy(context.manager.agents[0].network.get_state()))

    np.testing.assert_equal(train(DoEveryNEpisodes(30, meddle)).get_state(), train().get_state())
    np.testing.assert_equal(load(tmp_path / "30", seat=0).network.get_state(), kept[0])
    assert len(lengths.values) == 10


@pytest.mark.parametrize("base", [Hook, BatchHook])
@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("post_epsiode", "post_episode"),
        ("after_episode", "_episode"),
        ("pots_act", "post_act"),
        ("PreExperiment", "pre_experiment"),
        ("on_episode_end", "post_episode"),
    ],
)
def test_a_misspelt_stage_is_an_error(base, name, meant):
    with pytest.raises(InputError, match=f"Mine: Unknown stage '{name}'.*{meant}"):
        type("Mine", (base,), {name: lambda *_: None})


def test_helpers_are_not_taken_for_stages():
    names = "_post_process", "best_episode", "log_episode", "act"
    play(THREE_MOVES, 1, type("Mine", (Hook,), dict.fromkeys(names, lambda *_: 1 / 0))())


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: StepsPerEpisode, "must be a hook"),
        (lambda: MultiAgentHook({0: print}), "must be a hook"),
        (lambda: MultiAgentHook({2: Hook()}), "seat must be at most 1"),
        (lambda: DoEveryNSteps(0, print), "n must be at least 1"),
        (lambda: DoEveryNEpisodes(5, None), "must be a function"),
    ],
)
def test_bad_hooks_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        play(THREE_MOVES, 1, build())


def test_arguments_in_the_wrong_order_are_named():
    env = make("tictactoe")
    manager = MultiAgentManager([RandomAgent(env)] * 2)
    with pytest.raises(InputError, match="StopCondition where it was given a StepsPerEpisode"):
        run(manager, env, StepsPerEpisode(), StopAfterNEpisodes(1))


def test_hooks_for_the_seats_may_come_as_a_list():
    hooks = [StepsPerEpisode(), StepsPerEpisode()]
    assert MultiAgentHook(hooks)[1] is hooks[1]
