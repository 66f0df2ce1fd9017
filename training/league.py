"""A league: past selves and fixed opponents that take a seat in some of the training games."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from ..agents.agent import Agent, Choices, Turns
from ..agents.loading import load
from ..agents.manager import MultiAgentManager, Team
from ..agents.weights import weights_of
from ..games.arrays import State
from ..games.errors import InputError, check_type
from .config.tree import LeagueSettings
from .context import Context
from .hooks import BatchHook
from .hooks.best_weights import as_they_were
from .matches.entrants import Entrant
from .matches.evaluation import evaluate
from .matches.ratings import fit_ratings
from .providers import EpisodeParameters, Provider, RandomProvider
from .records import PlayedStep

GROWTH = 1.5  # of the steps from one snapshot to the next, so that the pool spans most of a run
FIRST_SNAPSHOT = 64  # moves of every game in the batch
EASIEST = 0.02  # the weight of a member that never takes a point; one that takes them all has 1


class _Snapshot(Agent):
    """A place in the pool. Each seat is played by the weights that sat there."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        super().__init__(agents[0].game)
        self._agents = agents
        self.set_state({})

    def act(self, turns: Turns) -> Choices:
        return self._team.act(turns)

    def get_state(self) -> State:
        return self._weights

    def set_state(self, state: State) -> None:
        self._weights = state
        self._team = as_they_were(self._agents, state) if state else Team(self._agents)


class League(BatchHook):
    """Train with `run(league.manager, env, stop, league, provider=league.provider)`.

    At each snapshot the learner plays every member. Those matches give the ratings, and members
    that did better in them are then chosen more often.
    """

    _due: int

    def __init__(
        self, manager: MultiAgentManager, settings: LeagueSettings, *, seed: int = 0
    ) -> None:
        check_type("manager", manager, MultiAgentManager, "a MultiAgentManager")
        check_type("settings", settings, LeagueSettings, "LeagueSettings")
        game, agents = manager.game, manager.agents
        if len(game.seats) < 2 or not (settings.snapshots or settings.opponents):
            raise InputError("A league needs a game for two or more, and snapshots or opponents.")
        self._settings, self._seed = settings, seed
        self._snapshots = [_Snapshot(agents) for _ in range(settings.snapshots)]
        self._members: dict[str, Agent] = {
            **{f"past_{place}": each for place, each in enumerate(self._snapshots)},
            **{name: load(name, game=game, seed=seed) for name in settings.opponents},
        }
        guests = {f"league/{name}": agent for name, agent in self._members.items()}
        self.manager = MultiAgentManager(agents, guests=manager.guests | guests)
        # A member never takes the only seat that learns.
        learning = {seat for seat in game.seats if agents[seat] in manager.learners}
        self._seats = [seat for seat in game.seats if learning - {seat}]
        self.provider = _Draw()
        self.set_state({"taken": 0, "due": 0, "points": {}, "ratings": {}, "weights": {}})

    def pre_experiment(self, context: Context) -> None:
        if not self._due:
            self._due = FIRST_SNAPSHOT * context.env.batch
            self._weigh(dict.fromkeys(self._settings.opponents, 1.0))

    def post_act(self, context: Context, step: PlayedStep) -> None:
        steps = context.counters.steps
        if steps >= self._due:
            self._due = int(steps * GROWTH)
            self._renew(context)
            context.to_log.update({f"league/{name}": elo for name, elo in self.ratings.items()})

    def get_state(self) -> State:
        return {
            "taken": self._taken,
            "due": self._due,
            "points": self._points,
            "ratings": self.ratings,
            "weights": self._weights,
        }

    def set_state(self, state: State) -> None:
        self._taken: int = state["taken"]
        self._due = state["due"]
        self._points: dict[str, dict[str, float]] = state["points"]  # that each took from each
        self.ratings: dict[str, float] = state["ratings"]  # Elo, with the newest as `learner`
        self._weigh(state["weights"])

    def _renew(self, context: Context) -> None:
        """Rate the learner against the members, and let it take the oldest snapshot's place."""
        agents, episodes = self.manager.agents, self._settings.episodes
        rivals = [Entrant(name, self._members[name]) for name in self._weights]
        env = context.env.like(seed=context.counters.steps)  # new openings each time
        scores = {}
        if rivals:
            found = evaluate(self.manager, rivals, game=env, episodes=episodes, seed=env.seed)
            scores = {name: found[name].total.score for name in self._weights}
        weights = {name: EASIEST + (1 - score) ** 2 for name, score in scores.items()}

        place = "learner"
        if self._snapshots:
            place = f"past_{self._taken % len(self._snapshots)}"
            self._members[place].set_state(weights_of(agents))
            weights[place] = EASIEST + 0.5**2  # it is as strong as the learner
            self._taken += 1
        scores.pop(place, None)
        self._points[place] = {name: score * episodes for name, score in scores.items()}
        for name, score in scores.items():
            self._points.setdefault(name, {})[place] = (1 - score) * episodes
        self._rate(place)
        self._weigh(weights)

    def _rate(self, newest: str) -> None:
        """Those who stay keep their mean rating, so that one scale holds through the run."""
        names = list(self._points)
        elos = dict.fromkeys(names, 0.0)
        if len(names) > 1:
            points = np.array([[self._points[a].get(b, 0.0) for b in names] for a in names])
            elos = {name: it.elo for name, it in zip(names, fit_ratings(points), strict=True)}
        stayed = [name for name in names if name != newest]
        shifts = [self.ratings.get(name, 0) - elos[name] for name in stayed]
        shift = float(np.mean(shifts)) if shifts else 0.0
        self.ratings = {name: elo + shift for name, elo in elos.items()}
        self.ratings["learner"] = self.ratings[newest]

    def _weigh(self, weights: Mapping[str, float]) -> None:
        self._weights, share = dict(weights), self._settings.share
        places = list(product(weights, self._seats))
        total = sum(weights[name] for name, _ in places)
        self.provider.choice = RandomProvider(
            [EpisodeParameters()]
            + [EpisodeParameters(guests={seat: f"league/{name}"}) for name, seat in places],
            weights=[1 - share if places else 1] + [share * weights[n] / total for n, _ in places],
            seed=self._seed,
        )


class _Draw(Provider):
    """The league's present odds. The league keeps their state."""

    choice: Provider

    def parameters(self, episode: int) -> EpisodeParameters:
        return self.choice.parameters(episode)
