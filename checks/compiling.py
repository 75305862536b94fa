"""Compile a model for nutpie, and keep the machine code on disk.

PyTensor caches a model's functions, but nutpie wraps them in C callbacks that it compiles afresh
each time, which is most of the wait for a small model. These callbacks do the same job and are
cached under PyTensor's own key for the graph. Data in `pm.Data` is passed by address, so the same
model on new data needs no new code.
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
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src

from .density.joint import interpreted

_FLOATS = types.CPointer(types.double)
_LOGP_SIGNATURE = types.int64(types.uint64, _FLOATS, _FLOATS, _FLOATS, types.voidptr)
_EXPAND_SIGNATURE = types.int64(types.uint64, types.uint64, _FLOATS, _FLOATS, types.voidptr)

# nutpie reads a positive code as a divergence, and a negative one as a failure.
_LOGP = """
def callback(size, position, gradient, logp, addresses):
    table = carray(addresses, {slots}, np.int64)
    try:
        value, slope = function(carray(position, size), {data})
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
    try:
        (values,) = function(carray(position, size), {data})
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
            mode="NUMBA",
            compute_grad=True,
            join_expanded=True,
            pymc_initial_point_fn=start_one_chain,
            var_names=keep,
        )
    shared = dict.fromkeys([*logp.get_shared(), *expand.get_shared()])
    data = {variable: np.array(variable.get_value(), order="C") for variable in shared}
    table, reads = [0], {}
    for variable, array in data.items():
        shape = "".join(f"table[{len(table) + 1 + axis}], " for axis in range(array.ndim))
        reads[variable] = f"carray(pointer(table[{len(table)}]), ({shape}), np.{array.dtype})"
        table += [array.ctypes.data, *array.shape]

    def callback(function: Any, template: str, signature: Any) -> Any:
        arguments = ", ".join(reads[variable] for variable in function.get_shared())
        return _compile(function, template.format(slots=len(table), data=arguments), signature)

    dims, coords = compile_pymc._prepare_dims_and_coords(model, shapes, transformed)
    return compile_pymc.CompiledPyMCModel(
        dims=dims,
        compiled_logp_func=callback(logp, _LOGP, _LOGP_SIGNATURE),
        compiled_expand_func=callback(expand, _EXPAND, _EXPAND_SIGNATURE),
        initial_point_func=initial,
        shared_data=data,  # keeps alive the arrays that the table points to
        shared_var_keys={},
        user_data=np.array(table, np.int64),
        n_expanded=expanded,
        shape_info=shapes,
        logp_func=logp,
        expand_func=expand,
        reparameterized_names=transformed,
        _n_dim=size,
        _shapes={name: tuple(shape) for name, _, shape in zip(*shapes, strict=True)},
        _coords=coords,
    )


def _compile(function: Any, source: str, signature: Any) -> Any:
    jitted = function.vm.jit_fn
    graph_key = CACHED_SRC_FUNCTIONS.get(jitted.py_func)  # None if some operation is uncacheable
    key = graph_key and sha256(f"{graph_key}{source}".encode()).hexdigest()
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
