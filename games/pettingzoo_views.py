"""One game at a time, behind PettingZoo's two interfaces."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import logger, spaces
from pettingzoo import AECEnv, ParallelEnv

from .arrays import Array
from .errors import IllegalMoveError, unknown, whole_number
from .game import Game
from .keys import episode_keys
from .registry import AnyGame, make_game
from .spaces import MASK, OBSERVATION
from .viewed_games import RewardsAndEnds, viewed

ByAgent: TypeAlias = dict[str, Any]

RENDER_MODES = ("ansi", "human")
GAME_OVER = "The game is over. Call reset() to start another."


def aec_env(
    game: AnyGame,
    *,
    noop: bool = True,
    render_mode: str | None = None,
    horizon: int | None = None,
    **options: Any,
) -> AECEnv:
    """A PettingZoo AEC environment. `noop=False` leaves NoOp out of the actions and masks."""
    return AECView(make_game(game, **options), noop, render_mode, horizon)


def parallel_env(
    game: AnyGame,
    *,
    noop: bool = True,
    render_mode: str | None = None,
    horizon: int | None = None,
    **options: Any,
) -> ParallelEnv:
    """A PettingZoo parallel environment, in which seats that wait have only NoOp."""
    return ParallelView(make_game(game, **options), noop, render_mode, horizon)


class Discrete(spaces.Discrete):
    """Gymnasium's space and random draws. Its own masked `sample` takes as long as three moves."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if probability is None and type(mask) is np.ndarray and mask.dtype == np.int8:
            legal = mask.nonzero()[0] if mask.shape == (self.n,) else ()
            if 0 < len(legal) == mask.tobytes().count(1):
                return self.start + legal[self.np_random.integers(len(legal))]
        return super().sample(mask, probability)


class _View:
    """What the two interfaces share: the spaces, the checks, and one game in progress."""

    def __init__(
        self, game: Game, noop: bool, render_mode: str | None, horizon: int | None
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise unknown("render mode", str(render_mode), RENDER_MODES)
        self.game, self.noop, self.render_mode = game, bool(noop), render_mode
        self.metadata = {
            "name": game.name,
            "render_modes": list(RENDER_MODES),
            "is_parallelizable": False,
        }
        self.possible_agents = list(game.seat_names)
        self._seats = {agent: seat for seat, agent in enumerate(game.seat_names)}
        self._idle_masks = [
            np.array([0] * game.noop(seat) + [1] * self.noop, np.int8) for seat in game.seats
        ]
        self._viewed = viewed(game, horizon)
        self._seed = self._episode = 0
        self._start(None, None)
        self.action_spaces: ByAgent = {}
        self.observation_spaces: ByAgent = {}
        for agent, seat in self._seats.items():
            size, first = len(self._idle_masks[seat]), self._viewed.first_actions[seat]
            own, mask = self._viewed.observation_space(seat), spaces.Box(0, 1, (size,), np.int8)
            self.action_spaces[agent] = Discrete(size, start=first)
            self.observation_spaces[agent] = spaces.Dict({OBSERVATION: own, MASK: mask})

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[self.possible_agents[self._seat(agent)]]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[self.possible_agents[self._seat(agent)]]

    def observe(self, agent: str) -> ByAgent:
        seat, game = self._seat(agent), self._viewed
        if seat in game.movers and not game.over:
            mask = (game.legal(seat) if self.noop else game.legal(seat)[:-1]).astype(np.int8)
        else:
            mask = self._idle_mask(seat)
        return {OBSERVATION: game.observation(seat), MASK: mask}

    def render(self) -> str | None:
        if self.render_mode == "ansi":
            return self._viewed.render()
        if self.render_mode is None:
            logger.warn("There is nothing to render without render_mode='ansi' or 'human'.")
        self._show()
        return None

    def close(self) -> None:
        """Text needs no closing."""

    def _start(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        if seed is not None:
            self._seed, self._episode = whole_number("seed", seed, 0), 0
        self._viewed.start(episode_keys(self._seed, np.array([self._episode])), options)
        self._episode += 1
        self.agents = self.possible_agents.copy()

    def _play(self, actions: Mapping[int, int]) -> RewardsAndEnds:
        outcome = self._viewed.play(actions)
        self._show()
        return outcome

    def _show(self) -> None:
        if self.render_mode == "human":
            print(self._viewed.render(), end="\n\n")

    def _seat(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            raise unknown("agent", str(agent), self._seats) from None

    def _idle_mask(self, seat: int) -> Array:
        return self._idle_masks[seat].copy()

    def _move(self, seat: int, action: Any) -> int:
        """A mover's action counted from 0, once it is known to be legal."""
        legal, move = self._viewed.legal(seat), self._counted(seat, action)
        if move is not None and 0 <= move < len(legal) and legal[move]:
            return move
        allowed = legal.nonzero()[0] + self._viewed.first_actions[seat]
        raise IllegalMoveError(
            f"Action {repr(action) if move is None else action!s:.40} is illegal for "
            f"{self.possible_agents[seat]}. Legal actions: {allowed.tolist()}."
        )

    def _is_pass(self, seat: int, action: Any) -> bool:
        return action is None or (self.noop and self._counted(seat, action) == self.game.noop(seat))

    def _counted(self, seat: int, action: Any) -> int | None:
        """From 0, for any kind of integer, such as numpy's or torch's. Otherwise None."""
        try:
            number = operator.index(action)
        except TypeError:
            return None
        return None if isinstance(action, bool) else number - self._viewed.first_actions[seat]

    def _by_agent(self, by_seat: Sequence[Any]) -> ByAgent:
        """For the agents that are still there."""
        if len(self.agents) == len(by_seat):
            return dict(zip(self.agents, by_seat))  # noqa: B905 (a keyword makes zip slow)
        return {agent: by_seat[self._seats[agent]] for agent in self.agents}

    def _ends(self, terminated: Sequence[bool]) -> tuple[ByAgent, ByAgent]:
        """Terminations and truncations."""
        truncated = [self._viewed.over and not each for each in terminated]
        return self._by_agent(terminated), self._by_agent(truncated)

    def _infos(self) -> ByAgent:
        return {agent: {} for agent in self.agents}


class AECView(_View, AECEnv):  # type: ignore[misc]
    """Agents step in turn, and one that has finished steps once more, with None or NoOp.

    Seats that move at once choose one after another, and the game steps after the last.
    """

    agent_selection: str
    terminations: ByAgent
    truncations: ByAgent
    _chosen: dict[int, int]
    _cumulative_rewards: ByAgent

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        self._start(seed, options)
        self._show()

    def step(self, action: Any) -> None:
        agent, game = self.agent_selection, self._viewed
        seat = self._seats[agent]
        if game.over or self.terminations[agent]:
            if not (self.agents and self._is_pass(seat, action)):
                raise IllegalMoveError(GAME_OVER if game.over else f"{agent} is out. Step None.")
            self._was_dead_step(None)
            return
        self._chosen[seat] = self._move(seat, action)
        self._cumulative_rewards[agent] = 0.0
        if len(self._chosen) < len(game.movers):
            self._clear_rewards()
            self._select()
            return
        rewards, terminated = self._play(self._chosen)
        self.rewards, self._chosen = self._by_agent(rewards), {}
        self._select()
        if any(rewards):
            self._accumulate_rewards()
        if game.over or any(terminated):
            self.terminations, self.truncations = self._ends(terminated)
            if not game.over:
                self._deads_step_first()

    def _start(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        super()._start(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos, self._chosen, self._skip_agent_selection = self._infos(), {}, None
        self._select()

    def _select(self) -> None:
        movers = self._viewed.movers
        self.agent_selection = (
            self.possible_agents[movers[len(self._chosen)]] if movers else self.agents[0]
        )

    def _idle_mask(self, seat: int) -> Array:
        lingers = not self.noop and self._viewed.over and seat == self._seats[self.agent_selection]
        room = self._viewed.room() if lingers else None
        return self._idle_masks[seat].copy() if room is None else room.astype(np.int8)


class ParallelView(_View, ParallelEnv):  # type: ignore[misc]
    """All agents step at once. One that waits gives NoOp, None or nothing."""

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._start(seed, options)
        self._show()
        return self._observations(), self._infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if self._viewed.over:
            raise IllegalMoveError(GAME_OVER)
        if not isinstance(actions, (dict, Mapping)):  # dict is quick to test
            raise IllegalMoveError(f"Expected a dict of actions by agent, not {actions!r:.60}.")
        movers = self._viewed.movers
        for agent, action in actions.items():
            # Without NoOp, a waiting agent has no legal action, so whatever it gives is ignored.
            seat = self._seat(agent)
            if self.noop and not (seat in movers or self._is_pass(seat, action)):
                noop = self.game.noop(seat) + self._viewed.first_actions[seat]
                raise IllegalMoveError(
                    f"Action {action!s:.40} is illegal for {agent}. "
                    f"That agent is waiting, so only NoOp ({noop}) is legal."
                )
        rewards, terminated = self._play(
            {seat: self._move(seat, actions.get(self.possible_agents[seat])) for seat in movers}
        )
        step = self._observations(), self._by_agent(rewards), *self._ends(terminated), self._infos()
        if self._viewed.over or any(terminated):
            staying = (agent for agent in self.agents if not terminated[self._seats[agent]])
            self.agents = [] if self._viewed.over else list(staying)
        return step

    def _observations(self) -> ByAgent:
        return {agent: self.observe(agent) for agent in self.agents}
