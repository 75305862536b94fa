"""The model of `fit kalman`: its default priors, the integral over its sds, and its slope."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..analytic.kalman_unknown_scales import MAX_VALUES, Averaged
from ..analytic.numerics.structural import Structure
from ..analytic.scales import Scales, integrate
from ..analytic.scales.integral import least_evaluations
from ..analytic.scales.priors import HalfCauchy
from . import answer
from .caller import option
from .keywords import Options

PRIOR_OPTIONS = ["prior_mean", "prior_sd", "level_sd", "slope_sd", "season_sd", "noise_sd"]
#: The scale of each sd's half-Cauchy prior, as a share of the series' irregular change in a step.
SHARES = {"level_sd": 0.55, "slope_sd": 0.03, "season_sd": 0.08, "noise_sd": 0.65}
#: A model needs this many more readings than states.
SPARE = 5
#: The odds against a slope at which it is left out. A needless slope only widens the intervals,
#: while a missing one puts the forecasts in the wrong place.
ODDS = 10.0
#: Irregular changes below this share of the series' sd are lost in the filter's rounding.
RESOLUTION = 1e-7


class Noiseless(ValueError):
    pass


def states(slope: bool, season: int | None) -> int:
    return slope + (season or 1)


class Series:
    """One choice of parts, solved for (readings − shift) / unit. `rough` spends less on it."""

    def __init__(
        self,
        readings: np.ndarray,
        options: Options,
        slope: bool,
        say: Callable[[str], None],
        rough: bool,
    ) -> None:
        seen = readings[~np.isnan(readings)]
        if not np.ptp(seen):
            raise Noiseless("the series is constant, so there is no noise to estimate")
        self.shift, self.unit = seen[0], seen.std()
        self.parts = ["level"] + ["slope"] * slope + ["season"] * bool(options.season)
        self.shifts = self.shift * np.eye(len(self.parts))[0]
        self.names = [f"{part}_sd" for part in [*self.parts, "noise"]]
        self.notes: list[str] = []
        y, period = (readings - self.shift) / self.unit, options.season or 1
        drift, change = _changes(y, period)
        self.structure = Structure(y, slope, period, *self._first(options, np.hypot(drift, change)))

        if change < RESOLUTION and any(getattr(options, name) is None for name in self.names):
            shape = "a straight line" + (" plus a fixed cycle" if options.season else "")
            raise Noiseless(f"the series is {shape}, so there is no noise to estimate")
        laws: dict[str, Any] = {}
        #: Each sd's value, or the scale of its prior.
        self.sizes = np.array([SHARES[name] * change for name in self.names])
        for j, name in enumerate(self.names):
            if (given := getattr(options, name)) is None:
                laws[name] = HalfCauchy(self.sizes[j])
                scale = self.sizes[j] * self.unit
                self.priors[name] = answer.prior("half-Cauchy", False, scale=scale)
            else:
                laws[name] = self.sizes[j] = given / self.unit
                self.priors[name] = answer.prior("fixed", True, value=given)
        unknown = sum(isinstance(law, HalfCauchy) for law in laws.values())
        if not self.sizes.any():
            raise Noiseless(f"with every sd at 0, nothing can vary; leave out {option('noise_sd')}")

        evaluations, self.components = _effort(self.structure, unknown, rough)
        self.scales: Scales | None = None
        if unknown:
            evidence = self.structure.log_evidence
            self.scales = integrate(
                evidence,
                laws,
                vectorised=True,
                max_evaluations=evaluations,
                draws=int(np.clip(evaluations // 4, 100, 1500)),
                seed=options.seed,
                progress=_now_and_then(say),
            )
            self.log_evidence = self.scales.log_evidence
        else:
            self.log_evidence = float(self.structure.log_evidence(self.sizes[None])[0])

    def _first(self, options: Options, step: float) -> tuple[np.ndarray, np.ndarray]:
        """The means and sds of the first states.

        A slope is at most a whole `step`. A vaguer prior would count against it in the evidence.
        """
        named = self.parts
        if options.trend is None and "slope" not in named:
            named = [*named, "slope"]
        shifts = self.shift * np.eye(len(named))[0]
        widths = [self.unit * (2 * step if part == "slope" else 10) for part in named]
        means = answer.chosen(options.prior_mean, named, shifts, "prior_mean")
        sds = answer.chosen(options.prior_sd, named, widths, "prior_sd")
        labels, used = [f"first {part}" for part in self.parts], slice(len(self.parts))
        self.priors = answer.priors_by_name("normal", labels, mean=means, sd=sds)
        return (means[0] - shifts)[used] / self.unit, sds[0][used] / self.unit

    @property
    def sds(self) -> dict[str, Any]:
        """The posterior of each sd that was not given."""
        return self.scales.marginals if self.scales else {}

    @property
    def mode(self) -> np.ndarray:
        return self.sizes if self.scales is None else self.scales.mode

    @cached_property
    def averaged(self) -> Averaged:
        if self.scales is None:
            return Averaged(self.structure, self.sizes[None], np.ones(1))
        return Averaged(self.structure, *self.scales.rule(self.components))


def solve(
    readings: np.ndarray, options: Options, say: Callable[[str], None], rough: bool = False
) -> Series:
    """With a slope or without, as `options.trend` or else the evidence says."""

    def fitted(slope: bool) -> Series:
        say(f"integrating over the sds, {'with' if slope else 'without'} a slope")
        return Series(readings, options, slope, say, rough)

    if options.trend is not None:
        return fitted(options.trend)
    flat, k = fitted(False), states(True, options.season)
    if (few := np.sum(~np.isnan(readings)) < k + SPARE) or len(readings) * k * k > MAX_VALUES:
        flat.notes.append(f"The series is too {'short' if few else 'long'} to try a slope.")
        return flat
    try:
        sloped = fitted(True)
    except Noiseless:  # every other sd was given, and the line is exact
        raise Noiseless(
            f"the series has no noise from which to judge a slope; give {option('trend', False)}, "
            f"or {option('trend', True)} with {option('slope_sd')}"
        ) from None
    gain = sloped.log_evidence - flat.log_evidence
    odds = "over 1,000" if abs(gain) > np.log(1000) else f"{np.exp(abs(gain)):.3g}"
    evidence = f"The evidence is {odds} to 1 {'for' if gain > 0 else 'against'} a slope"
    if gain < -np.log(ODDS):
        flat.notes.append(f"{evidence}, so there is none; {option('trend', True)} adds one.")
        return flat
    so = "so there is one" if gain > 0 else "too little to rule one out"
    sloped.notes.append(f"{evidence}, {so}; {option('trend', False)} leaves it out.")
    return sloped


def _changes(y: np.ndarray, period: int) -> tuple[float, float]:
    """The least-squares slope, and the typical change that a line and a fixed cycle leave."""
    t = np.flatnonzero(~np.isnan(y))
    _, phase, counts = np.unique(t % period, return_inverse=True, return_counts=True)
    x, rest = (each - (np.bincount(phase, each) / counts)[phase] for each in (t, y[t]))
    slope = float(x @ rest / (x @ x))
    # Two fewer give the mean of its square, given these readings. Ten readings that happen to be
    # calm would otherwise narrow the priors as well as the likelihood.
    spare = max(len(t) - len(counts) - 3, 1)
    return slope, np.sqrt(np.sum(np.diff(rest - slope * x) ** 2) / spare)


def _effort(structure: Structure, unknown: int, rough: bool) -> tuple[int, int]:
    """How many runs of the filter the integral gets, and how many nodes the mixtures get."""
    (n, parts), k = structure.shape, structure.states
    cost = n * (60 + 20 * k + k * k)  # of one run
    least = least_evaluations(unknown)
    if rough:
        evaluations = np.clip(1e8 / cost, least, 3000)
    else:
        # Four sds would need too large a lattice, and their importance sampling needs less.
        evaluations = np.clip(1e9 / cost, 1.5 * least, 6000 if unknown > 3 else 60_000)
        evaluations = max(evaluations, min(2500, 1e10 / cost))
    components = np.clip(min(4e8 / cost, 6e6 / (n * parts)), 5, 35 if rough else 70)
    return int(evaluations), int(components)


def _now_and_then(say: Callable[[str], None], seconds: float = 2.0) -> Callable[[str], None]:
    """The integral reports after every batch, which is hundreds of times in a short fit."""
    last = time.monotonic()

    def report(text: str) -> None:
        nonlocal last
        if time.monotonic() > last + seconds:
            last = time.monotonic()
            say(text)

    return report
