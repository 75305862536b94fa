"""Slips that show only against a changed model: the prior left out, or `pm.gp`'s jitter."""

from collections.abc import Callable, Iterator

import numpy as np

from twinbayes.analytic.distributions import (
    Beta,
    Dirichlet,
    Distribution,
    Gamma,
    Gaussian,
    InverseGamma,
)

from ..claims import Point
from . import linear_gaussian
from .joint import GP_JITTER, Joint, jitter_constants
from .linear_gaussian import NotLinearGaussian
from .slices import Target


def without_prior(
    joint: Joint, target: Target, name: str, claim: Distribution, passes: Callable[[Target], bool]
) -> Iterator[str]:
    """`passes` says whether the claim is right for some other target."""
    if name not in joint.symbols:
        return

    def likelihood(point: Point) -> float:
        return target(point) - joint.log_prior(name, point)

    def no_prior_counts(point: Point) -> float:
        """With the prior's parameters at zero, rather than at the values that make it flat."""
        x = point[name]
        both_ends = np.log1p(-x).sum() if isinstance(claim, Beta) else 0.0
        return likelihood(point) - np.log(x).sum() - both_ends

    def centred_prior(point: Point) -> float:
        """A Gaussian prior's mean is all that makes it differ between x and −x."""
        mirrored = point | {name: -point[name]}
        return target(point) - (joint.log_prior(name, point) - joint.log_prior(name, mirrored)) / 2

    counts = isinstance(claim, Gamma | InverseGamma | Beta | Dirichlet)
    if passes(likelihood) or (counts and passes(no_prior_counts)):
        yield "The prior is left out: the claim is what the data alone give."
    elif passes(lambda point: joint.log_prior(name, point)):
        yield "The data are left out: the claim is the prior."
    elif claim.is_gaussian and passes(centred_prior):
        yield "The prior's mean is left out."


def jitter(
    joint: Joint,
    own: tuple[str, ...],
    point: Point,
    name: str,
    claim: Distribution,
    truth: Gaussian,
) -> Iterator[str]:
    """Solve the model again with a thousandth of the jitter, and see if the gap goes with it."""
    if not jitter_constants([joint.log_density_graph, joint.graph(name)]):
        return

    def gap(law: Gaussian) -> float:
        means, covs = np.ravel(claim.mean) - law.mean, claim.cov - law.cov
        return max(np.abs(means).max() * truth.sd.max(), np.abs(covs).max())

    try:
        chart = Joint(joint.model, jitter=GP_JITTER / 1_000).chart(own)
        if gap(linear_gaussian.solve(chart, point).law(name)) < gap(truth) / 50:
            yield (
                "The gap is pm.gp's jitter, which adds 1e-6 to the covariance's diagonal. "
                "Add it to your formula too, or give pm.gp a smaller one."
            )
    except NotLinearGaussian:
        return
