"""Whether a claim is the right law with its numbers rounded by hand."""

from dataclasses import replace
from itertools import islice

import numpy as np

from twinbayes.analytic.distributions import Array, Distribution, MultivariateT

from . import gaussian_match
from .blocks import Block, Checker
from .comparisons import comparison
from .rounding import WRONG, Match
from .slices import Section
from .slips import is_like

#: A spread may have been rounded as a scale or a rate, an sd, a variance or a precision.
_POWERS = {"rate": (1, -1), "scale": (1, -1, 2, -2), "sd": (1, -1, 2, -2)}


def require_digits(digits: int | None) -> None:
    if digits is not None and not (isinstance(digits, int | np.integer) and 1 <= digits <= 15):
        raise ValueError(f"digits must be a whole number from 1 to 15, but is {digits!r}")


def as_rounded(checker: Checker, block: Block, digits: int) -> Block:
    """A wrong block, judged again with its numbers taken as rounded."""
    if block.verdict != "disagree" or (gap := _rounding_gap(checker, block, digits)) is None:
        return block
    name, laws = block.entry.name, block.laws
    if not gap <= WRONG:
        why = f"{digits} digits are too few for {name}: rounding to them moves it by {gap:.2g} sd"
        return replace(block, match=Match.undecided(why), text=f"{why}.")
    if not (laws and laws.right and block.against):
        return block
    if isinstance(block.against, Section):
        match = comparison(block.against, laws.right).match()
    else:
        match = gaussian_match.compare(block.against, laws.right, name)
    text = (
        f"{name} is right to {digits} significant digits. Their rounding moves it by {gap:.1g} sd."
    )
    return replace(block, match=match, text=text, rounded=True, repair=None)


def _rounding_gap(checker: Checker, block: Block, digits: int) -> float | None:
    """How far rounding has moved the law, in sds, or None if it is more than rounding."""
    if block.right is None or block.point is None:
        return None
    points = [block.point, *(state.point for state in islice(block.others, 12))]
    pairs = [(checker.law(block.entry, p), right) for p in points if (right := block.right(p))]
    tables = [(_numbers(claim, right), _numbers(right, claim)) for claim, right in pairs]
    for key in tables[0][0] or [""]:
        if not all(key in mine and key in true for mine, true in tables):
            return None
        mine, true = np.swapaxes([np.broadcast_arrays(a[key], b[key]) for a, b in tables], 0, 1)
        if not _is_rounded(mine, true, key, digits):
            return None
    return max(map(_gap, *zip(*pairs, strict=True)))


def _numbers(law: Distribution, other: Distribution) -> dict[str, Array]:
    if law.is_gaussian and other.is_gaussian:
        return {"mean": np.ravel(law.mean)} | _spread(law.cov)
    if isinstance(law, MultivariateT):
        return {"df": np.asarray(law.df), "mean": law.loc} | _spread(law.scale)
    return law.parameters if is_like(law, other) else {}


def _spread(cov: Array) -> dict[str, Array]:
    sd = np.sqrt(cov.diagonal())
    return {"sd": sd, "correlations": cov / np.outer(sd, sd)}


def _is_rounded(mine: Array, true: Array, key: str, digits: int) -> bool:
    """Less than one unit of the last digit. The first axis runs over the parents' values."""
    if key == "correlations":  # each comes from three rounded numbers
        return bool((np.abs(mine - true) <= 2 * 10.0 ** (1 - digits)).all())
    close = (mine == true) | (
        np.abs(mine - true) < 1e-9 * np.abs(true[np.isfinite(true)]).max(initial=0)
    )
    size = np.abs(true).max(axis=0)
    # Where a parameter depends on a parent, its coefficients were rounded, and not the result.
    close |= (np.ptp(true, axis=0) > 1e-9 * size) & (
        np.abs(mine - true)
        < 10.0 ** (1 - digits) * (size if key in ("mean", "loc") else np.abs(true))
    )
    for power in _POWERS.get(key, (1,)):
        unit = 10.0 ** (np.floor(np.log10(np.abs(true**power))) + 1 - digits)
        close |= np.abs(mine**power - true**power) < 0.99 * unit
    return bool(close.all())


def _gap(claim: Distribution, right: Distribution) -> float:
    z = np.outer([-1.0, 0.0, 1.0], np.ones(right.n_scores))
    if right.is_discrete:
        return float(np.max(np.abs(claim.mean - right.mean) / np.maximum(right.sd, 1e-3)))
    x = right.from_scores(z).reshape(3, *claim.event_shape)
    if right.is_gaussian and claim.size > 1:
        return float(np.abs(claim.to_scores(x)[1]).max())
    return float(np.abs(claim.to_scores(x) - z).max())
