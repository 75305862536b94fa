"""The figures with sliders. Each starts at its example's inputs, where NUTS's draws are shown."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from twinbayes.analytic import Gaussian, conditioning, gaussian_process, linear_regression

from ._pictures import exact_band, outline, sampled_band
from .topic import Canvas, Draws, Explorer, Inputs, Slider


def temperature(inputs: Inputs, draws: Draws) -> Explorer:
    joint, start = Gaussian(inputs["mean"], inputs["cov"]), inputs["given"]["temperature"]
    humidity, before = np.linspace(32, 58, 131), joint.marginal("humidity")

    def frame(canvas: Canvas, reading: float) -> str:
        changed: Inputs = inputs | {"given": {"temperature": reading}}
        law = conditioning.posterior(**changed)["hidden"]
        canvas.panel("temperature (°C)", "humidity (%)", "The joint law, and the slice")
        canvas.limits(x=(20.5, 27.5), y=(32, 58))
        outline(canvas, joint.ellipse(0.5), "context", "joint, 50% and 95%")
        outline(canvas, joint.ellipse(0.95), "context")
        canvas.line([reading] * 2, np.ravel(law.interval(0.95)), "exact", "exact, 95%")
        canvas.points([reading], law.mean, "exact")
        canvas.panel("humidity (%)", "density", "Along the slice")
        canvas.limits(x=(32, 58), y=(0, 0.25))
        if reading == start:
            canvas.histogram(draws["hidden"], "nuts", "NUTS")
        canvas.line(humidity, np.exp(before.logpdf(humidity[:, None])), "context", "before reading")
        canvas.line(humidity, np.exp(law.logpdf(humidity[:, None])), "exact", "exact")
        return (
            f"At {reading:g} °C the humidity has mean {law.mean[0]:.1f}% and standard deviation "
            f"{law.sd[0]:.2f}. Before the reading, that was {before.sd[0]:.2f}."
        )

    return Explorer(
        [Slider("Observed temperature (°C)", [21 + k / 4 for k in range(25)], start)],
        frame,
        "Slide the reading: the conditional moves, and its width does not. NUTS was run at "
        f"{start:g} °C, so its draws appear there.",
    )


def data_and_prior(inputs: Inputs, draws: Draws) -> Explorer:
    rng, noise_sd, own = np.random.default_rng(11), inputs["noise_sd"], len(inputs["y"])
    more = rng.uniform(0, 5, 490)
    x = np.append(inputs["X"].slope, more)
    y = np.append(inputs["y"], 1 + more / 2 + rng.normal(0, noise_sd, len(more)))
    grid = np.linspace(-5, 15, 41)
    amid, beyond = np.searchsorted(grid, [2.5, 15])

    def frame(canvas: Canvas, n: int, prior_sd: float) -> str:
        exact = linear_regression.posterior(
            X=np.vander(x[:n], 2, increasing=True),
            y=y[:n],
            noise_sd=noise_sd,
            prior_mean=inputs["prior_mean"],
            prior_sd=prior_sd,
        )
        new = exact.predict(np.vander(grid, 2, increasing=True))
        canvas.panel("x", "y", "Predictions")
        canvas.limits(x=(-5, 15), y=(-5, 11))
        canvas.band(grid, *new.noisy.interval(0.95), "context", "new observation, 95%")
        exact_band(canvas, grid, new.latent, "exact line, 95%")
        if (n, prior_sd) == (own, inputs["prior_sd"]):
            sampled_band(canvas, inputs["X_new"].slope, draws["f_new"])
        canvas.points(x[:n], y[:n], "data", "data")
        canvas.panel("x", "sd of a new observation", "The band's width")
        canvas.limits(x=(-5, 15), y=(0, 3))
        canvas.line(grid, new.noisy.sd, "exact", "exact")
        canvas.line([-5, 15], [noise_sd] * 2, "context", "the noise alone")
        return (
            f"A new observation has sd {new.noisy.sd[amid]:.3f} at x = 2.5, amid the data, and "
            f"{new.noisy.sd[beyond]:.3f} at x = 15. The noise alone is {noise_sd:g}."
        )

    return Explorer(
        [
            Slider("Data points", [1, 2, 3, 5, 10, 20, 50, 100, 200, 500], own),
            Slider("Prior sd (small is strong)", [0.03, 0.1, 0.3, 1, 2, 10], inputs["prior_sd"]),
        ],
        frame,
        "With more data the band shrinks to the noise, and it widens beyond the data. A strong "
        "prior narrows it too, but round the wrong line. NUTS appears at the starting settings.",
    )


def length_and_noise(inputs: Inputs, draws: Draws) -> Explorer:
    lengths = [0.2, 0.3, 0.45, 0.6, 0.8, 1, 1.2, 1.5, 1.8, 2.2, 3, 4, 6]
    noises = [0.01, 0.03, 0.1, 0.2, 0.4, 0.8]
    start, grid = (inputs["kernel"].length_scale, inputs["noise_sd"]), np.linspace(0, 8, 161)

    @cache
    def fit(length: float, noise_sd: float) -> Any:
        kernel = replace(inputs["kernel"], length_scale=length)
        changes = {"kernel": kernel, "noise_sd": noise_sd, "X_new": grid}
        return gaussian_process.posterior(**inputs | changes)

    best = max(((a, b) for a in lengths for b in noises), key=lambda at: fit(*at).log_evidence)

    def frame(canvas: Canvas, length: float, noise_sd: float) -> str:
        exact, top = fit(length, noise_sd), fit(*best).log_evidence
        canvas.panel("x", "f(x)", "The posterior")
        canvas.limits(x=(0, 8), y=(-2.5, 2.5))
        exact_band(canvas, grid, exact["f_new"])
        if (length, noise_sd) == start:
            sampled_band(canvas, inputs["X_new"], draws["f_new"])
        canvas.points(inputs["X"], inputs["y"], "data", "data")
        canvas.panel("length scale", "log evidence", "The evidence")
        depth = max(12, 1.15 * (top - exact.log_evidence))  # the marker must stay in view
        canvas.limits(x=(0.17, 7), y=(top - depth, top + depth / 12), log="x")
        curve = [fit(each, noise_sd).log_evidence for each in lengths]
        canvas.line(lengths, curve, "exact", "at this noise")
        canvas.points([length], [exact.log_evidence], "data", "this setting")
        return (
            f"The log evidence is {exact.log_evidence:,.2f}. The best on these sliders is "
            f"{top:.2f}, at length scale {best[0]:g} and noise {best[1]:g}."
        )

    return Explorer(
        [Slider("Length scale", lengths, start[0]), Slider("Noise sd", noises, start[1])],
        frame,
        "A short length scale fits anything and predicts nothing; a long one cannot bend to the "
        "data. The evidence peaks between them. NUTS appears at the starting settings.",
    )
