"""Whether the model fits the data, which is a different question from whether the twins agree.

A check fails when the gap is both beyond chance and large enough to matter: with a million rows,
every model is wrong beyond chance.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

#: The chance that one check fails on data that do come from the model, and its normal score.
FALSE_ALARM = 0.002
LIMIT = float(-ndtri(FALSE_ALARM / 2))
FEWEST_ROWS = 8


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    low: float
    high: float
    #: What a failure means, and what to try.
    advice: str

    @property
    def passed(self) -> bool:
        return bool(self.low <= self.value <= self.high)


@dataclass
class Adequacy:
    method: str
    checks: list[Check] = field(default_factory=list)
    #: Measures of predictive skill, which pass no judgement.
    scores: dict[str, float] = field(default_factory=dict)
    #: For the rows that were held out: their predictions, and their normal scores.
    predicted: np.ndarray | None = field(default=None, repr=False)
    z: np.ndarray | None = field(default=None, repr=False)

    @property
    def verdict(self) -> str:
        if not self.checks:
            return "not checked"
        return "no misfit found" if all(check.passed for check in self.checks) else "misfit"

    @property
    def advice(self) -> list[str]:
        return list(dict.fromkeys(check.advice for check in self.checks if not check.passed))


def coverage(z: np.ndarray, shape: str = "intervals") -> list[Check]:
    """`z` are the normal scores of rows under predictions that were made without them."""
    from scipy.stats import binom

    if (n := len(z)) < FEWEST_ROWS:
        return []
    checks = []
    for prob, slack in ((0.5, 0.05), (0.8, 0.04), (0.95, 0.02)):
        low, high = np.array(binom.interval(1 - FALSE_ALARM, n, prob)) / n
        checks.append(
            Check(
                f"share inside {prob:.0%} {shape}",
                float(np.mean(np.abs(z) <= ndtri(0.5 + prob / 2))),
                min(low, prob - slack),
                max(high, prob + slack),
                f"The {shape} do not hold the share of rows that they should.",
            )
        )
    far = Check(
        "largest surprise, in normal scores",
        float(np.abs(z).max()),
        0.0,
        float(-ndtri(FALSE_ALARM / 2 / n)),
        "Some rows are too far out for Gaussian noise. Look for slips, or take logarithms.",
    )
    return [*checks, far]


def unrelated(name: str, a: np.ndarray, b: np.ndarray, advice: str, tries: int = 1) -> list[Check]:
    """A correlation that should be zero, one of `tries`. Its error allows for uneven spread."""
    if len(a) < FEWEST_ROWS or min(a.std(), b.std()) < 1e-9:
        return []
    products = (a - a.mean()) * (b - b.mean()) / (a.std() * b.std())
    error = np.sqrt(max(np.mean(products**2), 1) / len(a))
    reach = float(np.clip(-ndtri(FALSE_ALARM / 2 / tries) * error, 0.1, 1))
    return [Check(name, float(products.mean()), -reach, reach, advice)]


def worst(checks: list[Check]) -> list[Check]:
    """Of several correlations, the one nearest to failing."""
    return sorted(checks, key=lambda check: -abs(check.value) / check.high)[:1]


def of_predictions(method: str, y: np.ndarray, mean: np.ndarray, z: np.ndarray) -> Adequacy:
    """From the readings, their held-out predictions and their normal scores."""
    uneven = "The noise grows or shrinks with the prediction. Taking logarithms often evens it."
    size = unrelated("correlation of error size with prediction", abs(z), mean / y.std(), uneven)
    error = float(np.sqrt(np.mean((y - mean) ** 2)))
    scores = {"root mean squared error": error, "R²": 1 - error**2 / float(y.var())}
    return Adequacy(method, coverage(z) + size, scores, mean, z)
