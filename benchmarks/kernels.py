"""Hand-written samplers for `check_sampler`, each right and with the faults that it must catch."""

import numpy as np
import pymc as pm
from scipy.special import expit

N = 8


def normal():
    with pm.Model() as model:
        tau = pm.Gamma("tau", 3, 2)
        mu = pm.Normal("mu", 0.5, tau=0.7 * tau)
        pm.Normal("y", mu, tau=tau, observed=np.zeros(N))

    def step(state, data, rng, fault=None):
        y = data["y"]
        mu = rng.normal((0.35 + y.sum()) / (0.7 + N), ((0.7 + N) * state["tau"]) ** -0.5)
        used = state["mu"] if fault == "a stale variable" else mu
        squares = np.sum((y - used) ** 2) + 0.7 * (used - 0.5) ** 2
        shape = 3 + (N + (fault != "a wrong conditional")) / 2
        return {"mu": mu, "tau": rng.gamma(shape, 1 / (2 + squares / 2))}

    return model, step, ["a stale variable", "a wrong conditional"]


def metropolis():
    with pm.Model() as model:
        lam = pm.Gamma("lam", 2, 1)
        pm.Poisson("y", lam, observed=np.zeros(N, int))

    def step(state, data, rng, fault=None):
        lam = state["lam"]
        new = lam * np.exp(0.6 * rng.normal())
        power = 1 + data["y"].sum() + (fault != "a missing Jacobian")
        gain = power * np.log(new / lam) - (1 + N) * (new - lam)
        return {"lam": new if gain > -rng.exponential() else lam}

    return model, step, ["a missing Jacobian"]


def langevin():
    x = np.linspace(-1, 2, N)
    with pm.Model() as model:
        b = pm.Normal("b", 0, 1.5)
        pm.Bernoulli("y", logit_p=b * x, observed=np.zeros(N, int))

    def step(state, data, rng, fault=None):
        def log_p(b):
            return b * (x @ data["y"]) - np.logaddexp(0, b * x).sum() - b**2 / 4.5

        def drift(b):
            return b + 0.3 * (x @ (data["y"] - expit(b * x)) - b / 2.25)

        old = state["b"]
        new = drift(old) + 0.6**0.5 * rng.normal()
        gain = log_p(new) - log_p(old)
        if fault != "a missing Hastings term":
            gain += ((new - drift(old)) ** 2 - (old - drift(new)) ** 2) / 1.2
        return {"b": new if gain > -rng.exponential() else old}

    return model, step, ["a missing Hastings term"]


def labels():
    with pm.Model() as model:
        share, mu = pm.Beta("share", 1.5, 2), pm.Normal("mu", 1, 3)
        z = pm.Bernoulli("z", share, shape=3)
        pm.Normal("y", mu * z, 1, observed=np.zeros(3))

    def step(state, data, rng, fault=None):
        y, share, mu = data["y"], state["share"], state["mu"]
        z = (rng.random(3) < expit(np.log(share / (1 - share)) + mu * y - mu**2 / 2)).astype(int)
        used = state["z"] if fault == "stale labels" else z
        precision = 1 / 9 + used.sum()
        mu = rng.normal((1 / 9 + y @ used) / precision, precision**-0.5)
        return {"z": z, "mu": mu, "share": rng.beta(1.5 + z.sum(), 5 - z.sum())}

    return model, step, ["stale labels"]


SAMPLERS = [normal, metropolis, langevin, labels]
