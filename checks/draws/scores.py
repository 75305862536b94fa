"""Turn draws into series that are standard normal if the claim is right."""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from twinbayes.analytic.distributions import Array, Distribution, Elementwise, GaussianPath

from .gaussian_scores import of_gaussian
from .precision import Derived
from .series import AS_SCORE, Doubt, Finding, Violation, of_scores


def of_law(law: Distribution, x: Derived, name: str, names: list[str]) -> Iterator[Finding]:
    """Entry by entry where the claim allows, and last of all as independent scores."""
    x = x.map(lambda values: values.reshape(values.shape[:2] + law.event_shape))
    if law.is_gaussian:
        # A path's own scores follow its steps, which say more than its principal axes.
        stepwise = isinstance(law, GaussianPath) and law.n_scores == law.size
        yield from of_gaussian(law, x, name, names, whiten=not stepwise)
        if not stepwise:
            return
    elif not isinstance(law, Elementwise) and (each := law.marginals) is not None:
        labels, gain = _entry_labels(names), _gain(each)
        z = x.map(each.to_scores)
        yield from of_scores(z, labels, None, entrywise=True, gain=gain, raw=x.values)
    yield from of_own_scores(law, x.map(law.to_scores), x.values, name, names)


def of_own_scores(
    law: Distribution, z: Derived, raw: Array, name: str, names: list[str]
) -> Iterator[Finding]:
    """`z` came from the `to_scores` of this law, or of others like it."""
    count = z.values.shape[-1]
    if isinstance(law, Elementwise):
        labels, gain = _entry_labels(names), _gain(law)
        yield from of_scores(z, labels, np.eye(count), entrywise=True, gain=gain, raw=raw)
        return
    labels = [f"{name} (normal score {k + 1} of {count})" for k in range(count)]
    findings = list(of_scores(z, labels, np.eye(count), entrywise=False, raw=raw))
    off_support = any(isinstance(finding, Violation) for finding in findings)
    if off_support and count < law.size and z.computation.is_single_precision and _is_fragile(law):
        yield Doubt(f"the draws of {name} have too few digits to lie on the claim's thin support")
        return
    yield from findings


def _entry_labels(names: list[str]) -> list[str]:
    return [entry + AS_SCORE for entry in names]


def _is_fragile(law: Distribution) -> bool:
    """Whether single precision throws the law's own draws off its support."""
    rounded = law.sample(64, seed=0).astype(np.float32).astype(float)
    return not np.isfinite(law.to_scores(rounded)).all()


def _gain(law: Elementwise) -> Array:
    """How much the scores shrink when each entry shrinks towards its median, at most as much."""
    if law.is_discrete:
        return np.ones(law.size)
    nodes, weights = hermegauss(7)
    x = law.from_scores(np.repeat(nodes[:, None], law.size, axis=1))
    median = x[len(nodes) // 2]
    with np.errstate(all="ignore"):
        before, after = (weights @ law.to_scores(median + c * (x - median)) ** 2 for c in (1, 0.95))
        gain = np.log(after / before) / (2 * np.log(0.95))
    return np.where(gain > 0, gain, 1).clip(max=1)
