"""The fast forms sum the latent values out, and both twins refuse the same inputs."""

from importlib import import_module

import numpy as np
import pytest
from formulas import GRIDDED, easy_inputs

import twinbayes as tb
from twinbayes import topics
from twinbayes.analytic import gp_unknown_scales


@pytest.mark.parametrize("name", GRIDDED)
def test_the_fast_density_is_the_textbooks_with_z_summed_out(name, rng):
    """Given the scales, the textbook's density is Gaussian in z, so Laplace's sum is exact."""
    first, *others = easy_inputs(name, rng, 9)
    for inputs in [first, others[0] | others[1]] if others else [first]:
        fast = import_module(f"twinbayes.models.fast.{name}").build_model(**inputs)
        textbook = topics.load(name).build_model(**inputs)
        scales = {k: rng.normal(-0.5, 0.5, x.shape) for k, x in fast.initial_point().items()}
        zero = np.zeros_like(textbook.initial_point()["z"])
        logp = textbook.compile_logp(mode="FAST_COMPILE")
        slope = textbook.compile_dlogp([textbook["z"]], mode="FAST_COMPILE")
        b = slope(scales | {"z": zero})
        P = [b - slope(scales | {"z": z.reshape(zero.shape)}) for z in np.eye(zero.size)]
        volume = b @ np.linalg.solve(P, b) - np.linalg.slogdet(np.divide(P, 2 * np.pi))[1]
        summed = logp(scales | {"z": zero}) + volume / 2
        assert fast.compile_logp(mode="FAST_COMPILE")(scales) == pytest.approx(summed, rel=1e-10)


@pytest.mark.parametrize("twin", ["posterior", "build_model"])
@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("gp_unknown_scales", {"kernel": "cubic"}, "kernel must be one of"),
        ("gp_unknown_scales", {"noise_scale": 0.0}, "noise_scale must be positive"),
        ("gp_unknown_scales", {"X": np.ones(3_001), "y": np.ones(3_001)}, "3,000 rows"),
        ("kalman_unknown_scales", {"period": 4}, "both period and season_scale"),
        ("kalman_unknown_scales", {"period": 2.5, "season_scale": 1}, "period must be a whole"),
        ("kalman_unknown_scales", {"slope_scale": 0.0}, "slope_scale must be positive"),
        ("kalman_unknown_scales", {"y": np.ones((5, 2))}, "one series"),
    ],
)
def test_bad_inputs_are_named(name, change, message, twin, rng):
    with pytest.raises(ValueError, match=message):
        getattr(topics.load(name), twin)(**easy_inputs(name, rng, 6)[0] | change)


@pytest.mark.parametrize(("shift", "verdict"), [(-1e-14, "agree"), (1e-11, "disagree")])
def test_a_small_eigenvalue_may_round_at_the_size_of_the_largest(shift, verdict, monkeypatch):
    """The GP has repeated inputs, so half its eigenvalues are the jitter of 1e-8."""
    monkeypatch.setattr(gp_unknown_scales, "JITTER", gp_unknown_scales.JITTER + shift)
    topic = topics.load("gp_unknown_scales")
    inputs = topic.examples["curve"].inputs()
    law = {"f": topic.posterior(**inputs).conditionals["f"]}
    assert tb.check_conditionals(topic.build_model(**inputs), law).verdict == verdict
