"""The settings of a DQN agent, as small nested records."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..games.errors import InputError, unknown

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**12)]
Temperature = Annotated[float, Field(ge=1e-9, le=1e9)]


@contextmanager
def _short_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "values"
        reason = first["msg"].removeprefix("Value error, ")
        raise InputError(f"Bad setting {place}: {reason}.") from None


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)  # its module is private


class _Checked(ModelMetaclass):
    """pydantic would call an `__init__` for nested records too, and so lose the error's place."""

    def __call__(self, **fields: Any) -> Any:
        with _short_errors():
            return super().__call__(**fields)


class Settings(BaseModel, metaclass=_Checked):
    """Frozen, with no unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A checked copy with `changes`, in which nested dicts change only the keys they name."""
        with _short_errors():
            return self.model_validate(_merged(self.model_dump(), changes))


def _merged(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in changes.items():
        if key not in base:
            raise unknown("setting", key, base)
        nested = isinstance(value, Mapping) and isinstance(base[key], dict)
        base[key] = _merged(base[key], value) if nested else value
    return base


class NetworkSettings(Settings):
    hidden: Annotated[
        tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(min_length=1, max_length=16)
    ] = (128, 128)
    """The widths of the hidden layers."""
    move_units: Annotated[int, Field(ge=1, le=1024)] = 64
    """The width of the layer that looks at each move in turn."""
    features: bool = True
    """Describe the board by its lines and threats, where the game has lines."""
    board_columns: Annotated[int, Field(ge=0, le=2**20)] = 0
    """For observations `[moves, columns]`: the first columns, which describe the whole position."""
    filters: Annotated[int, Field(ge=0, le=1024)] = 0
    """Without features, the filters that look around each cell of `[rows, columns, planes]`."""
    reach: Annotated[int, Field(ge=1, le=7)] = 3
    """How many cells a filter sees in each direction."""
    normalise: bool = False
    """Without features, fit the network to the scale of observations and returns, and to counts."""
    mixed_precision: bool = True
    """Train in bfloat16 where the hardware has it, unless `normalise` is on. Play never does."""


class ExplorerSettings(Settings):
    kind: Literal["epsilon-greedy", "softmax"] = "epsilon-greedy"
    """Make some moves at random, or draw every move with odds that rise with its value."""
    start: Share = 0.2
    """Epsilon, the share of random moves, at first."""
    end: Share = 0.2
    """Epsilon once the schedule is over."""
    start_temperature: Temperature = 0.3
    """At first, softmax plays a move e times less often for being this much worse."""
    end_temperature: Temperature = 0.03
    """The temperature once the schedule is over. Both count in `normalise`'s unit of value."""
    schedule: Literal["linear", "exponential"] = "linear"
    """Whether epsilon or the temperature changes by equal amounts or by equal factors."""
    steps: Count | None = None
    """The agent's own moves that the schedule takes. By default it takes the whole run."""
    opening: Share = 0.2
    """An opening is random moves, for up to this share of the longest game, or of 40 moves."""
    openings: Share = 1.0
    """The share of training games that start with an opening."""

    @model_validator(mode="after")
    def _check_factors(self) -> Self:
        if self.schedule == "exponential" and not (self.start and self.end):
            raise ValueError("an exponential schedule needs a start and an end above 0")
        return self


class FastSettings(Settings):
    trace: Share = 0.7
    """Lambda: how much a target trusts the moves that followed over the values seen then."""
    look_ahead: bool = True
    """While training, value each move by the position after it, and by what the rules prove."""
    solve_last: Annotated[int, Field(ge=0, le=30)] = 0
    """In k in a row, look-ahead goes to the end once so few cells are free."""


class TracedSettings(Settings):
    steps: Annotated[int, Field(ge=1, le=100)] = 3
    """The most moves of the agent's own that a target follows."""
    trace: Share = 0.8
    """Lambda: how much less each further move counts."""


class TextbookSettings(Settings):
    steps: Annotated[int, Field(ge=1, le=100)] = 1
    """The agent's moves whose rewards a target adds up before it bootstraps."""
    double: bool = True
    """Double Q: the online network picks the next move, and the target network values it."""
    target_every: Count = 100
    """Updates between copies to the target network."""


class ReplaySettings(Settings):
    prioritised: bool = False
    """Draw rows more often the larger their last error was, and weigh them less to make up."""
    alpha: Share = 0.6
    """A row's priority is its error to this power. At 0 all rows are equally likely."""
    beta: Share = 0.4
    """How fully the weights make up for the priorities at first. It rises to 1 over the run."""


class DQNSettings(Settings):
    network: NetworkSettings = NetworkSettings()
    """The built-in network."""
    explorer: ExplorerSettings = ExplorerSettings()
    """Exploration, always among the legal moves."""
    estimator: Literal["fast", "traced", "textbook"] = "fast"
    """Targets: lambda-returns made when a game ends or at each draw, or n steps as in textbooks."""
    fast: FastSettings = FastSettings()
    """Used by the fast estimator."""
    traced: TracedSettings = TracedSettings()
    """Used by the traced estimator."""
    textbook: TextbookSettings = TextbookSettings()
    """Used by the textbook estimator."""
    replay: ReplaySettings = ReplaySettings()
    """How rows are drawn from the buffer."""
    greedy_rivals: bool = False
    """Value moves against the other learners' best replies, and not against their exploration."""
    discount: Share = 0.995
    """What a reward is worth for each move that it lies ahead."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.006
    """AdamW's learning rate, at its highest."""
    weight_decay: Share = 0.01
    """AdamW's weight decay."""
    averaging: Annotated[int, Field(ge=1, le=100_000)] = 1
    """The network that plays is a running average over about this many updates."""
    anneal: Share = 0.5
    """The last share of the run, over which the learning rate falls to nearly 0."""
    batch_size: Annotated[int, Field(ge=1, le=65_536)] = 512
    """Rows in each update."""
    replay_ratio: Annotated[float, Field(gt=0, le=65_536)] = 3.0
    """Rows trained on for each move played. At `batch_size`, every move brings one update."""
    buffer_size: Count = 30_000
    """Rows that the replay buffer holds."""
    warm_up: Count = 200
    """Rows that the buffer must hold before learning starts."""
    symmetries: bool = True
    """Mirror or turn sampled positions at random, where the game has symmetries."""

    @model_validator(mode="after")
    def _check_buffer(self) -> Self:
        if self.warm_up > self.buffer_size:
            raise ValueError(f"warm_up ({self.warm_up}) is more than buffer_size can hold")
        return self
