"""Getting this process ready, so that a run's clock counts nothing but the run."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from threadpoolctl import threadpool_limits

from ..games.env import Env
from ..games.game import Rules
from ..games.random_play import sample
from .config import Config, build_manager, build_provider
from .context import Context
from .hooks.best_weights import clearly_better
from .loop import run
from .stops import StopCondition

LARGEST_BATCH, MOST_ROUNDS = 64, 100
SECONDS, SHORT_HORIZON = 0.2, 25


@contextmanager
def tuned_process(config: Config) -> Iterator[None]:
    """Set the process up for speed on `config.threads` cores, and put it back afterwards."""
    with ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        each = max(1, config.threads // 2)  # half play, and half learn
        torch.set_num_threads(each)
        restore.enter_context(threadpool_limits(each, user_api="blas"))
        torch.set_flush_denormal(True)  # fading optimiser moments would slow every update
        restore.callback(torch.set_flush_denormal, False)
        restore.callback(gc.unfreeze)
        yield


def rehearse(config: Config, env: Env) -> None:
    """Compile or load the run's kernels, by training other agents for a moment."""
    stage = env.like(batch=min(env.batch, LARGEST_BATCH))
    if not isinstance(env.game, Rules):  # its steps may be slow, and its episodes long
        affordable = int(SECONDS / MOST_ROUNDS / sample(env.game).step_seconds)
        stage = env.like(batch=max(1, min(stage.batch, affordable)))
        stage.horizon = min(env.horizon or SHORT_HORIZON, SHORT_HORIZON)
    understudies = build_manager(config, stage)
    run(understudies, stage, _OnceAllHaveLearned(), provider=build_provider(config), train=True)
    clearly_better(understudies.as_agent(), understudies.as_agent(), stage, 2)
    gc.freeze()  # or each full collection would walk through all that torch has imported


class _OnceAllHaveLearned(StopCondition):
    def progress(self, context: Context) -> float:
        counters, learners = context.counters, context.manager.learners
        if counters.episodes and all("loss" in learner.metrics() for learner in learners):
            return 1
        return counters.steps / (MOST_ROUNDS * context.env.batch)
