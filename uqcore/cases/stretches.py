"""Labels that cover stretches of a recording."""

import numpy as np
import pandas as pd


def covering(stretches: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """For each of the sorted times, the position of the shortest stretch that holds it, or -1."""
    start, end = stretches["start"].to_numpy(), stretches["end"].to_numpy()
    first, last = np.searchsorted(times, start), np.searchsorted(times, end)
    chosen = np.full(len(times), -1)
    for position in np.argsort(start - end, kind="stable"):
        chosen[first[position] : last[position]] = position
    return chosen
