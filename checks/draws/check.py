"""Check the draws of any sampler. No model is needed, and PyMC is not imported."""

import time
from typing import Any

from ..reading import read_claim
from ..result import Result
from ..threads import one_blas_thread
from .traces import as_trace, completed, values
from .verdict import judge, require_tolerance

#: Nothing can be drawn again to confirm a flag, so this is a tenth of the promised rate: batch
#: means are only nearly normal and nearly independent.
ALPHA = 1e-5


def check_draws(draws: Any, claim: Any, tolerance: float = 0.25) -> Result:
    """Test draws against a claimed posterior, or against each of a Gibbs sampler's conditionals.

    `draws` is an ArviZ DataTree, the path of a netCDF file, or a dict of (chain, draw, ...)
    arrays, with warm-up removed. "agree" means that a mean off by `tolerance` sds, a correlation
    off by `tolerance` or an sd off by 0.6 · `tolerance` would be seen 99 times in 100.
    """
    start = time.perf_counter()
    require_tolerance(tolerance)
    trace = as_trace(draws, claim)
    names = [str(name) for name in trace["posterior"].data_vars]
    parsed = read_claim(claim, names, "the draws", lambda name: values(trace, name)[0, 0], True)
    trace = completed(trace, parsed)
    with one_blas_thread():
        check, _ = judge(trace, parsed, tolerance, ALPHA)
    return Result(parsed, check, trace=trace, seconds={"compare": time.perf_counter() - start})
