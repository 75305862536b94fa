"""The mean and variance of normal data, or of the logs of log-normal data.

    variance ~ InverseGamma(a₀, b₀)      mu ~ N(m₀, variance / κ₀)      yᵢ ~ N(mu, variance)

The prior is worth κ₀ readings at m₀. Averaged over the variance, mu is Student t. `posterior`
measures from the first reading, which keeps the digits of ȳ − m₀ under a large offset.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from .conjugate.conditionals import given_variance
from .conjugate.normal import NormalInverseGamma
from .conjugate.updates import Conjugate
from .distributions import Elementwise, InverseGamma
from .distributions.heavy_tails import Exponentiated
from .distributions.observed import observes
from .inputs import arrays as check
from .inputs import records


def formula(
    y: np.ndarray,
    prior_mean: np.ndarray | float,
    prior_count: np.ndarray | float,
    prior_shape: np.ndarray | float,
    prior_scale: np.ndarray | float,
    log_normal: bool = False,
    groups: np.ndarray | None = None,
) -> tuple:
    """m, kappa, a and b in mu ~ N(m, variance / kappa) and variance ~ InverseGamma(a, b)."""
    if groups is not None:  # each is a problem of its own
        priors = enumerate(np.c_[prior_mean, prior_count, prior_shape, prior_scale])
        each = [formula(y[groups == k], m, c, a, b, log_normal) for k, (m, c, a, b) in priors]
        return tuple(np.transpose(each))
    if log_normal:
        y = np.log(y)
    n, y_bar = len(y), y.mean()
    Q = np.sum((y - y_bar) ** 2)
    kappa = prior_count + n
    m = (prior_count * prior_mean + n * y_bar) / kappa
    b = prior_scale + Q / 2 + prior_count * n / (2 * kappa) * (y_bar - prior_mean) ** 2
    return m, kappa, prior_shape + n / 2, b


@observes("y")
def posterior(
    *,
    y: ArrayLike,
    prior_mean: records.PerGroup,
    prior_count: records.PerGroup,
    prior_shape: records.PerGroup,
    prior_scale: records.PerGroup,
    log_normal: bool = False,
    groups: ArrayLike | None = None,
) -> NormalPosterior:
    """The laws of `mu` and `variance`: one of each for all rows, or for each label in `groups`.

    With `log_normal`, they and the prior describe log y.
    """
    records.same_rows(y=y, groups=groups)
    values, log_jacobian = check.vector("y", y), 0.0
    if records.switch("log_normal", log_normal):
        values = np.log(check.positive("y", values))
        log_jacobian = -values.sum()
    by, priors = records.grouped(
        groups,
        len(values),
        prior_mean=prior_mean,
        prior_count=prior_count,
        prior_shape=prior_shape,
        prior_scale=prior_scale,
    )
    mean, count, shape, scale = map(by.shaped, priors)
    prior = NormalInverseGamma(mean, count, InverseGamma(shape, scale=scale))
    after, log_evidence = prior.observe(values, by.index if by.labels else None)
    return NormalPosterior(after, log_evidence + log_jacobian, log_normal, by)


class NormalPosterior(Conjugate):
    def __init__(
        self, joint: NormalInverseGamma, log_evidence: float, log_normal: bool, by: records.Groups
    ) -> None:
        self._joint, mu, variance = joint, joint.student(), joint.variance
        mu.labels = variance.labels = by.labels
        m, kappa, a, b = np.atleast_1d(joint.loc, joint.count, variance.shape, variance.scale)
        super().__init__(
            posterior,
            {"mu": mu, "variance": variance},
            log_evidence,
            by.keywords(prior_mean=m, prior_count=kappa, prior_shape=a, prior_scale=b),
            {"log_normal": log_normal},
            {"mu": given_variance(joint.loc, joint.count)},
        )

    def predict(self) -> Elementwise:
        """A new y: Student t with scale √(b (1 + 1/κ) / a), or the exponential of that."""
        student = self._joint.student(noise=1)
        law = Exponentiated(student) if self.known["log_normal"] else student
        law.labels = self["mu"].labels
        return law

    def exceeds(self, first: Any, second: Any) -> float:
        """The chance that the group `first` has a higher `mu` than the group `second`."""
        from scipy.integrate import quad

        law = self["mu"]
        pair = check.positions("the pair of groups", [first, second], law.size, law.labels)
        # Over the narrower law's quantiles, the wider one's CDF is smooth.
        narrow, wide = sorted(pair, key=lambda k: law.scale[k])
        gap, df = law.loc[narrow] - law.loc[wide], law.df
        above, _ = quad(
            lambda u: stdtr(
                df[wide], (gap + law.scale[narrow] * stdtrit(df[narrow], u)) / law.scale[wide]
            ),
            0,
            1,
            epsabs=1e-10,
            full_output=True,
        )[:2]
        return above if narrow == pair[0] else 1 - above
