"""A sitting: people and agents play a run of games, with undo, hints, a score and reviews.

The terminal and the notebook only draw a sitting and pass on what people do. The slow methods,
`prepare`, `think`, `advise` and `reviewer`'s result, change nothing that is drawn, so they may run
on another thread. Their answers come back through `move`, `advice` and `review`.
"""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..games.diagram import MARKS, Diagram
from ..games.env import Env
from ..games.errors import IllegalMoveError, InputError, whole_number
from ..games.in_a_row import InARow
from ..games.keys import episode_keys, fold
from ..games.match import Match
from ..games.move_names import move_label
from ..games.notation import parse_moves, unit
from ..games.registry import make
from ..games.review import Review, review
from .agent import Agent, Turns
from .levels import Opinion, Opponent
from .perfect import PerfectAgent
from .seating import YOU, Player, moved_on, seated, winner

PERSON = "human"
VARIED_MOVES = 4  # in a rematch, so that an agent with no randomness doesn't repeat its game


class Sitting:
    """`seat` is a person's, or the agent `watch`'s. The other seats are `against`'s."""

    match: Match
    advice: Opinion | None  # on the present position
    review: Review | None
    outlook: tuple[int, float] | None  # an agent's seat, and the value of its last move

    def __init__(
        self,
        env: Env,
        *,
        against: str | Agent | None = None,
        watch: str | Agent | None = None,
        seat: int = 0,
        level: int | None = None,
        search: int = 0,
        moves: str = "",
        seed: int | None = None,
    ) -> None:
        if not isinstance(moves, str):
            raise InputError(f"moves takes text such as '4453', not {moves!r:.60}.")
        self._seed = secrets.randbits(32) if seed is None else whole_number("--seed", seed, 0)
        opponent = partial(Opponent, env.game, seed=self._seed)
        env = make(env.game.twin) if env.game.twin else env  # which has a board to draw
        self.game = game = env.game
        self._picture = ""
        seat = whole_number("--seat", seat, 0, game.seats[-1])
        chosen = opponent(None if against == PERSON else against, level=level, search=search)
        self.opponent = None if against == PERSON or len(game.seats) == 1 else chosen
        watched = None if watch is None else opponent(watch)
        self.players = seated(len(game.seats), seat, watched, self.opponent)
        self._own = self.players[seat]
        self.adviser = chosen if chosen.trained or isinstance(against, Agent) else opponent()
        self.watching = all(player.opponent for player in self.players)
        self.shows_values = self.watching
        self.games = 0  # begun so far
        self._winners: list[Player | None] = []  # of the earlier games that ended; None for a draw
        try:
            self._opening = parse_moves(game, moves)
            self._begin(env)
        except InputError as error:
            raise InputError(f"--moves: {error}") from None

    # Who is who, and how things stand.

    @property
    def mover(self) -> Player:
        return self.players[self.match.mover]

    def mark(self, seat: int) -> str:
        return MARKS[seat + 1] if isinstance(self.game, InARow) else self.game.seat_names[seat]

    @property
    def agents_turn(self) -> bool:
        return not self.match.over and self.mover.opponent is not None

    @property
    def wants_advice(self) -> bool:
        asked = self.shows_values or self._hinting
        return asked and not self.match.over and self.advice is None

    @property
    def at_stake(self) -> bool:
        """Whether a rematch would throw away moves that a person has made in this game."""
        return not self.match.over and bool(self._peoples_moves())

    def wins(self, seat: int | None) -> int:
        """The games won by the player who is now in `seat`, or with None the draws."""
        return self._winners_so_far().count(None if seat is None else self.players[seat])

    def diagram(self) -> Diagram | None:
        board = self.match.diagram()
        if board and self.review and self.review.mistake is not None:
            earlier = self.match.diagram(self.review.mistake + 1)
            board = replace(board, mistake=earlier.last if earlier else None)
        return board and replace(board, values=self.values())

    def picture(self) -> str:
        """The game's own text. It stays as it was while it could show an agent's hand."""
        if self.watching or not self.agents_turn or self.game.traits.information == "perfect":
            moving = not self.match.over and (self.watching or not self.agents_turn)
            seat = self.match.mover if moving else self.players.index(self._own)
            self._picture = self.match.env.view(seat)
        return self._picture

    def values(self) -> dict[int, float]:
        return self.advice.values if self.advice and (self.shows_values or self._hinting) else {}

    def hinted(self) -> int | None:
        return self.advice.action if self.advice and self._hinting else None

    def news(self) -> str:
        """What to tell people about the last thing that happened."""
        if (action := self.hinted()) is None:
            return self._news
        return f"Hint: {self.adviser.name} would play {self._spoken(self.match.mover, action)}."

    def prompt(self) -> str:
        whose = "Your" if self.mover.name == YOU else f"{self.mover.name}'s"
        return f"{whose} move, {self.mark(self.match.mover)}"

    def result(self) -> str:
        best, totals = winner(self.players, self.match.returns), self._totals()
        if len(self.players) == 1:
            return f"Result: a return of {totals}."
        words = "a draw." if not best else "you win!" if best.name == YOU else f"{best.name} wins."
        return f"Result: {words}" + ("" if self.game.traits.duel else f" Returns: {totals}.")

    def score(self) -> str:
        wins = [f"{player.name} {self.wins(seat)}" for seat, player in enumerate(self.players)]
        return f"Score: {', '.join(wins)}, draws {self.wins(None)}"

    def commands(self) -> dict[str, str]:
        """The keys that would do something now, with a word or two for each."""
        idle = "-+" * (self.opponent is None or len(self.opponent.levels) == 1)
        idle += "s" * (len(self.players) == 1)
        idle += "h" * self.watching + "hv" * self.match.over
        idle += "b" * (not self.review or self.review.mistake is None)
        return {key: command.words for key, command in COMMANDS.items() if key not in idle}

    # What takes time.

    def prepare(self) -> str | None:
        """Load the agents. Gives a warning, if one of them will be slow."""
        agents = [it.opponent.agent(seat) for seat, it in enumerate(self.players) if it.opponent]
        slow = [agent for agent in agents if isinstance(agent, PerfectAgent)]
        return slow[0].warning(opening_moves=len(self._opening)) if slow else None

    def think(self) -> Opinion:
        """The move of the agent whose turn it is."""
        assert self.mover.opponent
        early = len(self.match.moves) < VARIED_MOVES
        return self.mover.opponent.choose(self._turn(), vary=self.games > 1 and early)

    def advise(self) -> Opinion:
        """What the adviser makes of a person's turn, or an agent of its own."""
        return self.think() if self.agents_turn else self.adviser.advise(self._turn())

    def reviewer(self) -> Callable[[], Review] | None:
        """What works out the review of the game that has ended, if a solver knows the game."""
        if self.match.over and isinstance(self.game, InARow):
            return partial(review, self.game, self.match.actions)
        return None

    # What people and agents do.

    def play(self, action: int) -> None:
        """A person's move. An illegal one raises `IllegalMoveError`, and costs no turn."""
        if self.agents_turn:
            raise IllegalMoveError(f"It is {self.prompt()}.")
        self._play(action)

    def move(self, opinion: Opinion) -> None:
        """An agent's move."""
        if self.game.traits.duel and opinion.action in opinion.values:  # else it may tell secrets
            self.outlook = self.match.mover, opinion.values[opinion.action]
        self._play(opinion.action)

    def hint(self) -> None:
        self._hinting = not self.agents_turn and self._has_adviser()

    def toggle_values(self) -> None:
        self.shows_values = not self.shows_values and (self.watching or self._has_adviser())

    def undo(self) -> None:
        """Back to before a person's last move, or by one move if agents play alone."""
        if own := range(len(self.match.moves)) if self.watching else self._peoples_moves():
            self._rewind(own[-1], f"Took back move {own[-1] + 1}.")
        else:
            self._news = "There is no move to take back."

    def retry(self) -> None:
        """Back to before the mistake that the review found."""
        if self.review and self.review.mistake is not None:
            self._rewind(self.review.mistake, self.review.words)

    def rematch(self, *, swap: bool = False) -> None:
        """A new game. One that hasn't ended doesn't count."""
        self._winners, self.players = self._winners_so_far(), moved_on(self.players, swap)
        self._begin(self.match.env)

    def change_level(self, step: int) -> None:
        if self.opponent:
            self.opponent.level = min(max(self.opponent.level + step, 1), len(self.opponent.levels))
            self._news = f"{self.opponent.describe_level()}."

    def obey(self, key: str) -> bool:
        """Do what a key of `COMMANDS` stands for. False if it isn't one."""
        if key in COMMANDS:
            COMMANDS[key].do(self)
        return key in COMMANDS

    def _peoples_moves(self) -> list[int]:
        """For each, the number of moves before it."""
        moves = enumerate(self.match.moves)
        return [count for count, move in moves if not self.players[move.seat].opponent]

    def _winners_so_far(self) -> list[Player | None]:
        return self._winners + [winner(self.players, self.match.returns)] * self.match.over

    def _has_adviser(self) -> bool:
        if self.adviser.name == "random":
            self._news = "Hints and values need a run of this game, and there is none."
        return self.adviser.name != "random"

    def _begin(self, env: Env) -> None:
        # Another deal might not allow the opening.
        deal = 0 if self._opening else self.games
        self.match = Match(env, episode_keys(self._seed, np.array([deal])), self._opening)
        self.games += 1
        self.outlook = None
        self._start_news()
        self._moved_on()

    def _rewind(self, count: int, news: str) -> None:
        self.match.rewind(count)
        self.outlook = None
        self._start_news()
        self._moved_on(news)

    def _moved_on(self, news: str = "") -> None:
        self.advice = self.review = None
        self._news, self._hinting = news, False

    def _play(self, action: int) -> None:
        if self.watching or not self.agents_turn:
            self._start_news()
        seen, returns = self._before_news
        self.match.play(action)
        told = [
            f"{self.mark(move.seat)} plays {self._spoken(*move)}."
            for move in self.match.seen[seen:]
            if self.players[move.seat].opponent
        ]
        if (self.match.returns != returns).any() and not self.match.over:
            told.append(f"{'Returns' if len(returns) > 1 else 'Return'} so far: {self._totals()}.")
        self._moved_on(" ".join(told))

    def _start_news(self) -> None:
        """News goes back to a person's last move, since agents may make several after it."""
        self._before_news = len(self.match.seen), self.match.returns.copy()

    def _totals(self) -> str:
        return ", ".join(f"{total:g}" for total in self.match.returns)

    def _spoken(self, seat: int, action: int) -> str:
        return f"{unit(self.game)} {move_label(self.game, seat, action)}"

    def _turn(self) -> Turns:
        env, seat = self.match.env, self.match.mover
        keys = fold(env.keys(), self.games * len(self.players) + seat)
        return Turns(seat=seat, states=env.states(seat).copy(), masks=env.masks(seat), keys=keys)


class Command(NamedTuple):
    words: str
    do: Callable[[Sitting], None]


COMMANDS = {
    "u": Command("undo", Sitting.undo),
    "h": Command("hint", Sitting.hint),
    "v": Command("values", Sitting.toggle_values),
    "r": Command("rematch", Sitting.rematch),
    "s": Command("swap seats", partial(Sitting.rematch, swap=True)),
    "-": Command("easier", partial(Sitting.change_level, step=-1)),
    "+": Command("harder", partial(Sitting.change_level, step=1)),
    "b": Command("back to the mistake", Sitting.retry),
}
