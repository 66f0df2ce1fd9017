"""Puts a run together from its settings, and through the run loop."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from ..agents.manager import MultiAgentManager, Team
from ..agents.presets import budget_seconds
from ..agents.run_folders import RunFolder
from ..agents.scouts import learners_of
from ..games.arrays import State
from ..games.env import Env
from ..games.errors import InputError
from ..games.outside import OutsideGame
from ..games.random_play import sample
from .arena import Arena
from .config import Config, as_yaml, build_env, build_manager, build_provider, build_stop
from .config.checks import check_device
from .config.stored import write_settings
from .context import Context, Counters
from .hooks import AnyHook
from .hooks.best_weights import KeepBest, as_they_were
from .hooks.checkpoints import SaveCheckpoints
from .hooks.debug_checks import DebugChecks
from .hooks.logs import LogCurves
from .interrupts import Interrupts
from .loop import run
from .providers import CombinedProvider
from .rehearsal import rehearse, tuned_process
from .scaling.actors import Actors
from .scaling.platforms import workers_for
from .scaling.workers import Crew

SECONDS_A_CONTEST = 15  # of training, at least, so that a short run spends little on contests
SLOW_STEP, SECONDS_A_WORKER = 1e-4, 0.002  # a move, and a worker's share of a step, worth a message


@dataclass(frozen=True, kw_only=True)
class Trained:
    """How a run ended."""

    env: Env
    counters: Counters
    agent: Team  # the best, which `load` gives too
    best_steps: int  # when its weights date from
    learned_nothing: bool  # it trained, and yet no network had an update
    was_over: bool  # it had reached its limits already


def train(
    config: Config,
    folder: RunFolder,
    saved: Mapping[str, State] | None,
    hooks: Sequence[AnyHook],
    interrupts: Interrupts,
    *,
    find_workers: bool = False,
) -> Trained:
    """Go on from `saved`, the parts of a checkpoint, or start afresh. `folder` must be locked."""
    if saved is not None and "run" not in saved:
        raise InputError(f"The last checkpoint in {folder.path} has only weights, not a run.")
    check_device(config.device)
    with tuned_process(config):
        env = build_env(config)
        if isinstance(env.game, OutsideGame) and find_workers:
            env.workers = _helpful_workers(config, env)
            if env.workers > 1:
                env.turns()  # starts them before the clock does
        manager, provider = build_manager(config, env), build_provider(config)
        league = None
        if config.league.share:
            from .league import League  # its ratings bring in SciPy's solvers

            league = League(manager, config.league, seed=config.seed)
            manager = league.manager
            provider = CombinedProvider(league.provider, *([provider] if provider else []))
        if saved and _is_over(config, saved, manager, env):
            counters = Counters(**saved["run"]["counters"])
            return _trained(manager, env, counters, saved.get("best", saved["weights"]), True)

        rehearse(config, env)
        keeper = KeepBest(_contests(config, env), config.checkpoints.contest_episodes)
        log = LogCurves(folder.path, config.log, config.seed, as_yaml(config))
        with _arena(config, manager) as arena:
            write_settings(folder, config)  # a resume may have changed them
            counters = run(
                manager,
                env,
                build_stop(config),
                *([league] if league else []),
                *([log] if config.log.enabled else []),
                keeper,
                *hooks,
                *([DebugChecks()] if config.debug else []),
                SaveCheckpoints(folder, config.checkpoints, keeper, interrupts),
                provider=provider,
                train=True,
                resume=saved["run"] if saved else None,
                arena=arena,
            )
        return _trained(manager, env, counters, keeper.earlier, False)


@contextmanager
def _arena(
    config: Config, manager: MultiAgentManager
) -> Iterator[Callable[[MultiAgentManager, Env], Arena]]:
    if not config.has_actors:
        yield Arena
        return
    learners_of(manager)  # a refusal needn't wait for a cluster
    with workers_for(config, as_actors=True) as workers, Crew(workers) as crew:
        yield partial(Actors, crew=crew, staleness=config.actors.staleness)


def _helpful_workers(config: Config, env: Env) -> int:
    """They change how fast a run goes, but not what it plays."""
    seconds = sample(env.game).step_seconds
    if config.workers or config.has_actors or seconds < SLOW_STEP:
        return 1
    return max(1, min(config.threads, int(seconds * env.batch / SECONDS_A_WORKER)))


def _is_over(
    config: Config, saved: Mapping[str, State], manager: MultiAgentManager, env: Env
) -> bool:
    """Whether the run has finished, and the present limits ask for no more."""
    state, stop = saved["run"], build_stop(config)
    stop.set_state(state["stop"])
    context = Context(
        manager=manager, env=env, counters=Counters(**state["counters"]), metrics=state["metrics"]
    )
    return bool(saved["status"]["finished"]) and stop.reached(context)


def _contests(config: Config, env: Env) -> int:
    limits = config.limits
    budget = budget_seconds(
        env.game, seconds=limits.seconds, steps=limits.steps, episodes=limits.episodes
    )
    return min(config.checkpoints.contests, int(budget / SECONDS_A_CONTEST))


def _trained(
    manager: MultiAgentManager, env: Env, counters: Counters, best: State | None, was_over: bool
) -> Trained:
    return Trained(
        env=env,
        counters=counters,
        agent=as_they_were(manager.agents, best) if best else manager.as_agent(),
        best_steps=(best or {}).get("steps", counters.steps),
        learned_nothing=not (was_over or any("loss" in it.metrics() for it in manager.learners)),
        was_over=was_over,
    )
