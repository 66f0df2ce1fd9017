"""One game between a person and an agent, as lines of text."""

import sys

import numpy as np
from rich.text import Text

from ..agents.agent import Agent
from ..agents.perfect import PerfectAgent
from ..games.arrays import Bools
from ..games.errors import InputError
from ..games.in_a_row import InARow
from ..games.notation import format_moves, parse_moves
from .board import draw_board, seat_mark
from .output import notes, results

QUIT = ("q", "quit", "exit")


def play_game(agent: Agent, *, name: str, seat: int, opening: str) -> None:
    """Play on from `opening`, with the person in `seat`, to the end or until they leave."""
    game = agent.game
    if not isinstance(game, InARow):
        raise InputError(f"{game.name} has no board that the terminal can draw.")
    actions = _opening_actions(game, opening)
    if isinstance(agent, PerfectAgent) and (warning := agent.warning(opening_moves=len(actions))):
        notes.print(warning, soft_wrap=True)
    _say("You are ", seat_mark(seat), f", and {name} is ", seat_mark(1 - seat), ".")
    while True:
        states = game.position(actions)[None]
        mask, persons_turn = game.legal(states)[0], game.mover(states)[0] == seat
        over = mask[game.noop()]
        if over or persons_turn or actions:
            board = draw_board(game, states[0], before=game.position(actions[:-1]))
            _say("\n", board, "\n")
        if over:
            _say(f"Result: {_result(game, actions, seat, name)}")
            break
        if not persons_turn:
            actions.append(agent.compute_action(game.observe(states)[0]))
            _say(seat_mark(1 - seat), f" plays {game.unit} {actions[-1] + 1}.")
        elif (action := _ask(game, mask, seat)) is not None:
            actions.append(action)
        else:
            break
    if actions:
        _say(f"Moves: {format_moves(game, actions)}")


def _opening_actions(game: InARow, opening: str) -> list[int]:
    try:
        actions = parse_moves(game, opening)
        game.position(actions)
    except InputError as error:
        raise InputError(f"--moves: {error}") from None
    return actions


def _ask(game: InARow, mask: Bools, seat: int) -> int | None:
    """The person's legal move, or None if they leave."""
    numbers = {str(action + 1): action for action in range(game.noop())}
    while True:
        _say("Your move, ", seat_mark(seat), f" ({game.unit} 1-{game.noop()}, q quits): ", end="")
        line = sys.stdin.readline()
        typed = line.strip().lower()
        action = numbers.get(typed)
        if not (line and sys.stdin.isatty() and sys.stdout.isatty()):
            _say("" if action is None else typed)  # in place of the terminal's echo
        if not line or typed in QUIT:
            return None
        if action is None:
            _say(f"Type a {game.unit} number from 1 to {game.noop()}.")
        elif not mask[action]:
            _say(f"{game.unit.capitalize()} {typed} is {'full' if game.gravity else 'taken'}.")
        else:
            return action


def _result(game: InARow, actions: list[int], seat: int, name: str) -> str:
    _, rewards, _ = game.play(game.position(actions[:-1])[None], np.array(actions[-1:]))
    return {1: "you win!", 0: "a draw.", -1: f"{name} wins."}[int(rewards[0, seat])]


def _say(*parts: str | Text, end: str = "\n") -> None:
    results.print(Text.assemble(*parts), end=end, soft_wrap=True)
