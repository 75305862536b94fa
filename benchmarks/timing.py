"""Clocks and table rows for the speed benchmarks."""

import os
import subprocess
import sys
import time
from resource import RUSAGE_CHILDREN, getrusage


def process(*arguments, cache=None):
    """Run Python. Returns the seconds, the peak MB of its largest process, and what it printed."""
    env = os.environ.copy()
    if cache:
        env |= {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "NUMBA_CACHE_DIR": f"{cache}/own"}
    # A process inherits its parent's peak memory, so a small one stands in between.
    command = [sys.executable, __file__, *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    output, seconds, megabytes = done.stdout.rsplit(" ", 2)
    return float(seconds), float(megabytes), output


def show(seconds):
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def times(ours, peer):
    ratio = peer / ours
    text = f"{ratio:.2g}" if ratio < 1 else f"{ratio:,.{1 if ratio < 100 else 0}f}"
    return show(ours), show(peer), f"{text}×"


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells, texts=1):
    row(*cells)
    print("|" + "---|" * texts + "--:|" * (len(cells) - texts))


if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run([sys.executable, *sys.argv[1:]], check=True)
    seconds, peak = time.perf_counter() - start, getrusage(RUSAGE_CHILDREN).ru_maxrss
    print("", seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))
