"""Self-play can forget, so a run keeps earlier weights for as long as they are clearly better."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from torch import nn

from ...agents.agent import Agent
from ...agents.dqn import DQNAgent
from ...agents.manager import Team
from ...agents.tabular import TabularAgent
from ...agents.weights import agents_from, weights_of
from ...games.arrays import Array, State
from ...games.env import Env
from ...games.game import Rules
from ..context import Context
from ..intervals import Z95
from ..matches.evaluation import evaluate
from ..records import PlayedStep
from .base import BatchHook

STEPS_A_MARK = 250_000


class KeepBest(BatchHook):
    """At `contests` even marks of the run, the present weights challenge the best so far."""

    def __init__(self, contests: int, episodes: int) -> None:
        self._contests, self._episodes = contests, episodes
        self._holder: State | None = None
        self._defended = False
        self._mark = 0

    @property
    def earlier(self) -> State | None:
        """The weights, with their `steps`, that beat the last challenger. None if none did."""
        return self._holder if self._defended else None

    def post_act(self, context: Context, step: PlayedStep) -> None:
        counters = context.counters
        mark = min(int(counters.progress * self._contests), self._contests - 1)  # the end is last
        if self._contests and not counters.progress:  # the run waits for a metric
            mark = counters.steps // STEPS_A_MARK
        if mark > self._mark:
            with context.also_at_the_end("contest"):
                self._challenge(context)
        self._mark = mark  # a resume with a larger limit moves it back

    def post_experiment(self, context: Context) -> None:
        if self._contests:
            self._challenge(context)

    def get_state(self) -> State:
        return {"holder": self._holder, "defended": self._defended, "mark": self._mark}

    def set_state(self, state: State) -> None:
        self._holder, self._defended, self._mark = state["holder"], state["defended"], state["mark"]

    def _challenge(self, context: Context) -> None:
        agents, steps = context.manager.agents, context.counters.steps
        if self._holder is not None:
            holder = as_they_were(agents, self._holder)
            env = context.env.like(seed=steps)  # new openings for each contest
            episodes = self._episodes
            if not isinstance(env.game, Rules):  # a slow game can afford only a few
                episodes = min(episodes, max(2, context.counters.episodes // 100))
            self._defended = clearly_better(holder, context.manager.as_agent(), env, episodes)
        if not self._defended:
            self._holder = weights_of(agents) | {"steps": steps}


def clearly_better(agent: Agent, rival: Agent, env: Env, episodes: int) -> bool:
    """Whether `agent` gains beyond noise by taking one of `rival`'s seats, `episodes` in each."""
    gains = _returns(agent, rival, env, episodes)
    if len(env.seats) == 1 or not env.game.traits.zero_sum:  # otherwise these add up to nothing
        gains -= _returns(rival, rival, env, episodes)
    return bool(gains.mean() > Z95 * gains.std(ddof=1) / sqrt(episodes))


def _returns(agent: Agent, rival: Agent, env: Env, episodes: int) -> Array:
    """For each opening, `agent`'s returns added up over the seats."""
    players = len(env.seats)
    against = [rival] if players > 1 else []
    (match,) = evaluate(
        agent, against, game=env, episodes=episodes * players, seed=env.seed
    ).matches
    own = [played.returns[seat] for played, seat in zip(match.played, match.seats, strict=True)]
    totals: Array = np.reshape(own, (episodes, players)).sum(axis=1)
    return totals


def as_they_were(agents: Sequence[Agent], weights: State) -> Team:
    """The seats' `agents`, with copies that have `weights` in place of the networks and tables."""
    earlier = list(agents)
    for seat, agent in enumerate(agents):
        if isinstance(agent, DQNAgent | TabularAgent):
            module = _own_module(agent)
            (earlier[seat],) = agents_from(weights, agent.game, [seat], seed=0, module=module)
    return Team(earlier)


def _own_module(agent: Agent) -> nn.Module | None:
    return agent.network.module if isinstance(agent, DQNAgent) and agent.has_own_module else None
