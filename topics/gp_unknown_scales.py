"""A Gaussian process with unknown scales: a made-up curve, read twice at each of six places."""

from typing import Any

import numpy as np

from twinbayes.analytic.gp_unknown_scales import posterior
from twinbayes.models.gp_unknown_scales import build_model

from ._pictures import exact_band, scale_densities
from .topic import ByHand, Canvas, Draws, Example, Inputs, Topic


def curve() -> Inputs:
    return {
        "X": np.repeat([0.0, 1.5, 3, 4.5, 8, 9.5], 2)[:, None],
        "y": np.array([2.4, 3.7, 5.3, 4.0, 4.1, 5.3, 3.3, 2.0, 0.7, 2.0, 4.0, 2.8]),
        "length_scale_median": 2.0,
        "length_scale_log_sd": 0.5,
        "amplitude_scale": 1.3,
        "noise_scale": 1.2,
        "prior_mean": 2.5,
        "kernel": "matern52",
    }


def draw_curve(canvas: Canvas, inputs: Inputs, exact: Any, draws: Draws) -> None:
    x, grid = np.ravel(inputs["X"]), np.linspace(-1, 12, 131)
    canvas.panel("x", "f(x)")
    exact_band(canvas, grid, exact.predict(grid).latent)
    sampled = np.quantile(draws["f"], [0.025, 0.975], axis=0)
    for k, (at, ends) in enumerate(zip(x, sampled.T, strict=True)):
        canvas.line([at, at], ends, "nuts", "" if k else "NUTS, 95%")
    canvas.points(x, inputs["y"], "data", "data")
    scale_densities(canvas, exact, draws)


MODEL = r"""
    \log \ell \sim \N(\log \ell_0, s^2)
    a \sim \text{HalfNormal}(a_0)
    \sigma \sim \text{HalfNormal}(\sigma_0)
    f \sim \N(\mu, a^2 R)
    y_i \sim \N(f_i, \sigma^2)
The function `f` varies by about $a$ (`amplitude`) over a distance $\ell$ (`length_scale`), and is
read with noise $\sigma$ (`noise_sd`). $R$ holds the kernel's correlations between the rows at that
$\ell$, plus a jitter of $10^{-8}$ on its diagonal.
"""

DERIVATION = r"""
Given the three scales, this is plain Gaussian process regression. Turn the data onto the
eigenvectors of $R = U \Lambda U\T$, and its entries become independent.
    r = U\T (y - \mu)
    r_i \sim \N(0, v_i), \quad v_i = a^2 \lambda_i + \sigma^2

That is the likelihood of the scales. Only $\ell$ changes $U$ and $\Lambda$, so one
eigendecomposition serves every $a$ and $\sigma$.
    \log p(y \mid \ell, a, \sigma) = -\half \sum_i \left( \frac{r_i^2}{v_i} + \log 2 \pi v_i \right)

Along each eigenvector, the function keeps the share $b_i = a^2 \lambda_i / v_i$ of the data.
    (U\T (f - \mu))_i \mid \ell, a, \sigma, y \sim \N(b_i r_i, b_i \sigma^2)

No formula integrates over the scales, but a sum over a grid of points $s_k = (\ell, a, \sigma)$
does. Each has a weight $w_k$ in proportion to prior times likelihood, and the function's law is a
mixture of Gaussians.
    p(f \mid y) = \sum_k w_k \, p(f \mid s_k, y)
"""

BY_HAND = ByHand(
    {
        "X": [0, 2],
        "y": [1, 3],
        "length_scale_median": 2,
        "length_scale_log_sd": 0.5,
        "amplitude_scale": 2,
        "noise_scale": 0.5,
        "prior_mean": 0.5,
        "kernel": "rbf",
    },
    ask="f",
    given={"length_scale": 2.0, "amplitude": 1.5, "noise_sd": 0.5},
)

TOPIC = Topic(
    question="How smooth is the function, how large, and how noisy, when only the data can say?",
    model=MODEL,
    derivation=DERIVATION,
    by_hand=BY_HAND,
    posterior=posterior,
    build_model=build_model,
    examples={
        "curve": Example(
            "Twelve readings of a curve",
            "The data are made up: a curve that rises, falls and rises again, read twice at each "
            "of six places. The gap within each pair hints at the noise.",
            curve,
            draw_curve,
            "Twelve readings leave all three scales uncertain, and the band averages over them.",
        ),
    },
)
