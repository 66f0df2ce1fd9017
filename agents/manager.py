"""The multi-agent manager: routes each turn to its agent, and finished games to the learners."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from ..games.arrays import Ints, State
from ..games.env import Env
from ..games.errors import InputError, check_type, unknown, whole_number
from ..games.game import Outcome
from .agent import Agent, Choices, LearningAgent, Turns, ask
from .trajectories import Recorder

FREE_MOVE = -1


class MultiAgentManager:
    """One agent for each seat; list an agent twice to share it.

    `guests` are agents that an episode's parameters may put in a seat, by name.
    """

    def __init__(
        self, agents: Sequence[Agent], *, guests: Mapping[str, Agent] | None = None
    ) -> None:
        self.agents = list(agents) if isinstance(agents, Iterable) else []
        check_type("guests", guests, Mapping | None, "a dict of agents by name")
        self.guests = dict(guests or {})
        everyone = [*self.agents, *self.guests.values()]
        if not self.agents or not all(isinstance(agent, Agent) for agent in everyone):
            raise InputError("A manager takes a list of agents, with one for each seat.")
        self.pool = list(dict.fromkeys(everyone))
        self.game = self.agents[0].game
        self.episodes_trained = 0  # over all its runs, so that a second run plays new episodes
        self._train, self._explore = True, False

    @property
    def learners(self) -> list[LearningAgent]:
        """The agents that a run of this manager trains."""
        return [a for a in self.pool if self._train and isinstance(a, LearningAgent) and a.train]

    def frozen(self, *, explore: bool = False) -> Self:
        """A manager of the same agents that teaches them nothing, and leaves this one alone."""
        manager = type(self)(self.agents, guests=self.guests)
        manager._train, manager._explore = False, explore
        return manager

    def as_agent(self) -> "Team":
        """One agent that plays every seat as this manager would."""
        return Team(self.agents)

    def begin(self, env: Env) -> None:
        """Get ready for a run on `env`."""
        self._check_fit(env)
        self._learners = {self.pool.index(agent): agent for agent in self.learners}
        self._usual_lineup = [self.pool.index(agent) for agent in self.agents]
        self._noops = np.tile([env.game.noop(seat) for seat in env.seats], (env.batch, 1))
        self._lineup = np.tile(self._usual_lineup, (env.batch, 1))
        self._epsilon = np.full(self._lineup.shape, np.nan, np.float32)
        self._openings = np.full((env.batch, 0), FREE_MOVE)
        patience = max((learner.patience for learner in self.learners), default=None)
        self._recorder = Recorder(env, patience) if patience else None
        self._moves = dict.fromkeys(self._learners, 0)
        for learner in self._learners.values():
            learner.meet(self._rival_of(learner))

    def start(self, games: Ints) -> None:
        """New episodes begin in `games`, with the usual agents."""
        self._lineup[games] = self._usual_lineup
        self._epsilon[games], self._openings[games] = np.nan, FREE_MOVE
        if self._recorder:
            self._recorder.clear(games)

    def arrange(
        self,
        game: int,
        *,
        guests: Mapping[int, str],
        opening: Sequence[int],
        epsilon: Mapping[int, float],
    ) -> None:
        """Change the episode that has just started in one game. The mappings are by seat."""
        for seat in (*guests, *epsilon):
            whole_number("A seat", seat, 0, len(self.agents) - 1)
        for seat, name in guests.items():
            if name not in self.guests:
                raise unknown("guest", name, self.guests)
            self._lineup[game, seat] = self.pool.index(self.guests[name])
        for seat, rate in epsilon.items():
            self._epsilon[game, seat] = rate
        if min(opening, default=0) < 0:
            raise InputError(f"An opening's actions count from 0, but one is {min(opening)}.")
        if (extra := len(opening) - self._openings.shape[1]) > 0:
            self._openings = np.pad(self._openings, [(0, 0), (0, extra)], constant_values=FREE_MOVE)
        self._openings[game, : len(opening)] = opening

    def act(self, env: Env) -> Ints:
        """Actions `[N, seats]`, with NoOp for every seat that waits."""
        actions, choosing = self._noops.copy(), env.acting()
        if self._openings.size:
            games, forced = self._forced_moves(env)
            actions[games] = np.where(choosing[games], forced[:, None], actions[games])
            choosing[games] = False
        for seat in env.seats:
            for place, games in self._by_agent(choosing[:, seat].nonzero()[0], seat):
                actions[:, seat][games] = self._ask(place, env, seat, games)
        return actions

    def learn(self, env: Env, outcome: Outcome, progress: float) -> None:
        """After a step: pass finished games to the learners, and let them train."""
        if not self._recorder:
            return
        if finished := self._recorder.record(env, outcome, self._lineup, self.act):
            for place, learner in self._learners.items():
                if np.count_nonzero(own := finished.agents == place):
                    learner.remember(finished, own)
        for place, learner in self._learners.items():
            learner.learn(self._moves[place], progress)
            self._moves[place] = 0

    def get_state(self) -> State:
        """The agents and the games in progress, between two steps of a run."""
        return {
            "agents": [agent.get_state() for agent in self.pool],
            "episodes_trained": self.episodes_trained,
            "lineup": self._lineup,
            "epsilon": self._epsilon,
            "openings": self._openings,
            "recorder": self._recorder.get_state() if self._recorder else None,
        }

    def set_state(self, state: State) -> None:
        """Call after `begin`."""
        for agent, agent_state in zip(self.pool, state["agents"], strict=True):
            agent.set_state(agent_state)
        self.episodes_trained = state["episodes_trained"]
        self._lineup[:], self._epsilon[:] = state["lineup"], state["epsilon"]
        self._openings = np.array(state["openings"])
        if self._recorder:
            self._recorder.set_state(state["recorder"])

    def _check_fit(self, env: Env) -> None:
        if len(self.agents) != len(env.seats):
            raise InputError(
                f"{env.game.name} has {len(env.seats)} seats, "
                f"but the manager has {len(self.agents)} agents."
            )
        for agent in self.pool:
            if not agent.game.same_as(env.game):
                raise InputError(
                    f"An agent for {agent.game.describe()} can't play {env.game.describe()}."
                )

    def _rival_of(self, agent: Agent) -> Agent | None:
        if len(self.agents) != 2 or agent not in self.agents:
            return None
        return self.agents[1 - self.agents.index(agent)]

    def _forced_moves(self, env: Env) -> tuple[Ints, Ints]:
        games = np.flatnonzero(env.moves < self._openings.shape[1])
        moves = self._openings[games, env.moves[games]]
        return games[moves != FREE_MOVE], moves[moves != FREE_MOVE]

    def _by_agent(self, games: Ints, seat: int) -> list[tuple[int, Ints]]:
        if not len(games):
            return []
        if not self.guests:
            return [(self._usual_lineup[seat], games)]
        places = self._lineup[games, seat]
        return [(place, games[places == place]) for place in np.unique(places).tolist()]

    def _ask(self, place: int, env: Env, seat: int, games: Ints) -> Ints:
        learning = place in self._learners
        turns = Turns(
            seat=seat,
            states=env.states(seat).take(games, 0),
            masks=env.rule_masks(seat).take(games, 0),
            keys=env.keys()[games],
            explore=learning or self._explore,
            learning=learning,
            episode_keys=env.episode_keys[games],
            moves=env.moves[games],
            epsilon=self._epsilon[:, seat][games],
        )
        actions, values, weights = ask(self.pool[place], turns)
        if learning:
            self._moves[place] += len(games)
        if self._recorder:
            self._recorder.add(
                games,
                seat=seat,
                agents=place,
                states=turns.states,
                masks=turns.masks,
                actions=actions,
                values=values if learning else None,
                weights=weights,
            )
        return actions


class Team(Agent):
    """Several seats' agents as one: each position goes to the agent whose turn it is."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        super().__init__(agents[0].game, seed=agents[0].seed)
        self.agents = list(agents)

    def act(self, turns: Turns) -> Choices:
        return self.agents[turns.seat].act(turns)
