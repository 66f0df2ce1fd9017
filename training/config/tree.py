"""Every setting of a run, as one tree. A field's docstring is its documentation."""

from collections.abc import Mapping
from contextlib import suppress
from inspect import Parameter, signature
from typing import Annotated, Any, Final, Generic, Literal, Self, TypeVar

import psutil
from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    JsonValue,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ...agents.settings import Count, DQNSettings, Settings, Share
from ...agents.tabular_settings import METHODS, Method, TabularSettings
from ...games.env import LARGEST_BATCH
from ...games.game import Game
from ...games.in_a_row import InARow
from ...games.registry import GAMES, make_game
from ...games.user_code import names_factory
from ..stops import GRACE_SECONDS

DQN: Final = "dqn"
LEARNERS = (DQN, *METHODS)


def _no_imports(names: tuple[str, ...]) -> tuple[str, ...]:
    """These are stored with the run, and resuming one must never import what it names."""
    if any(map(names_factory, names)):
        raise ValueError("an opponent here can't be a module:factory")
    return names


Opponents = Annotated[tuple[str, ...], Field(max_length=16), AfterValidator(_no_imports)]
Index = Annotated[int, Field(ge=0, lt=2**63)]
Text = Annotated[str, Field(min_length=1)]


def available_cores() -> int:
    """The cores that this process may use, which under a scheduler aren't all of the machine's."""
    process = psutil.Process()
    pinned = hasattr(process, "cpu_affinity")  # macOS has no affinity
    return len(process.cpu_affinity()) if pinned else psutil.cpu_count() or 1


def game_options(name: str) -> Mapping[str, Parameter]:
    """Those of a built-in game. Any other's aren't known until it is made."""
    return signature(GAMES[name]).parameters if name in GAMES else {}


class GameSettings(Settings):
    model_config = ConfigDict(extra="allow")

    name: Text
    """The game. Any other key in this section is one of its options, such as `rows`."""

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def build(self) -> Game:
        """As in any other setting, `5.0` and `"5"` will do for a built-in game's 5."""
        options = self.options
        for name, known in game_options(self.name).items():
            if isinstance(options.get(name), str | float):
                with suppress(ValidationError):  # the game says what is wrong
                    options[name] = TypeAdapter(known.annotation).validate_python(options[name])
        return make_game(self.name, **options)


class MetricSettings(Settings):
    metric: Text
    """The name of a curve in the run's logs, such as `score/random` or `seat_0/loss`."""
    lower_is_better: bool = False
    """Whether the metric should fall, as a loss does."""
    grace_seconds: Annotated[float, Field(gt=0)] = GRACE_SECONDS
    """The run ends with an error if the metric has no value by then."""


class TargetSettings(MetricSettings):
    value: float
    """The value to reach."""


class PlateauSettings(MetricSettings):
    patience: Count
    """The steps to wait for a new best value."""
    margin: Annotated[float, Field(ge=0)] = 0.0
    """A new best must beat the old by more than this."""


class LimitSettings(Settings):
    seconds: Annotated[float, Field(gt=0)] | None = None
    """Time from the first move, with evaluation and saving. With no limit at all, 60."""
    steps: Count | None = None
    """Real moves, over all games and seats."""
    episodes: Count | None = None
    """Finished episodes."""
    target: TargetSettings | None = None
    """Stop when a metric reaches a value."""
    plateau: PlateauSettings | None = None
    """Stop when a metric no longer improves."""
    when: Literal["any", "all"] = "any"
    """Whether the first limit that is reached ends the run, or it waits for all of them."""

    @property
    def unlimited(self) -> bool:
        return not (self.seconds or self.steps or self.episodes or self.target or self.plateau)


class GameChoice(Settings):
    opening: tuple[Index, ...] = ()
    """Actions, counted from 0, that are played before any agent is asked."""
    options: dict[str, JsonValue] = Field(default={})
    """Options for the environment's reset."""


class SeatChoice(Settings):
    guest: Text | None = None
    """One of `guests`, to play in place of the seat's own agent."""
    epsilon: Share | None = None
    """The seat's share of random moves, in place of its schedule."""


Choice = TypeVar("Choice", GameChoice, SeatChoice)


class ProviderSettings(Settings, Generic[Choice]):
    kind: Literal["constant", "random", "list", "curriculum"]
    """The only choice, a random one, each in turn by episode index, or each until it is passed."""
    choices: Annotated[tuple[Choice, ...], Field(min_length=1)]
    """What an episode can be given."""
    weights: tuple[Annotated[float, Field(ge=0)], ...] | None = None
    """For `random`: how likely each choice is. By default, all alike."""
    pass_mark: float = 0.5
    """For `curriculum`: the mean return that moves it on to the next choice."""
    episodes: Annotated[int, Field(ge=1, le=10**6)] = 200
    """For `curriculum`: the episodes in that mean."""
    pupil: Index | None = None
    """For `curriculum`: the seat whose return counts. By default the first other that trains."""

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if self.kind == "constant" and len(self.choices) > 1:
            raise ValueError("a constant provider has just one choice")
        if self.weights is not None and self.kind != "random":
            raise ValueError("only a random provider has weights")
        if self.weights is not None and (
            len(self.weights) != len(self.choices) or not any(self.weights)
        ):
            raise ValueError("weights need one number for each choice, not all 0")
        return self


class SeatSettings(Settings):
    model_config = ConfigDict(extra="allow")

    kind: Text = DQN
    """A new learner, by default `learner`, or any AGENT, such as `minimax:4` or a run folder."""
    train: bool | None = None
    """Whether the seat learns. By default, only a new learner does."""
    provider: ProviderSettings[SeatChoice] | None = None
    """Changes this seat's agent or epsilon from one episode to the next."""

    @property
    def trains(self) -> bool:
        return self.kind in LEARNERS if self.train is None else self.train

    @property
    def changes(self) -> dict[str, Any]:
        """Where this seat's agent differs from the section `agent`, or `tabular` for a table."""
        return dict(self.model_extra or {})


class CheckpointSettings(Settings):
    periodic: bool = True
    """Save along the way. A run always saves when it ends or is interrupted."""
    seconds: Annotated[float, Field(gt=0)] = 8.0
    """The time between checkpoints. After thirty of these, they spread out as the run goes on."""
    keep: Annotated[int, Field(ge=1)] = 2
    """How many of the newest checkpoints stay on disk. The best weights are always kept."""
    contests: Annotated[int, Field(ge=0, le=1000)] = 5
    """The most times that the weights challenge the best so far. With 0, the best is the latest."""
    contest_episodes: Annotated[int, Field(ge=10, le=100_000)] = 64
    """Episodes from each seat in such a contest."""


class LogSettings(Settings):
    enabled: bool = True
    """Write the curves as JSON lines. Without them, stop conditions have no metrics to follow."""
    tensorboard: bool = True
    """Also write them as TensorBoard events."""
    every: Count | None = None
    """Steps between points. By default 16 moves of every game, and more as the run goes on."""
    evaluate: bool = True
    """Play the opponents at the start, at the end and along the way."""
    evaluate_every: Count | None = None
    """Steps between evaluations. By default, enough to keep them cheap."""
    opponents: Opponents | None = None
    """By default `random`, and `heuristic` in a game that has it."""
    episodes: Annotated[int, Field(ge=2, le=100_000)] | None = None
    """Episodes against each opponent. By default 64, or up to 16 in an outside game."""
    grade: bool = True
    """At those times, also grade the moves, in a game that has a ready set of solved positions."""

    def opponents_in(self, game: Game) -> tuple[str, ...]:
        usual = ("random", "heuristic") if isinstance(game.twin or game, InARow) else ("random",)
        return usual if self.opponents is None else self.opponents


class LeagueSettings(Settings):
    share: Share = 0.0
    """The share of training games in which one seat is taken by a member of the league."""
    snapshots: Annotated[int, Field(ge=0, le=32)] = 6
    """How many past selves it keeps. A new one replaces the oldest."""
    opponents: Opponents = ()
    """AGENTs that are members throughout, such as `minimax:4`."""
    episodes: Annotated[int, Field(ge=2, le=100_000)] = 32
    """Episodes that the learner plays against each member, to rate them, at each snapshot."""


class EvaluationSettings(Settings):
    against: tuple[Text, ...] = ()
    """The opponents. By default `random`, `heuristic` and `minimax:4`, where the game has them."""
    episodes: Count = 1000
    """Episodes against each opponent."""
    opening_moves: Index | None = None
    """Random moves that start each pair of episodes. By default, what suits the game."""


class ClusterSettings(Settings):
    kind: Literal["local", "ray"] = "local"
    """Whether workers are local processes or Ray actors. `--platform local` and `ray` set it."""
    address: Text | None = None
    """The Ray cluster's HOST:PORT. By default `RAY_ADDRESS`, or else a private one is started."""


class ActorSettings(Settings):
    staleness: Count = 32
    """The most updates that the actors' weights may be behind, unless one step earns more."""


class Config(Settings):
    game: GameSettings
    """The game and its options."""
    horizon: Count | None = None
    """The most steps in an episode. It is then truncated, which learners don't take for an end.

    A PettingZoo or Gymnasium game that states no limit of its own gets 1,000 for each seat.
    """
    name: Text | None = None
    """Part of the run folder's name."""
    seed: Index = 0
    """Fixes every random draw."""
    threads: Annotated[int, Field(ge=1, le=4096)] = Field(default_factory=available_cores)
    """Cores to train on. By default, all that the process may use."""
    workers: Annotated[int, Field(ge=1, le=256)] | None = None
    """Processes for matches, or actors for training. By default 1, or what suits a cluster."""
    device: Text = "auto"
    """Where the networks train: `cpu`, `cuda` and the like, or `auto` for a clearly faster GPU."""
    debug: bool = False
    """Use one process, and check every step of training."""
    batch: Annotated[int, Field(ge=1, le=LARGEST_BATCH)] = 1
    """Games played at once. The preset chooses it."""
    sharing: Literal["none", "network", "agent"] = "none"
    """What the `dqn` seats that train have in common. The preset chooses it."""
    limits: LimitSettings = LimitSettings()
    """When training stops."""
    learner: Literal["dqn", Method] = DQN
    """The kind of every seat that has no `kind` of its own."""
    agent: DQNSettings = DQNSettings()
    """The learner in every `dqn` seat. The preset changes these defaults."""
    tabular: TabularSettings = TabularSettings()
    """The learner in every `monte-carlo`, `q-learning` or `sarsa` seat."""
    seats: dict[Index, SeatSettings] = Field(default={})
    """Single seats, counted from 0. A seat also takes any key of `agent`, for itself alone."""
    guests: dict[str, Text] = Field(default={})
    """AGENTs, under names of your choice, that a seat's provider may call in. They don't learn."""
    provider: ProviderSettings[GameChoice] | None = None
    """Changes the game's opening or reset options from one episode to the next."""
    league: LeagueSettings = LeagueSettings()
    """Past selves and fixed opponents that take a seat in some training games."""
    evaluation: EvaluationSettings = EvaluationSettings()
    """Defaults for `evaluate` and `tournament`."""
    checkpoints: CheckpointSettings = CheckpointSettings()
    """When a run saves itself, and what it keeps."""
    log: LogSettings = LogSettings()
    """A run's curves."""
    cluster: ClusterSettings = ClusterSettings()
    """Where the workers run."""
    actors: ActorSettings = ActorSettings()
    """Self-play on workers."""
    platforms: dict[str, dict[str, Any]] = Field(default={})
    """Profiles for `--platform NAME`. Each holds any of the other settings."""

    @property
    def has_actors(self) -> bool:
        """A single local worker is the learner's own process."""
        return self.cluster.kind == "ray" or (self.workers or 1) > 1

    def seat(self, seat: int) -> SeatSettings:
        return self.seats.get(seat, SeatSettings(kind=self.learner))

    @field_validator("seats")
    @classmethod
    def _name_kinds(
        cls, seats: dict[int, SeatSettings], info: ValidationInfo
    ) -> dict[int, SeatSettings]:
        usual = {"kind": info.data.get("learner", DQN)}
        return {
            number: seat if "kind" in seat.model_fields_set else seat.model_copy(update=usual)
            for number, seat in seats.items()
        }
