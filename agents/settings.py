"""The settings of a DQN agent, as small nested records."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..games.errors import InputError, unknown

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**12)]


class Settings(BaseModel):
    """Frozen, with no unknown keys. A field's docstring is its documentation."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """A checked copy with `changes`, in which nested dicts change only the keys they name."""
        try:
            return self.model_validate(_merged(self.model_dump(), changes))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise InputError(f"Bad setting {place}: {first['msg']}.") from None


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
    mixed_precision: bool = True
    """Train in bfloat16 on hardware that has instructions for it. Play is always in float32."""


class ExplorerSettings(Settings):
    start: Share = 0.2
    """Epsilon, the share of random moves, at first."""
    end: Share = 0.2
    """Epsilon once the schedule is over."""
    schedule: Literal["linear", "exponential"] = "linear"
    """Whether epsilon changes by equal amounts or by equal factors."""
    steps: Count | None = None
    """The agent's own moves that the schedule takes. By default it takes the whole run."""
    opening: Share = 0.2
    """A training game starts with random moves, for up to this share of the longest game."""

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


class TextbookSettings(Settings):
    steps: Annotated[int, Field(ge=1, le=100)] = 1
    """The agent's moves whose rewards a target adds up before it bootstraps."""
    double: bool = True
    """Double Q: the online network picks the next move, and the target network values it."""
    target_every: Count = 100
    """Updates between copies to the target network."""


class DQNSettings(Settings):
    network: NetworkSettings = NetworkSettings()
    """The built-in network."""
    explorer: ExplorerSettings = ExplorerSettings()
    """Masked epsilon-greedy exploration."""
    estimator: Literal["fast", "textbook"] = "fast"
    """How targets are made: lambda-returns when a game ends, or n steps and a target network."""
    fast: FastSettings = FastSettings()
    """Used by the fast estimator."""
    textbook: TextbookSettings = TextbookSettings()
    """Used by the textbook estimator."""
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
