"""Paired timings."""

import time
from collections.abc import Callable

import numpy as np


def seconds(*tasks: Callable[[], object], runs: int = 5, warm_up: int = 1) -> np.ndarray:
    """Each task's median. They take turns, so that a drift in the machine's speed hits all alike."""
    times = np.zeros((runs + warm_up, len(tasks)))
    for run, index in np.ndindex(times.shape):
        started = time.perf_counter()
        tasks[index]()
        times[run, index] = time.perf_counter() - started
    return np.median(times[warm_up:], axis=0)


def against(
    title: str, ours: Callable[[], object], runs: int = 5, warm_up: int = 1, **peers: Callable[[], object]
) -> None:
    own, *theirs = seconds(ours, *peers.values(), runs=runs, warm_up=warm_up)
    print(
        f"{title}: {own:.4f} s",
        *(f"{name} {each:.4f} s ({each / own:.1f}×)" for name, each in zip(peers, theirs, strict=True)),
        sep="; ",
    )
