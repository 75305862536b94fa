"""A kernel's parameters as a list, and derivatives with respect to their logarithms.

All three walks below visit the parameters in the same order. Kernels of the user's own classes
have none, as their derivatives are unknown.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from ..inputs.arrays import Array
from ..kernels import (
    RBF,
    Constant,
    Kernel,
    Linear,
    Matern12,
    Matern32,
    Matern52,
    Periodic,
    Product,
    RationalQuadratic,
    Sum,
)
from .search import Parameter

#: −2 ∂ log correlation / ∂ r².
DECAY: dict[type, Callable[[Any, Array], Array | float]] = {
    RBF: lambda _, r2: 1.0,
    Matern12: lambda _, r2: 1 / np.sqrt(r2 + 1e-300),
    Matern32: lambda _, r2: 3 / (1 + np.sqrt(3 * r2)),
    Matern52: lambda _, r2: 5 / (3 + 5 * r2 / (1 + np.sqrt(5 * r2))),
    RationalQuadratic: lambda kernel, r2: 1 / (1 + r2 / (2 * kernel.alpha)),
}
FIELDS = dict.fromkeys(DECAY, ("sd", "length_scale")) | {
    RationalQuadratic: ("sd", "length_scale", "alpha"),
    Periodic: ("sd", "length_scale", "period"),
    Linear: ("sd",),
    Constant: ("sd",),
}


def parameters_of(
    kernel: Any, X: Array, size: float, parts: Iterator[int] | None = None
) -> list[Parameter]:
    """Ranges for a function of about this `size` at X. The parts of a compound are numbered."""
    if isinstance(kernel, Sum | Product):
        parts, sizes = parts or count(), (size, size)
        if isinstance(kernel, Product):
            right = np.sqrt(kernel.right.diag(X).mean()) or 1.0
            sizes = (size / right, right)
        return parameters_of(kernel.left, X, sizes[0], parts) + parameters_of(
            kernel.right, X, sizes[1], parts
        )
    prefix, found = f"{next(parts)}." if parts else "", []
    for name in FIELDS.get(type(kernel), ()):
        values = np.ravel(getattr(kernel, name))
        for i, value in enumerate(values):
            label = prefix + name + (f"[{i}]" if len(values) > 1 else "")
            if name == "sd":
                unit = size / (np.sqrt(replace(kernel, sd=1.0).diag(X).mean()) or 1.0)
                found.append(Parameter(label, value, unit / 10, 3 * unit))
            elif name == "alpha" or (name == "length_scale" and isinstance(kernel, Periodic)):
                found.append(Parameter(label, value, 0.3, 3.0, (1e-5, 1e5)))
            else:
                spans = np.ptp(X, axis=0)
                span = float(spans[i] if len(values) > 1 else np.linalg.norm(spans)) or value
                spacing = span / (3 * len(X) ** (1 / X.shape[1]))
                found.append(Parameter(label, value, max(spacing, span / 300), span, (1e-5, 1e5)))
    return found


def rebuild(kernel: Any, values: Iterator[float]) -> Kernel:
    if isinstance(kernel, Sum | Product):
        return type(kernel)(rebuild(kernel.left, values), rebuild(kernel.right, values))
    changes = {}
    for name in FIELDS.get(type(kernel), ()):
        old = getattr(kernel, name)
        changes[name] = [next(values) for _ in old] if np.ndim(old) else next(values)
    return replace(kernel, **changes) if changes else kernel


def slopes(kernel: Any, a: Array, b: Array, weights: Array) -> list[float]:
    """Σ weights · ∂k(a, b) / ∂ log θ, for each parameter θ."""
    if isinstance(kernel, Sum):
        return slopes(kernel.left, a, b, weights) + slopes(kernel.right, a, b, weights)
    if isinstance(kernel, Product):
        left = slopes(kernel.left, a, b, weights * kernel.right.between(a, b))
        return left + slopes(kernel.right, a, b, weights * kernel.left.between(a, b))
    if type(kernel) not in FIELDS:
        return []
    if type(kernel) in (Linear, Constant):
        return [2 * float(np.sum(weights * kernel.between(a, b)))]
    # Below, each term is ∂ log k / ∂ log θ, with one entry for each input dimension.
    scales = np.reshape(kernel.length_scale, (-1, 1, 1))
    if isinstance(kernel, Periodic):
        angle = (a - b) * (np.pi / np.reshape(kernel.period, (-1, 1, 1)))
        squares = (np.sin(angle) / scales) ** 2
        weighted = weights * kernel.sd**2 * np.exp(-2 * squares.sum(axis=0))
        terms = [4 * squares, 2 * angle * np.sin(2 * angle) / scales**2]
    else:
        squares = ((a - b) / scales) ** 2
        r2 = squares.sum(axis=0)
        weighted = weights * kernel.sd**2 * kernel.correlation(r2)
        terms = [squares * DECAY[type(kernel)](kernel, r2)]
        if isinstance(kernel, RationalQuadratic):
            u = r2[None] / (2 * kernel.alpha)
            terms.append(kernel.alpha * (u / (1 + u) - np.log1p(u)))
    found = [2 * float(weighted.sum())]
    for name, term in zip(FIELDS[type(kernel)][1:], terms, strict=True):
        # Not `@`: NumPy's BLAS threads would then spin against those of SciPy's Cholesky.
        each = np.einsum("ki,i->k", term.reshape(len(term), -1), weighted.ravel())
        found += list(each) if np.size(getattr(kernel, name)) > 1 else [each.sum()]
    return found
