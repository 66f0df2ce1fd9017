"""The one run loop, for training and evaluation alike, at any batch size."""

import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from typing import Any

from ..agents.agent import flag
from ..agents.manager import MultiAgentManager
from ..games.arrays import State
from ..games.env import Env
from ..games.errors import InputError, check_type, whole_number
from .arena import Arena
from .context import Context, Counters
from .episode_schedule import EpisodeSchedule, episode_indexes
from .hooks import AnyHook, Stages
from .providers import Provider
from .stops import StopCondition

# The runs that this one was called from, by way of their hooks.
_enclosing_runs: ContextVar[tuple[Context, ...]] = ContextVar("enclosing_runs", default=())


def run(
    manager: MultiAgentManager,
    env: Env,
    stop: StopCondition,
    *hooks: AnyHook,
    provider: Provider | None = None,
    train: bool | None = None,
    explore: bool = False,
    episodes: Sequence[int] | None = None,
    worker: int = 0,
    resume: State | None = None,
    arena: Callable[[MultiAgentManager, Env], Arena] = Arena,
) -> Counters:
    """Play new episodes on `env` until `stop` is reached.

    Learners explore and learn, unless `train` is False or this is called from a hook of another
    run. Then they stay as they are, and explore only if `explore` is True. `episodes` are the
    indexes to play, by default 0, 1, 2 and so on. `resume` comes from `Context.request_state`.
    `arena` says where the games are played, by default in this process.
    """
    for given, kind in (manager, MultiAgentManager), (env, Env), (stop, StopCondition):
        if not isinstance(given, kind):
            raise InputError(
                f"run(manager, env, stop, *hooks) needs sparring's {kind.__name__} "
                f"where it was given a {type(given).__name__}."
            )
    check_type("provider", provider, Provider | None, "a Provider")
    check_type("arena", arena, Callable, "a function of the manager and the environment")
    explore, worker = flag("explore", explore), whole_number("worker", worker, 0)
    indexes = episode_indexes(episodes)[: stop.episode_limit]
    enclosing = _enclosing_runs.get()
    if not flag("train", not enclosing if train is None else train):
        manager = manager.frozen(explore=explore)
    elif any(manager is other.manager for other in enclosing):
        manager = MultiAgentManager(manager.agents, guests=manager.guests)
    if any(env is other.env for other in enclosing):
        env = env.like()
    venue = arena(manager, env)
    context = Context(manager=manager, env=venue.env, gauges=venue.gauges, worker=worker)
    schedule = EpisodeSchedule(context, venue, indexes, provider)
    token = _enclosing_runs.set((*enclosing, context))
    try:
        this_run = _Run(context, venue, schedule, stop, Stages(hooks, context))
        if resume is not None:
            this_run.set_state(resume)
        this_run.play()
    finally:
        _enclosing_runs.reset(token)
    return context.counters


@dataclass
class _Run:
    context: Context
    arena: Arena
    schedule: EpisodeSchedule
    stop: StopCondition
    hooks: Stages

    def play(self) -> None:
        context, arena, schedule, hooks = self.context, self.arena, self.schedule, self.hooks
        counters = context.counters
        hooks.call("pre_experiment")
        self.restart_lost()
        began = time.perf_counter() - counters.seconds

        while not self.stop.reached(context):
            if starts := schedule.start_episodes():
                hooks.call("pre_episode", starts)
            if schedule.over:
                break
            acting = arena.acting()
            if hooks.wants("pre_act"):
                hooks.call("pre_act", schedule.step(acting))

            actions, outcome = arena.move()
            finished = schedule.count_step(acting, outcome)
            counters.progress = min(1.0, self.stop.progress(context))
            arena.learn(outcome, counters.progress)

            counters.seconds = time.perf_counter() - began
            if hooks.wants("post_act"):
                hooks.call("post_act", schedule.played_step(acting, actions, outcome))
            if finished:
                hooks.call("post_episode", finished)
            self.restart_lost()
            self.hand_out_state()

        hooks.call("post_experiment")
        counters.seconds = time.perf_counter() - began
        self.hand_out_state()

    def restart_lost(self) -> None:
        if starts := self.schedule.restart_lost():
            self.hooks.call("pre_episode", starts)

    def hand_out_state(self) -> None:
        while self.context.state_requests:
            self.context.state_requests.pop(0)(self.get_state())

    def get_state(self) -> State:
        figures = {"counters": asdict(self.context.counters), "metrics": self.context.metrics}
        parts = {name: part.get_state() for name, part in self.parts().items()}
        return figures | self.arena.get_state() | parts

    def set_state(self, state: State) -> None:
        try:
            vars(self.context.counters).update(state["counters"])
            self.context.metrics.update(state["metrics"])
            self.arena.set_state(state)
            for name, part in self.parts().items():
                part.set_state(state[name])
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"The state to resume doesn't fit this run: {error!r:.100}."
            ) from error

    def parts(self) -> dict[str, Any]:
        return {"schedule": self.schedule, "stop": self.stop, "hooks": self.hooks}
