"""Both checks on a PyMC model: its density against the claim's, then its NUTS draws."""

import secrets
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from numbers import Integral, Real
from typing import Any, Literal

import pymc as pm
import xarray as xr

from .density.check import DensityJudge
from .density.marginals import with_draws
from .draws.traces import completed, require_sizes
from .draws.verdict import DrawsCheck, require_tolerance
from .result import Result
from .sampler.experiment import Experiment
from .sampler.guards import CannotSample
from .sampler.nuts import Sampler
from .threads import one_blas_thread


def verify(
    model: pm.Model,
    claim: Any,
    seed: int | None = None,
    tolerance: float = 0.05,
    timeout: float | None = None,
    *,
    log_evidence: float | None = None,
    sampler: Literal["nutpie", "pymc"] = "nutpie",
    draws: int | None = None,
    tune: int | None = None,
    chains: int | None = None,
    cores: int | None = None,
    target_accept: float | None = None,
    adaptation: Literal["diag", "low_rank"] | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Whether `claim` is the posterior of `model`, and whether NUTS finds it.

    Sampler settings left at None are chosen, and raised when a run needs it; `draws` and `tune`
    count for each chain. Ctrl-C raises KeyboardInterrupt. After `timeout` seconds the draws are
    "inconclusive". `progress` is called with a line of text at each stage.
    """
    start = time.monotonic()
    chosen = {"draws": draws, "tune": tune, "chains": chains}
    _require_options(tolerance, timeout, sampler, target_accept, adaptation)
    _require_counts(seed=seed, cores=cores, **chosen)
    options = chosen | {"target_accept": target_accept, "adaptation": adaptation}
    seed = secrets.randbits(32) if seed is None else int(seed)
    say = progress or (lambda _: None)

    say("comparing densities")
    judge = DensityJudge(model)
    parsed = judge.read(claim)
    require_sizes(parsed)
    density = judge.claim(parsed, log_evidence)
    result = Result(
        parsed, density=density, seed=seed, seconds={"density": time.monotonic() - start}
    )
    if density.no_density:
        return result
    if reason := judge.why_not_sample(parsed):
        return replace(result, density=replace(density, findings=[*density.findings, reason]))
    deadline = None if timeout is None else start + timeout
    nuts = Sampler(model, result.claim.variables, sampler, cores, deadline)
    fixed = {key: value for key, value in options.items() if value is not None}
    experiment = Experiment(nuts, result.claim, tolerance, seed, fixed, say)
    try:
        with one_blas_thread():
            run, check = experiment.decide()
        trace: xr.DataTree | None = run.trace
    except CannotSample as reason:
        check, trace = (
            DrawsCheck("inconclusive", tolerance, problems=[str(reason).rstrip(".")]),
            None,
        )
    except TimeoutError:
        last = experiment.last
        trace = last.trace if last else None
        check = last.check if last else DrawsCheck("inconclusive", tolerance)
        stopped = f"sampling stopped at the timeout of {timeout:g} s"
        check = replace(check, verdict="inconclusive", problems=[stopped, *check.problems])
    if check.verdict != "agree":  # then these draws have not vouched for the marginals
        density = with_draws(density, claim, parsed)
    if check.verdict == "disagree" and density.verdict == "inconclusive" and trace is not None:
        density = judge.in_view_of(density, trace)
    seconds = result.seconds | nuts.seconds
    return replace(
        result,
        draws=check,
        density=density,
        trace=None if trace is None else completed(trace, parsed),
        sampling={
            "sampler": sampler,
            "runs": [asdict(each) for each in experiment.history],
            "reduced": nuts.reduced,
        },
        seconds=seconds | {"compare": time.monotonic() - start - sum(seconds.values())},
    )


def assert_agrees(model: pm.Model, claim: Any, seed: int = 0, **options: Any) -> Result:
    """`verify` for test suites: seeded, and an AssertionError explains anything but "agree"."""
    __tracebackhide__ = True
    result = verify(model, claim, seed, **options)
    if result.verdict != "agree":
        raise AssertionError(str(result))
    return result


def _require_options(
    tolerance: float, timeout: Any, sampler: str, target_accept: Any, adaptation: str | None
) -> None:
    require_tolerance(tolerance)
    if timeout is not None and not (isinstance(timeout, Real) and 0 <= float(timeout) < 1e9):
        raise ValueError(f"timeout must be a number of seconds, but is {timeout!r}")
    if sampler not in ("nutpie", "pymc"):
        raise ValueError(f"sampler must be 'nutpie' or 'pymc', but is {sampler!r}")
    if target_accept is not None and not 0 < target_accept < 1:
        raise ValueError(f"target_accept must lie between 0 and 1, but is {target_accept!r}")
    if adaptation not in (None, "diag", "low_rank"):
        raise ValueError(f"adaptation must be 'diag' or 'low_rank', but is {adaptation!r}")


def _require_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        least = 0 if name == "seed" else 1
        if count is not None and not (isinstance(count, Integral) and count >= least):
            raise ValueError(f"{name} must be a whole number from {least} up, but is {count!r}")
