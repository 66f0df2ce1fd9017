import json

import numpy as np
import pytest
from fixed_agents import Dies, Leftmost

from sparring.agents import DQNAgent, MultiAgentManager, RandomAgent
from sparring.agents.agent import LearningAgent
from sparring.games import InputError, Rules, Traits, make, make_game
from sparring.training import (
    DoEveryNSteps,
    Hook,
    StopAfterNSteps,
    TotalRewardPerEpisode,
    evaluate,
    round_robin,
    run,
)
from sparring.training.scaling.workers import WorkerError

CONNECT4, TICTACTOE = make_game("connect4"), make_game("tictactoe")


class Spy(RandomAgent, LearningAgent):
    def __init__(self, game):
        super().__init__(game)
        self.explored, self.lessons = set(), []

    def act(self, turns):
        self.explored.add(turns.explore)
        return super().act(turns)

    def remember(self, trajectories, own):
        self.lessons.append(trajectories.actions.tolist())

    def learn(self, moves, progress):
        self.lessons.append(moves)


def train(*hooks, steps=400):
    env = make(TICTACTOE, batch=4)
    settings = {"buffer_size": 1000, "warm_up": 32, "batch_size": 32}
    manager = MultiAgentManager([DQNAgent(env, seed=seat, **settings) for seat in env.seats])
    run(manager, env, StopAfterNSteps(steps), *hooks)
    return manager


def games_of(match):
    return [(each.index, each.actions, each.returns) for each in match.played]


@pytest.mark.slow
def test_trained_agents_and_the_users_own_play_the_same_games_on_workers(tmp_path):
    def results(workers):
        returns, path = TotalRewardPerEpisode(), tmp_path / str(workers)
        options = {"episodes": 37, "hooks": [returns], "transitions": path, "workers": workers}
        matches = evaluate(trained, ["fixed_agents:Unpicklable", "perfect"], **options).matches
        assert returns.values == [list(each.returns) for m in matches for each in m.played]
        return [*map(games_of, matches)], {k: v.tolist() for k, v in np.load(path).items()}

    trained = train()
    assert results(2) == results(1)


def test_a_worker_that_dies_is_an_error_and_leaves_no_log(tmp_path, monkeypatch):
    monkeypatch.setattr("sparring.training.scaling.workers.ATTEMPTS", 1)
    with pytest.raises(WorkerError, match="exit code 3"):
        evaluate(Dies(CONNECT4), "random", episodes=4, workers=2, log=tmp_path / "log")
    assert not list(tmp_path.iterdir())


def test_the_games_depend_on_the_seed_alone():
    def games(against="random", episodes=21, **options):
        played = evaluate("mcts:9", against, game="connect4", episodes=episodes, **options)
        return games_of(played["random"])[:21]

    assert games() == games(batch=1) == games(batch=8) == games(episodes=1100)
    assert games() == games(against=["heuristic", "random"])
    assert games() != games(seed=1)


def test_openings_are_paired_varied_and_the_same_for_every_opponent():
    evaluation = evaluate("random", ["random", "heuristic"], game="connect4", episodes=100)
    first, second = ([each.actions[:4] for each in match.played] for match in evaluation.matches)
    assert first == second
    assert first[::2] == first[1::2]
    assert len(set(first)) > 45
    assert evaluation["random"].total.distinct == 100


@pytest.mark.parametrize(("game", "moves"), [("tictactoe", 8), ("connect4", 41)])
def test_the_longest_opening_never_ends_the_game(game, moves):
    (match,) = evaluate("random", "random", game=game, episodes=20, opening_moves=moves).matches
    assert {len(each.actions) for each in match.played} == {moves + 1}


def test_a_repeated_game_is_counted_once_and_each_seat_is_shown():
    agent = Leftmost(CONNECT4)
    (match,) = evaluate(agent, agent, episodes=1001, opening_moves=0).matches
    first, second = match.by_seat[0], match.by_seat[1]
    assert (first.wins, first.draws, first.losses, first.mean_return) == (501, 0, 0, 1)
    assert (second.wins, second.draws, second.losses, second.mean_return) == (0, 0, 500, -1)
    assert (match.total.episodes, match.total.distinct) == (1001, 1)
    assert np.ptp(match.total.interval) > 0.8


def test_random_tictactoe_gives_the_known_shares():
    (match,) = evaluate("random", "random", game=TICTACTOE, episodes=8000, opening_moves=0).matches
    first = match.by_seat[0]
    shares = np.array([first.wins, first.draws, first.losses]) / 4000
    assert shares == pytest.approx([737 / 1260, 160 / 1260, 363 / 1260], abs=0.025)
    assert first.interval[0] < 817 / 1260 < first.interval[1]


@pytest.mark.parametrize("explore", [False, True])
def test_nothing_learns_and_only_explores_if_asked(explore):
    spies = [Spy(TICTACTOE) for _ in range(3)]
    evaluate(MultiAgentManager(spies[:2]), spies[2], episodes=6, explore=explore)
    assert [(spy.explored, spy.lessons) for spy in spies] == [({explore}, [])] * 3


@pytest.mark.slow
def test_training_gives_the_same_weights_with_evaluation_on_or_off():
    def examine(context, count):
        players = context.manager, [*context.manager.agents, "random"]
        scores.append(evaluate(*players, game=context.env, episodes=4, explore=count > 200))

    def weights(manager):
        return np.concatenate(
            [p.detach().ravel() for agent in manager.agents for p in agent.network.parameters()]
        )

    scores = []
    examined = weights(train(DoEveryNSteps(100, examine)))
    assert len(scores) == 4
    assert (examined == weights(train())).all()
    assert (examined != weights(train(steps=200))).any()


def test_a_network_plays_its_best_legal_move_unless_asked_to_explore():
    agent = DQNAgent(TICTACTOE)

    def always_greedy(**options):
        (match,) = evaluate(agent, "random", episodes=30, opening_moves=0, **options).matches
        moves = [
            (TICTACTOE.position(each.actions[:move]), each.actions[move])
            for each, seat in zip(match.played, match.seats, strict=True)
            for move in range(seat, len(each.actions), 2)
        ]
        states, actions = map(np.array, zip(*moves, strict=True))
        masks = TICTACTOE.legal(states)
        best = np.where(masks, agent.network.values(states, masks), -np.inf).argmax(axis=1)
        return (actions == best).all()

    assert always_greedy()
    assert not always_greedy(explore=True)


def test_perfect_never_loses_tictactoe_and_warns_before_a_long_match(caplog):
    evaluation = evaluate("perfect", game="tictactoe", episodes=200, opening_moves=1)
    assert [match.total.losses for match in evaluation.matches] == [0, 0, 0]
    assert not caplog.text

    class Quits(Hook):
        def pre_experiment(self, context):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate("perfect", "random", game="connect4", episodes=10_000, hooks=[Quits()])
    assert "perfect will think for" in caplog.text


def test_the_log_and_the_transitions_tell_the_same_games(tmp_path):
    files = {"log": tmp_path / "new" / "log", "transitions": tmp_path / "moves"}
    evaluate("random", ["random", "heuristic"], game="tictactoe", episodes=15, batch=4, **files)
    lines = [json.loads(line) for line in files["log"].read_text().splitlines()]
    saved = dict(np.load(files["transitions"], allow_pickle=False))
    assert [line["index"] for line in lines] == [*range(15), *range(15)]
    assert len(saved["action"]) == sum(len(line["actions"]) for line in lines)
    for line in lines:
        opponents = saved["opponent_names"][saved["opponent"]]
        rows = np.flatnonzero((saved["episode"] == line["index"]) & (opponents == line["opponent"]))
        actions, seats = line["actions"], np.arange(len(rows)) % 2
        states = np.array([TICTACTOE.position(actions[:move]) for move in range(len(actions))])
        last = np.arange(len(rows)) >= len(rows) - 2  # the loser's last move too
        assert saved["action"][rows].tolist() == actions
        assert (saved["state"][rows] == TICTACTOE.observe(states)).all()
        assert (saved["mask"][rows] == TICTACTOE.legal(states)).all()
        assert (saved["terminal"][rows] == last).all()
        assert (saved["reward"][rows] == last * np.array(line["returns"])[seats]).all()
        assert (saved["by_agent"][rows] == (seats == line["seat"])).all()


def test_transitions_that_would_not_fit_in_memory_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("sparring.agents.memory.CONTAINER_LIMIT", limit := tmp_path / "limit")
    limit.write_text(str(10**8))
    evaluate("random", "random", game="tictactoe", episodes=300, transitions=tmp_path / "small")
    with pytest.raises(InputError, match=r"300 episodes needs 0\.\d GB"):
        evaluate("random", "random", game="kalah", episodes=300, transitions=tmp_path / "large")
    assert {path.name for path in tmp_path.iterdir()} == {"limit", "small"}


def test_a_truncated_game_is_not_terminal(tmp_path):
    evaluate(
        "random", "random", game=make(CONNECT4, horizon=5), episodes=3, transitions=tmp_path / "t"
    )
    assert np.load(tmp_path / "t")["terminal"].tolist() == [False] * 15


@pytest.mark.parametrize("option", ["log", "transitions"])
def test_a_file_that_cannot_be_written_is_refused_before_any_game(tmp_path, option):
    spy, precious = Spy(TICTACTOE), tmp_path / "notes"
    precious.write_text("keep")
    for path in precious, tmp_path, precious / "inside":
        with pytest.raises(InputError, match=f"--{option}: "):
            evaluate(spy, "random", **{option: path})
    assert (precious.read_text(), spy.explored) == ("keep", set())
    evaluate(spy, "random", episodes=1, overwrite=True, **{option: precious})
    assert not precious.read_bytes().startswith(b"keep")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": 0}, "episodes must be at least 1"),
        ({"episodes": 10**12}, "At most 2,000,000 episodes"),
        ({"workers": 10**6}, "workers must be at most 256"),
        ({"opening_moves": 9}, "must be at most 8"),
        ({"against": "huristic"}, "heuristic"),
        ({"against": [42]}, "not int"),
        ({"against": Leftmost(CONNECT4)}, "Leftmost plays connect4"),
        ({"game": None}, "game"),
        ({"log": "same", "transitions": "./same"}, "same file"),
        (
            {"game": make_game("tictactoe", rows=2, columns=2, connect=2), "opening_moves": 3},
            "ends within 3 moves",
        ),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate("random", **{"against": "random", "game": "tictactoe", "episodes": 2} | options)


def test_an_opponent_can_imply_the_game():
    assert evaluate("random", Leftmost(TICTACTOE), episodes=2).game is TICTACTOE


def test_a_tournament_ranks_by_strength_and_agrees_with_evaluate():
    standings = round_robin(["random", "minimax:6", "heuristic"], game="connect4", episodes=60)
    assert list(standings.ratings) == ["minimax:6", "heuristic", "random"]
    assert np.isfinite(list(standings.ratings.values())).all()
    there, back = standings.matches["random", "heuristic"], standings.matches["heuristic", "random"]
    assert (
        there.total
        == evaluate("random", "heuristic", game="connect4", episodes=60).matches[0].total
    )
    assert there.by_seat[0].losses == back.by_seat[1].wins > 25


def test_an_agent_entered_twice_gets_two_rows():
    standings = round_robin(["random", "random"], game="tictactoe", episodes=2)
    assert set(standings.ratings) == {"random", "random #2"}


class Dice(Rules):
    """Each seat in turn rolls once, whatever it chooses, and is paid what it rolled."""

    name, state_shape, state_dtype = "dice", (1,), np.int64

    def __init__(self, players):
        self.traits, self.longest_game = Traits(players=players, turn_order="sequential"), players

    def action_count(self, seat=0):
        return 3

    def observation_shape(self, seat=0):
        return (1,)

    def observe(self, states, seat=None):
        return states.copy()

    def start(self, keys):
        return np.zeros((len(keys), 1), np.int64)

    def mover(self, states):
        return states[:, 0] % len(self.seats)

    def legal(self, states):
        return (states == len(self.seats)) == np.array([False, False, True])

    def play(self, states, actions, keys):
        moved = (actions != 2)[:, None]
        rolls = moved * np.eye(len(self.seats))[self.mover(states)] * (keys % 6 + 1)[:, None]
        after = states + moved
        return after, rolls.astype(np.float32), (moved & (after == len(self.seats)))[:, 0]

    def render(self, state):
        return str(state)


def test_with_chance_every_seat_gets_the_same_luck(tmp_path):
    agent = RandomAgent(Dice(3))
    (match,) = evaluate(agent, agent, episodes=30, transitions=tmp_path / "t").matches
    returns = [each.returns for each in match.played]
    assert returns[0::3] == returns[1::3] == returns[2::3]
    assert len(set(returns)) > 5
    assert match.by_seat[2].wins == sum(third > max(rest) for *rest, third in returns[2::3])
    assert np.load(tmp_path / "t")["reward"].tolist() == np.ravel(returns).tolist()


def test_a_game_for_one_gives_the_mean_return():
    agent = RandomAgent(Dice(1))
    (match,) = evaluate(agent, episodes=2000).matches
    low, high = match.total.return_interval
    assert match.opponent is None
    assert low < 3.5 < high < low + 0.2
    with pytest.raises(InputError, match="takes no opponent"):
        evaluate(agent, agent)
