"""Time twinbayes beside its peers: `speed.py [closed] [sampling] [zoo] [stages] [commands]`.

docs/benchmarks.md has the tables and the method.
"""

import json
import sys
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from closed_forms import ROWS
from timing import best_time, header, peak_megabytes, process, row, show, times
from waits import commands, stages

from twinbayes import topics

SCRIPT = Path(__file__).parent / "sampling.py"
#: A peer that would draw for longer than this many seconds is extrapolated.
PATIENCE = 600
DEFAULT_DRAWS = 1000
SAMPLING_COLUMNS = "Work", "Cache", "Ours", "Peer's", "Speed-up", "Peak MB, ours / peer's"


def closed():
    header("Work", "Peer", "Ours", "Peer's", "Speed-up", "Peak MB, ours / peer's", texts=2)
    for work, name, problem, arguments in ROWS:
        ours, peer = problem(np.random.default_rng(7), *arguments)
        for mine, theirs in zip(ours(), peer(), strict=False):
            np.testing.assert_allclose(mine, theirs, rtol=1e-6, atol=1e-7 * np.abs(theirs).max())
        memory = f"{peak_megabytes(ours):.0f} / {peak_megabytes(peer):.0f}"
        row(work, name, *times(best_time(ours), best_time(peer)), memory)


def needs(cases):
    """From untimed runs: the draws a chain, and their seconds, that bring the peer to our ESS."""
    plan, found = json.dumps(dict.fromkeys(cases, DEFAULT_DRAWS)), {}
    ours, peer = (
        json.loads(process(SCRIPT, side, plan, "measure")[2].splitlines()[-1])
        for side in ("ours", "peer")
    )
    for case in cases:
        ess, error = peer[case]["ess"], peer[case]["error"]
        if ess > 50 and error > 5 / ess**0.5:
            raise AssertionError(f"{case}: a mean of the peer is {error:.2f} sd from ours")
        draws = ceil(DEFAULT_DRAWS * ours[case]["ess"] / ess)
        found[case] = draws, (draws - DEFAULT_DRAWS) * peer[case]["seconds_a_draw"]
    return found


def race(work, cases, peer_plan, extrapolated=0):
    """Each side starts with an empty compile cache, and then runs again with what it left."""
    plans = {"ours": dict.fromkeys(cases), "peer": peer_plan}
    with TemporaryDirectory() as folder:
        for cache in ("cold", "warm"):
            (ours, mine, _), (peer, theirs, _) = (
                process(SCRIPT, side, json.dumps(plan), cache=f"{folder}/{side}")
                for side, plan in plans.items()
            )
            label = work + " (peer extrapolated)" * bool(extrapolated)
            row(label, cache, *times(ours, peer + extrapolated), f"{mine:,.0f} / {theirs:,.0f}")


def sampling():
    header(*SAMPLING_COLUMNS, texts=2)
    works = {
        "conditioning/climate": "Conditioning, 2-D",
        "gamma_poisson/faults": "Three Poisson rates",
        "linear_regression/large": "Regression, 20,000 × 20, correlated",
        "gaussian_process/large": "GP, 500 observations, fast form",
    }
    for case, (draws, seconds) in needs(works).items():
        if seconds > PATIENCE:
            race(works[case], [case], {case: DEFAULT_DRAWS}, seconds)
        else:
            race(works[case], [case], {case: draws})


def zoo():
    """We run every example. The peer is spared those that would take it too long."""
    cases = [f"{name}/{key}" for name in topics.CATALOGUE for key in topics.load(name).examples]
    found = needs(cases)
    spared = {case: seconds for case, (_, seconds) in found.items() if seconds > PATIENCE}
    plan = {case: draws for case, (draws, _) in found.items() if case not in spared}
    header(*SAMPLING_COLUMNS, texts=2)
    race(f"The zoo: all {len(cases)} examples, against the peer's {len(plan)}", cases, plan)
    print("\nSpared, extrapolated:", ", ".join(f"{case} {show(s)}" for case, s in spared.items()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (closed, sampling, zoo, stages, commands)}
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
