"""The right law, where a claimed one is wrong."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution, with_parameters

from ..claims import Point
from ..density.slices import DoesNotApply, Section
from .families import MAX_SCATTERED
from .fitting import MAX_DIFFERENCES, Fit, candidates, is_right
from .standard import FAMILIES, family_name

#: A family that is not an exponential one is fitted with up to this many numbers.
MAX_PARAMETERS = 12
#: The name of a binomial's trials, and of a shift, which stay whole numbers.
_WHOLE = ("n", "loc", "low", "high", "values", "total")


@dataclass(frozen=True, eq=False)
class Repair:
    law: Distribution
    at: Callable[[Point], Distribution | None]
    fit: Fit | None = None


def can_fit(claim: Distribution) -> bool:
    """Whether a failed repair shows that the posterior is not in the claim's family."""
    most = 2 * MAX_DIFFERENCES if claim.is_gaussian else MAX_SCATTERED
    return claim.size <= most and any(family.name == family_name(claim) for family in FAMILIES)


def repair(section: Section, claim: Distribution) -> Repair | None:
    """A law that passes the density check, from the claimed family if there is one."""
    standard = next((f for f in candidates(section, claim) if is_right(section, f.law)), None)
    if standard and (standard.family or claim.name in (standard.law.name, "bernoulli")):
        return Repair(standard.law, standard.law_at, standard)
    if (law := refitted(section, claim)) and is_right(section, law):
        return Repair(law, lambda point: refitted(replace(section, point=point), law), standard)
    return Repair(standard.law, standard.law_at, standard) if standard else None


def refitted(section: Section, law: Distribution) -> Distribution | None:
    """The claim's own family, with its parameters found by least squares on the log density."""
    from scipy.optimize import least_squares

    if law.is_discrete != section.part.is_discrete:
        return None
    given = {key: np.asarray(value, float) for key, value in law.parameters.items()}
    fixed = {key for key in given if not np.isfinite(given[key]).all()}
    if law.is_discrete:
        fixed |= {key for key in _WHOLE if key != "n" or law.name != "nbinom"}
    elif np.isfinite(getattr(law, "support", [np.inf])[0]).any():
        fixed.add("loc")
    free = {key: value for key, value in given.items() if key not in fixed}
    if not 0 < sum(value.size for value in free.values()) <= MAX_PARAMETERS or law.is_gaussian:
        return None
    start = np.concatenate([value.ravel() for value in free.values()])
    ends = np.cumsum([value.size for value in free.values()])[:-1]

    def made(vector: Array) -> Distribution:
        parts = zip(free.items(), np.split(vector, ends), strict=True)
        found = {key: part.reshape(old.shape) for (key, old), part in parts}
        square = {k: (v + v.T) / 2 for k, v in found.items() if v.ndim == 2 and k == "scale"}
        return with_parameters(law, found | square)

    scores = 2 * np.random.default_rng(5).normal(size=(12 + 3 * len(start), law.n_scores))
    # A table or a mixture is not made from the parameters that it shows.
    with suppress(ValueError, TypeError, DoesNotApply):
        for _ in range(2):
            x, log_p = section(made(start), made(start).from_scores(scores))
            x, log_p = x[np.isfinite(log_p)], log_p[np.isfinite(log_p)]

            def misses(vector: Array, x: Array = x, log_p: Array = log_p) -> Array:
                try:
                    gaps = made(vector).logpdf(x) - log_p
                except ValueError:
                    return np.full(len(x), np.inf)
                return gaps - gaps.mean()

            tight = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "max_nfev": 60}
            found = least_squares(misses, start, "3-point", x_scale="jac", **tight)
            if found.cost > 1e-8:
                return None
            start = found.x
        return made(start)
    return None
