"""Faults that lie between settings, or between a setting and the game."""

from collections.abc import Iterator, Sequence

from ...agents.builtin import is_builtin
from ...agents.loading import check_name
from ...agents.tabular_settings import METHODS, TabularSettings
from ...games.errors import InputError, unknown
from ...games.game import Game
from ...games.positions_sets import ready_positions
from ...games.registry import make
from .keys import Key
from .tree import DQN, LEARNERS, Config, GameChoice, SeatSettings

Faults = Iterator[tuple[Key, str]]


def find_faults(config: Config, game: Game, typed: Sequence[Key] = ()) -> Faults:
    """Each key that is wrong, with the reason. `typed` are the keys from the command line."""
    yield from _unused_faults(config, game, typed)
    seats = f"{game.name} has seats 0 to {game.seats[-1]}"
    for number, seat in config.seats.items():
        if number not in game.seats:
            yield ("seats", str(number)), seats
        yield from _seat_faults(config, seat, ("seats", str(number)))
    providers = {("provider",): config.provider} | {
        ("seats", str(number), "provider"): seat.provider for number, seat in config.seats.items()
    }
    for key, provider in providers.items():
        if provider and provider.pupil not in (None, *game.seats):
            yield (*key, "pupil"), seats
    if config.provider:
        yield from _start_faults(game, config.provider.choices)
    spaces = {(game.observation_shape(seat), game.action_count(seat)) for seat in game.seats}
    if config.sharing != "none" and len(spaces) > 1:
        yield ("sharing",), f"the seats of {game.name} have different spaces, so they can't share"
    yield from _agent_faults(config)
    yield from _metric_faults(config, game)


def check_device(device: str) -> None:
    """Apart from the other checks, since the settings may be for another machine."""
    if device not in ("auto", "cpu"):
        from ...agents.devices import checked  # brings in torch

        try:
            checked(device)
        except InputError as error:
            raise InputError(f"--device: {error}") from None


def is_examined(metric: str) -> bool:
    """Whether a metric comes from the logs' evaluations, and not from the training games."""
    return metric in ("accuracy", "greedy_return") or "score/" in metric or "return/" in metric


def metric_names(config: Config, game: Game) -> list[str]:
    """All that the run's logs could report."""
    learners = [f"seat_{seat}/" for seat in game.seats if config.seat(seat).trains]
    everyone = [f"seat_{seat}/" for seat in game.seats]
    names = ["steps_per_second", "episode_length", "variety", *(f"{s}return" for s in everyone)]
    for number in game.seats:
        names += [f"seat_{number}/{name}" for name in _learner_metrics(config, config.seat(number))]
    if config.log.grade and ready_positions(game.twin or game):
        names.append("accuracy")
    if config.log.evaluate and len(game.seats) == 1:
        names.append("greedy_return")
    elif config.log.evaluate:
        names += [
            f"{seat}{'score' if game.traits.zero_sum else 'return'}/{opponent}"
            for seat in ["", *(learners or everyone)]
            for opponent in config.log.opponents_in(game)
        ]
    if config.league.share:
        pasts = (f"past_{place}" for place in range(config.league.snapshots))
        names += [f"league/{name}" for name in ("learner", *pasts, *config.league.opponents)]
    if config.has_actors:
        names += ["actors/staleness", "actors/playing", "actors/waiting"]
    return names


def _learner_metrics(config: Config, seat: SeatSettings) -> Iterator[str]:
    if seat.trains:
        yield from ("loss", "value", "epsilon")
        if seat.kind in METHODS:
            yield "positions"
        usual = config.tabular if seat.kind in METHODS else config.agent
        if seat.changes.get("explorer", {}).get("kind", usual.explorer.kind) == "softmax":
            yield "temperature"


def _unused_faults(config: Config, game: Game, typed: Sequence[Key]) -> Faults:
    """Settings that would be ignored. A file may hold them, since `config` prints them all."""
    kinds = {config.seat(seat).kind for seat in game.seats}
    for key in typed:
        if key[0] == "agent" and DQN not in kinds and kinds & {*METHODS}:
            yield key, "no seat is a dqn; a table's settings are in the section tabular"
        if key[0] == "league" and key[1:] != ("share",) and not config.league.share:
            yield key, "there is no league until league.share is above 0"
        if key == ("cluster", "address") and config.cluster.kind != "ray":
            yield key, "it is used only with --platform ray"
        if key[0] == "actors" and not config.has_actors:
            yield key, "there are no actors without --workers or --platform ray"
        if key[0] == "tabular" and not kinds & {*METHODS}:
            yield key, "no seat has a table; choose one, as with --set learner=q-learning"


def _metric_faults(config: Config, game: Game) -> Faults:
    plateau = config.limits.plateau
    for name, limit in ("target", config.limits.target), ("plateau", plateau):
        if limit and not config.log.enabled:
            yield ("limits", name), "nothing reports a metric while log.enabled is false"
        if limit and limit.metric not in (known := metric_names(config, game)):
            yield ("limits", name, "metric"), str(unknown("metric", limit.metric, known))
    if plateau:
        gap = "evaluate_every" if is_examined(plateau.metric) else "every"
        if (getattr(config.log, gap) or 0) > plateau.patience:
            yield (
                ("limits", "plateau", "patience"),
                f"it would run out between points: see log.{gap}",
            )


def _agent_faults(config: Config) -> Faults:
    """Names that can't be an AGENT's. Nothing is loaded yet."""
    kinds = {number: it.kind for number, it in config.seats.items() if it.kind not in LEARNERS}
    named: list[tuple[Key, str]] = [(("seats", str(n), "kind"), kind) for n, kind in kinds.items()]
    named += [(("guests", guest), name) for guest, name in config.guests.items()]
    named += [(("log", "opponents"), name) for name in config.log.opponents or ()]
    named += [(("league", "opponents"), name) for name in config.league.opponents]
    for key, name in named:
        try:
            check_name(name, others=LEARNERS if key[0] == "seats" else [])
        except InputError as error:
            yield key, str(error)


def _seat_faults(config: Config, seat: SeatSettings, key: Key) -> Faults:
    if seat.train and is_builtin(seat.kind):
        yield (*key, "train"), f"a seat of kind {seat.kind} can't train"
    for name in seat.changes:
        if seat.kind in METHODS and name in TabularSettings.model_fields:
            continue
        if seat.kind != DQN:
            yield (*key, name), f"only a dqn seat has this setting, and this one is {seat.kind}"
        elif config.sharing == "agent" and seat.trains:
            yield (*key, name), "seats that share an agent have no settings of their own"
    for choice in seat.provider.choices if seat.provider else ():
        if choice.epsilon is not None and not seat.trains:
            yield (*key, "provider", "choices"), "only a seat that trains has an epsilon"
        if choice.guest and choice.guest not in config.guests:
            problem = f"add {choice.guest!r} to the section guests"
            if config.guests:
                problem = str(unknown("guest", choice.guest, config.guests))
            yield (*key, "provider", "choices"), problem


def _start_faults(game: Game, choices: tuple[GameChoice, ...]) -> Faults:
    """Tries each start, so that a bad one doesn't end the run when its turn comes."""
    env = make(game)
    for choice in choices:
        try:
            env.reset(options=[choice.options])
            for action in choice.opening:
                env.step([action])
        except InputError as error:
            yield ("provider", "choices"), str(error)
        if env.done[0]:
            yield ("provider", "choices"), f"the opening {list(choice.opening)} ends the game"
