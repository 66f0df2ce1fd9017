"""An agent as an opponent for people: weakened by slips, or strengthened by search."""

import os
from dataclasses import dataclass, replace

import numpy as np

from ..games.arrays import Array, Bools
from ..games.errors import IllegalMoveError, InputError, whole_number
from ..games.game import Game, Rules
from ..games.in_a_row import InARow
from ..games.registry import make_game
from ..games.user_code import names_factory
from .agent import Agent, Turns, ask
from .builtin import is_builtin
from .loading import check_name, load, path_of
from .perfect import PerfectAgent
from .run_folders import newest_run
from .search import MOST_EVALUATIONS, searchable

PLAIN = 4  # the level at which an agent plays as it is
SEARCHES = (60, 600)  # network evaluations a move, at the levels above that
SIMULATIONS = (1000, 10_000, 100_000)  # of tree search, where there is no network
TINY_BOARD = 12  # cells; the solver answers at once
NEARLY_AS_GOOD = 0.1


@dataclass(frozen=True)
class Level:
    agent: str | Agent
    words: str
    slips: float = 0.0  # the share of moves that are made at random
    watchful: bool = True  # a slip still takes a win in one, and avoids a loss in one
    search: int = 0


@dataclass(frozen=True)
class Opinion:
    action: int
    values: dict[int, float]  # of the legal moves, as far as the agent tells


class Opponent:
    """Loads nothing until it is asked, so that it can load while a person thinks."""

    def __init__(
        self,
        game: Game,
        agent: str | os.PathLike[str] | Agent | None = None,
        *,
        level: int | None = None,
        search: int = 0,
        seed: int = 0,
    ) -> None:
        """By default the champion, the game's newest run or a built-in agent, in that order."""
        self.game, self._seed = game.twin or game, seed
        agent = os.fspath(agent) if isinstance(agent, os.PathLike) else agent
        if not isinstance(agent, str | Agent | None):
            raise InputError(f"An opponent is an agent or its name, not a {type(agent).__name__}.")
        search = whole_number("--search", search, 0, MOST_EVALUATIONS)
        agent = str(newest_run(game) or agent) if agent == "latest" else agent
        agent = _trained(game) if agent is None else agent
        if isinstance(agent, str):
            check_name(agent)
        elif agent is not None and not agent.game.same_as(game):
            raise InputError(f"That agent plays {agent.game.describe()}, not {game.describe()}.")
        self.trained = isinstance(agent, str) and not (is_builtin(agent) or names_factory(agent))
        if self.trained:  # now, since one that only gives hints is loaded in the middle of a game
            path_of(str(agent), game)
        if search and level:
            raise InputError("Give either a level or a search, since the top levels are searches.")
        if search and not self.trained:
            raise InputError("Search needs a trained agent, such as a run or the champion.")
        if search:
            searchable(self.game)

        strong = _untrained(self.game) if agent is None else self._searching(agent, search)
        self.levels = [
            replace(strong[0], words="mostly at random", slips=0.8, watchful=False),
            replace(strong[0], words="often slips", slips=0.7),
            replace(strong[0], words="sometimes slips", slips=0.25),
            *strong,
        ]
        usual = PLAIN + [each.search for each in strong].index(search)
        if strong[0].agent == "random":  # whose slips would be no worse than its moves
            self.levels, usual = [Level("random", "every move at random")], 1
        self.level = usual if level is None else whole_number("--level", level, 1, len(self.levels))
        self._agents: dict[tuple[str, int, int], Agent] = {}

    @property
    def name(self) -> str:
        agent = self.levels[self.level - 1].agent
        return agent if isinstance(agent, str) else type(agent).__name__

    def describe_level(self) -> str:
        words = self.levels[self.level - 1].words
        if len(self.levels) == 1:
            return words.capitalize()
        return f"Level {self.level} of {len(self.levels)}: {words}"

    def agent(self, seat: int, level: Level | None = None) -> Agent:
        level = level or self.levels[self.level - 1]
        if isinstance(level.agent, Agent):
            return level.agent
        key = level.agent, level.search, seat
        if key not in self._agents:
            self._agents[key] = agent = load(
                level.agent, game=self.game, seat=seat, seed=self._seed, search=level.search
            )
            if self.trained and hasattr(agent, "network") and isinstance(self.game, Rules):
                # Its first answer may compile kernels, which is best done while a person thinks.
                first = self.game.start(np.zeros(1, np.uint64))
                agent.network.values(first, self.game.legal(first))
        return self._agents[key]

    def choose(self, turn: Turns, *, vary: bool = False) -> Opinion:
        """Its move in one position. With `vary`, any that it values nearly as much will do."""
        level, chance = self.levels[self.level - 1], np.random.default_rng(turn.keys[0])
        opinion = self._ask(turn, level)
        if chance.random() < level.slips:
            allowed = _not_plainly_bad(self.game, turn) if level.watchful else turn.masks[0]
            return replace(opinion, action=int(chance.choice(np.flatnonzero(allowed))))
        if vary and opinion.action in opinion.values:
            least = opinion.values[opinion.action] - NEARLY_AS_GOOD
            near = [action for action, value in opinion.values.items() if value >= least]
            return replace(opinion, action=int(chance.choice(near)))
        return opinion

    def advise(self, turn: Turns) -> Opinion:
        """The best that it can do, whatever its level."""
        return self._ask(turn, self.levels[-1])

    def _ask(self, turn: Turns, level: Level) -> Opinion:
        agent = self.agent(turn.seat, level)
        choices = ask(agent, turn)
        if (action := int(choices.actions[0])) not in np.flatnonzero(turn.masks[0]):
            raise IllegalMoveError(f"{type(agent).__name__} chose the illegal action {action}.")
        values = choices.values
        if values is None and isinstance(agent, PerfectAgent) and _is_tiny(self.game):
            values = np.sign(agent.solver.scores(turn.states[0]))[None]
        told: Array = np.full(turn.masks.shape[1], np.nan) if values is None else values[0]
        known = np.flatnonzero(turn.masks[0] & np.isfinite(told)).tolist()
        return Opinion(action, {move: float(told[move]) for move in known})

    def _searching(self, agent: str | Agent, asked: int) -> list[Level]:
        usual = SEARCHES if self.trained and _can_search(self.game) else ()
        return [
            Level(agent, f"searches {search:,}" if search else "no slips", search=search)
            for search in sorted({0, asked, *usual})
        ]


def _trained(game: Game) -> str | None:
    if game.same_as(make_game("connect4")):
        return "champion"
    run = newest_run(game)
    return str(run) if run else None


def _untrained(game: Game) -> list[Level]:
    if _is_tiny(game):
        return [Level("perfect", "no slips")]
    if isinstance(game, InARow):
        return [Level(f"mcts:{count}", f"searches {count:,}") for count in SIMULATIONS]
    open_to_search = isinstance(game, Rules) and game.traits.information == "perfect"
    return [Level("mcts:1000" if open_to_search else "random", "no slips")]


def _is_tiny(game: Game) -> bool:
    return isinstance(game, InARow) and game.longest_game <= TINY_BOARD


def _can_search(game: Game) -> bool:
    try:
        searchable(game)
    except InputError:
        return False
    return True


def _not_plainly_bad(game: Game, turn: Turns) -> Bools:
    """The wins in one, or else the moves that don't lose in one, or else all the legal ones."""
    legal: Bools = turn.masks[0]
    if not isinstance(game, Rules):
        return legal
    proven = game.proven(turn.states)[0]
    return next(moves for moves in (proven == 1, legal & (proven != -1), legal) if moves.any())
