"""Name the slip in a wrong claim, if undoing it gives the right law. Else list what is wrong."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from twinbayes.analytic.distributions import (
    Array,
    Beta,
    Discrete,
    Distribution,
    Elementwise,
    Gamma,
    Gaussian,
    InverseGamma,
    InverseGaussian,
    InverseWishart,
    Normal,
    TruncatedNormal,
    Wishart,
    as_distribution,
    with_parameters,
)

from ..claims import listed

COUNTS = {"shape", "alpha", "beta", "df"}
STEPS = {1.0: "one", 0.5: "a half"}

#: Whether a law is the posterior.
type Passes = Callable[[Distribution], bool]


def _same(a: ArrayLike, b: ArrayLike) -> bool:
    a, b = np.broadcast_arrays(np.asarray(a, float), np.asarray(b, float))
    if a.ndim == 2 and a.shape[0] == a.shape[1] and np.allclose(b, b.T):
        size = np.sqrt(np.abs(np.outer(b.diagonal(), b.diagonal())))
        return bool((np.abs(a - b) <= 1e-7 * np.maximum(size, np.abs(b))).all())
    return bool(np.allclose(a, b, rtol=1e-7, atol=0))


def wrong_parameters(claim: Distribution, truth: Distribution, passes: Passes) -> list[str]:
    """Those that fail the check even with all the others put right. Rounding does not."""
    hybrids: dict[str, Distribution | None]
    if claim.is_gaussian and truth.is_gaussian:
        hybrids = {"mean": _recentred(truth, claim.mean), "spread": _recentred(claim, truth.mean)}
    elif is_like(claim, truth):
        hybrids = {key: _hybrid(truth, key, value) for key, value in claim.parameters.items()}
    else:
        return []
    return [key for key, law in hybrids.items() if not (law and passes(law))]


def is_like(claim: Distribution, truth: Distribution) -> bool:
    """Whether their parameters can be compared one by one."""
    mine, true = claim.parameters, truth.parameters
    alike = claim.name == truth.name and mine.keys() == true.keys() and bool(mine)
    return alike and np.size(mine.get("probs", 0)) == np.size(true.get("probs", 0))


def _hybrid(truth: Distribution, key: str, value: Array) -> Distribution | None:
    try:
        return with_parameters(truth, {key: value})
    except ValueError, TypeError:
        return None


def _recentred(law: Distribution, mean: Array) -> Distribution:
    if isinstance(law, Normal):
        return Normal(np.reshape(mean, law.event_shape), law.sd)
    return Gaussian(np.ravel(mean), factor=law.factor)  # type: ignore[attr-defined]


def named(claim: Distribution, truth: Distribution, wrong: list[str], passes: Passes) -> list[str]:
    """A slip for every wrong parameter, or none at all."""
    if claim.is_gaussian and truth.is_gaussian:
        if wrong == ["mean"]:
            return list(_gaussian_mean(claim, truth))
        return list(_gaussian(claim, truth)) if wrong == ["spread"] else []
    if isinstance(truth, TruncatedNormal):
        return list(_truncated(claim, truth))
    inverse_gaussians = isinstance(claim, InverseGaussian) and isinstance(truth, InverseGaussian)
    if (
        inverse_gaussians
        and wrong == ["mean"]
        and _same(claim.mean / truth.mean, truth.parameters["shape"])
    ):
        return ["SciPy's invgauss takes mean / shape first, and the shape as its scale."]
    if not is_like(claim, truth):
        return [*_misplaced_loc(claim, passes), *_reciprocal(claim, truth), *_shifted(claim, truth)]
    if truth.is_discrete and (shifts := list(_shifted(claim, truth))):
        return shifts
    given, right = claim.parameters, truth.parameters
    if len(wrong) == 2 and isinstance(truth, Gamma | InverseGamma | Beta):
        first, second = wrong
        if _same(given[first], right[second]) and _same(given[second], right[first]):
            return [f"The {first} and the {second} are swapped."]
    found = [next(_parameter(key, given[key], right[key], truth), "") for key in wrong]
    return found if all(found) else []


def _parameter(key: str, mine: Array, true: Array, truth: Distribution) -> Iterator[str]:
    if key in COUNTS:
        for step, words in STEPS.items():
            for sign, side in [(1, "large"), (-1, "small")]:
                off = np.abs(mine - true) > step / 2
                if off.any() and np.allclose(mine - sign * step * off, true, 1e-10, 1e-7):
                    yield f"A count is off by {words}: the {key} is too {side}."
        return
    if isinstance(truth, Wishart | InverseWishart):
        if _same(mine, Gaussian(0.0, precision=true).cov):
            yield "The scale matrix is inverted: precision and covariance are swapped."
    elif _same(mine, 1 / true):
        yield "Rate and scale are swapped."
    for factor, words in [(2, "twice"), (0.5, "half")]:
        if _same(mine, factor * true):
            yield f"The {key} is exactly {words} the right one."


def _shift(claim: Distribution) -> Array | None:
    """The loc of a SciPy law that would start at zero without it."""
    if type(claim) is Elementwise and claim.name in ("gamma", "invgamma", "expon", "chi2"):
        return claim.parameters["loc"]
    return None


def _misplaced_loc(claim: Distribution, passes: Passes) -> Iterator[str]:
    from scipy import stats  # slow to import, but a claim that gets this far has done so

    if (loc := _shift(claim)) is None or not np.all(loc > 0):
        return
    for scale, words in [(loc, "scale=..."), (1 / loc, "scale=1 / rate")]:
        law = getattr(stats, claim.name)(**claim.parameters | {"loc": 0, "scale": scale})
        if np.all(claim.parameters["scale"] == 1) and passes(as_distribution(law)):
            yield f"SciPy reads that argument as loc, which shifts the law. Write {words}."
            return


def _reciprocal(claim: Distribution, truth: Distribution) -> Iterator[str]:
    """Whether the claim is the law of 1 / x."""
    if isinstance(claim, Elementwise) and isinstance(truth, Elementwise) and not truth.is_discrete:
        z = np.outer([-2.0, 0.0, 1.0], np.ones(truth.size))
        if _same(claim.from_scores(z).ravel(), 1 / truth.from_scores(-z).ravel()):
            yield "The claim is the law of the reciprocal: a precision for a variance, say."


def _shifted(claim: Distribution, truth: Distribution) -> Iterator[str]:
    if isinstance(claim, Discrete) and isinstance(truth, Discrete):
        x = truth.from_scores(np.outer(np.linspace(-4, 4, 33), np.ones(truth.size)))
        for step, side in [(1, "high"), (-1, "low")]:
            if _same(claim.pmf(x + step), truth.pmf(x)):
                yield f"The values are off by one: each is one too {side}."
        if np.ptp(x) == 1 and _same(claim.pmf(1 - x), truth.pmf(x)):
            yield "The chances of 0 and 1 are swapped."


def _truncated(claim: Distribution, truth: TruncatedNormal) -> Iterator[str]:
    centre, edges = (truth.loc, truth.scale), np.broadcast_arrays(*truth.support)
    if isinstance(claim, Normal) and all(map(_same, (claim.mean, claim.sd), centre, strict=True)):
        yield "The truncation is left out."
    if not isinstance(claim, TruncatedNormal):
        return
    standard = (np.array(edges) - truth.loc) / truth.scale
    if not np.any(claim.loc) and np.allclose(np.divide(claim.support, claim.scale), standard):
        yield "The bounds are right, but loc is left out."
    if not all(map(_same, (claim.loc, claim.scale), centre, strict=True)):
        if all(np.allclose(a, b, 1e-7, 1e-12) for a, b in zip(claim.support, edges, strict=True)):
            mine, true = (Normal(law.loc + 0 * law.mean, law.scale) for law in (claim, truth))
            yield from _gaussian(mine, true) if _same(claim.loc, truth.loc) else ()
        return
    if np.allclose((claim.support - claim.loc) / claim.scale, edges, 1e-7, 1e-12):
        yield "SciPy's truncnorm takes its bounds in sds from loc: write (bound - loc) / scale."
    elif np.allclose(claim.support - 2 * claim.loc, edges, 1e-7, 1e-12):
        yield "In the bounds, loc has the wrong sign: SciPy's are (bound - loc) / scale."
    elif np.allclose((claim.support - claim.loc) / claim.scale**2, standard, 1e-7, 1e-12):
        yield "The bounds are not divided by the scale: SciPy's are (bound - loc) / scale."
    elif (np.isinf(claim.support) == np.isfinite(edges)).all():
        yield "The truncation is on the wrong side."


def _gaussian_mean(claim: Distribution, truth: Distribution) -> Iterator[str]:
    mine, true, cov = np.ravel(claim.mean), np.ravel(truth.mean), truth.cov
    if _same(mine, -true):
        yield "The mean has the wrong sign."
    elif _same(cov @ mine, true):
        yield "The mean is not divided by the precision: the claim stops at precision × mean."
    elif _same(cov @ cov @ mine, true):
        yield "The mean is multiplied by the precision where it should be divided."


def _gaussian(claim: Distribution, truth: Distribution) -> Iterator[str]:
    mine, true = claim.cov, truth.cov
    var, true_var = mine.diagonal(), true.diagonal()
    diagonal = _same(mine, np.diag(var))
    precision = _inverse(true)
    if precision is not None and _same(mine, precision):
        yield f"The precision is given as the {'variance' if diagonal else 'covariance'}."
    elif _same(np.sqrt(var), true_var):
        yield "The variance is given as the sd."
    elif _same(var, np.sqrt(true_var)):
        yield "The sd is given as the variance."
    elif precision is not None and _same(np.sqrt(var), precision.diagonal()):
        yield "The precision is given as the sd."
    elif diagonal and _same(var, true_var):
        yield "Each sd is right, but the correlations are left out."
    elif diagonal and precision is not None and _same(var, 1 / precision.diagonal()):
        yield "The correlations are left out: the variances invert the precision's diagonal alone."


def _inverse(cov: Array) -> Array | None:
    try:
        return Gaussian(0.0, precision=cov).cov
    except ValueError:
        return None


def contrast(claim: Distribution, truth: Distribution, goal: str) -> str:
    """Both laws, with as many digits as it takes to tell them apart."""
    if claim.is_gaussian and truth.is_gaussian:
        claim, truth = _alike(claim), _alike(truth)
    digits = next((n for n in range(4, 13) if claim.describe(n) != truth.describe(n)), 4)
    return f"you claim {claim.describe(digits)}; {goal} is {truth.describe(digits)}."


def _alike(law: Distribution) -> Distribution:
    if law.size == 1 or _same(law.cov, np.diag(law.cov.diagonal())):
        return Normal(np.squeeze(law.mean), np.squeeze(law.sd))
    return law


def listing(claim: Distribution, truth: Distribution, wrong: list[str]) -> list[str]:
    """Every wrong parameter. Long ones are not printed whole, so their worst entries are shown."""
    if claim.is_gaussian and truth.is_gaussian:
        return list(_gaussian_gaps(claim, truth, wrong))
    if _shift(claim) is not None:
        return ["SciPy's loc shifts the claim away from zero, where the posterior starts."]
    if not claim.is_normalised or not claim.parameters or (claim.is_discrete and not wrong):
        return []
    if not is_like(claim, truth):
        return [f"The family is {truth.name}, not {claim.name}."]
    if not wrong:
        return []
    lines = [
        f"The {listed(wrong)} {'are' if len(wrong) > 1 or wrong == ['probs'] else 'is'} wrong."
    ]
    for key in wrong:
        mine, true = np.broadcast_arrays(claim.parameters[key], truth.parameters[key])
        if true.size > 36:
            at = np.unravel_index(np.argmax(np.abs(mine - true)), true.shape)
            lines.append(
                f"{key}{list(map(int, at))} is {mine[at]:.9g}, and should be {true[at]:.9g}."
            )
    return lines


def _gaussian_gaps(claim: Distribution, truth: Distribution, wrong: list[str]) -> Iterator[str]:
    sd, true_sd = np.ravel(claim.sd), np.ravel(truth.sd)
    varies = true_sd**2 > getattr(truth, "rounding", 0.0)
    if not varies.any():
        return
    several, sd, true_sd = claim.size > 1, sd[varies], true_sd[varies]
    if "mean" in wrong:
        gap = np.max(np.abs(np.ravel(claim.mean) - np.ravel(truth.mean))[varies] / true_sd)
        yield f"{'Means are off by up to' if several else 'The mean is off by'} {gap:.2g} sd."
    if "spread" in wrong:
        mine, true = (law.cov[varies][:, varies] for law in (claim, truth))
        unit, sd_gap = sd.clip(1e-150), np.abs(sd / true_sd - 1).max()
        corr_gap = np.abs(mine / np.outer(unit, unit) - true / np.outer(true_sd, true_sd)).max()
        # Whichever of the two is dwarfed by the other is rounding.
        if sd_gap > 1e-6 * corr_gap:
            subject = "Sds are off by up to" if several else "The sd is off by"
            yield f"{subject} {float(f'{100 * sd_gap:.2g}'):g}%."
        if several and corr_gap > 1e-6 * sd_gap:
            yield f"Correlations are off by up to {corr_gap:.2g}."
