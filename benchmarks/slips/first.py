"""Fifty common slips in conjugate posteriors and Gibbs full conditionals, written by a model.

Each function in MODELS returns `model, right, slips`. `right` maps each free variable to its full
conditional. `slips` lists `(variable, wrong conditional, what the slip is)`.
"""

import numpy as np
import pymc as pm
from numpy.linalg import inv
from scipy import stats
from scipy.special import softmax


def regression_data(seed, n, coefficients, sd):
    rng = np.random.default_rng(seed)
    X = rng.normal(0.3, 1.2, (n, len(coefficients)))
    X[:, 1] += 0.5 * X[:, 0]
    return X, X @ coefficients + rng.normal(0, sd, n)


def gaussian(precision, shift):
    """The multivariate normal with this precision and mean precision^-1 shift."""
    cov = inv(precision)
    return stats.multivariate_normal(cov @ shift, cov)


def normal(precision, shift):
    """Independent normals with these precisions and means shift / precision."""
    return stats.norm(shift / precision, precision**-0.5)


def ss(x):
    return np.sum(np.square(x))


def normal_mean_and_variance():
    n, m0, s0, a, b = 14, 2.5, 1.8, 3.5, 4.2
    y = np.random.default_rng(1).normal(4.0, 1.7, n)
    with pm.Model() as model:
        mu = pm.Normal("mu", m0, s0)
        sigma2 = pm.InverseGamma("sigma2", alpha=a, beta=b)
        pm.Normal("y", mu, sigma2**0.5, observed=y)

    def precision(sigma2):
        return n / sigma2 + 1 / s0**2

    def shift(sigma2):
        return y.sum() / sigma2 + m0 / s0**2

    right = {
        "mu": lambda sigma2: normal(precision(sigma2), shift(sigma2)),
        "sigma2": lambda mu: stats.invgamma(a + n / 2, scale=b + ss(y - mu) / 2),
    }
    return (
        model,
        right,
        [
            (
                "mu",
                lambda sigma2: stats.norm(shift(sigma2) / precision(sigma2), 1 / precision(sigma2)),
                "The variance is passed where SciPy wants the standard deviation.",
            ),
            (
                "mu",
                lambda sigma2: normal(n / sigma2 + 1 / s0, y.sum() / sigma2 + m0 / s0),
                "The prior standard deviation is used as the prior variance.",
            ),
            (
                "mu",
                lambda sigma2: normal(precision(sigma2), y.mean() / sigma2 + m0 / s0**2),
                "The sample mean is not multiplied by n in the posterior mean.",
            ),
            (
                "sigma2",
                lambda mu: stats.invgamma(a + n / 2, scale=b + ss(y - mu)),
                "The sum of squares is not halved.",
            ),
            (
                "sigma2",
                lambda mu: stats.invgamma(a + n / 2, scale=b + ss(y - y.mean()) / 2),
                "The squares are taken about the sample mean instead of the current mu.",
            ),
        ],
    )


def conjugate_regression():
    n, p, a, b = 20, 3, 2.5, 3.2
    X, y = regression_data(2, n, [1.5, -0.8, 0.6], 1.6)
    m0, V0 = np.array([0.5, -0.3, 1.2]), np.diag([2.5, 1.8, 3.0])
    with pm.Model() as model:
        sigma2 = pm.InverseGamma("sigma2", alpha=a, beta=b)
        beta = pm.MvNormal("beta", m0, cov=sigma2 * V0)
        pm.Normal("y", X @ beta, sigma2**0.5, observed=y)
    P, h = X.T @ X + inv(V0), X.T @ y + inv(V0) @ m0

    def scale(beta):
        return b + (ss(y - X @ beta) + (beta - m0) @ inv(V0) @ (beta - m0)) / 2

    right = {
        "beta": lambda sigma2: gaussian(P / sigma2, h / sigma2),
        "sigma2": lambda beta: stats.invgamma(a + (n + p) / 2, scale=scale(beta)),
    }
    return (
        model,
        right,
        [
            ("beta", lambda sigma2: gaussian(P, h), "The covariance is not multiplied by sigma2."),
            (
                "beta",
                lambda sigma2: gaussian((X.T @ X + V0) / sigma2, (X.T @ y + V0 @ m0) / sigma2),
                "The prior covariance is used where its inverse belongs.",
            ),
            (
                "sigma2",
                lambda beta: stats.invgamma(a + n / 2, scale=scale(beta)),
                "The shape lacks the p / 2 that comes from the prior on beta.",
            ),
            (
                "sigma2",
                lambda beta: stats.invgamma(a + (n + p) / 2, scale=b + ss(y - X @ beta) / 2),
                "The scale lacks the quadratic form from the prior on beta.",
            ),
        ],
    )


def semi_conjugate_regression():
    n, a, b = 18, 2.4, 3.6
    X, y = regression_data(3, n, [0.9, 1.4, -1.1], 1.8)
    m0, P0 = np.array([0.6, 0.8, -0.4]), np.diag([0.4, 0.25, 0.6])
    with pm.Model() as model:
        beta = pm.MvNormal("beta", m0, cov=inv(P0))
        tau = pm.Gamma("tau", alpha=a, beta=b)
        pm.Normal("y", X @ beta, tau=tau, observed=y)
    G, g, h0 = X.T @ X, X.T @ y, P0 @ m0
    right = {
        "beta": lambda tau: gaussian(tau * G + P0, tau * g + h0),
        "tau": lambda beta: stats.gamma(a + n / 2, scale=1 / (b + ss(y - X @ beta) / 2)),
    }
    return (
        model,
        right,
        [
            (
                "beta",
                lambda tau: gaussian(tau * G + P0, tau * g),
                "The prior mean is left out of the posterior mean.",
            ),
            ("beta", lambda tau: gaussian(tau * G + P0, g + h0), "X'y is not multiplied by tau."),
            (
                "tau",
                lambda beta: stats.gamma(a + n / 2, scale=b + ss(y - X @ beta) / 2),
                "The rate is passed as SciPy's scale.",
            ),
            (
                "tau",
                lambda beta: stats.gamma(a + n, scale=1 / (b + ss(y - X @ beta) / 2)),
                "The shape adds n instead of n / 2.",
            ),
        ],
    )


def hierarchical_normal():
    rng = np.random.default_rng(4)
    sizes = np.array([3, 6, 4, 8, 5, 7])
    J, N, group = len(sizes), sizes.sum(), np.repeat(np.arange(6), sizes)
    y = rng.normal(rng.normal(5, 2, J)[group], 1.5)
    sums = np.bincount(group, y)
    m0, v0, a, b, c, d = 3.5, 6.0, 2.5, 3.0, 3.2, 5.5
    with pm.Model() as model:
        mu = pm.Normal("mu", m0, v0**0.5)
        tau2 = pm.InverseGamma("tau2", alpha=c, beta=d)
        sigma2 = pm.InverseGamma("sigma2", alpha=a, beta=b)
        theta = pm.Normal("theta", mu, tau2**0.5, shape=J)
        pm.Normal("y", theta[group], sigma2**0.5, observed=y)
    right = {
        "theta": lambda mu, tau2, sigma2: normal(
            sizes / sigma2 + 1 / tau2, sums / sigma2 + mu / tau2
        ),
        "mu": lambda theta, tau2: normal(J / tau2 + 1 / v0, theta.sum() / tau2 + m0 / v0),
        "tau2": lambda theta, mu: stats.invgamma(c + J / 2, scale=d + ss(theta - mu) / 2),
        "sigma2": lambda theta: stats.invgamma(a + N / 2, scale=b + ss(y - theta[group]) / 2),
    }
    return (
        model,
        right,
        [
            (
                "theta",
                lambda mu, tau2, sigma2: normal(
                    N / sigma2 + 1 / tau2, N * (sums / sizes) / sigma2 + mu / tau2
                ),
                "The total sample size is used in place of each group's size.",
            ),
            (
                "theta",
                lambda mu, tau2, sigma2: stats.norm(
                    (sums / sigma2 + mu / tau2) / (sizes / sigma2 + 1 / tau2),
                    np.sqrt(sizes / sigma2 + 1 / tau2),
                ),
                "The precision is not inverted before its square root is taken.",
            ),
            (
                "mu",
                lambda theta, sigma2: normal(J / sigma2 + 1 / v0, theta.sum() / sigma2 + m0 / v0),
                "The within-group variance is used in place of the between-group variance.",
            ),
            (
                "tau2",
                lambda theta, mu: stats.invgamma(c + N / 2, scale=d + ss(theta - mu) / 2),
                "The shape counts observations instead of groups.",
            ),
            (
                "sigma2",
                lambda theta: stats.invgamma(a + N / 2, scale=1 / (b + ss(y - theta[group]) / 2)),
                "The inverse gamma's scale is inverted, as a gamma's rate would be.",
            ),
        ],
    )


def pump_failures():
    rng = np.random.default_rng(5)
    n, alpha, c, d = 10, 1.8, 2.2, 1.4
    t = rng.uniform(2, 40, n)
    y = rng.poisson(rng.gamma(alpha, 0.4, n) * t)
    with pm.Model() as model:
        beta = pm.Gamma("beta", alpha=c, beta=d)
        lam = pm.Gamma("lam", alpha=alpha, beta=beta, shape=n)
        pm.Poisson("y", lam * t, observed=y)
    right = {
        "lam": lambda beta: stats.gamma(alpha + y, scale=1 / (beta + t)),
        "beta": lambda lam: stats.gamma(c + n * alpha, scale=1 / (d + lam.sum())),
    }
    return (
        model,
        right,
        [
            (
                "lam",
                lambda beta: stats.gamma(alpha + y, scale=1 / (beta + 1)),
                "The exposure times are ignored, so each pump adds 1 to the rate.",
            ),
            (
                "lam",
                lambda beta: stats.gamma(alpha + y, scale=beta + t),
                "The rate is passed as SciPy's scale.",
            ),
            (
                "beta",
                lambda lam: stats.gamma(c + alpha, scale=1 / (d + lam.sum())),
                "The shape adds alpha once instead of once for each pump.",
            ),
            (
                "beta",
                lambda lam: stats.gamma(c + n * alpha, 1 / (d + lam.sum())),
                "The scale is passed by position, so SciPy reads it as the location.",
            ),
        ],
    )


def beta_binomial():
    trials, a, b = np.array([12, 20, 15, 9, 18]), 2.5, 4.5
    y = np.random.default_rng(6).binomial(trials, 0.35)
    with pm.Model() as model:
        pm.Binomial("y", trials, pm.Beta("p", a, b), observed=y)
    s, n = y.sum(), trials.sum()
    return (
        model,
        {"p": stats.beta(a + s, b + n - s)},
        [
            (
                "p",
                stats.beta(a + s, b + n),
                "The second parameter adds the trials, not the failures.",
            ),
            (
                "p",
                stats.beta(a + s - 1, b + n - s - 1),
                "The exponents of the kernel are read as the parameters, so both are 1 too small.",
            ),
        ],
    )


def dirichlet_multinomial():
    alpha = np.array([2.5, 1.5, 3.0, 2.2])
    y = np.random.default_rng(7).multinomial(15, [0.4, 0.15, 0.25, 0.2], size=3)
    with pm.Model() as model:
        pm.Multinomial("y", 15, pm.Dirichlet("p", alpha), observed=y)
    counts = y.sum(axis=0)
    return (
        model,
        {"p": stats.dirichlet(alpha + counts)},
        [
            (
                "p",
                stats.dirichlet(alpha + counts / counts.sum()),
                "The proportions are added instead of the counts.",
            ),
            ("p", stats.dirichlet(counts), "The prior's pseudo-counts are left out."),
        ],
    )


def wishart_precision():
    n, nu, m0 = 15, 5, np.array([0.5, -0.7])  # PyMC truncates nu to an integer.
    V, P0 = np.array([[0.4, 0.1], [0.1, 0.25]]), np.array([[0.5, 0.15], [0.15, 0.35]])
    y = np.random.default_rng(8).multivariate_normal([1.5, -2.0], [[2.0, 0.8], [0.8, 1.5]], n)
    with pm.Model() as model:
        mu = pm.MvNormal("mu", m0, cov=inv(P0))
        Omega = pm.Wishart("Omega", nu=nu, V=V)
        pm.MvNormal("y", mu, tau=Omega, observed=y)

    def scatter(mu):
        return (y - mu).T @ (y - mu)

    total = y.sum(axis=0)
    right = {
        "mu": lambda Omega: gaussian(P0 + n * Omega, P0 @ m0 + Omega @ total),
        "Omega": lambda mu: stats.wishart(nu + n, inv(inv(V) + scatter(mu))),
    }
    return (
        model,
        right,
        [
            (
                "Omega",
                lambda mu: stats.wishart(nu + n, inv(V) + scatter(mu)),
                "The inverse scale matrix is passed as SciPy's scale.",
            ),
            (
                "Omega",
                lambda mu: stats.wishart(nu + n, inv(V + scatter(mu))),
                "The prior scale matrix is not inverted before the scatter is added.",
            ),
            (
                "Omega",
                lambda mu: stats.wishart(nu + n / 2, inv(inv(V) + scatter(mu))),
                "The degrees of freedom add n / 2, as a gamma's shape would.",
            ),
            (
                "mu",
                lambda Omega: stats.multivariate_normal(
                    inv(P0 + n * Omega) @ (P0 @ m0 + Omega @ total), P0 + n * Omega
                ),
                "The precision matrix is passed as the covariance.",
            ),
        ],
    )


def bayesian_lasso():
    """Park and Casella's model, with eta = 1 / tau^2 and tau^2 ~ Exponential(rate lam2 / 2)."""
    n, p, a, b, r, delta = 22, 4, 2.5, 3.5, 2.2, 0.8
    X, y = regression_data(9, n, [1.8, -0.2, -1.2, 0.4], 1.5)
    with pm.Model() as model:
        lam2 = pm.Gamma("lam2", alpha=r, beta=delta)
        eta = pm.InverseGamma("eta", alpha=1, beta=lam2 / 2, shape=p)
        sigma2 = pm.InverseGamma("sigma2", alpha=a, beta=b)
        beta = pm.Normal("beta", 0, (sigma2 / eta) ** 0.5, shape=p)
        pm.Normal("y", X @ beta, sigma2**0.5, observed=y)

    def mean(beta, sigma2, lam2):
        return np.sqrt(lam2 * sigma2 / beta**2)

    G, g = X.T @ X, X.T @ y
    right = {
        "beta": lambda eta, sigma2: gaussian((G + np.diag(eta)) / sigma2, g / sigma2),
        "eta": lambda beta, sigma2, lam2: stats.invgauss(
            mean(beta, sigma2, lam2) / lam2, scale=lam2
        ),
        "sigma2": lambda beta, eta: stats.invgamma(
            a + (n + p) / 2, scale=b + (ss(y - X @ beta) + eta @ beta**2) / 2
        ),
        "lam2": lambda eta: stats.gamma(r + p, scale=1 / (delta + np.sum(1 / eta) / 2)),
    }
    return (
        model,
        right,
        [
            (
                "eta",
                lambda beta, sigma2, lam2: stats.invgauss(mean(beta, sigma2, lam2), scale=lam2),
                "The inverse Gaussian's mean is not divided by its shape, as SciPy needs.",
            ),
            (
                "beta",
                lambda eta, sigma2: gaussian((G + np.diag(1 / eta)) / sigma2, g / sigma2),
                "The local variances are added to X'X instead of their inverses.",
            ),
            (
                "sigma2",
                lambda beta: stats.invgamma(a + n / 2, scale=b + ss(y - X @ beta) / 2),
                "The prior on beta is treated as if it did not depend on sigma2.",
            ),
            (
                "lam2",
                lambda eta: stats.gamma(r + p, scale=1 / (delta + np.sum(1 / eta))),
                "The sum of the local variances is not halved.",
            ),
        ],
    )


def horseshoe():
    """Makalic and Schmidt's inverse-gamma form, with known noise variance s2."""
    n, p, s2, A = 20, 4, 2.25, 0.6
    X, y = regression_data(10, n, [2.2, 0.1, -1.5, -0.2], s2**0.5)
    with pm.Model() as model:
        xi = pm.InverseGamma("xi", alpha=0.5, beta=1 / A**2)
        tau2 = pm.InverseGamma("tau2", alpha=0.5, beta=1 / xi)
        nu = pm.InverseGamma("nu", alpha=0.5, beta=1, shape=p)
        lam2 = pm.InverseGamma("lam2", alpha=0.5, beta=1 / nu, shape=p)
        beta = pm.Normal("beta", 0, (s2 * tau2 * lam2) ** 0.5, shape=p)
        pm.Normal("y", X @ beta, s2**0.5, observed=y)
    right = {
        "beta": lambda lam2, tau2: gaussian(
            (X.T @ X + np.diag(1 / (tau2 * lam2))) / s2, X.T @ y / s2
        ),
        "lam2": lambda beta, nu, tau2: stats.invgamma(1, scale=1 / nu + beta**2 / (2 * s2 * tau2)),
        "tau2": lambda beta, lam2, xi: stats.invgamma(
            (p + 1) / 2, scale=1 / xi + np.sum(beta**2 / lam2) / (2 * s2)
        ),
        "nu": lambda lam2: stats.invgamma(1, scale=1 + 1 / lam2),
        "xi": lambda tau2: stats.invgamma(1, scale=1 / A**2 + 1 / tau2),
    }
    return (
        model,
        right,
        [
            (
                "lam2",
                lambda beta, nu: stats.invgamma(1, scale=1 / nu + beta**2 / (2 * s2)),
                "The squared coefficient is not divided by the global variance.",
            ),
            (
                "tau2",
                lambda beta, lam2, xi: stats.invgamma(
                    (n + 1) / 2, scale=1 / xi + np.sum(beta**2 / lam2) / (2 * s2)
                ),
                "The shape counts observations instead of coefficients.",
            ),
            (
                "nu",
                lambda lam2: stats.invgamma(0.5, scale=1 + 1 / lam2),
                "The shape lacks the 1 / 2 from the normalising constant of the prior on lam2.",
            ),
            (
                "xi",
                lambda tau2: stats.invgamma(1, scale=1 + 1 / tau2),
                "The formula for a unit half-Cauchy is copied although the prior's scale is A.",
            ),
        ],
    )


def albert_chib_probit():
    n, m0, P0 = 16, np.array([0.4, -0.3]), np.diag([0.5, 0.35])
    X, latent = regression_data(11, n, [0.8, -0.7], 1)
    y = latent > 0
    sign = np.where(y, 1.0, -1.0)
    with pm.Model() as model:
        beta = pm.MvNormal("beta", m0, cov=inv(P0))
        z = pm.Normal("z", X @ beta, 1, shape=n, initval=sign / 2)
        pm.Potential("y", pm.math.switch(sign * z > 0, 0.0, -np.inf))
    low, high = np.where(y, 0, -np.inf), np.where(y, np.inf, 0)
    P = X.T @ X + P0
    right = {
        "beta": lambda z: gaussian(P, X.T @ z + P0 @ m0),
        "z": lambda beta: stats.truncnorm(low - X @ beta, high - X @ beta, loc=X @ beta),
    }
    return (
        model,
        right,
        [
            (
                "z",
                lambda beta: stats.truncnorm(low, high, loc=X @ beta),
                "The bounds are not standardised, so the cut is at the mean instead of 0.",
            ),
            (
                "z",
                lambda beta: stats.truncnorm(low + X @ beta, high + X @ beta, loc=X @ beta),
                "The mean is added to the bounds instead of subtracted from them.",
            ),
            (
                "beta",
                lambda z: gaussian(P, X.T @ y + P0 @ m0),
                "The binary responses are used in place of the latent variables.",
            ),
            (
                "beta",
                lambda z: gaussian(X.T @ X, X.T @ z),
                "The formula for a flat prior is copied although the prior is normal.",
            ),
        ],
    )


def poisson_change_point():
    """The first k counts have the rate `early`, and the rest have the rate `late`."""
    n, a, b, c, d = 24, 3.0, 0.8, 2.5, 1.3
    y = np.random.default_rng(12).poisson(np.where(np.arange(n) < 10, 4.5, 2.0))
    with pm.Model() as model:
        k = pm.DiscreteUniform("k", 1, n - 1)
        early = pm.Gamma("early", alpha=a, beta=b)
        late = pm.Gamma("late", alpha=c, beta=d)
        pm.Poisson("y", pm.math.switch(np.arange(n) < k, early, late), observed=y)
    ks = np.arange(1, n)

    def weights(early, late):
        return softmax(np.cumsum(y)[:-1] * np.log(early / late) + ks * (late - early))

    right = {
        "early": lambda k: stats.gamma(a + y[:k].sum(), scale=1 / (b + k)),
        "late": lambda k: stats.gamma(c + y[k:].sum(), scale=1 / (d + n - k)),
        "k": lambda early, late: stats.rv_discrete(values=(ks, weights(early, late))),
    }
    return (
        model,
        right,
        [
            (
                "early",
                lambda k: stats.gamma(a + y[: k + 1].sum(), scale=1 / (b + k)),
                "The sum of the early counts runs one observation too far.",
            ),
            (
                "late",
                lambda k: stats.gamma(c + y[k:].sum(), scale=1 / (d + n)),
                "The rate adds n instead of n - k.",
            ),
            (
                "k",
                lambda early, late: stats.rv_discrete(values=(ks - 1, weights(early, late))),
                "The zero-based index of each weight is used as the change point.",
            ),
            (
                "k",
                lambda early, late: stats.rv_discrete(
                    values=(
                        ks,
                        softmax(np.cumsum(y)[:-1] * np.log(early / late) + ks * (early - late)),
                    )
                ),
                "The difference of the rates has the wrong sign in the exponent.",
            ),
        ],
    )


def gaussian_mixture():
    n, K, v0, a, b = 18, 3, 4.0, 3.0, 2.6
    alpha, m0 = np.array([2.0, 3.5, 2.5]), np.array([-2.5, 0.5, 3.5])
    y = np.random.default_rng(13).normal(
        np.repeat([-3.0, 0.4, 4.0], [4, 9, 5]), np.repeat([0.8, 1.3, 1.6], [4, 9, 5])
    )
    with pm.Model() as model:
        w = pm.Dirichlet("w", alpha)
        mu = pm.Normal("mu", m0, v0**0.5)
        sigma2 = pm.InverseGamma("sigma2", alpha=a, beta=b, shape=K)
        z = pm.Categorical("z", w, shape=n)
        pm.Normal("y", mu[z], sigma2[z] ** 0.5, observed=y)

    def total(z, values=None):
        return np.bincount(z, values, minlength=K)

    def labels(log_weights, mu, sigma2):
        exponents = -((y[:, None] - mu) ** 2) / (2 * sigma2)
        return stats.multinomial(1, softmax(log_weights + exponents, axis=1))

    right = {
        "z": lambda w, mu, sigma2: labels(np.log(w) - np.log(sigma2) / 2, mu, sigma2),
        "w": lambda z: stats.dirichlet(alpha + total(z)),
        "mu": lambda z, sigma2: normal(total(z) / sigma2 + 1 / v0, total(z, y) / sigma2 + m0 / v0),
        "sigma2": lambda z, mu: stats.invgamma(
            a + total(z) / 2, scale=b + total(z, (y - mu[z]) ** 2) / 2
        ),
    }
    return (
        model,
        right,
        [
            (
                "z",
                lambda w, mu, sigma2: labels(-np.log(sigma2) / 2, mu, sigma2),
                "The mixture weights are left out of the label probabilities.",
            ),
            (
                "z",
                lambda w, mu, sigma2: labels(np.log(w), mu, sigma2),
                "The factor 1 / sigma is dropped as a constant although it differs by component.",
            ),
            (
                "mu",
                lambda z, sigma2: normal(n / sigma2 + 1 / v0, total(z, y) / sigma2 + m0 / v0),
                "The precision counts all the observations instead of those in the component.",
            ),
            (
                "sigma2",
                lambda z, mu: stats.invgamma(
                    a + total(z) / 2, scale=b + ((y[:, None] - mu) ** 2).sum(axis=0) / 2
                ),
                "The squares are summed over all the observations, not the component's.",
            ),
        ],
    )


MODELS = [
    normal_mean_and_variance,
    conjugate_regression,
    semi_conjugate_regression,
    hierarchical_normal,
    pump_failures,
    beta_binomial,
    dirichlet_multinomial,
    wishart_precision,
    bayesian_lasso,
    horseshoe,
    albert_chib_probit,
    poisson_change_point,
    gaussian_mixture,
]
