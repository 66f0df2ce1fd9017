"""Self-play on actors, feeding the learners in this process.

The run's batch is dealt out among the actors, which play it in rounds of a few steps. While they
play one round, the learners train on the last. Then the run loop goes through the new round's
tape, so that counters, hooks, providers and stop conditions work as they do without actors.
"""

import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest
from typing import Any, NoReturn

import numpy as np

from ...agents.agent import LearningAgent
from ...agents.manager import MultiAgentManager
from ...agents.scouts import briefing, learners_of, with_scouts
from ...games.arrays import Bools, Ints, Keys, State
from ...games.env import Env
from ...games.errors import InputError
from ...games.game import Outcome
from ..arena import Arena
from ..providers import EpisodeParameters
from .actor import Actor, Order, Report, Tape
from .workers import ATTEMPTS, Crew, WorkerDiedError

LONGEST_ROUND = 16  # steps; the longer it is, the longer a finished game stands idle
PATIENCE = 0.25  # seconds, after which the loop gets an idle step, to see to limits and signals
SMOOTHING = 0.05  # of the share of time spent waiting


@dataclass
class _Post:
    """What the run knows of one actor."""

    games: slice
    starts: dict[int, tuple[int, EpisodeParameters | None]] = field(default_factory=dict)
    guests: dict[str, State] = field(default_factory=dict)  # as it was last told of them
    deaths: int = 0  # since it last finished an episode


class Actors(Arena):
    """`staleness` is the most updates that may pass while the actors play on the same weights."""

    def __init__(self, manager: MultiAgentManager, env: Env, *, crew: Crew, staleness: int) -> None:
        super().__init__(manager, _Elsewhere(env))
        self._crew, self._learners = crew, learners_of(manager)
        count = min(crew.size, env.batch)
        edges = [env.batch * place // count for place in range(count + 1)]
        self._posts = [_Post(slice(*ends)) for ends in pairwise(edges)]
        self._owners = np.repeat(np.arange(count), np.diff(edges))
        self._steps: deque[Tape] = deque()  # that the loop has yet to go through
        self._playing: set[int] = set()
        self._reports: dict[int, Report] = {}
        self._progress = 0.0
        self._began = self._learned = time.perf_counter()

        scouts, steps = with_scouts(manager), self._round_length(staleness)
        crew.hire(Actor(scouts, env.like(batch=1), np.diff(edges).tolist(), steps), count)
        for actor in range(count):
            crew.send(actor)
        while crew.busy:
            self._listen()

    def start(self, games: Ints, keys: Keys, chosen: Sequence[EpisodeParameters]) -> None:
        self.env.done[games] = False
        for game, key, parameters in zip_longest(games.tolist(), keys.tolist(), chosen):
            post = self._posts[self._owners[game]]
            post.starts[game - post.games.start] = key, parameters

    def acting(self) -> Bools:
        if not self._steps:
            if not self._playing:
                self._begin_round()
            self._listen()
            while self._playing and self._listen():
                pass
            self._steps.extend(map(Tape._make, zip(*self._tape(), strict=True)))
        return self._steps[0].acting

    def move(self) -> tuple[Ints, Outcome]:
        step = self._steps.popleft()
        self.env.done |= step.ended
        return step.actions, Outcome(step.rewards, step.terminated, step.ended)

    def learn(self, outcome: Outcome, progress: float) -> None:
        self._progress = progress  # the learning itself waits until the actors are busy again

    def set_state(self, state: State) -> None:
        super().set_state(state | {"env": {"done": state["env"]["done"]}})

    def _round_length(self, staleness: int) -> int:
        game, settings = self.env.game, [agent.settings for agent in self._learners]
        movers = len(game.seats) if game.traits.turn_order == "simultaneous" else 1
        moves = min((it.batch_size / it.replay_ratio for it in settings), default=np.inf)
        return int(np.clip(staleness * moves / (self.env.batch * movers), 1, LONGEST_ROUND))

    def _begin_round(self) -> None:
        """Send out the present weights, and then train on the last round."""
        reports, self._reports, began = self._reports, {}, time.perf_counter()
        news = self._crew.shared(briefing(self._learners))
        for actor, post in enumerate(self._posts):
            if actor not in self._crew.busy and not self.env.done[post.games].all():
                self._crew.send(actor, Order(post.starts, self._changed_guests(post)), news)
                self._playing.add(actor)
                post.starts = {}
        before = [agent.learner.updates for agent in self._learners]
        for place, agent in enumerate(self._learners):
            hauls = [report.hauls[place] for _, report in sorted(reports.items())]
            for rows in filter(None, (haul.rows for haul in hauls)):
                agent.buffer.add(**rows)
            agent.learn(sum(haul.moves for haul in hauls), self._progress)

        made = np.array([agent.learner.updates for agent in self._learners]) - before
        waited = (began - self._learned) / (began - self._began)
        smoothed = self.gauges.get("actors/waiting", waited)
        self._began, self._learned = began, time.perf_counter()
        self.gauges["actors/staleness"] = made.max(initial=0)
        self.gauges["actors/playing"] = len(self._playing)
        self.gauges["actors/waiting"] = smoothed + SMOOTHING * (waited - smoothed)

    def _changed_guests(self, post: _Post) -> dict[str, State]:
        """Such as a league's newest snapshot."""
        changed = {
            name: state
            for name, guest in self.manager.guests.items()
            if not isinstance(guest, LearningAgent)
            and (state := guest.get_state())
            and state is not post.guests.get(name)
        }
        post.guests |= changed
        return changed

    def _listen(self) -> bool:
        """Whether any actor has answered."""
        answers = self._crew.answers(PATIENCE)
        for actor, answer in answers.items():
            self._playing.discard(actor)
            if isinstance(answer, WorkerDiedError):
                self._replace(actor, answer)
            elif answer is not None:
                self._reports[actor] = answer
                self._posts[actor].deaths *= not answer.tape.ended.any()
        return bool(answers)

    def _replace(self, actor: int, death: WorkerDiedError) -> None:
        """The others play on while a new actor gets ready. It starts the lost episodes again."""
        games, deaths = self._posts[actor].games, self._posts[actor].deaths + 1
        if deaths == ATTEMPTS:
            raise death
        logging.getLogger(__name__).warning("%s Another takes over its games.", death)
        self._posts[actor] = _Post(games, deaths=deaths)
        unfinished = games.start + np.flatnonzero(~self.env.done[games])
        self.env.lost = np.union1d(self.env.lost, unfinished)
        self._crew.send(actor)

    def _tape(self) -> Tape:
        """The round for the whole batch, or one idle step while it is still being played."""
        reports = {} if self._playing else self._reports
        steps = max((len(report.tape.ended) for report in reports.values()), default=1)
        game, shape = self.env.game, (steps, self.env.batch, len(self.env.seats))
        whole = Tape(
            acting=np.zeros(shape, bool),
            actions=np.full(shape, [game.noop(seat) for seat in game.seats]),
            rewards=np.zeros(shape, np.float32),
            terminated=np.zeros(shape, bool),
            ended=np.zeros(shape[:2], bool),
        )
        for actor, report in reports.items():
            for name, part in report.tape._asdict().items():
                getattr(whole, name)[: len(part), self._posts[actor].games] = part
        return whole


class _Elsewhere(Env):
    """What hooks are shown in place of the environment. It knows only which games are over."""

    def __init__(self, env: Env) -> None:
        super().__init__(env.game, batch=env.batch, seed=env.seed, horizon=env.horizon)
        self._env = env

    def like(self, *, batch: int | None = None, seed: int | None = None) -> Any:
        return self._env.like(batch=batch, seed=seed)

    def get_state(self) -> State:
        return {"done": self.done}

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "With actors, the positions stay in their processes, so no hook can look at them: "
            "a Hook can't have pre_act or post_act. Train with --workers 1 --platform local."
        )

    turns = rule_masks = states = render = keys = _start = _play = _refuse
