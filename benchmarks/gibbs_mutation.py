"""The mutation study of marginals, discrete laws, Gibbs blocks, CAVI and `exact_posterior`.

Each family makes a random model, and returns a check of a claim with an error of a given size in
one of its numbers: zero for the right claim, and otherwise the resolution that the check stated.
"""

from collections import Counter

import mpmath as mp
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from families import FAMILIES as SOLVED
from families import build, normal_data
from grammar import DIGITS, Style
from mutants import distance
from scipy.special import gammaln, softmax

import twinbayes as tb
from twinbayes.analytic.distributions import Categorical, Discrete, Gamma, Normal, StudentT
from twinbayes.checks.density.check import DensityJudge


def normal_gamma(style):
    y, noise, mean, sd = normal_data(style)
    shape, count = style.number(0.6, 20), (noise / sd) ** 2
    with pm.Model() as model:
        tau = pm.Gamma("tau", shape, shape * noise**2)
        pm.Normal("y", pm.Normal("mu", mean, tau=count * tau), tau=tau, observed=y)

    def rate(mu):
        return shape * noise**2 + (np.sum((y - mu) ** 2) + count * (mu - mean) ** 2) / 2

    centre = mean + np.sum(y - mean) / (count + len(y))
    return model, centre, count + len(y), shape + len(y) / 2, rate


def student_marginal(style):
    model, centre, count, shape, rate = normal_gamma(style)
    judge, scale = DensityJudge(model, explain=False), np.sqrt(rate(centre) / shape / count)

    def check(shift=0.0, stretch=0.0):
        law = StudentT(2 * shape, loc=centre + 1.3 * shift * scale, scale=scale * (1 + stretch))
        return judge.result({"mu": law})

    return check, ["shift", "stretch"]


def collapsed_step(style):
    model, centre, _, shape, rate = normal_gamma(style)
    judge = DensityJudge(model, explain=False)

    def check(stretch=0.0):
        law = Gamma(shape, rate=rate(centre) * (1 + stretch / shape**0.5))
        return judge.conditionals({"tau": law})["tau"]

    return check, ["stretch"]


def function_of_a_variable(style):
    model, _, _, shape, rate = normal_gamma(style)
    judge = DensityJudge(model, explain=False)

    def check(stretch=0.0):
        def law(mu):
            scale = rate(mu) * (1 + stretch / shape**0.5)
            return tb.analytic.InverseGamma(shape + 0.5, scale=scale)

        return judge.conditionals({"1 / tau": law})["1 / tau"]

    return check, ["stretch"]


def up_to_a_constant(style):
    model, _, _, shape, rate = normal_gamma(style)
    judge = DensityJudge(model, explain=False)

    def check(tilt=0.0):
        def law(mu):
            power = shape - 0.5 + tilt * shape**0.5  # log(tau) has an sd near 1 / √shape
            return tb.up_to_constant(lambda tau: power * np.log(tau) - rate(mu) * tau)

        return judge.conditionals({"tau": law})["tau"]

    return check, ["tilt"]


def cavi(style):
    model, centre, count, shape, rate = normal_gamma(style)
    unit, shape = np.sqrt(rate(centre) / shape / count), shape + 0.5
    m, sd = centre + unit * style.rng.normal(), unit * style.number(0.3, 3)
    q = {
        "mu": Normal(m, sd),
        "tau": Gamma(style.number(1, 30), rate=rate(m) * style.number(0.3, 3)),
    }

    def check(shift=0.0, stretch=0.0):
        spread = (count * q["tau"].mean) ** -0.5
        update = {
            "mu": Normal(centre + shift * spread, spread),
            "tau": Gamma(shape, rate=(rate(m) + count * sd**2 / 2) * (1 + stretch / shape**0.5)),
        }
        results = tb.check_variational(model, q, update, log_evidence=0.0).values()
        order = ["agree", "inconclusive", "disagree"]
        return max(results, key=lambda each: (order.index(each.verdict), each.density.resolution))

    return check, ["shift", "stretch"]


def tilted(log_weights, error):
    """One row's second likeliest value has its log probability moved by `error`."""
    rows = np.atleast_2d(softmax(log_weights, axis=-1)).copy()
    row = np.sort(rows)[:, -2].argmax()
    second = np.argsort(rows[row])[-2]
    if rows[row, second] > 0.05:
        rows[row, second] *= np.exp(error)
    else:  # a rare value's probability moves by as much
        rows[row, second] += abs(error)
    return (rows / rows.sum(axis=1, keepdims=True)).reshape(np.shape(log_weights))


def mixture_labels(style):
    y, noise, _, _ = normal_data(style)
    size = int(style.number(2, 5))
    alpha = style.number(0.5, 5, size)
    with pm.Model() as model:
        mu = pm.Normal("mu", y.mean(), 2 * noise, shape=size)
        z = pm.Categorical("z", pm.Dirichlet("weights", alpha), shape=len(y))
        pm.Normal("y", mu[z], noise, observed=y)
    judge = DensityJudge(model, explain=False)

    def check(error=0.0):
        def law(mu, weights):
            log_weights = np.log(weights) - ((y[:, None] - mu) / noise) ** 2 / 2
            return Categorical(tilted(log_weights, error))

        return judge.conditionals({"z": law})["z"]

    return check, ["error"]


def change_point(style):
    n, shape, level = 2 + style.rows(), style.number(0.5, 10), style.number(0.1, 1e4)
    counts = style.rng.poisson(level + level**0.5 * (np.arange(n) > style.rng.integers(n)))
    rate, k = shape / level, np.arange(1, n)
    with pm.Model() as model:
        change, rates = (
            pm.DiscreteUniform("change", 1, n - 1),
            pm.Gamma("rates", shape, rate, shape=2),
        )
        pm.Poisson("y", pt.where(np.arange(n) < change, rates[0], rates[1]), observed=counts)
    shapes = shape + np.array([counts.cumsum()[:-1], counts[::-1].cumsum()[-2::-1]])
    log_weights = np.sum(gammaln(shapes) - shapes * np.log(rate + np.array([k, n - k])), axis=0)
    judge = DensityJudge(model, explain=False)
    return lambda error=0.0: judge.result({"change": Categorical(tilted(log_weights, error), k)}), [
        "error"
    ]


def count_predictive(style):
    shape, level = style.number(0.5, 10), style.number(0.01, 1e4)
    counts = style.rng.poisson(level, style.rows())
    with pm.Model() as model:
        lam = pm.Gamma("lam", shape, shape / level)
        pm.Poisson("y", lam, observed=counts)
        pm.Poisson("new", lam)
    judge, total, rate = (
        DensityJudge(model, explain=False),
        shape + counts.sum(),
        shape / level + len(counts),
    )

    def check(error=0.0):
        odds = np.exp(error / max(total / rate, 1) ** 0.5) / (1 + rate)
        return judge.result({"new": Discrete("nbinom", n=total, p=1 - odds)})

    return check, ["error"]


def collapsed_sites(style):
    alpha, n = style.number(0.3, 5, 3), int(style.number(2, 6))
    means, y = np.array([-1.0, 0.2, 1.5]), style.rng.normal(size=n)
    with pm.Model() as model:
        z = pm.Categorical("z", pm.Dirichlet("weights", alpha), shape=n)
        pm.Normal("y", pt.constant(means)[z], observed=y)
    judge, site = DensityJudge(model, explain=False), style.rng.integers(n)

    def check(error=0.0):
        def law(i, z):
            others = np.bincount(np.delete(z, i), minlength=3)
            log_weights = np.log(alpha + others) - (y[i] - means) ** 2 / 2
            return Categorical(tilted(log_weights, error * (i == site)))

        return judge.conditionals({"z[i]": law})["z[i]"]

    return check, ["error"]


FAMILIES = {
    "Student t marginal": student_marginal,
    "count predictive": count_predictive,
    "change point, rates summed out": change_point,
    "mixture labels": mixture_labels,
    "collapsed step": collapsed_step,
    "collapsed single sites": collapsed_sites,
    "function of a variable": function_of_a_variable,
    "up to a constant": up_to_a_constant,
    "CAVI updates": cavi,
}
DERIVED = "`exact_posterior`"


def verdicts(family, rng):
    check, numbers = FAMILIES[family](Style(rng, single=False))
    yield "right", (right := check()).verdict
    for number in numbers if right else ():
        for side in (-1, 1):
            yield "parameter moved", check(**{number: side * right.density.resolution}).verdict


def derived(rng):
    """On a model of the main study. A refusal is inconclusive, and a wrong answer disagrees."""
    with mp.workdps(DIGITS):
        model, parts = build(
            rng.choice([each for each in SOLVED if "Gibbs" not in each]), rng, False
        )
        solved = [part.solve(slice(None), 1) for part in parts]
    try:
        found = tb.exact_posterior(model)
    except ValueError:
        return "inconclusive"
    laws = {name: law.at() for each, _ in solved for name, law in each.items() if not law.typical}
    gaps = [distance(law, found[name]) for name, law in laws.items() if name in found]
    evidence = float(sum(each for _, each in solved))
    right = max(gaps, default=0) < 0.05 and abs(found.log_evidence - evidence) < 0.05
    return "agree" if right else "disagree"


def run(number):
    rng, names = np.random.default_rng(number), [*FAMILIES, DERIVED]
    family = names[number % len(names)]
    found = [("right", derived(rng))] if family == DERIVED else verdicts(family, rng)
    tally = Counter((family, "float64", kind, verdict) for kind, verdict in found)
    for _, _, kind, verdict in tally:
        if verdict == ("disagree" if kind == "right" else "agree"):
            print(f"model {number}: {family}: {kind}: {verdict}", flush=True)
    return tally
