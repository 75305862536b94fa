"""Choose how a law is held against a section of the density."""

from twinbayes.analytic.distributions import Distribution

from .pointwise import Masses, Proportional
from .ratio import Ratio
from .slices import Section
from .terms import Terms


def comparison(
    section: Section, law: Distribution, extra: float = 0.0
) -> Ratio | Masses | Proportional:
    """`extra` is an allowance, for rounding in the laws that this one leans on."""
    if isinstance(section.target, Terms):
        extra += sum(one.error for one in section.target.sums)
    if law.is_discrete:
        return Masses(section, law, extra)
    return (Ratio if law.is_normalised else Proportional)(section, law, extra)
