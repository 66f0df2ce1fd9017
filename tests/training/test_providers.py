from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from sparring.agents import MultiAgentManager, RandomAgent
from sparring.agents.checkpoints import Checkpoint, write_checkpoint
from sparring.games import make
from sparring.games.errors import InputError
from sparring.training import (
    BatchHook,
    CombinedProvider,
    ConstantProvider,
    Curriculum,
    EpisodeParameters,
    ListProvider,
    RandomProvider,
    StopAfterNEpisodes,
    run,
)

# Whole games of tic-tac-toe, so that an episode's result tells which one it was given.
WIN = EpisodeParameters(opening=[0, 3, 1, 4, 2])
LOSS = EpisodeParameters(opening=[0, 3, 1, 4, 8, 5])
DRAW = EpisodeParameters(opening=[0, 4, 8, 1, 7, 6, 2, 5, 3])


class Returns(BatchHook):
    def __init__(self, save_to=None):
        self.by_index, self.save_to = {}, save_to

    def post_episode(self, context, episodes):
        self.by_index.update(zip(episodes.index.tolist(), episodes.returns[:, 0], strict=True))
        if self.save_to and context.counters.episodes >= 20 and not self.save_to.exists():
            context.request_state(lambda state: write_checkpoint(self.save_to, {"run": state}))


def returns(provider, episodes, batch=1, save_to=None, **arguments):
    env, hook = make("tictactoe", batch=batch), Returns(save_to)
    manager = MultiAgentManager([RandomAgent(env)] * 2)
    run(manager, env, StopAfterNEpisodes(episodes), hook, provider=provider, **arguments)
    return [hook.by_index.get(index) for index in range(episodes)]


@pytest.mark.parametrize("batch", [1, 4])
def test_constant_and_list(batch):
    assert returns(ConstantProvider(LOSS), 3, batch) == [-1, -1, -1]
    assert returns(ListProvider([WIN, DRAW, LOSS]), 7, batch) == [1, 0, -1, 1, 0, -1, 1]


def test_random_depends_on_the_seed_and_the_index_alone():
    first, batched, other = (
        returns(RandomProvider([WIN, DRAW, LOSS], seed=seed), 30, batch)
        for seed, batch in [(1, 1), (1, 16), (2, 1)]
    )
    assert first == batched != other


def test_random_follows_its_weights():
    provider = RandomProvider([LOSS, WIN, DRAW, LOSS], weights=[0, 3, 1, 0])
    counts = Counter(returns(provider, 2000, 500))
    assert counts[-1] == 0
    assert counts[1] == pytest.approx(1500, abs=80)


def test_a_curriculum_moves_on_only_when_the_pupil_passes():
    assert returns(Curriculum([WIN, DRAW, LOSS], episodes=2), 7) == [1, 1, 0, 0, 0, 0, 0]
    assert returns(Curriculum([WIN, DRAW], episodes=2, pupil=1), 5) == [1] * 5
    assert returns(Curriculum([DRAW, WIN], episodes=1, pass_mark=0), 4) == [0, 1, 1, 1]


def test_a_curriculum_counts_neither_the_quickest_episodes_nor_an_earlier_stages():
    course = Curriculum([WIN, DRAW, LOSS], episodes=2)

    def win(*index):
        course.observe(SimpleNamespace(index=np.array(index), returns=np.ones((len(index), 2))))
        return course.stage

    for episode in range(6):
        course.parameters(episode)
    assert [win(2, 3), win(0, 1), win(4, 5)] == [0, 1, 1]


def test_providers_resume_from_a_checkpoint(tmp_path):
    def provider():
        course = Curriculum([WIN, DRAW, WIN, LOSS], episodes=10, pass_mark=0)
        return CombinedProvider(ConstantProvider(EpisodeParameters(epsilon={0: 1})), course)

    whole = returns(provider(), 50, 4, save_to=tmp_path / "saved")
    resumed = returns(provider(), 50, 4, resume=Checkpoint(tmp_path / "saved").read("run"))
    assert resumed == [None] * 20 + whole[20:]
    assert set(whole[20:]) == {0, 1, -1}


@pytest.mark.parametrize(
    "build",
    [
        lambda: ListProvider([]),
        lambda: ListProvider([{"opening": [1]}]),
        lambda: RandomProvider([WIN, LOSS], weights=[1]),
        lambda: RandomProvider([WIN, LOSS], weights=[2, -1]),
        lambda: RandomProvider([WIN], weights=[0]),
        lambda: returns(Curriculum([WIN], pupil=2), 1),
    ],
)
def test_bad_providers_are_refused(build):
    with pytest.raises(InputError):
        build()
