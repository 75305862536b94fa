"""Whether log p − log q is constant along one slice."""

from collections.abc import Callable
from typing import Any

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution, Elementwise

from . import rounding
from .rounding import FLOOR, SLACK, Match

#: (law, values) → (the values probed, the unnormalised log density at each)
type Probe = Callable[[Distribution, Array], tuple[Array, Array]]

#: Probes on a short line, whose fourth differences are pure rounding, and then near the claim.
LINE, NEAR = 10, 20
#: Beyond this many nats below its peak, the claim has no mass that a missing tail could remove.
NEGLIGIBLE = 30.0


def probes(law: Distribution) -> tuple[Array, Array]:
    """Values to compare at, and the squared length of their scores (NaN where not known)."""
    rng, d = np.random.default_rng(3), law.n_scores
    start, direction = rng.normal(size=(2, d)) / np.sqrt(d)
    axes = np.eye(d) if d <= 4 else rng.normal(size=(4, d)) / np.sqrt(d)
    axes = np.vstack([axes, -axes])
    z = np.vstack(
        [
            start / 2 + 1e-3 * np.arange(LINE)[:, None] * direction,
            rng.normal(size=(NEAR, d)),
            *(reach * axes for reach in (2, 4, 6.5)),
            *(sign * 6.5 * np.eye(d)[: 50 * (d > 4)] for sign in (-1, 1)),
        ]
    )
    near = law.from_scores(z)
    # Straight lines leave the claim's support, and find a second mode or a heavier tail.
    centre = law.from_scores(np.zeros(d))
    steps = law.from_scores(axes) - centre
    far = [centre + 2.0**k * steps for k in (1, 3, 4, 5, 7, 10, 14)] + [-near[LINE : LINE + 2]]
    if isinstance(law, Elementwise):
        for edge in law.support:
            beyond = centre + (edge - centre) * 1.001
            far.append(np.where(np.isfinite(beyond), beyond, centre)[None])
    x = np.concatenate([near, *far])
    squares = np.concatenate([np.sum(z**2, axis=1), np.full(len(x) - len(z), np.nan)])
    finite = np.isfinite(x).reshape(len(x), -1).all(axis=1)
    return np.where(finite.reshape(-1, *[1] * centre.ndim), x, centre), squares


def compare(probe: Probe, law: Distribution, extra_allowance: float = 0.0) -> Match:
    with np.errstate(all="ignore"):
        asked, squares = probes(law)
        residual, log_q, size = _measure(probe, law, asked)
        central = np.arange(len(asked)) < LINE + NEAR
        if np.isneginf(residual[central]).any():
            return Match(False, np.inf, np.nan, remark=_MASS_OUTSIDE)
        finite = np.isfinite(residual)
        if not finite[:LINE].all() or finite[central].sum() < LINE + 3:
            return Match.unknown("the densities are not finite near the claim")

        constant = float(np.median(residual[:LINE]))
        drop = np.nan_to_num(np.abs(log_q - np.median(log_q[:LINE])), posinf=0)
        weight = 1 + drop + np.nan_to_num(squares) / 2
        noise = np.sqrt(np.mean(np.diff(residual[:LINE], 4) ** 2) / 70)
        resolution = FLOOR + 16 * noise + 2 * (rounding.allowance(law) + extra_allowance)
        allowed, excess = resolution * weight + SLACK * size, residual - constant
        # Mass that the claim lacks always matters. Mass that the model lacks may be negligible.
        matters = drop < NEGLIGIBLE + np.where(finite, np.nan_to_num(squares), 0)
        suspects = np.flatnonzero((excess > allowed) | ((excess < -allowed) & matters))
        wrong = _repeatable(probe, law, asked, suspects, constant, allowed)
        error = float(np.max((np.abs(excess) / weight)[finite & central]))

    for infinity, remark in [(np.inf, _MASS_MISSING), (-np.inf, _MASS_OUTSIDE)]:
        if (excess[wrong] == infinity).any():
            return Match(False, np.inf, resolution, remark=remark)
    remark = _TAILS if len(wrong) and np.isnan(squares[wrong]).all() else ""
    return Match(not len(wrong), error, min(resolution, rounding.HARMLESS), constant, remark)


def _measure(probe: Probe, law: Distribution, asked: Array) -> tuple[Array, Array, Array]:
    """log p − log q (NaN where it means nothing), log q, and the size of the two."""
    x, log_p = probe(law, asked)
    log_q = law.logpdf(x)
    underflow = np.isneginf(log_q) & np.isfinite(law.to_scores(x)).all(axis=-1)
    usable = ~_on_edge(law, x) & ~underflow & (log_p < np.inf) & (log_q < np.inf)
    size = np.nan_to_num(np.abs(log_p) + np.abs(log_q), posinf=0)
    return np.where(usable, log_p - log_q, np.nan), log_q, size


def _repeatable(
    probe: Probe, law: Distribution, asked: Array, suspects: Any, constant: float, allowed: Array
) -> Any:
    """The suspects whose neighbours are off by the same amount.

    Near an edge or a singular matrix, a probe's own rounding can dwarf the centre's. Rounding
    changes from one neighbour to the next, and a mistake does not.
    """
    if len(suspects) == 0:
        return suspects
    suspects = suspects[np.unique(np.linspace(0, len(suspects) - 1, 8).round().astype(int))]
    inward = law.from_scores(np.zeros(law.n_scores)) - asked[suspects]
    nearby = np.concatenate([asked[suspects] + 1e-7 * k * inward for k in range(1, 7)])
    excess = _measure(probe, law, nearby)[0].reshape(6, -1) - constant
    steady = (excess == excess[0]).all(axis=0) | (
        np.ptp(excess, axis=0) < np.abs(excess).min(axis=0) / 10
    )
    return suspects[steady & (np.abs(excess) > allowed[suspects]).all(axis=0)]


def _on_edge(law: Distribution, x: Array) -> np.ndarray:
    """Probes that rounded onto the edge of the support, where a density may be anything."""
    each = law.marginals
    if each is None:
        return np.zeros(len(x), bool)
    low, high = each.support
    edge = (np.abs(x - low) < 1e-290) | (np.abs(x - high) < 1e-290)
    return edge.reshape(len(x), -1).any(axis=1)


_MASS_OUTSIDE = "The claim gives weight to values that the model rules out."
_MASS_MISSING = "The model allows values outside the claim's support."
_TAILS = "It is right near its own peak, but the model has more mass far away: a tail or a mode."
