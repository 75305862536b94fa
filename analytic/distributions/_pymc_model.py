"""Lay exact draws out as a PyMC model does. The model's own methods do it: PyMC is not imported."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from ..inputs.arrays import Array

#: Interpreting a small graph for some thousands of draws is quicker than compiling it.
_INTERPRETED = {"mode": "FAST_COMPILE", "on_unused_input": "ignore"}


def in_model_shapes(draws: Mapping[str, Array], model: Any) -> dict[str, Array]:
    """(draw, ...) arrays, reshaped where the model has a variable of that name."""
    names = [name for name in draws if name in model.named_vars]
    variables = model.replace_rvs_by_values([model[name] for name in names])
    shapes = [variable.type.shape for variable in variables]
    if any(None in shape for shape in shapes):
        wanted = [variable.shape for variable in variables]
        find = model.compile_fn(wanted, inputs=model.value_vars, **_INTERPRETED)
        shapes = [tuple(shape.tolist()) for shape in find(model.initial_point(random_seed=0))]
    shaped = dict(draws)
    for name, shape in zip(names, shapes, strict=True):
        x = draws[name]
        if prod(shape) != prod(x.shape[1:]):
            raise ValueError(f"model has {name} in the shape {shape}, not {x.shape[1:]}")
        shaped[name] = x.reshape(len(x), *shape)
    return shaped


def other_deterministics(draws: Mapping[str, Array], model: Any) -> dict[str, Array]:
    """Those that `draws` lacks, if it has every free variable to compute them from."""
    missing = [variable for variable in model.deterministics if variable.name not in draws]
    if not missing or not all(rv.name in draws for rv in model.free_RVs):
        return {}
    data = [(rv, rv.type.filter_variable(model.rvs_to_values[rv])) for rv in model.observed_RVs]
    compute = model.compile_fn(
        missing, inputs=model.free_RVs, point_fn=False, givens=data, **_INTERPRETED
    )
    columns = [draws[rv.name].astype(rv.dtype, copy=False) for rv in model.free_RVs]
    values = zip(*(compute(*point) for point in zip(*columns, strict=True)), strict=True)
    return {variable.name: np.array(x) for variable, x in zip(missing, values, strict=True)}
