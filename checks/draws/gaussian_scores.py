"""Draws of a Gaussian: entry by entry, along its principal axes, and where it allows no spread."""

from collections.abc import Generator, Iterator

import numpy as np
from numpy.typing import NDArray

from twinbayes.analytic.distributions import Array, Distribution

from .precision import Derived
from .series import Doubt, Finding, Violation, of_scores

EPS = float(np.finfo(float).eps)
#: Directions of a correlation matrix with less variance than this are bounded, not whitened.
FLAT = 1e-8


def rounding_of(law: Distribution) -> Array:
    """For each entry, the variance that the claim's arithmetic cannot tell from zero."""
    return np.broadcast_to(getattr(law, "rounding", 0.0), law.size)


def of_gaussian(
    law: Distribution, x: Derived, name: str, names: list[str], whiten: bool = True
) -> Iterator[Finding]:
    mean, var, rounding = np.ravel(law.mean), np.ravel(law.var), rounding_of(law)
    gaps = x.map(lambda values: values.reshape(*values.shape[:2], -1) - mean)
    tested = yield from _sort_entries(gaps, law, names)
    if not tested.any():
        return
    var, rounding, sd = var[tested], rounding[tested], np.sqrt(var[tested])
    z, names = gaps.columns(tested).map(lambda gap: gap / sd), _chosen(names, tested)
    del gaps
    corr = (law.cov[np.ix_(tested, tested)] / sd / sd[:, None]).clip(-1, 1)
    if np.count_nonzero(corr) == len(corr):
        yield from of_scores(
            z, names, corr, entrywise=True, claim_rounding=_claim_rounding(rounding / var)
        )
        return
    variances, axes = np.linalg.eigh(corr)
    variances, axes = variances[::-1], axes[:, ::-1]
    # A negative eigenvalue is a sample of the claim's own rounding.
    axis_rounding = (rounding / var) @ axes**2 + max(-variances[-1], 0)
    wide = variances > np.maximum(FLAT, 1e3 * axis_rounding)
    if not wide.all():
        # A singular covariance often comes of a subtraction, which leaves the large entries'
        # rounding in the small ones.
        inherited = 100 * EPS * var.max()
        rounding, axis_rounding = rounding + inherited, axis_rounding + (inherited / var) @ axes**2
        held = z.map(lambda u: u[:, :: max(u.shape[1] // 2_000, 1)] @ axes[:, ~wide])
        yield from of_held(held, name, variances[~wide].clip(0), axis_rounding[~wide])
    yield from of_scores(
        z, names, corr, entrywise=True, claim_rounding=_claim_rounding(rounding / var)
    )
    if whiten and wide.any():
        whitening = axes[:, wide] / np.sqrt(variances[wide])
        labels = [f"{name} along principal axis {k + 1}" for k in np.flatnonzero(wide)]
        white, claim_rounding = (
            z.map(lambda u: u @ whitening),
            _claim_rounding(axis_rounding[wide] / variances[wide]),
        )
        yield from of_scores(
            white, labels, np.eye(len(labels)), entrywise=False, claim_rounding=claim_rounding
        )


def _claim_rounding(share: Array) -> Array:
    """The error in a log variance, when this share of the variance may be rounding."""
    with np.errstate(divide="ignore"):
        return -np.log1p(-share.clip(max=1))


def _chosen(names: list[str], mask: NDArray[np.bool_]) -> list[str]:
    return [names[i] for i in np.flatnonzero(mask)]


def _sort_entries(
    gaps: Derived, law: Distribution, names: list[str]
) -> Generator[Finding, None, NDArray[np.bool_]]:
    """Returns the entries to test by statistics. Each of the rest is fixed, or gives a finding."""
    var = np.ravel(law.var)
    fixed, tested = var <= rounding_of(law), (gaps.values != gaps.values[0, 0]).any(axis=(0, 1))
    for i in np.flatnonzero(~fixed & ~tested):
        yield Doubt(
            f"the draws of {names[i]} never move, so its sd of {var[i] ** 0.5:.3g} is untested"
        )
    if fixed.any():
        loose = yield from of_fixed(gaps, law, fixed, names, testable=tested & (var > 0))
        tested[fixed] = loose
    return tested


def of_fixed(
    gaps: Derived,
    law: Distribution,
    fixed: NDArray[np.bool_],
    names: list[str],
    testable: NDArray[np.bool_],
) -> Generator[Finding, None, NDArray[np.bool_]]:
    """Entries that the claim declares fixed must stay put, to their own last digits.

    Returns which of them vary within the claim's rounding, and are `testable` instead.
    """
    gaps, names = gaps.columns(fixed), _chosen(names, fixed)
    digits, unknown = 4 * gaps.computation.noise(ulps=256), np.sqrt(rounding_of(law)[fixed])
    offset, spread = np.abs(gaps.values.mean(axis=(0, 1))), gaps.values.std(axis=(0, 1))
    off, sd = np.hypot(offset, spread), np.ravel(law.sd)[fixed]
    largest = max(np.abs(law.mean).max(), law.sd.max())
    # Rounding on the scale of the whole law says that a variance is lost, not that it is zero.
    negligible = np.minimum(unknown, 1e-3 * largest)
    still = digits + 1e-3 * negligible
    put = (np.maximum(spread, sd) <= still) & (offset <= digits + negligible)
    own = 12 * unknown + digits
    # The sampler may have computed this entry from much larger ones.
    wrong = off > own + 1e-10 * largest
    loose = (spread > still) & ~wrong & testable[fixed]
    for i in np.flatnonzero(~put & ~loose):
        text = (
            f"{names[i]} is claimed to have an sd of {sd[i]:.3g}, "
            f"but its draws are typically {off[i]:.3g} from its mean"
        )
        excuse = "the claim's own" if off[i] <= own[i] else "larger entries'"
        yield Violation(text) if wrong[i] else Doubt(f"{text}, which {excuse} rounding may explain")
    return loose


def of_held(
    held: Derived, name: str, variances: Array | float, axis_rounding: Array | float
) -> Iterator[Finding]:
    """Combinations of standardised entries that the claim gives next to no variance."""
    spread, allowed = np.mean(held.values**2, axis=(0, 1)), 4 * variances + 10 * FLAT
    if (spread <= allowed).all():
        return
    text = (
        f"the claim holds a combination of the entries of {name} fixed, "
        f"but the draws move {np.sqrt(spread.max()):.2g} sd along it"
    )
    excused = (spread <= allowed + 100 * axis_rounding + (4 * held.computation.noise()) ** 2).all()
    yield Doubt(f"{text}, which rounding may explain") if excused else Violation(text)
