"""Lift a model's numbers out of its graph, so that its machine code serves any data.

PyMC writes observations and prior parameters into the graph as constants, and PyTensor would
compile them in. They stay constants while the graph is simplified, which folds all that can be
folded. Then they are marked, so that fusion leaves them be, and at the end they become inputs.
"""

from typing import Any

import numpy as np
from pytensor import config
from pytensor.compile.mode import Mode
from pytensor.graph.basic import clone
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import MergeOptimizer, graph_rewriter
from pytensor.link.numba.linker import NumbaLinker
from pytensor.tensor.rewriting.elemwise import FusionOptimizer
from pytensor.tensor.variable import TensorConstant

from .guards import with_guards

#: Numbers that come from formulas rather than from data. Compiled in, they simplify the code.
_PLAIN = (0, 0.5, 1, 2, np.inf)
_BEFORE_FUSION = 48.9
#: Numba limits a function's arguments. Constants beyond these are compiled in.
_MOST = 500


class _Datum(TensorConstant):
    unique_value = None


@graph_rewriter
def _mark_and_fuse(graph: FunctionGraph) -> None:
    MergeOptimizer().rewrite(graph)
    for value in [each for each in graph.clients if _is_data(each)]:
        graph.replace(value, _Datum(value.type, value.data))
    # A fused loop would be interpreted one entry at a time.
    graph.unfused = clone(graph.inputs, graph.outputs)
    # Told of no compiler, PyTensor would keep a fused loop within NumPy's 32 operands.
    with config.change_flags(cxx="numba"):
        FusionOptimizer().rewrite(graph)


def _is_data(value: Any) -> bool:
    """Single integers are sizes and indices, which the code may depend on."""
    if type(value) is not TensorConstant or (value.ndim == 0 and value.data.dtype.kind != "f"):
        return False
    return value.unique_value is None or abs(value.unique_value) not in _PLAIN


class _NoLinker(NumbaLinker):
    """Asks for the rewrites that Numba needs, and generates nothing."""

    def fgraph_convert(self, *_: Any, **__: Any) -> None: ...

    def jit_compile(self, _: Any) -> None: ...


#: Gives functions that cannot be called, for `graph_and_data`.
MODE = (
    with_guards(Mode(_NoLinker(), "fast_run"))
    .excluding("composite_elemwise_fusion")
    .register((_mark_and_fuse, _BEFORE_FUSION))
)


def graph_and_data(function: Any, fused: bool = True) -> tuple[FunctionGraph, list[np.ndarray]]:
    """The function's graph, and the values of all its inputs but the first."""
    graph = function.maker.fgraph if fused else FunctionGraph(*function.maker.fgraph.unfused)
    values = []
    for shared, given in zip(function.get_shared(), graph.inputs[1:], strict=True):
        if isinstance(value := shared.get_value(), np.ndarray):
            values.append(value)
        else:  # a sparse matrix, say, has no one address
            graph.replace(given, given.type.make_constant(value))
            graph.remove_input(graph.inputs.index(given))
    used = [*(value for node in graph.toposort() for value in node.inputs), *graph.outputs]
    for value in [each for each in dict.fromkeys(used) if isinstance(each, _Datum)][:_MOST]:
        graph.add_input(fresh := value.type())
        graph.replace(value, fresh)
        values.append(value.data)
    return graph, [np.array(value, order="C") for value in values]
