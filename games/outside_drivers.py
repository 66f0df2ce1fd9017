"""One interface over a PettingZoo AEC game, a parallel one and a Gymnasium environment."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import wrappers

from .errors import ContractError, InputError
from .spaces import MASK, Moves, unwrapped

# These only guard against illegal calls, which an `Env` never makes, and they slow every move.
GUARDS = (
    wrappers.OrderEnforcingWrapper,
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.TerminateIllegalWrapper,
)
NOTHING: Mapping[Any, Any] = {}
RETURNS = {
    "reset": ("observation", "info"),
    "step": ("observation", "reward", "terminated", "truncated", "info"),
}


class Report(NamedTuple):
    """What a reset or a step led to."""

    movers: Sequence[int]  # once it is over, the seats that would move next but for a time limit
    rewards: Mapping[Any, float] = NOTHING  # by agent
    terminated: Collection[int] = ()  # every seat whose game has reached a real end
    over: bool = False


class Driver(ABC):
    """Seats count from 0, in the order of `possible_agents`, and so do actions."""

    turn_order = "sequential"

    def __init__(self, env: Any, agents: Sequence[Any], action_spaces: Sequence[Any]) -> None:
        self.env, self.agents = env, list(agents)
        self.seats = {agent: seat for seat, agent in enumerate(agents)}
        self.moves = [Moves.of(space) for space in action_spaces]
        self._listed = [_all_actions(moves) for moves in self.moves]
        self._dtypes = [space.dtype for space in action_spaces]

    @abstractmethod
    def observation_space(self, seat: int) -> Any: ...

    @abstractmethod
    def reset(self, seed: int | None, options: Mapping[str, Any] | None) -> Report: ...

    @abstractmethod
    def step(self, actions: Sequence[int]) -> Report:
        """`actions` has one for each seat, and 0 for a seat that waits."""

    @abstractmethod
    def view(self, seat: int) -> tuple[Any, Any]:
        """A seat's bare observation, or None if it isn't in the game, and its mask or None."""

    def render(self) -> str | None:
        """The game's own text, if it has any."""
        game = self.env.unwrapped
        if "ansi" not in getattr(game, "metadata", NOTHING).get("render_modes", ()):
            return None
        mode, game.render_mode = getattr(game, "render_mode", None), "ansi"
        try:
            return str(game.render())
        finally:
            game.render_mode = mode

    def _own(self, seat: int, actions: Sequence[int]) -> Any:
        """A seat's action as the game takes it. An array is a new one, of its space's type."""
        action = self._listed[seat][actions[seat]]
        return action if type(action) is int else action.astype(self._dtypes[seat])


class _PettingZooDriver(Driver):
    def __init__(self, env: Any) -> None:
        if not (agents := getattr(env, "possible_agents", None)):
            raise InputError("It has no `possible_agents`, so its seats aren't known in advance.")
        super().__init__(env, agents, [env.action_space(agent) for agent in agents])
        self._terminated: set[int] = set()
        self._truncated: dict[int, tuple[Any, Any]] = {}  # each with its last view

    def observation_space(self, seat: int) -> Any:
        return self.env.observation_space(self.agents[seat])

    def _note_ends(self, terminations: Mapping[Any, bool], truncations: Mapping[Any, bool]) -> None:
        self._terminated.update(self.seats[agent] for agent, it in terminations.items() if it)
        for seat in (self.seats[agent] for agent, it in truncations.items() if it):
            if seat not in self._terminated and seat not in self._truncated:
                self._truncated[seat] = deepcopy(self.view(seat))

    def _playing(self) -> list[int]:
        seats = (self.seats[agent] for agent in self.env.agents)
        return [
            seat for seat in seats if seat not in self._terminated and seat not in self._truncated
        ]

    def _ending(self, movers: Collection[int], rewards: Mapping[Any, float]) -> Report:
        """A seat that left with no flag, or never came, has nothing more to expect either."""
        terminated = set(self.seats.values()) - self._truncated.keys()
        return Report(sorted(set(movers) - terminated), rewards, terminated, over=True)


class AECDriver(_PettingZooDriver):
    def reset(self, seed: int | None, options: Mapping[str, Any] | None) -> Report:
        self._terminated, self._truncated = set(), {}
        self.env.reset(seed=seed, options=options)
        return self._settle(NOTHING)

    def step(self, actions: Sequence[int]) -> Report:
        self.env.step(self._own(self._mover, actions))
        return self._settle(self.env.rewards)

    def view(self, seat: int) -> tuple[Any, Any]:
        if seat in self._truncated:
            return self._truncated[seat]
        agent = self.agents[seat]
        if agent not in self.env.agents:
            return None, None
        return _view(self.env.observe(agent), self.env.infos.get(agent))

    def _settle(self, rewards: Mapping[Any, float]) -> Report:
        env = self.env
        if any(env.terminations.values()) or any(env.truncations.values()) or not env.agents:
            rewards = dict(rewards)  # a finished agent's last step clears them
            if not self._see_off():
                return self._ending(self._next_movers(), rewards)
        self._mover: int = self.seats[env.agent_selection]
        return Report((self._mover,), rewards, self._terminated)

    def _see_off(self) -> bool:
        """Step the finished agents whose turn it is. Whether the game then goes on."""
        env = self.env
        for _ in range(len(self.agents) + 1):
            self._note_ends(env.terminations, env.truncations)
            if not (playing := self._playing()):
                return False
            if self.seats[env.agent_selection] in playing:
                return True
            env.step(None)
        raise ContractError("moves", f"{env.agent_selection} has finished, but keeps the turn.")

    def _next_movers(self) -> Collection[int]:
        env = self.env
        if getattr(env, "metadata", NOTHING).get("is_parallelizable"):  # all see each round anew
            return self._truncated.keys()
        # PettingZoo keeps the next mover here while finished agents go first.
        agent = getattr(env.unwrapped, "_skip_agent_selection", None) or env.agent_selection
        return [self.seats[agent]] if agent in self.seats else []


class ParallelDriver(_PettingZooDriver):
    turn_order = "simultaneous"

    def reset(self, seed: int | None, options: Mapping[str, Any] | None) -> Report:
        self._terminated, self._truncated = set(), {}
        start = self.env.reset(seed=seed, options=options)
        self._observations, self._infos = _returned(start, "reset")
        return self._settle(NOTHING)

    def step(self, actions: Sequence[int]) -> Report:
        chosen = {self.agents[seat]: self._own(seat, actions) for seat in self._movers}
        step = _returned(self.env.step(chosen), "step")
        self._observations, rewards, terminations, truncations, self._infos = step
        self._note_ends(terminations, truncations)
        return self._settle(rewards)

    def view(self, seat: int) -> tuple[Any, Any]:
        if seat in self._truncated:
            return self._truncated[seat]
        agent = self.agents[seat]
        return _view(self._observations.get(agent), (self._infos or NOTHING).get(agent))

    def _settle(self, rewards: Mapping[Any, float]) -> Report:
        self._movers: list[int] = self._playing()
        if not self._movers:
            return self._ending(self._truncated.keys(), rewards)
        return Report(self._movers, rewards, self._terminated)


class GymnasiumDriver(Driver):
    AGENT = "player_0"

    def __init__(self, env: Any) -> None:
        super().__init__(env, [self.AGENT], [env.action_space])

    def observation_space(self, seat: int) -> Any:
        return self.env.observation_space

    def reset(self, seed: int | None, options: Mapping[str, Any] | None) -> Report:
        start = self.env.reset(seed=seed, options=options)
        self._observation, self._info = _returned(start, "reset")
        return Report((0,))

    def step(self, actions: Sequence[int]) -> Report:
        step = _returned(self.env.step(self._own(0, actions)), "step")
        self._observation, reward, terminated, truncated, self._info = step
        if terminated:
            return Report((), {self.AGENT: reward}, (0,), over=True)
        return Report((0,), {self.AGENT: reward}, (), bool(truncated))

    def view(self, seat: int) -> tuple[Any, Any]:
        return _view(self._observation, self._info)


def driver_of(env: Any) -> Driver:
    while type(env) in GUARDS:
        env = env.env
    if isinstance(env, AECEnv):
        return AECDriver(env)
    if isinstance(env, ParallelEnv):
        return ParallelDriver(env)
    if isinstance(env, gymnasium.Env):
        return GymnasiumDriver(env)
    raise InputError(
        f"It is a {type(env).__name__}, not a PettingZoo or Gymnasium environment, "
        "or sparring's Rules or Env."
    )


@lru_cache(maxsize=16)  # so that the copies of a game share them
def _all_actions(moves: Moves) -> Any:
    """A seat's own actions, in our order."""
    if moves.shape:
        return moves.own(np.arange(moves.total))
    return range(moves.starts[0], moves.starts[0] + moves.total)


def _returned(values: Any, method: str) -> Sequence[Any]:
    """Games that were written for the old Gym return fewer."""
    if not isinstance(values, tuple | list) or len(values) != len(RETURNS[method]):
        raise ContractError("moves", f"`{method}` must return ({', '.join(RETURNS[method])}).")
    return values


def _view(observation: Any, info: Any) -> tuple[Any, Any]:
    mask = info.get(MASK) if info else None
    if isinstance(observation, dict):
        return unwrapped(observation), observation.get(MASK, mask)
    return observation, mask
