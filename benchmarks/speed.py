"""Time twinbayes beside its peers: `speed.py [closed | sampling | commands]`.

docs/benchmarks.md has the tables and the method.
"""

import json
import subprocess
import sys
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
from closed_forms import ROWS

HERE = Path(__file__).parent


def best_time(call):
    timer = timeit.Timer(call)
    number, first = timer.autorange()
    return min([first, *timer.repeat(1 if first > 2 else 4, number)]) / number


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def show(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def closed():
    print("| Work | Peer | Ours | Peer's | Speed-up | Peak MB, ours / peer's |")
    print("|---|---|--:|--:|--:|--:|")
    for work, name, problem, arguments in ROWS:
        ours, peer = problem(np.random.default_rng(7), *arguments)
        for mine, theirs in zip(ours(), peer(), strict=False):
            np.testing.assert_allclose(mine, theirs, rtol=1e-6, atol=1e-7 * np.abs(theirs).max())
        mine, theirs = best_time(ours), best_time(peer)
        memory = f"{peak_megabytes(ours):.0f} / {peak_megabytes(peer):.0f}"
        times = f"{show(mine)} | {show(theirs)} | {theirs / mine:.1f}×"
        print(f"| {work} | {name} | {times} | {memory} |", flush=True)


def process(case, side):
    start = time.time()
    output = subprocess.check_output([sys.executable, HERE / "sampling.py", case, side], text=True)
    run = json.loads(output.splitlines()[-1])
    return run | {"whole": run["finished"] - start}


def sampling():
    print("| Work | Smallest ESS | Ours, to the verdict | Peer, to that ESS | Speed-up |")
    print("|---|--:|--:|--:|--:|")
    cases = {
        "conditioning": "Conditioning, 2-D",
        "linear_regression": "Regression, 20,000 × 20, correlated",
        "gaussian_process": "GP, 200 observations",
    }
    for case, work in cases.items():
        ours, peer = ([process(case, side) for _ in range(2)][1] for side in ("ours", "peer"))
        theirs = peer["whole"] + peer["drawing"] * (ours["ess"] / peer["ess"] - 1)
        times = f"{ours['whole']:.1f} s | {theirs:,.1f} s | {theirs / ours['whole']:.1f}×"
        print(f"| {work} | {ours['ess']:,.0f} | {times} |", flush=True)


def commands():
    print("| Command | Time |\n|---|--:|")
    example = HERE.parent / "examples" / "right_derivation.py"
    for label, arguments in {
        'python -c "import numpy"': ["-c", "import numpy"],
        "twinbayes --help": ["-m", "twinbayes", "--help"],
        "twinbayes list": ["-m", "twinbayes", "list"],
        'python -c "import pymc"': ["-c", "import pymc"],
        f"twinbayes check {example.name} --no-sample": [
            *["-m", "twinbayes", "check", example, "--no-sample"]
        ],
        f"twinbayes check {example.name}": ["-m", "twinbayes", "check", example],
    }.items():
        command = [sys.executable, *arguments]
        seconds = best_time(lambda c=command: subprocess.run(c, check=True, capture_output=True))
        print(f"| `{label}` | {show(seconds)} |", flush=True)


if __name__ == "__main__":
    parts = {"closed": closed, "sampling": sampling, "commands": commands}
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
