"""Time twinbayes beside its peers: `speed.py [closed] [co2] [sampling] [zoo] [stages] [commands]`.

docs/benchmarks.md has the tables and the method.
"""

import argparse
import json
from functools import partial
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sweep
from threadpoolctl import threadpool_limits
from timing import header, process, row, show, times
from waits import commands, stages

from twinbayes import topics

SCRIPT = Path(__file__).parent / "sampling.py"
#: A peer that would draw for longer than this many seconds is extrapolated.
PATIENCE = 60
DEFAULT_DRAWS = 1000
SAMPLING_COLUMNS = "Work", "Cache", "Ours", "Peer's", "Speed-up", "Peak MB, ours / peer's"


def closed(seed=None, only=()):
    seed = int(np.random.default_rng().integers(10_000)) if seed is None else seed
    sweep.report(sweep.run(seed, only), seed)


def co2():
    """The whole weekly series, on which the peers take minutes."""
    from sweep import fits

    table = fits.co2(10_000)
    header("Call", "Peer", "Ours", "Peer's", "Speed-up", texts=2)
    for case in (fits.season_case("CO2, season 52", table, 52, 0.005), fits.cycle_case(table)):
        with threadpool_limits(1):
            case.ours()  # compiles
            row(*case[:2], *times(*sweep.race(case, large=True)))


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
    """Both sides run the same examples: those that sample the textbook, and that the peer can."""
    examples = {name: topics.load(name).examples for name in topics.CATALOGUE}
    found = needs([f"{n}/{k}" for n in examples for k, e in examples[n].items() if not e.fast])
    spared = {case: seconds for case, (_, seconds) in found.items() if seconds > PATIENCE}
    plan = {case: draws for case, (draws, _) in found.items() if case not in spared}
    print("Left out, with the peer's extrapolated time:", end=" ")
    print(", ".join(f"{case} {show(seconds)}" for case, seconds in spared.items()), end="\n\n")
    header(*SAMPLING_COLUMNS, texts=2)
    race(f"The zoo, {len(plan)} examples", list(plan), plan)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (closed, co2, sampling, zoo, stages, commands)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=parts, help="by default, all")
    parser.add_argument("--seed", type=int, help="for the sizes and data of `closed`")
    parser.add_argument("--only", nargs="+", default=(), help="families of `closed`, by name")
    args = parser.parse_args()
    parts["closed"] = partial(closed, args.seed, args.only)
    for part in args.parts or parts:
        parts[part]()
        print()
