"""Every statistic of one run against one claim."""

from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr
from scipy.special import ndtri, stdtrit

from twinbayes.analytic.distributions import Array, Distribution

from ..claims import Claim, Entry
from ..laws import require_fit
from . import shapes, statistics, traces
from .batches import Batches, Mixing
from .conditional_scores import of_conditional, own_draws
from .precision import Derived
from .scores import of_law
from .series import Doubt, Finding, Series, Violation, rank_scores
from .statistics import SD_SHARE, Discrepancy, Tests


class Comparison:
    """What one run says about a claim. Runs with one `layout` give a statistic the same index."""

    def __init__(self, trace: xr.DataTree, claim: Claim) -> None:
        self.groups: list[tuple[str, Tests]] = []
        self.violations: list[tuple[str, str]] = []
        self.doubts: list[str] = []
        self.mixing, self.df = Mixing(), 63
        self.layout: list[list[str]] = []
        #: The independent scores of each variable so far, and their names.
        scored: dict[str, tuple[Array, list[str]]] = {}
        entries = [*claim.factors.values(), *([claim.stack] if claim.stack else [])]
        trace = traces.completed(trace, claim)
        parents = {parent for entry in entries for parent in entry.parents}
        for entry in entries:
            if (last := self._examine(entry, trace, claim)) is None:
                continue
            for parent in (each for each in entry.parents if each not in entry.variables):
                if parent not in scored:
                    ranks = rank_scores(traces.values(trace, parent))
                    scored[parent] = ranks, traces.entry_names(trace, parent)
                self._add(entry.name, shapes.independence(last, *scored[parent]))
            if entry.name in parents and not claim.circular:
                scored[entry.name] = last.z, last.names
        self.t = np.concatenate([[], *(g.error / g.standard_error for _, g in self.groups)])

    def _examine(self, entry: Entry, trace: xr.DataTree, claim: Claim) -> Series | None:
        """Test an entry's plain law and its conditional one. Returns the last series."""
        members = entry.members or (entry.name,)
        draws = {name: traces.values(trace, name) for name in (*members, *entry.parents)}
        owners = {label: k for k, m in enumerate(members) for label in traces.entry_names(trace, m)}
        names = [label for member in members for label in traces.entry_names(trace, member)]
        law, last = claim.marginals.get(entry.name) if entry.parents else entry.law({}), None
        first = entry.law({parent: draws[parent][0, 0] for parent in entry.parents})
        if obstacle := _obstacle(entry.name, first, own_draws(entry, draws)):
            return self._take(entry.name, iter([obstacle]), {})
        if first.is_discrete:
            draws[entry.name] = _spread_out(entry.name, draws[entry.name])
        if law is not None:
            x = Derived.of({name: draws[name] for name in members}, lambda d: own_draws(entry, d))
            require_fit(entry.name, law, x.values.shape[2:])
            repeats = entry.members and _repeats_marginals(law, members, claim)
            findings = of_law(law, x, entry.name, names)
            last = self._take(entry.name, findings, owners if repeats else {})
        if entry.parents:
            last = self._take(entry.name, of_conditional(entry, draws, names), {})
        return last

    def _take(
        self, variable: str, findings: Iterator[Finding], owners: dict[str, int]
    ) -> Series | None:
        """Entries in `owners` were tested with their own variable, but not against the others."""
        last = None
        for finding in findings:
            if isinstance(finding, Violation):
                self.violations.append((variable, finding.text))
            elif isinstance(finding, Doubt):
                self.doubts.append(finding.text)
            else:
                self._test(variable, last := finding, owners)
        return last

    def _test(self, variable: str, series: Series, owners: dict[str, int]) -> None:
        batches = Batches(series.z)
        self.df = batches.df
        self.layout.append(series.names)
        if series.names[0] in owners:
            owned = np.array([owners[name] for name in series.names])
            self._add(variable, statistics.correlations(series, batches, owned))
        else:
            self.mixing &= (batches if series.ranks is None else Batches(series.ranks)).mixing()
            self._add(variable, statistics.means_and_sds(series, batches))
            self._add(variable, [shapes.shares(series, batches)])
            self._add(variable, statistics.correlations(series, batches))
        if series.independent:
            self._add(variable, shapes.joint_shape(series, batches))

    def _add(self, variable: str, groups: Iterable[Tests]) -> None:
        self.groups += [(variable, group) for group in groups]

    def threshold(self, alpha: float, tests: int | None = None) -> float:
        """The |t| that right draws pass anywhere among the tests with chance `alpha` at most."""
        return float(-stdtrit(self.df, alpha / 2 / max(tests or len(self.t), 1)))

    def unexcused(self, threshold: float) -> Array:
        """`t`, less what rounding may explain of those that are over the threshold."""
        parts = []
        for _, group in self.groups:
            size = np.abs(group.error)
            if (flagged := size > threshold * group.standard_error).any():
                size = np.where(flagged, (size - group.excuse()).clip(0), size)
            parts.append(np.copysign(size, group.error) / group.standard_error)
        return np.concatenate([[], *parts])

    def resolution(self, alpha: float, in_scores: bool = True) -> float:
        """The smallest tolerance at which each promised error is flagged 99 times in 100.

        Stretching a heavy-tailed entry stretches its normal score by less.
        """
        c = self.threshold(alpha)
        reach = c + ndtri(0.993) * np.sqrt(1 + c**2 / (2 * self.df))
        sizes = [0.0]
        for _, group in self.groups:
            size = reach * (group.standard_error / (1 if in_scores else group.gain)).max()
            if group.kind != "shape":
                sizes.append(np.expm1(min(size, 50)) / SD_SHARE if group.kind == "sd" else size)
        return float(np.max(sizes))

    def worst(self, size: Array, threshold: float) -> list[Discrepancy]:
        """The five largest. A wrong mean or sd shifts the shares too, so it is put before them."""
        shape = np.concatenate(
            [[], *(np.full(len(g.error), g.kind == "shape") for _, g in self.groups)]
        )
        key = np.where((size > threshold) & (shape == 0), 1e30 * size, size)
        top = np.argpartition(-key, 5)[:5] if len(key) > 5 else np.arange(len(key))
        return [self._discrepancy(i) for i in sorted(top, key=lambda i: -key[i])]

    def _discrepancy(self, index: int) -> Discrepancy:
        for variable, group in self.groups:
            if index < len(group.error):
                error, se = float(group.error[index]), float(group.standard_error[index])
                return Discrepancy(variable, group.kind, group.label(index), error, se)
            index -= len(group.error)
        raise IndexError(index)


def _obstacle(name: str, law: Distribution, x: Array) -> Finding | None:
    if not law.is_normalised:
        return Doubt(f"the law of {name} is known only up to a constant, which draws cannot test")
    if law.is_discrete and (x != np.rint(x)).any():
        return Violation(f"the draws of {name} are not whole numbers, as its claimed law needs")
    if not law.is_discrete and x.dtype.kind != "f":
        return Violation(
            f"the draws of {name} are whole numbers, and its claimed law is continuous"
        )
    return None


def _spread_out(name: str, x: Array) -> Array:
    """Whole numbers with uniform noise added, so that right ones have exactly normal scores."""
    return x + np.random.default_rng(list(name.encode())).uniform(-0.5, 0.5, x.shape)


def _repeats_marginals(joint: Distribution, members: tuple[str, ...], claim: Claim) -> bool:
    """Whether a joint Gaussian says of each variable alone just what its marginal does."""
    start = 0
    for name in members:
        law = claim.marginals.get(name)
        if law is None or not law.is_gaussian:
            return False
        own, sd = slice(start, start := start + law.size), np.ravel(law.sd)
        same_mean = np.abs(joint.mean[own] - np.ravel(law.mean)) <= 1e-6 * sd
        same_cov = np.abs(joint.cov[own, own] - law.cov) <= 1e-6 * np.outer(sd, sd)
        if not (same_mean.all() and same_cov.all()):
            return False
    return True
