"""The scales of `fit gp`: their priors in standardised units, and how they are integrated out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...analytic import process as gp
from ...analytic.distributions import Elementwise
from ...analytic.process.model import DENSE_ROWS, SHORT_ROWS
from ...analytic.scales import log_normal
from ...analytic.scales.target import Progress
from .. import answer, design
from ..caller import option
from ..keywords import Options

MAX_INDUCING = 2000
#: An average over the scales that is worth fewer independent draws gets a note.
FEWEST_DRAWS = 30


class Scale(NamedTuple):
    """One scale. Its default prior is log-normal, and a `given` value is in the data's units."""

    label: str
    #: Its name in both twins.
    variable: str
    unit: float
    median: float
    log_sd: float
    given: float | None

    def describe(self) -> dict[str, Any]:
        if self.given:
            return answer.prior("fixed", True, value=self.given)
        return answer.prior("log-normal", False, median=self.median * self.unit, log_sd=self.log_sd)


def scales(plan: design.Design, unit: float, options: Options) -> list[Scale]:
    """In the order that `Process` takes them."""
    d, cycle = len(plan.names), (options.cycle_sd, options.cycle_decay, options.cycle_smoothness)
    if options.period and d > 1:
        raise ValueError(
            f"{option('period')} needs a single input column; choose it with {option('columns')}"
        )
    if any(cycle) and not options.period:
        raise ValueError(f"the cycle's scales need {option('period')}")
    lengths = answer.chosen(options.length_scale, plan.names, 0.0, "length_scale")[0]
    found = [
        Scale("noise_sd", "noise_sd", unit, 0.3, 1.5, options.noise_sd),
        Scale("function's sd", "amplitude", unit, 0.7, 1.3, options.prior_sd),
    ]
    # Distances grow with the number of columns, and most columns of a wide table matter little.
    median = 1.0 if d == 1 else 1.5 * d**0.5
    for k, name in enumerate(plan.names):
        label, variable = f"length scale of {name}", f"length_scale_{k + 1}"
        found.append(Scale(label, variable, plan.scale[k], median, 1.3, lengths[k]))
    if options.period:
        found += [
            Scale("cycle's sd", "cycle_sd", unit, 0.8, 1.5, cycle[0]),
            Scale("cycle's decay", "cycle_decay", plan.scale[0], 5.0, 1.0, cycle[1]),
            Scale("cycle's smoothness", "cycle_smoothness", 1.0, 1.0, 0.5, cycle[2]),
        ]
    if options.period and options.prior_mean is None:
        found.append(Scale("slow wander's sd", "wander_sd", unit, 0.1, 1.5, None))
    return found


def priors(scales: list[Scale]) -> gp.Priors:
    return {
        s.variable: s.given / s.unit if s.given else log_normal(s.variable, s.median, s.log_sd)
        for s in scales
    }


def integrated(
    process: gp.Process, priors: gp.Priors, inducing: int | None, notes: list[str], say: Progress
) -> gp.Averaged:
    """Exactly where that is affordable, and otherwise by the sparse approximation."""
    design.require_at_most(inducing or 0, MAX_INDUCING, "inducing points")
    sparse = inducing or (len(process.y) > DENSE_ROWS and not process.filtered)
    starts = _starts(process, priors, say, bool(sparse))
    exact, settled = process, True
    if sparse:
        process, start, settled = _sparse(exact, priors, starts[0], inducing, say)
        starts = [start]
    for start in starts:
        _require_lasting_cycle(process, priors, start)
    fit = gp.average(process, priors, starts, say)
    if sparse and not gp.affordable(process, priors):  # the points were chosen for a mere guess
        process, _, settled = _sparse(exact, priors, fit.medians, inducing, say)
        fit = replace(fit, process=process)
    if fit.scales:
        process.require_room(fit.medians)
    notes += _caveats(fit, settled)
    return fit


def _caveats(fit: gp.Averaged, settled: bool) -> Iterator[str]:
    if fit.process.Z is not None:
        more = (
            "not change the answer" if settled else f"change it: raise or omit {option('inducing')}"
        )
        yield (
            f"This is the sparse GP, an approximation with {len(fit.process.Z):,} inducing points. "
            f"More would {more}."
        )
    if fit.informed_by < len(fit.process.y):
        yield f"The scales come from {fit.informed_by:,} of the rows, and the function from all."
    if fit.scales and fit.components == 1:
        yield "The function is solved once, at the scales' posterior medians, as a solve is slow."
    if fit.scales and (draws := fit.scales.error**-2) < FEWEST_DRAWS:
        yield (
            f"The average over the scales is worth only {draws:.0f} independent draws, so their "
            "own intervals are rough. Fewer columns would help."
        )


def _require_lasting_cycle(process: gp.Process, priors: gp.Priors, start: np.ndarray) -> None:
    """A search of all the rows would take a cycle that it cannot follow for noise.

    A short stretch of them can follow any cycle, and so shows what they want.
    """
    if not process.limits_cycle or not isinstance(priors["cycle_decay"], Elementwise):
        return
    middle, half = len(process.y) // 2, SHORT_ROWS // 2
    stretch = process.on(slice(middle - half, middle + half))
    if process.period and np.ptp(stretch.X) > 10 * process.period:  # or the smooth part follows it
        fleeting = np.r_[start[:4], 3 * process.period, start[5:]]
        process.require_room(gp.modes([stretch], priors, [fleeting, start], 3)[0])


def again(fit: gp.Averaged, rows: slice, say: Progress) -> gp.Averaged:
    """The whole fit, scales and all, on some of the rows."""
    return gp.average(fit.process.on(rows), fit.priors, [fit.medians], say)


def with_defaults(fit: gp.Averaged, scales: list[Scale], say: Progress) -> gp.Averaged:
    """The fit that would have been, had the user fixed nothing."""
    laws = priors([scale._replace(given=None) for scale in scales])
    process = replace(fit.process, trend=True)
    start = np.append(fit.medians, [scale.median for scale in scales[len(fit.priors) :]])
    return gp.average(process, laws, [start, *_starts(process, laws, say)], say)


def _starts(
    process: gp.Process, priors: gp.Priors, say: Progress, sparse: bool = False
) -> list[np.ndarray]:
    if sparse or gp.costly(process):
        say("guessing the scales")
        return gp.pilot(process, priors)
    # A long column can resolve length scales far below the range that the search scans.
    if not process.filtered or len(process.y) < 100:
        return []
    start = np.array([p if np.isscalar(p) else p.quantile(0.5) for p in priors.values()])
    lengths = np.geomspace(5 * np.ptp(process.X) / len(process.y), start[2], 12)
    tries = np.array([np.r_[start[:2], length, start[3:]] for length in lengths])
    if isinstance(priors["noise_sd"], Elementwise):  # neighbours differ by little but noise
        tries[:, 0] = max(np.std(np.diff(process.y)) / 2**0.5, 1e-5)
    if isinstance(priors["amplitude"], Elementwise):
        tries = np.vstack([tries, np.c_[tries[:, [0, 0]], tries[:, 2:]]])
    best = _likeliest(process, tries)
    if process.period and isinstance(priors["cycle_decay"], Elementwise):
        # A cycle that soon loses its shape looks like noise to one that keeps it.
        tries = np.tile(best, (3, 1))
        tries[:, 4] = start[4] / np.array([1, 5, 25])
        best = _likeliest(process, tries)
    return [best]


def _likeliest(process: gp.Process, tries: np.ndarray) -> np.ndarray:
    return tries[np.nan_to_num(process.log_evidence(tries), nan=-np.inf).argmax()]


def _sparse(
    process: gp.Process,
    priors: gp.Priors,
    guess: np.ndarray,
    inducing: int | None,
    say: Progress,
) -> tuple[gp.Process, np.ndarray, bool]:
    found, scales, settled = gp.settled(process, priors, guess, inducing or MAX_INDUCING, say)
    if inducing:
        found = gp.with_points(process, scales, inducing)
    elif not settled:
        raise ValueError(
            f"the function has more detail than {MAX_INDUCING:,} inducing points can follow, and "
            f"the exact GP takes at most {DENSE_ROWS:,} rows, unless it has one column and a "
            f"Matérn kernel. Use fewer rows or columns, or accept a smoother fit with "
            f"{option('inducing')}"
        )
    return found, scales, settled
