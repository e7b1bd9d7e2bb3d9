"""Measure one contender: its best time, its answer and its peak memory."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from colloc_lib.checks import Array

# However slow a call is, it is repeated, so that one stall cannot stand as its time.
LEAST_RUNS, LEAST_SECONDS = 3, 0.2

# An answer has parts, such as a mean and a standard deviation, each compared on its own scale.
Answer = tuple[Array, ...]


@dataclass(frozen=True)
class Contender:
    """One way to do a job. ``run`` is timed; ``read``, which extracts the answer, is not."""

    name: str
    run: Callable[[], Any]
    read: Callable[[Any], ArrayLike | tuple[ArrayLike, ...]] = lambda result: result

    def measure(self, timed: bool) -> tuple[float, Answer]:
        """The best time in seconds, and the answer. If not ``timed``, one run is enough."""
        if timed:
            wait_for_idle_threads()
        best, spent, runs = np.inf, 0.0, 0
        while not runs or (timed and (runs < LEAST_RUNS or spent < LEAST_SECONDS)):
            result = None  # Freeing the last result is no part of the next run.
            start = time.perf_counter()
            result = self.run()
            seconds = time.perf_counter() - start
            best, spent, runs = min(best, seconds), spent + seconds, runs + 1
        answer = self.read(result)
        parts = answer if isinstance(answer, tuple) else (answer,)
        return best, tuple(np.asarray(part, dtype=float) for part in parts)

    def peak_bytes(self) -> float:
        """The most memory held during a run of its own, since tracing slows Python down."""
        tracemalloc.start()
        try:
            self.run()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


def wait_for_idle_threads() -> None:
    """OpenBLAS threads spin after a call, and would take a core from the next contender."""
    for _ in range(100):
        start = time.process_time()
        time.sleep(0.01)
        if time.process_time() - start < 0.001:
            return
