import os
import sys

import cloudpickle
import numpy as np
import pytest
from fixed_agents import Leftmost

from sparring.agents import HeuristicAgent, MultiAgentManager, RandomAgent
from sparring.games import InputError, make, make_game
from sparring.training import (
    BatchHook,
    EpisodeParameters,
    Hook,
    MultiAgentHook,
    Provider,
    StepsPerEpisode,
    StopAfterNEpisodes,
    TotalRewardPerEpisode,
    play_episodes,
    run,
)

CONNECT4 = make_game("connect4")

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers can't import a test file


def manager():
    agents = [RandomAgent(CONNECT4), HeuristicAgent(CONNECT4)]
    return MultiAgentManager(agents, guests={"leftmost": Leftmost(CONNECT4)})


class Diary(Hook):
    def __init__(self):
        self.entries, self.workers = [], []

    def pre_experiment(self, context):
        self.entries.append("begin")

    def pre_episode(self, context, start):
        self.entries.append(start.index)

    def pre_act(self, context, turn):
        self.entries.append((turn.episode, turn.seat, turn.observation.tolist()))

    def post_act(self, context, move):
        self.entries.append((move.action, move.rewards))

    def post_episode(self, context, episode):
        counters = context.counters
        self.entries.append((episode.actions, counters.episodes, counters.steps))
        self.workers.append((episode.worker, context.worker))

    def post_experiment(self, context):
        self.entries.append("end")


class OnWorkers(Hook):
    def __init__(self):
        self.seen = []

    def post_episode(self, context, episode):
        self.seen.append((episode.index, context.worker, context.seat, os.getpid()))

    def fork(self):
        return OnWorkers()

    def merge(self, later):
        self.seen += later.seen


def watchers():
    by_seat = MultiAgentHook({0: TotalRewardPerEpisode(), 1: Diary()})
    return Diary(), StepsPerEpisode(), by_seat


def findings(diary, steps, by_seat):
    return diary.entries, steps.values, by_seat[0].values, by_seat[1].entries


@pytest.mark.parametrize("workers", [1, 2, pytest.param(9, marks=pytest.mark.slow)])
def test_37_episodes_reach_the_hooks_as_if_played_one_by_one(workers):
    expected, hooks, remote = watchers(), watchers(), MultiAgentHook({1: OnWorkers()})
    run(manager(), make(CONNECT4), StopAfterNEpisodes(37), *expected)
    played = play_episodes(manager(), make(CONNECT4, batch=8), 37, *hooks, remote, workers=workers)

    assert findings(*hooks) == findings(*expected)
    indexes, places, seats, processes = zip(*remote[1].seen, strict=True)
    assert list(indexes) == [each.index for each in played] == list(range(37))
    assert list(places) == [each.worker for each in played]
    assert hooks[0].workers == list(zip(places, places, strict=True))
    assert set(seats) == {1}
    assert len(set(places)) == len(set(processes)) == workers
    assert np.ptp(np.bincount(places)) <= 1


def test_a_hook_that_is_used_again_keeps_what_it_had_once():
    hook = OnWorkers()
    for _ in range(2):
        play_episodes(manager(), make(CONNECT4, batch=512), 1025, hook)
    assert [index for index, *_ in hook.seen] == [*range(1025)] * 2


def test_a_batch_hook_that_cannot_merge_is_refused():
    with pytest.raises(InputError, match="fork and merge, not BatchHook"):
        play_episodes(manager(), make(CONNECT4), 1, BatchHook())


def test_a_provider_sets_the_opening_opponent_and_start_by_index():
    class ByIndex(Provider):
        def parameters(self, episode):
            guests = {0: "leftmost"} if episode % 2 else {}
            options = {"state": CONNECT4.position([6, 6])}
            return EpisodeParameters(opening=[episode % 7, 3], guests=guests, options=options)

    diary = Diary()
    played = play_episodes(manager(), make(CONNECT4, batch=4), 11, diary, provider=ByIndex())
    assert [each.actions[:2] for each in played] == [(index % 7, 3) for index in range(11)]
    assert {each.actions[2] for each in played[1::2]} == {0}
    _, _, first_board = diary.entries[2]
    assert first_board == CONNECT4.observe(CONNECT4.position([6, 6])[None])[0].tolist()
