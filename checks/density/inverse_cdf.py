"""A model may sum a discrete variable out for NUTS, and pick it afterwards with a uniform draw:

    k = pm.Deterministic("k", first + pt.searchsorted(pt.cumsum(p), pm.Uniform("u")))

That is a variable of its own with the probabilities p, and in that form it has a density to check.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph.traversal import ancestors
from pytensor.tensor.extra_ops import CumOp, SearchsortedOp

from ..interpreter import Interpreter, interpreted


def with_picks_as_variables(model: pm.Model) -> pm.Model:
    """The same joint law, in a copy if the model has such a deterministic."""
    names = [each.name for each in model.deterministics if _pick(model, each)]
    if not names:
        return model
    with interpreted():
        copy = model.copy()
    for name in names:
        first, p, u = _pick(copy, copy[name])
        copy.deterministics.remove(copy[name])
        copy.free_RVs.remove(u)
        del copy.values_to_rvs[copy.rvs_to_values.pop(u)], copy.rvs_to_transforms[u]
        del copy.rvs_to_initial_values[u], copy.named_vars[u.name], copy.named_vars[name]
        # Far from its bulk, p underflows and its logarithm does not.
        log_p = p.owner.inputs[0] if _is(p, ps.Exp) else pt.log(p)
        with pm.Model(model=None) as part:
            k = pm.DiscreteUniform(name, first, first + p.size - 1)
            term = log_p[pt.clip(k - first, 0, p.size - 1)] + pt.log(p.size)
        copy.register_rv(k, name, initval=part.rvs_to_initial_values[k])
        pm.Potential(f"{name}_probability", term, model=copy).tag.normalised = True
    return copy


def _is(variable: Any, kind: type) -> bool:
    op = variable.owner and variable.owner.op
    return isinstance(getattr(op, "scalar_op", op), kind)


def _pick(model: pm.Model, variable: Any) -> Any:
    """(first, p, u), or None for any other deterministic."""
    index, first = variable, 0
    while _is(index, ViewOp) or _is(index, ps.Identity):
        index = index.owner.inputs[0]
    if _is(index, ps.Add) and len(index.owner.inputs) == 2:
        offset, index = sorted(index.owner.inputs, key=lambda each: each.owner is not None)
        if not isinstance(offset, pt.TensorConstant) or offset.dtype[0] != "i" or offset.ndim:
            return None
        first = int(offset.data)
    if variable.ndim or not _is(index, SearchsortedOp) or len(index.owner.inputs) != 2:
        return None
    cdf, u = index.owner.inputs
    if not _is(cdf, CumOp) or cdf.owner.op.mode != "add" or u not in model.free_RVs:
        return None
    p, others = cdf.owner.inputs[0], set(model.named_vars.values()) - {variable, u}
    if u.owner.op.name != "uniform" or u in ancestors([p, *others]):
        return None
    ends = u.owner.op.dist_params(u.owner)
    if [getattr(each, "data", None) for each in ends] != [0, 1]:
        return None
    with interpreted():
        start, rng = model.initial_point(random_seed=0), np.random.default_rng(0)
    total = Interpreter(model.value_vars, model.replace_rvs_by_values([p.sum()]))
    values = [start[each.name] for each in model.value_vars]
    points = ([x + rng.uniform(-1, 1, x.shape).astype(x.dtype) for x in values] for _ in range(2))
    # Probabilities that do not add up to one would be cut off, or leave a value over.
    return (first, p, u) if np.allclose([total(x) for x in points], 1, rtol=1e-9) else None
