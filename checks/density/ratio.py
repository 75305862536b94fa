"""Whether log p − log q is constant along one slice."""

from collections.abc import Callable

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
        x, log_p = probe(law, asked)
        log_q = law.logpdf(x)
        usable = ~np.isnan(log_p) & ~_on_edge(law, x) & (log_p < np.inf) & (log_q < np.inf)
        outside = ~np.isfinite(law.to_scores(x)).all(axis=-1)
        both = usable & np.isfinite(log_p) & np.isfinite(log_q)
        central = np.arange(len(x)) < LINE + NEAR
        if (usable & central & np.isneginf(log_p) & np.isfinite(log_q)).any():
            return Match(False, np.inf, np.nan, remark=_MASS_OUTSIDE)
        if both[:LINE].sum() < LINE or (both & central).sum() < LINE + 3:
            return Match.unknown("the densities are not finite near the claim")

        residual = log_p - log_q
        constant = float(np.median(residual[:LINE]))
        drop = np.abs(log_q - np.median(log_q[:LINE]))
        weight = 1 + drop + np.nan_to_num(squares) / 2
        noise = np.sqrt(np.mean(np.diff(residual[:LINE], 4) ** 2) / 70)
        resolution = FLOOR + 16 * noise + 2 * (rounding.allowance(law) + extra_allowance)
        allowed = resolution * weight + SLACK * (np.abs(log_p) + np.abs(log_q))
        excess = residual - constant
        matters = np.where(np.isnan(squares), drop < NEGLIGIBLE, drop < 100 + squares)
        wrong = both & ((excess > allowed) | ((excess < -allowed) & matters))
        for i in np.flatnonzero(wrong):
            # Near an edge or a singular matrix, one probe's own rounding can dwarf the centre's.
            wrong[i] = abs(excess[i]) > allowed[i] + 64 * _sensitivity(law, x[i])
        # A wrong claim can make log p enormous, and its rounding then says nothing of the claim.
        error = float(np.max((np.abs(excess) / weight)[both & central]))

    if (usable & outside & np.isfinite(log_p)).any():
        return Match(False, np.inf, resolution, remark=_MASS_MISSING)
    if (usable & np.isneginf(log_p) & np.isfinite(log_q) & (drop < NEGLIGIBLE)).any():
        return Match(False, np.inf, resolution, remark=_MASS_OUTSIDE)
    remark = _TAILS if wrong.any() and not (wrong & ~np.isnan(squares)).any() else ""
    return Match(not wrong.any(), error, min(resolution, rounding.HARMLESS), constant, remark)


def _sensitivity(law: Distribution, x: Array) -> float:
    """How much log q moves when x moves in its last digit."""
    flips = np.random.default_rng(4).choice([-1.0, 1.0], (4, *x.shape))
    if x.ndim == 2 and np.array_equal(x, x.T):
        flips = np.triu(flips) + np.triu(flips, 1).mT
    return float(np.abs(law.logpdf(x + flips * np.spacing(x)) - law.logpdf(x)).max())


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
