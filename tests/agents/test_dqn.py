"""How a DQN agent is built, what it stores, and what leaves its weights alone."""

import threading
from copy import deepcopy

import numpy as np
import pytest
import torch
from graph_game import END, GraphGame
from plain_game import PlainGame
from torch import nn

from sparring.agents import DQNAgent, MultiAgentManager, RandomAgent, memory
from sparring.agents.explorers import DivergedError
from sparring.agents.torch_seeds import seeded
from sparring.games import InputError, make, make_game
from sparring.games.native import NativeEnv
from sparring.training import StopAfterNEpisodes, StopAfterNSteps, run
from sparring.training.hooks import BatchHook
from sparring.training.providers import EpisodeParameters, Provider

GAME = make_game("tictactoe")
BOARDS = GAME.observe(np.array([GAME.position(moves) for moves in ([], [0], [0, 1], [4, 0, 1])]))
SMALL = {
    "network": {"hidden": (16,)},
    "explorer": {"start": 0.9, "end": 0.1, "steps": 400},
    "batch_size": 32,
    "replay_ratio": 1.5,
    "buffer_size": 100,
    "warm_up": 20,
}
OPTIONS = {
    "network": {"hidden": (16,), "features": False, "normalise": True},
    "explorer": {"kind": "softmax", "steps": 400},
    "replay": {"prioritised": True},
    "greedy_rivals": True,
}


@pytest.fixture(params=["fast", "traced", "textbook"])
def estimator(request):
    return request.param


def small(game=GAME, **changes):
    return DQNAgent(game, **SMALL | changes)


def pair(**changes):
    return [small(seed=seat, **changes) for seat in GAME.seats]


def train(agents, *hooks, steps=400, env=None, **options):
    env = env or make(agents[0].game, batch=8)
    run(MultiAgentManager(agents), env, StopAfterNSteps(steps), *hooks, **options)
    return agents


def weights(*agents):
    return [weight.tolist() for agent in agents for weight in agent.network.parameters()]


def linear(outputs, inputs=18):
    return nn.Sequential(nn.Flatten(), nn.Linear(inputs, outputs))


def constant(*values):
    module = linear(len(values))
    module[1].weight.data[:], module[1].bias.data[:] = 0, torch.tensor(values)
    return module


class AfterEachStep(BatchHook):
    def __init__(self, call):
        self.call = call

    def post_act(self, context, step):
        self.call(context)


def test_one_seed_gives_one_result_whatever_the_global_generators_hold(estimator):
    results = []
    for global_seed, env_seed in (1, 0), (2, 0), (1, 1):
        untouched = torch.manual_seed(global_seed).get_state()
        agents = train(pair(estimator=estimator), env=make(GAME, batch=8, seed=env_seed))
        assert torch.equal(torch.get_rng_state(), untouched)
        results.append(weights(*agents))
    assert results[0] == results[1] != results[2]


def test_evaluation_and_questions_during_training_change_nothing(estimator):
    def evaluate(context):
        if context.counters.steps % 80 == 0:
            run(context.manager, context.env, StopAfterNEpisodes(3))
            context.manager.agents[0].compute_actions(BOARDS, explore=True)

    watched = train(pair(estimator=estimator), AfterEachStep(evaluate))
    assert weights(*watched) == weights(*train(pair(estimator=estimator)))


@pytest.mark.parametrize(
    ("shared", "changes"),
    [
        (False, {"averaging": 3}),
        (False, OPTIONS),
        (True, {}),
        (True, OPTIONS | {"background": True}),
    ],
)
def test_a_resumed_run_equals_an_uninterrupted_one(estimator, shared, changes):
    def agents():
        first, second = pair(estimator=estimator, textbook={"target_every": 5}, **changes)
        return [first, DQNAgent(GAME, share=first, seed=1) if shared else second]

    def keep(context):
        context.request_state(lambda state: states.append(deepcopy(state)))

    states = []
    whole = train(agents(), AfterEachStep(keep), steps=600)
    resumed = train(agents(), AfterEachStep(lambda _: None), steps=600, resume=states[43])
    assert weights(*resumed) == weights(*whole)
    assert resumed[1].metrics() == whole[1].metrics()


def test_learning_in_the_background_gives_one_result_however_it_is_watched():
    def save_and_copy(context):
        if context.counters.steps % 80 == 0:
            context.request_state(lambda state: None)
            deepcopy(context.manager.agents[0])

    watched = train(pair(background=True), AfterEachStep(save_and_copy))
    assert weights(*watched) == weights(*train(pair(background=True))) != weights(*pair())


def test_an_error_in_the_background_stops_the_run():
    game = GraphGame({"a": (0, (END, np.inf))}, players=1)
    with pytest.raises(DivergedError):
        train([small(game, background=True)])


def test_the_network_that_plays_is_the_average_of_the_trained_ones():
    def updated(averaging, updates):
        agent = train(pair(averaging=averaging, warm_up=50, replay_ratio=1e-9))[0]
        for _ in range(updates):
            agent.learn(32 * 10**9, 0)
        return agent.network.get_state()

    first, second, average = updated(1, 1), updated(1, 2), updated(5, 2)
    for name, array in average.items():
        assert not np.array_equal(first[name], second[name])
        np.testing.assert_allclose(array, (first[name] + second[name]) / 2, atol=1e-6)


def test_nothing_is_shared_unless_asked_for(estimator):
    learner, twin = small(estimator=estimator), small(estimator=estimator, train=False)
    before = weights(twin)
    assert weights(learner) == before != weights(small(seed=1))
    train([learner, twin])
    assert weights(twin) == before != weights(learner)
    assert len(twin.buffer) == 0


def test_seats_that_share_a_network_keep_their_own_explorers_and_buffers():
    first = small()
    second = DQNAgent(GAME, share=first, explorer={"start": 0.5, "end": 0.5})
    before = weights(first)
    train([first, second])
    assert weights(first) == weights(second) != before
    assert first.metrics()["epsilon"] != second.metrics()["epsilon"] == 0.5
    for seat, agent in enumerate([first, second]):
        assert set(GAME.mover(agent.buffer["states"])) == {seat}


def test_a_buffer_holds_its_seats_own_view_of_each_move_and_the_next():
    agents = pair(buffer_size=1000)
    actions = []

    class Moves(BatchHook):
        def post_act(self, context, step):
            actions.append(step.actions[step.acting].item())

    run(MultiAgentManager(agents), make("tictactoe"), StopAfterNEpisodes(1), Moves())
    plain, seen = PlainGame("tictactoe", 3, 3, 3), []
    for action in actions:
        seen.append((plain.observe(plain.mover), np.isin(range(10), plain.legal())))
        plain.play(action)
    for seat, agent in enumerate(agents):
        batch = agent.buffer.transitions(np.arange(len(agent.buffer)))
        boards, masks = map(np.array, zip(*seen[seat::2], strict=True))
        np.testing.assert_equal((GAME.observe(batch.states), batch.masks), (boards, masks))
        np.testing.assert_equal(GAME.observe(batch.next_states[:-1]), boards[1:])
        np.testing.assert_equal(batch.next_masks[:-1], masks[1:])
        assert batch.actions.tolist() == actions[seat::2]
        assert (batch.rewards[-1], batch.terminal[-1]) == (plain.rewards()[seat], True)


def test_an_environment_may_reuse_its_arrays(estimator):
    class Thrifty(NativeEnv):
        def __init__(self, game, batch):
            super().__init__(game, batch=batch)
            self.shown = self._states.copy(), self._masks.copy()

        def states(self, seat=None):
            self.shown[0][:] = self._states
            return self.shown[0]

        def rule_masks(self, seat=None):
            self.shown[1][:] = self._masks
            return self.shown[1]

    thrifty = train(pair(estimator=estimator), env=Thrifty(GAME, 8))
    assert weights(*thrifty) == weights(*train(pair(estimator=estimator)))


def test_an_episode_in_which_a_learner_never_moves_is_passed_over(estimator):
    class Decided(Provider):
        def parameters(self, episode):
            return EpisodeParameters(opening=[0, 3, 1, 4, 2])

    agents = train(pair(estimator=estimator), steps=80, provider=Decided())
    assert [len(agent.buffer) for agent in agents] == [0, 0]


def test_learning_waits_for_the_warm_up_and_then_keeps_the_replay_ratio(estimator):
    game = GraphGame({"a": (0, (END, 1))}, players=1)
    module, trained = linear(2, 2), []
    module.register_forward_hook(
        lambda _, __, rows: trained.append(len(rows)) if rows.requires_grad else None
    )
    agent = small(game, network=module, estimator=estimator, batch_size=8, replay_ratio=2)
    train([agent], steps=19, env=make(game))
    assert trained == []
    train([agent], steps=40, env=make(game))
    assert trained == [8] * 10


@pytest.mark.parametrize("values", [[0] * 10, [-np.inf] * 9 + [0], [3e38] * 10])
def test_play_is_greedy_by_default_with_ties_to_the_lowest_legal_action(values):
    agent = small(network=constant(*values))
    assert agent.compute_actions(BOARDS).tolist() == [0, 1, 2, 2]


def test_asked_to_explore_it_uses_epsilon_as_training_left_it():
    agent = small(explorer={"start": 1, "end": 0.45, "steps": 50})
    train([agent, RandomAgent(GAME)])
    boards = BOARDS[[0] * 2000]
    (best,) = set(agent.compute_actions(boards))
    assert (agent.compute_actions(boards, explore=True) != best).mean() == pytest.approx(0.4, 0.1)


def test_waiting_costs_no_network_call():
    module, rows = linear(10), []
    agent = small(network=module)
    module.register_forward_hook(lambda _, __, values: rows.append(len(values)))
    manager = MultiAgentManager([agent, RandomAgent(GAME)])
    run(manager, make(GAME), StopAfterNSteps(4), train=False)
    assert agent.compute_action({"observation": BOARDS[1], "action_mask": [0] * 9}) == GAME.noop()
    assert rows == [1, 1]


def test_nan_stops_the_run_with_a_clear_error(estimator):
    with pytest.raises(DivergedError, match="NaN"):
        train(pair(estimator=estimator, network=constant(*[np.nan] * 10)))


def test_an_infinite_reward_stops_the_run_before_it_spoils_the_weights(estimator):
    agent = small(GraphGame({"a": (0, (END, np.inf))}, players=1), estimator=estimator)
    before = weights(agent)
    with pytest.raises(DivergedError, match="rewards are finite"):
        train([agent])
    assert weights(agent) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"network": linear(9)}, "needs 10 outputs, NoOp included"),
        ({"network": linear(10, inputs=84)}, "can't take observations"),
        ({"buffer_size": 10**12}, "GB"),
        ({"network": nn.Bilinear(2, 2, 10)}, "can't take observations"),
        ({"network": {"hidden": [4096] * 16}, "batch_size": 65_536}, "network of .* needs"),
        ({"train": "no"}, "train must be True or False"),
        ({"background": None}, "background must be True or False"),
        ({"device": None}, "device must be a name"),
        ({"buffer_size": 10}, "warm_up"),
        ({"batchsize": 32}, "Did you mean 'batch_size'"),
        ({"explorer": {"end": 2}}, r"explorer\.end"),
        ({"explorer": {"schedule": "exponential", "end": 0}}, "above 0"),
    ],
)
def test_a_bad_agent_is_refused_when_it_is_built(monkeypatch, changes, message):
    monkeypatch.setattr(memory, "_memory", lambda: 16 * 10**9)
    with pytest.raises(InputError, match=message):
        small(**changes)


def test_a_network_with_nothing_to_train_is_refused_before_the_run():
    with pytest.raises(InputError, match="train=False"):
        train(pair(network=linear(10).requires_grad_(False)))


def test_a_state_is_refused_by_agents_that_share_differently():
    first = small()
    second = DQNAgent(GAME, share=first)
    for stored, taker in (first, second), (second, first):
        with pytest.raises(InputError, match="share their networks"):
            taker.set_state(stored.get_state())


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_an_observation_that_is_no_number_is_blamed_and_not_the_network(number):
    with pytest.raises(InputError, match="observation with NaN or infinity"):
        small(make("gymnasium:CartPole-v1")).compute_action([0, 0, number, 0])


def test_an_update_leaves_the_processors_handling_of_tiny_numbers_as_it_was():
    train(pair(), steps=100)
    assert np.finfo(float).tiny / 2 > 0


def test_agents_that_share_a_network_must_agree():
    with pytest.raises(InputError, match="'batch_size'"):
        DQNAgent(GAME, share=small(), batch_size=7)
    with pytest.raises(InputError, match="the other's game"):
        DQNAgent(make_game("connect4"), share=small())


def test_one_seed_gives_one_result_with_a_module_that_has_dropout():
    module = nn.Sequential(nn.Flatten(), nn.Linear(18, 16), nn.Dropout(), nn.Linear(16, 10))
    results = []
    for _ in range(2):
        env = make("tictactoe", batch=8)
        agent = DQNAgent(env, network=deepcopy(module), batch_size=32, warm_up=20)
        run(MultiAgentManager([agent, agent]), env, StopAfterNSteps(200))
        results.append([weight.tolist() for weight in agent.network.parameters()])
    assert results[0] == results[1]


@pytest.mark.parametrize("view", [np.asfortranarray, lambda it: it[:, ::-1].copy()[:, ::-1]])
def test_how_an_observation_lies_in_memory_changes_nothing(monkeypatch, view):
    def trained():
        env = make("tictactoe", batch=16)
        agents = [DQNAgent(env, seed=seat, warm_up=20, batch_size=64) for seat in env.seats]
        run(MultiAgentManager(agents), env, StopAfterNSteps(200))
        return agents[0].network.get_state()

    kind = type(make("tictactoe").game)
    usual, observe = trained(), kind.observe
    monkeypatch.setattr(kind, "observe", lambda *given: view(observe(*given)))
    np.testing.assert_equal(trained(), usual)


def test_a_learner_on_another_thread_leaves_new_weights_alone():
    def elsewhere():
        with seeded(7):
            borrowed.set()
            for _ in range(2000):
                torch.rand(1)

    usual, borrowed = DQNAgent(GAME).network.get_state(), threading.Event()
    thread = threading.Thread(target=elsewhere)
    thread.start()
    borrowed.wait()
    np.testing.assert_equal(DQNAgent(GAME).network.get_state(), usual)
    thread.join()
