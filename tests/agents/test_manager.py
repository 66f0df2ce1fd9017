from collections import Counter, defaultdict

import numpy as np
import pytest
from graph_game import END, GraphGame, random_game

from sparring.agents import Choices, MultiAgentManager, RandomAgent, memory
from sparring.agents.agent import LearningAgent
from sparring.games import InputError, make, make_game
from sparring.games.notation import parse_moves
from sparring.training import StopAfterNEpisodes, StopAfterNSteps, run
from sparring.training.hooks import BatchHook
from sparring.training.providers import EpisodeParameters, Provider


class Listener(RandomAgent, LearningAgent):
    """Plays at random, or else `script`, and keeps all that the manager tells it."""

    def __init__(self, game, *, script=None, **options):
        super().__init__(game, **options)
        self.script, self.turns, self.moves = script, [], 0
        self.heard = []  # (seat, its rows in one game), with rows of (action, reward, terminal)

    def act(self, turns):
        self.turns.append(turns)
        return Choices(np.take(self.script, turns.moves)) if self.script else super().act(turns)

    def remember(self, trajectories, own):
        rows = []
        for row in trajectories.by_seat(own):
            rows.append(
                (trajectories.actions[row], trajectories.rewards[row], trajectories.terminal[row])
            )
            if trajectories.last[row]:
                self.heard.append((trajectories.seats[row], tuple(rows)))
                rows = []
        assert not rows

    def learn(self, moves, progress):
        self.moves += moves


class Log(BatchHook):
    """Each episode's steps, as (acting, actions, rewards)."""

    def __init__(self):
        self.episodes = defaultdict(list)

    def post_act(self, context, step):
        for episode, *parts in zip(
            step.episode, step.acting, step.actions, step.rewards, strict=True
        ):
            if parts[0].any():
                self.episodes[episode].append(parts)

    def actions(self, episode):
        return [actions[acting].item() for acting, actions, _ in self.episodes[episode]]


class Each(Provider):
    def __init__(self, *choices):
        self.choices = choices

    def parameters(self, episode):
        return EpisodeParameters(**self.choices[episode % len(self.choices)])


def listen(env, *hooks, episodes=1, script=None, **options):
    agents = [Listener(env, script=script, seed=seat) for seat in env.seats]
    run(MultiAgentManager(agents), env, StopAfterNEpisodes(episodes), *hooks, **options)
    return agents


@pytest.mark.parametrize(
    ("name", "moves", "results"),
    [
        ("connect4", "1212121", [1, -1]),
        ("connect4", "12121232", [-1, 1]),
        ("connect4", "211131416572345677654327654322345677654321", [-1, 1]),
        ("tictactoe", "123546879", [0, 0]),
    ],
    ids=["first wins", "second wins", "won on the last cell", "draw"],
)
def test_each_seats_last_move_hears_its_own_result(name, moves, results):
    env = make(name)
    script = parse_moves(env.game, moves)
    for seat, agent in enumerate(listen(env, script=script)):
        *earlier, final = script[seat::2]
        rows = (*((action, 0, False) for action in earlier), (final, results[seat], True))
        assert agent.heard == [(seat, rows)]


def test_rewards_that_come_while_a_seat_waits_go_to_its_last_move():
    nodes = {
        "a": (0, ("b", 1, 0, 500)),  # seat 2 has no move to credit yet
        "b": (1, ("c", 2, 10, 0)),
        "c": (1, ("d", 4, 20, 0)),
        "d": (2, ("e", 8, 40, 100)),
        "e": (0, (END, 16, 80, 200)),
    }
    assert [agent.heard for agent in listen(make(GraphGame(nodes, players=3)))] == [
        [(0, ((0, 15, False), (0, 16, True)))],
        [(1, ((0, 10, False), (0, 140, True)))],
        [(2, ((0, 300, True),))],
    ]


@pytest.mark.parametrize("seed", range(12))
def test_rewards_are_routed_right_in_any_game(seed):
    env, log = make(random_game(seed, players=1 + seed % 4), batch=1 + seed, seed=seed), Log()
    agents = listen(env, log, episodes=40)
    for seat, agent in enumerate(agents):
        expected = Counter()
        for steps in log.episodes.values():
            rows = []
            for acting, actions, rewards in steps:
                if acting[seat]:
                    rows.append([actions[seat], 0, False])
                else:
                    assert actions[seat] == env.game.noop()
                if rows:
                    rows[-1][1] += rewards[seat]
            if rows:
                rows[-1][2] = True
                expected[seat, tuple(map(tuple, rows))] += 1
        assert Counter(agent.heard) == expected
        assert agent.moves == sum(len(rows) for _, rows in agent.heard)
        for turns in agent.turns:
            assert (env.game.mover(turns.states) == seat).all()


@pytest.mark.parametrize("seed", range(12))
def test_pieces_and_time_limits_lose_no_move_and_invent_no_ending(seed):
    game, horizon = random_game(seed, players=1 + seed % 3, nodes=24), [None, 5, 9, None][seed % 4]
    env, log = make(game, batch=1 + seed, seed=seed, horizon=horizon), Log()
    agent, whole, heard = Listener(env), Counter(), Counter()
    agent.patience = 1 + seed // 4
    run(MultiAgentManager([agent] * len(env.seats)), env, StopAfterNEpisodes(20), log)
    for episode, steps in log.episodes.items():
        node, latest = 0, {}
        for action, (_, _, rewards) in zip(log.actions(episode), steps, strict=True):
            if (seat := game.movers[node]) in latest:
                whole[seat, *latest[seat], False] += 1
            latest[seat], node = (action, 0), game.following[node, action]
            latest = {own: (move, total + rewards[own]) for own, (move, total) in latest.items()}
        if game.names[node] == END:
            whole.update((seat, *move, True) for seat, move in latest.items())
    for seat, rows in agent.heard:
        heard.update((seat, *row) for row in (rows if rows[-1][2] else rows[:-1]))
    assert heard >= whole if horizon else heard == whole
    assert heard.total() <= agent.moves


def test_a_time_limit_is_no_ending_and_keeps_the_final_position():
    env = make(GraphGame({"a": (0, ("a", 1))}, players=1), horizon=2)
    (agent,) = listen(env)
    assert agent.heard == [(0, ((0, 1, False), (0, 1, False), (env.game.noop(), 0, False)))]


def test_past_a_time_limit_a_copy_plays_on_to_the_waiting_seats_turn():
    env, log = make("connect4", horizon=3), Log()
    first, second = listen(env, log, script=[3, 4, 5, 6])
    assert first.heard == [(0, ((3, 0, False), (5, 0, False), (env.game.noop(), 0, False)))]
    assert second.heard == [(1, ((4, 0, False), (6, 0, False)))]
    assert log.actions(0) == [3, 4, 5]
    assert (env.states() == env.game.position([3, 4, 5])).all()


def test_a_win_on_the_time_limit_is_an_ending():
    agents = listen(make("connect4", horizon=7), script=[0, 1] * 4)
    assert [agent.heard[0][1][-1] for agent in agents] == [(0, 1, True), (1, -1, True)]


def test_an_endless_episode_is_handed_over_in_pieces_that_lose_no_move():
    nodes = {"a": (0, ("b", 1, 10, 0)), "b": (1, ("c", 2, 20, 5)), "c": (2, ("a", 4, 40, 0))}
    env = make(GraphGame(nodes, players=3, longest_game=10**9))
    agent = Listener(env)
    agent.patience = 2
    run(MultiAgentManager([agent] * 3), env, StopAfterNSteps(31))
    for seat, reward, moves in (0, 7, 10), (1, 70, 9), (2, 5, 9):
        whole = [row for own, rows in agent.heard if own == seat for row in rows[:-1]]
        assert whole == [(0, reward, False)] * moves


def test_an_agent_in_both_seats_gets_their_moves_apart():
    env = make("tictactoe")
    agent = Listener(env, script=[0, 3, 1, 4, 2])
    run(MultiAgentManager([agent, agent]), env, StopAfterNEpisodes(1))
    assert agent.heard == [
        (0, ((0, 0, False), (1, 0, False), (2, 1, True))),
        (1, ((3, 0, False), (4, -1, True))),
    ]
    assert agent.moves == 5


def test_a_game_that_one_run_left_unfinished_is_not_part_of_the_next():
    env = make("tictactoe")
    agent = Listener(env, script=[0, 3, 1, 4, 2])
    manager = MultiAgentManager([agent, agent])
    run(manager, env, StopAfterNSteps(3))
    run(manager, env, StopAfterNEpisodes(1))
    assert [len(rows) for _, rows in agent.heard] == [3, 2]


def test_an_episode_is_the_same_in_any_batch():
    logs = {batch: Log() for batch in (1, 7)}
    for batch, log in logs.items():
        listen(make("tictactoe", batch=batch), log, episodes=20)
    alone, together = ([log.actions(episode) for episode in range(20)] for log in logs.values())
    assert alone == together
    assert len(set(map(tuple, alone))) == 20


def test_a_frozen_seat_neither_explores_nor_learns():
    env = make("tictactoe")
    learner, frozen = Listener(env), Listener(env)
    frozen.train = False
    run(MultiAgentManager([learner, frozen]), env, StopAfterNEpisodes(3))
    assert len(learner.heard) == 3
    assert {(turns.explore, turns.learning) for turns in learner.turns} == {(True, True)}
    assert (frozen.heard, frozen.moves) == ([], 0)
    assert {(turns.explore, turns.learning) for turns in frozen.turns} == {(False, False)}


@pytest.mark.parametrize("explore", [False, True])
def test_a_run_without_training_teaches_nothing(explore):
    for agent in listen(make("tictactoe"), train=False, explore=explore):
        assert (agent.heard, agent.moves) == ([], 0)
        assert {(turns.explore, turns.learning) for turns in agent.turns} == {(explore, False)}


def test_games_of_one_batch_can_have_different_opponents():
    env, log = make("connect4", batch=3), Log()
    learner, usual, guest = (Listener(env, script=[column] * 7) for column in (0, 1, 2))
    manager = MultiAgentManager([learner, usual], guests={"guest": guest})
    run(manager, env, StopAfterNEpisodes(8), log, provider=Each({"guests": {1: "guest"}}, {}))
    assert [log.actions(episode)[1] for episode in range(8)] == [2, 1] * 4
    assert len(learner.heard) == 8
    for agent, column in (usual, 1), (guest, 2):
        assert agent.heard == [(1, ((column, 0, False),) * 2 + ((column, -1, True),))] * 4


def test_an_opening_is_played_for_its_episode_alone_and_taught_to_nobody():
    log, provider = Log(), Each({"opening": [6, 5, 4]}, {})
    first, _ = listen(make("connect4"), log, episodes=2, script=[0, 1] * 5, provider=provider)
    assert [log.actions(episode)[:4] for episode in (0, 1)] == [[6, 5, 4, 1], [0, 1, 0, 1]]
    assert {action for _, rows in first.heard for action, _, _ in rows} == {0}


def test_an_episodes_epsilon_reaches_its_seat_alone():
    agents = listen(make("tictactoe"), episodes=2, provider=Each({"epsilon": {1: 0.5}}, {}))
    rates = [[t.epsilon[0] for t in agent.turns if t.moves[0] < 2] for agent in agents]
    np.testing.assert_equal(rates, [[np.nan, np.nan], [0.5, np.nan]])


def test_a_manager_as_one_agent_asks_the_seat_to_move():
    game = make_game("connect4")

    class Always(RandomAgent):
        def act(self, turns):
            return Choices(np.full(len(turns), self.seed))

    team = MultiAgentManager([Always(game, seed=2), Always(game, seed=5)]).as_agent()
    boards = game.observe(np.array([game.position(actions) for actions in ([3], [], [3, 3, 3])]))
    assert team.compute_actions(boards).tolist() == [5, 2, 5]


@pytest.mark.parametrize(
    ("games", "message"),
    [
        ([], "one for each seat"),
        ([{}], "has 2 seats, but the manager has 1"),
        ([{}, {"rows": 5}], r"rows=5.* can't play .*rows=6"),
    ],
)
def test_agents_that_dont_fit_the_game_are_refused(games, message):
    agents = [RandomAgent(make_game("connect4", **options)) for options in games]
    with pytest.raises(InputError, match=message):
        run(MultiAgentManager(agents), make("connect4"), StopAfterNSteps(1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"script": [0.5]}, "Listener must return 1 whole-number actions"),
        ({"script": [0] * 7}, "Action 0 is illegal for seat 0"),
        ({"script": [7]}, "Action 7 is illegal for seat 0"),
        ({"provider": Each({"guests": {1: "nobody"}})}, "Unknown guest 'nobody'"),
        ({"provider": Each({"epsilon": {2: 0.1}})}, "seat must be at most 1"),
        ({"provider": Each({"opening": [-1]})}, "count from 0"),
        ({"provider": Each({"opening": [9]})}, "Action 9 is illegal"),
    ],
)
def test_a_bad_move_or_episode_names_its_fault(options, message):
    with pytest.raises(InputError, match=message):
        listen(make("connect4"), **options)


def test_a_lone_agent_is_refused_with_the_reason():
    with pytest.raises(InputError, match="takes a list of agents"):
        MultiAgentManager(RandomAgent(make("tictactoe")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"provider": "openings"}, "provider must be a Provider"),
        ({"train": "no"}, "train must be True or False"),
        ({"explore": None}, "explore must be True or False"),
        ({"episodes": 5}, "episodes must be a list or a range"),
        ({"episodes": [0, 1.5]}, "index must be a whole number"),
        ({"episodes": range(-1, 10**15)}, "index must be at least 0"),
        ({"worker": -1}, "worker must be at least 0"),
        ({"arena": "ray"}, "arena must be a function"),
        ({"resume": "runs/mine"}, "doesn't fit this run"),
        ({"resume": {"counters": {}}}, "doesn't fit this run"),
    ],
)
def test_a_bad_option_of_a_run_is_named(options, message):
    env = make("tictactoe")
    with pytest.raises(InputError, match=message):
        run(MultiAgentManager([RandomAgent(env)] * 2), env, StopAfterNSteps(1), **options)


def test_guests_need_names():
    agent = RandomAgent(make("tictactoe"))
    with pytest.raises(InputError, match="dict of agents by name"):
        MultiAgentManager([agent, agent], guests=[agent])


@pytest.mark.parametrize("choices", [Choices([0], np.zeros(3)), Choices([0], None, np.ones(2))])
def test_a_learners_values_and_weights_must_fit_its_turns(monkeypatch, choices):
    monkeypatch.setattr(Listener, "act", lambda *_: choices)
    with pytest.raises(InputError, match="Listener gave values or weights of shape"):
        listen(make("tictactoe"))


def test_a_batch_whose_moves_cant_be_kept_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "CONTAINER_LIMIT", tmp_path / "memory.max")
    memory.CONTAINER_LIMIT.write_text("1000000\n")
    with pytest.raises(InputError, match="batch of 1,000 games needs"):
        listen(make("connect4", batch=1000))
