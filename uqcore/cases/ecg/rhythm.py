"""The timing of each beat against its neighbours and its strip."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uqcore.cases.ecg.shapes import P_WAVE, QRS, Shapes, standardised

_REACH = 3
CONTEXT = 4 * _REACH + 13
"""The number of values that `context` gives for each beat."""


def conducted(shapes: Shapes, before: np.ndarray) -> np.ndarray:
    """`before`, kept only between two beats of the typical shape: the rhythm with ventricular beats left out."""
    distance = np.linalg.norm((shapes.waves - shapes.typical)[:, QRS], axis=1) / np.linalg.norm(shapes.typical[QRS])
    usual = distance < max(0.35, 2 * np.quantile(distance, 0.25))
    return np.where(usual & np.roll(usual, 1), before, np.nan)


def irregularity(intervals: np.ndarray) -> float:
    """The median relative change between intervals one, two or three apart, whichever is least.

    A few early beats do not move it, nor does a repeating pattern such as bigeminy. Atrial fibrillation does.
    """
    logs = np.log(intervals)
    changes = (np.abs(logs[lag:] - logs[:-lag]) for lag in (1, 2, 3))
    known = (change[np.isfinite(change)] for change in changes)
    return min((float(np.median(change)) for change in known if len(change) >= 4), default=0.0)


def context(shapes: Shapes, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(beats, CONTEXT): what the network is told besides the waveform. Intervals are in seconds, NaN if unknown."""
    known = before[np.isfinite(before)]
    mean, (median, long) = known.mean(), np.quantile(known, [0.5, 0.85])
    intervals = np.log(np.append(before, after[-1]) / median)
    around = sliding_window_view(np.pad(intervals, _REACH - 1, constant_values=np.nan), 2 * _REACH)
    unlike = np.log(1.01 - shapes.likeness) / 2
    neighbours = sliding_window_view(np.pad(unlike, _REACH, constant_values=np.median(unlike)), 2 * _REACH + 1)
    p_waves = standardised(shapes.waves[:, P_WAVE]) @ standardised(shapes.typical[P_WAVE])
    residual = np.abs(shapes.waves - shapes.typical).mean(1)
    strip = [
        np.log(median / 0.8),
        np.log(irregularity(conducted(shapes, before)) + 0.01) / 2 + 1.5,
        np.median(unlike) + 2,
        np.median(p_waves),
        np.log(np.median(residual) + 0.005) / 2 + 2,
    ]
    ratios = np.log(
        [before / mean, after / mean, before / long, before / after, before / np.append(np.nan, before[:-1])]
    )
    return np.column_stack(
        [
            np.nan_to_num(np.clip(3 * np.column_stack([around, ratios.T]), -4, 4)),
            np.delete(neighbours, _REACH, axis=1) + 2,
            np.isnan(before),
            np.isnan(after),
            np.log(1.01 - shapes.kinship) / 2 + 2,
            np.broadcast_to(strip, (len(before), len(strip))),
        ]
    )
