"""The families of the grammar. Each adds a part to the model, and solves it."""

import mpmath as mp
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from grammar import Law, Part, Style, exact, floats, log, log_gamma
from scipy import stats

from twinbayes.analytic import Beta, Dirichlet, Gamma, Gaussian, InverseGamma, Normal, Wishart
from twinbayes.analytic.distributions import Elementwise


def normal_update(y, noise_var, mean, prior_var, prior=1):
    """The posterior's mean and variance, and the log evidence. Rows run along the first axis."""
    var = 1 / (prior / prior_var + len(y) / noise_var)
    m = var * (prior * mean / prior_var + y.sum(axis=0) / noise_var)
    misfit = ((y - m) ** 2).sum(axis=0) / noise_var + (m - mean) ** 2 / prior_var
    return m, var, np.sum(-misfit - len(y) * log(2 * mp.pi * noise_var) + log(var / prior_var)) / 2


def normal_data(style, shape=()):
    noise = style.unit(shape)
    mean, sd = style.offset(noise), style.stored(noise * style.number(0.3, 30, shape))
    truth = mean + sd * style.rng.normal(size=shape)
    return (
        style.stored(truth + noise * style.rng.normal(size=(style.rows(), *shape))),
        noise,
        mean,
        sd,
    )


def normal_means(style, name):
    shape = style.entries()
    y, noise, mean, sd = normal_data(style, shape)
    slope, shown = style.stored(style.number(1e-3, 1e3)), style.rng.choice(["free", "scaled", "z"])
    if shown == "z":
        mu = pm.Deterministic(name, mean + sd * pm.Normal(f"{name}_z", shape=shape))
    else:
        mu = pm.Normal(name if shown == "free" else f"{name}_mu", mean, sd, shape=shape)
    if shown == "scaled":
        pm.Deterministic(name, slope * mu)
    style.observe(f"{name}_y", pm.Normal.dist(mu, noise, shape=y.shape), y)
    factor = exact(slope if shown == "scaled" else 1)

    def solve(rows, prior):
        known = exact(noise) ** 2, exact(mean), exact(sd) ** 2
        m, var, evidence = normal_update(exact(y[rows]), *known, prior)
        return {name: Law.fixed(Normal, mean=factor * m, sd=factor * var**0.5)}, evidence

    return Part(solve)


def truncated(mean, sd, low):
    return stats.truncnorm((low - mean) / sd, np.inf, mean, sd)


def constrained_mean(style, name):
    y, noise, mean, sd = normal_data(style)
    known = exact(noise) ** 2, exact(mean), exact(sd) ** 2
    m, var, _ = normal_update(exact(y), *known)
    low, by_prior = style.stored(float(m + var**0.5 * style.rng.uniform(-3, 1))), style.often(0.5)
    if by_prior := by_prior and low < mean + 3 * sd:
        mu = pm.TruncatedNormal(name, mean, sd, lower=pm.floatX(low))
    else:
        mu = pm.Normal(name, mean, sd)
        pm.Potential(f"{name}_wall", pt.switch(mu > low, 0, -np.inf))
    style.observe(f"{name}_y", pm.Normal.dist(mu, noise, shape=y.shape), y)

    def solve(rows, prior):
        m, var, evidence = normal_update(exact(y[rows]), *known, prior)
        evidence += mp.log(mp.ncdf((m - exact(low)) / var**0.5))
        evidence -= by_prior * mp.log(mp.ncdf((exact(mean) - exact(low)) / exact(sd)))
        return {name: Law.fixed(truncated, mean=m, sd=var**0.5, low=low)}, evidence

    return Part(solve)


def regression(style, name):
    rng, p, noise = style.rng, int(style.rng.integers(2, 6)), style.unit()
    n, units = p + style.rows(), style.unit(p) ** (0.5 if style.single else 1)
    shared = rng.normal(size=(n, 1)) * style.number(0.1, 3 if style.single else 300)
    X = style.stored(np.c_[np.ones(n), (rng.normal(size=(n, p - 1)) + shared) * units[1:]])
    sd = style.stored(noise / np.r_[1, units[1:]] * style.number(0.3, 30, p))
    mean = style.stored(np.r_[style.offset(noise), sd[1:] * rng.normal(size=p - 1)])
    y = style.stored(X @ (mean + sd * rng.normal(size=p)) + noise * rng.normal(size=n))
    predicts = style.often(0.4)
    weights = pm.Normal(f"{name}_weights" if predicts else name, mean, sd)
    new = (
        style.stored(X[rng.integers(n, size=rng.integers(1, 9))] * 1.25) if predicts else np.eye(p)
    )
    if predicts:
        pm.Deterministic(name, pt.dot(new, weights))
    style.observe(f"{name}_y", pm.Normal.dist(pt.dot(X, weights), noise), y)
    by_inverse = mean[0] == 0 and style.often(0.5)

    def solve(rows, prior):
        A, b = (
            exact(X[rows]) * exact(sd) / exact(noise),
            exact(y[rows]) - exact(X[rows]) @ exact(mean),
        )
        b, precision = b / exact(noise), mp.matrix((A.T @ A + prior * np.eye(p)).tolist())
        cov = np.array(mp.inverse(precision).tolist())
        z, B = cov @ (A.T @ b), exact(new) * exact(sd)
        evidence = -(b @ b - b @ A @ z + mp.log(mp.det(precision))) / 2
        evidence -= len(b) * mp.log(2 * mp.pi * exact(noise) ** 2) / 2
        m, V = exact(new) @ exact(mean) + B @ z, B @ cov @ B.T
        if by_inverse and not predicts:  # as the textbook computes it, in floats
            V = np.linalg.inv(X[rows].T @ X[rows] / noise**2 + prior * np.diag(sd**-2))
            m, V = V @ (X[rows].T @ y[rows] / noise**2 + prior * mean / sd**2), (V + V.T) / 2
        return {name: Law.fixed(Gaussian, mean=m, cov=V)}, evidence

    return Part(solve)


def gamma_update(a, b, count, exposure, prior):
    shape, rate = prior * exact(a) + count, prior * exact(b) + exposure
    before = exact(a) * log(exact(b)) - log_gamma(exact(a))
    return shape, rate, np.sum(before + log_gamma(shape) - shape * log(rate))


def gamma_or_its_inverse(style, name, a, b):
    """A gamma variable, and the law of what is claimed: itself, or a deterministic reciprocal."""
    inverted = np.size(a) < 6 and style.often(0.35)
    rate = pm.Gamma(f"{name}_rate" if inverted else name, a, b)
    if inverted:
        pm.Deterministic(name, 1 / rate)
        return rate, lambda shape, b: Law.fixed(InverseGamma, shape=shape, scale=b)
    return rate, lambda shape, b: Law.fixed(Gamma, shape=shape, rate=b)


def poisson_rates(style, name):
    shape, n = style.entries(), style.rows()
    unit, a = style.unit(shape), style.number(0.3, 20, shape)
    level = style.number(0.2, 30 if style.single else 1e7, shape)
    t, b = style.stored(unit * style.number(0.5, 2, (n, *shape))), style.stored(unit * a / level)
    k = style.rng.poisson(level * t / unit).astype(float)
    rate, law = gamma_or_its_inverse(style, name, a, b)
    style.observe(f"{name}_y", pm.Poisson.dist(rate * t), k)

    def solve(rows, prior):
        counts, times = exact(k[rows]), exact(t[rows])
        *after, evidence = gamma_update(a, b, counts.sum(axis=0), times.sum(axis=0), prior)
        return {name: law(*after)}, evidence + np.sum(counts * log(times) - log_gamma(counts + 1))

    return Part(solve)


def lifetimes(style, name):
    unit, a = style.unit(), style.number(0.3, 20)
    b, y = style.stored(unit * a), style.stored(unit * style.rng.exponential(size=style.rows()))
    censored = style.stored(unit * style.number(0.5, 5))
    rate, law = gamma_or_its_inverse(style, name, a, b)
    style.observe(f"{name}_y", pm.Exponential.dist(rate, shape=y.shape), y)
    pm.Potential(f"{name}_survivor", -rate * censored)

    def solve(rows, prior):
        time = exact(y[rows]).sum() + exact(censored)
        *after, evidence = gamma_update(a, b, len(y[rows]), time, prior)
        return {name: law(*after)}, evidence

    return Part(solve)


def shares(style, name):
    kinds, most = (
        2 if style.often(0.6) else int(style.rng.integers(3, 7)),
        1e9 ** (1 - style.single * 0.8),
    )
    shape = (*(style.entries() if kinds == 2 else ()), kinds)
    alpha, trials = style.number(0.3, 20, shape), int(style.number(2, most))
    chances = style.rng.dirichlet(np.full(kinds, 0.7), shape[:-1])
    k = style.rng.multinomial(trials, chances, (3, *shape[:-1])).astype(float)
    if kinds == 2:
        p = pm.Beta(name, alpha[..., 0], alpha[..., 1])
        style.observe(f"{name}_y", pm.Binomial.dist(trials, p, shape=k.shape[:-1]), k[..., 0])
    else:
        pm.Multinomial(f"{name}_y", trials, pm.Dirichlet(name, alpha), observed=k)

    def log_beta(a):
        return np.sum(log_gamma(a)) - np.sum(log_gamma(a.sum(axis=-1)))

    def solve(rows, prior):
        counts = exact(k[rows])
        after = exact(alpha) * prior + (1 - prior) + counts.sum(axis=0)
        ways = np.sum(log_gamma(counts.sum(axis=-1) + 1)) - np.sum(log_gamma(counts + 1))
        law = Law.fixed(Dirichlet, alpha=after)
        if kinds == 2:
            law = Law.fixed(Beta, alpha=after[..., 0], beta=after[..., 1])
        return {name: law}, ways + log_beta(after) - log_beta(exact(alpha))

    return Part(solve)


def pareto(index, minimum):
    return Elementwise("pareto", b=index, loc=0.0, scale=minimum)


def upper_end(style, name):
    a, least = style.number(0.5, 10), style.unit()
    y = style.stored(least * style.number(0.5, 30) * style.rng.uniform(size=style.rows()))
    style.observe(
        f"{name}_y", pm.Uniform.dist(0, pm.Pareto(name, a, pm.floatX(least)), shape=y.shape), y
    )

    def solve(rows, prior):
        index, top = prior * exact(a) + len(y[rows]), exact(max(least, y[rows].max()))
        evidence = mp.log(exact(a) / index) + exact(a) * mp.log(exact(least)) - index * mp.log(top)
        return {name: Law.fixed(pareto, index=index, minimum=top)}, evidence

    return Part(solve)


def precision_matrix(style, name):
    d, df = int(style.rng.integers(2, 4)), int(style.rng.integers(4, 12))
    units = style.unit(d) ** (0.25 if style.single else 1)
    mixing = np.eye(d) + 0.4 * style.rng.normal(size=(d, d))
    V = style.stored((mixing @ mixing.T + 0.1 * np.eye(d)) / np.outer(units, units) / df)
    y = style.stored(style.rng.normal(size=(style.rows(), d)) @ mixing.T * units)
    pm.MvNormal(f"{name}_y", np.zeros(d), tau=pm.Wishart(name, nu=df, V=V), observed=y)

    def log_mass(df, inverse):
        gammas = sum(mp.loggamma(mp.mpf(df - j) / 2) for j in range(d))
        return gammas + df * (d * mp.log(2) - mp.log(mp.det(inverse))) / 2

    def solve(rows, prior):
        # In the data's units the matrices are well scaled, which mpmath's pivoting needs.
        scale, z = np.outer(exact(units), exact(units)), exact(y[rows]) / exact(units)
        before = mp.inverse(mp.matrix((exact(V) * scale).tolist()))
        after = (0.5 + prior / 2) * before + mp.matrix((z.T @ z).tolist())
        evidence = log_mass(df + len(z), after) - log_mass(df, before)
        evidence -= len(z) * (d * mp.log(2 * mp.pi) / 2 + np.sum(log(exact(units))))
        matrix = np.array(mp.inverse(after).tolist()) / scale
        return {name: Law.fixed(Wishart, df=df + len(z), scale=matrix)}, evidence

    return Part(solve)


def mean_and_variance(style, name):
    y, noise, mean, _ = normal_data(style)
    a, count, var_name = style.number(0.5, 10), style.number(0.01, 10), f"{name}_var"
    b = style.stored(a * noise**2)
    var = pm.InverseGamma(var_name, a, b)
    mu = pm.Normal(name, mean, pt.sqrt(var / count))
    style.observe(f"{name}_y", pm.Normal.dist(mu, pt.sqrt(var), shape=y.shape), y)

    def solve(rows, prior):
        data, kappa = exact(y[rows]), exact(count)
        total = kappa + len(data)
        m = (kappa * exact(mean) + data.sum()) / total
        squares = ((data - m) ** 2).sum() + prior * kappa * (m - exact(mean)) ** 2
        shape, scale, evidence = gamma_update(a, b, len(data) / 2, squares / 2, 1)
        evidence += (mp.log(kappa / total) - len(data) * mp.log(2 * mp.pi)) / 2
        m, total = float(m), float(total)
        given = Law(
            Normal,
            lambda **p: {"mean": m, "sd": np.sqrt(floats(p[var_name]) / total)},
            {var_name: float(scale / shape)},
        )
        return {var_name: Law.fixed(InverseGamma, shape=shape, scale=scale), name: given}, evidence

    return Part(solve)


def groups(style, name):
    y, noise, mean, sd = normal_data(style)
    tau, top = style.stored(noise * style.number(0.1, 3)), f"{name}_mu"
    theta = pm.Normal(name, pm.Normal(top, mean, sd), tau, shape=y.shape)
    style.observe(f"{name}_y", pm.Normal.dist(theta, noise), y)

    def solve(rows, prior):
        known = exact(noise) ** 2 + exact(tau) ** 2, exact(mean), exact(sd) ** 2
        m, var, evidence = normal_update(exact(y[rows]), *known, prior)
        pull = noise**2 / (noise**2 + tau**2)
        given = Law(
            Normal,
            lambda **p: {"mean": y + pull * (p[top] - y), "sd": np.full(len(y), tau * pull**0.5)},
            {top: float(m)},
        )
        return {top: Law.fixed(Normal, mean=m, sd=var**0.5), name: given}, evidence

    return Part(solve)


def gibbs_normal(style, name):
    y, noise, mean, sd = normal_data(style)
    a, var_name = style.number(0.5, 10), f"{name}_var"
    b = style.stored(a * noise**2)
    var = pm.InverseGamma(var_name, a, b)
    style.observe(
        f"{name}_y", pm.Normal.dist(pm.Normal(name, mean, sd), var**0.5, shape=y.shape), y
    )

    def solve(rows, prior):
        def mu(**p):
            precision = prior / sd**2 + len(y[rows]) / floats(p[var_name])
            shift = (y[rows] - mean).sum() / floats(p[var_name]) / precision
            return {"mean": mean + shift, "sd": precision**-0.5}

        def variance(**p):
            squares = np.sum((y[rows] - p[name]) ** 2)
            return {"shape": a + len(y[rows]) / 2, "scale": prior * b + squares / 2}

        return {
            name: Law(Normal, mu, {var_name: noise**2}),
            var_name: Law(InverseGamma, variance, {name: y.mean()}),
        }, None

    return Part(solve, gibbs=True)


def gibbs_rates(style, name):
    n, unit, top = style.rows(), style.unit(), f"{name}_b"
    a, c, t = (
        style.number(0.7, 5),
        style.number(0.5, 5),
        style.stored(unit * style.number(1, 50, n)),
    )
    d, k = style.stored(c / unit), style.rng.poisson(style.rng.gamma(a, size=n) * t / unit)
    rates = pm.Gamma(name, a, pm.Gamma(top, c, d), shape=n)
    style.observe(f"{name}_y", pm.Poisson.dist(rates * t), k)

    def solve(rows, prior):
        def each(**p):
            return {"shape": a + k, "rate": t + prior * floats(p[top])}

        def shared(**p):
            return {"shape": c + n * a, "rate": d + floats(p[name])[rows].sum()}

        typical = (a + k) / (t + unit)
        return {name: Law(Gamma, each, {top: unit}), top: Law(Gamma, shared, {name: typical})}, None

    return Part(solve, gibbs=True)


FAMILIES = {
    "normal means": normal_means,
    "constrained mean": constrained_mean,
    "regression": regression,
    "Poisson rates": poisson_rates,
    "censored lifetimes": lifetimes,
    "beta and Dirichlet": shares,
    "Pareto upper end": upper_end,
    "Wishart": precision_matrix,
    "mean and variance": mean_and_variance,
    "hierarchical means": groups,
    "Gibbs: mean, variance": gibbs_normal,
    "Gibbs: pooled rates": gibbs_rates,
}
#: Those that may stand beside another part.
COMPANIONS = [normal_means, poisson_rates, lifetimes, shares]


def build(family, rng, single):
    """The model, and its parts. `single` must match PyTensor's floatX."""
    style = Style(rng, single)
    with pm.Model() as model:
        parts = [FAMILIES[family](style, "a")]
        if not parts[0].gibbs and style.often(0.15):
            parts.append(COMPANIONS[rng.integers(len(COMPANIONS))](style, "b"))
    return model, parts
