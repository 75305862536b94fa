"""A model's terms as people misread them, each with the words for that slip."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors, graph_inputs

from twinbayes.analytic.distributions import Array

from ..claims import Point
from ..density.chart import plain
from ..density.joint import Joint
from .account import shown

type StandIn = Callable[[Array], Array]

#: What may stand in a number's place.
_MISREAD: dict[str, StandIn] = {
    "leaves {0} out, as if it were 0": np.zeros_like,
    "leaves {0} out, as if it were 1": np.ones_like,
    "has 1 / {0} where {0} belongs": lambda x: 1 / x,
    "has the square root of {0} where {0} belongs": np.sqrt,
    "has the square of {0} where {0} belongs": np.square,
    "has {0} with the wrong sign": np.negative,
}
_MISCOUNTED: dict[str, StandIn] = {
    "is off by one: it has {0} + 1 for {0}": lambda k: k + 1,
    "is off by one: it has {0} − 1 for {0}": lambda k: k - 1,
}
#: A term's constants beyond this many are not tried.
MAX_CONSTANTS = 5


def misread_parents(
    joint: Joint, name: str, own: tuple[str, ...], example: Point
) -> Iterator[tuple[str, Callable[[Point], Array]]]:
    """What may have been put where the variable `name` belongs."""
    value = example[name]
    for words, stand_in in (_MISCOUNTED if name in joint.discrete else _misread(value)).items():
        yield words.format(name), lambda point, f=stand_in: f(point[name])  # type: ignore[misc]
    if name in joint.discrete:
        if value.ndim:
            yield f"has the 0s and 1s of {name} swapped", lambda point: 1 - point[name]
            return
        ends = [0, *(x.size for x in joint.data.values())]
        for end in dict.fromkeys(ends):
            words = f"takes in all the data, wherever {name} falls"
            yield words, lambda _, end=end: np.asarray(end)  # type: ignore[misc]
            words = f"has {name} and {end} − {name} swapped"
            yield words, lambda point, end=end: end - point[name]  # type: ignore[misc]
        return
    for other in set(joint.symbols) - joint.discrete - {name, *own}:
        if example[other].shape in (value.shape, ()):
            words = f"has {other} where {name} belongs"
            yield words, lambda point, other=other: point[other] + 0 * value  # type: ignore[misc]
    for other, x in (_constraints(joint, value) | joint.data).items():
        fits = x.shape == value.shape
        for words, found in {other: x}.items() if fits else _means(other, x, value):
            yield f"has {words} where {name} belongs", lambda _, x=found: 1.0 * x  # type: ignore[misc]


def _constraints(joint: Joint, like: Array) -> Point:
    """Data that only a potential holds, such as the signs or the limits of latent values."""
    leaves = graph_inputs([joint.terms[potential.name] for potential in joint.model.potentials])
    arrays = (_value(leaf) for leaf in leaves if isinstance(leaf, pt.TensorConstant))
    fitting = [x for x in arrays if x.shape == like.shape and x.ndim]
    fitting += [(x + 1) / 2 for x in fitting if np.isin(x, (-1, 1)).all()]
    return {f"the data {shown(1.0 * x)}": x for x in fitting}


def _means(name: str, x: Array, like: Array) -> list[tuple[str, Array]]:
    means: list[Any] = [x.mean(), *(x.mean(axis=k) for k in range(x.ndim))] if x.size else []
    return [(f"the mean of {name}", mean) for mean in means if np.shape(mean) == like.shape][:1]


def _misread(value: Array) -> dict[str, StandIn]:
    if value.ndim == 2 and len(value) == value.shape[1] and np.allclose(value, value.T):
        return {
            "leaves {0} out, as if it were the identity": lambda x: np.eye(len(x)),
            "has the inverse of {0} where {0} belongs": np.linalg.pinv,
        }
    return _MISREAD


def misread_constants(joint: Joint, term: str) -> Iterator[tuple[str, Callable[[Point], float]]]:
    """The term's sum, with one of the numbers that the model gave it misread."""
    variable, total = joint.model[term], joint.terms[term].sum()
    given = variable.owner.inputs if term not in map(str, joint.model.potentials) else [variable]
    within = set(ancestors([total]))
    leaves = [
        leaf
        for leaf in ancestors(given, joint.model.basic_RVs)
        if leaf in within
        and isinstance(leaf, pt.TensorVariable)
        and leaf.owner is None
        and leaf.dtype.startswith(("f", "i"))
    ]
    values = {leaf: _value(leaf) for leaf in leaves}
    worthwhile = [leaf for leaf, x in values.items() if not np.isin(x, (0, 1, 0.5, -0.5, -1)).all()]
    for leaf in worthwhile[:MAX_CONSTANTS]:
        if leaf.dtype.startswith("int") and leaf.ndim:  # an index
            continue
        value, symbol = (
            values[leaf].astype(float),
            pt.tensor(dtype="float64", shape=leaf.type.shape),
        )
        try:
            graph = graph_replace(
                total, {leaf: symbol if leaf.dtype == "float64" else symbol.astype(leaf.dtype)}
            )
        except TypeError, ValueError:
            continue
        read = joint.compile([graph], [symbol])
        for words, stand_in in _misread(value).items():
            wrong = stand_in(value)
            if leaf.dtype.startswith("f") or (wrong == np.rint(wrong)).all():
                yield words.format(leaf.name or shown(value)), _summed(read, wrong)
    if isinstance(variable.owner.op, pt.random.basic.NormalRV):
        (sd,) = joint.in_symbols(variable.owner.op.dist_params(variable.owner)[-1:])
        graph = (joint.terms[term] + pt.log(plain(sd))).sum()
        yield (
            "drops the normal density's factor 1 / sd, which is no constant",
            _summed(joint.compile([graph])),
        )


def _value(leaf: Any) -> Array:
    return np.asarray(leaf.get_value() if hasattr(leaf, "get_value") else leaf.data)


def _summed(read: Callable[..., list[Array]], *extra: Array) -> Callable[[Point], float]:
    return lambda point: float(read(point, *extra)[0])
