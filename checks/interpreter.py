"""Evaluate a PyTensor graph in NumPy, as it stands or with its rounding done another way.

A few hundred evaluations never repay a compiler's seconds. And a graph that is run node by node
can show its own rounding: move the last digits of every number in it, and see what the result
does (Monte Carlo arithmetic).
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial, reduce
from operator import itemgetter
from typing import Any, Literal

import numpy as np
import pytensor
import pytensor.scalar as ps
from pytensor.compile.mode import optdb
from pytensor.graph.basic import Constant
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.basic import MakeVector
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import All, Sum

from twinbayes.analytic.distributions import Array

# Constants stay unfolded, as the rounding in them is the model's too.
_REWRITES = (
    pytensor.Mode("py", "fast_compile")
    .including("stabilize", "local_check_parameter_to_ninf_switch")
    .including("batched_vector_b_solve_to_matrix_b_solve")  # or Python loops over the rows
    .excluding("constant_folding", "topo_constant_folding")
    .provided_optimizer
)
_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=8, dtype=np.uint64) * 2 + 1

type _Rounding = Literal["none", "own", "sum"]


@contextmanager
def interpreted() -> Iterator[None]:
    """Keep PyTensor from calling a C compiler, which it otherwise does to fold constants."""
    with pytensor.config.change_flags(cxx=""):
        yield


def shake(value: Any, replica: int, terms: Sequence[Any] = ()) -> Any:
    """Each float, moved by a few units in its last place. Short numbers and counts are exact.

    The move is a function of the float, as rounding is. So whatever two evaluations have in common
    moves alike in both, and cancels from their difference. A sum can swallow a small term whole, so
    its move is a function of its `terms`.
    """
    if not (replica and isinstance(value, np.ndarray | np.floating) and value.dtype.kind == "f"):
        return value
    last_half, whole, moves = _last_digits(value.dtype)
    key, exact = np.uint64(0), np.True_
    for term in terms or [value]:
        x = np.asarray(term, value.dtype)
        key = key + (bits := x.view(f"u{x.itemsize}"))
        if exact.any():
            exact = exact & ((bits & last_half == 0) | ((np.rint(x) == x) & (np.abs(x) < whole)))
    moved = value * moves[(key * _MULTIPLIERS[replica]) >> 61] + value
    return np.where(exact | np.isinf(value), value, moved)


@cache
def _last_digits(dtype: np.dtype) -> tuple[int, float, Array]:
    """A mask for the last half of a float's digits, the largest count, and eight relative moves."""
    precision = np.finfo(dtype)
    moves = ((np.arange(8) - 3.5) * precision.eps / 2).astype(dtype)
    return 2 ** (precision.nmant // 2) - 1, 2.0 ** (precision.nmant - 7), moves


class Interpreter:
    """`outputs` as a function of `inputs`. What does not depend on them is computed once."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any], rewrite: bool = True) -> None:
        graph = FunctionGraph(outputs=outputs, clone=True, copy_inputs=False)
        varying, once, each = set(inputs), list[Any](), list[Any]()
        # Operations with a graph inside them compile it in the default mode.
        with interpreted(), pytensor.config.change_flags(mode="FAST_COMPILE"):
            if rewrite:
                optdb.query(_REWRITES).rewrite(graph)
            for node in graph.toposort():
                if varying.isdisjoint(node.inputs):
                    once.append(node)
                else:
                    each.append(node)
                    varying.update(node.outputs)
            #: As they were rewritten.
            self.outputs = graph.outputs
            known = {value for node in each for value in node.inputs} | set(graph.outputs)
            constants = [value for value in known if value not in varying]
            leaves = [v for v in graph.variables if v.owner is None and v not in varying]
            self._once = _Routine(leaves, once, constants)
            self._each = _Routine([*inputs, *constants], each, graph.outputs)
        self._leaves = [v.data if isinstance(v, Constant) else v.get_value() for v in leaves]
        self._constants: dict[int, list[Any]] = {}

    def __call__(self, arguments: list[Array], replica: int = 0) -> list[Array]:
        """Replica 0 is the graph as it stands. The others are shaken, each in its own way."""
        if replica not in self._constants:
            if sum(getattr(leaf, "nbytes", 0) for leaf in self._leaves) > 1e7:
                self._constants = {k: kept for k, kept in self._constants.items() if k == 0}
            leaves = [shake(leaf, replica) for leaf in self._leaves]
            self._constants[replica] = self._once(leaves, replica)
        if replica:
            arguments = [shake(argument, replica) for argument in arguments]
        return list(map(np.asarray, self._each(arguments + self._constants[replica], replica)))

    def largest(self, arguments: list[Array]) -> int:
        """The size of the largest array that a call makes."""
        self(arguments)
        return self._each.largest(arguments + self._constants[0])


class _Routine:
    """Nodes in order, on a list of values. A value's place is reused once nothing needs it."""

    def __init__(self, inputs: list[Any], nodes: list[Any], outputs: list[Any]) -> None:
        calls = [call for node in nodes for call in _calls(node)]
        last = {value: k for k, (_, reads, _, _) in enumerate(calls) for value in reads}
        last |= dict.fromkeys(outputs, len(calls))
        places, free = {value: k for k, value in enumerate(inputs)}, list[int]()
        self._steps, self._size = [], len(inputs)
        for k, (function, reads, result, rounding) in enumerate(calls):
            read = [places[value] for value in reads]
            free += {places[value] for value in reads if last[value] == k}
            places[result] = free.pop() if free else self._size
            self._size = max(self._size, places[result] + 1)
            self._steps.append((function, read, places[result], rounding))
        self._outputs = [places[value] for value in outputs]

    def __call__(self, inputs: list[Any], replica: int) -> list[Any]:
        values = inputs + [None] * (self._size - len(inputs))
        for function, read, place, rounding in self._steps:
            result = function(*(arguments := [values[k] for k in read]))
            if replica and rounding != "none":
                result = shake(result, replica, arguments if rounding == "sum" else ())
            values[place] = result
        return [values[k] for k in self._outputs]

    def largest(self, inputs: list[Any]) -> int:
        values, size = inputs + [None] * (self._size - len(inputs)), 1
        for function, read, place, _ in self._steps:
            values[place] = function(*(values[k] for k in read))
            size = max(size, getattr(values[place], "size", 1))
        return size


def _calls(node: Any) -> list[tuple[Callable[..., Any], list[Any], Any, _Rounding]]:
    """Each is a function, the values it reads, the one it gives, and how that is rounded."""
    scalar_op = node.op.scalar_op if isinstance(node.op, Elemwise) else None
    rounding: _Rounding = "none" if node.op.view_map or isinstance(scalar_op, ps.Switch) else "own"
    if len(node.outputs) == 1 and (function := _numpy_function(node)):
        rounding = "sum" if isinstance(scalar_op, ps.Add | ps.Sub) else rounding
        return [(function, node.inputs, node.outputs[0], rounding)]
    parts = [(itemgetter(k), [node], out, rounding) for k, out in enumerate(node.outputs)]
    return [(_thunk(node), node.inputs, node, "none"), *parts]


def _numpy_function(node: Any) -> Callable[..., Any] | None:
    """For the commonest nodes, on which PyTensor's own wrapper costs five times the work."""
    op = node.op
    if isinstance(op, DimShuffle) and op.is_expand_dims:
        return itemgetter(tuple(None if axis == "x" else slice(None) for axis in op.new_order))
    if isinstance(op, MakeVector):
        return lambda *x: np.array(x, op.dtype)
    if isinstance(op, Sum | All):
        axis, dtype = op.axis, node.outputs[0].dtype
        return partial(
            (np.add if isinstance(op, Sum) else np.logical_and).reduce, axis=axis, dtype=dtype
        )
    if not isinstance(op, Elemwise):
        return None
    op.prepare_node(node, None, None, "py")
    if op.nfunc is None or hasattr(node.tag, "sig"):
        return None
    if len(node.inputs) == op.nfunc_spec[1]:
        return op.nfunc
    return (lambda *x: reduce(op.nfunc, x)) if isinstance(op.scalar_op, ps.Add | ps.Mul) else None


def _thunk(node: Any) -> Callable[..., list[Any]]:
    cells: dict[Any, list[Any]] = {value: [None] for value in [*node.inputs, *node.outputs]}
    thunk = node.op.make_thunk(node, cells, {value: [True] for value in cells}, [], impl="py")

    def compute(*values: Any) -> list[Any]:
        for symbol, value in zip(node.inputs, values, strict=True):
            cells[symbol][0] = np.asarray(value) if isinstance(value, np.generic) else value
        if isinstance(node.op, Blockwise) and (empty := _empty_batch(node, values)):
            return empty
        thunk()
        results = [cells[symbol][0] for symbol in node.outputs]
        for cell in cells.values():
            cell[0] = None
        return results

    return compute


def _empty_batch(node: Any, values: Sequence[Any]) -> list[Array] | None:
    """The outputs for a stack of no matrices, which PyTensor's own loop refuses."""
    depth, op = node.op.batch_ndim(node), node.op
    batch = np.broadcast_shapes(*(np.shape(value)[:depth] for value in values))
    if all(batch):
        return None
    sizes = {
        dim: size
        for dims, value in zip(op.inputs_sig, values, strict=True)
        for dim, size in zip(dims, np.shape(value)[depth:], strict=True)
    }
    shapes = [(*batch, *(sizes.get(dim, 0) for dim in dims)) for dims in op.outputs_sig]
    return [np.empty(shape, out.dtype) for shape, out in zip(shapes, node.outputs, strict=True)]
