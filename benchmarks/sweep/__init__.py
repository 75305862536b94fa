"""Every public call, timed at a small and a large size, beside its peer if it has one.

Each file here has `FAMILIES`. A family takes a `Draw`, makes one random problem, and yields its
`Case`s. The two sides of a case must give the same answer before they are timed.
"""

import sys
import time
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
from timing import header, row, show, times

FILES = ["gaussians", "regressions", "conjugate", "processes", "series", "changes", "fits"]


@dataclass
class Draw:
    rng: np.random.Generator
    large: bool

    def size(self, small, large):
        """Within a fifth of one or the other, so that no one size can be tuned for."""
        return round((large if self.large else small) * self.rng.uniform(0.8, 1.2))


class Case(NamedTuple):
    call: str
    peer_name: str
    #: Each returns an array, or a tuple of them.
    ours: Callable
    peer: Callable | None
    #: As a share of the largest entry. It is wider where the peer plugs in what we integrate out.
    tolerance: float = 1e-6


def alone(name, calls):
    """Cases with no peer, from {what: call}."""
    return (Case(f"`{name}`: {what}", "", call, None) for what, call in calls.items())


class Timed(NamedTuple):
    call: str
    peer_name: str
    size: str
    large: bool
    ours: float
    peer: float = np.nan

    @property
    def ratio(self):
        return self.peer / self.ours


def families(only=()):
    found = [each for name in FILES for each in import_module(f"sweep.{name}").FAMILIES]
    return [each for each in found if not only or each.__name__ in only]


def cases(family, seed, large):
    """(size, case) pairs. A family yields a text to give the size of the cases that follow."""
    rng, size = np.random.default_rng([seed, zlib.crc32(family.__name__.encode())]), ""
    for each in family(Draw(rng, large)):
        if isinstance(each, str):
            size = each
        else:
            yield size, each


def require_match(case, ours, peer):
    ours, peer = (each if isinstance(each, tuple) else (each,) for each in (ours, peer))
    for mine, theirs in zip(ours, peer, strict=True):
        atol = case.tolerance * np.abs(theirs).max()
        np.testing.assert_allclose(mine, theirs, rtol=0, atol=atol, err_msg=case.call)


def _seconds(call, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        answer = call()
    return (time.process_time() - start) / repeats, answer


def race(case, large):
    """Each side's best CPU time, taking turns. The small size has compiled what the large needs."""
    calls = [call for call in (case.ours, case.peer) if call]
    best, answers = zip(*map(_seconds, calls), strict=True)
    if case.peer:
        require_match(case, *answers)
    best = list(best)
    for turn in range(3):
        for side, call in enumerate(calls):
            if best[side] < 0.4 / (turn + 1) or (not large and turn == 0):
                repeats = int(np.clip(0.01 / (best[side] + 1e-9), 1, 200))
                best[side] = min(best[side], _seconds(call, repeats)[0])
    return best


def run(seed, only=()):
    found = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the peers' optimisers complain of their bounds
        for family in families(only):
            start = time.process_time()
            with threadpool_limits(1):
                for large in (False, True):
                    for size, case in cases(family, seed, large):
                        found.append(Timed(*case[:2], size, large, *race(case, large)))
            print(f"{family.__name__}: {time.process_time() - start:.0f} s", file=sys.stderr)
    return found


def report(found, seed):
    """As Markdown: a summary, and then each call, with the worst at the large size first."""
    print(f"Seed {seed}.\n")
    single = [each for each in found if not each.peer_name]
    found = [each for each in found if each.peer_name]
    header("Inputs", "Worst call", "Calls", "Slower than the peer", "Worst", "Median", texts=2)
    sizes = {
        name: [each for each in found if each.large == (name == "Large")]
        for name in ("Large", "Small")
    }
    for name, rows in sizes.items():
        ratios = np.array([each.ratio for each in rows])
        counts = str(len(rows)), str(np.sum(ratios < 1))
        worst, median = f"{ratios.min():.2g}×", f"{np.median(ratios):.1f}×"
        row(name, rows[ratios.argmin()].call, *counts, worst, median)
    print()
    small = {each[:2]: each for each in sizes["Small"]}
    columns = "Call", "Peer", "Large", "Ours", "Peer's", "Speed-up", "Small", "Speed-up"
    header(*columns, texts=2)
    for each in sorted(sizes["Large"], key=lambda each: each.ratio):
        other = small[each[:2]]
        ending = other.size, times(other.ours, other.peer)[2]
        row(*each[:3], *times(each.ours, each.peer), *ending)
    print()
    small = {each.call: each for each in single if not each.large}
    header("Call with no peer", "Large", "Time", "Small", "Time")
    for each in sorted((each for each in single if each.large), key=lambda each: -each.ours):
        other = small[each.call]
        row(each.call, each.size, show(each.ours), other.size, show(other.ours))
