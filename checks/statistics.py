"""Every mean, sd and correlation of the draws, each against its own Monte Carlo error."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr
from scipy.special import ndtri, stdtrit

from twinbayes.analytic.distributions import Array

from . import scores, traces
from .batches import Batches, Mixing, standard_error
from .claims import Claim
from .scores import Series

type Kind = Literal["mean", "sd", "correlation", "shape"]

#: An sd off by this share of the tolerance is as visible as a mean off by all of it.
SD_SHARE = 0.6
QUARTILE = float(ndtri(0.75))


@dataclass(frozen=True)
class Discrepancy:
    """One statistic. `error` is sampled less claimed: in sds for a mean, and in logs for an sd."""

    variable: str
    kind: Kind
    label: str
    error: float
    standard_error: float

    @property
    def t(self) -> float:
        return self.error / self.standard_error

    def __str__(self) -> str:
        side = "above" if self.error > 0 else "below"
        size = {
            "mean": f"{abs(self.error):.3g} sd",
            "sd": f"{100 * abs(np.expm1(self.error)):.3g}%",
        }.get(self.kind, f"{abs(self.error):.3g}")
        return f"{self.label} is {size} {side} the claim ({abs(self.t):.3g} standard errors)"


@dataclass(frozen=True)
class Tests:
    """Statistics of one kind."""

    variable: str
    kind: Kind
    error: Array
    standard_error: Array
    label: Callable[[int], str]


class Evidence:
    """What one run says about a claim. Statistics keep their index from run to run."""

    def __init__(self, trace: xr.DataTree, claim: Claim) -> None:
        self.groups: list[Tests] = []
        self.violations: list[tuple[str, str]] = []
        self.mixing, self.df = Mixing(), 63
        independent: dict[str, Series] = {}
        for name, entry in claim.chain.items():
            if name in claim.marginals:
                x, names = traces.values(trace, name), traces.entry_names(trace, name)
                last = self._take(name, scores.of_law(claim.marginals[name], x, name, names))
            if entry.parents:
                last = self._take(name, scores.of_conditional(entry, trace))
                for parent in entry.parents:
                    if last and parent in independent:
                        self.groups += _independence(name, last, independent[parent])
            if last:
                independent[name] = last
        ratios = [g.error / g.standard_error for g in self.groups]
        self.t = np.concatenate([np.empty(0), *ratios])

    def _take(self, variable: str, findings: Iterator[scores.Finding]) -> Series | None:
        last = None
        for finding in findings:
            if isinstance(finding, scores.Violation):
                self.violations.append((variable, finding.text))
                continue
            last, batches = finding, Batches(finding.z)
            self.df = batches.df
            self.mixing &= (batches if last.ranks is None else Batches(last.ranks)).mixing()
            self.groups += _moments(variable, last, batches)
        return last

    def threshold(self, alpha: float, tests: int | None = None) -> float:
        """The |t| that right draws pass anywhere among the tests with chance `alpha` at most."""
        return float(-stdtrit(self.df, alpha / 2 / max(tests or len(self.t), 1)))

    def resolution(self, alpha: float) -> float:
        """The smallest tolerance at which each promised error is flagged 99 times in 100."""
        c = self.threshold(alpha)
        reach = c + ndtri(0.993) * np.sqrt(1 + c**2 / (2 * self.df))
        sizes = [0.0]
        for group in self.groups:
            size = reach * group.standard_error.max()
            if group.kind != "shape":
                sizes.append(np.expm1(min(size, 50)) / SD_SHARE if group.kind == "sd" else size)
        return float(np.max(sizes))

    def worst(self, size: Array, threshold: float) -> list[Discrepancy]:
        """The five largest. A wrong mean or sd shifts the shares too, so it is put before them."""
        shape = np.concatenate(
            [[], *(np.full(len(g.error), g.kind == "shape") for g in self.groups)]
        )
        key = np.where((size > threshold) & (shape == 0), 1e30 * size, size)
        top = np.argpartition(-key, 5)[:5] if len(key) > 5 else np.arange(len(key))
        return [self._discrepancy(i) for i in sorted(top, key=lambda i: -key[i])]

    def _discrepancy(self, index: int) -> Discrepancy:
        for group in self.groups:
            if index < len(group.error):
                error, se = float(group.error[index]), float(group.standard_error[index])
                return Discrepancy(group.variable, group.kind, group.label(index), error, se)
            index -= len(group.error)
        raise IndexError(index)


def _moments(variable: str, series: Series, batches: Batches) -> Iterator[Tests]:
    names = series.names
    blur = np.broadcast_to(series.blur, len(names)) + 1e-9

    def tests(kind: Kind, error: Array, se: Array, words: str) -> Tests:
        return Tests(variable, kind, error, se + blur, lambda i: words.format(names[i]))

    yield tests("mean", batches.mean, batches.mean_error, "the sampled mean of {}")
    log_sd = np.log(batches.sd.clip(1e-300))
    yield tests("sd", log_sd, batches.log_sd_error, "the sampled sd of {}")
    # Two shares catch a wrong shape whose mean and sd are right.
    for inside, words in [
        (lambda z: z < 0, "the share of draws of {} below the claimed median"),
        (lambda z: np.abs(z) < QUARTILE, "the share of draws of {} between the claimed quartiles"),
    ]:
        shares = np.array([inside(part).mean(axis=0) for part in batches.parts])
        # When no draw or every draw is inside, the batches agree but the share is not certain.
        least = 0.1 / np.sqrt(len(shares) * batches.length)
        yield tests("shape", shares.mean(axis=0) - 0.5, standard_error(shares).clip(least), words)
    if series.corr is not None and len(names) > 1:
        i, j = np.triu_indices(len(names), 1)
        error, se = batches.products(series.corr)
        yield Tests(
            variable,
            "correlation",
            error[i, j],
            se[i, j] + blur[i] + blur[j] + scores.FLAT,
            lambda k: f"the sampled correlation of {names[i[k]]} and {names[j[k]]}",
        )


def _independence(variable: str, child: Series, parent: Series) -> Iterator[Tests]:
    """A right conditional leaves scores whose level and spread ignore the parents."""
    names, k = child.names, len(child.names)
    error, se = Batches(np.concatenate([child.z, np.abs(child.z), parent.z], axis=-1)).products()
    width, others = len(parent.names), parent.names
    views: list[tuple[Kind, slice, str]] = [
        ("correlation", slice(k), ""),
        ("shape", slice(k, 2 * k), "the size of "),
    ]
    for kind, rows, words in views:

        def label(i: int, words: str = words) -> str:
            return (
                f"the sampled correlation of {words}{names[i // width]}, with {others[i % width]},"
            )

        block = (rows, slice(2 * k, None))
        yield Tests(variable, kind, error[block].ravel(), se[block].ravel() + 1e-9, label)
