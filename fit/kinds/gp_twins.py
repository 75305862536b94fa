"""What the twins of `fit gp` are compared on. The sampled model has two independent parts.

One is the function, given the scales and the trend. The other is the scales, with the function
summed out; it is there only if NUTS can afford it, and if quadrature gave their joint density.
"""

from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ...analytic.distributions import Gaussian, Posterior
from ...analytic.distributions.gaussian import Deferred
from ...analytic.numerics.gp_data import ROUNDING
from ...analytic.process import Averaged, Process
from ...analytic.process.cycle import WANDER
from ...analytic.process.model import TREND_SDS, TRENDS
from ...analytic.scales import ScalesPosterior
from .. import answer
from .gp_scales import Scale

#: NUTS samples the scales up to the first number of rows, and the exact function up to the second.
SCALES_ROWS, FUNCTION_ROWS = 30, 1000
IN_PYMC = {"matern52": "Matern52", "matern32": "Matern32", "matern12": "Matern12", "rbf": "ExpQuad"}


class Twins:
    def __init__(
        self, fit: Averaged, scales: list[Scale], at: np.ndarray, names: list[str]
    ) -> None:
        self._fit, self._scales, self._at, self._names = fit, scales, at, names
        rows = len(fit.process.y)
        exact = fit.process.Z is None
        lattice = fit.scales is not None and fit.scales.lattice is not None
        self.samples_scales = exact and lattice and rows <= SCALES_ROWS
        self._some = (
            np.union1d(at, answer.evenly(rows, FUNCTION_ROWS)) if exact else np.arange(rows)
        )

    @property
    def is_whole(self) -> bool:
        """Whether the sampled function is the reported one, with nothing averaged over."""
        process = self._fit.process
        return self._fit.scales is None and not process.trend and len(self._some) == len(process.y)

    @cached_property
    def _process(self) -> Process:
        process = self._fit.process.on(self._some)
        if process.Z is None:
            return process
        return replace(process, y=process.y - process.fitted_trend(self._fit.medians), trend=False)

    @cached_property
    def _function(self) -> tuple[int, np.ndarray, np.ndarray]:
        """The likeliest trend, and the function's mean and covariance under it."""
        new = self._fit.process.X[self._at]
        shares, means, covs = self._process.jointly_at(self._fit.medians, new)
        return (k := int(shares.argmax())), means[k], covs[k]

    def describe(self) -> str:
        process, unknown = self._fit.process, self._fit.scales is not None
        rows = "all the rows" if len(self._some) == len(process.y) else "some evenly spaced rows"
        given = [f"{rows} ({len(self._some):,})"]
        if unknown:
            given.append("the scales at their posterior medians")
        if process.trend:
            likeliest = f"the likeliest of the trends ({', '.join(TRENDS)})"
            given.append(likeliest if process.Z is None else "the fitted trend, which is taken off")
        said = [f"The twins are compared on the function at {len(self._at)} rows, given "]
        said[0] += "; ".join(given) + "."
        if self.samples_scales:
            said.append("NUTS also samples the unknown scales, with function and trend summed out.")
        elif unknown:
            said.append("The posterior of the scales is not verified.")
        if unknown or process.trend:
            said.append("The average of such functions, which the summary gives, is not sampled.")
        return " ".join([*said, answer.STANDARDISED])

    def claim(self) -> Posterior:
        _, mean, cov = self._function
        new, scales = self._fit.process.X[self._at], self._fit.medians
        trend = np.sum(self._process.trend_features(new) ** 2, axis=1)
        rounding = ROUNDING * (self._process.kernel(scales).diag(new) + trend)
        law: Gaussian = Deferred(
            mean, cov.diagonal().clip(0), cov=cov.copy, labels=tuple(self._names), rounding=rounding
        )
        if not self.samples_scales:
            return Posterior({"f_new": law}, None)
        assert self._fit.scales
        chain = ScalesPosterior(self._fit.scales)
        return Posterior({**chain, "f_new": law}, None, chain.conditionals)

    def model(self) -> Any:
        import pandas as pd

        from ...models.fast.process_scales import add_scales

        process, scales = self._process, self._fit.medians
        data = {
            "X": process.X,
            "y": process.y,
            "X_new": pd.DataFrame(self._fit.process.X[self._at], self._names),
            "kernel": self._kernel(scales),
            "noise_sd": process.noise_var(scales) ** 0.5,
        }
        if process.Z is not None:
            return answer.build_model("sparse_gaussian_process", **data, X_inducing=process.Z)
        with answer.build_model("gaussian_process", **data) as model:
            if self.samples_scales:
                priors = {
                    s.variable: s.given / s.unit if s.given else (s.median, s.log_sd)
                    for s in self._scales
                }
                sds = TREND_SDS[: len(self._fit.trends())] if process.trend else ()
                add_scales(
                    process.X, process.y, priors, process.family, process.period, sds, WANDER
                )
        return model

    def _kernel(self, scales: np.ndarray) -> Any:
        from pymc.gp import cov

        process, d = self._process, self._process.X.shape[1]
        kernel = scales[1] ** 2 * getattr(cov, IN_PYMC[process.family])(d, ls=scales[2 : 2 + d])
        if process.period:
            sd, decay, smoothness = scales[3:6]
            shape = cov.Periodic(1, period=process.period, ls=smoothness / 2)
            kernel += sd**2 * cov.ExpQuad(1, ls=decay) * shape
            for sd, (length, share) in product(scales[6:], WANDER):
                kernel += (share * sd) ** 2 * cov.ExpQuad(1, ls=length)
        line = cov.Linear(d, c=np.zeros(d))
        level, slope, bend = np.square(TREND_SDS)
        terms = [cov.Constant(level), slope * line, bend * line * line]
        return sum(terms[: self._function[0] + 1], kernel) if process.trend else kernel
