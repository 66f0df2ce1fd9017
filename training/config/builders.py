"""Builds the parts of a run from its settings."""

from typing import Any

from ...agents.agent import Agent, LearningAgent
from ...agents.loading import load
from ...agents.manager import MultiAgentManager
from ...agents.tabular import TabularAgent
from ...agents.tabular_settings import METHODS
from ...games.env import Env
from ...games.errors import InputError
from ...games.registry import make
from ...games.user_code import names_factory
from .. import providers, stops
from .tree import DQN, Config, GameChoice, ProviderSettings, SeatChoice


def build_env(config: Config) -> Env:
    return make(config.game.build(), batch=config.batch, seed=config.seed, horizon=config.horizon)


def build_manager(config: Config, env: Env) -> MultiAgentManager:
    """This loads every seat's and guest's AGENT, so it imports any module that they name."""
    agents: list[Agent] = []
    firsts: dict[str, Agent] = {}  # the first learner of each kind, with which the others share
    for number in env.seats:
        seat = config.seat(number)
        shared = firsts.get(seat.kind) if seat.trains and config.sharing != "none" else None
        agents.append(_seated(config, env, number, shared))
        if seat.trains:
            firsts.setdefault(seat.kind, agents[-1])
    guests = {
        name: _loaded(config.guests[name], env, seed=_seed(config, place))
        for place, name in enumerate(sorted(config.guests), len(agents))
    }
    return MultiAgentManager(agents, guests=guests)


def build_stop(config: Config) -> stops.StopCondition:
    limits = config.limits
    conditions = [
        limits.seconds and stops.StopAfterNSeconds(limits.seconds),
        limits.steps and stops.StopAfterNSteps(limits.steps),
        limits.episodes and stops.StopAfterNEpisodes(limits.episodes),
        limits.target and stops.StopAtTarget(**dict(limits.target)),
        limits.plateau and stops.StopOnPlateau(**dict(limits.plateau)),
    ]
    combine = stops.StopWhenAll if limits.when == "all" else stops.StopWhenAny
    return combine(*(condition for condition in conditions if condition))


def build_provider(config: Config) -> providers.Provider | None:
    parts = [_provider(config, config.provider, None)] if config.provider else []
    for number, seat in sorted(config.seats.items()):
        if seat.provider:
            parts.append(_provider(config, seat.provider, number))
    return providers.CombinedProvider(*parts) if parts else None


def _seed(config: Config, part: int) -> int:
    """A seed for one part of a run, which no part of the runs with nearby seeds has."""
    return (config.seed * 1009 + part) % 2**63


def _seated(config: Config, env: Env, number: int, shared: Agent | None) -> Agent:
    from ...agents.dqn import DQNAgent

    seat, seed = config.seat(number), _seed(config, number)
    if seat.kind in METHODS:
        table = config.tabular.updated(seat.changes)
        return TabularAgent(
            env, seat.kind, seed=seed, settings=table, train=seat.trains, seat=number
        )
    settings, weights = config.agent.updated(seat.changes), None
    if seat.kind != DQN:
        loaded = _loaded(seat.kind, env, seat=number, seed=seed, train=seat.trains)
        if names_factory(seat.kind) or not (seat.trains and isinstance(loaded, DQNAgent)):
            return loaded
        # A stored network goes on learning by this run's settings.
        settings = settings.model_copy(update={"network": loaded.settings.network})
        weights = loaded.network.get_state()
    shared = shared if isinstance(shared, DQNAgent) else None
    if shared and config.sharing == "agent":
        return shared
    agent = DQNAgent(
        env,
        seed=seed,
        settings=settings,
        share=shared,
        train=seat.trains,
        seat=number,
        device="cpu" if (config.device, config.threads) == ("auto", 1) else config.device,
        background=config.threads > 1 and not config.has_actors,
    )
    if weights and not shared:
        agent.start_from(weights)
    return agent


def _loaded(
    name: str, env: Env, *, seed: int, seat: int | None = None, train: bool = False
) -> Agent:
    agent = load(name, game=env, seat=seat, seed=seed)
    if isinstance(agent, LearningAgent):
        agent.train = train
    elif train:
        raise InputError(f"A seat of kind {name} can't train.")
    return agent


def _provider(
    config: Config, settings: ProviderSettings[Any], seat: int | None
) -> providers.Provider:
    """The game's provider, or that of `seat`."""
    choices = [_parameters(choice, seat or 0) for choice in settings.choices]
    if settings.kind == "random":
        seed = _seed(config, -1 if seat is None else -2 - seat)
        return providers.RandomProvider(choices, weights=settings.weights, seed=seed)
    if settings.kind == "curriculum":
        pupil = settings.pupil
        if pupil is None:
            seats = config.game.build().seats
            pupil = next((s for s in seats if s != seat and config.seat(s).trains), seat or 0)
        return providers.Curriculum(
            choices, pupil=pupil, pass_mark=settings.pass_mark, episodes=settings.episodes
        )
    return providers.ListProvider(choices)


def _parameters(choice: GameChoice | SeatChoice, seat: int) -> providers.EpisodeParameters:
    if isinstance(choice, GameChoice):
        return providers.EpisodeParameters(opening=choice.opening, options=choice.options)
    return providers.EpisodeParameters(
        guests={} if choice.guest is None else {seat: choice.guest},
        epsilon={} if choice.epsilon is None else {seat: choice.epsilon},
    )
