import numpy as np
import pytest
from scipy.stats import chisquare

from sparring.games import InputError
from sparring.games.keys import below, choose, episode_keys, fold, fold_each, mix, uniform

KEYS = episode_keys(0, np.arange(60_000))


def test_mix_is_splitmix64():
    first_outputs = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert [mix(0, salt) for salt in range(3)] == first_outputs


def test_seeds_episodes_and_salts_never_share_a_key():
    keys = [episode_keys(seed, np.arange(1000)) for seed in range(5)]
    keys += [fold(each, salt) for each in keys for salt in range(5)]
    assert len(np.unique(keys)) == 30_000


def test_fold_each_takes_a_salt_for_each_key():
    assert fold_each(KEYS[:2], np.array([5, 9])).tolist() == [fold(KEYS, 5)[0], fold(KEYS, 9)[1]]


def test_uniform_is_even_and_below_one():
    assert chisquare(np.histogram(uniform(KEYS), 20, (0, 1))[0]).pvalue > 0.001
    assert uniform(np.array([0, 2**64 - 1], np.uint64)).tolist() == [0, 1 - 2**-53]


def test_below_takes_the_plain_number_that_mix_returns():
    assert [below(mix(0, salt), 16) for salt in range(3)] == [0xE, 0x6, 0x0]


def test_choose_needs_a_key_for_each_row():
    with pytest.raises(InputError, match="a key for each row"):
        choose(np.ones((3, 2), bool), KEYS[:2])


def test_choose_is_even_over_the_allowed():
    allowed = np.array([False, True, True, False, True, False, True])
    counts = np.bincount(choose(np.tile(allowed, (len(KEYS), 1)), KEYS))
    assert not counts[~allowed].any()
    assert chisquare(counts[allowed]).pvalue > 0.001


def test_choose_is_allowed_for_every_mask_at_the_extreme_keys():
    masks = (np.arange(1, 256)[:, None] >> np.arange(8) & 1).astype(bool)
    for key in 0, 2**64 - 1:
        assert masks[np.arange(255), choose(masks, np.full(255, key, np.uint64))].all()
