"""The peer for sampling: each topic as the PyMC documentation would write it.

Each function takes its topic's keywords, as the benchmark's cases use them, and declares the
model's variables under the topic's names.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def build(topic, inputs):
    arrays = {
        name: np.asarray(value) if isinstance(value, list) or hasattr(value, "iloc") else value
        for name, value in inputs.items()
    }
    with pm.Model() as model:
        if topic == "conditioning":  # its `given` is by label
            arrays["labels"] = list(dict(inputs["mean"]))
        globals()[topic](**arrays)
    return model


def multivariate_gaussian(mean, cov):
    pm.MvNormal("x", mean, cov)


def linear_map(mean, cov, B, b):
    mapped = pm.Deterministic("mapped", B @ pm.MvNormal("x", mean, cov) + b)
    pm.Deterministic("gradient", B.T @ mapped)


def conditioning(mean, cov, given, labels, noise_sd=0):
    seen = np.array([labels.index(label) for label in given])
    hidden, values = np.setdiff1d(range(len(mean)), seen), np.array(list(given.values()))
    if noise_sd:
        x = pm.MvNormal("x", mean, cov)
        pm.Normal("y", pm.Deterministic("measured", x[seen]), noise_sd, observed=values)
        pm.Deterministic("hidden", x[hidden])
    else:
        free = pm.Flat("hidden", shape=len(hidden), initval=mean[hidden])
        x = pt.concatenate([values, free])[np.argsort([*seen, *hidden])]
        pm.Potential("joint", pm.logp(pm.MvNormal.dist(mean, cov), x))


def linear_regression(X, y, noise_sd, prior_sd, prior_mean=0, X_new=None):
    weights = pm.Normal("weights", prior_mean, prior_sd, shape=X.shape[1])
    pm.Normal("y", X @ weights, noise_sd, observed=y)
    if X_new is not None:
        pm.Deterministic("f_new", X_new @ weights)


def _latent(kernel, prior_mean, *inputs):
    process = pm.gp.Latent(mean_func=pm.gp.mean.Constant(prior_mean), cov_func=kernel)
    return process.prior("f", np.concatenate(inputs)[:, None])


def gaussian_process(X, y, kernel, noise_sd, X_new, prior_mean=0):
    f = _latent(kernel, prior_mean, X, X_new)
    pm.Normal("y", f[: len(X)], noise_sd, observed=y)
    return pm.Deterministic("f_new", f[len(X) :])


def bayesian_optimisation(**inputs):
    pm.Deterministic("gain", gaussian_process(**inputs) - inputs["y"].max())


def sparse_gaussian_process(X, y, kernel, noise_sd, X_inducing, prior_mean, X_new):
    f, Z = _latent(kernel, prior_mean, X_inducing, X_new), X_inducing[:, None]
    u = pm.Deterministic("f_inducing", f[: len(Z)])
    pm.Deterministic("f_new", f[len(Z) :])
    weights = pt.linalg.solve(pm.gp.util.stabilize(kernel(Z)), kernel(Z, X[:, None])).T
    pm.Normal("y", prior_mean + weights @ (u - prior_mean), noise_sd, observed=y)


def normal_mean(y, noise_sd, prior_mean, prior_sd):
    pm.Normal("y", pm.Normal("mu", prior_mean, prior_sd), noise_sd, observed=y)


def normal_variance(y, mean, prior_shape, prior_scale):
    pm.Normal("y", mean, pm.InverseGamma("variance", prior_shape, prior_scale) ** 0.5, observed=y)


def mean_and_variance(y, prior_mean, prior_count, prior_shape, prior_scale, log_normal):
    sd = pm.InverseGamma("variance", prior_shape, prior_scale) ** 0.5
    mu = pm.Normal("mu", prior_mean, sd / prior_count**0.5)
    (pm.LogNormal if log_normal else pm.Normal)("y", mu, sd, observed=y)


def multivariate_mean(X, noise_cov, prior_mean, prior_cov):
    pm.MvNormal("X", pm.MvNormal("mu", prior_mean, prior_cov), noise_cov, observed=X)


def _inverse_wishart(df, scale, batch=()):
    """By Bartlett's construction, as `pm.Wishart` takes only whole degrees of freedom."""
    d, (i, j) = len(scale), np.tril_indices(len(scale), -1)
    T = pm.ChiSquared("squares", df - np.arange(d), shape=(*batch, d))[..., None] ** 0.5 * np.eye(d)
    T = T[..., i, j].set(pm.Normal("below", shape=(*batch, len(i))))
    root = np.linalg.cholesky(np.linalg.inv(scale)) @ T
    return pm.Deterministic("Sigma", pt.linalg.inv(root @ root.mT))


def mean_and_covariance(X, prior_mean, prior_count, prior_df, prior_scale):
    Sigma = _inverse_wishart(prior_df, prior_scale)
    pm.MvNormal("X", pm.MvNormal("mu", prior_mean, Sigma / prior_count), Sigma, observed=X)


def classification(X, y, prior_mean, prior_count, prior_df, prior_scale, prior_alpha, covariance):
    codes, shape = np.unique(y, return_inverse=True)[1], (len(prior_alpha), X.shape[1])
    pm.Categorical("y", pm.Dirichlet("shares", prior_alpha), observed=codes)
    if covariance == "diagonal":
        a, b = (prior_df - shape[1] + 1) / 2, np.diag(prior_scale) / 2
        sd = pm.InverseGamma("variance", a, b, shape=shape) ** 0.5
        mu = pm.Normal("mu", prior_mean, sd / prior_count**0.5)
        pm.Normal("X", mu[codes], sd[codes], observed=X)
        return
    Sigma = _inverse_wishart(prior_df, prior_scale, shape[: covariance == "separate"])
    mu = pm.MvNormal("mu", prior_mean, Sigma / prior_count, shape=shape)
    for k in range(shape[0]):
        pm.MvNormal(f"X{k}", mu[k], Sigma[k] if Sigma.ndim == 3 else Sigma, observed=X[codes == k])


def regression_unknown_noise(X, y, prior_mean, prior_cov, prior_shape, prior_scale, X_new=None):
    noise_var = pm.InverseGamma("noise_var", prior_shape, prior_scale)
    weights = pm.MvNormal("weights", prior_mean, noise_var * prior_cov)
    pm.Normal("y", X @ weights, noise_var**0.5, observed=y)
    if X_new is not None:
        pm.Deterministic("f_new", X_new @ weights)


def autoregression(y, order, **prior):
    lags = [y[order - k : -k] for k in range(1, order + 1)]
    regression_unknown_noise(np.column_stack([np.ones(len(y) - order), *lags]), y[order:], **prior)


def beta_binomial(successes, trials, groups, prior_alpha, prior_beta):
    names, codes = np.unique(groups, return_inverse=True)
    probability = pm.Beta("probability", prior_alpha, prior_beta, shape=len(names))
    pm.Binomial("y", trials, probability[codes], observed=successes)


def beta_negative_binomial(failures, successes, prior_alpha, prior_beta):
    probability = pm.Beta("probability", prior_alpha, prior_beta)
    pm.NegativeBinomial("y", n=successes, p=probability, observed=failures)


def dirichlet_multinomial(counts, prior_alpha):
    pm.Multinomial("y", counts.sum(axis=1), pm.Dirichlet("shares", prior_alpha), observed=counts)


def gamma_poisson(counts, exposure, groups, prior_shape, prior_rate):
    names, codes = np.unique(groups, return_inverse=True)
    rate = pm.Gamma("rate", prior_shape, prior_rate, shape=len(names))
    pm.Poisson("y", rate[codes] * exposure, observed=counts)


def _lifetimes(law, y, censored):
    pm.Censored("y", law, lower=None, upper=np.where(censored, y, np.inf), observed=y)


def gamma_exponential(y, censored, prior_shape, prior_rate):
    _lifetimes(pm.Exponential.dist(pm.Gamma("rate", prior_shape, prior_rate)), y, censored)


def gamma_weibull(y, censored, shape, prior_shape, prior_rate):
    scale = pm.Gamma("rate", prior_shape, prior_rate) ** (-1 / shape)
    _lifetimes(pm.Weibull.dist(shape, scale), y, censored)


def gamma_pareto(y, censored, minimum, prior_shape, prior_rate):
    index = pm.Gamma("tail_index", prior_shape, prior_rate)
    _lifetimes(pm.Pareto.dist(index, minimum), y, censored)


def pareto_uniform(y, prior_shape, prior_minimum):
    upper = pm.Pareto("upper", prior_shape, prior_minimum, initval=4 * y.max())
    pm.Uniform("y", 0, upper, observed=y)


def von_mises(angles, concentration, prior_direction, prior_concentration):
    direction = pm.VonMises("direction", prior_direction, prior_concentration)
    pm.VonMises("y", direction, concentration, observed=np.angle(np.exp(1j * angles)))


def kalman(y, transition_matrix, process_cov, observation_matrix, noise_cov, **initial):
    start = pm.Normal.dist(initial["initial_mean"][0], initial["initial_cov"] ** 0.5)
    x = pm.AR("states", [transition_matrix], process_cov**0.5, init_dist=start, shape=len(y))
    seen = np.flatnonzero(~np.isnan(y))
    pm.Normal("y", observation_matrix * x[seen], noise_cov**0.5, observed=y[seen])


def hierarchical_normal(y, noise_sd, prior_mean, prior_sd, tau=None, tau_scale=None):
    mu, tau = pm.Normal("mu", prior_mean, prior_sd), tau or pm.HalfCauchy("tau", tau_scale)
    theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=len(y)))
    pm.Normal("y", theta, noise_sd, observed=y)
