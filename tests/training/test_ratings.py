import numpy as np
import pytest

from sparring.training.intervals import wilson
from sparring.training.matches.ratings import fit_ratings


def test_three_wins_in_four_are_191_points():
    strong, weak = fit_ratings(np.array([[0, 7500], [2500, 0]]))
    assert strong.elo == pytest.approx(-weak.elo)
    assert strong.elo - weak.elo == pytest.approx(400 * np.log10(3), abs=0.1)
    # Half of the difference's margin, 1.96 x 173.7 / sqrt(n p q).
    assert strong.high - strong.elo == pytest.approx(3.93, abs=0.01)


@pytest.mark.parametrize("games", [1, 100, 1_000_000])
def test_the_unbeaten_and_the_winless_get_finite_ratings_in_order(games):
    ratings = np.array(fit_ratings(np.triu(np.full((4, 4), games), 1)))
    assert np.isfinite(ratings).all()
    assert (np.diff(ratings[:, 0]) < 0).all()


def test_the_intervals_hold_the_true_ratings_19_times_in_20():
    truth, generator, held = np.array([-250, -50, 0, 300]), np.random.default_rng(0), []
    chances = 1 / (1 + 10 ** (np.subtract.outer(truth, truth) / -400))
    for _ in range(200):
        wins = np.triu(generator.binomial(100, chances), 1)
        _, low, high = np.array(fit_ratings(wins + np.tril(100 - wins.T, -1))).T
        held.append((low <= truth) & (truth <= high))
    assert np.mean(held) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (81, 263), (20, 20)])
def test_wilson_agrees_with_scipy(successes, trials):
    from scipy.stats import binomtest

    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson(successes / trials, trials) == pytest.approx(tuple(expected))
