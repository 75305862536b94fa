"""Fifty model-written slips in Gibbs full conditionals, on twelve standard models.

Each function returns `model, right, slips`. `right` maps every free variable to its full
conditional, and `slips` lists `(variable, wrong conditional, what the slip is)`. A conditional's
arguments are named after the other free variables that it needs.
"""

import numpy as np
import pymc as pm
from numpy.linalg import inv
from scipy import stats
from scipy.special import expit, softmax


def normal(precision, shift):
    """The normal law with this precision and with mean shift / precision."""
    return stats.norm(shift / precision, precision**-0.5)


def mvnormal(precision, shift):
    """The multivariate normal law with this precision and with mean inv(precision) @ shift."""
    return stats.multivariate_normal(inv(precision) @ shift, inv(precision))


def gamma(shape, rate):
    return stats.gamma(shape, scale=1 / rate)


def invgamma(shape, scale):
    return stats.invgamma(shape, scale=scale)


def truncated(mean, sd, lower, upper):
    return stats.truncnorm((lower - mean) / sd, (upper - mean) / sd, loc=mean, scale=sd)


def ss(x):
    return np.sum(x**2)


def normal_sample():
    """A normal sample with independent priors on its mean and variance."""
    n, m0, v0, a, b = 14, 1.9, 2.5, 3.0, 2.2
    y = np.random.default_rng(1).normal(3.1, 1.6, n)
    with pm.Model() as model:
        mu = pm.Normal("mu", m0, sigma=v0**0.5)
        s2 = pm.InverseGamma("s2", a, b)
        pm.Normal("y", mu, sigma=s2**0.5, observed=y)

    def var(s2):
        return 1 / (1 / v0 + n / s2)

    right = {
        "mu": lambda s2: stats.norm(var(s2) * (m0 / v0 + y.sum() / s2), var(s2) ** 0.5),
        "s2": lambda mu: invgamma(a + n / 2, b + ss(y - mu) / 2),
    }
    return (
        model,
        right,
        [
            (
                "mu",
                lambda s2: stats.norm(var(s2) * (m0 / v0 + y.sum() / s2), var(s2)),
                "The variance is passed to SciPy where the standard deviation belongs.",
            ),
            (
                "mu",
                lambda s2: stats.norm(var(s2) * (m0 / v0 + y.mean() / s2), var(s2) ** 0.5),
                "The sample mean is not multiplied by n in the posterior mean.",
            ),
            (
                "s2",
                lambda mu: invgamma(a + n / 2, b + ss(y - mu)),
                "The sum of squares is not halved.",
            ),
            (
                "s2",
                lambda: invgamma(a + n / 2, b + ss(y - y.mean()) / 2),
                "The squares are taken about the sample mean instead of the current mu.",
            ),
        ],
    )


def regression():
    """Linear regression with the conjugate normal-gamma prior."""
    rng = np.random.default_rng(2)
    n, p, k0, a, b, m0 = 20, 3, 2.5, 2.5, 1.8, np.array([0.6, -0.4, 0.3])
    X = rng.normal(0.3, 1.2, (n, p))
    y = X @ [1.5, -1.2, 0.7] + rng.normal(0, 1.5, n)
    with pm.Model() as model:
        tau = pm.Gamma("tau", a, b)
        beta = pm.Normal("beta", m0, tau=k0 * tau, shape=p)
        pm.Normal("y", X @ beta, tau=tau, observed=y)
    P, h = X.T @ X + k0 * np.eye(p), X.T @ y + k0 * m0

    def rate(beta):
        return b + ss(y - X @ beta) / 2 + k0 * ss(beta - m0) / 2

    right = {
        "beta": lambda tau: mvnormal(tau * P, tau * h),
        "tau": lambda beta: gamma(a + (n + p) / 2, rate(beta)),
    }
    return (
        model,
        right,
        [
            (
                "beta",
                lambda tau: mvnormal(tau * P, tau * X.T @ y),
                "The prior mean is dropped, as in the formula for a prior centred on zero.",
            ),
            (
                "beta",
                lambda tau: stats.multivariate_normal(inv(P) @ h, tau * inv(P)),
                "The covariance is multiplied by the noise precision as if it were a variance.",
            ),
            (
                "tau",
                lambda beta: gamma(a + n / 2, rate(beta)),
                "The shape lacks the p/2 from the normalising constant of the prior on beta.",
            ),
            (
                "tau",
                lambda beta: gamma(a + n / 2, b + ss(y - X @ beta) / 2),
                "The prior on beta is left out altogether, although it depends on tau.",
            ),
            (
                "tau",
                lambda beta: stats.gamma(a + (n + p) / 2, scale=rate(beta)),
                "The rate is passed to SciPy as the scale.",
            ),
        ],
    )


def random_effects():
    """One-way normal random effects with groups of unequal size."""
    rng = np.random.default_rng(3)
    nj, m0, v0, a, b, c, d = np.array([3, 6, 4, 7, 5]), 2.4, 6.0, 2.5, 3.2, 3.5, 2.6
    J, N, g = len(nj), nj.sum(), np.repeat(np.arange(len(nj)), nj)
    y = rng.normal(rng.normal(3.5, 1.8, J)[g], 1.4)
    sums = np.bincount(g, y)
    with pm.Model() as model:
        mu = pm.Normal("mu", m0, sigma=v0**0.5)
        t2 = pm.InverseGamma("t2", a, b)
        s2 = pm.InverseGamma("s2", c, d)
        theta = pm.Normal("theta", mu, sigma=t2**0.5, shape=J)
        pm.Normal("y", theta[g], sigma=s2**0.5, observed=y)
    right = {
        "theta": lambda mu, t2, s2: normal(nj / s2 + 1 / t2, sums / s2 + mu / t2),
        "mu": lambda theta, t2: normal(J / t2 + 1 / v0, theta.sum() / t2 + m0 / v0),
        "t2": lambda theta, mu: invgamma(a + J / 2, b + ss(theta - mu) / 2),
        "s2": lambda theta: invgamma(c + N / 2, d + ss(y - theta[g]) / 2),
    }
    return (
        model,
        right,
        [
            (
                "theta",
                lambda mu, t2, s2: normal(N / s2 + 1 / t2, N * (sums / nj) / s2 + mu / t2),
                "Each group mean is weighted by the total sample size instead of its group's size.",
            ),
            (
                "mu",
                lambda theta, s2: normal(J / s2 + 1 / v0, theta.sum() / s2 + m0 / v0),
                "The within-group variance is used in place of the between-group variance.",
            ),
            (
                "mu",
                lambda theta, t2: normal(J / t2 + v0**-2, theta.sum() / t2 + m0 / v0**2),
                "The prior variance is squared as if it were a standard deviation.",
            ),
            (
                "t2",
                lambda theta, mu: invgamma(a + N / 2, b + ss(theta - mu) / 2),
                "The shape counts observations instead of groups.",
            ),
            (
                "s2",
                lambda theta: stats.invgamma(c + N / 2, scale=1 / (d + ss(y - theta[g]) / 2)),
                "The inverse gamma's scale is inverted, as one does for a gamma's rate.",
            ),
        ],
    )


def pumps():
    """Poisson failure counts with exposures and a gamma hierarchy."""
    rng = np.random.default_rng(4)
    n, alpha, c, d = 10, 1.8, 2.3, 1.4
    t = rng.uniform(2, 15, n)
    y = rng.poisson(t * rng.gamma(alpha, 0.6, n))
    with pm.Model() as model:
        beta = pm.Gamma("beta", c, d)
        lam = pm.Gamma("lam", alpha, beta, shape=n)
        pm.Poisson("y", lam * t, observed=y)
    right = {
        "lam": lambda beta: gamma(alpha + y, beta + t),
        "beta": lambda lam: gamma(c + n * alpha, d + lam.sum()),
    }
    return (
        model,
        right,
        [
            (
                "lam",
                lambda beta: gamma(alpha + y, beta + 1),
                "The exposure times are forgotten, so each count adds one to the rate.",
            ),
            (
                "lam",
                lambda beta: stats.gamma(alpha + y, beta + t),
                "The rate is given as the second positional argument, which SciPy takes as loc.",
            ),
            (
                "beta",
                lambda lam: gamma(c + alpha, d + lam.sum()),
                "The factor beta**alpha is counted once instead of once for each pump.",
            ),
            (
                "beta",
                lambda lam: gamma(c + n * alpha - 1, d + lam.sum()),
                "The exponent of beta in the kernel is taken for the shape, which is one more.",
            ),
        ],
    )


def change_point():
    """Poisson counts whose rate changes after the first k of them."""
    n, a, b = 24, 2.5, 0.8
    y = np.random.default_rng(5).poisson(np.where(np.arange(n) < 10, 4.8, 2.6))
    ks, S = np.arange(1, n), np.cumsum(y)
    with pm.Model() as model:
        early = pm.Gamma("early", a, b)
        late = pm.Gamma("late", a, b)
        k = pm.DiscreteUniform("k", 1, n - 1)
        pm.Poisson("y", pm.math.switch(k > np.arange(n), early, late), observed=y)

    def law(log_weights):
        return stats.rv_discrete(values=(ks, softmax(log_weights)))

    right = {
        "early": lambda k: gamma(a + y[:k].sum(), b + k),
        "late": lambda k: gamma(a + y[k:].sum(), b + n - k),
        "k": lambda early, late: law(ks * (late - early) + S[ks - 1] * np.log(early / late)),
    }
    return (
        model,
        right,
        [
            (
                "late",
                lambda k: gamma(a + y[k + 1 :].sum(), b + n - k),
                "The sum from k + 1 is copied into a zero-based slice, which skips one count.",
            ),
            (
                "late",
                lambda k: gamma(a + y[k:].sum(), b + k),
                "The rate is copied from the first segment and keeps k in place of n - k.",
            ),
            (
                "k",
                lambda early, late: law(ks * (late - early) + S[ks] * np.log(early / late)),
                "The cumulative sum is indexed one place too far.",
            ),
            (
                "k",
                lambda early, late: law(ks * (early - late) + S[ks - 1] * np.log(early / late)),
                "The difference of the rates has the wrong sign in the exponent.",
            ),
        ],
    )


def mixture():
    """A three-component normal mixture with explicit labels."""
    rng = np.random.default_rng(6)
    n, K, m0, p0, a, b, alpha = 18, 3, 0.7, 0.2, 3.0, 2.4, np.array([2.5, 1.5, 3.5])
    y = rng.normal(np.repeat([-2.2, 0.8, 3.6], [6, 4, 8]), 0.9)
    with pm.Model() as model:
        w = pm.Dirichlet("w", alpha)
        mu = pm.Normal("mu", m0, tau=p0, shape=K)
        tau = pm.Gamma("tau", a, b, shape=K)
        z = pm.Categorical("z", w, shape=n)
        pm.Normal("y", mu[z], tau=tau[z], observed=y)

    def total(z, x=None):
        return np.bincount(z, x, minlength=K)

    def dev(mu):
        return (y[:, None] - mu) ** 2

    def labels(log_weights):
        return stats.multinomial(1, softmax(log_weights, axis=1))

    right = {
        "w": lambda z: stats.dirichlet(alpha + total(z)),
        "mu": lambda z, tau: normal(p0 + tau * total(z), p0 * m0 + tau * total(z, y)),
        "tau": lambda z, mu: gamma(a + total(z) / 2, b + total(z, (y - mu[z]) ** 2) / 2),
        "z": lambda w, mu, tau: labels(np.log(w) + np.log(tau) / 2 - tau * dev(mu) / 2),
    }
    return (
        model,
        right,
        [
            (
                "w",
                lambda z: stats.dirichlet(alpha + total(z) - 1),
                "The exponents of the kernel are taken for the Dirichlet's parameters.",
            ),
            (
                "mu",
                lambda z, tau: normal(p0 + tau * n, p0 * m0 + tau * total(z, y)),
                "The precision uses the whole sample size instead of each component's count.",
            ),
            (
                "tau",
                lambda z, mu: gamma(a + total(z) / 2, b + dev(mu).sum(axis=0) / 2),
                "The squares are summed over all points instead of the component's own.",
            ),
            (
                "z",
                lambda mu, tau: labels(np.log(tau) / 2 - tau * dev(mu) / 2),
                "The mixture weights are left out of the label probabilities.",
            ),
            (
                "z",
                lambda w, mu, tau: labels(np.log(w) - tau * dev(mu) / 2),
                "The normal's constant is dropped, although it differs between components.",
            ),
        ],
    )


def probit():
    """Probit regression with latent normal utilities."""
    rng = np.random.default_rng(7)
    n, p, v0, m0 = 16, 2, 3.0, np.array([0.4, -0.3])
    X = rng.normal(0.2, 1.1, (n, p))
    y = X @ [0.9, -0.7] + rng.normal(size=n) > 0
    lo, hi, sign = np.where(y, 0, -np.inf), np.where(y, np.inf, 0), np.where(y, 1.0, -1.0)
    with pm.Model() as model:
        beta = pm.Normal("beta", m0, sigma=v0**0.5, shape=p)
        z = pm.Normal("z", X @ beta, sigma=1, shape=n, initval=sign / 2)
        pm.Potential("signs", pm.math.switch(z * sign > 0, 0.0, -np.inf))
    P = X.T @ X + np.eye(p) / v0
    right = {
        "beta": lambda z: mvnormal(P, X.T @ z + m0 / v0),
        "z": lambda beta: truncated(X @ beta, 1, lo, hi),
    }
    return (
        model,
        right,
        [
            (
                "z",
                lambda beta: stats.truncnorm(lo, hi, loc=X @ beta),
                "The bounds are passed to truncnorm without being standardised.",
            ),
            (
                "z",
                lambda beta: stats.truncnorm(lo - X @ beta, hi - X @ beta),
                "The bounds are standardised, but the law is not shifted back to its mean.",
            ),
            (
                "beta",
                lambda: mvnormal(P, X.T @ y + m0 / v0),
                "The binary responses are regressed on X in place of the latent utilities.",
            ),
            (
                "beta",
                lambda z: mvnormal(X.T @ X + v0 * np.eye(p), X.T @ z + v0 * m0),
                "The prior covariance is used where the prior precision belongs.",
            ),
        ],
    )


def multivariate():
    """A multivariate normal sample with a normal mean and a Wishart precision."""
    n, nu, m0 = 12, 6, np.array([0.5, -0.8, 1.3])
    V = np.array([[0.5, 0.1, -0.05], [0.1, 0.3, 0.08], [-0.05, 0.08, 0.4]])
    P0 = np.array([[0.7, 0.2, 0.1], [0.2, 0.6, -0.15], [0.1, -0.15, 0.8]])
    Y = np.random.default_rng(8).multivariate_normal([1.4, -0.2, 2.1], inv(nu * V), n)
    with pm.Model() as model:
        mu = pm.MvNormal("mu", m0, tau=P0)
        Lam = pm.Wishart("Lam", nu=nu, V=V)
        pm.MvNormal("Y", mu, tau=Lam, observed=Y)

    def scatter(mu):
        return (Y - mu).T @ (Y - mu)

    def shift(Lam):
        return P0 @ m0 + Lam @ Y.sum(axis=0)

    right = {
        "mu": lambda Lam: mvnormal(P0 + n * Lam, shift(Lam)),
        "Lam": lambda mu: stats.wishart(nu + n, inv(inv(V) + scatter(mu))),
    }
    return (
        model,
        right,
        [
            (
                "mu",
                lambda Lam: stats.multivariate_normal(inv(P0 + n * Lam) @ shift(Lam), P0 + n * Lam),
                "The posterior precision is passed to SciPy as the covariance.",
            ),
            (
                "mu",
                lambda Lam: mvnormal(P0 + Lam, P0 @ m0 + Lam @ Y.mean(axis=0)),
                "The sample mean is given the precision of a single observation.",
            ),
            (
                "Lam",
                lambda mu: stats.wishart(nu + n, inv(V) + scatter(mu)),
                "The updated scale matrix is not inverted back.",
            ),
            (
                "Lam",
                lambda mu: stats.wishart(nu + n, inv(V + scatter(mu))),
                "The prior scale is not inverted before it is added, as in the BUGS convention.",
            ),
            (
                "Lam",
                lambda mu: stats.wishart(nu + n / 2, inv(inv(V) + scatter(mu))),
                "The degrees of freedom grow by n/2, by analogy with a gamma's shape.",
            ),
        ],
    )


def censored():
    """A normal sample, right-censored at a known limit, with the censored values imputed."""
    n, limit, m0, v0, a, b = 18, 4.2, 2.6, 5.0, 3.5, 6.5
    full = np.random.default_rng(9).normal(3.6, 1.8, n)
    y = full[full <= limit]
    m = n - len(y)
    with pm.Model() as model:
        mu = pm.Normal("mu", m0, sigma=v0**0.5)
        s2 = pm.InverseGamma("s2", a, b)
        z = pm.Normal("z", mu, sigma=s2**0.5, shape=m, initval=np.full(m, limit + 0.5))
        pm.Potential("above", pm.math.switch(z > limit, 0.0, -np.inf))
        pm.Normal("y", mu, sigma=s2**0.5, observed=y)
    lo = np.full(m, limit)
    right = {
        "z": lambda mu, s2: truncated(mu, s2**0.5, lo, np.inf),
        "mu": lambda z, s2: normal(n / s2 + 1 / v0, (y.sum() + z.sum()) / s2 + m0 / v0),
        "s2": lambda z, mu: invgamma(a + n / 2, b + (ss(y - mu) + ss(z - mu)) / 2),
    }
    return (
        model,
        right,
        [
            (
                "z",
                lambda mu, s2: stats.truncnorm(lo - mu, np.inf, loc=mu, scale=s2**0.5),
                "The bound is centred but not divided by the standard deviation.",
            ),
            (
                "z",
                lambda mu, s2: stats.norm(np.full(m, mu), s2**0.5),
                "The censored values are imputed as if missing, with no truncation.",
            ),
            (
                "mu",
                lambda s2: normal(n / s2 + 1 / v0, (y.sum() + lo.sum()) / s2 + m0 / v0),
                "The recorded censoring limits are used in place of the imputed values.",
            ),
            (
                "s2",
                lambda z, mu: invgamma(a + len(y) / 2, b + (ss(y - mu) + ss(z - mu)) / 2),
                "The shape counts only the uncensored observations.",
            ),
        ],
    )


def occupancy():
    """Site occupancy with imperfect detection over repeated visits."""
    rng = np.random.default_rng(10)
    n, T, a, b, c, d = 20, 4, 2.5, 1.8, 2.2, 3.4
    y = rng.binomial(T, 0.4 * (rng.random(n) < 0.65))
    with pm.Model() as model:
        psi = pm.Beta("psi", a, b)
        p = pm.Beta("p", c, d)
        z = pm.Bernoulli("z", psi, shape=n, initval=np.ones(n, dtype=int))
        pm.Binomial("y", T, z * p, observed=y)

    def occupied(prob):
        return stats.bernoulli(np.where(y > 0, 1.0, prob))

    right = {
        "psi": lambda z: stats.beta(a + z.sum(), b + n - z.sum()),
        "p": lambda z: stats.beta(c + y.sum(), d + T * z.sum() - y.sum()),
        "z": lambda psi, p: occupied(psi * (1 - p) ** T / (psi * (1 - p) ** T + 1 - psi)),
    }
    return (
        model,
        right,
        [
            (
                "psi",
                lambda z: stats.beta(a + z.sum(), b + n),
                "The second parameter adds all the trials instead of the failures.",
            ),
            (
                "p",
                lambda: stats.beta(c + y.sum(), d + T * n - y.sum()),
                "Visits to unoccupied sites are counted as failed detections.",
            ),
            (
                "z",
                lambda psi, p: occupied(psi * (1 - p) ** T),
                "The weight for being occupied is not divided by the sum of the two weights.",
            ),
        ],
    )


def spike_and_slab():
    """Stochastic search variable selection, with a mixture of two normals as the prior."""
    rng = np.random.default_rng(11)
    n, p, spike, slab, s2, a, b = 15, 5, 0.3, 2.2, 1.7, 2.0, 3.5
    X = rng.normal(0.2, 1.1, (n, p))
    y = X @ [1.3, 0.1, -0.8, -0.05, 0.4] + rng.normal(0, s2**0.5, n)
    with pm.Model() as model:
        q = pm.Beta("q", a, b)
        g = pm.Bernoulli("g", q, shape=p)
        beta = pm.Normal("beta", 0, sigma=pm.math.switch(g, slab, spike), shape=p)
        pm.Normal("y", X @ beta, sigma=s2**0.5, observed=y)

    def log_ratio(beta):
        return stats.norm.logpdf(beta, 0, slab) - stats.norm.logpdf(beta, 0, spike)

    def precision(g):
        return X.T @ X / s2 + np.diag(np.where(g, slab, spike) ** -2)

    right = {
        "q": lambda g: stats.beta(a + g.sum(), b + p - g.sum()),
        "g": lambda q, beta: stats.bernoulli(expit(np.log(q / (1 - q)) + log_ratio(beta))),
        "beta": lambda g: mvnormal(precision(g), X.T @ y / s2),
    }
    return (
        model,
        right,
        [
            (
                "q",
                lambda g: stats.beta(a + g.sum(), b + n - g.sum()),
                "The failures are counted from the number of observations instead of predictors.",
            ),
            (
                "g",
                lambda q, beta: stats.bernoulli(1 / (1 + q / (1 - q) * np.exp(log_ratio(beta)))),
                "The odds are upside down, which gives the probability of exclusion.",
            ),
            (
                "beta",
                lambda g: mvnormal(precision(g), X.T @ y),
                "The noise variance divides X'X but is forgotten under X'y.",
            ),
        ],
    )


def robust():
    """A Student-t sample written as a gamma scale mixture of normals."""
    n, nu, m0, p0, a, b = 12, 5.0, 1.4, 0.3, 2.5, 3.2
    y = 2.3 + 1.6 * np.random.default_rng(12).standard_t(nu, n)
    with pm.Model() as model:
        mu = pm.Normal("mu", m0, tau=p0)
        tau = pm.Gamma("tau", a, b)
        w = pm.Gamma("w", nu / 2, nu / 2, shape=n)
        pm.Normal("y", mu, tau=tau * w, observed=y)
    right = {
        "mu": lambda tau, w: normal(p0 + tau * w.sum(), p0 * m0 + tau * w @ y),
        "tau": lambda mu, w: gamma(a + n / 2, b + w @ (y - mu) ** 2 / 2),
        "w": lambda mu, tau: gamma((nu + 1) / 2, (nu + tau * (y - mu) ** 2) / 2),
    }
    return (
        model,
        right,
        [
            (
                "w",
                lambda mu: gamma((nu + 1) / 2, (nu + (y - mu) ** 2) / 2),
                "The squared residuals are not multiplied by the common precision.",
            ),
            (
                "w",
                lambda mu, tau: gamma((nu + n) / 2, (nu + tau * (y - mu) ** 2) / 2),
                "Each weight's shape counts all n observations instead of its own one.",
            ),
            (
                "tau",
                lambda mu: gamma(a + n / 2, b + ss(y - mu) / 2),
                "The latent weights are left out of the sum of squares.",
            ),
            (
                "tau",
                lambda mu, w: gamma(a + n, b + w @ (y - mu) ** 2 / 2),
                "The shape grows by n instead of n/2.",
            ),
        ],
    )


MODELS = [
    normal_sample,
    regression,
    random_effects,
    pumps,
    change_point,
    mixture,
    probit,
    multivariate,
    censored,
    occupancy,
    spike_and_slab,
    robust,
]
