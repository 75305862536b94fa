"""The chance that one beta variable exceeds another."""

import numpy as np
from scipy import special


def beta_exceeds(a: float, b: float, c: float, d: float) -> float:
    """P(Beta(a, b) > Beta(c, d)): the wider law's tail, averaged over the narrower law."""
    if 1 / a + 1 / b > 1 / c + 1 / d:
        a, b, c, d = d, c, b, a  # 1 − second > 1 − first
    z = np.linspace(-8, 8, 321)
    weights, tail = np.exp(-(z**2) / 2), special.ndtr(-np.abs(z))
    # x and 1 − x are found apart, as either may be too near 1 to give the other.
    x = np.where(z < 0, special.betaincinv(a, b, tail), special.betainccinv(a, b, tail))
    rest = np.where(z < 0, special.betainccinv(b, a, tail), special.betaincinv(b, a, tail))
    below = np.where(x < 0.5, special.betainc(c, d, x), special.betaincc(d, c, rest))
    return float(below @ weights / weights.sum())
