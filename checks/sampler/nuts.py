"""One run of NUTS, by nutpie or by PyMC. The claim never reaches this file."""

import logging
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, Literal

import nutpie
import pymc as pm
import xarray as xr
from pymc.backends.arviz import (
    coords_and_dims_for_inferencedata,
    dict_to_dataset,
    find_observations,
    patch_nutpie_idata,
)
from pytensor.compile import get_mode
from pytensor.gradient import DisconnectedInputError

from .compiling import Program, model_cache
from .guards import CannotSample, has_own_operations, with_guards
from .labels import numbered, put_labels
from .reduction import Reduction

#: Tuning from a very steep start now and then shrinks one chain's steps below this, as a share of
#: the posterior's width. Each of its draws then takes the deepest tree, and goes nowhere.
_FROZEN_STEP = 1e-30
_ATTEMPTS = 5
#: Seconds between looks at a running sampler.
_GLANCE = 0.2


class _Spoilt(Exception):
    """A chain froze, or too many transitions diverged."""


@dataclass(frozen=True)
class Settings:
    draws: int = 1_000
    tune: int = 600
    chains: int = 4
    target_accept: float = 0.8
    adaptation: Literal["diag", "low_rank"] = "diag"
    max_depth: int = 10


class Sampler:
    """Compiles a model once, and samples it as often as asked.

    A run is whole or it raises: KeyboardInterrupt on Ctrl-C, TimeoutError at the deadline,
    CannotSample for a model that NUTS cannot run on.
    """

    def __init__(
        self, model: pm.Model, keep: list[str], name: str, cores: int | None, deadline: float | None
    ) -> None:
        self.model, self.name, self.cores, self.deadline = model, name, cores, deadline
        self.keep = list(dict.fromkeys([*(rv.name for rv in model.free_RVs), *keep]))
        self._numbered = numbered(model)
        self.seconds = {"compile": 0.0, "sample": 0.0}

    def run(self, settings: Settings, seed: int) -> xr.DataTree:
        for attempt in range(_ATTEMPTS):
            if (trace := self.attempt(settings, seed + attempt * 2**31)) is not None:
                return trace
        raise CannotSample(
            f"tuning shrank a chain's steps to nothing in {_ATTEMPTS} runs in a row. Give the "
            "model's variables an initval nearer to their posterior."
        )

    def attempt(self, settings: Settings, seed: int, most: float = inf) -> xr.DataTree | None:
        """None as soon as a chain freezes, or more than `most` transitions have diverged."""
        try:
            trace = self._run(settings, seed, most)
        except _Spoilt:
            return None
        if self.reduction.suits(trace):
            return trace
        self.reduction.undo()
        del self.compiled
        return self.attempt(settings, seed, most)

    def _run(self, settings: Settings, seed: int, most: float) -> xr.DataTree:
        self._time_left()
        run = self._nutpie if self.name == "nutpie" else self._pymc
        start, compiling = time.perf_counter(), self.seconds["compile"]
        try:
            trace = run(self.compiled, settings, seed, most)
        except (RuntimeError, pm.exceptions.SamplingError) as error:
            if "All initialization points failed" not in str(error) and "Initial" not in str(error):
                raise
            raise ValueError(
                "model has no finite density near its starting point, so NUTS cannot start. "
                "Give its variables an initval that the data allow; model.debug() shows which."
            ) from None
        except DisconnectedInputError:
            raise ValueError(
                "model has a parameter that its density does not depend on, so its posterior is "
                "improper. Give it a proper prior, or use it in the likelihood."
            ) from None
        finally:
            compiling = self.seconds["compile"] - compiling
            self.seconds["sample"] += time.perf_counter() - start - compiling
        put_labels(trace, self.model)
        return trace

    def _time_left(self) -> float | None:
        if self.deadline is None:
            return None
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    @cached_property
    def reduction(self) -> Reduction:
        return Reduction(self._numbered)

    @cached_property
    def compiled(self) -> Any:
        """PyMC compiles for itself, but crashes on models that a `Program` refuses."""
        model = self.reduction.model  # reading the rows counts as sampling
        start = time.perf_counter()
        program = Program(model, self.keep)
        compiled = program.for_nutpie() if self.name == "nutpie" else program
        self.seconds["compile"] += time.perf_counter() - start
        return compiled

    @property
    def reduced(self) -> dict[str, list[int]]:
        """Each reduced likelihood's rows, before and after."""
        rows = self.reduction.rows if "compiled" in vars(self) else {}
        return {name: list(counts) for name, counts in rows.items()}

    def _nutpie(self, compiled: Any, settings: Settings, seed: int, most: float) -> xr.DataTree:
        start = time.perf_counter()
        self._time_left()
        spoilt = threading.Event()

        def watch(chains: list[Any]) -> None:
            tuned = (chain for chain in chains if chain.finished_draws > settings.tune)
            diverged = sum(chain.divergences for chain in chains)  # those of tuning are left out
            if diverged > most or any(chain.step_size < _FROZEN_STEP for chain in tuned):
                spoilt.set()

        # A blocking call would swallow Ctrl-C and return a trace padded with NaN.
        running = nutpie.sample(
            compiled,
            draws=settings.draws,
            tune=settings.tune,
            chains=settings.chains,
            cores=self.cores,
            seed=seed,
            target_accept=settings.target_accept,
            adaptation=settings.adaptation,
            maxdepth=settings.max_depth,
            save_warmup=False,
            progress_bar=False,
            progress_callback=watch,
            blocking=False,
        )
        trace = None
        try:
            while trace is None and not spoilt.is_set():
                patience = min(self._time_left() or _GLANCE, _GLANCE)
                with suppress(TimeoutError):
                    trace = running.wait(timeout=patience)
        except KeyboardInterrupt, TimeoutError:
            running.cancel()
            raise
        if trace is None:
            running.cancel()
            raise _Spoilt
        # A short run may end between two looks, and its fate must not depend on that.
        stats = trace["sample_stats"]
        if stats["diverging"].sum() > most or (stats["step_size"] < _FROZEN_STEP).any():
            raise _Spoilt
        # Its strings and Nones cannot be written to netCDF.
        del trace["sample_stats"]["divergence_message"]
        patch_nutpie_idata(trace, self._numbered, sampling_time=time.perf_counter() - start)
        return trace

    def _pymc(self, program: Program, settings: Settings, seed: int, most: float) -> xr.DataTree:
        taken, diverged, length, cores = 0, 0, settings.tune + settings.draws, self.cores or 1

        def count(trace: Any, draw: Any) -> None:
            nonlocal taken, diverged
            # PyMC swallows Ctrl-C: it goes on with the next chain, or returns what it has.
            if cores == 1 and draw.draw_idx != taken % length:
                raise InterruptedError
            taken += 1
            if not draw.tuning:
                diverged += int(draw.stats[0]["diverging"])
                if diverged > most or draw.stats[0]["step_size"] < _FROZEN_STEP:
                    raise _Spoilt
            self._time_left()

        try:
            # This code is not held to the interpreter, so it is reused only where a key is enough.
            with _quiet(), model_cache(reuse=not has_own_operations(self.model)):
                trace = pm.sample(
                    settings.draws,
                    tune=settings.tune,
                    chains=settings.chains,
                    cores=cores,
                    # Python's own default would run the user's script again in each process.
                    mp_ctx="fork" if sys.platform == "linux" else None,
                    random_seed=seed,
                    model=program.model,
                    compile_kwargs={"mode": with_guards(get_mode(None))},
                    var_names=self.keep,
                    nuts_sampler="pymc",
                    init=f"jitter+adapt_{'diag' if settings.adaptation == 'diag' else 'full'}",
                    nuts={
                        "target_accept": settings.target_accept,
                        "max_treedepth": settings.max_depth,
                    },
                    callback=count,
                    progressbar=False,
                    compute_convergence_checks=False,
                )
        except InterruptedError:
            pass
        except ValueError as error:
            if "Not enough samples" not in str(error):
                raise
        if taken < settings.chains * length:
            raise KeyboardInterrupt
        if self.reduced:
            coords, dims = coords_and_dims_for_inferencedata(self._numbered)
            rows = find_observations(self._numbered)
            trace["observed_data"] = dict_to_dataset(rows, coords=coords, dims=dims, sample_dims=[])
        return trace


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "QuadPotentialFullAdapt is an experimental")
            warnings.filterwarnings("ignore", "Numba will use object mode")
            yield
    finally:
        logger.setLevel(level)
