"""The parts of a model that would keep a check from holding it to its evidence."""

import pymc as pm


def unmarked(model):
    flat = [rv for rv in model.free_RVs if isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)]
    parts = [*flat, *model.potentials]
    return [part.name for part in parts if not getattr(part.tag, "normalised", False)]
