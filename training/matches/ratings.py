"""Elo ratings from the results of games between pairs of players."""

from math import log
from typing import NamedTuple

import numpy as np
from scipy.optimize import root
from scipy.special import expit

from ...games.arrays import Array
from ..intervals import Z95

ELO = 400 / log(10)  # points for one unit of log-odds


class Rating(NamedTuple):
    elo: float
    low: float  # the 95% interval
    high: float


def fit_ratings(points: Array) -> list[Rating]:
    """The likeliest ratings under the Bradley-Terry model, with a mean of 0.

    `points[i, j]` is what i took from j: 1 for each win and a half for each draw. Every player also
    gets one imaginary draw, shared out over its rivals, which keeps an unbeaten one finite.
    """
    players = len(points)
    points = (points + 0.5 / (players - 1)) * (1 - np.eye(players))
    games = points + points.T

    # The likelihood peaks where everyone's expected points equal their real ones. Only differences
    # matter to that, so adding the sum of the strengths picks the solution with a mean of 0.
    def excess(strengths: Array) -> Array:
        surplus: Array = (games * expit(_leads(strengths)) - points).sum(axis=1)
        return surplus + float(strengths.sum())

    def curvature(strengths: Array) -> Array:
        leads = _leads(strengths)
        information = games * expit(leads) * expit(-leads)
        hessian: Array = np.diag(information.sum(axis=1)) - information + 1
        return hessian

    strengths = root(excess, np.zeros(players), jac=curvature, method="lm").x
    centre = np.eye(players) - 1 / players
    variances = np.diag(centre @ np.linalg.inv(curvature(strengths)) @ centre)
    return [
        Rating(float(elo), float(elo - margin), float(elo + margin))
        for elo, margin in zip(ELO * centre @ strengths, ELO * Z95 * variances**0.5, strict=True)
    ]


def _leads(strengths: Array) -> Array:
    return np.subtract.outer(strengths, strengths)
