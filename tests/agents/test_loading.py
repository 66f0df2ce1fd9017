import os
import subprocess
import sys

import numpy as np
import pytest
from torch import nn

from sparring.agents import (
    DQNAgent,
    HeuristicAgent,
    MCTSAgent,
    MinimaxAgent,
    MultiAgentManager,
    RandomAgent,
    TabularAgent,
    load,
    save,
)
from sparring.agents.checkpoints import Checkpoint, write_checkpoint
from sparring.agents.run_folders import RunFolder, game_part, newest_run
from sparring.agents.weights import agents_from, weights_of
from sparring.games import InputError, aec_env, make, make_game
from sparring.games.keys import choose
from sparring.training import BatchHook, StopAfterNSteps, run

SMALL = {"warm_up": 20, "batch_size": 16, "buffer_size": 500, "replay_ratio": 1}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def learners(env, **changes):
    return MultiAgentManager([DQNAgent(env, seed=seat, **SMALL, **changes) for seat in env.seats])


def boards(game, moves):
    """Random positions after so many moves."""
    env = make(game, batch=64)
    env.reset()
    for _ in range(moves):
        env.step(choose(env.masks(), env.keys()))
    return env.observe()


def same_weights(agent, other):
    ours, theirs = agent.network.get_state(), other.network.get_state()
    return all(np.array_equal(ours[name], theirs[name]) for name in ours)


def own_module():
    return nn.Sequential(nn.Flatten(), nn.Linear(18, 10))


def test_a_loaded_agent_plays_as_the_saved_one_did_from_each_seat():
    env = make("connect4", batch=16, rows=5, columns=6)
    manager = learners(env, explorer={"start": 1.0, "end": 0.25})
    run(manager, env, StopAfterNSteps(600))
    save(manager, "my run")

    both = load("my run")
    assert both.game.describe() == env.game.describe()
    for seat, saved in enumerate(manager.agents):
        positions, loaded = boards(env.game, 4 + seat), load("my run", seat=seat)
        expected = saved.compute_actions(positions).tolist()
        assert expected != manager.agents[1 - seat].compute_actions(positions).tolist()
        assert loaded.compute_actions(positions).tolist() == expected
        assert both.compute_actions(positions).tolist() == expected
        assert same_weights(loaded, saved)
        assert loaded.explorer.epsilon == pytest.approx(0.25)
        assert not loaded.train


@pytest.mark.parametrize(
    "name", ["checkpoints/mine", "checkpoints/7", "~no one/[a] *?é\n\udcff", "-:$x", "x" * 255]
)
def test_a_folder_may_have_any_name(name, caplog):
    caplog.set_level("ERROR", "sparring")  # pytest's workers can't pass on such a name
    agent = DQNAgent(make("tictactoe"), seed=1)
    save(MultiAgentManager([agent] * 2), name)
    assert same_weights(load(name, seat=0), agent)


def test_a_run_gives_its_best_weights_and_a_checkpoint_its_own():
    agents = [DQNAgent(make("tictactoe"), seed=seed) for seed in (1, 2)]
    best, latest = (weights_of([agent] * 2) for agent in agents)
    path = RunFolder("run").add(
        {"game": game_part(agents[0].game), "weights": latest, "best": best}
    )
    assert same_weights(load("run", seat=0), agents[0])
    assert same_weights(load("run", seat=0, checkpoint="latest"), agents[1])
    assert same_weights(load(path, seat=0), agents[1])
    assert same_weights(load(path.parent, seat=0), agents[0])


def test_weights_that_were_kept_stay_as_they_were_while_training_goes_on():
    env = make("tictactoe", batch=16)
    manager = learners(env)
    kept, before = weights_of(manager.agents), learners(env).agents[0]
    run(manager, env, StopAfterNSteps(300))
    assert same_weights(agents_from(kept, env.game, [0], seed=0)[0], before)
    assert not same_weights(manager.agents[0], before)


def test_built_in_seats_of_pettingzoos_own_game_come_back():
    env = make("pettingzoo:classic/tictactoe-v3")
    save(MultiAgentManager([HeuristicAgent(env), MCTSAgent(env, 5)]), "run")
    assert [type(agent) for agent in load("run").agents] == [HeuristicAgent, MCTSAgent]


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("game/name", ["tictactoe"], "damaged"),
        ("game/options/rows", 10**12, "rows must be at most"),
        ("weights/seats", [], "damaged"),
        ("weights/seats/0", {}, "it has no 'kind'"),
        ("weights/seats/0/settings/network/hidden", [4096] * 16, "a larger network than it holds"),
        ("weights/networks/0/trunk.last.bias", "text", "damaged"),
        ("weights/networks/0/trunk.last.bias", np.array([np.nan]), "holds NaN"),
        ("weights/networks/0/trunk.last.bias", np.zeros(3), "don't fit"),
    ],
)
def test_a_checkpoint_that_makes_no_sense_is_refused_and_hides_no_other(place, value, message):
    parts = inner = Checkpoint(save(learners(make("tictactoe")), "runs/good")).read_all()
    *outer, last = (int(key) if key.isdecimal() else key for key in place.split("/"))
    for key in outer:
        inner = inner[key]
    inner[last] = value
    RunFolder("runs/odd").add(parts)
    RunFolder("runs/nameless").add({"game": {}})
    with pytest.raises(InputError, match=message):
        load("runs/odd")
    assert newest_run(make_game("connect4")) is None


def test_a_shared_network_is_stored_once_and_stays_shared():
    first = DQNAgent(make("tictactoe"))
    checkpoint = save(MultiAgentManager([first, DQNAgent(first.game, share=first)]), "run")
    assert len(Checkpoint(checkpoint).read("weights")["networks"]) == 1
    one, other = load("run").agents
    assert one.network is other.network
    assert same_weights(load("run", seat=1), first)


def test_saving_inside_a_hook_changes_nothing_and_keeps_the_last_two(tmp_path):
    class SaveOften(BatchHook):
        def post_episode(self, context, episodes):
            save(context.manager, "run")

    managers = []
    for hooks in [], [SaveOften()]:
        env = make("tictactoe", batch=16)
        managers.append(learners(env))
        run(managers[-1], env, StopAfterNSteps(300), *hooks)
    assert same_weights(*(manager.agents[0] for manager in managers))
    assert len(list((tmp_path / "run/checkpoints").iterdir())) == 2


def test_saving_never_deletes_the_weights_of_another_manager():
    env = make("tictactoe")
    first, second = (MultiAgentManager([DQNAgent(env, seed=seed)] * 2) for seed in (1, 2))
    kept = save(first, "run")
    for _ in range(4):
        save(second, "run")
    assert same_weights(load(kept, seat=0), first.agents[0])
    assert same_weights(load(kept / "weights.safetensors", seat=0), first.agents[0])
    assert same_weights(load("run", seat=0), second.agents[0])


def test_own_modules_are_given_again_and_never_shared():
    env = make("tictactoe")
    manager = MultiAgentManager([DQNAgent(env, network=own_module()) for _ in env.seats])
    save(manager, "run")
    with pytest.raises(InputError, match="network="):
        load("run")
    with pytest.raises(InputError, match="don't fit"):
        load("run", network=nn.Sequential(nn.Flatten(), nn.Linear(18, 5), nn.Linear(5, 10)))
    assert all(map(same_weights, load("run", network=own_module()).agents, manager.agents))


def test_untrained_seats_come_back_by_name_but_a_users_class_does_not():
    class Mine(RandomAgent):
        pass

    env = make("connect4")
    save(MultiAgentManager([MinimaxAgent(env, 3), Mine(env)]), "run")
    assert load("run", seat=0).depth == 3
    with pytest.raises(InputError, match="Seat 1 was played by your own Mine"):
        load("run", seat=1)


def test_latest_is_the_run_saved_last_or_the_last_of_a_game():
    for moment, (name, game) in enumerate([("b", "connect4"), ("a", "tictactoe")]):
        checkpoint = save(MultiAgentManager([RandomAgent(make(game))] * 2), f"runs/{name}")
        os.utime(checkpoint, (moment, moment))
    assert load("latest").game.name == "tictactoe"
    assert load("latest", game="connect4").game.name == "connect4"
    with pytest.raises(InputError, match=r"no run of connect4 \(rows=5"):
        load("latest", game=make_game("connect4", rows=5))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("random", "RandomAgent"),
        ("Heuristic", "HeuristicAgent"),
        ("minimax:2", "MinimaxAgent"),
        ("mcts:50", "MCTSAgent"),
        ("perfect", "PerfectAgent"),
    ],
)
def test_builtin_names(name, kind):
    agent = load(name, game="tictactoe", seed=7)
    assert (type(agent).__name__, agent.seed) == (kind, 7)


def test_a_factory_in_the_current_folder(tmp_path):
    (tmp_path / "my_players.py").write_text(
        "from sparring.agents import RandomAgent\n"
        "def lucky(game): return RandomAgent(game, seed=13)\n"
        "def nothing(game): pass\n"
    )
    assert load("my_players:lucky", game="connect4").seed == 13
    with pytest.raises(InputError, match="Did you mean 'lucky'"):
        load("my_players:luckey", game="connect4")
    with pytest.raises(InputError, match="must return an Agent"):
        load("my_players:nothing", game="connect4")


@pytest.mark.parametrize("place", ["game", "seat"])
def test_a_checkpoint_never_causes_an_import(tmp_path, place):
    (tmp_path / "named_module.py").write_text("def make(*_): pass")
    names = {"game": "tictactoe", "seat": "random", place: "named_module:make"}
    parts = {
        "game": {"name": names["game"], "options": {}},
        "weights": {"seats": [{"kind": names["seat"], "class": "Mine"}] * 2},
    }
    write_checkpoint(tmp_path / "checkpoint", parts)
    with pytest.raises(InputError, match="your own"):
        load("checkpoint")
    assert "named_module" not in sys.modules


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("randm", {}, "Did you mean 'random'"),
        ("runs/min", {}, "Did you mean 'runs/mine'"),
        ("no/such", {}, "no run folder or checkpoint at no/such"),
        ("", {}, "Unknown agent"),
        ("x" * 5000, {}, "Unknown agent"),
        ("runs", {}, "holds no checkpoint"),
        ("random", {}, "--game"),
        ("random:3", {"game": "connect4"}, "takes no number"),
        ("minimax", {"game": "connect4"}, "minimax:DEPTH"),
        ("mcts:-1", {"game": "connect4"}, "mcts:SIMULATIONS"),
        ("absent:make", {"game": "connect4"}, "no module 'absent'"),
        ("runs/mine", {"game": "connect4"}, "plays tictactoe.*not connect4"),
        ("runs/mine/.lock", {}, "neither a run folder nor a checkpoint"),
        ("runs/mine", {"search": None}, "search must be a whole number"),
        ("runs/mine", {"seat": 2}, "seat must be at most 1"),
        ("runs/mine", {"checkpoint": "last"}, "Did you mean 'latest'"),
        ("runs/mine", {"network": own_module()}, "takes no `network`"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_bad_input(name, options, message):
    save(MultiAgentManager([RandomAgent(make("tictactoe"))] * 2), "runs/mine")
    with pytest.raises(InputError, match=message):
        load(name, **options)


def test_an_untrained_agent_needs_no_torch():
    script = (
        "import sys; from sparring.agents import load; "
        "load('minimax:2', game='connect4'); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_wrong_kind_of_game_is_not_blamed_on_the_checkpoint():
    save(learners(make("tictactoe")), "run")
    with pytest.raises(InputError, match="game takes a name"):
        load("run", game=aec_env("tictactoe"))


def test_a_seat_that_never_learned_is_not_passed_off_as_trained(caplog):
    env = make("tictactoe", batch=16)
    manager = MultiAgentManager([DQNAgent(env, **SMALL), DQNAgent(env, train=False)])
    run(manager, env, StopAfterNSteps(200))
    save(manager, "first")
    save(MultiAgentManager(load("first").agents), "second")
    caplog.clear()
    load("second")
    assert caplog.messages == ["In second, seat 1 is a network that never learned."]


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda env: DQNAgent("tictactoe"), "what `make` returns"),
        (lambda env: DQNAgent(env, settings={}), "settings takes a DQNSettings"),
        (lambda env: DQNAgent(env, share=RandomAgent(env)), "share takes a DQNAgent"),
        (lambda env: DQNAgent(env, seat=5), "seat"),
        (lambda env: save(learners(env), ""), "must be a path"),
        (lambda env: save(learners(env), "a\0b"), "a character that no path may"),
        (lambda env: save(learners(env), "x" * 300), "too long"),
        (lambda env: save(team := learners(env), save(team, "run")), "is a checkpoint"),
        (lambda env: TabularAgent(env, settings={}), "settings takes a TabularSettings"),
        (lambda env: TabularAgent(env, seat=2), "seat must be at most 1"),
        (lambda env: RandomAgent(env).compute_action({"observation": [], "mask": []}), "'mask'"),
    ],
)
def test_likely_slips_are_named(slip, message):
    with pytest.raises(InputError, match=message):
        slip(make("tictactoe"))
