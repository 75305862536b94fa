"""The exact posterior of a model whose log density is quadratic, from its gradient alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymc as pm

from twinbayes.analytic.distributions import Array, Distribution, Gaussian, Posterior

from ..claims import Point
from ..pymc_model import variable_names
from . import rounding
from .joint import Chart, Joint
from .rounding import FLOOR, SLACK, Match

MAX_DIMENSION = 5_000
#: Differences of a linear function are exact at any step, and a long one drowns their rounding.
STEP = 1024.0


class NotLinearGaussian(ValueError):
    pass


@dataclass(frozen=True)
class Quadratic:
    """The posterior of a chart's u is N(mean, factor · factorᵀ), to a relative error of `noise`."""

    chart: Chart
    held: Point
    mean: Array
    factor: Array
    noise: float
    log_evidence: float

    def law(self, name: str) -> Gaussian:
        """Of a variable that is affine in u."""
        return self._law_and_slopes(name)[0]

    def _law_and_slopes(self, name: str) -> tuple[Gaussian, Array]:
        output, sd = self.chart.output(name), np.linalg.norm(self.factor, axis=1)

        def at(z: Array) -> Array:
            return np.ravel(output(self.held, self.mean + self.factor @ z)[0])

        centre = at(np.zeros(len(sd)))
        slopes = np.array([at(STEP * z) - centre for z in np.eye(len(sd))]).T / STEP
        # Rounding goes by the size of the terms in the sum, however much they cancel.
        terms = np.abs(np.linalg.solve(self.factor.T, slopes.T)).T @ (np.abs(self.mean) + sd)
        size = np.linalg.norm(slopes, axis=1) + 1e-4 * terms
        size += 1e-5 * size.max()  # an entry that is fixed by cancellation keeps its rounding
        for z in _probes(len(sd)):
            allowed = (1e-9 + self.noise) * size * (1 + np.linalg.norm(z)) + 1e-12 * np.abs(centre)
            if not (np.abs(at(z) - centre - slopes @ z) <= allowed).all():
                raise NotLinearGaussian(f"{name} is not a linear function of Gaussian variables")
        law = Gaussian(centre, factor=slopes)
        law.rounding = (SLACK * (size + terms)) ** 2
        return law, slopes

    @cached_property
    def _sds(self) -> Array:
        return np.linalg.svd(self.factor, compute_uv=False)

    @property
    def _gain(self) -> float:
        """The condition number of K + noise, if u can be a non-centred prior's standard normal."""
        return float(self._sds[0] / self._sds[-1]) ** 2 if self._sds[0] < 1.001 else 0.0

    def _subtraction_error(self, name: str, slopes: Array) -> Array:
        """The variance that K − K (K + noise)⁻¹ K can get wrong, if the variable is a GP's.

        That is rounding of the prior's size, times the condition number of the inverse.
        """
        if name not in self.chart.own:
            prior_var = np.sum(np.linalg.solve(self.factor.T, slopes.T) ** 2, axis=0)
            return SLACK * prior_var * (bool(self._gain) + self._gain / 4)
        prior = self.chart.joint.prior_cov(name, self.held)
        if prior is None or prior.shape != (len(slopes),) * 2:
            return np.zeros(len(slopes))
        sd = np.sqrt(prior.diagonal())
        smooth = np.linalg.cond(prior / sd / sd[:, None]) > 1e4
        return smooth * SLACK * sd**2 * (1 + np.sum(sd**2) / self._sds[0] ** 2)

    def compare(self, claim: Distribution, name: str) -> tuple[Match, Gaussian]:
        """Mean and covariance, each whitened by what rounding could do to it; and the truth."""
        truth, slopes = self._law_and_slopes(name)
        relative = SLACK * rounding.condition(self.factor) + 16 * self.noise
        reach = np.linalg.norm(np.linalg.solve(self.factor, self.mean))
        shift, relative = FLOOR + relative * (1 + reach), FLOOR + relative
        # For each entry, the variance that no arithmetic resolves, and that a textbook's may not.
        tiny = (1e-10 * max(np.abs(truth.mean).max(), truth.sd.max(), 1e-140)) ** 2
        root_d = np.sqrt(truth.size)
        certain = getattr(claim, "rounding", 0.0) + SLACK * truth.var
        if name not in self.chart.own:
            certain = certain + truth.sd * np.sqrt(truth.rounding)
        certain = root_d * np.where(truth.var > tiny, certain, certain + tiny)
        subtraction = root_d * self._subtraction_error(name, slopes)
        last_digits = root_d * (SLACK * np.abs(truth.mean) + np.sqrt(truth.rounding))
        gap, spread = np.ravel(claim.mean) - truth.mean, claim.cov - truth.cov

        def sizes(scale: float, floor: Array) -> tuple[float, float]:
            factor = np.hstack([scale * truth.factor, np.diag(floor)])
            whiten = Gaussian(0 * gap, factor=factor).root.whiten
            worst = np.abs(np.linalg.eigvalsh(whiten(whiten(spread).T))).max()
            return float(np.linalg.norm(whiten(gap[None]))), float(worst) / 2

        # The same inverse gives the mean, so its error is the variance's over one sd.
        drift = last_digits + np.sqrt(certain) + subtraction / np.sqrt(truth.var + certain)
        within = sizes(shift, drift)[0] <= 1
        within &= sizes(np.sqrt(relative), np.sqrt(certain + subtraction))[1] <= 0.5
        # The textbook's rounding may blur thin directions, but never an entry's own variance.
        blurred = np.minimum(1e3 * subtraction, 1e-3 * truth.var)
        error = max(sizes(1.0, np.sqrt(1e3 * certain + blurred) + last_digits))
        if error > rounding.WRONG and (blurred < 1e3 * subtraction).any():
            lenient = max(sizes(1.0, np.sqrt(1e3 * (certain + subtraction)) + last_digits))
            error = max(lenient, rounding.WRONG)
        if within and error <= rounding.WRONG and getattr(claim, "blurred", False):
            return Match.unknown("the claim's own rounding hides some of its variances"), truth
        seen = truth.var > 1e3 * certain
        resolution = min(np.max(drift[seen] / truth.sd[seen], initial=shift), rounding.HARMLESS)
        slack = min(SLACK * self._gain, rounding.HARMLESS)
        return Match(within, error, resolution, self.log_evidence, constant_slack=slack), truth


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
        return slope

    mean, factor = chart.start, np.eye(d)
    step = np.random.default_rng(0).normal(size=d)
    near, middle, far = (gradient(mean + k * step) for k in (-1, 0.5, 2))
    if np.abs(near - 2 * middle + far).max() > 1e-4 * np.abs([near, middle, far]).max():
        raise NotLinearGaussian("its log density is not quadratic")

    error = np.inf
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
        mean = mean + factor @ (factor.T @ slope)
        if error < 1e-3 and previous < np.inf:
            break
    else:
        raise NotLinearGaussian("its posterior is improper or not Gaussian")
    mean = mean + factor @ (factor.T @ gradient(mean))
    # The Hessian's asymmetry is a sample of the rounding in it.
    noise = float(np.abs(hessian - hessian.T).max())
    peak = float(evaluate(held, mean)[0])
    _require_quadratic(chart, held, mean, factor, peak, noise)
    log_evidence = peak + d / 2 * np.log(2 * np.pi) + np.linalg.slogdet(factor)[1]
    return Quadratic(chart, held, mean, factor, noise, float(log_evidence))


def _require_quadratic(
    chart: Chart, held: Point, mean: Array, factor: Array, peak: float, noise: float
) -> None:
    def misfit(z: Array) -> float:
        return float(chart.value_and_gradient(held, mean + factor @ z)[0]) - peak + float(z @ z) / 2

    direction = np.random.default_rng(1).normal(size=len(mean))
    line = [misfit(direction * (1 + 1e-3 * k) / np.linalg.norm(direction)) for k in range(10)]
    jitter = np.sqrt(np.mean(np.diff(line, 4) ** 2) / 70) + rounding.EPS * abs(peak)
    for z in _probes(len(mean)):
        if not abs(misfit(z)) <= (FLOOR + 32 * (noise + jitter)) * (1 + z @ z):
            raise NotLinearGaussian("its log density is not quadratic")


def _probes(size: int) -> Array:
    """Random directions at ±2ᵏ sds, out to where a truncation or a kink could still hide."""
    directions = np.random.default_rng(2).normal(size=(18, size))
    steps = (
        directions * 2.0 ** np.array([-1, 0, 0, 0, 1, 1, *range(2, 8), *range(8, 20, 2)])[:, None]
    )
    return np.vstack([steps, -steps])


def exact_posterior(model: pm.Model) -> Posterior:
    """The posterior of any linear-Gaussian PyMC model. Other models raise a ValueError.

    It has a `Gaussian` for each variable that is linear in the parameters, flattened. The log
    evidence is the log of the integral of the model's density.
    """
    names = variable_names(model)
    joint = Joint(model)
    try:
        solution = solve(joint.chart(joint.ordered(joint.symbols)), joint.origin)
        laws = {name: solution.law(name) for name in joint.symbols}
    except NotLinearGaussian as reason:
        raise ValueError(f"model is not linear-Gaussian: {reason}") from None
    for name in names[len(laws) :]:
        try:
            laws[name] = solution.law(name)
        except NotLinearGaussian:
            continue
    for name, law in laws.items():
        dims = model.named_vars_to_dims.get(name, ())
        if len(dims) == 1 and model.coords.get(dims[0]) is not None:
            law.labels = tuple(model.coords[dims[0]])
    return Posterior(laws, solution.log_evidence)
