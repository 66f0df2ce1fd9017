"""Plays a game at random, and names each way in which it breaks the contract."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple

import numpy as np

from . import contract_rules, contract_traits
from .contract_episodes import Episode, difference, play, replay
from .env import Env
from .errors import ContractError, InputError, whole_number
from .game import Game, Rules, Symmetry
from .keys import episode_keys, fold
from .random_play import random_actions
from .registry import AnyGame, make, make_game

UNPAID = (
    "No random game paid a reward, so a learner may have nothing to go by. "
    "An AEC game pays through `rewards`, after each step."
)


class Fault(NamedTuple):
    part: str  # masks, moves, observations, rewards, seeds, traits, symmetries or abilities
    message: str
    episode: int
    actions: list[int]  # the episode's real moves, up to the fault if that is known


@dataclass
class Findings:
    """The first fault of each kind."""

    game: Game
    episodes: int = 0
    steps: int = 0
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what isn't a fault, or couldn't be tested


def check(game: AnyGame, *, episodes: int = 300, seconds: float = 10, seed: int = 0) -> Findings:
    """Stops after `episodes`, or once one ends after `seconds`."""
    episodes, seed = whole_number("episodes", episodes, 1), whole_number("seed", seed, 0)
    if not (isinstance(seconds, Real) and float(seconds) > 0):
        raise InputError(f"seconds must be above 0, not {seconds!r:.60}.")
    checker, deadline = _Checker(make_game(game)), np.inf
    while checker.findings.episodes < episodes and time.perf_counter() < deadline:
        checker.examine(Episode(episode_keys(seed, np.array([checker.findings.episodes]))))
        deadline = min(deadline, time.perf_counter() + seconds)  # the first may compile kernels
    if not (checker.paid or checker.findings.faults):
        checker.findings.notes.append(UNPAID)
    return checker.findings


class _Checker:
    def __init__(self, game: Game) -> None:
        self.game, self.findings = game, Findings(game)
        self.paid = False
        self._kinds: set[str] = set()
        self._envs: list[Env] = []
        self._tried: set[tuple[int, int]] = set()
        self._memory = contract_traits.Memory()

    def examine(self, episode: Episode) -> None:
        game, self._episode = self.game, episode
        with self._noting("moves"):
            self._envs = self._envs or [make(game), make(game)]
            for fault in play(self._envs[0], episode, self._tried):
                self._note(fault)
        if episode.finished:
            for trait, words in contract_traits.faults(game, episode, self._memory):
                self._note(ContractError("traits", words), kind=trait)
            self._examine_again(episode)
            if isinstance(game, Rules):
                with self._noting("abilities"):
                    for kind, error in contract_rules.faults(game, episode):
                        self._note(error, kind)
            if episode.waited is not None and any(len(step.views) > 1 for step in episode.steps):
                words = f"The mask of {game.seat_names[episode.waited]} is empty. Give it a pass."
                self._note(ContractError("masks", words))
            if episode.cut:
                self._remark(f"Random play was still going at the horizon, {len(episode.steps):,}.")
        self.paid |= any(step.rewards.any() for step in episode.steps)
        self.findings.episodes += 1
        self.findings.steps += len(episode.actions())

    def _examine_again(self, episode: Episode) -> None:
        """Each test plays the same moves once more, and takes the ones before it for granted."""
        env, other = self._envs
        with self._noting("moves"):
            if found := difference(episode, replay(env, episode)):
                raise ContractError(
                    "seeds",
                    f"Seeds don't reproduce: the same seed and moves gave {found}. "
                    "Draw all chance from the seed that reset is given, and reset all the state.",
                )
            if found := difference(episode, replay(other, episode, lambda: _disturb(env))):
                raise ContractError(
                    "seeds",
                    f"Seeds don't reproduce in a second copy of the game, which gave {found}. "
                    "Copies must be alike, and share no state or global random generator.",
                )
            if self.game.traits.chance:
                if self.game.symmetries:
                    self._remark("Symmetries can't be tested in a game with chance.")
            elif found := difference(episode, replay(env, episode, key=fold(episode.key, -1))):
                fault = f"The trait chance is false, but another seed gave {found}."
                self._note(ContractError("traits", fault), kind="chance")
            else:
                for number, symmetry in enumerate(self.game.symmetries):
                    with self._noting("symmetries"):
                        self._examine_symmetry(episode, number, symmetry)

    def _examine_symmetry(self, episode: Episode, number: int, symmetry: Symmetry) -> None:
        env, turned, options = self._envs[0], episode.turned(symmetry), None
        if difference(episode.opening(), turned.opening()):
            try:
                (seat, view), *_ = turned.steps[0].views.items()
                options = {"state": self.game.encode(view.observation[None])[0]}
            except InputError:
                self._remark("A symmetry that changes the first position needs `encode` to test.")
                return
            if not isinstance(self.game, Rules) or self.game.mover(options["state"][None]) != seat:
                raise ContractError("symmetries", f"Symmetry {number} changes the first position.")
        if found := difference(turned, replay(env, turned, options=options)):
            raise ContractError(
                "symmetries", f"Symmetry {number} is false: the turned game gave {found}."
            )

    @contextmanager
    def _noting(self, part: str) -> Iterator[None]:
        try:
            yield
        except ContractError as error:
            self._note(error)
        except Exception as error:
            self._note(ContractError(part, f"The game raises {type(error).__name__}: {error}"))

    def _note(self, error: ContractError, kind: str | None = None) -> None:
        if (kind := kind or error.part) not in self._kinds:
            self._kinds.add(kind)
            findings, actions = self.findings, self._episode.actions()
            findings.faults.append(Fault(error.part, str(error), findings.episodes, actions))

    def _remark(self, note: str) -> None:
        if note not in self.findings.notes:
            self.findings.notes.append(note)


def _disturb(env: Env) -> None:
    with suppress(Exception):  # its own faults are found in its own episodes
        env.reset(env.done)
        env.step(random_actions(env))
