"""The exact posterior of a model whose log density is quadratic, from its gradient alone."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pymc as pm

from twinbayes.analytic.distributions import Array, Distribution, Gaussian, JointLaw, Posterior

from ..claims import Point
from ..sampler.guards import is_random
from .chart import Chart
from .joint import Joint
from .probes import STRATA, strata
from .pymc_model import variable_names
from .rounding import EPS, FLOOR, HARMLESS, LOST, SLACK, LogRatio

MAX_DIMENSION = 5_000
#: Differences of a linear function are exact at any step, and a long one drowns their rounding.
STEP = 1024.0
REPLICAS = (1, 2, 3, 4)


class NotLinearGaussian(ValueError):
    pass


@dataclass(frozen=True)
class Affine:
    """A variable as mean + slopes · z, for standard normal z. The rest is by entry."""

    mean: Array
    slopes: Array
    #: How far the model's own rounding moves it.
    noise: Array
    #: The rounding in the sum that gives its mean, and the size of the terms in its spread.
    last_digits: Array
    terms: Array

    @cached_property
    def sd(self) -> Array:
        return np.linalg.norm(self.slopes, axis=1)

    @cached_property
    def law(self) -> Gaussian:
        law = Gaussian(self.mean, factor=self.slopes)
        law.rounding = (self.last_digits + SLACK * self.terms) ** 2
        return law


@dataclass(frozen=True)
class Quadratic:
    """The posterior of a chart's u is that of mean + factor · z, for standard normal z."""

    chart: Chart
    held: Point
    mean: Array
    factor: Array
    #: For each replica of the model's rounding, the z at which it puts the mean.
    strays: Array
    #: The log of the density's integral over its peak.
    log_volume: float
    log_ratio: LogRatio
    _affines: dict[str, Affine] = field(default_factory=dict)

    @cached_property
    def whiten(self) -> Array:
        sd = np.linalg.norm(self.factor, axis=1)
        return np.linalg.inv(self.factor / sd[:, None]) / sd

    def affine(self, name: str) -> Affine:
        """Of a variable that is affine in u."""
        if name not in self._affines:
            self._affines[name] = self._affine(name)
        return self._affines[name]

    def _affine(self, name: str) -> Affine:
        output, size = self.chart.output(name), len(self.mean)

        def at(z: Array, replica: int = 0) -> Array:
            with self.chart.joint.shaken(replica):
                return np.ravel(output(self.held, self.mean + self.factor @ z)[0]).astype(float)

        def roughness(reach: float) -> Array:
            zs = reach * np.random.default_rng(4).normal(size=(len(REPLICAS), size))
            moves = [np.abs(at(z, k) - at(z)) for k, z in zip(REPLICAS, zs, strict=True)]
            return np.array(moves, float).max(axis=0)

        centre, near, far = at(np.zeros(size)), roughness(1), roughness(STEP)
        slopes = np.array([at(STEP * z) - centre for z in np.eye(size)]).T / STEP
        sd, weights = np.linalg.norm(slopes, axis=1), np.abs(slopes @ self.whiten)
        # Rounding goes by the size of the terms in the sum, however much they cancel.
        last_digits = SLACK * np.maximum(weights @ np.abs(self.mean), np.abs(centre))
        terms = weights @ np.linalg.norm(self.factor, axis=1) + (far - near).clip(0) / STEP / EPS
        for z in _probes(size):
            allowed = last_digits + 8 * near + (FLOOR * sd + 8 * far / STEP) * np.linalg.norm(z)
            if not (np.abs(at(z) - centre - slopes @ z) <= allowed).all():
                raise NotLinearGaussian(f"{name} is not a linear function of Gaussian variables")
        moved = [abs(at(z, k) - centre) for k, z in zip(REPLICAS, self.strays, strict=True)]
        cancelled = STEP * sd <= 2 * far
        return Affine(centre, slopes * ~cancelled[:, None], np.max(moved, 0), last_digits, terms)


def solve(chart: Chart, held: Point) -> Quadratic:
    """Newton's method, with the Hessian measured again in the coordinates that whiten it.

    One Hessian has the condition number squared. The second is near the identity, and restores
    the digits that the first lost.
    """
    d = chart.size
    if d > MAX_DIMENSION:
        raise NotLinearGaussian(f"it has {d:,} parameters, and the limit is {MAX_DIMENSION:,}")
    try:
        evaluate = chart.value_and_gradient
    except (NotImplementedError, TypeError) as reason:
        raise NotLinearGaussian(f"its log density has no gradient ({reason})") from None

    def gradient(u: Array) -> Array:
        value, slope = evaluate(held, u)
        if not (np.isfinite(value) and np.isfinite(slope).all()):
            raise NotLinearGaussian("its log density is not finite everywhere")
        return slope.astype(float)

    mean, slope = chart.start, gradient(chart.start)
    lengths, step = np.maximum(1, 1e-3 * np.abs(mean)), np.random.default_rng(0).normal(size=d)
    near, middle, far = (gradient(mean + k * lengths * step) for k in (-1, 0.5, 2))
    if np.abs(near - 2 * middle + far).max() > 1e-2 * np.abs([near, middle, far]).max():
        raise NotLinearGaussian("its log density is not quadratic")
    for k, axis in enumerate(np.eye(d)):  # in large units, a short step would change nothing
        while lengths[k] < 1e30 and abs(far[k] - near[k]) < 1e-3 * abs(slope[k]):
            if abs(gradient(mean + STEP * lengths[k] * axis)[k] - slope[k]) > 1e-3 * abs(slope[k]):
                break
            lengths[k] *= STEP

    error, factor = np.inf, np.diag(lengths)
    for _ in range(8):
        slope = gradient(mean)
        columns = np.array([slope - gradient(mean + STEP * axis) for axis in factor.T])
        hessian = columns @ factor / STEP
        previous, error = error, np.abs(hessian - np.eye(d)).max()
        if (hessian.diagonal() <= 0).any():
            raise NotLinearGaussian("its posterior is improper or not Gaussian")
        scale = hessian.diagonal() ** -0.5
        values, axes = np.linalg.eigh(scale[:, None] * (hessian + hessian.T) / 2 * scale)
        factor = factor @ (scale[:, None] * axes / np.sqrt(np.abs(values).clip(1e-16)))
        mean = mean + factor @ (move := factor.T @ slope)
        # From far away, the gradient's own size rounds the differences.
        if error < 1e-3 and previous < np.inf and np.abs(move).max() < 100 * STEP:
            break
    else:
        raise NotLinearGaussian("its posterior is improper or not Gaussian")
    mean = mean + factor @ (factor.T @ gradient(mean))
    # The Hessian's asymmetry is a sample of the rounding in it.
    return _examined(chart, held, mean, factor, float(np.abs(hessian - hessian.T).max()))


def _examined(chart: Chart, held: Point, mean: Array, factor: Array, skew: float) -> Quadratic:
    """The solution with its rounding measured, if the density is quadratic far out as well."""
    d = len(mean)

    def at(z: Array, replica: int = 0) -> tuple[float, Array]:
        """The log density and its gradient, less those of a standard normal's exponent."""
        with chart.joint.shaken(replica):
            value, slope = chart.value_and_gradient(held, mean + factor @ z)
        return float(value) + float(z @ z) / 2, z + factor.T @ np.broadcast_to(slope, d)

    peak, strays, jitter, drift = at(np.zeros(d))[0], [], [], []
    for k, z in zip(REPLICAS, np.random.default_rng(1).normal(size=(4, d)), strict=True):
        (value, stray), top = at(z, k), at(np.zeros(d), k)[0]
        strays.append(stray)
        drift.append(abs(top - peak))
        jitter.append(abs(value - top - (at(z)[0] - peak)))
    noise = np.nan_to_num(np.max(jitter), nan=np.inf) + EPS * abs(peak)
    for z in [*_probes(d), *strata(STRATA, d, np.random.default_rng(5))]:
        misfit = abs(at(z)[0] - peak)
        if not (np.isfinite(misfit) and misfit <= (FLOOR + 32 * skew + 8 * noise) * (1 + z @ z)):
            raise NotLinearGaussian("its log density is not quadratic")
    if noise > HARMLESS * d:  # then that test proves nothing
        strays = [np.full(d, np.nan)] * len(REPLICAS)
    volume = float(d / 2 * np.log(2 * np.pi) + np.linalg.slogdet(factor)[1])
    log_ratio = LogRatio(peak + volume, 4 * (np.max(drift) + noise + d * skew))
    return Quadratic(chart, held, mean, factor, np.array(strays), volume, log_ratio)


def _probes(size: int) -> Array:
    """Random directions, out to where a truncation or a kink could still hide."""
    reaches = 2.0 ** np.array([-1, 0, 1, 1.35, 1.7, *range(2, 8), *range(8, 20, 2)])
    directions = np.random.default_rng(2).normal(size=(len(reaches), size))
    steps = directions * (reaches / np.sqrt(np.mean(directions**2, axis=1)))[:, None]
    return np.vstack([steps, -steps])


def posterior(joint: Joint) -> Posterior:
    """A flat `Gaussian` for each variable that is linear in the parameters, and their joint law."""
    if joint.discrete:
        raise NotLinearGaussian("it has a discrete variable")
    names, solution = variable_names(joint.model), solve(joint.whole, joint.origin)
    affines = {name: solution.affine(name) for name in joint.symbols}
    if not all(
        (affine.noise <= HARMLESS * affine.sd).all()
        for affine in affines.values()
        if affine.sd.all()
    ):
        raise ValueError(f"model has no posterior that can be computed: {LOST}")
    for name in names[len(affines) :]:
        try:
            if not is_random([joint.graph(name)]):
                affines[name] = solution.affine(name)
        except NotLinearGaussian:
            continue
    laws = {name: labelled(affine.law, joint.model, name) for name, affine in affines.items()}
    if len(affines) == 1:
        return Posterior(laws, solution.log_ratio.value)
    stack = Affine(
        *(
            np.concatenate([getattr(each, key) for each in affines.values()])
            for key in Affine.__match_args__
        )
    )
    return Posterior(laws, solution.log_ratio.value, joint=JointLaw(tuple(laws), stack.law))


def labelled[Law: Distribution](law: Law, model: pm.Model, name: str) -> Law:
    dims = model.named_vars_to_dims.get(name, ())
    if len(dims) == 1 and model.coords.get(dims[0]) is not None:
        law.labels = tuple(model.coords[dims[0]])
    return law
