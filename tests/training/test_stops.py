import json
import math

import pytest

from sparring.agents import MultiAgentManager, RandomAgent
from sparring.games import make
from sparring.games.errors import InputError
from sparring.training import (
    StopAfterNEpisodes,
    StopAfterNSeconds,
    StopAfterNSteps,
    StopAtTarget,
    StopOnPlateau,
    StopWhenAll,
    StopWhenAny,
    run,
)
from sparring.training.context import Context, Counters


def at(metrics=None, **counters):
    return Context(manager=None, env=None, counters=Counters(**counters), metrics=metrics or {})


def stops_at(stop, curve, start=0):
    """The step at which `stop` is reached, where the metric is `curve[step]`."""
    reached = (
        step
        for step in range(start, len(curve))
        if stop.reached(at({"m": curve[step]}, steps=step))
    )
    return next(reached, None)


def play(stop, batch=8):
    env = make("tictactoe", batch=batch)
    return run(MultiAgentManager([RandomAgent(env)] * 2), env, stop)


@pytest.mark.parametrize(
    ("stop", "curve", "step"),
    [
        (StopAtTarget("m", 3), [1, math.nan, 3, 4], 2),
        (StopAtTarget("m", 3), [1, 2], None),
        (StopAtTarget("m", 0, lower_is_better=True), [2, 1, -1], 2),
        (StopOnPlateau("m", 2), [1, 0, 2, 2, 1, 9], 4),
        (StopOnPlateau("m", 2), [math.nan, -3, -2, -1], None),
        (StopOnPlateau("m", 2, lower_is_better=True), [3, 2, 1, 2, 3], 4),
        (StopOnPlateau("m", 2, margin=1), [0, 0.5, 1], 2),
        (StopOnPlateau("m", 2, margin=1), [0, 0.6, 1.2, 1.8], None),
        (StopWhenAll(StopAtTarget("m", 1), StopAfterNSteps(2)), [1, 1, 0, 1], 3),
    ],
)
def test_metric_stops(stop, curve, step):
    assert stops_at(stop, curve) == step


def test_progress_is_the_furthest_of_any_and_the_least_of_all():
    limits = StopAfterNSteps(100), StopAfterNEpisodes(10), StopAfterNSeconds(8)
    context = at(steps=50, episodes=1, seconds=2)
    assert StopWhenAny(*limits).progress(context) == 0.5
    assert StopWhenAll(*limits).progress(context) == 0.1


@pytest.mark.parametrize(("saving", "last_second"), [(0, 99), (2, 97), (50, 95)])
def test_a_time_limit_leaves_room_for_the_ending(saving, last_second):
    def with_ending(seconds):
        context = at(seconds=seconds)
        context.ending.update(evaluation=1, saving=saving)
        return context

    stop = StopAfterNSeconds(100)
    assert not stop.reached(with_ending(last_second - 0.1))
    assert stop.progress(with_ending(last_second)) == 1
    for seconds, is_over in (100, True), (101, False):
        resumed = StopAfterNSeconds(seconds)
        resumed.set_state(stop.get_state())
        assert resumed.reached(at(seconds=last_second)) is is_over


@pytest.mark.parametrize("batch", [1, 64])
def test_episode_limits_stay_exact_among_several(batch):
    few, many = StopAfterNEpisodes(5), StopAfterNEpisodes(9)
    assert play(StopWhenAny(StopAfterNSteps(10**6), many, few), batch).started == 5
    assert play(StopWhenAll(few, StopWhenAny(many)), batch).started == 9
    assert play(StopWhenAll(few, StopAfterNSteps(200)), batch).steps >= 200


@pytest.mark.parametrize("kind", [StopAtTarget, StopOnPlateau])
def test_a_metric_that_nothing_reports_is_an_error(kind):
    assert not kind("los", 1).reached(at({"loss": 5}, steps=9, seconds=29))
    with pytest.raises(InputError, match="Did you mean 'loss'"):
        kind("los", 1).reached(at({"loss": 5}, seconds=31))
    with pytest.raises(InputError, match="Nothing has reported 'los'"):
        play(kind("los", 1, grace_seconds=0))


def test_a_plateau_resumes_even_among_other_limits():
    curve = [1, 5, 2, 3, 4, 4, 4, 4]
    before = StopWhenAny(StopAfterNSteps(3), StopOnPlateau("m", 4))
    assert stops_at(before, curve) == 3
    after = StopWhenAny(StopOnPlateau("m", 9, lower_is_better=True), StopOnPlateau("m", 4))
    after.set_state(json.loads(json.dumps(before.get_state())))
    assert stops_at(after, curve, start=3) == 5


@pytest.mark.parametrize(
    "build",
    [
        StopWhenAny,
        lambda: StopWhenAll(100),
        lambda: StopAtTarget("m", math.nan),
        lambda: StopOnPlateau("m", 0),
    ],
)
def test_bad_conditions_are_refused(build):
    with pytest.raises(InputError):
        build()
