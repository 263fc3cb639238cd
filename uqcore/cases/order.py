"""Order statistics of small arrays, of which a recording needs thousands."""

import numpy as np


def quantiles(values: np.ndarray, shares: float | np.ndarray) -> np.ndarray:
    """`np.quantile` along the last axis, for values without NaN. A vectorised sort takes a fifth of its time."""
    ordered, position = np.sort(values), np.multiply(shares, values.shape[-1] - 1)
    below, above = ordered[..., np.floor(position).astype(int)], ordered[..., np.ceil(position).astype(int)]
    return below + (above - below) * (position % 1).astype(values.dtype)
