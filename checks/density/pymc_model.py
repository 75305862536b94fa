"""Hold a claim up against a PyMC model's variables, before any work is done."""

import pymc as pm

from ..claims import Claim
from ..laws import require_fit


def variable_names(model: pm.Model) -> list[str]:
    if not isinstance(model, pm.Model):
        raise ValueError(f"model must be a pm.Model, but is a {type(model).__name__}")
    if not model.free_RVs:
        raise ValueError("model has no unobserved variable, so it has no posterior")
    return [variable.name for variable in [*model.free_RVs, *model.deterministics]]


def require_shapes(model: pm.Model, claim: Claim, shapes: dict[str, tuple[int, ...]]) -> None:
    for name, law in claim.marginals.items():
        dims = model.named_vars_to_dims.get(name) or [None]
        require_fit(name, law, shapes[name], model.coords.get(dims[0]))


def keeps_its_constants(model: pm.Model) -> bool:
    """A potential or a flat prior need not be normalised, unless it is tagged as being so."""
    flat = [
        rv for rv in model.free_RVs if getattr(rv.owner.op, "name", "") in ("flat", "half_flat")
    ]
    return all(getattr(each.tag, "normalised", False) for each in [*model.potentials, *flat])
