"""Garbage collection for processes that are ours alone."""

import atexit
import gc


def collect_less_often() -> None:
    """PyMC and Matplotlib keep a million objects alive, which each full collection walks."""
    gc.set_threshold(30_000)
    atexit.register(gc.freeze)  # or the interpreter walks them twice more as it exits
