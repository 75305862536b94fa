"""What every check returns, and how it reads in words."""

import html
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd
import xarray as xr

from .claims import Claim, listed
from .density.findings import DensityCheck, worst
from .draws import moments, wording
from .draws.verdict import DrawsCheck, Verdict
from .threads import one_blas_thread

type Blame = Literal["claim", "sampler"] | None


class Finding:
    """What all checks have in common: a verdict, and its grounds in words."""

    if TYPE_CHECKING:

        @property
        def verdict(self) -> Verdict: ...

        @property
        def headline(self) -> str: ...

        def explanation(self) -> list[str]: ...

    def hinted(self) -> Self:
        """Without the right answer."""
        return self

    def __repr__(self) -> str:
        lines = (f"  {line}" for line in self.explanation())
        return "\n".join([f"{self.verdict.upper()}: {self.headline}.", *lines])

    def _repr_html_(self) -> str:
        lines = "".join(f"<li>{html.escape(line)}</li>" for line in self.explanation())
        headline = html.escape(self.headline)
        return f"<p><strong>{self.verdict.upper()}</strong>: {headline}.</p><ul>{lines}</ul>"

    def __bool__(self) -> bool:
        """So that `assert tb.verify(...)` cannot pass by accident."""
        return self.verdict == "agree"


@dataclass(frozen=True, repr=False, eq=False)
class Result(Finding):
    """`draws` and `density` are the two checks' own findings, or None where one was not run."""

    claim: Claim
    draws: DrawsCheck | None = None
    density: DensityCheck | None = None
    trace: xr.DataTree | None = None
    seed: int | None = None
    #: The sampler's name and the settings of each run, the last of which gave `trace`.
    sampling: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def saying(cls, verdict: Verdict, text: str, hint: str = "") -> Self:
        """On something that is no law."""
        nothing = Claim({}, {}, None)
        return cls(
            nothing, density=DensityCheck(verdict, nothing.scope, [text], hints=[hint or text])
        )

    @property
    def verdict(self) -> Verdict:
        density, draws = self.density, self.draws
        if density and (density.verdict == "disagree" or not draws):
            return density.verdict
        if not draws or (density and self._overruled(density, draws)):
            return "inconclusive"
        return draws.verdict

    @staticmethod
    def _overruled(density: DensityCheck, draws: DrawsCheck) -> bool:
        """Draws test no log evidence, and those of a faulty density count against no claim."""
        if draws.verdict == "disagree":
            return density.groundless
        return density.no_density or density.evidence_verdict == "inconclusive"

    @property
    def blame(self) -> Blame:
        """Who is at fault, where the density check can tell."""
        if not self.density or self.verdict == "agree":
            return None
        if self.density.verdict == "disagree":
            return "claim"
        if self.density.verdict != "agree" or not self.draws:
            return None
        if self.draws.verdict == "inconclusive":
            return "sampler"
        flagged = [name for name, _ in self.draws.violations] + [
            d.variable for d in self.draws.discrepancies if abs(d.t) > self.draws.threshold
        ]
        return "sampler" if set(flagged) & set(self.density.proven) else None

    @property
    def is_exact(self) -> bool:
        """Whether the densities proved the claim, to its last digit."""
        return bool(self.density and self.density.verdict == "agree" and not self.density.rounded)

    @property
    def repair(self) -> dict[str, Any]:
        """The right law of each variable that was claimed wrongly, where it could be found."""
        return self.density.repair if self.density else {}

    def hinted(self) -> Self:
        """Without the right answer, or the draws that would show it."""
        if not self.density or self.density.verdict != "disagree":
            return self
        return replace(self, density=self.density.hinted(), draws=None, trace=None)

    def summary(self) -> pd.DataFrame:
        """Exact and sampled means and sds, with Monte Carlo standard errors."""
        return moments.means_and_sds(self.require_trace(), self.claim)

    def covariances(self) -> pd.DataFrame:
        """Exact and sampled covariances, with Monte Carlo standard errors."""
        with one_blas_thread():
            return moments.covariances(self.require_trace(), self.claim)

    def require_trace(self) -> xr.DataTree:
        if self.trace is None:
            raise ValueError("this result has no draws: nothing was sampled")
        return self.trace

    @property
    def headline(self) -> str:
        density, verdict = self.density, self.verdict
        scope = density.scope if density else self.claim.scope
        if density and density.goal and verdict != "inconclusive":
            return f"the claim is {'' if verdict == 'agree' else 'not '}{density.goal}"
        if density and density.evidence_verdict == "disagree":
            return "the claimed log evidence is not this model's"
        if density and density.groundless and verdict == "inconclusive":
            return "the model's own density cannot settle the claim"
        if self.blame == "claim":
            return "the claim is not this model's posterior"
        if density and density.verdict == "agree" and (verdict == "agree" or self.blame):
            right = "is this model's posterior" if scope.whole else f"gives the posterior's {scope}"
            ending = {
                "agree": ", and the draws follow it" if self.draws else "",
                "disagree": ", but the sampler's draws disagree with it",
                "inconclusive": ", but the sampler's draws cannot confirm it",
            }
            digits = ", to the digits given" if density.rounded else ""
            return f"the claim {right}{digits}{ending[verdict]}"
        if verdict == "agree":
            return f"the draws follow the claimed {scope}"
        if verdict == "disagree":
            return "the draws do not follow the claim"
        if density and density.evidence_verdict == "inconclusive":
            return "the claimed log evidence could not be checked"
        return "the draws cannot decide" if self.draws else "the density alone cannot decide"

    def explanation(self) -> list[str]:
        """The evidence, a sentence or two at a time."""
        density = self.density.explanation() if self.density else []
        if not self.draws:
            return density
        found = wording.findings(self.draws, self.trace, self.claim)
        return [*density, *found, *wording.statistics(self.draws)]

    def _repr_html_(self) -> str:
        if self.trace is None or self.trace["posterior"].sizes["draw"] < 2:
            return super()._repr_html_()
        table = self.summary()
        if not self.is_exact:
            table.columns = table.columns.str.replace("exact", "claimed")
        return super()._repr_html_() + table.to_html(max_rows=30, border=0)


@dataclass(frozen=True, repr=False, eq=False)
class Conditionals(Finding, Mapping[str, Result]):
    """A result for each block of a Gibbs sampler, and one verdict on them all."""

    blocks: dict[str, Result]
    #: The free variables that no block updates.
    missing: list[str]
    #: For each collapsed step, the variables that it sums out.
    collapsed: dict[str, list[str]] = field(default_factory=dict)
    #: With such steps, an order in which the sampler is valid, or None if there is none.
    order: list[str] | None = field(default_factory=list)

    def __getitem__(self, name: str) -> Result:
        return self.blocks[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.blocks)

    def __len__(self) -> int:
        return len(self.blocks)

    @property
    def verdict(self) -> Verdict:
        found = worst(result.verdict for result in self.values())
        return "disagree" if found == "agree" and self.order is None else found

    @property
    def blame(self) -> str | None:
        return "claim" if self.verdict == "disagree" else None

    @property
    def repair(self) -> dict[str, Any]:
        return {name: law for result in self.values() for name, law in result.repair.items()}

    def hinted(self) -> Self:
        return replace(self, blocks={name: result.hinted() for name, result in self.items()})

    @property
    def headline(self) -> str:
        right = sum(result.verdict == "agree" for result in self.values())
        kind = "conditionals" if self.collapsed else "full conditionals"
        text = f"{right} of {len(self)} {kind} match the model"
        if right == len(self) and self.order is None:
            text += ", but they make no valid sampler"
        return f"{text}; none was given for {listed(self.missing)}" if self.missing else text

    def explanation(self) -> list[str]:
        return [*self._of_blocks(), *self._of_order()]

    def _of_order(self) -> list[str]:
        rule = "A variable that a step sums out must be drawn again before it is read or saved"
        if self.order is None:
            return [f"{rule}, and no order of these steps does that."]
        if any(name in self for names in self.collapsed.values() for name in names):
            return [f"{rule}. This order does that: {', '.join(self.order)}."]
        return []

    def _of_blocks(self) -> list[str]:
        return [
            f"[{result.verdict}] "
            + (f"{name}: " if result.verdict == "agree" else "")
            + " ".join(result.explanation()).removeprefix("Density: ")
            for name, result in self.items()
        ]
