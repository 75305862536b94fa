"""Easy inputs for every topic, and the link between a `formula`'s result and its `posterior`."""

import numpy as np
from numpy.testing import assert_allclose
from pymc.gp import cov as pymc_kernels

from twinbayes.analytic import kernels
from twinbayes.topics.topic import Sides

#: Their formulas sum over a coarse grid of scales, which resolves only a few rows' evidence.
GRIDDED = ("gp_unknown_scales", "kalman_unknown_scales", "multilevel_regression")


def tolerances(name):
    """Relative to a value itself, and to the largest in its array."""
    return (1e-3, 1e-3) if name in GRIDDED else (1e-9, 1e-11)


def assert_formula_matches(name, found, exact):
    """Every value that `formula` returned, against the `posterior` of the same inputs."""
    found = found if isinstance(found, tuple) else (found,)
    for k, (value, wanted) in enumerate(zip(found, _parameters(name, exact), strict=True)):
        assert np.shape(value) == np.shape(wanted), f"value {k} of {name} has the wrong shape"
        assert_allclose(
            value,
            wanted,
            rtol=tolerances(name)[0],
            atol=tolerances(name)[1] * np.max(np.abs(wanted)),
            equal_nan=False,
            err_msg=f"value {k} of {name}",
        )


def _parameters(name, exact):
    """What the topic's `formula` should return, read from the posterior's laws."""
    law = next(iter(exact.values()))
    match name:
        case "multivariate_gaussian":
            return law.mean, np.linalg.cholesky(law.cov), 2 * exact.squared_distance.shape
        case "linear_map":
            u, g = exact["mapped"], exact["gradient"]
            return u.mean, u.cov, g.mean, g.cov
        case "conditioning" | "linear_regression" | "multivariate_mean":
            return law.mean, law.cov
        case "gaussian_process" | "sparse_gaussian_process":
            return exact["f_new"].mean, exact["f_new"].cov, exact.log_evidence
        case "bayesian_optimisation":
            return law.mean, law.cov, exact.expected_improvement
        case "regression_unknown_noise" | "autoregression":
            noise = exact["noise_var"]
            return law.loc, law.core.cov * noise.shape / noise.scale, noise.shape, noise.scale
        case "normal_mean":
            return law.mean, law.sd
        case "mean_and_variance":
            a, b = exact["variance"].shape, exact["variance"].scale
            return law.loc, b / a / law.scale**2, a, b
        case "mean_and_covariance":
            return _normal_inverse_wishart(law, exact["Sigma"])
        case "change_point":
            return law.probs, [each.mean for each in list(exact.values())[-2:]]
        case "multivariate_regression":
            return law.loc, law.rows.cov, exact["Sigma"].df, exact["Sigma"].scale
        case "multilevel_regression":
            squares = [each.var + each.mean**2 for name, each in exact.items() if "_sd" in name]
            return squares, exact["weights"].mean, exact["effects"].mean, exact.log_evidence
        case "classification":
            return law.alpha, *_classes(exact)
        case "kalman":
            steps, k = law.event_shape
            return law.mean, np.einsum("titj->tij", law.cov.reshape(steps, k, steps, k))
        case "hierarchical_normal":
            mu, theta = exact["mu"], exact["theta"]
            # A known tau is what a new group's theta adds to the variance of mu.
            tau = law.mean if "tau" in exact else np.sqrt(exact.predict().latent.var - mu.var)
            return tau, mu.mean, mu.var, theta.mean, theta.var
        case "gp_unknown_scales" | "kalman_unknown_scales":
            squares = [each.var + each.mean**2 for each in exact.scales.marginals.values()]
            latent = exact["f"].mean if "f" in exact else exact["states"].mean[-1]
            return squares, latent, exact.log_evidence
    return tuple(law.parameters.values())


def _normal_inverse_wishart(mu, Sigma):
    return mu.loc, Sigma.scale[0, 0] / mu.df / mu.core.var[0], Sigma.df, Sigma.scale


def _classes(exact):
    mu = exact["mu"]
    if "variance" in exact:
        a, b = exact["variance"].shape, exact["variance"].scale
        d = b.shape[1]
        kappa = (b / a / mu.scale**2)[:, 0]
        return mu.loc, kappa, 2 * a[:, 0] + d - 1, 2 * b[:, :, None] * np.eye(d)
    Sigma = exact["Sigma"]
    shared = len(Sigma.event_shape) == 2
    each = [
        _normal_inverse_wishart(row, Sigma if shared else Sigma[k]) for k, row in enumerate(mu.laws)
    ]
    m, kappa, nu, Psi = map(np.array, zip(*each, strict=True))
    return (m, kappa, nu[0], Psi[0]) if shared else (m, kappa, nu, Psi)


def easy_inputs(name, rng, rows):
    """A well-conditioned dict of plain inputs for each variant of the topic, with `rows` rows.

    No prior mean is 0 and no parameter is 1, as those hide dropped terms. The topics without
    data ignore `rows`.
    """

    def number(size=None):
        return rng.uniform(1.3, 2.5, size)

    def small(size=None):
        return rng.uniform(0.3, 0.7, size)

    def cov(d):
        F = rng.normal(size=(d, d + 3))
        return F @ F.T / (d + 3) + 0.5 * np.eye(d)

    def variants(base, *changes):
        return [base | change for change in changes or [{}]]

    def codes(groups):
        return rng.permutation(np.arange(rows) % groups)

    def with_groups(base, *priors):
        each = {prior: number(3) for prior in priors}
        return variants(
            base | {prior: number() for prior in priors}, {}, each | {"groups": codes(3)}
        )

    def censor(y):
        limit = np.quantile(y, 0.8)
        return {"y": np.minimum(y, limit), "censored": y > limit}

    noises = {"noise_sd": small()}, {"noise_sd": small(rows)}
    gamma = {"prior_shape": number() + 1, "prior_rate": number()}
    inverse_gamma = {"prior_shape": number() + 2, "prior_scale": number()}
    gaussian = {"mean": number(4), "cov": cov(4)}
    weights = {"prior_mean": small(3), "prior_cov": cov(3)}
    wishart = {"prior_mean": number(2), "prior_count": small()}
    wishart |= {"prior_df": number() + 4, "prior_scale": cov(2)}
    y = rng.normal(number(), 0.6, rows)
    X = rng.multivariate_normal(number(2), cov(2), rows)

    match name:
        case "multivariate_gaussian":
            return [gaussian]
        case "linear_map":
            return variants(gaussian, {"B": rng.normal(size=(2, 4)), "b": number(2)})
        case "conditioning":
            base = gaussian | {"given": {3: number(), 1: number()}}
            return variants(base, *({"noise_sd": sd} for sd in (0.0, small(), small(2))))
        case "linear_regression" | "regression_unknown_noise":
            X = rng.normal(size=(rows, 3))
            base = weights | {"X": X, "y": rng.normal(X @ rng.normal(size=3), 0.5)}
            return variants(base, *(noises if name == "linear_regression" else [inverse_gamma]))
        case "autoregression":
            for t in range(2, rows):
                y[t] += 0.5 * y[t - 1] - 0.3 * y[t - 2]
            base = weights | inverse_gamma | {"y": y}
            return variants(base, {"order": 2}, {"order": 3, "intercept": False})
        case "gaussian_process" | "bayesian_optimisation" | "sparse_gaussian_process":
            found = []
            pairs = (kernels.RBF, pymc_kernels.ExpQuad), (kernels.Matern52, pymc_kernels.Matern52)
            for d, (ours, theirs), noise in zip((1, 2), pairs, noises, strict=True):
                X, length, sd = rng.uniform(0, 8, (rows, d)), rng.uniform(1.1, 1.5), number()
                spread = np.linspace(0.5, 7.5, 5)[:, None] + rng.uniform(-0.2, 0.2, (5, d))
                inputs = noise | {
                    "X": X,
                    "y": y + np.sin(X).sum(axis=1),
                    "kernel": Sides(ours(length, sd=sd), sd**2 * theirs(d, ls=length)),
                    "prior_mean": number(),
                    "X_new": spread[1:] + 0.9,
                }
                if name == "bayesian_optimisation":
                    inputs["best"] = number()
                if name == "sparse_gaussian_process":
                    inputs["X_inducing"] = spread
                found.append(inputs)
            return found
        case "normal_mean":
            return variants({"y": y, "prior_mean": number(), "prior_sd": number()}, *noises)
        case "normal_variance":
            return variants(inverse_gamma, {"y": y, "mean": number()})
        case "mean_and_variance":
            base = inverse_gamma | {"prior_mean": number(), "prior_count": small()}
            each = {key: value * small(3) for key, value in base.items()} | {
                "prior_shape": 2 + number(3)
            }
            grouped = each | {"y": y, "groups": codes(3)}
            return variants(base, {"y": y}, {"y": np.exp(y), "log_normal": True}, grouped)
        case "multivariate_mean":
            return [{"X": X, "noise_cov": cov(2), "prior_mean": number(2), "prior_cov": cov(2)}]
        case "mean_and_covariance":
            return variants(wishart, {"X": X})
        case "classification":
            y = codes(3)
            base = wishart | {"X": X + rng.normal(size=(3, 2))[y], "y": y, "prior_alpha": number(3)}
            return variants(base, {}, {"covariance": "shared"}, {"covariance": "diagonal"})
        case "multivariate_regression":
            Y, X = X, rng.normal(size=(rows, 3))
            base = {key: value for key, value in wishart.items() if key != "prior_count"}
            base |= {"X": X, "Y": Y + X @ rng.normal(size=(3, 2)), "prior_cov": cov(3)}
            return variants(base, {"prior_mean": small((3, 2))})
        case "multilevel_regression":
            X, groups = np.c_[np.ones(rows), rng.normal(size=rows)], codes(3)
            base = {"X": X, "y": y + X[:, 1] + rng.normal(0, 0.5, 3)[groups], "groups": groups}
            base |= {"prior_mean": number(2), "prior_sd": number(2), "noise_scale": small()}
            return variants(base, {"Z": X[:, :1], "group_scale": small(1)})
        case "beta_binomial":
            trials = rng.integers(2, 12, rows)
            base = {"successes": rng.binomial(trials, small()), "trials": trials}
            return with_groups(base, "prior_alpha", "prior_beta")
        case "beta_negative_binomial":
            successes = rng.integers(2, 6, rows)
            base = {"failures": rng.negative_binomial(successes, small()), "successes": successes}
            return with_groups(base, "prior_alpha", "prior_beta")
        case "gamma_poisson":
            exposure = number(rows)
            base = {"counts": rng.poisson(number() * exposure), "exposure": exposure}
            return with_groups(base, "prior_shape", "prior_rate")
        case "change_point":
            later = np.arange(rows) >= rows // 3
            normal = inverse_gamma | {"prior_mean": number(), "prior_count": small()}
            return [gamma | {"counts": rng.poisson(2.5 - later)}, normal | {"y": y + later / 2}]
        case "dirichlet_multinomial":
            counts = rng.multinomial(rng.integers(3, 12, rows), rng.dirichlet(3 * number(4)))
            return [{"counts": counts, "prior_alpha": number(4)}]
        case "gamma_exponential":
            k = number()
            whole = {"y": rng.gamma(k, small(), rows), "censored": np.zeros(rows, bool), "shape": k}
            return variants(gamma, censor(rng.exponential(small(), rows)), whole)
        case "gamma_weibull":
            k = number()
            return variants(gamma | {"shape": k}, censor(small() * rng.weibull(k, rows)))
        case "gamma_pareto":
            m = number()
            return variants(gamma | {"minimum": m}, censor(m * (1 + rng.pareto(number(), rows))))
        case "pareto_uniform":
            base = {"y": rng.uniform(0, 3, rows), "prior_shape": number() + 1}
            return variants(base, {"prior_minimum": small()}, {"prior_minimum": 3 + small()})
        case "von_mises":
            k = number()
            base = {"angles": rng.vonmises(small(), k, rows), "concentration": k}
            return variants(base, {"prior_direction": small(), "prior_concentration": number()})
        case "kalman":
            A = 0.6 * np.eye(2) + rng.uniform(-0.15, 0.15, (2, 2))
            H, Q, R, start = rng.normal(size=(3, 2)), cov(2), cov(3), number(2)
            states = rng.multivariate_normal(np.zeros(2), Q, rows)
            states[0] += start
            for t in range(1, rows):
                states[t] += A @ states[t - 1]
            y = states @ H.T + rng.multivariate_normal(np.zeros(3), R, rows)
            gaps = y.copy()
            gaps[2::7] = np.nan
            base = {"transition_matrix": A, "process_cov": Q, "observation_matrix": H}
            base |= {"noise_cov": R, "initial_mean": start, "initial_cov": cov(2)}
            return variants(base, {"y": y}, {"y": gaps})
        case "hierarchical_normal":
            tau, noise_sd = number(), number(rows)
            base = {"y": rng.normal(number(), np.hypot(tau, noise_sd)), "noise_sd": noise_sd}
            base |= {"prior_mean": number(), "prior_sd": number()}
            return variants(base, {"tau": tau}, {"tau_scale": number()})
        case "gp_unknown_scales":
            X = rng.uniform(0, 4, (rows, 2))
            base = {"X": X, "y": np.sin(X[:, 0]) + rng.normal(0.5, 0.8, rows), "kernel": "matern52"}
            base |= {"length_scale_median": number(), "length_scale_log_sd": small()}
            base |= {"amplitude_scale": small(), "noise_scale": small(), "prior_mean": small()}
            return variants(base)
        case "kalman_unknown_scales":
            y = rng.normal(0, 0.4, rows).cumsum() + rng.normal(2, 1, rows)
            y[2::7] = np.nan
            base = {"y": y, "level_scale": small(), "noise_scale": small()}
            base |= {"initial_mean": number(), "initial_sd": number()}
            season = {"season_scale": small() / 2, "period": 3}
            return variants(base, {}, {"slope_scale": small() / 10}, season)
    raise ValueError(f"the topic {name!r} needs easy inputs")
