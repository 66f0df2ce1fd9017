"""Actors on workers that are only objects. tests/cli/test_scaling.py has real ones."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest

from sparring.agents import DQNAgent, MultiAgentManager, RandomAgent
from sparring.games import InputError, make
from sparring.training import (
    BatchHook,
    Curriculum,
    EpisodeParameters,
    Hook,
    League,
    LeagueSettings,
    ListProvider,
    StopAfterNEpisodes,
    StopAfterNSteps,
    run,
)
from sparring.training.scaling.actors import Actors
from sparring.training.scaling.workers import Crew, WorkerDiedError, Workers


class Pretend(Workers):
    """`dies` has the numbers, over all workers, of the tasks at which one dies."""

    def __init__(self, count, dies=()):
        self.count, self.dies, self.tasks, self.jobs = count, dies, 0, []

    def start(self, index, packed_job, cleanup):
        self.jobs.append(pickle.loads(packed_job))
        return PretendWorker(self, self.jobs[-1], index)

    def answered(self, workers, seconds):
        return list(workers)[-1:]


class PretendWorker:
    def __init__(self, platform, job, index):
        self.platform, self.job, self.index = platform, job, index

    def give(self, task):
        self.task = copy.deepcopy(task)

    def receive(self):
        self.platform.tasks += 1
        if self.platform.tasks in self.platform.dies:
            raise WorkerDiedError("It died.")
        return self.job(self.task, self.index)


class Games(Hook):
    def __init__(self):
        self.seen = []

    def post_episode(self, context, episode):
        self.seen.append([episode.index, list(episode.actions), list(episode.returns)])

    def get_state(self):
        return {"seen": self.seen}

    def set_state(self, state):
        self.seen = state["seen"]


def on(workers, staleness=32):
    return {"arena": partial(Actors, crew=Crew(workers), staleness=staleness)} if workers else {}


def learners(env, **changes):
    """With this warm-up they never train, so their games depend only on the seed."""
    settings = {"network": {"hidden": [16]}, "buffer_size": 1000, "warm_up": 1000} | changes
    first = DQNAgent(env, seed=1, **settings)
    return MultiAgentManager([first, DQNAgent(env, seed=2, share=first)])


def thirty_games(workers, *hooks, horizon=None, **options):
    env, games = make("tictactoe", batch=7, horizon=horizon), Games()
    manager = learners(env)
    provider = ListProvider([EpisodeParameters(opening=[4]), EpisodeParameters(epsilon={1: 1})])
    stop = StopAfterNEpisodes(30)
    counters = run(manager, env, stop, games, *hooks, provider=provider, **on(workers), **options)
    return games.seen, counters, manager


def rows(agent):
    columns = [agent.buffer[name] for name in ("states", "actions", "rewards", "terminal")]
    table = np.column_stack([*columns, np.nan_to_num(agent.buffer["targets"], nan=9)])
    return np.unique(table, axis=0)


@pytest.mark.parametrize("horizon", [None, 6])
def test_actors_play_the_games_and_make_the_rows_of_one_process(horizon):
    expected, counted, alone = thirty_games(None, horizon=horizon)
    seen, counters, manager = thirty_games(Pretend(3), horizon=horizon)
    assert seen == expected
    assert (counters.steps, counters.episodes) == (counted.steps, 30)
    for fed, own in zip(manager.agents, alone.agents, strict=True):
        assert len(fed.buffer) > 0.8 * len(own.buffer)  # the last round comes too late
        assert all(np.isclose(rows(own), row, atol=1e-5).all(axis=1).any() for row in rows(fed))


def test_a_dead_actors_episodes_are_played_again_and_counted_once():
    workers = Pretend(2, dies=[4, 9])
    assert thirty_games(workers)[0] == thirty_games(None)[0]
    assert len(workers.jobs) == 4


def test_actors_that_keep_dying_end_the_run():
    with pytest.raises(WorkerDiedError):
        thirty_games(Pretend(2, dies=range(4, 1000)))


@pytest.mark.parametrize(("first", "second"), [(2, 0), (0, 2), (2, 3)])
def test_a_runs_state_moves_between_actors_and_one_process(first, second):
    states = []

    class Keep(BatchHook):
        def post_act(self, context, step):
            if context.counters.steps > 70 and not states:
                context.request_state(lambda state: states.append(copy.deepcopy(state)))

    expected = thirty_games(first and Pretend(first), Keep())[0]
    assert thirty_games(second and Pretend(second), resume=states[0])[0] == expected


def test_the_weights_reach_the_actors_and_are_never_staler_than_asked():
    env, workers, staleness, history = make("tictactoe", batch=8), Pretend(2), [], {}
    manager = learners(env, warm_up=10, batch_size=16, replay_ratio=2)
    learner = manager.agents[0].learner

    def weights(network):
        return np.concatenate([each.ravel() for each in network.get_state().values()]).tobytes()

    class Watch(BatchHook):
        def post_act(self, context, step):
            history[weights(learner.network)] = learner.updates
            theirs = history[weights(workers.jobs[0]._scouts[0].network)]
            assert learner.updates - theirs == context.gauges["actors/staleness"]
            staleness.append(learner.updates - theirs)

    history[weights(learner.network)] = 0
    counters = run(manager, env, StopAfterNSteps(300), Watch(), **on(workers, staleness=3))
    assert max(staleness) == 3
    assert 0.6 < learner.updates / (counters.steps * 2 / 16) <= 1


def test_the_actors_follow_the_learners_epsilon():
    env, workers = make("tictactoe", batch=8), Pretend(2)
    manager = learners(env, explorer={"start": 1, "end": 0})
    run(manager, env, StopAfterNSteps(600), **on(workers))
    assert all(scout.explorer.epsilon < 0.3 for job in workers.jobs for scout in job._scouts)


def test_a_curriculum_has_one_state_for_all_actors():
    env, games = make("tictactoe", batch=4), Games()
    stages = [EpisodeParameters(opening=[cell]) for cell in (0, 8)]
    curriculum = Curriculum(stages, pass_mark=-1, episodes=4)
    run(learners(env), env, StopAfterNEpisodes(12), games, provider=curriculum, **on(Pretend(2)))
    # Each actor played only two of the four episodes that pass the first stage.
    openings = [actions[0] for _, actions, _ in games.seen]
    assert (openings, openings[:4], openings[-4:]) == (sorted(openings), [0] * 4, [8] * 4)


def test_a_leagues_snapshots_reach_the_actors():
    env, workers = make("tictactoe", batch=2), Pretend(1)
    league = League(learners(env), LeagueSettings(share=1, snapshots=1, episodes=2))
    run(league.manager, env, StopAfterNSteps(180), league, provider=league.provider, **on(workers))
    (ours,), (theirs,) = league.manager.guests.values(), workers.jobs[0]._manager.guests.values()
    assert ours.get_state()
    np.testing.assert_equal(theirs.get_state(), ours.get_state())


def test_a_hook_that_looks_at_positions_is_refused():
    class Looks(Hook):
        def pre_act(self, context, turn): ...

    env = make("tictactoe", batch=2)
    manager = MultiAgentManager([RandomAgent(env)] * 2)
    with pytest.raises(InputError, match="no hook can look at them"):
        run(manager, env, StopAfterNSteps(5), Looks(), **on(Pretend(2)))
