import copy
import json

import numpy as np
import pytest
from graph_game import DUEL, END, GraphGame
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator

from sparring.agents import DQNAgent, MultiAgentManager, RandomAgent, load
from sparring.games import make
from sparring.games.errors import InputError
from sparring.games.positions_sets import ready_positions
from sparring.training import DoEveryNSteps, StopAfterNEpisodes, StopAfterNSteps, run
from sparring.training.config.tree import LogSettings
from sparring.training.curves import AXES, each_point, read_points
from sparring.training.grading import grade
from sparring.training.hooks.logs import log_hooks
from sparring.training.stops import StopAtTarget, StopOnPlateau

QUICK = {"every": 100, "evaluate_every": 400, "episodes": 4, "grade": False}
CLOCKED = {"seconds", "time", "steps_per_second"}
FIRST_SEAT_WINS = GraphGame(
    {"a": (0, ("b",), ("b",)), "b": (1, (END, 1, -1))}, longest_game=2, **DUEL
)


def learners(env):
    small = {"warm_up": 32, "batch_size": 64, "buffer_size": 2000, "network": {"hidden": [8]}}
    return [DQNAgent(env, seed=seat, **small) for seat in env.seats]


def train(folder, *hooks, game="tictactoe", stop=None, agents=learners, resume=None, **settings):
    env = make(game, batch=16)
    manager = MultiAgentManager(agents(env))
    logs = log_hooks(folder, LogSettings(**QUICK | settings), seed=1, settings_text="seed = 1")
    run(manager, env, stop or StopAfterNSteps(1000), *logs, *hooks, resume=resume)
    return manager


def randoms(env):
    return [RandomAgent(env) for _ in env.seats]


def lines(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def unclocked(folder):
    return [{k: v for k, v in line.items() if k not in CLOCKED} for line in lines(folder)]


def assert_tensorboard_agrees(folder):
    reader = event_accumulator.EventAccumulator(str(folder), purge_orphaned_data=False).Reload()
    found = {
        tag: [(event.step, event.value) for event in reader.Scalars(tag)]
        for tag in reader.Tags()["scalars"]
    }
    points = lines(folder)
    assert found == {
        tag: [(point["step"], np.float32(point[tag])) for point in points if tag in point]
        for tag in set().union(*points) - {*AXES}
    }
    (settings,) = reader.Tensors("settings")
    assert b"seed = 1" in settings.tensor_proto.string_val[0]


def test_a_short_run_has_every_tag(tmp_path):
    seen = {}
    spy = DoEveryNSteps(1, lambda context, _: seen.update(context.metrics))
    manager = train(tmp_path, spy, every=None, evaluate_every=None, grade=True)
    by_seat = "loss", "value", "epsilon", "return", "score/random", "score/heuristic"
    tags = {f"seat_{seat}/{name}" for seat in (0, 1) for name in by_seat}
    tags |= {"episode_length", "steps_per_second", "variety"}
    tags |= {"accuracy", "score/random", "score/heuristic"}
    last = lines(tmp_path)[-1]
    assert set(last) - {*AXES} == set(seen) == tags
    assert last["accuracy"] == grade(manager, ready_positions(manager.game)).accuracy
    assert_tensorboard_agrees(tmp_path)


def test_figures_of_a_known_game(tmp_path):
    train(tmp_path, game=FIRST_SEAT_WINS, agents=randoms, stop=StopAfterNEpisodes(40))
    assert unclocked(tmp_path)[-1] == {
        "step": 80,
        "episodes": 40,
        "episode_length": 2,
        "variety": 2 / 40,
        "seat_0/return": 1,
        "seat_1/return": -1,
        "score/random": 0.5,
        "seat_0/score/random": 1,
        "seat_1/score/random": 0,
    }


def test_only_seats_that_learn_are_evaluated(tmp_path):
    train(tmp_path, game=FIRST_SEAT_WINS, agents=lambda env: [learners(env)[0], RandomAgent(env)])
    last = lines(tmp_path)[-1]
    assert last["score/random"] == 1
    assert [tag for tag in last if tag.startswith("seat_1")] == ["seat_1/return"]


def test_evaluation_ends_even_if_the_agent_never_would(tmp_path):
    endless = GraphGame({"a": (0, ("a", -1))}, players=1)
    train(tmp_path, game=endless, agents=randoms, stop=StopAfterNSteps(1))
    assert lines(tmp_path)[-1]["greedy_return"] == -1000


def test_a_short_horizon_leaves_room_to_evaluate(tmp_path):
    env = make("connect4", batch=4, horizon=3)
    hooks = log_hooks(tmp_path, LogSettings(**QUICK))
    run(MultiAgentManager(randoms(env)), env, StopAfterNSteps(1), *hooks)
    assert lines(tmp_path)[-1]["score/heuristic"] == 0.5


def test_points_do_not_drift(tmp_path):
    train(tmp_path, agents=randoms)
    points = lines(tmp_path)
    assert [point["step"] for point in points] == [-(-n // 16) * 16 for n in range(0, 1001, 100)]
    assert [point["step"] for point in points if "score/random" in point] == [0, 400, 800, 1008]


USUAL_CADENCE = {"every": None, "evaluate_every": None}


@pytest.mark.parametrize(
    ("checkpoint", "cadence"),
    [
        (400, {}),
        (530, USUAL_CADENCE),
        *(pytest.param(at, {}, marks=pytest.mark.slow) for at in (1, 530, 1000)),
        *(pytest.param(at, USUAL_CADENCE, marks=pytest.mark.slow) for at in (1, 400, 1000)),
    ],
)
def test_a_resume_from_an_older_checkpoint_leaves_the_same_curves(tmp_path, checkpoint, cadence):
    states = []

    def keep(context, count):
        if count == checkpoint:
            context.request_state(lambda state: states.append(copy.deepcopy(state)))

    hook = DoEveryNSteps(checkpoint, keep)
    train(tmp_path, hook, **cadence)
    whole = unclocked(tmp_path)
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"step": 10')  # as a crash may leave it
    train(tmp_path, hook, resume=states[0], **cadence)
    assert unclocked(tmp_path) == whole
    assert_tensorboard_agrees(tmp_path)


def test_a_run_with_more_curves_than_a_plot_takes_still_ends_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("sparring.training.curves.LARGEST_FILE", 100)
    states = []
    keep = DoEveryNSteps(
        400, lambda context, _: context.request_state(lambda it: states.append(copy.deepcopy(it)))
    )
    train(tmp_path, keep, agents=randoms)
    whole = unclocked(tmp_path)
    with pytest.raises(InputError, match="pass the limit"):
        read_points(tmp_path)
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write("\0\0\0\n")  # as a power cut may leave it
    train(tmp_path, agents=randoms, resume=states[0])
    assert unclocked(tmp_path) == whole


def test_a_resume_minds_only_damage_among_the_points_that_it_keeps(tmp_path):
    first, second = (json.dumps(dict.fromkeys(AXES, step)) for step in (10, 20))
    (tmp_path / "metrics.jsonl").write_text(f"{first}\n\0\0\n{second}\n\0\0\n")
    assert [point["step"] for point in each_point(tmp_path, 15)] == [10]
    with pytest.raises(InputError, match="line 2"):
        list(each_point(tmp_path, 20))


@pytest.mark.slow
@pytest.mark.parametrize("module", [event_accumulator, plugin_event_accumulator])
def test_a_tensorboard_that_is_open_during_a_resume_shows_each_point_once(tmp_path, module):
    states = []
    keep = DoEveryNSteps(
        400, lambda context, _: context.request_state(lambda it: states.append(copy.deepcopy(it)))
    )
    train(tmp_path, keep)
    reader = module.EventAccumulator(str(tmp_path)).Reload()
    train(tmp_path, resume=states[0], stop=StopAfterNSteps(1200))
    reader.Reload()
    events = reader.Scalars if module is event_accumulator else reader.Tensors
    assert [event.step for event in events("variety")] == [
        point["step"] for point in lines(tmp_path) if "variety" in point
    ]


def test_evaluations_start_close_together_and_spread_out(tmp_path):
    stop = StopAfterNSteps(4000)
    train(
        tmp_path, game=FIRST_SEAT_WINS, agents=randoms, stop=stop, evaluate_every=None, episodes=32
    )
    # Each takes 64 moves, so the gaps double from 128 until they are 28 times 64.
    steps = [point["step"] for point in lines(tmp_path) if "score/random" in point]
    assert steps == [0, 128, 256, 512, 1024, 2048, 3840, 4000]


def test_logging_never_changes_the_weights(tmp_path):
    on, off = train(tmp_path / "on"), train(tmp_path / "off", enabled=False)
    np.testing.assert_equal(on.get_state(), off.get_state())
    assert not (tmp_path / "off").exists()


def test_parts_can_be_switched_off(tmp_path):
    train(tmp_path, agents=randoms, tensorboard=False, evaluate=False)
    assert [path.name for path in tmp_path.iterdir()] == ["metrics.jsonl"]
    assert "score" not in (tmp_path / "metrics.jsonl").read_text()


def test_a_stop_condition_follows_the_logs(tmp_path):
    stop = StopAtTarget("episode_length", 2)
    train(tmp_path, game=FIRST_SEAT_WINS, agents=randoms, stop=stop)
    assert lines(tmp_path)[-1]["step"] == 112


def test_a_plateau_waits_for_the_next_evaluation(tmp_path):
    stop = StopOnPlateau("score/heuristic", patience=50)
    train(tmp_path, agents=lambda env: [load("heuristic", game=env)] * 2, stop=stop)
    assert lines(tmp_path)[-1]["step"] == 400


def test_stored_opponents_cannot_name_code():
    assert LogSettings().updated({"opponents": ["minimax:2"]}).opponents == ("minimax:2",)
    with pytest.raises(InputError, match="module:factory"):
        LogSettings().updated({"opponents": ["mine:agent"]})
