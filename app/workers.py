"""Run jobs side by side in processes, so that even a crash in compiled code costs only one job."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from .memory import collect_less_often


def side_by_side[Job, Done](
    work: Callable[[Job], Done], jobs: Sequence[Job], workers: int
) -> list[Done | BaseException]:
    """Each job's result or exception, in order. Each worker has its own pool to break."""
    results: dict[int, Done | BaseException] = {}
    waiting = list(enumerate(jobs))
    idle = [_pool() for _ in range(min(workers, len(jobs)))]
    busy: dict[Future[Done], tuple[int, ProcessPoolExecutor]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                (index, job), pool = waiting.pop(0), idle.pop()
                busy[pool.submit(work, job)] = index, pool
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                index, pool = busy.pop(future)
                results[index] = future.exception() or future.result()
                idle.append(_pool() if isinstance(results[index], BrokenProcessPool) else pool)
    except BaseException:
        for child in multiprocessing.active_children():
            child.kill()
            child.join()  # or it might write on while its folder is removed
        raise
    for pool in idle:
        pool.shutdown(wait=False)
    return [results[index] for index in range(len(jobs))]


def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_start_worker)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all
    threading.Thread(target=_end_with_parent, daemon=True).start()
    collect_less_often()
    # Chains and workers already fill the cores. No window is ever opened.
    os.environ.update(OPENBLAS_NUM_THREADS="1", MPLBACKEND="Agg")


def _end_with_parent() -> None:
    """A parent that is killed outright cannot stop its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
