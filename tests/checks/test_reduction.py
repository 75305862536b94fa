"""The sampler shortens long data, and the density stays the model's own."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from numba.core import event
from numpy.testing import assert_allclose, assert_array_equal

import twinbayes as tb
from twinbayes.analytic import linear_regression as closed_form
from twinbayes.checks.interpreter import Interpreter
from twinbayes.checks.sampler import summaries
from twinbayes.checks.sampler.nuts import Sampler, Settings
from twinbayes.checks.sampler.reduction import Reduction
from twinbayes.models.linear_regression import build_model

ROWS = 300
_rng = np.random.default_rng(0)
X, Y = _rng.normal(2, 1, (2, ROWS, 2))
x, y, WEIGHT = _rng.normal(size=ROWS), _rng.normal(size=ROWS), _rng.uniform(0.1, 9, ROWS)
GROUP, COUNTS = _rng.integers(3, size=ROWS), _rng.integers(4, size=ROWS)


def scalar(name="a"):
    return pm.Normal(name)


def vector(name="w", size=2):
    return pm.Normal(name, shape=size)


def sd(size=()):
    return pm.HalfNormal("sd", shape=size)


def normal(mean, sigma=0.7, **keywords):
    pm.Normal("y", mean, sigma, **{"observed": y} | keywords)


def named_data():
    data = pm.Data("X", X, dims=("row", "column"))
    mean = pm.Deterministic("mean", data @ pm.Normal("w", dims="column"), dims="row")
    normal(mean, sd(), observed=pm.Data("readings", y, dims="row"), dims="row")


def mixture():
    pm.NormalMixture("y", pm.Dirichlet("share", np.ones(2)), vector(), 1, observed=1.0 * COUNTS)


def softmax():
    scores = np.eye(3)[GROUP] @ vector(size=(3, 4))
    pm.Categorical("y", logit_p=scores, observed=COUNTS)


#: Each model, and the rows that stand for its own: two for each column, in each group.
REDUCED = {
    "a mean": (lambda: normal(scalar()), 2),
    "X @ w": (lambda: normal(X @ vector()), 6),
    "w @ X.T": (lambda: normal(pt.dot(vector(), X.T), sd()), 6),
    "a sum of products": (lambda: normal((X * vector()).sum(axis=1), sd()), 6),
    "a + b x": (lambda: normal(scalar() + scalar("b") * x, sd()), 4),
    "an interaction": (lambda: normal(scalar() * x * X[:, 0] / WEIGHT + scalar("b") * x**2), 6),
    "a bent slope": (lambda: normal(pt.exp(scalar()) * (x - scalar("b"))), 4),
    "groups": (lambda: normal(vector("a", 3)[GROUP] + pm.math.dot(X, vector()), sd()), 18),
    "slopes and sds by group": (lambda: normal(vector("a", 3)[GROUP] * x, sd(3)[GROUP]), 12),
    "pm.Data": (named_data, 6),
    "known sds": (lambda: normal(X @ vector(), WEIGHT), 6),
    "weights on an sd": (lambda: normal(X @ vector(), sd() / np.sqrt(WEIGHT)), 6),
    "weights on a variance": (lambda: normal(X @ vector(), pt.sqrt(sd() / WEIGHT)), 6),
    "weights on a precision": (lambda: normal(X @ vector(), None, tau=sd() * WEIGHT), 6),
    "weights and groups": (lambda: normal(scalar() * x, sd(3)[GROUP] * WEIGHT), 12),
    "two targets": (lambda: normal(X @ vector(size=(2, 2)), sd(2), observed=Y), 8),
    "rows last": (lambda: normal(vector(size=(2, 1)), sd(), observed=Y.T), 4),
    "vectors": (lambda: pm.MvNormal("y", vector(), sd() * np.eye(2) + 0.3, observed=Y), 4),
    "a potential": (lambda: pm.Potential("y", -((y - scalar() * x) ** 2).sum() / sd()), 4),
    "counts": (lambda: pm.Poisson("y", pt.exp(vector("a", 3))[GROUP], observed=COUNTS), 6),
    "logistic": (lambda: pm.Bernoulli("y", logit_p=scalar() * GROUP, observed=COUNTS % 2), 6),
    "heavy tails": (lambda: pm.StudentT("y", 4, scalar(), sigma=sd(), observed=1.0 * COUNTS), 4),
    "a mixture": (mixture, 4),
    "softmax": (softmax, 12),
}
LEFT_ALONE = {
    "heavy tails": lambda: pm.StudentT("y", 4, X @ vector(), observed=y),
    "a curve": lambda: normal(pt.exp(scalar() * x)),
    "a square": lambda: normal((scalar() - x) ** 2),
    "a hinge far from the start": lambda: normal(pt.maximum(x + 1e3 - scalar(), 0)),
    "a running sum": lambda: normal((scalar() * x).cumsum()),
    "rows in order": lambda: normal(pt.sort(scalar() * x)),
    "an sd that follows x": lambda: normal(scalar(), pt.exp(scalar("b") * x)),
    "a parameter for each row": lambda: normal(vector(size=ROWS)),
    "a minibatch": lambda: normal(scalar(), observed=pm.Minibatch(y, batch_size=200)),
    "a bound on each row": lambda: pm.Uniform("y", -9, 9 + sd(), observed=y),
}


def declared(declare):
    with pm.Model() as model:
        declare()
    return model


def log_density(model, values):
    return Interpreter(model.value_vars, [model.logp()])(values)[0]


@pytest.mark.parametrize("name", REDUCED)
def test_few_rows_have_the_density_of_many(name, rng):
    declare, rows = REDUCED[name]
    model = declared(declare)
    reduced = Reduction(model)
    assert reduced.rows == {"y": (ROWS, rows)}
    values = [rng.normal(0, 2, value.type.shape) for value in reduced.model.value_vars]
    assert_allclose(log_density(reduced.model, values), log_density(model, values), rtol=1e-12)


@pytest.mark.filterwarnings("ignore:total_size not provided")
@pytest.mark.parametrize("name", LEFT_ALONE)
def test_the_graph_alone_shows_what_cannot_be_reduced(name, monkeypatch):
    monkeypatch.setattr(Reduction, "_holds_at", lambda *_: True)
    model = declared(LEFT_ALONE[name])
    assert Reduction(model).model is model


def spoil(monkeypatch, shift):
    """Moves the readings of the new rows."""
    right = summaries._sigma_points

    def wrong(rows, weights):
        rows, weights = right(rows, weights)
        return rows + shift * np.eye(rows.shape[1])[-1], weights

    monkeypatch.setattr(summaries, "_sigma_points", wrong)


def regression(rng, rows, noise_sd):
    X = np.column_stack([np.ones(rows), rng.normal(size=(rows, 2)) + rng.normal(size=(rows, 1))])
    y = rng.normal(X @ [0.5, 1, -2], noise_sd)
    return {"X": X, "y": y, "noise_sd": noise_sd, "prior_sd": 3.0}


def test_wrong_rows_are_refused_at_the_start(monkeypatch):
    spoil(monkeypatch, 0.01)
    model = declared(REDUCED["X @ w"][0])
    assert Reduction(model).model is model


def test_rows_that_are_wrong_only_at_the_draws_are_given_up(monkeypatch, rng):
    """A shift of 0.1 posterior sd is 1e-12 of the density at the start."""
    inputs = regression(rng, 400, 2e-10)
    spoil(monkeypatch, 1e-12)
    model = build_model(**inputs)
    assert Reduction(model).rows
    sampler = Sampler(model, [], "nutpie", 1, None)
    sampler.run(Settings(draws=50, chains=2), 1)
    assert sampler.reduced == {}


@pytest.mark.parametrize("noise_sd", [1.3, 1e-8])
def test_a_long_regression_is_verified_on_few_rows(noise_sd, rng):
    inputs = regression(rng, 2_000, noise_sd)
    result = tb.assert_agrees(build_model(**inputs), closed_form.posterior(**inputs))
    assert result.sampling["reduced"] == {"y": [2_000, 8]}
    assert_array_equal(result.trace.observed_data.y, inputs["y"])


def test_new_rows_need_no_new_code(rng):
    for rows, noise_sd in [(500, 0.3), (777, 0.4)]:
        sampler = Sampler(build_model(**regression(rng, rows, noise_sd)), [], "nutpie", 1, None)
        with event.install_recorder("numba:compile") as compiles:
            sampler.run(Settings(10, 10, chains=1), 1)
        assert sampler.reduced == {"y": [rows, 8]}
    assert not compiles.buffer


def test_pymc_s_sampler_gets_the_few_rows_and_reports_the_many():
    sampler = Sampler(declared(REDUCED["a mean"][0]), [], "pymc", 1, None)
    trace = sampler.run(Settings(200, 200, chains=1), 1)
    assert sampler.reduced == {"y": [ROWS, 2]}
    assert_array_equal(trace.observed_data.y, y)
    assert trace.posterior.a.mean() == pytest.approx(y.mean(), abs=0.02)
