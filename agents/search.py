"""Looking ahead at play time, with a trained agent's values."""

from collections.abc import Sequence

import numpy as np

from ..games.arrays import Array, Bools, Floats
from ..games.errors import InputError, whole_number
from ..games.game import Game, Rules
from ..games.in_a_row import InARow
from ..games.solver import Solver
from .agent import Agent, Choices, Turns
from .explorers import greedy
from .manager import Team
from .search_graph import SearchGraph

MOST_EVALUATIONS = 100_000
MOVES_AT_ONCE = 2**19  # in the graphs that grow together
SOLVER_NODES = 200  # for each evaluation allowed, which gives the solver up to half of the time


class SearchAgent(Agent):
    """Moves after evaluating at most `evaluations` positions, with `agents`: one, or one a seat.

    Where the game has an exact solver, that then checks the best moves, within `solver_nodes` for
    each evaluation. The move depends on the position alone.
    """

    def __init__(
        self, agents: Agent | Sequence[Agent], evaluations: int, *, solver_nodes: int = SOLVER_NODES
    ) -> None:
        agents = [agents] * 2 if isinstance(agents, Agent) else agents
        super().__init__(agents[0].game, seed=agents[0].seed)
        self._rules = searchable(self.game)
        if len(agents) != 2:
            raise InputError(f"Search takes one agent, or one for each seat, not {len(agents)}.")
        self._agents = [it.agents[n] if isinstance(it, Team) else it for n, it in enumerate(agents)]
        self.evaluations = whole_number("search", evaluations, 1, MOST_EVALUATIONS)
        self._solver_nodes = whole_number("solver_nodes", solver_nodes, 0, 10**6) * evaluations
        networks = [getattr(agent, "network", agent) for agent in self._agents]
        self._one_network = networks[0] is networks[-1]

    def act(self, turns: Turns) -> Choices:
        if turns.explore:
            raise InputError("An agent that searches doesn't explore. Load it without search.")
        values, exact = np.empty(turns.masks.shape, np.float32), np.empty_like(turns.masks)
        together = max(1, MOVES_AT_ONCE // (self.evaluations * turns.masks.shape[1]))
        for start in range(0, len(turns), together):
            rows = slice(start, start + together)
            graph = SearchGraph(self._rules, self._evaluate, turns.states[rows], self.evaluations)
            values[rows], exact[rows] = graph.grow()
        if self._solver_nodes and isinstance(self._rules, InARow):
            for state, own, open_moves in zip(
                turns.states, values, turns.masks & ~exact, strict=True
            ):
                if open_moves.any() and own.max() <= 1:
                    self._check(state, own, open_moves)
        actions = greedy(values, turns.masks)
        if self._rules.traits.unit_returns:
            values.clip(-1, 1, out=values, where=turns.masks)
        return Choices(actions, values)

    def _evaluate(self, states: Array) -> Floats:
        masks, movers = self._rules.legal(states), self._rules.mover(states)
        values = np.empty(masks.shape, np.float32)
        if self._one_network:  # one call then serves both seats
            movers = np.zeros_like(movers)
        for seat in set(movers.tolist()):
            rows = movers == seat
            keys = np.zeros(rows.sum(), np.uint64)
            turns = Turns(seat=seat, states=states[rows], masks=masks[rows], keys=keys)
            found = self._agents[seat].act(turns).values
            if found is None:
                raise InputError(f"Search needs a trained agent, and seat {seat} has none.")
            values[rows] = found
        values[~masks] = -np.inf
        return values

    def _check(self, state: Array, values: Floats, open_moves: Bools) -> None:
        """Bring the values of `open_moves` within what the solver proves of them."""
        moves = np.flatnonzero(open_moves)
        moves = moves[np.argsort(-values[moves], kind="stable")]
        solver = Solver(self._rules, megabytes=1)  # a new table, so that no earlier move matters
        least, most = solver.result_bounds(state, moves.tolist(), max_nodes=self._solver_nodes)[
            :, moves
        ]
        # Of the moves that end up level, the surest comes first, and then the search's favourite.
        values[moves] = values[moves].clip(least, most) + (least + most + values[moves] / 4) / 1000


def searchable(game: Game) -> Rules:
    """The rules to search `game` by, or an error that says why there are none."""
    rules, traits = game.twin or game, game.traits
    needs = {
        "can copy a position": isinstance(rules, Rules),
        "has two players": traits.players == 2,
        "is zero-sum": traits.zero_sum,
        "hides nothing": traits.information == "perfect",
        "has no chance": not traits.chance,
    }
    for need, is_met in needs.items():
        if not is_met:
            raise InputError(f"Search needs a game that {need}, unlike {game.name}.")
    assert isinstance(rules, Rules)
    return rules
