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
    if block.verdict != "disagree" or block.right is None or block.point is None:
        return block
    points = [block.point, *(state.point for state in islice(block.others, 12))]
    pairs = [(checker.law(block.entry, p), right) for p in points if (right := block.right(p))]
    name, laws = block.entry.name, block.laws
    if not _all_rounded(pairs, digits, loosely=True):
        return block
    gap, why = max(_gap(*pair) for pair in pairs), ""
    if not _all_rounded(pairs, digits, loosely=False):
        why = (
            f"{name} is off by more than its last digit at some values of its parents. Rounded "
            "coefficients could do that, and so could a small mistake: write them in full"
        )
    elif not gap <= WRONG:
        why = f"{digits} digits are too few for {name}: rounding to them moves it by {gap:.2g} sd"
    if why:
        return replace(block, match=Match.undecided(why), text=f"{why}.", repair=None)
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


def _all_rounded(
    pairs: list[tuple[Distribution, Distribution]], digits: int, loosely: bool
) -> bool:
    """In any one of the ways to write the law."""
    tables = [(_forms(claim, truth), _forms(truth, claim)) for claim, truth in pairs]

    def fits(k: int, key: str) -> bool:
        both = [np.broadcast_arrays(mine[k][key], true[k][key]) for mine, true in tables]
        mine, true = np.swapaxes(both, 0, 1)
        return _is_rounded(mine, true, key, digits, loosely)

    alike = all(len(true) == len(tables[0][1]) for _, true in tables)
    return alike and any(all(fits(k, key) for key in form) for k, form in enumerate(tables[0][1]))


def _forms(law: Distribution, other: Distribution) -> list[dict[str, Array]]:
    if law.is_gaussian and other.is_gaussian:
        return [{"mean": np.ravel(law.mean)} | each for each in _spreads(law.cov)]
    if isinstance(law, MultivariateT) and isinstance(other, MultivariateT):
        return [{"df": np.asarray(law.df), "mean": law.loc} | each for each in _spreads(law.scale)]
    return [law.parameters] if is_like(law, other) else []


def _spreads(cov: Array) -> list[dict[str, Array]]:
    sd = np.sqrt(cov.diagonal())
    corr = np.nan_to_num(cov / np.outer(sd, sd))
    return [{"sd": sd, "correlations": corr}, {"cov": cov}, {"precision": np.linalg.pinv(cov)}]


def _is_rounded(mine: Array, true: Array, key: str, digits: int, loosely: bool) -> bool:
    """Less than one unit of the last digit. The first axis runs over the parents' values."""
    size, gaps = np.abs(true).max(axis=0), np.abs(mine - true)
    close = (mine == true) | (gaps < 1e-9 * size[np.isfinite(size)].max(initial=0))
    if loosely:  # a parameter that depends on a parent may come from rounded coefficients
        close |= (np.ptp(true, axis=0) > 1e-9 * size) & (gaps < 10.0 ** (1 - digits) * size)
    for power in _POWERS.get(key, (1,)):
        unit = 10.0 ** (np.floor(np.log10(np.abs(true**power))) + 1 - digits)
        close |= np.abs(mine**power - true**power) < 0.99 * unit
    return bool(close.all())


def _gap(claim: Distribution, right: Distribution) -> float:
    """How far apart they are in sds, in the worst direction."""
    if right.is_discrete:
        return float(np.max(np.abs(claim.mean - right.mean) / np.maximum(right.sd, 1e-3)))
    if right.is_gaussian and claim.size > 1:
        z = np.vstack([np.zeros(right.n_scores), np.eye(right.n_scores)])
        centre, *ends = claim.to_scores(right.from_scores(z).reshape(-1, *claim.event_shape))
        if not np.isfinite(ends).all():
            return np.inf
        stretches = np.log(np.linalg.svdvals(ends - centre))
        return float(max(np.linalg.norm(centre), np.abs(stretches).max()))
    z = np.outer([-1.0, 0.0, 1.0], np.ones(right.n_scores))
    x = right.from_scores(z).reshape(3, *claim.event_shape)
    return float(np.abs(claim.to_scores(x) - z).max())
