"""Random PyMC models, each with its right posterior and evidence from 50-digit arithmetic.

A model is one or two independent parts. A part is a family, with some of: several entries in mixed
units, an offset, a hierarchy, a constraint, a deterministic, and a potential for a likelihood.
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp
import numpy as np
import pymc as pm

DIGITS = 50
exact = np.frompyfunc(lambda x: mp.mpf(float(x)), 1, 1)
log, log_gamma = np.frompyfunc(mp.log, 1, 1), np.frompyfunc(mp.loggamma, 1, 1)


def floats(x):
    return np.array(x, dtype=float)[()]


@dataclass(frozen=True)
class Law:
    """`family(**parameters(**parents))`. `typical` holds a value for each parent."""

    family: Callable
    parameters: Callable
    typical: dict

    @classmethod
    def fixed(cls, family, **parameters):
        values = {key: floats(value) for key, value in parameters.items()}
        return cls(family, lambda: values, {})

    def at(self, **parents):
        return self.family(**self.parameters(**parents))

    def as_claim(self):
        if not self.typical:
            return self.at()
        return lambda **given: self.at(**{name: given[name] for name in self.typical})


@dataclass(frozen=True)
class Part:
    """`solve(rows, prior)` gives the laws and the log evidence.

    With fewer `rows` (a slice), or 0 for `prior`, it gives a derivation that drops a term.
    """

    solve: Callable
    gibbs: bool = False


class Style:
    """The random choices of one model."""

    def __init__(self, rng, single):
        self.rng, self.single = rng, single

    def often(self, chance):
        return self.rng.random() < chance

    def stored(self, x):
        """As the model will hold it."""
        return floats(np.asarray(x, np.float32 if self.single else float))

    def unit(self, size=None):
        return self.stored(10 ** self.rng.uniform(-9, 12, size))

    def offset(self, unit):
        """Up to 1e10 units from zero, or 100 in single precision."""
        reach = 10 ** self.rng.uniform(0, 2 if self.single else 10, np.shape(unit))
        return self.stored(unit * reach * self.rng.choice([-1, 0, 0, 1], np.shape(unit)))

    def number(self, low, high, size=None):
        return self.stored(np.exp(self.rng.uniform(np.log(low), np.log(high), size)))

    def rows(self):
        return int(self.number(2, 40))

    def entries(self):
        return (int(self.number(2, 30)),) if self.often(0.4) else ()

    def observe(self, name, law, data):
        if self.often(0.25):
            pm.Potential(name, pm.logp(law, data))
        else:
            pm.modelcontext(None).register_rv(law, name, observed=data)
