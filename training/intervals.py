"""Confidence intervals, all at 95%."""

from math import sqrt
from statistics import NormalDist

Z95 = NormalDist().inv_cdf(0.975)


def wilson(share: float, count: float) -> tuple[float, float]:
    """The interval for a share of `count` trials. It stays honest at 0 and at 1."""
    pull = Z95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    # Rounding must not push an end past the share, or out of 0 to 1.
    return min(share, max(0.0, centre - margin)), max(share, min(1.0, centre + margin))
