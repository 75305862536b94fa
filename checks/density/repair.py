"""The right parameters: a family's log density is linear in its sufficient statistics.

So a regression of log p(θ, y) on them recovers the parameters, or fits badly because the
posterior is not in that family.
"""

from collections.abc import Callable

import numpy as np

from twinbayes.analytic.distributions import (
    Array,
    Beta,
    Dirichlet,
    Distribution,
    Gamma,
    Gaussian,
    InverseGamma,
    InverseWishart,
    Normal,
    Stacked,
    Wishart,
)

from .ratio import Ratio
from .slices import DoesNotApply, Section

#: The regression takes about three probes for each statistic.
MAX_STATISTICS = 900

#: Given the values probed: their sufficient statistics, and the law that coefficients stand for.
type Family = Callable[[Array], tuple[Array, Callable[[Array], Distribution]]]


def _pairs(first: Callable, second: Callable, law: Callable[..., Distribution]) -> Family:
    def family(x: Array) -> tuple[Array, Callable[[Array], Distribution]]:
        statistics = np.stack([first(x), second(x)], axis=1)
        return statistics, lambda c: law(*c.reshape(2, *x.shape[1:]))

    return family


def _normal(x: Array) -> tuple[Array, Callable[[Array], Distribution]]:
    centre, unit = x.mean(axis=0), x.std(axis=0)
    return _pairs(
        lambda x: (x - centre) / unit,
        lambda x: ((x - centre) / unit) ** 2,
        lambda a, b: Normal(centre - unit * a / (2 * b), unit / np.sqrt(-2 * b)),
    )(x)


def _gaussian(x: Array) -> tuple[Array, Callable[[Array], Distribution]]:
    flat = x.reshape(len(x), -1)
    frame = Gaussian.fit(flat)
    z, (i, j) = frame.root.whiten(flat - frame.mean), np.triu_indices(frame.rank)

    def law(c: Array) -> Distribution:
        half = np.zeros((frame.rank, frame.rank))
        half[i, j] = -c[frame.rank :]
        inner = Gaussian(np.linalg.solve(half + half.T, c[: frame.rank]), precision=half + half.T)
        return Gaussian(frame.from_scores(inner.mean), factor=frame.factor @ inner.factor)

    return np.hstack([z, z[:, i] * z[:, j]]), law


def _dirichlet(x: Array) -> tuple[Array, Callable[[Array], Distribution]]:
    return np.log(x), lambda c: Dirichlet(c.reshape(x.shape[1:]) + 1)


def _matrices(inverse: bool) -> Family:
    def family(x: Array) -> tuple[Array, Callable[[Array], Distribution]]:
        d = x.shape[-1]
        (i, j), linear = np.triu_indices(d), np.linalg.inv(x) if inverse else x

        def law(c: Array) -> Distribution:
            half = np.zeros((d, d))
            half[i, j] = -c[1:]
            if inverse:
                return InverseWishart(-2 * c[0] - d - 1, scale=half + half.T)
            return Wishart(2 * c[0] + d + 1, scale=Gaussian(0.0, precision=half + half.T).cov)

        return np.column_stack([np.linalg.slogdet(x)[1], linear[:, i, j]]), law

    return family


FAMILIES: dict[type, Family] = {
    Normal: _normal,
    Gaussian: _gaussian,
    Gamma: _pairs(np.log, np.negative, lambda a, b: Gamma(a + 1, rate=b)),
    InverseGamma: _pairs(np.log, np.reciprocal, lambda a, b: InverseGamma(-a - 1, scale=-b)),
    Beta: _pairs(np.log, lambda x: np.log1p(-x), lambda a, b: Beta(a + 1, b + 1)),
    Dirichlet: _dirichlet,
    Wishart: _matrices(inverse=False),
    InverseWishart: _matrices(inverse=True),
}


def family_of(law: Distribution) -> type:
    return Gaussian if law.is_gaussian and not isinstance(law, Normal) else type(law)


def can_fit(family: type, law: Distribution) -> bool:
    statistics = law.size * (law.size + 3) // 2 if family is Gaussian else 2 * law.size
    return family in FAMILIES and statistics <= MAX_STATISTICS


def fit(section: Section, family: type, near: Distribution) -> Distribution | None:
    """The member of `family` that best matches the density where `near` has its mass."""
    count = 12 + 3 * (near.size * (near.size + 3) // 2 if family is Gaussian else 2 * near.size)
    scores = 1.5 * np.random.default_rng(5).normal(size=(count, near.n_scores))
    with np.errstate(all="ignore"):
        x, log_p = section(near, near.from_scores(scores))
        x, log_p = x[np.isfinite(log_p)], log_p[np.isfinite(log_p)]
        if len(x) < 4:
            return None
        try:
            statistics, law = FAMILIES[family](x)
            statistics = statistics.reshape(len(x), -1)
            keep = np.isfinite(statistics).all(axis=1)
            if keep.sum() < statistics.shape[1] + 2:
                return None
            statistics, log_p = statistics[keep] - statistics[keep].mean(axis=0), log_p[keep]
            unit = statistics.std(axis=0)
            return law(np.linalg.lstsq(statistics / unit, log_p - log_p.mean())[0] / unit)
        except (ValueError, np.linalg.LinAlgError):  # the coefficients are no law of this family
            return None


def repair(
    section: Section, claim: Distribution, starts: list[Distribution]
) -> Distribution | None:
    """A law that passes the density check, from the claimed family if there is one.

    `starts` say where to look, in case the claim has no mass where the model has.
    """
    if isinstance(claim, Stacked):  # no family here describes a stack of matrices
        return None
    if isinstance(claim, Wishart | InverseWishart):
        families: list[type] = [Wishart, InverseWishart]
    elif isinstance(claim, Dirichlet):
        families = [Dirichlet]
    else:
        families = [Normal, Gaussian, Gamma, InverseGamma, Beta, Dirichlet]
    for family in dict.fromkeys([family_of(claim), *families]):
        for start in [claim, *starts] if can_fit(family, claim) else []:
            try:
                law = refined(section, family, start, 3)
                if law and law.n_scores and Ratio(section, law).match().verdict == "agree":
                    return law
            except DoesNotApply:
                continue
    return None


def refined(
    section: Section, family: type, law: Distribution | None, times: int
) -> Distribution | None:
    """A fit far from the posterior's mass has few digits, so it is made again from there."""
    for _ in range(times):
        law = law and fit(section, family, law)
    return law
