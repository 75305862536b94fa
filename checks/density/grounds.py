"""What can be wrong with a model's own density, so that no claim may be blamed for missing it."""

from collections.abc import Iterable, Iterator

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.distributions.distribution import support_point
from pytensor.graph.traversal import applys_between
from pytensor.tensor.elemwise import DimShuffle

from ..claims import Point
from ..sampler.guards import is_random
from .chart import plain
from .joint import Joint
from .rounding import HARMLESS

_RANDOM = (
    "the model's own density is random, as with pm.Minibatch or pm.Simulator, so it has no one "
    "posterior. Give it all the data"
)


def why_no_density(joint: Joint, names: Iterable[str]) -> str | None:
    """Why the law of these variables is not the density that the model's terms add up to."""
    values = [joint.log_density(joint.origin) for _ in range(3)]
    graphs = [*joint.terms.values(), *map(joint.graph, names)]
    if is_random(graphs) or len(np.unique(values)) > 1:
        return _RANDOM
    for name in joint.ordered(joint.sources(names) - joint.discrete):
        for value in _point_masses(joint, name):
            return (
                f"the model gives {name} a point mass at {value:g}, which neither a density nor "
                "NUTS can describe"
            )
    return None


def _point_masses(joint: Joint, name: str) -> Iterator[float]:
    """Values that the variable's prior singles out with ==, as censoring and hurdles do."""
    for node in applys_between([], [joint.terms[name]]):
        if not isinstance(getattr(node.op, "scalar_op", None), ps.EQ):
            continue
        for one, other in (node.inputs, node.inputs[::-1]):
            while one.owner and isinstance(one.owner.op, DimShuffle):
                one = one.owner.inputs[0]
            if one is joint.symbols[name]:
                here, (values,) = joint.origin[name], joint.compile([other])(joint.origin)
                for value in np.unique(values[np.isfinite(values)])[:20]:
                    prior = joint.pointwise(joint.origin | {name: np.full_like(here, value)})[name]
                    yield from [float(value)] if np.isfinite(prior).any() else []


def nowhere_finite(joint: Joint) -> str:
    terms = joint.pointwise(joint.origin)
    if joint.last_failure and all(np.isnan(term).all() for term in terms.values()):
        return f"the model's own density cannot be computed ({joint.last_failure})"
    broken = [name for name, term in terms.items() if not np.isfinite(term).all()]
    text = f"the model's own density is not finite at any point tried; see {', '.join(broken)}"
    negative = [name for name, counts in _counts(joint) if name in broken and counts.min() < 0]
    return f"{text}. {_wrapped(negative[0])}" if negative else text


def wrapped_counts(joint: Joint, point: Point) -> str | None:
    """Whether the claim, at `point`, expects counts that the model cannot have been given."""
    for name, counts in _counts(joint):
        if 1e6 < np.abs(counts).max() <= 2**31:
            typical = joint.in_symbols([support_point(joint.model[name])])
            if (joint.compile([plain(typical[0])])(point)[0] >= 2**31).any():
                return f"the claim expects counts beyond the model's. {_wrapped(name)}"
    return None


def _counts(joint: Joint) -> Iterator[tuple[str, np.ndarray]]:
    for rv in joint.model.observed_RVs:
        if rv.dtype.startswith("int"):
            value = plain(joint.model.rvs_to_values[rv])
            plainly = isinstance(value, pt.TensorConstant)
            counts = value.data if plainly else joint.compile([value])(joint.origin)[0]
            yield from [(rv.name, counts)] if counts.size else []


def _wrapped(name: str) -> str:
    return f"PyMC wraps observed integers above 2³¹ round to others, so pass {name} as floats"


def lost_to_rounding(joint: Joint, points: list[Point]) -> bool:
    """Whether rounding changes how the density varies among these points of the posterior."""
    plain_values, spreads = np.array([joint.log_density(point) for point in points]), []
    for replica in (1, 2, 3):
        with joint.shaken(replica):
            spreads.append(np.std([joint.log_density(point) for point in points] - plain_values))
    return not np.median(spreads) < HARMLESS
