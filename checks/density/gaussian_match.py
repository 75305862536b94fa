"""Hold a claimed Gaussian against a linear-Gaussian model's own, entry by entry."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution, Gaussian

from . import rounding
from .linear_gaussian import Quadratic
from .rounding import EPS, FLOOR, HARMLESS, SLACK, WRONG, Match

#: A right claim may be at one end of what is allowed, and a covariance has two entries' allowances.
#: So what is sure to show is this many times an entry's allowance.
MARGIN = 5


def compare(solution: Quadratic, claim: Distribution, name: str) -> Match:
    return _Comparison(solution, claim, name).match()


class _Comparison:
    """Arrays have a number for each entry, in that entry's own units."""

    def __init__(self, solution: Quadratic, claim: Distribution, name: str) -> None:
        self.solution, self.name, self.claim = solution, name, claim
        self.truth = truth = solution.affine(name)
        self.gap = np.ravel(claim.mean) - truth.mean
        self.spread = claim.cov - truth.slopes @ truth.slopes.T
        #: The variance that the claim itself says it cannot tell from zero.
        self.var_rounding = np.broadcast_to(getattr(claim, "rounding", 0.0), claim.size)
        self.precision = claim.eps / EPS
        self.noise = rounding.excused_by(truth.noise, truth.sd + truth.last_digits * ~self.fixed)

    @cached_property
    def fixed(self) -> np.ndarray:
        """The entries that neither the model nor the claim lets vary. They have no sd to go by."""
        truth, var = self.truth, np.ravel(self.claim.var)
        still = truth.sd <= truth.last_digits * (self.name not in self.solution.chart.own)
        # Rounding on the scale of the whole law says that a variance is lost, not that it is zero.
        var_rounding = self.var_rounding * (
            np.sqrt(self.var_rounding) <= 1e-3 * np.max(np.abs(truth.mean) + truth.sd)
        )
        still |= truth.sd <= 1e-3 * np.sqrt(var_rounding)
        return still & (var <= var_rounding + SLACK * truth.terms**2 * (truth.sd == 0))

    def match(self) -> Match:
        truth, fixed, sd = self.truth, self.fixed, self.truth.sd
        shift, stretch = self._allowances()
        size = np.maximum(sd, stretch)

        def within(shift: Array, stretch: Array) -> np.ndarray:
            covariances = np.abs(self.spread) <= np.outer(stretch, size) + np.outer(size, stretch)
            return (np.abs(self.gap) <= shift) & (covariances | fixed | fixed[:, None]).all(axis=1)

        excused, error = self._along_thin_directions(shift, 2 * stretch * size)
        # A matrix that was computed whole rounds at the size of its largest entries. Where the
        # model leaves an entry no spread of its own, that may excuse a gap, and confirms nothing.
        still, largest = sd <= truth.last_digits, np.max(np.abs(truth.mean) + sd)
        leak = still * 1e-10 * largest, still * 1e-6 * sd.max()
        size = np.maximum(size, leak[1])
        if not (excused and within(shift + leak[0], stretch + leak[1]).all()) or error > WRONG:
            return Match("disagree", error)

        size, cap = sd, np.where(fixed, np.inf, HARMLESS / MARGIN * sd)
        shift, stretch = np.minimum(shift, cap), np.minimum(stretch, cap)
        if not (self.noise <= 2 * cap)[~still | ~fixed & (sd > 0)].all():
            return Match.undecided(rounding.LOST, groundless=True)
        if error > HARMLESS or not within(shift, stretch).all():
            return Match.undecided(rounding.ILL_CONDITIONED)
        sharpest = np.max(np.maximum(shift, stretch)[~fixed] / sd[~fixed], initial=FLOOR)
        remark = ""
        if fixed.any():
            remark = (
                f"The model fixes {fixed.sum():,} of the {len(fixed):,} entries of {self.name}. "
                f"The claim has them to within {np.maximum(shift, stretch)[fixed].max():.0e}."
            )
        log_ratio = replace(self.solution.log_ratio, slack=SLACK * self._gain + len(sd) * FLOOR)
        return Match("agree", error, min(MARGIN * sharpest, HARMLESS), remark, log_ratio)

    def _allowances(self) -> tuple[Array, Array]:
        """For each entry's mean and for its sd."""
        solution, truth, sd = self.solution, self.truth, self.truth.sd
        means, variances = rounding.of_inverse(
            solution.mean, solution.factor, solution.whiten, truth.slopes
        )
        lost = self.var_rounding + self._subtraction
        # The same inverse gives the mean, so its error is the variance's over one sd.
        drift = np.sqrt(self.var_rounding) * np.where(self.fixed, 1, 0.1)
        drift += _over(self._subtraction, np.sqrt(sd**2 + lost))
        drift += self.fixed * (FLOOR * truth.terms + 100 * truth.last_digits)
        own = FLOOR * sd + self.noise
        shift = own + drift + truth.last_digits + np.minimum(self.precision * means, WRONG * sd)
        lost = lost + np.minimum(self.precision * variances, WRONG * sd**2)
        lost += SLACK * truth.terms**2 * (sd == 0)
        return shift, own + _over(lost, np.sqrt(sd**2 + lost))

    def _along_thin_directions(self, shift: Array, lost: Array) -> tuple[bool, float]:
        """Entries can all be right while a difference of two is not.

        Returns whether rounding explains the gaps in every direction, and their largest, in sds.
        """
        keep, truth = ~self.fixed & (self.truth.sd > 0), self.truth
        if not keep.any():
            return True, 0.0
        gap, spread, count = self.gap[keep], self.spread[keep][:, keep], keep.sum()

        def sizes(scale: float, floor: Array) -> tuple[float, float]:
            factor = np.hstack([scale * truth.slopes[keep], np.diag(floor[keep])])
            whiten = Gaussian(0 * gap, factor=factor).root.whiten
            worst = np.abs(np.linalg.eigvalsh(whiten(whiten(spread).T))).max()
            return float(np.linalg.norm(whiten(gap[None]))), float(worst) / 2

        if not np.isfinite(shift + lost).all():
            return True, np.nan
        solution, var = self.solution, truth.sd**2
        relative = SLACK * self.precision * rounding.condition(solution.factor)
        reach = np.linalg.norm(solution.whiten @ solution.mean)
        excused = sizes(relative * (1 + reach), np.sqrt(count) * shift)[0] <= 1
        excused &= sizes(np.sqrt(relative), np.sqrt(count * lost))[1] <= 0.5
        # No matrix of floats holds a direction thinner than this. The textbook's subtraction may
        # blur thicker ones, but never an entry's own variance.
        certain = 1e3 * np.sqrt(count) * (self.var_rounding + SLACK * self.precision * var)
        certain += 1e3 * count * (self.noise + self.precision * truth.last_digits) ** 2
        subtraction = 1e3 * np.sqrt(count) * self._subtraction
        error = max(sizes(1.0, np.sqrt(certain + np.minimum(subtraction, 1e-3 * var))))
        if error > WRONG and (subtraction > 1e-3 * var).any():
            error = max(*sizes(1.0, np.sqrt(certain + subtraction)), WRONG)
        return excused, error

    @cached_property
    def _sds(self) -> Array:
        return np.linalg.svd(self.solution.factor, compute_uv=False)

    @property
    def _gain(self) -> float:
        """The condition number of K + noise, if u can be a non-centred prior's standard normal."""
        return float(self._sds[0] / self._sds[-1]) ** 2 if self._sds[0] < 1.001 else 0.0

    @cached_property
    def _subtraction(self) -> Array:
        """The variance that K − K (K + noise)⁻¹ K can get wrong, if the variable is a GP's.

        That is rounding of the prior's size, times the condition number of the inverse.
        """
        solution, slopes = self.solution, self.truth.slopes
        if self.name not in solution.chart.own:
            prior_var = np.sum((slopes @ solution.whiten) ** 2, axis=1)
            return SLACK * prior_var * (bool(self._gain) + self._gain / 4)
        prior = solution.chart.joint.prior_cov(self.name, solution.held)
        if prior is None or prior.shape != (len(slopes),) * 2:
            return np.zeros(len(slopes))
        sd = np.sqrt(prior.diagonal())
        smooth = np.linalg.cond(prior / sd / sd[:, None]) > 1e4
        return smooth * SLACK * sd**2 * (1 + np.sum(sd**2) / self._sds[0] ** 2)


def _over(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
