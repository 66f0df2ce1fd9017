import numpy as np
import pytest

from sparring.agents.priorities import LEAST_ERROR, PrioritisedBuffer
from sparring.agents.replay import ReplayBuffer
from sparring.agents.settings import ReplaySettings
from sparring.games import InputError, make_game

GAME = make_game("connect4")


def trajectory(numbers, *, terminal=True):
    """Rows that can be told apart in every column: a row's reward is its number."""
    numbers = np.array(numbers)
    last = numbers == numbers[-1]
    return {
        "states": np.stack([numbers, numbers], axis=1).astype(np.uint64),
        "masks": mask_of(numbers),
        "actions": numbers % 8,
        "rewards": numbers.astype(np.float32),
        "terminal": last & terminal,
        "last": last,
    }


def mask_of(numbers):
    return np.unpackbits(np.uint8(numbers)[:, None], axis=1).astype(bool)


def numbers_in(buffer, rows=slice(None)):
    return buffer["states"][rows, 0].tolist()


@pytest.mark.parametrize(
    ("terminal", "steps", "rewards", "discounts", "following"),
    [
        (True, 1, [4, 8, 16], [0.5, 0.5, 0], [8, 16]),
        (True, 2, [8, 16, 16], [0.25, 0, 0], [16]),
        (True, 9, [12, 16, 16], [0, 0, 0], []),
        (False, 1, [4, 8], [0.5, 0.5], [8, 16]),
        (False, 9, [8, 8], [0.25, 0.5], [16, 16]),
    ],
)
def test_steps_stop_at_the_end_of_an_episode(terminal, steps, rewards, discounts, following):
    buffer = ReplayBuffer(GAME, 10)
    buffer.add(**trajectory([4, 8, 16], terminal=terminal))
    buffer.add(**trajectory([100, 200]))
    batch = buffer.transitions(np.arange(len(rewards)), steps=steps, discount=0.5)
    assert batch.rewards.tolist() == rewards
    assert batch.discounts.tolist() == discounts
    assert batch.next_states[~batch.terminal, 0].tolist() == following


@pytest.mark.parametrize("seed", range(20))
def test_the_ring_agrees_with_a_plain_list(seed):
    generator = np.random.default_rng(seed)
    capacity, steps = generator.integers(1, 16), generator.integers(1, 5)
    buffer, written, expected = ReplayBuffer(GAME, capacity), 0, {}
    for _ in range(15):
        added = []
        for length in generator.integers(1, 7, generator.integers(1, 4)):
            numbers, terminal = range(written, written + length), generator.random() < 0.6
            written += length
            added.append(trajectory(numbers, terminal=terminal))
            moves = numbers if terminal else numbers[:-1]
            for place, number in enumerate(moves):
                taken = moves[place : place + steps]
                goes_on = taken[-1] + 1 in numbers
                expected[number] = (
                    sum(reward * 0.5**step for step, reward in enumerate(taken)),
                    *((0.5 ** len(taken), taken[-1] + 1) if goes_on else (0, number)),
                )
        buffer.add(**{name: np.concatenate([each[name] for each in added]) for name in added[0]})

        kept = range(max(0, written - capacity), written)
        assert sorted(numbers_in(buffer)) == list(kept)
        assert buffer.samplable == len(expected.keys() & kept)
        if buffer.samplable:
            batch = buffer.transitions(buffer.draw(300, generator), steps=steps, discount=0.5)
            drawn, following = batch.states[:, 0], batch.next_states[:, 0]
            assert set(drawn) == expected.keys() & kept
            found = zip(batch.rewards, batch.discounts, following, strict=True)
            assert list(found) == [expected[number] for number in drawn]
            assert (batch.terminal == (batch.discounts == 0)).all()
            assert (batch.actions == drawn % 8).all()
            assert (batch.masks == mask_of(drawn)).all()
            assert (batch.next_masks == mask_of(following)).all()


def test_rows_are_drawn_evenly():
    buffer = ReplayBuffer(GAME, 100)
    buffer.add(**trajectory([0, 1, 2], terminal=False))
    buffer.add(**trajectory([3, 4]))
    counts = np.bincount(buffer.draw(8000, np.random.default_rng(0)))
    assert counts.tolist() == pytest.approx([2000, 2000, 0, 2000, 2000], rel=0.07)


def test_the_buffer_owns_its_data_and_never_moves_it():
    buffer, rows = ReplayBuffer(GAME, 3), trajectory([5, 6, 7])
    buffer.add(**rows)
    for array in (*rows.values(), *buffer.transitions(np.arange(3))):
        array[:] = 0
    np.testing.assert_equal({name: buffer[name] for name in rows}, trajectory([5, 6, 7]))

    first_home = buffer["states"]
    for number in range(50):
        buffer.add(**trajectory([number]))
    assert sorted(first_home[:, 0]) == [47, 48, 49]


def test_noop_and_extra_columns_are_stored_like_the_rest():
    buffer = ReplayBuffer(GAME, 4, extra={"notes": 2})
    buffer.add(**trajectory([6, GAME.noop()]), notes=np.array([[1, 2], [3, 4]]))
    assert buffer["actions"].tolist() == [6, GAME.noop()]
    assert buffer["notes"].tolist() == [[1, 2], [3, 4]]


def test_a_restored_buffer_goes_on_from_the_same_place():
    buffer, restored = ReplayBuffer(GAME, 5), ReplayBuffer(GAME, 5)
    buffer.add(**trajectory(range(7), terminal=False))
    restored.set_state(buffer.get_state())
    restored.add(**trajectory([10, 11]))
    assert (numbers_in(restored), restored.samplable) == ([5, 6, 10, 11, 4], 4)
    assert numbers_in(buffer) == [5, 6, 2, 3, 4]


@pytest.mark.parametrize("capacity", [4, 8])
def test_a_ring_that_has_turned_fits_no_other_capacity(capacity):
    buffer = ReplayBuffer(GAME, 5)
    buffer.add(**trajectory(range(7)))
    with pytest.raises(InputError, match=f"5 rows .* capacity of {capacity}"):
        ReplayBuffer(GAME, capacity).set_state(buffer.get_state())


@pytest.mark.parametrize(
    ("capacity", "message"), [(10**13, "GB, which is more"), (0, "at least 1"), (1e3, "whole")]
)
def test_a_capacity_that_cant_be_is_refused_up_front(capacity, message):
    with pytest.raises(InputError, match=message):
        ReplayBuffer(GAME, capacity)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"masks": np.ones((2, 7), bool)}, r"'masks' of shape \(2, 8\), not \(2, 7\)"),
        ({"rewards": np.ones(1)}, r"'rewards' of shape \(2,\), not \(1,\)"),
        ({"last": np.zeros(2, bool)}, "whole trajectories"),
    ],
)
def test_bad_rows_are_refused_and_overwrite_nothing(changes, message):
    buffer = ReplayBuffer(GAME, 2)
    buffer.add(**trajectory([1, 2]))
    with pytest.raises(InputError, match=message):
        buffer.add(**trajectory([3, 4]) | changes)
    assert (numbers_in(buffer), buffer.samplable) == ([1, 2], 2)


def test_with_no_transition_there_is_nothing_to_draw():
    buffer = ReplayBuffer(GAME, 4)
    buffer.add(**trajectory([1], terminal=False))
    with pytest.raises(InputError, match="no transition"):
        buffer.draw(1, np.random.default_rng(0))


def prioritised(capacity, errors, **settings):
    """With a row for each of `errors`, and then one that has no target."""
    buffer = PrioritisedBuffer(GAME, capacity, ReplaySettings(**settings))
    buffer.add(**trajectory(range(len(errors) + 1), terminal=False))
    buffer.reprioritise(buffer.serials(np.arange(len(errors))), np.float32(errors) - LEAST_ERROR)
    return buffer


def draws(buffer):
    rows = buffer.draw(12_000, np.random.default_rng(0))
    return pytest.approx((np.bincount(rows, minlength=len(buffer)) / len(rows)).tolist(), rel=0.07)


@pytest.mark.parametrize("capacity", [4, 5, 7, 100])
def test_prioritised_rows_are_drawn_by_a_power_of_their_errors(capacity):
    assert draws(prioritised(capacity, [1, 9, 16], alpha=0.5)) == [1 / 8, 3 / 8, 4 / 8, 0]


@pytest.mark.parametrize(("progress", "power"), [(0, 0.5), (1, 1)])
def test_weights_make_up_for_priorities_fully_by_the_end(progress, power):
    buffer = prioritised(9, [1, 3, 8], alpha=1, beta=0.5)
    expected = np.array([4, 4 / 3, 1 / 2]) ** power
    assert buffer.corrections(np.arange(3), progress) == pytest.approx(expected, rel=1e-5)


def test_a_new_row_gets_the_highest_priority_and_not_the_error_of_the_row_it_replaced():
    buffer = prioritised(4, [1, 3, 4], alpha=1)
    drawn = buffer.serials(np.array([0, 1]))
    buffer.add(**trajectory([50]))
    buffer.reprioritise(drawn, np.float32([100, 2 - LEAST_ERROR]))
    restored = PrioritisedBuffer(GAME, 4, ReplaySettings(alpha=1))
    restored.set_state(buffer.get_state())
    assert draws(buffer) == [0.4, 0.2, 0.4, 0] == draws(restored)


@pytest.mark.parametrize("seed", range(10))
def test_priorities_agree_with_a_plain_dict_as_the_ring_turns(seed):
    generator = np.random.default_rng(seed)
    capacity, written, highest, expected = generator.integers(2, 20), 0, 1.0, {}
    buffer = PrioritisedBuffer(GAME, capacity, ReplaySettings(alpha=1, beta=1))
    drawn = np.zeros(0, int)
    for length in generator.integers(2, 9, 12):
        numbers, terminal = range(written, written := written + length), generator.random() < 0.5
        buffer.add(**trajectory(numbers, terminal=terminal))
        expected |= dict.fromkeys(numbers if terminal else numbers[:-1], highest)
        expected = {key: value for key, value in expected.items() if key >= written - capacity}
        errors = 3 * generator.random(len(drawn))
        buffer.reprioritise(drawn, errors - LEAST_ERROR)  # of rows drawn before that `add`
        expected |= {key: it for key, it in zip(drawn, errors, strict=True) if key in expected}
        highest = max(highest, *expected.values())

        rows = np.unique(buffer.draw(5, generator))
        drawn = buffer.serials(rows)
        assert drawn.tolist() == numbers_in(buffer, rows)
        mean = np.mean(list(expected.values()))
        corrections = [mean / expected[key] for key in drawn]
        assert buffer.corrections(rows, 0) == pytest.approx(corrections, rel=1e-5)
