"""Measures how well a run's agents play so far: against opponents, and against perfect play."""

from statistics import fmean

import numpy as np

from ...agents.manager import MultiAgentManager, Team
from ...agents.random_agent import RandomAgent
from ...games.env import Env
from ...games.game import Game, Rules
from ...games.positions_sets import ready_positions
from ...games.random_play import sample
from ..config.tree import LogSettings
from ..grading import grade
from ..matches.entrants import gather
from ..matches.evaluation import evaluate
from ..matches.scores import Match

NATIVE_EPISODES, OTHER_EPISODES = 64, 16
OTHER_STEPS = 2000  # fewer episodes where they would add up to more than this
LONGEST_EPISODE = 1000  # where the run has no horizon: a greedy agent may go in circles for ever


def _usual_episodes(game: Game) -> int:
    if isinstance(game, Rules):
        return NATIVE_EPISODES
    return min(OTHER_EPISODES, max(2, int(OTHER_STEPS / sample(game).episode_steps)))


class Examiner:
    """Every examination has the same openings, luck and positions, and changes nothing."""

    def __init__(
        self, manager: MultiAgentManager, env: Env, settings: LogSettings, seed: int
    ) -> None:
        game = env.game
        learning = [seat for seat in env.seats if manager.agents[seat] in manager.learners]
        self._seats = learning or list(env.seats)
        # A fixed seat's results are left out, so something quick sits in for it.
        self._agent = Team(
            [manager.agents[s] if s in self._seats else RandomAgent(game) for s in env.seats]
        )
        self._settings, self._seed = settings, seed
        self._episodes = max(len(env.seats), settings.episodes or _usual_episodes(game))
        self._venue = env.like(batch=1)
        self._venue.horizon = env.horizon or LONGEST_EPISODE
        self._opponents = gather(settings.opponents_in(game), game) if len(env.seats) > 1 else []
        self._positions = ready_positions(game.twin or game) if settings.grade else None

    def examine(self) -> tuple[dict[str, float], int]:
        """The figures by tag, and how many moves were chosen to get them."""
        figures: dict[str, float] = {}
        moves = 0
        for match in self._matches():
            figures |= self._results(match)
            moves += sum(len(episode.actions) for episode in match.played)
        if self._positions:
            right = grade(self._agent, self._positions).right
            figures["accuracy"] = float(right[np.isin(self._positions.seats, self._seats)].mean())
            moves += len(right)
        return figures, moves

    def _matches(self) -> tuple[Match, ...]:
        if not self._settings.evaluate or not (self._opponents or len(self._venue.seats) == 1):
            return ()
        return evaluate(
            self._agent, self._opponents, game=self._venue, episodes=self._episodes, seed=self._seed
        ).matches

    def _results(self, match: Match) -> dict[str, float]:
        if match.opponent is None:
            return {"greedy_return": match.total.mean_return}
        tallies = {seat: match.by_seat[seat] for seat in self._seats}
        # Who beat whom says little where the seats can gain together.
        scored = self._venue.game.traits.zero_sum
        results = {seat: it.score if scored else it.mean_return for seat, it in tallies.items()}
        tag = f"{'score' if scored else 'return'}/{match.opponent}"
        by_seat = {f"seat_{seat}/{tag}": result for seat, result in results.items()}
        return {tag: fmean(results.values())} | by_seat
