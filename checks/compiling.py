"""Compile a model for nutpie, and keep the machine code on disk.

PyTensor caches a model's functions, but nutpie wraps them in C callbacks that it compiles afresh
each time, which is most of the wait for a small model. These callbacks do the same job and are
cached under PyTensor's own key for the graph. Data is passed by address (see `hoisting`), so the
same model on new data needs no new code.
"""

import threading
import warnings
from hashlib import sha256
from typing import Any

import numba
import numpy as np
import pymc as pm
from numba import types
from nutpie import compile_pymc
from pymc.initial_point import make_initial_point_fn
from pytensor import config
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key

from .density.joint import interpreted
from .hoisting import MODE, graph_and_data

_FLOATS = types.CPointer(types.double)
_LOGP_SIGNATURE = types.int64(types.uint64, _FLOATS, _FLOATS, _FLOATS, types.voidptr)
_EXPAND_SIGNATURE = types.int64(types.uint64, types.uint64, _FLOATS, _FLOATS, types.voidptr)

# nutpie reads a positive code as a divergence, and a negative one as a failure.
_LOGP = """
def callback(size, position, gradient, logp, addresses):
    table = carray(addresses, {slots}, np.int64)
    arguments = (carray(position, size), {data})
    try:
        value, slope = function(*arguments)
    except Exception:
        return 1
    logp[0], out = value.item(), carray(gradient, size)
    for i in range(len(out)):
        out[i] = slope[i]
        if not np.isfinite(out[i]):
            return 3
    return 0 if np.isfinite(logp[0]) else 4
"""
_EXPAND = """
def callback(size, expanded_size, position, expanded, addresses):
    table = carray(addresses, {slots}, np.int64)
    arguments = (carray(position, size), {data})
    try:
        (values,) = function(*arguments)
    except Exception:
        return -2
    out = carray(expanded, expanded_size)
    if len(values) != len(out):
        return -1
    for i in range(len(out)):
        out[i] = values[i]
    return 0
"""


def compile_for_nutpie(model: pm.Model, keep: list[str]) -> Any:
    with interpreted():
        start = make_initial_point_fn(model=model, jitter_rvs=set(model.free_RVs))
        lock = threading.Lock()

        def start_one_chain(seed: Any) -> Any:
            with lock:  # it reseeds a generator that the chains share
                return start(seed)

        size, expanded, logp, expand, initial, shapes, transformed = compile_pymc._make_functions(
            model,
            mode=MODE,
            compute_grad=True,
            join_expanded=True,
            pymc_initial_point_fn=start_one_chain,
            var_names=keep,
        )
    table: list[int] = []
    data: list[np.ndarray] = []

    def callback(function: Any, template: str, signature: Any) -> Any:
        graph, arrays = graph_and_data(function)
        reads = []
        for array in arrays:
            shape = "".join(f"table[{len(table) + 1 + axis}], " for axis in range(array.ndim))
            reads.append(f"carray(pointer(table[{len(table)}]), ({shape}), np.{array.dtype})")
            table.extend([array.ctypes.data, *array.shape])
        data.extend(arrays)
        return _compile(graph, template.format(slots=len(table), data=", ".join(reads)), signature)

    logp_callback = callback(logp, _LOGP, _LOGP_SIGNATURE)
    expand_callback = callback(expand, _EXPAND, _EXPAND_SIGNATURE)
    dims, coords = compile_pymc._prepare_dims_and_coords(model, shapes, transformed)
    return compile_pymc.CompiledPyMCModel(
        dims=dims,
        compiled_logp_func=logp_callback,
        compiled_expand_func=expand_callback,
        initial_point_func=initial,
        shared_data=dict(enumerate(data)),  # keeps alive the arrays that the table points to
        shared_var_keys={},
        user_data=np.array([*table, 0], np.int64),
        n_expanded=expanded,
        shape_info=shapes,
        logp_func=logp,
        expand_func=expand,
        reparameterized_names=transformed,
        _n_dim=size,
        _shapes={name: tuple(shape) for name, _, shape in zip(*shapes, strict=True)},
        _coords=coords,
    )


def _compile(graph: Any, source: str, signature: Any) -> Any:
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
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Cannot cache compiled function")
        return numba.cfunc(signature, cache=bool(key))(python)
