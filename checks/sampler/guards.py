"""What would crash compiled code, or mislead NUTS, is refused or made to raise."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pytensor.compile import Mode, SharedVariable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import graph_rewriter
from pytensor.graph.traversal import ancestors
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape, Shape_i
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    unflatten_index_variables,
)

#: Its place among PyTensor's rewrites: after simplification, before fusion.
_POSITION = 48.8
_in_range = CheckAndRaise(IndexError, "an index that depends on the parameters is out of range")


class CannotSample(ValueError):
    """The model is valid PyMC, and may have a density to check, but NUTS cannot run on it."""


def is_random(graphs: list[Any]) -> bool:
    """The shape of a random variable is not random."""
    shapes = [v for v in ancestors(graphs) if v.owner and isinstance(v.owner.op, Shape | Shape_i)]
    return any(isinstance(v.type, RandomType) for v in ancestors(graphs, blockers=shapes))


def require_no_randomness(outputs: list[Any]) -> None:
    if is_random(outputs):
        raise CannotSample(
            "model draws random numbers in its density or its deterministics, as pm.Minibatch "
            "does, so it has no one posterior for NUTS to sample. Give it all the data."
        )


def has_own_operations(model: pm.Model) -> bool:
    """Whether the model has an operation whose code can change while the libraries' does not."""
    values = ancestors([*model.basic_RVs, *model.potentials, *model.deterministics])
    return any(_is_own(value.owner.op) for value in values if value.owner)


def _is_own(op: Any) -> bool:
    if type(op).__module__.partition(".")[0] not in ("pytensor", "pymc"):
        return True
    parts = [getattr(op, name) for name in ("scalar_op", "core_op") if hasattr(op, name)]
    if hasattr(op, "fgraph"):
        parts += [node.op for node in op.fgraph.apply_nodes]
    return any(map(_is_own, parts))


@graph_rewriter
def _guard_indices(graph: FunctionGraph) -> None:
    """Compiled code does not check arrays of indices, and a wild one ends the process.

    Those that come from data are the same at every point, and are checked once by the interpreter.
    Those that move with the parameters are checked here, at every step.
    """
    moving = {value for value in graph.inputs if not isinstance(value, SharedVariable)}
    for node in graph.toposort():
        if moving.isdisjoint(node.inputs):
            continue
        if not isinstance(node.op, Shape | Shape_i):
            moving.update(node.outputs)
        if not isinstance(node.op, AdvancedSubtensor | AdvancedIncSubtensor):
            continue
        first, axis = len(node.inputs) - node.op.n_index_vars, 0
        for slot in unflatten_index_variables(range(first, len(node.inputs)), node.op.idx_list):
            if isinstance(slot, slice):
                axis += 1
                continue
            index = node.inputs[slot]
            mask = index.dtype == "bool"
            if index in moving and not mask:
                length = node.inputs[0].shape[axis]
                inside = pt.all((index >= -length) & (index < length))
                graph.change_node_input(node, slot, _in_range(index, inside))
            axis += index.ndim if mask else 1


def with_guards(mode: Mode) -> Mode:
    return mode.register((_guard_indices, _POSITION))
