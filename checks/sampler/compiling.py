"""Compile a model for nutpie, and keep the machine code on disk.

PyTensor caches a model's functions, but nutpie wraps them in C callbacks that it compiles afresh
each time, which is most of the wait for a small model. These callbacks do the same job and are
cached under PyTensor's own key for the graph. Data is passed by address (see `hoisting`), so the
same model on new data needs no new code.

A key cannot tell that the user has edited an operation of their own. So code from the cache must
first repeat the interpreter's values at one point, and is otherwise compiled again.
"""

import ctypes
import threading
import traceback
import warnings
from contextlib import AbstractContextManager, suppress
from hashlib import sha256
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
from numba import types
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from nutpie import compile_pymc
from pymc.initial_point import make_initial_point_fn
from pytensor import config
from pytensor.gradient import NullTypeGradError
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

from twinbayes.analytic.distributions import Array
from twinbayes.analytic.numerics.code_cache import Cache, sealed_cache

from ..interpreter import Interpreter, interpreted
from .guards import CannotSample, require_no_randomness
from .hoisting import MODE, graph_and_data
from .linking import code_on_demand

#: Starting points tried in search of a finite density.
_STARTS = 100

_FLOATS = types.CPointer(types.double)
_LOGP_SIGNATURE = types.int64(types.uint64, _FLOATS, _FLOATS, _FLOATS, types.voidptr)
_EXPAND_SIGNATURE = types.int64(types.uint64, types.uint64, _FLOATS, _FLOATS, types.voidptr)

# nutpie reads a positive code as a divergence. An exception from an operation that runs in Python
# passes `except` by, and leaves the results empty.
_LOGP = """
def callback(size, position, gradient, logp, addresses):
    table = carray(addresses, {slots}, np.int64)
    arguments = (carray(position, size), {data})
    try:
        value, slope = function(*arguments)
    except Exception:
        return 1
    out = carray(gradient, size)
    if len(slope) != len(out):
        return 2
    logp[0] = value.item()
    for i in range(len(out)):
        out[i] = slope[i]
        if not np.isfinite(out[i]):
            return 3
    return 0 if np.isfinite(logp[0]) else 4
"""
# Any code but 0 makes nutpie panic, so a draw that cannot be expanded is left as NaN.
_EXPAND = """
def callback(size, expanded_size, position, expanded, addresses):
    table = carray(addresses, {slots}, np.int64)
    arguments = (carray(position, size), {data})
    out = carray(expanded, expanded_size)
    for i in range(len(out)):
        out[i] = np.nan
    try:
        (values,) = function(*arguments)
    except Exception:
        return 0
    if len(values) == len(out):
        for i in range(len(out)):
            out[i] = values[i]
    return 0
"""


def model_cache(reuse: bool) -> AbstractContextManager[Cache]:
    """PyTensor's keys leave out its version."""
    return sealed_cache(reuse, salt=f"{pytensor.__version__} {pm.__version__}")


class Program:
    """A model's functions, ready to compile. Raises CannotSample if they could never run."""

    def __init__(self, model: pm.Model, keep: list[str]) -> None:
        self.model, table = model, list[int]()
        self.size, self.expanded, logp, expand, self.start, self.shapes, self.transformed = (
            _functions(self.model, keep)
        )
        require_no_randomness([*logp.maker.fgraph.outputs, *expand.maker.fgraph.outputs])
        self.density = _Callback(logp, _LOGP, _LOGP_SIGNATURE, table)
        self.values = _Callback(expand, _EXPAND, _EXPAND_SIGNATURE, table)
        self.addresses = np.array([*table, 0], np.int64)
        self.position, *self.expected = self._first_finite()

    def for_nutpie(self) -> Any:
        for reuse in (True, False):
            with model_cache(reuse) as cache, code_on_demand():
                self.density.compile()
                self.values.compile()
            if not cache.loads or self._code_is_right():
                break
        with config.change_flags(cxx="", mode="FAST_COMPILE"):  # it evaluates the dims' lengths
            dims, coords = compile_pymc._prepare_dims_and_coords(
                self.model, self.shapes, self.transformed
            )
        return compile_pymc.CompiledPyMCModel(
            dims=dims,
            compiled_logp_func=self.density.code,
            compiled_expand_func=self.values.code,
            initial_point_func=self.start,
            shared_data={"program": self},  # keeps alive the arrays that the table points to
            shared_var_keys={},
            user_data=self.addresses,
            n_expanded=self.expanded,
            shape_info=self.shapes,
            logp_func=None,
            expand_func=None,
            reparameterized_names=self.transformed,
            _n_dim=self.size,
            _shapes={name: tuple(shape) for name, _, shape in zip(*self.shapes, strict=True)},
            _coords=coords,
        )

    def _first_finite(self) -> list[Array]:
        """A position, of finite density if one turns up, and the two functions' outputs there."""
        found, cause = [], ""
        for seed in range(_STARTS):
            try:
                at = self.start(seed)
                found = [at, self.density.interpret(at), self.values.interpret(at)]
            except Exception as error:
                cause = f"{type(error).__name__}: {str(error).partition('\n')[0].strip()}"
                continue
            if np.isfinite(found[1]).all():
                break
        if not found:
            raise CannotSample(f"model cannot be evaluated near its starting point ({cause})")
        return found

    def _code_is_right(self) -> bool:
        at, table = self.position, self.addresses.ctypes.data
        density, values = (np.full_like(each, np.nan) for each in self.expected)
        self.density.code.ctypes(self.size, *_pointers(at, density[1:], density), table)
        self.values.code.ctypes(self.size, len(values), *_pointers(at, values), table)
        return (
            bool(np.isfinite(density).all())
            and self.density.confirms(at, density, self.expected[0])
            and self.values.confirms(at, values, self.expected[1])
        )


def _functions(model: pm.Model, keep: list[str]) -> Any:
    with interpreted():
        start = make_initial_point_fn(model=model, jitter_rvs=set(model.free_RVs))
        lock = threading.Lock()

        def start_one_chain(seed: Any) -> Any:
            with lock:  # it reseeds a generator that the chains share
                return start(seed)

        try:
            return compile_pymc._make_functions(
                model,
                mode=MODE,
                compute_grad=True,
                join_expanded=True,
                pymc_initial_point_fn=start_one_chain,
                var_names=keep,
            )
        except (NotImplementedError, NullTypeGradError) as error:
            steps = (frame.name for frame in traceback.extract_tb(error.__traceback__))
            if "grad" not in steps:
                raise
            raise CannotSample(
                "model has an operation without a gradient, such as a function wrapped by "
                "pytensor.wrap_py, and NUTS needs one. Write it in PyTensor, give its Op a "
                "pullback, or sample the model yourself and pass the draws to check_draws."
            ) from error


class _Callback:
    """One of the model's functions. The addresses and shapes of its data are added to `table`."""

    def __init__(self, function: Any, template: str, signature: Any, table: list[int]) -> None:
        plain, self._plain_data = graph_and_data(function, fused=False)
        self._interpreter = Interpreter(plain.inputs, plain.outputs, rewrite=False)
        self._single = any(getattr(v, "dtype", None) == "float32" for v in plain.variables)
        self.graph, self.data = graph_and_data(function)
        reads = []
        for array in self.data:
            shape = "".join(f"table[{len(table) + 1 + axis}], " for axis in range(array.ndim))
            reads.append(f"carray(pointer(table[{len(table)}]), ({shape}), np.{array.dtype})")
            table.extend([array.ctypes.data, *array.shape])
        self.source = template.format(slots=len(table), data=", ".join(reads))
        self.signature = signature

    def compile(self) -> None:
        self.code = _compile(self.graph, self.source, self.signature)

    def interpret(self, position: Array, replica: int = 0) -> Array:
        """The outputs without machine code, joined into one vector."""
        with np.errstate(all="ignore"):
            outputs = self._interpreter([position, *self._plain_data], replica)
        return np.concatenate([np.ravel(each) for each in outputs], dtype=float)

    def confirms(self, position: Array, found: Array, expected: Array) -> bool:
        """Whether `found` is `expected`, the value at `position`, but for rounding.

        A compiler reorders sums, which moves a result about as much as other rounding does. So the
        allowance follows each entry's own cancellation.
        """
        allowed = np.zeros(len(expected))
        for replica in range(1, 5):
            if np.isclose(found, expected, 1e-4 if self._single else 1e-9, allowed, True).all():
                return True
            # A shaken covariance, say, may have no factor.
            with suppress(ValueError), np.errstate(invalid="ignore"):
                moved = np.abs(self.interpret(position, replica) - expected)
                allowed = np.maximum(allowed, 100 * np.nan_to_num(moved, posinf=0))
        return False


def _pointers(*arrays: Array) -> list[Any]:
    return [array.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for array in arrays]


def _compile(graph: Any, source: str, signature: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Numba will use object mode")
        jitted, graph_key = numba_funcify_and_cache_key(graph)
    # A call would reach a separately optimised copy when the code is fresh, and not when it is
    # cached. The two round differently, so one seed would give two results.
    jitted.targetoptions["forceinline"] = True
    cached = graph_key and config.numba__cache  # some operations cannot be
    key = (
        sha256(f"{graph_key}{config.numba__fastmath}{source}".encode()).hexdigest()
        if cached
        else None
    )
    names = {
        "__name__": __name__,
        "np": np,
        "carray": numba.carray,
        "pointer": compile_pymc.address_as_void_pointer,
        "function": jitted,
    }
    python = compile_numba_function_src(source, "callback", names, cache_key=key)
    callback: Any = CFunc(python, (signature.args, signature.return_type), locals={}, options={})
    if key:
        callback._cache = _Keeper(python)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Cannot cache compiled function")
        callback.compile()
    return callback


class _Keeper(FunctionCache):
    """A C callback drops what it loads, and with it Python objects that its code still uses."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self.loaded = super().load_overload(sig, target_context)
        return self.loaded
