"""A change point. The peer finds the one best position, and gives it no probability."""

import numpy as np
import ruptures

from twinbayes.analytic import change_point

from . import Case, alone


def changes(draw):
    n = draw.size(100, 20_000)
    after = np.arange(n) >= n // 3
    y, counts = draw.rng.normal(4.0 * after), draw.rng.poisson(1 + 3 * after)
    prior = {"prior_shape": 1.0, "prior_scale": 1.0, "prior_mean": 0.0, "prior_count": 0.01}
    yield f"{n:,}"
    yield Case(
        "`change_point`, in a mean",
        "ruptures' plug-in",
        lambda: change_point.posterior(y=y, **prior)["change"].mean,
        lambda: ruptures.KernelCPD("linear").fit_predict(y, n_bkps=1)[0],
        0.1,
    )

    def of_counts():
        return change_point.posterior(counts=counts, prior_shape=1.0, prior_rate=0.1)

    calls = {"in counts": of_counts, "intervals": lambda: of_counts()["rate_after"].interval()}
    yield from alone("change_point", calls)


FAMILIES = [changes]
