import numpy as np
import pytest

from sparring.agents import Turns
from sparring.agents.explorers import DivergedError, build_explorer, greedy
from sparring.agents.settings import ExplorerSettings
from sparring.games import make_game
from sparring.games.keys import episode_keys, fold

GAME, COUNT = make_game("connect4"), 6000
KINDS = ["epsilon-greedy", "softmax"]
KEYS = episode_keys(0, np.arange(COUNT))
MASKS = np.tile(np.isin(range(8), [1, 2, 4, 6]), (COUNT, 1))
BEST_IS_2 = np.tile(np.float32([9, 0, 1, 9, 0, 9, 0, 9]), (COUNT, 1))


def explorer(epsilon=0.0, *, seed=0, **settings):
    settings = {"start": epsilon, "end": epsilon, "opening": 0} | settings
    return build_explorer(GAME, ExplorerSettings(**settings), seed=seed)


def turns(**changes):
    states = GAME.start(KEYS)
    return Turns(**{"seat": 0, "states": states, "masks": MASKS, "keys": KEYS} | changes)


def shares(actions):
    return pytest.approx((np.bincount(actions, minlength=8) / len(actions)).tolist(), rel=0.1)


@pytest.mark.parametrize("value", [0, 3e38, -3e38, np.inf, -np.inf])
@pytest.mark.parametrize("illegal", [0, np.inf, -np.inf, np.nan])
def test_ties_go_to_the_lowest_legal_action_whatever_the_values(value, illegal):
    assert set(greedy(np.where(MASKS, np.float32(value), illegal), MASKS)) == {1}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("epsilon", [0, 0.5, 1])
def test_every_choice_is_legal(epsilon, kind):
    generator = np.random.default_rng(0)
    masks = generator.random(MASKS.shape) < 0.3
    masks[:, -1] = ~masks[:, :-1].any(axis=1)
    values = generator.choice(np.float32([0, 1, 3e38, -3e38, np.inf, -np.inf]), masks.shape)
    lost = generator.random(masks.shape) < 0.5
    actions = explorer(epsilon, kind=kind).choose(turns(masks=masks), values, lost)
    assert masks[np.arange(COUNT), actions].all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("epsilon", [0, 1])
def test_nan_for_a_legal_action_is_an_error(epsilon, kind):
    values = BEST_IS_2.copy()
    values[17, 4] = np.nan
    with pytest.raises(DivergedError, match="NaN"):
        explorer(epsilon, kind=kind).choose(turns(), values)


@pytest.mark.parametrize(
    ("epsilon", "lost", "expected"),
    [
        (0, [], [0, 0, 1, 0, 0, 0, 0, 0]),
        (0.6, [], [0, 0.15, 0.55, 0, 0.15, 0, 0.15, 0]),
        (1, [1, 6], [0, 0, 0.5, 0, 0.5, 0, 0, 0]),
        (1, [1, 2, 4, 6], [0, 0.25, 0.25, 0, 0.25, 0, 0.25, 0]),
    ],
)
def test_random_moves_are_even_over_those_not_proved_lost(epsilon, lost, expected):
    lost = np.tile(np.isin(range(8), lost), (COUNT, 1))
    assert expected == shares(explorer(epsilon).choose(turns(), BEST_IS_2, lost))


def test_a_choice_follows_from_the_key_and_the_seed():
    first, again, other = (explorer(1, seed=s).choose(turns(), BEST_IS_2) for s in (0, 0, 1))
    assert (first == again).all()
    assert (first == other).mean() == pytest.approx(0.25, abs=0.03)


def test_an_episodes_epsilon_replaces_the_schedule():
    rates = np.resize(np.float32([0, np.nan]), COUNT)
    actions = explorer(1).choose(turns(epsilon=rates), BEST_IS_2)
    assert (set(actions[::2]), set(actions[1::2])) == ({2}, {1, 2, 4, 6})


@pytest.mark.parametrize(
    ("move", "learning", "at_random"),
    [(0, True, 21 / 22), (10, True, 0.5), (21, True, 0), (0, False, 0)],
)
def test_training_games_open_at_random_for_up_to_a_share_of_the_game(move, learning, at_random):
    asked = turns(
        learning=learning, episode_keys=KEYS, moves=np.full(COUNT, move), keys=fold(KEYS, move)
    )
    actions = explorer(opening=0.5).choose(asked, BEST_IS_2)
    assert (actions != 2).mean() == pytest.approx(0.75 * at_random, rel=0.05)


@pytest.mark.parametrize(("schedule", "halfway"), [("linear", 0.505), ("exponential", 0.1)])
@pytest.mark.parametrize("steps", [500, None], ids=["by moves", "by progress"])
def test_schedules_fall_from_start_to_end_and_stay_there(schedule, halfway, steps):
    falling = explorer(start=1, end=0.01, schedule=schedule, steps=steps)
    seen = [falling.epsilon]
    for progress in 0.5, 1, 1:
        falling.advance(*((250, 0.001) if steps else (1, progress)))
        seen.append(falling.epsilon)
    assert seen == pytest.approx([1, halfway, 0.01, 0.01])


@pytest.mark.parametrize("steps", [100, None])
def test_a_restored_explorer_keeps_its_place_in_the_schedule(steps):
    used, restored = (explorer(start=1, end=0, steps=steps) for _ in range(2))
    used.advance(75, 0.75)
    restored.set_state(used.get_state())
    assert restored.epsilon == 0.25


def test_only_some_games_have_an_opening_if_asked():
    asked = turns(learning=True, episode_keys=KEYS, moves=np.full(COUNT, 10), keys=fold(KEYS, 10))
    actions = explorer(opening=0.5, openings=0.5).choose(asked, BEST_IS_2)
    assert (actions != 2).mean() == pytest.approx(0.75 * 0.25, rel=0.08)


@pytest.mark.parametrize(("progress", "odds"), [(0, 2), (1, 4)])
def test_softmax_draws_legal_moves_by_their_values_and_cools(progress, odds):
    softmax = explorer(
        kind="softmax", start_temperature=1 / np.log(2), end_temperature=1 / np.log(4)
    )
    softmax.advance(1, progress)
    expected = np.array([0, 1, odds, 0, 1, 0, 1, 0]) / (3 + odds)
    assert expected.tolist() == shares(softmax.choose(turns(), BEST_IS_2 + 1000))


@pytest.mark.parametrize(
    "settings", [{"epsilon": 0.4}, {"opening": 1}, {"kind": "softmax", "start_temperature": 1}]
)
def test_weights_make_exploration_look_like_greedy_play(settings):
    asked = turns(learning=True, episode_keys=KEYS, moves=np.full(COUNT, 10), keys=fold(KEYS, 10))
    exploring = explorer(**settings)
    actions = exploring.choose(asked, BEST_IS_2)
    weighted = np.bincount(actions, exploring.weights(asked, BEST_IS_2, actions), 8) / COUNT
    assert (actions != 2).any()
    assert weighted.tolist() == pytest.approx([0, 0, 1, 0, 0, 0, 0, 0], rel=0.05)
