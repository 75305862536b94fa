"""How often the default 95% intervals of `tb.fit` hold the truth.

    python benchmarks/interval_coverage.py [--kind rate] [--rows 30] [--replicates 200] [--jobs 2]

docs/coverage.md has the table and the method. Each file in simulations/ is one kind. Replicates are
numbered and seeded, so the table depends on neither the number of jobs nor the other kinds.
"""

import argparse
import pkgutil
import sys
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
import simulations

KINDS = [module.name for module in pkgutil.iter_modules(simulations.__path__)]
ROWS = [10, 30, 100, 1000]
LOW, HIGH = 0.92, 0.98


def replicate(kind, rows, number):
    """For each name of interval, the share that covered in this fit; and the CPU time taken."""
    rng, start = (
        np.random.default_rng([zlib.crc32(kind.encode()), rows, number]),
        time.process_time(),
    )
    try:
        covered = import_module(f"simulations.{kind}").simulate(rng, rows)
    except Exception as error:
        error.add_note(f"in replicate({kind!r}, {rows}, {number})")
        raise
    shares = {name: np.mean(each) for name, each in covered.items() if np.size(each)}
    return shares, time.process_time() - start


def study(kind, rows, replicates, map=map):
    """A row for each name of interval, with its `coverage` and that figure's standard `error`.

    Intervals of one fit are dependent, so each fit counts once, with the share that covered.
    """
    shares, seconds = zip(*map(partial(replicate, kind, rows), range(replicates)), strict=True)
    frame = pd.DataFrame(shares)
    found = pd.DataFrame({"coverage": frame.mean(), "error": frame.sem(), "fits": frame.count()})
    found.attrs["seconds"] = sum(seconds)
    return found


def cell(found, name):
    if name not in found.index:
        return ""
    coverage, error = found.coverage[name], found.error[name]
    text = f"{100 * coverage:.1f} ± {100 * error:.1f}"
    return text if LOW <= coverage <= HIGH else f"**{text}**"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--rows", nargs="+", type=int, default=ROWS)
    parser.add_argument("--replicates", type=int, help="by default, each simulation's REPLICATES")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    args = parser.parse_args()
    print("| Kind | Interval | " + " | ".join(f"{rows:,} rows" for rows in args.rows) + " |")
    print("|---|---|" + "---|" * len(args.rows))
    with ProcessPoolExecutor(args.jobs) as pool:
        for kind in args.kind:
            count = args.replicates or import_module(f"simulations.{kind}").REPLICATES
            each = [study(kind, rows, count, partial(pool.map, chunksize=5)) for rows in args.rows]
            for name in dict.fromkeys(name for found in each for name in found.index):
                cells = " | ".join(cell(found, name) for found in each)
                print(f"| `{kind}` | {name} | {cells} |", flush=True)
            seconds = sum(found.attrs["seconds"] for found in each)
            print(f"{kind}: {count:,} replicates a size, {seconds:.0f} s of CPU", file=sys.stderr)


if __name__ == "__main__":
    main()
