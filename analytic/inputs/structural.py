"""The matrices of a level, a slope and a season, for the `kalman` topic.

reading = level + season + noise          level′ = level + slope + shock
slope′ = slope + shock                    the last `season` seasons sum to a shock
"""

import numpy as np

from .arrays import Array


def trend_and_season(*, trend: bool = False, season: int | None = None) -> dict[str, Array]:
    """`transition_matrix` and `observation_matrix`, as keywords.

    The states are the level, the slope if there is a `trend`, and the latest `season` − 1 seasonal
    effects, newest first. Only the first of those takes a shock.
    """
    if season is not None and not (isinstance(season, int | np.integer) and season >= 2):
        raise ValueError(f"season must be a whole number of steps from 2 up, but is {season!r}")
    s = 2 if trend else 1
    k = s + (season or 1) - 1
    A, H = np.eye(k), np.eye(1, k)[0]
    A[0, :s] = 1
    if season:
        A[s:, s:] = np.eye(k - s, k=-1)
        A[s, s:], H[s] = -1, 1
    return {"transition_matrix": A, "observation_matrix": H}
