"""One game at a time, behind PettingZoo's two interfaces.

The views call the rules directly: an `Env` keeps its books in arrays, which for a single game costs
more than the move itself.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import logger, spaces
from pettingzoo import AECEnv, ParallelEnv

from .arrays import Array, Bools
from .errors import IllegalMoveError, unknown, whole_number
from .game import Rules
from .in_a_row import InARow
from .keys import episode_keys, fold
from .registry import AnyGame, make_game

Observation: TypeAlias = dict[str, Array]
ByAgent: TypeAlias = dict[str, Any]

RENDER_MODES = ("ansi", "human")


class _View:
    """What the two interfaces share: the spaces, and one game in progress."""

    def __init__(
        self, game: Rules, *, noop: bool, render_mode: str | None, horizon: int | None
    ) -> None:
        self.game, self.noop, self.render_mode = game, noop, checked_render_mode(render_mode)
        horizon = game.horizon if horizon is None else horizon
        self.horizon = None if horizon is None else whole_number("horizon", horizon, 1)
        self.metadata = {
            "name": game.name,
            "render_modes": list(RENDER_MODES),
            "is_parallelizable": False,
        }
        self.possible_agents = list(game.seat_names)
        self._seats = {agent: seat for seat, agent in enumerate(game.seat_names)}
        self._idle_mask = np.array([0] * game.noop() + [1] * noop, np.int8)
        self._seed = self._episode = 0
        self._start(None)
        self.action_spaces = {agent: spaces.Discrete(len(self._idle_mask)) for agent in self.agents}
        self.observation_spaces = {agent: self._space_of(agent) for agent in self.agents}

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> Observation:
        if agent not in self._seats:
            raise unknown("agent", str(agent), self._seats)
        board = self.game.observe(self._states, self._seats[agent])[0]
        return {"observation": board, "action_mask": self._mask_of(agent)}

    def render(self) -> str | None:
        return rendered(self.render_mode, lambda: self.game.render(self._states[0]))

    def close(self) -> None:
        """Text needs no closing."""

    def _space_of(self, agent: str) -> spaces.Dict:
        board = self.observe(agent)["observation"]
        bounds = np.finfo(board.dtype) if board.dtype.kind == "f" else np.iinfo(board.dtype)
        low, high = (0, 1) if isinstance(self.game, InARow) else (bounds.min, bounds.max)
        return spaces.Dict(
            observation=spaces.Box(low, high, board.shape, board.dtype.type),
            action_mask=spaces.Box(0, 1, self._idle_mask.shape, np.int8),
        )

    def _mask_of(self, agent: str) -> Array:
        if self._over or agent != self._mover:
            return self._idle_mask.copy()
        return self._mask[: len(self._idle_mask)].astype(np.int8)

    def _start(self, seed: int | None) -> None:
        if seed is not None:
            self._seed, self._episode = whole_number("seed", seed, 0), 0
        self._keys = episode_keys(self._seed, np.array([self._episode]))
        self._episode += 1
        self._moves = 0
        self._over = self._terminated = self._truncated = False
        self.agents = self.possible_agents.copy()
        self._enter(self.game.start(self._keys))

    def _enter(self, states: Array) -> None:
        self._states = states
        self._mask: Bools = self.game.legal(states)[0]
        self._mover = self.possible_agents[self.game.mover(states).item()]

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _play(self, action: Any) -> dict[str, float]:
        """Make the mover's move, and return everyone's reward."""
        if self._over:
            raise IllegalMoveError("The game is over. Call reset() to start another.")
        move = as_action(action)
        if move is None or not (0 <= move < len(self._mask) and self._mask[move]):
            raise IllegalMoveError(
                f"Action {repr(action) if move is None else move} is illegal for {self._mover}. "
                f"Legal actions: {np.flatnonzero(self._mask).tolist()}."
            )
        keys = fold(self._keys, self._moves)
        states, rewards, ended = self.game.play(self._states, np.array([move]), keys)
        self._moves += 1
        self._terminated = ended.item()
        self._over = self._terminated or self._moves == self.horizon
        self._truncated = self._over and not self._terminated
        self._enter(states)
        self._show()
        return dict(zip(self.possible_agents, rewards.tolist()[0], strict=True))

    def _is_pass(self, action: Any) -> bool:
        return action is None or (self.noop and as_action(action) == self.game.noop())


class AECView(_View, AECEnv):  # type: ignore[misc]
    """Agents step in turn. Once the game is over, each steps once more, with None or NoOp."""

    agent_selection: str
    _cumulative_rewards: dict[str, float]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        self._start(seed)
        self._show()

    def step(self, action: Any) -> None:
        if self._over and self.agents and self._is_pass(action):
            self._was_dead_step(None)
            return
        self.rewards = self._play(action)
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._accumulate_rewards()
        self.agent_selection = self._mover
        if self._over:
            self._flag_ends()

    def _start(self, seed: int | None) -> None:
        super()._start(seed)
        self.agent_selection = self._mover
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.infos: ByAgent = {agent: {} for agent in self.agents}
        self._flag_ends()

    def _flag_ends(self) -> None:
        self.terminations = dict.fromkeys(self.agents, self._terminated)
        self.truncations = dict.fromkeys(self.agents, self._truncated)

    def _mask_of(self, agent: str) -> Array:
        # After the end, PettingZoo's own games still show the selected agent where there is room.
        lingering = self._over and not self.noop and agent == self.agent_selection
        if lingering and isinstance(self.game, InARow):
            return self.game.room(self._states).ravel().astype(np.int8)
        return super()._mask_of(agent)


class ParallelView(_View, ParallelEnv):  # type: ignore[misc]
    """All agents step at once. One that waits gives NoOp, None or nothing."""

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._start(seed)
        self._show()
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not isinstance(actions, Mapping):
            raise IllegalMoveError(f"Expected a dict of actions by agent, not {actions!r:.60}.")
        for agent, action in actions.items():
            if agent not in self._seats:
                raise unknown("agent", str(agent), self._seats)
            # Without NoOp, a waiting agent has no legal action, so whatever it gives is ignored.
            if self.noop and not (self._over or agent == self._mover or self._is_pass(action)):
                raise IllegalMoveError(
                    f"Action {action} is illegal for {agent}. "
                    f"That agent is waiting, so only NoOp ({self.game.noop()}) is legal."
                )
        rewards = self._play(actions.get(self._mover))
        if self._over:
            self.agents = []
        terminations = dict.fromkeys(rewards, self._terminated)
        truncations = dict.fromkeys(rewards, self._truncated)
        return self._observations(), rewards, terminations, truncations, self._infos()

    def _observations(self) -> ByAgent:
        return {agent: self.observe(agent) for agent in self.possible_agents}

    def _infos(self) -> ByAgent:
        return {agent: {} for agent in self.possible_agents}


def aec_env(
    game: AnyGame,
    *,
    noop: bool = True,
    render_mode: str | None = None,
    horizon: int | None = None,
    **options: Any,
) -> AECEnv:
    """A PettingZoo AEC environment. `noop=False` leaves NoOp out of the actions and masks."""
    from .outside_views import OutsideAECView

    rules = make_game(game, **options)
    view: Any = AECView if isinstance(rules, Rules) else OutsideAECView
    return view(rules, noop=noop, render_mode=render_mode, horizon=horizon)


def parallel_env(
    game: AnyGame,
    *,
    noop: bool = True,
    render_mode: str | None = None,
    horizon: int | None = None,
    **options: Any,
) -> ParallelEnv:
    """A PettingZoo parallel environment, in which seats that wait have only NoOp."""
    from .outside_views import OutsideParallelView

    rules = make_game(game, **options)
    view: Any = ParallelView if isinstance(rules, Rules) else OutsideParallelView
    return view(rules, noop=noop, render_mode=render_mode, horizon=horizon)


def checked_render_mode(mode: str | None) -> str | None:
    if mode is not None and mode not in RENDER_MODES:
        raise unknown("render mode", str(mode), RENDER_MODES)
    return mode


def rendered(mode: str | None, text: Callable[[], str]) -> str | None:
    if mode == "ansi":
        return text()
    if mode is None:
        logger.warn("There is nothing to render without render_mode='ansi' or 'human'.")
    else:
        print(text(), end="\n\n")
    return None


def as_action(action: Any) -> int | None:
    """An int from any kind of integer, such as numpy's or torch's. Otherwise None."""
    try:
        return None if isinstance(action, bool) else operator.index(action)
    except TypeError:
        return None
