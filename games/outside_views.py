"""An outside game behind PettingZoo's two interfaces, with a mask and the NoOp slot."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from .errors import IllegalMoveError, InputError, unknown, whole_number
from .game import Game
from .keys import episode_keys
from .outside_drivers import driver_of
from .outside_env import OutsideEnv
from .pettingzoo_views import ByAgent, as_action, checked_render_mode, rendered
from .registry import make
from .spaces import MASK, OBSERVATION, unwrapped_space


class _View:
    """Observations stay as the game gives them, and so does the numbering of its actions."""

    def __init__(
        self, game: Game, *, noop: bool, render_mode: str | None, horizon: int | None
    ) -> None:
        env = make(game, horizon=horizon)
        if not isinstance(env, OutsideEnv) or any(moves.shape for moves in env.game.moves):
            raise InputError(f"{game.name} has no PettingZoo view. Use `make`.")
        self.env, self.noop, self.render_mode = env, noop, checked_render_mode(render_mode)
        self.metadata = {"name": game.name, "render_modes": ["ansi", "human"]}
        self.possible_agents = list(game.seat_names)
        self._seats = {agent: seat for seat, agent in enumerate(game.seat_names)}
        self._starts = [moves.starts[0] for moves in env.game.moves]
        self.action_spaces: ByAgent = {}
        self.observation_spaces: ByAgent = {}
        assert env.game.opener
        driver = driver_of(env.game.opener())
        for agent, seat in self._seats.items():
            size = game.noop(seat) + noop
            self.action_spaces[agent] = spaces.Discrete(size, start=self._starts[seat])
            own = unwrapped_space(driver.observation_space(seat))
            mask = spaces.Box(0, 1, (size,), np.int8)
            self.observation_spaces[agent] = spaces.Dict({OBSERVATION: own, MASK: mask})
        self._seed = self._episode = 0
        self._seen: ByAgent = {}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> ByAgent:
        if agent not in self._seats:
            raise unknown("agent", str(agent), self._seats)
        seat = self._seats[agent]
        if (own := self.env.own_observation(0, seat)) is not None:
            self._seen[agent] = np.int64(own) if type(own) is int else deepcopy(own)
        mask = self.env.masks(seat)[0, : self.action_spaces[agent].n].astype(np.int8)
        return {OBSERVATION: self._seen.get(agent), MASK: mask}

    def render(self) -> str | None:
        return rendered(self.render_mode, self.env.render)

    def close(self) -> None:
        """Text needs no closing."""

    def _start(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        if seed is not None:
            self._seed, self._episode = whole_number("seed", seed, 0), 0
        keys = episode_keys(self._seed, np.array([self._episode]))
        self._episode += 1
        self.env.reset(keys=keys, options=[options or {}])
        self.agents = self.possible_agents.copy()

    def _movers(self) -> list[str]:
        return [self.possible_agents[seat] for seat in np.flatnonzero(self.env.acting()[0])]

    def _number(self, agent: str, action: Any) -> int:
        """Ours for the agent's action, once it is known to be legal."""
        seat, move = self._seats[agent], as_action(action)
        legal = np.flatnonzero(self.env.masks(seat)[0]) + self._starts[seat]
        if move is None or move not in legal:
            raise IllegalMoveError(
                f"Action {action} is illegal for {agent}. Legal actions: {legal.tolist()}."
            )
        return move - self._starts[seat]

    def _play(self, numbers: Mapping[str, int]) -> tuple[ByAgent, ByAgent, ByAgent]:
        """The rewards, terminations and truncations of the agents that were still there."""
        actions = [numbers.get(it, self.env.game.noop(seat)) for it, seat in self._seats.items()]
        rewards, terminated, ended = (each[0] for each in self.env.step([actions]))
        if self.render_mode == "human":
            self.render()
        paid, ends, cuts = (
            {agent: column[self._seats[agent]].item() for agent in self.agents}
            for column in (rewards, terminated, ended & ~terminated)
        )
        return paid, ends, cuts


class OutsideAECView(_View, AECEnv):  # type: ignore[misc]
    """Seats that move at once choose one after another, and the game steps after the last."""

    agent_selection: str
    _cumulative_rewards: dict[str, float]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        self._start(seed, options)
        self._chosen: dict[str, int] = {}
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: ByAgent = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self.agent_selection = self._movers()[0]

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if not self.agents:
            raise IllegalMoveError("The game is over. Call reset() to start another.")
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(None)
            return
        self._chosen[agent] = self._number(agent, action)
        self._cumulative_rewards[agent] = 0.0
        self._clear_rewards()
        if len(self._chosen) == len(self._movers()):
            self.rewards, self.terminations, self.truncations = self._play(self._chosen)
            self._chosen = {}
        self._accumulate_rewards()
        self.agent_selection = next((it for it in self._movers() if it not in self._chosen), agent)
        self._deads_step_first()


class OutsideParallelView(_View, ParallelEnv):  # type: ignore[misc]
    """What an agent gives while it waits is ignored."""

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._start(seed, options)
        return self._observations_and_infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise IllegalMoveError("The game is over. Call reset() to start another.")
        numbers = {agent: self._number(agent, actions.get(agent)) for agent in self._movers()}
        rewards, terminations, truncations = self._play(numbers)
        observations, infos = self._observations_and_infos()
        self.agents = [it for it in self.agents if not (terminations[it] or truncations[it])]
        return observations, rewards, terminations, truncations, infos

    def _observations_and_infos(self) -> tuple[ByAgent, ByAgent]:
        return {it: self.observe(it) for it in self.agents}, {it: {} for it in self.agents}
