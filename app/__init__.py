"""Bayesian models written twice, in PyMC and in closed form, and a verdict on whether they agree.

The names below load on first use, so importing the closed forms never imports PyMC.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import fit as fit
    from .checks.density.check import check_conditionals as check_conditionals
    from .checks.density.check import check_density as check_density
    from .checks.derive.conditionals import full_conditionals as full_conditionals
    from .checks.derive.posterior import exact_posterior as exact_posterior
    from .checks.draws.check import check_draws as check_draws
    from .checks.formulas.check import check_formula as check_formula
    from .checks.invariance.check import check_sampler as check_sampler
    from .checks.laws import up_to_constant as up_to_constant
    from .checks.result import Result as Result
    from .checks.variational.check import check_variational as check_variational
    from .checks.verify import assert_agrees as assert_agrees
    from .checks.verify import verify as verify
    from .reports.comparison import compare as compare
    from .reports.datatree import to_datatree as to_datatree
    from .reports.figures import plot as plot
    from .reports.pages import report as report

_HOMES = {
    "Result": "checks.result",
    "assert_agrees": "checks.verify",
    "check_conditionals": "checks.density.check",
    "exact_posterior": "checks.derive.posterior",
    "full_conditionals": "checks.derive.conditionals",
    "up_to_constant": "checks.laws",
    "check_density": "checks.density.check",
    "check_draws": "checks.draws.check",
    "compare": "reports.comparison",
    "check_formula": "checks.formulas.check",
    "check_sampler": "checks.invariance.check",
    "check_variational": "checks.variational.check",
    "plot": "reports.figures",
    "report": "reports.pages",
    "to_datatree": "reports.datatree",
    "verify": "checks.verify",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in ("analytic", "fit", "models", "topics"):
        return import_module(f".{name}", __name__)
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "analytic", "fit", "models", "topics"]
