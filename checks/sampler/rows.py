"""A term of the log density, read from its graph as one function of each row's data.

In `pm.Normal("y", a[group] + X @ w, sd, observed=y)`, row i of the term needs only `group[i]`,
`X[i]` and `y[i]`. Those are its columns. The term is a quadratic in `X[i]` and `y[i]`, and it
depends on `group[i]` in some other way, which makes `group` a key. Both facts come from the
operations in the graph, so they hold at every value of the parameters.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import special
from pytensor.tensor.basic import Alloc, Join, MakeVector, ScalarFromTensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.linalg.solvers.core import SolveBase
from pytensor.tensor.math import All, Dot, Sum
from pytensor.tensor.shape import Shape, Shape_i, SpecifyShape
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor, unflatten_index_variables
from pytensor.tensor.variable import TensorConstant

_ENTRYWISE = Elemwise | special.XLogY | special.XLog1PY | special.LogAddExp
_MULTIPLICATIVE = ps.Mul | ps.TrueDiv | ps.Sqrt | ps.Sqr | ps.Reciprocal | ps.Abs | ps.Sign

type Axes = list[int | None]


class NotByRow(Exception):
    """Some row needs another row, or a parameter of its own, or an operation is not known here."""


class Part(NamedTuple):
    """A value in the graph, and the axis of it along which the rows lie."""

    value: Any
    axis: int


class Graph:
    """Tells a graph's data from what moves with the `parameters`, and evaluates either."""

    def __init__(self, parameters: Iterable[Any], evaluate: Callable[[list[Any]], list]) -> None:
        self._parameters, self.evaluate = set(parameters), evaluate
        self.moves = cache(self._moves)

    def _moves(self, value: Any) -> bool:
        if value.owner is None:
            return value in self._parameters
        is_shape = isinstance(value.owner.op, Shape | Shape_i)
        return not is_shape and any(map(self.moves, value.owner.inputs))

    def factored(self, value: Any) -> tuple[Any, Any]:
        """Two factors of `value`, the second of which is data. They hold if that is positive."""
        one, op = pt.constant(1.0, dtype="float64"), _scalar_op(value)
        if not self.moves(value):
            return one, value
        if isinstance(op, _MULTIPLICATIVE):
            factors = zip(*map(self.factored, value.owner.inputs), strict=True)
            first, second = (value.owner.op(*each) for each in factors)
            return first, second
        if isinstance(op, ps.Pow) and not self.moves(power := value.owner.inputs[1]):
            first, second = self.factored(value.owner.inputs[0])
            return first**power, second**power
        return value, one

    def gathered(self, value: Any) -> Any:
        """b · x₁ · x₂ as b · (x₁ x₂), which is linear in one column."""
        factors = self._factors(value)
        data = [each for each in factors if not self.moves(each)]
        if not self.moves(value) or sum(not all(each.broadcastable) for each in data) < 2:
            return value
        product = pt.mul(*(each.astype(value.dtype) for each in data))
        return pt.mul(product, *filter(self.moves, factors))

    def _factors(self, value: Any) -> list[Any]:
        op = _scalar_op(value) if self.moves(value) else None
        if isinstance(op, ps.Mul):
            return [factor for each in value.owner.inputs for factor in self._factors(each)]
        if isinstance(op, ps.TrueDiv) and not self.moves(divisor := value.owner.inputs[1]):
            return [*self._factors(value.owner.inputs[0]), 1 / divisor.astype(value.dtype)]
        return [value]


class _Step(NamedTuple):
    parts: list[Part]
    #: From the parts on other rows, and the number of those rows.
    rebuild: Callable[[list[Any], int], Any]
    #: The degree in the columns, from the degrees of the first parts. The others must be keys.
    degree: Callable[[list[float]], float] = lambda _: 0
    n_polynomial: int = 0


class Rowwise:
    """`term`, which has `count` rows along `axis`. Raises NotByRow if they cannot be told apart."""

    def __init__(self, graph: Graph, term: Any, axis: int, count: int) -> None:
        self._graph, self._count, self._root = graph, count, Part(term, axis)
        self._steps: dict[Part, _Step | None] = {}
        self._visit(self._root)
        leaves = [part for part, step in self._steps.items() if step is None]
        values = graph.evaluate([part.value for part in leaves])
        if any(x.shape[part.axis] != count for part, x in zip(leaves, values, strict=True)):
            raise NotByRow
        #: The data, with the rows along the first axis.
        self.columns = {
            part: np.moveaxis(x, part.axis, 0) for part, x in zip(leaves, values, strict=True)
        }
        #: In the other columns, the term is a polynomial of this degree, which is two at most.
        self.keys, self.degree = self._keys()

    def on(self, columns: dict[Part, np.ndarray]) -> Any:
        """The same term on other rows, which lie along its first axis."""
        built = {part: pt.constant(np.moveaxis(x, 0, part.axis)) for part, x in columns.items()}
        count = len(next(iter(columns.values())))
        for part, step in self._steps.items():
            if step:
                built[part] = step.rebuild([built[each] for each in step.parts], count)
        return pt.moveaxis(built[self._root], self._root.axis, 0)

    def _visit(self, part: Part) -> None:
        if part not in self._steps:
            step = self._step(*part) if self._graph.moves(part.value) else None
            for each in step.parts if step else []:
                self._visit(each)
            self._steps[part] = step

    def _keys(self) -> tuple[list[Part], float]:
        keys = {part for part, x in self.columns.items() if not np.isfinite(x).all()}
        for part, step in reversed(self._steps.items()):
            if step:
                keys.update(step.parts[0 if part in keys else step.n_polynomial :])
        degrees: dict[Part, float] = {}
        for part, step in self._steps.items():
            own = step.degree([degrees[each] for each in step.parts]) if step else 1
            degrees[part] = 0 if part in keys else own
        if (degree := degrees[self._root]) > 2:
            return list(self.columns), 0
        return [part for part in self.columns if part in keys], degree

    def _step(self, value: Any, axis: int) -> _Step:
        if (node := self._graph.gathered(value).owner) is None or len(node.outputs) > 1:
            raise NotByRow
        if isinstance(node.op, CheckAndRaise):
            return self._check(node, axis)
        if isinstance(node.op, AdvancedSubtensor):
            return self._lookup(node, axis)
        if isinstance(node.op, SpecifyShape):
            return _Step([Part(node.inputs[0], axis)], lambda parts, _: parts[0], max, 1)
        axes = enumerate(_input_axes(node, axis))
        parts = {k: Part(node.inputs[k], at) for k, at in axes if at is not None}
        polynomial, degree = _polynomial(node)
        order = sorted(parts, key=lambda k: k not in polynomial)

        def rebuild(new: list[Any], count: int) -> Any:
            swaps = dict(zip(order, new, strict=True))
            if isinstance(node.op, Alloc):
                swaps[1 + axis] = count
            return node.op(*(swaps.get(k, x) for k, x in enumerate(node.inputs)))

        n = len(parts.keys() & polynomial)
        return _Step([parts[k] for k in order], rebuild, lambda d: degree(d[:n] or [0]), n)

    def _check(self, node: Any, axis: int) -> _Step:
        """PyMC's checks of parameters ask whether something holds in every row."""
        tests = [test for each in node.inputs[1:] for test in _conjuncts(each)]
        arrays = [test for test in tests if not all(getattr(test, "broadcastable", []))]
        shapes = self._graph.evaluate([test.shape for test in arrays])
        parts = [
            Part(test, list(shape).index(self._count))
            for test, shape in zip(arrays, shapes, strict=True)
            if self._count in shape
        ]
        others = [test for test in tests if all(test is not part.value for part in parts)]

        def rebuild(new: list[Any], _: int) -> Any:
            return node.op(new[0], pt.all([pt.all(test) for test in [*new[1:], *others]]))

        return _Step([Part(node.inputs[0], axis), *parts], rebuild, max, 1)

    def _lookup(self, node: Any, axis: int) -> _Step:
        """`a[group]`, or `p[arange(rows), y]`, in which `p` has rows too."""
        table, *variables = node.inputs
        index = list(unflatten_index_variables(variables, node.op.idx_list))
        at = [k for k, each in enumerate(index) if not isinstance(each, slice)]
        depth = max(index[k].ndim for k in at)
        masked = any(index[k].dtype == "bool" for k in at)
        if masked or at[-1] - at[0] >= len(at) or not 0 <= axis - at[0] < depth:
            raise NotByRow
        aligned = _aligned([index[k] for k in at], axis - at[0] - depth)
        parts = {k: Part(index[k], a) for k, a in zip(at, aligned, strict=True) if a is not None}
        shape, *values = self._graph.evaluate([table.shape, *(index[k] for k in parts)])
        in_turn = np.arange(self._count)
        own = [
            k
            for k, x in zip(parts, values, strict=True)
            if shape[k] == self._count and np.array_equal(x.ravel(), in_turn)
        ][:1]
        if any(self._graph.moves(index[k]) for k in own):
            raise NotByRow
        parts |= {k: Part(table, k) for k in own}

        def rebuild(new: list[Any], count: int) -> Any:
            swaps, source = dict(zip(parts, new, strict=True)), table
            for k in own:
                sizes = [-1 if size > 1 else 1 for size in values[list(parts).index(k)].shape]
                source, swaps[k] = swaps[k], np.arange(count).reshape(sizes)
            return source[tuple(swaps.get(k, each) for k, each in enumerate(index))]

        return _Step(list(parts.values()), rebuild)


def _input_axes(node: Any, axis: int) -> Axes:
    """Where the rows lie in each input. None, or no entry, for one that serves all rows."""
    op, x, ndim = node.op, node.inputs[0], node.outputs[0].ndim
    if isinstance(op, _ENTRYWISE):
        return _aligned(node.inputs, axis - ndim)
    if isinstance(op, Alloc):
        return _aligned([x], axis - ndim)
    if isinstance(op, DimShuffle) and op.new_order[axis] != "x":
        return [op.new_order[axis]]
    if isinstance(op, CAReduce | special.LogSumExp) and op.axis is not None:
        return [[k for k in range(x.ndim) if k not in op.axis][axis]]
    if isinstance(op, special.Softmax | special.LogSoftmax) and axis not in (op.axis or [axis]):
        return [axis]
    if isinstance(op, Join) and op.axis != axis:
        return [axis] * len(node.inputs)
    if isinstance(op, Subtensor):
        index = [*op.idx_list, *[slice(None)] * (x.ndim - len(op.idx_list))]
        kept = [k for k, each in enumerate(index) if isinstance(each, slice)][axis]
        if index[kept] == slice(None):
            return [kept]
    if isinstance(op, Blockwise) and axis < op.batch_ndim(node):
        return [None if each.broadcastable[axis] else axis for each in node.inputs]
    if isinstance(getattr(op, "core_op", op), Dot):
        return [axis] if axis == ndim - 2 else [None, axis]
    raise NotByRow


def _aligned(values: list[Any], from_end: int) -> Axes:
    return [
        None if x.ndim < -from_end or x.broadcastable[from_end] else x.ndim + from_end
        for x in values
    ]


def _polynomial(node: Any) -> tuple[set[int], Callable[[list[float]], float]]:
    """The inputs in which a node is a polynomial, and its degree given theirs."""
    op, every = getattr(node.op, "core_op", node.op), set(range(len(node.inputs)))
    op = op.scalar_op if isinstance(op, Elemwise) else op
    widens = isinstance(op, ps.Cast) and node.outputs[0].dtype == "float64"
    if widens or isinstance(op, ps.Add | ps.Sub | ps.Neg | ps.Identity | DimShuffle | Sum | Join):
        return every, max
    if isinstance(op, ps.Mul | Dot):
        return every, sum
    if isinstance(op, ps.TrueDiv | Alloc | Subtensor):
        return {0}, max
    if isinstance(op, SolveBase):
        return {1}, max
    if isinstance(op, ps.Switch | ps.Second):
        return {1, 2}, max
    if isinstance(op, ps.Sqr) or (isinstance(op, ps.Pow) and _is_two(node.inputs[1])):
        return {0}, lambda degrees: 2 * degrees[0]
    return set(), max


def _is_two(value: Any) -> bool:
    while value.owner and isinstance(value.owner.op, DimShuffle):
        value = value.owner.inputs[0]
    return isinstance(value, TensorConstant) and value.unique_value == 2


def _conjuncts(test: Any) -> list[Any]:
    op = test.owner and test.owner.op
    if isinstance(op, All | MakeVector | ScalarFromTensor):
        return [each for inner in test.owner.inputs for each in _conjuncts(inner)]
    return [test]


def _scalar_op(value: Any) -> Any:
    op = value.owner and value.owner.op
    return op.scalar_op if isinstance(op, Elemwise) else None
