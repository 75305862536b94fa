"""Wrong laws, each made from a right one by a single change."""

from dataclasses import replace

import numpy as np
from families import truncated
from grammar import Law

from twinbayes.analytic import Gaussian, Normal
from twinbayes.analytic.distributions import Elementwise, as_distribution


def distance(one, other):
    """The most that an entry's centre or spread differs, in sds.

    Where there are quantiles, an sd is half of the central 68% interval, which is always finite.
    """
    one, other = as_distribution(one), as_distribution(other)
    if one.marginals is None:
        return np.max(np.maximum(abs(one.mean - other.mean), abs(one.sd - other.sd)) / one.sd)
    z = np.outer([-1, 0, 1], np.ones(one.size))
    (low, middle, high), (low2, middle2, high2) = (x.marginals.from_scores(z) for x in (one, other))
    gaps = np.maximum(abs(middle2 - middle), abs((high2 - low2) - (high - low)) / 2)
    return np.max(2 * gaps / (high - low))


def changed(law, change):
    return replace(law, parameters=lambda **parents: change(law.parameters(**parents)))


def moved_parameters(law, size, rng):
    """Each parameter in one random entry, up and down, by enough to move the law `size` sds."""
    start = law.parameters(**law.typical)
    for key, value in start.items():
        for side in (-1, 1):
            if key == "cov":
                yield from _moved_covariances(law, side * size, rng)
                continue
            mask = np.zeros(np.shape(value))
            mask.flat[rng.integers(mask.size)] = 1
            yield _moved(law, key, side * np.maximum(mask, mask.T), size)


def _moved(law, key, mask, size):
    def by(step):
        def change(p):
            unit = p[key]
            if key in ("mean", "low"):
                unit = p["sd"] if "sd" in p else np.sqrt(p["cov"].diagonal())
            elif np.ndim(unit) == 2:
                unit = np.sqrt(np.outer(unit.diagonal(), unit.diagonal()))
            return p | {key: p[key] + step * mask * unit}

        return changed(law, change)

    if law.family in (Normal, Gaussian):
        return by(size)
    step, right = 1e-4, law.at(**law.typical)
    for goal in (0.01, 0.01, max(size, 1e-4)):  # the distance is nearly linear in the step
        found = distance(right, by(step).at(**law.typical))
        step = min(step * goal / max(found, 1e-12), 0.5)
    return by(step * min(size / 1e-4, 1))


def _moved_covariances(law, size, rng):
    cov = law.parameters()["cov"]
    sd, (i, *rest) = np.sqrt(cov.diagonal()), rng.permutation(len(cov))
    stretch = 1 + size * (np.arange(len(cov)) == i)
    yield changed(law, lambda p: p | {"cov": cov * np.outer(stretch, stretch)})
    if rest:
        turned, j = cov.copy(), rest[0]
        turned[i, j] = turned[j, i] = cov[i, j] + size * sd[i] * sd[j]
        if np.linalg.eigvalsh(turned / np.outer(sd, sd))[0] > 1e-12:
            yield changed(law, lambda p: p | {"cov": turned})


class Cut(Elementwise):
    """A law with the shares `below` and `above` of each entry's mass cut from its tails."""

    def __init__(self, law, below, above):
        self.whole, self.event_shape, self._keywords = law, law.event_shape, law.parameters
        self.below, self.above, self.kept = below, above, 1 - below - above

    def _call(self, method, *x):
        law, below, above = self.whole, self.below, self.above
        if method == "support":
            return law.quantile(below), law._call("isf", above)
        if method in ("ppf", "isf"):
            return law._call(method, (below if method == "ppf" else above) + self.kept * x[0])
        if method == "logpdf":
            inside = (self.support[0] <= x[0]) & (x[0] <= self.support[1])
            return np.where(inside, law.log_densities(*x) - np.log(self.kept), -np.inf)
        return ((law._call(method, *x) - (below if method == "cdf" else above)) / self.kept).clip(
            0, 1
        )


def changed_supports(law, size, rng):
    """One tail of one entry cut off, with 1e-6 to 0.1 of the mass; or a constraint forgotten."""
    if law.family is truncated:
        yield replace(law, family=lambda mean, sd, low: Normal(mean, sd))
    right = as_distribution(law.at(**law.typical))
    for side in (0, 1) if isinstance(right, Elementwise) else ():
        cuts = np.zeros((2, right.size))
        cuts[side, rng.integers(right.size)] = 10 ** rng.uniform(-6, -1)
        cuts = cuts.reshape(2, *right.event_shape)

        def cut(cuts=cuts, **parameters):
            return Cut(as_distribution(law.family(**parameters)), *cuts)

        edges = cut(**law.parameters(**law.typical)).support[side], right.support[side]
        low, high = right.from_scores(np.outer([-1, 1], np.ones(right.size)))
        with np.errstate(invalid="ignore"):  # an edge that moves by less is within the resolution
            if (abs(edges[0] - edges[1]) >= size * (high - low) / 2).any():
                yield Law(cut, law.parameters, law.typical)
