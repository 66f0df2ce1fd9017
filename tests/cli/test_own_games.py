import json
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest
from outside_games import Corridor, Dials, Market
from run_helpers import curves, weights

from sparring.agents import DQNAgent, MultiAgentManager, load, save
from sparring.cli.main import main
from sparring.games import InputError, make
from sparring.training import (
    Experiment,
    Hook,
    StopAfterNEpisodes,
    StopAfterNSteps,
    evaluate,
    run,
)
from sparring.training.config import resolve

QUICK = "--threads 1 --set batch=8 --set log.episodes=2 --set log.tensorboard=false"
QUICK += " --set horizon=20"
CORRIDOR = "outside_games:Corridor"


@pytest.fixture
def sparring(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sparring.cli.train_report.EPISODES_A_SEAT", 4)

    def call(command):
        return main(shlex.split(command)), *capsys.readouterr()

    return call


def untrained(game, folder, **options):
    env = make(game, **options)
    agents = [DQNAgent(env, seed=seat, seat=seat) for seat in env.seats]
    save(MultiAgentManager(agents), folder)
    return agents


def test_a_run_on_a_users_module_has_it_named_again(sparring):
    code, out, _ = sparring(
        f"train {CORRIDOR} --set game.length=3 --steps 100 --set agent.warm_up=8 {QUICK} --out run"
    )
    assert code == 0
    assert f"evaluate ./run --game {CORRIDOR}" in out
    for command in "evaluate run", "train --resume run --steps 200":
        code, _, err = sparring(command)
        assert code == 2
        assert CORRIDOR in err
        assert "never causes an import" in err
    code, out, _ = sparring(f"evaluate run --game {CORRIDOR} --episodes 2 --set horizon=9 --json")
    assert json.loads(out)["options"] == {"length": 3}
    assert sparring(f"evaluate run --game {CORRIDOR} --set game.length=5")[0] == 2
    assert sparring(f"train {CORRIDOR} --resume run --steps 200")[0] == 0


def test_an_id_that_names_a_module_counts_as_the_users_own(tmp_path):
    untrained("gymnasium:outside_games:Corridor-v0", tmp_path)
    with pytest.raises(InputError, match="never causes an import"):
        evaluate(tmp_path)
    assert evaluate(tmp_path, game="gymnasium:outside_games:Corridor-v0", episodes=1).matches


@pytest.mark.slow
@pytest.mark.parametrize("game", [CORRIDOR, "outside_games:native"])
def test_loading_imports_nothing(game, tmp_path):
    agent, *_ = untrained(game, tmp_path)
    size, moves = agent.game.observation_shape()[0], agent.game.noop()
    script = (
        f"import sys; from sparring.agents import load; agent = load({str(tmp_path)!r}, seat=0); "
        f"seen = dict(observation=[1] * {size}, action_mask=[0] * {moves - 1} + [1]); "
        "print(agent.compute_action(seen), {'outside_games', 'gymnasium'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 set()\n"


def test_a_loaded_agent_answers_raw_observations_for_each_seat(tmp_path):
    agents, (seen, _) = untrained(Market, tmp_path), Market().reset()
    for seat, observation in enumerate(seen.values()):
        action = agents[seat].compute_action(observation)
        assert load(tmp_path, seat=seat).compute_action(observation) == action
        assert load(tmp_path).compute_actions([observation] * 2).tolist() == [action] * 2
    buyer = load(tmp_path, seat=1)
    stacked = {"purse": np.ones((2, 2)), "round": [0, 1], "action_mask": np.eye(5)[[2, 4]]}
    assert buyer.compute_actions(stacked).tolist() == [2, 4]
    with pytest.raises(InputError, match=r"\['round'\] is outside its space: 4, not"):
        buyer.compute_action(seen["buyer"] | {"round": 4})


def test_an_agent_answers_with_the_games_own_action(tmp_path):
    (walker,), (dialler,) = untrained(Corridor, tmp_path / "a"), untrained(Dials, tmp_path / "b")
    assert walker.compute_action({"observation": [2], "action_mask": [1, 0, 0]}) == -1
    with pytest.raises(InputError, match="needs its 'action_mask'"):
        walker.compute_action([2])
    chosen = dialler.compute_action({"observation": 0, "action_mask": ([0, 1], [0, 1, 0])})
    assert chosen.tolist() == [1, 6]


def test_seats_with_their_own_networks_must_be_told_apart(tmp_path):
    agents = untrained("pettingzoo:classic/rps-v2", tmp_path)
    with pytest.raises(InputError, match="say whose observation"):
        load(tmp_path).compute_action(3)
    assert load(tmp_path).compute_action(3, seat=1) == agents[1].compute_action(np.array(3))


def test_a_run_on_pettingzoos_board_meets_the_solver(sparring):
    game = "pettingzoo:classic/tictactoe-v3"
    untrained(game, "run")
    grades = [sparring(f"grade run {named} --json")[1] for named in ("", "--game tictactoe")]
    assert json.loads(grades[0])["accuracy"] == json.loads(grades[1])["accuracy"]
    against = "--against perfect --against mcts:5 --against heuristic --episodes 6 --json"
    theirs, ours = (
        json.loads(sparring(f"evaluate run {named} {against}")[1])
        for named in ("", "--game tictactoe")
    )
    assert (theirs["game"], ours["game"]) == (game, "tictactoe")
    assert theirs["matches"] == ours["matches"]
    assert theirs["matches"][0]["wins"] == 0


def test_a_resumed_run_equals_one_that_never_stopped(tmp_path, caplog):
    class Interrupt(Hook):
        at = None

        def post_episode(self, context, episode):
            if episode.index == self.at:
                signal.raise_signal(signal.SIGINT)

    settings = ["batch=8", "log.episodes=2", "log.tensorboard=false", "agent.warm_up=50"]
    config = resolve(
        "gymnasium:FrozenLake-v1", overrides=settings, options={"steps": 500, "threads": 1}
    )
    Experiment(config, tmp_path / "whole").run(Interrupt())
    interrupt = Interrupt()
    interrupt.at = 20
    with pytest.raises(KeyboardInterrupt):
        Experiment(config, tmp_path / "parts").run(interrupt)
    Experiment.resume(tmp_path / "parts").run(Interrupt())
    assert weights(tmp_path / "parts") == weights(tmp_path / "whole")
    assert curves(tmp_path / "parts") == curves(tmp_path / "whole")
    assert "can't save its state" in caplog.text


def test_episodes_that_cannot_be_replayed_start_again_and_are_counted_once(caplog):
    class Watch(Hook):
        def __init__(self):
            self.episodes = []

        def post_episode(self, context, episode):
            self.episodes.append(episode)

        def post_experiment(self, context):
            context.request_state(states.append)

    states, watch = [], Watch()
    env = make(Corridor, length=9, fault="global chance", batch=16, horizon=12)
    manager = MultiAgentManager([load("random", game=env)])
    run(manager, env, StopAfterNSteps(32), watch)
    counters = run(manager, env.like(), StopAfterNEpisodes(16), watch, resume=states[0])
    assert "restart from the first move" in caplog.text
    assert len({episode.index for episode in watch.episodes}) == len(watch.episodes)
    assert len(watch.episodes) == counters.episodes == counters.started
    assert all(episode.returns[0] == -len(episode.actions) for episode in watch.episodes)


def test_a_factory_may_return_native_rules_or_an_environment(sparring):
    game = "outside_games:native"
    assert sparring(f"train {game} --set game.prize=0 --steps 50 {QUICK} --out run")[0] == 0
    assert sparring(f"tournament run random --game {game} --episodes 4")[0] == 0
    assert sparring(f"evaluate run --game {game} --set game.prize=1")[0] == 2
    assert json.loads(sparring(f"config {game} --json")[1])["game"] == {"name": game}
    env = make("outside_games:native_env", batch=3)
    assert (env.batch, env.horizon) == (3, 1)


def test_benchmark_counts_the_moves_of_every_seat(sparring):
    _, out, _ = sparring("benchmark outside_games:Market --batch 3 --seconds 1e-9 --json")
    assert json.loads(out)["steps"] == 6


def test_transitions_of_seats_with_different_spaces_are_padded(tmp_path):
    evaluate("random", game=make(Market), episodes=2, transitions=tmp_path / "moves.npz")
    moves = np.load(tmp_path / "moves.npz")
    assert moves["state"].shape == (12, 9)
    assert moves["mask"][:2].astype(int).tolist() == [[1, 1, 0, 0, 0], [0, 1, 1, 1, 0]]


def test_check_names_a_fault_and_fails(sparring):
    assert sparring(f"check {CORRIDOR} --episodes 2")[0] == 0
    code, out, _ = sparring(f"check {CORRIDOR} --episodes 2 --set game.fault=empty --json")
    assert code == 1
    assert [fault["part"] for fault in json.loads(out)["faults"]] == ["masks"]


@pytest.mark.slow
def test_workers_do_not_change_matches(sparring):
    assert sparring(f"train {CORRIDOR} --steps 1500 {QUICK} --out run")[0] == 0
    command = f"evaluate run --game {CORRIDOR} --episodes 9 --set horizon=9 --json --workers"
    one, two = (json.loads(sparring(f"{command} {workers}")[1]) for workers in (1, 2))
    assert one == two


@pytest.mark.slow
@pytest.mark.parametrize(
    "game",
    [
        "leduc_holdem-v4",
        "rps-v2",
        "go-v6 --set game.board_size=5",
        "chess-v6",
    ],
)
def test_the_classics_train_resume_and_evaluate(sparring, game):
    assert sparring(f"train pettingzoo:classic/{game} --steps 200 {QUICK} --out run")[0] == 0
    _, out, _ = sparring("train --resume run --steps 400 --json")
    assert json.loads(out)["steps"] >= 400
    _, out, _ = sparring("evaluate run --episodes 2 --set horizon=20 --json")
    assert json.loads(out)["matches"][0]["episodes"] == 2
