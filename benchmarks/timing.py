"""What every timing shares."""

import os
import statistics
import time
from collections.abc import Callable
from typing import TypedDict

THREADS = len(os.sched_getaffinity(0))


class Call(TypedDict):
    """As `conversant reply --json --trace` prints it."""

    stage: str
    prompt: str
    output: str
    prompt_tokens: int
    output_tokens: int


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
